"""Early-learning regularization."""

import jax
import jax.numpy as jnp

from jaxnoise._pytree import pytree
from jaxnoise.losses import Loss
from jaxnoise.methods._interface import Batch, Method, Network
from jaxnoise.methods._settings import CROSS_ENTROPY, Setting, check, check_loss
from jaxnoise.methods._terms import Step


@pytree
class ELR(Method):
    """Pulls predictions towards their running mean (Liu et al., 2020).

    Attributes:
        loss: The supervised term.
        weight: The paper's lambda, on the regularizer.
        decay: The paper's beta: how much of the running mean survives a visit.
    """

    loss: Loss = CROSS_ENTROPY
    weight: Setting = 3.0
    decay: Setting = 0.7

    def __post_init__(self) -> None:
        check_loss(self)
        check(self, "[0, inf)", "weight", schedulable=True)
        check(self, "[0, 1)", "decay", schedulable=True)

    def init(self, labels: jax.Array, num_classes: int) -> jax.Array:
        return jnp.zeros((len(labels), num_classes), jnp.float32)

    def objective(
        self, nets: tuple[Network, ...], state: jax.Array, batch: Batch, key: jax.Array, phase: str
    ) -> Step:
        logits = nets[0](batch.views[0], train=True)
        # The clip keeps log(1 - agreement) finite.
        p = jnp.clip(jax.nn.softmax(logits), 1e-4, 1 - 1e-4)
        seen = jax.lax.stop_gradient(p / p.sum(-1, keepdims=True))
        target = self.decay * state[batch.index] + (1 - self.decay) * seen
        penalty = jnp.log1p(-(target * p).sum(-1)).mean()
        value = self.loss(logits, batch.labels, key=key).mean() + self.weight * penalty
        return value, state.at[batch.index].set(target), {"penalty": penalty, "logits": logits}
