"""Writing an ONNX graph as Python expressions: ``graph.Sqrt(x * x + 1.0)``."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx

import jaxnoise

OPSETS = {"": 20, "com.microsoft": 1}  # onnxruntime has these from version 1.17.
IR_VERSION = 9
_END = np.iinfo(np.int64).max


def _operator(name: str, swapped: bool = False) -> Callable[["Value", Any], "Value"]:
    def apply(value: "Value", other: Any) -> "Value":
        return value.graph.add(name, *((other, value) if swapped else (value, other)))

    return apply


class Value:
    """A tensor in a graph. Beside it, an int is an int64, and a float is a float32."""

    def __init__(self, graph: "Graph", name: str) -> None:
        self.graph, self.name = graph, name

    __add__ = __radd__ = _operator("Add")
    __mul__ = __rmul__ = _operator("Mul")
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", swapped=True)
    __truediv__ = __floordiv__ = _operator("Div")  # Integers round towards 0.
    __mod__, __pow__ = _operator("Mod"), _operator("Pow")
    __and__, __or__ = _operator("And"), _operator("Or")
    __lt__, __gt__ = _operator("Less"), _operator("Greater")
    __le__, __ge__ = _operator("LessOrEqual"), _operator("GreaterOrEqual")
    equals = _operator("Equal")

    def __neg__(self) -> "Value":
        return self.graph.Neg(self)

    def __invert__(self) -> "Value":
        return self.graph.Not(self)

    def __getitem__(self, part: slice) -> "Value":
        return self.graph.Slice(self, [part.start or 0], [part.stop or _END], [0])

    def where(self, kept: "Value") -> "Value":
        """The entries under a mask."""
        return self.graph.Compress(self, kept, axis=0)

    def astype(self, dtype: Any) -> "Value":
        return self.graph.Cast(self, to=onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def previous(self, first: Any) -> "Value":
        """At each place of a vector, the entry before it."""
        return self.graph.Concat([first], self, axis=0)[:-1]

    def following(self, last: Any) -> "Value":
        return self.graph.Concat(self, [last], axis=0)[1:]

    @functools.cached_property
    def size(self) -> "Value":
        return self.graph.Size(self)


class Graph:
    """Its attributes in capitals are ONNX's operators, which take Values or constants."""

    def __init__(self, numbers: Iterator[int] | None = None) -> None:
        self._numbers = numbers or itertools.count()
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def __getattr__(self, operator: str) -> Callable[..., Value]:
        return functools.partial(self.add, operator)

    def inner(self) -> "Graph":
        """A graph for the body of a loop in this one."""
        return Graph(self._numbers)

    def input(self, name: str, dtype: Any, shape: Sequence[int | str | None]) -> Value:
        self._inputs.append(_described(name, dtype, shape))
        return Value(self, name)

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        names = [(x if isinstance(x, Value) else self.constant(x)).name for x in inputs]
        output = f"{operator}_{next(self._numbers)}"
        self._nodes.append(onnx.helper.make_node(operator, names, [output], **attributes))
        return Value(self, output)

    def constant(self, value: Any) -> Value:
        array = np.asarray(value)
        if array.dtype.kind == "f" and not hasattr(value, "dtype"):
            array = array.astype(np.float32)
        name = f"constant_{next(self._numbers)}"
        self._constants.append(onnx.numpy_helper.from_array(array, name))
        return Value(self, name)

    def output(
        self, name: str, value: Value, shape: Sequence[int | str], dtype: Any = np.float32
    ) -> None:
        self._nodes.append(onnx.helper.make_node("Identity", [value.name], [name]))
        self._outputs.append(_described(name, dtype, shape))

    def accumulated(
        self,
        step: Callable[["Graph", Value, Value], Value],
        start: np.ndarray,
        rows: Value,
        backwards: bool = False,
    ) -> Value:
        """Each state, where ``step(graph, state, row)`` makes the next from a row of floats."""
        body, name = self.inner(), f"Scan_{next(self._numbers)}"
        state = body.input(f"{name}_before", start.dtype, start.shape)
        state = step(body, state, body.input(f"{name}_row", np.float32, [None]))
        for use in ("after", "kept"):
            body.output(f"{name}_{use}", state, start.shape, start.dtype)
        order: Any = {f"scan_{side}_directions": [int(backwards)] for side in ("input", "output")}
        names = [self.constant(start).name, rows.name], [f"{name}_last", name]
        self._nodes.append(
            onnx.helper.make_node("Scan", *names, body=body.finished(), num_scan_inputs=1, **order)
        )
        return Value(self, name)

    def finished(self) -> onnx.GraphProto:
        name = f"graph_{next(self._numbers)}"
        return onnx.helper.make_graph(
            self._nodes, name, self._inputs, self._outputs, self._constants
        )


def as_model_file(graph: Graph, metadata: dict[str, str]) -> bytes:
    model = onnx.helper.make_model(
        graph.finished(),
        producer_name="jaxnoise",
        producer_version=jaxnoise.__version__,
        ir_version=IR_VERSION,
        opset_imports=[onnx.helper.make_opsetid(*opset) for opset in OPSETS.items()],
    )
    onnx.helper.set_model_props(model, metadata)
    return model.SerializeToString()


def _described(name: str, dtype: Any, shape: Sequence[int | str | None]) -> onnx.ValueInfoProto:
    kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return onnx.helper.make_tensor_value_info(name, kind, shape)
