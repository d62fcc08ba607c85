"""One belief from all the judges, and what it says of how the labels went wrong.

A label goes wrong in two ways. A *slip* strikes clear and unclear examples alike, so it shows
where the judges are sure, and the noise model measures it. A *guess* is made only where the example
is unclear, and follows the inputs as the judges do. Labels alone cannot show guesses, or tell them
from luck. How common they are is the one assumption, which ``labels_are`` names.
"""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Literal, get_args

import numpy as np
import scipy.special

from jaxnoise._errors import lookup
from jaxnoise.estimates._internal import (
    NoiseModel,
    Transition,
    fit_noise_model,
    in_parallel,
    log_shares,
)
from jaxnoise.judges._panel import Opinion
from jaxnoise.judges._range import crowding

LabelsAre = Literal["judgements", "outcomes"]

# Where the judges are in doubt, one who judges by the same inputs is taken to guess this often.
# It is just over a half, so that judges who are sure outweigh the label. Nobody guesses an outcome.
GUESSING = 0.6
# The fit reads a sample of the rows, so that its memory does not grow with the data.
_MOST_ROWS, _MOST_CELLS = 20_000, 2**21
_FEW_SLIPS = 0.02  # Fewer than this share show little about their own kind.
ERRORS_BELOW = 2.5  # The floor lies this many standard errors below the rate,
MARGIN = 0.1  # and this share lower still where the slips favour classes.


def assumed(labels_are: str) -> LabelsAre:
    return lookup("kind of labels", labels_are, {kind: kind for kind in get_args(LabelsAre)})


def ramp(value: float, zero_at: float, one_at: float) -> float:
    return float(np.clip((value - zero_at) / (one_at - zero_at), 0, 1))


