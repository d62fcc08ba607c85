"""All that a training set says of its own labels: features, then copies, folds and judges."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxnoise._messages import as_sentence
from jaxnoise.data import Dataset, Splits
from jaxnoise.estimates._internal import Beliefs, Units
from jaxnoise.features._internal import blocks, units_of
from jaxnoise.judges import _cautions
from jaxnoise.judges._copies import Copies, find_copies, fold_groups
from jaxnoise.judges._findings import Findings
from jaxnoise.judges._labelling import Labelling, Verdict
from jaxnoise.judges._neighbours import Neighbours, search
from jaxnoise.judges._one_label import OneLabel
from jaxnoise.judges._outliers import find_outliers
from jaxnoise.judges._own_judges import opinion_of
from jaxnoise.judges._panel import NEIGHBOURS, Opinion, Targets, deal_folds, panel
from jaxnoise.judges._surfaces import search_surfaces, thumbnails

NEIGHBOURS_KEPT = 5
# Images with more values than this are compared by their thumbnails.
_LARGEST_IMAGE = 1024
# Fewer new rows than this cannot show that a trained model's probabilities are off.
_FEWEST_TO_RECALIBRATE = 200


def seen_as_thumbnails(train: Dataset) -> bool:
    inputs = train.inputs
    return not isinstance(inputs, np.ndarray) or (
        train.is_images and inputs[0].size > _LARGEST_IMAGE
    )


@dataclasses.dataclass(frozen=True, eq=False)
class Evidence:
    """Each part is worked out when it is first needed, and the same data gives the same parts.

    Attributes:
        read: The data as it is in the user's files.
        train: The training set, encoded.
        test: The test set likewise, in which to look for copies.
        judges: The user's, beside the default ones.
        trained: The opinion of a model that learnt from other data. It replaces the default judges.
    """

    read: Splits
    train: Dataset
    test: Dataset | None = None
    judges: Sequence[Any] = ()
    trained: Opinion | None = None

    @functools.cached_property
    def labelling(self) -> Labelling:
        is_flat = len(self.train.inputs.shape) == 2
        is_encoded = is_flat and any(part.kind == "embedding" for part in blocks(self.train))
        as_it_is = self.trained and not self.judges and len(self.train) < _FEWEST_TO_RECALIBRATE
        return OneLabel(self.train, "encoded" if is_encoded else "features", not as_it_is)

    @functools.cached_property
    def units(self) -> Units | None:
        return None if seen_as_thumbnails(self.train) else units_of(self.train)

    def _features(self, dataset: Dataset, scaled: bool = True) -> np.ndarray:
        if self.units is None:
            return thumbnails(dataset.inputs)
        inputs = np.asarray(dataset.inputs).reshape(len(dataset), -1)
        return inputs / self.units.scale.astype(np.float32) if scaled else inputs

    @functools.cached_property
    def near(self) -> Neighbours:
        test = None if self.test is None else self._features(self.test)
        by_angle = self.units is not None and self.units.by_angle
        return search(self._features(self.train), NEIGHBOURS, by_angle=by_angle, test=test)

    @functools.cached_property
    def copies(self) -> Copies:
        surface = None
        if self.units is not None and not self.train.is_images:
            parts = blocks(self.train) if len(self.train.inputs.shape) == 2 else []
            is_text = self.train.table is not None and not self.units.measured.any()
            names = list(dict.fromkeys(part.name for part in parts if part.name and is_text))
            surface = search_surfaces(self.read.train, self.test and self.read.test, names)
        return find_copies(self.near, self.labelling.targets.strata, surface)

    @functools.cached_property
    def groups(self) -> np.ndarray:
        """A number for each example. Those that share one must not judge each other."""
        return fold_groups(self.copies, self.labelling.targets.strata, self.train.groups)

    @functools.cached_property
    def verdict(self) -> Verdict:
        return self.verdict_with(())

    def verdict_with(self, others: Sequence[Opinion]) -> Verdict:
        columns = None
        if self.units is not None and self.units.measured.any():
            columns = self.near.points[:, self.units.measured]

        def ask(targets: Targets) -> list[Opinion]:
            fold = deal_folds(targets.strata, self.groups)
            usual = self.trained and [self.trained]
            usual = usual or panel(self.near, targets, self.groups, fold, columns)
            own = [
                opinion_of(judge, self._features(self.train, scaled=False), targets, fold)
                for judge in self.judges
            ]
            return [*usual, *own, *others]

        if self.trained:
            return self.labelling.weigh(ask, None, None)
        return self.labelling.weigh(ask, self.copies.copy_of, self.groups)

    def beliefs(self, rows: np.ndarray) -> Beliefs:
        """What a network should learn of each example. Only the labels of ``rows`` are read."""
        part = self
        if len(rows) < len(self.train):
            # Scores that the user worked out may have learnt from the labels that are held out.
            learners = [one for one in self.judges if callable(one) or hasattr(one, "fit")]
            part = Evidence(
                Splits(self.read.train.take(rows)), self.train.take(rows), None, learners
            )
        found = part.verdict.beliefs
        assert found is not None
        whole = Beliefs(*(np.zeros((len(self.train), *a.shape[1:]), a.dtype) for a in found))
        whole.classes[rows], whole.shares[rows] = found
        return whole

    def findings(self, others: Sequence[Opinion] = ()) -> Findings:
        """The wrong labels, the outliers and the copies. ``others`` join the judges."""
        found = self.labelling.findings(self.verdict_with(others) if others else self.verdict)
        copies, test = self.copies, self.test
        outliers = find_outliers(self.near, self.labelling.targets.strata, copies.copy_of)
        # The last entry stands for -1, which is no test example.
        test_ids = [*map(str, () if test is None else test.ids.tolist()), ""]
        copied = copies.copy_of[copies.copy_of >= 0]
        counts = {
            "outliers": outliers.strange.sum(),
            "copies": len(copied),
            "groups_of_copies": len(np.unique(copied)),
            "conflicting_groups": len(np.unique(copies.copy_of[copies.conflicting])),
            "test_copies": (copies.in_train >= 0).sum(),
        }
        return dataclasses.replace(
            found,
            cautions=(*found.cautions, *map(as_sentence, _cautions.of_copies(copies, test))),
            outlier=outliers.score,
            copy_of=copies.copy_of,
            in_test=np.array(test_ids, object)[copies.in_test],
            neighbours=self.near.index[:, :NEIGHBOURS_KEPT].copy(),
            counts={name: int(count) for name, count in counts.items()},
        )
