"""Turns runs' histories into lines by epoch."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxnoise import Run

TITLES = {
    "test_accuracy": "Test accuracy",
    "holdout_accuracy": "Held-out accuracy",
    "train_accuracy": "Training accuracy",
    "right_label_accuracy": "Training accuracy on right labels",
    "wrong_label_accuracy": "Training accuracy on wrong labels",
    "train_loss": "Training loss",
    "q": "q",
    "learning_rate": "Learning rate",
}


def points(run: Run, metric: str) -> list[tuple[int, float]]:
    """The (epoch, value) pairs of the epochs in which the metric is a finite number."""
    pairs = ((line["epoch"], line.get(metric)) for line in run.history)
    return [
        (epoch, value)
        for epoch, value in pairs
        if isinstance(value, int | float) and math.isfinite(value)
    ]


def curves(runs: Mapping[str, Run]) -> dict[str, Any]:
    """What static/charts.js draws: the usual metrics, then those that a method adds."""
    logged = [metric for run in runs.values() for line in run.history for metric in line]
    charts = []
    for metric in dict.fromkeys([*TITLES, *logged]):
        lines = [points(run, metric) for run in runs.values()]
        if any(lines) and metric not in ("epoch", "seconds"):
            title = TITLES.get(metric, metric.replace("_", " ").capitalize())
            charts.append({"title": title, "percent": metric.endswith("accuracy"), "lines": lines})
    return {"labels": list(runs), "charts": charts}
