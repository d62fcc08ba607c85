"""Reading cells as numbers, whichever decimal mark they have."""

import collections
import dataclasses
import functools
import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from jaxnoise._messages import warn
from jaxnoise.data.tables._table import Table, TypedNumber, fold, texts

# What a spreadsheet shows where a formula failed, in its commonest languages.
ERROR_VALUES = frozenset({
    "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#spill!", "#calc!",
    "#field!", "#blocked!", "#connect!", "#busy!", "#unknown!", "#getting_data", "#error!",
    "#nv", "#wert!", "#bezug!", "#zahl!", "#valeur!", "#nom?", "#nombre!", "#nul!", "#n/d",
    "#¡valor!", "#¡ref!", "#¡div/0!", "#¡num!", "#¿nombre?", "#valor!", "#valore!", "#nome?",
    "#rif!", "#n/b", "#waarde!", "#verw!", "#naam?", "#deel/0!",
})  # fmt: skip
MISSING = ERROR_VALUES | {
    "", "na", "n/a", "nan", "null", "none", "?", "-", ".", "\u2013", "\u2014", "inf", "-inf",
    "infinity", "-infinity",
}  # fmt: skip

_STRAY_SHARE = 0.1  # Up to this share of a numeric column may be something else.
_FEW_VALUES = 20
_TOP_ROWS = 500

_UNITS = re.compile(r"[\s'\u2019$€£¥%]")
_WORD = re.compile(r"[a-df-z]", re.I | re.A)
_PLAIN = re.compile(r"-?[0-9.,]+")
_NO_COMMAS = re.compile(r"[0-9.eE+-]*")
_NUMBER = {
    ".": re.compile(r"[+-]?([1-9]\d{0,2}(,\d{2,3})*,\d{3}|\d+|(?=\.\d))(\.\d*)?(e[+-]?\d+)?", re.I),
    ",": re.compile(r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d+|(?=,\d))(,\d*)?(e[+-]?\d+)?", re.I),
}
_OTHER_MARK = {".": ",", ",": "."}
_ACCOUNTING_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def _bare(cell: str) -> str:
    """Without currency signs and digit-group spaces, and with a plain minus. Empty for words."""
    if _PLAIN.fullmatch(cell):
        return cell
    if _WORD.search(cell):
        return ""
    text = _UNITS.sub("", unicodedata.normalize("NFKC", cell)).replace("\u2212", "-")
    negative = _ACCOUNTING_NEGATIVE.fullmatch(text)
    return f"-{negative[1] or negative[2]}" if negative else text


def _value(cell: str, mark: str) -> float:
    if isinstance(cell, TypedNumber):
        return float(cell)
    text = _bare(cell)
    if not _NUMBER[mark].fullmatch(text):
        return np.nan
    return float(text.replace(_OTHER_MARK[mark], "").replace(mark, "."))


def is_number(cell: str) -> bool:
    return any(number.fullmatch(_bare(cell)) for number in _NUMBER.values())


def as_numbers(cells: np.ndarray, mark: str) -> np.ndarray:
    """float64 by this decimal mark, with NaN for what is not a number."""
    if cells.ndim > 1:
        return np.full(len(cells), np.nan)
    if cells.dtype.kind == "M":
        return np.where(np.isnat(cells), np.nan, cells.astype(np.float64))
    values = _plain_numbers(cells) if mark == "." or cells.dtype != object else None
    if values is None:
        value = functools.lru_cache(maxsize=None, typed=True)(functools.partial(_value, mark=mark))
        values = np.array(list(map(value, cells.tolist())), np.float64)
    return np.where(np.abs(values) <= np.finfo(np.float32).max, values, np.nan)


def _plain_numbers(cells: np.ndarray) -> np.ndarray | None:
    try:
        return cells.astype(np.float64)
    except ValueError:
        return None


def strays(cells: np.ndarray, values: np.ndarray) -> list[str]:
    """The cells that are neither numbers nor empty."""
    folded = map(functools.cache(fold), texts(cells[np.isnan(values)]))
    return [cell for cell in folded if cell not in MISSING]


def is_numeric(cells: np.ndarray, values: np.ndarray) -> bool:
    """Whether nearly all of the filled cells are numbers. ``values`` are what ``Numbers`` read."""
    known = int(np.count_nonzero(~np.isnan(values)))
    filled = known + len(strays(cells, values))
    return cells.dtype != bool and known >= (1 - _STRAY_SHARE) * filled


