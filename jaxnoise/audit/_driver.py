"""The one path to an audit: read, encode, judge, write the findings, and only then train."""

import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jaxnoise._errors import InputError
from jaxnoise._messages import warnings_heard
from jaxnoise._placement import from_first_process
from jaxnoise.audit._outputs import check_outputs, write_outputs
from jaxnoise.audit._runs import evidence_of_batch, evidence_of_run, evidence_of_spec, networks_of
from jaxnoise.data import Splits
from jaxnoise.data._internal import DataSource, user_path
from jaxnoise.features._internal import cautions
from jaxnoise.judges._internal import Evidence, Findings, Opinion, cautioned, listed_judges, warned
from jaxnoise.models._internal import ModelLike
from jaxnoise.pipeline._internal import guidance
from jaxnoise.runs._internal import Run, RunFolder, load_run
from jaxnoise.training._internal import Progress, Request, ask, complete, opened

_NETWORKS_TO_COME = "The networks have yet to train; their opinion will change these findings."


def find_issues(
    data: DataSource,
    workdir: str | Path | None = None,
    *,
    model: ModelLike | None = None,
    using: Run | str | Path | None = None,
    judges: Sequence[Any] = (),
    train: bool = True,
    **options: Any,
) -> Findings:
    """Audit the labels of a data set, and then train a model that sees through the wrong ones.

    Args:
        data: ``(inputs, labels)``, a DataFrame, a path, or anything else ``data.load`` reads.
            Unless there is a ``model``, texts and photos go through a pretrained encoder.
        workdir: A folder for the run, ``issues.csv`` and ``audit.json``. Calling again resumes it.
        model: A network in place of the default one, as for ``fit``.
        using: A run or its folder. Its model judges the data, and nothing is trained.
        judges: More judges, as for ``judge``. A run that trained on other examples is one too.
        train: If False, stop at the findings. The same call without it adds the model.
        **options: Passed to ``fit``: ``encoder``, ``trusted``, ``test``, ``seed`` and so on.

    Returns:
        The findings. Their ``run`` predicts. Each caution is also given as a ``DataWarning``.

    Examples:
        >>> found = find_issues("tickets.csv", "run")  # doctest: +SKIP
        >>> found.ids[found.flag == "likely"]  # doctest: +SKIP
    """
    return Audit(ask(data, model=model, workdir=workdir, **options), judges).run(using, train)


def from_run(run: Run | str | Path, data: DataSource) -> Findings:
    """Audit the labels that a finished run trained on, whatever its loss or method.

    Args:
        run: A run, or its folder.
        data: What it trained on. Other data is refused.

    Returns:
        The findings. Nothing is written.

    Examples:
        >>> from_run("run", "tickets.csv").to_csv("issues.csv")  # doctest: +SKIP
    """
    run = _loaded(run)
    if not run.result:
        raise InputError("the run is unfinished; run its training command again to resume it")
    return Audit(ask(data)).run(finished=run)


def _loaded(run: Run | str | Path) -> Run:
    return run if isinstance(run, Run) else load_run(run)


class Audit:
    """``show`` gets the findings, and the data as it was read, each time that they are new."""

    def __init__(
        self,
        request: Request,
        judges: Sequence[Any] = (),
        show: Callable[[Findings, Splits], None] = lambda findings, read: None,
    ) -> None:
        self.request, self.judges, self.show = request, listed_judges(judges), show
        self.folder = None if request.workdir is None else user_path(request.workdir)

    def run(
        self, using: Run | str | Path | None = None, train: bool = True, finished: Run | None = None
    ) -> Findings:
        request, folder = self.request, None if self.folder is None else RunFolder(self.folder)
        if folder and folder.path.is_dir():
            check_outputs(folder.path)
        # If the request says nothing about training, a finished run is audited whatever trained it.
        if not using and folder and folder.result() and request.stated.keys() <= {"data"}:
            encoder = request.stated.get("data", {}).get("encoder")
            finished = load_run(folder.path, encoder=encoder if callable(encoder) else None)
        with warnings_heard() as self._heard:
            if using:
                if folder and folder.is_marked():
                    raise InputError(
                        f"{self.folder} holds a run; give --out a folder for the new findings"
                    )
                run = _loaded(using)
                found = self._conclude(evidence_of_batch(run, request, self.judges), run)
            elif finished:
                evidence = evidence_of_run(finished, request, self.judges)
                found = self._conclude(evidence, finished, networks_of(finished, evidence))
            else:
                found = self._before_training(folder, train)
        return warned(found, self._heard)

    def _before_training(self, folder: RunFolder | None, train: bool) -> Findings:
        spec = complete(self.request)
        networks_join = train and spec.rules.method.holds_out
        evidence = evidence_of_spec(spec, self.judges, networks_join)
        if not train and not (folder and folder.is_marked()):
            return self._conclude(evidence, claiming=folder)
        # Opened first, so that the findings in another run's folder are never replaced.
        with opened(spec) as session:
            found = self._conclude(evidence, notes=(_NETWORKS_TO_COME,) * networks_join)
            if not train:
                return found
            run = session.train(
                guidance(session, evidence), Progress("audit", spec.request.progress)
            )
            if networks_join:
                return self._conclude(evidence, run, networks_of(run, evidence))
            # The page gains the curves. The other files may be open by now, and stay as they are.
            found = dataclasses.replace(found, run=run)
            from_first_process(lambda: self.show(found, evidence.read), self.request.devices)
            return found

    def _conclude(
        self,
        evidence: Evidence,
        run: Run | None = None,
        others: Sequence[Opinion] = (),
        notes: tuple[str, ...] = (),
        claiming: RunFolder | None = None,
    ) -> Findings:
        def judge_and_write() -> Findings:
            with claiming.claimed() if claiming else contextlib.nullcontext():
                kept = (*notes, *cautions(evidence.train.schema))
                found = cautioned(evidence.findings(others), self._heard, kept)
                if self.folder:
                    write_outputs(found, evidence, self.folder)
                self.show(dataclasses.replace(found, run=run), evidence.read)
            return found

        found = from_first_process(judge_and_write, self.request.devices)
        self._heard.extend(cautions(evidence.train.schema))
        return dataclasses.replace(found, run=run)
