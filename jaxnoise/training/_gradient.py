"""One gradient update of some networks. ``fit`` and ``pmap_trainer`` both take it."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax

from jaxnoise._placement import replicated, split_rows
from jaxnoise.models._internal import Model
from jaxnoise.runs._internal import Learner, Weights


class _Network:
    """A ``methods.Network``. It lives for one trace, and remembers the statistics."""

    def __init__(self, model: Model, weights: Weights, key: jax.Array) -> None:
        self.model, self.key = model, key
        self.params, self.stats = weights

    def __call__(self, inputs: Any, *, train: bool) -> jax.Array:
        self.key, key = jax.random.split(self.key)
        logits, self.stats = self.model.apply(
            self.params, self.stats, jax.tree.map(split_rows, inputs), train=train, key=key
        )
        # With whole logits on each device, ranking and table updates need no more traffic.
        return replicated(logits.astype(jnp.float32))


def descend(
    model: Model,
    optimizer: optax.GradientTransformation,
    learners: tuple[Learner, ...],
    frozen: tuple[Weights, ...],
    objective: Callable[[tuple[_Network, ...]], tuple[jax.Array, Any]],
    key: jax.Array,
    axis_name: str | None = None,
) -> tuple[tuple[Learner, ...], jax.Array, Any]:
    """Step ``learners`` down ``objective(networks) -> (value, aux)``; return both as well."""

    def value_of(params: list[Any]) -> tuple[jax.Array, Any]:
        live = [Weights(p, one.weights.stats) for p, one in zip(params, learners, strict=True)]
        networks = tuple(
            _Network(model, weights, jax.random.fold_in(key, position))
            for position, weights in enumerate([*live, *frozen])
        )
        value, aux = objective(networks)
        # Averaging both the value and the gradients is right with and without check_vma.
        return across_devices(value), (aux, [network.stats for network in networks[: len(live)]])

    def across_devices(tree: Any) -> Any:
        return tree if axis_name is None else jax.lax.pmean(tree, axis_name)

    def step(learner: Learner, grads: Any, stats: Any) -> Learner:
        params = learner.weights.params
        updates, opt_state = optimizer.update(grads, learner.opt_state, params)
        return Learner(Weights(optax.apply_updates(params, updates), stats), opt_state)

    params = [learner.weights.params for learner in learners]
    (value, (aux, stats)), grads = jax.value_and_grad(value_of, has_aux=True)(params)
    return tuple(map(step, learners, across_devices(grads), stats)), value, aux
