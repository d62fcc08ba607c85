"""Training on a loss alone."""

from typing import Any

import jax

from jaxnoise._pytree import pytree
from jaxnoise.losses import Loss
from jaxnoise.methods._interface import Batch, Method, Network
from jaxnoise.methods._settings import CROSS_ENTROPY, check_loss
from jaxnoise.methods._terms import Step


@pytree
class Plain(Method):
    """Minimises the batch's mean loss, and nothing else."""

    loss: Loss = CROSS_ENTROPY

    def __post_init__(self) -> None:
        check_loss(self)

    def objective(
        self, nets: tuple[Network, ...], state: Any, batch: Batch, key: jax.Array, phase: str
    ) -> Step:
        logits = nets[0](batch.views[0], train=True)
        return self.loss(logits, batch.labels, key=key).mean(), state, {"logits": logits}
