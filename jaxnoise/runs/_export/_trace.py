"""A JAX function as part of an ONNX graph, one primitive of its jaxpr at a time.

jax2onnx 0.20 does not serve: onnxruntime cannot run its max-pooling of our CNN, and it holds
Orbax, which stores our runs, at an old version.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal

from jaxnoise import _platform
from jaxnoise._errors import InputError
from jaxnoise.runs._export._graph import Graph, Value
from jaxnoise.runs._export._primitives import RULES, Step, as_onnx_dtype

# Primitives that only wrap another jaxpr.
_CALLS = ("jit", "closed_call", "custom_jvp_call", "custom_vjp_call", "remat2", "checkpoint")


def traced(
    function: Callable[[Any], jax.Array], x: Value, shape: Sequence[Any], dtype: Any
) -> Value:
    """``function(x)``. ``shape`` has numbers, and symbols from ``jax.export.symbolic_shape``."""
    with _platform.pretend(_platform.PORTABLE):
        program = jax.make_jaxpr(function)(jax.ShapeDtypeStruct(shape, dtype))
    graph = x.graph
    symbols = {
        str(size): graph.Shape(x, start=axis, end=axis + 1)
        for axis, size in enumerate(shape)
        if not isinstance(size, int)
    }
    words = {"floordiv": graph.Div, "mod": graph.Mod, "max": graph.Max, "min": graph.Min}

    @functools.cache
    def measured(size: str) -> Value:
        """JAX writes a symbolic size as an expression, such as ``2*batch + 1``."""
        return eval(size.replace("^", "**"), {"__builtins__": {}}, words | symbols)

    (result,) = _written(graph, program, [x], measured)
    return result


def _written(
    graph: Graph, program: Any, inputs: Sequence[Value], measured: Callable[[str], Value]
) -> list[Value]:
    jaxpr = getattr(program, "jaxpr", program)
    values = dict(zip(jaxpr.invars, inputs, strict=True))
    constants = dict(zip(jaxpr.constvars, getattr(program, "consts", ()), strict=True))

    def read(variable: Any) -> Value:
        dtype = as_onnx_dtype(variable.aval.dtype)
        if isinstance(variable, Literal):
            return graph.constant(np.asarray(variable.val, dtype))
        if variable not in values:
            values[variable] = graph.constant(np.asarray(constants[variable], dtype))
        return values[variable]

    for equation in _needed(jaxpr):
        name, params = equation.primitive.name, equation.params
        if name not in RULES and name not in _CALLS:
            raise InputError(
                f"the model uses JAX's {name}, which jaxnoise cannot write as ONNX; "
                "export it with jax.export, as model.jax"
            )
        arguments = list(map(read, equation.invars))
        results: Any
        if name in _CALLS:
            inner = params.get("jaxpr") or params["call_jaxpr"]
            results = _written(graph, inner, arguments, measured)
        else:
            results = RULES[name](Step(graph, equation, measured), *arguments)
            results = results if equation.primitive.multiple_results else [results]
        values.update(zip(equation.outvars, results, strict=True))
    return list(map(read, jaxpr.outvars))


def _needed(jaxpr: Any) -> list[Any]:
    """The equations that the results depend on. Flax also traces its initializers, for shapes."""
    wanted, kept = set(map(id, jaxpr.outvars)), []
    for equation in reversed(jaxpr.eqns):
        if wanted.intersection(map(id, equation.outvars)):
            wanted.update(map(id, equation.invars))
            kept.append(equation)
    return kept[::-1]
