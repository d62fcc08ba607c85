"""Where the judges' large products run: in NumPy on a CPU, and in JAX on an accelerator.

A function that is given to ``compute`` is written once for both. It gets the array module, then
its arrays, and gives a tuple of arrays.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxnoise import _platform
from jaxnoise.estimates._internal import in_parallel


def on_accelerator() -> bool:
    return not _platform.current().on_cpu


def _sharding(*axes: str) -> NamedSharding:
    """Over this process's devices, since only one process judges."""
    return NamedSharding(Mesh(np.array(jax.local_devices()), ("rows",)), PartitionSpec(*axes))


def placed(array: np.ndarray) -> Any:
    """For an array that many calls of ``compute`` share, so that it is sent only once."""
    return jax.device_put(array, _sharding()) if on_accelerator() else array


def compute(
    function: Callable[..., tuple[Any, ...]],
    by_row: Sequence[Any],
    shared: Sequence[Any] = (),
    **fixed: Any,
) -> tuple[np.ndarray, ...]:
    """Call ``function(xp, *by_row, *shared, **fixed)``, with the rows divided among the devices.

    It may be given further rows of zeros, which keep the number of compilations small. The caller
    drops them from any result that has a row for each.
    """
    if not on_accelerator():
        return function(np, *by_row, *shared, **fixed)
    count, devices = by_row[0].shape[0], jax.local_device_count()
    size = devices * 2 ** (-(-count // devices) - 1).bit_length()
    dense = (rows.toarray() if scipy.sparse.issparse(rows) else rows for rows in by_row)
    padded = [np.pad(rows, ((0, size - count), (0, 0))) for rows in dense]
    with _platform.true_float32():
        jitted = _jitted(function, **fixed)
        return jax.device_get(jitted(*jax.device_put(padded, _sharding("rows")), *shared))


@functools.cache
def _jitted(function: Callable[..., Any], **fixed: Any) -> Callable[..., Any]:
    return jax.jit(functools.partial(function, jnp, **fixed))


def for_each(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """For work that calls ``compute``: in turn on an accelerator, or one item on each core."""
    return list(map(function, items)) if on_accelerator() else in_parallel(function, items)
