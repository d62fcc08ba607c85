"""The label of an example that has several, and the forms in which people write it."""

import ast
import contextlib
import json
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.data._schema import Label

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ITEM = re.compile(rf"{_QUOTED}|-?\d+(?:\.0*)?")
# JSON, and what pandas writes for a list, a set, a tuple or an array.
_LIST = re.compile(rf"[\[({{]\s*(?:(?:{_ITEM.pattern})(?:\s*,\s*|\s+|(?=[\])}}])))*[\])}}]")


class LabelSet(frozenset[Label]):
    """Names that all apply to one example. As text it is a sorted JSON list."""

    __slots__ = ()

    def __str__(self) -> str:
        return json.dumps(in_order(self), ensure_ascii=False)

    __repr__ = __str__


def in_order(labels: Any) -> list[Label]:
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


def names_in(labels: Iterable[Any]) -> set[Any]:
    """The classes among these labels, whether each is one or a set of them."""
    return {name for x in labels for name in (x if isinstance(x, LabelSet) else [x])} - {None}


def items_in(text: str) -> list[Any] | None:
    """The items of a list that a cell spells out, or None if it is other text."""
    with contextlib.suppress(ValueError, RecursionError):
        found = json.loads(text) if text[:1] in "[{" else None
        # Label Studio writes the second form where several classes were chosen.
        found = found.get("choices") if isinstance(found, dict) else found
        if isinstance(found, list) and all(isinstance(item, str | int | float) for item in found):
            return found
    if _LIST.fullmatch(text):
        with contextlib.suppress(ValueError, SyntaxError):
            return [ast.literal_eval(item) for item in _ITEM.findall(text)]
    return None


def rows_of_matrix(matrix: np.ndarray, names: Any, origin: str) -> list[list[Any] | None]:
    """Each row's labels. A matrix of 0 and 1 has a column for each; any other lists them."""
    try:
        numbers = matrix.astype(float)
    except (TypeError, ValueError):
        return matrix.tolist()
    empty = np.isnan(numbers).all(1)
    if (numbers[~empty] % 1 != 0).any():
        raise InputError(
            f"{origin}: the labels have shape {matrix.shape} and hold fractions or gaps; give one "
            "label for each example, or a matrix of 0 and 1 if several may apply"
        )
    rows = matrix.tolist()
    if np.isin(numbers[~empty], (0, 1)).all():
        names = np.arange(matrix.shape[1]) if names is None else np.array(list(names), object)
        rows = [names[row == 1].tolist() for row in numbers]
    return [None if blank else row for row, blank in zip(rows, empty, strict=True)]
