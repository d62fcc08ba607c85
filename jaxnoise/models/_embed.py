"""``models.embed``, the name that ``features.embed`` had in release 1.0."""

import os

from jaxnoise.data import Dataset


def embed(dataset: Dataset, backbone: str | os.PathLike[str] = "resnet18") -> Dataset:
    """Replace each input by a frozen network's features. See ``jaxnoise.features.embed``."""
    from jaxnoise import features  # Here, because that package is built on this one.

    return features.embed(dataset, backbone)
