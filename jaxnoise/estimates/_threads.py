"""Using every core for NumPy's work, and not only for its matrix products."""

import concurrent.futures
import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  # Loaded now, so that its threads are limited too.
import threadpoolctl

T = TypeVar("T")


@functools.cache
def _libraries() -> tuple[threadpoolctl.ThreadpoolController, int]:
    """With as many threads as they would use, which heeds the user's limits."""
    blas = threadpoolctl.ThreadpoolController().select(user_api="blas")
    return blas, max((one["num_threads"] for one in blas.info()), default=4)


@contextlib.contextmanager
def on_one_core() -> Iterator[None]:
    """For many small products. NumPy's and SciPy's threads would only wait for each other."""
    with _libraries()[0].limit(limits=1):
        yield


def in_parallel(function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    """Each item gets one core, so the results are the same on any number of them."""
    with on_one_core(), concurrent.futures.ThreadPoolExecutor(_libraries()[1]) as pool:
        return list(pool.map(function, items))
