"""Audits that train, or that read a run."""

import dataclasses
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.audit._findings import Findings
from jaxnoise.audit._scoring import conclude, judge_held_out, judge_tracked
from jaxnoise.data import Dataset, Splits
from jaxnoise.methods._internal import log_shares
from jaxnoise.runs._internal import Run, RunFolder, load_run, method_with_state, tracker_update
from jaxnoise.training._internal import Progress, Request, ask, complete, data_of, train


def find_issues(
    data: Any, workdir: str | Path | None = None, *, model: Any = None, **options: Any
) -> Findings:
    """Train with the defaults, and audit the training labels.

    Args:
        data: ``(inputs, labels)``, a ``data.Dataset``, or anything else ``data.load`` reads.
            Unless there is a ``model``, photos become the features of a pretrained ResNet-18.
        workdir: A folder for the run and ``issues.csv``. Calling again resumes it.
        model: A network in place of the default one, as for ``fit``.
        **options: Passed to ``fit``: ``seed``, ``epochs``, ``test``, ``progress`` and so on.

    Returns:
        The findings. Their ``run`` predicts.
    """
    return run_audit(ask(data, model=model, workdir=workdir, **options))[0]


def run_audit(request: Request) -> tuple[Findings, Splits]:
    """Train if need be, and judge the labels. It also gives the data as it was read."""
    folder = None if request.workdir is None else RunFolder(request.workdir)
    # If the request says nothing about training, a finished run is audited whatever trained it.
    if folder and folder.result() is not None and request.stated.keys() <= {"data"}:
        run = load_run(folder.path)
        splits, trained_on = data_of(run, request)
    else:
        spec = complete(request)
        run = train(spec, Progress("audit", request.progress))
        splits, trained_on = spec.read, spec.train
    findings = _audit(run, trained_on)
    if run.workdir is not None and jax.process_index() == 0:
        findings.to_csv(run.workdir / "issues.csv")
    return findings, splits


def from_run(run: Run | str | Path, data: Any) -> Findings:
    """Audit the labels that a finished run trained on, without training again.

    Any loss or method will do, but the default method gives the best findings.

    Args:
        run: A run, or its folder.
        data: What it trained on. Other data is refused.
    """
    if not isinstance(run, Run):
        run = load_run(run)
    if not run.result:
        raise InputError("the run is unfinished; run its training command again to resume it")
    return _audit(run, data_of(run, ask(data))[1])


def _audit(run: Run, dataset: Dataset) -> Findings:
    labels = np.asarray(run.labels)
    tracker = run.tracker
    # Class-balanced sampling may never draw some examples.
    if (unseen := np.flatnonzero(np.asarray(tracker.visits) == 0)).size:
        tracker = tracker_update(tracker, unseen, run.logits(dataset.take(unseen)), labels[unseen])
    method, state = method_with_state(run)
    if (logits := method.held_out_logits(state)) is not None:
        # No network trained on the examples that the method never met, so the tracker is fair.
        logits = np.where(np.isnan(logits), np.log(np.asarray(tracker.probs) + 1e-12), logits)
        shares = log_shares(np.bincount(labels, minlength=len(run.classes)))
        verdict = judge_held_out(logits + shares, labels)
    else:
        verdict = judge_tracked(tracker, labels)
    return dataclasses.replace(conclude(verdict, labels, run.classes, dataset.ids), run=run)
