"""A label as its column writes labels: as a code, a number, a list, or text that spells a list."""

import dataclasses
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from jaxnoise._errors import InputError
from jaxnoise._messages import listed
from jaxnoise.data.labels._classes import spelling
from jaxnoise.data.labels._label_set import LabelSet, in_order, items_in
from jaxnoise.data.labels._sets import NO_SEPARATOR

_SAMPLED = 2000


def is_empty(cell: Any) -> bool:
    return cell is None or cell != cell or (isinstance(cell, str) and not cell.strip())


def items_of(cell: Any) -> list[Any] | None:
    if isinstance(cell, dict):
        return cell.get("choices")
    return cell if isinstance(cell, list) else items_in(cell) if isinstance(cell, str) else None


@dataclasses.dataclass(frozen=True)
class Style:
    """How a column writes its labels.

    Attributes:
        origin: What messages call the column.
        like: A filled cell, if possible one with several labels.
        item: One label of a filled cell.
        spelled: Each label that the column has, as it has it, by ``spelling``.
        names: The name of each code, if it holds codes.
        separator: Between the labels in a cell, with any spaces that the column has there.
        is_matrix: Whether its lists have a 0 or a 1 for each class.
        is_typed: Whether it can hold only values of one type.
    """

    origin: str
    like: Any = ""
    item: Any = ""
    spelled: dict[str, Any] = dataclasses.field(default_factory=dict)
    names: Sequence[str] = ()
    separator: str | None = None
    is_matrix: bool = False
    is_typed: bool = False

    @classmethod
    def of(cls, origin: str, cells: Iterable[Any], **known: Any) -> "Style":
        filled = [
            cell for _, cell in zip(range(_SAMPLED), cells, strict=False) if not is_empty(cell)
        ]
        style = cls(origin, **known)
        if not filled:
            return style
        lists = [style._items(cell) for cell in filled]
        like = max(zip(filled, lists, strict=True), key=lambda pair: len(pair[1]))[0]
        items = [item for found in lists for item in found if not is_empty(item)]
        spaced = style.splits and re.search(rf"\s*{re.escape(style.splits)}\s*", str(like))
        are_flags = all(item in (0, 1) for item in items) and len(set(map(len, lists))) == 1
        return dataclasses.replace(
            style,
            like=like,
            item=max(items, key=lambda item: isinstance(item, str), default=""),
            spelled={spelling(item): item for item in reversed(items)},
            separator=spaced[0] if spaced else style.separator,
            is_matrix=are_flags and len(lists[0]) > 1 and not style.names and not style.splits,
        )

    @property
    def splits(self) -> str | None:
        return None if self.separator == NO_SEPARATOR else self.separator

    def _items(self, cell: Any) -> list[Any]:
        if self.separator != NO_SEPARATOR and (items := items_of(cell)) is not None:
            return items
        if self.splits and isinstance(cell, str):
            return [part.strip() for part in cell.split(self.splits.strip() or self.splits)]
        return [cell]

    def cell(self, label: Any, old: Any) -> Any:
        """What stands for a class or a set of them, in the place of ``old``."""
        wanted = in_order(label) if isinstance(label, LabelSet) else [label]
        if self.is_matrix:
            return self._list(self._flags(wanted), old)
        had = [spelling(item) for item in ([] if is_empty(old) else self._items(old))]
        items = sorted(map(self.one, wanted), key=lambda x: [*had, spelling(x)].index(spelling(x)))
        if self._writes_a_list(label, len(items)):
            return self._list(items, old)
        if isinstance(label, LabelSet) and len(items) != 1:
            return self.splits.join(map(str, items)) if self.splits else str(label)
        return items[0]

    def _writes_a_list(self, label: Any, count: int) -> bool:
        if self.separator == NO_SEPARATOR or items_of(self.like) is None:
            return False
        if not isinstance(self.like, str):
            return True
        if not isinstance(label, LabelSet) and len(items_of(self.like) or ()) > 1:
            return False  # The name of a range, as in "[0, 10]".
        return count != 1 or not self.like.startswith('{"choices"')  # As in Label Studio's CSV.

    def with_item(self, old: Any, position: int, label: Any, length: int) -> Any:
        """A sentence's tags, with another in this place."""
        items = list(items_of(old) or [None] * length)
        items[position] = self.one(label)
        return self._list(items, old)

    def one(self, label: Any) -> Any:
        if self.names:
            codes = {spelling(name): code for code, name in enumerate(self.names)}
            if (code := codes.get(spelling(label))) is None:
                raise InputError(
                    f"{self.origin} holds codes, and has none for {label!r} (only for "
                    f"{listed(list(map(repr, self.names)))}); use one of those, or add the class"
                )
            return code
        if (known := self.spelled.get(spelling(label))) is not None:
            return known
        if isinstance(self.item, str | bytes):
            return str(label) if isinstance(self.item, str) else str(label).encode()
        try:
            value = json.loads(spelling(label))
        except ValueError:
            value = None
        if isinstance(value, int | float) and type(self.item)(value) == value:
            return type(self.item)(value)
        if self.is_typed:
            raise InputError(
                f"{self.origin} holds values such as {self.item!r}, so it cannot hold {label!r}; "
                "use a label of that type, or change the column's"
            )
        return value if isinstance(value, int | float) else label

    def _flags(self, labels: list[Any]) -> list[Any]:
        classes = range(len(self._items(self.like)))
        if strangers := [label for label in labels if label not in classes]:
            raise InputError(
                f"{self.origin} has a 0 or a 1 for each of {len(classes)} classes, so it cannot "
                f"hold {strangers[0]!r}; add a place for it first"
            )
        return [type(self.item)(number in labels) for number in classes]

    def _list(self, items: list[Any], old: Any) -> Any:
        if isinstance(self.like, list):
            return items
        if isinstance(self.like, dict):
            return (old if isinstance(old, dict) else {}) | {"choices": items}
        return _spelled_list(items, self.like)


def _spelled_list(items: list[Any], like: str) -> str:
    """As JSON, or as pandas writes a list or an array."""
    if like.startswith('{"choices"'):
        return json.dumps({"choices": items}, ensure_ascii="\\u" in like)
    if not items:
        return "[]"
    bare = re.sub(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", "x", like)
    between = next(iter(re.findall(r", ?|(?<=[\w.]) (?=\S)", bare)), ", ")
    spelled = [
        repr(item) if like[1:2] == "'" else json.dumps(item, ensure_ascii="\\u" in like)
        for item in items
    ]
    return like[0] + between.join(spelled) + like[-1]
