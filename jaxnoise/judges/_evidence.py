"""All that a training set says of its own labels: features, then copies, folds and judges."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from jaxnoise.data import Dataset, Splits
from jaxnoise.features._internal import blocks
from jaxnoise.judges._copies import Copies, find_copies, fold_groups
from jaxnoise.judges._neighbours import Neighbours, search
from jaxnoise.judges._panel import NEIGHBOURS, Judge, panel
from jaxnoise.judges._posterior import Inputs
from jaxnoise.judges._surfaces import search_surfaces, thumbnails
from jaxnoise.judges._units import Units, units_of
from jaxnoise.judges._verdict import Verdict, weigh
from jaxnoise.methods._internal import Lessons

# Images with more values than this are compared by their thumbnails.
_LARGEST_IMAGE = 1024


@dataclasses.dataclass(frozen=True, eq=False)
class Evidence:
    """Each part is worked out when it is first needed, and the same data gives the same parts.

    Attributes:
        read: The data as it is in the user's files.
        train: The training set as a network gets it.
        test: The test set likewise, in which to look for copies.
    """

    read: Splits
    train: Dataset
    test: Dataset | None = None

    @functools.cached_property
    def units(self) -> Units:
        return units_of(self.train)

    @property
    def _by_thumbnail(self) -> bool:
        inputs = self.train.inputs
        return not isinstance(inputs, np.ndarray) or (
            self.train.is_images and inputs[0].size > _LARGEST_IMAGE
        )

    @property
    def inputs(self) -> Inputs:
        is_flat = len(self.train.inputs.shape) == 2
        is_encoded = is_flat and any(part.kind == "embedding" for part in blocks(self.train))
        return "encoded" if is_encoded else "features"

    def _features(self, dataset: Dataset) -> np.ndarray:
        if self._by_thumbnail:
            return thumbnails(dataset.inputs)
        inputs = np.asarray(dataset.inputs).reshape(len(dataset), -1)
        return inputs / self.units.scale.astype(np.float32)

    @functools.cached_property
    def near(self) -> Neighbours:
        test = None if self.test is None else self._features(self.test)
        by_angle = not self._by_thumbnail and self.units.by_angle
        return search(self._features(self.train), NEIGHBOURS, by_angle=by_angle, test=test)

    @functools.cached_property
    def copies(self) -> Copies:
        surface = None
        if not self._by_thumbnail and not self.train.is_images:
            parts = blocks(self.train) if len(self.train.inputs.shape) == 2 else []
            is_text = self.train.table is not None and not self.units.measured.any()
            names = list(dict.fromkeys(part.name for part in parts if part.name and is_text))
            surface = search_surfaces(self.read.train, self.test and self.read.test, names)
        return find_copies(self.near, np.asarray(self.train.labels), surface)

    @functools.cached_property
    def groups(self) -> np.ndarray:
        """A number for each example. Those that share one must not judge each other."""
        return fold_groups(self.copies, np.asarray(self.train.labels), self.train.groups)

    @functools.cached_property
    def verdict(self) -> Verdict:
        return self.verdict_with([])

    def verdict_with(self, others: Sequence[Judge]) -> Verdict:
        """The verdict of the usual judges together with these."""
        train, columns = self.train, None
        if not self._by_thumbnail and self.units.measured.any():
            columns = self.near.points[:, self.units.measured]

        def judged_by(labels: np.ndarray) -> Verdict:
            judges = panel(self.near, labels, train.num_classes, self.groups, columns)
            every, copy_of = [*judges, *others], self.copies.copy_of
            return weigh(every, train, inputs=self.inputs, copy_of=copy_of, groups=self.groups)

        verdict = judged_by(np.asarray(train.labels))
        if verdict.consensus is not None:  # The judges learn more from it than from the majority.
            verdict = judged_by(verdict.consensus.label)
        return verdict

    def lessons(self, rows: np.ndarray) -> Lessons:
        """What a network should learn of each example. Only the labels of ``rows`` are read."""
        if len(rows) == len(self.train):
            return self.verdict.posterior.lessons
        part = Evidence(Splits(self.read.train.take(rows)), self.train.take(rows))
        found = part.verdict.posterior.lessons
        whole = Lessons(*(np.zeros((len(self.train), *a.shape[1:]), a.dtype) for a in found))
        whole.classes[rows], whole.shares[rows] = found
        return whole
