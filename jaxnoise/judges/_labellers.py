"""Several labellers' votes in an audit: as a reading of each example, and each one's accuracy."""

import numpy as np
import scipy.sparse

from jaxnoise.data._internal import Votes
from jaxnoise.estimates._internal import positions_of
from jaxnoise.judges._blend import Blend
from jaxnoise.judges._findings import Annotators
from jaxnoise.judges._posterior import BELIEF_SHARE, Chances, Reading
from jaxnoise.judges._range import share_wrong, wilson
from jaxnoise.judges._votes import combine_votes

_MOST_WEIGHED = 12  # Checks cannot settle a weight for each member of a crowd.
_SURE = 0.9


def voted(votes: Votes, blend: Blend, known: np.ndarray) -> Reading:
    belief = blend.read(np.arange(len(known)))[0]
    truth = combine_votes(votes, len(known), len(belief), belief.T, known).T
    lesson = truth + BELIEF_SHARE * (belief - truth)
    return lambda rows: Chances(belief[:, rows], truth[:, rows].astype(float), lesson[:, rows])


def votes_by_labeller(votes: Votes | None, shape: tuple[int, int]) -> list[scipy.sparse.csr_array]:
    """``[N, K]`` for each labeller, with a 1 for each vote."""
    if votes is None or len(names := np.unique(votes.annotator)) > _MOST_WEIGHED:
        return []
    return [_tally(votes, votes.annotator == name, shape) for name in names]


def _tally(votes: Votes, counted: np.ndarray, shape: tuple[int, int]) -> scipy.sparse.csr_array:
    entries = counted.astype(np.float32), (votes.example, votes.label)
    return scipy.sparse.csr_array(entries, shape)


def labellers_of(votes: Votes, truth: scipy.sparse.csr_array, checked: np.ndarray) -> Annotators:
    """``checked`` is the right label of each example of the random sample, or -1."""
    example, label = votes.example, votes.label
    best = truth.argmax(1)[example]
    backing = _tally(votes, np.ones(len(label), bool), truth.shape)[example, best]
    outvoted = (label != best) & (backing > 1) & (truth[example, best] > _SURE)
    right, answer = truth[example, label], checked[example]
    names, voter, counts = np.unique(votes.annotator, return_inverse=True, return_counts=True)
    table = []
    for own in positions_of(voter):
        # The others may share a mistake, so only half of such votes are taken as proved wrong.
        floor = wilson(float(outvoted[own].mean()), len(own))[0] / 2
        asked = own[answer[own] >= 0]
        rate, (low, high) = share_wrong(1 - right[own].mean(), floor, label[asked] != answer[asked])
        table.append((1 - rate, round(1 - high, 2), round(1 - low, 2)))
    figures = np.array(table, float)
    order = np.argsort(figures[:, 0], kind="stable")
    return Annotators(names[order], counts[order], *figures[order].T)
