"""A table of named columns, from a file, a DataFrame or a list."""

import collections
import dataclasses
import itertools
import os
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed, warn
from jaxnoise.data.tables._formats import read_csv, read_json_lines, read_parquet, read_sheet

_DELIMITED = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz")
_JSON_LINES = (".jsonl", ".ndjson", ".jsonl.gz")
_WORKBOOKS = (".xlsx", ".xlsm")
SUFFIXES = (*_DELIMITED, *_JSON_LINES, *_WORKBOOKS, ".parquet")
_TITLE_ROWS = 20


class TypedNumber(str):
    """The text of a cell that was stored as a number, so its point is surely a decimal point."""

    __slots__ = ()


class ListCell(str):
    """The text of a cell that was stored as a list. The text of a long one leaves items out."""

    items: list[Any]

    @classmethod
    def of(cls, cell: Any) -> "ListCell":
        text = cls(str(cell).strip())
        text.items = cell.tolist() if isinstance(cell, np.ndarray) else list(cell)
        return text


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """Named columns.

    Attributes:
        columns: Each holds numbers, booleans, times, text that is ``""`` in an empty cell, or
            vectors ``[N, D]`` that are NaN in an empty cell.
        origin: What messages call the table.
        from_list: Whether it is a list of strings, whose one column has no name of the user's.
        from_array: Whether it is an array, whose columns got their names by position.
        separator: What separates a CSV's cells; a space for a sheet. Empty if the columns' names
            did not come from a first row.
    """

    columns: dict[str, np.ndarray]
    origin: str = "the table"
    from_list: bool = False
    from_array: bool = False
    separator: str = ""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def take(self, rows: np.ndarray, axis: int = 0) -> "Table":
        columns = {name: cells.take(rows, axis) for name, cells in self.columns.items()}
        return dataclasses.replace(self, columns=columns)

    def find(self, name: str) -> str | None:
        """The header that matches a name, whatever its letter case and spacing."""
        if name in self.columns:
            return name
        return next((header for header in self.columns if fold(header) == fold(name)), None)

    def without(self, *names: str | None) -> "Table":
        headers = {self.find(name) for name in names if name is not None}
        columns = {name: cells for name, cells in self.columns.items() if name not in headers}
        return dataclasses.replace(self, columns=columns)

    def headers_of(self, names: Sequence[str]) -> list[str]:
        """The header of each of a training set's columns. Refuses a table that lacks one."""
        if self.from_list and len(names) == 1:
            return list(self.columns)
        headers = [self.find(name) for name in names]
        if missing := [repr(n) for n, found in zip(names, headers, strict=True) if found is None]:
            raise InputError(
                f"{self.origin} lacks {counted(len(missing), 'column')} that the training set "
                f"had: {listed(missing)}; its header has {listed(list(map(repr, self.columns)), 5)}"
                "; add them, even if empty"
            )
        return list(map(str, headers))

    def select(self, names: Sequence[str]) -> "Table":
        """A training set's columns, under the names that they had there."""
        cells = [self.columns[header] for header in self.headers_of(names)]
        return dataclasses.replace(self, columns=dict(zip(names, cells, strict=True)))


def user_path(source: str | os.PathLike[str]) -> Path:
    """The path with ``~`` as the home folder, unless a file's own name starts with it."""
    # Path.expanduser raises an error if what follows the ~ is no user's name.
    return Path(source if os.path.lexists(source) else os.path.expanduser(source))  # noqa: PTH111


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def texts(cells: np.ndarray) -> list[str]:
    if cells.dtype == object:
        return cells.tolist()
    return [_text(cell) for cell in cells]


def _text(cell: object) -> str:
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else TypedNumber(str(cell).removesuffix(".0"))
    if isinstance(cell, np.datetime64):
        return "" if np.isnat(cell) else str(cell.astype("datetime64[us]").item())
    if isinstance(cell, list | tuple) or (isinstance(cell, np.ndarray) and cell.ndim):
        return ListCell.of(cell)
    return "" if cell is None else str(cell).strip()


def as_column(cells: Sequence[object] | np.ndarray) -> np.ndarray:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iufb" and not np.ma.is_masked(cells):
        return np.asarray(cells)
    if isinstance(cells, np.ndarray) and cells.dtype == "datetime64[ns]":
        return np.ma.filled(cells, np.datetime64("NaT", "ns"))  # Python's times are not so fine.
    values = cells.tolist() if isinstance(cells, np.ndarray) else cells
    if (vectors := _vectors(values)) is not None:
        return vectors
    return np.array([v.strip() if type(v) is str else _text(v) for v in values], object)


