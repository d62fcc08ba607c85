"""Names for users' losses and for combined ones, which are the same in every process."""

import dis
import functools
import hashlib
import inspect
import types
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from jaxnoise.losses._loss import Loss
from jaxnoise.losses._table import parameters
from jaxnoise.schedules import Schedule

Parts = Callable[[Any], list[Any]]
_CONSTANTS = (bool, int, float, str, bytes, np.generic, types.NoneType)


def kind_of(loss: Loss) -> str:
    """What the loss is, whatever name the user gave it: "dgce", say."""
    return loss._program.kind


def wrapper_name(
    function: Callable[..., Any],
    settings: dict[str, Any],
    name_of: Callable[[Loss], str] = lambda loss: loss.name,
) -> str:
    inner = (settings[key] for key in parameters(function) if isinstance(settings.get(key), Loss))
    return f"{function.__name__}({', '.join(map(name_of, inner))})"


# Remembered, so that state which a function changes as it runs cannot rename and recompile it.
@functools.lru_cache(maxsize=256)
def function_name(function: Callable[..., Any], parts: Parts | None = None) -> str:
    """``name@digest``. The digest tells apart two lambdas, or two closures of one factory."""
    lines = _describe(function, parts or parts_of, set())
    digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()
    return f"{getattr(function, '__name__', type(function).__name__)}@{digest[:8]}"


def _describe(value: Any, parts: Parts, seen: set[int]) -> Iterator[str]:
    if isinstance(value, types.FunctionType):
        value = getattr(value, "unchecked", value)  # Checks do not change what a loss computes.
    if isinstance(value, _CONSTANTS):
        yield repr(value)
    elif isinstance(value, np.ndarray | jax.Array) and not isinstance(value, jax.core.Tracer):
        if jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
            value = jax.random.key_data(value)
        yield hashlib.sha256(np.asarray(value).tobytes()).hexdigest()
    elif isinstance(value, frozenset):
        yield repr(sorted(map(repr, value)))
    else:
        yield type(value).__name__
        if callable(value):  # It may refer to itself.
            if id(value) in seen:
                return
            seen = seen | {id(value)}
        for part in parts(value):
            yield from _describe(part, parts, seen)


def parts_of(value: Any) -> list[Any]:
    """What decides a value's behaviour, as far as that can be read without running it."""
    if isinstance(value, tuple | list):
        return list(value)
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, Loss):
        return [value.name, value.settings]
    if isinstance(value, Schedule):
        return sorted(vars(value).items())
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, types.CodeType):
        return _instructions(value)
    if isinstance(value, types.MethodType):
        return [value.__func__, getattr(value.__self__, "__dict__", None)]
    if isinstance(value, types.FunctionType):
        used = inspect.getclosurevars(value)
        # Other global objects are known by name only; following them would read whole libraries.
        constants = (*_CONSTANTS, tuple, np.ndarray, jax.Array, Loss)
        read = sorted((name, v) for name, v in used.globals.items() if isinstance(v, constants))
        return [value.__code__, value.__defaults__, value.__kwdefaults__, used.nonlocals, read]
    if hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    if isinstance(value, type):
        return [value.__qualname__]
    if callable(value):
        return [type(value).__call__, getattr(value, "__dict__", None)]
    return []


def _instructions(code: types.CodeType) -> list[Any]:
    """Each operation with its operand, free of the positions that a docstring or comment moves."""
    steps = [s for s in dis.get_instructions(code) if s.opname not in ("NOP", "EXTENDED_ARG")]

    def operand(step: dis.Instruction) -> Any:
        if step.opcode in (*dis.hasjrel, *dis.hasjabs):
            return sum(other.offset < step.argval for other in steps)
        return code.co_consts[step.arg or 0] if step.opcode in dis.hasconst else step.argval

    return [code.co_varnames[: code.co_argcount], [(s.opname, operand(s)) for s in steps]]
