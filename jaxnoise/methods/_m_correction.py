"""M-correction: mixup with labels bootstrapped by a mixture model of the losses."""

from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp

from jaxnoise import losses
from jaxnoise._pytree import pytree
from jaxnoise.methods._interface import Batch, Epoch, Method, Network, Pass
from jaxnoise.methods._mixtures import TABLE_SIZE, cross_entropies, noise_table
from jaxnoise.methods._settings import Setting, check, check_choice, warmup_epochs
from jaxnoise.methods._terms import Step, draw_mix, prior_penalty


class NoiseTable(NamedTuple):
    low: jax.Array
    high: jax.Array
    table: jax.Array  # The probability of a wrong label, for losses from low to high.

    def __call__(self, losses: jax.Array) -> jax.Array:
        scaled = (losses - self.low) / (self.high - self.low + 1e-6)
        return self.table[jnp.clip(TABLE_SIZE * scaled, 0, TABLE_SIZE - 1).astype(jnp.int32)]


@pytree
class MCorrection(Method):
    """Mixup that trusts predictions over high-loss labels (Arazo et al., 2019).

    Attributes:
        warmup: The share of the run that is mixup alone.
        alpha: Mixup draws from Beta(alpha, alpha).
        bootstrap: Whether a label gives way to the predicted class or to the probabilities.
        prior_weight: The paper's eta, on the penalty that keeps every class in use.
    """

    warmup: float = 105 / 300
    alpha: Setting = 32.0
    bootstrap: Literal["hard", "soft"] = "hard"
    prior_weight: Setting = 1.0

    def __post_init__(self) -> None:
        check(self, "(0, 1]", "warmup")
        check(self, "(0, inf)", "alpha", schedulable=True)
        check(self, "[0, inf)", "prior_weight", schedulable=True)
        check_choice(self, "bootstrap", "hard", "soft")

    def init(self, labels: jax.Array, num_classes: int) -> NoiseTable:
        return NoiseTable(jnp.float32(0), jnp.float32(1), jnp.zeros(TABLE_SIZE, jnp.float32))

    def begin_epoch(self, state: NoiseTable, epoch: Epoch) -> tuple[NoiseTable, list[Pass]]:
        if epoch.number < warmup_epochs(self.warmup, epoch.total):
            return state, [Pass((epoch.batches(),), phase="warmup")]
        scores = cross_entropies(epoch.logits(0, augment=True), epoch.labels[epoch.ids])
        state = NoiseTable(*(jnp.asarray(part, jnp.float32) for part in noise_table(scores)))
        return state, [Pass((epoch.batches(),))]

    def objective(
        self, nets: tuple[Network, ...], state: NoiseTable, batch: Batch, key: jax.Array, phase: str
    ) -> Step:
        inputs = batch.views[0]
        mix = draw_mix(key, len(inputs), self.alpha, self.alpha)
        if phase == "warmup":
            logits = nets[0](mix(inputs), train=True)
            targets = jax.nn.one_hot(batch.labels, logits.shape[-1])
            return losses.ce(logits, mix(targets)).mean(), state, {}

        scores = losses.ce(jax.lax.stop_gradient(nets[0](inputs, train=False)), batch.labels)
        wrong = jnp.clip(state(scores), 1e-4, 1 - 1e-4)[:, None]
        own = jax.lax.stop_gradient(nets[0](inputs, train=True))
        classes = own.shape[-1]
        hard = self.bootstrap == "hard"
        guess = jax.nn.one_hot(own.argmax(-1), classes) if hard else jax.nn.softmax(own)
        targets = (1 - wrong) * jax.nn.one_hot(batch.labels, classes) + wrong * guess
        logits = nets[0](mix(inputs), train=True)
        value = losses.ce(logits, mix(targets)).mean() + self.prior_weight * prior_penalty(logits)
        return value, state, {"selected": 1 - wrong.mean(), "logits": own}
