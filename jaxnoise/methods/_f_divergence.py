"""Training by the total variation between predictions and labels."""

from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise._pytree import pytree
from jaxnoise.losses import Loss
from jaxnoise.methods._interface import Batch, Epoch, Method, Network, Pass
from jaxnoise.methods._settings import check, check_loss, warmup_epochs
from jaxnoise.methods._terms import Step, at_labels


@pytree
class FDivergence(Method):
    """Scores true pairs of example and label above random pairs (Wei and Liu, 2021).

    Attributes:
        loss: The warm-up's loss; by default ``-log(p_y + 1e-5)``. A schedule in it runs over
            the warm-up.
        warmup: The warm-up's share of the run.
        validation: The share of the noisy labels held out. They choose the warm-up epoch to go
            on from, and the final one. With 0, the last epoch serves for both.
        epsilon: Added to the probabilities.
    """

    loss: Loss | None = None
    warmup: float = 240 / 340
    validation: float = 0.2
    epsilon: float = 0.0

    def __post_init__(self) -> None:
        check_loss(self, optional=True)
        check(self, "(0, 1]", "warmup")
        check(self, "[0, 1)", "validation", "epsilon")

    @property
    def holdout(self) -> float:
        return float(self.validation)

    def begin_epoch(self, state: Any, epoch: Epoch) -> tuple[Any, list[Pass]]:
        warmup = warmup_epochs(self.warmup, epoch.total)
        clock, batches = (epoch.number, warmup), epoch.batches()
        if epoch.number < warmup:
            return state, [Pass((batches,), phase="warmup", clock=clock)]
        if len(epoch.ids) >= 2 * epoch.batch_size:
            peers = np.hsplit(epoch.batches(size=2 * epoch.batch_size, steps=len(batches)), 2)
        else:  # Too few examples for disjoint batches.
            peers = [epoch.batches(), epoch.batches()]
        restart: Literal["keep", "best"] = (
            "best" if epoch.number == warmup and self.validation > 0 else "keep"
        )
        return state, [Pass((batches, *peers), views=(1, 1, 0), restart=restart, clock=clock)]

    def objective(
        self, nets: tuple[Network, ...], state: Any, batch: Batch, key: jax.Array, phase: str
    ) -> Step:
        def score(logits: jax.Array, labels: jax.Array) -> jax.Array:
            return jnp.tanh(at_labels(jax.nn.softmax(logits), labels) + self.epsilon) / 2

        logits = nets[0](batch.views[0], train=True)
        if phase != "warmup":
            inputs, labels = batch.others
            chance = score(nets[0](inputs.views[0], train=True), labels.labels)
            value = chance - score(logits, batch.labels)
        elif self.loss is None:
            value = -jnp.log(at_labels(jax.nn.softmax(logits), batch.labels) + 1e-5)
        else:
            value = self.loss(logits, batch.labels, key=key)
        return value.mean(), state, {"logits": logits}
