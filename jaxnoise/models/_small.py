"""The MLP and the plain CNNs. They pool before the activation: the same values for less work."""

import flax.linen as nn
import jax

from jaxnoise.models._layers import BuiltInNetwork, Layers, average_pool, flatten


class MLP(BuiltInNetwork):
    hidden: tuple[int, ...] = ()
    dropout: float = 0.0

    @nn.nowrap
    def features(self, layers: Layers, x: jax.Array) -> jax.Array:
        x = flatten(x)
        for i, width in enumerate(self.hidden, 1):
            x = layers.dropout(nn.relu(layers.dense(f"dense{i}", x, width)), self.dropout)
        return x


class CNN(BuiltInNetwork):
    """Stages of convolutions, each ending in a pool; then perhaps a hidden dense layer."""

    stages: tuple[tuple[int, ...], ...] = ()
    dense: int | None = None

    @nn.nowrap
    def features(self, layers: Layers, x: jax.Array) -> jax.Array:
        self.require_images(x, 2 ** len(self.stages))
        for i, widths in enumerate(self.stages, 1):
            for j, width in enumerate(widths, 1):
                x = nn.relu(
                    layers.biased_conv_norm(f"conv{i}_{j}", x, width, pool=j == len(widths))
                )
        x = flatten(x)
        return nn.relu(layers.dense_norm("dense", x, self.dense)) if self.dense else x


class CoTeachingCNN(BuiltInNetwork):
    dropout: float = 0.0

    @nn.nowrap
    def features(self, layers: Layers, x: jax.Array) -> jax.Array:
        self.require_images(x, 28)
        for i, width in ((1, 128), (2, 256)):
            for j in (1, 2, 3):
                x = nn.leaky_relu(layers.biased_conv_norm(f"conv{i}_{j}", x, width, pool=j == 3))
            x = layers.dropout(x, self.dropout, shared_axes=(1, 2))
        for j, width in enumerate((512, 256, 128), 1):
            x = nn.leaky_relu(layers.biased_conv_norm(f"conv3_{j}", x, width, padding=0))
        return average_pool(x)
