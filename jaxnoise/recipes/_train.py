"""``recipes.train`` and ``recipes.sweep``: the command line's verbs, from Python."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax

from jaxnoise.data._internal import DataSource, LabelSource, TrustedSource
from jaxnoise.features._internal import EncoderLike
from jaxnoise.losses._internal import LossLike
from jaxnoise.methods import Method
from jaxnoise.models._internal import ModelLike
from jaxnoise.pipeline import _internal as pipeline
from jaxnoise.pipeline._internal import Sweep
from jaxnoise.recipes._resolve import resolve_choices
from jaxnoise.runs._internal import Record, Run
from jaxnoise.training import _internal as training
from jaxnoise.training._internal import Request, Source


def request_for(
    data: DataSource | Source,
    workdir: str | Path | None = None,
    *,
    recipe: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> Request:
    """The request that ``train``'s arguments make."""
    source, running = training.source_of(data, options), training.taken(options, training.RUNNING)
    for name in options.keys() - {*training.OPTIONS, "backdoor", "seed"}:
        raise TypeError(f"unexpected keyword argument {name!r}")
    stated, resolved = resolve_choices(None, recipe, options, settings or {})
    if recipe is None and "name" in resolved.get("method", {}):
        # A method has an official recipe for each set that it was published on.
        dataset = source.read(training.reading_of(resolved)).train.name
        stated, resolved = resolve_choices(dataset, recipe, options, settings or {})
    return Request(source, stated, resolved, workdir, **running)


def train(
    data: DataSource,
    workdir: str | Path | None = None,
    *,
    recipe: str | Path | None = None,
    model: str | ModelLike | None = None,
    loss: LossLike | None = None,
    method: str | Method | None = None,
    noise: str | None = None,
    backdoor: str | None = None,
    labels: LabelSource | None = None,
    test: DataSource | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    devices: Sequence[jax.Device] | None = None,
    progress: bool = True,
    on_epoch: Callable[[Record], None] | None = None,
    encoder: EncoderLike | None = None,
    label_column: str | Sequence[str] | None = None,
    ignore_columns: Sequence[str] | None = None,
    keep_columns: Sequence[str] | None = None,
    group_column: str | None = None,
    annotator_column: str | None = None,
    trusted: TrustedSource | None = None,
    labels_are: str | None = None,
    label_separator: str | None = None,
) -> Run:
    """Train as ``jaxnoise train`` does.

    Args:
        data: Anything that ``data.load`` reads.
        workdir: A folder for the run. Calling again with the same arguments resumes it.
        recipe: One of ``names()``, or a TOML file. Without one, a method on a set that it was
            published for gets its official recipe, and otherwise defaults fit the data.
        model: A network's name or your own module, in place of the recipe's.
        loss: Your own loss, or a name, which gets the settings that the recipe holds for it.
        method: Your own method, or a name. A name without ``loss`` is the published form.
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
        encoder: As for ``fit``.
        label_column: As for ``data.load``.
        ignore_columns: As for ``data.load``.
        keep_columns: As for ``data.load``.
        group_column: As for ``data.load``.
        annotator_column: As for ``data.load``.
        trusted: As for ``data.load``.
        label_separator: As for ``data.load``.
        labels_are: As for ``fit``.

    Returns:
        The trained run.

    Examples:
        >>> run = train("digits", recipe="demo", noise="symmetric:0.4", epochs=2, progress=False)
        >>> run.config["loss"]["name"]
        'dgce'
    """
    return pipeline.train(training.complete(request_for(**locals())))


def sweep(
    data: DataSource,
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

    It is ``jaxnoise.sweep`` with the ``options`` of ``train``, except ``seed``. The keys of
    ``vary`` are those of its ``settings``, and each seed draws its own noise.

    Returns:
        The runs and their summary.

    Examples:
        >>> vary = {"loss": ["ce", "dgce"]}
        >>> print(sweep("digits", recipe="demo", vary=vary, seeds=3).table())  # doctest: +SKIP
    """
    if "seed" in options:
        raise TypeError("a sweep takes seeds, not seed")
    source, settings = training.source_of(data, options), options.pop("settings", None) or {}

    def member(combination: dict[str, Any], seed: int) -> Request:
        varied = {**settings, **combination}
        return request_for(source, settings=varied, seed=seed, progress=progress, **options)

    return pipeline.Grid(member, vary or {}, seeds, workdir, shard, vmap).run(search)
