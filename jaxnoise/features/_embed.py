"""Images as the features of a frozen pretrained network, kept on disk."""

import dataclasses
import functools
import hashlib
import os
import warnings
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxnoise._errors import DataWarning, InputError, unknown
from jaxnoise._files import replacing
from jaxnoise.data import Dataset
from jaxnoise.data._internal import cache_dir
from jaxnoise.models import build
from jaxnoise.models._internal import BuiltInModel, on_cpu, pretrained

SMALLEST_SIDE = 128  # The network shrinks an image 32 times, and needs something left.
SMALLEST_CACHED = 32  # Predicting image by image must not fill the cache.
FORMAT = 1  # Part of the cache's keys: raise it when the features change.


def embed(dataset: Dataset, backbone: str | os.PathLike[str] = "resnet18") -> Dataset:
    """Replace each image by what a pretrained ResNet feeds to its last layer.

    Args:
        dataset: Grey or colour images, resident or streamed: uint8, or floats from 0 to 1.
            Those under 128 pixels a side are enlarged.
        backbone: ``"resnet18"`` or ``"resnet50"``, downloaded once from the Hugging Face hub,
            or the safetensors file of a ResNet-18, -34 or -50 from timm or torchvision.

    Returns:
        The same examples with float32 inputs ``[N, 512]`` (``[N, 2048]`` from ResNet-50).
        Its schema still describes the images, and names the backbone.
    """
    if not isinstance(dataset, Dataset):
        raise InputError("embed takes a Dataset; make one with jaxnoise.data.load(...).train")
    backbone, path = _locate(os.fspath(backbone))
    if not dataset.is_images and dataset.schema.backbone == backbone:
        return dataset
    _check_images(dataset)

    weights = _file_digest(path)
    unlabelled = dataclasses.replace(dataset.schema, classes=())
    images = dataclasses.replace(dataset, labels=None, schema=unlabelled).fingerprint()
    cached = cache_dir() / "features" / f"{FORMAT}-{weights}-{images}.npy"
    try:
        features = np.load(cached)
    except (OSError, ValueError, EOFError):
        features = _compute(dataset.inputs, path)
        if len(features) >= SMALLEST_CACHED:
            _store(features, cached)
    schema = dataclasses.replace(dataset.schema, backbone=backbone)
    return dataclasses.replace(dataset, inputs=features, schema=schema)


def encoder_digest(backbone: str) -> str:
    return _file_digest(_locate(backbone)[1])


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _locate(backbone: str) -> tuple[str, Path]:
    """The name to store, which holds from any working folder, and the file."""
    if backbone in pretrained.REPOSITORIES:
        return backbone, pretrained.locate(backbone, True)
    if backbone.isidentifier() and not Path(backbone).is_file():
        raise unknown("backbone", backbone, [*pretrained.REPOSITORIES, "FILE.safetensors"])
    path = pretrained.locate("", backbone).absolute()
    return str(path), path


def _check_images(dataset: Dataset) -> None:
    images: Any = dataset.inputs
    if not dataset.is_images or len(dataset) == 0:
        raise InputError(
            f"a backbone needs images, but the inputs have shape {images.shape}; use no backbone"
        )
    if images.dtype != np.uint8 and not 0 <= images.min() <= images.max() <= 1:
        raise InputError(
            f"a backbone needs uint8 pixels or floats from 0 to 1, not {images.dtype} from "
            f"{images.min():g} to {images.max():g}; rescale them"
        )


def _compute(images: Any, path: Path) -> np.ndarray:
    network, variables = _read_backbone(path)
    mesh = Mesh(jax.local_devices()[: len(images)], ("batch",))
    size = mesh.size * min(8 if on_cpu() else 64, -(-len(images) // mesh.size))
    index = np.resize(np.arange(len(images)), (-(-len(images) // size), size))
    resident = isinstance(images, np.ndarray)
    batches = (images[rows] for rows in index) if resident else images.batches(index)
    split = NamedSharding(mesh, PartitionSpec("batch"))
    with jax.set_mesh(mesh):
        variables = jax.device_put(variables, NamedSharding(mesh, PartitionSpec()))
        parts = [
            np.array(_features(network, variables, jax.device_put(batch, split)))
            for batch in batches
        ]
    return np.concatenate(parts)[: len(images)]


def _read_backbone(path: Path) -> tuple[Any, dict[str, Any]]:
    tensors = pretrained.read(path)
    name = "resnet34" if "layer1.2.conv1.weight" in tensors else "resnet18"
    name = "resnet50" if "layer1.0.conv3.weight" in tensors else name
    width = len(tensors.get("conv1.weight", range(64)))
    network: Any = build(name, 1, stem="imagenet", width=width, dtype="float32")
    model = BuiltInModel(network)
    params, state = model.shapes(np.zeros((1, 32, 32, 3), np.float32))
    del params["head"]
    misfit = f"{path} is not a ResNet-18, -34 or -50"
    return network, model.export(*pretrained.convert(tensors, params, state, misfit))


@functools.partial(jax.jit, static_argnums=0)
def _features(network: Any, variables: dict[str, Any], images: jax.Array) -> jax.Array:
    count, height, width, channels = images.shape
    x = images.astype(jnp.float32) / (255 if images.dtype == jnp.uint8 else 1)
    x = x[..., : 3 if channels >= 3 else 1]  # Without alpha.
    if (zoom := SMALLEST_SIDE / min(height, width)) > 1:
        shape = (count, round(height * zoom), round(width * zoom), x.shape[-1])
        x = jax.image.resize(x, shape, "bilinear")
    x = (x - jnp.array(pretrained.MEAN)) / jnp.array(pretrained.STD)
    return network.apply(variables, x, head=False)


def _store(features: np.ndarray, path: Path) -> None:
    try:
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.save(file, features)
    except OSError as error:
        warnings.warn(
            f"cannot keep the features in {path.parent} ({error.strerror}); "
            "set JAXNOISE_DATA_DIR to a writable folder",
            DataWarning,
            stacklevel=3,
        )
