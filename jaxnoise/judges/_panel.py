"""The default judges: models that score each example's classes without having seen its label.

Nor have they seen the labels of its group: its copies, or the rows of the same patient.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from jaxnoise.estimates._internal import assign_folds
from jaxnoise.judges._discriminants import Ridge, RowFunction
from jaxnoise.judges._neighbours import Neighbours

FOLDS = 10
NEIGHBOURS = 50
_SCORES_KEPT = 2**23  # Past this, a judge works its scores out again each time they are read.
_TREES = 120
_ROWS_IN_A_TREE, _CELLS_IN_A_TREE = 20_000, 200_000
# Outside these sizes, trees cost more time or memory than they are worth.
_FEWEST_ROWS_FOR_TREES, _MOST_COLUMNS_FOR_TREES, _MOST_CLASSES_FOR_TREES = 200, 256, 100


class Opinion(NamedTuple):
    """What one judge made of the examples."""

    name: str
    scores: RowFunction  # [rows, K], in any unit: higher is likelier.


class Targets(NamedTuple):
    """The labels as a judge learns them, whether an example has one label or several."""

    matrix: scipy.sparse.csr_array  # [N, K]: 1 where the example has the class.
    strata: np.ndarray  # [N]: a number that is equal for examples that are labelled alike.
    exclusive: bool = True  # Whether each example has exactly one class.


def deal_folds(strata: np.ndarray, groups: np.ndarray) -> np.ndarray:
    # Shuffled, because rows in file order may repeat with the period of the folds.
    order = np.random.default_rng(0).permutation(len(strata))
    fold = np.empty(len(strata), int)
    fold[order] = assign_folds(strata[order], groups[order], FOLDS)
    return np.unique(fold, return_inverse=True)[1]


def panel(
    near: Neighbours,
    targets: Targets,
    groups: np.ndarray,
    fold: np.ndarray,
    columns: np.ndarray | None = None,
) -> list[Opinion]:
    """Train the judges that learn from features.

    Args:
        near: The features, and each row's neighbours.
        targets: What they learn.
        groups: A number for each row. Rows that share one never judge each other.
        fold: From ``deal_folds``.
        columns: The features that are a table's own columns, for the trees, if there are any.
    """
    graph, points, matrix = _neighbour_graph(near, groups), near.points, targets.matrix
    count, classes = matrix.shape
    # About two more votes in fifty, so that a class with none is still possible.
    extra = ((matrix.sum(0) / count + 1 / classes) / NEIGHBOURS).astype(np.float32)
    opinions = [
        Opinion("neighbours", lambda rows: np.log((graph[rows] @ matrix).toarray() + extra))
    ]
    for name, inputs, kernel in (
        ("linear", points.__getitem__, False),
        ("linear over neighbours", lambda rows: graph[rows] @ points, False),
        ("kernel", points.__getitem__, True),
    ):
        both = Ridge(inputs, matrix, fold, kernel, targets.exclusive).scores
        opinions += _pair(name, both, count, classes)[: 1 + targets.exclusive]
    if columns is not None and _suit_trees(columns, classes) and fold.max() > 0:
        votes = _tree_votes(columns, targets, fold)
        opinions.append(Opinion("trees", np.log(votes + extra).__getitem__))
    return opinions


def _pair(name: str, both: RowFunction, count: int, classes: int) -> list[Opinion]:
    if 2 * count * classes <= _SCORES_KEPT:
        both = both(np.arange(count)).__getitem__
    return [
        Opinion(name, lambda rows: both(rows)[:, 0]),
        Opinion(name, lambda rows: both(rows)[:, 1]),
    ]


def _neighbour_graph(near: Neighbours, groups: np.ndarray) -> scipy.sparse.csr_array:
    """``[N, N]``: each row's weights on its neighbours from other groups, nearest highest."""
    count, k = near.index.shape
    outside = groups[near.index] != groups[:, None]
    weights = outside / (outside.cumsum(1, np.float32) + 2)
    weights /= weights.sum(1, keepdims=True).clip(1e-9)
    entries = weights.ravel(), near.index.ravel(), np.arange(count + 1) * k
    return scipy.sparse.csr_array(entries, shape=(count, count))


def _suit_trees(columns: np.ndarray, num_classes: int) -> bool:
    return (
        len(columns) >= _FEWEST_ROWS_FOR_TREES
        and 0 < columns.shape[1] <= _MOST_COLUMNS_FOR_TREES
        and num_classes <= _MOST_CLASSES_FOR_TREES
    )


def _tree_votes(columns: np.ndarray, targets: Targets, fold: np.ndarray) -> np.ndarray:
    """Extremely randomised trees. Each leaves out a third of the folds, and votes only on those."""
    from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

    rng, folds = np.random.default_rng(0), fold.max() + 1
    votes, voters = np.zeros(targets.matrix.shape, np.float32), np.zeros((len(fold), 1), np.float32)
    for number in range(_TREES):
        left_out = (fold + number) % folds < max(folds // 3, 1)
        rows = rng.permutation(np.flatnonzero(~left_out))[:_ROWS_IN_A_TREE]
        settings = {"max_features": 0.5, "min_samples_leaf": 3, "random_state": number}
        if targets.exclusive:
            tree = ExtraTreeClassifier(**settings).fit(columns[rows], targets.strata[rows])
            votes[np.ix_(left_out, tree.classes_)] += tree.predict_proba(columns[left_out])
        else:
            rows = rows[: _CELLS_IN_A_TREE // votes.shape[1]]
            tree = ExtraTreeRegressor(**settings).fit(columns[rows], targets.matrix[rows].toarray())
            votes[left_out] += tree.predict(columns[left_out]).reshape(-1, votes.shape[1])
        voters[left_out] += 1
    return votes / voters
