"""The cells of a CSV or TSV, and how the file separates and quotes them."""

import collections
import contextlib
import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from jaxnoise._errors import InputError
from jaxnoise.data.tables._text import TextFile

_SEPARATORS = "\t;,|"
_SAMPLED_ROWS = 100

# How a quote is written inside a cell: as Excel does, as Spark does, or as any other letter.
Quotes = Literal['""', '\\"', '"']


class Delimited(NamedTuple):
    rows: list[list[str]]  # Blank ones too.
    starts: list[int]  # The line where each row starts, from 0, and then the number of lines.
    separator: str
    quotes: Quotes


def read_delimited(
    file: TextFile, is_header: Callable[[list[str]], bool], edition: int
) -> Delimited:
    """``is_header`` knows a header when it can."""
    lines = file.lines
    with _long_cells():
        separator = max(_SEPARATORS, key=lambda mark: _fit(_rows(lines, mark), is_header))
        quotes = _quotes(lines, separator) if edition > 1 and '"' in file.text else '""'
        if quotes == '"':
            rows = [list(map(str.strip, line.split(separator))) for line in lines]
            return Delimited(rows, list(range(len(lines) + 1)), separator, quotes)
        lines = list(map(doubled, lines)) if quotes == '\\"' else lines
        return Delimited(*_checked_rows(lines, separator, file.path), separator, quotes)


def doubled(text: str) -> str:
    """Spark's quotes as Excel's, with every other letter in its place."""
    return re.sub(r'\\[\\"]', lambda found: found[0].replace('\\"', '""'), text)


@contextlib.contextmanager
def _long_cells() -> Iterator[None]:
    limit = csv.field_size_limit(2**31 - 1)  # A cell may hold a whole document.
    try:
        yield
    finally:
        csv.field_size_limit(limit)


def _rows(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _quotes(lines: list[str], separator: str) -> Quotes:
    """The usual way, unless the file breaks its rules and keeps those of another."""
    tabs = [line.count("\t") for line in lines if line.strip()]
    if separator == "\t" and len(set(tabs)) == 1:  # Each line is a whole row.
        if _strict_rows(lines, separator) == len(lines):
            return '""'
        return '\\"' if _strict_rows(map(doubled, lines), separator) == len(lines) else '"'
    if not any('\\"' in line for line in lines) or _strict_rows(lines, separator):
        return '""'
    return '\\"' if _strict_rows(map(doubled, lines), separator) else '""'


def _strict_rows(lines: Iterable[str], separator: str) -> int:
    """How many rows there are, or 0 if a quote is out of place."""
    try:
        return sum(1 for _ in _rows(lines, separator, strict=True))
    except csv.Error:
        return 0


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


def _checked_rows(
    lines: list[str], separator: str, path: Path
) -> tuple[list[list[str]], list[int]]:
    """A stray quote would join the rows after it into one cell, or hide that the file was cut."""
    reader, rows, starts = _rows(lines, separator), [], [0]
    try:
        for row in reader:
            start, end = starts[-1], reader.line_num
            if end > start + 1 or (end == len(lines) and lines[start].count('"') % 2):
                next(_rows(lines[start:end], separator, strict=True))
            rows.append(list(map(str.strip, row)))
            starts.append(end)
    except csv.Error:
        raise InputError(
            f"{path}: line {starts[-1] + 1} has an unclosed quote; close it, or write a quote "
            'inside a cell as "" and put the cell in quotes'
        ) from None
    return rows, starts
