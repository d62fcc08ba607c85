"""One belief in each of an example's labels, and what it says of missing and extra ones.

The true set is drawn from ``Sets``, with odds from the judges and from the example's other labels.
Then each true label may be left out, and each other one added. As in ``Blend``, those are *slips*,
which the labels reveal, while how often a labeller *guesses* is an assumption.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
import scipy.special

from jaxnoise.estimates._internal import Sets, Values, most_probable
from jaxnoise.judges._blend import ERRORS_BELOW, GUESSING, MARGIN, LabelsAre, judges_shares, ramp
from jaxnoise.judges._panel import Opinion

_MOST_ROWS, _MOST_CELLS = 20_000, 2**20
# Before the data speaks, this share of the true labels is missing, and this share of the given
# ones is extra: it is far easier to overlook a label than to make one up.
_USUAL_MISSING, _USUAL_EXTRA = 0.15, 0.03
# Priors, as standard deviations of log odds. "own" is a label's departure from the rest.
_SPREADS = {
    "weights": 1.0,
    "own_weight": 0.3,
    "bias": 2.0,
    "own_bias": 1.0,
    "sizes": 2.0,
    "missing": 1.0,
    "own_missing": 0.5,
    "extra": 1.5,
    "own_extra": 0.5,
}
_NO_SLIPS = -12.0  # Added to their log odds.
_FOLDS = 5
_PAIRS_ASSUMED = 3  # Each pair of labels is taken to have met this often as chance would have it.
_FEWEST_USES = 10  # Of a label that is judged.
# Slips explain some of the judges' disagreement with the labels. From the first of these shares on,
# the labeller is taken to guess less often, and from the second not at all.
_FEW_SLIPS, _MANY_SLIPS = 0.2, 0.35


class _Rows(NamedTuple):
    scores: Any  # [2 * judges, rows, K]
    company: Any  # [rows, K]: the log odds that the example's other labels add.
    given: Any  # [rows, K]
    start: Any  # [K] or [rows, K]: the log odds before the judges have their say.
    shares: Any  # [K]: of the examples that have each label.
    slips: Any  # Added to the log odds of a slip.


class SetReading(NamedTuple):
    belief: Sets  # By the inputs and the other labels.
    posterior: Sets  # After the given labels too.
    alone: Sets  # By the inputs alone.


def _model(values: Values, rows: _Rows) -> tuple[SetReading, jax.Array]:
    """With the log probability of each row's given labels."""
    judged = jnp.tensordot(values["weights"][:-1], rows.scores, 1) * jnp.exp(values["own_weight"])
    alone = judged + rows.start + values["bias"] + values["own_bias"]
    logits = alone + values["weights"][-1] * rows.company
    # A label that nearly every example was given can hardly have been left out.
    usual = jnp.log(jnp.minimum(_USUAL_MISSING, 1 - rows.shares))
    missing = usual + values["missing"] + values["own_missing"] + rows.slips
    # An extra label may be any one, or a common one.
    usual = jnp.log(_USUAL_EXTRA * (rows.shares + rows.shares.mean()) / 2)
    extra = usual + values["extra"] + values["own_extra"] + rows.slips
    log_sigmoid, is_given = jax.nn.log_sigmoid, rows.given > 0
    if_true = jnp.where(is_given, log_sigmoid(-missing), log_sigmoid(missing))
    if_false = jnp.where(is_given, log_sigmoid(extra), log_sigmoid(-extra))
    found = SetReading(
        *(Sets(x, values["sizes"]) for x in (logits, logits + if_true - if_false, alone))
    )
    return found, found.posterior.log_total() + if_false.sum(1) - found.belief.log_total()


_read = jax.jit(_model)


def _misfit(values: Values, rows: _Rows) -> jax.Array:
    return -_model(values, rows)[1].sum()


@jax.jit
def chances_of(sets: Sets, given: Any) -> tuple[jax.Array, jax.Array]:
    """Of each label, and that the set is not the given one."""
    return sets.chances(), -jnp.expm1(sets.log_chance(given).clip(max=0))