@dataclasses.dataclass(frozen=True)
class _Evidence:
    """What the cells of one column say about its decimal mark.

    Attributes:
        mark: That of most of the cells that only one mark can read, if there are any.
        unsure: A cell that either mark can read, such as ``1.250``, or else empty.
        firm: Whether ``mark`` rests on more than a few stray cells.
        shared: Whether it says something about the other columns too.
    """

    mark: str | None = None
    unsure: str = ""
    firm: bool = False
    shared: bool = False


def _shows_point(cell: str) -> bool:
    return "." in cell and bool(_NUMBER["."].fullmatch(cell)) and not _EITHER_MARK.fullmatch(cell)


def _evidence(cells: np.ndarray, separator: str) -> _Evidence:
    if cells.dtype != object:
        return _Evidence()
    top = cells[:_TOP_ROWS]
    if separator != ";" and _NO_COMMAS.fullmatch("".join(top)) and any(map(_shows_point, top)):
        return _Evidence(".", firm=True, shared=True)  # The common case, and a quick one.
    if not any(mark in "".join(cells) for mark in _NUMBER):
        return _Evidence()
    shown = {mark: collections.Counter[str]() for mark in _NUMBER}
    unsure, numbers, filled = [], 0, 0
    for cell, count in collections.Counter(cells.tolist()).items():
        text = _bare(cell)
        marks = [mark for mark, number in _NUMBER.items() if number.fullmatch(text)]
        numbers += count * bool(marks)
        filled += count * (bool(marks) or fold(cell) not in MISSING)
        if len(marks) == 1:
            shown[marks[0]][text] += count
        elif _EITHER_MARK.fullmatch(text) and not isinstance(cell, TypedNumber):
            unsure.append(text)
    mark = max(shown, key=lambda mark: shown[mark].total())
    doubt = min(unsure, key=lambda text: "," not in text, default="")
    if not shown[mark]:
        return _Evidence(None, doubt)
    has_groups = any(_OTHER_MARK[mark] in text for text in shown[mark])
    # Decimal points are the rule, except where semicolons separate the cells.
    expected = mark == "." and separator != ";"
    common = shown[mark].total() > _STRAY_SHARE * filled
    # Where commas separate the cells, a few values such as "1,2" are more often lists.
    like_lists = mark == separator and len(shown[mark]) <= _FEW_VALUES
    sure = has_groups or expected or (common and not like_lists)
    firm = sure or (common and mark in doubt)
    return _Evidence(mark, doubt, firm, sure and numbers >= (1 - _STRAY_SHARE) * filled)


class Numbers:
    """Reads a table's columns as numbers.

    ``1.250`` may be a decimal or over a thousand. The rest of its column decides, or else the
    other numeric columns in use, or else the training table, or else the unused numeric columns.

    Args:
        table: The table.
        used: The headers of the columns that are features. By default all are.
    """

    def __init__(self, table: Table, used: Iterable[str] | None = None) -> None:
        self._table = table
        self._evidence = {n: _evidence(c, table.separator) for n, c in table.columns.items()}
        self._mark_of_used = self._common_mark(table.columns if used is None else used)
        self._mark_of_all = self._common_mark(table.columns)

    def _common_mark(self, names: Iterable[str]) -> str | None:
        marks = {self._evidence[name].mark for name in names if self._evidence[name].shared}
        return marks.pop() if len(marks) == 1 else None

    def mark(self, name: str) -> str | None:
        """The decimal mark that the table shows for a column, to be stored for new rows."""
        own = self._evidence[name]
        return own.mark if own.firm else self._mark_of_used

    def read(self, name: str, usual_mark: str | None = None) -> np.ndarray:
        """float64, with NaN for what is not a number. ``usual_mark`` is the training table's."""
        own, cells = self._evidence[name], self._table.columns[name]
        if own.firm or not own.unsure:
            return as_numbers(cells, own.mark or ".")
        hints = list(filter(None, (self._mark_of_used, usual_mark, self._mark_of_all)))
        mark = hints[0] if hints else "," if "," in own.unsure else "."
        possible = {own.mark, *(hints or (".", *self._weak_marks))}
        if possible - {mark, None}:
            reading = "a decimal" if mark in own.unsure else "thousands"
            warn(
                f"{self._table.origin}: {own.unsure} in column {name!r} is read as {reading}, "
                "but could be either; if that is wrong, save the column with a decimal point and "
                "no thousands separator"
            )
        return as_numbers(cells, mark)

    @functools.cached_property
    def _weak_marks(self) -> set[str]:
        """The marks of the numeric columns, also of those that are too doubtful to decide."""
        marks = set()
        for name, own in self._evidence.items():
            cells = self._table.columns[name]
            if own.mark and is_numeric(cells, as_numbers(cells, own.mark)):
                marks.add(own.mark)
        return marks
