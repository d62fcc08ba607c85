"""The cells of a workbook's table."""

import itertools
import re
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxnoise._errors import InputError
from jaxnoise._messages import listed, one_line, warn

_COVER_ROWS = 10
_PADDED = re.compile("00+")


class Merge(NamedTuple):
    """Cells of one column that show one value. Rows and columns count from 0."""

    ref: str
    column: int
    rows: range


class Sheet(NamedTuple):
    rows: list[list[Any]]
    title: str = ""
    member: str = ""  # Its name in the archive that a workbook is.
    merges: Sequence[Merge] = ()


def read_sheet(path: Path, edition: int) -> Sheet:
    """The first visible sheet that holds a table."""
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and other things that are not cells.
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = list(filter(_shows_cells, book.worksheets))
            sheets.sort(key=_is_cover)
            sheet = _read(sheets[0], path, edition) if sheets else Sheet([])
    except Exception as error:  # openpyxl passes on whatever zip and XML readers raise.
        raise InputError(
            f"cannot read {path} as a workbook ({one_line(error)}); save it as xlsx or CSV"
        ) from None
    if len(sheets) > 1:
        warn(
            f"{path}: read the sheet {sheets[0].title!r} and left out "
            f"{listed([repr(sheet.title) for sheet in sheets[1:]])}; to read another, move it to "
            "the front"
        )
    return sheet


def _read(sheet: Any, path: Path, edition: int) -> Sheet:
    if edition == 1:
        return Sheet(_trimmed([_trimmed(row) for row in sheet.values]))
    rows = _trimmed([_trimmed(list(map(_shown, row))) for row in sheet.rows])
    member = sheet._worksheet_path  # Read-only sheets tell neither this nor their merged cells.
    with zipfile.ZipFile(path) as archive:
        merges = _merges(archive.read(member), rows)
    for merge in merges:
        for row in merge.rows[1:]:
            rows[row] += [None] * (merge.column + 1 - len(rows[row]))
            rows[row][merge.column] = rows[merge.rows[0]][merge.column]
    return Sheet(rows, sheet.title, member, merges)


def _shown(cell: Any) -> Any:
    """With the format ``0000``, the number 7 is the code 0007."""
    if type(cell.value) is int and cell.value >= 0 and _PADDED.fullmatch(cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value


def _merges(xml: bytes, rows: list[list[Any]]) -> list[Merge]:
    """Those that stand beside other cells in every row. A tall title does not."""
    from openpyxl.utils import range_boundaries

    merges = []
    for ref in map(bytes.decode, re.findall(rb'<(?:\w+:)?mergeCell ref="([A-Z0-9:]+)"', xml)):
        left, top, right, bottom = range_boundaries(ref)
        below = range(top - 1, min(bottom, len(rows)))
        if left == right and len(below) > 1 and all(rows[row] for row in below):
            merges += [Merge(ref, left - 1, below)] * (len(rows[top - 1]) >= left)
    return merges


def _trimmed(items: Sequence[Any]) -> list[Any]:
    """Without the empty cells or rows at the end. Formatting alone can add a million."""
    end = max((n for n, item in enumerate(items, 1) if item not in (None, [])), default=0)
    return list(items[:end])


def _shows_cells(sheet: Any) -> bool:
    sheet.reset_dimensions()  # Some programs write a wrong size.
    cells = itertools.chain.from_iterable(sheet.values)
    return sheet.sheet_state == "visible" and any(cell is not None for cell in cells)


def _is_cover(sheet: Any) -> bool:
    """Whether a sheet has only a few lines of text, as a title page has."""
    widths = (sum(cell is not None for cell in row) for row in sheet.values)
    top = list(itertools.islice(filter(None, widths), _COVER_ROWS + 1))
    return len(top) <= _COVER_ROWS and max(top) == 1
