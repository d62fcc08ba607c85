"""DGCE that sets q from how well the network fits the labels."""

import functools
import math
from collections.abc import Hashable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxnoise._errors import InputError
from jaxnoise._ranges import COUNT, Range, whole
from jaxnoise.losses._inputs import LossInputs
from jaxnoise.losses._meshes import on_any_mesh
from jaxnoise.losses._softmax import sole_likeliest, top_and_log_sum

# Once learning has levelled off, q is CLEAN_Q + Q_PER_NOISE times the noise.
CLEAN_Q, Q_PER_NOISE = 0.7, 3.5
# q rises while the earlier fit goes from the first to the second of these shares of the recent one.
STILL_LEARNING, LEVELLED_OFF = 0.65, 0.9
# A fit this close to chance may be luck, and must not count as having levelled off.
LUCK = 0.01
SHORTEST_RISE, FEWEST_RISING_STEPS = 0.03, 20  # The first is a share of the run.
# At step t an average moves by about this over t, so neither depends on the length of the run.
RECENT, EARLIER = 8, 2
# The noise is measured where the network is sure, since elsewhere it may be the one that is wrong.
SURENESS_POWER = 4
# A class is being lost if it is predicted for less than this share of as many examples as bear it.
NEGLECTED = 1 / 3
# Noise moves under half of a class's labels, so their new class is still predicted two thirds as
# often as it is given. A label of a class that falls short of that, and that the network thinks
# several times likelier than usual, is no mistake but an alternative: another right answer.
FALLS_SHORT, TIMES_LIKELIER = 2 / 3, 4
MOST_ALTERNATIVES = 0.02  # q falls while they are a larger share of the labels.
CLASS_WINDOW, WEIGHT_WINDOW = 30, 500  # In examples: of one class, and of all.
# No class counts as rarer than this times the average, or one that never occurs could be predicted.
RAREST = 0.02
TINY = 1e-30


class AutoDGCEState(NamedTuple):
    """Running figures of a training run. None of them is about a single example."""

    q: jax.Array  # What the next step will use.
    rise: jax.Array  # How far q has risen, from 0 to 1.
    step: jax.Array
    total_steps: jax.Array
    labels_seen: jax.Array  # [K]
    recent: jax.Array  # [2, K]: how often each class was lately given, and predicted.
    weights: jax.Array  # [2]: recent examples, and the sum of their weights.
    fits: jax.Array  # [3, 2]: examples, and those predicted as labelled: earlier, recent, sure.

    @property
    def log_prior(self) -> jax.Array:
        """The log of each class's share, which the network learns to leave out of its logits."""
        counts = jnp.maximum(self.labels_seen, RAREST * self.labels_seen.mean(-1, keepdims=True))
        return jnp.log(counts / counts.sum(-1, keepdims=True))


class _Sums(NamedTuple):
    """What the state learns from one batch."""

    given: jax.Array  # [K]
    predicted: jax.Array  # [K]
    agreed: jax.Array  # [K]
    weight: jax.Array
    sure: jax.Array  # The examples, each counted by how sure the network is of it.
    sure_agreed: jax.Array
    alternatives: jax.Array  # Labels that seem to be another right answer.


def auto_dgce_init(num_classes: int, total_steps: int) -> AutoDGCEState:
    """The state that ``auto_dgce_update`` starts from.

    Args:
        num_classes: K, at least 2.
        total_steps: How many times the run will call ``auto_dgce_update``.

    Returns:
        A small tree of arrays, to carry and save beside the optimizer's. You can log its ``q``.

    Examples:
        >>> print(auto_dgce_init(num_classes=10, total_steps=1000).q)
        0.0
    """
    classes = whole("num_classes", num_classes, Range(2))
    return AutoDGCEState(
        q=jnp.zeros((), jnp.float32),
        rise=jnp.zeros((), jnp.float32),
        step=jnp.zeros((), jnp.int32),
        total_steps=jnp.array(whole("total_steps", total_steps, COUNT), jnp.float32),
        labels_seen=jnp.ones(classes, jnp.float32),
        recent=jnp.zeros((2, classes), jnp.float32),
        weights=jnp.zeros(2, jnp.float32),
        fits=jnp.zeros((3, 2), jnp.float32),
    )


