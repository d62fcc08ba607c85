"""Figures: curves from the result files, and the two that need no training."""

import os
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from experiments.papers._experiment import Experiment, Panel
from experiments.papers._results import ROOT, Results
from jaxnoise import losses, noise

FIGURES = ROOT / "experiments" / "figures"


def is_drawable(experiment: Experiment, results: Results) -> bool:
    cells = (cell for panel in experiment.panels for cell in panel.lines.values())
    return experiment.drawing is not None or any(map(results.records, cells))


def draw(experiment: Experiment, results: Results, folder: Path = FIGURES) -> Path | None:
    """Write an experiment's figure, if it has one and there is something to show."""
    if not is_drawable(experiment, results):
        return None
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3.3 * (len(experiment.panels) or 2.4), 3.1), layout="constrained")
    if experiment.drawing:
        experiment.drawing(figure)
    else:
        figure.suptitle(experiment.title, fontsize="medium")
        axes = figure.subplots(1, len(experiment.panels), squeeze=False)[0]
        for axis, panel in zip(axes, experiment.panels, strict=True):
            _plot_curves(axis, panel, results)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{experiment.name}.png"
    partial = path.with_suffix(f".{os.getpid()}.tmp")
    figure.savefig(partial, format="png", dpi=90, metadata={"Software": None})
    return partial.replace(path)


def _plot_curves(axis: Any, panel: Panel, results: Results) -> None:
    """The mean over seeds, in a band from the least to the greatest."""
    for number, (label, cell) in enumerate(panel.lines.items()):
        color = f"C{number}"
        seeds = [record["curves"][panel.metric] for record in results.records(cell)]
        if not seeds:
            axis.plot([], [], ":", color=color, label=f"{label} (not run)")
            continue
        curves = 100 * np.array(seeds, float)
        epochs = np.arange(1, curves.shape[1] + 1)
        axis.plot(epochs, curves.mean(0), color=color, label=label)
        axis.fill_between(epochs, curves.min(0), curves.max(0), color=color, alpha=0.2, lw=0)
    axis.set(title=panel.title, xlabel="epoch", ylabel="%")
    axis.grid(alpha=0.3)
    axis.legend(fontsize="x-small")


def gce_weight(p: np.ndarray, q: float) -> np.ndarray:
    """The size of GCE's gradient in the given label's probability, by differentiating the loss."""

    def loss(p: jax.Array) -> jax.Array:
        return losses.gce(jnp.log(jnp.stack([p, 1 - p])), jnp.array(0), q=q)

    return -np.asarray(jax.jit(jax.vmap(jax.grad(loss)))(p))


def gradients(figure: Any) -> None:
    """The DGCE paper's Figure 2."""
    p = np.linspace(0.01, 0.99, 99)
    sides = {
        "q < 1 favours hard examples": ((0.0, 0.3, 0.5, 0.7, 1.0), 10.0),
        "q > 1 favours easy examples": ((1.0, 1.2, 1.5, 2.0, 3.0), 1.1),
    }
    for axis, (title, (qs, top)) in zip(figure.subplots(1, 2), sides.items(), strict=True):
        for q in qs:
            name = {0.0: " (CE)", 1.0: " (MAE)"}.get(q, "")
            axis.plot(p, gce_weight(p, q), label=f"q = {q:g}{name}")
        axis.set(
            title=title, xlabel="$p_y$", ylabel=r"$|\partial L / \partial p_y|$", ylim=(0, top)
        )
        axis.grid(alpha=0.3)
        axis.legend(fontsize="small")


def triggers(figure: Any) -> None:
    """The DGCE paper's Figure 4, on a drawn landscape."""
    y, x = np.mgrid[:32, :32]
    image = np.stack([70 + 3 * y, 120 + 2 * y, np.full_like(y, 190)], axis=-1).astype(np.uint8)
    image[(x - 8) ** 2 + (y - 7) ** 2 < 16] = (240, 200, 80)
    image[y > 21 + 3 * np.sin(x / 5)] = (60, 120, 70)
    pictures = {"Clean": image} | {
        f"{kind.title()} trigger": noise.add_trigger(image[None], kind)[0]
        for kind in ("local", "global")
    }
    for axis, (title, picture) in zip(figure.subplots(1, 3), pictures.items(), strict=True):
        axis.imshow(picture, interpolation="nearest")
        axis.set_title(title)
        axis.set_axis_off()
