"""A run as an ONNX model that holds its encoder, and says what it takes and gives."""

import json
from pathlib import Path
from typing import Any, NamedTuple, cast

import jax
import numpy as np
import onnxruntime

from jaxnoise import _files
from jaxnoise._errors import InputError
from jaxnoise.data import Schema
from jaxnoise.features._internal import TextReading, text_reading
from jaxnoise.models._internal import TextEncoder, WordEncoder, load_encoder, spelling
from jaxnoise.runs._export._graph import Graph, Value, as_model_file
from jaxnoise.runs._export._served import Function, Served
from jaxnoise.runs._export._text import TOKEN_INPUTS, classified, for_each_text
from jaxnoise.runs._export._trace import traced
from jaxnoise.runs._export._words import best_valid_tags, word_features

TOKENIZER = "tokenizer.json"
MOST_BYTES = 2**31 - 2**26  # Of weights. Protobuf ends at 2 GiB.
TOLERANCE = 0.03  # In probability. A network that was set to bfloat16 is exported in float32.
_TRIAL_TEXTS = ["Where's my new card? It isn't here, señor 🙂", "ok"]


class _Built(NamedTuple):
    result: Value
    takes: str  # In words.
    trial: dict[str, np.ndarray]  # Some inputs, and what the run makes of them.
    expected: Any
    tokenizer: bytes | None = None


def write_onnx(served: Served, path: Path) -> str:
    """Returns what the model takes, in words."""
    schema, graph = served.schema, Graph()
    _refuse_too_large(served)
    reading = text_reading(schema)
    if reading and schema.backbone:
        built = _for_text(graph, served, reading)
    elif "words" in (schema.encoding or {}) and schema.backbone:
        built = _for_words(graph, served)
    else:
        built = _for_arrays(graph, served)
    graph.output("probabilities", built.result, ["batch", len(schema.classes)])
    if schema.kind == "word":
        graph.output("tags", best_valid_tags(built.result, schema), ["batch"], np.int64)
    facts = {"classes": schema.classes, "class_names": schema.class_names, "input": built.takes}
    content = as_model_file(
        graph,
        {
            key: value if isinstance(value, str) else json.dumps(value)
            for key, value in (facts | served.metadata).items()
            if value is not None
        },
    )
    _try_out(content, built)
    if built.tokenizer is not None:
        _write_tokenizer(built.tokenizer, path)
    _files.write_output(path, content)
    return built.takes


def _for_text(graph: Graph, served: Served, reading: TextReading) -> _Built:
    encoder = cast(TextEncoder, load_encoder(str(served.schema.backbone)))
    spelt = spelling(encoder, reading.wording.letters if reading.wording else "")
    result = for_each_text(
        graph,
        lambda ids: classified(ids, reading, encoder, spelt, served.probabilities),
        [len(served.schema.classes)],
    )
    what = ", a line break, and ".join(map(repr, reading.columns))
    takes = (
        f"input_ids and attention_mask, int64 [batch, tokens]: the whole text of {what}, "
        f"by the {TOKENIZER} beside this model"
    )
    trial = _padded(list(spelt.tokens(_TRIAL_TEXTS)))
    expected: Any
    if reading.length:
        expected = jax.jit(served.probabilities)(encoder.padded(_TRIAL_TEXTS, reading.length)[0])
    else:
        expected = served.predict(_TRIAL_TEXTS)
    return _Built(result, takes, trial, expected, spelt.tokenizer_file())


def _for_words(graph: Graph, served: Served) -> _Built:
    reader = cast(TextEncoder, load_encoder(str(served.schema.backbone)))
    ids, mask = (graph.input(name, np.int64, ["batch", "tokens"]) for name in TOKEN_INPUTS)
    features = word_features(ids, mask, WordEncoder(reader))
    shape = (*jax.export.symbolic_shape("batch"), reader.width)
    takes = (
        "input_ids and attention_mask, int64 [batch, tokens]: one sentence, with a row for each "
        f"word, by the {TOKENIZER} beside this model"
    )
    words = _TRIAL_TEXTS[0].split()
    return _Built(
        traced(served.probabilities, features, shape, np.float32),
        takes,
        _padded(list(reader.tokenizer.encode_whole([f" {word}" for word in words]))),
        served.predict([words]),
        spelling(reader, "").tokenizer_file(of_words=True),
    )


