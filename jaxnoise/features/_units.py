"""The units of an encoded data set, in which both the judges and the default network see it."""

import numpy as np

from jaxnoise.data import Dataset
from jaxnoise.estimates._internal import Units, array_units, part_skill, weighed_units
from jaxnoise.features._encoding import blocks

_LEARNT = ("embedding", "ngrams", "wording")
_FEWEST_LEARNT = 32  # Fewer inputs in one unit are more likely measurements than an embedding.


def units_of(train: Dataset) -> Units:
    inputs = np.asarray(train.inputs).reshape(len(train), -1)
    if len(train.inputs.shape) != 2 or (parts := blocks(train))[0].kind == "array":
        return array_units(inputs, train.strata)
    measured = np.zeros(inputs.shape[1], bool)
    for part in parts:
        measured[part.span] = part.kind not in _LEARNT
    wording = sum(part.span.stop - part.span.start for part in parts if part.kind == "wording")
    return weighed_units(inputs, measured)._replace(wording=wording)


def is_all_learnt(train: Dataset) -> bool:
    """Whether every input comes from a text or an embedding, or from comparing two."""
    is_flat = len(train.inputs.shape) == 2
    return is_flat and all(part.kind in (*_LEARNT, "likeness") for part in blocks(train))


def are_measurements(train: Dataset, units: Units) -> bool:
    """Whether the labels follow measurements, more than a text, a picture or their embedding."""
    if train.is_images or is_all_learnt(train):
        return False
    inputs, labels = np.asarray(train.inputs).reshape(len(train), -1), train.strata
    if units.measured.all() or inputs.shape[1] < _FEWEST_LEARNT:
        return True
    if not units.measured.any():
        return _share_of_indicators(inputs[:2000]) > 0.25  # A table's one-hot columns
    measured, learnt = inputs[:, units.measured], inputs[:, ~units.measured]
    return part_skill(measured, labels) > part_skill(learnt, labels)


def _share_of_indicators(inputs: np.ndarray) -> float:
    least, most = inputs.min(0), inputs.max(0)
    return float(np.mean(((inputs == least) | (inputs == most)).all(0) & (least < most)))