def _vectors(values: Sequence[object]) -> np.ndarray | None:
    """``[N, D]``, if every filled cell is a list of ``D`` numbers."""
    filled = (value for value in values if value is not None)
    if not isinstance(next(filled, None), list | tuple | np.ndarray):
        return None
    rows = [row for row, value in enumerate(values) if value is not None]
    try:
        stacked = np.array([values[row] for row in rows])
    except ValueError:  # The lists differ in length.
        return None
    if stacked.ndim != 2 or stacked.dtype.kind not in "iuf" or not stacked.size:
        return None
    if len(rows) == len(values):
        return stacked
    vectors = np.full((len(values), stacked.shape[1]), np.nan, np.result_type(stacked, np.float32))
    vectors[rows] = stacked
    return vectors


def from_strings(values: Sequence[object], origin: str) -> Table:
    return Table({"text": as_column(values)}, origin, from_list=True)


def from_frame(frame: Any) -> Table:
    """From a pandas DataFrame."""
    columns = [
        cells.to_numpy(object, na_value=None) if cells.dtype.kind not in "iufb" or cells.hasnans
        else cells.to_numpy()
        for _, cells in frame.items()
    ]  # fmt: skip
    return _named(list(map(str, frame.columns)), list(map(as_column, columns)), "the DataFrame")


def from_records(records: Sequence[Mapping[str, object]], origin: str) -> Table:
    headers = list(dict.fromkeys(itertools.chain.from_iterable(records)))
    columns = [[record.get(name) for record in records] for name in headers]
    return _named(headers, list(map(as_column, columns)), origin)


def read_table(path: Path, label_column: str = "label") -> Table:
    name, origin = path.name.lower(), str(path)
    if name.endswith(".parquet"):
        columns = read_parquet(path)
        return _named(list(columns), list(map(as_column, columns.values())), origin)
    if name.endswith(_JSON_LINES):
        return from_records(read_json_lines(path), origin)

    def names_label(row: Sequence[str]) -> bool:
        return fold(label_column) in (fold(cell) for cell in row if len(cell) < 200)

    if name.endswith(_WORKBOOKS):
        rows, separator = [list(map(_text, row)) for row in read_sheet(path)], " "
    else:
        rows, separator = read_csv(path, names_label)
    grid = np.full((len(rows), max(map(len, rows), default=0)), "", object)
    for position, row in enumerate(rows):
        grid[position, : len(row)] = row
    table = _below_header(grid, origin, names_label)
    return dataclasses.replace(table, separator=separator)


def _below_header(
    grid: np.ndarray, origin: str, names_label: Callable[[Sequence[str]], bool]
) -> Table:
    """Drops blank rows and the title above the header."""
    filled = np.count_nonzero(grid, axis=1)
    rows = np.flatnonzero(filled)
    if not len(rows):
        raise InputError(f"{origin} has no rows of data; it needs a header and a row per example")
    wide = rows[filled[rows] > np.median(filled[rows]) / 2][:_TITLE_ROWS]
    top = next((row for row in wide if names_label(grid[row].tolist())), wide[0])
    headers, rows = grid[top].tolist(), rows[rows > top]
    width = max(position for position, header in enumerate(headers, 1) if header)
    for cells in grid.T[width:]:
        if len(long := rows[cells[rows] != ""]):
            raise InputError(
                f"{origin}: row {long[0] + 1} of the file has more cells than the header, such as "
                f"{cells[long[0]]!r}; name that column, or quote cells that hold the separator"
            )
    table = _named(headers, list(grid[rows].T), origin)
    blank = np.setdiff1d(np.arange(top + 1, rows.max(initial=0)), rows)
    if len(blank) and not table.find("id"):
        warn(
            f"{origin}: left out {counted(len(blank), 'blank row')} (row {listed(blank + 1, 5)} "
            "of the file), and the ids count only the others; add a column 'id' to set your own"
        )
    return table


def _named(headers: list[str], columns: list[np.ndarray], origin: str) -> Table:
    named = [
        (header.strip() or f"Unnamed: {position}", cells)  # As pandas calls it.
        for position, (header, cells) in enumerate(zip(headers, columns, strict=True))
        if header.strip() or any(texts(cells))
    ]
    for header, count in collections.Counter(name for name, _ in named).items():
        if count > 1:
            raise InputError(
                f"{origin} has {count} columns called {header!r}; give it a header in which every "
                "name differs"
            )
    return Table(dict(named), origin)
