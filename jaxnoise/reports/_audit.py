"""The page on which a person reviews an audit."""

from __future__ import annotations

import dataclasses
import hashlib
import inspect
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.data import Dataset, Splits, load
from jaxnoise.data._internal import read_splits
from jaxnoise.features._internal import encode_plainly
from jaxnoise.reports._commands import CSV_NAME, commands
from jaxnoise.reports._curves import curves
from jaxnoise.reports._page import write_page
from jaxnoise.reports._previews import Previews, previews
from jaxnoise.reports._views import NEAR_SHOWN, by_importance, views

if TYPE_CHECKING:
    from jaxnoise.audit import Findings
    from jaxnoise.data._internal import DataSource

MAX_EXAMPLES = 250_000
SMALLEST_SHARE = 0.0005
_TIERS = ("", "review", "likely")  # As static/views.js numbers them.


def write_audit(
    findings: Findings,
    data: DataSource,
    path: str | os.PathLike[str],
    *,
    source: str | os.PathLike[str] = "DATA",
    test: DataSource | None = None,
    options: Mapping[str, object] | None = None,
) -> None:
    """Write one offline page on which to review an audit and save your decisions.

    Args:
        findings: What the audit found.
        data: What was audited, in any form that ``audit.find_issues`` takes: a path, a DataFrame,
            ``(inputs, labels)`` or a ``data.Dataset``. Give the examples, not their embeddings.
        path: The HTML file to write.
        source: What to call the data in the page's commands. By default ``data``, if that is a
            path or a name.
        test: The test set, to show beside the examples that it copies. By default the data's own.
        options: The keywords that ``find_issues`` was given, such as ``label_column``. The data
            is read with them, and the page's commands repeat them.

    Raises:
        InputError: The data is not what was audited, or the file cannot be written.

    Examples:
        >>> import tempfile
        >>> from jaxnoise import audit
        >>> inputs, labels = np.eye(2)[[0, 0, 1, 1]], [0, 0, 1, 0]
        >>> findings = audit.from_probabilities(0.8 * inputs + 0.1, labels)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     write_audit(findings, (inputs, labels), f"{folder}/report.html")
    """
    options = {name: value for name, value in (options or {}).items() if value is not None}
    if source == "DATA" and isinstance(data, str | os.PathLike):
        source = data
    if "using" in options and findings.run and (column := findings.run.schema.label_column):
        splits = _read(data, test, {"label_column": column} | options)
    else:
        splits = _read(data, test, options)
    train = splits.train
    if len(train) != len(findings.ids):
        raise InputError(
            f"the findings are of {len(findings.ids):,} examples and the data has {len(train):,}; "
            "pass the data that was audited, with the options that it was read with"
        )
    ids = [str(value) for value in train.ids.tolist()]
    labels = _positions(findings.labels, findings.classes)
    earlier = _earlier_decisions(findings, train, ids, labels)
    decided = np.array([name in earlier and earlier[name][1] != "" for name in ids], bool)
    if findings.trusted is not None:
        decided |= findings.trusted
    listed = views(findings, ids, decided)
    rows, needed, wanted = by_importance(findings, list(listed.values()))
    rows = rows[: max(wanted, MAX_EXAMPLES)]
    # The page knows an example by its place in `rows`. The last entry turns -1 into -1.
    place = np.full(len(train) + 1, -1)
    place[rows] = np.arange(len(rows))
    shown = previews(train, rows, needed, wanted, Path(path))
    test_ids, test_shown = _test_copies(findings, listed.get("test"), splits.test, Path(path))
    keyed = train if "using" in options else encode_plainly(train, quiet=True)
    page = {
        "storageKey": _storage_key(findings, keyed, labels),
        "fileName": CSV_NAME,
        "labelsFrom": train.labels_from,
        "classes": _class_names(findings.classes, train),
        "labels": [str(value) for value in findings.classes],
        "areLabelsText": any(isinstance(value, str) for value in findings.classes),
        "hasEveryExample": len(rows) == len(train),
        "examples": {
            "row": rows.tolist(),
            "id": None if _are_row_numbers(train.ids) else [ids[row] for row in rows.tolist()],
            "given": labels[rows].tolist(),
            "suggested": _positions(findings.suggested[rows], findings.classes).tolist(),
            "percent": np.round(100 * findings.score[rows]).astype(int).tolist(),
            "tier": _positions(findings.flag[rows], _TIERS).tolist(),
        },
        "noClass": place[np.flatnonzero(findings.finding == "no class")].tolist(),
        "views": {name: place[members].tolist() for name, members in listed.items()},
        "evidence": _evidence(findings, rows[:needed], listed, place),
        "votes": _votes(findings, train, rows[:needed]),
        "earlier": [[name, *decision] for name, decision in earlier.items()],
        "previews": {"train": shown.for_script(), "test": test_shown.for_script()},
        "testIds": test_ids,
        "confusion": _sparse(findings.confusion),
        "curves": curves({"": findings.run} if findings.run else {}),
    }
    write_page(
        "audit.html",
        path,
        page=page,
        previews={"train": shown, "test": test_shown},
        findings=findings,
        name=train.name or ("" if source == "DATA" else Path(source).absolute().name),
        examples=len(train),
        listed=needed,
        likely=np.count_nonzero(findings.flag == "likely"),
        review=np.count_nonzero(findings.flag == "review"),
        decided=sum(decision[1] != "" for decision in earlier.values()),
        is_new_batch="using" in options,
        commands=commands(str(source), train, options),
    )


