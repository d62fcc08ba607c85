"""Replacing the training labels: by a key of the archive, a column, or a file."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import numpy as np

from jaxnoise._errors import InputError, unknown
from jaxnoise._messages import counted, listed, warn
from jaxnoise.data import _table
from jaxnoise.data._arrays import labels_for, read_npy
from jaxnoise.data._csv import unguard
from jaxnoise.data._labels import from_text, is_missing, respell
from jaxnoise.data._source import Examples, Source
from jaxnoise.data._table import Table, read_table, texts
from jaxnoise.data._tabular import column_labels


def relabel(source: Source, labels: Any) -> Source:
    train = source.splits["train"]
    if isinstance(labels, str):
        for key in (f"y_train_{labels.lower()}", labels.lower()):
            if key in source.label_sets:
                return _by_key(source, key)
        if train.table is not None and train.table.find(labels):
            return _by_column(source, labels)
    if not isinstance(labels, str | os.PathLike):
        values = labels_for(len(train.ids), labels, "the new labels")
    elif not (path := Path(labels).expanduser()).is_file():
        if path.suffix or path.name != str(labels):
            raise InputError(f"no such file of labels: {path}")
        keys = [k.removeprefix("y_train_") for k in source.label_sets if k.startswith("y_train_")]
        columns = [] if train.table is None else list(train.table.columns)
        raise unknown("key or column of labels", labels, keys + columns)
    elif path.suffix.lower() == ".npy":
        values = labels_for(len(train.ids), read_npy(path), str(path))
    elif path.name.lower().endswith(_table.SUFFIXES):
        values = _join(train, read_table(path), str(path))
    else:
        raise InputError(f"cannot read labels from {path}; give an .npy, or a CSV of id,label")
    return _replace(source, "train", labels=values)


def _replace(source: Source, split: str, **changes: Any) -> Source:
    examples = dataclasses.replace(source.splits[split], **changes)
    return dataclasses.replace(source, splits={**source.splits, split: examples})


def _by_key(source: Source, key: str) -> Source:
    train = source.splits["train"]
    values = labels_for(len(train.ids), source.label_sets[key], key)
    test_key = key.replace("y_train_", "y_test_")
    if test_key != key and test_key in source.label_sets and "test" in source.splits:
        # Another task on the same inputs, such as CIFAR-100's coarse classes.
        tested = labels_for(len(source.splits["test"].ids), source.label_sets[test_key], test_key)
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
        if examples.table is None or column is None:
            continue
        if split == "train" or examples.labels is None:
            source = _replace(source, split, labels=column_labels(examples.table.columns[column]))
        if isinstance(examples.inputs, Table):
            source = _replace(source, split, inputs=examples.inputs.without(column))
    return source


def _join(train: Examples, table: Table, origin: str) -> np.ndarray:
    """The training labels, with those that the table gives put in by id."""
    headers = [table.find("id"), table.find("label")]
    if None in headers:
        raise InputError(
            f"{origin} has the columns {listed(list(table.columns))}; a file of labels needs "
            "'id' and 'label'"
        )
    ids, cells = ([str(unguard(c)) for c in texts(table.columns[str(h)])] for h in headers)
    row_of = {str(id_).strip(): row for row, id_ in enumerate(train.ids.tolist())}
    if strangers := [repr(id_) for id_ in ids if id_.strip() not in row_of]:
        raise InputError(
            f"{origin} has {counted(len(strangers), 'id')} that the training set lacks: "
            f"{listed(strangers, 3)}; its ids look like {str(train.ids[0])!r}"
        )
    labels = np.full(len(train.ids), None) if train.labels is None else train.labels.astype(object)
    classes = set(labels.tolist()) - {None}
    are_text = any(isinstance(label, str) for label in classes)
    given = np.array([cell or None for cell in cells], object) if are_text else from_text(cells)
    given = respell(given, classes)
    blank = is_missing(given)
    chosen: dict[int, object] = {}
    for id_, label in zip(np.array(ids, object)[~blank], given[~blank], strict=True):
        if chosen.setdefault(row_of[id_.strip()], label) != label:
            raise InputError(f"{origin} gives id {id_} two different labels; keep one")
    labels[list(chosen)] = list(chosen.values())
    if blank.any():
        warn(f"{origin} has no label for id {listed(np.array(ids)[blank])}; the old ones stay")
    if classes and (added := sorted(map(repr, set(chosen.values()) - classes))):
        warn(f"{origin} adds classes that the data did not have: {listed(added)}")
    return labels
