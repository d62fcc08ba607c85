"""Which example each decision is about, after the table was sorted, added to or swapped."""

import collections
import dataclasses
import functools
import re
from collections.abc import Sequence

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed, warn
from jaxnoise.data._dataset import Decision
from jaxnoise.data._fingerprints import (
    MASK,
    Content,
    as_text,
    column_digests,
    digests,
    fingerprints,
)
from jaxnoise.data._source import Examples
from jaxnoise.data.labels._classes import spelling
from jaxnoise.data.labels._label_file import LabelFile
from jaxnoise.data.labels._matching import match
from jaxnoise.data.tables._table import Table

_FINGERPRINT = re.compile(r"f[0-9a-f]{12}")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.I)

Places = dict[str, list[int]]  # The positions of the examples that have each fingerprint.


def with_current_ids(file: LabelFile, train: Examples, content: Content) -> LabelFile:
    """The file with each row under the id and the fingerprint that its example has now.

    Rows whose example is gone are left out. A file that is about other data is refused.
    """
    removed = [row for row in train.decisions if row.decision == "remove"]
    gone = {"", *(row.fingerprint for row in removed)}
    ids = list(map(str, train.ids.tolist()))
    position: dict[str, int | None] = dict.fromkeys(row.id for row in removed)
    position |= {id_: at for at, id_ in enumerate(ids)}
    known = match([row.id for row in file.rows], position, _stripped, "id", file.origin)
    _refuse_strangers(file, [r.id for r in file.rows if not (r.fingerprint or r.id in known)], ids)
    rows = [row._replace(id=known.get(row.id, row.id)) for row in file.rows]
    # An earlier file removed these.
    rows = [r for r in rows if position.get(r.id, 0) is not None or r.fingerprint not in gone]
    found = {row: position.get(row.id) for row in rows}
    if marked := [row for row in found if row.fingerprint]:
        _refuse_damaged(file, marked)
        at = [found[row] for row in marked]
        if None in at or _of(content, at) != [row.fingerprint for row in marked]:
            found = _searched(file.origin, found, train, content)
    rows = [row for row in rows if found[row] is not None]
    worth_marking = [row for row in rows if row.decision or row.fingerprint]
    marks = dict(zip(worth_marking, _of(content, [found[r] for r in worth_marking]), strict=True))
    rows = [r._replace(id=ids[found[r] or 0], fingerprint=marks.get(r, "")) for r in rows]
    unsuspected = frozenset(known.get(id_, id_) for id_ in file.unsuspected)
    return dataclasses.replace(file, rows=rows, unsuspected=unsuspected)


def _stripped(id_: object) -> str:
    return str(id_).strip()


def _of(content: Content, positions: Sequence[int | None]) -> list[str]:
    """Only these examples are read, which counts where each is a file."""
    return fingerprints(content.take(np.array(positions), axis=0)).tolist() if positions else []


def _refuse_strangers(file: LabelFile, strangers: list[str], ids: list[str]) -> None:
    if not strangers:
        return
    cause = f"its ids look like {ids[0]!r}"
    if _ROUNDED.fullmatch(strangers[0]):
        cause = "a spreadsheet has rounded them, so import that column as text"
    raise InputError(
        f"{file.origin} has {counted(len(strangers), 'id')} that the training set lacks: "
        f"{listed(list(map(repr, strangers)), 3)}; {cause}"
    )


def _refuse_damaged(file: LabelFile, rows: list[Decision]) -> None:
    if row := next((row for row in rows if not _FINGERPRINT.fullmatch(row.fingerprint)), None):
        raise InputError(
            f"{file.origin}: id {row.id} has {row.fingerprint!r} for a fingerprint, which jaxnoise "
            "did not write; empty that cell to go by the id"
        )


def _searched(
    origin: str, by_id: dict[Decision, int | None], train: Examples, content: Content
) -> dict[Decision, int | None]:
    """Each row's position, now that some id does not lead to its fingerprint."""
    marked = [row for row in by_id if row.fingerprint]
    places = _places(content, {row.fingerprint for row in marked})
    lost = [row for row in marked if row.fingerprint not in places]
    # What was removed is rightly missing from data that was cleaned with this file.
    missed = [row.id for row in lost if row.decision != "remove"]
    if len(missed) > len(marked) - len(lost) or len(lost) == len(marked):
        raise InputError(
            f"{origin} is about other data: {len(lost):,} of its {counted(len(marked), 'example')} "
            f"are not in {train.origin} (id {listed([row.id for row in lost], 3)}); give the data "
            "that was reviewed, with the same columns and options"
        )
    if missed:
        warn(
            f"{origin}: left out {counted(len(missed), 'decision')} whose example has changed or "
            f"is no longer in {train.origin}: id {listed(missed)}; to go by the id, empty the "
            "row's fingerprint"
        )
    present = [row for row in marked if row.fingerprint in places]
    labels = [
        spelling(x) for x in ([None] * len(train.ids) if train.labels is None else train.labels)
    ]
    astray = {row for row in present if by_id[row] not in places[row.fingerprint]}
    has_own_ids = train.table is not None and train.table.find("id") is not None
    twins = [row.id for row in present if row.decision == "remove"]
    if were_applied := _were_applied(present, len(lost) - len(missed) > len(twins), places, labels):
        present = [row for row in present if row.decision != "remove"]
        if twins:
            warn(
                f"{train.origin} seems to be cleaned with {origin} already, so it keeps what look "
                f"like copies of the removed id {listed(twins)}"
            )
    elif has_own_ids and len(astray) < len(present) and all(by_id[r] is None for r in astray):
        # The ids still hold, so those that are gone were deleted, and only a copy is left.
        present = [row for row in present if row not in astray]
    have_moved = not astray.isdisjoint(present)
    if have_moved and (unmarked := [row.id for row in by_id if not row.fingerprint]):
        raise InputError(
            f"the examples of {train.origin} have moved since {origin} was saved, and it has no "
            f"fingerprint for id {listed(unmarked)}; delete those rows from it"
        )
    found = by_id | dict.fromkeys(marked)
    if not have_moved:
        return found | {row: by_id[row] for row in present}
    # A name, unlike a number, is not given to another example when the rows are sorted.
    are_named = train.ids.dtype.kind != "i" and train.words is None
    settled = {row: by_id[row] for row in present if are_named and row not in astray}
    if are_named:
        taken = set(settled.values())
        places = {mark: [at for at in all_ if at not in taken] for mark, all_ in places.items()}
    rest = [row for row in present if row not in settled]
    return found | settled | _among_copies(origin, rest, places, train, labels, were_applied)


