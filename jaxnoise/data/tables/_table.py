"""A table of named columns, and the forms that its cells take."""

import collections
import dataclasses
import itertools
import os
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed
from jaxnoise.data._schema import LATEST_EDITION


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
        places: Where each row stands, if it came from a file.
        images: The contents of each row's image file, if a column held them.
        edition: As in ``Schema``.
    """

    columns: dict[str, np.ndarray]
    origin: str = "the table"
    from_list: bool = False
    from_array: bool = False
    separator: str = ""
    places: np.ndarray | None = None
    images: np.ndarray | None = None
    edition: int = LATEST_EDITION

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def take(self, rows: np.ndarray, axis: int = 0) -> "Table":
        columns = {name: cells.take(rows, axis) for name, cells in self.columns.items()}
        places, images = (None if a is None else a.take(rows) for a in (self.places, self.images))
        return dataclasses.replace(self, columns=columns, places=places, images=images)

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
    return [cell_text(cell) for cell in cells]


def cell_text(cell: object) -> str:
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else TypedNumber(str(cell).removesuffix(".0"))
    if isinstance(cell, np.datetime64):
        return "" if np.isnat(cell) else str(cell.astype("datetime64[us]").item())
    if isinstance(cell, list | tuple) or (isinstance(cell, np.ndarray) and cell.ndim):
        return ListCell.of(cell)
    return "" if cell is None else str(cell).strip()


def as_column(cells: Sequence[object] | np.ndarray, edition: int = LATEST_EDITION) -> np.ndarray:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iufb" and not np.ma.is_masked(cells):
        return np.asarray(cells)
    if isinstance(cells, np.ndarray) and cells.dtype == "datetime64[ns]":
        return np.ma.filled(cells, np.datetime64("NaT", "ns"))  # Python's times are not so fine.
    values = cells.tolist() if isinstance(cells, np.ndarray) else cells
    if (vectors := _vectors(values, edition > 1)) is not None:
        return vectors
    return np.array([v.strip() if type(v) is str else cell_text(v) for v in values], object)


def _vectors(values: Sequence[object], with_gaps: bool) -> np.ndarray | None:
    """``[N, D]``, if every filled cell is a list of ``D`` numbers."""
    filled = (value for value in values if value is not None)
    if not isinstance(next(filled, None), list | tuple | np.ndarray):
        return None
    rows = [row for row, value in enumerate(values) if value is not None]
    try:
        stacked = np.array([values[row] for row in rows])
        if (
            with_gaps
            and stacked.dtype == object
            and not any(isinstance(x, str) for x in stacked.flat)
        ):
            stacked = stacked.astype(np.float64)
    except (ValueError, TypeError):  # The lists differ in length, or do not hold numbers.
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
    return named(list(map(str, frame.columns)), list(map(as_column, columns)), "the DataFrame")


def from_records(
    records: Sequence[Mapping[str, object]], origin: str, edition: int = LATEST_EDITION
) -> Table:
    headers = list(dict.fromkeys(itertools.chain.from_iterable(records)))
    columns = [[record.get(name) for record in records] for name in headers]
    return named(headers, [as_column(cells, edition) for cells in columns], origin)


def named(headers: list[str], columns: list[np.ndarray], origin: str) -> Table:
    kept = [
        (header.strip() or f"Unnamed: {position}", cells)  # As pandas calls it.
        for position, (header, cells) in enumerate(zip(headers, columns, strict=True))
        if header.strip() or any(texts(cells))
    ]
    for header, count in collections.Counter(name for name, _ in kept).items():
        if count > 1:
            raise InputError(
                f"{origin} has {count} columns called {header!r}; give it a header in which every "
                "name differs"
            )
    return Table(dict(kept), origin)
