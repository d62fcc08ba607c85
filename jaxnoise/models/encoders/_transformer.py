"""The transformer layers that BERT and DINOv2 share."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxnoise import _platform
from jaxnoise._errors import InputError


class Sizes(NamedTuple):
    """The shape of a stack of layers."""

    width: int
    hidden: int
    heads: int
    layers: int
    epsilon: float
    dtype: str | None = "float32"  # Of the dense layers' products. None is the platform's.

    @classmethod
    def from_config(cls, config: Mapping[str, Any], hidden: int, model: object) -> "Sizes":
        require(config, model, hidden_act="gelu")
        width, heads = int(config["hidden_size"]), int(config["num_attention_heads"])
        return cls(width, hidden, heads, int(config["num_hidden_layers"]), config["layer_norm_eps"])

    def dense(self, name: str, outputs: int, x: jax.Array) -> jax.Array:
        dtype = _platform.current().dtype(self.dtype)
        return nn.Dense(outputs, dtype=dtype, name=name)(x)

    def flops(self, length: int) -> int:
        """For one token of a sequence of this length."""
        return self.layers * self.width * (8 * self.width + 4 * self.hidden + 4 * length)


def require(config: Mapping[str, Any], model: object, **supported: object) -> None:
    """Refuses a variant of a family, rather than give it wrong features."""
    for key, value in supported.items():
        if config.get(key, value) != value:
            raise InputError(
                f"{model} has {key} = {config[key]!r}, and only {value!r} is supported; "
                "choose another encoder"
            )


class Attention(nn.Module):
    """``queries`` ``[B, Q, D]`` look at ``tokens`` ``[B, L, D]``, where ``mask`` ``[B, Q, L]``."""

    sizes: Sizes

    @nn.compact
    def __call__(
        self, queries: jax.Array, tokens: jax.Array, mask: jax.Array | None = None
    ) -> jax.Array:
        sizes = self.sizes

        def project(name: str, x: jax.Array) -> jax.Array:
            return sizes.dense(name, sizes.width, x).reshape(*x.shape[:2], sizes.heads, -1)

        q, k, v = project("query", queries), project("key", tokens), project("value", tokens)
        scores = jnp.einsum("bqhd,bkhd->bhqk", q * q.shape[-1] ** -0.5, k).astype(jnp.float32)
        if mask is not None:
            scores += jnp.where(mask[:, None], 0, -1e30)
        # Softmax's division comes after the product, where there are fewer numbers to divide.
        weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(-1, keepdims=True)))
        mixed = weights.astype(v.dtype) @ v.swapaxes(1, 2) / weights.sum(-1, keepdims=True)
        return sizes.dense("output", sizes.width, mixed.swapaxes(1, 2).reshape(queries.shape))


class FeedForward(nn.Module):
    sizes: Sizes

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        y = self.sizes.dense("expand", self.sizes.hidden, x)
        y = 0.5 * y * (1 + jax.lax.erf(y * 0.5**0.5))
        return self.sizes.dense("contract", self.sizes.width, y)
