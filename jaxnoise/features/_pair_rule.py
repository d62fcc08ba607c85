"""Comparing two texts of a row, for labels such as "these ask the same" or "this follows"."""

import dataclasses
import itertools
from collections.abc import Mapping

import numpy as np

from jaxnoise.features._rule import EMBEDDING_LENGTH, Rule
from jaxnoise.features._trial import Trial

MOST_COMPARED = 3  # Columns. Each pair of them costs a trial.


@dataclasses.dataclass(frozen=True)
class Pair(Rule):
    """Inputs that are made from those of two columns of text, this one and ``other``."""

    other: str
    length: int
    weight: float = 1.0

    @property
    def width(self) -> int:
        return self.length

    def compare(self, texts: Mapping[str, np.ndarray]) -> np.ndarray:
        """The inputs, from those of each column of text."""
        return self.weight * self._of(texts[self.name], texts[self.other])

    def _of(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class Likeness(Pair):
    """The cosine of the two."""

    kind = "likeness"

    def _of(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.einsum("nd,nd->n", first, second)[:, None] / EMBEDDING_LENGTH**2


class Difference(Pair):
    """How far apart the two are in each of their inputs."""

    kind = "difference"

    def _of(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.abs(first - second)


def fit_pairs(texts: Mapping[str, np.ndarray], inputs: np.ndarray, trial: Trial) -> list[Rule]:
    """The comparisons that held-out labels gain by. All arrays are of the trial's rows."""
    rules: list[Rule] = []
    for name, other in itertools.combinations(list(texts)[:MOST_COMPARED], 2):
        for rule in (Likeness(name, other, 1), Difference(name, other, texts[name].shape[1])):
            if weight := trial.weight(inputs, compared := rule.compare(texts)):
                rules.append(dataclasses.replace(rule, weight=weight))
                inputs = np.hstack([inputs, weight * compared])
    return rules
