"""Tables of examples by classes, in forms that stay small when there are many of both."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse

CLASSES_KEPT = 8  # For each example, so that memory does not grow with the classes.
_NUMBERS_AT_ONCE = 2**21


class Beliefs(NamedTuple):
    """Each example's likeliest true classes, with shares that sum to 1."""

    classes: np.ndarray  # int32 [N, few]
    shares: np.ndarray  # float32 [N, few]


def chunks(rows: int, numbers_per_row: int) -> Iterator[slice]:
    """Runs of rows that are short enough for their temporary arrays to stay small."""
    step = math.ceil(_NUMBERS_AT_ONCE / max(numbers_per_row, 1))
    return (slice(start, start + step) for start in range(0, rows, step))


def positions_of(numbers: np.ndarray, count: int = 0) -> list[np.ndarray]:
    """For each number from 0 up, and for at least ``count`` of them, where it stands."""
    ends = np.bincount(numbers, minlength=count).cumsum()
    return np.split(np.argsort(numbers, kind="stable"), ends[:-1])


def one_hot(labels: np.ndarray, num_classes: int) -> scipy.sparse.csr_array:
    entries = np.ones(len(labels), np.float32), labels, np.arange(len(labels) + 1)
    return scipy.sparse.csr_array(entries, shape=(len(labels), num_classes))


def is_given(labels: np.ndarray, num_classes: int) -> np.ndarray:
    """``[K, N]``, because NumPy reduces over long rows much faster than over short ones."""
    return np.arange(num_classes)[:, None] == labels


def log_shares(counts: np.ndarray) -> np.ndarray:
    """The log of each class's share, finite even for an empty class."""
    return np.log((counts + 1) / (counts + 1).sum()).astype(np.float32)
