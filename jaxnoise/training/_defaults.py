"""Settings that need no clean labels and no tuning."""

import dataclasses
import math

import flax.linen as nn
import numpy as np

from jaxnoise import data, methods, models, schedules
from jaxnoise.estimates._internal import PENALTY
from jaxnoise.features._internal import is_all_learnt, units_of
from jaxnoise.methods._internal import JudgedRidge
from jaxnoise.models._internal import TunedModel
from jaxnoise.training._kinds import judged_method
from jaxnoise.training._optimizer import Optimizer

LEAST_STEPS = 300
MOST_EPOCHS = 100
TUNING_STEPS = 750
MOST_FOR_RIDGE = 10_000  # With more texts, a hidden layer has enough to learn from.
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


def defaults_for(train: data.Dataset, judged: bool, all_ours: bool = False) -> Defaults:
    """``judged`` is whether a network on features is to learn from the judges' verdicts.

    ``all_ours`` is whether the user left all of these defaults alone. Ridge regression needs that,
    since it is right only if its descent converges.
    """
    if train.is_images and min(train.inputs.shape[1:3]) >= TINY_SIDE:
        return _for_images(train)
    count, transform, has_sets = len(train), data.standardize(train), train.schema.kind == "set"
    if len(train.inputs.shape) == 2:
        units = units_of(train)
        transform = dataclasses.replace(transform, std=units.scale)
        suits_ridge = is_all_learnt(train) and count <= MOST_FOR_RIDGE and not has_sets
        if all_ours and units.wording and suits_ridge:
            return _for_wording(train, transform)
    # Jitter fills the gaps between examples.
    jitter = round(_spacing(_sample(train) / transform.std), 2)
    batch_size = _batch_size(count, most=256)
    return Defaults(
        model=models.mlp(
            train.num_classes, hidden=(256, 128) if train.num_classes <= 32 else (256,)
        ),
        method=judged_method(train, jitter)
        if judged or has_sets
        else methods.CrossFit(folds=min(4, count), jitter=jitter),
        optimizer=Optimizer("adamw", schedules.cosine(6e-3, 0.0), weight_decay=0.1),
        transform=transform,
        epochs=_epochs(count, batch_size, usual=int(np.clip(800_000 // count, 8, 16))),
        batch_size=batch_size,
    )


def defaults_for_tuning(train: data.Dataset, model: TunedModel) -> Defaults:
    """BERT's recipe (Devlin et al., 2019), with more epochs where they are short."""
    batch_size = min(16 if train.is_images else 32, len(train))
    epochs = TUNING_STEPS / math.ceil(len(train) / batch_size)
    rate = schedules.cosine(model.learning_rate, 0.0)
    return Defaults(
        model=model.module,
        method=judged_method(train, jitter=0.0),
        optimizer=Optimizer("adamw", rate, weight_decay=0.01, clip=1.0),
        transform=data.Transform(),
        epochs=int(np.clip(math.ceil(epochs), 3, 10)),
        batch_size=batch_size,
    )


def _for_wording(train: data.Dataset, transform: data.Transform) -> Defaults:
    """Ridge regression, by gradient descent. A row's squared length is about its width."""
    count, width = train.inputs.shape
    batch_size = _batch_size(count, most=128)
    rate = schedules.cosine(batch_size / 40 / width, 0.0)
    return Defaults(
        model=models.mlp(train.num_classes, hidden=()),
        method=JudgedRidge(),
        optimizer=Optimizer("sgd", rate, weight_decay=PENALTY * width / count),
        transform=transform,
        epochs=40,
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
        method=methods.JudgedSets(0.1)
        if train.schema.kind == "set"
        else methods.CrossFit(folds=min(3, count), jitter=0.1),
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
    rows = np.random.default_rng(0).permutation(len(train))[:size].tolist()
    inputs = train.inputs
    sample = inputs[rows] if isinstance(inputs, np.ndarray) else np.stack([inputs[i] for i in rows])
    return sample / (255.0 if sample.ndim == 4 and sample.dtype == np.uint8 else np.float64(1))


def _spacing(sample: np.ndarray) -> float:
    """The usual distance to an example's fifth neighbour, as a share of the data's radius."""
    sample = (sample - sample.mean(0)).reshape(len(sample), -1)
    norms = (sample**2).sum(1)
    squares = norms[:256, None] + norms - 2 * sample[:256] @ sample.T
    rank = min(5, len(sample) - 1)
    near = max(float(np.median(np.partition(squares, rank, axis=1)[:, rank])), 0.0)
    return math.sqrt(near / norms.mean()) if norms.any() else 0.0
