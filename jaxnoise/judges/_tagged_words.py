"""The labelling in which each example is a word, whose tag must fit those beside it."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from jaxnoise.data import Dataset
from jaxnoise.data._internal import Chains, Words, numbered
from jaxnoise.estimates._internal import chunks, one_hot
from jaxnoise.judges._blend import Blend
from jaxnoise.judges._findings import Findings
from jaxnoise.judges._labelling import Context, Verdict
from jaxnoise.judges._one_label import OneLabel
from jaxnoise.judges._panel import Opinion, Targets

_FORCED = 1e3  # A log probability that outweighs those of a whole span.


class TaggedWords(OneLabel):
    @property
    def _words(self) -> Words:
        assert self.train.words is not None
        return self.train.words

    @functools.cached_property
    def _chains(self) -> Chains:
        return Chains(self._words, self.train.schema)

    @property
    def checked_together(self) -> np.ndarray:
        return self._words.sentence

    def _blend(self, opinions: Sequence[Opinion], context: Context) -> Blend:
        if context.groups is not None:
            opinions = [*opinions, same_word(self._words, self.targets, context.groups)]
        blend = super()._blend(opinions, context)
        rows = np.arange(len(self.train))
        parts = [blend.read(rows[part]) for part in chunks(len(rows), 8 * self.train.num_classes)]
        belief, posterior = (
            self._chains.chances(np.hstack(t).T).T for t in zip(*parts, strict=True)
        )
        return blend.reading(lambda rows: (belief[:, rows], posterior[:, rows]))

    def findings(self, verdict: Verdict, no_class: np.ndarray | float = 0.0) -> Findings:
        """A sentence's suggestions are one valid sequence, which mends what is likely wrong."""
        found, labels = super().findings(verdict), self.labels
        sentence, rows = self._words.sentence, np.arange(len(labels))
        highest = np.zeros(sentence.max() + 1)
        np.maximum.at(highest, sentence, found.score)
        changed = (found.flag == "likely") | (
            (found.flag != "") & (found.score == highest[sentence])
        )
        scores = np.log(verdict.truth.toarray() + 1e-9)
        # A word that is not to change keeps its tag, if the sequence allows.
        scores[rows, labels] = np.where(changed, -_FORCED, np.where(self.known, 3 * _FORCED, 0))
        best = self._chains.best(scores)
        flag = np.where((found.flag == "") & (best != labels) & ~self.known, "review", found.flag)
        return dataclasses.replace(found, suggested=np.asarray(found.classes)[best], flag=flag)


def same_word(words: Words, targets: Targets, groups: np.ndarray) -> Opinion:
    """How the word was tagged in other sentences or documents."""
    word = numbered(words.texts)
    here = np.unique(word.astype(np.int64) * (groups.max() + 1) + groups, return_inverse=True)[1]
    everywhere, own = ((one_hot(x, x.max() + 1).T @ targets.matrix).tocsr() for x in (word, here))
    usual = (targets.matrix.sum(0) + 1) / len(word)

    def scores(rows: np.ndarray) -> np.ndarray:
        counts = (everywhere[word[rows]] - own[here[rows]]).toarray() + usual
        return np.log(counts / counts.sum(1, keepdims=True))

    return Opinion("same word", scores)


def first_copies(train: Dataset, test: Dataset | None) -> tuple[np.ndarray, np.ndarray]:
    """For each word of both sets: the first training word at its place in an equal sentence."""

    def places(dataset: Dataset | None) -> list[tuple[int, int]]:
        if dataset is None or (words := dataset.words) is None:
            return []
        same = [sentences.setdefault(sentence, len(sentences)) for sentence in words.sentences]
        return list(
            zip(np.array(same)[words.sentence].tolist(), words.position.tolist(), strict=True)
        )

    sentences: dict[tuple[str, ...], int] = {}
    first: dict[tuple[int, int], int] = {}
    group = np.array([first.setdefault(place, row) for row, place in enumerate(places(train))])
    return group, np.array([first.get(place, -1) for place in places(test)], int)
