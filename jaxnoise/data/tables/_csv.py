"""Writing CSV files that are safe to open in a spreadsheet."""

import csv
import io
import os
import re
from collections.abc import Iterable

from jaxnoise._files import write_output

# Leading apostrophes count too, or "'=1" and a guarded "=1" would read back alike.
_FORMULA = re.compile(r"['\s]*[=+\-@\t\r]")
# A number, or signs alone, runs nothing. Left as it is, it still joins with the user's table.
_HARMLESS = re.compile(r"[+-]?([0-9]+([.,][0-9]+)*|[.,][0-9]+)(e[+-]?[0-9]+)?%?|[+-][+/-]*", re.I)


def guard(cell: object) -> object:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    is_risky = isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell)
    return f"'{cell}" if is_risky else cell


def unguard(cell: object) -> object:
    """The inverse of ``guard``."""
    if isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell, 1):
        return cell[1:]
    return cell


def write_csv(
    path: str | os.PathLike[str], header: Iterable[str], rows: Iterable[Iterable[object]]
) -> None:
    """Writes a table atomically. Text is guarded, numbers stay numbers, None is empty."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(map(guard, header))
    writer.writerows(map(guard, row) for row in rows)
    text = buffer.getvalue()
    # Excel needs the byte-order mark to see UTF-8, but it trips plain readers: add it only if due.
    encoding = "ascii" if text.isascii() else "utf-8-sig"
    write_output(path, text.encode(encoding, errors="backslashreplace"))