class SetBlend:
    """Takes the arguments of ``Blend``, with ``given`` as a matrix, and has its main attributes."""

    def __init__(
        self,
        judges: Sequence[Opinion],
        given: np.ndarray,
        labels_are: LabelsAre,
        groups: np.ndarray | None = None,
        recalibrate: bool = True,
    ) -> None:
        count, labels = given.shape
        size = min(_MOST_ROWS, _MOST_CELLS // labels)
        rows = np.sort(np.random.default_rng(0).permutation(count)[:size])
        self._judges, self._given, self._recalibrate = judges, given, recalibrate
        self._fold = (np.arange(count) if groups is None else groups) % _FOLDS
        self._shares = ((given.sum(0) + 0.5) / (count + 1)).astype(np.float32)
        self._is_rare = (given.sum(0) < _FEWEST_USES) & recalibrate
        self._pairs = np.zeros((_FOLDS, labels, labels), np.float32)
        raw = self._raw(rows)
        self._centre, self._unit = raw.mean(1, keepdims=True), raw.std(1, keepdims=True)
        # A judge that says the same of every row has no say, nor one that was taught the same.
        self._unit[(self._unit < 1e-6) | given.all(0)] = np.inf
        sample = self._rows(rows, raw)

        # Too few rows cannot correct a trained model, so they tell only of the slips.
        spreads = _SPREADS | ({} if recalibrate else {"bias": 0.05, "own_bias": 0.05})
        start: Values = {k: np.zeros(labels if k.startswith("own") else ()) for k in _SPREADS}
        start |= {"weights": np.full(2 * len(judges) + 1, 0.5 / len(judges)), "sizes": np.zeros(2)}
        self._values = most_probable(_misfit, start, spreads, sample).values
        belief = _read(self._values, sample)[0].belief
        self._count_pairs(rows, np.asarray(chances_of(belief, sample.given)[0]))
        sample = sample._replace(company=self._company(rows))
        self._values, loss = most_probable(_misfit, self._values, spreads, sample)

        def gain_over(simpler: _Rows) -> float:
            return most_probable(_misfit, self._values, spreads, simpler).loss - loss

        # Rows of one group have their luck together.
        crowding = 1 if groups is None else len(rows) / len(np.unique(groups[rows]))
        luck = 3 + len(judges) + math.log(len(rows)) / 2
        blind = sample._replace(scores=0 * sample.scores)
        self.beats_chance = gain_over(blind) > luck * crowding or not recalibrate
        flawless = sample._replace(slips=np.float32(_NO_SLIPS))
        errors_from_zero = math.sqrt(2 * max(gain_over(flawless), 1e-6) / crowding)

        reading = self._reading(sample)
        self.rate = float(chances_of(reading.posterior, sample.given)[1].mean()) * self.beats_chance
        proven = max(1 - ERRORS_BELOW / errors_from_zero - MARGIN, 0) * recalibrate
        self.floor = self.rate * proven
        # Outcomes are right until their slips stand well out from chance.
        judged = labels_are == "judgements"
        self.presence = max(judged, ramp(errors_from_zero, 2.5, 3.5), 0.01) * self.beats_chance
        self.rate *= min(self.presence, ramp(errors_from_zero, 2, 3.5))
        disagreement = float(chances_of(reading.belief, sample.given)[1].mean())
        explained = self.rate / (disagreement + 1e-6)
        self.guessing = GUESSING * ramp(explained, _MANY_SLIPS, _FEW_SLIPS)
        self.guessing *= judged * self.beats_chance
        chances = np.asarray(chances_of(reading.alone, sample.given)[0])
        self.strength = float(
            chances.var(0).sum() / (chances.mean(0) * (1 - chances.mean(0))).sum()
        )

    def _raw(self, rows: np.ndarray) -> np.ndarray:
        return np.array([judge.scores(rows) for judge in self._judges], np.float32)

    def _rows(self, rows: np.ndarray, raw: np.ndarray) -> _Rows:
        scores = (raw - self._centre) / self._unit
        # The highest scores may lie farther out than their log odds do, so the fit gets both forms.
        scores = np.concatenate([scores, np.arcsinh(scores)])
        given = self._given[rows].astype(np.float32)
        start = scipy.special.logit(self._shares) if self._recalibrate else raw[0]
        return _Rows(
            scores * self._recalibrate,
            self._company(rows),
            given,
            start,
            self._shares,
            np.float32(0),
        )

    def _count_pairs(self, rows: np.ndarray, chances: np.ndarray) -> None:
        """How much more often each pair of labels meets than the inputs explain, in other folds."""
        for number, pairs in enumerate(self._pairs):
            others = self._fold[rows] != number
            given = scipy.sparse.csr_array(self._given[rows[others]].astype(np.float32))
            met, expected = (given.T @ given).toarray(), given.T @ chances[others]
            apart = ~np.eye(len(met), dtype=bool)
            # How many labels an example has is not the pairs' business.
            expected *= met[apart].sum() / (expected[apart].sum() + 1e-9)
            pairs[:] = np.log((met + _PAIRS_ASSUMED) / (expected + _PAIRS_ASSUMED)) * apart

    def _company(self, rows: np.ndarray) -> np.ndarray:
        company = np.empty(self._given[rows].shape, np.float32)
        for number, pairs in enumerate(self._pairs):
            inside = self._fold[rows] == number
            company[inside] = scipy.sparse.csr_array(self._given[rows[inside]]) @ pairs
        return company

    def shares(self) -> dict[str, float]:
        weights = self._values["weights"][:-1].reshape(2, -1).sum(0)
        return judges_shares(self._judges, weights / max(weights.sum(), 1e-9))

    def read(self, rows: np.ndarray) -> SetReading:
        return self._reading(self._rows(rows, self._raw(rows)))

    def _reading(self, rows: _Rows) -> SetReading:
        """The judges can hardly learn a rare label, so it stays as it was given."""
        belief, posterior, alone = _read(self._values, rows)[0]
        certain = np.where(rows.given, np.float32(20), np.float32(-20))
        belief, posterior = (
            sets._replace(logits=np.where(self._is_rare, certain, sets.logits))
            for sets in (belief, posterior)
        )
        return SetReading(belief, posterior, alone)
