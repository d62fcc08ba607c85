"""The page on which a person reviews an audit."""

from __future__ import annotations

import dataclasses
import hashlib
import inspect
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.data import Dataset, Splits, load
from jaxnoise.data._internal import read_splits
from jaxnoise.features._internal import encode_plainly
from jaxnoise.reports._commands import CSV_NAME, commands, file_stem
from jaxnoise.reports._curves import curves
from jaxnoise.reports._examples import Examples, examples_of
from jaxnoise.reports._labels import class_names, labels_for_script
from jaxnoise.reports._page import write_page
from jaxnoise.reports._previews import Previews, previews
from jaxnoise.reports._suggestions import chance_of_being_right, may_have_no_class
from jaxnoise.reports._summary import cautions, headline
from jaxnoise.reports._views import NEAR_SHOWN, by_importance, views

if TYPE_CHECKING:
    from jaxnoise.audit import Findings
    from jaxnoise.data._internal import DataSource

MAX_EXAMPLES = 250_000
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
    examples = examples_of(findings, train)
    listed = views(findings, examples)
    rows, needed, wanted = by_importance(findings, examples, list(listed.values()), MAX_EXAMPLES)
    # The page knows an example by its place in `rows`. The last entry turns -1 into -1.
    place = np.full(len(examples.ids) + 1, -1)
    place[rows] = np.arange(len(rows))
    shown = _previews(examples, rows, needed, wanted, Path(path))
    test_ids, shown["test"] = _test_copies(findings, listed.get("test"), splits.test, Path(path))
    name = train.name or ("" if source == "DATA" else Path(source).absolute().name)
    labels = labels_for_script(findings, examples, rows)
    page = labels | {
        **_identity(examples, rows, listed["spot"]),
        "oldStorageKey": _old_storage_key(findings, train, "using" in options),
        "fileName": CSV_NAME,
        "fileStem": file_stem(name),
        "labelsFrom": train.labels_from,
        "examples": _verdicts(findings, examples, rows, labels["labels"]),
        "audited": int(np.count_nonzero(rows < len(train))),
        "checked": findings.checked,
        "noClass": place[np.flatnonzero(findings.finding == "no class")].tolist(),
        "remote": place[np.flatnonzero(may_have_no_class(findings))].tolist(),
        "views": {view: place[members].tolist() for view, members in listed.items()},
        "evidence": _evidence(findings, rows[: 0 if train.words else needed], listed, place),
        "votes": _votes(findings, train, rows[:needed]),
        "earlier": [list(row) for row in train.decisions if row.decision or row.spot_check],
        "previews": {split: part.for_script() for split, part in shown.items()},
        "testIds": test_ids,
        "curves": curves({"": findings.run} if findings.run else {}),
    }
    noun = "label" if train.words is None else "tag"
    notes, advice = cautions(findings, {view for view in listed if len(listed[view])})
    write_page(
        "audit.html",
        path,
        page=page,
        previews=shown,
        findings=findings,
        kind=train.schema.kind,
        noun=noun,
        name=name,
        headline=headline(findings, "label set" if train.schema.kind == "set" else noun),
        cautions=notes,
        advice=advice,
        listed=needed,
        likely=np.count_nonzero(findings.flag == "likely"),
        review=np.count_nonzero(findings.flag == "review"),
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


def _positions(values: Iterable[object], among: Iterable[object]) -> np.ndarray:
    position = {value: index for index, value in enumerate(among)}
    return np.array([position[value] for value in values], np.int32)


def _percent(shares: np.ndarray) -> list[int]:
    return np.round(100 * shares).astype(int).tolist()


def _identity(examples: Examples, rows: np.ndarray, sample: np.ndarray) -> dict[str, Any]:
    """How a decision finds its example, in a file or in the browser's store."""
    fingerprints, at = examples.fingerprints(rows), rows.tolist()
    is_whole = len(rows) == len(examples.ids)
    ids = [examples.ids[row] for row in at]
    # Every round's page has the spot check's examples, though not always the same others.
    known = fingerprints if is_whole else examples.fingerprints(np.sort(sample))
    return {
        "storageKey": examples.storage_key(known),
        "hasEveryExample": is_whole,
        "ids": None if examples.audited.words or ids == list(map(str, at)) else ids,
        "fingerprints": "".join(fingerprints),
        "carried": [n for n, row in enumerate(at) if examples.given[row] != examples.own[row]],
    }


def _verdicts(
    findings: Findings, examples: Examples, rows: np.ndarray, labels: list[str]
) -> dict[str, list | None]:
    right = chance_of_being_right(findings)
    return {
        "row": rows.tolist(),
        "given": _positions(examples.given, labels)[rows].tolist(),
        "suggested": _positions(examples.suggested, labels)[rows].tolist(),
        "percent": _percent(examples.padded(findings.score, 0)[rows]),
        "right": None if right is None else _percent(examples.padded(right, 0)[rows]),
        "tier": examples.padded(_positions(findings.flag.tolist(), _TIERS), 0)[rows].tolist(),
    }


def _old_storage_key(findings: Findings, data: Dataset, is_new_batch: bool) -> str | None:
    """The pages of releases 1.0 and 2.0 stored their decisions under this, so it cannot change."""
    if data.schema.kind != "class":
        return None
    data = data if is_new_batch else encode_plainly(data, quiet=True)
    if data.decisions or data.labels_from:
        data = dataclasses.replace(data, labels=None)
    described = json.dumps([data.fingerprint(), findings.classes], default=str).encode()
    labels = _positions(findings.labels.tolist(), findings.classes)
    return "jaxnoise:" + hashlib.sha256(described + labels.tobytes()).hexdigest()[:32]


def _previews(
    examples: Examples, rows: np.ndarray, needed: int, wanted: int, page: Path
) -> dict[str, Previews]:
    (audited, at), *others = examples.parts(rows)
    found = {"train": previews(audited, at, needed, wanted, page), "removed": Previews()}
    for removed, at in others:
        found["removed"] = previews(removed, at, len(at), len(at), page)
    return found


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
    names = class_names(data.classes, data)
    cast: list[list[list[str]]] = [[] for _ in rows]
    for example, annotator, label in zip(*(part.tolist() for part in votes), strict=True):
        cast[example].append([str(annotator), names[label]])
    return {
        "cast": cast,
        "consensus": class_names(tuple(findings.consensus.label[rows].tolist()), data),
        "confidence": np.round(findings.consensus.confidence[rows].astype(float), 2).tolist(),
    }
