"""What every encoder offers. Each file in ``_families`` holds one subclass."""

import abc
import functools
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise import _platform
from jaxnoise.models.encoders._model_files import ModelFiles

Kind = Literal["images", "text"]
FILLER = -1


class Batch(NamedTuple):
    """One call of an encoder's network."""

    inputs: tuple[np.ndarray, ...]  # The first axis of each is shared among the devices.
    examples: np.ndarray  # For each vector of the output, its example's position, or FILLER.


class Encoder(abc.ABC):
    """A pretrained network, with its weights and its way of reading examples.

    Making one fetches its files. The weights are read when they are first needed.

    Attributes:
        family: The family's name in messages.
        kind: What it reads.
        tuning_rate: Adam's learning rate for fine-tuning a small member.
        published: Short names of the family's models, each with its ``owner/model@commit``.
        unpublished: The optional files that some of those lack. The hub's cache remembers that
            only if a mirror names the commit in its refusal, and otherwise needs a network again.
        name: What a run stores. It finds the same files again from any working folder.
        digest: Identifies the weights and the settings.
        width: The number of features.
        network: Maps a batch's ``inputs`` to features.
    """

    family: ClassVar[str]
    kind: ClassVar[Kind]
    tuning_rate: ClassVar[float]
    published: ClassVar[Mapping[str, str]]
    unpublished: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    name: str
    digest: str
    width: int
    network: nn.Module

    @classmethod
    @abc.abstractmethod
    def accepts(cls, config: Mapping[str, Any]) -> bool:
        """Whether a model with this ``config.json`` is of the family."""

    @abc.abstractmethod
    def __init__(self, name: str, files: ModelFiles) -> None: ...

    @abc.abstractmethod
    def read_variables(self) -> dict[str, Any]:
        """The network's variables, as NumPy arrays."""

    @abc.abstractmethod
    def batches(self, examples: Any, rows: np.ndarray, devices: int) -> Iterator[Batch]:
        """Batches that hold each of these rows once, in few different shapes."""

    @abc.abstractmethod
    def flops(self, examples: Any, rows: np.ndarray) -> float:
        """About how many floating-point operations these rows take."""

    @abc.abstractmethod
    def trainable(self, dtype: str | None) -> nn.Module:
        """The same network for fine-tuning: a row of inputs for each example, to unit vectors."""

    def trainable_params(self) -> dict[str, Any]:
        return self.variables["params"]

    @functools.cached_property
    def variables(self) -> dict[str, Any]:
        return self.read_variables()


class ImageEncoder(Encoder):
    """An encoder whose network takes pixels ``[batch, height, width, channels]``."""

    kind = "images"
    tuning_rate = 1e-5
    cpu_batch: ClassVar[int]  # For each device. Larger batches fall out of the processor's cache.
    accelerator_batch: ClassVar[int] = 64

    def batches(self, examples: Any, rows: np.ndarray, devices: int) -> Iterator[Batch]:
        largest = self.cpu_batch if _platform.current().on_cpu else self.accelerator_batch
        size = devices * min(largest, -(-len(rows) // devices))
        index = np.resize(rows, (-(-len(rows) // size), size))
        positions = np.where(np.arange(index.size).reshape(index.shape) < len(rows), index, FILLER)
        resident = isinstance(examples, np.ndarray)
        pixels = (examples[part] for part in index) if resident else examples.batches(index)
        for images, part in zip(pixels, positions, strict=True):
            yield Batch((images,), part)


def colours(images: jax.Array) -> jax.Array:
    """Grey or RGB values from 0 to 1, without alpha."""
    x = images.astype(jnp.float32) / (255 if images.dtype == jnp.uint8 else 1)
    return x[..., : 3 if images.shape[-1] >= 3 else 1]


def unit_length(x: jax.Array) -> jax.Array:
    # The floor comes before the root, whose gradient at 0 is infinite.
    return x / jnp.sqrt(jnp.maximum((x * x).sum(-1, keepdims=True), 1e-24))
