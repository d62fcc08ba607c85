"""How labels went wrong, estimated from scores that never saw them.

The model is ``P(given | x) = softmax(sum of weight * judge's scores + bias) @ transition``, and it
is fitted to the given labels. Tables have the classes along their first axis, because NumPy reduces
over long rows much faster than over short ones.
"""

from typing import NamedTuple

import numpy as np
import scipy.optimize
import scipy.special

from jaxnoise.estimates._tables import is_given, one_hot
from jaxnoise.estimates._threads import on_one_core

_ROUNDS = 4
# Priors, as standard deviations: of a weight, of a class's bias, of the log odds of a wrong label
# (around those of _USUAL_RATE), and of how far one class's log odds lie from the others'.
_WEIGHT_SPREAD, _BIAS_SPREAD, _RATE_SPREAD, _CLASS_SPREAD = 3.0, 2.0, 3.0, 1.0
_USUAL_RATE = 0.1
_CONCENTRATIONS = 4.0 ** np.arange(7)


class Transition:
    """``P(given label | true class)``, counted from a guess at the true class of some rows.

    A row is never counted towards its own verdict. Otherwise, among many classes, each
    disagreement would prove itself to be a common mistake. A ``symmetric`` transition has one
    rate for all classes, and sends a mistake to any other class.
    """

    def __init__(
        self, truth: np.ndarray, labels: np.ndarray, rows: np.ndarray, symmetric: bool
    ) -> None:
        self._rows, self._classes = rows, len(truth)
        self._flips = truth * ~is_given(labels, len(truth))
        self._counts = self._flips @ one_hot(labels, len(truth))
        self._flipped = flipped = self._counts.sum(1)
        sizes = truth.sum(1)
        overall = (flipped.sum() + 0.5) / (sizes.sum() + 1)
        if symmetric:
            self.rates, self._concentration = np.full_like(sizes, overall), 1e9
            return
        self.rates = (flipped + 5 * overall) / (sizes + 5)
        # Whether mistakes go to a few classes or to any is chosen by how well that predicts them.
        true, row = np.nonzero(self._flips > 1e-3)
        own = self._flips[true, row]
        same, every = (self._counts[true, labels[row]] - own).clip(0), flipped[true] - own
        fits = [own @ np.log(self._smoothed(same, every, value)) for value in _CONCENTRATIONS]
        self._concentration = float(_CONCENTRATIONS[np.argmax(fits)])

    @classmethod
    def of_disagreements(
        cls, belief: np.ndarray, labels: np.ndarray, rows: np.ndarray, symmetric: bool
    ) -> "Transition":
        """As if the likeliest class were always the true one."""
        certain = is_given(belief.argmax(0), len(belief)).astype(np.float32)
        return cls(certain, labels, rows, symmetric)

    def _smoothed(self, same: np.ndarray, every: np.ndarray, concentration: float) -> np.ndarray:
        return (same + concentration / max(self._classes - 1, 1)) / (every + concentration)

    def destinations(self, labels: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """``[K, rows]``: the chance that a mistake on each true class gives the row's label."""
        own = np.float32(0)
        if rows is not None:
            position = self._rows.searchsorted(rows).clip(max=len(self._rows) - 1)
            own = self._flips[:, position] * (self._rows[position] == rows)
        same, every = self._counts[:, labels] - own, self._flipped[:, None] - own
        return self._smoothed(same.clip(0), every, self._concentration)

    def likelihood(self, labels: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """``[K, rows]``: the chance that each true class gets the row's label."""
        given = is_given(labels, self._classes)
        return _likelihood(given, self.rates, self.destinations(labels, rows))


class NoiseModel(NamedTuple):
    weights: np.ndarray  # [judges]: of the scores as they were given.
    bias: np.ndarray  # [K]
    shares: np.ndarray  # [judges]: each one's part of the say, whatever the unit of its scores.
    transition: Transition
    belief: np.ndarray  # [K, rows]: P(true class | input).
    joint: np.ndarray  # [K, rows]: P(true class, given label | input).

    @property
    def posterior(self) -> np.ndarray:
        return self.joint / self.joint.sum(0)


@on_one_core()
def fit_noise_model(
    scores: np.ndarray,
    labels: np.ndarray,
    log_prior: np.ndarray,
    rows: np.ndarray | None = None,
    *,
    symmetric: bool = False,
    sure: bool = False,
    recalibrate: bool = True,
) -> NoiseModel:
    """Fit the belief and the mistakes' destinations in turn.

    The weights and the bias recalibrate the judges, so that an unsure one is not mistaken for noisy
    labels. What remains as noise is the disagreement that persists where they are sure.

    Args:
        scores: ``[judges, K, rows]``, in any unit.
        labels: The given label of each row.
        log_prior: The log of each class's share.
        rows: Sorted numbers by which the transition will know these rows again.
        symmetric: As for ``Transition``.
        sure: Where the labels cannot tell, take a disagreement for noise and not for doubt.
        recalibrate: If False, the one judge's scores are taken as log probabilities.
    """
    rows = np.arange(len(labels)) if rows is None else rows
    scores = scores - scores.mean(1, keepdims=True)
    centres = scores.mean(2)
    scores -= centres[..., None]
    units = np.array([table.std() for table in scores])
    fixed = None if recalibrate else units.copy()
    units[units < 1e-6] = np.inf  # A judge that says the same of every row has no say.
    scores /= units[:, None, None]

    fit = _Fit(scores, labels, log_prior if recalibrate else centres[0], symmetric, sure, fixed)
    transition = Transition.of_disagreements(fit.belief(), labels, rows, symmetric)
    for _ in range(_ROUNDS):
        fit.improve(transition.destinations(labels, rows))
        belief, (weights, bias, rates) = fit.belief(), fit.parameters()
        transition.rates = rates
        for _ in range(2):
            joint = belief * transition.likelihood(labels, rows) + 1e-30
            transition = Transition(joint / joint.sum(0), labels, rows, symmetric)
            transition.rates = rates
    shares, weights = weights / max(weights.sum(), 1e-9), (weights / units).astype(np.float32)
    bias = (bias - weights @ centres).astype(np.float32)
    return NoiseModel(weights, bias, shares, transition, belief, joint)


class _Fit:
    """The weights, the biases and each class's noise rate, at their most probable values."""

    def __init__(
        self,
        scores: np.ndarray,
        labels: np.ndarray,
        prior: np.ndarray,
        symmetric: bool,
        sure: bool = False,
        fixed_weights: np.ndarray | None = None,
    ) -> None:
        self._sure = sure
        self._judges, self._classes, self._count = scores.shape
        self._scores, self._prior = scores.reshape(len(scores), -1), prior
        self._given = is_given(labels, self._classes)
        # The optimizer sees every parameter in a unit in which the fit is about equally curved.
        self._unit = np.sqrt(self._count / (self._given.sum(1) + 5))
        self._own_unit = 0 * self._unit if symmetric else 2 * self._unit
        self._values = np.zeros(self._judges + 2 * self._classes + 1)
        self._values[: self._judges] = 2 / self._judges if fixed_weights is None else fixed_weights
        belief = self._values[: self._judges + self._classes]
        self._bounds: list[tuple[float | None, float | None]] = [(value, value) for value in belief]
        if fixed_weights is None:
            self._bounds = [(0, None)] * self._judges + [(None, None)] * self._classes  # type: ignore[assignment]
        self._bounds += [(None, None)] * (self._classes + 1)

    def _unpack(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
        weights, bias, overall, own = np.split(values, np.cumsum([self._judges, self._classes, 1]))
        return weights, bias * self._unit, 2 * overall[0], own * self._own_unit

    def parameters(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        weights, bias, overall, own = self._unpack(self._values)
        rates = scipy.special.expit(scipy.special.logit(_USUAL_RATE) + overall + own)
        return weights, self._prior + bias, rates.clip(1e-6, 1 - 1e-6).astype(np.float32)

    def belief(self) -> np.ndarray:
        weights, bias, _ = self.parameters()
        logits = (weights.astype(np.float32) @ self._scores).reshape(self._classes, -1)
        logits += bias.astype(np.float32)[:, None]
        belief = np.exp(np.maximum(logits - logits.max(0), -50))
        return belief / belief.sum(0)

    def improve(self, destinations: np.ndarray) -> None:
        self._values = scipy.optimize.minimize(
            self._loss,
            self._values,
            args=(destinations,),
            jac=True,
            method="L-BFGS-B",
            bounds=self._bounds,
            options={"maxiter": 25, "ftol": 1e-6},
        ).x

    def _loss(self, values: np.ndarray, destinations: np.ndarray) -> tuple[float, np.ndarray]:
        self._values = values
        weights, bias, overall, own = self._unpack(values)
        belief, rates = self.belief(), self.parameters()[2]
        posterior = belief * _likelihood(self._given, rates, destinations)
        evidence = posterior.sum(0) + 1e-30
        posterior /= evidence
        spreads = _WEIGHT_SPREAD, _BIAS_SPREAD, _RATE_SPREAD, _CLASS_SPREAD * (1 + self._sure)
        parts = list(zip((weights, bias, np.array(overall), own), spreads, strict=True))
        loss = sum(np.sum((part / spread) ** 2) for part, spread in parts) / 2
        loss -= np.log(evidence).sum(dtype=np.float64)

        by_logit = belief - posterior
        if self._sure:
            # A class that is mislabelled throughout fits as well as one that overlaps another.
            # A price on doubt, as small as the data's own luck, settles such ties for the first.
            surprise = -np.log(belief)
            doubt, price = (belief * surprise).sum(0), self._count**-0.5
            loss += price * doubt.sum(dtype=np.float64)
            by_logit += price * belief * (surprise - doubt)
        by_odds = (posterior * self._given).sum(1) - (1 - rates) * posterior.sum(1)
        slopes = self._scores @ by_logit.ravel(), by_logit.sum(1), by_odds.sum(), by_odds
        units = 1, self._unit, 2, self._own_unit
        gradient = [
            unit * (slope + part / spread**2)
            for unit, slope, (part, spread) in zip(units, slopes, parts, strict=True)
        ]
        return float(loss) / self._count, np.hstack(gradient) / self._count


def _likelihood(given: np.ndarray, rates: np.ndarray, destinations: np.ndarray) -> np.ndarray:
    return np.where(given, 1 - rates[:, None], rates[:, None] * destinations)
