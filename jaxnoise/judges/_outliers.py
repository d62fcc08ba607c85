"""Examples that belong to no class: those to which every class is about as far as anything else."""

from typing import NamedTuple

import numpy as np

from jaxnoise.estimates._internal import chunks, in_parallel
from jaxnoise.judges._neighbours import Neighbours

# A class is near an example if this many of its members are. One or two may be there by accident.
MEMBERS = 4
_LANDMARKS = 256
_FEWEST_ROWS = 20  # Fewer do not show what is usual.
_FAR_OUT = 3  # Tukey's outer fence, in interquartile ranges above the upper quartile.


class Outliers(NamedTuple):
    score: np.ndarray  # [N], from 0 (in the midst of a class) to 1 (no nearer to it than to any).
    strange: np.ndarray  # [N], bool: far enough out to be shown and counted.
    remoteness: np.ndarray  # [N]: as the score, but from the nearest class, whatever the label.


def find_outliers(
    near: Neighbours, labels: np.ndarray, copy_of: np.ndarray | None = None
) -> Outliers:
    """Score each row by its distance to the classes, as a share of its distance to any row.

    Two distances count equally: to the nearest class, and to the class that the row is labelled
    with. A wrong label makes only the second long. A row of no class makes both long.

    Args:
        near: From ``search``.
        labels: Positions in the classes.
        copy_of: From ``find_copies``. A row's copies do not make it ordinary.
    """
    count, k = near.index.shape
    if not k:
        return Outliers(np.zeros(count), np.zeros(count, bool), np.zeros(count))
    copy_of = np.full(count, -1) if copy_of is None else copy_of
    distinct = near.distinct
    sizes = np.bincount(labels[distinct], minlength=labels.max() + 1)
    landmarks = near.points[np.random.default_rng(0).permutation(distinct)[:_LANDMARKS]]

    def strangeness(part: slice) -> np.ndarray:
        index, copy = near.index[part], copy_of[part, None]
        theirs = np.where((copy >= 0) & (copy_of[index] == copy), -1, labels[index])
        own, nearest = _class_distances(near.distance[part], theirs, labels[part], sizes)
        distances = np.stack([np.sqrt(own * nearest), nearest])
        return distances / _distance_to_any(near.points[part], landmarks)

    parts = chunks(count, max(k * k, near.points.shape[1]))
    both = np.hstack(in_parallel(strangeness, parts)).clip(max=1)

    # Equal rows that are not copies are separate examples, and so are each other's neighbours.
    company = np.where(copy_of < 0, np.bincount(near.first)[near.first] - 1, 0)
    limit = _limit(both[0, distinct])
    score, remoteness = both * (1 - company / MEMBERS).clip(0)
    return Outliers(score, score > limit, remoteness)


def _class_distances(
    distance: np.ndarray, theirs: np.ndarray, labels: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From each row to its own class and to the nearest one. The list's end caps both."""
    distance = distance.astype(np.float64)
    beyond = distance[:, -1:]
    # For each neighbour, how many of its class the list has had so far.
    rank = ((theirs[:, :, None] == theirs[:, None]) & np.tri(theirs.shape[1], dtype=bool)).sum(2)
    others = sizes[theirs] - (theirs == labels[:, None])
    reached = (theirs >= 0) & (rank >= np.minimum(others, MEMBERS))
    nearest = np.where(reached, distance, beyond).min(1)

    to_own_class = np.where(theirs == labels[:, None], distance, beyond)
    members = np.sort(to_own_class, axis=1)[:, :MEMBERS]
    counted = np.arange(members.shape[1]) < sizes[labels, None] - 1
    own = (members * counted).sum(1) / counted.sum(1).clip(1)
    return np.where(counted.any(1), own, nearest), nearest


def _distance_to_any(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    points, landmarks = points.astype(np.float64), landmarks.astype(np.float64)
    squares = (points**2).sum(1, keepdims=True) - 2 * points @ landmarks.T + (landmarks**2).sum(1)
    # The nearest landmark may be the row itself, and the farthest may be wild.
    middle = np.sort(squares, axis=1)[:, 1 : max(2, len(landmarks) * 9 // 10)]
    return np.sqrt(middle.clip(1e-60)).mean(1)


def _limit(score: np.ndarray) -> float:
    """Above this, a score is both far out among the others, and nearer to 1 than to theirs."""
    low, middle, high = np.quantile(score, [0.25, 0.5, 0.75])
    if high >= 1 or len(score) < _FEWEST_ROWS:
        return 1.0
    # Scores crowd together below 1, where no fence could fit. Odds spread them out.
    low_odds, high_odds = low**2 / (1 - low**2), high**2 / (1 - high**2)
    fence = high_odds + _FAR_OUT * (high_odds - low_odds)
    return max(float(np.sqrt(fence / (1 + fence))), (middle + 1) / 2)
