"""Replacing the training labels: by a key of the archive, a column, an array or a file."""

import collections
import dataclasses
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxnoise._errors import InputError, unknown
from jaxnoise._messages import warn
from jaxnoise.data._arrays import labels_for, read_npy
from jaxnoise.data._dataset import Decision
from jaxnoise.data._source import Examples, LabelSource, Source
from jaxnoise.data.labels._classes import spelling
from jaxnoise.data.labels._decisions import apply_labels
from jaxnoise.data.labels._label_file import LabelFile, read_label_file
from jaxnoise.data.tables._table import user_path
from jaxnoise.data.tables._tabular import column_labels


@dataclasses.dataclass(frozen=True)
class NewLabels:
    """What the user gave as ``labels``.

    Attributes:
        name: A key or column of the source, whose labels are put in first.
        values: A label for each example, in order.
        file: Labels by id.
        origin: What messages call ``values``.
        must_change: Whether it would surprise the user if the file changed nothing.
    """

    name: str | None = None
    values: object = None
    file: LabelFile | None = None
    origin: str = "the new labels"
    must_change: bool = True


def find_labels(source: Source, labels: LabelSource | LabelFile | None) -> NewLabels:
    if isinstance(labels, LabelFile):
        return NewLabels(name=labels.labels_from, file=labels)
    if isinstance(labels, str) and (_key(source, labels) or _column(source, labels)):
        return NewLabels(name=labels)
    if not isinstance(labels, str | os.PathLike | Mapping):
        return NewLabels(values=labels)
    if not isinstance(labels, Mapping):
        path = user_path(labels)
        if not path.is_file() and not path.suffix and path.name == str(labels):
            raise _no_such_labels(source, str(labels))
        if path.is_file() and path.suffix.lower() == ".npy":
            return NewLabels(values=read_npy(path), origin=str(path))
    return find_labels(source, read_label_file(labels))


def _key(source: Source, name: str) -> str | None:
    keys = (f"y_train_{name.lower()}", name.lower())
    return next((key for key in keys if key in source.label_sets), None)


def _column(source: Source, name: str) -> str | None:
    table = source.splits["train"].table
    return None if table is None else table.find(name)


def _no_such_labels(source: Source, name: str) -> InputError:
    keys = [k.removeprefix("y_train_") for k in source.label_sets if k.startswith("y_train_")]
    table = source.splits["train"].table
    if not keys and table is None:
        return InputError(
            f"unknown labels {name!r}: {source.splits['train'].origin} comes with no other labels; "
            "give a CSV of id,label, or an .npy with a label for each example"
        )
    return unknown("key or column of labels", name, keys + list(table.columns if table else ()))


def by_name(source: Source, name: str | None) -> Source:
    """Takes the labels from a key of the archive or a column of the table."""
    if name is None or name == source.splits["train"].labels_from:
        return source
    if key := _key(source, name):
        return _replace(_by_key(source, key), "train", labels_from=name)
    if column := _column(source, name):
        return _replace(_by_column(source, column), "train", labels_from=column)
    raise _no_such_labels(source, name)


def _replace(source: Source, split: str, **changes: Any) -> Source:
    examples = dataclasses.replace(source.splits[split], **changes)
    return dataclasses.replace(source, splits={**source.splits, split: examples})


def _by_key(source: Source, key: str) -> Source:
    train = source.splits["train"]
    values = labels_for(len(train.ids), source.label_sets[key](), key)
    test_key = key.replace("y_train_", "y_test_")
    if test_key != key and test_key in source.label_sets and "test" in source.splits:
        # Another task on the same inputs, such as CIFAR-100's coarse classes.
        tested = labels_for(len(source.splits["test"].ids), source.label_sets[test_key](), test_key)
        source = dataclasses.replace(_replace(source, "test", labels=tested), class_names=None)
        return _replace(source, "train", labels=values)
    clean = set() if train.labels is None else set(train.labels.tolist())
    is_noisy_version = None not in clean and set(values.tolist()) - {None} <= clean
    return _replace(
        source, "train", labels=values, true_labels=train.labels if is_noisy_version else None
    )


def _by_column(source: Source, name: str) -> Source:
    for split, examples in source.splits.items():
        column = None if examples.table is None else examples.table.find(name)
        if examples.table and column and (split == "train" or examples.labels is None):
            source = _replace(source, split, labels=column_labels(examples.table.columns[column]))
    return source


def by_example(train: Examples, new: NewLabels) -> Examples:
    """Puts in the labels that are given in order or by id."""
    if new.file is not None:
        relabelled = apply_labels(train, new.file)
        if new.must_change and _are_alike(train, relabelled):
            hint = "; only its column 'label' counts" * ("suggested" in new.file.columns)
            warn(f"{new.file.origin} changes no label and removes no example{hint}")
        if "decision" not in new.file.columns and len(new.file.rows) > len(train.ids) / 2:
            named = np.flatnonzero(np.isin(train.ids.astype(str), [r.id for r in new.file.rows]))
            _question_order(train.take(named), relabelled.take(named), new.file.origin)
        return relabelled
    if new.values is None:
        return train
    values = labels_for(len(train.ids), new.values, new.origin)
    old = [None] * len(values) if train.labels is None else train.labels.tolist()
    changed = {
        str(id_): Decision(str(id_), str(label), "", False)
        for id_, before, label in zip(train.ids.tolist(), old, values.tolist(), strict=True)
        if label is not None and label != before
    }
    decisions = tuple(({row.id: row for row in train.decisions} | changed).values())
    relabelled = dataclasses.replace(train, labels=values, decisions=decisions)
    _question_order(train, relabelled, new.origin)
    return relabelled


def _are_alike(old: Examples, new: Examples) -> bool:
    if old.labels is None or new.labels is None:
        return False
    return bool(old.labels.tolist() == new.labels.tolist())


def _question_order(old: Examples, new: Examples, origin: str) -> None:
    """Warns if labels of the same classes agree with the data's own only as shuffled ones would."""
    if old.labels is None or new.labels is None:
        return
    pairs = collections.Counter(zip(old.labels.tolist(), new.labels.tolist(), strict=True))
    before, after, equal = collections.Counter[str](), collections.Counter[str](), 0
    for (own, other), count in pairs.items():
        if own is not None and other is not None:
            before[spelling(own)] += count
            after[spelling(other)] += count
            equal += count * (spelling(own) == spelling(other))
    total = before.total()
    if not total or len(before.keys() & after.keys()) <= len(before.keys() | after.keys()) / 2:
        return  # Other classes are another task.
    chance = sum(before[label] * after[label] for label in before) / total**2
    margin = 3 * math.sqrt(chance * (1 - chance) / total)
    # With few examples, ordinary noise cannot be told from a shuffle.
    if abs(equal / total - chance) < margin < (1 - chance) / 2:
        warn(
            f"{origin}: only {equal / total:.0%} agree with the data's own labels, and "
            f"{chance:.0%} would by chance; check that they are in the same order as the examples"
        )
