"""From the columns of a table to features: numbers as they are, categories one-hot."""

import collections
import re
import unicodedata

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed, warn
from jaxnoise.data._schema import Column
from jaxnoise.data._table import Table, fold, texts

MAX_CATEGORIES = 100
_NUMERIC_SHARE = 0.9
_FEW_VALUES = 20
MISSING = {
    "", "na", "n/a", "nan", "null", "none", "?", "-", ".", "\u2013", "\u2014", "inf", "-inf",
    "infinity", "-infinity", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!",
}  # fmt: skip

_UNITS = re.compile(r"[\s'\u2019$€£¥%]")
_NUMBER = {
    ".": re.compile(r"[+-]?([1-9]\d{0,2}(,\d{2,3})*,\d{3}|\d+|(?=\.\d))(\.\d*)?(e[+-]?\d+)?", re.I),
    ",": re.compile(r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d+|(?=,\d))(,\d*)?(e[+-]?\d+)?", re.I),
}
_ACCOUNTING_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def _bare(cell: str) -> str:
    """Without currency signs and digit-group spaces, and with a plain minus."""
    text = _UNITS.sub("", unicodedata.normalize("NFKC", cell)).replace("\u2212", "-")
    negative = _ACCOUNTING_NEGATIVE.fullmatch(text)
    return f"-{negative[1] or negative[2]}" if negative else text


def _decimal_mark(cells: np.ndarray) -> str | None:
    """The mark of the first cell that only one of the two conventions can read."""
    if cells.dtype != object:
        return None
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark, number in _NUMBER.items() if number.fullmatch(_bare(cell))]
            if len(marks) == 1:
                return marks[0]
    return None


class Numbers:
    """Reads a table's columns as float64, with NaN for what is not a number."""

    def __init__(self, table: Table) -> None:
        self._table, self._origin = table, table.origin
        self._marks = {name: _decimal_mark(cells) for name, cells in table.columns.items()}
        marks = set(self._marks.values()) - {None}
        self._common_mark = marks.pop() if len(marks) == 1 else None

    def mark(self, name: str) -> str | None:
        return self._marks[name] or self._common_mark

    def read(self, name: str, usual_mark: str | None = None) -> np.ndarray:
        cells, mark = self._table.columns[name], self.mark(name) or usual_mark
        if cells.ndim > 1:
            return np.full(len(cells), np.nan)
        if cells.dtype.kind == "M":
            return np.where(np.isnat(cells), np.nan, cells.astype(np.float64))
        try:
            if mark == "," and cells.dtype == object:
                values = self._parse(name, mark)
            else:
                values = cells.astype(np.float64)
        except ValueError:
            values = self._parse(name, mark)
        return np.where(np.abs(values) <= np.finfo(np.float32).max, values, np.nan)

    def _parse(self, name: str, mark: str | None) -> np.ndarray:
        cells = self._table.columns[name].tolist()
        bare = {cell: _bare(cell) for cell in dict.fromkeys(cells)}
        if mark is None:
            unsure = next((t for t in bare.values() if "," in t and _EITHER_MARK.fullmatch(t)), "")
            mark = "," if unsure else "."
            if unsure:
                warn(
                    f"{self._origin}: {unsure} in column {name!r} is read as a decimal; if the "
                    "comma separates thousands, save the column without it"
                )
        number, group = _NUMBER[mark], "," if mark == "." else "."
        values = {
            cell: float(text.replace(group, "").replace(mark, "."))
            for cell, text in bare.items()
            if number.fullmatch(text)
        }
        return np.array([values.get(cell, np.nan) for cell in cells])


def _categories(cells: np.ndarray) -> list[str]:
    written = texts(cells)
    folded = {cell: fold(cell) for cell in set(written)}
    return [folded[cell] for cell in written]


def strays(cells: np.ndarray, values: np.ndarray) -> list[str]:
    """The cells that are neither numbers nor empty."""
    return [cell for cell in _categories(cells[np.isnan(values)]) if cell not in MISSING]


def is_numeric(cells: np.ndarray, values: np.ndarray) -> bool:
    """Whether nearly all of the filled cells are numbers. ``values`` are what ``Numbers`` read."""
    known = np.count_nonzero(~np.isnan(values))
    return cells.dtype != bool and known >= _NUMERIC_SHARE * (known + len(strays(cells, values)))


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
    headers, origin = table.headers_of([column.name for column in columns]), table.origin
    numbers, features, imputed, unseen = Numbers(table), [np.zeros((len(ids), 0))], [], []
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
    numbers = Numbers(table)
    return np.stack([numbers.read(name) for name in table.columns], axis=1)
