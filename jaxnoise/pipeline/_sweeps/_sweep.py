"""``jaxnoise.sweep``."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxnoise._errors import unknown
from jaxnoise.data._internal import DataSource
from jaxnoise.models._internal import ModelLike
from jaxnoise.pipeline._sweeps._grid import Grid
from jaxnoise.pipeline._sweeps._summary import Sweep
from jaxnoise.training._internal import OPTIONS, PARTS, Request, ask, source_of


def sweep(
    model: ModelLike | str | None,
    train: DataSource,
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
        vary: Values to try. A key is an argument of ``fit`` (``"loss"``, ``"noise"``) or a
            path into one (``"loss.q_end"``, ``"optimizer.learning_rate.start"``).
        seeds: How many, counted from 0, or the seeds themselves.
        workdir: A folder for the sweep.
        search: Follow appendix A.1 of the DGCE paper: compare the combinations on a noisy
            tenth of the training set, with the first seed, then train the best on all of it,
            with every seed. Test labels play no part in the choice.
        shard: ``(i, n)`` trains every n-th member, from member i. With ``search``, run the
            shards a second time for the retraining.
        vmap: Whether members train side by side, one on each device, or in turn on all of
            them. By default small members train side by side.
        progress: Show progress on stderr.
        **options: The other arguments of ``fit``, except ``seed``. The records that
            ``on_epoch`` gets name their ``member``.

    Returns:
        The runs, in order. Printing it gives each combination's mean and deviation, and its
        ``table`` gives them for a paper.

    Examples:
        >>> vary = {"loss": ["ce", "dgce"], "noise": ["symmetric:0.2", "asymmetric:0.2"]}
        >>> print(sweep("mlp", "digits", vary=vary, seeds=3).table("latex"))  # doctest: +SKIP
    """
    if "seed" in options:
        raise TypeError("a sweep takes seeds, not seed")
    for key in vary or {}:
        group, _, path = key.partition(".")
        if group not in (known := (*PARTS, "noise") if path else OPTIONS):
            raise unknown("group of settings" if path else "setting", group, known)
    source = source_of(train, options)

    def request_for(combination: dict[str, Any], seed: int) -> Request:
        return ask(source, combination, model=model, seed=seed, progress=progress, **options)

    return Grid(request_for, vary or {}, seeds, workdir, shard, vmap).run(search)
