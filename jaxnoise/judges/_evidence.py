"""All that a training set says of its own labels: features, then copies, folds and judges."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxnoise._messages import as_sentence
from jaxnoise.data import Dataset, Splits
from jaxnoise.estimates._internal import Units
from jaxnoise.features._internal import are_measurements, blocks, units_of
from jaxnoise.judges import _cautions
from jaxnoise.judges._blend import LabelsAre, assumed
from jaxnoise.judges._checked import FEWEST_RANDOM, MOST_CHECKED
from jaxnoise.judges._copies import Copies, copies_of, find_copies, fold_groups
from jaxnoise.judges._findings import Findings
from jaxnoise.judges._label_sets import LabelSets
from jaxnoise.judges._labelling import Context, Labelling, Verdict
from jaxnoise.judges._neighbours import Neighbours, search
from jaxnoise.judges._next_checks import next_checks
from jaxnoise.judges._no_class import chance_of_no_class
from jaxnoise.judges._one_label import OneLabel
from jaxnoise.judges._outliers import find_outliers
from jaxnoise.judges._own_judges import opinion_of
from jaxnoise.judges._panel import NEIGHBOURS, Opinion, Targets, deal_folds, panel
from jaxnoise.judges._similarity import Similarity
from jaxnoise.judges._surfaces import emoji_sets, search_surfaces, thumbnails
from jaxnoise.judges._tagged_words import TaggedWords, first_copies

_LABELLINGS: dict[str, type[Labelling]] = {"class": OneLabel, "set": LabelSets, "word": TaggedWords}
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
        labels_are: The user's assumption. By default it follows the inputs.
    """

    read: Splits
    train: Dataset
    test: Dataset | None = None
    judges: Sequence[Any] = ()
    trained: Opinion | None = None
    labels_are: str | None = None

    @functools.cached_property
    def assumption(self) -> LabelsAre:
        """Texts and pictures are judged by looking. Measurements lead to an outcome."""
        if self.labels_are is not None:
            return assumed(self.labels_are)
        return (
            "outcomes" if self.units and are_measurements(self.train, self.units) else "judgements"
        )

    @functools.cached_property
    def labelling(self) -> Labelling:
        as_it_is = self.trained and not self.judges and len(self.train) < _FEWEST_TO_RECALIBRATE
        return _LABELLINGS[self.train.schema.kind](
            self.train, self.assumption, recalibrate=not as_it_is
        )

    @functools.cached_property
    def units(self) -> Units | None:
        return None if seen_as_thumbnails(self.train) else units_of(self.train)

    def _features(self, dataset: Dataset) -> np.ndarray:
        if self.units is None:
            return thumbnails(dataset.inputs)
        return np.asarray(dataset.inputs).reshape(len(dataset), -1)

    def _searched(self, dataset: Dataset) -> np.ndarray:
        """In their units, and without any wording, by which all texts are about equally far."""
        features = self._features(dataset)
        if self.units is None:
            return features
        width = len(self.units.scale) - self.units.wording
        return features[:, :width] / self.units.scale[:width].astype(np.float32)

    @functools.cached_property
    def similarity(self) -> Similarity:
        has_wording = bool(self.units and self.units.wording)
        points = self._features(self.train) if has_wording else self.near.points
        checked = np.random.default_rng(0).permutation(np.flatnonzero(self.labelling.known))
        return Similarity(points, self.groups, has_wording, checked[:MOST_CHECKED])

    @functools.cached_property
    def near(self) -> Neighbours:
        test = None if self.test is None else self._searched(self.test)
        by_angle = self.units is not None and self.units.by_angle
        return search(self._searched(self.train), NEIGHBOURS, by_angle=by_angle, test=test)

    @functools.cached_property
    def copies(self) -> Copies:
        if self.train.words is not None:
            return copies_of(*first_copies(self.train, self.test), self.train.strata)
        surface = kinds = None
        if self.units is not None and not self.train.is_images:
            parts = blocks(self.train) if len(self.train.inputs.shape) == 2 else []
            is_text = self.train.table is not None and not self.units.measured.any()
            names = list(dict.fromkeys(part.name for part in parts if part.name and is_text))
            surface = search_surfaces(self.read.train, self.test and self.read.test, names)
            kinds = emoji_sets(self.read.train, names)
        return find_copies(self.near, self.train.strata, surface, kinds, self.train.labels)

    @functools.cached_property
    def groups(self) -> np.ndarray:
        """A number for each example. Those that share one must not judge each other."""
        return fold_groups(self.copies, self.labelling.targets.strata, self.train.groups)

    @functools.cached_property
    def verdict(self) -> Verdict:
        return self.verdict_with(())

    def verdict_with(self, others: Sequence[Opinion]) -> Verdict:
        def ask(targets: Targets) -> list[Opinion]:
            fold = deal_folds(targets.strata, self.groups)
            usual = [self.trained] if self.trained else self._default_opinions(targets, fold)
            if not self.judges:
                return [*usual, *others]
            features = self._features(self.train)
            own = [opinion_of(judge, features, targets, fold) for judge in self.judges]
            return [*usual, *own, *others]

        copy_of, groups = (None, None) if self.trained else (self.copies.copy_of, self.groups)
        return self.labelling.weigh(ask, Context(lambda: self.similarity, copy_of, groups))

    def _default_opinions(self, targets: Targets, fold: np.ndarray) -> list[Opinion]:
        columns = None
        if self.units and self.units.measured.any():
            columns = self.near.points[:, np.flatnonzero(self.units.measured)]
        opinions = panel(self.near, targets, self.groups, fold, columns)
        if self.units and self.units.wording:
            similar = self.similarity
            scores = similar.scores(similar.ridge, targets.matrix[similar.rows].toarray())
            opinions.append(Opinion("wording", scores.__getitem__))
        return opinions

    def of_rows(self, rows: np.ndarray) -> "Evidence":
        """The evidence of some rows, in which no other's label plays a part."""
        if len(rows) == len(self.train):
            return self
        # Scores that the user worked out may have learnt from the other labels.
        learners = [one for one in self.judges if callable(one) or hasattr(one, "fit")]
        read, train = Splits(self.read.train.take(rows)), self.train.take(rows)
        return Evidence(read, train, None, learners, None, self.labels_are)

    def findings(self, others: Sequence[Opinion] = ()) -> Findings:
        """The wrong labels, the outliers and the copies. ``others`` join the judges."""
        verdict = self.verdict_with(others) if others else self.verdict
        copies, test, strata = self.copies, self.test, self.labelling.targets.strata
        outliers, no_class = find_outliers(self.near, strata, copies.copy_of), np.zeros(len(strata))
        # However strange a row of measurements is, it had an outcome.
        if self.assumption == "judgements" and verdict.tiers and verdict.support is not None:
            shares = np.bincount(strata)[strata] / len(strata)
            no_class = chance_of_no_class(
                outliers.remoteness, verdict.support, shares, verdict.noise_rate
            )
        found = self.labelling.findings(verdict, no_class)
        if found.checked >= FEWEST_RANDOM:
            offered = next_checks(self.similarity, verdict.truth, self.labelling.known)
            found = dataclasses.replace(found, check_next=offered)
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
            remoteness=outliers.remoteness,
            copy_of=copies.copy_of,
            in_test=np.array(test_ids, object)[copies.in_test],
            neighbours=self.near.index[:, :NEIGHBOURS_KEPT].copy(),
            counts={name: int(count) for name, count in counts.items()},
        )
