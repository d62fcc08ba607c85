"""Columns of free text: a pretrained encoder's embedding, or counts of words and their pieces."""

import dataclasses
import unicodedata
from typing import Self, cast

import numpy as np

from jaxnoise._messages import counted
from jaxnoise.features._category_rule import FEW_VALUES, MOST_CATEGORIES, has_too_many_values
from jaxnoise.features._embed import embed_texts, embed_whole_texts
from jaxnoise.features._identifiers import holds_codes
from jaxnoise.features._ngrams import common_words, ngrams
from jaxnoise.features._rule import EMBEDDING_LENGTH, Cells, Rule, Topic
from jaxnoise.models._internal import TextEncoder, load_encoder

NGRAM_WIDTH = 1024
MOST_NGRAM_VALUES = 2**28  # 1 GiB. Longer tables get fewer inputs, down to a quarter.
WORDS_IN_A_PHRASE, WORDS_IN_A_SENTENCE = 3, 6
_TEXT_HEADERS = {"text", "sentence", "message", "review", "comment", "body", "query", "question"}

CUT = Topic("the encoder reads only the start of long texts in {}")


def is_free_text(cells: Cells) -> bool:
    """Whether a column that holds no numbers or dates is better read than taken as categories."""
    if has_too_many_values(cells):
        return not holds_codes(cells)
    distinct, words = len(cells.counts), _mean_words(cells)
    if distinct > MOST_CATEGORIES or _TEXT_HEADERS.intersection(cells.header_words[-1:]):
        return words >= WORDS_IN_A_PHRASE
    return words >= WORDS_IN_A_SENTENCE and distinct > min(FEW_VALUES, cells.counts.total() / 2)


def has_phrases(cells: Cells) -> bool:
    return _mean_words(cells) >= WORDS_IN_A_PHRASE


def _mean_words(cells: Cells) -> float:
    sample = list(cells.counts)[:MOST_CATEGORIES]
    joined = " ".join(text[:200] for text in sample)
    # Chinese and Japanese have no spaces, and about two of their wide characters to a word.
    wide = sum(unicodedata.east_asian_width(letter) == "W" for letter in joined)
    return (len(joined.split()) + wide / 2) / len(sample)


@dataclasses.dataclass(frozen=True)
class Text(Rule):
    """The embedding by the schema's backbone, which has ``length`` numbers.

    Unless ``whole``, as in older runs, it is of the start of a long text.
    """

    kind = "text"
    length: int
    whole: bool = False

    @property
    def width(self) -> int:
        return self.length

    def apply(self, cells: Cells) -> np.ndarray:
        job = cells.job
        if self.whole:
            return EMBEDDING_LENGTH * embed_whole_texts(cells.texts, str(job.backbone), job)
        encoder = cast(TextEncoder, load_encoder(str(job.backbone)))
        if cut := encoder.count(cells.texts).cut:
            cells.note(CUT, f"{counted(cut, 'text')} cut to {encoder.max_tokens} tokens")
        return EMBEDDING_LENGTH * embed_texts(cells.texts, str(job.backbone), job)


@dataclasses.dataclass(frozen=True)
class Ngrams(Rule):
    """Words and pieces of words, hashed to ``length`` inputs. ``common`` words weigh less."""

    kind = "ngrams"
    length: int
    common: dict[str, float]

    @classmethod
    def fit(cls, cells: Cells) -> Self:
        length = np.clip(MOST_NGRAM_VALUES // len(cells.raw), NGRAM_WIDTH // 4, NGRAM_WIDTH)
        return cls(cells.name, int(length), common_words(cells.folded))

    @property
    def width(self) -> int:
        return self.length

    def apply(self, cells: Cells) -> np.ndarray:
        features = ngrams(cells.folded, self.length, self.common)
        features *= EMBEDDING_LENGTH
        return features


def fit_text(cells: Cells) -> list[Rule]:
    """The embedding. N-grams stand in without an encoder."""
    if cells.job.backbone is None:
        return [Ngrams.fit(cells)]
    return [Text(cells.name, load_encoder(cells.job.backbone).width, whole=True)]
