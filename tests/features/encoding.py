"""Encoding data as a run would, and hearing what the user is told."""

import json
import warnings

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from jaxnoise import data
from jaxnoise.data._internal import read_splits
from jaxnoise.features._internal import blocks, encode, encode_like


def told(function, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments, **options)
    return result, " ".join(str(warning.message) for warning in caught)


def encoded(source, encoder=None, **options):
    """The encoded training set and what was said. A dict is a table, with any labels at all."""
    if isinstance(source, dict):
        source = pd.DataFrame(source)
        if "label" not in source:
            source["label"] = np.random.default_rng(1).permutation(len(source)) % 2
    return told(lambda: encode(read_splits(source).train, encoder, progress=False, **options))


def encoded_like(source, train):
    """New inputs and what was said, by the schema as a run's folder would give it back."""
    schema = data.Schema.from_json(json.loads(json.dumps(train.schema.to_json())))
    source = pd.DataFrame(source) if isinstance(source, dict) else source
    new, said = told(lambda: encode_like(data.load_like(source, schema), schema, progress=False))
    return new.inputs, said


def kinds(train):
    return {block.name: block.kind for block in blocks(train)}


def accuracy(train, inputs=None, labels=None):
    """Of a linear model with a usual penalty: on the training set, unless other data is given."""
    model = LogisticRegression(max_iter=300).fit(train.inputs, train.labels)
    if inputs is None:
        return model.score(train.inputs, train.labels)
    return np.mean(np.array(train.classes)[model.predict(inputs)] == np.asarray(labels))
