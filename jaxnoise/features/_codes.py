"""Whole numbers that stand for categories, such as a merchant's code."""

import numpy as np

from jaxnoise.features._category_rule import MOST_CATEGORIES
from jaxnoise.features._trial import Trial, first_of_each

_LEAD = 1.25  # How many times the skill of their order the values themselves must have.


def are_categories(numbers: np.ndarray, trial: Trial) -> bool:
    """Whether a row's label follows from the rows with its very value, and not with near ones."""
    sampled = np.nan_to_num(numbers[trial.rows], nan=0)
    kept = first_of_each(trial.groups, sampled)
    values, value, counts = np.unique(sampled[kept], return_inverse=True, return_counts=True)
    if (values % 1).any() or not 2 < len(values) <= min(2 * MOST_CATEGORIES, len(kept) / 3):
        return False
    targets = trial.targets[kept]
    targets = targets - targets.mean(0)
    sums = np.zeros((len(values) + 2, targets.shape[1]))
    np.add.at(sums, value + 1, targets)
    sizes = np.pad(counts, 1)[:, None]
    by_value = (sums[value + 1] - targets) / sizes[value + 1]
    by_neighbours = (sums[value] + sums[value + 2]) / (sizes[value] + sizes[value + 2])
    rank = value - value.mean()
    by_trend = np.outer(rank, rank @ targets)
    own, *ordered = (
        np.vdot(predicted, targets) / (np.linalg.norm(predicted) * np.linalg.norm(targets) + 1e-30)
        for predicted in (by_value, by_neighbours, by_trend)
    )
    return bool(own > _LEAD * max(ordered) + 3 / np.sqrt(len(kept)))
