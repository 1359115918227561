"""A sheet holds tallies with the fingerprints of what they were made from.

Parts and the files in `tallies/` are both sheets; the latter add columns that name each row.
"""

from collections.abc import Sequence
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
    lengths, cells, values = sheet.tallies
    columns = {}
    if names:
        columns["submission"] = parquet.repeated(names[0], len(cells))
        columns["sample"] = parquet.labels(names[1], sheet.tallies.samples)
        columns |= {name: parquet.labels(of, cells) for name, of in benchmark.cell_labels().items()}
    labelled = list(columns)
    for position, (name, kind) in enumerate(benchmark.fields().items()):
        columns[name] = values[:, position].astype(np.int64 if kind is int else np.float64)
    table = pa.table(columns | {"cell": cells})
    arrays = sheet.fingerprints.astype("<u8").tobytes(), lengths.astype("<i4").tobytes()
    ledger = msgspec.json.encode(Ledger(*arrays, sheet.problems, sheet.version, list(sheet.findings)))
    options = {
        "use_dictionary": labelled,
        "write_statistics": False,
        "compression": "zstd" if names else "lz4",
    }
    return parquet.to_bytes(table.schema, [table], {LEDGER_KEY: ledger}, **options)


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
