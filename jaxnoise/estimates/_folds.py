"""Dividing examples into folds, each with its share of every class."""

import functools

import numpy as np
import scipy.sparse


def assign_folds(labels: np.ndarray, groups: np.ndarray | None, folds: int) -> np.ndarray:
    """Each example's fold, ``[N]``. Examples with the same number in ``groups`` share one."""
    if groups is None or len(np.unique(groups)) == len(labels):
        return np.argsort(np.argsort(labels, kind="stable")) % folds
    group = np.unique(groups, return_inverse=True)[1]
    return _deal_groups(np.array([group, labels], np.int64).tobytes(), folds)[group]


@functools.lru_cache(maxsize=4)  # Every epoch asks again.
def _deal_groups(pairs: bytes, folds: int) -> np.ndarray:
    """From the largest group down, each joins the fold that most lacks its classes."""
    group, labels = np.frombuffer(pairs, np.int64).reshape(2, -1)
    shares = scipy.sparse.csr_array((1 / np.bincount(labels)[labels], (group, labels)))
    sizes = np.bincount(group)
    held, filled = np.zeros((shares.shape[1], folds)), np.zeros(folds)
    fold = np.zeros(len(sizes), int)
    for one in np.argsort(-sizes, kind="stable"):
        entries = slice(*shares.indptr[one : one + 2])
        classes, share = shares.indices[entries], shares.data[entries]
        # Among folds that lack them equally, the smallest.
        fold[one] = best = np.lexsort((filled, (share @ held[classes]).round(15)))[0]
        held[classes, best] += share
        filled[best] += sizes[one]
    return fold
