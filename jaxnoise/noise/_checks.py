"""Checks that label noise and poisoning share."""

import numbers

import numpy as np
from numpy.typing import ArrayLike

from jaxnoise._errors import InputError
from jaxnoise._ranges import NON_NEGATIVE, whole


def checked_labels(labels: ArrayLike, num_classes: int | None = None) -> np.ndarray:
    """A copy, of a type that can hold every class."""
    array = np.array(labels)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise InputError(
            f"labels are {array.dtype} of shape {array.shape}; give one integer per example"
        )
    if num_classes is None:
        return array
    outside = np.flatnonzero((array < 0) | (array >= num_classes))
    if outside.size:
        raise InputError(
            f"label {array[outside[0]]} in row {outside[0]} is outside the {num_classes} classes; "
            f"number them from 0 to {num_classes - 1}"
        )
    fits = array.dtype.kind in "iu" and np.iinfo(array.dtype).max >= num_classes - 1
    return array if fits else array.astype(np.int32)


def checked_rate(rate: float) -> float:
    if isinstance(rate, bool) or not isinstance(rate, numbers.Real) or not 0 <= rate <= 1:
        raise InputError(f"the rate must be a fraction from 0 to 1, such as 0.4, not {rate!r}")
    return float(rate)


def generator(seed: int, purpose: str) -> np.random.Generator:
    """A stream of its own, so that the same seed elsewhere (a split, say) picks other rows."""
    return np.random.default_rng([whole("seed", seed, NON_NEGATIVE), *purpose.encode()])
