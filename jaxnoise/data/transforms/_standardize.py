"""Measuring a data set's mean and standard deviation."""

from typing import Any

import numpy as np

from jaxnoise.data._dataset import Dataset
from jaxnoise.data.transforms._transform import Transform

CHUNK_VALUES = 2**21
STREAM_SAMPLE = 256


def standardize(dataset: Dataset) -> Transform:
    """The transform that gives each channel or feature mean 0 and standard deviation 1.

    A constant feature is only centred. A streamed set is measured on 256 of its images.
    """
    inputs: Any = dataset.inputs
    if isinstance(inputs, np.ndarray):
        step = max(1, CHUNK_VALUES // inputs[0].size)
        chunks = (inputs[start : start + step] for start in range(0, len(inputs), step))
    else:
        size = min(STREAM_SAMPLE, len(inputs))
        sample = np.random.default_rng(0).choice(len(inputs), size, replace=False)
        chunks = inputs.batches(sample[: size - size % min(size, 16)].reshape(-1, min(size, 16)))

    count, origin = 0, None
    total = squares = np.zeros(1)
    for chunk in chunks:
        features = chunk.shape[-1] if chunk.ndim > 1 else 1
        rows = np.ascontiguousarray(chunk.reshape(-1, features).T).astype(np.float64)
        # Measured from one of the values, a large offset costs no precision.
        origin = rows[:, 0].copy() if origin is None else origin
        rows -= origin[:, None]
        count += rows.shape[1]
        total = total + rows.sum(1)
        squares = squares + np.einsum("fn,fn->f", rows, rows)
    std = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
    mean = origin + total / count  # type: ignore[operator]
    unit = 255 if len(inputs.shape) == 4 and inputs.dtype == np.uint8 else 1
    varies = std > np.finfo(np.float32).eps * np.abs(mean) + np.finfo(np.float32).tiny
    return Transform(mean=mean / unit, std=np.where(varies, std / unit, 1.0))
