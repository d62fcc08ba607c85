"""Settings as JSON, in enough detail that a changed one is noticed when a run resumes."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise._clock import StepSchedule
from jaxnoise.losses import Loss
from jaxnoise.models._internal import Model
from jaxnoise.training._optimizer import WrappedOptax, to_optax

# Optax objects are closures with no settings to read, so they are recorded by what they do.
PROBED_STEPS = (0, 1, 10, 100, 1_000, 10_000, 100_000)


def describe(value: Any) -> Any:
    if isinstance(value, Loss):
        return {"name": value.name, **describe(value.settings)}
    if isinstance(value, StepSchedule):
        return {"name": "optax", "probe": [_rounded(value(step)) for step in PROBED_STEPS]}
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"name": type(value).__name__, **describe(fields)}
    if isinstance(value, dict):
        return {str(key): describe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    if isinstance(value, np.ndarray | np.generic | jax.Array):
        return np.asarray(value).tolist()
    return value


def describe_optimizer(optimizer: Any, params: Any) -> Any:
    if not isinstance(optimizer, WrappedOptax):
        return describe(optimizer)
    rule = to_optax(optimizer)

    @jax.jit
    def probe(params: Any) -> jax.Array:
        def step(state: Any, scale: jax.Array) -> tuple[Any, jax.Array]:
            updates, state = rule.update(jax.tree.map(lambda w: scale * w, ones), state, ones)
            return state, jnp.stack([u.ravel()[0] for u in jax.tree.leaves(updates)]).mean()

        ones = jax.tree.map(jnp.ones_like, params)
        return jax.lax.scan(step, rule.init(ones), jnp.array([0.0, 1e-3, 1.0, 1e3]))[1]

    return {"name": "optax", "probe": [_rounded(update) for update in np.asarray(probe(params))]}


def describe_model(model: Model, module: Any, params: Any) -> dict[str, Any]:
    size = sum(leaf.size for leaf in jax.tree.leaves(params))
    if model.spec is not None:
        return dict(model.spec)
    name = getattr(module, "__name__", type(module).__name__)
    return {"name": name, "built_in": False, "parameters": size}


def _rounded(value: Any) -> float:
    return float(f"{float(value):.4g}")
