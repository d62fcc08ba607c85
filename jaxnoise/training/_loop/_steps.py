"""The compiled program: many training steps in one dispatch."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxnoise._clock import Clock, resolve
from jaxnoise._placement import replicated, split_rows
from jaxnoise.methods import Batch
from jaxnoise.models._internal import Model
from jaxnoise.runs._internal import Learner, Weights, tracker
from jaxnoise.training._gradient import descend
from jaxnoise.training._optimizer import to_optax, updates_done
from jaxnoise.training._spec import Rules


class Stage(NamedTuple):
    """What, besides shapes, makes a distinct compilation."""

    model: Model
    phase: str
    views: tuple[int, ...]


@jax.tree_util.register_static
class KnownCount(int):
    """A number of steps to compile in. With a traced one, a GPU waits for the host each step."""


class Carry(NamedTuple):
    """What the steps change, in place."""

    learners: tuple[Learner, ...]
    method_state: Any
    tracker: tracker.TrackerState


class PassConstants(NamedTuple):
    """What holds for a whole pass."""

    rules: Rules
    frozen: tuple[Weights, ...]
    labels: Any
    resident: jax.Array | None  # All inputs, when they live on the devices.
    key_data: Any
    run_clock: Any  # [epoch, epochs]
    method_clock: Any
    context: Any


class Chunk(NamedTuple):
    """Some steps of a pass. Every array has a row for each."""

    ids: tuple[Any, ...]  # For each stream.
    inputs: tuple[tuple[jax.Array, ...], ...] | None  # For each stream and view, if not resident.
    position: Any  # In the pass.
    progress: Any
    step: Any  # As optax schedules count.


def _batch(stage: Stage, fixed: PassConstants, row: Chunk, key: jax.Array) -> Batch:
    streams = []
    for stream, (index, count) in enumerate(zip(row.ids, stage.views, strict=True)):
        views = []
        for view in range(count):
            if row.inputs is not None:
                raw = row.inputs[stream][view]
            else:
                assert fixed.resident is not None
                raw = fixed.resident.at[split_rows(index)].get(mode="promise_in_bounds")
            key, view_key = jax.random.split(key)
            views.append(fixed.rules.transform(split_rows(raw), view_key))
        streams.append(Batch(tuple(views), fixed.labels[index], index))
    return streams[0]._replace(
        others=tuple(streams[1:]), progress=row.progress, context=fixed.context
    )


@functools.partial(jax.jit, static_argnums=0, inline=True)  # Jitted so that it is traced once.
def _step(
    stage: Stage, fixed: PassConstants, carry: Carry, chunk: Chunk, position: jax.Array
) -> tuple[Carry, dict[str, Any]]:
    row = jax.tree.map(lambda rows: rows[position], chunk)
    key = jax.random.fold_in(
        jax.random.wrap_key_data(fixed.key_data, impl="threefry2x32"), row.position
    )
    view_key, method_key, model_key = jax.random.split(key, 3)
    batch = _batch(stage, fixed, row, view_key)
    step = updates_done(carry.learners[0].opt_state, row.step)
    run_clock, method_clock = (
        Clock(clock[0], clock[1], step, row.progress)
        for clock in (fixed.run_clock, fixed.method_clock)
    )
    method = resolve(fixed.rules.method, method_clock)
    optimizer = to_optax(resolve(fixed.rules.optimizer, run_clock))

    def objective(networks: Any) -> tuple[jax.Array, Any]:
        value, *aux = method.objective(networks, carry.method_state, batch, method_key, stage.phase)
        return value, aux

    learners, value, (method_state, metrics) = descend(
        stage.model, optimizer, carry.learners, fixed.frozen, objective, model_key
    )
    figures = {"train_loss": value, **metrics}
    seen, logits = carry.tracker, figures.pop("logits", None)
    figures = {name: jnp.mean(figure, dtype=jnp.float32) for name, figure in figures.items()}
    if logits is not None:
        seen = tracker.update(seen, batch.index, logits, batch.labels)
        figures["logits"] = None
    return replicated(Carry(learners, method_state, seen)), figures


@functools.partial(jax.jit, static_argnums=0, donate_argnums=1)
def run_steps(
    stage: Stage, carry: Carry, fixed: PassConstants, chunk: Chunk, count: Any
) -> tuple[Carry, dict[str, Any]]:
    """Take the chunk's first ``count`` steps.

    Returns:
        The new carry, and the figures' sums, with a key ``logits`` if the tracker saw the batches.
    """
    step, first = functools.partial(_step, stage, fixed), jnp.int32(0)
    if len(chunk.position) == 1:
        return replicated(step(carry, chunk, first))

    def body(position: jax.Array, loop: tuple[Carry, Any]) -> tuple[Carry, Any]:
        carry, figures = step(loop[0], chunk, jnp.int32(position))
        return carry, jax.tree.map(jnp.add, loop[1], figures)

    figures = _step.eval_shape(stage, fixed, carry, chunk, first)[1]
    zeros = jax.tree.map(lambda _: jnp.float32(0), figures)
    lower, upper = (0, int(count)) if isinstance(count, KnownCount) else (first, count)
    return replicated(jax.lax.fori_loop(lower, upper, body, (carry, zeros)))
