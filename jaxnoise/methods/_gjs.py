"""The generalized Jensen-Shannon divergence of a label and two views' predictions."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from jaxnoise import schedules
from jaxnoise._errors import InputError
from jaxnoise._pytree import pytree
from jaxnoise.losses import Loss
from jaxnoise.losses._internal import kind_of
from jaxnoise.methods._interface import Batch, Epoch, Method, Network, Pass
from jaxnoise.methods._settings import Setting, check, check_loss
from jaxnoise.methods._terms import Step, at_labels

RISING_CONSISTENCY = schedules.cosine(0.0, 0.6)


def jensen_shannon(weights: Sequence[Setting], distributions: Sequence[jax.Array]) -> jax.Array:
    """Each row's weighted mean KL divergence from the distributions to their weighted mean."""

    def log(p: jax.Array) -> jax.Array:
        return jnp.log(jnp.maximum(p, 1e-7))

    weight, p = jnp.asarray(weights)[:, None, None], jnp.stack(distributions)
    return (weight * p * (log(p) - log((weight * p).sum(0)))).sum((0, -1))


def scaled_jensen_shannon(
    weights: Sequence[Setting], distributions: Sequence[jax.Array]
) -> jax.Array:
    """The paper's loss, scaled to lie between cross entropy and MAE. The label comes first."""
    label_weight = jnp.asarray(weights[0])
    return jensen_shannon(weights, distributions) / ((label_weight - 1) * jnp.log1p(-label_weight))


@pytree
class GJS(Method):
    """Makes a label and two augmented views agree (Englesson and Azizpour, 2021).

    Attributes:
        loss: None, or DGCE for Eq. 15 of the DGCE paper.
        label_weight: The paper's pi_1; the views share the rest. Not used with DGCE.
        consistency: Eq. 15's alpha, on the divergence between the views. Used only with DGCE.
    """

    loss: Loss | None = None
    label_weight: Setting = 0.3
    consistency: Setting = RISING_CONSISTENCY

    def __post_init__(self) -> None:
        check_loss(self, optional=True)
        check(self, "(0, 1)", "label_weight", schedulable=True)
        check(self, "[0, 1]", "consistency", schedulable=True)
        if self.loss is not None and kind_of(self.loss) != "dgce":
            raise InputError(
                f"gjs is a loss of its own and has no term for {self.loss.name!r} to replace; "
                "leave the loss out, or choose dgce"
            )

    def begin_epoch(self, state: Any, epoch: Epoch) -> tuple[Any, list[Pass]]:
        return state, [Pass((epoch.batches(),), views=(2,))]

    def objective(
        self, nets: tuple[Network, ...], state: Any, batch: Batch, key: jax.Array, phase: str
    ) -> Step:
        logits = jnp.stack([nets[0](view, train=True) for view in batch.views])
        views = list(jax.nn.softmax(logits))
        if self.loss is None:
            label = jax.nn.one_hot(batch.labels, logits.shape[-1])
            rest = (1 - self.label_weight) / 2
            value = scaled_jensen_shannon([self.label_weight, rest, rest], [label, *views])
        else:
            log_mean = jax.nn.logsumexp(jax.nn.log_softmax(logits), axis=0) - jnp.log(2)
            # Eq. 15 has no 1/q.
            fit = -jnp.expm1(self.loss.settings["q"] * at_labels(log_mean, batch.labels))
            divergence = jensen_shannon([0.5, 0.5], views)
            value = (1 - self.consistency) * fit + self.consistency * divergence
        return value.mean(), state, {"logits": logits[0]}
