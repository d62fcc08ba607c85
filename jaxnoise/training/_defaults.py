"""Settings that need no clean labels and no tuning. They depend on the inputs, not the labels."""

import dataclasses
import math

import flax.linen as nn
import numpy as np

from jaxnoise import data, methods, models, schedules
from jaxnoise.training._optimizer import Optimizer

LEAST_STEPS = 300
MOST_EPOCHS = 100
SAMPLE_ROWS = 4000
SAMPLE_VALUES = 2**23
# Sides of images: below the first an MLP does as well as a CNN; above the second it is a photo.
TINY_SIDE, SMALL_SIDE = 16, 64


@dataclasses.dataclass(frozen=True)
class Defaults:
    """What ``fit`` uses for whatever the user left out."""

    model: nn.Module
    method: methods.Method
    optimizer: Optimizer
    transform: data.Transform
    epochs: int
    batch_size: int


def defaults_for(train: data.Dataset) -> Defaults:
    if train.is_images and min(train.inputs.shape[1:3]) >= TINY_SIDE:
        return _for_images(train)
    return _for_features(train)


def _for_features(train: data.Dataset) -> Defaults:
    count, width = len(train), math.prod(train.inputs.shape[1:])
    sample = _sample(train)
    transform = data.standardize(train)
    if sample.ndim == 2:
        transform = dataclasses.replace(transform, std=_scales(train, sample, transform.std))
    spacing = _spacing((sample / transform.std).reshape(len(sample), -1))
    # Jitter fills the gaps between examples. More data needs less of it, and data with so many
    # features that any labelling could be fitted needs much more.
    jitter = 1.1 * spacing * min((1000 / count) ** 0.125, 1.15)
    jitter *= min(math.sqrt(1 + 2.5 * width / count), 3)
    decay = round(float(np.clip(600 / count, 0.2, 0.8)), 2)
    batch_size = _batch_size(count, most=256)
    # A second layer pays only when there are many examples for each feature.
    hidden = (256, 128) if count >= 100 * width and train.num_classes <= 32 else (256,)
    return Defaults(
        model=models.mlp(train.num_classes, hidden=hidden),
        method=methods.CrossFit(folds=min(4, count), jitter=round(jitter, 2)),
        optimizer=Optimizer("adamw", schedules.cosine(6e-3, 0.0), weight_decay=decay),
        transform=transform,
        epochs=_epochs(count, batch_size, usual=int(np.clip(800_000 // count, 8, 16))),
        batch_size=batch_size,
    )


def _for_images(train: data.Dataset) -> Defaults:
    count, side = len(train), min(train.inputs.shape[1:3])
    batch_size = _batch_size(count, most=128)
    small = side <= SMALL_SIDE
    return Defaults(
        model=(
            models.cnn4(train.num_classes)
            if small
            else models.resnet18(train.num_classes, stem="imagenet")
        ),
        method=methods.CrossFit(folds=min(3, count), jitter=0.1),
        optimizer=Optimizer("adamw", schedules.cosine(3e-3, 0.0), weight_decay=0.1),
        # No mirroring: it would change the class of a digit or a letter.
        transform=dataclasses.replace(data.standardize(train), crop_padding=side // 14),
        epochs=_epochs(count, batch_size, usual=int(np.clip(300_000 // count, 5, 12))),
        batch_size=batch_size,
    )


def _batch_size(count: int, most: int) -> int:
    """A power of two, so that the devices divide it, for about 16 steps in an epoch."""
    return min(int(np.clip(2 ** round(math.log2(count / 16)), 32, most)), count)


def _epochs(count: int, batch_size: int, usual: int) -> int:
    return max(usual, min(math.ceil(LEAST_STEPS / math.ceil(count / batch_size)), MOST_EPOCHS))


def _sample(train: data.Dataset) -> np.ndarray:
    """Some of the inputs, in the units that a transform's ``std`` has."""
    size = int(np.clip(SAMPLE_VALUES // math.prod(train.inputs.shape[1:]), 256, SAMPLE_ROWS))
    rows = np.random.default_rng(0).permutation(len(train))[:size]
    inputs = train.inputs
    sample = inputs[rows] if isinstance(inputs, np.ndarray) else np.stack([inputs[i] for i in rows])
    return sample / (255.0 if sample.ndim == 4 and sample.dtype == np.uint8 else np.float64(1))


def _scales(train: data.Dataset, sample: np.ndarray, std: np.ndarray) -> np.ndarray:
    """What to divide each feature by.

    Columns in one unit (pixels, embeddings, principal components) share a scale, since their
    spread says how much they matter. Columns in units of their own are each standardised.
    """
    spread = sample.std(0)
    varies = spread > 0
    if train.schema.columns is None and _share_a_unit(sample[:, varies], spread[varies]):
        return np.full_like(std, np.sqrt(np.mean(np.where(varies, std, 0).astype(float) ** 2)))
    # Standardising would blow a rare category up.
    indicator = varies & ((sample == 0) | (sample == 1)).all(0)
    return np.where(indicator, np.maximum(std, 0.5), std)


def _share_a_unit(sample: np.ndarray, spread: np.ndarray) -> bool:
    if len(spread) < 16:
        return False
    centred = (np.abs(sample.mean(0)) < spread).all()
    if centred and np.corrcoef(np.argsort(-spread), np.arange(len(spread)))[0, 1] > 0.9:
        return True  # Principal components.
    typical = np.median(spread)
    # A column that is mostly at its floor, like a border pixel, is narrow without being in
    # another unit.
    dense = (sample == sample.min(0)).mean(0) < 0.5
    return bool(spread.max() <= 10 * typical and (spread[dense] >= typical / 10).all())


def _spacing(sample: np.ndarray) -> float:
    """The usual distance to an example's fifth neighbour, as a share of the data's radius."""
    sample = sample - sample.mean(0)
    norms = (sample**2).sum(1)
    squares = norms[:256, None] + norms - 2 * sample[:256] @ sample.T
    rank = min(5, len(sample) - 1)
    near = max(float(np.median(np.partition(squares, rank, axis=1)[:, rank])), 0.0)
    return math.sqrt(near / norms.mean()) if norms.any() else 0.0
