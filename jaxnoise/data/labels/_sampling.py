"""Class-balanced sampling, as in the Clothing1M protocol."""

import numpy as np


def balanced_ids(
    labels: np.ndarray, ids: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Draws ``count`` of ``ids``, in random order, as evenly over the classes as can be.

    The classes take turns, so none is drawn twice and the larger classes make up for one that
    runs out. The result has ``min(count, len(ids))`` entries.

    Args:
        labels: The label of every example in the set; ``labels[ids]`` are the candidates'.
        ids: Positions of the examples to draw from.
        count: How many to draw.
        rng: The source of randomness.
    """
    shuffled = rng.permutation(ids)
    classes = np.asarray(labels)[shuffled]
    by_class = np.argsort(classes, kind="stable")
    in_order = classes[by_class]
    turn = np.empty(len(shuffled), np.int64)
    turn[by_class] = np.arange(len(shuffled)) - np.searchsorted(in_order, in_order)
    return rng.permutation(shuffled[np.argsort(turn, kind="stable")[:count]])
