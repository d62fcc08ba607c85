"""Find the wrong labels in a data set: from its features, its files, a run, or your own model."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxnoise.judges._internal import Findings, Judge, judge

if TYPE_CHECKING:
    from jaxnoise.audit._driver import find_issues, from_run
    from jaxnoise.audit._estimator import RobustClassifier
    from jaxnoise.audit._own_model import from_probabilities, from_tracker
    from jaxnoise.runs._internal import tracker_init, tracker_scores, tracker_update

__all__ = [
    "Findings",
    "Judge",
    "RobustClassifier",
    "find_issues",
    "from_probabilities",
    "from_run",
    "from_tracker",
    "judge",
    "tracker_init",
    "tracker_scores",
    "tracker_update",
]

# Loaded on first use, so that `judge` brings neither the trainer nor scikit-learn.
_HOMES = {
    **dict.fromkeys(("find_issues", "from_run"), "audit._driver"),
    **dict.fromkeys(("from_probabilities", "from_tracker"), "audit._own_model"),
    **dict.fromkeys(("tracker_init", "tracker_scores", "tracker_update"), "runs._internal"),
    "RobustClassifier": "audit._estimator",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"jaxnoise.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
