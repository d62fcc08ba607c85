"""Co-teaching and JoCoR: two networks that train on each batch's examples of least loss."""

from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise import losses
from jaxnoise._pytree import pytree
from jaxnoise.losses import Loss
from jaxnoise.methods._interface import Batch, Epoch, Method, Network, Pass
from jaxnoise.methods._mixtures import clean_probabilities, cross_entropies, min_max_scale
from jaxnoise.methods._settings import CROSS_ENTROPY, Setting, check, check_loss, nearest_epoch
from jaxnoise.methods._terms import Step, smallest, weighted_mean

# Later in the run, memorised labels would lower the estimate, and so let more be memorised.
ESTIMATING_SHARE = 0.2


def estimate_noise_rate(logits: np.ndarray, labels: np.ndarray) -> float:
    """The share of labels that are both in the high-loss mode and not the predicted class."""
    clean = clean_probabilities(min_max_scale(cross_entropies(logits, labels)))
    return float(np.mean((clean < 0.5) & (logits.argmax(-1) != labels)))


@pytree
class SmallLoss(Method):
    """Plans how many rows of each batch to keep. The state is the estimated noise rate."""

    networks: ClassVar[int] = 2

    loss: Loss = CROSS_ENTROPY
    noise_rate: float | None = None
    ramp: float = 10 / 200
    forget_scale: float = 1.0

    def __post_init__(self) -> None:
        check_loss(self)
        check(self, "[0, 1]", "ramp")
        check(self, "[0, inf)", "forget_scale")
        if self.noise_rate is not None:
            check(self, "[0, 1]", "noise_rate")

    def init(self, labels: jax.Array, num_classes: int) -> jax.Array:
        return jnp.zeros((), jnp.float32)

    def begin_epoch(self, state: jax.Array, epoch: Epoch) -> tuple[jax.Array, list[Pass]]:
        last_estimate = max(nearest_epoch(ESTIMATING_SHARE, epoch.total), 1)
        if self.noise_rate is None and 0 < epoch.number <= last_estimate:
            logits = (epoch.logits(0) + epoch.logits(1)) / 2
            state = jnp.float32(estimate_noise_rate(logits, epoch.labels[epoch.ids]))
        rate = float(state if self.noise_rate is None else self.noise_rate)
        ramp = max(nearest_epoch(self.ramp, epoch.total), 2)
        forget = float(self.forget_scale) * rate * min(epoch.number / (ramp - 1), 1)
        keep = max(int((1 - forget) * epoch.batch_size), 1)
        return state, [Pass((epoch.batches(),), context=np.int32(keep))]


@pytree
class CoTeaching(SmallLoss):
    """Each of two networks picks the small-loss examples for the other (Han et al., 2018).

    Attributes:
        loss: Minimised on the picked examples.
        noise_rate: The share of wrong labels. By default it is estimated from the losses.
        ramp: The share of the run over which the share that is dropped rises to its full value.
        forget_scale: That full value, as a multiple of ``noise_rate``.
    """

    def objective(
        self, nets: tuple[Network, ...], state: jax.Array, batch: Batch, key: jax.Array, phase: str
    ) -> Step:
        logits = [net(batch.views[0], train=True) for net in nets]
        picks = [smallest(losses.ce(z, batch.labels), batch.context) for z in logits]
        first, second = (self.loss(z, batch.labels, key=key) for z in logits)
        value = weighted_mean(first, picks[1]) + weighted_mean(second, picks[0])
        return value, state, {"selected": picks[0].mean(), "logits": (logits[0] + logits[1]) / 2}


@pytree
class JoCoR(SmallLoss):
    """Two networks train together where they fit the label and agree (Wei et al., 2020).

    Attributes:
        loss: The supervised term.
        noise_rate: The share of wrong labels. By default it is estimated from the losses.
        ramp: The share of the run over which the share that is dropped rises to its full value.
        forget_scale: That full value, as a multiple of ``noise_rate``.
        weight: The paper's lambda, on the symmetric KL divergence between the networks.
    """

    weight: Setting = 0.85

    def __post_init__(self) -> None:
        super().__post_init__()
        check(self, "[0, 1)", "weight", schedulable=True)

    def objective(
        self, nets: tuple[Network, ...], state: jax.Array, batch: Batch, key: jax.Array, phase: str
    ) -> Step:
        logits = [net(batch.views[0], train=True) for net in nets]
        first, second = (self.loss(z, batch.labels, key=key) for z in logits)
        log_p, log_q = (jax.nn.log_softmax(z) for z in logits)
        divergence = ((jnp.exp(log_p) - jnp.exp(log_q)) * (log_p - log_q)).sum(-1)
        scores = (1 - self.weight) * (first + second) + self.weight * divergence
        picks = smallest(scores, batch.context)
        metrics = {"selected": picks.mean(), "logits": (logits[0] + logits[1]) / 2}
        return weighted_mean(scores, picks), state, metrics
