"""From the columns of a table to features: numbers as they are, categories one-hot."""

import collections

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed
from jaxnoise.data._schema import Column
from jaxnoise.data.tables._numbers import Numbers, is_number, is_numeric, strays
from jaxnoise.data.tables._table import Table, fold, texts

MAX_CATEGORIES = 100
_FEW_VALUES = 20


def _categories(cells: np.ndarray) -> list[str]:
    written = texts(cells)
    folded = {cell: fold(cell) for cell in set(written)}
    return [folded[cell] for cell in written]


def fit_columns(table: Table, notes: list[str]) -> tuple[Column, ...]:
    """Decides how each column is encoded. What the user should know is added to ``notes``."""
    numbers, columns, useless, unencoded = Numbers(table), [], [], []
    for name, cells in table.columns.items():
        if cells.ndim > 1:
            unencoded.append(f"{name!r} (lists of numbers)")
            continue
        values = numbers.read(name)
        known, words = values[~np.isnan(values)], strays(cells, values)
        if not len(known) and not words:
            useless.append(f"{name!r} (empty)")
        elif not is_numeric(cells, values):
            counts = collections.Counter(filter(None, _categories(cells)))
            if len(counts) > max(_FEW_VALUES, counts.total() / 2):
                unencoded.append(f"{name!r} (text that differs in most rows)")
                continue
            if cells.dtype != bool and len(known) > len(words):
                notes.append(
                    f"{table.origin}: column {name!r} is read as categories, because of cells "
                    f"such as {words[0]!r}; empty them if it should be numeric"
                )
            common = sorted(counts, key=lambda value: (-counts[value], value))[:MAX_CATEGORIES]
            columns.append(Column(name, categories=tuple(sorted(common))))
        elif name.startswith(("Unnamed: 0", "__index_level_")) and _is_index(values):
            useless.append(f"{name!r} (row numbers)")
        else:
            columns.append(Column(name, fill=float(np.median(known)), mark=numbers.mark(name)))
    if not columns and not unencoded:
        reason = f"only {listed(useless)}" if useless else "none besides the label and id"
        raise InputError(
            f"{table.origin} has no feature columns: {reason}; add numbers, categories, text or "
            "image paths"
        )
    if left_out := useless + unencoded:
        unless = "; text and lists are used when jaxnoise chooses the model" if unencoded else ""
        notes.append(
            f"{table.origin}: the inputs left out {counted(len(left_out), 'column')}: "
            f"{listed(left_out)}{unless}"
        )
    return tuple(columns)


def _is_index(values: np.ndarray) -> bool:
    return len(np.unique(values)) == len(values) and bool((values % 1 == 0).all())


def encode(
    table: Table, columns: tuple[Column, ...], ids: np.ndarray, notes: list[str]
) -> np.ndarray:
    """float32 ``[rows, features]``. Columns are found by name, and others are ignored."""
    if not columns:
        return np.zeros((len(ids), 0), np.float32)
    headers, origin = table.headers_of([column.name for column in columns]), table.origin
    numbers = Numbers(table, used=headers)
    features: list[np.ndarray] = []
    imputed, unseen = [], []
    for column, header in zip(columns, headers, strict=True):
        cells = table.columns[header]
        if column.categories is None:
            values = numbers.read(header, column.mark)
            absent = np.isnan(values)
            features.append(np.where(absent, column.fill, values).astype(np.float32)[:, None])
            stray = "".join(f", such as {text!r}" for text in strays(cells, values)[:1])
            how = f"median {column.fill:g}{stray}"
        else:
            written = np.array(_categories(cells), object)
            position = {category: i for i, category in enumerate(column.categories)}
            codes = np.array([position.get(cell, -1) for cell in written], int)
            features.append(codes[:, None] == np.arange(len(position)))
            absent, how = written == "", "no category"
            if others := sorted(set(written[(codes < 0) & ~absent])):
                unseen.append(f"{header!r} ({listed([repr(value) for value in others], 3)})")
        if absent.any():
            imputed.append(f"{header!r} (id {listed(ids[absent], 5)}: {how})")
    if imputed:
        notes.append(f"{origin}: imputed empty or unreadable cells in {listed(imputed)}")
    if unseen:
        notes.append(f"{origin}: new or rare values count as no category in {listed(unseen)}")
    return np.concatenate(features, axis=1, dtype=np.float32)


def refuse_data_as_header(table: Table) -> None:
    """Numbers in the header are a row of data, unless they count the columns, as in pandas."""
    numbers = [header for header in table.columns if is_number(header)]
    counts = numbers == [str(position) for position in range(len(numbers))]
    if table.separator and numbers and not counts:
        raise InputError(
            f"{table.origin} seems to have no header: its first row is "
            f"{listed(list(table.columns), 5)}; add a first row of names that are not numbers"
        )


def as_table(array: np.ndarray, columns: tuple[Column, ...], origin: str) -> Table:
    """Names an array's columns, for a training table that had only numeric features."""
    if array.shape[1:] != (len(columns),) or any(column.categories for column in columns):
        raise InputError(
            f"{origin} is not a table; give a table or DataFrame with the columns "
            f"{listed([repr(column.name) for column in columns])}"
        )
    return Table({column.name: array[:, i] for i, column in enumerate(columns)}, origin)


def as_array(table: Table, origin: str) -> np.ndarray:
    """The columns in their order, for a training set that was an array and so had no names."""
    if not table.columns:
        raise InputError(f"{origin} has no feature columns")
    if all(map(is_number, table.columns)):
        refuse_data_as_header(table)
    numbers = Numbers(table)
    return np.stack([numbers.read(name) for name in table.columns], axis=1)
