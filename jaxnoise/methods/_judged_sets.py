"""Learning from the judges' verdicts where an example may have several labels."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from jaxnoise._pytree import pytree
from jaxnoise.methods._interface import Batch, Epoch, Method, Network, Pass
from jaxnoise.methods._settings import Setting, check
from jaxnoise.methods._terms import Step, jittered


class Chances(NamedTuple):
    lessons: jax.Array | np.ndarray  # [N, K]: the probability that each label applies.
    thresholds: jax.Array | np.ndarray  # [K]


@pytree
class JudgedSets(Method):
    """As ``judged``, for several labels an example: a yes or no for each, with its own threshold.

    Attributes:
        jitter: Gaussian noise on real inputs, in units of their standard deviation.
    """

    jitter: Setting = 0.5

    def __post_init__(self) -> None:
        check(self, "[0, inf)", "jitter", schedulable=True)

    def init(self, labels: jax.Array, num_classes: int) -> Chances:
        return Chances(np.asarray(labels, np.float32), np.full(num_classes, 0.5, np.float32))

    def begin_epoch(self, state: Chances, epoch: Epoch) -> tuple[Chances, list[Pass]]:
        if epoch.number == 0 and epoch.beliefs is not None and epoch.thresholds is not None:
            state = Chances(epoch.beliefs.shares, epoch.thresholds.astype(np.float32))
        return state, [Pass((epoch.batches(),))]

    def objective(
        self, nets: tuple[Network, ...], state: Chances, batch: Batch, key: jax.Array, phase: str
    ) -> Step:
        logits = nets[0](jittered(batch.views[0], self.jitter, key), train=True)
        wanted = jnp.asarray(state.lessons)[batch.index]
        return optax.sigmoid_binary_cross_entropy(logits, wanted).sum(1).mean(), state, {}
