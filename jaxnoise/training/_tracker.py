"""Running sums of what a network made of each example during training."""

from typing import NamedTuple

import jax
import jax.numpy as jnp


class TrackerState(NamedTuple):
    visits: jax.Array  # [N]
    margin: jax.Array  # [N], summed: the given label's logit less the largest other one.
    probs: jax.Array  # [N, K], summed.
    predicted: jax.Array  # [N], at the latest visit; -1 before the first.


def init(num_examples: int, num_classes: int) -> TrackerState:
    return TrackerState(
        visits=jnp.zeros(num_examples),
        margin=jnp.zeros(num_examples),
        probs=jnp.zeros((num_examples, num_classes)),
        predicted=jnp.full(num_examples, -1, jnp.int32),
    )


def update(
    state: TrackerState, index: jax.Array, logits: jax.Array, labels: jax.Array
) -> TrackerState:
    """Record one visit. Ids of N or more are ignored, so they can pad a batch."""
    logits = jax.lax.stop_gradient(logits).astype(jnp.float32)
    given = jax.nn.one_hot(labels, logits.shape[-1], dtype=bool)
    margin = jnp.where(given, logits, 0).sum(-1) - jnp.where(given, -jnp.inf, logits).max(-1)
    return TrackerState(
        visits=state.visits.at[index].add(1, mode="drop"),
        margin=state.margin.at[index].add(margin, mode="drop"),
        probs=state.probs.at[index].add(jax.nn.softmax(logits), mode="drop"),
        predicted=state.predicted.at[index].set(logits.argmax(-1).astype(jnp.int32), mode="drop"),
    )
