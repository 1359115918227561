"""Find the one file, if any, in which an xBD submission lists its buildings."""

from collections.abc import Sequence

from scorer.benchmarks.answers import read_answers
from scorer.benchmarks.base import Sample
from scorer.benchmarks.coco_results import Detection, read_results
from scorer.benchmarks.xbd_files import predicted_masks
from scorer.problems import Problem, Refusal, TruthError, located, some
from scorer.storage.tree import Tree


def find_detections(
    samples: Sequence[Sample], tree: Tree, has_labels: bool, subset: bool, masks: bool
) -> tuple[dict[str, list[Detection]] | None, list[Problem]]:
    """By tile. None means that objects come from the localization masks."""
    files = tree.ending(".json") + tree.ending(".csv")
    if files and not has_labels:
        message = "cannot be scored, as the truth has no labels/ to take objects from. Only masks can"
        return None, [Problem("no-labels", message, files[0].name, severity="warning")]
    results: dict[str, dict[str, list[Detection]]] = {}
    tiles, problems = {sample.name for sample in samples}, list[Problem]()
    is_beside_masks = bool(files and predicted_masks(tree))
    for file in files:
        try:
            if file.name.lower().endswith(".csv"):
                found = read_answers(tree.read(file), samples, tree.limits, is_alone=len(tree.files) == 1)
            else:
                found = read_results(tree.read(file), tiles, subset, masks, is_beside_masks)
        except TruthError:
            raise
        except Refusal as refused:
            results[file.name] = {}
            problems += located(refused.problems, file=file.name)
            continue
        if found is None:
            message = "holds neither COCO results nor uid and class columns, so it is not used"
            problems.append(Problem("unused-file", message, file.name, severity="warning"))
        else:
            results[file.name] = found.by_tile
            problems += located(found.problems, file=file.name)
    if len(results) > 1:
        problems.append(Problem("two-candidates", f"objects could come from {some(results)}. Keep one"))
    return next(iter(results.values()), None), problems
