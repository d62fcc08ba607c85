"""Evaluation-mode logits of every example asked for."""

import collections
import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise._placement import Placement, replicated
from jaxnoise.data import Transform
from jaxnoise.models._internal import Model
from jaxnoise.runs._state import Weights

# Input values in a batch, for each device. A CPU does best while activations stay in cache.
CPU_VALUES = 2**16
DEVICE_VALUES = 2**23
MAX_ROWS = 512
BATCHES_IN_FLIGHT = 32


def read_batches(
    inputs: Any, index: np.ndarray, transform: Transform, seed: int | None, columns: slice
) -> Iterator[np.ndarray]:
    """This process's share of each row of ``index``. A seed asks a stream to augment."""
    if isinstance(inputs, np.ndarray):
        return (inputs[row] for row in index[:, columns])
    return inputs.batches(index, transform, seed, columns)


@functools.partial(jax.jit, static_argnums=0)
def _forward(
    model: Model, weights: Weights, transform: Transform, inputs: jax.Array, seeds: Any
) -> jax.Array:
    key = None if seeds is None else jax.random.wrap_key_data(seeds, impl="threefry2x32")
    logits, _ = model.apply(*weights, transform(inputs, key), train=False)
    return replicated(logits.astype(jnp.float32))


def _batch_size(inputs: Any, placement: Placement, augmenting: bool) -> int:
    fitting = (CPU_VALUES if placement.on_cpu else DEVICE_VALUES) // math.prod(inputs.shape[1:])
    rows = min(2 ** int(math.log2(max(fitting, 4))), MAX_ROWS)
    # Random draws depend on the batch's size, which must then not depend on the devices.
    return max(rows, 64) if augmenting else rows * len(placement.devices)


def logits_of(
    model: Model,
    networks: Sequence[Weights],
    transform: Transform,
    placement: Placement,
    inputs: Any,
    ids: np.ndarray | None = None,
    rng: np.random.Generator | None = None,
) -> np.ndarray:
    """``[networks, len(ids), K]``, augmented if there is an ``rng``."""
    ids = np.arange(len(inputs)) if ids is None else ids
    width = _batch_size(inputs, placement, augmenting=rng is not None)
    index = np.resize(ids, (math.ceil(len(ids) / width), width))
    seed = None if rng is None else int(rng.integers(2**31))
    traced = placement.replicate(transform)
    # CPU devices share threads, and collectives of queued programs can starve each other.
    in_flight = 0 if placement.on_cpu and len(placement.devices) > 1 else BATCHES_IN_FLIGHT
    pending: collections.deque[list[jax.Array]] = collections.deque()
    done = []
    for number, share in enumerate(
        read_batches(inputs, index, transform, seed, placement.columns(width))
    ):
        batch = placement.split(share, width)
        seeds = None if seed is None else np.array([seed, number], np.uint32)
        with jax.set_mesh(placement.mesh):
            pending.append([_forward(model, one, traced, batch, seeds) for one in networks])
        if len(pending) > in_flight:
            done.append(np.stack(jax.device_get(pending.popleft())))
    done += [np.stack(logits) for logits in jax.device_get(list(pending))]
    return np.concatenate(done, axis=1)[:, : len(ids)]
