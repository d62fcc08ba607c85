"""Linen modules, the built-in ones included, as a Model."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
from flax import traverse_util

from jaxnoise.models._initializers import SCHEMES
from jaxnoise.models._interface import SWITCHES, Model, Tree, as_logits, switches
from jaxnoise.models._layers import BuiltInNetwork
from jaxnoise.models._pretrained import load_into
from jaxnoise.models._registry import describe


@dataclasses.dataclass(frozen=True, eq=False)
class LinenModel(Model):
    module: nn.Module
    axis_name: str | None = None

    def __hash__(self) -> int:
        return hash((type(self.module), self.axis_name))  # A module's fields may be lists.

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, LinenModel):
            return False
        try:
            return (self.module, self.axis_name) == (other.module, other.axis_name)
        except ValueError:  # Fields that are distinct arrays.
            return False

    def init(self, key: jax.Array, inputs: Any) -> tuple[Tree, Tree]:
        return _draw(self, key, inputs)

    def apply(
        self, params: Tree, state: Tree, inputs: Any, *, train: bool, key: jax.Array | None = None
    ) -> tuple[jax.Array, Tree]:
        # Flax takes any stream that it lacks, dropout too, from this one.
        rngs = None if key is None else {"params": key}
        with nn.intercept_methods(functools.partial(self._configure_layer, train)):
            logits, updated = self._in_mode(train).apply(
                self.export(params, state),
                inputs,
                rngs=rngs,
                mutable=list(state),
                **switches(self.module.__call__, train),
            )
        return as_logits(logits), dict(updated) if train else state

    def export(self, params: Tree, state: Tree) -> Tree:
        return {"params": params, **state}

    def _in_mode(self, train: bool) -> nn.Module:
        """Some modules have the switch as a field, and not as an argument."""
        fields = {field.name for field in dataclasses.fields(self.module)}
        fields -= set(switches(self.module.__call__, train))
        changes: dict[str, Any] = {k: train == v for k, v in SWITCHES.items() if k in fields}
        return self.module.clone(**changes)

    def _configure_layer(
        self, train: bool, call: Callable[..., Any], args: Any, kwargs: Any, context: Any
    ) -> Any:
        """Synchronise batch norm, and give a mode to the layers that were given none."""
        layer = context.module
        if context.method_name == "__call__" and isinstance(layer, nn.BatchNorm | nn.Dropout):
            is_norm = isinstance(layer, nn.BatchNorm)
            if is_norm and self.axis_name is not None:
                # The layer is this call's private copy, which Flax has frozen.
                object.__setattr__(layer, "axis_name", self.axis_name)
            switch = "use_running_average" if is_norm else "deterministic"
            if len(args) == 1 and getattr(layer, switch) is None and kwargs.get(switch) is None:
                kwargs = {**kwargs, switch: not train}
        return call(*args, **kwargs)


@dataclasses.dataclass(frozen=True, eq=False)
class BuiltInModel(LinenModel):
    module: BuiltInNetwork

    @property
    def spec(self) -> dict[str, Any]:
        return describe(self.module)

    def init(self, key: jax.Array, inputs: Any) -> tuple[Tree, Tree]:
        params, state = super().init(key, inputs)
        if getattr(self.module, "pretrained", False):
            return load_into(self.module, params, state)
        return params, state

    def shapes(self, inputs: Any) -> tuple[Tree, Tree]:
        return jax.eval_shape(super().init, jax.random.key(0), inputs)

    def _in_mode(self, train: bool) -> nn.Module:
        return self.module.clone(axis_name=self.axis_name)


@functools.partial(jax.jit, static_argnums=0)
def _draw(model: LinenModel, key: jax.Array, inputs: Any) -> tuple[Tree, Tree]:
    with nn.intercept_methods(functools.partial(model._configure_layer, True)):
        mode = switches(model.module.__call__, True)
        variables: Tree = dict(model._in_mode(True).init(key, inputs, **mode))
    params = nn.unbox(variables.pop("params", {}))
    if isinstance(model, BuiltInModel):
        params = SCHEMES[model.module.scheme].redraw(key, params)
    # What a module sows is a tuple that grows with every call: it is output, not state.
    state = {
        name: collection
        for name, collection in variables.items()
        if not any(isinstance(v, tuple) for v in traverse_util.flatten_dict(collection).values())
    }
    return params, state
