"""Columns of free text: a pretrained encoder's embedding, or counts of words and their pieces."""

import dataclasses
import unicodedata
from typing import Self, cast

import numpy as np

from jaxnoise._messages import counted
from jaxnoise.features._category_rule import FEW_VALUES, MOST_CATEGORIES, has_too_many_values
from jaxnoise.features._embed import embed_texts
from jaxnoise.features._identifiers import holds_codes
from jaxnoise.features._language import foreign_share
from jaxnoise.features._ngrams import common_words, ngrams
from jaxnoise.features._rule import EMBEDDING_LENGTH, Cells, Rule, Topic
from jaxnoise.models._internal import TextEncoder, load_encoder

NGRAM_WIDTH = 1024
MOST_NGRAM_VALUES = 2**28  # 1 GiB. Longer tables get fewer inputs, down to a quarter.
WORDS_IN_A_PHRASE, WORDS_IN_A_SENTENCE = 3, 6
UNREADABLE_SHARE = 0.05  # From this share of texts, another encoder is worth suggesting.
MISSED_SHARE = 0.3  # With this share of texts cut or unreadable, n-grams join the embedding.
_TEXT_HEADERS = {"text", "sentence", "message", "review", "comment", "body", "query", "question"}

CUT = Topic("the encoder reads only the start of long texts in {}")
UNREADABLE = Topic(
    "the encoder cannot read the language of the texts in {}; train with --encoder multilingual"
)


def is_free_text(cells: Cells) -> bool:
    """Whether a column that holds no numbers or dates is better read than taken as categories."""
    if has_too_many_values(cells):
        return not holds_codes(cells)
    distinct, words = len(cells.counts), _mean_words(cells)
    if distinct > MOST_CATEGORIES or _TEXT_HEADERS.intersection(cells.header_words[-1:]):
        return words >= WORDS_IN_A_PHRASE
    return words >= WORDS_IN_A_SENTENCE and distinct > min(FEW_VALUES, cells.counts.total() / 2)


def _mean_words(cells: Cells) -> float:
    sample = list(cells.counts)[:MOST_CATEGORIES]
    joined = " ".join(text[:200] for text in sample)
    # Chinese and Japanese have no spaces, and about two of their wide characters to a word.
    wide = sum(unicodedata.east_asian_width(letter) == "W" for letter in joined)
    return (len(joined.split()) + wide / 2) / len(sample)


@dataclasses.dataclass(frozen=True)
class Text(Rule):
    """The embedding by the schema's backbone, which has ``length`` numbers."""

    kind = "text"
    length: int

    @property
    def width(self) -> int:
        return self.length

    def apply(self, cells: Cells) -> np.ndarray:
        job = cells.job
        if not job.training:  # For the training set, fit_text has.
            _note_what_is_missed(cells)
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
    """The embedding. N-grams stand in without an encoder, and join one that misses much."""
    if cells.job.backbone is None:
        return [Ngrams.fit(cells)]
    embedding = Text(cells.name, load_encoder(cells.job.backbone).width)
    missed = _note_what_is_missed(cells)
    return [embedding, Ngrams.fit(cells)] if missed >= MISSED_SHARE else [embedding]


def _note_what_is_missed(cells: Cells) -> float:
    """Returns the share of the texts that the encoder cuts or cannot read."""
    encoder = cast(TextEncoder, load_encoder(str(cells.job.backbone)))
    counts = encoder.count(cells.texts)
    unreadable = counts.unreadable_share
    if encoder.name == "minilm":
        unreadable = max(unreadable, foreign_share(cells.folded))
    if counts.cut:
        cells.note(CUT, f"{counted(counts.cut, 'text')} cut to {encoder.max_tokens} tokens")
    if unreadable >= UNREADABLE_SHARE and encoder.name != "multilingual":
        cells.note(UNREADABLE, f"about {unreadable:.0%} of them")
    return max(counts.cut / len(cells.raw), unreadable)
