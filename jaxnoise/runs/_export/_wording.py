"""The inputs of ``features``' ``Wording``, worked out in the graph from one text's token ids."""

import re
from collections.abc import Sequence

import numpy as np

from jaxnoise.features._internal import Wording
from jaxnoise.runs._export._graph import Value

_HALVINGS = 14  # They join words of up to 16,384 letters.


def wording_of(tokens: Value, pieces: Sequence[str], rule: Wording) -> Value:
    """``[rule.length]``. ``pieces`` is what each token spells."""
    graph = tokens.graph
    alphabet = sorted({" ", *"".join(pieces)})
    numbers = {letter: number for number, letter in enumerate(alphabet)}
    table = np.full((len(pieces), max(map(len, pieces))), -1, np.int32)
    for row, piece in zip(table, pieces, strict=True):
        row[: len(piece)] = [numbers[letter] for letter in piece]
    spelt = graph.Reshape(graph.Gather(table, tokens), [-1]).astype(np.int64)
    spelt = spelt.where(spelt >= 0)
    is_space = spelt.equals(numbers[" "])
    spelt = spelt.where(~(is_space & is_space.previous(False)))

    letters = graph.Gather(np.array(alphabet, object), spelt)
    runs = [letters]
    for length in range(1, 5):
        runs.append(graph.StringConcat(runs[-1][:-1], letters[length:]))
    is_wordlike = np.array([bool(re.match(r"\w", letter)) for letter in alphabet])
    words = _words(letters, graph.Gather(is_wordlike, spelt), ~spelt.equals(numbers[" "]))
    pairs = graph.StringConcat(graph.StringConcat(words[:-1], np.array([" "], object)), words[1:])
    return (_hashed(runs[2:], rule.length) + _hashed([words, pairs], rule.length)) * rule.weight


def _words(letters: Value, is_wordlike: Value, is_visible: Value) -> Value:
    """Each run of wordlike letters, and each other sign alone."""
    graph = letters.graph
    word = graph.CumSum((~(is_wordlike & is_wordlike.previous(False))).astype(np.int64), 0)
    parts, word = letters.where(is_visible), word.where(is_visible)
    # ONNX joins only two strings at a time, so the parts of each word pair up until one is left.
    for _ in range(_HALVINGS):
        places = graph.Range(0, word.size, 1)
        starts = ~word.equals(word.previous(-1))
        first = graph.Gather(places.where(starts), graph.CumSum(starts.astype(np.int64), 0) - 1)
        leads = ((places - first) % 2).equals(0)
        partner = graph.Where(word.equals(word.following(-1)), parts.following(""), [""])
        parts, word = graph.StringConcat(parts, partner).where(leads), word.where(leads)
    return parts


def _hashed(units: list[Value], length: int) -> Value:
    """As scikit-learn's ``HashingVectorizer`` counts them, then damped and of unit length."""
    graph = units[0].graph
    every = graph.Concat(*units, axis=0)
    codes = graph.MurmurHash3(every, positive=0, domain="com.microsoft").astype(np.int64)
    zeros, signs = np.zeros(length, np.float32), graph.Where(codes < 0, -1.0, 1.0)
    counts = graph.ScatterElements(zeros, graph.Abs(codes) % length, signs, reduction="add")
    damped = graph.Sign(counts) * graph.Log(graph.Abs(counts) + 1.0)
    return damped / graph.Max(graph.ReduceL2(damped), 1e-12)