def _places(content: Content, wanted: set[str]) -> Places:
    """A table may have gained a column anywhere, or several at its end."""

    def holding(values: np.ndarray) -> Places:
        places = collections.defaultdict(list)
        for at, text in enumerate(as_text(values).tolist()):
            if text in wanted:
                places[text].append(at)
        return dict(places)

    whole = digests(content)
    best = holding(whole)
    if len(best) < len(wanted) and isinstance(content, Table) and len(content.columns) > 1:
        numbers = np.array([int(text[1:], 16) for text in wanted], np.uint64)
        tail = np.zeros_like(whole)
        for name in reversed(content.columns):
            own = column_digests(name, content.columns[name])
            tail = tail + own
            for values in (whole - own, whole - tail):
                if np.isin(numbers, values & MASK).sum() > max(len(best), len(wanted) / 2):
                    best = holding(values)
    return best


def _were_applied(
    rows: list[Decision], most_are_gone: bool, places: Places, labels: list[str]
) -> bool:
    """Whether the data was cleaned with these decisions already."""
    changes = [row for row in rows if row.decision in ("fix", "guess")]
    fixes = {(row.fingerprint, spelling(row.label)) for row in changes}
    had = [(label, {labels[at] for at in places[mark]}) for mark, label in fixes]
    is_telling = any(len(found) == 1 for _, found in had)
    return all(label in found for label, found in had) and (is_telling or most_are_gone)


def _among_copies(
    origin: str,
    rows: list[Decision],
    places: Places,
    train: Examples,
    labels: list[str],
    were_applied: bool,
) -> dict[Decision, int]:
    """Examples with one fingerprint differ only in their labels, so those must tell them apart.

    The decisions on one sentence go to one copy of it.
    """
    words = train.words
    unit_of = range(len(labels)) if words is None else words.sentence.tolist()
    units = collections.defaultdict(list)
    for row in rows:
        units[row.id if words is None else row.id.partition("#")[0]].append(row)
    groups = sorted(units.values(), key=lambda group: all(map(_changes_label, group)))
    alike = collections.Counter(map(_said, groups))

    @functools.cache
    def copies(marks: tuple[str, ...]) -> dict[tuple[str, ...], list[list[int]]]:
        """The positions of these examples in each copy, by the labels that they have there."""
        each = [{unit_of[at]: at for at in places[mark]} for mark in marks]
        by_labels = collections.defaultdict(list)
        for unit in reversed(each[0]):
            if all(unit in one for one in each):
                by_labels[tuple(labels[one[unit]] for one in each)].append([o[unit] for o in each])
        return by_labels

    found, taken, doubtful = dict[Decision, int](), set[int](), []
    for group in groups:
        free = copies(tuple(row.fingerprint for row in group))
        for left in free.values():
            while left and unit_of[left[-1][0]] in taken:
                left.pop()
        # "keep" and "remove" name the label that the example had, and a change names another.
        fit = {
            had: sum(
                (label == spelling(row.label)) != (_changes_label(row) and not were_applied)
                for row, label in zip(group, had, strict=True)
            )
            for had, left in free.items()
            if left
        }
        best = [free[had] for had in fit if fit[had] == max(fit.values())]
        # Among copies with different labels, it matters which one, unless all get this decision.
        if not best or (len(best) > 1 and alike[_said(group)] < sum(map(len, best))):
            doubtful += [row.id for row in group]
            continue
        alike[_said(group)] -= 1
        taken.add(unit_of[best[0][-1][0]])
        found.update(zip(group, best[0].pop(), strict=True))
    if doubtful:
        warn(
            f"{origin}: left out {counted(len(doubtful), 'decision')} on copies that cannot be "
            f"told apart now that the examples have moved: id {listed(doubtful)}; review them again"
        )
    return found


def _changes_label(row: Decision) -> bool:
    return row.decision in ("fix", "guess", "")


def _said(group: list[Decision]) -> frozenset[tuple[str, str, str]]:
    return frozenset((row.fingerprint, row.label, row.decision) for row in group)
