"""The class map: from the user's own label values to positions."""

import collections
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed, warn
from jaxnoise._shapes import require_shape
from jaxnoise.data._schema import Label
from jaxnoise.data.labels._label_set import LabelSet, in_order, rows_of_matrix
from jaxnoise.data.tables._numbers import ERROR_VALUES, MISSING, is_number
from jaxnoise.data.tables._table import fold

MAX_CLASSES = 25_000

_NO_LABEL = MISSING | {"<na>", "\\n", "n.a.", "--", "??", "???", "nil", "missing", "undefined"}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"[+-]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]{1,2})?", re.I)
_MOST_GRADES = 21  # As from 0 to 10 in halves.
_WHOLE = re.compile(r"(0|-?[1-9][0-9]*)[.,]0+")
_ORNAMENTS = re.compile(
    r"""^["'\u2018\u201c]+|[ .,;:!?。"'\u2019\u201d]+$|[\0\u200b\ufeff\u00ad]"""
)
_JOINERS = re.compile(r"(?<=[^\W\d_])[ _-]+(?=[^\W\d_])")


def as_labels(values: object, origin: str) -> np.ndarray:
    """A vector of integers, or of Python values with None where a label is missing."""
    names = getattr(values, "columns", None)
    if hasattr(values, "isna"):  # pandas has missing values of its own.
        values = values.to_numpy(object, na_value=None)  # type: ignore[attr-defined]
    values = values.toarray() if hasattr(values, "toarray") else values
    # Made from a list, an array would turn the NaN in ["cat", nan] into text.
    labels = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim == 2:
        labels = np.fromiter(rows_of_matrix(labels, names, origin), object, len(labels))
    require_shape(
        labels,
        (None,),
        f"{origin}: the labels have shape {labels.shape}; give one label per example",
    )
    if labels.dtype.kind in "iu":
        return labels
    if labels.dtype.kind not in "OSb":
        labels = labels.astype(str if labels.dtype.kind in "Mm" else labels.dtype)
    plain = list(map(_plain, labels.tolist()))
    blanks = placeholders(set(plain) - {None})
    return np.array([None if label in blanks else label for label in plain], object)


def placeholders(labels: set[Label | None]) -> set[Label | None]:
    """The labels that stand for no label: error values always, and ``NULL`` among numbers."""
    errors = {label for label in labels if _is_error(str(label))}
    blanks = {label for label in labels if fold(str(label)) in _NO_LABEL}
    others = list(map(spelling, labels - blanks - errors))
    # Where 7 and 007 are two classes, the labels are text.
    values = {text.lstrip("0") for text in others if is_number(text) or text in ("true", "false")}
    return errors | blanks if 1 < len(values) == len(set(others)) else errors


def _is_error(text: str) -> bool:
    return fold(text) in ERROR_VALUES or bool(re.fullmatch(r"Err:5\d\d|#{4,}", text))


def as_set(items: Any) -> LabelSet:
    names = (_plain(item.strip() if isinstance(item, str) else item) for item in items)
    return LabelSet(name for name in names if name is not None)


def _plain(value: object) -> Any:
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return as_set(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, float):
        return None if not np.isfinite(value) else int(value) if value.is_integer() else value
    if value is None or isinstance(value, int):
        return value
    return str(value) if str(value).strip() else None


def from_text(cells: Sequence[str]) -> np.ndarray:
    """Labels or ids from text. They become integers only if all would be written back alike."""
    if all(_INTEGER.fullmatch(cell) for cell in set(cells) - {""}):
        return np.array([int(cell) if cell else None for cell in cells], object)
    return np.array([cell or None for cell in cells], object)


def is_missing(labels: np.ndarray) -> np.ndarray:
    return np.array([label is None for label in labels.tolist()], bool)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def spelling(label: object) -> str:
    """What two spellings of one label share: ``"Cat"`` and ``"cat "``, or ``1`` and ``"1.0"``."""
    text = " ".join(_composed(str(label)).split())
    if whole := _WHOLE.fullmatch(text):
        return whole[1]
    return text if len(text) == 1 else text.casefold()  # "a" and "A" are classes of letters.


