"""The DGCE paper's Figure 1, for any runs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from jaxnoise._errors import InputError
from jaxnoise.reports._curves import TITLES, points

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from jaxnoise.training._run import Run

_PANELS = {
    "right_label_accuracy": "Needs injected noise",
    "wrong_label_accuracy": "Needs injected noise",
    "test_accuracy": "Needs a test set",
}


def plot_memorization(runs: Mapping[str, Run]) -> Figure:
    """Plot training accuracy on right labels and on wrong labels, and test accuracy, by epoch.

    A run that memorizes climbs in the second panel as it falls in the third. A run is left out
    of the panels that it has no figures for.

    Args:
        runs: The runs, by their label in the legend.

    Returns:
        A figure that pyplot does not know of. Save it with ``figure.savefig(path)``.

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
