"""Learning from checked sets of labels, which replace the assumption with evidence.

A regression on them corrects the unchecked odds of each label, by what was given, by the judges'
belief, and by a judge that learnt from the checked rows alone.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise.estimates._internal import Sets, Values, most_probable
from jaxnoise.judges._checked import MOST_CHECKED, judge_of_checked
from jaxnoise.judges._set_blend import SetBlend, chances_of
from jaxnoise.judges._similarity import Similarity

# As in ``_set_blend.py``. ``intact`` is the log weight of the very set that was given.
_SPREADS = {"slopes": 0.5, "bias": 3.0, "own_bias": 0.7, "sizes": 2.0, "intact": 1.0, "picked": 4.0}


class _Rows(NamedTuple):
    before: Sets
    terms: Any  # [terms, rows, K]
    given: Any
    picked: Any  # [rows]: 1 if the row was chosen by hand, perhaps for being wrong.


def _model(values: Values, rows: _Rows) -> tuple[Sets, jax.Array]:
    """The corrected sets, and the log of how many times more weight the given one gets."""
    bias = values["bias"][:, None] + values["own_bias"]
    logits = rows.before.logits + jnp.tensordot(values["slopes"], rows.terms, 1)
    logits += jnp.where(rows.given > 0, bias[1], bias[0])
    sets = Sets(logits, rows.before.sizes + values["sizes"])
    return sets, values["intact"] + values["picked"] * rows.picked


def _misfit(values: Values, data: tuple[_Rows, Any]) -> jax.Array:
    rows, right = data
    sets, bonus = _model(values, rows)
    total = jnp.log1p(jnp.expm1(bonus) * jnp.exp(sets.log_chance(rows.given)).clip(max=1 - 1e-6))
    return -(sets.log_chance(right) + bonus * (right == rows.given).all(1) - total).sum()


def taught_sets(
    blend: SetBlend,
    similarity: Similarity,
    given: np.ndarray,
    right: np.ndarray,
    known: np.ndarray,
    random: np.ndarray,
) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """From some rows to ``chances_of`` them. ``right`` is read only where it is ``known``."""
    checked = similarity.rows[: min(int(known.sum()), MOST_CHECKED)]
    answers = right[checked].astype(np.float32)
    judge = judge_of_checked(similarity, answers)[0]
    judge = np.arcsinh(judge / (judge.std(0) + 1e-9))

    def rows_of(rows: np.ndarray, picked: np.ndarray) -> _Rows:
        reading = blend.read(rows)
        terms = np.array([reading.alone.logits - usual, judge[rows]], np.float32)
        return _Rows(reading.posterior, terms, given[rows].astype(np.float32), np.float32(picked))

    usual = blend.read(checked).alone.logits.mean(0)
    start: Values = dict.fromkeys(("slopes", "bias", "sizes"), np.zeros(2))
    start |= {"own_bias": np.zeros((2, given.shape[1])), "intact": 0.0, "picked": 0.0}
    data = rows_of(checked, ~random[checked]), answers
    values = most_probable(_misfit, start, _SPREADS, data).values

    def read(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        some = rows_of(rows, np.zeros(len(rows)))
        chances, wrong = map(np.asarray, chances_of(_model(values, some)[0], some.given))
        extra = np.expm1(values["intact"]) * (1 - wrong)
        return (chances + extra[:, None] * some.given) / (1 + extra[:, None]), wrong / (1 + extra)

    return read
