"""Inputs of several arrays, such as ids and a mask. Each example's parts travel as one row."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np

from jaxnoise._errors import InputError


def is_tree(inputs: object, labels: Any) -> bool:
    """A dict is one. A tuple is one unless its items could be the examples themselves."""
    if isinstance(inputs, tuple) and np.ndim(labels) and 0 < len(inputs) != len(labels):
        return all(np.shape(leaf)[:1] == (len(labels),) for leaf in jax.tree.leaves(inputs))
    return isinstance(inputs, Mapping)


def pack(tree: Any, origin: str) -> tuple[np.ndarray, str]:
    """The rows, and a description by which ``unpack`` makes the tree again.

    Reals alone stay reals, which a method may blend or shake. Beside integers they go as their
    bits, so that nothing treats a token's id as a measurement.
    """
    arrays: list[np.ndarray] = []

    def described(node: Any) -> Any:
        if isinstance(node, Mapping) and all(isinstance(key, str) for key in node):
            return {"dict": {key: described(node[key]) for key in sorted(node)}}
        if type(node) is tuple:
            return {"tuple": [described(item) for item in node]}
        arrays.append(_part(node, origin))
        return {"shape": arrays[-1].shape[1:], "dtype": arrays[-1].dtype.name}

    layout = json.dumps(described(tree))
    if len(lengths := sorted({len(array) for array in arrays})) != 1:
        raise InputError(f"{origin}: the parts have {lengths} rows; give each a row per example")
    flat = [array.reshape(len(array), math.prod(array.shape[1:])) for array in arrays]
    if any(array.dtype != np.float32 for array in flat):
        flat = [a.view(np.int32) if a.dtype == np.float32 else a.astype(np.int32) for a in flat]
    return np.concatenate(flat, axis=1), layout


def _part(values: Any, origin: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{origin}: a part's rows differ in shape; pad them to one") from None
    if array.ndim and array.dtype in (np.bool_, np.uint8):
        return array
    if array.ndim and array.dtype.kind in "iu" and np.array_equal(array, array.astype(np.int32)):
        return array.astype(np.int32)
    if array.ndim and jax.dtypes.issubdtype(array.dtype, np.floating):
        with np.errstate(over="ignore"):
            array = np.ascontiguousarray(array, np.float32)
        if np.isfinite(array).all():
            return array
    raise InputError(
        f"{origin}: every part must be an array of finite numbers that fit in 32 bits, in plain "
        "tuples or in dicts with names for keys; for a table, give a DataFrame"
    )


def unpack(rows: jax.Array, layout: str) -> Any:
    """A batch of packed rows as the tree that the user gave."""
    start = 0

    def built(node: dict[str, Any]) -> Any:
        nonlocal start
        if "dict" in node:
            return {key: built(item) for key, item in node["dict"].items()}
        if "tuple" in node:
            return tuple(map(built, node["tuple"]))
        first, start = start, start + math.prod(node["shape"])
        part = rows[:, first:start].reshape(rows.shape[0], *node["shape"])
        return part.view("float32") if node["dtype"] == "float32" else part.astype(node["dtype"])

    return built(json.loads(layout))


def has_layout(inputs: object, layout: str) -> bool:
    """Whether a tuple is such inputs, and not a pair of inputs and labels."""
    top = json.loads(layout).get("tuple", ())
    if not (isinstance(inputs, tuple) and len(inputs) == len(top)):
        return False
    return len(jax.tree.leaves(inputs)) <= len(list(_leaves({"tuple": top}, "")))


def in_words(layout: str | None) -> str:
    return "one array" if layout is None else ", ".join(_leaves(json.loads(layout), "inputs"))


def _leaves(node: dict[str, Any], path: str) -> Iterator[str]:
    if "shape" in node:
        yield f"{path} of {node['dtype']} [{', '.join(['N', *map(str, node['shape'])])}]"
    for key, item in (*node.get("dict", {}).items(), *enumerate(node.get("tuple", ()))):
        yield from _leaves(item, f"{path}[{key!r}]")
