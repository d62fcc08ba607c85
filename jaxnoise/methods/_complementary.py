"""Learning with complementary losses: cross entropy on easy examples, a robust loss on hard."""

from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import entr

from jaxnoise import losses
from jaxnoise._errors import InputError
from jaxnoise._pytree import pytree
from jaxnoise.losses import Loss
from jaxnoise.methods._interface import Batch, Epoch, Method, Network, Pass
from jaxnoise.methods._settings import (
    Setting,
    check,
    check_choice,
    check_count,
    check_loss,
    check_switch,
    nearest_epoch,
    warmup_epochs,
)
from jaxnoise.methods._terms import Step, at_labels, draw_folded_mix, negative_entropy


class Ensemble(NamedTuple):
    latest: jax.Array  # [N, K]: this epoch's predictions. A second visit overwrites the first.
    past: jax.Array  # [window, N, K], or their running sum, [1, N, K].


def l1_distance(logits: jax.Array, targets: jax.Array) -> jax.Array:
    return jnp.abs(jax.nn.softmax(logits) - targets).sum(-1)


def active_passive(logits: jax.Array, targets: jax.Array) -> jax.Array:
    """10 NCE + 0.1 RCE. A mixed target goes inside RCE's logarithm, unlike in ``losses.rce``."""
    log_p = jax.nn.log_softmax(logits)
    active = (targets * log_p).sum(-1) / log_p.sum(-1)
    passive = -(jnp.maximum(jnp.exp(log_p), 1e-7) * jnp.log(jnp.maximum(targets, 1e-4))).sum(-1)
    return 10 * active + 0.1 * passive


