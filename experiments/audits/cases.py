"""Public data whose true labels are known, with wrong labels from people or from a noise model."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn import datasets
from sklearn.decomposition import PCA

from jaxnoise import data, noise

Labelled = tuple[data.Dataset, np.ndarray]  # With the labels as given; and the true ones.


class Draw(NamedTuple):
    train: data.Dataset  # With the labels to audit.
    true: np.ndarray
    test: data.Dataset  # With true labels.


@dataclasses.dataclass(frozen=True)
class Case:
    pool: Callable[[Path], Labelled]
    noise: tuple[str, float] | None = None  # Without it, the labels are audited as they came.
    is_table: bool = False

    def draw(self, tables: Path, seed: int) -> Draw:
        """The seed chooses the quarter to test on, and any noise."""
        pool, true = self.pool(tables)
        test, train = np.split(np.random.default_rng(seed).permutation(len(pool)), [len(pool) // 4])
        given = np.asarray(pool.labels)[train]
        if self.noise:
            inputs = np.asarray(pool.inputs)[train] if self.noise[0] == "instance" else None
            given = noise.corrupt(
                true[train], *self.noise, num_classes=pool.num_classes, seed=seed, inputs=inputs
            )
        return Draw(
            dataclasses.replace(pool.take(train), labels=given.astype(np.int32), true_labels=None),
            true[train],
            dataclasses.replace(pool.take(test), labels=true[test], true_labels=None),
        )


def _arrays(inputs: np.ndarray, labels: np.ndarray) -> Labelled:
    pool = data.load((inputs.astype(np.float32), labels)).train
    return pool, np.asarray(pool.labels)


def components(name: str, count: int) -> Labelled:
    """64 principal components of the last training images."""
    images = data.load(name).train.take(slice(-count, None))
    pixels = np.asarray(images.inputs).reshape(count, -1) / 255
    return _arrays(PCA(64, random_state=0).fit_transform(pixels), np.asarray(images.labels))


def _long_tail(_: Path) -> Labelled:
    pool, true = components("mnist", 10_000)
    kept = np.random.default_rng(0).random(len(true)) < 50 ** (-true / 9)
    return pool.take(kept), true[kept]


def _cifar10n(labels: str) -> Case:
    def pool(_: Path) -> Labelled:
        rows = slice(2400)
        true = np.asarray(data.load("cifar10").train.labels)[rows]
        return data.load("cifar10", labels=labels).train.take(rows), true

    return Case(pool)


def _csv(name: str, labels: str = "true_label") -> Callable[[Path], Labelled]:
    def pool(tables: Path) -> Labelled:
        true = data.load(tables / name, label_column="true_label").train
        given = data.load(tables / name, label_column="true_label", labels=labels).train
        return given, np.asarray(true.labels)

    return pool


def _bundled(load: Callable[..., tuple[np.ndarray, np.ndarray]]) -> Callable[[Path], Labelled]:
    return lambda _: _arrays(*load(return_X_y=True))


def _fashion(_: Path) -> Labelled:
    return components("fashion_mnist", 4000)


CASES = {
    "cifar10n-aggregate": _cifar10n("aggregate"),
    "cifar10n-random1": _cifar10n("random1"),
    "cifar10n-worst": _cifar10n("worst"),
    "news-human": Case(_csv("news.csv", "label")),
    "banking-symmetric20": Case(_csv("banking.csv"), ("symmetric", 0.2)),
    "banking-clean": Case(_csv("banking.csv")),
    "churn-symmetric20": Case(_csv("churn.csv"), ("symmetric", 0.2), is_table=True),
    "churn-clean": Case(_csv("churn.csv"), is_table=True),
    "cancer-symmetric10": Case(_bundled(datasets.load_breast_cancer), ("symmetric", 0.1), True),
    "wine-symmetric20": Case(_bundled(datasets.load_wine), ("symmetric", 0.2), is_table=True),
    "fashion-clean": Case(_fashion),
    "fashion-pair30": Case(_fashion, ("asymmetric", 0.3)),
    "fashion-instance30": Case(_fashion, ("instance", 0.3)),
    "mnist-longtail-clean": Case(_long_tail),
}
