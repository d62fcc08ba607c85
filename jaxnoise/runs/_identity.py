"""Which data a run trained on, and the refusal of other data."""

import dataclasses
import hashlib
from typing import Any, NamedTuple

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.data import Dataset, Schema
from jaxnoise.data._internal import source_digest
from jaxnoise.features._internal import weights_digest
from jaxnoise.migrations._internal import images_were_not_recorded


class Prepared(NamedTuple):
    """One split at both ends of its preparation."""

    read: Dataset  # As it is in the user's files.
    encoded: Dataset  # As the network gets it: with any injected noise, and through any encoder.


def digest(numbers: np.ndarray | None) -> str | None:
    if numbers is None:
        return None
    return hashlib.sha256(np.asarray(numbers, np.int32).tobytes()).hexdigest()[:16]


def _source(dataset: Dataset) -> str | None:
    """None for features that the user had encoded already, whose source we never saw."""
    return None if dataset.schema.backbone else source_digest(dataset)


def identify(train: Prepared, test: Prepared | None) -> dict[str, Any]:
    """The ``data`` part of a config."""
    dataset, test_source = train.encoded, test and _source(test.read)
    return {
        "examples": len(dataset),
        "source": _source(train.read),
        "encoder": weights_digest(dataset.schema),
        "inputs": dataclasses.replace(dataset, labels=None, true_labels=None).fingerprint(),
        "labels": digest(dataset.labels),
        "groups": digest(train.read.groups),
        "trusted": digest(train.read.trusted and train.read.trusted.known),
        "test_source": test and test_source and f"{test_source}-{digest(test.read.labels)}",
        "test": test and test.encoded.fingerprint(),
    }


def same_inputs(config: dict[str, Any], found: dict[str, Any], *, test: bool = False) -> bool:
    """Sources are compared where both are known, since an encoder's floats vary by machine."""
    stored = config["data"]
    source, computed = ("test_source", "test") if test else ("source", "inputs")
    if stored[source] and found[source]:
        return bool(stored[source] == found[source])
    if stored[computed] == found[computed]:
        return True
    if not (config["schema"]["backbone"] and stored[computed] and found[computed]):
        return False
    if test or stored["examples"] != found["examples"]:
        return test
    return images_were_not_recorded(config)


def refuse_other_encoder(config: dict[str, Any], schema: Schema) -> None:
    """``schema`` names the encoder that is about to be used with the run."""
    if schema.function is not None and "function" not in (schema.encoding or {}):
        raise InputError(
            "this run trained without a function as its encoder; leave encoder out, or train "
            "again in a new folder"
        )
    old, new = config["schema"]["backbone"], schema.backbone
    weights = config["data"]["encoder"]
    if weights is None and old != new:  # Format 1 has the name alone.
        weights = weights_digest(dataclasses.replace(schema, backbone=old))
    if (weights or old != new) and weights != weights_digest(schema):
        own = "your own" if "function" in (schema.encoding or {}) else "none"
        change = f"encoder was {old or own}, now {new or 'none'}"
        raise InputError(
            f"{change if old != new else f'the weights of the encoder {old} have changed'}; "
            f"give the run the encoder that it trained with, or train again in a new folder"
        )