@pytree
class Complementary(Method):
    """Cross entropy on easy pseudo-labels plus a robust loss on given ones (Wang et al., 2021).

    Attributes:
        loss: Any loss, as the robust term in place of ``robust``.
        robust: The paper's robust terms.
        starred: The paper's starred form, with two views and mixup. Otherwise Algorithm 1.
        warmup: The warm-up's share of the run.
        easy: The paper's gamma_1: the share of a batch, of least entropy, to pseudo-label.
        hard: The paper's gamma_2: the share, of greatest entropy, under the robust term.
        robust_weight: The paper's alpha.
        ensemble_start: The share of the run after which predictions join the average.
        window: Average only this many epochs, at the cost of an N x K array for each.
        alpha: The starred form's mixup draws from Beta(alpha, alpha).
        mix_robust: Whether the starred form also mixes for the robust term.
        exponent: The starred form's warm-up is the L1 distance over ``p_y**exponent``.
        confidence_penalty: Add the negative entropy in the warm-up, for asymmetric noise.
    """

    loss: Loss | None = None
    robust: Literal["mae", "apl", "none"] = "mae"
    starred: bool = True
    warmup: float = 60 / 300
    easy: float = 0.9
    hard: float = 1.0
    robust_weight: Setting = 1.0
    ensemble_start: float = 30 / 300
    window: int | None = None
    alpha: Setting = 4.0
    mix_robust: bool = False
    exponent: Setting = 1 / 3
    confidence_penalty: bool = False

    def __post_init__(self) -> None:
        check_loss(self, optional=True)
        check_choice(self, "robust", "mae", "apl", "none")
        check_switch(self, "starred", "mix_robust", "confidence_penalty")
        check(self, "(0, 1]", "warmup", "easy", "hard")
        check(self, "[0, 1]", "ensemble_start")
        check(self, "[0, inf)", "robust_weight", "exponent", schedulable=True)
        check(self, "(0, inf)", "alpha", schedulable=True)
        if self.window is not None:
            check_count(self, "window")
        if self.loss is not None and self.robust != "mae":
            raise InputError(
                f"robust={self.robust!r} and the loss {self.loss.name!r} both name "
                "Complementary's robust term; give only one"
            )

    def init(self, labels: jax.Array, num_classes: int) -> Ensemble:
        shape = (len(labels), num_classes)
        past = jnp.zeros((self.window or 1, *shape), jnp.float32)
        return Ensemble(jnp.zeros(shape, jnp.float32), past)

    def begin_epoch(self, state: Ensemble, epoch: Epoch) -> tuple[Ensemble, list[Pass]]:
        warmup = warmup_epochs(self.warmup, epoch.total)
        past = state.past
        if epoch.number > min(nearest_epoch(self.ensemble_start, epoch.total), warmup - 1):
            latest = state.latest[None]
            past = past + latest if self.window is None else jnp.concatenate([past[1:], latest])
        state = Ensemble(jnp.zeros_like(state.latest), past)
        if epoch.number < warmup:
            return state, [Pass((epoch.batches(),), phase="warmup")]

        # The sets are gathered, so their sizes must be static: they travel as arrays of ranks.
        size = epoch.batch_size
        easy, hard = (size - int(size * (1 - float(share))) for share in (self.easy, self.hard))
        ranks = np.arange(size, dtype=np.int32)
        context = {"easy": ranks[:easy], "hard": ranks[size - hard :]}
        return state, [Pass((epoch.batches(),), views=(1 + self.starred,), context=context)]

    def objective(
        self, nets: tuple[Network, ...], state: Ensemble, batch: Batch, key: jax.Array, phase: str
    ) -> Step:
        logits = nets[0](batch.views[0], train=True)
        if phase == "warmup":
            value, metrics = self._warmup_loss(logits, batch.labels), {}
        else:
            easy, robust = self._terms(nets[0], logits, state, batch, key)
            value = easy + self.robust_weight * robust
            metrics = {"easy_loss": easy, "robust_loss": robust}
        latest = state.latest.at[batch.index].set(jax.lax.stop_gradient(jax.nn.softmax(logits)))
        return value, state._replace(latest=latest), {**metrics, "logits": logits}

    def _warmup_loss(self, logits: jax.Array, labels: jax.Array) -> jax.Array:
        if self.starred:
            p = jax.lax.stop_gradient(at_labels(jax.nn.softmax(logits), labels))
            distance = l1_distance(logits, jax.nn.one_hot(labels, logits.shape[-1]))
            value = (distance / jnp.maximum(p, 1e-4) ** self.exponent).mean()
        else:
            value = losses.ce(logits, labels).mean()
        return value + negative_entropy(logits) if self.confidence_penalty else value

    def _terms(
        self, net: Network, logits: jax.Array, state: Ensemble, batch: Batch, key: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """The mean loss of the easy rows on pseudo-labels, and of the hard on given labels."""
        easy_key, hard_key, loss_key = jax.random.split(key, 3)
        summed = state.past[:, batch.index].sum(0)
        visits = summed.sum(-1)
        # An example that sampling has not reached yet is the hardest, and keeps its label.
        entropy = jnp.where(visits > 0, entr(summed / visits[:, None]).sum(-1), jnp.inf)
        pseudo_labels = jnp.where(visits > 0, summed.argmax(-1), batch.labels)
        order = jnp.argsort(entropy)

        def predict(
            ranks: jax.Array, labels: jax.Array, key: jax.Array | None
        ) -> tuple[jax.Array, jax.Array]:
            rows = jnp.sort(order[ranks])
            targets = jax.nn.one_hot(labels[rows], logits.shape[-1])
            if not self.starred:
                return logits[rows], targets
            inputs = jnp.concatenate([view[rows] for view in batch.views])
            targets = jnp.concatenate([targets, targets])
            if key is not None:
                mix = draw_folded_mix(key, len(inputs), self.alpha)
                inputs, targets = mix(inputs), mix(targets)
            return net(inputs, train=True), targets

        easy = losses.ce(*predict(batch.context["easy"], pseudo_labels, easy_key)).mean()
        if self.robust == "none":
            return easy, jnp.zeros(())
        hard = predict(batch.context["hard"], batch.labels, hard_key if self.mix_robust else None)
        if self.loss is not None:
            return easy, self.loss(*hard, key=loss_key).mean()
        return easy, (l1_distance if self.robust == "mae" else active_passive)(*hard).mean()
