"""Self-adaptive training."""

import jax
import jax.numpy as jnp

from jaxnoise import losses
from jaxnoise._pytree import pytree
from jaxnoise.losses import Loss
from jaxnoise.methods._interface import Batch, Epoch, Method, Network, Pass
from jaxnoise.methods._settings import CROSS_ENTROPY, Setting, check, check_loss, warmup_epochs
from jaxnoise.methods._terms import Step, weighted_mean


@pytree
class SAT(Method):
    """Moves each label towards the network's predictions (Huang et al., 2020).

    Attributes:
        loss: The warm-up's loss. A schedule in it runs over the warm-up.
        warmup: The warm-up's share of the run.
        decay: The paper's alpha: how much of a soft label survives a visit.
    """

    loss: Loss = CROSS_ENTROPY
    warmup: float = 60 / 200
    decay: Setting = 0.9

    def __post_init__(self) -> None:
        check_loss(self)
        check(self, "[0, 1]", "warmup")
        check(self, "[0, 1]", "decay", schedulable=True)

    def init(self, labels: jax.Array, num_classes: int) -> jax.Array:
        return jax.nn.one_hot(labels, num_classes, dtype=jnp.float32)

    def begin_epoch(self, state: jax.Array, epoch: Epoch) -> tuple[jax.Array, list[Pass]]:
        warmup = warmup_epochs(self.warmup, epoch.total)
        phase = "warmup" if epoch.number < warmup else "train"
        return state, [Pass((epoch.batches(),), phase=phase, clock=(epoch.number, max(warmup, 1)))]

    def objective(
        self, nets: tuple[Network, ...], state: jax.Array, batch: Batch, key: jax.Array, phase: str
    ) -> Step:
        logits = nets[0](batch.views[0], train=True)
        if phase == "warmup":
            return self.loss(logits, batch.labels, key=key).mean(), state, {"logits": logits}
        seen = jax.lax.stop_gradient(jax.nn.softmax(logits))
        target = self.decay * state[batch.index] + (1 - self.decay) * seen
        value = weighted_mean(losses.ce(logits, target), target.max(-1))
        return value, state.at[batch.index].set(target), {"logits": logits}
