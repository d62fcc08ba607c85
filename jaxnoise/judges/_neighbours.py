"""Each example's nearest neighbours: the one search that every part of the audit reads."""

import hashlib
import math
import os
import sys
from types import ModuleType
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxnoise.estimates._internal import chunks, positions_of
from jaxnoise.judges._arithmetic import compute, for_each, on_accelerator, placed

# Comparing every pair is faster than building an index up to about this many rows.
LARGEST_EXACT_SEARCH = 8000
_LARGEST_ON_ACCELERATOR = 2_000_000
_QUERIES_AT_ONCE = 256  # On each device.
_SAMPLE_ROWS = 4096
_ROWS_IN_A_CELL = 100
_CELLS_READ = 32
_CLUSTERING_ROUNDS = 5


class Nearest(NamedTuple):
    # Training rows, the nearest first.
    index: np.ndarray  # type: ignore[assignment]  # int32 [rows, k]
    distance: np.ndarray  # float32 [rows, k]


class Neighbours(NamedTuple):
    """Equal rows count once, so that a thousand blank images cannot fill everybody's list.

    A list names only the first of several equal rows, and no training row's list has its equals.
    """

    index: np.ndarray  # type: ignore[assignment]  # int32 [N, k], the nearest first.
    distance: np.ndarray  # float32 [N, k]
    first: np.ndarray  # int32 [N]: the first row that equals this one, which is mostly itself.
    points: np.ndarray  # float32 [N, D]: what the distances were measured between.
    test: Nearest | None = None
    test_points: np.ndarray | None = None

    @property
    def distinct(self) -> np.ndarray:
        """The rows that equal no earlier row."""
        return np.flatnonzero(self.first == np.arange(len(self.first)))


def search(
    features: np.ndarray, k: int = 32, *, by_angle: bool = False, test: np.ndarray | None = None
) -> Neighbours:
    """Find each row's neighbours. The same features always give the same result.

    Args:
        features: Finite numbers, ``[N, ...]``, scaled so that Euclidean distance makes sense.
        k: How many neighbours. There are fewer if there are too few distinct rows.
        by_angle: Compare directions from the centre, as suits an encoder's output.
        test: Test features, for which to find the nearest training rows as well.
    """
    features = features.reshape(len(features), -1)
    # The median, because one wild value would drag a mean so far that float32 loses the rest.
    centre = np.median(features[sample(len(features))], axis=0)
    points = _points(features, centre, by_angle)
    seen: dict[bytes, int] = {}
    first = np.array([seen.setdefault(_digest(p), row) for row, p in enumerate(points)], np.int32)
    distinct, position = np.unique(first, return_inverse=True)
    k = min(k, len(distinct) - 1)
    largest = _LARGEST_ON_ACCELERATOR if on_accelerator() else LARGEST_EXACT_SEARCH
    finder = (_AllPairs if len(distinct) <= largest else _Cells)(points, distinct)

    asked = distinct[finder.order]
    found = _nearest(finder, points, asked, k + 1, equals=asked)
    position = np.argsort(finder.order)[position]
    index, distance = found.index[position, 1:], found.distance[position, 1:]
    if test is None:
        return Neighbours(index, distance, first, points)
    queries = _points(test.reshape(len(test), points.shape[1]), centre, by_angle)
    equals = np.array([seen.get(_digest(query), -1) for query in queries], np.int32)
    found = _nearest(finder, queries, np.arange(len(queries)), max(k, 1), equals)
    return Neighbours(index, distance, first, points, found, queries)


def sample(rows: int) -> np.ndarray:
    """Enough rows to measure a column's spread, the same on every call."""
    if rows <= _SAMPLE_ROWS:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, _SAMPLE_ROWS, replace=False))


class _AllPairs:
    queries_at_once = 1024

    def __init__(self, points: np.ndarray, rows: np.ndarray) -> None:
        self.points, self.rows = points, rows
        self.order = np.arange(len(rows))
        targets = points if len(rows) == len(points) else points[rows]
        self._targets = placed(targets), placed(np.einsum("nd,nd->n", targets, targets) / 2)

    def candidates(self, queries: np.ndarray, k: int) -> np.ndarray:
        step = _QUERIES_AT_ONCE * (jax.local_device_count() if on_accelerator() else 1)
        parts = np.split(queries, range(step, len(queries), step))
        found = [compute(_closest, [part], self._targets, k=k)[0][: len(part)] for part in parts]
        return self.rows[np.concatenate(found)].astype(np.int32)


def _closest(xp: Any, queries: Any, targets: Any, half_squares: Any, *, k: int) -> tuple[Any]:
    # This orders the targets as their distances do, with one matrix product.
    closeness = queries @ targets.T
    closeness -= half_squares
    if xp is np:
        return (np.argpartition(closeness, -k, axis=1)[:, -k:].copy(),)
    return (jax.lax.top_k(closeness, k)[1],)


