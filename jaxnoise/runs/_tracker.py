"""Running sums of what a network made of each example during training."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxnoise._shapes import require_shape


class TrackerState(NamedTuple):
    """A row for each example. It is a pytree of arrays, to carry beside the optimizer's state."""

    visits: jax.Array  # [N]
    margin: jax.Array  # [N], summed: the given label's logit less the largest other one.
    probs: jax.Array  # [N, K], summed.
    predicted: jax.Array  # [N], at the latest visit; -1 before the first. For sets, [N, K].


def init(num_examples: int, num_classes: int) -> TrackerState:
    """An empty record for a data set.

    Returns:
        The state that ``tracker_update`` takes, with a row for each example.

    Examples:
        >>> jaxnoise.audit.tracker_init(100, 3).probs.shape
        (100, 3)
    """
    return TrackerState(
        visits=jnp.zeros(num_examples, jnp.float32),
        margin=jnp.zeros(num_examples, jnp.float32),
        probs=jnp.zeros((num_examples, num_classes), jnp.float32),
        predicted=jnp.full(num_examples, -1, jnp.int32),
    )


def init_for(labels_shape: tuple[int, ...], num_classes: int) -> TrackerState:
    """For a run's labels, which are a matrix of 0 and 1 if an example may have several."""
    empty = init(labels_shape[0], num_classes)
    return (
        empty
        if len(labels_shape) == 1
        else empty._replace(predicted=jnp.full(labels_shape, -1, jnp.int8))
    )


def _update_sets(
    state: TrackerState, index: jax.Array, logits: jax.Array, labels: jax.Array
) -> TrackerState:
    """A set's margin is that of its most doubtful label."""
    margin = jnp.where(labels > 0, logits, -logits).min(-1)
    return TrackerState(
        visits=state.visits.at[index].add(1, mode="drop"),
        margin=state.margin.at[index].add(margin, mode="drop"),
        probs=state.probs.at[index].add(jax.nn.sigmoid(logits), mode="drop"),
        predicted=state.predicted.at[index].set((logits > 0).astype(jnp.int8), mode="drop"),
    )


def update(
    state: TrackerState,
    index: ArrayLike,
    logits: ArrayLike,
    labels: ArrayLike,
    *,
    axis_name: str | None = None,
) -> TrackerState:
    """Record one visit to each example of a batch. No gradient flows through it.

    Args:
        state: From ``tracker_init`` or an earlier update.
        index: The examples' row numbers, ``[B]``. One outside ``[0, N)`` is padding, and is
            ignored; so is a label outside ``[0, K)``.
        logits: ``[B, K]``.
        labels: The given labels as integers, ``[B]``.
        axis_name: Inside ``pmap``, its axis. Every device then records the whole batch, and
            the copies of the state stay equal.

    Returns:
        The new state.

    Examples:
        >>> state = jaxnoise.audit.tracker_init(3, 2)
        >>> print(jaxnoise.audit.tracker_update(state, [1], [[0.0, 2.0]], [0]).visits)
        [0. 1. 0.]
    """
    visit = jnp.asarray(index), jax.lax.stop_gradient(jnp.asarray(logits)), jnp.asarray(labels)
    if axis_name is not None:
        visit = jax.lax.all_gather(visit, axis_name, tiled=True)
    index, logits, labels = visit[0].astype(jnp.int32), visit[1].astype(jnp.float32), visit[2]
    state = TrackerState(*map(jnp.asarray, state))
    if state.predicted.ndim == 2:
        return _update_sets(state, index, logits, labels)
    count, classes = state.probs.shape
    message = (
        f"the tracker needs index [B], logits [B, {classes}] and integer labels [B], "
        f"not {list(index.shape)}, {list(logits.shape)} and {list(labels.shape)}"
    )
    require_shape(logits, (*index.shape, classes), message)
    require_shape(labels, index.shape, message)
    given = jax.nn.one_hot(labels, classes, dtype=bool)
    index = jnp.where((index >= 0) & given.any(-1), index, count)
    margin = jnp.where(given, logits, 0).sum(-1) - jnp.where(given, -jnp.inf, logits).max(-1)
    return TrackerState(
        visits=state.visits.at[index].add(1, mode="drop"),
        margin=state.margin.at[index].add(margin, mode="drop"),
        probs=state.probs.at[index].add(jax.nn.softmax(logits), mode="drop"),
        predicted=state.predicted.at[index].set(logits.argmax(-1).astype(jnp.int32), mode="drop"),
    )


def scores(state: TrackerState) -> jax.Array:
    """How suspect each label is, in ``[0, 1]``; NaN for an example that was never visited.

    It is the sigmoid of minus the mean margin (the AUM of Pleiss et al., 2020). Above 0.5, the
    network preferred another class to the given one on average.

    Returns:
        One score for each example, ``[N]``.

    Examples:
        >>> state = jaxnoise.audit.tracker_init(2, 2)
        >>> state = jaxnoise.audit.tracker_update(state, [0], [[1.0, 1.0]], [0])
        >>> print(jaxnoise.audit.tracker_scores(state))
        [0.5 nan]
    """
    return jax.nn.sigmoid(-jnp.asarray(state.margin) / state.visits)
