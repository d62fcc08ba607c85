"""Changing cells of a workbook in its XML.

openpyxl would save it without its charts, and without the values that its formulas last gave.
"""

import bisect
import collections
import html
import io
import re
import warnings
import zipfile
from typing import Any

from jaxnoise._errors import DataWarning
from jaxnoise._messages import warn
from jaxnoise.data._schema import LATEST_EDITION
from jaxnoise.data.tables._places import TableFile
from jaxnoise.data.tables._workbook import read_sheet

_BOOK, _CHAIN = "xl/workbook.xml", "xl/calcChain.xml"
_FORMULA = re.compile(r"<((?:\w+:)?f)\b([^>]*?)(?:/>|>(.*?)</\1>)", re.S)
_TIED_TO_ROWS = re.compile(r"<(\w+:)?(f|drawing|legacyDrawing|hyperlink)\b")
_RANGES = re.compile(r'\b((?:sq)?ref)="([^"]*)"')
_RANGE = re.compile(r"(\$?[A-Z]+\$?)(\d+)(?:(:\$?[A-Z]+\$?)(\d+))?")


def _element(name: str) -> re.Pattern[str]:
    """Its groups are the prefix of its namespace, its attributes and its content."""
    return re.compile(rf"<((?:\w+:)?){name}\b([^>]*?)(?:/>|>(.*?)</\1{name}>)", re.S)


_ROW, _CELL = _element("row"), _element("c")


def _attribute(attributes: str, name: str) -> str:
    return next(iter(re.findall(rf'\b{name}="([^"]*)"', attributes)), "")


class WorkbookEditor:
    def __init__(self, file: TableFile) -> None:
        with warnings.catch_warnings(action="ignore", category=DataWarning):  # They were given.
            self._file, self._sheet = file, read_sheet(file.path, LATEST_EDITION)
        self._new: dict[int, dict[int, Any]] = collections.defaultdict(dict)

    def get(self, record: int, column: str) -> Any:
        cells, at = self._sheet.rows[record], self._file.position_of(column)
        return self._new.get(record, {}).get(at, cells[at] if at < len(cells) else None)

    def set(self, record: int, column: str, value: Any) -> None:
        self._new[record][self._file.position_of(column)] = value

    def without(self, records: frozenset[int]) -> bytes:
        with zipfile.ZipFile(self._file.path) as archive:
            parts = {member.filename: archive.read(member) for member in archive.infolist()}
        xml = self._unmerged(_without_shared_formulas(parts[self._sheet.member].decode()), records)
        closes_up = bool(records) and not self._is_referred_to(xml, parts)
        if records and not closes_up:
            warn(
                f"{self._file.path}: formulas, links or pictures refer to the rows of the sheet "
                f"{self._sheet.title!r}, so the removed rows are left empty; delete them in Excel"
            )
        shift = _Shift(sorted(records) if closes_up else [])
        parts[self._sheet.member] = shift.ranges(self._rows(xml, records, shift)).encode()
        for name in self._tables(parts):
            parts[name] = shift.ranges(parts[name].decode()).encode()
        _ask_to_recalculate(parts)
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in parts.items():
                archive.writestr(name, content)
        return buffer.getvalue()

    def _unmerged(self, xml: str, records: frozenset[int]) -> str:
        """Rows that shared a cell each get their own, if one of them changes."""
        for ref, column, rows in self._sheet.merges:
            if any(row in records or column in self._new.get(row, ()) for row in rows):
                xml = re.sub(rf'<(\w+:)?mergeCell ref="{ref}"[^>]*/>', "", xml)
                for row in rows:
                    self._new[row].setdefault(column, self._sheet.rows[row][column])
        xml = re.sub(r"(<(?:\w+:)?mergeCells)\b[^>]*(?<!/)>", r"\1>", xml)  # Without their count.
        return re.sub(r"<((?:\w+:)?mergeCells)>\s*</\1>", "", xml)

    def _is_referred_to(self, xml: str, parts: dict[str, bytes]) -> bool:
        """Whether anything would point at other cells once the rows had moved up."""
        title = re.escape(html.escape(self._sheet.title, quote=False).replace("'", "''"))
        mention = re.compile(rf"""{title}('|&apos;)?!|sheet="{title}\"""".encode())
        # A filter's range is kept under a name too, which Excel makes anew.
        book = re.sub(rb"_FilterDatabase[^<]*", b"", parts.get(_BOOK, b""))
        others = (part for name, part in (parts | {_BOOK: book}).items() if "Strings" not in name)
        return bool(_TIED_TO_ROWS.search(xml)) or any(map(mention.search, others))

    def _tables(self, parts: dict[str, bytes]) -> list[str]:
        folder, _, name = self._sheet.member.rpartition("/")
        links = parts.get(f"{folder}/_rels/{name}.rels", b"").decode()
        return [f"xl/{found}" for found in re.findall(r'(tables/[^"/]+\.xml)"', links)]

    def _rows(self, xml: str, records: frozenset[int], shift: "_Shift") -> str:
        number = 0

        def edited(row: re.Match[str]) -> str:
            nonlocal number
            prefix, attributes, cells = row.groups("")
            number = int(float(_attribute(attributes, "r") or number + 1))
            if number - 1 in records:
                return ""
            if number - 1 in self._new:
                cells = _with_values(cells, number, self._new[number - 1], prefix)
            moved = shift.row(number)
            cells = re.sub(rf'(<{prefix}c\b[^>]*?\br="[A-Z]+)\d+', rf"\g<1>{moved}", cells)
            attributes = re.sub(r'\s(r|spans)="[^"]*"', "", attributes)
            return f'<{prefix}row r="{moved}"{attributes}>{cells}</{prefix}row>'

        return _ROW.sub(edited, xml)


