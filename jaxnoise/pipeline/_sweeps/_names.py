"""What a sweep calls the values that it tries, in folders' names and in tables."""

import hashlib
import json
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from jaxnoise import losses
from jaxnoise._clock import traceable
from jaxnoise.data import Transform
from jaxnoise.models._internal import as_model
from jaxnoise.runs._internal import describe
from jaxnoise.training._internal import as_optimizer, describe_optimizer

LossName = Callable[[losses.Loss], str]
_name: LossName = operator.attrgetter("name")


def _code_name(code: Any) -> str:
    return getattr(code, "__name__", type(code).__name__)


def _described_model(model: Any) -> dict[str, Any]:
    """Of the user's own, only the plain fields: a function's text holds its address in memory."""
    plain = {
        name: value
        for name, value in vars(model).items()
        if isinstance(value, str | int | float | tuple | list) and not name.startswith("_")
    }
    return as_model(model).spec or plain | {"name": _code_name(model)}


def _described(key: str, value: Any, loss_name: LossName) -> Any:
    if key == "loss":
        value = losses.bind(value)
    elif key == "optimizer" and not isinstance(value, dict):
        return describe_optimizer(traceable(as_optimizer(value)), np.ones(1, np.float32))
    elif key == "model" and not isinstance(value, dict):
        return _described_model(value)
    elif key in ("transform", "encoder") and not isinstance(value, Transform | dict):
        return {"name": _code_name(value)}
    return describe(traceable(value), loss_name)


def unique_name(key: str, value: Any, loss_name: LossName = _name) -> str:
    """An object's name ends in a digest of its settings, so that each gets a folder of its own."""
    if value is None or isinstance(value, str | int | float):
        return str(value)
    described = _described(key, value, loss_name)
    if isinstance(described, list):
        return json.dumps(described, separators=(",", ":"), default=str)
    name = described.get("name", "table") if isinstance(described, dict) else "object"
    digest = hashlib.sha256(json.dumps(described, default=str).encode()).hexdigest()
    return f"{name}-{digest[:6]}"


def short_names(values: Sequence[Any], key: str) -> list[str]:
    """Without the digests, unless only they tell two values apart."""
    long = [unique_name(key, value) for value in values]
    short = [
        name if isinstance(value, str | int | float | list | tuple | None) else name[:-7]
        for name, value in zip(long, values, strict=True)
    ]
    return short if len(set(short)) == len(set(long)) else long


def label(combination: Mapping[str, Any], loss_name: LossName = _name) -> str:
    # Sorted, so that a member's folder does not depend on the order of the flags.
    pairs = (
        f"{key}={unique_name(key, combination[key], loss_name)}" for key in sorted(combination)
    )
    return ",".join(pairs) or "default"
