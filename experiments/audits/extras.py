"""Measurements of the audit that have no peer."""

import dataclasses
from typing import Any

import numpy as np
from sklearn.metrics import f1_score

from jaxnoise import audit, data, features

# Confirmed by the reviewers of Northcutt, Athalye and Mueller (NeurIPS 2021); labelerrors.com.
MNIST_ERRORS = (
    947, 1621, 1901, 2130, 2462, 2597, 2654, 3520, 3558, 5937, 6651, 6783, 8527, 9679, 9729
)  # fmt: skip


def rank_mnist_errors() -> dict[str, Any]:
    test = data.load("mnist").test
    assert test is not None
    found = audit.find_issues(test, train=False)
    errors = list(MNIST_ERRORS)
    return {
        "ranks": sorted((np.argsort(found.ranking)[errors] + 1).tolist()),
        "flags_of_errors": _tiers(found.flag[errors]),
        "flags": _tiers(found.flag),
    }


def cifar10n(labels: str, count: int) -> dict[str, Any]:
    """Audit the first ``count`` training images, and test on the first fifth as many."""
    splits = data.load("cifar10", labels=labels)
    assert splits.test is not None and splits.train.true_labels is not None
    train, test = splits.train.take(slice(count)), splits.test.take(slice(count // 5))
    true = splits.train.true_labels[:count]
    hidden = features.embed(dataclasses.replace(train, true_labels=None), "dinov2")
    results = {}
    for name, checks in (("no checks", 0), ("200 checks", 200)):
        checked, others = np.split(np.random.default_rng(0).permutation(count), [checks])
        trusted = dict(zip(checked.tolist(), true[checked].tolist(), strict=True)) or None
        found = audit.find_issues(hidden, trusted=trusted)
        assert found.run is not None
        accuracy = np.mean(found.run.predict(test) == np.array(test.classes)[test.labels])
        verdicts = _verdicts(found, np.asarray(train.labels) != true, others)
        results[name] = {"rows": count, "accuracy": round(100 * float(accuracy), 1), **verdicts}
    return results


def _verdicts(found: audit.Findings, wrong: np.ndarray, rows: np.ndarray) -> dict[str, Any]:
    return {
        "wrong": round(float(wrong.mean()), 3),
        "range": found.noise_rate_range,
        "f1": round(100 * f1_score(wrong[rows], found.flag[rows] == "likely"), 1),
    }


def _tiers(flags: np.ndarray) -> dict[str, int]:
    return {tier or "none": int((flags == tier).sum()) for tier in ("likely", "review", "")}
