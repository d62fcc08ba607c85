"""ImageNet ResNets from timm or torchvision, without their last layer."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.models import _pretrained as pretrained
from jaxnoise.models._linen import BuiltInModel
from jaxnoise.models._registry import MAKERS
from jaxnoise.models.encoders._encoder import ImageEncoder, colours
from jaxnoise.models.encoders._model_files import ModelFiles, file_digest

SMALLEST_SIDE = 128  # The network shrinks an image 32 times, and needs something left.
FLOPS_PER_PIXEL = {"resnet18": 72e3, "resnet34": 146e3, "resnet50": 163e3}  # At a width of 64.


class PooledResNet(nn.Module):
    """Pixels to what the last layer would be given."""

    body: nn.Module

    def __call__(self, images: jax.Array) -> jax.Array:
        x = colours(images)
        count, height, width, channels = x.shape
        if (zoom := SMALLEST_SIDE / min(height, width)) > 1:
            shape = (count, round(height * zoom), round(width * zoom), channels)
            x = jax.image.resize(x, shape, "bilinear")
        x = (x - jnp.array(pretrained.MEAN)) / jnp.array(pretrained.STD)
        return self.body(x, head=False)


class ResNetEncoder(ImageEncoder):
    family = "timm's ResNet-18, -34 or -50"
    published: ClassVar = pretrained.REPOSITORIES
    cpu_batch = 16  # Each call transforms the kernels again, which costs as much as two images.

    @classmethod
    def accepts(cls, config: Mapping[str, Any]) -> bool:
        settings = config.get("pretrained_cfg", {})
        usual = all(
            tuple(settings.get(key, value)) == value
            for key, value in [("mean", pretrained.MEAN), ("std", pretrained.STD)]
        )
        return usual and config.get("architecture") in FLOPS_PER_PIXEL

    def __init__(self, name: str, files: ModelFiles) -> None:
        if name in self.published:
            self._weights = pretrained.locate(name, True)
        elif isinstance(files.location, Path) and files.location.is_file():
            self._weights = files.location
        else:
            self._weights = files.path(pretrained.WEIGHTS)
        shapes = pretrained.shapes(self._weights)
        architecture = "resnet34" if "layer1.2.conv1.weight" in shapes else "resnet18"
        architecture = "resnet50" if "layer1.0.conv3.weight" in shapes else architecture
        stem = shapes.get("conv1.weight", [64])[0]
        self._body: Any = MAKERS[architecture](1, stem="imagenet", width=stem, dtype="float32")
        self._flops_per_pixel = FLOPS_PER_PIXEL[architecture] * (stem / 64) ** 2
        self.network = PooledResNet(self._body)
        self.name, self.digest = name, file_digest(self._weights)
        self.width = stem * (32 if architecture == "resnet50" else 8)

    def flops(self, examples: Any, rows: np.ndarray) -> float:
        _, height, width, _ = examples.shape
        zoom = max(SMALLEST_SIDE / min(height, width), 1)
        return len(rows) * height * width * zoom**2 * self._flops_per_pixel

    def trainable(self, dtype: str | None) -> nn.Module:
        raise InputError(
            f"{self.name} is a ResNet, which is built in; fine-tune it with "
            f"--model {self._body.architecture} --set model.pretrained={self._weights}"
        )

    def read_variables(self) -> dict[str, Any]:
        model = BuiltInModel(self._body)
        params, state = model.shapes(np.zeros((1, 32, 32, 3), np.float32))
        del params["head"]
        misfit = f"{self._weights} is not a ResNet-18, -34 or -50"
        converted = pretrained.convert(pretrained.read(self._weights), params, state, misfit)
        return {name: {"body": tree} for name, tree in model.export(*converted).items()}


ENCODER = ResNetEncoder
