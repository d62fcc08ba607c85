"""From tables of settings to the objects that ``fit`` takes."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from jaxnoise import data, losses, methods, models, schedules
from jaxnoise._errors import InputError, lookup, unknown
from jaxnoise.methods._internal import METHODS
from jaxnoise.models._internal import as_model
from jaxnoise.training._changes import changed
from jaxnoise.training._defaults import Defaults
from jaxnoise.training._optimizer import Optimizer

_SCHEDULES: dict[str, Callable[..., Any]] = {
    "cosine": schedules.cosine,
    "linear": schedules.linear,
    "exponential": schedules.exponential,
    "piecewise": schedules.piecewise,
}
_KEYS = {
    "data": ("label_column", "image_size", "stream", "backbone", "limit", "test_limit"),
    "noise": ("kind", "rate", "mapping", "sequential", "seed"),
    "backdoor": ("kind", "rate", "target"),
}
_DATA_TYPES: dict[str, tuple[Any, str]] = {
    "label_column": (str, "a name; put a number in quotes"),
    "backbone": (str | Path, "resnet18, resnet50 or a file"),
    "stream": (bool, "true or false"),
}


def _check_keys(kind: str, table: dict[str, Any], known: Iterable[str]) -> None:
    for key in table.keys() - set(known):
        raise unknown(f"{kind} setting", key, known)


def _with_schedules(table: dict[str, Any]) -> dict[str, Any]:
    def convert(value: Any) -> Any:
        if not (isinstance(value, dict) and "schedule" in value):
            return value
        arguments = dict(value)
        name = arguments.pop("schedule")
        make = lookup("schedule", name, _SCHEDULES)
        try:
            inspect.signature(make).bind(**arguments)
        except TypeError as error:
            raise InputError(f"the {name} schedule: {error}") from None
        return make(**arguments)

    return {key: convert(value) for key, value in table.items()}


def _named(resolved: dict[str, Any], table: str) -> tuple[str | None, dict[str, Any]]:
    settings = _with_schedules(resolved.get(table, {}))
    return settings.pop("name", None), settings


def model(resolved: dict[str, Any], num_classes: int, defaults: Callable[[], Defaults]) -> Any:
    name, options = _named(resolved, "model")
    if name is not None:
        return models.build(name, num_classes, **options)
    return models.build(**(dict(as_model(defaults().model).spec or {}) | options))


def method(resolved: dict[str, Any], defaults: Callable[[], Defaults]) -> methods.Method:
    loss_name, loss_settings = _named(resolved, "loss")
    name, settings = _named(resolved, "method")
    loss = None if loss_name is None else losses.bind(loss_name, **loss_settings)
    if name is None and loss is None:
        made = changed(defaults().method, settings, "method")
    else:
        name = name or "plain"
        fields = {field.name for field in dataclasses.fields(lookup("method", name, METHODS))}
        if "noise_rate" in fields and "rate" in resolved.get("noise", {}):
            settings.setdefault("noise_rate", _published_rate(name, resolved["noise"]))
        made = methods.bind(name, loss, **settings)
    return changed(made, {"loss": loss_settings}, "method") if loss_settings and not loss else made


def _published_rate(method: str, noise: dict[str, Any]) -> Any:
    """Co-teaching and JoCoR take the injected rate as an input; JoCoR halves an asymmetric one."""
    halved = method == "jocor" and noise.get("kind") == "asymmetric"
    return noise["rate"] / 2 if halved else noise["rate"]


def optimizer(resolved: dict[str, Any], defaults: Callable[[], Defaults]) -> Optimizer:
    name, settings = _named(resolved, "optimizer")
    start = defaults().optimizer if name is None else Optimizer(name)  # type: ignore[arg-type]
    return changed(start, settings, "optimizer")


def transform(
    resolved: dict[str, Any], train: data.Dataset, defaults: Callable[[], Defaults]
) -> data.Transform:
    """A recipe that names its model augments only as it says; otherwise the defaults do."""
    settings = resolved.get("transform", {})
    if resolved["recipe"] is None or "name" not in resolved.get("model", {}):
        start = defaults().transform
    else:
        start = data.Transform() if {"mean", "std"} & settings.keys() else data.standardize(train)
    return changed(start, settings, "transform")


class _NeedsData(Exception):
    pass


def check(resolved: dict[str, Any]) -> None:
    """Refuse wrong names and values, as far as they can be known before the data is read."""

    def no_defaults() -> Defaults:
        raise _NeedsData

    for table, keys in _KEYS.items():
        _check_keys(table, resolved.get(table, {}), keys)
    for key, (kind, wanted) in _DATA_TYPES.items():
        if not isinstance(value := resolved.get("data", {}).get(key), kind | None):
            raise InputError(f"data.{key} must be {wanted}, not {value!r}")
    if "num_classes" in resolved.get("model", {}):
        raise InputError("model.num_classes comes from the labels; leave it out")
    for table in ("noise", "backdoor"):
        given = resolved.get(table, {})
        if ("kind" in given) != ("rate" in given):
            raise InputError(f"{table} needs both a kind and a rate; give --{table} KIND:RATE")
        rate = given.get("rate", 0)
        if not (isinstance(rate, int | float) and 0 <= rate <= 1):
            raise InputError(f"the {table} rate is a fraction from 0 to 1, not {rate!r}")
    changed(data.Transform(), resolved.get("transform", {}), "transform")
    for build in (lambda *given: model(given[0], 2, given[1]), method, optimizer):
        try:
            build(resolved, no_defaults)
        except _NeedsData:
            continue
