"""A text's very words, beside its meaning. An encoder misses small words, emoji and languages."""

import dataclasses
from typing import Any, cast

import numpy as np

from jaxnoise.estimates._internal import (
    GAUSSIAN_PENALTY,
    HeldOutRidge,
    gaussian_kernel,
    linear_kernel,
    one_hot,
)
from jaxnoise.features._rule import Cells, Rule, rounded
from jaxnoise.models._internal import TextEncoder, load_encoder, missing_letters, spelling

WIDEST, NARROWEST = 16_384, 512
_MOST_VALUES = 2**25  # Longer tables get fewer inputs, down to the narrowest.
_SAMPLED = 2000
_SHARES = (1 / 3, 2 / 3, 0.9)  # Of the spread of a table's texts, that their wording may have.
_LEAST_GAIN = 0.02  # As a share of what the meaning alone tells of held-out labels.
_UNITS: tuple[dict[str, Any], ...] = (
    {"analyzer": "char", "ngram_range": (3, 5)},
    {"token_pattern": r"\w+|[^\w\s]", "ngram_range": (1, 2)},
)


@dataclasses.dataclass(frozen=True)
class Wording(Rule):
    """Words, pairs of words and runs of letters, hashed to ``length`` inputs.

    They are those of the text as the encoder's tokens spell it, with the ``letters`` that the
    encoder lacks. So an exported model needs only token ids: ``runs/_export/_wording.py`` repeats
    these steps.
    """

    kind = "wording"
    length: int
    weight: float = 1.0
    letters: str = ""

    @property
    def width(self) -> int:
        return self.length

    def apply(self, cells: Cells) -> np.ndarray:
        return self.of(self.spelt(cells.texts, cells))

    def spelt(self, texts: list[str], cells: Cells) -> list[str]:
        return spelling(_reader(cells), self.letters).of(texts)

    def of(self, texts: list[str]) -> np.ndarray:
        from sklearn.feature_extraction.text import HashingVectorizer
        from sklearn.preprocessing import normalize

        total: Any = 0
        for units in _UNITS:
            hasher = HashingVectorizer(n_features=self.length, lowercase=False, norm=None, **units)
            counts = hasher.transform(texts).astype(np.float32)
            counts.data = np.sign(counts.data) * np.log1p(np.abs(counts.data))
            total = total + normalize(counts)
        return (total * np.float32(self.weight)).toarray()


def _reader(cells: Cells) -> TextEncoder:
    return cast(TextEncoder, load_encoder(str(cells.job.backbone)))


def fit_wording(
    columns: list[Cells], meanings: np.ndarray, labels: np.ndarray | None
) -> list[Rule]:
    """Rules for these columns, if their wording predicts held-out labels that ``meanings`` miss."""
    if not columns or labels is None:
        return []
    length = np.clip(_MOST_VALUES // len(labels), NARROWEST, WIDEST) // len(columns)
    letters = missing_letters(_reader(columns[0]), [t for cells in columns for t in cells.texts])
    rules = [Wording(c.name, max(int(length), NARROWEST), letters=letters) for c in columns]
    # Of equal texts only one, or each would predict the other by its wording.
    first = {texts: row for row, texts in enumerate(zip(*(c.folded for c in columns), strict=True))}
    rows = np.random.default_rng(0).permutation(list(first.values()))[:_SAMPLED]
    pairs = zip(rules, columns, strict=True)
    counted = np.hstack(
        [rule.of(rule.spelt([c.texts[row] for row in rows], c)) for rule, c in pairs]
    )
    (by_meaning, meaning_unit), (by_words, word_unit) = map(
        linear_kernel, (meanings[rows], counted)
    )
    present, sampled = np.unique(labels[rows], return_inverse=True)
    targets = one_hot(sampled, len(present)).toarray()
    skills = [
        HeldOutRidge(by_meaning + share * (by_words - by_meaning)).skill(targets)
        for share in _SHARES
    ]
    # Without wording, a network is not limited to a linear model of the meaning.
    rivals = (
        HeldOutRidge(by_meaning),
        HeldOutRidge(gaussian_kernel(by_meaning), None, GAUSSIAN_PENALTY),
    )
    without = max(rival.skill(targets) for rival in rivals)
    if max(skills) < without * (1 + _LEAST_GAIN) + 2 / len(rows):
        return []
    share = _SHARES[int(np.argmax(skills))]
    weight = rounded(np.sqrt(share / (1 - share) * meaning_unit / word_unit))
    return [dataclasses.replace(rule, weight=weight) for rule in rules]
