"""From a data set as it was read to the inputs that a run trains on.

What is fitted to the training set is kept in its schema: the frozen network in ``backbone``, and
the rest in ``encoding``, under these keys, each of which may be absent:

    function: the user's own encoder, which comes before the other steps (see ``_own.py``)
    tokens:   the columns and the length of text for a network that learns (see ``_tokens.py``)
    columns:  for a table, a list of rules (see ``_rule.py``), in the order of their inputs
    plain:    true if those are the plain columns (see ``_plain.py``), which a run may replace
    words:    true if each example is a word, read in its sentence (see ``_words.py``)
    array:    for a plain array, its ranges and its mended columns (see ``_arrays.py``)
    cautions: what the user was warned of and should remember, as sentences
"""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.data import Dataset, Schema
from jaxnoise.features._arrays import encode_array, fit_array, is_plain_array
from jaxnoise.features._choice import image_encoder, text_encoder, word_encoder
from jaxnoise.features._embed import checked_images, embed_images
from jaxnoise.features._groups import grouped
from jaxnoise.features._own import EncoderFunction, apply_function, fit_function
from jaxnoise.features._plain import is_plain
from jaxnoise.features._rule import Job
from jaxnoise.features._tables import encode_table, encode_table_like, spans, stored_rules
from jaxnoise.features._tokens import encode_tokens, fit_tokens
from jaxnoise.features._words import encode_words
from jaxnoise.models._internal import TextEncoder, TunedModel, load_encoder

_BLOCK_KINDS = dict.fromkeys(("text", "list", "difference"), "embedding")


class Block(NamedTuple):
    """Some neighbouring inputs of an encoded data set, and what they were made from."""

    name: str  # The table's column, or "".
    kind: str  # "number", "category", "date", "embedding", "ngrams", or "array" if unknown.
    span: slice


def encode(
    train: Dataset,
    encoder: str | EncoderFunction | None = None,
    *,
    pixels_wanted: bool = False,
    progress: bool = True,
    distributed: bool = False,
) -> Dataset:
    """Encode a new run's training set. The result's schema says how, for ``encode_like``.

    Args:
        train: As ``data.load`` gave it.
        encoder: What the user asked for: a frozen network, a function, or ``"none"``. None
            leaves it to us.
        pixels_wanted: Whether the user asked for a transform or a backdoor, which need pixels.
        progress: Whether to say on stderr which network is at work, and how far it has come.
        distributed: Whether every process makes this call, and so can take a share of the work.
    """
    if train.schema.backbone is not None or (train.schema.encoding and not is_plain(train.schema)):
        return _already_encoded(train, encoder)
    job = Job(training=True, progress=progress, distributed=distributed)
    encoding: dict[str, Any] = {}
    ready = train = grouped(train)
    if callable(encoder):
        ready, encoding["function"] = fit_function(train, encoder, job)
        train = dataclasses.replace(
            train, schema=dataclasses.replace(train.schema, function=encoder)
        )
        encoder = "none"
    inputs = ready.inputs
    # If the user has put other inputs in the data set, the schema no longer describes them.
    as_read = inputs.shape[1:] == ready.schema.shape
    if ready.is_images:
        if backbone := image_encoder(ready, encoder, pixels_wanted, job):
            inputs, job.backbone = embed_images(ready, backbone, job), backbone
    elif as_read and ready.words is not None and "function" not in encoding:
        encoding["words"], job.backbone = True, word_encoder(ready.words, encoder, job)
        inputs = encode_words(ready.words, job)
    elif as_read and ready.table is not None:
        rules, inputs = encode_table(ready, encoder, job)
        encoding["columns"] = [rule.to_json() for rule in rules]
    else:
        text_encoder([], ready, encoder, job)  # Refuses any that was asked for.
        if as_read and ready.schema.columns is None and is_plain_array(ready):
            encoding["array"] = fit_array(np.asarray(inputs), job)
            inputs = encode_array(ready, encoding["array"], job)
    return _recorded(train, inputs, encoding, job)


def encode_for_tuning(train: Dataset, model: TunedModel) -> Dataset:
    """A new run's training set as an encoder that learns reads it: pixels, or token numbers."""
    if not isinstance(encoder := model.encoder, TextEncoder):
        checked_images(train)
        return train
    job = Job(training=True, progress=False, backbone=encoder.name)
    stored = fit_tokens(train, encoder, model.module.max_tokens, job)
    return _recorded(train, encode_tokens(train, stored, job), {"tokens": stored}, job)


def _recorded(train: Dataset, inputs: Any, encoding: dict[str, Any], job: Job) -> Dataset:
    if said := job.say(_origin(train)):
        encoding["cautions"] = said
    schema = dataclasses.replace(
        train.schema, backbone=job.backbone, encoding=encoding or train.schema.encoding
    )
    return dataclasses.replace(train, inputs=inputs, schema=schema)


def encode_like(
    dataset: Dataset, schema: Schema, *, progress: bool = True, distributed: bool = False
) -> Dataset:
    """Encode data as the training set with this schema was, unless it already is."""
    if (dataset.schema.backbone, dataset.schema.encoding) == (schema.backbone, schema.encoding):
        return dataset
    job = Job(training=False, progress=progress, backbone=schema.backbone, distributed=distributed)
    encoding, ready = schema.encoding or {}, dataset
    if "function" in encoding:
        ready = apply_function(dataset, schema.function, encoding["function"], job)
    inputs = ready.inputs
    if "tokens" in encoding:
        inputs = encode_tokens(ready, encoding["tokens"], job)
    elif "words" in encoding and ready.words is not None:
        inputs = encode_words(ready.words, job)
    elif "columns" in encoding:
        inputs = encode_table_like(ready, stored_rules(encoding["columns"]), job)
    elif "array" in encoding:
        inputs = encode_array(ready, encoding["array"], job)
    elif schema.backbone is not None and ready.is_images:
        inputs = embed_images(ready, schema.backbone, job)
    elif not encoding:
        return dataset
    job.say(_origin(dataset))
    return dataclasses.replace(dataset, inputs=inputs, schema=schema)


def weights_digest(schema: Schema) -> str | None:
    """Identifies the weights of the schema's frozen network, if it has one."""
    return None if schema.backbone is None else load_encoder(schema.backbone).digest


def cautions(schema: Schema) -> list[str]:
    """What ``encode`` warned of that bears on the results."""
    return list((schema.encoding or {}).get("cautions", ()))


def blocks(dataset: Dataset) -> list[Block]:
    """What the inputs of an encoded data set are, from the first to the last."""
    schema = dataset.schema
    if "columns" not in (encoding := schema.encoding or {}) or is_plain(schema):
        kind = "array" if schema.backbone is None and "words" not in encoding else "embedding"
        return [Block("", kind, slice(0, dataset.inputs.shape[1]))]
    rules = stored_rules(encoding["columns"])
    return [
        Block(rule.name, _BLOCK_KINDS.get(rule.kind, rule.kind), span)
        for rule, span in zip(rules, spans(rules), strict=True)
    ]


def _already_encoded(train: Dataset, asked: str | EncoderFunction | None) -> Dataset:
    backbone = train.schema.backbone
    if callable(asked) or (asked not in (None, "none") and load_encoder(asked).name != backbone):
        raise InputError(
            f"the Dataset is already encoded, by {backbone or 'no network'} and not by {asked}; "
            "give it as data.load returned it"
        )
    return train


def _origin(dataset: Dataset) -> str:
    return dataset.name or "the inputs" if dataset.table is None else dataset.table.origin
