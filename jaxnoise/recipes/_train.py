"""``recipes.train`` and ``recipes.sweep``: the command line's verbs, from Python."""

import dataclasses
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxnoise.data import Splits
from jaxnoise.recipes._experiment import prepare, read_data
from jaxnoise.recipes._resolve import resolve
from jaxnoise.training import _loop
from jaxnoise.training._grid import Grid, Sweep
from jaxnoise.training._run import Run
from jaxnoise.training._setup import Setup


class Request:
    """Data and choices by name. It reads the data once, for any number of runs."""

    def __init__(self, source: Any, devices: Sequence[Any] | None = None, **choices: Any) -> None:
        self.source, self.devices, self.choices = source, devices, choices
        self._read: dict[str, Splits] = {}

    def _resolve(self, changes: Mapping[str, Any], dataset: str | None = None) -> dict[str, Any]:
        settings = {**(self.choices.get("settings") or {}), **changes}
        return resolve(**{**self.choices, "settings": settings}, dataset=dataset)

    def _splits(self, resolved: dict[str, Any]) -> Splits:
        reading = resolved.get("data", {})
        key = json.dumps(reading, sort_keys=True, default=str)
        if key not in self._read:
            test, labels = self.choices.get("test"), self.choices.get("labels")
            self._read[key] = read_data(self.source, test, labels, reading)
        return self._read[key]

    def read(self, changes: Mapping[str, Any]) -> tuple[Splits, dict[str, Any]]:
        """Twice over, since the data's name picks a method's recipe, which says how to read it."""
        resolved = self._resolve(changes, self._splits(self._resolve(changes)).train.name)
        return self._splits(resolved), resolved

    def setup(self, changes: Mapping[str, Any], seed: int) -> Setup:
        splits, resolved = self.read(changes)
        return prepare(splits, resolved | {"seed": seed}, self.devices)


def train(
    data: Any,
    workdir: str | Path | None = None,
    *,
    recipe: str | Path | None = None,
    model: str | None = None,
    loss: str | None = None,
    method: str | None = None,
    noise: str | None = None,
    backdoor: str | None = None,
    labels: Any = None,
    test: Any = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    devices: Sequence[Any] | None = None,
    progress: bool = True,
    on_epoch: Callable[[dict[str, Any]], None] | None = None,
) -> Run:
    """Train as ``jaxnoise train`` does.

    Args:
        data: Anything that ``data.load`` reads.
        workdir: A folder for the run. Calling again with the same arguments resumes it.
        recipe: One of ``names()``, or a TOML file. Without one, a method on a set that it was
            published for gets its official recipe, and otherwise defaults fit the data.
        model: A network's name, in place of the recipe's.
        loss: A loss's name. It gets the settings that the recipe holds for it.
        method: A method's name. Without ``loss`` it is the published form.
        noise: Label noise to inject, as ``"symmetric:0.4"``.
        backdoor: A trigger to plant, as ``"local:0.002"``.
        labels: Other training labels, as for ``data.load``.
        test: Another test set.
        epochs: In place of the recipe's. Schedules and stages scale with it.
        batch_size: In place of the recipe's.
        seed: Decides the noise as well as the training.
        settings: Any other setting by its path in a recipe, as ``{"loss.q_end": 1.7}``.
        devices: As for ``fit``.
        progress: As for ``fit``.
        on_epoch: As for ``fit``.
    """
    request = Request(
        data,
        devices,
        recipe=recipe,
        model=model,
        loss=loss,
        method=method,
        noise=noise,
        backdoor=backdoor,
        labels=labels,
        test=test,
        epochs=epochs,
        batch_size=batch_size,
        settings=settings,
    )
    setup = dataclasses.replace(request.setup({}, seed), workdir=workdir)
    return _loop.train([setup], "train", progress, on_epoch)[0]


def sweep(
    data: Any,
    workdir: str | Path | None = None,
    *,
    vary: Mapping[str, Sequence[Any]] | None = None,
    seeds: int | Sequence[int] = 1,
    search: bool = False,
    shard: tuple[int, int] = (0, 1),
    vmap: bool | None = None,
    progress: bool = True,
    **options: Any,
) -> Sweep:
    """Sweep as ``jaxnoise sweep`` does.

    It is ``jaxnoise.sweep`` with the ``options`` of ``train``, except ``seed`` and ``on_epoch``.
    The keys of ``vary`` are those of its ``settings``, and each seed draws its own noise.
    """
    if "seed" in options:
        raise TypeError("a sweep takes seeds, not seed")
    grid = Grid(Request(data, **options).setup, vary or {}, seeds, workdir, shard, vmap, progress)
    return grid.run(search)
