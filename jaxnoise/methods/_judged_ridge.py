"""Learning the judges' verdicts by least squares: the default for a small table of text."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise._pytree import pytree
from jaxnoise.methods._interface import Batch, Epoch, Method, Network, Pass
from jaxnoise.methods._judged import Judged, Taught
from jaxnoise.methods._terms import Step


class Scaled(NamedTuple):
    taught: Taught
    scales: jax.Array | np.ndarray  # [K]


@pytree
class JudgedRidge(Method):
    """As ``judged``, but by least squares, which suits a linear model on more inputs than rows.

    Each logit learns how far its class's probability lies from that class's share. With weight
    decay this is ridge regression, which needs fewer examples than cross entropy does.
    """

    def init(self, labels: jax.Array, num_classes: int) -> Scaled:
        return Scaled(Judged().init(labels, num_classes), np.ones(num_classes, np.float32))

    def begin_epoch(self, state: Scaled, epoch: Epoch) -> tuple[Scaled, list[Pass]]:
        taught, passes = Judged().begin_epoch(state.taught, epoch)
        return Scaled(taught, state.scales if epoch.scales is None else epoch.scales), passes

    def log_prior(self, state: Scaled, labels: np.ndarray, num_classes: int) -> np.ndarray:
        return np.asarray(state.taught.log_prior)

    def objective(
        self, nets: tuple[Network, ...], state: Scaled, batch: Batch, key: jax.Array, phase: str
    ) -> Step:
        logits = nets[0](batch.views[0], train=True)
        classes, shares = (jnp.asarray(table)[batch.index] for table in state.taught.lessons)
        believed = jnp.zeros_like(logits).at[jnp.arange(len(logits))[:, None], classes].add(shares)
        wanted = state.scales * (believed - jnp.exp(state.taught.log_prior))
        return jnp.square(logits - wanted).sum(1).mean() / 2, state, {"logits": logits}
