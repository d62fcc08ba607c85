"""``jaxnoise.fit``."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jaxnoise.data import Transform
from jaxnoise.training import _loop
from jaxnoise.training._run import Run
from jaxnoise.training._setup import make_setup


def fit(
    model: Any,
    train: Any,
    *,
    test: Any = None,
    loss: Any = None,
    method: Any = None,
    optimizer: Any = None,
    transform: Transform | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    workdir: str | Path | None = None,
    holdout: float = 0.0,
    balanced_examples: int | None = None,
    devices: Sequence[Any] | None = None,
    progress: bool = True,
    on_epoch: Callable[[dict[str, Any]], None] | None = None,
) -> Run:
    """Train a classifier on labels that may be wrong.

    Whatever is left out gets a default that is chosen from the data's shape and needs no
    clean labels.

    Args:
        model: A built-in network or its name, a linen or nnx module, a function from
            ``nnx.Rngs`` to an nnx module, or None.
        train: ``(inputs, labels)``, a ``data.Dataset``, or anything else ``data.load`` reads.
        test: Evaluated in full after each epoch. By default the test split of ``train``.
        loss: A name, a function or a ``losses.Loss``. Schedules get the run's length.
        method: A name, which ``loss`` then plugs into, or a ``methods.Method``.
        optimizer: A ``jaxnoise.Optimizer``, or any optax optimizer.
        transform: Normalisation and augmentation. By default a built-in network gets
            standardised inputs, and your own gets them as they are (uint8 images over 255).
        epochs: The run's length.
        batch_size: Over all devices and hosts together.
        seed: Decides the weights, the order and every other draw.
        workdir: A folder for the run. Calling again with the same settings resumes it.
        holdout: A share of the noisy training set to keep back, for ``holdout_accuracy``.
        balanced_examples: Train each epoch on a new class-balanced sample of this size.
        devices: All by default. On one host, as many are used as divide the batch.
        progress: Show progress on stderr.
        on_epoch: Called with each epoch's record.

    Raises:
        InputError: The data or a setting is wrong, or ``workdir`` holds something else.
        TrainingError: The loss turned NaN, or a checkpoint could not be written.
    """
    setup = make_setup(
        model,
        train,
        test=test,
        loss=loss,
        method=method,
        optimizer=optimizer,
        transform=transform,
        epochs=epochs,
        batch_size=batch_size,
        seed=seed,
        workdir=workdir,
        holdout=holdout,
        balanced_examples=balanced_examples,
        devices=devices,
    )
    return _loop.train([setup], "train", progress, on_epoch)[0]
