"""Running out of memory: foreseen where it can be, and explained in one line where it cannot."""

import contextlib
from collections.abc import Iterator

import jax
import psutil

from jaxnoise._errors import InputError, TrainingError
from jaxnoise.data import Dataset

# Bytes. A run has a float32 for each example and class, and a copy that the epoch works on. The
# default method and the audit also fit float64 tables of one class against another.
PER_EXAMPLE_AND_CLASS = 10
PER_PAIR_OF_CLASSES = 64


def refuse_too_many_classes(train: Dataset) -> None:
    examples, classes = len(train), train.num_classes
    need = classes * (PER_EXAMPLE_AND_CLASS * examples + PER_PAIR_OF_CLASSES * classes)
    if need > (free := psutil.virtual_memory().available):
        raise InputError(
            f"{examples:,} examples in {classes:,} classes need at least {need / 2**30:.1f} GiB of "
            f"memory, and {free / 2**30:.1f} GiB are free; check that the labels "
            f"({train.schema.label_column!r}) are classes, and not an id or a measurement"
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
            f"model's, or the number of classes if there are thousands"
        ) from error
