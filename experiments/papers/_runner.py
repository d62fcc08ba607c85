"""Choosing cells, and training them."""

import dataclasses
import fnmatch
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax

import jaxnoise
from experiments.papers._datasets import TINY_EXAMPLES, TINY_SIDE
from experiments.papers._experiment import Cell, Entry, Experiment
from jaxnoise import InputError, recipes

CURVES = ("test_accuracy", "right_label_accuracy", "wrong_label_accuracy")
FINAL = ("test_accuracy", "noise_rate", "ilsvrc12_accuracy", "backdoor_success_rate")


def choose(experiments: Sequence[Experiment], patterns: Sequence[str] = ()) -> list[Entry]:
    """An entry for each distinct cell that a pattern matches, in the order of the patterns.

    A pattern is a shell pattern for ``dataset/row/column``, or for ``row/column``.
    """
    entries = [entry for experiment in experiments for entry in experiment.entries()]
    chosen = [] if patterns else entries
    for pattern in patterns:
        # A label stands for itself alone, though some hold a star.
        matches = [e for e in entries if f"/{e.label}".endswith(f"/{pattern.lower()}")] or [
            e for e in entries if fnmatch.fnmatchcase(f"/{e.label}", f"*/{pattern.lower()}")
        ]
        if not matches:
            raise InputError(f"no cell matches {pattern!r}; --list shows their labels")
        chosen += matches
    distinct: dict[str, Entry] = {}
    for entry in chosen:
        distinct.setdefault(entry.cell.name, entry)
    return list(distinct.values())


def shrink(cell: Cell) -> Cell:
    """The cell at a size that shows only that it runs."""
    published = recipes.resolve(dataset=cell.dataset, **cell.arguments)
    settings = {key: value for key, value in cell.settings.items() if key != "data.limit"}
    settings["model.hidden"] = [16]
    if published.get("balanced_examples"):
        settings["balanced_examples"] = TINY_EXAMPLES // 2
    if published.get("data", {}).get("image_size"):
        settings["data.image_size"] = TINY_SIDE
        # Only images that are streamed from files get these.
        for name in ("resized_crop", "random_crop", "color_jitter"):
            settings[f"transform.{name}"] = False
    return dataclasses.replace(cell, model="mlp", epochs=2, settings=settings)


def train(
    cell: Cell, seed: int, data: str, workdir: Path, *, tiny: bool = False, progress: bool = True
) -> dict[str, Any]:
    """Train a cell, or resume it, and return the record for its result file."""
    arguments = (shrink(cell) if tiny else cell).arguments
    devices = jax.devices()[:1] if tiny else None
    run = recipes.train(data, workdir, seed=seed, devices=devices, progress=progress, **arguments)
    curves = {
        key: [_rounded(epoch.get(key)) for epoch in run.history]
        for key in CURVES
        if run.history[-1].get(key) is not None
    }
    final = {key: values[-1] for key, values in curves.items()}
    final |= {key: _rounded(run.result[key]) for key in FINAL if run.result.get(key) is not None}
    return {
        "cell": cell.name,
        "seed": seed,
        "protocol": "tiny" if tiny else "reduced" if cell.reduced else "full",
        "final": final,
        "seconds": round(run.result["seconds"], 1),
        "hardware": _hardware(run.result),
        "jax": jax.__version__,
        "jaxnoise": jaxnoise.__version__,
        "settings": recipes.resolve(dataset=cell.dataset, seed=seed, **arguments),
        "curves": curves,
    }


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)


def _hardware(result: dict[str, Any]) -> str:
    kind, count = result["device_kind"], result["devices"]
    if kind == "cpu":
        affinity = getattr(os, "sched_getaffinity", None)  # Linux alone has it.
        return f"{len(affinity(0)) if affinity else os.cpu_count()}-core CPU"
    return kind if count == 1 else f"{count} x {kind}"
