"""A linear map with a hand-written transpose, which still works in forward mode.

``jax.custom_vjp`` forbids ``jax.jvp``, and JAX's ``linear_call`` forbids ``jax.vmap``.
"""

from collections.abc import Callable
from typing import Any

import jax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

_linear = Primitive("linear_with_transpose")


def linear(
    forward: Callable[..., jax.Array],
    backward: Callable[..., tuple[jax.Array, ...]],
    like: jax.Array,
    saved: tuple[jax.Array, ...],
    tangents: tuple[jax.Array, ...],
) -> jax.Array:
    """``forward(saved, *tangents)``, shaped as ``like``, whose transpose is ``backward``."""
    maps = {"forward": forward, "backward": backward, "count": len(saved)}
    return _linear.bind(like, *saved, *tangents, **maps)


def _apply(like: jax.Array, *arrays: jax.Array, forward: Any, backward: Any, count: int) -> Any:
    return forward(arrays[:count], *arrays[count:])


def _transpose(g: Any, like: Any, *arrays: Any, forward: Any, backward: Any, count: int) -> Any:
    gradients = zip(arrays[count:], backward(arrays[:count], ad.instantiate_zeros(g)), strict=True)
    return [None] * (1 + count) + [d if ad.is_undefined_primal(a) else None for a, d in gradients]


def _jvp(primals: Any, tangents: Any, **maps: Any) -> Any:
    tangents = tuple(map(ad.instantiate_zeros, tangents))
    return jax.jvp(lambda *arrays: _apply(*arrays, **maps), tuple(primals), tangents)


def _batch(arrays: Any, axes: Any, *, forward: Any, backward: Any, count: int) -> Any:
    stacked = jax.vmap(lambda *each: each, tuple(axes))(*arrays)
    maps = {"forward": jax.vmap(forward), "backward": jax.vmap(backward), "count": count}
    return _linear.bind(*stacked, **maps), 0


_linear.def_impl(_apply)
_linear.def_abstract_eval(lambda like, *arrays, **maps: like)
mlir.register_lowering(_linear, mlir.lower_fun(_apply, multiple_results=False))
ad.primitive_transposes[_linear] = _transpose
ad.primitive_jvps[_linear] = _jvp
batching.primitive_batchers[_linear] = _batch