def auto_dgce_update(
    state: AutoDGCEState,
    logits: ArrayLike,
    labels: ArrayLike,
    axis_name: Hashable | None = None,
    where: ArrayLike | None = None,
) -> tuple[jax.Array, AutoDGCEState]:
    """DGCE with nothing to tune: each example's loss, and the state for the next step.

    An example's gradient is cross entropy's, weighted by ``(p_y / p_max)**q``: the probability of
    its label over that of the likeliest class. q rises from 0: slowly while the network is still
    getting better at predicting the labels, and then quickly. It ends the higher, the more labels
    the network confidently disagrees with. A class that is hardly ever predicted gets a lower q, so
    that it is not lost. Where inputs have several right answers, as a next word does, q stays near
    0. The trained model treats all classes as equally likely; add ``state.log_prior`` to its logits
    to make them as common as in training.

    Args:
        state: From ``auto_dgce_init`` or from the last call. Call once for each training batch.
        logits: Class scores, ``[..., K]``.
        labels: Integers ``[...]``, or probabilities ``[..., K]`` to average the loss over.
        axis_name: Under ``pmap`` or ``shard_map``, the axis that the batch is split along.
        where: Examples to keep, ``[...]``; the rest give 0 and leave no trace in the state.

    Returns:
        Each example's weighted cross entropy, ``[...]``, and the new state. The weights change as
        training goes on, so judge progress by accuracy and not by this loss.

    Examples:
        >>> def objective(logits, state):
        ...     values, state = auto_dgce_update(state, logits, jnp.array([0, 1]))
        ...     return values.mean(), state
        >>> state = auto_dgce_init(num_classes=2, total_steps=100)
        >>> grads, state = jax.grad(objective, has_aux=True)(jnp.zeros((2, 2)), state)
        >>> print(grads[0], state.step)
        [-0.25  0.25] 1
    """
    arrays = jnp.asarray(logits), jnp.asarray(labels), None if where is None else jnp.asarray(where)
    return on_any_mesh(functools.partial(_update, axis_name), *arrays, state)


def _update(
    axis_name: Hashable | None,
    logits: jax.Array,
    labels: jax.Array,
    where: jax.Array | None,
    state: AutoDGCEState,
) -> tuple[jax.Array, AutoDGCEState]:
    batch = LossInputs(logits, labels, -1, where)
    if state.labels_seen.shape != (batch.num_classes,):
        raise InputError(
            f"the logits have {batch.num_classes} classes, but the state is for "
            f"{' x '.join(map(str, state.labels_seen.shape))}; make it with "
            f"auto_dgce_init({batch.num_classes}, total_steps), and give each device one copy"
        )
    scores = batch.logits + state.log_prior
    log_p_y = batch.log_p_y(state.log_prior)
    weight, sums = _weigh(state, batch, *jax.lax.stop_gradient((scores, log_p_y)))
    state = _advance(state, sums if axis_name is None else jax.lax.psum(sums, axis_name))
    # Weights that average 1 keep a high q from starving plain SGD of gradient.
    examples, total_weight = state.weights + TINY
    return batch.finish(-weight * (examples / total_weight) * log_p_y), state