def find_classes(labels: np.ndarray, origin: str, also: Iterable[Label] = ()) -> tuple[Label, ...]:
    """The distinct labels, sorted, with any of ``also``. Refuses what cannot be a class map."""
    distinct = set(labels.tolist())
    if len(distinct) > MAX_CLASSES:
        raise InputError(
            f"{origin} has {len(distinct):,} different labels, and the limit is {MAX_CLASSES:,} "
            "classes; check that these are the class labels"
        )
    if len(distinct) < 2:
        found = f"only one class, {distinct.pop()!r}" if distinct else "no labelled examples"
        raise InputError(f"{origin} has {found}; training needs at least two classes")
    if len(labels) >= 50 and len(distinct) > 0.9 * len(labels):
        raise InputError(
            f"{origin} has {len(distinct):,} different labels in {len(labels):,} examples, like "
            "ids or measurements; give class labels, or --label-separator if a cell has several"
        )
    every = distinct.union(also)
    # An accent may be stored with its letter or after it, which nobody can see.
    split = {label for label in every if _composed(str(label)) != str(label)}
    every -= {label for label in split if _composed(str(label)) in every}
    classes = in_order(every)
    seen: dict[str, Label] = {}
    for label in classes:
        other = seen.setdefault(spelling(label), label)
        if other is not label:
            raise InputError(
                f"{origin} has the labels {other!r} and {label!r}, which differ only in how they "
                "are written; spell them alike if they are one class, or rename one"
            )
    _question_near_twins(classes, origin)
    return tuple(classes)


def refuse_measurements(labels: np.ndarray | None, origin: str) -> None:
    """Many numbers are a measurement if they hardly repeat, or if they are fractions in a row."""
    counts = collections.Counter([] if labels is None else labels.tolist())
    written = [str(label).replace(",", ".") for label in counts]
    if len(counts) <= _MOST_GRADES or not all(map(_DECIMAL.fullmatch, written)):
        return
    values, once = np.unique(list(map(float, written))), list(counts.values()).count(1)
    steps = np.diff(values)
    are_in_a_row = len(steps) > 0 and np.median(steps) < 2.5 * steps.min()
    has_fractions = (values % 1 != 0).any()
    if once > counts.total() / 2 or (has_fractions and (are_in_a_row or once > len(counts) / 2)):
        raise InputError(
            f"{origin} has {len(counts):,} different labels from {values[0]:g} to {values[-1]:g}, "
            "like ids or measurements, and jaxnoise needs classes; cut them into ranges, name "
            "another --label-column, or give --label-separator none if each is a class of its own"
        )


def _question_near_twins(classes: Sequence[Label], origin: str) -> None:
    """Such labels are nearly always typing slips, but "yes" and "yes?" may be two classes."""
    seen: dict[str, Label] = {}
    twins = []
    for label in classes:
        text = unicodedata.normalize("NFKC", spelling(label))  # Full-width letters become plain.
        core = _JOINERS.sub(" ", _ORNAMENTS.sub("", text))
        if core and (other := seen.setdefault(core, label)) is not label:
            twins.append(f"{other!r} and {label!r}")
    if twins:
        warn(
            f"{origin}: labels that differ only in punctuation or letter forms count as different "
            f"classes: {listed(twins, 5)}; spell them alike if they are one"
        )


def positions(
    labels: np.ndarray, classes: Sequence[Label], origin: str, ids: np.ndarray
) -> np.ndarray:
    """Each label's position in ``classes``, as int32."""
    known = {spelling(label): position for position, label in enumerate(classes)}
    values = labels.tolist()
    position = {value: known.get(spelling(value), -1) for value in set(values)}
    encoded = np.array([position[value] for value in values], np.int32)
    outside = np.flatnonzero(encoded < 0)
    if len(outside):
        raise InputError(
            f"{origin}: the label {values[outside[0]]!r} (id {ids[outside[0]]}) is not among the "
            f"training classes ({listed([repr(label) for label in classes])}); mend or remove "
            f"{counted(len(outside), 'such example')}"
        )
    return encoded
