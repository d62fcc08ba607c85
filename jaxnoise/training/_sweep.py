"""``jaxnoise.sweep``."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxnoise._clock import traceable
from jaxnoise._errors import unknown
from jaxnoise.training._changes import changed, nested
from jaxnoise.training._grid import Grid, Sweep
from jaxnoise.training._setup import Setup, informed, make_setup, read_splits
from jaxnoise.training._steps import Settings

_WHOLE = ("model", "loss", "method", "optimizer", "transform", "epochs", "batch_size")


def sweep(
    model: Any,
    train: Any,
    *,
    vary: Mapping[str, Sequence[Any]] | None = None,
    seeds: int | Sequence[int] = 1,
    workdir: str | Path | None = None,
    search: bool = False,
    shard: tuple[int, int] = (0, 1),
    vmap: bool | None = None,
    progress: bool = True,
    **options: Any,
) -> Sweep:
    """Train every combination of some settings, with several seeds.

    Members that differ only in seeds and real-valued settings share one compilation. Each is
    an ordinary run in ``workdir/SETTINGS/seedN``, so calling again resumes or extends the sweep.

    Args:
        model: As for ``fit``.
        train: As for ``fit``.
        vary: Values to try. A key is an argument of ``fit`` (``"loss"``, ``"epochs"``) or a
            path into one (``"loss.q_end"``, ``"optimizer.learning_rate.start"``).
        seeds: How many, counted from 0, or the seeds themselves.
        workdir: A folder for the sweep.
        search: Follow appendix A.1 of the DGCE paper: compare the combinations on a noisy
            tenth of the training set, with the first seed, then train the best on all of it,
            with every seed. Test labels play no part in the choice.
        shard: ``(i, n)`` trains every n-th member, from member i. With ``search``, run the
            shards a second time for the retraining.
        vmap: Train members together as one vmapped program. By default only MLPs on a GPU
            or TPU, which one member cannot fill; on CPU it measures no faster.
        progress: Show progress on stderr.
        **options: The other arguments of ``fit``, except ``seed`` and ``on_epoch``.

    Returns:
        The runs, in order. Printing it gives each combination's mean and deviation.
    """
    train, options["test"] = read_splits(train, options.get("test"))

    def setup_for(combination: dict[str, Any], seed: int) -> Setup:
        whole = {key: value for key, value in combination.items() if "." not in key}
        inner = nested({key: value for key, value in combination.items() if "." in key})
        for key in whole.keys() - _WHOLE:
            raise unknown("setting", key, _WHOLE)
        for key in inner.keys() - {"loss", *Settings._fields}:
            raise unknown("group of settings", key, ["loss", *Settings._fields])
        setup = make_setup(train=train, **({"model": model} | options | whole), seed=seed)
        if "loss" in inner:
            inner.setdefault("method", {})["loss"] = inner["loss"]
        parts = setup.settings._asdict()
        settings = Settings(**{key: changed(parts[key], inner.get(key, {}), key) for key in parts})
        settings = settings._replace(method=informed(settings.method, setup.train))
        holdout = float(options.get("holdout") or settings.method.holdout)
        return dataclasses.replace(setup, settings=traceable(settings), holdout=holdout)

    return Grid(setup_for, vary or {}, seeds, workdir, shard, vmap, progress).run(search)
