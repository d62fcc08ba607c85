"""Audits that train, or that read a run."""

import dataclasses
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.audit._findings import Findings
from jaxnoise.audit._scoring import conclude, judge_held_out, judge_tracked
from jaxnoise.data import Dataset, load
from jaxnoise.methods._crossfit import CrossFit, HeldOut
from jaxnoise.methods._internal import log_shares
from jaxnoise.training import _tracker
from jaxnoise.training._fit import fit
from jaxnoise.training._run import Run, load_run, training_set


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
    splits = load(data)
    options.setdefault("test", splits.test)
    run = fit(model, splits.train, workdir=workdir, **options)
    findings = _audit(run, splits.train)
    if run.workdir is not None and jax.process_index() == 0:
        findings.to_csv(run.workdir / "issues.csv")
    return findings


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
    return _audit(run, training_set(run, data))


def _audit(run: Run, train: Dataset) -> Findings:
    labels = np.asarray(run.labels)
    tracker = run.tracker
    # Class-balanced sampling may never draw some examples.
    if (unseen := np.flatnonzero(np.asarray(tracker.visits) == 0)).size:
        tracker = _tracker.update(tracker, unseen, run.logits(train.take(unseen)), labels[unseen])
    if run.config["method"]["name"] == CrossFit.__name__:
        verdict = judge_held_out(_held_out_logits(run, tracker), labels)
    else:
        verdict = judge_tracked(tracker, labels)
    return dataclasses.replace(conclude(verdict, labels, run.classes, train.ids), run=run)


def _held_out_logits(run: Run, tracker: _tracker.TrackerState) -> np.ndarray:
    record = HeldOut(*jax.tree.leaves(run.method_state))
    logits = record.logits()
    # No network trained on the examples that the method never met, so the tracker's view is fair.
    unmet = np.asarray(record.weight) == 0
    logits[unmet] = np.log(np.asarray(tracker.probs)[unmet] + 1e-12)
    return logits + log_shares(np.bincount(run.labels, minlength=len(run.classes)))
