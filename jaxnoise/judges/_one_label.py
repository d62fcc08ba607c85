"""The labelling in which each example has one class."""

from collections.abc import Sequence

import numpy as np

from jaxnoise.estimates._internal import one_hot
from jaxnoise.judges import _cautions
from jaxnoise.judges._blend import Blend
from jaxnoise.judges._checked import FEWEST_RANDOM, taught
from jaxnoise.judges._findings import Consensus, Findings
from jaxnoise.judges._labellers import labellers_of, voted, votes_by_labeller
from jaxnoise.judges._labelling import TIERS, Ask, Context, Labelling, Verdict
from jaxnoise.judges._panel import Opinion, Targets
from jaxnoise.judges._posterior import posterior_of, unchecked
from jaxnoise.judges._range import share_wrong


class OneLabel(Labelling):
    @property
    def checked_together(self) -> np.ndarray:
        """A number for each example, equal for those whose mistakes come together."""
        return np.arange(len(self.train))

    @property
    def targets(self) -> Targets:
        return self._targets(self.labels)

    def _targets(self, labels: np.ndarray) -> Targets:
        return Targets(one_hot(labels, self.train.num_classes), labels)

    def _blend(self, opinions: Sequence[Opinion], context: Context) -> Blend:
        classes = self.train.num_classes
        return Blend(
            opinions, self.given, classes, self.labels_are, context.groups, self.recalibrate
        )

    def weigh(self, ask: Ask, context: Context) -> Verdict:
        train, given, classes = self.train, self.given, self.train.num_classes
        known = np.where(self.known, self.labels, -1)
        blend = self._blend(ask(self.targets), context)
        if train.votes is None:
            read = unchecked(blend, given, classes, context.copy_of)
        else:
            # The judges learn more from a first consensus than from the majority.
            first = voted(train.votes, blend, known)(np.arange(len(given))).truth.argmax(0)
            blend = self._blend(ask(self._targets(np.where(known >= 0, known, first))), context)
            read = voted(train.votes, blend, known)
        random = self.random(lambda rows: blend.read(rows)[0][given[rows], np.arange(len(rows))])
        is_checked = bool(random.sum() >= FEWEST_RANDOM)
        if is_checked and context.similarity:
            votes = [
                one_hot(given, classes),
                *votes_by_labeller(train.votes, (len(given), classes)),
            ]
            groups = np.arange(len(given)) if context.groups is None else context.groups
            read = taught(read, context.similarity(), votes, given, known, random, groups)
        score, rival, truth, beliefs, support = posterior_of(read, given, classes, known)

        checked = self.corrected[random]
        revealed = float(score.mean()) if is_checked or train.votes else blend.rate
        rate, bounds = share_wrong(
            revealed, blend.floor, checked, self.checked_together[random], self.skipped
        )
        speaks = blend.beats_chance or train.votes or is_checked
        verdict = Verdict(
            score,
            rival,
            truth,
            rate,
            bounds,
            tiers=TIERS if speaks else None,
            cautions=tuple(
                _cautions.of_verdict(blend, self.labels_are, checked, train.votes is not None)
            ),
            checked=len(checked),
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
        counts = (verdict.truth.T @ one_hot(self.given, self.train.num_classes)).toarray()
        # A class that no example seems to belong to keeps its own label.
        counts = counts.astype(float) + np.diag(counts.sum(1) == 0)
        return self._findings(verdict, no_class, confusion=counts / counts.sum(1, keepdims=True))
