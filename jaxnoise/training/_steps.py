"""The compiled program: many training steps in one dispatch."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxnoise._clock import Clock, resolve
from jaxnoise._errors import InputError
from jaxnoise.data import Transform
from jaxnoise.methods import Batch, Method
from jaxnoise.models._internal import Model
from jaxnoise.training import _tracker
from jaxnoise.training._gradient import Learner, Weights, descend
from jaxnoise.training._optimizer import AnyOptimizer, to_optax
from jaxnoise.training._placement import replicated, split_rows

MAX_METRICS = 32


class Stage(NamedTuple):
    """What, besides shapes, makes a distinct compilation."""

    model: Model
    phase: str
    views: tuple[int, ...]


class Settings(NamedTuple):
    method: Method
    optimizer: AnyOptimizer
    transform: Transform


class Carry(NamedTuple):
    """What the steps change, in place."""

    learners: tuple[Learner, ...]
    method_state: Any
    tracker: _tracker.TrackerState


class Fixed(NamedTuple):
    """What holds for a whole pass."""

    settings: Settings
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


class Call(NamedTuple):
    stage: Stage
    carry: Carry
    fixed: Fixed
    chunk: Chunk
    count: Any  # How many of the chunk's rows are steps; None for all.


def _batch(stage: Stage, fixed: Fixed, row: Chunk, key: jax.Array) -> Batch:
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
            views.append(fixed.settings.transform(split_rows(raw), view_key))
        streams.append(Batch(tuple(views), fixed.labels[index], index))
    return streams[0]._replace(
        others=tuple(streams[1:]), progress=row.progress, context=fixed.context
    )


def _step(stage: Stage, fixed: Fixed, carry: Carry, row: Chunk) -> tuple[Carry, dict[str, Any]]:
    key = jax.random.fold_in(
        jax.random.wrap_key_data(fixed.key_data, impl="threefry2x32"), row.position
    )
    view_key, method_key, model_key = jax.random.split(key, 3)
    batch = _batch(stage, fixed, row, view_key)
    method = resolve(
        fixed.settings.method, Clock(fixed.method_clock[0], fixed.method_clock[1], row.step)
    )
    optimizer = to_optax(
        resolve(fixed.settings.optimizer, Clock(fixed.run_clock[0], fixed.run_clock[1], row.step))
    )

    def objective(networks: Any) -> tuple[jax.Array, Any]:
        value, *aux = method.objective(networks, carry.method_state, batch, method_key, stage.phase)
        return value, aux

    learners, value, (method_state, metrics) = descend(
        stage.model, optimizer, carry.learners, fixed.frozen, objective, model_key
    )
    tracker = carry.tracker
    if "logits" in metrics:
        tracker = _tracker.update(tracker, batch.index, metrics["logits"], batch.labels)
    return replicated(Carry(learners, method_state, tracker)), {"train_loss": value, **metrics}


def _run(
    stage: Stage, carry: Carry, fixed: Fixed, chunk: Chunk, count: Any
) -> tuple[Carry, dict[str, Any]]:
    # The metrics' names are known only once the body is traced, so the sums get a fixed vector.
    names: list[str] = []
    watched: dict[str, None] = {}

    def body(position: Any, loop: tuple[Carry, jax.Array]) -> tuple[Carry, jax.Array]:
        carry, sums = loop
        carry, metrics = _step(stage, fixed, carry, jax.tree.map(lambda a: a[position], chunk))
        if metrics.pop("logits", None) is not None:
            watched["logits"] = None
        if len(metrics) > MAX_METRICS:
            raise InputError(f"a method may log at most {MAX_METRICS - 1} metrics")
        names[:] = metrics
        values = jnp.stack([jnp.mean(value, dtype=jnp.float32) for value in metrics.values()])
        return carry, sums + jnp.pad(values, (0, MAX_METRICS - len(values)))

    rows = len(chunk.position)
    start = (carry, jnp.zeros(MAX_METRICS, jnp.float32))
    if rows == 1:
        carry, sums = body(0, start)
    else:
        carry, sums = jax.lax.fori_loop(0, rows if count is None else count, body, start)
    return carry, replicated({name: sums[i] for i, name in enumerate(names)} | watched)


run_steps = jax.jit(_run, static_argnums=0, donate_argnums=1)
"""The new carry and the metrics' sums, with a key ``logits`` if the tracker saw the batches."""


@functools.partial(jax.jit, static_argnums=0)
def run_steps_together(
    stage: Stage, members: list[tuple[Carry, Fixed, Chunk]], count: Any
) -> list[tuple[Carry, dict[str, Any]]]:
    """``run_steps`` for several runs of one shape, as one vmapped program."""
    stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), *members)
    out = jax.vmap(functools.partial(_run, stage, count=count))(*stacked)
    return [replicated(jax.tree.map(lambda a, i=i: a[i], out)) for i in range(len(members))]
