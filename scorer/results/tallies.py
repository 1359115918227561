"""A tally is one sample's records for one submission. This is how many of them are stored and merged."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from msgspec import Struct

from scorer.arrays import Array
from scorer.metrics.records import Record, Records
from scorer.problems import Problem

SAMPLES_PER_BLOCK = 1024  # only so many records are unpacked at once
WORTH_HOLDING = 16 << 20  # bytes of one metric's records, unpacked
NO_KEY = 0
# A tally's proviso is 0, or stands for settings outside its key on which it turned out to depend.
IDENTITY = np.dtype([("key", "<u8"), ("proviso", "<u8"), ("sha256", "V32"), ("truth_sha256", "V32")])

# By column: its type, its size in bytes, and those bytes compressed.
PackedRecords = dict[str, tuple[str, int, memoryview]]
LENGTHS = ""  # the name under which the records' lengths are packed


class Tally(NamedTuple):
    identity: tuple[int, int, bytes, bytes]
    records: Mapping[str, Record | None]
    problems: Sequence[Problem]


class Tallies(Struct):
    benchmark: str
    truth_version: str
    packed_identities: memoryview  # like the blocks, a view of the file that they were read from
    blocks: list[dict[str, PackedRecords]]
    problems: list[tuple[int, Problem]]  # by the key of their tally
    version: str = ""  # of the whole submission, its truth and the settings; only once merged
    findings: list[Problem] = []  # problems that are no single tally's

    @classmethod
    def of(
        cls,
        benchmark: str,
        truth_version: str,
        tallies: Sequence[Tally],
        types: Mapping[str, Mapping[str, Any]],
    ) -> Tallies:
        """`types` are those of each record's columns."""
        blocks = []
        for start in range(0, len(tallies), SAMPLES_PER_BLOCK):
            block = {}
            for name, columns in types.items():
                records = [tally.records.get(name) for tally in tallies[start : start + SAMPLES_PER_BLOCK]]
                if any(record is not None for record in records):
                    block[name] = pack(Records.of(records, columns))
            blocks.append(block)
        identities = np.array([tally.identity for tally in tallies], IDENTITY)
        problems = [(tally.identity[0], problem) for tally in tallies for problem in tally.problems]
        return cls(benchmark, truth_version, identities.view(np.uint8).data, blocks, problems)

    @property
    def identities(self) -> Array:
        return np.frombuffer(self.packed_identities, IDENTITY)

    def keys(self, provisos: Collection[int]) -> Array:
        """NO_KEY for each tally whose proviso no longer holds."""
        holds = np.isin(self.identities["proviso"], np.array(list(provisos), np.uint64))
        return np.where(holds, self.identities["key"], np.uint64(NO_KEY))

    def all_problems(self) -> list[Problem]:
        return [*self.findings, *(problem for _, problem in self.problems)]

    def records(self, positions: Array | None = None) -> dict[str, RecordStream]:
        """By name. With `positions`, they are of those samples alone, numbered anew."""
        names = [name for name in self.blocks[0] if all(name in block for block in self.blocks)]
        return {name: RecordStream([block[name] for block in self.blocks], positions) for name in names}


@dataclass(frozen=True)
class RecordStream:
    """One metric's records, unpacked a block at a time. If they are few, that is done only once."""

    blocks: Sequence[PackedRecords]
    positions: Array | None

    def __iter__(self) -> Iterator[Records]:
        size = sum(size for block in self.blocks for _, size, _ in block.values())
        return iter(self._held) if size <= WORTH_HOLDING else self._unpacked()

    @cached_property
    def _held(self) -> list[Records]:
        return list(self._unpacked())

    def _unpacked(self) -> Iterator[Records]:
        for number, packed in enumerate(self.blocks):
            start = number * SAMPLES_PER_BLOCK
            records = unpack(packed, start)
            if self.positions is not None:
                first, last = np.searchsorted(self.positions, [start, start + SAMPLES_PER_BLOCK])
                records = records.take(self.positions[first:last] - start, np.arange(first, last))
            if len(records.samples):
                yield records


def pack(records: Records) -> PackedRecords:
    codec, arrays = pa.Codec("zstd", 1), {LENGTHS: records.lengths, **records.columns}
    return {
        n: (a.dtype.str, a.nbytes, memoryview(codec.compress(a.tobytes(), asbytes=True)))
        for n, a in arrays.items()
    }


def unpack(packed: PackedRecords, start: int = 0) -> Records:
    columns = {
        n: np.frombuffer(pa.decompress(data, size, "zstd", asbytes=True), kind)
        for n, (kind, size, data) in packed.items()
    }
    lengths = columns.pop(LENGTHS)
    return Records(start + np.arange(len(lengths)), lengths, columns)


def merge(sources: Sequence[Tallies], keys: Array, provisos: Collection[int]) -> Tallies | None:
    """The tally of each key, in that order. None if the sources lack any."""
    if not sources:
        return None
    held, first = np.unique(np.concatenate([source.keys(provisos) for source in sources]), return_index=True)
    found = np.minimum(np.searchsorted(held, keys), len(held) - 1)
    if (held[found] != keys).any():
        return None
    places = first[found]  # among all the sources' tallies, end to end
    identities = np.concatenate([source.identities for source in sources])[places]

    blocks = [block for source in sources for block in source.blocks]
    offsets = np.cumsum([0, *(len(source.identities) for source in sources)])
    starts = np.concatenate([np.arange(a, b, SAMPLES_PER_BLOCK) for a, b in pairwise(offsets)])

    @lru_cache(maxsize=4)
    def unpacked(number: int) -> dict[str, Records]:
        return {name: unpack(packed) for name, packed in blocks[number].items()}

    merged = []
    for chunk in np.split(places, range(SAMPLES_PER_BLOCK, len(places), SAMPLES_PER_BLOCK)):
        numbers, pieces = np.searchsorted(starts, chunk, side="right") - 1, defaultdict(list)
        for number in sorted(set(numbers.tolist())):
            here = np.flatnonzero(numbers == number)
            for name, records in unpacked(number).items():
                pieces[name].append(records.take(chunk[here] - starts[number], here))
        merged.append(
            {name: pack(_in_order(Records.join(p), len(chunk))) for name, p in sorted(pieces.items())}
        )
    return Tallies(
        sources[0].benchmark,
        "",
        identities.view(np.uint8).data,
        merged,
        _problems(sources, offsets, keys, places),
    )


def _in_order(records: Records, samples: int) -> Records:
    order, lengths = np.argsort(records.samples), np.zeros(samples, np.int32)
    lengths[records.samples] = records.lengths
    return Records(np.arange(samples), lengths, records.take(order, order).columns)


def _problems(
    sources: Sequence[Tallies], offsets: Array, keys: Array, places: Array
) -> list[tuple[int, Problem]]:
    """Those of the tallies that were taken, in their order."""
    if not any(source.problems for source in sources):
        return []
    taken_from = np.searchsorted(offsets, places, side="right") - 1
    by_key = defaultdict(list)
    for number, source in enumerate(sources):
        for key, problem in source.problems:
            by_key[number, key].append((key, problem))
    taken = zip(taken_from.tolist(), keys.tolist(), strict=True)
    return [problem for tally in taken for problem in by_key.get(tally, ())]
