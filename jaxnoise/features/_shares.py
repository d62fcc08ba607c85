"""Encoding under ``jax.distributed``: each process does a share, and all end with the whole."""

from collections.abc import Callable

import jax
import numpy as np
from jax.experimental import multihost_utils

from jaxnoise._errors import InputError

VALUES_AT_ONCE = 2**24  # From each process. They pass through the devices' memory.
FAILED = -1


def in_shares(
    encode: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, distributed: bool
) -> np.ndarray:
    """``encode(rows)``. If ``distributed``, every process must call this, with the same rows.

    The shares travel over JAX's own connections, so the processes need no folder in common.
    """
    count = jax.process_count() if distributed else 1
    if count == 1 or len(rows) < count:
        return encode(rows)
    shape = (FAILED, FAILED)
    try:
        mine = encode(rows[jax.process_index() :: count])
        shape = (len(rows), mine.shape[1])
    finally:  # Even after an error, or the others would wait for this process.
        shapes = multihost_utils.process_allgather(np.array(shape, np.int32))
    if (shapes == FAILED).any():
        raise InputError("another process could not encode its share; its message says why")
    if (shapes != shape).any():
        raise InputError("the processes have different data or encoders; give all the same ones")
    longest, width = -(-len(rows) // count), mine.shape[1]
    mine, step = np.resize(mine, (longest, width)), max(VALUES_AT_ONCE // width, 1)
    whole = np.empty((longest, count, width), np.float32)
    for start in range(0, longest, step):
        part = slice(start, start + step)
        whole[part] = multihost_utils.process_allgather(mine[part]).swapaxes(0, 1)
    return whole.reshape(-1, width)[: len(rows)]