class Blend:
    """The noise model with slips that fall at random, mixed with one where they favour classes.

    Args:
        judges: None of them has seen the label that it judges.
        labels: The given ones.
        num_classes: How many classes.
        labels_are: The assumption.
        groups: A number for each row. Rows that share one are not independent.
        recalibrate: If False, the one judge's scores are taken as log probabilities, and only the
            noise is fitted. That suits rows that are too few to correct a trained model.

    Attributes:
        rate: The share of the labels that are slips.
        floor: A share of wrong labels that is safely below the true one.
        guessing: How often the labeller is taken to guess.
        strength: How much of the true class the inputs tell: 0 is no more than knowing the
            commonest class, and 1 is all.
        disagreement: The share of the labels that are not the judges' choice.
        blamed: The transition if each of those were wrong.
    """

    def __init__(
        self,
        judges: Sequence[Opinion],
        labels: np.ndarray,
        num_classes: int,
        labels_are: LabelsAre,
        groups: np.ndarray | None = None,
        recalibrate: bool = True,
    ) -> None:
        size = min(_MOST_ROWS, _MOST_CELLS // num_classes)
        rows = np.sort(np.random.default_rng(0).permutation(len(labels))[:size])
        self._judges, self._labels, given = judges, labels, labels[rows]
        self._groups = rows if groups is None else groups[rows]
        self._at_label = given, np.arange(len(rows))
        scores = np.array([judge.scores(rows).T for judge in judges], np.float32, order="C")
        prior = log_shares(np.bincount(labels, minlength=num_classes))
        fit = functools.partial(fit_noise_model, scores, given, prior, rows)
        judged = labels_are == "judgements"
        ways = [{"symmetric": True, "recalibrate": recalibrate}] + [{"sure": True}] * recalibrate
        models = in_parallel(lambda way: fit(**way), ways)
        at_random, by_class = models[0], models[-1]

        # Slips that all fall at random are a machine's fault, and say that nobody was guessing.
        random_share = self._rate(at_random) / (self._rate(by_class) + _FEW_SLIPS)
        directed = ramp(random_share, 0.9, 0.5) if recalibrate else 1.0
        self.guessing = GUESSING * directed * judged
        # Luck too favours some classes, so among outcomes only clear inputs can rule it out.
        clarity = 1.0 if judged else ramp(_strength(by_class.belief), 0.8, 0.9)
        directed *= clarity
        self._models = [(1 - directed, at_random), (directed, by_class)]
        main = by_class if directed > 0.5 else at_random
        self._shares, self.strength = main.shares, _strength(main.belief)
        self.blamed = Transition.of_disagreements(main.belief, given, rows, directed <= 0.5)
        self.disagreement = float((main.belief.argmax(0) != given).mean())
        gains = np.log(main.joint.sum(0)) - prior[given]
        # Each judge is one more try at fitting labels by luck.
        luck = 3 + np.count_nonzero(main.weights) + np.log(len(rows)) / 2
        self.beats_chance = bool(
            gains.sum() > luck * crowding(gains, self._groups) or not recalibrate
        )

        error = self._relative_error(main)
        # Where luck has room, outcomes are right until their slips stand well out from chance.
        self._presence = max(clarity, ramp(1 / error, 2.5, 3.5), not recalibrate)
        rate = sum(weight * self._rate(model) for weight, model in self._models)
        self.rate = self._presence * rate * self.beats_chance
        # Some of what looks like a slip towards a likely class is the judges' own doubt.
        doubt = directed * (1 - self.strength) * max(self.disagreement - rate, 0)
        floor = self.rate * (1 - ERRORS_BELOW * error - MARGIN * directed) - doubt
        self.floor = max(0.0, floor) * clarity * recalibrate

    def _rate(self, model: NoiseModel) -> float:
        return float(1 - model.posterior[self._at_label].mean())

    def _relative_error(self, model: NoiseModel) -> float:
        """The rate's standard error as a share of it, given that less sure judges fit too."""
        belief, log_belief = model.belief, np.log(model.belief)
        by_rate = 1 - belief[self._at_label] / model.joint.sum(0)
        by_sureness = ((model.posterior - belief) * log_belief).sum(0)
        overlap = np.dot(by_rate, by_sureness) / (np.dot(by_sureness, by_sureness) + 1e-12)
        own = (by_rate - overlap * by_sureness).astype(np.float64)
        return float(np.sqrt(crowding(own, self._groups) / (own @ own + 1e-12)))

    def shares(self) -> dict[str, float]:
        return judges_shares(self._judges, self._shares)

    def reading(self, read: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]) -> "Blend":
        """The same blend, with this in place of ``read``."""
        other = copy.copy(self)
        other.read = read  # type: ignore[method-assign, assignment]
        return other

    def read(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """``[K, rows]`` twice: each true class's chance by the inputs, and after any slip."""
        scores = np.array([judge.scores(rows).T for judge in self._judges], np.float32)
        labels, (beliefs, posteriors) = self._labels[rows], np.zeros((2, *scores.shape[1:]))
        for weight, model in self._models:
            logits = np.tensordot(model.weights, scores, 1) + model.bias[:, None]
            belief = scipy.special.softmax(logits.astype(np.float64), axis=0) + 1e-30
            joint = belief * model.transition.likelihood(labels, rows)
            beliefs += weight * belief
            posteriors += weight * joint / joint.sum(0)
        # A trace remains, so that the scores still rank the labels.
        presence = max(self._presence, 0.01)
        posteriors *= presence
        posteriors[labels, np.arange(len(rows))] += 1 - presence
        return beliefs, posteriors


def judges_shares(judges: Sequence[Opinion], shares: np.ndarray) -> dict[str, float]:
    """Each kind of judge's part of the total weight."""
    found = dict.fromkeys((judge.name for judge in judges), 0.0)
    for judge, share in zip(judges, shares.tolist(), strict=True):
        found[judge.name] += share
    return {name: round(share, 3) for name, share in found.items()}


def _strength(belief: np.ndarray) -> float:
    commonest, sureness = float(belief.mean(1).max()), float(belief.max(0).mean())
    return max(sureness - commonest, 0) / (1.001 - commonest)
