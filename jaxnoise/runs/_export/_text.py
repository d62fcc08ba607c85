"""The part of a graph that goes from token ids to probabilities."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxnoise.features._internal import EMBEDDING_LENGTH, TextReading
from jaxnoise.models._internal import FILLER, Spelling, TextEncoder, unit_length
from jaxnoise.runs._export._graph import Graph, Value
from jaxnoise.runs._export._served import Function
from jaxnoise.runs._export._trace import traced
from jaxnoise.runs._export._wording import wording_of

TOKEN_INPUTS = ("input_ids", "attention_mask")


def for_each_text(graph: Graph, classify: Callable[[Value], Value], shape: list[Any]) -> Value:
    """Adds the graph's inputs. ``classify`` gets one text's tokens, and gives this ``shape``.

    Texts go through one by one, so that none is padded, and each may have its own windows.
    """
    batch = [graph.input(name, np.int64, ["batch", "tokens"]) for name in TOKEN_INPUTS]
    body = graph.inner()
    ids, mask = (body.input(f"one_{name}", np.int64, ["tokens"]) for name in TOKEN_INPUTS)
    body.output("one_result", classify(ids.where(mask > 0)), shape)
    return graph.Scan(*batch, body=body.finished(), num_scan_inputs=len(batch))


def classified(
    ids: Value, reading: TextReading, encoder: TextEncoder, spelling: Spelling, model: Function
) -> Value:
    """``model`` of the inputs that the run makes of one text, ``[K]``."""
    graph, words = ids.graph, ids[1:-1]
    wording = reading.wording
    read = _as_the_encoder_reads(words, spelling) if wording and wording.letters else words
    if not reading.is_whole:
        read = read[: (reading.length or encoder.max_tokens) - 2]
    windows = _windows(ids[:1], read, ids[-1:], encoder.max_tokens - 2).astype(np.int32)
    limit = [f"length <= {encoder.max_tokens}"]
    shape = jax.export.symbolic_shape("windows, length", constraints=limit)
    if reading.length:
        return graph.Squeeze(traced(model, windows, (1, shape[1]), np.int32), [0])

    def meaning(tokens: jax.Array) -> jax.Array:
        each: Any = encoder.trainable("float32").apply(
            {"params": encoder.trainable_params()}, tokens
        )
        return EMBEDDING_LENGTH * unit_length(each.sum(0))

    inputs, width = traced(meaning, windows, shape, np.int32), encoder.width
    if wording:
        inputs = graph.Concat(inputs, wording_of(words, spelling.pieces, wording), axis=0)
        width += wording.length
    return traced(lambda row: model(row[None])[0], inputs, (width,), np.float32)


def _as_the_encoder_reads(tokens: Value, spelling: Spelling) -> Value:
    """One unknown token for each word, or else each run of letters, that the encoder lacks."""
    graph = tokens.graph
    is_unknown = (tokens >= spelling.known) | tokens.equals(spelling.unknown)
    if spelling.prefix:
        starts = graph.Gather(np.array([piece[:1] == " " for piece in spelling.pieces]), tokens)
    else:
        starts = ~(is_unknown & is_unknown.previous(False))
    group = graph.CumSum(starts.astype(np.int64), 0) - 1
    unknowns = graph.ScatterElements(
        tokens * 0, group, is_unknown.astype(np.int64), reduction="add"
    )
    is_lost = graph.Gather(unknowns, group) > 0
    return graph.Where(is_lost, spelling.unknown, tokens).where(starts | ~is_lost)


def _windows(start: Value, tokens: Value, end: Value, room: int) -> Value:
    """As ``features``' ``in_windows`` cuts them: ``[windows, length]``, padded with FILLER."""
    graph = tokens.graph
    count = graph.Max((tokens.size + (room - 1)) // room, 1)
    size = (tokens.size + count - 1) // count
    place = graph.Range(0, size + 2, 1)
    first = graph.Unsqueeze(graph.Range(0, count, 1) * size, [1])
    last = graph.Min(size, tokens.size - first) + 1
    marked = graph.Concat(start, tokens, end, axis=0)
    rows = graph.Gather(marked, graph.Min(first + place, tokens.size + 1))
    rows = graph.Where(place.equals(0), start, graph.Where(place.equals(last), end, rows))
    return graph.Where(place > last, FILLER, rows)
