"""Each word of a sentence as a vector that tells of its context too."""

import re

import numpy as np

from jaxnoise.data._internal import Words
from jaxnoise.features._embed import embed_words
from jaxnoise.features._ngrams import ngrams
from jaxnoise.features._rule import Job

# Without a network: how far from the word each part looks, and its share of the inputs.
_SPELLINGS = ((0, 512), (-1, 160), (1, 160))
_SHAPES = ((0, 64), (-1, 32), (1, 32))


def encode_words(words: Words, job: Job) -> np.ndarray:
    """By the job's network or, with none, by how the word and its neighbours are written."""
    if job.backbone is not None:
        return embed_words(words, job.backbone, job)
    places = list(zip(words.sentence.tolist(), words.position.tolist(), strict=True))
    features = np.empty((len(places), sum(w for _, w in _SPELLINGS + _SHAPES)), np.float32)
    end = 0
    for describe, parts in ((_spelling, _SPELLINGS), (_shape, _SHAPES)):
        for step, width in parts:
            texts = [_word_at(words.sentences[number], at + step) for number, at in places]
            distinct, which = np.unique(np.array(texts, object), return_inverse=True)
            vectors = ngrams(list(map(describe, distinct)), width, {}) / (1 + abs(step))
            features[:, end : (end := end + width)] = vectors[which]
    return features


def _word_at(sentence: tuple[str, ...], position: int) -> str:
    return sentence[position][:100] if 0 <= position < len(sentence) else ""


def _spelling(word: str) -> str:
    """Signs are spelt out, since ``ngrams`` would drop them."""
    return re.sub(r"[\W_]", lambda sign: f"u{ord(sign[0])}", word.casefold()) or "u0"


def _shape(word: str) -> str:
    """``McCoy-2`` is ``AaAap0``."""
    kinds = (
        "A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else "p" for c in word
    )
    return re.sub(r"(.)\1+", r"\1", "".join(kinds)) or "edge"
