"""The one path to an audit: get a run, gather the evidence, conclude, and write the files."""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

import jax

from jaxnoise import data as datasets
from jaxnoise._errors import InputError
from jaxnoise._messages import as_sentence, warnings_heard
from jaxnoise.audit._detectors import examine, examine_new
from jaxnoise.audit._findings import Findings
from jaxnoise.audit._outputs import check_outputs, write_outputs
from jaxnoise.data._internal import DataSource, user_path
from jaxnoise.features._internal import cautions, encode_like
from jaxnoise.judges._internal import Evidence
from jaxnoise.models._internal import ModelLike
from jaxnoise.runs._internal import Run, RunFolder, load_run
from jaxnoise.training._internal import Progress, Request, ask, complete, evidence_of, train


class Audit(NamedTuple):
    findings: Findings
    summary: dict[str, Any]  # As in audit.json.
    read: datasets.Splits


def find_issues(
    data: DataSource,
    workdir: str | Path | None = None,
    *,
    model: ModelLike | None = None,
    using: Run | str | Path | None = None,
    **options: Any,
) -> Findings:
    """Audit the labels of a data set, and train a model that sees through the wrong ones.

    Args:
        data: ``(inputs, labels)``, a DataFrame, a path, or anything else ``data.load`` reads.
            Unless there is a ``model``, texts and photos go through a pretrained encoder.
        workdir: A folder for the run, ``issues.csv`` and ``audit.json``. Calling again resumes it.
        model: A network in place of the default one, as for ``fit``.
        using: A run or its folder. Its model judges the data, and nothing is trained.
        **options: Passed to ``fit``: ``trusted``, ``test``, ``seed``, ``progress`` and so on.

    Returns:
        The findings. Their ``run`` predicts. Each caution is also given as a ``DataWarning``.

    Examples:
        >>> found = find_issues("tickets.csv", "run")  # doctest: +SKIP
        >>> found.ids[found.flag == "likely"]  # doctest: +SKIP
    """
    return run_audit(ask(data, model=model, workdir=workdir, **options), using).findings


def from_run(run: Run | str | Path, data: DataSource) -> Findings:
    """Audit the labels that a finished run trained on, without training again.

    Any loss or method will do, but the default method gives the best findings.

    Args:
        run: A run, or its folder.
        data: What it trained on. Other data is refused.

    Returns:
        The findings. Nothing is written.

    Examples:
        >>> from_run("run", "tickets.csv").to_csv("issues.csv")  # doctest: +SKIP
    """
    run = _opened(run)
    if not run.result:
        raise InputError("the run is unfinished; run its training command again to resume it")
    with warnings_heard() as heard:
        findings = examine(run, evidence_of(run, ask(data)))[0]
    return _with_cautions(findings, heard)


def run_audit(request: Request, using: Run | str | Path | None = None) -> Audit:
    """Train if need be, judge the labels, and write the findings to the request's folder."""
    folder = None if request.workdir is None else user_path(request.workdir)
    with warnings_heard() as heard:
        if using is None:
            run, evidence = _trained(request, folder)
            findings, counts = examine(run, evidence)
        else:
            run = _opened(using)
            evidence = _new_batch(run, request, folder)
            findings, counts = examine_new(run, evidence)
    findings = _with_cautions(findings, heard)
    summary: dict[str, Any] = {
        "noise_rate": findings.noise_rate,
        "noise_rate_range": list(findings.noise_rate_range),
        "examples": len(findings.ids),
        **{tier: int((findings.flag == tier).sum()) for tier in ("likely", "review")},
        **counts,
        "judges": findings.judges,
        "cautions": list(findings.cautions),
    }
    if folder is not None and jax.process_index() == 0:
        write_outputs(findings, summary, folder)
    return Audit(findings, summary, evidence.read)


def _opened(run: Run | str | Path) -> Run:
    return run if isinstance(run, Run) else load_run(run)


def _trained(request: Request, folder: Path | None) -> tuple[Run, Evidence]:
    if folder is not None and RunFolder(folder).is_marked():
        check_outputs(folder)
        # If the request says nothing about training, a finished run is audited whatever trained it.
        if RunFolder(folder).result() is not None and request.stated.keys() <= {"data"}:
            run = load_run(folder)
            return run, evidence_of(run, request)
    spec = complete(request)
    return train(spec, Progress("audit", request.progress)), spec.evidence


def _new_batch(run: Run, request: Request, folder: Path | None) -> Evidence:
    source, stated = request.source, request.stated
    defaults = {"seed": 0, "holdout": 0.0}
    unused = [
        name for name, value in stated.items() if name != "data" and value != defaults.get(name)
    ]
    unused += stated.get("data", {}).keys() - {"label_column"}
    if unused := unused + ["test"] * (source.test is not None):
        raise InputError(
            f"with --using, the run decides how to read the data and nothing is trained; "
            f"leave out {unused[0]}"
        )
    if folder is not None:
        if RunFolder(folder).is_marked():
            raise InputError(f"{folder} holds a run; give --out a folder for the new findings")
        check_outputs(folder)
    column = stated.get("data", {}).get("label_column") or run.schema.label_column
    schema, batch = dataclasses.replace(run.schema, label_column=column), source.train
    if source.labels is not None or source.trusted is not None:
        batch = source.read(run.config["reading"]["settings"] | {"label_column": column}).train
    read = datasets.load_like(batch, schema, labelled=True)
    return Evidence(datasets.Splits(read), encode_like(read, schema, progress=request.progress))


def _with_cautions(findings: Findings, heard: list[str]) -> Findings:
    """Every warning of this audit, and those that its run kept from reading the data."""
    assert findings.run is not None
    kept = cautions(findings.run.schema)
    fresh = [as_sentence(m) for m in heard if not any(old[1:-1] in m for old in kept)]
    every = dict.fromkeys((*findings.cautions, *fresh, *kept))
    return dataclasses.replace(findings, cautions=tuple(every))
