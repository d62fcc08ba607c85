"""The data sets that have a name."""

import numpy as np

from jaxnoise.data._arrays import from_arrays, read_npz
from jaxnoise.data._cache import cache_dir
from jaxnoise.data._source import Source

_DESCRIPTIONS = {
    "digits": "8x8 handwritten digits, 1,280 + 517; needs no download",
    "mnist": "28x28 handwritten digits, 60,000 + 10,000",
    "fashion_mnist": "28x28 clothes in 10 classes, 60,000 + 10,000",
    "cifar10": "32x32 photos in 10 classes, 50,000 + 10,000",
    "cifar100": "32x32 photos in 100 classes, 50,000 + 10,000",
}
_DIGITS_TRAIN = 1280


def names() -> dict[str, str]:
    """The data sets that ``load`` knows by name, each with a line about it."""
    return dict(_DESCRIPTIONS)


def read_named(name: str) -> Source:
    if name == "digits":
        return _digits()
    path = cache_dir() / f"{name}.npz"
    if not path.exists():
        from jaxnoise.data.sets._download import download

        download(name, path)
    return read_npz(path, name)


def _digits() -> Source:
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    images = np.round(pixels * (255 / 16)).astype(np.uint8).reshape(-1, 8, 8, 1)
    # NumPy promises that RandomState's stream never changes, so neither does the split.
    train, test = np.split(np.random.RandomState(0).permutation(len(images)), [_DIGITS_TRAIN])
    splits = {"train": train, "test": test}
    return Source(
        {key: from_arrays(images[rows], labels[rows], "digits") for key, rows in splits.items()},
        "digits",
    )
