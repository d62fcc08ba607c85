"""Negative learning for noisy labels, with its selective and pseudo-labelling stages."""

import bisect
import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise import losses
from jaxnoise._errors import InputError
from jaxnoise._pytree import pytree
from jaxnoise.methods._interface import Batch, Epoch, Method, Network, Pass
from jaxnoise.methods._settings import check, check_count, check_switch, nearest_epoch
from jaxnoise.methods._terms import Step, at_labels, weighted_mean

NEGATIVE, SELECTIVE_NEGATIVE, SELECTIVE_POSITIVE, RETRAIN, RELABEL = range(5)


class Record(NamedTuple):
    latest: jax.Array  # [N, K]: each example's prediction at its latest visit.
    confidence: jax.Array  # [window, N]: the given label's probability in the latest epochs.
    selected: jax.Array  # [N]
    soft_labels: jax.Array  # [N, K]: predictions summed over the epochs before relabelling.


def class_weights(labels: np.ndarray, num_classes: int) -> np.ndarray:
    counts = np.bincount(labels, minlength=num_classes)
    return np.where(counts > 0, counts.max() / np.maximum(counts, 1), 0).astype(np.float32)


def draw_negatives(key: jax.Array, labels: jax.Array, classes: int, count: int) -> jax.Array:
    """``[B, count]`` classes, none of which is its row's label."""
    return (labels[:, None] + jax.random.randint(key, (len(labels), count), 1, classes)) % classes


def negative_loss(logits: jax.Array, negatives: jax.Array) -> jax.Array:
    """``-log(1 - p)``, summed over each row's negative classes."""
    p = jax.nn.softmax(logits)
    # 1 - p loses its digits at the top class, so sum the other classes there.
    top = jax.nn.one_hot(logits.argmax(-1), logits.shape[-1], dtype=bool)
    rest = jnp.where(top, jnp.where(top, 0, p).sum(-1, keepdims=True), 1 - p)
    return -jnp.log(jnp.maximum(jnp.take_along_axis(rest, negatives, -1), 1e-5)).sum(-1)


@pytree
class NLNL(Method):
    """Learns what examples are not, then trusts the confident ones (Kim et al., 2019).

    Attributes:
        negative: The share of the run for negative learning on every example.
        selective_negative: The next share: only labels more likely than chance.
        selective_positive: The next: cross entropy on labels at least ``threshold`` likely.
        retrain: The next: the same, with that set fixed. In the rest of the run the
            predictions made at the end of this stage are every example's soft label.
        fresh: Start the last two stages from new weights, as the paper does. The learning
            rate must then start again too.
        negatives: Negative labels drawn for each example at each step.
        threshold: The paper's gamma.
        window: How many epochs' predictions to average, at most a quarter of the first stage.
    """

    negative: float = 720 / 3120
    selective_negative: float = 720 / 3120
    selective_positive: float = 720 / 3120
    retrain: float = 480 / 3120
    fresh: bool = False
    negatives: int = 10
    threshold: float = 0.5
    window: int = 10

    def __post_init__(self) -> None:
        check(self, "(0, 1]", "negative")
        check(self, "[0, 1]", "selective_negative", "selective_positive", "retrain", "threshold")
        check_switch(self, "fresh")
        check_count(self, "negatives")
        check_count(self, "window")
        if sum(self._shares()) > 1 + 1e-6:
            raise InputError("NLNL's stages exceed the run; lower their shares to sum to 1 or less")

    def _shares(self) -> tuple[float, ...]:
        return self.negative, self.selective_negative, self.selective_positive, self.retrain

    def init(self, labels: jax.Array, num_classes: int) -> Record:
        size = len(labels)
        return Record(
            latest=jnp.zeros((size, num_classes), jnp.float32),
            confidence=jnp.zeros((self.window, size), jnp.float32),
            selected=jnp.ones(size, bool),
            soft_labels=jnp.zeros((size, num_classes), jnp.float32),
        )

    def begin_epoch(self, state: Record, epoch: Epoch) -> tuple[Record, list[Pass]]:
        ends = [max(nearest_epoch(s, epoch.total), 1) for s in itertools.accumulate(self._shares())]
        stage = bisect.bisect_right(ends, epoch.number)
        first = epoch.number in ends
        window = min(self.window, max(ends[NEGATIVE] // 4, 1))

        history = np.array(state.confidence)
        history[epoch.number % window] = at_labels(state.latest, jnp.asarray(epoch.labels))
        state = state._replace(confidence=jnp.asarray(history))
        if stage in (SELECTIVE_NEGATIVE, SELECTIVE_POSITIVE) or (stage == RETRAIN and first):
            least = 1 / epoch.num_classes if stage == SELECTIVE_NEGATIVE else float(self.threshold)
            state = state._replace(selected=jnp.asarray(history[:window].mean(0) >= least))
        if ends[RETRAIN] - window < epoch.number <= ends[RETRAIN]:
            state = state._replace(soft_labels=state.soft_labels + state.latest)

        counted = epoch.labels[epoch.ids]
        if stage == RETRAIN:
            counted = counted[np.asarray(state.selected)[epoch.ids]]
        elif stage == RELABEL:
            counted = np.asarray(state.soft_labels.argmax(-1))[epoch.ids]
        plan = Pass(
            (epoch.batches(),),
            phase=("negative", "negative", "positive", "positive", "relabel")[stage],
            restart="fresh" if self.fresh and first and stage >= RETRAIN else "keep",
            context=class_weights(counted, epoch.num_classes),
        )
        return state, [plan]

    def objective(
        self, nets: tuple[Network, ...], state: Record, batch: Batch, key: jax.Array, phase: str
    ) -> Step:
        logits = nets[0](batch.views[0], train=True)
        metrics = {"logits": logits}
        if phase == "relabel":
            soft = state.soft_labels[batch.index]
            total = soft.sum(-1, keepdims=True)
            values = losses.ce(logits, soft / total, where=total[:, 0] > 0)
            return (batch.context[soft.argmax(-1)] * values).mean(), state, metrics

        selected, weight = state.selected[batch.index], batch.context[batch.labels]
        if phase == "negative":
            negatives = draw_negatives(key, batch.labels, logits.shape[-1], self.negatives)
            value = weighted_mean(weight * negative_loss(logits, negatives), selected)
        else:
            value = weighted_mean(losses.ce(logits, batch.labels), weight * selected)
        latest = state.latest.at[batch.index].set(jax.lax.stop_gradient(jax.nn.softmax(logits)))
        return value, state._replace(latest=latest), {**metrics, "selected": selected.mean()}
