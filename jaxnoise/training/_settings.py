"""Settings as nested tables in a recipe's layout, addressed by paths such as ``loss.q_end``.

A part's table has its choice under ``name``: a name, or the user's own object. The table's other
keys are changes to that choice.
"""

import os
from collections.abc import Mapping
from typing import Any

from jaxnoise._errors import InputError

Settings = dict[str, Any]

PARTS = ("model", "loss", "method", "optimizer", "transform")
DATA_OPTIONS = (
    "label_column",
    "encoder",
    "ignore_columns",
    "keep_columns",
    "group_column",
    "annotator_column",
    "labels_are",
    "label_separator",
)


def _spelled_out(key: str, value: Any) -> dict[str, Any]:
    """An option such as ``loss="gce"`` or ``noise="symmetric:0.4"`` as dotted paths."""
    if key in PARTS and value is not None and not isinstance(value, dict):
        return {f"{key}.name": value}
    if key in DATA_OPTIONS:
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        return {f"data.{key}": list(value) if isinstance(value, tuple) else value}
    if key not in ("noise", "backdoor"):
        return {key: value}
    if value is None or isinstance(value, dict):
        return {f"{key}.{k}": v for k, v in (value or {"kind": None, "rate": None}).items()}
    kind, _, rate = str(value).partition(":")
    try:
        return {f"{key}.kind": kind, f"{key}.rate": float(rate)}
    except ValueError:
        example = "symmetric:0.4" if key == "noise" else "local:0.002"
        raise InputError(
            f"{key} {value!r} must be KIND:RATE with a fraction, such as {example}"
        ) from None


def nested(options: Mapping[str, Any]) -> Settings:
    """``{"loss": "gce", "loss.q": 1}`` becomes ``{"loss": {"name": "gce", "q": 1}}``."""
    flat = {
        path: v for key, value in options.items() for path, v in _spelled_out(key, value).items()
    }
    tree: Settings = {}
    for path, value in flat.items():
        *parents, last = path.split(".")
        table = tree
        for parent in parents:
            table = table.setdefault(parent, {})
            if not isinstance(table, dict):
                raise InputError(f"{path} and {parent} are both set; give one of them")
        table[last] = value
    return tree


def flattened(settings: Settings, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        path = f"{prefix}{key}"
        flat |= flattened(value, f"{path}.") if isinstance(value, dict) else {path: value}
    return flat


def merged(base: Settings, over: Settings) -> Settings:
    """Tables merge, unless they name different things, whose settings would not carry over."""
    if any(key in base and base[key] != over[key] for key in ("name", "schedule") if key in over):
        return over
    result = dict(base)
    for key, value in over.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both else value
    return result


def choice(settings: Settings, part: str) -> Any:
    """The name or the object that was chosen for a part; None if it was left open."""
    return settings.get(part, {}).get("name")
