"""Tally: decode each truth of a shard once, and count it against a group of submissions."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from scorer.benchmarks.base import Sample
from scorer.engine.executor import Lost, describe_bug
from scorer.engine.index import Index
from scorer.engine.job import Job, load_truth
from scorer.engine.plan import Cell
from scorer.engine.resume import new_part
from scorer.metrics.figures import Tallies, Tally
from scorer.problems import Problem, Refusal, StorageError, located
from scorer.results import sheets
from scorer.storage.files import stream_groups

Failures = dict[int, StorageError | Lost]  # by member of the group


@dataclass
class _Part:
    positions: list[int] = field(default_factory=list)
    tallies: list[Tally] = field(default_factory=list)
    problems: list[tuple[int, Problem]] = field(default_factory=list)


def tally(job: Job, group: Sequence[Index], cell: Cell) -> Failures:
    """Writes a part for each member. One member's failure costs the others nothing."""
    benchmark = job.benchmark
    work: list[tuple[int, Sample, dict[int, Sample]]] = []
    for position in cell.samples.tolist():
        due = {m: group[m].predictions[position] for m in cell.members if group[m].to_do[position]}
        if due:
            work.append((position, job.truth[position], due))
    fetched = stream_groups([s.files for _, sample, due in work for s in (sample, *due.values())])

    nothing = Tally(np.zeros(0, np.int32), np.zeros((0, len(benchmark.fields()))))
    parts = {member: _Part() for member in cell.members}
    failures: Failures = {}
    for position, sample, due in work:
        truth = load_truth(benchmark, sample, next(fetched))
        warnings = [replace(p, sample=sample.name, of_truth=True) for p in benchmark.truth_warnings(truth)]
        for member, prediction in due.items():
            blobs, counts, problems = next(fetched), nothing, warnings
            try:
                counts = benchmark.tally(truth, prediction, blobs)
            except Refusal as refused:
                problems = warnings + located(
                    refused.problems, file=blobs[0].name if blobs else None, sample=sample.name
                )
            except Exception as error:
                failures[member] = error if isinstance(error, StorageError) else Lost(describe_bug(error))
                continue
            part = parts[member]
            part.positions.append(position)
            part.tallies.append(counts)
            if problems:
                part.problems += [(int(group[member].fingerprints[position]), p) for p in problems]

    for member, part in parts.items():
        if part.positions:
            index = group[member]
            sheet = sheets.Sheet(
                index.fingerprints[part.positions], Tallies.join(part.tallies), part.problems
            )
            job.out.write(new_part(index.submission.name), sheets.to_bytes(sheet, benchmark))
    return failures
