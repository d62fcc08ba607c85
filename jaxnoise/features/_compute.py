"""Running an encoder's network on every local device."""

import collections
import functools
import os
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxnoise import _platform
from jaxnoise.models._internal import FILLER, Batch, Encoder, WordEncoder

# Only for the estimate of the time. The first is of an AMD EPYC with AVX2; the second is a guess.
CORE_FLOPS, ACCELERATOR_FLOPS = 60e9, 5e12
MOST_THREADS = 8

Encoded = tuple[np.ndarray, np.ndarray]  # Positions of examples, and their features.


def compute(
    encoder: Encoder | WordEncoder, examples: Any, rows: np.ndarray
) -> Generator[Encoded, None, None]:
    """Yields the features of these rows of ``examples``, a batch at a time and in any order."""
    # All the devices or one, since each other number would be compiled anew.
    devices = _devices()
    mesh = Mesh(devices if len(rows) >= len(devices) else devices[:1], ("batch",))
    split = NamedSharding(mesh, PartitionSpec("batch"))
    variables = jax.device_put(encoder.variables, NamedSharding(mesh, PartitionSpec()))
    programs: dict[tuple[int, ...], Any] = {}

    def run(program: Any, inputs: Any, positions: np.ndarray) -> Encoded:
        real = positions != FILLER
        return positions[real], np.asarray(program(variables, *inputs))[real]

    def start(batch: Batch) -> Future[Encoded]:
        inputs = jax.device_put(batch.inputs, split)
        if (shape := inputs[0].shape) not in programs:
            # Compiled here, since the other threads do not see this one's JAX settings.
            with jax.set_mesh(mesh), _platform.true_float32():
                programs[shape] = _apply.lower(encoder.network, variables, *inputs).compile()
        return pool.submit(run, programs[shape], inputs, batch.examples)

    # One CPU device keeps its cores busier with a batch for each than with one shared among them.
    alone = _platform.current().on_cpu and mesh.size == 1
    threads = min(_cores(), MOST_THREADS) if alone else 1
    running: collections.deque[Future[Encoded]] = collections.deque()
    with ThreadPoolExecutor(threads) as pool:
        for batch in encoder.batches(examples, rows, mesh.size):
            running.append(start(batch))
            if len(running) > threads:  # The next batch is ready while the devices work.
                yield running.popleft().result()
        yield from (future.result() for future in running)


def flops_per_second() -> float:
    """A rough figure for all local devices together."""
    if _platform.current().on_cpu:
        return CORE_FLOPS * _cores()
    return ACCELERATOR_FLOPS * len(_devices())


def _cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)  # Linux alone has it.
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def _devices() -> list[Any]:
    """This process's devices of the same platform as JAX's default one."""
    default = jax.default_device.value
    return jax.local_devices(backend=getattr(default, "platform", default))


@functools.partial(jax.jit, static_argnums=0)
def _apply(network: nn.Module, variables: dict[str, Any], *inputs: jax.Array) -> Any:
    return network.apply(variables, *inputs)