def _read(data: DataSource, test: DataSource | None, options: Mapping[str, object]) -> Splits:
    if isinstance(data, Dataset):  # It has been read with the options already.
        return Splits(data, test) if isinstance(test, Dataset) else read_splits(data, test=test)
    known = inspect.signature(load).parameters
    reading: dict[str, Any] = {key: options[key] for key in known if key in options}
    if test is not None:
        reading["test"] = test
    return read_splits(data, **reading)


def _are_row_numbers(ids: np.ndarray) -> bool:
    return ids.dtype.kind in "iu" and np.array_equal(ids, np.arange(len(ids)))


def _positions(values: np.ndarray, among: tuple[object, ...]) -> np.ndarray:
    position = {value: index for index, value in enumerate(among)}
    return np.array([position[value] for value in values.tolist()], np.int32)


def _class_names(classes: tuple[object, ...], data: Dataset) -> list[str]:
    names: dict[object, object] = dict(
        zip(data.classes, data.schema.class_names or data.classes, strict=True)
    )
    return [str(names.get(value, value)) for value in classes]


def _storage_key(findings: Findings, data: Dataset, labels: np.ndarray) -> str:
    """Pages opened from disk may share one store, so the key has to tell audits apart.

    Release 1.0's pages stored their decisions under this key, so it must not change.
    """
    if data.decisions or data.labels_from:
        data = dataclasses.replace(data, labels=None)
    described = json.dumps([data.fingerprint(), findings.classes], default=str).encode()
    return "jaxnoise:" + hashlib.sha256(described + labels.tobytes()).hexdigest()[:32]


def _earlier_decisions(
    findings: Findings, data: Dataset, ids: list[str], labels: np.ndarray
) -> dict[str, tuple[str, str, bool]]:
    """From id to (label, decision, spot check), for what the saved file has to repeat.

    That file takes the place of any earlier ``--labels`` or ``--noise``. So beside earlier
    decisions it holds, with an empty decision, each audited label that is not the source's own.
    """
    own = data.labels if data.true_labels is None else data.true_labels
    position = {value: index for index, value in enumerate(findings.classes)}
    renumbered = np.array([position.get(value, -1) for value in data.classes])
    differing = np.flatnonzero(labels != (-1 if own is None else renumbered[own])).tolist()
    carried = {ids[row]: (str(findings.classes[labels[row]]), "", False) for row in differing}
    return carried | {d.id: (d.label, d.decision, d.spot_check) for d in data.decisions}


def _evidence(
    findings: Findings, rows: np.ndarray, listed: dict[str, np.ndarray], place: np.ndarray
) -> dict[str, list | None]:
    """The near examples of ``rows``, and an entry for each member of the views that need one."""
    near = groups = in_test = None
    if findings.neighbours is not None:
        near = place[findings.neighbours[rows, :NEAR_SHOWN]].tolist()
    if findings.copy_of is not None:
        groups = findings.copy_of[listed["copies"]].tolist()
    if findings.in_test is not None:
        in_test = findings.in_test[listed["test"]].tolist()
    return {"near": near, "groups": groups, "inTest": in_test}


def _test_copies(
    findings: Findings, rows: np.ndarray | None, test: Dataset | None, path: Path
) -> tuple[list[str], Previews]:
    """The ids and previews of the test examples that copy these training rows."""
    if findings.in_test is None or test is None:
        return [], Previews()
    row_of = {str(name): row for row, name in enumerate(test.ids.tolist())}
    ids = [name for name in dict.fromkeys(findings.in_test[rows].tolist()) if name in row_of]
    copies = np.array([row_of[name] for name in ids], np.int64)
    return ids, previews(test, copies, len(ids), len(ids), path)


def _votes(findings: Findings, data: Dataset, rows: np.ndarray) -> dict[str, list] | None:
    """For each of the rows its [annotator, class] pairs, and the consensus and its confidence."""
    if data.votes is None or findings.consensus is None:
        return None
    votes = data.votes.take(rows, len(data))
    names = _class_names(data.classes, data)
    cast: list[list[list[str]]] = [[] for _ in rows]
    for example, annotator, label in zip(*(part.tolist() for part in votes), strict=True):
        cast[example].append([str(annotator), names[label]])
    return {
        "cast": cast,
        "consensus": _positions(findings.consensus.label[rows], findings.classes).tolist(),
        "confidence": np.round(findings.consensus.confidence[rows].astype(float), 2).tolist(),
    }


def _sparse(confusion: np.ndarray) -> list[list[float]]:
    """[true class, given label, share] for the cells that don't round to 0.0%."""
    return [
        [truth, given, round(float(confusion[truth, given]), 4)]
        for truth, given in np.argwhere(confusion >= SMALLEST_SHARE).tolist()
    ]
