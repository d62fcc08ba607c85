"""nnx modules, and functions that make them, as a Model."""

import dataclasses
import functools
import hashlib
import inspect
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx, traverse_util

from jaxnoise._errors import InputError
from jaxnoise.models._interface import Model, Tree, as_logits, switches


@dataclasses.dataclass(frozen=True)
class NnxModel(Model):
    """``source`` is the factory, or a digest of the weights of the instance in ``template``."""

    graph: Any
    source: Callable[..., nnx.Module] | str
    template: nnx.Module = dataclasses.field(compare=False, repr=False)
    axis_name: str | None = None

    @property
    def draws_weights(self) -> bool:
        return callable(self.source)

    def init(self, key: jax.Array, inputs: Any) -> tuple[Tree, Tree]:
        if callable(self.source):
            return _draw(self.source, key)
        # Copies, since the trainer donates its arrays.
        return jax.tree.map(lambda leaf: jnp.array(np.array(leaf)), _weights(self.template))

    def apply(
        self, params: Tree, state: Tree, inputs: Any, *, train: bool, key: jax.Array | None = None
    ) -> tuple[jax.Array, Tree]:
        key = jax.random.key(0) if key is None else key
        module = self._assemble(params, state, key)
        module.train() if train else module.eval()
        if self.axis_name is not None:
            module.set_attributes(nnx.BatchNorm, axis_name=self.axis_name, raise_if_not_found=False)
        options = switches(module.__call__, train)
        if "rngs" in inspect.signature(module.__call__).parameters:
            options["rngs"] = nnx.Rngs(jax.random.fold_in(key, 0))
        logits = as_logits(module(inputs, **options))
        if not train:
            return logits, state
        updated = traverse_util.flatten_dict(_weights(module)[1])
        kept = {path: updated[path] for path in traverse_util.flatten_dict(state)}
        return logits, traverse_util.unflatten_dict(kept)

    def export(self, params: Tree, state: Tree) -> nnx.Module:
        params, state = jax.tree.map(jnp.array, (params, state))
        module = self._assemble(params, state, jax.random.key(0))
        module.eval()
        return module

    def _assemble(self, params: Tree, state: Tree, key: jax.Array) -> Any:
        """A new module with these weights, whose random streams all start from ``key``."""
        values = traverse_util.flatten_dict(params) | traverse_util.flatten_dict(state)
        entries = []
        for i, (path, old) in enumerate(nnx.to_flat_state(nnx.state(self.template)), 1):
            if isinstance(old, nnx.RngKey):
                value = jax.random.split(jax.random.fold_in(key, i), old.shape)
            elif isinstance(old, nnx.RngCount):
                value = jnp.zeros(old.shape, old.dtype)
            else:
                value = values[tuple(map(str, path))]
            entries.append((path, old.replace(value) if isinstance(old, nnx.Variable) else value))
        return nnx.merge(self.graph, nnx.from_flat_state(entries))


def from_instance(module: nnx.Module, axis_name: str | None) -> NnxModel:
    digest = hashlib.sha256()
    for leaf in jax.tree.leaves(_weights(module)):
        digest.update(np.asarray(leaf).tobytes())
    return NnxModel(nnx.graphdef(module), digest.hexdigest(), nnx.clone(module), axis_name)


def from_factory(factory: Callable[..., nnx.Module], axis_name: str | None) -> NnxModel:
    template = nnx.eval_shape(lambda: _make(factory, jax.random.key(0)))
    return NnxModel(nnx.graphdef(template), factory, template, axis_name)


def _make(factory: Callable[..., nnx.Module], key: jax.Array) -> nnx.Module:
    # nnx's metaclass hides a class's signature.
    inner = functools.partial(factory.__init__, None) if isinstance(factory, type) else factory  # type: ignore[misc]
    signature, rngs = inspect.signature(inner), nnx.Rngs(key)
    try:
        call = signature.bind(rngs=rngs) if "rngs" in signature.parameters else signature.bind(rngs)
    except TypeError:
        module = None
    else:
        module = factory(*call.args, **call.kwargs)
    if not isinstance(module, nnx.Module):
        raise InputError(
            "a function given as the model must take rngs alone and return an nnx.Module, "
            "as in lambda rngs: Net(10, rngs=rngs)"
        )
    return module


def _weights(module: nnx.Module) -> tuple[Tree, Tree]:
    """The parameters, and all other arrays but the random streams."""
    params: dict[tuple[str, ...], Any] = {}
    state: dict[tuple[str, ...], Any] = {}
    for path, leaf in nnx.to_flat_state(nnx.state(module, nnx.Not(nnx.RngState))):
        value = leaf.get_value() if isinstance(leaf, nnx.Variable) else leaf
        (params if isinstance(leaf, nnx.Param) else state)[tuple(map(str, path))] = value
    return traverse_util.unflatten_dict(params), traverse_util.unflatten_dict(state)


@functools.partial(jax.jit, static_argnums=0)
def _draw(factory: Callable[..., nnx.Module], key: jax.Array) -> tuple[Tree, Tree]:
    return _weights(_make(factory, key))
