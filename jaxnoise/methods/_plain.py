"""Training on a loss alone."""

from typing import Any

import jax

from jaxnoise._pytree import pytree
from jaxnoise.losses import Loss
from jaxnoise.methods._interface import Batch, Method, Network


@pytree
class Plain(Method):
    """Minimises the batch's mean loss, and nothing else."""

    loss: Loss

    def objective(
        self, nets: tuple[Network, ...], state: Any, batch: Batch, key: jax.Array, phase: str
    ) -> tuple[jax.Array, Any, dict[str, jax.Array]]:
        logits = nets[0](batch.views[0], train=True)
        return self.loss(logits, batch.labels, key=key).mean(), state, {"logits": logits}
