"""Residual networks (He et al., 2016), in the original and the pre-activation order."""

import flax.linen as nn
import jax

from jaxnoise.models import _ops
from jaxnoise.models._layers import BuiltInNetwork, Layers, average_pool


def basic(layers: Layers, name: str, x: jax.Array, width: int, stride: int) -> jax.Array:
    y = nn.relu(layers.conv_norm(f"{name}_conv1", x, width, stride=stride))
    y = layers.conv_norm(f"{name}_conv2", y, width)
    if stride > 1 or x.shape != y.shape:
        x = layers.conv_norm(f"{name}_shortcut", x, width, 1, stride)
    return nn.relu(x + y)


def bottleneck(layers: Layers, name: str, x: jax.Array, width: int, stride: int) -> jax.Array:
    y = nn.relu(layers.conv_norm(f"{name}_conv1", x, width, 1))
    y = nn.relu(layers.conv_norm(f"{name}_conv2", y, width, stride=stride))
    y = layers.conv_norm(f"{name}_conv3", y, 4 * width, 1)
    if stride > 1 or x.shape != y.shape:
        x = layers.conv_norm(f"{name}_shortcut", x, 4 * width, 1, stride)
    return nn.relu(x + y)


def preactivated(
    layers: Layers, name: str, x: jax.Array, width: int, stride: int, carry_input: bool
) -> jax.Array:
    h = nn.relu(layers.norm(f"{name}_norm", x))
    y = nn.relu(layers.conv_norm(f"{name}_conv1", h, width, stride=stride))
    y = layers.conv(f"{name}_conv2", y, width)
    if stride > 1 or x.shape != y.shape:
        return y + layers.conv(f"{name}_shortcut", h, width, 1, stride)
    return y + (x if carry_input else h)


class ResNet(BuiltInNetwork):
    """``block`` is basic, bottleneck, preact (the noisy-label papers' form) or gjs."""

    block: str = "basic"
    depths: tuple[int, ...] = ()
    stem: str = "cifar"
    width: int = 64
    pretrained: bool | str = False

    @nn.nowrap
    def features(self, layers: Layers, x: jax.Array) -> jax.Array:
        self.require_images(x)
        if self.pretrained and x.shape[-1] == 1:
            x = x.repeat(3, -1)
        size, stride = (7, 2) if self.stem == "imagenet" else (3, 1)
        gjs = self.block == "gjs"
        x = (layers.conv if gjs else layers.conv_norm)("stem", x, self.width, size, stride)
        if self.stem == "imagenet":
            x = _ops.max_pool(x, 3, padding=1)
        x = x if gjs else nn.relu(x)
        for stage, depth in enumerate(self.depths):
            for i in range(depth):
                name, stride = f"block{stage + 1}_{i}", 2 if stage and not i else 1
                if self.block in ("preact", "gjs"):
                    x = preactivated(layers, name, x, self.width << stage, stride, gjs)
                else:
                    block = basic if self.block == "basic" else bottleneck
                    x = block(layers, name, x, self.width << stage, stride)
        return average_pool(nn.relu(layers.norm("norm", x)) if gjs else x)
