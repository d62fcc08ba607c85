"""A distribution over sets of labels, and the thresholds that turn chances into a set."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.optimize
from jax.flatten_util import ravel_pytree

from jaxnoise import _platform
from jaxnoise.estimates._threads import on_one_core

Values = dict[str, Any]
# A rare label that the model cannot tell has its best F1, a tiny one, if every example gets it.
LEAST_THRESHOLD = 0.05


class Sets(NamedTuple):
    """Each label is drawn by its own odds, and sets of no label or one get a further weight.

    So it can say that every example has a label, or that few have two.
    """

    logits: Any  # [rows, K]
    sizes: Any  # [2]: the log weights of those two sizes.

    def log_total(self) -> jax.Array:
        """``[rows]``: the log of all sets' weights together."""
        free = jax.nn.softplus(self.logits).sum(1)
        none, one = jnp.exp(-free), jnp.exp(self.logits - free[:, None]).sum(1)
        weights = jnp.exp(self.sizes)
        return free + jnp.log(weights[0] * none + weights[1] * one + (1 - none - one).clip(0))

    def log_chance(self, labels: Any) -> jax.Array:
        """``[rows]``: of exactly these labels, given as a matrix of 0 and 1."""
        count = labels.sum(1)
        size = jnp.where(count == 0, self.sizes[0], jnp.where(count == 1, self.sizes[1], 0))
        return (self.logits * labels).sum(1) + size - self.log_total()

    def chances(self) -> jax.Array:
        """``[rows, K]``: of each label, whatever the others are."""
        slopes = jax.grad(lambda logits: Sets(logits, self.sizes).log_total().sum())
        return slopes(self.logits).clip(0, 1)


class Fitted(NamedTuple):
    values: Values
    loss: float  # Minus the log of their probability, with the data's.


def most_probable(
    misfit: Callable[..., jax.Array], start: Values, spreads: Mapping[str, float], data: Any
) -> Fitted:
    """Minimises ``misfit(values, data)``, under a Gaussian prior around 0 with these spreads.

    The values under ``"weights"`` stay positive.
    """
    flat, unravel = ravel_pytree({k: np.float32(value) for k, value in start.items()})
    least = {k: np.full(np.shape(v), 0 if k == "weights" else -np.inf) for k, v in start.items()}
    data, spreads = jax.device_put(data), dict(spreads)

    def loss(flat: Any) -> tuple[float, np.ndarray]:
        value, slopes = _with_prior(misfit, unravel(flat.astype(np.float32)), spreads, data)
        return float(value), np.concatenate(
            [np.ravel(s) for s in jax.tree.leaves(slopes)], dtype=float
        )

    bounds = scipy.optimize.Bounds(np.concatenate([np.ravel(a) for a in jax.tree.leaves(least)]))
    with _platform.true_float32(), on_one_core():
        best = scipy.optimize.minimize(
            loss,
            flat,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options={"maxiter": 200, "ftol": 1e-7},
        )
    return Fitted(jax.device_get(unravel(best.x.astype(np.float32))), float(best.fun))


def _penalised(misfit: Callable[..., jax.Array], values: Values, spreads: Values, data: Any) -> Any:
    prior = sum(jnp.square(values[name] / spreads[name]).sum() for name in values) / 2
    return misfit(values, data) + prior


_with_prior = jax.jit(jax.value_and_grad(_penalised, argnums=1), static_argnums=0)


def best_thresholds(chances: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each label, the chance above which predicting it gives the best F1.

    For calibrated chances that is half of the best F1 (Lipton et al., 2014), which a few examples
    tell far more steadily than they tell the best cut itself.

    Args:
        chances: ``[rows, K]``, from a model that did not learn from these rows.
        truth: The rows' labels, or the chance that each truly applies.
    """
    thresholds = np.full(truth.shape[1], 0.5)
    for label in np.flatnonzero(truth.sum(0) > 0):
        found = truth[np.argsort(-chances[:, label], kind="stable"), label].cumsum(dtype=float)
        thresholds[label] = (found / (np.arange(1, len(found) + 1) + found[-1])).max()
    return thresholds.clip(LEAST_THRESHOLD)
