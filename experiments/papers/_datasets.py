"""The data sets' sizes, so that costs are known without the data, and made-up stand-ins."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


class Facts(NamedTuple):
    title: str
    examples: int
    num_classes: int
    shape: tuple[int, int, int]
    needs_folder: bool = False


DATASETS = {
    "mnist": Facts("MNIST", 60_000, 10, (28, 28, 1)),
    "fashion_mnist": Facts("Fashion-MNIST", 60_000, 10, (28, 28, 1)),
    "cifar10": Facts("CIFAR-10", 50_000, 10, (32, 32, 3)),
    "cifar100": Facts("CIFAR-100", 50_000, 100, (32, 32, 3)),
    "tiny_imagenet": Facts("Tiny-ImageNet", 100_000, 200, (64, 64, 3), needs_folder=True),
    "webvision": Facts("WebVision", 66_000, 50, (224, 224, 3), needs_folder=True),
    "clothing1m": Facts("Clothing1M", 1_000_000, 14, (224, 224, 3), needs_folder=True),
}

TINY_EXAMPLES = 600  # Enough for a poisoning rate of 0.2% to choose an image.
TINY_SIDE = 8

Split = tuple[np.ndarray, np.ndarray]


def make_tiny(dataset: str, folder: Path) -> Path:
    """Write a stand-in with a data set's classes and channels: a noisy pattern for each class."""
    facts = DATASETS[dataset]
    rng = np.random.default_rng(0)
    patterns = rng.integers(0, 192, (facts.num_classes, TINY_SIDE, TINY_SIDE, facts.shape[-1]))

    def draw(count: int) -> Split:
        labels = np.arange(count) % facts.num_classes
        images = patterns[labels]
        return (images + rng.integers(0, 64, images.shape)).astype(np.uint8), labels

    (x_train, y_train), (x_test, y_test) = draw(TINY_EXAMPLES), draw(200)
    if dataset == "webvision":
        return _as_webvision(folder / dataset, (x_train, y_train), (x_test, y_test))
    worst = np.where(rng.random(TINY_EXAMPLES) < 0.4, rng.permutation(y_train), y_train)
    path = folder / f"{dataset}.npz"
    human: dict[str, Any] = {"y_train_worst": worst, "y_train_aggregate": y_train}
    np.savez(path, x_train=x_train, y_train=y_train, x_test=x_test, y_test=y_test, **human)
    return path


def _as_webvision(root: Path, train: Split, test: Split) -> Path:
    """Only WebVision's own layout has a second test set."""
    from PIL import Image

    (root / "info").mkdir(parents=True)
    for (images, labels), folder, prefix, listing in (
        (train, "google", "google/", "info/train_filelist_google.txt"),
        (test, "val_images_256", "", "info/val_filelist.txt"),
        (test, "ilsvrc12", "", "ilsvrc12/val.txt"),
    ):
        (root / folder).mkdir()
        for row, image in enumerate(images):
            Image.fromarray(image).save(root / folder / f"{row}.jpg")
        (root / listing).write_text("".join(f"{prefix}{i}.jpg {y}\n" for i, y in enumerate(labels)))
    return root
