"""Laying a file's labels over the examples. Its ids are those that the examples have now."""

import dataclasses
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed, warn
from jaxnoise.data._dataset import Decision, Trusted
from jaxnoise.data._source import Examples
from jaxnoise.data.labels._classes import from_text, is_missing, placeholders, spelling
from jaxnoise.data.labels._label_file import LabelFile
from jaxnoise.data.labels._label_set import LabelSet, items_in, names_in
from jaxnoise.data.labels._matching import match

_FEW_EDITS = 5


def without_rows_of(file: LabelFile, trusted: LabelFile) -> LabelFile:
    """Leaves a review's decisions to ``trusted``, which must see the labels from before them."""
    if file.rows == trusted.rows:
        return dataclasses.replace(file, rows=_guesses(file))
    ids = {row.id for row in trusted.rows if row.is_checked}
    rows = [row for row in file.rows if not (row.decision and row.id in ids)]
    return dataclasses.replace(file, rows=rows)


def _guesses(file: LabelFile) -> list[Decision]:
    return [row for row in file.rows if row.decision == "guess"]


def apply_labels(train: Examples, file: LabelFile) -> Examples:
    """Puts in the file's labels, and leaves out the examples that it removes."""
    return _without_removed(_apply(train, file)[0])


def apply_trusted(train: Examples, file: LabelFile) -> Examples:
    """The same but for its guesses, and marks those labels as known to be right."""
    all_random, all_decided = "spot_check" not in file.columns, "decision" not in file.columns
    # A row with no decision only carries a label over, so it counts among the given labels.
    carried = [row for row in file.rows if not (row.decision or all_decided)]
    if carried:
        train = _apply(train, dataclasses.replace(file, rows=carried))[0]
    # Guesses are only noted, for the next page. An audit that saw them would find its own opinion
    # confirmed, and the spot check measured the labels without them.
    if guesses := _guesses(file):
        guessed = _apply(train, dataclasses.replace(file, rows=guesses))[0]
        train = dataclasses.replace(train, decisions=guessed.decisions)
    given = _labels_of(train)
    rows = [
        row._replace(spot_check=row.spot_check or all_random)
        for row in file.rows
        if row.is_checked or all_decided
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
    position = {str(id_): at for at, id_ in enumerate(train.ids.tolist())}
    label_of = _classes(file, classes)
    decided: dict[int, Decision] = {}
    blank = []
    for row in file.rows:
        if (at := position.get(row.id)) is None:  # The other file has removed it.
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
        are_sets = any(isinstance(label, LabelSet) for label in classes)
        warn(
            f"{file.origin} has no label for id {listed(blank)}; the old ones stay"
            + ", so write [] where no label applies" * are_sets
        )
    if classes and (added := sorted(map(repr, names_in(set(labels.tolist())) - names_in(classes)))):
        warn(f"{file.origin} adds classes that the data did not have: {listed(added)}")
    # With `spot_check` and no decision, a row was drawn at random and then skipped.
    news = [r for at, r in decided.items() if r.decision or r.spot_check or labels[at] != old[at]]
    decisions = tuple({row.id: row for row in (*train.decisions, *news)}.values())
    return dataclasses.replace(train, labels=labels, decisions=decisions), decided


def refuse_if_moved(file: LabelFile, train: Examples, relabelled: bool = False) -> None:
    """Without fingerprints, only a kept label that its row does not have shows a changed table.

    A review that was made over other labels may rightly keep some, as ``relabelled`` allows.
    """
    if file.has_fingerprints:
        return
    _refuse_other_ranking(file, train)
    kept = [row for row in file.rows if row.decision == "keep" and row.label]
    if not (others := _differing(file, kept, train)):
        return
    are_row_numbers = train.words is not None
    if train.ids.dtype.kind == "i":
        # pandas numbers a column of ids anew when it saves a sorted table.
        has_ids = train.table is not None and train.table.find("id")
        are_row_numbers = not has_ids or bool((np.diff(train.ids) == 1).all())
    relabelled = relabelled or bool(train.votes) or any(not row.decision for row in file.rows)
    if len(others) > (0 if are_row_numbers and not relabelled else len(kept) / 3):
        raise InputError(
            f"{train.origin} has changed since {file.origin} was saved: "
            f"{counted(len(others), 'label')} of the {len(kept):,} that it keeps "
            f"{'is' if len(others) == 1 else 'are'} not there (id {listed(others, 5)}); give the "
            "data as it was reviewed, or write fix in those rows if you mean to change them"
        )


def _refuse_other_ranking(file: LabelFile, train: Examples) -> None:
    """Whoever edits ``issues.csv`` leaves nearly all of the unflagged labels as they are."""
    rows = [row for row in file.rows if row.id in file.unsuspected and not row.decision]
    if len(others := _differing(file, rows, train)) > max(_FEW_EDITS, len(rows) / 20):
        raise InputError(
            f"{file.origin} seems to be about other data, or {train.origin} has changed since: "
            f"{len(others):,} of its {len(rows):,} unflagged labels are not there (id "
            f"{listed(others, 5)}); if you changed those yourself, delete its column 'flag'"
        )


def _differing(file: LabelFile, rows: list[Decision], train: Examples) -> list[str]:
    """The ids of those rows whose example has another label."""
    if not rows:
        return []
    labels = _labels_of(train).tolist()
    label_at = dict(zip(map(str, train.ids.tolist()), labels, strict=True))
    label_of = _classes(dataclasses.replace(file, rows=rows), set(labels) - {None})
    return [row.id for row in rows if label_at.get(row.id) not in (None, label_of.get(row.label))]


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
    name_of = _classes(dataclasses.replace(file, rows=rows), names_in(sets))
    return {cell: LabelSet(name_of.get(n, n) for n in names) for cell, names in items.items()}


def _without_removed(train: Examples) -> Examples:
    removed = {row.id for row in train.decisions if row.decision == "remove"}
    kept = np.flatnonzero([str(id_) not in removed for id_ in train.ids.tolist()])
    if train.words is not None:  # A word cannot be taken out of its sentence.
        gone = [int(id_.partition("#")[0]) for id_ in removed]
        kept = np.flatnonzero(~np.isin(train.words.sentence, gone))
    if not len(kept):
        raise InputError(f"the file of labels removes every example of {train.origin}")
    return train if len(kept) == len(train.ids) else train.take(kept)