def _padded(each: list[list[int]]) -> dict[str, np.ndarray]:
    mask = np.arange(max(map(len, each))) < np.array(list(map(len, each)))[:, None]
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = np.concatenate(each)
    return dict(zip(TOKEN_INPUTS, (ids, mask.astype(np.int64)), strict=True))


def _for_arrays(graph: Graph, served: Served) -> _Built:
    schema, function = served.schema, cast(Function, served.probabilities)
    shape, dtype = served.one.shape, served.one.dtype
    are_pixels = len(schema.shape) == 3 and "function" not in (schema.encoding or {})
    if are_pixels and schema.backbone:
        shape, dtype = schema.shape, jax.dtypes.canonicalize_dtype(schema.dtype)
        function = _after_encoder(schema.backbone, served.probabilities)
    name, what = "inputs", "the rows that run.inputs gives"
    if schema.kind == "word":
        what += ", for the words of one sentence"
    if are_pixels:
        name, what = "pixels", _pixels_in_words(schema)
    x = graph.input(name, dtype, ["batch", *shape])
    result = traced(function, x, (*jax.export.symbolic_shape("batch"), *shape), dtype)
    top = 256 if dtype == np.uint8 else 1 if np.dtype(dtype).kind == "f" else 2
    trial = (top * np.random.default_rng(0).random((2, *shape))).astype(dtype)
    takes = f"{name}, {np.dtype(dtype)} [batch, {', '.join(map(str, shape))}]: {what}"
    return _Built(result, takes, {name: trial}, jax.jit(function)(trial))


def _after_encoder(name: str, probabilities: Function) -> Function:
    encoder = load_encoder(name)
    variables = encoder.variables  # Read now, or the encoder would keep a trace's stand-ins.
    return lambda pixels: probabilities(encoder.network.apply(variables, pixels))


def _pixels_in_words(schema: Schema) -> str:
    if schema.image_size is None:
        return "images of the training set's size and scale"
    if schema.crop:
        return "the centre of each photo, over 87.5% of its shorter side, resized bilinearly"
    return "each photo resized bilinearly to fit, in the middle of a grey (128) square"


def _refuse_too_large(served: Served) -> None:
    weights, backbone = served.weights, served.schema.backbone
    reading = text_reading(served.schema)
    if backbone and ((reading and not reading.length) or served.schema.kind == "word"):
        weights = weights, load_encoder(backbone).trainable_params()
    elif backbone and len(served.schema.shape) == 3:
        weights = weights, load_encoder(backbone).variables
    if (size := 4 * sum(np.size(leaf) for leaf in jax.tree.leaves(weights))) > MOST_BYTES:
        raise InputError(
            f"the model has {size / 2**30:.1f} GiB of weights, and an ONNX file holds under 2; "
            "choose a smaller encoder or model"
        )


def _try_out(content: bytes, built: _Built) -> None:
    """A model that answers otherwise than its run is never written."""
    (found,) = onnxruntime.InferenceSession(content).run(["probabilities"], built.trial)
    if not np.allclose(found, built.expected, rtol=0, atol=TOLERANCE, equal_nan=True):
        raise InputError(
            "as ONNX, the model gives other probabilities than the run does, so it was not "
            "written; export it with jax.export, as model.jax"
        )


def _write_tokenizer(content: bytes, model: Path) -> None:
    path = model.with_name(TOKENIZER)
    _files.check_output(path, _files.TOKENIZER)
    if path.exists() and path.read_bytes() != content:
        for other in sorted(set(model.parent.glob("*.onnx")) - {model}):
            raise InputError(
                f"{path} differs from this model's, and {other.name} may need it; "
                "export each model to a folder of its own"
            )
    _files.write_output(path, content)
