"""Find the wrong labels in a data set: by training, from a run, or from your own model."""

from typing import TYPE_CHECKING, Any

from jaxnoise.audit._driver import find_issues, from_run
from jaxnoise.audit._findings import Findings
from jaxnoise.audit._own_model import from_probabilities, from_tracker
from jaxnoise.runs._internal import tracker_init, tracker_scores, tracker_update

if TYPE_CHECKING:
    from jaxnoise.audit._estimator import RobustClassifier

__all__ = [
    "Findings",
    "RobustClassifier",
    "find_issues",
    "from_probabilities",
    "from_run",
    "from_tracker",
    "tracker_init",
    "tracker_scores",
    "tracker_update",
]


def __getattr__(name: str) -> Any:
    if name == "RobustClassifier":  # It imports scikit-learn, which takes a second.
        from jaxnoise.audit._estimator import RobustClassifier

        return RobustClassifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
