"""The judges: models that score each example's classes without having seen its label.

Nor have they seen the labels of its group: its copies, or the rows of the same patient.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from jaxnoise.judges import _discriminants
from jaxnoise.judges._discriminants import RowFunction
from jaxnoise.judges._neighbours import Neighbours
from jaxnoise.methods._internal import assign_folds

FOLDS = 10
NEIGHBOURS = 50
_TREES = 120
_ROWS_IN_A_TREE = 20_000
# Outside these sizes, trees cost more time or memory than they are worth.
_FEWEST_ROWS_FOR_TREES, _MOST_COLUMNS_FOR_TREES, _MOST_CLASSES_FOR_TREES = 200, 256, 100


class Judge(NamedTuple):
    name: str
    scores: RowFunction  # [rows, K], in any unit: higher is likelier.


def panel(
    near: Neighbours,
    labels: np.ndarray,
    num_classes: int,
    groups: np.ndarray,
    columns: np.ndarray | None = None,
) -> list[Judge]:
    """Train the judges that learn from features.

    Args:
        near: The features, and each row's neighbours.
        labels: Positions in the classes.
        num_classes: How many classes.
        groups: A number for each row. Rows that share one never judge each other.
        columns: The features that are a table's own columns, for the trees, if there are any.
    """
    # Shuffled, because rows in file order may repeat with the period of the folds.
    order = np.random.default_rng(0).permutation(len(labels))
    fold = np.empty(len(labels), int)
    fold[order] = assign_folds(labels[order], groups[order], FOLDS)
    fold = np.unique(fold, return_inverse=True)[1]
    graph, points = _neighbour_graph(near, groups), near.points
    targets = one_hot(labels, num_classes)
    # About two more votes in fifty, so that a class with none is still possible.
    extra = (
        np.bincount(labels, minlength=num_classes) / len(labels) + 1 / num_classes
    ) / NEIGHBOURS

    def log(votes: np.ndarray) -> np.ndarray:
        return np.log(votes + extra.astype(np.float32))

    judges = [Judge("neighbours", lambda rows: log((graph[rows] @ targets).toarray()))]
    for name, model, features in (
        ("linear", _discriminants.linear, lambda rows: points[rows]),
        ("linear over neighbours", _discriminants.linear, lambda rows: graph[rows] @ points),
        ("kernel", _discriminants.kernel, lambda rows: points[rows]),
    ):
        judges += [Judge(name, scores) for scores in model(features, fold).fit(targets)]
    if columns is not None and _suit_trees(columns, num_classes) and fold.max() > 0:
        votes = _tree_votes(columns, labels, num_classes, fold)
        judges.append(Judge("trees", lambda rows: log(votes[rows])))
    return judges


def one_hot(labels: np.ndarray, num_classes: int) -> scipy.sparse.csr_array:
    entries = np.ones(len(labels), np.float32), labels, np.arange(len(labels) + 1)
    return scipy.sparse.csr_array(entries, shape=(len(labels), num_classes))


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


def _tree_votes(
    columns: np.ndarray, labels: np.ndarray, num_classes: int, fold: np.ndarray
) -> np.ndarray:
    """Extremely randomised trees. Each leaves out a third of the folds, and votes only on those."""
    from sklearn.tree import ExtraTreeClassifier

    rng, folds = np.random.default_rng(0), fold.max() + 1
    votes = np.zeros((len(labels), num_classes), np.float32)
    for number in range(_TREES):
        left_out = (fold + number) % folds < max(folds // 3, 1)
        rows = rng.permutation(np.flatnonzero(~left_out))[:_ROWS_IN_A_TREE]
        tree = ExtraTreeClassifier(max_features=0.5, min_samples_leaf=3, random_state=number)
        tree.fit(columns[rows], labels[rows])
        votes[np.ix_(left_out, tree.classes_)] += tree.predict_proba(columns[left_out])
    return votes / votes.sum(1, keepdims=True)
