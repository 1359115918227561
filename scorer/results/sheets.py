"""A sheet holds tallies with the fingerprints of what they were made from.

Parts and the files in `tallies/` are both sheets; the latter add columns that name each row.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Struct

from scorer.arrays import Array
from scorer.benchmarks.base import Benchmark
from scorer.metrics.figures import Tallies
from scorer.problems import Problem
from scorer.storage import parquet

LEDGER_KEY = "scorer.ledger"
SAMPLES_PER_GROUP = 1024  # named rows are large, so only so many are held at once


class Ledger(Struct):
    """What a sheet's footer says beyond its rows. Arrays are little-endian, an item a sample."""

    fingerprints: bytes  # uint64
    lengths: bytes  # int32: rows
    problems: list[tuple[int, Problem]]  # by the fingerprint of their sample
    version: str = ""  # of the whole submission, its truth and the settings; only once merged
    findings: list[Problem] = []  # problems that are no single tally's


class Sheet(NamedTuple):
    fingerprints: Array
    tallies: Tallies
    problems: list[tuple[int, Problem]]
    version: str = ""
    findings: Sequence[Problem] = ()

    def all_problems(self) -> list[Problem]:
        return [*self.findings, *(problem for _, problem in self.problems)]


def to_bytes(sheet: Sheet, benchmark: Benchmark, names: tuple[str, Sequence[str]] | None = None) -> bytes:
    """`names` are those of the submission and of its samples."""
    arrays = sheet.fingerprints.astype("<u8").tobytes(), sheet.tallies.lengths.astype("<i4").tobytes()
    ledger = msgspec.json.encode(Ledger(*arrays, sheet.problems, sheet.version, list(sheet.findings)))
    first = next(groups := _row_groups(sheet.tallies, benchmark, names))
    options = {
        "use_dictionary": [field.name for field in first.schema if field.type == parquet.LABEL],
        "write_statistics": False,
        "compression": "zstd" if names else "lz4",
    }
    return parquet.to_bytes(first.schema, chain([first], groups), {LEDGER_KEY: ledger}, **options)


def _row_groups(
    tallies: Tallies, benchmark: Benchmark, names: tuple[str, Sequence[str]] | None
) -> Iterator[pa.Table]:
    cell_labels = benchmark.cell_labels() if names else {}
    for start in range(0, len(tallies.lengths), SAMPLES_PER_GROUP):
        stop = start + SAMPLES_PER_GROUP
        group, columns = tallies.between(start, stop), {}
        if names:
            columns["submission"] = parquet.repeated(names[0], len(group.cells))
            columns["sample"] = parquet.labels(names[1][start:stop], group.samples)
            columns |= {name: parquet.labels(of, group.cells) for name, of in cell_labels.items()}
        for position, (name, kind) in enumerate(benchmark.fields().items()):
            columns[name] = group.values[:, position].astype(np.int64 if kind is int else np.float64)
        yield pa.table(columns | {"cell": group.cells})


def from_bytes(data: bytes) -> Sheet | None:
    """None if the bytes are not a sheet, as after a power cut."""
    try:
        file = parquet.open_bytes(data)
        ledger = msgspec.json.decode((file.metadata.metadata or {})[LEDGER_KEY.encode()], type=Ledger)
        numeric = [field.name for field in file.schema_arrow if not pa.types.is_string(field.type)]
        *fields, cells = (column.to_numpy() for column in file.read(numeric, use_threads=False).columns)
    except (pa.ArrowException, OSError, KeyError, msgspec.DecodeError):
        return None
    lengths = np.frombuffer(ledger.lengths, "<i4").copy()
    tallies = Tallies(lengths, cells.copy(), np.stack(fields, axis=1, dtype=np.float64))
    return Sheet(
        np.frombuffer(ledger.fingerprints, "<u8"), tallies, ledger.problems, ledger.version, ledger.findings
    )


def merge(sheets: Sequence[Sheet], fingerprints: Array) -> Sheet | None:
    """Each wanted sample once, in the order given. None if the sheets lack any."""
    sheets = [sheet for sheet in sheets if np.isin(sheet.fingerprints, fingerprints).any()]
    if not sheets:
        return None
    held, first = np.unique(np.concatenate([sheet.fingerprints for sheet in sheets]), return_index=True)
    places = np.minimum(np.searchsorted(held, fingerprints), len(held) - 1)
    if (held[places] != fingerprints).any():
        return None
    pooled = Tallies(*map(np.concatenate, zip(*(sheet.tallies for sheet in sheets), strict=True)))
    order = {fingerprint: position for position, fingerprint in enumerate(fingerprints.tolist())}
    problems = dict.fromkeys(item for sheet in sheets for item in sheet.problems if item[0] in order)
    ordered = sorted(problems, key=lambda item: order[item[0]])
    return Sheet(fingerprints, pooled.take(first[places]), ordered)
