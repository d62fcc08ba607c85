"""Rows of a table that are no examples: totals, units, a repeated header, and notes at the end.

A row is totals if it is called so and has no class, or if its numbers are the sums of the others.
A DataFrame without the label column keeps every row, to match the user's own array of labels.
"""

import re

import numpy as np

from jaxnoise.data.tables._numbers import MISSING, as_numbers, is_number
from jaxnoise.data.tables._table import Table, fold, texts

_FEW_ROWS = 5
_NOTE = "a note"
_MEANS = ("average", "mean")
_SUMMARY = re.compile(
    r"((grand|sub)[ -]?)?total(s|e|es)?\b.*|.+ total|(sum|summe|somme|suma|average|mean|count):?"
    r"|(gesamt|zwischen)(summe|ergebnis)?:?|totaal|итого|合計|合计|总计",
    re.IGNORECASE,
)


def extra_rows(table: Table, label: str | None) -> dict[int, str]:
    """What each such row is, by its position. ``label`` is the header of the label column."""
    columns = {name: cells for name, cells in table.columns.items() if cells.ndim == 1}
    if len(columns) < 2:
        return {}
    # Only a grid of text can have these. Totals are also added to tables with typed columns.
    extra = _text_rows(columns, label, len(table)) if table.separator else {}
    last = min((row for row in extra if extra[row] == _NOTE), default=len(table)) - 1
    named = _named_rows(columns, last)
    is_example = np.ones(len(table), bool)
    is_example[[*extra, *named]] = False
    start = 0
    for row in sorted({*named, min(0, last), last} - extra.keys()):
        others = np.flatnonzero(is_example & (np.arange(len(table)) != row))
        section = others[(others >= start) & (others < row)]
        if _is_summary(columns, row, named.get(row), label, (others, section)):
            extra[row], start = "totals", row
    return dict(sorted(extra.items()))


def _text_rows(columns: dict[str, np.ndarray], label: str | None, count: int) -> dict[int, str]:
    extra = dict.fromkeys(repeated_headers(columns), "the header again")
    if count > _FEW_ROWS and _starts_with_units(columns, label):
        extra[0] = "units or descriptions"
    last = count - 1
    while last > 1 and _is_note(columns, last, label):
        extra[last], last = _NOTE, last - 1
    return extra


def repeated_headers(columns: dict[str, np.ndarray]) -> list[int]:
    """As where two files were joined. The second may start with a byte-order mark."""
    named = [name for name in columns if not name.startswith("Unnamed: ")]
    if all(map(is_number, named)):
        return []
    rows = np.flatnonzero(columns[named[-1]] == named[-1]).tolist()
    return [r for r in rows if all(columns[n][r].strip('\ufeff"') == n for n in named)]


def _starts_with_units(columns: dict[str, np.ndarray], label: str | None) -> bool:
    """The first row has words, and no numbers, in the columns of numbers, and it has no class."""
    if any(is_number(cells[0]) for cells in columns.values()):
        return False
    words = sum(
        fold(cells[0]) not in MISSING and all(map(is_number, cells[1 : 1 + _FEW_ROWS]))
        for cells in columns.values()
    )
    if label is None:
        return words > 1
    return words > 0 and not (columns[label][0] and columns[label][0] in columns[label][1:])


def _is_note(columns: dict[str, np.ndarray], row: int, label: str | None) -> bool:
    """Text alone in its row, in a first column that holds labels or numbers."""
    (name, first), *rest = columns.items()
    if any(cells[row] for _, cells in rest) or is_number(first[row]) or first[row] in first[:row]:
        return False
    return name == label or all(map(is_number, first[: max(1, row - _FEW_ROWS)][:100]))


def _named_rows(columns: dict[str, np.ndarray], last: int) -> dict[int, str]:
    """The rows that call themselves a total, and the column where each does."""
    named: dict[int, str] = {}
    for position, (name, cells) in enumerate(columns.items()):
        if cells.dtype != object:
            continue
        start = 0 if position == 0 else max(0, last + 1 - _FEW_ROWS)
        written = texts(cells[start : last + 1])
        words = {c for c in set(written) if len(c) < 40 and _SUMMARY.fullmatch(c)}
        rows = [row for row, cell in enumerate(written, start) if cell in words]
        # A word that is frequent, or at home further up, is a category.
        if words and len(rows) <= 100 and not words.intersection(cells[:start]):
            named |= dict.fromkeys(rows, name)
    return named


def _is_summary(
    columns: dict[str, np.ndarray],
    row: int,
    named_in: str | None,
    label: str | None,
    scopes: tuple[np.ndarray, np.ndarray],
) -> bool:
    """Whether a row sums up all examples or those of its section, which are the two scopes."""
    written = {name: texts(cells[row : row + 1])[0] for name, cells in columns.items()}
    filled = {name: cells for name, cells in columns.items() if written[name] and name != named_in}
    numeric = [name for name in filled if is_number(written[name])]
    words = [name for name in filled if name not in numeric and not _joins_all(filled[name], row)]
    lacks_class = label is not None and (
        label not in filled or filled[label][row] not in filled[label][scopes[0]]
    )
    # One word is allowed if it is new: it may be "total" in a language that we do not know.
    if len(words) > (not named_in) or any(filled[n][row] in filled[n][scopes[0]] for n in words):
        return False
    # Formulas have no value in a workbook that a program wrote, which leaves only the name.
    if named_in is not None and lacks_class and (named_in != label or not numeric):
        return True
    needed = 1 if named_in or (lacks_class and not words) else 2
    is_mean = named_in is not None and fold(columns[named_in][row]).startswith(_MEANS)
    for rows in {len(rows): rows for rows in scopes}.values():
        proofs = 0
        for name in numeric:
            if _is_total(filled[name], row, rows, is_mean, least=2 if named_in else 4):
                proofs += fold(name) != "id" and (name != label or lacks_class)
            elif written[name] not in ("0", str(len(rows))):  # A count proves nothing.
                break
        else:
            if proofs >= needed:
                return True
    return False


def _joins_all(cells: np.ndarray, row: int) -> bool:
    """Whether a cell is what pandas gives as the sum of the texts above it."""
    return (
        cells.dtype == object and len(cells[row]) >= row > 1 and cells[row] == "".join(cells[:row])
    )


def _is_total(cells: np.ndarray, row: int, rows: np.ndarray, is_mean: bool, least: int) -> bool:
    """Whether a cell is the sum or the mean of at least so many others that are not zero."""
    for mark in ".," if cells.dtype == object and "," in "".join(cells) else ".":
        values = np.nan_to_num(as_numbers(cells[[*rows.tolist(), row]], mark))
        total = values[:-1].sum() / (max(1, len(rows)) if is_mean else 1)
        # The cells may be shown with fewer digits than were summed.
        if np.count_nonzero(values[:-1]) >= least and np.isclose(total, values[-1], rtol=2e-3):
            return True
    return False
