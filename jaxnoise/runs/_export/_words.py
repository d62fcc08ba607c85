"""The part of a graph that tags the words of one sentence, from a row of token ids for each."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise.data import Schema
from jaxnoise.data._internal import may_follow
from jaxnoise.models._internal import FILLER, WordEncoder
from jaxnoise.runs._export._graph import Graph, Value
from jaxnoise.runs._export._trace import traced


def word_features(ids: Value, mask: Value, encoder: WordEncoder) -> Value:
    """``[words, width]``, with the windows that ``WordEncoder`` cuts from a long sentence."""
    graph, room, (first_mark, last_mark) = ids.graph, encoder.room, encoder.marks
    rank, length = graph.CumSum(mask, 1), graph.ReduceSum(mask, [1])
    # Without the two marks, but a word with no pieces is read as the end mark.
    counts = graph.Min(graph.Max(length - 2, 1), encoder.most_pieces)
    is_kept = graph.Reshape((mask > 0) & (rank > 1) & (rank <= counts + 1), [-1])
    pieces = graph.Reshape(ids, [-1]).where(is_kept)
    numbers = graph.Range(0, counts.size, 1)
    word = graph.Reshape(graph.Unsqueeze(numbers, [1]) + 0 * ids, [-1]).where(is_kept)

    step = graph.Where(pieces.size <= room, room, room // 2)
    part = graph.CumSum(graph.Squeeze(counts, [1]), 0, exclusive=1) // step
    starts = graph.Range(0, graph.ReduceMax(part, keepdims=0) + 1, 1) * step - room // 4
    starts = graph.Unsqueeze(graph.Max(graph.Min(starts, pieces.size - room), 0), [1])
    seen = starts + graph.Range(0, graph.Min(pieces.size, room), 1)
    first_word = graph.Gather(word, starts)

    def marked(rows: Value, first: int, last: int) -> Value:
        return graph.Concat(0 * starts + first, rows, 0 * starts + last, axis=1)

    tokens = marked(graph.Gather(pieces, seen), first_mark, last_mark)
    owners = marked(graph.Gather(word, seen) - first_word, FILLER, FILLER)
    both = graph.Concat(graph.Unsqueeze(tokens, [0]), graph.Unsqueeze(owners, [0]), axis=0)
    variables, table = encoder.variables, encoder.word_vectors

    def in_each_window(both: jax.Array) -> Any:
        tokens, owners = both
        positions, vectors = jnp.arange(tokens.shape[1])[None], jnp.take(table, tokens, axis=0)
        return encoder.network.apply(variables, vectors, positions, 0 * tokens, owners)

    shape = (2, *jax.export.symbolic_shape("windows, length"))
    each = traced(in_each_window, both.astype(np.int32), shape, np.int32)
    places = graph.Unsqueeze(numbers, [1]) - graph.Gather(first_word, part)
    return graph.GatherND(each, graph.Concat(graph.Unsqueeze(part, [1]), places, axis=1))


def best_valid_tags(probabilities: Value, schema: Schema) -> Value:
    """As ``Chains.best`` finds them. One further tag stands for the sentence's two ends."""
    graph, end = probabilities.graph, len(schema.classes)
    allowed = may_follow(schema.class_names or schema.classes, schema.scheme)
    barred = np.where(allowed, 0, -np.inf).astype(np.float32)
    scores = graph.Pad(graph.Log(probabilities + 1e-30), [0, 0, 0, 1], -np.inf)

    def forward(body: Graph, before: Value, score: Value) -> Value:
        return score + body.ReduceMax(body.Unsqueeze(before, [1]) + barred, [0], keepdims=0)

    def backward(body: Graph, after: Value, total: Value) -> Value:
        return body.ArgMax(total + body.Gather(barred, after, axis=1), keepdims=0)

    start = np.where(np.arange(end + 1) == end, 0, -np.inf).astype(np.float32)
    totals = graph.accumulated(forward, start, scores)
    return graph.accumulated(backward, np.asarray(end, np.int64), totals, backwards=True)
