"""Finding ids and labels again after a spreadsheet or another system has rewritten them."""

import collections
import decimal
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from jaxnoise._errors import InputError
from jaxnoise._messages import listed, warn

T = TypeVar("T")

_DECIMAL = re.compile(r"[+-]?\d+([.,]\d+)?")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*")


def _form(text: str) -> str | decimal.Decimal:
    """What rewriting keeps: a number's value, and a path's parts."""
    text = unicodedata.normalize("NFC", text.strip())
    if _DECIMAL.fullmatch(text):
        return decimal.Decimal(text.replace(",", "."))
    return text.replace("\\", "/").removeprefix("./")


def _readings(cell: str) -> set[str | decimal.Decimal]:
    """``1,000`` may be one or a thousand."""
    grouped = _THOUSANDS.fullmatch(cell)
    return {_form(cell), _form(cell.replace(grouped[1], "") if grouped else cell)}


def match(
    cells: Sequence[str], known: Iterable[T], spell: Callable[[object], str], noun: str, origin: str
) -> dict[str, T]:
    """The known value that each cell means, for the cells that mean one.

    Args:
        cells: As they stand in the file.
        known: The training set's ids or classes.
        spell: Gives two values one text if they always mean the same.
        noun: What messages call a value.
        origin: What messages call the file.
    """
    exact = {spell(value): value for value in known}
    alike = collections.defaultdict(list)
    for text, value in exact.items():
        alike[_form(text)].append(value)
    written = {cell: spell(cell) for cell in cells}
    options = {
        cell: [value for form in _readings(text) for value in alike.get(form, ())]
        for cell, text in written.items()
    }
    was_rewritten = any(options[cell] and text not in exact for cell, text in written.items())
    kept_zeros = any(re.match(r"0\d", text) for text in written.values())
    found, doubtful = {}, []
    for cell, text in written.items():
        if len(options[cell]) > 1:
            either = " or ".join(sorted(repr(str(value)) for value in options[cell])[:3])
            if was_rewritten:
                raise InputError(
                    f"{origin}: the {noun} {cell!r} could be {either}; write it as in the data "
                    "(in a spreadsheet, import that column as text)"
                )
            if not kept_zeros:
                doubtful.append(f"{cell!r} ({either})")
        if options[cell]:
            found[cell] = exact.get(text, options[cell][0])
    if doubtful:
        warn(
            f"{origin}: each {noun} is taken as written, but a spreadsheet may have dropped zeros "
            f"from {listed(doubtful, 3)}"
        )
    return found
