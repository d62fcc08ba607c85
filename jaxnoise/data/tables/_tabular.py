"""The roles of a table's columns: label, id, and features or image paths."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import listed, warn
from jaxnoise.data._arrays import from_arrays, labels_for
from jaxnoise.data._source import Examples
from jaxnoise.data.images._image_tables import with_images
from jaxnoise.data.labels._classes import as_labels, as_set, from_text, placeholders
from jaxnoise.data.labels._label_set import LabelSet, items_in
from jaxnoise.data.tables._summaries import extra_rows
from jaxnoise.data.tables._table import ListCell, Table, as_column, fold, from_frame, texts


def column_labels(cells: np.ndarray) -> np.ndarray:
    if cells.dtype != object:
        return as_labels(cells, "the label column")
    distinct = set(cells.tolist()) - {""}
    if lists := _lists_of_flags(distinct) or _stored_lists(distinct):
        labels = (lists.get(cell, cell or None) for cell in cells.tolist())
        return np.fromiter(labels, object, len(cells))
    blanks = placeholders(distinct)
    return from_text(["" if cell in blanks else str(cell) for cell in cells.tolist()])


def _lists_of_flags(cells: set[str]) -> dict[str, LabelSet] | None:
    """The rows of a matrix of 0 and 1 that are written as text, or as truth values."""
    rows = {}
    for cell in cells:
        items = cell.items if isinstance(cell, ListCell) else items_in(str(cell))
        if not items or not all(item in (0, 1) for item in items):
            return None
        rows[cell] = items
    lengths = set(map(len, rows.values()))
    if len(lengths) != 1 or lengths == {1}:
        return None
    return {cell: LabelSet(np.flatnonzero(row).tolist()) for cell, row in rows.items()}


def _stored_lists(cells: set[str]) -> dict[str, LabelSet] | None:
    """Their text may leave items out, or show a gap."""
    lists = [cell for cell in cells if isinstance(cell, ListCell)]
    if any(isinstance(item, list | dict) for cell in lists for item in cell.items):
        return None
    return {cell: as_set(cell.items) for cell in lists}


def from_python(source: Any, label_column: str) -> Examples:
    """From an array, a DataFrame or a list of strings, alone or in a pair with its labels."""
    is_pair = isinstance(source, tuple) and len(source) == 2 and not isinstance(source[0], str)
    inputs, labels = source if is_pair else (source, None)
    if _are_sentences(inputs):
        if labels is not None and len(labels) != len(inputs):
            labels_for(len(inputs), list(map(str, labels)), "the list")  # It says so.
        columns = {"tokens": inputs} | ({} if labels is None else {label_column: list(labels)})
        table = Table({name: as_column(cells) for name, cells in columns.items()}, "the list")
        return from_table(table, table.origin, label_column, Path.cwd(), np.arange(len(table)))
    if not hasattr(inputs, "iloc"):
        return from_arrays(inputs, labels, "the list" if isinstance(inputs, list) else "the array")
    if inputs.ndim == 1:
        return from_arrays(inputs.to_numpy(object, na_value=None), labels, "the Series")
    table, rows = from_frame(inputs), np.arange(len(inputs))
    own = [name for name in inputs if fold(str(name)) == fold(label_column)]
    # Without labels of its own, a DataFrame is matched row by row with labels or predictions.
    if labels is None and own:
        rows = _example_rows(table, table.find(label_column))
        labels = inputs[own[0]].iloc[rows]  # These have types already, which text would lose.
    examples = from_table(table, table.origin, label_column, Path.cwd(), rows)
    if labels is None:
        return examples
    return dataclasses.replace(examples, labels=labels_for(len(rows), labels, examples.origin))


def _are_sentences(inputs: Any) -> bool:
    if not (isinstance(inputs, list) and all(isinstance(row, list | tuple) for row in inputs)):
        return False
    return any(inputs) and all(isinstance(word, str) for row in inputs for word in row)


def from_table(
    table: Table, origin: str, label_column: str, folder: Path, rows: np.ndarray | None = None
) -> Examples:
    """Splits off the labels and ids of these rows, by default of all that are examples.

    Relative image paths start from ``folder``.
    """
    if not len(table):
        raise InputError(f"{origin} has no rows of data below its header")
    if len(twins := [name for name in table.columns if fold(name) == fold(label_column)]) > 1:
        raise InputError(f"{origin} has the label columns {twins}; rename or remove all but one")
    label = table.find(label_column)
    id_column = table.without(label).find("id")
    rows = _example_rows(table, label) if rows is None else rows
    table = table if len(rows) == len(table) else table.take(rows)
    labels = None if label is None else column_labels(table.columns[label])
    ids = rows if id_column is None else _ids(table.columns[id_column], origin)
    features = table.without(label, id_column)
    examples = Examples(origin, features, labels, ids, table=table, places=table.places)
    return with_images(examples, label, folder)


def _example_rows(table: Table, label: str | None) -> np.ndarray:
    """The positions of the rows that are examples. The others are named."""
    extra = extra_rows(table, label) if len(table) else {}
    if extra:
        named = [f"row {row} from 0 ({kind})" for row, kind in extra.items()]
        warn(f"{table.origin}: left out what is no example: {listed(named, 5)}")
    return np.delete(np.arange(len(table)), list(extra))


def _ids(cells: np.ndarray, origin: str) -> np.ndarray:
    written = texts(cells)
    if "" in written:
        raise InputError(
            f"{origin}: row {written.index('')} (from 0) has an empty id; give each row an id, or "
            "rename the column"
        )
    return np.array(from_text(written).tolist())
