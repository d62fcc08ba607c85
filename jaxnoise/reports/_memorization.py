"""Whether runs learned their wrong labels by heart: in words, and as the DGCE paper's Figure 1."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from jaxnoise._errors import InputError
from jaxnoise.reports._curves import TITLES, points

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from jaxnoise import Run

_PANELS = {
    "right_label_accuracy": "Needs injected noise",
    "wrong_label_accuracy": "Needs injected noise",
    "test_accuracy": "Needs a test set",
}
# Shares of the wrong labels that a run fits beyond what its ordinary mistakes explain.
_MOST, _SOME = 0.5, 0.1
# A fall in accuracy on unseen examples that is more than the usual wobble between epochs.
_FALL = 0.03


def memorisation(run: Run) -> tuple[str, str]:
    """A verdict on whether the run memorised wrong labels, and the figures behind it."""
    right, wrong = points(run, "right_label_accuracy"), points(run, "wrong_label_accuracy")
    if right and wrong:
        fitted = wrong[-1][1]
        reason = f"At the end it predicts {fitted:.0%} of the wrong training labels."
        # A model that ignores the wrong labels still hits one now and then, when it errs.
        excess = fitted - (1 - right[-1][1])
        if excess >= _SOME:
            return "Memorised" if excess >= _MOST else "Partly memorised", reason
        return "Did not memorise", reason
    trained = dict(points(run, "train_accuracy"))
    for metric in ("test_accuracy", "holdout_accuracy"):
        if line := [point for point in points(run, metric) if point[0] in trained]:
            (peak, best), (end, last) = max(line, key=lambda point: point[1]), line[-1]
            if best - last >= _FALL and trained[end] > trained[peak]:
                return "Probably memorised", (
                    f"{TITLES[metric]} fell from {best:.1%} at epoch {peak} to {last:.1%}, "
                    "while training accuracy rose."
                )
            return "No sign of it", f"{TITLES[metric]} did not fall as training accuracy rose."
    return "Cannot tell", "That needs a test set, or labels that are known to be wrong (--noise)."


def plot_memorization(runs: Mapping[str, Run]) -> Figure:
    """Plot training accuracy on right labels and on wrong labels, and test accuracy, by epoch.

    A run that memorizes climbs in the second panel as it falls in the third. A run is left out
    of the panels that it has no figures for.

    Args:
        runs: The runs, by their label in the legend.

    Returns:
        A figure that pyplot does not know of. Save it with ``figure.savefig(path)``.

    Examples:
        >>> plot_memorization({"cross entropy": ce}).savefig("ce.png")  # doctest: +SKIP

    References:
        Dynamic Loss for Learning with Label Noise, Figure 1.
    """
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    if not isinstance(runs, Mapping) or not runs:
        raise InputError("plot_memorization needs labelled runs; pass {'label': run, ...}")
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    styles: list[dict] = [
        {"color": f"C{index % 10}", "linestyle": ("-", "--", ":")[index // 10 % 3]}
        for index in range(len(runs))
    ]
    for axes, (metric, missing) in zip(figure.subplots(1, 3), _PANELS.items(), strict=True):
        axes.set_title(TITLES[metric], fontsize="medium")
        axes.spines[["top", "right"]].set_visible(False)
        for (label, run), style in zip(runs.items(), styles, strict=True):
            if line := points(run, metric):
                epochs, values = zip(*line, strict=True)
                axes.plot(epochs, values, label=str(label), marker=".", markevery=[-1], **style)
        if axes.lines:
            axes.set_xlabel("Epoch")
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
            axes.yaxis.set_major_formatter(PercentFormatter(1.0))
            axes.grid(alpha=0.25)
        else:
            axes.set(xticks=[], yticks=[])
            axes.text(0.5, 0.5, missing, color="gray", ha="center", transform=axes.transAxes)
    figure.legend(
        [Line2D([], [], **style) for style in styles],
        [str(label) for label in runs],
        loc="outside lower center",
        ncols=min(len(runs), 6),
        frameon=False,
    )
    return figure
