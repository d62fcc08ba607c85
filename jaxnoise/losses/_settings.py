"""Checks each setting of a loss, and decides whether it is traced or compiled in."""

import collections.abc
import inspect
import typing
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise._clock import Scheduled, StepSchedule
from jaxnoise._errors import InputError
from jaxnoise._pytree import is_static
from jaxnoise._ranges import Range, real, whole
from jaxnoise.losses._loss import Loss
from jaxnoise.schedules import Schedule

_SPELLED = {"int": int, "bool": bool, "str": str}


def annotation(parameter: inspect.Parameter | None) -> Any:
    written = inspect.Parameter.empty if parameter is None else parameter.annotation
    return _SPELLED.get(written, written) if isinstance(written, str) else written


def is_fixed(kind: Any, value: Any, built_in: bool) -> bool:
    """The annotation decides, except for values of a user's that JAX could never trace."""
    if is_static(kind) or (typing.get_origin(kind) or kind) is collections.abc.Callable:
        return True
    return not built_in and (value is None or isinstance(value, str | bool))


def fixed(what: str, value: Any, kind: Any, allowed: Range) -> Any:
    if kind is int:
        return whole(what, value, allowed)
    if kind is bool and not isinstance(value, bool | np.bool_):
        raise InputError(f"{what} must be true or false, not {value!r}")
    if typing.get_origin(kind) is Literal and value not in typing.get_args(kind):
        choices = " or ".join(map(repr, typing.get_args(kind)))
        raise InputError(f"{what} must be {choices}, not {value!r}")
    return tuple(value) if isinstance(value, list) else value


def traced(what: str, value: Any, allowed: Range) -> Any:
    if isinstance(value, Loss):
        return value
    if callable(value) and not isinstance(value, Scheduled):
        value = StepSchedule(value)
    if isinstance(value, Schedule):
        for extreme in value._extremes():
            real(f"{what}, all along its schedule,", extreme, allowed)
    elif isinstance(value, StepSchedule):
        _check_ends(f"{what}, all along its schedule,", value, allowed)
    elif not isinstance(value, Scheduled):
        return real(what, value, allowed)
    return value


def _check_ends(what: str, schedule: StepSchedule, allowed: Range) -> None:
    """An optax schedule hides its length: check its start, and its end if it settles."""
    first, late, later = (schedule(jnp.int32(step)) for step in (0, 2**29, 2**30))
    real(what, first, allowed)
    if isinstance(late, jax.core.Tracer):
        return
    if np.array_equal(late, later) and np.isfinite(np.asarray(late)).all():
        # A decay may tend to a bound that it never reaches.
        real(what, late, allowed._replace(brackets="[]"))
