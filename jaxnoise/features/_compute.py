"""Running an encoder's network on every local device."""

import collections
import functools
import os
from collections.abc import Iterator
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxnoise import _platform
from jaxnoise.features._encoder import FILLER, Encoder

# Only for the estimate of the time. The first is of an AMD EPYC with AVX2; the second is a guess.
CORE_FLOPS, ACCELERATOR_FLOPS = 55e9, 5e12


def compute(
    encoder: Encoder, examples: Any, rows: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields positions among ``rows`` with their features, a batch at a time."""
    mesh = Mesh(_devices()[: len(rows)], ("batch",))
    split = NamedSharding(mesh, PartitionSpec("batch"))
    variables = jax.device_put(encoder.variables, NamedSharding(mesh, PartitionSpec()))
    running: collections.deque[tuple[np.ndarray, jax.Array]] = collections.deque()

    def finish() -> tuple[np.ndarray, np.ndarray]:
        positions, features = running.popleft()
        return positions[positions != FILLER], np.asarray(features)[positions != FILLER]

    for batch in encoder.batches(examples, rows, mesh.size):
        with jax.set_mesh(mesh), _platform.true_float32():
            features = _apply(encoder.network, variables, *jax.device_put(batch.inputs, split))
        running.append((batch.examples, features))
        if len(running) > 1:  # The devices work on one batch while the next is prepared.
            yield finish()
    yield finish()


def flops_per_second() -> float:
    """A rough figure for all local devices together."""
    if not _platform.current().on_cpu:
        return ACCELERATOR_FLOPS * len(_devices())
    affinity = getattr(os, "sched_getaffinity", None)  # Linux alone has it.
    return CORE_FLOPS * (len(affinity(0)) if affinity else os.cpu_count() or 1)


def _devices() -> list[Any]:
    """This process's devices of the same platform as JAX's default one."""
    default = jax.config.jax_default_device
    return jax.local_devices(backend=getattr(default, "platform", default))


@functools.partial(jax.jit, static_argnums=0)
def _apply(network: nn.Module, variables: dict[str, Any], *inputs: jax.Array) -> Any:
    return network.apply(variables, *inputs)
