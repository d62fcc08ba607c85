"""The units of an encoded data set, in which both the judges and the default network see it."""

import numpy as np

from jaxnoise.data import Dataset
from jaxnoise.estimates._internal import Units, array_units, weighed_units
from jaxnoise.features._encoding import blocks

_LEARNT = ("embedding", "ngrams")


def units_of(train: Dataset) -> Units:
    inputs = np.asarray(train.inputs).reshape(len(train), -1)
    if len(train.inputs.shape) != 2 or (parts := blocks(train))[0].kind == "array":
        return array_units(inputs, np.asarray(train.labels))
    measured = np.zeros(inputs.shape[1], bool)
    for part in parts:
        measured[part.span] = part.kind not in _LEARNT
    return weighed_units(inputs, measured)
