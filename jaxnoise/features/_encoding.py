"""From a data set as it was read to the inputs that a run trains on."""

import numpy as np

from jaxnoise.data import Dataset, Schema
from jaxnoise.features._embed import embed, encoder_digest

LARGEST_SMALL_IMAGE = 64


def encode(train: Dataset, encoder: str | None = None, *, pixels_wanted: bool = False) -> Dataset:
    """Encode a new run's training set. The result's schema says how, for ``encode_like``.

    Args:
        train: As ``data.load`` gave it.
        encoder: What the user asked for: a frozen network, or ``"none"``. None leaves it to us.
        pixels_wanted: Whether the user asked for a transform or a backdoor, which need pixels.
    """
    if encoder is None:
        # Photos are too large and too few to learn from scratch.
        photos = train.is_images and train.inputs.dtype == np.uint8
        large = photos and min(train.inputs.shape[1:3]) > LARGEST_SMALL_IMAGE
        encoder = "resnet18" if large else "none"
    return train if encoder == "none" else embed(train, encoder)


def encode_like(dataset: Dataset, schema: Schema) -> Dataset:
    """Encode data as the training set with this schema was, unless it already is."""
    if schema.backbone is None or not dataset.is_images:
        return dataset
    return embed(dataset, schema.backbone)


def weights_digest(schema: Schema) -> str | None:
    """Identifies the weights of the schema's frozen network, if it has one."""
    return None if schema.backbone is None else encoder_digest(schema.backbone)
