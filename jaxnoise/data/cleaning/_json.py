"""Changing values in JSON or JSON Lines, and no other byte."""

import functools
import json
import operator
import re
from typing import Any

from jaxnoise._errors import InputError
from jaxnoise.data.tables._annotations import VERDICT, Way, rows_of
from jaxnoise.data.tables._json import members, read_records
from jaxnoise.data.tables._places import TableFile
from jaxnoise.data.tables._text import read_text

_REST_OF_LINE = re.compile(r"[ \t]*(\r\n|\r|\n)?")


class JsonEditor:
    def __init__(self, file: TableFile) -> None:
        self._file, self._source = file, read_text(file.path, quietly=True)
        self._members, self._lines, self._in_array = read_records(self._source)
        records = [member.value for member in self._members]
        self._rows = rows_of(records, file.label_column, str(file.path))
        self._edited: dict[int, str] = {}
        text = self._source.text
        self._escapes = text.isascii() and "\\u" in text
        self._signs = (", ", ": ") if '": ' in text[:1000] else (",", ":")

    def _way(self, record: int, column: str) -> Way | None:
        row = self._rows[record]
        if row.way != () and column == self._file.label_column:
            return row.way
        return (next((key for key in row.cells if key.strip() == column), column),)

    def _text(self, number: int) -> str:
        member = self._members[number]
        return self._edited.get(number) or self._source.text[member.start : member.stop]

    def get(self, record: int, column: str) -> Any:
        number, way = self._rows[record].record, self._way(record, column)
        whole = json.loads(self._edited[number]) if number in self._edited else None
        if way is None:
            return None
        parent = functools.reduce(operator.getitem, way[:-1], whole or self._members[number].value)
        return parent.get(way[-1])

    def set(self, record: int, column: str, value: Any) -> None:
        row = self._rows[record]
        if (way := self._way(record, column)) is None:
            raise InputError(
                f"{self._file.path}: the task on line {self._lines[row.record]} has no annotation "
                "to change; label it in Label Studio, or leave it out of the decisions"
            )
        text = self._with(self._text(row.record), way, value)
        self._edited[row.record] = self._with(text, (VERDICT,), "accept") if row.is_judged else text

    def _with(self, text: str, way: Way, value: Any) -> str:
        def spelled(value: Any) -> str:
            return json.dumps(value, ensure_ascii=self._escapes, separators=self._signs)

        start = 0
        for key in way:
            siblings = list(members(text, start))
            if not (found := [member for member in siblings if member.key == key]):
                at = siblings[-1].stop if siblings else start + 1
                pair = spelled(key) + self._signs[1] + spelled(value)
                return text[:at] + self._signs[0] * bool(siblings) + pair + text[at:]
            _, old, start, stop = found[-1]
        if isinstance(old, list) and isinstance(value, list) and len(old) == len(value):
            # Item by item, so that a list which is laid out over several lines stays so.
            for item, new in reversed(list(zip(members(text, start), value, strict=True))):
                if item.value != new:
                    text = text[: item.start] + spelled(new) + text[item.stop :]
            return text
        return text[:start] + spelled(value) + text[stop:]

    def without(self, records: frozenset[int]) -> bytes:
        text, found = self._source.text, self._members
        gone = {self._rows[record].record for record in records}
        last = max(set(range(len(found))) - gone, default=-1)
        parts = [text[: found[0].start]]
        for number, member in enumerate(found):
            is_end = number == len(found) - 1
            after = text[member.stop : None if is_end else found[number + 1].start]
            if self._in_array:  # The comma goes with its record, and the bracket stays.
                parts += [self._text(number), after * (number < last)] * (number not in gone)
                parts += [after] * is_end
            elif number in gone:
                parts.append(after[_REST_OF_LINE.match(after).end() :])  # type: ignore[union-attr]
            else:
                parts += [self._text(number), after]
        return self._source.encode("".join(parts))
