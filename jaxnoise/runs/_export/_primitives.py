"""JAX's primitives as ONNX's operators: those of dense, convolutional and attention layers."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.runs._export._graph import Graph, Value


def as_onnx_dtype(dtype: Any) -> np.dtype:
    """onnxruntime has few kernels for other floats than float32."""
    return np.dtype(np.float32 if jnp.issubdtype(dtype, jnp.floating) else dtype)


class Step:
    """One equation of a jaxpr, with the helpers that its rule needs."""

    def __init__(self, graph: Graph, equation: Any, measured: Callable[[str], Value]) -> None:
        self.graph, self.params, self._measured = graph, equation.params, measured
        self.name = equation.primitive.name
        self.shapes = [variable.aval.shape for variable in equation.invars]
        self.shape = equation.outvars[0].aval.shape
        self.dtype = as_onnx_dtype(equation.outvars[0].aval.dtype)

    def sizes(self, sizes: Sequence[Any]) -> Any:
        """A vector of whole numbers, of which some may be known only when the model runs."""
        if all(isinstance(size, int | np.integer) for size in sizes):
            return np.array(sizes, np.int64)
        each = [[n] if isinstance(n, int | np.integer) else self._measured(str(n)) for n in sizes]
        return self.graph.Concat(*each, axis=0)

    def reshaped(self, x: Value, old: Sequence[Any], new: Sequence[Any]) -> Value:
        return x if tuple(old) == tuple(new) else self.graph.Reshape(x, self.sizes(new))

    def transposed(self, x: Value, order: Sequence[int]) -> Value:
        order = list(map(int, order))
        return x if order == sorted(order) else self.graph.Transpose(x, perm=order)

    def number(self, value: float) -> np.ndarray:
        return np.asarray(value, self.dtype)

    def require(self, is_usual: Any) -> None:
        if not is_usual:
            raise InputError(
                f"the model uses a form of JAX's {self.name} that jaxnoise cannot write as ONNX; "
                "export it with jax.export, as model.jax"
            )


def _same(operator: str) -> Callable[..., Value]:
    return lambda step, *inputs: step.graph.add(operator, *inputs)


def _reduction(operator: str) -> Callable[[Step, Value], Value]:
    def reduce(step: Step, x: Value) -> Value:
        axes = step.sizes(step.params["axes"])
        # Any and all are the largest and the smallest of 0 and 1.
        x = x.astype(np.int32) if step.dtype == bool else x
        x = step.graph.add(operator, x, axes, keepdims=0, noop_with_empty_axes=1)
        return x.astype(bool) if step.dtype == bool else x

    return reduce


def _broadcast(step: Step, x: Value, *_sizes: Value) -> Value:
    (old,), places = step.shapes[:1], step.params["broadcast_dimensions"]
    sizes = dict(zip(places, old, strict=True))
    padded = tuple(sizes.get(axis, 1) for axis in range(len(step.shape)))
    if added := [axis for axis in range(len(padded)) if axis not in sizes]:
        x = step.graph.Unsqueeze(x, added)
    return x if padded == step.shape else step.graph.Expand(x, step.sizes(step.shape))


def _reshape(step: Step, x: Value) -> Value:
    x = step.transposed(x, step.params.get("dimensions") or ())
    return step.graph.Reshape(x, step.sizes(step.shape))


def _iota(step: Step) -> Value:
    graph, axis = step.graph, step.params["dimension"]
    counted = graph.Range(0, graph.Squeeze(step.sizes([step.shape[axis]])), 1).astype(step.dtype)
    along = [-1 if other == axis else 1 for other in range(len(step.shape))]
    return graph.Expand(graph.Reshape(counted, along), step.sizes(step.shape))


def _select(step: Step, which: Value, *cases: Value) -> Value:
    step.require(len(cases) == 2)
    no, yes = (case.astype(np.int32) if step.dtype == bool else case for case in cases)
    chosen = step.graph.Where(which.astype(bool), yes, no)
    return chosen.astype(bool) if step.dtype == bool else chosen


def _slice(step: Step, x: Value) -> Value:
    starts, ends = step.params["start_indices"], step.params["limit_indices"]
    axes, strides = range(len(starts)), step.params["strides"] or [1] * len(starts)
    return step.graph.Slice(x, *map(step.sizes, (starts, ends, axes, strides)))


def _window(step: Step, x: Value, starts: Value, sizes: Sequence[Any]) -> Value:
    """As in JAX, a window that would stick out is moved back in."""
    last = [whole - size for whole, size in zip(step.shapes[0], sizes, strict=True)]
    starts = step.graph.Min(step.graph.Max(starts, 0), step.sizes(last))
    return step.graph.Slice(x, starts, starts + step.sizes(sizes))


def _dynamic_slice(step: Step, x: Value, *starts: Value) -> Value:
    each = [step.graph.Unsqueeze(start.astype(np.int64), [0]) for start in starts]
    return _window(step, x, step.graph.Concat(*each, axis=0), step.shape)


def _gather(step: Step, x: Value, indices: Value) -> Value:
    """One window, as indexing by numbers takes, or whole rows, as a table of embeddings gives."""
    graph, numbers, sizes = step.graph, step.params["dimension_numbers"], step.params["slice_sizes"]
    (whole, index_shape), indexed = step.shapes, list(numbers.start_index_map)
    indices = indices.astype(np.int64)
    step.require(not numbers.operand_batching_dims)
    if len(index_shape) == 1:
        starts = graph.ScatterElements(np.zeros(len(whole), np.int64), indexed, indices)
        return step.reshaped(_window(step, x, starts, sizes), sizes, step.shape)
    rest = [axis for axis in range(len(whole)) if axis not in indexed]
    step.require(sorted(indexed) == list(numbers.collapsed_slice_dims))
    step.require(all(sizes[axis] == whole[axis] for axis in rest))
    indices = graph.Min(graph.Max(indices, 0), step.sizes([whole[axis] - 1 for axis in indexed]))
    rows = graph.GatherND(step.transposed(x, indexed + rest), indices)
    first = [axis for axis in range(len(step.shape)) if axis not in numbers.offset_dims]
    return step.transposed(rows, np.argsort([*first, *numbers.offset_dims]).tolist())


def _split(step: Step, x: Value) -> list[Value]:
    pieces, start = [], 0
    for size in step.params["sizes"]:
        bounds = ([start], [start + size], [step.params["axis"]])
        pieces.append(step.graph.Slice(x, *map(step.sizes, bounds)))
        start += size
    return pieces


def _stack(step: Step, *parts: Value) -> Value:
    axis = step.params["axis"]
    return step.graph.Concat(*(step.graph.Unsqueeze(part, [axis]) for part in parts), axis=axis)


def _unstack(step: Step, x: Value) -> list[Value]:
    axis = step.params["axis"]
    return [step.graph.Gather(x, at, axis=axis) for at in range(step.shapes[0][axis])]


def _reverse(step: Step, x: Value) -> Value:
    axes = step.params["dimensions"]
    backwards, start = [-1] * len(axes), [np.iinfo(np.int64).min] * len(axes)
    return step.graph.Slice(x, backwards, start, step.sizes(axes), backwards)


def _pad(step: Step, x: Value, fill: Value) -> Value:
    before, after, between = zip(*step.params["padding_config"], strict=True)
    step.require(not any(between))
    return step.graph.Pad(x, step.sizes(before + after), fill)


def _dot(step: Step, left: Value, right: Value) -> Value:
    summed, shared = step.params["dimension_numbers"]
    matrices, sizes = [], []
    for side, (x, shape) in enumerate(zip((left, right), step.shapes, strict=True)):
        free = [axis for axis in range(len(shape)) if axis not in (*summed[side], *shared[side])]
        groups = [[axis] for axis in shared[side]]
        if side:
            groups += [list(summed[side]), free]
        elif shared[side] or not free:
            groups += [free, list(summed[side])]
        else:  # A dense layer needs no reshaping, since MatMul takes any leading axes.
            groups += [*([axis] for axis in free), list(summed[side])]
        order = [axis for group in groups for axis in group]
        sizes.append([math.prod(shape[axis] for axis in group) for group in groups])
        x = step.transposed(x.astype(step.dtype), order)
        matrices.append(step.reshaped(x, [shape[axis] for axis in order], sizes[side]))
    return step.reshaped(step.graph.MatMul(*matrices), [*sizes[0][:-1], sizes[1][-1]], step.shape)


def _edges(padding: Sequence[tuple[int, int]]) -> list[int]:
    return [int(pair[side]) for side in (0, 1) for pair in padding]


def _convolve(step: Step, x: Value, kernel: Value) -> Value:
    params = step.params
    step.require(set(params["lhs_dilation"]) == {1} and params["batch_group_count"] == 1)
    of_x, of_kernel, of_result = params["dimension_numbers"]
    result = step.graph.Conv(
        step.transposed(x, of_x),
        step.transposed(kernel, of_kernel),
        strides=params["window_strides"],
        pads=_edges(params["padding"]),
        dilations=params["rhs_dilation"],
        group=params["feature_group_count"],
    )
    return step.transposed(result, np.argsort(of_result).tolist())


def _pool(step: Step, x: Value) -> Value:
    """Over the middle axes, between the batch and the channels."""
    params, rank = step.params, len(step.shape)
    window, strides, padding = (
        params[key] for key in ("window_dimensions", "window_strides", "padding")
    )
    ends = {(window[at], strides[at], *padding[at]) for at in (0, -1)}
    dilations = {*params["base_dilation"], *params["window_dilation"]}
    step.require(rank > 2 and ends == {(1, 1, 0, 0)} and dilations == {1})
    x = step.transposed(x, [0, rank - 1, *range(1, rank - 1)])
    sizes = {"kernel_shape": window[1:-1], "strides": strides[1:-1], "pads": _edges(padding[1:-1])}
    if step.name == "reduce_window_max":
        x = step.graph.MaxPool(x, **sizes)
    else:
        x = step.graph.AveragePool(x, count_include_pad=1, **sizes) * float(math.prod(window))
    return step.transposed(x, [0, *range(2, rank), 1])


def _logical(operator: str) -> Callable[..., Value]:
    return lambda step, *inputs: step.graph.add(
        operator if step.dtype == bool else f"Bitwise{operator}", *inputs
    )


def _power(step: Step, x: Value) -> Value:
    return x * x if step.params["y"] == 2 else x ** step.number(step.params["y"])


def _position(operator: str) -> Callable[[Step, Value], Value]:
    return lambda step, x: step.graph.add(
        operator, x, axis=step.params["axes"][0], keepdims=0
    ).astype(step.dtype)


_SAME_NAME = "abs add ceil cos div erf exp floor log max min mul neg pow sign sin sqrt sub tanh"
RULES: dict[str, Callable[..., Any]] = {
    **{name: _same(name.title()) for name in _SAME_NAME.split()},
    **{name: _logical(name.title()) for name in ("and", "or", "xor", "not")},
    **dict.fromkeys(
        ("copy", "stop_gradient", "name", "sharding_constraint", "reshard"), lambda step, x: x
    ),
    "add_any": _same("Add"),
    "logistic": _same("Sigmoid"),
    "eq": _same("Equal"),
    "lt": _same("Less"),
    "le": _same("LessOrEqual"),
    "gt": _same("Greater"),
    "ge": _same("GreaterOrEqual"),
    "ne": lambda step, x, y: ~x.equals(y),
    "is_finite": lambda step, x: step.graph.Abs(x) < math.inf,
    "rem": lambda step, x, y: step.graph.Mod(x, y, fmod=1),
    "rsqrt": lambda step, x: step.graph.Reciprocal(step.graph.Sqrt(x)),
    "square": lambda step, x: x * x,
    "integer_pow": _power,
    "erfc": lambda step, x: 1.0 - step.graph.Erf(x),
    "log1p": lambda step, x: step.graph.Log(x + 1.0),
    "expm1": lambda step, x: step.graph.Exp(x) - 1.0,
    "clamp": lambda step, low, x, high: step.graph.Min(step.graph.Max(x, low), high),
    "convert_element_type": lambda step, x: x.astype(step.dtype),
    "select_n": _select,
    "reduce_sum": _reduction("ReduceSum"),
    "reduce_prod": _reduction("ReduceProd"),
    **dict.fromkeys(("reduce_max", "reduce_or"), _reduction("ReduceMax")),
    **dict.fromkeys(("reduce_min", "reduce_and"), _reduction("ReduceMin")),
    "argmax": _position("ArgMax"),
    "argmin": _position("ArgMin"),
    "cumsum": lambda step, x: step.graph.CumSum(
        x, step.params["axis"], reverse=int(step.params["reverse"])
    ),
    "dim_as_value": lambda step: step.graph.Squeeze(step.sizes([step.params["dim"]])).astype(
        step.dtype
    ),
    "iota": _iota,
    "broadcast_in_dim": _broadcast,
    "reshape": _reshape,
    "squeeze": lambda step, x: step.graph.Squeeze(x, step.sizes(step.params["dimensions"])),
    "transpose": lambda step, x: step.transposed(x, step.params["permutation"]),
    "concatenate": lambda step, *parts: step.graph.Concat(*parts, axis=step.params["dimension"]),
    "stack": _stack,
    "unstack": _unstack,
    "split": _split,
    "rev": _reverse,
    "pad": _pad,
    "slice": _slice,
    "dynamic_slice": _dynamic_slice,
    "gather": _gather,
    "dot_general": _dot,
    "conv_general_dilated": _convolve,
    "reduce_window_max": _pool,
    "reduce_window_sum": _pool,
}
