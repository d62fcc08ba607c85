"""Running out of memory: foreseen where it can be, and explained in one line where it cannot."""

import contextlib
from collections.abc import Iterator

import jax

from jaxnoise._errors import InputError, TrainingError
from jaxnoise.data import Dataset

# Past this, labels that nearly all differ cannot be learnt, and tables of them would fill memory.
MOST_CLASSES_OF_ONE = 1000


def refuse_too_many_classes(train: Dataset) -> None:
    examples, classes = len(train), train.num_classes
    if classes > max(MOST_CLASSES_OF_ONE, 2 * examples / 3):
        raise InputError(
            f"{examples:,} examples in {classes:,} classes leave most classes with one example; "
            f"check that the labels ({train.schema.label_column!r}) are classes, and not an id or "
            f"a measurement"
        )


@contextlib.contextmanager
def out_of_memory_explained(batch_size: int) -> Iterator[None]:
    try:
        yield
    except (MemoryError, jax.errors.JaxRuntimeError, ValueError) as error:
        words = str(error).lower()
        if not (
            isinstance(error, MemoryError)
            or "resource_exhausted" in words
            or "out of memory" in words
        ):
            raise
        raise TrainingError(
            f"out of memory; reduce the batch size (now {batch_size}), the images' size or the "
            f"model's, or the number of classes if there are thousands. If another process "
            f"uses the GPU, give each its own with CUDA_VISIBLE_DEVICES, or start both with "
            f"XLA_PYTHON_CLIENT_PREALLOCATE=false, since JAX takes 75% of its memory at once"
        ) from error
