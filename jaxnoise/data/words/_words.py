"""Where each example stands, if the examples are words."""

import dataclasses

import numpy as np


@dataclasses.dataclass(frozen=True, eq=False)
class Words:
    """Taking some of the words leaves their sentences whole.

    Attributes:
        sentences: The words of each.
        sentence: ``[N]``: each example's sentence.
        position: ``[N]``: its place there.
        column: The column with the lists of tags, if they come from a table.
    """

    sentences: list[tuple[str, ...]]
    sentence: np.ndarray
    position: np.ndarray
    column: str | None = None

    @classmethod
    def of(cls, sentences: list[tuple[str, ...]]) -> "Words":
        lengths = np.array(list(map(len, sentences)), np.int64)
        sentence = np.repeat(np.arange(len(lengths)), lengths)
        starts = lengths.cumsum() - lengths
        return cls(sentences, sentence, np.arange(len(sentence)) - starts[sentence])

    def __len__(self) -> int:
        return len(self.sentence)

    def take(self, rows: np.ndarray, axis: int = 0) -> "Words":
        return Words(self.sentences, self.sentence[rows], self.position[rows], self.column)

    @property
    def ids(self) -> np.ndarray:
        pairs = zip(self.sentence.tolist(), self.position.tolist(), strict=True)
        return np.array([f"{sentence}#{position}" for sentence, position in pairs])

    @property
    def texts(self) -> list[str]:
        pairs = zip(self.sentence.tolist(), self.position.tolist(), strict=True)
        return [self.sentences[sentence][position] for sentence, position in pairs]

    @property
    def follows(self) -> np.ndarray:
        """``[N]``: whether the example before is the word before, in the same sentence."""
        same = np.diff(self.sentence, prepend=-1) == 0
        return same & (np.diff(self.position, prepend=-1) == 1)
