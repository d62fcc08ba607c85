"""Working through a batch a few images at a time, so that what is in between stays in cache."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp


def over_chunks(step: Callable[..., tuple[Any, Any]], size: int, *batches: jax.Array) -> Any:
    """Call ``step`` on chunks of about ``size`` rows; sum its first result and join its second."""
    count = len(batches[0])
    divisors = [n for n in range(1, count + 1) if count % n == 0]
    size = min(divisors, key=lambda n: max(n / max(size, 1), max(size, 1) / n))
    if size == count:
        return step(*batches)
    chunks = [batch.reshape(-1, size, *batch.shape[1:]) for batch in batches]

    def add(total: Any, chunk: list[jax.Array]) -> tuple[Any, Any]:
        term, rows = step(*chunk)
        return jax.tree.map(jnp.add, total, term), rows

    terms, _ = jax.eval_shape(step, *(chunk[0] for chunk in chunks))
    # Made from the batch, the zeros vary over the same axes of a shard_map as the terms do.
    zeros = jax.tree.map(lambda term: jnp.zeros_like(batches[0], shape=term.shape), terms)
    total, rows = jax.lax.scan(add, zeros, chunks)
    return total, jax.tree.map(lambda part: part.reshape(count, *part.shape[2:]), rows)
