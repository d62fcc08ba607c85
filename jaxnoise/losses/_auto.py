"""DGCE that sets q from how well the network fits the labels."""

from collections.abc import Hashable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxnoise._errors import InputError
from jaxnoise._ranges import COUNT, Range, whole
from jaxnoise.losses._inputs import LossInputs

# Once learning has levelled off, q is CLEAN_Q + Q_PER_NOISE times the noise, up to HIGHEST_Q.
CLEAN_Q, Q_PER_NOISE, HIGHEST_Q = 0.7, 3.0, 3.0
# q rises while the earlier fit goes from the first to the second of these shares of the recent one.
STILL_LEARNING, LEVELLED_OFF = 0.65, 0.9
# A fit this close to chance may be luck, and must not count as having levelled off.
LUCK = 0.01
SHORTEST_RISE = 0.03  # As a share of the run.
# At step t an average moves by about this over t, so neither depends on the length of the run.
RECENT, EARLIER = 8, 2
# The noise is measured where the network is sure, since elsewhere it may be the one that is wrong.
SURENESS_POWER = 4
WINDOW = 100  # How many examples of a class its usual weight is measured on.
HEAVIEST_CLASS = 50.0  # Or one example of a very rare class would throw the weights far off.
TINY = 1e-30


class AutoDGCEState(NamedTuple):
    """Running figures of a training run. None of them is about a single example."""

    q: jax.Array  # What the next step will use.
    rise: jax.Array  # How far q has risen, from 0 to 1.
    step: jax.Array
    total_steps: jax.Array
    labels_seen: jax.Array  # [K]
    window: jax.Array  # [2, K]: each label's recent examples, and the sum of their p**q.
    fits: jax.Array  # [3, 2]: examples, and those predicted as labelled: earlier, recent, sure.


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
        window=jnp.zeros((2, classes), jnp.float32),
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

    As in GCE, an example's gradient is cross entropy's times ``p_y**q``. Here q stays near 0 until
    the network stops getting better at predicting the labels. It then rises to a value that grows
    with the share of labels that the network confidently disagrees with. The weights are rescaled
    so that every class gets the same total, and so the trained model treats all classes as equally
    likely.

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
    batch = LossInputs(logits, labels, -1, where)
    if state.labels_seen.shape != (batch.num_classes,):
        raise InputError(
            f"the logits have {batch.num_classes} classes, but the state is for "
            f"{' x '.join(map(str, state.labels_seen.shape))}; make it with "
            f"auto_dgce_init({batch.num_classes}, total_steps), and give each device one copy"
        )
    log_p = batch.log_p()
    fixed_log_p = jax.lax.stop_gradient(log_p)
    # The floor keeps a class that is ruled out from giving 0 * infinity at q = 0.
    belief = jnp.exp(state.q * jnp.maximum(batch.at_label(fixed_log_p), -1 / TINY))
    sums = _sums_by_label(batch, fixed_log_p, belief)
    state = _advance(state, sums if axis_name is None else jax.lax.psum(sums, axis_name))
    examples, beliefs = state.window
    scale = _class_weights(state.labels_seen) * (examples + TINY) / (beliefs + TINY)
    weight = belief * (scale if batch.soft else scale[batch.labels])
    return batch.finish(-weight * batch.at_label(log_p)), state


def _sums_by_label(batch: LossInputs, log_p: jax.Array, belief: jax.Array) -> jax.Array:
    """``[5, K]``: examples, ``p**q``, agreements, sureness, and the agreements' sureness."""
    top = log_p.max(-1, keepdims=True)
    # A tie is no agreement, or a head that starts at zero would seem to fit every label.
    agrees = (batch.at_label(log_p) == top) & ((log_p == top).sum(-1, keepdims=True) == 1)
    sure = jnp.exp(SURENESS_POWER * top)
    figures = jnp.stack(jnp.broadcast_arrays(1.0, belief, agrees, sure, sure * agrees))
    # One step that overflows, as happens in half precision, must not spoil the state for good.
    counted = jnp.isfinite(top) if batch.kept is None else jnp.isfinite(top) & batch.kept[..., None]
    shares = batch.labels if batch.soft else batch.labels == jnp.arange(batch.num_classes)
    sums = jnp.where(counted, figures * shares, 0).reshape(5, -1, batch.num_classes).sum(1)
    return jax.lax.stop_gradient(sums).astype(jnp.float32)


def _class_weights(labels_seen: jax.Array) -> jax.Array:
    return jnp.minimum(labels_seen.mean() / labels_seen, HEAVIEST_CLASS)


def _advance(state: AutoDGCEState, sums: jax.Array) -> AutoDGCEState:
    step, classes = state.step + 1, len(state.labels_seen)
    labels_seen = state.labels_seen + sums[0]
    window = state.window * jnp.exp(-sums[0] / WINDOW) + sums[:2]

    # With every class weighted alike, guessing agrees with one label in K, however rare some are.
    examples, _, agreed, sure, sure_agreed = (sums / labels_seen * labels_seen.mean()).sum(1)
    now = jnp.array([[examples, agreed], [examples, agreed], [sure, sure_agreed]])
    pace = jnp.array([[EARLIER], [RECENT], [RECENT]], jnp.float32)
    fits = state.fits + (now - state.fits) * pace / (step + pace - 1)
    agreement = fits[:, 1] / (fits[:, 0] + TINY)
    earlier_fit, recent_fit, sure_fit = jnp.clip((agreement * classes - 1) / (classes - 1), 0, 1)

    levelled = (earlier_fit / (recent_fit + LUCK) - STILL_LEARNING) / (
        LEVELLED_OFF - STILL_LEARNING
    )
    progress = step / state.total_steps
    # The rise is never undone: memorising wrong labels would look like learning again.
    rise = jnp.clip(jnp.clip(levelled, progress, progress / SHORTEST_RISE), state.rise, 1)
    q = rise * jnp.minimum(CLEAN_Q + Q_PER_NOISE * (1 - sure_fit), HIGHEST_Q)
    return AutoDGCEState(q, rise, step, state.total_steps, labels_seen, window, fits)
