"""Checks on numeric settings, made on the host. Tracers pass unchecked."""

import math
import numbers
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise._errors import InputError


class Range(NamedTuple):
    """Finite numbers between two ends, which ``brackets`` include ("[") or leave out ("(")."""

    low: float = -math.inf
    high: float = math.inf
    brackets: str = "[]"

    def holds(self, values: np.ndarray) -> np.ndarray:
        above = values >= self.low if self.brackets[0] == "[" else values > self.low
        below = values <= self.high if self.brackets[1] == "]" else values < self.high
        return above & below & np.isfinite(values)

    def __str__(self) -> str:
        words = {"[": "at least", "(": "above", "]": "at most", ")": "below"}
        ends = zip(self.brackets, (self.low, self.high), strict=True)
        limits = [f"{words[bracket]} {end:g}" for bracket, end in ends if math.isfinite(end)]
        return " and ".join(limits) or "finite"


ANY = Range()
NON_NEGATIVE = Range(0)
POSITIVE = Range(0, brackets="(]")
COUNT = Range(1)


def real(what: str, value: Any, allowed: Range) -> Any:
    """Check a number or an array. Numbers come back as floats, so 1 and 1.0 compile once."""
    if isinstance(value, list | tuple) and any(isinstance(v, jax.core.Tracer) for v in value):
        value = jnp.asarray(value)
    if isinstance(value, jax.core.Tracer):
        return value
    array = np.asarray(value)
    if not any(jnp.issubdtype(array.dtype, kind) for kind in (jnp.integer, jnp.floating)):
        raise InputError(f"{what} must be a number, not {value!r}")
    wrong = array[~allowed.holds(array.astype(float))]
    if wrong.size:
        limits = allowed if np.isfinite(wrong[0]) else ANY
        raise InputError(f"{what} must be {limits}, not {float(wrong[0]):g}")
    if isinstance(value, jax.Array):
        return value
    return array if array.ndim else float(array)


def whole(what: str, value: Any, allowed: Range) -> int:
    """Check a count, which shapes the program and so cannot be traced or scheduled."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value % 1 != 0:
        raise InputError(f"{what} must be a whole number, not {value!r}")
    if math.isfinite(allowed.high - allowed.low) and not allowed.holds(np.array(float(value))):
        raise InputError(f"{what} must be from {allowed.low} to {allowed.high}, not {value}")
    real(what, value, allowed)
    return int(float(value))
