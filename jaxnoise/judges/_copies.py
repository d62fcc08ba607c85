"""Copies and near copies: rows that are closer than independent examples would come by chance.

Nothing here knows what the features measure. A row's copies are the rows that are

- at most half as far from it as everything else is,
- too close for chance, given how many dimensions the data fills, and
- too close for chance, given how often each column's values recur.

The step in distance from a row's copies to its other neighbours is called its gap. The third
condition is what spares a table of a few categories, in which equal rows are natural.
"""

import math
from typing import NamedTuple

import numpy as np

from jaxnoise.estimates._internal import chunks
from jaxnoise.judges._neighbours import Nearest, Neighbours, sample

NEARER = 0.5
# The share of the rows called copies that chance alone is allowed to explain.
FALSE_DISCOVERY_RATE = 0.01
# Rows that recur this often on average, as a shop's details do in its sales, are not copies.
REPEATS_OF_A_VALUE = 12
_ROWS_COMPARED = 8
_ROWS_CORRELATED = 512
_RIDGE = 0.5  # A direction with less variance than half a column's counts for little.
_TINY = 1e-20


class Copies(NamedTuple):
    """Positions of rows. -1 stands for none."""

    copy_of: np.ndarray  # [N]: the first of the row's group of copies, which may be the row.
    conflicting: np.ndarray  # [N], bool: whether that group has several labels.
    in_test: np.ndarray  # [N]: the first test row that copies the row.
    in_train: np.ndarray  # [test rows]: a training row that the test row copies.


def find_copies(
    near: Neighbours,
    labels: np.ndarray,
    surface: Neighbours | None = None,
    kinds: np.ndarray | None = None,
    in_full: np.ndarray | None = None,
) -> Copies:
    """Group the training rows that copy each other, and match test rows to those they copy.

    ``surface`` is what ``search_surfaces`` gave. A copy in either search counts. Training rows of
    different ``kinds`` are never copies of each other. ``in_full`` has every label, where
    ``labels`` has one of several.
    """
    count = len(labels)
    group, in_train = _in_one_search(near, labels)
    if surface is not None:
        alike, copied = _in_one_search(surface, labels)
        group = _joined(group, alike)
        if len(copied):
            in_train = np.where(copied >= 0, copied, in_train)
    if kinds is not None:
        pairs = group.astype(np.int64) * count + kinds
        _, starts, pair = np.unique(pairs, return_index=True, return_inverse=True)
        group = starts[pair]
    return copies_of(group, in_train, labels if in_full is None else in_full)


def copies_of(group: np.ndarray, in_train: np.ndarray, labels: np.ndarray) -> Copies:
    """From the first row of each training row's group, and the row that each test row copies."""
    count = len(labels)
    several = np.bincount(group, minlength=count)[group] > 1
    differs = (labels != labels[group]).reshape(count, -1).any(1)
    conflicting = np.bincount(group, differs, count)[group] > 0
    leaked = np.flatnonzero(in_train >= 0)
    leaked_group = group[in_train[leaked]]
    copied, first = np.unique(leaked_group, return_index=True)
    in_test = np.full(count, -1)
    in_test[copied] = leaked[first]
    return Copies(np.where(several, group, -1), conflicting, in_test[group], in_train)


def fold_groups(copies: Copies, labels: np.ndarray, given: np.ndarray | None = None) -> np.ndarray:
    """Number the sets of rows that must share a fold: the user's own groups, joined by copies."""
    alone = np.arange(len(labels))
    first = np.where(copies.copy_of >= 0, copies.copy_of, alone)
    # A class that lies in one fold is unknown to the judges of that fold.
    first = np.where(_holds_a_class(first, labels), alone, first)
    return np.unique(_joined(alone if given is None else given, first), return_inverse=True)[1]


