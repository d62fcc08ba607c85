"""Texts as counts of their words and of pieces of words, which needs no pretrained network.

Each word and piece is hashed to one of a fixed number of inputs, so no vocabulary is stored.
Stored runs rely on the hash: it must never change.
"""

import collections
import math
import re
import zlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy import sparse

COMMON_WORDS = 200
# In bytes of UTF-8. That is one or two characters of Chinese, which has no spaces between words.
PIECE_SIZES = (3, 4, 5, 6)
_TEXTS_AT_ONCE = 2000
_WORD = re.compile(r"[^\s!-/:-@\[-`{-~\u2010-\u2027\u3001\u3002]+|[!?$%]")


def common_words(texts: Sequence[str]) -> dict[str, float]:
    """A weight below 1 for each of the commonest words: its inverse document frequency."""
    sample = texts[:: 1 + len(texts) // 20_000]
    counts = collections.Counter(word for text in sample for word in set(_WORD.findall(text)))
    common = sorted(counts, key=lambda word: (-counts[word], word))[:COMMON_WORDS]

    def rarity(word: str) -> float:
        return 1 + math.log(len(sample) / counts[word])

    weights = {word: round(rarity(word) / rarity(common[-1]), 2) for word in common}
    return {word: weight for word, weight in weights.items() if weight < 1}


def ngrams(texts: Sequence[str], width: int, weights: Mapping[str, float]) -> np.ndarray:
    """float32 ``[len(texts), width]``, with rows of length 1, or 0 for a text without words."""
    from scipy import sparse

    features = np.zeros((len(texts), width), np.float32)
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        part = texts[start : start + _TEXTS_AT_ONCE]
        words: dict[str, int] = {}
        rows, columns, values = [], [], []
        for row, text in enumerate(part):
            for word, count in collections.Counter(_WORD.findall(text)).items():
                rows.append(row)
                columns.append(words.setdefault(word, len(words)))
                values.append((1 + math.log(count)) * weights.get(word, 1.0))
        if words:
            uses = sparse.csr_array((values, (rows, columns)), (len(part), len(words)))
            sums = (uses @ _word_vectors(list(words), width)).toarray()
            lengths = np.linalg.norm(sums, axis=1, keepdims=True)
            features[start : start + len(part)] = sums / np.maximum(lengths, 1e-9)
    return features


def _word_vectors(words: list[str], width: int) -> "sparse.csr_array":
    """A row for each word: the word itself, and its pieces, which "refund" and "refunds" share."""
    from scipy import sparse

    spelled = [f" {word} ".encode(errors="replace") for word in words]
    letters = np.frombuffer(b"".join(spelled), np.uint8).astype(np.uint64)
    owner = np.repeat(np.arange(len(words)), list(map(len, spelled)))
    keys, rows, pieces = [], [], letters
    for size in range(2, max(PIECE_SIZES) + 1):
        pieces = pieces[:-1] << np.uint64(8) | letters[size - 1 :]
        if size in PIECE_SIZES:
            within_a_word = owner[: len(pieces)] == owner[size - 1 :]
            keys.append(pieces[within_a_word])
            rows.append(owner[: len(pieces)][within_a_word])
    row = np.concatenate(rows)
    # A long word counts for a little more than a short one, not for as much more as it has pieces.
    values = np.concatenate([np.bincount(row)[row] ** -0.4, np.full(len(words), 0.5)])
    row = np.concatenate([row, np.arange(len(words))])
    hashes = _mixed(np.concatenate([*keys, np.array(list(map(zlib.crc32, spelled)), np.uint64)]))
    # With random signs, the pieces that share an input cancel out on average.
    signs = np.where(hashes >> np.uint64(63), -1, 1)
    column = (hashes % np.uint64(width)).astype(np.int64)
    return sparse.csr_array((values * signs, (row, column)), (len(words), width))


def _mixed(keys: np.ndarray) -> np.ndarray:
    """The output function of the SplitMix64 generator: each bit depends on all of the key's."""
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ keys >> np.uint64(31)
