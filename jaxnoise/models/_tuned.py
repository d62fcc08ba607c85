"""A pretrained encoder under a new last layer, with all of its weights to be trained."""

import dataclasses
from typing import Any

import flax.linen as nn
import jax

from jaxnoise import _platform
from jaxnoise.models._interface import Tree
from jaxnoise.models._linen import LinenModel
from jaxnoise.models.encoders._encoder import Encoder
from jaxnoise.models.encoders._registry import load_encoder

HEAD_RATE = 1e-3  # The new layer learns at Adam's usual rate, while the encoder goes slowly.
SMALL_WIDTH = 384


class Tuned(nn.Module):
    """The encoder's features, then a dense layer in float32."""

    source: str  # The encoder's name.
    takes_pixels: bool
    body: nn.Module
    head_speed: float
    num_classes: int
    max_tokens: int | None
    dtype: str | None

    @nn.compact
    def __call__(self, x: jax.Array, train: bool = False) -> jax.Array:
        with _platform.true_float32():
            features = self.body(x)
            # Adam moves all weights alike, so a layer with larger inputs learns faster.
            gain = self.head_speed * features.shape[-1] ** 0.5
            small = nn.initializers.normal(0.1 / gain)
            return nn.Dense(self.num_classes, kernel_init=small, name="head")(gain * features)


@dataclasses.dataclass(frozen=True, eq=False)
class TunedModel(LinenModel):
    module: Tuned

    @property
    def encoder(self) -> Encoder:
        return load_encoder(self.module.source)

    @property
    def learning_rate(self) -> float:
        """For Adam, under which a wider layer's outputs move further in a step."""
        encoder = self.encoder
        return encoder.tuning_rate * min(SMALL_WIDTH / encoder.width, 1)

    @property
    def spec(self) -> dict[str, Any]:
        options = ("num_classes", "max_tokens", "dtype")
        return {"name": self.module.source} | {key: getattr(self.module, key) for key in options}

    def init(self, key: jax.Array, inputs: Any) -> tuple[Tree, Tree]:
        head = jax.jit(lambda key: self.module.init(key, inputs)["params"]["head"])(key)
        return {"body": self.encoder.trainable_params(), "head": head}, {}
