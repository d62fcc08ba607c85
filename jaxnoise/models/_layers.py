"""What the built-in networks are made of."""

import contextlib
import math
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxnoise import _platform
from jaxnoise._errors import InputError
from jaxnoise._shapes import require_shape
from jaxnoise.models import _ops
from jaxnoise.models._initializers import SCHEMES, Scheme

MOMENTUM = 0.9  # PyTorch's 0.1.
EPSILON = 1e-5


class Layers(NamedTuple):
    """The layers of one forward pass, with the settings that they share.

    Each keeps its weights in ``module``, under the name that it is given.
    """

    module: nn.Module
    scheme: Scheme
    train: bool
    axis_name: str | None

    def dense(self, name: str, x: jax.Array, features: int) -> jax.Array:
        y, bias = self._dense(name, x, features)
        return y + bias.astype(y.dtype)

    def dense_norm(self, name: str, x: jax.Array, features: int) -> jax.Array:
        return self.norm(name, *self._dense(name, x, features))

    def conv(
        self,
        name: str,
        x: jax.Array,
        features: int,
        size: int = 3,
        stride: int = 1,
        padding: int | None = None,
    ) -> jax.Array:
        kernel = self._weights(name, "kernel", (size, size, x.shape[-1], features))
        return _ops.conv(x, kernel, stride, size // 2 if padding is None else padding)

    def conv_norm(
        self, name: str, x: jax.Array, features: int, size: int = 3, stride: int = 1
    ) -> jax.Array:
        return self.norm(name, self.conv(name, x, features, size, stride))

    def biased_conv_norm(
        self, name: str, x: jax.Array, features: int, padding: int = 1, pool: bool = False
    ) -> jax.Array:
        """A 3x3 convolution with bias, batch norm, and perhaps 2x2 max-pooling."""
        bias = self._weights(name, "bias", (3, 3, x.shape[-1], features))
        return self.norm(name, self.conv(name, x, features, padding=padding), bias, pool)

    def norm(self, name: str, x: jax.Array, bias: Any = 0.0, pool: bool = False) -> jax.Array:
        """Batch norm of ``x + bias``. The bias only moves the mean, so it is never added."""
        scope, shape = self._scope(name), x.shape[-1:]
        scale = scope.param("scale", nn.initializers.ones, shape, jnp.float32)
        offset = scope.param("offset", nn.initializers.zeros, shape, jnp.float32)
        running_mean = scope.variable("batch_stats", "mean", jnp.zeros, shape, jnp.float32)
        running_var = scope.variable("batch_stats", "var", jnp.ones, shape, jnp.float32)
        if self.train and not self.module.is_initializing():
            moments, count = _ops.moments(x), math.prod(x.shape[:-1])
            if self.axis_name is not None:
                moments = jax.lax.pmean(moments, self.axis_name)
                count *= jax.lax.axis_size(self.axis_name)
            mean, var = moments[0], jnp.maximum(moments[1] - moments[0] ** 2, 0)
            unbiased = var * (count / max(count - 1, 1))  # What PyTorch stores.
            running_mean.value = MOMENTUM * running_mean.value + (1 - MOMENTUM) * (mean + bias)
            running_var.value = MOMENTUM * running_var.value + (1 - MOMENTUM) * unbiased
        else:
            mean, var = running_mean.value - bias, running_var.value
        if pool:
            # Normalising keeps or reverses each channel's order, so pool first: a quarter the work.
            sign = jnp.where(scale < 0, -1, 1).astype(x.dtype)
            x, mean, scale = _ops.max_pool(x * sign), mean * sign, scale * sign
        scale = scale * jax.lax.rsqrt(var + EPSILON)
        return _ops.scale_and_shift(x, scale, offset - mean * scale)

    def dropout(self, x: jax.Array, rate: float, shared_axes: tuple[int, ...] = ()) -> jax.Array:
        return nn.Dropout(rate, shared_axes, deterministic=not self.train)(x)

    def _dense(self, name: str, x: jax.Array, features: int) -> tuple[jax.Array, jax.Array]:
        shape = (x.shape[-1], features)
        kernel = self._weights(name, "kernel", shape)
        return x @ kernel.astype(x.dtype), self._weights(name, "bias", shape)

    def _weights(self, name: str, leaf: str, kernel: tuple[int, ...]) -> jax.Array:
        shape = kernel if leaf == "kernel" else kernel[-1:]
        return self._scope(name).param(leaf, self.scheme.initializer(leaf, kernel), shape)

    def _scope(self, name: str) -> Any:
        return self.module.scope.push(name, reuse=True)  # type: ignore[union-attr]


class BuiltInNetwork(nn.Module):
    """A built-in network: ``features``, then a dense layer in float32."""

    architecture: str
    num_classes: int
    scheme: str
    dtype: str | None
    axis_name: str | None = None

    @nn.compact
    def __call__(self, x: jax.Array, train: bool = False, *, head: bool = True) -> jax.Array:
        layers = Layers(self, SCHEMES[self.scheme], train, self.axis_name)
        # Predictions are float32 unless the user chose, so that every platform and export agree.
        usual = _platform.current().dtype(network=self.architecture) if train else "float32"
        x = jnp.asarray(x, self.dtype or usual)
        with _platform.true_float32() if x.dtype == jnp.float32 else contextlib.nullcontext():
            x = self.features(layers, x).astype(jnp.float32)
        with _platform.true_float32():
            return layers.dense("head", x, self.num_classes) if head else x

    @nn.nowrap
    def features(self, layers: Layers, x: jax.Array) -> jax.Array:
        raise NotImplementedError

    @nn.nowrap
    def require_images(self, x: jax.Array, side: int = 1) -> None:
        require_shape(
            x,
            (None,) * 4,
            f"{self.architecture} takes a batch of images [batch, height, width, channels], "
            f"not shape {x.shape}; use the mlp model for other data",
        )
        if min(x.shape[1:3]) < side:
            raise InputError(
                f"{self.architecture} needs images of at least {side}x{side} pixels, not "
                f"{x.shape[1]}x{x.shape[2]} (channels come last); use resnet18 or mlp"
            )


def flatten(x: jax.Array) -> jax.Array:
    return x.reshape(x.shape[0], math.prod(x.shape[1:]))


def average_pool(x: jax.Array) -> jax.Array:
    return x.mean((1, 2), dtype=jnp.float32)
