"""One belief from all the judges, and what it says of how the labels went wrong."""

import functools
from collections.abc import Sequence

import numpy as np
import scipy.special

from jaxnoise.estimates._internal import NoiseModel, Transition, fit_noise_model, log_shares
from jaxnoise.judges._panel import Opinion

# The fit reads a sample of the rows, so that its memory does not grow with the data.
_MOST_ROWS, _MOST_CELLS = 20_000, 2**21
# The strength below which a class's mistakes cannot be told from its overlap with others.
WEAK = 0.6


class Blend:
    """The judges' weights, and two readings of their disagreements with the labels.

    Args:
        judges: None of them has seen the label that it judges.
        labels: The given ones.
        num_classes: How many classes.
        groups: A number for each row. Rows that share one are not independent.
        recalibrate: If False, the one judge's scores are taken as log probabilities, and only the
            noise is fitted. That suits rows that are too few to correct a trained model.

    Attributes:
        fitted: Only the disagreement that persists where the judges are sure is noise.
        blamed: Every disagreement is noise.
        fitted_rate: The noise rate in the first reading.
        blamed_rate: And in the second.
        proven_rate: The part of the first that overlapping classes cannot explain.
        strength: How much of the true class the inputs tell: 0 is no more than knowing the
            commonest class, and 1 is all.
        is_weak: Whether that is too little to learn where mistakes go. They are then taken to
            fall at random, which shows even through weak inputs.
        rows: The rows that it was fitted to.
    """

    def __init__(
        self,
        judges: Sequence[Opinion],
        labels: np.ndarray,
        num_classes: int,
        groups: np.ndarray | None = None,
        recalibrate: bool = True,
    ) -> None:
        size = min(_MOST_ROWS, _MOST_CELLS // num_classes)
        self.rows = rows = np.sort(np.random.default_rng(0).permutation(len(labels))[:size])
        self._judges, self._groups, given = judges, groups, labels[rows]
        scores = np.array([judge.scores(rows).T for judge in judges], np.float32, order="C")
        prior = log_shares(np.bincount(labels, minlength=num_classes))
        fit = functools.partial(fit_noise_model, scores, given, prior, rows)
        self._recalibrated, self.is_weak, self.proven_rate = recalibrate, False, 0.0
        if recalibrate:
            self._read(fit(), given, prior, symmetric=False)
            self.is_weak = self.strength < WEAK
            # Some of what looks like noise is the judges' own doubt; with weak inputs, maybe all.
            doubt = (1 - self.strength) * max(self.blamed_rate - self.fitted_rate, 0)
            self.proven_rate = 0.0 if self.is_weak else max(self.fitted_rate - doubt, 0.0)
        symmetric = self.is_weak or not recalibrate
        model = fit(symmetric=symmetric, sure=not symmetric, recalibrate=recalibrate)
        self._read(model, given, prior, symmetric)

    def _read(
        self, model: NoiseModel, given: np.ndarray, prior: np.ndarray, symmetric: bool
    ) -> None:
        self._weights, self._bias, self._shares, self.fitted, belief, joint = model
        self.blamed = Transition.of_disagreements(belief, given, self.rows, symmetric)
        self.fitted_rate = float(1 - model.posterior[given, np.arange(len(given))].mean())
        self.blamed_rate = float((belief.argmax(0) != given).mean())
        # How much likelier the judges make each label than the classes' shares do.
        self._gains = np.log(joint.sum(0)) - prior[given]
        commonest, sureness = float(belief.mean(1).max()), float(belief.max(0).mean())
        self.strength = max(sureness - commonest, 0) / (1.001 - commonest)

    @property
    def beats_chance(self) -> bool:
        """Each judge is one more try at fitting labels by luck."""
        luck = 3 + np.count_nonzero(self._weights) + np.log(len(self.rows)) / 2
        if self._groups is not None:
            # The rows of a group tend to be lucky together, which makes luck go further.
            spread = self._gains - self._gains.mean()
            together = np.bincount(self._groups[self.rows], spread)
            luck *= max(together @ together / (spread @ spread + 1e-12), 1)
        return bool(self._gains.sum() > luck or not self._recalibrated)

    def shares(self) -> dict[str, float]:
        """Each kind of judge's part of the total weight."""
        found = dict.fromkeys((judge.name for judge in self._judges), 0.0)
        for judge, share in zip(self._judges, self._shares.tolist(), strict=True):
            found[judge.name] += share
        return {name: round(share, 3) for name, share in found.items()}

    def log_belief(self, rows: np.ndarray) -> np.ndarray:
        """``[K, rows]``: the log probability of each true class, from the inputs alone."""
        logits = np.tile(self._bias, (len(rows), 1))
        for judge, weight in zip(self._judges, self._weights, strict=True):
            if weight:
                logits += weight * judge.scores(rows)
        return scipy.special.log_softmax(np.ascontiguousarray(logits.T), axis=0)
