"""The labelling in which each example has one class."""

import dataclasses
import math

import numpy as np

from jaxnoise._messages import as_sentence
from jaxnoise.data import Dataset
from jaxnoise.estimates._internal import one_hot
from jaxnoise.judges import _cautions
from jaxnoise.judges._blend import Blend
from jaxnoise.judges._findings import Annotators, Consensus, Findings
from jaxnoise.judges._labelling import Ask, Verdict
from jaxnoise.judges._panel import Targets
from jaxnoise.judges._posterior import Inputs, Reading
from jaxnoise.judges._range import noise_range
from jaxnoise.judges._votes import Voted, combine_votes

# Whatever the scores, this share of the labels is put up for review: no data is declared clean.
ALWAYS_REVIEWED = 0.01


@dataclasses.dataclass(frozen=True)
class OneLabel:
    """``Reading`` explains ``inputs``, and ``Blend`` explains ``recalibrate``."""

    train: Dataset
    inputs: Inputs = "unknown"
    recalibrate: bool = True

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
    def targets(self) -> Targets:
        return self._targets(self.labels)

    def _targets(self, labels: np.ndarray) -> Targets:
        return Targets(one_hot(labels, self.train.num_classes), labels)

    def weigh(
        self, ask: Ask, copy_of: np.ndarray | None = None, groups: np.ndarray | None = None
    ) -> Verdict:
        train, given, right = self.train, self.given, self.labels
        classes, trusted, voted = train.num_classes, train.trusted, None
        blend = Blend(ask(self.targets), given, classes, groups, self.recalibrate)
        if train.votes is not None:
            # The judges learn more from a first consensus than from the majority.
            opinions = ask(self._targets(self._voted(blend).label))
            blend = Blend(opinions, given, classes, groups, self.recalibrate)
            voted = self._voted(blend)
        heard = None if voted is None else voted.posterior
        reading = Reading(blend, given, classes, self.inputs, copy_of, trusted, right, heard)
        score, rival, truth, beliefs = reading.posterior()
        checked = (given != right)[trusted.spot_check] if trusted else np.zeros(0, bool)
        rate, bounds = noise_range(blend, score, checked, voted is not None)
        tiers = (0.5, 0.1) if blend.beats_chance or voted else None
        cautions = tuple(_cautions.of_verdict(blend, bounds, checked))
        verdict = Verdict(
            score, rival, truth, rate, bounds, tiers, cautions, beliefs, blend.shares()
        )
        if voted is None:
            return verdict
        order = np.argsort(voted.accuracy, kind="stable")
        return verdict._replace(
            consensus=Consensus(np.asarray(train.classes)[voted.label], voted.confidence),
            annotators=Annotators(
                voted.annotators[order], voted.votes[order], voted.accuracy[order]
            ),
        )

    def _voted(self, blend: Blend) -> Voted:
        train, trusted = self.train, self.train.trusted
        assert train.votes is not None
        known = None if trusted is None else np.where(trusted.known, self.labels, -1)
        belief = np.exp(blend.log_belief(np.arange(len(train)))).T
        return combine_votes(train.votes, len(train), train.num_classes, belief, known)

    def findings(self, verdict: Verdict) -> Findings:
        train, labels = self.train, self.labels
        values = np.asarray(train.classes)
        known = np.zeros(len(labels), bool) if train.trusted is None else train.trusted.known
        score = np.where(known, 0, verdict.score)
        likely, review = (score > least for least in verdict.tiers or (1, 1))
        if verdict.tiers:
            next_in_line = np.argsort(np.where(likely | known, np.inf, -score), kind="stable")
            review[next_in_line[: math.ceil(ALWAYS_REVIEWED * len(labels))]] = True
        flag = np.where(likely, "likely", np.where(review & ~known, "review", ""))

        counts = (verdict.truth.T @ one_hot(self.given, len(values))).toarray().astype(float)
        # A class that no example seems to belong to keeps its own label.
        counts += np.diag(counts.sum(1) == 0)
        names = train.schema.class_names or values.tolist()
        cautions = (*verdict.cautions, *_cautions.of_flagged_classes(likely, labels, names))
        return Findings(
            classes=train.classes,
            ids=train.ids,
            labels=values[labels],
            suggested=values[np.where(flag != "", verdict.rival, labels)],
            score=score,
            flag=flag,
            noise_rate=verdict.noise_rate,
            confusion=counts / counts.sum(1, keepdims=True),
            noise_rate_range=verdict.noise_rate_range,
            cautions=tuple(map(as_sentence, cautions)),
            judges=verdict.judges,
            trusted=None if train.trusted is None else known,
            consensus=verdict.consensus,
            annotators=verdict.annotators,
            beliefs=verdict.beliefs,
        )
