"""Settings that need no clean labels and no tuning, chosen from the data's shape."""

import dataclasses

import flax.linen as nn
import numpy as np

from jaxnoise import data, losses, methods, models, schedules
from jaxnoise.training._optimizer import Optimizer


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
    batch_size = min(128, len(train))
    network = models.cnn4 if train.is_images else models.mlp
    return Defaults(
        model=network(train.num_classes),
        method=methods.Plain(losses.bind("dgce", q_start=0.0, q_end=1.5)),
        optimizer=Optimizer("adamw", schedules.cosine(3e-3, 0.0), weight_decay=1e-4),
        transform=data.standardize(train),
        epochs=int(np.clip(1500 * batch_size / len(train), 20, 60)),
        batch_size=batch_size,
    )