def _joined(groups: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Join each row's group to that of the row ``first``. Gives each new group's first row.

    Groups join only while the result stays small: a blank image in every patient's file must not
    make one patient of them all.
    """
    _, starts, groups, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    size, leader = sizes.tolist(), list(range(len(sizes)))
    largest = max(len(groups) // 10, 2 * max(size))

    def find(group: int) -> int:
        while leader[group] != group:
            leader[group] = leader[leader[group]]
            group = leader[group]
        return group

    rows = np.flatnonzero(groups != groups[first])
    # Small sets of copies go first, since the large ones are what would chain.
    set_size = np.bincount(first)[first]
    order = np.argsort(set_size[rows], kind="stable")
    rows = rows[order]
    for pair in zip(groups[first[rows]].tolist(), groups[rows].tolist(), strict=True):
        one, other = sorted(map(find, pair), key=starts.__getitem__)
        if one != other and size[one] + size[other] <= largest:
            leader[other] = one
            size[one] += size[other]
    return starts[[find(group) for group in groups.tolist()]]


def _in_one_search(near: Neighbours, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first of each training row's group, and the row that each test row copies."""
    count, tests = len(labels), 0 if near.test is None else len(near.test.index)
    distinct = len(near.distinct)
    if count >= distinct * min(distinct, REPEATS_OF_A_VALUE) or distinct < 3:
        return np.arange(count), np.full(tests, -1)
    chance = _Chance(near)
    group = _groups(near, labels, chance)
    if near.test is None or near.test_points is None:
        return group, np.full(0, -1)
    return group, _copied_rows(near.test, near.test_points, group, chance)


class _Chance:
    """How often an independent example would fall as close to a row as its supposed copy does."""

    def __init__(self, near: Neighbours) -> None:
        self._points = near.points
        rows = near.points[sample(len(near.points))]
        self._columns = np.sort(rows.T, axis=1)
        self._weights = _column_weights(rows[:: math.ceil(len(rows) / _ROWS_CORRELATED)])
        self._two_valued = ((rows == rows.min(0)) | (rows == rows.max(0))).all(0)
        distance = near.distance[near.distinct[sample(len(near.distinct))]].clip(_TINY)
        self._usual = np.median(distance[:, -1])
        # In data that fills m dimensions, these steps are exponential with rate m (Levina and
        # Bickel, 2004). Their median ignores the one long step from the copies to the rest.
        steps = np.diff(np.log(distance)) * np.arange(1, distance.shape[1])
        dimension = math.log(2) / max(float(np.median(steps)), _TINY)
        self._dimension = min(dimension, near.points.shape[1])

    def copies(self, points: np.ndarray, lists: Nearest, equalled: np.ndarray) -> np.ndarray:
        """How many of each list's leading rows are copies of its point.

        A point that is ``equalled`` has a copy beside its list. For it, 0 means that this equal
        row is its only copy. -1 means that a point has none.
        """
        index, distance = lists
        inner = np.concatenate([np.where(equalled, 0, np.inf)[:, None], distance[:, :-1]], axis=1)
        # Two strange rows are far from all the others without being alike: hence the cap.
        ratio = inner / np.clip(distance, _TINY, self._usual)
        found = np.full(len(points), -1)
        untried = ratio <= NEARER
        # A list can have several gaps, as when one copy is exact and another is resized.
        while len(rows := np.flatnonzero(untried.any(1))):
            gap = untried[rows].argmax(1)
            untried[rows, gap] = False
            by_columns = np.concatenate(
                [
                    self._by_columns(points[rows[part]], index[rows[part]], gap[part])
                    for part in chunks(len(rows), points.shape[1] * _ROWS_COMPARED)
                ]
            )
            chance = np.maximum(by_columns, ratio[rows, gap] ** self._dimension)
            real = _discoveries(chance, len(points))
            found[rows[real]] = gap[real]
        return found

    def _by_columns(self, points: np.ndarray, index: np.ndarray, gap: np.ndarray) -> np.ndarray:
        """The number of rows expected to match each point, in every column, as its copy does."""
        rows = np.arange(len(points))
        last_copy = index[rows, gap - 1]
        copy = np.where(gap[:, None] > 0, self._points[last_copy], points)
        reach = np.abs(copy - points)
        low, high = np.minimum(points - reach, copy).T, np.maximum(points + reach, copy).T
        within = [
            column.searchsorted(upto, "right") - column.searchsorted(start, "left")
            for column, start, upto in zip(self._columns, low, high, strict=True)
        ]
        sampled = self._columns.shape[1]
        # Many supposed copies must not be taken as proof that their values are common.
        share = np.transpose(within) / sampled - (gap[:, None] - 1).clip(0) / len(self._points)
        log_share = np.log(share.clip(1 / sampled))
        # Columns that move together count once, unless they are measurements that match exactly.
        log_share *= np.where(reach.any(1, keepdims=True) | self._two_valued, self._weights, 1)
        expected = len(self._points) * np.exp(log_share.sum(1))
        # Columns depend on each other, so a match is likelier than that. Each row just outside the
        # gap would have matched, had it differed only by a new draw of the columns that part them.
        for step in range(_ROWS_COMPARED):
            there = gap + step < index.shape[1]
            other = self._points[index[rows, np.where(there, gap + step, 0)]]
            expected += there * np.exp((log_share * (np.abs(other - points) > reach)).sum(1))
        return expected


def _column_weights(rows: np.ndarray) -> np.ndarray:
    """Each column's ridge leverage: its share of the directions in which the rows vary."""
    centred = rows - rows.mean(0, dtype=np.float64)
    unit = centred / np.linalg.norm(centred, axis=0).clip(_TINY)
    if unit.shape[1] < len(unit):
        unit = np.linalg.qr(unit, mode="r")  # The same correlations from fewer rows.
    solved = np.linalg.solve(unit @ unit.T + _RIDGE * np.eye(len(unit)), unit)
    return np.einsum("nd,nd->d", unit, solved)


def _groups(near: Neighbours, labels: np.ndarray, chance: _Chance) -> np.ndarray:
    """The first row of each row's group of copies, or the row itself."""
    count, rows = len(labels), near.distinct
    lists = Nearest(near.index[rows], near.distance[rows])
    points = near.points if len(rows) == count else near.points[rows]
    inside = chance.copies(points, lists, np.bincount(near.first)[rows] > 1)

    # Each row follows the first of those within its gap that have it within their own. Following
    # goes one step only, so a slow drift from frame to frame cannot chain into one group.
    radius = np.full(count, -1.0, np.float32)
    radius[rows] = np.where(inside > 0, lists.distance[np.arange(len(rows)), inside - 1], -1)
    mutual = (lists.distance <= radius[rows, None]) & (lists.distance <= radius[lists.index])
    leader = np.arange(count)
    leader[rows] = np.minimum(rows, np.where(mutual, lists.index, count).min(1))
    leader = np.where(leader[leader] == leader, leader, np.arange(count))

    copied = np.zeros(count, bool)
    copied[rows] = inside >= 0
    equal = np.where(copied[near.first], near.first, np.arange(count))
    return np.where(_holds_a_class(leader[equal], labels), equal, leader[equal])


def _copied_rows(
    lists: Nearest, points: np.ndarray, group: np.ndarray, chance: _Chance
) -> np.ndarray:
    inside = chance.copies(points, lists, np.zeros(len(points), bool))
    nearest = lists.index[:, 0]
    # Several rows within the gap must copy each other too, or they are only a small, tight class.
    last = lists.index[np.arange(len(points)), np.maximum(inside - 1, 0)]
    alone = lists.distance[:, 0] <= NEARER * lists.distance[:, 1]
    return np.where((inside > 0) & (alone | (group[last] == group[nearest])), nearest, -1)


def _holds_a_class(group: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Whether each row's group has most of some class, as five photos of one face may."""
    _, pair, shared = np.unique(
        group.astype(np.int64) * (labels.max() + 1) + labels,
        return_inverse=True,
        return_counts=True,
    )
    most = (shared[pair] > 1) & (2 * shared[pair] > np.bincount(labels)[labels])
    return np.bincount(group, most)[group] > 0


def _discoveries(chance: np.ndarray, tested: int) -> np.ndarray:
    """Which chances are too small to be luck among so many (Benjamini and Hochberg, 1995)."""
    ordered = np.sort(chance)
    passed = ordered[ordered <= FALSE_DISCOVERY_RATE * np.arange(1, len(chance) + 1) / tested]
    return chance <= passed.max(initial=-1)