def _weigh(
    state: AutoDGCEState, batch: LossInputs, scores: jax.Array, log_p_y: jax.Array
) -> tuple[jax.Array, _Sums]:
    """Each label's weight, shaped as ``log_p_y`` is, and what the batch teaches the state."""
    log_p_max = -top_and_log_sum(scores)[1]
    given, predicted = state.recent
    predicted_per_label = batch.of_class(predicted / (given + TINY))
    q = state.q * jnp.minimum(predicted_per_label / NEGLECTED, 1)
    # Plain p_y**q would let the class that the network is surest of take nearly all the weight.
    # The floor keeps a class that is ruled out from giving 0 * infinity at q = 0.
    weight = jnp.exp(q * jnp.maximum(log_p_y - log_p_max, -1 / TINY))

    # A bad label, or a step that overflows in half precision, must not spoil the state for good.
    counted = jnp.isfinite(batch.finish(jnp.broadcast_to(log_p_max, batch.labels.shape)))
    counted = (counted if batch.kept is None else counted & batch.kept)[..., None]
    share = jax.lax.stop_gradient(batch.labels) if batch.soft else 1

    def of_labels(values: jax.Array) -> jax.Array:
        return jnp.where(counted, share * values, 0).astype(jnp.float32)

    # A tie predicts nothing, or a head that starts at zero would seem to fit every label.
    likeliest = sole_likeliest(scores)
    decided = (counted & (likeliest >= 0)).astype(jnp.float32)
    agreed = likeliest == (jnp.arange(batch.num_classes) if batch.soft else batch.labels)
    sure = jnp.exp(SURENESS_POWER * log_p_max)
    expected = log_p_y > batch.of_class(state.log_prior) + math.log(TIMES_LIKELIER)
    shortfall = jnp.maximum(1 - predicted_per_label / FALLS_SHORT, 0)
    return weight, _Sums(
        given=batch.class_totals(of_labels(jnp.ones_like(weight))),
        predicted=jnp.zeros(batch.num_classes, jnp.float32).at[likeliest].add(decided),
        agreed=batch.class_totals(of_labels(agreed)),
        weight=of_labels(weight).sum(),
        sure=of_labels(jnp.broadcast_to(sure, weight.shape)).sum(),
        sure_agreed=of_labels(agreed * sure).sum(),
        alternatives=of_labels(shortfall * (expected & ~agreed)).sum(),
    )


def _advance(state: AutoDGCEState, sums: _Sums) -> AutoDGCEState:
    step, classes, examples = state.step + 1, len(state.labels_seen), sums.given.sum()
    labels_seen = state.labels_seen + sums.given
    recent = state.recent * jnp.exp(-sums.given / CLASS_WINDOW) + jnp.stack(sums[:2])
    weights = state.weights * jnp.exp(-examples / WEIGHT_WINDOW)
    weights += jnp.stack([examples, sums.weight])

    # With every class weighted alike, guessing agrees with one label in K, however rare some are.
    balanced = jnp.stack([sums.given, sums.agreed]) / labels_seen * labels_seen.mean()
    now = jnp.stack([balanced.sum(1), balanced.sum(1), jnp.stack([sums.sure, sums.sure_agreed])])
    pace = jnp.array([[EARLIER], [RECENT], [RECENT]], jnp.float32)
    fits = state.fits + (now - state.fits) * pace / (step + pace - 1)
    agreement = fits[:, 1] / (fits[:, 0] + TINY)
    earlier_fit, recent_fit, sure_fit = jnp.clip((agreement * classes - 1) / (classes - 1), 0, 1)

    flatness = earlier_fit / (recent_fit + LUCK)
    wanted = (flatness - STILL_LEARNING) / (LEVELLED_OFF - STILL_LEARNING)
    fastest = 1 / jnp.maximum(SHORTEST_RISE * state.total_steps, FEWEST_RISING_STEPS)
    # The rise is never undone: memorising wrong labels would look like learning again.
    rise = jnp.clip(wanted, state.rise, state.rise + fastest)
    rise = jnp.minimum(jnp.maximum(rise, step / state.total_steps), 1)
    level = CLEAN_Q + Q_PER_NOISE * (1 - sure_fit)
    # q moves by steps, so it follows the average share of alternatives however small a batch is.
    room = 1 - sums.alternatives / (MOST_ALTERNATIVES * examples + TINY)
    q = jnp.clip(state.q + room * fastest * (CLEAN_Q + Q_PER_NOISE), 0, rise * level)
    return AutoDGCEState(q, rise, step, state.total_steps, labels_seen, recent, weights, fits)
