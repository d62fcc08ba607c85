"""A table from its file, or from several that hold its parts."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed, warn
from jaxnoise.data._schema import LATEST_EDITION
from jaxnoise.data.tables import _parquet
from jaxnoise.data.tables._annotations import rows_of
from jaxnoise.data.tables._delimited import read_delimited
from jaxnoise.data.tables._json import read_records
from jaxnoise.data.tables._places import TableFile, places_in
from jaxnoise.data.tables._table import (
    Table,
    as_column,
    cell_text,
    fold,
    from_records,
    named,
    texts,
)
from jaxnoise.data.tables._text import read_text
from jaxnoise.data.tables._workbook import read_sheet

DELIMITED = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz")
JSON = (".jsonl", ".ndjson", ".jsonl.gz", ".json", ".json.gz")
WORKBOOKS = (".xlsx", ".xlsm")
SUFFIXES = (*DELIMITED, *JSON, *WORKBOOKS, *_parquet.SUFFIXES)
MAX_IMAGE_BYTES = 8 * 2**30  # They are held in memory, still compressed.

_TITLE_ROWS = 20
_IMAGE_STARTS = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"II*\0", b"MM\0*")


def read_table(path: Path, label_column: str = "label", edition: int = LATEST_EDITION) -> Table:
    name = path.name.lower()
    reader = _from_columns if name.endswith(_parquet.SUFFIXES) else _from_grid
    reader = _from_json if name.endswith(JSON) else reader
    return dataclasses.replace(reader(TableFile(path, label_column), edition), edition=edition)


def read_parts(paths: Sequence[Path], label_column: str, edition: int) -> list[Table]:
    is_large = sum(path.stat().st_size for path in paths) > MAX_IMAGE_BYTES
    columnar = paths[0].name.lower().endswith(_parquet.SUFFIXES)
    if is_large and columnar and "binary" in str(_parquet.schema_of(paths[0])[0].types):
        raise InputError(
            f"the Parquet files in {paths[0].parent} are over the limit of {MAX_IMAGE_BYTES >> 30} "
            "GiB for images in tables; save the images as files, in a folder for each class"
        )
    return [read_table(path, label_column, edition) for path in paths]


def stacked(parts: Sequence[Table], origin: str) -> Table:
    """One below the other. Spark leaves parts with no rows."""
    first, *others = parts = [part for part in parts if len(part)] or parts[:1]
    if not others:
        return first
    # Only JSON may leave out a column that is empty throughout.
    names = list(dict.fromkeys(name for part in parts for name in part.columns))
    for part in parts:
        if not part.origin.lower().endswith(JSON) and (lacks := set(names) - set(part.columns)):
            raise InputError(
                f"{part.origin} lacks the columns {listed(sorted(lacks))}, so these files are not "
                "the parts of one table; give one of them"
            )
    columns = {
        name: _joined([part.columns.get(name, np.full(len(part), "", object)) for part in parts])
        for name in names
    }
    rowwise: dict[str, Any] = {
        field: np.concatenate([getattr(part, field) for part in parts])
        for field in ("places", "images")
        if all(getattr(part, field) is not None for part in parts)
    }
    return dataclasses.replace(first, columns=columns, origin=origin, **rowwise)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    if len({(cells.dtype.kind, cells.shape[1:]) for cells in parts}) == 1:
        return np.concatenate(parts)
    if all(cells.ndim == 1 for cells in parts):
        return np.array([*itertools.chain.from_iterable(map(texts, parts))], object)

    def lists(cells: np.ndarray) -> list[Any]:
        if cells.ndim > 1:
            return [None if np.isnan(row).all() else row for row in cells]
        return [getattr(cell, "items", cell or None) for cell in texts(cells)]

    return as_column([*itertools.chain.from_iterable(map(lists, parts))])


def _from_json(file: TableFile, edition: int) -> Table:
    found, origin = read_records(read_text(file.path)), str(file.path)
    records, lines = [member.value for member in found.members], found.lines
    if edition > 1:
        rows = rows_of(records, file.label_column, origin)
        records, lines = [row.cells for row in rows], [lines[row.record] for row in rows]
    places = places_in(dataclasses.replace(file, lines=lines), np.arange(len(records)))
    return dataclasses.replace(from_records(records, origin, edition), places=places)


def _from_columns(file: TableFile, edition: int) -> Table:
    names, columns, class_names = _parquet.read_columns(file.path, edition)
    origin, images = str(file.path), None
    cells: list[Any] = list(columns)
    for position, name in enumerate(names):
        if images is None and (found := _images_in(columns[position], edition)):
            images, cells[position] = np.fromiter(found[0], object), found[1]
        elif name in class_names and edition > 1:
            cells[position] = _parquet.by_name(columns[position], class_names[name], origin)
    table = named(names, [as_column(column, edition) for column in cells], origin)
    places = places_in(dataclasses.replace(file, class_names=class_names), np.arange(len(table)))
    return dataclasses.replace(table, places=places, images=images)


def _images_in(cells: np.ndarray, edition: int) -> tuple[list[bytes], list[Any]] | None:
    """The contents and the names of the image files that a column holds, if it holds any."""
    values = cells.tolist() if cells.dtype == object else []
    first = next(filter(lambda value: value is not None, values), None)
    if isinstance(first, dict) and "bytes" in first:  # Hugging Face's form.
        files = [value or {} for value in values]
        return [bytes(f.get("bytes") or b"") for f in files], [f.get("path") for f in files]
    is_image = isinstance(first, bytes) and (
        first.startswith(_IMAGE_STARTS) or first[8:12] == b"WEBP"
    )
    return ([v or b"" for v in values], [None] * len(values)) if is_image and edition > 1 else None


def names_label(label_column: str) -> Callable[[Sequence[str]], bool]:
    return lambda row: fold(label_column) in (fold(cell) for cell in row if len(cell) < 200)


def _from_grid(file: TableFile, edition: int) -> Table:
    is_header = names_label(file.label_column)
    if file.path.name.lower().endswith(WORKBOOKS):
        rows = [list(map(cell_text, row)) for row in read_sheet(file.path, edition).rows]
        separator, lines = " ", np.arange(len(rows)) + 1
    else:
        rows, starts, separator, _ = read_delimited(read_text(file.path), is_header, edition)
        lines = np.array(starts) + 1
    grid = np.full((len(rows), max(map(len, rows), default=0)), "", object)
    for position, row in enumerate(rows):
        grid[position, : len(row)] = row
    table, headers, kept = _below_header(grid, str(file.path), is_header)
    places = places_in(dataclasses.replace(file, headers=tuple(headers), lines=lines), kept)
    return dataclasses.replace(table, separator=separator, places=places)


def _below_header(
    grid: np.ndarray, origin: str, is_header: Callable[[Sequence[str]], bool]
) -> tuple[Table, list[str], np.ndarray]:
    """Drops blank rows and the title above the header. Also gives the header and the rows kept."""
    filled = np.count_nonzero(grid, axis=1)
    rows = np.flatnonzero(filled)
    if not len(rows):
        raise InputError(f"{origin} has no rows of data; it needs a header and a row per example")
    wide = rows[filled[rows] > np.median(filled[rows]) / 2][:_TITLE_ROWS]
    top = next((row for row in wide if is_header(grid[row].tolist())), wide[0])
    headers, rows = grid[top].tolist(), rows[rows > top]
    width = max(position for position, header in enumerate(headers, 1) if header)
    for cells in grid.T[width:]:
        if len(long := rows[cells[rows] != ""]):
            raise InputError(
                f"{origin}: row {long[0] + 1} of the file has more cells than the header, such as "
                f"{cells[long[0]]!r}; name that column, or quote cells that hold the separator"
            )
    table = named(headers, list(grid[rows].T), origin)
    blank = np.setdiff1d(np.arange(top + 1, rows.max(initial=0)), rows)
    if len(blank) and not table.find("id"):
        warn(
            f"{origin}: left out {counted(len(blank), 'blank row')} (row {listed(blank + 1, 5)} "
            "of the file), and the ids count only the others; add a column 'id' to set your own"
        )
    return table, headers, rows
