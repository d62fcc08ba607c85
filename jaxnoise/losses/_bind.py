"""Turns a name or a function, and settings, into a Loss."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, overload

import jax

from jaxnoise._clock import is_scheduled
from jaxnoise._errors import InputError, lookup, unknown
from jaxnoise._ranges import ANY, COUNT, NON_NEGATIVE, Range, real, whole
from jaxnoise.losses import _settings
from jaxnoise.losses._basic import gce
from jaxnoise.losses._loss import Loss, Program
from jaxnoise.losses._naming import function_name, kind_of, wrapper_name
from jaxnoise.losses._table import BINDABLE, RANGES, Entry, parameters
from jaxnoise.losses._wrappers import WRAPPERS
from jaxnoise.schedules import Cosine, Schedule

LossLike = str | Callable[..., jax.Array] | Loss
Bound = TypeVar("Bound", bound=Loss)
Parameters = dict[str, inspect.Parameter]

_PAPER_SPELLING = {"A": "log_zero", "t": "order"}
_TIMING = ("epochs", "steps_per_epoch", "epoch")


@overload
def bind(loss: Bound, /, *, name: str | None = None, **settings: Any) -> Bound: ...
@overload
def bind(loss: LossLike, /, *, name: str | None = None, **settings: Any) -> Loss: ...
def bind(loss: LossLike, /, *, name: str | None = None, **settings: Any) -> Loss:
    """Give a loss its settings, and check them.

    Args:
        loss: One of ``names()``; a function of this package; a ``Loss`` whose settings are to
            change; or your own ``f(logits, labels, **settings)``, which gives one value per
            example. Yours need only handle integer labels and a last class axis.
        name: What tables and a run's ``config.json`` call the loss. By default your function is
            called by its own name and a digest of its code, so that a run will not resume once
            you have changed what it computes. With a name, that care is yours.
        **settings: Numbers, arrays, tracers, ``jaxnoise.schedules`` or optax schedules. Those
            annotated ``int``, ``bool``, ``str`` or ``Literal`` are compiled in; the rest are
            traced. Every loss also takes ``epochs`` and ``steps_per_epoch``, which set the
            length of its schedules for use outside ``fit``, and ``epoch``, which stops them at
            that epoch.

    Returns:
        A ``Loss``, which is called as ``loss(logits, labels)``.

    Raises:
        InputError: For an unknown name or setting, or a value out of range.

    Examples:
        >>> import jax.numpy as jnp
        >>> loss = bind("dgce", q_start=0.5, q_end=1.0, epochs=10, steps_per_epoch=100)
        >>> logits, labels = jnp.zeros((1, 4)), jnp.array([2])
        >>> print(loss(logits, labels, step=0), loss(logits, labels, step=1000))
        [1.] [0.75]
        >>> bind(bind("nce+mae"), beta=10)
        Loss('nce+mae', alpha=1.0, beta=10.0)
        >>> bind(lambda logits, labels: gce(logits, labels) ** 2, name="squared")
        Loss('squared')
    """
    if isinstance(loss, Loss) and not settings and name is None:
        return loss
    if isinstance(loss, functools.partial) and not loss.args:
        return bind(loss.func, **(loss.keywords | settings | ({"name": name} if name else {})))
    kind, function, values = _starting_point(loss)
    built_in = kind in BINDABLE or function in WRAPPERS
    entry = BINDABLE.get(kind) or Entry(function, "")
    ranges = {**RANGES, **entry.ranges} if built_in else {}
    taken = parameters(function)
    takes_key = taken.pop("key", None) is not None
    if "name" in taken and name is not None:  # The function has a setting of that name.
        settings["name"], name = name, None
    timing = {key: settings.pop(key) for key in _TIMING if key in settings and key not in taken}

    values = _changed(kind, entry, ranges, taken, _defaults(taken, built_in) | values, settings)
    fixed, traced = _checked(kind, built_in, ranges, taken, _with_length(values, timing))

    if function is gce and ("q" in settings or not isinstance(loss, Loss)):
        kind = "dgce" if isinstance(traced["q"], Cosine) else "gce"
    elif function in WRAPPERS:
        kind = wrapper_name(function, traced)
    program = Program(kind, function, tuple(sorted(fixed.items())), takes_key, built_in)
    made = type(loss) if isinstance(loss, Loss) else Loss
    return made(_name(name, kind, loss), program, _stopped(traced, timing))


def _starting_point(loss: LossLike) -> tuple[str, Callable[..., jax.Array], dict[str, Any]]:
    if isinstance(loss, Loss):
        return kind_of(loss), loss._program.function, loss.settings
    if isinstance(loss, str):
        if loss == "auto_dgce":
            raise InputError(
                "auto_dgce carries a state from step to step, so it is a method and not a loss: "
                "give --method auto_dgce, or call losses.auto_dgce_update in your own step"
            )
        entry = lookup("loss", loss, BINDABLE)
        return loss, entry.function, dict(entry.defaults)
    if not callable(loss):
        raise InputError(f"a loss is a name, a function or a Loss, not {loss!r}")
    if not isinstance(loss, Hashable):
        raise InputError(f"{type(loss).__name__} cannot be hashed; wrap the loss in a function")
    if loss in WRAPPERS:
        return loss.__name__, loss, {}
    known = (name for name, entry in BINDABLE.items() if entry.function is loss)
    return next(known, None) or function_name(loss), loss, {}


def _name(asked: str | None, kind: str, old: LossLike) -> str:
    if asked is None:
        return old.name if isinstance(old, Loss) and old.name != kind_of(old) else kind
    if not isinstance(asked, str) or not asked.strip() or not asked.isprintable():
        raise InputError(f"a loss's name must be one line of text, not {asked!r}")
    if asked in BINDABLE and asked != kind:
        raise InputError(f"{asked!r} is the name of another, built-in loss; choose a new name")
    return asked


def _changed(
    name: str,
    entry: Entry,
    ranges: dict[str, Range],
    taken: Parameters,
    values: dict[str, Any],
    settings: dict[str, Any],
) -> dict[str, Any]:
    """``values`` with each setting put in its place: among them, in a schedule or an inner loss."""
    named = [key for key, p in taken.items() if p.kind is not p.VAR_KEYWORD]
    spelling = {a: b for a, b in _PAPER_SPELLING.items() if b in named and name in BINDABLE}
    changes = {spelling.get(key, key): value for key, value in settings.items()}
    values |= {key: v for key, v in changes.items() if key in named or len(named) < len(taken)}
    for key, value in changes.items():
        if key in entry.shorthands:
            (whole if key == "r" else real)(f"{name}'s {key}", value, ranges[key])
            _set_in_schedule(name, values, key, value, *entry.shorthands[key])
        elif key not in values:
            _set_in_inner_loss(name, values, key, value, [*named, *entry.shorthands, *_TIMING])
    for key in named:
        if key not in values and taken[key].default is inspect.Parameter.empty:
            raise InputError(f"{name}'s {key} has no default; pass {key}= to bind")
    return values


def _checked(
    name: str, built_in: bool, ranges: dict[str, Range], taken: Parameters, values: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings that are compiled in, and those that are traced."""
    fixed, traced = {}, {}
    for key, value in values.items():
        annotation, what = _settings.annotation(taken.get(key)), f"{name}'s {key}"
        if annotation is Loss:
            traced[key] = bind(value)
        elif _settings.is_fixed(annotation, value, built_in):
            fixed[key] = _settings.fixed(what, value, annotation, ranges.get(key, ANY))
        elif value is not None or taken[key].default is not None:
            traced[key] = _settings.traced(what, value, ranges.get(key, ANY))
    return fixed, traced


