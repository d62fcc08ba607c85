"""From data as it was read to the inputs that a run's network gets."""

import dataclasses
from typing import Any

from jaxnoise import data
from jaxnoise._errors import InputError
from jaxnoise.data._internal import read_like, stored_reading
from jaxnoise.features._internal import EncoderFunction, encode_like, grouped_as
from jaxnoise.runs._internal import Prepared, Run, identify, refuse_other_encoder
from jaxnoise.training._damage import with_backdoor
from jaxnoise.training._request import Request, reading_of
from jaxnoise.training._resume import data_changes

_OF_LABELS = ("classes", "class_names", "kind", "scheme", "label_separator")


def encoded_as(dataset: data.Dataset, schema: data.Schema, request: Request) -> data.Dataset:
    """The same examples and labels, with inputs made in the way that ``schema`` records."""
    if (schema.kind == "word") != (dataset.words is not None):
        raise InputError(
            "either the run or this data tags words, and the other does not; train afresh in "
            "another folder, without start_from"
        )
    schema = dataclasses.replace(schema, **{k: getattr(dataset.schema, k) for k in _OF_LABELS})
    # The stored rules for pixels win over those that were fitted on reading.
    ready = read_like(dataset, schema) if dataset.schema.backbone is None else dataset
    inputs = encode_like(ready, schema, **request.encoding).inputs
    return grouped_as(dataclasses.replace(dataset, inputs=inputs, schema=schema))


def stored_schema(config: dict[str, Any], encoder: str | EncoderFunction | None) -> data.Schema:
    """A run's schema. The user may name its encoder again, perhaps at another path."""
    schema = data.Schema.from_json(config["schema"])
    if callable(encoder):
        schema = dataclasses.replace(schema, function=encoder)
    elif encoder is not None:
        schema = dataclasses.replace(schema, backbone=None if encoder == "none" else encoder)
    refuse_other_encoder(config, schema)
    return schema


def data_of(run: Run, request: Request) -> tuple[data.Splits, data.Dataset, data.Dataset | None]:
    """A run's data as it was read, and its two sets as it saw them. Other data is refused."""
    schema, config = run.schema, run.config
    reading = {"label_column": schema.label_column, **config["reading"]["settings"]}
    reading |= stored_reading(schema)
    if schema.image_size:
        reading["image_size"] = schema.image_size
    splits = request.source.read(reading | reading_of(request.stated))
    train = splits.train
    if config["backdoor"] and train.is_images:
        train = with_backdoor(train, config["backdoor"], config["seed"])
    if len(train) == len(run.labels):  # Or it is refused below, and need not be encoded first.
        train = encoded_as(train, stored_schema(config, schema.function), request)
    found = identify(
        Prepared(splits.train, dataclasses.replace(train, labels=splits.train.labels)), None
    )
    if changes := data_changes(config, found, request.source):
        raise InputError(
            f"this is not the run's data ({changes[0]}); give it the same data and labels, or "
            f"train again in a new folder"
        )
    test = splits.test if splits.test is not None and splits.test.labels is not None else None
    test = test and encoded_as(test, train.schema, request)
    return splits, dataclasses.replace(train, labels=run.labels), test
