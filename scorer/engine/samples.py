"""A list of samples that tasks can share and slice without unpacking it."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from scorer.arrays import Array
from scorer.benchmarks.base import Sample

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Sample).decode


@dataclass(frozen=True)
class Samples:
    """Two flat arrays, which Ray hands to a worker without a copy."""

    packed: Array
    offsets: Array

    @classmethod
    def of(cls, samples: Sequence[Sample | None]) -> "Samples":
        items = [_encode(sample) if sample else b"" for sample in samples]
        return cls(np.frombuffer(b"".join(items), np.uint8), np.cumsum([0, *map(len, items)]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, position: int) -> Sample:
        return _decode(self.packed.data[self.offsets[position] : self.offsets[position + 1]])

    def __iter__(self) -> Iterator[Sample]:
        return map(self.__getitem__, range(len(self)))


def fingerprint(sample: Sample, context: object) -> int:
    """Changes with the context and with any of the sample's files, wherever they are copied later."""
    identity = context, sample.name, sample.detail, [(f.name, f.stamp) for f in sample.files]
    return int.from_bytes(hashlib.blake2b(_encode(identity), digest_size=8).digest())