def _defaults(taken: Parameters, built_in: bool) -> dict[str, Any]:
    """A user's other defaults stay with the function: an unannotated 3 may well be a count."""
    return {
        key: p.default
        for key, p in taken.items()
        if p.default is not p.empty
        and (
            built_in
            or (isinstance(p.default, float) and abs(p.default) < float("inf"))
            or (isinstance(p.default, int | str) and p.annotation is not p.empty)
        )
    }


def _set_in_schedule(
    name: str, values: dict[str, Any], key: str, value: Any, setting: str, field: str
) -> None:
    schedule = values[setting]
    if isinstance(schedule, Schedule) and hasattr(schedule, field):
        values[setting] = dataclasses.replace(schedule, **{field: value})
    elif key not in values:
        raise InputError(
            f"{name}'s {key} is part of the schedule that {setting} has by default, but {setting} "
            f"was replaced; set only one of {key} and {setting}"
        )


def _set_in_inner_loss(
    name: str, values: dict[str, Any], key: str, value: Any, known: list[str]
) -> None:
    inner = {slot: _accepted(loss) for slot, loss in values.items() if isinstance(loss, Loss)}
    owners = [slot for slot, accepted in inner.items() if key in accepted]
    if not owners:
        raise unknown(f"{name} setting", key, set(known).union(*inner.values()))
    if len(owners) > 1:
        raise InputError(f"both parts of {name} have a {key}; bind it in the one you mean")
    values[owners[0]] = bind(values[owners[0]], **{key: value})


def _accepted(loss: Loss) -> set[str]:
    shorthands = BINDABLE[kind_of(loss)].shorthands if kind_of(loss) in BINDABLE else {}
    inner = (_accepted(part) for part in loss.settings.values() if isinstance(part, Loss))
    return {*parameters(loss._program.function), *shorthands}.union(*inner) - {"key"}


def _with_length(values: dict[str, Any], timing: dict[str, Any]) -> dict[str, Any]:
    length: dict[str, Any] = {
        key: whole(key, value, COUNT)
        for key, value in timing.items()
        if key != "epoch" and value is not None
    }

    def stretch(node: Any) -> Any:
        return dataclasses.replace(node, **length) if isinstance(node, Schedule) else node

    return jax.tree.map(stretch, values, is_leaf=is_scheduled) if length else values


def _stopped(traced: dict[str, Any], timing: dict[str, Any]) -> dict[str, Any]:
    if timing.get("epoch") is None:
        return traced
    epoch = real("epoch", timing["epoch"], NON_NEGATIVE)

    def read(node: Any) -> Any:
        if not is_scheduled(node):
            return node
        return node(epoch * getattr(node, "steps_per_epoch", timing.get("steps_per_epoch") or 1))

    return jax.tree.map(read, traced, is_leaf=is_scheduled)
