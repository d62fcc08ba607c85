"""Getting examples to the devices: resident there, gathered from host memory, or streamed."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from jaxnoise._placement import Placement
from jaxnoise.data import Transform
from jaxnoise.methods import Pass
from jaxnoise.runs._internal import read_batches
from jaxnoise.training._loop._steps import Chunk, KnownCount

RESIDENT_SHARE = 0.25  # Of a device's memory.
# A dispatch is long enough to hide Python, and short enough to answer Ctrl-C.
CPU_CHUNK_BYTES = 2**21
DEVICE_CHUNK_BYTES = 2**28
STREAM_CHUNK_BYTES = 2**26
MAX_CHUNK_STEPS = 512


class Feed:
    """Cuts passes into chunks of one fixed length, so that a stage compiles once."""

    def __init__(
        self,
        inputs: Any,
        transform: Transform,
        placement: Placement,
        batch_size: int,
        usual_steps: int,
        loops: bool,
    ) -> None:
        self.inputs, self.transform, self.placement = inputs, transform, placement
        self.usual_steps = usual_steps
        self.resident = placement.replicate(inputs) if self._fits_on_device() else None
        budget = STREAM_CHUNK_BYTES if self.resident is None else DEVICE_CHUNK_BYTES
        batch_bytes = batch_size * math.prod(inputs.shape[1:]) * np.dtype(inputs.dtype).itemsize
        most = (CPU_CHUNK_BYTES if placement.on_cpu else budget) // batch_bytes
        most = min(max(most, 1), MAX_CHUNK_STEPS) if loops else 1
        self.rows = math.ceil(usual_steps / math.ceil(usual_steps / most))

    def _fits_on_device(self) -> bool:
        # On CPU a copy for each device would only cost memory; many hosts each read a share.
        if self.placement.on_cpu or self.placement.hosts > 1:
            return False
        memory = (self.placement.devices[0].memory_stats() or {}).get("bytes_limit", 0)
        return isinstance(self.inputs, np.ndarray) and self.inputs.nbytes < RESIDENT_SHARE * memory

    def chunks(
        self, plan: Pass, epoch: int, rng: np.random.Generator
    ) -> Iterator[tuple[Chunk, int]]:
        """Each chunk, and how many of its rows are steps."""
        steps = len(plan.index[0])
        readers = [
            [self._reader(index, int(rng.integers(2**31))) for _ in range(views)]
            for index, views in zip(plan.index, plan.views, strict=True)
            if self.resident is None
        ]
        for first in range(0, steps, self.rows):
            position = np.minimum(np.arange(first, first + self.rows), steps - 1)
            chunk = Chunk(
                ids=tuple(index[position].astype(np.int32) for index in plan.index),
                inputs=tuple(tuple(map(next, views)) for views in readers) or None,
                position=position.astype(np.int32),
                progress=(position / steps).astype(np.float32),
                step=((epoch * steps + position) * self.usual_steps // steps).astype(np.int32),
            )
            yield chunk, min(self.rows, steps - first)

    def as_argument(self, count: int) -> Any:
        """A chunk's count of steps. Off the CPU, the two that a usual pass has are compiled in."""
        usual = count in (self.rows, self.usual_steps % self.rows)
        return KnownCount(count) if usual and not self.placement.on_cpu else np.int32(count)

    def _reader(self, index: np.ndarray, seed: int) -> Iterator[jax.Array]:
        width = index.shape[1]
        columns = self.placement.columns(width)
        batches = read_batches(self.inputs, index, self.transform, seed, columns)
        while rows := list(itertools.islice(batches, self.rows)):
            padded = np.stack(rows + rows[-1:] * (self.rows - len(rows)))
            yield self.placement.split(padded, width, axis=1)
