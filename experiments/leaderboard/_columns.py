"""The leaderboard's data: frozen features of CIFAR-10, and each column's labels."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from jaxnoise import data, features, noise

COLUMNS = ("clean", "sym40", "sym80", "asym40", "inst40", "aggregate", "worst", "long tail")
SYNTHETIC = {
    "sym40": ("symmetric", 0.4),
    "sym80": ("symmetric", 0.8),
    "asym40": ("asymmetric", 0.4),
    "inst40": ("instance", 0.4),
}
HUMAN = ("aggregate", "worst")
COMPONENTS = 128
HEAD_OVER_TAIL = 100


class Sizes(NamedTuple):
    train: int = 10_000
    held_out: int = 2_000
    test: int = 4_000


class Problem(NamedTuple):
    """One column at one seed. The held-out labels are as noisy as the training labels."""

    train: data.Dataset
    held_out: data.Dataset
    test: data.Dataset


class Columns:
    """Makes each column's problem. The images are encoded once, when first needed."""

    def __init__(self, source: str, sizes: Sizes, encoder: str | None = "resnet18") -> None:
        self.source, self.sizes, self.encoder = source, sizes, encoder

    def problem(self, column: str, seed: int) -> Problem:
        rows = self._long_tail if column == "long tail" else np.arange(self.sizes.train)
        both = np.concatenate([rows, self._held_out])
        truth = np.asarray(self._images.train.labels)[both]
        if column in SYNTHETIC:
            given = noise.corrupt(
                truth,
                *SYNTHETIC[column],
                num_classes=10,
                seed=seed,
                inputs=np.asarray(self._images.train.inputs)[both],
                mapping="cifar10",
            )
        else:
            given = self._human_labels[column][both] if column in HUMAN else truth
        train, test = self._features
        noisy = dataclasses.replace(test, inputs=train[both], ids=both, labels=given)
        noisy = dataclasses.replace(noisy, true_labels=truth)
        return Problem(noisy.take(slice(len(rows))), noisy.take(slice(len(rows), None)), test)

    @functools.cached_property
    def _images(self) -> data.Splits:
        return data.load(self.source)

    @functools.cached_property
    def _human_labels(self) -> dict[str, np.ndarray]:
        return {key: np.asarray(data.load(self.source, labels=key).train.labels) for key in HUMAN}

    @functools.cached_property
    def _held_out(self) -> np.ndarray:
        return np.arange(len(self._images.train))[-self.sizes.held_out :]

    @functools.cached_property
    def _long_tail(self) -> np.ndarray:
        """As many rows as the other columns, with each class a fixed factor rarer than the last."""
        labels = np.asarray(self._images.train.labels)[: -self.sizes.held_out]
        shares = HEAD_OVER_TAIL ** -np.linspace(0, 1, 10)
        counts = np.round(self.sizes.train * shares / shares.sum()).astype(int)
        counts[0] += self.sizes.train - counts.sum()
        return np.concatenate([np.flatnonzero(labels == k)[:n] for k, n in enumerate(counts)])

    @functools.cached_property
    def _features(self) -> tuple[np.ndarray, data.Dataset]:
        """Principal components: of the training images, by row, and the test set's."""
        images, usual = self._images, np.arange(self.sizes.train)
        assert images.test is not None
        used = np.unique(np.concatenate([usual, self._long_tail, self._held_out]))
        test = images.test.take(slice(self.sizes.test))
        encoded, encoded_test = self._encode(images.train.take(used)), self._encode(test)
        centre = encoded[usual].mean(0)
        axes = np.linalg.svd(encoded[usual] - centre, full_matrices=False)[2][:COMPONENTS].T
        # One scale for all, since a component's spread says how much it matters.
        axes = (axes / ((encoded[usual] - centre) @ axes).std()).astype(np.float32)
        train = np.zeros((len(images.train), axes.shape[1]), np.float32)
        train[used] = (encoded - centre) @ axes
        return train, data.load(((encoded_test - centre) @ axes, np.asarray(test.labels))).train

    def _encode(self, images: data.Dataset) -> np.ndarray:
        encoded = features.embed(images, self.encoder) if self.encoder else images
        return np.asarray(encoded.inputs, np.float32).reshape(len(images), -1)
