"""DINOv2 (Oquab et al., 2024): a vision transformer, whose class token describes the image."""

import functools
from collections.abc import Mapping
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise._shapes import require_shape
from jaxnoise.models import _pretrained as pretrained
from jaxnoise.models.encoders._encoder import ImageEncoder, colours, unit_length
from jaxnoise.models.encoders._model_files import ModelFiles, Tensors
from jaxnoise.models.encoders._transformer import Attention, FeedForward, Sizes, require

SIDE = 224


class Layer(nn.Module):
    sizes: Sizes
    class_token_only: bool

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        norm = functools.partial(nn.LayerNorm, self.sizes.epsilon)
        kept = slice(1 if self.class_token_only else None)
        y = norm(name="norm1")(x)
        scales = self.param("scales", nn.initializers.ones, (2, self.sizes.width))
        x = x[:, kept] + scales[0] * Attention(self.sizes, name="attention")(y[:, kept], y)
        return x + scales[1] * FeedForward(self.sizes, name="feed_forward")(norm(name="norm2")(x))


class Dinov2(nn.Module):
    """Pixels to the class token, at unit length."""

    sizes: Sizes
    patch: int
    normalises: bool = True  # In training that is left to the transform, which also augments.

    @nn.compact
    def __call__(self, images: jax.Array) -> jax.Array:
        count, grid, patch = images.shape[0], SIDE // self.patch, self.patch
        message = f"DINOv2 takes images [batch, height, width, channels], not shape {images.shape}"
        require_shape(images, (None,) * 4, f"{message}; choose another model")
        x = _central_square(colours(images), grid * patch)
        if self.normalises:
            x = (jnp.clip(x, 0, 1) - jnp.array(pretrained.MEAN)) / jnp.array(pretrained.STD)
        x = jnp.broadcast_to(x, (*x.shape[:3], 3))
        x = x.reshape(count, grid, patch, grid, patch * 3).swapaxes(2, 3)
        x = nn.Dense(self.sizes.width, name="patches")(x.reshape(count, grid * grid, -1))
        # The first row of the positions includes the class token.
        positions = self.param("positions", nn.initializers.zeros, (1 + grid**2, self.sizes.width))
        x = jnp.pad(x, ((0, 0), (1, 0), (0, 0))) + positions
        for i in range(self.sizes.layers):
            x = Layer(self.sizes, i == self.sizes.layers - 1, name=f"layer{i}")(x)
        return unit_length(nn.LayerNorm(self.sizes.epsilon, name="norm")(x[:, 0]))


def _central_square(x: jax.Array, side: int) -> jax.Array:
    count, height, width, channels = x.shape
    shorter = min(height, width)
    top, left = (height - shorter) // 2, (width - shorter) // 2
    x = x[:, top : top + shorter, left : left + shorter]
    return jax.image.resize(x, (count, side, side, channels), "bicubic")


class Dinov2Encoder(ImageEncoder):
    family = "DINOv2"
    published: ClassVar = {
        "dinov2": "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056"
    }
    cpu_batch = 2

    @classmethod
    def accepts(cls, config: Mapping[str, Any]) -> bool:
        return config.get("model_type") == "dinov2"

    def __init__(self, name: str, files: ModelFiles) -> None:
        config = files.json("config.json")
        require(config, files, use_swiglu_ffn=False, qkv_bias=True, num_channels=3)
        hidden = int(config["hidden_size"] * config["mlp_ratio"])
        self._sizes, self._patch = Sizes.from_config(config, hidden, files), config["patch_size"]
        self._trained_grid = config["image_size"] // self._patch
        self.network = Dinov2(self._sizes, self._patch)
        self._weights = files.path(pretrained.WEIGHTS)
        self.name, self.width, self.digest = name, self._sizes.width, files.digest()

    def flops(self, examples: Any, rows: np.ndarray) -> float:
        tokens = 1 + (SIDE // self._patch) ** 2
        return len(rows) * tokens * self._sizes.flops(tokens)

    def trainable(self, dtype: str | None) -> nn.Module:
        return Dinov2(self._sizes._replace(dtype=dtype), self._patch, normalises=False)

    def read_variables(self) -> dict[str, Any]:
        tensors, width, hidden = (
            Tensors(self._weights, ("dinov2.",)),
            self.width,
            self._sizes.hidden,
        )
        projection = "embeddings.patch_embeddings.projection"
        kernel = tensors.take(f"{projection}.weight", width, 3, self._patch, self._patch)
        params: dict[str, Any] = {
            "patches": {
                "kernel": kernel.transpose(2, 3, 1, 0).reshape(-1, width),
                "bias": tensors.take(f"{projection}.bias", width),
            },
            "positions": self._positions(tensors),
            "norm": tensors.norm("layernorm", width),
        }

        for i in range(self._sizes.layers):
            layer = f"encoder.layer.{i}"
            attention = {
                name: tensors.dense(f"{layer}.attention.attention.{name}", width, width)
                for name in ("query", "key", "value")
            }
            output = tensors.dense(f"{layer}.attention.output.dense", width, width)
            scales = [tensors.take(f"{layer}.layer_scale{n}.lambda1", width) for n in (1, 2)]
            params[f"layer{i}"] = {
                "scales": np.stack(scales),
                "norm1": tensors.norm(f"{layer}.norm1", width),
                "attention": {**attention, "output": output},
                "norm2": tensors.norm(f"{layer}.norm2", width),
                "feed_forward": {
                    "expand": tensors.dense(f"{layer}.mlp.fc1", width, hidden),
                    "contract": tensors.dense(f"{layer}.mlp.fc2", hidden, width),
                },
            }
        return {"params": params}

    def _positions(self, tensors: Tensors) -> np.ndarray:
        """The position vectors, resized from the grid of patches that they were trained on."""
        old, width = self._trained_grid, self.width
        (table,) = tensors.take("embeddings.position_embeddings", 1, 1 + old**2, width)
        weights = _bicubic_weights(old, SIDE // self._patch)
        patches = weights @ (weights @ table[1:].reshape(old, -1)).reshape(-1, old, width)
        first = table[:1] + tensors.take("embeddings.cls_token", 1, 1, width)[0]
        return np.concatenate([first, patches.reshape(-1, width)], dtype=np.float32)


def _bicubic_weights(old: int, new: int) -> np.ndarray:
    """PyTorch's bicubic resizing as a matrix ``[new, old]``. JAX's has another kernel."""
    a = -0.75
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    d = np.abs(taps - centres)
    cubic = np.where(d <= 1, ((a + 2) * d - a - 3) * d * d + 1, a * (((d - 5) * d + 8) * d - 4))
    return np.einsum("nt,nto->no", cubic, np.eye(old)[taps.clip(0, old - 1)])


ENCODER = Dinov2Encoder