class _Shift:
    """Where rows come to stand once these records are deleted. Rows count from 1."""

    def __init__(self, records: list[int]) -> None:
        self._records = records

    def row(self, number: int) -> int:
        """For a deleted row, the one that takes its place."""
        return number - bisect.bisect_left(self._records, number - 1)

    def ranges(self, xml: str) -> str:
        def one(found: re.Match[str]) -> str:
            top = self.row(int(found[2]))
            bottom = found[3] and max(top, self.row(int(found[4]) + 1) - 1)
            return f"{found[1]}{top}{found[3]}{bottom}" if bottom else f"{found[1]}{top}"

        return _RANGES.sub(lambda found: f'{found[1]}="{_RANGE.sub(one, found[2])}"', xml)


def _with_values(xml: str, row: int, values: dict[int, Any], prefix: str) -> str:
    from openpyxl.utils import column_index_from_string, get_column_letter

    cells, styles, column = {}, {}, -1
    for cell in _CELL.finditer(xml):
        letters = _attribute(cell[2], "r").rstrip("0123456789")
        column = column_index_from_string(letters) - 1 if letters else column + 1
        cells[column], styles[column] = cell[0], _attribute(cell[2], "s")
    for column, value in values.items():
        kind, content = _stored(value, prefix)
        style = f' s="{styles[column]}"' if styles.get(column) else ""
        ref = f"{get_column_letter(column + 1)}{row}"
        cells[column] = f'<{prefix}c r="{ref}"{style} t="{kind}">{content}</{prefix}c>'
    return "".join(cells[column] for column in sorted(cells))


def _stored(value: Any, prefix: str) -> tuple[str, str]:
    """A cell's type and content. Text stays text, even if it starts like a formula."""
    if isinstance(value, int | float):
        return "b" if isinstance(value, bool) else "n", f"<{prefix}v>{value + 0}</{prefix}v>"
    if value is None:
        return "n", ""
    if hasattr(value, "isoformat"):
        return "d", f"<{prefix}v>{value.isoformat()}</{prefix}v>"
    text = html.escape(re.sub(r"[\0-\b\v\f\x0e-\x1f]", "", str(value)), quote=False)
    return "inlineStr", f"<{prefix}is><{prefix}t>{text}</{prefix}t></{prefix}is>"


def _without_shared_formulas(xml: str) -> str:
    """A formula that was filled down is stored in its first cell alone, which may be removed."""
    from openpyxl.formula.translate import Translator

    first: dict[str, Any] = {}

    def own(cell: re.Match[str]) -> str:
        formula = _FORMULA.search(cell[0])
        if not formula or _attribute(formula[2], "t") != "shared":
            return cell[0]
        key, ref = _attribute(formula[2], "si"), _attribute(cell[2], "r")
        if formula[3]:
            first[key] = Translator(f"={html.unescape(formula[3])}", ref)
        text = html.escape(first[key].translate_formula(ref)[1:], quote=False)
        return cell[0].replace(formula[0], f"<{formula[1]}>{text}</{formula[1]}>")

    return _CELL.sub(own, xml) if 't="shared"' in xml else xml


def _ask_to_recalculate(parts: dict[str, bytes]) -> None:
    """Formulas may count the labels. Excel lists them anew if its list of them is missing."""
    if parts.pop(_CHAIN, None) is not None:
        for name in {"[Content_Types].xml", "xl/_rels/workbook.xml.rels"} & parts.keys():
            parts[name] = re.sub(rb"<[^>]*calcChain[^>]*>", b"", parts[name])
    if _BOOK in parts and b"fullCalcOnLoad" not in parts[_BOOK]:
        parts[_BOOK] = re.sub(rb"(<(\w+:)?calcPr)\b", rb'\1 fullCalcOnLoad="1"', parts[_BOOK])
