"""``losses.auto_dgce_update`` as a method, for the trainer."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise import losses
from jaxnoise._pytree import pytree
from jaxnoise.losses._internal import AutoDGCEState
from jaxnoise.methods._interface import Batch, Epoch, Method, Network, Pass
from jaxnoise.methods._terms import Step


@pytree
class AutoDGCE(Method):
    """DGCE that sets its own q from how well the network fits the labels.

    It has no settings. The class prior is added to the logits in training only (logit adjustment:
    Menon et al., 2021), so the trained model treats all classes as equally likely.
    """

    def init(self, labels: jax.Array, num_classes: int) -> AutoDGCEState:
        # The run's length is first known when an epoch is planned.
        return losses.auto_dgce_init(num_classes, total_steps=1)

    def begin_epoch(self, state: AutoDGCEState, epoch: Epoch) -> tuple[AutoDGCEState, list[Pass]]:
        batches = epoch.batches()
        return state, [Pass((batches,), context=np.float32(len(batches) * epoch.total))]

    def log_prior(self, state: AutoDGCEState, labels: np.ndarray, num_classes: int) -> np.ndarray:
        # The state's own counts are of a sample, if the run drew one to balance the classes.
        counts = jnp.bincount(labels, length=num_classes)
        return np.asarray(state._replace(labels_seen=counts).log_prior)

    def objective(
        self,
        nets: tuple[Network, ...],
        state: AutoDGCEState,
        batch: Batch,
        key: jax.Array,
        phase: str,
    ) -> Step:
        logits = nets[0](batch.views[0], train=True)
        state = state._replace(total_steps=batch.context)
        values, next_state = losses.auto_dgce_update(state, logits, batch.labels)
        return values.mean(), next_state, {"q": state.q, "logits": logits + state.log_prior}
