"""Images and texts as the features of a frozen pretrained network."""

import contextlib
import dataclasses
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted
from jaxnoise.data import Dataset, ImageFiles
from jaxnoise.features._cache import FeatureCache, key_of
from jaxnoise.features._compute import compute, flops_per_second
from jaxnoise.features._progress import showing_progress
from jaxnoise.models._internal import Encoder, Kind, kind_of, load_encoder

FEWEST_CACHED = {"images": 32, "text": 256}  # Predicting a few examples must not fill the cache.
NOUNS = {"images": "image", "text": "text"}
Backbone = str | os.PathLike[str]


def embed(dataset: Dataset, encoder: Backbone, *, progress: bool = True) -> Dataset:
    """Replace each image by the features of a frozen pretrained network.

    Features are kept on disk, so a second call encodes only the images that are new or changed.

    Args:
        dataset: Grey or colour images, resident or streamed: uint8, or floats from 0 to 1.
        encoder: ``"dinov2"``, ``"resnet18"`` or ``"resnet50"``, which are downloaded once; the
            folder or hub id of a model of those families; or the safetensors file of a
            ResNet-18, -34 or -50 from timm or torchvision.
        progress: Whether a long job shows its progress on stderr.

    Returns:
        The same examples with float32 inputs ``[N, features]``: 384 of unit length from DINOv2,
        512 from ResNet-18 and 2,048 from ResNet-50. The schema still describes the images, and
        names the backbone.

    Examples:
        >>> photos = jaxnoise.data.load("photos").train  # doctest: +SKIP
        >>> embed(photos, "dinov2").inputs.shape  # doctest: +SKIP
        (244, 384)
    """
    if not isinstance(dataset, Dataset):
        raise InputError("embed takes a Dataset; make one with jaxnoise.data.load(...).train")
    network = _encoder_of("images", encoder)
    if not dataset.is_images and dataset.schema.backbone == network.name:
        return dataset
    features = _features(network, _checked_images(dataset), progress)
    schema = dataclasses.replace(dataset.schema, backbone=network.name)
    return dataclasses.replace(dataset, inputs=features, schema=schema)


def embed_texts(
    texts: Sequence[str], backbone: Backbone = "minilm", *, progress: bool = True
) -> np.ndarray:
    """A float32 vector of unit length for each text. A long text is cut to ``max_tokens``."""
    return _features(_encoder_of("text", backbone), list(texts), progress)


def seconds_to_embed(examples: Dataset | Sequence[str], backbone: Backbone) -> float:
    """About how long encoding will take, given what is already in the cache."""
    if isinstance(examples, Dataset):
        encoder, inputs = _encoder_of("images", backbone), _checked_images(examples)
    else:
        encoder, inputs = _encoder_of("text", backbone), list(examples)
    keys, first, _ = _distinct(inputs)
    if len(inputs) >= FEWEST_CACHED[encoder.kind]:
        first = first[FeatureCache(encoder.digest, keys).read()]
    return encoder.flops(inputs, first) / flops_per_second() if len(first) else 0.0


def encoder_digest(backbone: str) -> str:
    return load_encoder(backbone).digest


def _encoder_of(kind: Kind, backbone: Backbone) -> Encoder:
    if (other := kind_of(backbone)) != kind:
        usual = "dinov2" if kind == "images" else "minilm"
        raise InputError(f"{backbone} is an encoder of {other}, not of {kind}; try {usual}")
    return load_encoder(backbone)


def _checked_images(dataset: Dataset) -> Any:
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
    return images


def _features(encoder: Encoder, examples: Any, progress: bool) -> np.ndarray:
    keys, first, original = _distinct(examples)
    features = np.empty((len(keys), encoder.width), np.float32)
    cached = len(examples) >= FEWEST_CACHED[encoder.kind]
    cache = FeatureCache(encoder.digest, keys)
    missing = first[cache.read(features)] if cached else first
    if len(missing):
        title = f"Encoding {counted(len(missing), NOUNS[encoder.kind])}"
        with (
            cache,
            showing_progress(title, len(missing), progress) as advance,
            contextlib.closing(compute(encoder, examples, missing)) as batches,
        ):
            for rows, values in batches:
                if not np.isfinite(values).all():
                    raise InputError(
                        f"{encoder.name} gives features that are not finite; check its weights"
                    )
                features[original[rows]] = values
                if cached:
                    kept = _readable(examples, rows)
                    cache.add(original[rows[kept]], values[kept])
                advance(len(rows))
    return features if len(keys) == len(examples) else features[original]


def _readable(examples: Any, rows: np.ndarray) -> np.ndarray:
    """False where a grey image stood in for a file, which the next run should try again."""
    if isinstance(examples, ImageFiles):
        return np.array([str(name) not in examples._reported for name in examples._names[rows]])
    return np.ones(len(rows), bool)


def _distinct(examples: Any) -> tuple[list[bytes], np.ndarray, np.ndarray]:
    """The different examples' keys, where each first occurs, and which of them each example is."""
    numbers: dict[bytes, int] = {}
    original = np.array([numbers.setdefault(key, len(numbers)) for key in _keys(examples)], int)
    return list(numbers), np.unique(original, return_index=True)[1], original


def _keys(examples: Any) -> list[bytes]:
    if isinstance(examples, list):
        return [key_of(text.encode(errors="replace")) for text in examples]
    form = f"{examples.dtype}{examples.shape[1:]}".encode()
    if isinstance(examples, ImageFiles):
        return [key_of(form, identity) for identity in examples._identities()]
    return [key_of(form, np.ascontiguousarray(image).data) for image in examples]
