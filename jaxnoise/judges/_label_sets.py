"""The labelling in which an example has any number of labels."""

import numpy as np
import scipy.sparse

from jaxnoise.estimates._internal import Beliefs, best_thresholds, chunks
from jaxnoise.judges import _cautions
from jaxnoise.judges._checked import FEWEST_RANDOM
from jaxnoise.judges._checked_sets import taught_sets
from jaxnoise.judges._findings import Findings
from jaxnoise.judges._labelling import TIERS, Ask, Context, Labelling, Verdict
from jaxnoise.judges._panel import Targets
from jaxnoise.judges._posterior import BELIEF_SHARE
from jaxnoise.judges._range import share_wrong
from jaxnoise.judges._set_blend import SetBlend, chances_of


class LabelSets(Labelling):
    @property
    def targets(self) -> Targets:
        matrix = scipy.sparse.csr_array(self.labels).astype(np.float32)
        return Targets(matrix, self.train.strata, exclusive=False)

    def weigh(self, ask: Ask, context: Context) -> Verdict:
        given, known = self.given, self.known
        blend = SetBlend(
            ask(self.targets), given, self.labels_are, context.groups, self.recalibrate
        )
        random = self.random(
            lambda rows: np.asarray(blend.read(rows).belief.log_chance(given[rows]))
        )
        is_checked = bool(random.sum() >= FEWEST_RANDOM)
        taught = None
        if is_checked and context.similarity:
            taught = taught_sets(blend, context.similarity(), given, self.labels, known, random)

        score, (truth, lesson, belief) = (
            np.empty(len(given)),
            np.empty((3, *given.shape), np.float32),
        )
        for part in chunks(len(given), 8 * given.shape[1]):
            rows = np.arange(*part.indices(len(given)))
            own = given[rows].astype(np.float32)
            (guess, doubt), (slipped, wrong), (belief[part], _) = (
                map(np.asarray, chances_of(sets, own)) for sets in blend.read(rows)
            )
            slipped, wrong = own + blend.presence * (slipped - own), blend.presence * wrong
            truth[part] = slipped + blend.guessing * (guess - slipped)
            score[part] = wrong + blend.guessing * (doubt - wrong)
            lesson[part] = slipped + BELIEF_SHARE * (belief[part] - slipped)
            if taught:
                truth[part], score[part] = taught(rows)
                lesson[part] = truth[part]
        truth[known] = lesson[known] = self.labels[known]
        score[known] = self.corrected[known]

        checked = self.corrected[random]
        rate, bounds = share_wrong(
            score.mean() if is_checked else blend.rate, blend.floor, checked, skipped=self.skipped
        )
        return Verdict(
            score,
            _rivals(truth, given),
            truth,
            float(rate),
            bounds,
            tiers=TIERS if blend.beats_chance or is_checked else None,
            cautions=tuple(_cautions.of_verdict(blend, self.labels_are, checked, False)),
            checked=len(checked),
            beliefs=Beliefs(np.broadcast_to(np.arange(given.shape[1]), given.shape), lesson),
            judges=blend.shares(),
            thresholds=best_thresholds(belief, truth),
        )

    def findings(self, verdict: Verdict, no_class: np.ndarray | float = 0.0) -> Findings:
        truth, given = verdict.truth, self.given
        true, found = truth.sum(0, dtype=float), np.einsum("nk,nk->k", truth, given, dtype=float)
        extra = given.sum(0) - found
        counts = np.array([[len(given) - true - extra, extra], [true - found, found]]).clip(0)
        counts = np.moveaxis(counts, 2, 0) + 1e-9 * np.eye(2)
        confusion = counts / counts.sum(2, keepdims=True)
        return self._findings(verdict, 0.0, confusion=confusion, chances=truth)


def _rivals(truth: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Every probable label or, if that is what was given, with the most doubtful one changed."""
    rivals = (truth > 0.5).astype(np.uint8)
    same = np.flatnonzero((rivals == given).all(1))
    rivals[same, np.abs(truth[same] - given[same]).argmax(1)] ^= 1
    return rivals
