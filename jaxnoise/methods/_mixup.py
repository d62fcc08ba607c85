"""mixup."""

from typing import Any

import jax

from jaxnoise._pytree import pytree
from jaxnoise.losses import Loss
from jaxnoise.methods._interface import Batch, Method, Network
from jaxnoise.methods._settings import CROSS_ENTROPY, Setting, check, check_loss
from jaxnoise.methods._terms import Step, draw_mix


@pytree
class Mixup(Method):
    """Trains on blends of two examples and of their losses (Zhang et al., 2018).

    Attributes:
        loss: Applied to each of the two labels.
        alpha: The blend's weight is drawn from Beta(alpha, beta).
        beta: By default, the same as ``alpha``.
    """

    loss: Loss = CROSS_ENTROPY
    alpha: Setting = 1.0
    beta: Setting | None = None

    def __post_init__(self) -> None:
        check_loss(self)
        check(self, "(0, inf)", "alpha", schedulable=True)
        if self.beta is not None:
            check(self, "(0, inf)", "beta", schedulable=True)

    def objective(
        self, nets: tuple[Network, ...], state: Any, batch: Batch, key: jax.Array, phase: str
    ) -> Step:
        mix_key, loss_key = jax.random.split(key)
        beta = self.alpha if self.beta is None else self.beta
        mix = draw_mix(mix_key, len(batch.labels), self.alpha, beta)
        logits = nets[0](mix(batch.views[0]), train=True)
        own = self.loss(logits, batch.labels, key=loss_key)
        partner = self.loss(logits, batch.labels[mix.partner], key=loss_key)
        return (mix.weight * own + (1 - mix.weight) * partner).mean(), state, {}
