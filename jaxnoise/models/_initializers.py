"""How each protocol draws its first weights.

Ahead of batch norm the scale of a kernel sets its effective learning rate, so these matter.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

Shape = tuple[int, ...]
Law = Callable[[jax.Array, int, int], jax.Array]  # (uniform on (-1, 1), fan in, fan out) -> weights


class Scheme(NamedTuple):
    conv: Law
    dense: Law
    bias: Law

    def weights(self, leaf: str, kernel: Shape, uniform: jax.Array) -> jax.Array:
        """The ``kernel`` or the ``bias`` of a layer whose kernel has this shape."""
        law = self.bias if leaf == "bias" else self.conv if len(kernel) == 4 else self.dense
        taps = math.prod(kernel[:-2])
        return law(uniform, taps * kernel[-2], taps * kernel[-1])

    def initializer(self, leaf: str, kernel: Shape) -> Callable[[jax.Array, Shape], jax.Array]:
        return lambda key, shape: self.weights(leaf, kernel, _uniform(key, shape))

    def redraw(self, key: jax.Array, params: dict[str, Any]) -> dict[str, Any]:
        """All kernels and biases from one stream: XLA takes half a second to compile each."""
        params = {layer: dict(leaves) for layer, leaves in params.items()}
        drawn = [
            (own, leaf) for own in params.values() for leaf in ("kernel", "bias") if leaf in own
        ]
        stream, start = _uniform(key, (sum(own[leaf].size for own, leaf in drawn),)), 0
        for own, leaf in drawn:
            uniform = stream[start : start + own[leaf].size].reshape(own[leaf].shape)
            own[leaf] = self.weights(leaf, own["kernel"].shape, uniform)
            start += uniform.size
        return params


def _uniform(key: jax.Array, shape: Shape) -> jax.Array:
    return jax.random.uniform(key, shape, jnp.float32, -1 + 2**-23, 1)


def _pytorch(u: jax.Array, fan_in: int, fan_out: int) -> jax.Array:
    return u / math.sqrt(fan_in)


def _he_uniform(u: jax.Array, fan_in: int, fan_out: int) -> jax.Array:
    return u * math.sqrt(6 / fan_in)


def _glorot_uniform(u: jax.Array, fan_in: int, fan_out: int) -> jax.Array:
    return u * math.sqrt(6 / (fan_in + fan_out))


def _he_normal_by_fan_out(u: jax.Array, fan_in: int, fan_out: int) -> jax.Array:
    return jax.lax.erf_inv(u) * math.sqrt(2 * 2 / fan_out)


def _lecun_normal(u: jax.Array, fan_in: int, fan_out: int) -> jax.Array:
    """Cut at two standard deviations, and widened by what that takes from it, as in Flax."""
    return jax.lax.erf_inv(u * math.erf(math.sqrt(2))) * (math.sqrt(2 / fan_in) / 0.87962566)


def _zero(u: jax.Array, fan_in: int, fan_out: int) -> jax.Array:
    return jnp.zeros_like(u)


SCHEMES = {
    "pytorch": Scheme(_pytorch, _pytorch, _pytorch),
    "apl": Scheme(_he_uniform, _glorot_uniform, _pytorch),
    "torchvision": Scheme(_he_normal_by_fan_out, _pytorch, _pytorch),
    "lecun": Scheme(_lecun_normal, _lecun_normal, _zero),
}
