"""The labelling in which each example has one class."""

import dataclasses
import math

import numpy as np

from jaxnoise._messages import as_sentence
from jaxnoise.data import Dataset
from jaxnoise.estimates._internal import one_hot
from jaxnoise.judges import _cautions
from jaxnoise.judges._blend import Blend, LabelsAre
from jaxnoise.judges._checked import FEWEST_RANDOM, taught
from jaxnoise.judges._findings import Consensus, Findings
from jaxnoise.judges._labellers import labellers_of, voted, votes_by_labeller
from jaxnoise.judges._labelling import Ask, Context, Verdict
from jaxnoise.judges._panel import Targets
from jaxnoise.judges._posterior import posterior_of, unchecked
from jaxnoise.judges._range import share_wrong

# Whatever the scores, this share of the labels is put up for review: no data is declared clean.
ALWAYS_REVIEWED = 0.01
_MOST_WRONG = 0.9


@dataclasses.dataclass(frozen=True)
class OneLabel:
    """``Blend`` explains ``labels_are`` and ``recalibrate``."""

    train: Dataset
    labels_are: LabelsAre
    recalibrate: bool = True

    @property
    def known(self) -> np.ndarray:
        """Each example's trusted label, or -1."""
        trusted = self.train.trusted
        return np.where(False if trusted is None else trusted.known, self.labels, -1)

    @property
    def labels(self) -> np.ndarray:
        return np.asarray(self.train.labels)

    @property
    def given(self) -> np.ndarray:
        """The labels before any trusted one replaced them."""
        trusted = self.train.trusted
        return (
            self.labels if trusted is None else np.where(trusted.known, trusted.given, self.labels)
        )

    @property
    def random(self) -> np.ndarray:
        """Which were checked at random. A file of little but corrections was picked by hand."""
        if (trusted := self.train.trusted) is None:
            return np.zeros(len(self.train), bool)
        corrections = np.sum((self.given != self.labels) & trusted.spot_check)
        return trusted.spot_check & (corrections <= _MOST_WRONG * trusted.spot_check.sum())

    @property
    def targets(self) -> Targets:
        return self._targets(self.labels)

    def _targets(self, labels: np.ndarray) -> Targets:
        return Targets(one_hot(labels, self.train.num_classes), labels)

    def weigh(self, ask: Ask, context: Context) -> Verdict:
        train, given, known, classes = self.train, self.given, self.known, self.train.num_classes
        random = self.random

        def blend_of(labels: np.ndarray) -> Blend:
            opinions = ask(self._targets(labels))
            return Blend(
                opinions, given, classes, self.labels_are, context.groups, self.recalibrate
            )

        blend = blend_of(self.labels)
        if train.votes is None:
            read = unchecked(blend, given, classes, context.copy_of)
        else:
            # The judges learn more from a first consensus than from the majority.
            first = voted(train.votes, blend, known)(np.arange(len(given))).truth.argmax(0)
            blend = blend_of(np.where(known >= 0, known, first))
            read = voted(train.votes, blend, known)
        is_checked = bool(random.sum() >= FEWEST_RANDOM)
        if is_checked and context.similarity:
            votes = [
                one_hot(given, classes),
                *votes_by_labeller(train.votes, (len(given), classes)),
            ]
            groups = np.arange(len(given)) if context.groups is None else context.groups
            read = taught(read, context.similarity(), votes, given, known, random, groups)
        score, rival, truth, beliefs, support = posterior_of(read, given, classes, known)

        checked = (given != self.labels)[random]
        revealed = float(score.mean()) if is_checked or train.votes else blend.rate
        rate, bounds = share_wrong(revealed, blend.floor, checked)
        speaks = blend.beats_chance or train.votes or is_checked
        verdict = Verdict(
            score,
            rival,
            truth,
            rate,
            bounds,
            tiers=(0.5, 0.1) if speaks else None,
            cautions=tuple(
                _cautions.of_verdict(blend, self.labels_are, checked, train.votes is not None)
            ),
            beliefs=beliefs,
            judges=blend.shares(),
            support=support,
        )
        if train.votes is None:
            return verdict
        return verdict._replace(
            consensus=Consensus(
                np.asarray(train.classes)[truth.argmax(1)], truth.max(1).toarray().ravel()
            ),
            annotators=labellers_of(train.votes, truth, np.where(random, known, -1)),
        )

    def findings(self, verdict: Verdict, no_class: np.ndarray | float = 0.0) -> Findings:
        train, labels = self.train, self.labels
        values = np.asarray(train.classes)
        known = self.known >= 0
        score = np.where(known, 0, np.maximum(verdict.score, no_class))
        likely, review = (score > least for least in verdict.tiers or (1, 1))
        if verdict.tiers:
            next_in_line = np.argsort(np.where(likely | known, np.inf, -score), kind="stable")
            review[next_in_line[: math.ceil(ALWAYS_REVIEWED * len(labels))]] = True
        flag = np.where(likely, "likely", np.where(review & ~known, "review", ""))
        finding = np.where(
            likely, np.where(np.greater(no_class, 0.5), "no class", "wrong label"), ""
        )
        has_rival = (flag != "") & (finding != "no class")

        counts = (verdict.truth.T @ one_hot(self.given, len(values))).toarray().astype(float)
        # A class that no example seems to belong to keeps its own label.
        counts += np.diag(counts.sum(1) == 0)
        names = train.schema.class_names or values.tolist()
        cautions = (*verdict.cautions, *_cautions.of_flagged_classes(likely, labels, names))
        if train.trusted and train.trusted.spot_check.sum() > self.random.sum():
            cautions += (_cautions.PICKED,)
        return Findings(
            classes=train.classes,
            ids=train.ids,
            labels=values[labels],
            suggested=values[np.where(has_rival, verdict.rival, labels)],
            score=score,
            flag=flag,
            finding=finding,
            noise_rate=verdict.noise_rate,
            confusion=counts / counts.sum(1, keepdims=True),
            noise_rate_range=verdict.noise_rate_range,
            cautions=tuple(map(as_sentence, cautions)),
            judges=verdict.judges,
            trusted=None if train.trusted is None else known,
            consensus=verdict.consensus,
            annotators=verdict.annotators,
            beliefs=verdict.beliefs,
            labels_are=self.labels_are,
            checked=int(self.random.sum()),
        )
