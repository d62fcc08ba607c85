"""Findings and runs whose contents the tests choose."""

import dataclasses
import json
import re
import types

import numpy as np

from jaxnoise import audit, data

AWKWARD = ["=1+1", "-1", "007", 'a,"b"', "</script><b>", "'@sum", "café; ☕", "two\nlines"]


def vectors(size=60, num_classes=3, offset=0.0):
    inputs = np.random.default_rng(0).normal(size=(size, 4)) + offset
    return data.load((inputs, np.arange(size) % num_classes)).train


def findings_for(dataset, likely=10, review=5, run=None):
    """Row 0 is the most suspect, and each flagged row is suggested the next class."""
    size, num_classes = len(dataset), dataset.num_classes
    flag = np.array(["likely"] * likely + ["review"] * review + [""] * (size - likely - review))
    classes = np.array(dataset.classes, object)
    same = np.eye(num_classes)
    return audit.Findings(
        classes=dataset.classes,
        ids=dataset.ids,
        labels=classes[dataset.labels],
        suggested=classes[(dataset.labels + (flag != "")) % num_classes],
        score=np.linspace(1, 0, size),
        flag=flag,
        noise_rate=likely / size,
        confusion=0.75 * same + 0.25 * np.roll(same, -1, axis=1),
        run=run,
    )


def with_evidence(findings):
    """Later rows are stranger, and the rows after a row are nearest to it. It needs 60 rows."""
    rows = np.arange(len(findings.ids))
    copy_of = np.full(len(rows), -1)
    copy_of[[30, 33, 36]], copy_of[[40, 41]] = 30, 40
    return dataclasses.replace(
        findings,
        noise_rate_range=(0.1, 0.3),
        cautions=("Few examples of <ant>.",),
        outlier=rows / len(rows),
        copy_of=copy_of,
        in_test=np.where(rows == 50, "1", ""),
        neighbours=(rows[:, None] + [1, 2, 3, 4]) % len(rows),
    )


def run_with(config=None, result=None, workdir=None, **metrics):
    """Has the attributes of a Run that reports read. Each metric is a list by epoch."""
    lines = zip(*metrics.values(), strict=True)
    history = [
        {"epoch": epoch, **dict(zip(metrics, line, strict=True))}
        for epoch, line in enumerate(lines)
    ]
    return types.SimpleNamespace(
        config=config or {}, result=result or {}, workdir=workdir, history=history
    )


def page_data(path):
    text = path.read_text(encoding="utf-8")
    return json.loads(re.search(r'id="page-data">(.*?)</script>', text)[1])
