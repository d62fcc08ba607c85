"""Measurements of the audit that have no peer."""

import dataclasses
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import f1_score

from experiments.audits.cases import Draw, components
from jaxnoise import audit, data, features, noise

# Confirmed by the reviewers of Northcutt, Athalye and Mueller (NeurIPS 2021); labelerrors.com.
MNIST_ERRORS = (
    947, 1621, 1901, 2130, 2462, 2597, 2654, 3520, 3558, 5937, 6651, 6783, 8527, 9679, 9729
)  # fmt: skip


def rank_mnist_errors() -> dict[str, Any]:
    test = data.load("mnist").test
    assert test is not None
    found = audit.find_issues(test)
    errors = list(MNIST_ERRORS)
    return {
        "ranks": sorted((np.argsort(found.ranking)[errors] + 1).tolist()),
        "flags_of_errors": _tiers(found.flag[errors]),
        "flags": _tiers(found.flag),
    }


def flip_photos(folder: Path) -> dict[str, Any]:
    started = time.perf_counter()
    photos = data.load(folder).train
    assert photos.labels is not None
    given = noise.corrupt(photos.labels, "symmetric", 0.2, num_classes=photos.num_classes, seed=0)
    found = audit.find_issues(dataclasses.replace(photos, labels=given.astype(np.int32)))
    return {
        "folder": folder.resolve().name,
        "flags_of_flipped": _tiers(found.flag[given != photos.labels]),
        "flags_of_others": _tiers(found.flag[given == photos.labels]),
        "seconds": round(time.perf_counter() - started, 1),
    }


def spot_check(draw: Draw, count: int = 200) -> dict[str, Any]:
    """Trust some random labels, and score the flags on the others."""
    order = np.random.default_rng(0).permutation(len(draw.train))
    checked, others = np.split(order, [count])
    ids, classes = draw.train.ids[checked].tolist(), draw.train.classes
    trusted = {id_: classes[label] for id_, label in zip(ids, draw.true[checked], strict=True)}
    found = audit.find_issues(draw.train, trusted=trusted, progress=False)
    return _verdicts(found, np.asarray(draw.train.labels) != draw.true, others)


def cifar10n(labels: str, count: int) -> dict[str, Any]:
    """Audit the first ``count`` training images, and test on the first fifth as many."""
    splits = data.load("cifar10", labels=labels)
    assert splits.test is not None
    train, test = splits.train.take(slice(count)), splits.test.take(slice(count // 5))
    wrong = np.asarray(train.labels) != train.true_labels
    hidden = dataclasses.replace(train, true_labels=None)
    found = audit.find_issues(features.embed(hidden, "dinov2"))
    assert found.run is not None
    accuracy = np.mean(found.run.predict(test) == np.array(test.classes)[test.labels])
    verdicts = _verdicts(found, wrong, np.arange(len(train)))
    return {"rows": len(train), "accuracy": round(100 * float(accuracy), 1), **verdicts}


def time_by_rows() -> dict[str, float]:
    """Seconds for the whole command, with start-up, a cold compilation and the report."""
    pool, true = components("mnist", 60_000)
    given = noise.corrupt(true, "symmetric", 0.2, num_classes=10, seed=0)
    inputs = np.asarray(pool.inputs)
    return {str(n): _run_command(inputs[:n], given[:n]) for n in (118, 6000, 10_000, 60_000)}


def memory_by_rows(classes: int = 1000) -> dict[str, int]:
    """Peak megabytes of the whole command on Linux, with a cloud of 64 numbers for each class."""
    import resource  # Windows lacks it.

    rng, peaks = np.random.default_rng(0), {}
    centres = rng.standard_normal((classes, 64), np.float32)
    for count in (100_000, 300_000):
        true = np.arange(count) % classes
        inputs = centres[true] + 0.7 * rng.standard_normal((count, 64), np.float32)
        given = noise.corrupt(true, "symmetric", 0.2, num_classes=classes, seed=0)
        _run_command(inputs, given)
        # The peak of all child processes so far, which is why the smaller set comes first.
        kibibytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        peaks[str(count)] = round(kibibytes * 1024 / 1e6)
    return peaks


def _run_command(inputs: np.ndarray, labels: np.ndarray) -> float:
    """Run ``jaxnoise audit`` in a new process, and give the seconds that it took."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "train.npz"), x_train=inputs, y_train=labels)
        cold = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(Path(folder, "compiled"))}
        command = [sys.executable, "-m", "jaxnoise", "audit", "train.npz", "--out", "run"]
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, env=cold, check=True, capture_output=True)
        return round(time.perf_counter() - started, 1)


def _verdicts(found: audit.Findings, wrong: np.ndarray, rows: np.ndarray) -> dict[str, Any]:
    return {
        "wrong": round(float(wrong.mean()), 3),
        "range": found.noise_rate_range,
        "f1": round(100 * f1_score(wrong[rows], found.flag[rows] == "likely"), 1),
    }


def _tiers(flags: np.ndarray) -> dict[str, int]:
    return {tier or "none": int((flags == tier).sum()) for tier in ("likely", "review", "")}
