"""From tables of settings to a model, a method, an optimizer and a transform."""

import dataclasses
import inspect
import os
from typing import Any

import jax

from jaxnoise import data, losses, methods, models
from jaxnoise._errors import InputError, lookup, unknown
from jaxnoise.methods._internal import DGCE_LOSS, METHODS
from jaxnoise.models._internal import Model, as_model
from jaxnoise.runs._internal import SCHEDULES, as_transform, not_stored
from jaxnoise.training._kinds import class_counts
from jaxnoise.training._optimizer import AnyOptimizer, Optimizer, as_optimizer
from jaxnoise.training._settings import PARTS, Settings, choice


@dataclasses.dataclass(frozen=True)
class NotStored:
    """Stands for the user's own code in the settings of a stored run."""

    name: str


def _made(value: Any) -> Any:
    if isinstance(value, NotStored):
        raise not_stored(value.name)
    if not (isinstance(value, dict) and "schedule" in value):
        return value
    arguments = dict(value)
    name = arguments.pop("schedule")
    make = lookup("schedule", name, SCHEDULES)
    try:
        inspect.signature(make).bind(**arguments)
    except TypeError as error:
        raise InputError(f"the {name} schedule: {error}") from None
    return make(**arguments)


def _table(settings: Settings, part: str) -> tuple[Any, dict[str, Any]]:
    """The part's choice, and the changes to it."""
    changes = {key: _made(value) for key, value in settings.get(part, {}).items()}
    return changes.pop("name", None), changes


def changed(target: Any, changes: dict[str, Any], path: str) -> Any:
    """A loss, method, optimizer, transform or schedule with some settings replaced."""
    if not changes:
        return target
    if isinstance(target, losses.Loss):
        return losses.bind(target, **changes)
    if not dataclasses.is_dataclass(target) or isinstance(target, type):
        raise InputError(f"{path} has no setting {next(iter(changes))!r}; set {path} as a whole")
    fields = [field.name for field in dataclasses.fields(target)]
    values = {}
    for name, value in changes.items():
        if name not in fields:
            raise unknown(f"{path} setting", name, fields)
        if isinstance(value, dict):
            value = changed(getattr(target, name), value, f"{path}.{name}")
        values[name] = value
    return dataclasses.replace(target, **values)


def build_model(settings: Settings, num_classes: int) -> Model:
    chosen, changes = _table(settings, "model")
    if "num_classes" in changes:
        raise InputError("model.num_classes comes from the labels; leave it out")
    if isinstance(chosen, str | os.PathLike):
        return as_model(models.build(chosen, num_classes, **changes))
    model = as_model(chosen)
    if changes and model.spec is None:
        raise InputError(f"model.{next(iter(changes))} cannot be set on your own model")
    return as_model(models.build(**(model.spec or {}) | changes)) if changes else model


def build_method(settings: Settings) -> methods.Method:
    (loss, loss_changes), (chosen, changes) = _table(settings, "loss"), _table(settings, "method")
    if isinstance(chosen, str):
        fields = {field.name for field in dataclasses.fields(lookup("method", chosen, METHODS))}
        if (
            "noise_rate" in fields
            and (noise := settings.get("noise"))
            and noise.get("rate") is not None
        ):
            # Co-teaching and JoCoR are told the injected rate; JoCoR halves an asymmetric one.
            halved = chosen == "jocor" and noise["kind"] == "asymmetric"
            changes.setdefault("noise_rate", noise["rate"] / 2 if halved else noise["rate"])
        if loss == "dgce":
            loss = losses.bind(loss, **DGCE_LOSS.get(chosen, {}))
        if loss is not None:
            return methods.bind(chosen, losses.bind(loss, **loss_changes), **changes)
        chosen, changes = methods.bind(chosen, **changes), {}
    if not isinstance(chosen, methods.Method):
        raise InputError(f"method must be a name or a methods.Method instance, not {chosen!r}")
    if loss is not None:
        raise InputError("a Method object brings its own loss; give the loss to it, not to fit")
    if any(leaf is chosen for leaf in jax.tree.leaves(chosen)):
        raise InputError(f"decorate {type(chosen).__name__} with @methods.pytree")
    return changed(chosen, changes | ({"loss": loss_changes} if loss_changes else {}), "method")


def with_class_counts(method: methods.Method, train: data.Dataset) -> methods.Method:
    """Tell each of the method's losses how many examples carry each label."""
    counts = class_counts(train)

    def is_loss(node: Any) -> bool:
        return isinstance(node, losses.Loss)

    return jax.tree.map(
        lambda node: node.for_labels(counts) if is_loss(node) else node, method, is_leaf=is_loss
    )


def build_optimizer(settings: Settings) -> AnyOptimizer:
    chosen, changes = _table(settings, "optimizer")
    start = Optimizer(chosen) if isinstance(chosen, str) else chosen  # type: ignore[arg-type]
    return as_optimizer(changed(start, changes, "optimizer"))


def build_transform(settings: Settings) -> data.Transform:
    chosen, changes = _table(settings, "transform")
    start = data.Transform() if chosen is None else as_transform(chosen)
    return changed(start, changes, "transform")


def check_named_parts(settings: Settings) -> None:
    """Refuse wrong names and values before any data is read. Defaults are checked later."""
    for part in PARTS:
        _table(settings, part)  # It makes the schedules, which a table without a name may hold too.
    build_transform(settings)
    if choice(settings, "model") is not None or "num_classes" in settings.get("model", {}):
        build_model(settings, num_classes=2)
    if choice(settings, "method") is not None:
        build_method(settings)
    if choice(settings, "optimizer") is not None:
        build_optimizer(settings)
