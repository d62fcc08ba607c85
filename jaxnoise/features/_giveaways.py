"""Noticing a column that gives the label away. This only ever warns, and changes no input."""

import numpy as np

from jaxnoise.features._category_rule import MOST_CATEGORIES
from jaxnoise.features._rule import Cells, Topic

FEWEST_CHANGES = 15  # With fewer to expect, a column could avoid them by luck.
# The share of the changes that chance would give. An honest measurement can come close to none.
MOST_AMONG_EQUALS, MOST_AMONG_NEIGHBOURS = 0.05, 0.02

GIVEAWAY = Topic(
    "the label is given away by {}; a column that was made from the label hides wrong labels, "
    "so leave such a one out with --ignore-column"
)


def note_giveaway(cells: Cells, values: np.ndarray, labels: np.ndarray, *, ordered: bool) -> None:
    """Sorts the rows by their values, and notes the column if the label then hardly ever changes.

    Args:
        cells: The column.
        values: A number for each row.
        labels: A class for each row.
        ordered: Whether near values are alike, as numbers are and categories are not.
    """
    # Shuffled first, or a file that is sorted by label would make any column look guilty.
    rows = np.random.default_rng(0).permutation(len(labels))
    rows = rows[np.argsort(values[rows], kind="stable")]
    changes, tied = np.diff(labels[rows]) != 0, np.diff(values[rows]) == 0
    shares = np.bincount(labels) / len(labels)
    classes, distinct = int(np.count_nonzero(shares)), 1 + int(np.count_nonzero(~tied))
    if distinct <= min(max(MOST_CATEGORIES, 2 * classes), len(labels) / 4):
        pairs, seen, most = tied.sum(), changes[tied].sum(), MOST_AMONG_EQUALS
    elif ordered:
        borders = classes - 1
        pairs, seen, most = len(changes) - borders, changes.sum() - borders, MOST_AMONG_NEIGHBOURS
    else:
        return
    expected = pairs * (1 - shares @ shares)
    if expected >= FEWEST_CHANGES and seen <= most * expected:
        cells.note(GIVEAWAY)
