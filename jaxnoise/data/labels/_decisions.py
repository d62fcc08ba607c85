"""Files of ``id,label``: a review's decisions, a consensus, or labels known to be right."""

import dataclasses
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed, warn
from jaxnoise.data._dataset import Decision, Trusted
from jaxnoise.data._source import Examples
from jaxnoise.data.labels._classes import as_labels, from_text, is_missing, placeholders, spelling
from jaxnoise.data.labels._label_set import LabelSet, items_in
from jaxnoise.data.labels._matching import match
from jaxnoise.data.tables._csv import unguard
from jaxnoise.data.tables._summaries import repeated_headers
from jaxnoise.data.tables._table import SUFFIXES, fold, read_table, texts, user_path

_DECISIONS = ("fix", "keep", "remove")
# Excel writes its truth values in the user's language.
_YES = {"true", "1", "1.0", "yes", "y", "x", "wahr", "vrai", "verdadero", "vero", "waar"}
_NO = {"false", "0", "0.0", "no", "n", "", "falsch", "faux", "falso", "onwaar"}
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.I)


@dataclasses.dataclass(frozen=True)
class LabelFile:
    """A file of labels as it is written.

    Attributes:
        origin: What messages call it.
        rows: With an empty decision, and no spot check, where the file has no such column.
        columns: The names of its columns, in lower case.
        labels_from: The column or key of the data whose labels the file corrects, if it says.
    """

    origin: str
    rows: list[Decision]
    columns: frozenset[str] = frozenset()
    labels_from: str | None = None


def read_label_file(source: Any) -> LabelFile:
    """From a table's path, or a mapping of id to label."""
    if isinstance(source, Mapping) or (hasattr(source, "iloc") and source.ndim == 1):
        ids, values = list(source.keys()), [value for _, value in source.items()]
        labels = ["" if v is None else str(v) for v in as_labels(values, "the labels").tolist()]
        rows = [Decision(str(i), label, "", False) for i, label in zip(ids, labels, strict=True)]
        return LabelFile("the mapping of labels", rows)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"cannot read labels by id from a {type(source).__name__}; give a CSV of id,label or "
            "a mapping of id to label"
        )
    if not (path := user_path(source)).is_file():
        raise InputError(f"no such file of labels: {path}")
    if not path.name.lower().endswith(SUFFIXES):
        raise InputError(f"cannot read labels from {path}; give a CSV of id,label")
    table = read_table(path)
    cells = {
        fold(name).replace(" ", "_"): [str(unguard(cell)) for cell in texts(column)]
        for name, column in table.columns.items()
    }
    if not cells.keys() >= {"id", "label"}:
        raise InputError(
            f"{path} has the columns {listed(list(table.columns))}; a file of labels needs "
            "'id' and 'label' in its header"
        )
    written = (cells.get(name, [""] * len(table)) for name in Decision._fields)
    headers = set(repeated_headers(table.columns) if table.separator else ())
    rows = [
        _row(str(path), *row)
        for position, row in enumerate(zip(*written, strict=True))
        if position not in headers
    ]
    if len(bases := sorted(set(cells.get("labels_from", ())) - {""})) > 1:
        raise InputError(f"{path} mixes reviews of the labels in {listed(bases)}; keep one")
    return LabelFile(str(path), rows, frozenset(cells), next(iter(bases), None))


def _row(
    origin: str, id_: str, label: str, decision: str, spot_check: str, fingerprint: str
) -> Decision:
    if fold(decision) not in (*_DECISIONS, ""):
        raise InputError(
            f"{origin}: id {id_} has the decision {decision!r}; write fix, keep or remove"
        )
    if fold(spot_check) not in _YES | _NO:
        raise InputError(f"{origin}: id {id_} has spot_check {spot_check!r}; write true or false")
    return Decision(id_, label, fold(decision), fold(spot_check) in _YES, fold(fingerprint))


def without_rows_of(file: LabelFile, trusted: LabelFile) -> LabelFile:
    """Leaves a review's decisions to ``trusted``, which must see the labels from before them."""
    if file.rows == trusted.rows:
        return dataclasses.replace(file, rows=[])
    ids = {row.id for row in trusted.rows if row.decision}
    rows = [row for row in file.rows if not (row.decision and row.id in ids)]
    return dataclasses.replace(file, rows=rows)


def apply_labels(train: Examples, file: LabelFile) -> Examples:
    """Puts in the file's labels, and leaves out the examples that it removes."""
    return _without_removed(_apply(train, file)[0])


def apply_trusted(train: Examples, file: LabelFile) -> Examples:
    """The same, and marks those labels as known to be right."""
    all_random, all_decided = "spot_check" not in file.columns, "decision" not in file.columns
    # A row with no decision only carries a label over, so it counts among the given labels.
    carried = [row for row in file.rows if not (row.decision or all_decided)]
    if carried:
        train = _apply(train, dataclasses.replace(file, rows=carried))[0]
    given = _labels_of(train)
    rows = [
        row._replace(spot_check=row.spot_check or all_random)
        for row in file.rows
        if row.decision or all_decided
    ]
    train, decided = _apply(train, dataclasses.replace(file, rows=rows), reviewed=True)
    known, spot_check = np.zeros((2, len(given)), bool)
    known[list(decided)] = True
    spot_check[list(decided)] = [row.spot_check for row in decided.values()]
    # An example that had no label says nothing about how often labels are wrong.
    unlabelled = is_missing(given)
    given[unlabelled] = _labels_of(train)[unlabelled]
    trusted = Trusted(known, spot_check & ~unlabelled, given)
    if earlier := train.trusted:
        given = np.where(earlier.known, earlier.given, given)
        trusted = Trusted(known | earlier.known, trusted.spot_check | earlier.spot_check, given)
    return _without_removed(dataclasses.replace(train, trusted=trusted))