class _Cells:
    """An inverted file: the rows are clustered, and a query reads only the nearest clusters.

    A query costs about the same however many rows there are. It misses some far neighbours. All the
    queries that read a cluster do so in one product, which is thrice as fast as Faiss's own search.
    """

    def __init__(self, points: np.ndarray, rows: np.ndarray) -> None:
        self.points, self.rows = points, rows
        self.queries_at_once = min(8192, math.ceil(len(rows) / 4))  # Enough parts for the cores.
        cells = math.ceil(min(len(rows) / _ROWS_IN_A_CELL, 4 * math.sqrt(len(rows))))
        clusters = _faiss().Kmeans(points.shape[1], cells, niter=_CLUSTERING_ROUNDS)
        # Faiss warns if it has fewer than 39 rows to place each cluster with.
        clusters.train(points[np.random.default_rng(0).permutation(rows)[: 40 * cells]])
        self._centres = _AllPairs(clusters.centroids, np.arange(cells))
        parts = chunks(len(rows), points.shape[1])
        homes = for_each(lambda part: self._centres.candidates(points[rows[part]], 1), parts)
        home = np.concatenate(homes)[:, 0]
        # Asked for in this order, rows mostly read the same clusters.
        self.order = np.argsort(home, kind="stable")
        self._members = [rows[members] for members in positions_of(home, cells)]
        self._half_squares = np.einsum("nd,nd->n", points, points) / 2

    def _cells_to_read(self, queries: np.ndarray) -> np.ndarray:
        """Each query's nearest cells, and then a number past the last cell once it has enough rows.

        Where the data has little structure, a few large cells are near to every query.
        """
        cells = len(self._members)
        centres = self._centres.points
        farness = np.square(centres).sum(1) / 2 - queries @ centres.T
        read = np.argpartition(farness, min(_CELLS_READ, cells) - 1, axis=1)[:, :_CELLS_READ]
        read = np.take_along_axis(read, np.take_along_axis(farness, read, 1).argsort(1), 1)
        sizes = np.array(list(map(len, self._members)))[read]
        enough = 2 * _CELLS_READ * len(self.rows) / cells
        return np.where(sizes.cumsum(1) - sizes < enough, read, cells)

    def candidates(self, queries: np.ndarray, k: int) -> np.ndarray:
        cells = len(self._members)
        read = self._cells_to_read(queries)
        _faiss().omp_set_num_threads(1)  # For this thread, which has one core.
        best = _faiss().ResultHeap(len(queries), k)
        for members, entries in zip(self._members, positions_of(read.ravel(), cells), strict=False):
            if len(members) and len(readers := entries // read.shape[1]):
                farness = self._half_squares[members] - queries[readers] @ self.points[members].T
                best.add_result_subset(readers, farness, members)
        best.finalize()
        if (short := (best.I < 0).any(1)).any():
            best.I[short] = _AllPairs(self.points, self.rows).candidates(queries[short], k)
        return best.I


def _faiss() -> ModuleType:
    # On macOS, Faiss and scikit-learn each bring an OpenMP, and threads from both crash.
    if on_macos := sys.platform == "darwin":
        os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "True")
    import faiss

    if on_macos:
        faiss.omp_set_num_threads(1)
    return faiss


def _nearest(
    finder: _AllPairs | _Cells, queries: np.ndarray, rows: np.ndarray, k: int, equals: np.ndarray
) -> Nearest:
    """The neighbours of ``queries[rows]``. A row named in ``equals`` always comes first."""
    index = np.empty((len(rows), k), np.int32)
    distance = np.empty((len(rows), k), np.float32)

    def fill(start: int) -> None:
        part = slice(start, start + finder.queries_at_once)
        asked, equal = queries[rows[part]], equals[part]
        found = finder.candidates(asked, k)
        # A matrix product rounds too coarsely to tell a copy from a near copy, so measure again.
        gaps = np.empty(found.shape, np.float32)
        for few in chunks(len(found), 8 * k * asked.shape[1]):
            differences = finder.points[found[few]]
            differences -= asked[few, None]
            gaps[few] = _lengths(differences)
        missed = np.flatnonzero((equal >= 0) & (found != equal[:, None]).all(1))
        found[missed, gaps[missed].argmax(1)] = equal[missed]
        gaps[found == equal[:, None]] = -1
        order = np.lexsort((found, gaps))
        index[part] = np.take_along_axis(found, order, 1)
        distance[part] = np.take_along_axis(gaps, order, 1).clip(0)

    for_each(fill, range(0, len(rows), finder.queries_at_once))
    return Nearest(index, distance)


def _points(features: np.ndarray, centre: np.ndarray, by_angle: bool) -> np.ndarray:
    points = np.empty(features.shape, np.float32)
    for part in chunks(*features.shape):
        points[part] = features[part] - centre
        if by_angle:
            points[part] /= np.maximum(_lengths(points[part]), np.finfo(np.float32).tiny)[:, None]
    points += 0.0  # Turns -0.0 into 0.0, which has other bytes.
    return points


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...d,...d->...", rows, rows))


def _digest(point: np.ndarray) -> bytes:
    return hashlib.blake2b(point.data, digest_size=16).digest()
