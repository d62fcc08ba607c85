"""The rows whose answers would teach most."""

from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse

from jaxnoise.judges._similarity import Similarity

OFFERED = 100
_CANDIDATES = 2000


def next_checks(similarity: Similarity, truth: Any, known: np.ndarray) -> np.ndarray:
    """Row numbers, best first: those in doubt that are like many others in doubt, and not alike.

    Each is the one whose answer most lowers the variance of a Gaussian process over the doubtful
    rows, given the answers so far and the rows that were picked before it.
    """
    rows = similarity.rows
    checked, places = (
        np.flatnonzero(known[rows]),
        np.flatnonzero(~known[rows])[:_CANDIDATES],
    )
    chances = scipy.sparse.csr_array(truth[rows[places]]).toarray()
    # Every class counts alike, so doubt about a rare one counts for more.
    rarity = 1 / (truth.sum(0) + 1)
    doubt = (chances * (1 - chances)) @ (rarity / rarity.max()).astype(np.float32)
    kernel, noise = similarity.kernel, similarity.penalty
    across = kernel[np.ix_(checked, places)]
    seen = kernel[np.ix_(checked, checked)] + noise * np.eye(len(checked), dtype=np.float32)
    covariance = kernel[np.ix_(places, places)]
    if len(checked):
        covariance -= across.T @ scipy.linalg.solve(seen, across, assume_a="pos")
    variance, reach = covariance.diagonal().copy(), np.square(covariance) @ doubt
    # Each pick takes the outer product of one vector from the covariance.
    taken = np.zeros((min(OFFERED, len(places)), len(places)), np.float32)
    picked: list[int] = []
    for vector in taken:
        gain = doubt * reach / (variance + noise)
        gain[picked] = -np.inf
        picked.append(best := int(gain.argmax()))
        new = (covariance[best] - taken[:, best] @ taken) / np.sqrt(variance[best] + noise)
        weighted = doubt * new
        carried = covariance @ weighted - (taken @ weighted) @ taken
        reach += new * (new * (weighted @ new) - 2 * carried)
        variance -= new**2
        vector[:] = new
    return rows[places[picked]]
