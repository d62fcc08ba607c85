"""Several labels an example: telling such data from classes, and its matrix of 0 and 1."""

import dataclasses
import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import listed
from jaxnoise.data._dataset import Dataset, Votes
from jaxnoise.data._schema import Label, Schema
from jaxnoise.data._source import Examples
from jaxnoise.data.labels._classes import as_set, find_classes, from_text, positions
from jaxnoise.data.labels._label_set import LabelSet, items_in
from jaxnoise.data.tables._places import where

MAX_LABELS = 1000
NO_SEPARATOR = "none"
_BARE_LIST = re.compile(r"\[[^\W\d].*,.*\]")
_SIGNS = "#|;,+/&\n "


def holds_sets(labels: np.ndarray | None, separator: str | None) -> bool:
    """Whether a training set's labels are sets. Lists of at most one label are classes."""
    if labels is None or separator is not None:
        return separator not in (None, NO_SEPARATOR)
    return any(len(found) > 1 for found in _lists(labels).values())


def _lists(labels: np.ndarray) -> dict[Any, LabelSet]:
    """The labels that are lists, each with its set."""
    distinct = set(labels.tolist()) - {None}
    spelled = {label: items_in(label) for label in distinct if isinstance(label, str)}
    found = {label: as_set(items) for label, items in spelled.items() if items is not None}
    # Among other text, "[0, 10]" is the name of a range, as "(10, 20]" always is.
    if len(found) < len(spelled) or _are_ranges(spelled):
        found = {k: v for k, v in found.items() if all(isinstance(name, str) for name in v)}
    return found | {label: label for label in distinct if isinstance(label, LabelSet)}


def _are_ranges(lists: dict[str, Any]) -> bool:
    if any(text[0] + text[-1] in ("(]", "[)") for text in lists):
        return True
    if not all(len(pair) == 2 and str not in map(type, pair) for pair in lists.values()):
        return False
    ends = list(itertools.chain.from_iterable(sorted(lists.values())))
    return ends == sorted(ends) and all(low < high for low, high in lists.values())


def as_kind(labels: np.ndarray, schema: Schema) -> np.ndarray:
    """The labels as the schema has them: each a set, or each one class."""
    if labels.dtype != object and schema.kind != "set":
        return labels
    separator = schema.label_separator
    meant: dict[Any, Any] = _lists(labels)
    if separator == NO_SEPARATOR:
        meant = {label: str(label) for label in meant}
    elif schema.kind != "set":
        meant = {k: v if len(v) > 1 else next(iter(v), None) for k, v in meant.items()}
    else:
        rest = set(labels.tolist()) - meant.keys() - (set() if separator else {None})
        parts = {label: _parts(label, separator) for label in rest}
        names = list(set(itertools.chain(*parts.values())))
        typed = dict(zip(names, from_text(names).tolist(), strict=True))
        if any(isinstance(name, str) for found in meant.values() for name in found):
            typed = {name: name for name in names}
        meant |= {label: LabelSet(map(typed.__getitem__, p)) for label, p in parts.items()}
    return np.fromiter((meant.get(label, label) for label in labels.tolist()), object, len(labels))


def _parts(label: Any, separator: str | None) -> list[str]:
    text = "" if label is None else str(label)
    return list(filter(None, map(str.strip, text.split(separator) if separator else [text])))


def with_kind(examples: Examples, schema: Schema) -> Examples:
    if examples.votes is not None and holds_sets(examples.votes.label, schema.label_separator):
        raise InputError(
            f"{examples.origin}: votes are weighed only where an example has one label; give one "
            "--label-column of sets, and no --annotator-column"
        )
    if examples.labels is None:
        return examples
    if schema.kind == "set" and schema.label_separator is None:
        _refuse_broken_lists(examples)
    votes = examples.votes and examples.votes._replace(label=as_kind(examples.votes.label, schema))
    if votes is not None:
        cast = np.not_equal(votes.label, None)  # type: ignore[call-overload]
        votes = Votes(*(part[cast] for part in votes))
    return dataclasses.replace(examples, labels=as_kind(examples.labels, schema), votes=votes)


def _refuse_broken_lists(examples: Examples) -> None:
    """Among sets, such a cell would count as the name of one more label."""
    labels = np.asarray(examples.labels).tolist()
    texts = {label for label in labels if isinstance(label, str) and label.startswith(("[", "{"))}
    if broken := {text for text in texts if items_in(text) is None}:
        row = next(row for row, label in enumerate(labels) if label in broken)
        raise InputError(
            f"{where(examples.places, row, examples.origin)} has the labels {labels[row]!r}, which "
            'are no list; write them as in ["billing", "refund"]'
        )


def find_names(sets: Sequence[Any], origin: str) -> tuple[Label, ...]:
    """Every name in these sets, sorted."""
    names = list(itertools.chain.from_iterable(filter(None, sets)))
    if (count := len(set(names))) > MAX_LABELS:
        raise InputError(
            f"{origin} has {count:,} different labels, and where an example may have several the "
            f"limit is {MAX_LABELS:,}; keep the commonest"
        )
    return find_classes(np.array(names, object), origin)


def matrix_of(
    sets: np.ndarray, classes: Sequence[Label], origin: str, ids: np.ndarray
) -> np.ndarray:
    """uint8 ``[N, K]``: 1 where the example has the name."""
    rows = np.repeat(np.arange(len(sets)), list(map(len, sets)))
    names = np.fromiter(itertools.chain.from_iterable(sets), object, len(rows))
    matrix = np.zeros((len(sets), len(classes)), np.uint8)
    matrix[rows, positions(names, classes, origin, ids[rows])] = 1
    return matrix


def values_of(labels: np.ndarray, classes: Sequence[Label]) -> np.ndarray:
    """The user's own values: for positions the classes, and for the rows of a matrix sets."""
    if labels.ndim == 1:
        return np.asarray(classes)[labels]
    names = np.array(classes, object)
    return np.fromiter((LabelSet(names[row != 0]) for row in labels), object, len(labels))


def refuse_joined(train: Dataset) -> None:
    """A class such as ``billing#refund``, beside ``billing`` and ``refund``, is two labels."""
    if train.schema.kind != "class" or train.schema.label_separator is not None:
        return
    alone = {label for label in train.classes if isinstance(label, str)}
    bare = [label for label in sorted(alone) if _BARE_LIST.fullmatch(label)]
    if bare and all(label[0] + label[-1] == "[]" for label in alone):
        raise InputError(
            f"labels such as {bare[0]!r} look like lists without quotes; write them as in "
            f'["billing", "refund"], or give --label-separator {NO_SEPARATOR} if each is a class'
        )
    for sign in _SIGNS:
        split = {label: parts for label in alone if len(parts := set(_parts(label, sign))) > 1}
        joined = sorted(label for label, parts in split.items() if len(parts & alone) > 1)
        # "Blue green" may well be one colour, so a space needs more to go by.
        if len(joined) >= max(len(split) / 4, 3 if sign == " " else 1):
            raise InputError(
                f"labels such as {listed(list(map(repr, joined)), 2)} look like several joined "
                f"into one; give --label-separator {sign!r} if an example may have several labels, "
                f"or --label-separator {NO_SEPARATOR} if each is a class of its own"
            )
