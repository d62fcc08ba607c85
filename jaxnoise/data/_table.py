"""Reading tables: CSV, TSV and Parquet by DuckDB, xlsx by openpyxl, and DataFrames."""

import collections
import dataclasses
import glob
import itertools
import os
import unicodedata
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed, one_line

SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx", ".xlsm")
_TITLE_ROWS = 20


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """Named columns.

    Attributes:
        columns: Each holds numbers, booleans, times, text that is ``""`` in an empty cell, or
            vectors ``[N, D]`` that are NaN in an empty cell.
        origin: What messages call the table.
        from_list: Whether it is a list of strings, whose one column has no name of the user's.
    """

    columns: dict[str, np.ndarray]
    origin: str = "the table"
    from_list: bool = False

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
                f"had: {listed(missing)}; add them, even if empty"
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
        return "" if np.isnan(cell) else str(cell).removesuffix(".0")
    if isinstance(cell, np.datetime64):
        return "" if np.isnat(cell) else str(cell.astype("datetime64[us]").item())
    return "" if cell is None else str(cell).strip()


def _column(cells: Sequence[object] | np.ndarray) -> np.ndarray:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iufb" and not np.ma.is_masked(cells):
        return np.asarray(cells)
    if isinstance(cells, np.ndarray) and cells.dtype == "datetime64[ns]":
        return np.ma.filled(cells, np.datetime64("NaT"))  # Python's times are not so fine.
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
    return Table({"text": _column(values)}, origin, from_list=True)


def from_frame(frame: Any) -> Table:
    """From a pandas DataFrame."""
    columns = [
        cells.to_numpy(object, na_value=None) if cells.dtype.kind not in "iufb" or cells.hasnans
        else cells.to_numpy()
        for _, cells in frame.items()
    ]  # fmt: skip
    return _named(list(map(str, frame.columns)), list(map(_column, columns)), "the DataFrame")


def from_records(records: Sequence[dict[str, object]], origin: str) -> Table:
    headers = list(records[0])
    return _named(headers, [_column([row[name] for row in records]) for name in headers], origin)


def read_table(path: Path, label_column: str = "label") -> Table:
    name = path.name.lower()
    if name.endswith(".parquet"):
        columns = _query(path, "read_parquet(?, hive_partitioning = false)")
        return _named(list(columns), list(columns.values()), str(path))
    if name.endswith((".xlsx", ".xlsm")):
        return _below_header(_read_sheet(path), str(path), label_column)
    # Strict mode stays on: without it, DuckDB cuts over-long rows short in silence.
    reader = """read_csv(
        ?, all_varchar = true, header = false, null_padding = true, parallel = false,
        quote = '"', escape = '"', comment = '', hive_partitioning = false {}
    )"""
    columns = _query(path, reader.format(""))
    # DuckDB takes the separator that gives most columns, even if that makes the header a title.
    top = [cells[0] for cells in columns.values() if len(cells)]
    if top and not any(top[1:]) and (";" in top[0] or "\t" in top[0]):
        from_top = _query(path, reader.format(", skip = 0"))
        columns = from_top if len(from_top) > 1 else columns
    return _below_header(list(columns.values()), str(path), label_column)


def _query(path: Path, reader: str) -> dict[str, np.ndarray]:
    import duckdb

    offline: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
    }
    try:
        with duckdb.connect(config=offline) as database:
            pattern = glob.escape(str(path.absolute()))
            columns = database.execute(f"FROM {reader}", [pattern]).fetchnumpy()
    except duckdb.Error as error:
        raise InputError(
            f"cannot read {path} as a table ({one_line(error)}); check for an unclosed quote, "
            "an over-long row or mixed line endings, or save it as CSV UTF-8, Parquet or xlsx"
        ) from None
    return {name: _column(np.asanyarray(cells)) for name, cells in columns.items()}


def _read_sheet(path: Path) -> list[np.ndarray]:
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and other things that are not cells.
            sheet = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets[0]
            sheet.reset_dimensions()  # Some programs write a wrong size.
            rows = [row for row in sheet.values if any(cell is not None for cell in row)]
    except Exception as error:  # openpyxl passes on whatever zip and XML readers raise.
        raise InputError(
            f"cannot read {path} as a workbook ({one_line(error)}); save it as xlsx or CSV"
        ) from None
    return [_column(cells) for cells in itertools.zip_longest(*rows)]


def _below_header(columns: list[np.ndarray], origin: str, label_column: str) -> Table:
    """Drops blank rows and the title above the header."""
    filled = sum((cells != "" for cells in columns), np.zeros(1, int))
    rows = np.flatnonzero(filled)
    if len(rows):
        wide = rows[filled[rows] > np.median(filled[rows]) / 2][:_TITLE_ROWS]
        named = (row for row in wide if any(fold(c[row]) == fold(label_column) for c in columns))
        rows = rows[rows >= next(named, wide[0])]
    if not len(rows):
        raise InputError(f"{origin} has no rows of data; it needs a header and a row per example")
    headers, columns = [c[rows[0]] for c in columns], [c[rows[1:]] for c in columns]
    width = max(position for position, header in enumerate(headers, 1) if header)
    for cells in columns[width:]:
        if len(long := np.flatnonzero(cells != "")):
            raise InputError(
                f"{origin}: row {long[0]} (from 0) has more cells than the header, such as "
                f"{cells[long[0]]!r}; name that column, or quote cells that hold the separator"
            )
    return _named(headers, columns, origin)


def _named(headers: list[str], columns: list[np.ndarray], origin: str) -> Table:
    named = [
        (header.strip() or f"Unnamed: {position}", cells)  # As pandas calls it.
        for position, (header, cells) in enumerate(zip(headers, columns, strict=True))
        if header.strip() or any(texts(cells))
    ]
    for header, count in collections.Counter(name for name, _ in named).items():
        if count > 1:
            raise InputError(f"{origin} has {count} columns called {header!r}; rename them")
    return Table(dict(named), origin)
