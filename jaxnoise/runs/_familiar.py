"""Whether new inputs are like those that a run trained on.

A run keeps a sample of its inputs. A new one is unfamiliar if it lies further from all of them
than 99% of them lie from each other (Sun et al., 2022), or if it is blank and none of them was.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from jaxnoise.data import Dataset
from jaxnoise.data._internal import texts
from jaxnoise.features._internal import blocks
from jaxnoise.models._internal import FILLER, TextEncoder, load_encoder

FAMILIAR_SHARE = 0.99
WIDTH = 384  # Wider inputs are summed into this many with random signs, which keeps distances.
FEWEST_KEPT, MOST_KEPT = 256, 4096
_VALUES_AT_ONCE = 2**21
_ROUNDING = 0.01  # Of float16, as a share of the sample's radius.


class Familiar(NamedTuple):
    """What a run remembers of its inputs. Stored runs rely on ``_points``."""

    scale: np.ndarray  # What the inputs are multiplied by. Any beyond its length are left out.
    centre: np.ndarray
    radius: np.ndarray
    sample: np.ndarray  # [rows, at most WIDTH] in float16, about the centre, in radii.
    limit: np.ndarray
    has_blanks: np.ndarray

    @classmethod
    def of(cls, read: Dataset, train: Dataset, std: Any) -> "Familiar":
        """``train`` is ``read`` encoded. ``std`` is the run's unit for its inputs, if any."""
        width = _width(train)
        rows = _across_classes(
            train, int(np.clip(_VALUES_AT_ONCE // width, FEWEST_KEPT, MOST_KEPT))
        )
        some, scale = train.take(np.sort(rows)), np.ones(1, np.float32)
        if len(train.inputs.shape) == 2 and not _are_tokens(train):
            spread = np.asarray(some.inputs, np.float64).std(0) if std is None else std
            spread = np.broadcast_to(np.ravel(spread), train.inputs.shape[1:])[:width]
            scale = (1 / np.where(spread > 0, spread, 1)).astype(np.float32)
        points = _points(some, scale)
        centre = points.mean(0)
        radius = np.sqrt(np.square(points - centre).sum(1).mean()) or np.float64(1)
        sample = ((points - centre) / radius).astype(np.float16)
        # An example's copies and its group would make new examples look strange beside it.
        kept = list({row.tobytes(): at for at, row in enumerate(sample)}.values())
        groups = np.arange(len(some)) if some.groups is None else some.groups
        apart = _distances(sample[kept], sample[kept], groups[kept])
        limit = max(np.quantile(apart, FAMILIAR_SHARE, method="higher"), _ROUNDING)
        has_blanks = _are_blank(read.take(rows[:FEWEST_KEPT]) if read.is_images else train).any()
        return cls(scale, centre, *map(np.asarray, (radius, sample[kept], limit, has_blanks)))

    def lacks(self, read: Dataset, encoded: Dataset) -> np.ndarray:
        """For each example, whether it is unfamiliar. ``encoded`` is ``read`` encoded."""
        points = (_points(encoded, self.scale) - self.centre) / self.radius
        is_near = _distances(points, self.sample) <= self.limit
        return ~is_near | (_are_blank(read if read.is_images else encoded) & ~self.has_blanks)


def _are_tokens(dataset: Dataset) -> bool:
    return "tokens" in (dataset.schema.encoding or {})


def _width(train: Dataset) -> int:
    """Without the wording, which comes last, and in which all texts are about equally far apart."""
    if len(train.inputs.shape) != 2:
        return math.prod(train.inputs.shape[1:])
    return max(block.span.stop for block in blocks(train) if block.kind != "wording")


def _across_classes(train: Dataset, count: int) -> np.ndarray:
    """Rows drawn from each class in turn, so that a rare class stays familiar."""
    rows = np.random.default_rng(0).permutation(len(train))
    rows = rows[np.argsort(train.strata[rows], kind="stable")]
    classes = train.strata[rows]
    return rows[np.argsort(np.arange(len(rows)) - np.searchsorted(classes, classes))[:count]]


def _in_batches(dataset: Dataset) -> Iterator[np.ndarray]:
    inputs: Any = dataset.inputs
    step = max(_VALUES_AT_ONCE // math.prod(inputs.shape[1:]), 1)
    for rows in np.split(np.arange(len(inputs)), range(step, len(inputs), step)):
        yield from [inputs[rows]] if isinstance(inputs, np.ndarray) else inputs.batches(rows[None])


def _points(dataset: Dataset, scale: np.ndarray) -> np.ndarray:
    """Each example as a short vector."""
    points = []
    for batch in _in_batches(dataset):
        flat = batch.reshape(len(batch), -1)
        if _are_tokens(dataset):
            flat = _mean_word_vectors(flat, str(dataset.schema.backbone))
        elif batch.ndim == 2:
            flat = flat[:, : len(scale)] * scale
        points.append(_shortened(flat.astype(np.float32)))
    return np.concatenate(points, dtype=np.float64)


def _are_blank(dataset: Dataset) -> np.ndarray:
    """Images of one colour, and rows that are empty in all the columns that the run reads."""
    if dataset.is_images:
        return np.concatenate([(x == x[:, :1, :1]).all((1, 2, 3)) for x in _in_batches(dataset)])
    encoding = dataset.schema.encoding or {}
    names = [rule["name"] for rule in encoding.get("columns", ())]
    names += encoding.get("tokens", {}).get("columns", ())
    if dataset.table is None or not names:
        return np.zeros(len(dataset), bool)
    is_empty = np.ones(len(dataset), bool)
    for cells in dataset.table.select(list(dict.fromkeys(names))).columns.values():
        is_empty[is_empty] = [not text.strip() for text in texts(cells[is_empty])]
    return is_empty


def _mean_word_vectors(tokens: np.ndarray, encoder: str) -> np.ndarray:
    """From before fine-tuning, which draws the training texts closer together than new ones."""
    lookup = cast(TextEncoder, load_encoder(encoder)).lookup
    sums = np.stack([lookup(row[row != FILLER]).sum(0) for row in tokens])
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def _shortened(flat: np.ndarray) -> np.ndarray:
    if flat.shape[1] <= WIDTH:
        return flat
    signs = np.random.RandomState(0).choice(np.array([-1, 1], np.float32), flat.shape[1])
    padded = np.pad(flat * signs, ((0, 0), (0, -flat.shape[1] % WIDTH)))
    return padded.reshape(len(flat), -1, WIDTH).sum(1)


def _distances(
    points: np.ndarray, sample: np.ndarray, groups: np.ndarray | None = None
) -> np.ndarray:
    """From each point to the nearest of the sample. With groups, to the nearest outside its own."""
    points, sample = points.astype(np.float32), sample.astype(np.float32)
    lengths, step = np.square(sample).sum(1), _VALUES_AT_ONCE // len(sample)
    nearest = []
    for first in range(0, len(points), step):
        part = slice(first, first + step)
        squares = lengths - 2 * points[part] @ sample.T
        if groups is not None:
            squares[groups[part, None] == groups] = np.inf
        nearest.append(squares.min(1) + np.square(points[part]).sum(1))
    return np.sqrt(np.concatenate(nearest).clip(0))
