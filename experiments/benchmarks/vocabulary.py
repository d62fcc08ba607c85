"""Losses over 128,000 classes beside optax's cross entropy: temporary memory, and time.

A step is the loss and its gradients for the hidden states and the last layer's kernel.
"""

import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from jaxnoise import losses

Loss = Callable[[jax.Array, jax.Array, jax.Array], tuple[jax.Array, Any]]


class Size(NamedTuple):
    tokens: int
    width: int
    dtype: str
    classes: int = 128_000


TIMED = Size(4096, 256, "float32")
ON_GPU = Size(8192, 1024, "bfloat16")
LARGE = Size(16_384, 1024, "bfloat16")  # It is only compiled.


def optax_ce(hidden: jax.Array, kernel: jax.Array, labels: jax.Array) -> tuple[jax.Array, None]:
    logits = (hidden @ kernel).astype(jnp.float32)
    return optax.softmax_cross_entropy_with_integer_labels(logits, labels), None


def auto_dgce(hidden: jax.Array, kernel: jax.Array, labels: jax.Array) -> tuple[jax.Array, Any]:
    state = jax.lax.optimization_barrier(losses.auto_dgce_init(kernel.shape[1], 10_000))
    return losses.auto_dgce_update(state, hidden @ kernel, labels)


LOSSES: dict[str, Loss] = {
    "optax": optax_ce,
    "ce": lambda hidden, kernel, labels: (losses.ce(hidden @ kernel, labels), None),
    "gce": lambda hidden, kernel, labels: (losses.gce(hidden @ kernel, labels), None),
    "auto_dgce": auto_dgce,
    "chunked(gce)": lambda *arrays: (losses.chunked(losses.gce)(*arrays), None),
}


def compiled(name: str, size: Size) -> Any:
    def objective(*arrays: jax.Array) -> tuple[jax.Array, Any]:
        values, state = LOSSES[name](*arrays)
        return values.mean(), state

    shapes = (
        jax.ShapeDtypeStruct((size.tokens, size.width), size.dtype),
        jax.ShapeDtypeStruct((size.width, size.classes), size.dtype),
        jax.ShapeDtypeStruct((size.tokens,), jnp.int32),
    )
    return jax.jit(jax.value_and_grad(objective, (0, 1), has_aux=True)).lower(*shapes).compile()


def temporary_mib(name: str, size: Size) -> int:
    return round(compiled(name, size).memory_analysis().temp_size_in_bytes / 2**20)


def seconds_in_turns(names: list[str], size: Size, repeats: int) -> dict[str, list[float]]:
    keys = jax.random.split(jax.random.key(0), 3)
    arrays = jax.block_until_ready((
        jax.random.normal(keys[0], (size.tokens, size.width), size.dtype),
        jax.random.normal(keys[1], (size.width, size.classes), size.dtype) / size.width**0.5,
        jax.random.randint(keys[2], (size.tokens,), 0, size.classes, jnp.int32),
    ))  # fmt: skip
    steps = {name: compiled(name, size) for name in names}
    seconds: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(repeats):
        for name, step in steps.items():
            started = time.perf_counter()
            jax.block_until_ready(step(*arrays))
            seconds[name].append(round(time.perf_counter() - started, 3))
    return seconds


def vocabulary(repeats: int, timed: Size = TIMED, large: Size = LARGE) -> dict[str, Any]:
    figures: dict[str, Any] = {
        key: size._asdict() | {"temporary_mib": {n: temporary_mib(n, size) for n in LOSSES}}
        for key, size in (("timed", timed), ("large", large))
    }
    seconds = seconds_in_turns(["optax", "chunked(gce)"], timed, repeats)
    theirs, ours = map(statistics.median, seconds.values())
    figures["timed"] |= {"seconds": seconds, "chunked_over_optax": round(ours / theirs, 2)}
    return figures
