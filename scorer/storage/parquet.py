"""Parquet files as bytes, which any store can write in one piece."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from scorer.arrays import Array

LABEL = pa.dictionary(pa.int32(), pa.string())  # read back as plain strings


def labels(names: Sequence[str | None], positions: Array | None = None) -> pa.DictionaryArray:
    """A column of `names[position]` that holds each name once."""
    encoded = pa.array(names, pa.string()).dictionary_encode()
    if positions is None:
        return encoded
    return pa.DictionaryArray.from_arrays(encoded.indices.take(positions), encoded.dictionary, safe=False)


def repeated(name: str, count: int) -> pa.DictionaryArray:
    return labels([name], np.zeros(count, np.int32))


def nullable(values: Array) -> pa.Array:
    """Undefined is null, never NaN."""
    return pa.array(values, pa.float64(), mask=~np.isfinite(values))


def to_bytes(
    schema: pa.Schema, tables: Iterable[pa.Table], metadata: dict[str, bytes] | None = None, **options: Any
) -> bytes:
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, schema, store_schema=False, **({"compression": "zstd"} | options)) as writer:
        rest = iter(tables)
        for table in chain([next(rest, schema.empty_table())], rest):  # older readers need a row group
            writer.write_table(table)
        if metadata:
            writer.add_key_value_metadata(metadata)
    data: bytes = sink.getvalue().to_pybytes()
    return data


def open_bytes(data: bytes) -> pq.ParquetFile:
    return pq.ParquetFile(pa.BufferReader(data))


def from_bytes(data: bytes) -> pa.Table:
    return open_bytes(data).read(use_threads=False)
