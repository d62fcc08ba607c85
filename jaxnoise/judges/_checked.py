"""Learning from checked labels, which replace the assumption with evidence.

They train a judge of their own. A softmax regression on them then weighs that judge, the unchecked
verdict and the given label. Its result trains a last judge, on all rows, which spreads what the few
taught, and the regression is fitted again. No term for a checked row has seen that row's answer.
"""

import dataclasses
from typing import NamedTuple

import numpy as np
import scipy.optimize
import scipy.sparse
import scipy.special

from jaxnoise.estimates._internal import on_one_core, one_hot
from jaxnoise.judges._posterior import Chances, Reading
from jaxnoise.judges._similarity import Similarity

# A smaller random sample cannot correct the scores, and rows that were picked by hand cannot.
FEWEST_RANDOM = 20
MOST_CHECKED = 2000
_FOLDS = 5
_PENALTIES = (0.2, 0.6, 2.0, 6.0)  # In units of the similarity's own.
# Priors, as standard deviations around the unchecked verdict: of that verdict's weight and the
# belief's, of a weight on a label or a vote, and of a judge's.
_VERDICT_SPREAD, _LABEL_SPREAD, _JUDGE_SPREAD = 0.5, 2.0, 1.0
_FLOOR = 1e-4  # An unchecked verdict that is surer than this has only its assumption to go by.


class _Term(NamedTuple):
    table: np.ndarray  # [rows, K]
    spread: float


@dataclasses.dataclass(frozen=True)
class _Regression:
    weights: np.ndarray
    by_label: np.ndarray  # [K, K]: a bias for each given label and true class.

    def chances(self, terms: list[_Term], labels: np.ndarray) -> np.ndarray:
        logits = np.tensordot(self.weights, [term.table for term in terms], 1)
        return scipy.special.softmax(logits + self.by_label[labels], axis=1)


@on_one_core()
def _regress(
    terms: list[_Term], labels: np.ndarray, right: np.ndarray, random: np.ndarray, rows: np.ndarray
) -> _Regression:
    classes = terms[0].table.shape[1]
    labels, truth = labels[rows], one_hot(right[rows], classes).toarray()
    # Rows may have been picked for being wrong, so theirs alone get a further weight on the label.
    picked = one_hot(labels, classes).toarray() * ~random[rows, None]
    tables = np.array([*(term.table[rows] for term in terms), picked], np.float64)
    spreads = np.array([*(term.spread for term in terms), 2 * _LABEL_SPREAD])
    start = np.eye(len(spreads))[0]
    seen, position = np.unique(labels, return_inverse=True)
    members = one_hot(position, len(seen))

    def unpack(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        weights, bias, table = np.split(values, [len(spreads), len(spreads) + classes])
        return start + spreads * weights, bias, table.reshape(len(seen), classes)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias, table = unpack(values)
        logits = np.tensordot(weights, tables, 1) + bias + table[position]
        log_p = scipy.special.log_softmax(logits, axis=1)
        error = np.exp(log_p) - truth
        slopes = spreads * np.tensordot(tables, error, 2), error.sum(0), (members.T @ error).ravel()
        return values @ values / 2 - np.vdot(log_p, truth), values + np.concatenate(slopes)

    zeros = np.zeros(len(spreads) + classes * (1 + len(seen)))
    best = scipy.optimize.minimize(loss, zeros, jac=True, method="L-BFGS-B", tol=1e-6)
    weights, bias, table = unpack(best.x)
    by_label = np.tile(bias, (classes, 1))
    by_label[seen] += table
    return _Regression(weights[:-1], by_label)


def judge_of_checked(similarity: Similarity, answers: np.ndarray) -> tuple[np.ndarray, float]:
    """Every row's held-out scores from the checked rows alone, and the penalty that suited them."""
    checked = np.arange(len(answers))
    penalty = similarity.penalty * max(
        _PENALTIES,
        key=lambda unit: similarity.among(checked, unit * similarity.penalty).skill(answers),
    )
    return similarity.scores(similarity.among(checked, penalty), answers), penalty


def taught(
    alone: Reading,
    similarity: Similarity,
    votes: list[scipy.sparse.csr_array],
    labels: np.ndarray,
    known: np.ndarray,
    random: np.ndarray,
    groups: np.ndarray,
) -> Reading:
    """The reading after the checks.

    Args:
        alone: The reading before them.
        similarity: Its sample starts with the checked rows.
        votes: ``[N, K]`` for the given labels, and for each labeller that is to get a weight.
        labels: As they were given.
        known: Each example's trusted label, or -1.
        random: Whether each was checked as part of a random sample.
        groups: A number for each row. Rows that share one are left out together.
    """
    sample, classes = similarity.rows, votes[0].shape[1]
    checked = np.arange(min(int((known >= 0).sum()), MOST_CHECKED))
    given, right, is_random = labels[sample], known[sample], random[sample]
    answers = one_hot(right[checked], classes).toarray()

    def usual_terms(rows: np.ndarray, chances: Chances) -> list[_Term]:
        logs = [np.log(table.T + _FLOOR / classes) for table in (chances.truth, chances.belief)]
        cast = [_Term(one[rows].toarray(), _LABEL_SPREAD) for one in votes]
        return [*(_Term(table, _VERDICT_SPREAD) for table in logs), *cast]

    first, penalty = judge_of_checked(similarity, answers)
    unit = first[sample].std() or 1
    first /= unit
    usual = usual_terms(sample, alone(sample))

    def believed(judge: np.ndarray, used: np.ndarray) -> np.ndarray:
        terms = [*usual, _Term(judge, _JUDGE_SPREAD)]
        chances = _regress(terms, given, right, is_random, used).chances(terms, given)
        chances[used] = answers[used]
        return chances

    second = similarity.scores(similarity.ridge, believed(first[sample], checked))
    fold = np.unique(groups[sample[checked]], return_inverse=True)[1] % _FOLDS
    for number in range(fold.max() + 1 if fold.any() else 0):
        used, left_out = checked[fold != number], checked[fold == number]
        predict = similarity.among(used, penalty).predictor(answers[used])
        judge = predict(similarity.kernel[:, used], groups[sample]) / unit
        second[sample[left_out]] = similarity.ridge.held_out(believed(judge, used))[left_out]
    second /= second[sample].std() or 1

    def judges(rows: np.ndarray) -> list[_Term]:
        return [_Term(first[rows], _JUDGE_SPREAD), _Term(second[rows], _JUDGE_SPREAD)]

    regression = _regress([*usual, *judges(sample)], given, right, is_random, checked)

    def read(rows: np.ndarray) -> Chances:
        before = alone(rows)
        truth = regression.chances([*usual_terms(rows, before), *judges(rows)], labels[rows]).T
        return Chances(before.belief, truth, truth)

    return read
