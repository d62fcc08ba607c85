"""How to measure the distance between examples: in whichever way best predicts their labels."""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from jaxnoise.estimates._tables import chunks
from jaxnoise.estimates._threads import in_parallel

_ROWS = 2000
_VALUES = 2**21
_NEIGHBOURS = 20


class Units(NamedTuple):
    scale: np.ndarray  # [D]: what to divide each input by.
    by_angle: bool  # Whether an example's direction from the centre says more than its place.
    measured: np.ndarray  # [D], bool: the inputs that mean something alone, as a table's do.
    wording: int = 0  # How many of the last inputs count a text's words.


def weighed_units(inputs: np.ndarray, measured: np.ndarray) -> Units:
    """For ``inputs [N, D]`` that have already been weighed against each other."""
    return Units(_shared(_moments(inputs)[1]), not measured.any(), measured)


def array_units(inputs: np.ndarray, labels: np.ndarray) -> Units:
    """Try each way on a sample of ``inputs [N, D]``.

    The spread of pixels, embeddings and principal components says how much each matters, so they
    do best under one scale. Measurements in units of their own do best each standardised.
    """
    size = int(np.clip(_VALUES // inputs.shape[1], 256, _ROWS))
    rows = np.random.default_rng(0).permutation(len(inputs))[:size]
    sample, (mean, spread) = inputs[rows], _moments(inputs)
    # Standardising would blow a rare category up.
    is_indicator = ((sample == 0) | (sample == 1)).all(0)
    own = np.where(is_indicator, 0.5, np.where(spread > 0, spread, 1))
    every = np.ones(len(own), bool)
    ways = [Units(own, False, every), *(Units(_shared(spread), a, ~every) for a in (False, True))]
    fits = in_parallel(
        lambda way: _agreement((sample - mean) / way.scale, way.by_angle, labels[rows]), ways
    )
    return ways[int(np.argmax(fits))]


def _moments(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = inputs.mean(0, dtype=np.float64)
    deviations = (inputs[part] - mean for part in chunks(len(inputs), 16 * inputs.shape[1]))
    squares = sum(np.einsum("nd,nd->d", each, each) for each in deviations)
    spread = np.sqrt(squares / len(inputs))
    return mean, np.where(spread > np.finfo(np.float32).eps * np.abs(mean), spread, 0)


def _shared(spread: np.ndarray) -> np.ndarray:
    return np.full_like(spread, np.sqrt(np.mean(spread**2)) or 1)


def _agreement(points: np.ndarray, by_angle: bool, labels: np.ndarray) -> float:
    """How often a row's nearest neighbours have its label, plus how often a linear model does.

    Neighbours alone would settle for one wide column that drowns out the other useful ones.
    """
    if by_angle:
        points = points / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-30)
    points = points.astype(np.float32)
    k = int(np.clip(len(points) // 10, 1, _NEIGHBOURS))
    products = points @ points.T
    farness = products.diagonal() / 2 - products
    np.fill_diagonal(farness, np.inf)
    nearest = np.argpartition(farness, k - 1, axis=1)[:, :k]
    return float((labels[nearest] == labels[:, None]).mean()) + _linear_accuracy(products, labels)


def _linear_accuracy(products: np.ndarray, labels: np.ndarray) -> float:
    """Ridge regression from the rows' inner products, fitted to one half and tried on the other."""
    half, classes = (len(labels) + 1) // 2, np.unique(labels)
    penalty = products.diagonal().mean() or 1
    system = products[:half, :half] + penalty * np.eye(half, dtype=np.float32)
    targets = labels[:half, None] == classes
    weights = scipy.linalg.cho_solve(scipy.linalg.cho_factor(system), targets.astype(np.float32))
    scores = products[half:, :half] @ weights
    return float((classes[scores.argmax(1)] == labels[half:]).sum() / half)


def part_skill(inputs: np.ndarray, labels: np.ndarray) -> float:
    """How well these inputs predict the labels, to compare with others of the same rows."""
    rows = np.random.default_rng(0).permutation(len(inputs))[:_ROWS]
    return _agreement(inputs[rows] - inputs[rows].mean(0), False, labels[rows])
