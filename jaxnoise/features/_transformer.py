"""The transformer layers that BERT and DINOv2 share. They only ever run forward."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxnoise._errors import InputError


class Sizes(NamedTuple):
    """The shape of a stack of layers."""

    width: int
    hidden: int
    heads: int
    layers: int
    epsilon: float

    @classmethod
    def from_config(cls, config: Mapping[str, Any], hidden: int, model: object) -> "Sizes":
        require(config, model, hidden_act="gelu")
        width, heads = int(config["hidden_size"]), int(config["num_attention_heads"])
        return cls(width, hidden, heads, int(config["num_hidden_layers"]), config["layer_norm_eps"])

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

    heads: int

    @nn.compact
    def __call__(
        self, queries: jax.Array, tokens: jax.Array, mask: jax.Array | None = None
    ) -> jax.Array:
        width = tokens.shape[-1]

        def project(name: str, x: jax.Array) -> jax.Array:
            return nn.Dense(width, name=name)(x).reshape(*x.shape[:2], self.heads, -1)

        q, k, v = project("query", queries), project("key", tokens), project("value", tokens)
        scores = jnp.einsum("bqhd,bkhd->bhqk", q * q.shape[-1] ** -0.5, k)
        if mask is not None:
            scores += jnp.where(mask[:, None], 0, -1e30)
        # Softmax's division comes after the product, where there are fewer numbers to divide.
        weights = jnp.exp(scores - scores.max(-1, keepdims=True))
        mixed = (weights @ v.swapaxes(1, 2) / weights.sum(-1, keepdims=True)).swapaxes(1, 2)
        return nn.Dense(width, name="output")(mixed.reshape(queries.shape))


class FeedForward(nn.Module):
    hidden: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        y = nn.Dense(self.hidden, name="expand")(x)
        y = 0.5 * y * (1 + jax.lax.erf(y * 0.5**0.5))
        return nn.Dense(x.shape[-1], name="contract")(y)