def _labels_of(train: Examples) -> np.ndarray:
    return np.full(len(train.ids), None) if train.labels is None else train.labels.astype(object)


def _apply(
    train: Examples, file: LabelFile, reviewed: bool = False
) -> tuple[Examples, dict[int, Decision]]:
    """The examples with the file's labels, and what it says of each position that it names."""
    old, labels = _labels_of(train), _labels_of(train)
    classes = set(old.tolist()).union(train.votes.label.tolist() if train.votes else ()) - {None}
    removed = {row.id: row for row in train.decisions if row.decision == "remove"}
    position = _positions(train, file, removed)
    label_of = _classes(file, classes)
    decided: dict[int, Decision] = {}
    blank = []
    for row in file.rows:
        if (at := position[row.id]) is None:
            continue
        has_label = row.label in label_of
        if not has_label and row.decision not in ("keep", "remove"):
            blank.append(row.id)
            continue
        if has_label and row.decision != "remove":
            labels[at] = label_of[row.label]
        label = "" if labels[at] is None else str(labels[at])
        decision = row.decision or ("keep" if labels[at] == old[at] else "fix") * reviewed
        first = decided.get(at, row._replace(label=label))
        if first.label != label or (first.decision == "remove") != (decision == "remove"):
            raise InputError(f"{file.origin} gives id {row.id} two different labels; keep one")
        spot_check = row.spot_check or first.spot_check
        decided[at] = Decision(
            str(train.ids[at]), label, decision or first.decision, spot_check, row.fingerprint
        )
    if blank:
        warn(f"{file.origin} has no label for id {listed(blank)}; the old ones stay")
    if classes and (added := sorted(map(repr, _names(set(labels.tolist())) - _names(classes)))):
        warn(f"{file.origin} adds classes that the data did not have: {listed(added)}")
    news = [row for at, row in decided.items() if row.decision or labels[at] != old[at]]
    decisions = tuple({row.id: row for row in (*train.decisions, *news)}.values())
    return dataclasses.replace(train, labels=labels, decisions=decisions), decided


def _positions(
    train: Examples, file: LabelFile, removed: Mapping[str, Decision]
) -> dict[str, int | None]:
    """The position of each of the file's ids, or None if an earlier file removed that example."""
    position: dict[str, int | None] = dict.fromkeys(removed)
    position.update((str(id_), at) for at, id_ in enumerate(train.ids.tolist()))
    ids = [row.id for row in file.rows]
    found = match(ids, position, lambda id_: str(id_).strip(), "id", file.origin)
    if strangers := [id_ for id_ in ids if id_ not in found]:
        cause = f"its ids look like {str(train.ids[0])!r}"
        if _ROUNDED.fullmatch(strangers[0]):
            cause = "a spreadsheet has rounded them, so import that column as text"
        raise InputError(
            f"{file.origin} has {counted(len(strangers), 'id')} that the training set lacks: "
            f"{listed(list(map(repr, strangers)), 3)}; {cause}"
        )
    return {id_: position[known] for id_, known in found.items()}


def _classes(file: LabelFile, classes: set[Any]) -> dict[str, Any]:
    """The class that each of the file's labels means, which may be a new one."""
    cells = [row.label for row in file.rows if row.label and row.decision != "remove"]
    if cells and all(isinstance(label, LabelSet) for label in classes) and cells[0][0] == "[":
        return _sets(file, cells, classes)
    found = match(cells, classes, spelling, "label", file.origin)
    blanks = placeholders(classes | set(cells) - found.keys())
    new = [cell for cell in dict.fromkeys(cells) if cell not in found and cell not in blanks]
    are_text = any(isinstance(label, str) for label in classes)
    return found | dict(zip(new, new if are_text else from_text(new).tolist(), strict=True))


def _sets(file: LabelFile, cells: list[str], sets: set[LabelSet]) -> dict[str, LabelSet]:
    items = {cell: list(map(str, items_in(cell) or ())) for cell in cells}
    rows = [Decision("", name, "", False) for name in set().union(*items.values())]
    name_of = _classes(dataclasses.replace(file, rows=rows), _names(sets))
    return {cell: LabelSet(name_of.get(n, n) for n in names) for cell, names in items.items()}


def _names(labels: Iterable[Any]) -> set[Any]:
    """The classes among these labels, whether each is one or a set of them."""
    return {name for x in labels for name in (x if isinstance(x, LabelSet) else [x])} - {None}


def _without_removed(train: Examples) -> Examples:
    removed = {row.id for row in train.decisions if row.decision == "remove"}
    kept = np.flatnonzero([str(id_) not in removed for id_ in train.ids.tolist()])
    if train.words is not None:  # A word cannot be taken out of its sentence.
        gone = [int(id_.partition("#")[0]) for id_ in removed]
        kept = np.flatnonzero(~np.isin(train.words.sentence, gone))
    if not len(kept):
        raise InputError(f"the file of labels removes every example of {train.origin}")
    return train if len(kept) == len(train.ids) else train.take(kept)
