"""Losses, methods and other settings as JSON, and back again."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxnoise import losses, methods, schedules
from jaxnoise._clock import StepSchedule
from jaxnoise._errors import InputError
from jaxnoise.methods._internal import METHODS

# Optax objects are closures with no settings to read, so they are recorded by what they do.
PROBED_STEPS = (0, 1, 10, 100, 1_000, 10_000, 100_000)
SCHEDULES = {
    name: getattr(schedules, name) for name in ("cosine", "linear", "exponential", "piecewise")
}
METHOD_NAMES = {cls.__name__: name for name, cls in METHODS.items()}


def describe(value: Any, name_of: Callable[[losses.Loss], str] = lambda loss: loss.name) -> Any:
    """JSON in enough detail that a changed setting is noticed when a run resumes."""
    if isinstance(value, losses.Loss):
        return {"name": name_of(value), **describe(value.settings, name_of)}
    if isinstance(value, StepSchedule):
        return probed([value(step) for step in PROBED_STEPS])
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"name": type(value).__name__, **describe(fields, name_of)}
    if isinstance(value, dict):
        return {str(key): describe(item, name_of) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item, name_of) for item in value]
    if isinstance(value, np.ndarray | np.generic | jax.Array):
        return np.asarray(value).tolist()
    return value


def probed(outputs: Any) -> dict[str, Any]:
    return {"name": "optax", "probe": [float(f"{float(value):.4g}") for value in outputs]}


def rebuild(described: Any) -> Any:
    """The inverse of ``describe`` for a loss or a schedule. The user's own code is refused."""
    if isinstance(described, list):
        return tuple(map(rebuild, described))
    if not isinstance(described, dict):
        return described
    name, settings = described.get("name", ""), settings_of(described)
    if name.lower() in SCHEDULES:
        return SCHEDULES[name.lower()](**settings)
    if name in losses.names():
        return losses.bind(name, **settings)
    if "(" in name:  # A loss that is made of others, such as "normalize(gce)".
        return getattr(losses, name.partition("(")[0])(**settings)
    raise not_stored(name)


def settings_of(described: dict[str, Any]) -> dict[str, Any]:
    return {key: rebuild(value) for key, value in described.items() if key != "name"}


def rebuild_method(config: dict[str, Any]) -> methods.Method:
    name = config["method"]["name"]
    if name not in METHOD_NAMES:
        raise not_stored(name)
    return methods.bind(
        METHOD_NAMES[name], rebuild(config["loss"]), **settings_of(config["method"])
    )


def not_stored(name: str) -> InputError:
    return InputError(
        f"this run trained with your own {name}, whose code is not stored; pass it again in Python"
    )
