"""Tags of which only some may follow each other: their chances, and the best valid sequence."""

import numpy as np

from jaxnoise.data._schema import Schema
from jaxnoise.data.words._tags import may_follow
from jaxnoise.data.words._words import Words
from jaxnoise.estimates._internal import chunks, positions_of


class Chains:
    """The valid tag sequences of some words. Tables are ``[words, K]``."""

    def __init__(self, words: Words, schema: Schema) -> None:
        table = may_follow(schema.class_names or schema.classes, schema.scheme)
        self._is_free, self._allowed = bool(table.all()), table[:-1, :-1]
        lengths = np.array(list(map(len, words.sentences)))[words.sentence]
        self._possible = np.where((words.position == 0)[:, None], table[-1, :-1], True)
        self._possible &= np.where((words.position == lengths - 1)[:, None], table[:-1, -1], True)
        rows = np.arange(len(words))
        depth = rows - np.maximum.accumulate(np.where(words.follows, 0, rows))
        # Every sentence's second word, then every third, and so on, so that they go side by side.
        self._later = positions_of(depth)[1:]

    def chances(self, alone: np.ndarray) -> np.ndarray:
        """From each word's own chances, those given that the whole sequence is valid."""
        if self._is_free:
            return alone
        alone, allowed = (alone + 1e-12) * self._possible, self._allowed.astype(alone.dtype)
        forward, backward = _shares(alone), np.ones_like(alone)
        for rows in self._later:
            forward[rows] = _shares(forward[rows - 1] @ allowed * alone[rows])
        for rows in reversed(self._later):
            backward[rows - 1] = _shares((backward[rows] * alone[rows]) @ allowed.T)
        return _shares(forward * backward)

    def best(self, scores: np.ndarray) -> np.ndarray:
        """The positions of the valid tags with the greatest sum of scores (Viterbi, 1967)."""
        if self._is_free:
            return scores.argmax(1)
        totals = np.where(self._possible, scores.astype(np.float64), -np.inf)
        barred = np.where(self._allowed, 0, -np.inf)
        for rows in self._later:
            for part in chunks(len(rows), barred.size):
                totals[rows[part]] += (totals[rows[part] - 1, :, None] + barred).max(1)
        tags = totals.argmax(1)
        for rows in reversed(self._later):
            tags[rows - 1] = (totals[rows - 1] + barred.T[tags[rows]]).argmax(1)
        return tags


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(1, keepdims=True).clip(1e-300)
