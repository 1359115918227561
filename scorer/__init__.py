"""Score segmentation, damage and localization submissions.

results = scorer.score("idd-semantic", gt="gtFine/val", pred=["a.zip", "b/"])
results.leaderboard  # an Arrow table

miou = scorer.SemanticAccumulator(19)
miou.update(truth=labels, prediction=logits.argmax(1))
miou.compute()["miou"]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from scorer.accumulators import DamageAccumulator, PanopticAccumulator, SemanticAccumulator
    from scorer.api import pq_compute, score
    from scorer.problems import ScorerError
    from scorer.results.results import Results

__all__ = [
    "DamageAccumulator",
    "PanopticAccumulator",
    "Results",
    "ScorerError",
    "SemanticAccumulator",
    "pq_compute",
    "score",
]
_HOMES = {"score": "api", "pq_compute": "api", "Results": "results.results", "ScorerError": "problems"}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `scorer --help` loads no NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'scorer' has no attribute {name!r}")
    return getattr(import_module(f"scorer.{_HOMES.get(name, 'accumulators')}"), name)
