"""DivideMix: semi-supervised learning on a split of the data that the other network makes."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise import losses
from jaxnoise._errors import InputError
from jaxnoise._pytree import pytree
from jaxnoise.losses import Loss
from jaxnoise.methods._interface import Batch, Epoch, Method, Network, Pass
from jaxnoise.methods._mixtures import clean_probabilities, cross_entropies, min_max_scale
from jaxnoise.methods._settings import (
    CROSS_ENTROPY,
    Setting,
    check,
    check_count,
    check_loss,
    check_switch,
    nearest_epoch,
    warmup_epochs,
)
from jaxnoise.methods._terms import Step, draw_folded_mix, negative_entropy, prior_penalty

UNSEEN = -1.0


class Division(NamedTuple):
    clean: jax.Array  # [2, N]: the probability, by each network, that a label is right.
    losses: jax.Array  # [window, 2, N]: scaled losses of the latest epochs, or UNSEEN.


def sharpen(probs: jax.Array, temperature: Setting) -> jax.Array:
    return jax.nn.softmax(jnp.log(probs) / temperature)


@pytree
class DivideMix(Method):
    """Two networks drop each other's doubtful labels and train by MixMatch (Li et al., 2020).

    Attributes:
        loss: The warm-up's loss. A schedule in it runs over the warm-up.
        warmup: The warm-up's share of the run.
        agreement: The share, after the warm-up, in which each network trains by cross entropy
            on the examples whose label it predicts.
        ramp: The share over which ``unlabelled_weight`` then rises from 0.
        unlabelled_weight: The paper's lambda_u. With two classes it is scaled down, since the
            smaller class would otherwise be lost.
        threshold: A label is kept if its probability of being right is above this.
        temperature: Sharpens the targets.
        alpha: Mixup draws from Beta(alpha, alpha).
        confidence_penalty: Add the negative entropy in the warm-up, for asymmetric noise.
        window: How many epochs' losses to average before dividing.
    """

    networks: ClassVar[int] = 2

    loss: Loss = CROSS_ENTROPY
    warmup: float = 30 / 300
    agreement: float = 0.0
    ramp: float = 16 / 300
    unlabelled_weight: Setting = 25.0
    threshold: float = 0.5
    temperature: Setting = 0.5
    alpha: Setting = 4.0
    confidence_penalty: bool = False
    window: int = 1

    def __post_init__(self) -> None:
        check_loss(self)
        check(self, "(0, 1]", "warmup")
        check(self, "[0, 1]", "agreement", "ramp", "threshold")
        check(self, "[0, inf)", "unlabelled_weight", schedulable=True)
        check(self, "(0, inf)", "temperature", "alpha", schedulable=True)
        check_switch(self, "confidence_penalty")
        check_count(self, "window")
        if self.warmup + self.agreement > 1:
            raise InputError("DivideMix's warmup and agreement exceed the run; lower their shares")

    def init(self, labels: jax.Array, num_classes: int) -> Division:
        size = len(labels)
        return Division(jnp.ones((2, size)), jnp.full((self.window, 2, size), UNSEEN, jnp.float32))

    def begin_epoch(self, state: Division, epoch: Epoch) -> tuple[Division, list[Pass]]:
        warmup = warmup_epochs(self.warmup, epoch.total)
        start = max(warmup, nearest_epoch(self.warmup + self.agreement, epoch.total))
        clock = (epoch.number, warmup)
        if epoch.number < warmup:
            return state, [
                Pass((epoch.batches(),), phase="warmup", update=(net,), clock=clock)
                for net in range(2)
            ]
        if epoch.number < start:
            agreed = [epoch.logits(net).argmax(-1) == epoch.labels[epoch.ids] for net in range(2)]
            return state, [
                Pass((epoch.batches(epoch.ids[rows]),), phase="agree", update=(net,), clock=clock)
                for net, rows in enumerate(agreed)
            ]

        clean, history = self._divide(state, epoch)
        size = max(epoch.batch_size // 2, 1)
        passes = []
        for net in range(2):
            kept = clean[1 - net, epoch.ids] > self.threshold
            labelled = epoch.batches(epoch.ids[kept], size=size)
            rest = epoch.ids if kept.all() else epoch.ids[~kept]
            streams = labelled, epoch.batches(rest, size=size, steps=len(labelled))
            context = {
                "partner": np.int32(1 - net),
                "elapsed": np.float32(epoch.number - start),
                "ramp": np.float32(max(self.ramp * epoch.total, 1e-6)),
                "selected": np.float32(kept.mean()),
            }
            passes.append(Pass(streams, (2, 2), update=(net,), clock=clock, context=context))
        return Division(jnp.asarray(clean), jnp.asarray(history)), passes

    def _divide(self, state: Division, epoch: Epoch) -> tuple[np.ndarray, np.ndarray]:
        clean, history = np.array(state.clean), np.array(state.losses)
        latest = history[epoch.number % self.window]
        latest[:] = UNSEEN
        for net in range(2):
            scores = cross_entropies(epoch.logits(net), epoch.labels[epoch.ids])
            latest[net, epoch.ids] = min_max_scale(scores)
            past = history[:, net, epoch.ids]
            average = past.mean(0, np.float64, where=past != UNSEEN)
            clean[net, epoch.ids] = clean_probabilities(average)
            if epoch.num_classes == 2:
                self._spare_the_harder_class(clean[net], average, epoch)
        return clean, history

    def _spare_the_harder_class(self, clean: np.ndarray, scores: np.ndarray, epoch: Epoch) -> None:
        """The mixture may split the classes, not right from wrong. Then split the loser alone."""
        kept = clean[epoch.ids] > self.threshold
        for label in np.unique(epoch.labels[epoch.ids]):
            rows = epoch.labels[epoch.ids] == label
            if kept[rows].mean() < kept.mean() / 2:
                clean[epoch.ids[rows]] = clean_probabilities(min_max_scale(scores[rows]))

    def objective(
        self, nets: tuple[Network, ...], state: Division, batch: Batch, key: jax.Array, phase: str
    ) -> Step:
        if phase == "agree":
            return losses.ce(nets[0](batch.views[0], train=True), batch.labels).mean(), state, {}
        if phase == "warmup":
            logits = nets[0](batch.views[0], train=True)
            value = self.loss(logits, batch.labels, key=key).mean()
            if self.confidence_penalty:
                value += negative_entropy(logits)
            return value, state, {"logits": logits}

        refined, guessed = self._targets(nets, state, batch)
        inputs = jnp.concatenate([*batch.views, *batch.others[0].views])
        mix = draw_folded_mix(key, len(inputs), self.alpha)
        targets = mix(jnp.concatenate([refined, refined, guessed, guessed]))
        logits = nets[0](mix(inputs), train=True)

        split = 2 * len(refined)
        labelled = losses.ce(logits[:split], targets[:split]).mean()
        unlabelled = jnp.square(jax.nn.softmax(logits[split:]) - targets[split:]).mean()
        ramp = jnp.minimum((batch.context["elapsed"] + batch.progress) / batch.context["ramp"], 1)
        if logits.shape[-1] == 2:
            # The term is a mean over the classes, so it is five times as strong as with the
            # paper's ten. And a handful of doubted examples must not outvote all the others.
            selected = batch.context["selected"]
            ramp *= jnp.minimum((1 - selected) / selected, 1) / 5
        value = labelled + ramp * self.unlabelled_weight * unlabelled + prior_penalty(logits)
        metrics = {
            "labelled_loss": labelled,
            "unlabelled_loss": unlabelled,
            "selected": batch.context["selected"],
        }
        return value, state, metrics

    def _targets(
        self, nets: tuple[Network, ...], state: Division, batch: Batch
    ) -> tuple[jax.Array, jax.Array]:
        """Refined labels for the labelled rows, and guessed ones for the unlabelled."""

        def predict(net: Network, views: tuple[jax.Array, ...], train: bool) -> jax.Array:
            return jnp.stack([jax.nn.softmax(net(view, train=train)) for view in views]).mean(0)

        unlabelled = batch.others[0].views
        guessed = (predict(nets[0], unlabelled, True) + predict(nets[1], unlabelled, False)) / 2
        own = predict(nets[0], batch.views, True)
        clean = state.clean[batch.context["partner"], batch.index][:, None]
        refined = clean * jax.nn.one_hot(batch.labels, own.shape[-1]) + (1 - clean) * own
        refined, guessed = jax.lax.stop_gradient((refined, guessed))
        return sharpen(refined, self.temperature), sharpen(guessed, self.temperature)
