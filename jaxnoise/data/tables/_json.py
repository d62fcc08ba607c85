"""The records in a JSON array or in JSON Lines, and where each stands in the text."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from jaxnoise._errors import InputError
from jaxnoise._messages import one_line
from jaxnoise.data.tables._text import TextFile

_SPACE = re.compile(r"[\s\ufeff]*")  # Files that were joined have a byte-order mark inside.
_EXAMPLE = '{"text": "Hello", "label": "greeting"}'
_decode = json.JSONDecoder().raw_decode


class Member(NamedTuple):
    """A value, and the part of the text that spells it."""

    key: str | int
    value: Any
    start: int
    stop: int


class Records(NamedTuple):
    members: list[Member]
    lines: list[int]  # Where each starts, from 1.
    in_array: bool


def read_records(file: TextFile) -> Records:
    """The array may also be the one list of records in an object, as in ``{"data": [...]}``."""
    text = file.text
    try:
        found, in_array = list(_in_a_row(text)), False
        if len(found) == 1 and (array := _array_in(text, found[0])):
            found, in_array = list(members(text, array.start)), True
    except (ValueError, RecursionError) as error:
        problem = getattr(error, "msg", one_line(error))
        raise _refusal(file, _lines_at(text, [getattr(error, "pos", 0)])[0], problem) from None
    lines = _lines_at(text, [member.start for member in found])
    for member, line in zip(found, lines, strict=True):
        if not isinstance(member.value, dict):
            raise _refusal(file, line, "it has no names")
    is_lone = len(found) == 1 and not in_array and ".json" in file.path.suffixes[-2:]
    if is_lone and all(isinstance(value, dict | list) for value in found[0].value.values()):
        raise InputError(
            f"{file.path} holds one object, and not a record for each example; save a list of "
            'them, as pandas does with orient="records"'
        )
    return Records(found, lines, in_array)


def _refusal(file: TextFile, line: int, problem: str) -> InputError:
    return InputError(
        f"{file.path}: line {line} is not a JSON object ({problem}); write one for each example, "
        f"as in {_EXAMPLE}"
    )


def _in_a_row(text: str) -> Iterator[Member]:
    start = _skip(text, 0)
    while start < len(text):
        try:
            value, stop = _decode(text, start)
        except json.JSONDecodeError as error:
            # A record that was cut short is found out only on the next line.
            if re.match(r'\{ *"', text[start : start + 80]) and _starts_a_line(text, error.pos):
                error.pos = start
            raise
        yield Member("", value, start, stop)
        start = _skip(text, stop)


def _starts_a_line(text: str, at: int) -> bool:
    return at == len(text) or text[at - 1] in "\r\n"


def _array_in(text: str, whole: Member) -> Member | None:
    if isinstance(whole.value, list):
        return whole
    if not isinstance(whole.value, dict):
        return None
    lists = [
        key
        for key, value in whole.value.items()
        if isinstance(value, list) and len(value) > 1 and all(isinstance(v, dict) for v in value)
    ]
    # One record of an annotation tool has such lists too, beside its text.
    if len(lists) != 1 or not {"text", "annotations", "answer"}.isdisjoint(whole.value):
        return None
    return next(member for member in members(text, whole.start) if member.key == lists[0])


def members(text: str, start: int) -> Iterator[Member]:
    """Of the valid object or array that starts there."""
    is_object, at = text[start] == "{", _skip(text, start + 1)
    key: str | int = -1
    while text[at] not in "]}":
        if is_object:
            key, at = _decode(text, at)
            at = _skip(text, _skip(text, at) + 1)
        else:
            key = int(key) + 1
        value, stop = _decode(text, at)
        yield Member(key, value, at, stop)
        at = _skip(text, stop)
        at = _skip(text, at + 1) if text[at] == "," else at


def _skip(text: str, at: int) -> int:
    return _SPACE.match(text, at).end()  # type: ignore[union-attr]


def _lines_at(text: str, offsets: list[int]) -> list[int]:
    ending = "\n" if "\n" in text else "\r"
    lines, line, last = [], 1, 0
    for offset in offsets:
        line, last = line + text.count(ending, last, offset), offset
        lines.append(line)
    return lines
