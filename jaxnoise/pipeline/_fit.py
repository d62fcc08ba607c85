"""``jaxnoise.fit``."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import jax

from jaxnoise.data import Transform
from jaxnoise.data._internal import DataSource, TrustedSource
from jaxnoise.features._internal import EncoderLike
from jaxnoise.losses._internal import LossLike
from jaxnoise.methods import Method
from jaxnoise.models._internal import ModelLike
from jaxnoise.pipeline import _train
from jaxnoise.runs._internal import Record, Run, TransformFunction
from jaxnoise.training._internal import OptimizerLike, ask, complete


def fit(
    model: ModelLike | str | Path | None,
    train: DataSource,
    *,
    test: DataSource | None = None,
    loss: LossLike | None = None,
    method: Method | str | None = None,
    optimizer: OptimizerLike | None = None,
    transform: Transform | TransformFunction | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    seed: int | None = None,
    workdir: str | Path | None = None,
    holdout: float | None = None,
    balanced_examples: int | None = None,
    devices: Sequence[jax.Device] | None = None,
    progress: bool = True,
    on_epoch: Callable[[Record], None] | None = None,
    noise: str | None = None,
    keep: Literal["last", "best"] | None = None,
    patience: int | None = None,
    start_from: Run | str | Path | None = None,
    encoder: EncoderLike | None = None,
    label_column: str | Sequence[str] | None = None,
    ignore_columns: Sequence[str] | None = None,
    keep_columns: Sequence[str] | None = None,
    group_column: str | None = None,
    annotator_column: str | None = None,
    trusted: TrustedSource | None = None,
    labels_are: str | None = None,
    label_separator: str | None = None,
) -> Run:
    """Train a classifier on labels that may be wrong.

    Whatever you leave out gets a default that fits the data and needs no clean labels. Two of
    those are worth knowing. Without a ``loss`` or a ``method``, each label is checked by models
    that have not seen it, and the result treats all classes as equally likely; with a ``model``,
    or on raw pixels, that trains three or four networks. Without a ``model``, text and colour
    images go through a pretrained encoder, which is downloaded once.

    Args:
        model: A built-in network or its name, a linen or nnx module, a function from
            ``nnx.Rngs`` to an nnx module, or None. An encoder's name or folder fine-tunes it.
        train: ``(inputs, labels)``, a ``data.Dataset``, or anything else ``data.load`` reads. For
            your own model the inputs may be a dict or a tuple of arrays, which it gets whole.
        test: Evaluated in full after each epoch. By default the test split of ``train``.
        loss: A name, a function or a ``losses.Loss``. Schedules get the run's length. With
            two classes a model may give one logit, that of the second, as ``losses.binary`` takes.
        method: A name, which ``loss`` then plugs into, or a ``methods.Method``.
        optimizer: A ``jaxnoise.Optimizer``, an optax optimizer, or ``optax.MultiSteps``.
        transform: Normalisation and augmentation: a ``data.Transform``, or your own
            ``f(batch, key)``, whose key is None when evaluating. By default a built-in network
            gets standardised inputs, and your own gets them as they are (uint8 images over 255).
        epochs: The run's length.
        batch_size: Over all devices and hosts together.
        seed: Decides the weights, the order and every other draw. 0 for a new run.
        workdir: A folder for the run. Calling again resumes it, and the stored run then decides
            every argument that is None.
        holdout: A share of the noisy training set to keep back, for ``holdout_accuracy``.
        balanced_examples: Train each epoch on a new class-balanced sample of this size.
        devices: All by default. On one host, as many are used as divide the batch.
        progress: Show progress on stderr.
        on_epoch: Called with each epoch's record.
        noise: Label noise to inject for an experiment, such as ``"symmetric:0.4"``.
        keep: Which epoch's weights the run ends with: the ``"last"``, which is the default, or
            the ``"best"`` on the holdout.
        patience: Stop after this many epochs without a better accuracy on the holdout.
        start_from: A run, or its folder, whose weights and encoding this one begins with.
        encoder: The frozen network for images or text: a name, a folder, or ``"none"``. Or your
            own function from a batch of inputs to a matrix.
        label_column: As for ``data.load``.
        ignore_columns: As for ``data.load``.
        keep_columns: As for ``data.load``.
        group_column: As for ``data.load``.
        annotator_column: As for ``data.load``.
        trusted: As for ``data.load``.
        label_separator: As for ``data.load``.
        labels_are: As for ``audit.judge``. By default, texts and pictures have judgements.

    Returns:
        The trained run, which predicts and holds a record of each epoch.

    Raises:
        InputError: The data or a setting is wrong, or ``workdir`` holds something else.
        TrainingError: The loss turned NaN, memory ran out, or a checkpoint could not be written.

    Examples:
        >>> run = fit("mlp", "digits", loss="dgce", noise="symmetric:0.4", epochs=2, progress=False)
        >>> len(run.history)
        2
    """
    return _train.train(complete(ask(**locals())))
