"""The cells in each kind of table file: CSV, workbook, JSON Lines and Parquet."""

import collections
import contextlib
import csv
import glob
import gzip
import io
import itertools
import json
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import listed, one_line, warn

# What Excel writes in the West. With more to choose from, short files are often misread.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_SEPARATORS = "\t;,|"
_SAMPLED_ROWS = 100
_COVER_ROWS = 10
_ALL_ROWS = "FROM read_parquet(?, hive_partitioning = false)"


def read_text(path: Path) -> str:
    import chardet

    try:
        content = path.read_bytes()
        content = gzip.decompress(content) if path.suffix.lower() == ".gz" else content
        found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
        encoding = str(found["encoding"])
        text = content.decode(encoding)
    except (UnicodeError, LookupError):
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252; save it as CSV UTF-8 or xlsx"
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path} ({one_line(error)})") from None
    if not (encoding.lower().startswith("utf") or text.isascii()):
        warn(f"{path} is read as {encoding}; if its letters look wrong, save it as CSV UTF-8")
    return text.lstrip("\ufeff")


def read_csv(path: Path, is_header: Callable[[list[str]], bool]) -> tuple[list[list[str]], str]:
    """The rows, blank ones too, and the separator. ``is_header`` knows a header when it can."""
    lines = io.StringIO(read_text(path), newline="").readlines()
    limit = csv.field_size_limit(2**31 - 1)  # A cell may hold a whole document.
    try:
        separator = max(_SEPARATORS, key=lambda mark: _fit(_rows(lines, mark), is_header))
        return _checked_rows(lines, separator, path), separator
    finally:
        csv.field_size_limit(limit)


def _rows(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _fit(rows: Iterable[list[str]], is_header: Callable[[list[str]], bool]) -> tuple[float, ...]:
    """How much these rows look like a table: a header, then the same number of cells in each."""
    sample = list(itertools.islice(filter(any, rows), _SAMPLED_ROWS))
    if not sample:
        return ()
    width, count = collections.Counter(len(row) for row in reversed(sample)).most_common(1)[0]
    has_header = any(len(row) > 1 and is_header(row) for row in sample)
    # One column of decimal commas would split into a title above rows of digits.
    is_split = len(sample[0]) == 1 and all(len(r) <= 2 and r[-1].isdigit() for r in sample[1:])
    return has_header, width == 1 or not is_split, width > 1, count / len(sample), width


def _checked_rows(lines: list[str], separator: str, path: Path) -> list[list[str]]:
    """A stray quote would join the rows after it into one cell, or hide that the file was cut."""
    reader, rows, start = _rows(lines, separator), [], 0
    try:
        for row in reader:
            end = reader.line_num
            if end > start + 1 or (end == len(lines) and lines[start].count('"') % 2):
                next(_rows(lines[start:end], separator, strict=True))
            rows.append(list(map(str.strip, row)))
            start = end
    except csv.Error:
        raise InputError(
            f"{path}: line {start + 1} has an unclosed quote; close it, or write a quote inside a "
            'cell as "" and put the cell in quotes'
        ) from None
    return rows


def read_sheet(path: Path) -> list[Sequence[object]]:
    """The rows of the first visible sheet that holds a table."""
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and other things that are not cells.
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = list(filter(_shows_cells, book.worksheets))
            sheets.sort(key=_is_cover)
            rows = _trimmed([_trimmed(row) for row in sheets[0].values]) if sheets else []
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
    return rows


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


def read_json_lines(path: Path) -> list[dict[str, object]]:
    records = []
    for number, line in enumerate(io.StringIO(read_text(path), newline=None), 1):
        try:
            record = json.loads(line) if line.strip() else {}
            problem = None if isinstance(record, dict) else "it has no names"
        except (ValueError, RecursionError) as error:
            problem = getattr(error, "msg", one_line(error))
        if problem:
            raise InputError(
                f"{path}: line {number} is not a JSON object ({problem}); write each example on "
                'one line, as in {"text": "Hello", "label": "greeting"}'
            )
        if line.strip():
            records.append(record)
    return records


@contextlib.contextmanager
def parquet_query(paths: Sequence[Path], query: str = _ALL_ROWS) -> Iterator[Any]:
    """The result of a query about these files, whose ``?`` stands for them."""
    import duckdb

    offline: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
    }
    try:
        with duckdb.connect(config=offline) as database:
            yield database.execute(query, [[glob.escape(str(path.absolute())) for path in paths]])
    except duckdb.Error as error:
        raise InputError(
            f"cannot read {listed(paths, 3)} as Parquet ({one_line(error)}); save it again"
        ) from None


def read_parquet(path: Path) -> dict[str, np.ndarray]:
    """A stored run knows its table by these cells, so each type must keep its form.

    pyarrow gives other forms, and before version 26 refuses a fixed-size list with an empty row.
    """
    with parquet_query([path]) as result:
        return {name: np.asanyarray(cells) for name, cells in result.fetchnumpy().items()}
