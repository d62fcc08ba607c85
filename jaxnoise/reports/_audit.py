"""The page on which a person reviews an audit."""

from __future__ import annotations

import hashlib
import json
import os
import shlex
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.data._internal import guard
from jaxnoise.reports._curves import curves
from jaxnoise.reports._page import write_page
from jaxnoise.reports._previews import previews

if TYPE_CHECKING:
    from jaxnoise.audit import Findings
    from jaxnoise.data import Dataset

UNFLAGGED_SHOWN = 100
SMALLEST_SHARE = 0.0005
CSV_NAME = "fixed-labels.csv"


def write_audit(
    findings: Findings,
    data: Dataset,
    path: str | os.PathLike[str],
    *,
    source: str | os.PathLike[str] = "DATA",
) -> None:
    """Write one offline page on which to review the suspects and save corrected labels.

    The page lists every flagged example and the 100 most suspect of the rest.

    Args:
        findings: What the audit found.
        data: The audited examples as ``data.load`` gave them, not their embeddings. Where the
            audit had other labels than these, or these are None, the saved CSV holds those too.
        path: The HTML file to write.
        source: What to call the data in the command that the page gives for retraining.
    """
    if len(data) != len(findings.ids):
        raise InputError(
            f"the findings are of {len(findings.ids):,} examples and the data has {len(data):,}; "
            "pass the data set that was audited"
        )
    ranking = findings.ranking
    flagged = findings.flag[ranking] != ""
    rows = np.concatenate([ranking[flagged], ranking[~flagged][:UNFLAGGED_SHOWN]])
    labels = _positions(findings.labels, findings.classes)
    shown = previews(data, rows)
    page = {
        "storageKey": _storage_key(findings, data, labels),
        "fileName": CSV_NAME,
        "classes": _class_names(findings, data),
        "csvClasses": [_csv_cell(value) for value in findings.classes],
        "suspects": {
            "row": rows.tolist(),
            "id": [str(value) for value in data.ids[rows].tolist()],
            "csvId": [_csv_cell(value) for value in data.ids[rows].tolist()],
            "given": labels[rows].tolist(),
            "suggested": _positions(findings.suggested[rows], findings.classes).tolist(),
            "score": [f"{score:.2f}" for score in findings.score[rows]],
            "tier": [flag or "unflagged" for flag in findings.flag[rows].tolist()],
        },
        "earlier": _earlier_changes(findings, data, labels),
        "previews": shown.for_script(),
        "confusion": _sparse(findings.confusion),
        "curves": curves({"": findings.run} if findings.run else {}),
    }
    write_page(
        "audit.html",
        path,
        page=page,
        previews=shown,
        name=data.name,
        examples=len(data),
        noise_rate="< 0.1%" if findings.noise_rate < 0.001 else f"{findings.noise_rate:.1%}",
        likely=np.count_nonzero(findings.flag == "likely"),
        review=np.count_nonzero(findings.flag == "review"),
        unflagged=len(rows) - np.count_nonzero(flagged),
        is_table=data.schema.columns is not None,
        command=_retrain_command(source, data),
    )


def _retrain_command(source: str | os.PathLike[str], data: Dataset) -> str:
    words = ["jaxnoise", "train", str(source), "--labels", CSV_NAME, "--out", "retrained"]
    if data.schema.label_column != "label":
        words += ["--label-column", data.schema.label_column]
    return shlex.join(words)


def _csv_cell(value: object) -> str:
    if not isinstance(value, str):
        return str(value)
    return '"' + str(guard(value)).replace('"', '""') + '"'


def _positions(values: np.ndarray, classes: tuple[Any, ...]) -> np.ndarray:
    position = {value: index for index, value in enumerate(classes)}
    return np.array([position[value] for value in values.tolist()], np.int32)


def _class_names(findings: Findings, data: Dataset) -> list[str]:
    names = dict(zip(data.classes, data.schema.class_names or data.classes, strict=True))
    return [str(names.get(value, value)) for value in findings.classes]


def _storage_key(findings: Findings, data: Dataset, labels: np.ndarray) -> str:
    """Pages opened from disk may share one store, so the key has to tell audits apart."""
    described = json.dumps([data.fingerprint(), findings.classes], default=str).encode()
    return "jaxnoise:" + hashlib.sha256(described + labels.tobytes()).hexdigest()[:32]


def _earlier_changes(findings: Findings, data: Dataset, labels: np.ndarray) -> list[list[Any]]:
    """[id, class] wherever the audited label is not the source's own.

    The saved CSV takes the place of any earlier ``--labels`` or ``--noise``, so it repeats them.
    """
    own = data.labels if data.true_labels is None else data.true_labels
    position = {value: index for index, value in enumerate(findings.classes)}
    renumbered = np.array([position.get(value, -1) for value in data.classes])
    differs = labels != (-1 if own is None else renumbered[own])
    pairs = zip(data.ids[differs].tolist(), labels[differs].tolist(), strict=True)
    return [[_csv_cell(name), label] for name, label in pairs]


def _sparse(confusion: np.ndarray) -> list[list[float]]:
    """[true class, given label, share] for the cells that don't round to 0.0%."""
    return [
        [truth, given, round(float(confusion[truth, given]), 4)]
        for truth, given in np.argwhere(confusion >= SMALLEST_SHARE).tolist()
    ]
