"""One belief from all the judges, and what it says of how the labels went wrong.

The model is ``P(given | x) = softmax(sum of weight * judge's scores + bias) @ transition``, and it
is fitted to the given labels, which no judge saw. Tables have the classes along their first axis,
because NumPy reduces over long rows much faster than over short ones.
"""

from collections.abc import Sequence

import numpy as np
import scipy.optimize
import scipy.special

from jaxnoise.judges._panel import Judge, one_hot
from jaxnoise.methods._internal import log_shares

# The fit reads a sample of the rows, so that its memory does not grow with the data.
_MOST_ROWS, _MOST_CELLS = 20_000, 2**21
_ROUNDS = 4
# Priors, as standard deviations: of a weight, of a class's bias, of the log odds of a wrong label
# (around those of _USUAL_RATE), and of how far one class's log odds lie from the others'.
_WEIGHT_SPREAD, _BIAS_SPREAD, _RATE_SPREAD, _CLASS_SPREAD = 3.0, 2.0, 3.0, 1.0
_USUAL_RATE = 0.1
_CONCENTRATIONS = 4.0 ** np.arange(7)
# The strength below which a class's mistakes cannot be told from its overlap with others.
WEAK = 0.6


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
        flipped, sizes = self._counts.sum(1), truth.sum(1)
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

    def _smoothed(self, same: np.ndarray, every: np.ndarray, concentration: float) -> np.ndarray:
        return (same + concentration / max(self._classes - 1, 1)) / (every + concentration)

    def destinations(self, labels: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """``[K, rows]``: the chance that a mistake on each true class gives the row's label."""
        own = np.float32(0)
        if rows is not None:
            position = self._rows.searchsorted(rows).clip(max=len(self._rows) - 1)
            own = self._flips[:, position] * (self._rows[position] == rows)
        same, every = self._counts[:, labels] - own, self._counts.sum(1, keepdims=True) - own
        return self._smoothed(same.clip(0), every, self._concentration)

    def likelihood(self, labels: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """``[K, rows]``: the chance that each true class gets the row's label."""
        given = is_given(labels, self._classes)
        return _likelihood(given, self.rates, self.destinations(labels, rows))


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
        judges: Sequence[Judge],
        labels: np.ndarray,
        num_classes: int,
        groups: np.ndarray | None = None,
        recalibrate: bool = True,
    ) -> None:
        size = min(_MOST_ROWS, _MOST_CELLS // num_classes)
        self.rows = rows = np.sort(np.random.default_rng(0).permutation(len(labels))[:size])
        self._judges, self._groups, given = judges, groups, labels[rows]
        scores = np.empty((len(judges), num_classes, len(rows)), np.float32)
        for table, judge in zip(scores, judges, strict=True):
            table[:] = judge.scores(rows).T
            table -= table.mean(0)
        centres = scores.mean(2)
        scores -= centres[..., None]
        units = np.array([table.std() for table in scores])
        units[units < 1e-6] = np.inf  # A judge that says the same of every row has no say.
        scores /= units[:, None, None]

        prior = log_shares(np.bincount(labels, minlength=num_classes))
        self._recalibrated = recalibrate
        if recalibrate:
            self._fit(_Fit(scores, given, prior, symmetric=False), given, prior)
            self.is_weak = self.strength < WEAK
            # Some of what looks like noise is the judges' own doubt; with weak inputs, maybe all.
            doubt = (1 - self.strength) * max(self.blamed_rate - self.fitted_rate, 0)
            self.proven_rate = 0.0 if self.is_weak else max(self.fitted_rate - doubt, 0.0)
            fit = _Fit(scores, given, prior, symmetric=self.is_weak, sure=not self.is_weak)
        else:
            self.is_weak, self.proven_rate = False, 0.0
            own = np.where(np.isfinite(units), units, 0)
            fit = _Fit(scores, given, centres[0], symmetric=True, fixed_weights=own)
        weights, bias = self._fit(fit, given, prior)
        self._shares = weights / max(weights.sum(), 1e-9)
        self._weights = (weights / units).astype(np.float32)
        self._bias = (bias - self._weights @ centres).astype(np.float32)

    def _fit(
        self, fit: "_Fit", given: np.ndarray, prior: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit the belief and the mistakes' destinations in turn. Gives the weights and biases."""
        rows, symmetric = self.rows, fit.symmetric
        self.fitted = Transition(_certain(fit.belief()), given, rows, symmetric)
        for _ in range(_ROUNDS):
            fit.improve(self.fitted.destinations(given, rows))
            belief = fit.belief()
            weights, bias, self.fitted.rates = fit.parameters()
            for _ in range(2):
                joint = belief * self.fitted.likelihood(given, rows) + 1e-30
                self.fitted = Transition(joint / joint.sum(0), given, rows, symmetric)
                self.fitted.rates = fit.parameters()[2]
        self.blamed = Transition(_certain(belief), given, rows, symmetric)
        self.fitted_rate = float(1 - (joint[given, np.arange(len(rows))] / joint.sum(0)).mean())
        self.blamed_rate = float((belief.argmax(0) != given).mean())
        # How much likelier the judges make each label than the classes' shares do.
        self._gains = np.log(joint.sum(0)) - prior[given]
        commonest, sureness = float(belief.mean(1).max()), float(belief.max(0).mean())
        self.strength = max(sureness - commonest, 0) / (1.001 - commonest)
        return weights, bias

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
        self.symmetric, self._sure = symmetric, sure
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
        spreads = _WEIGHT_SPREAD, _BIAS_SPREAD, _RATE_SPREAD, _CLASS_SPREAD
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


def is_given(labels: np.ndarray, num_classes: int) -> np.ndarray:
    return np.arange(num_classes)[:, None] == labels


def _likelihood(given: np.ndarray, rates: np.ndarray, destinations: np.ndarray) -> np.ndarray:
    return np.where(given, 1 - rates[:, None], rates[:, None] * destinations)


def _certain(belief: np.ndarray) -> np.ndarray:
    return is_given(belief.argmax(0), len(belief)).astype(np.float32)
