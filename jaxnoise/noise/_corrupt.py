"""Draws noisy labels."""

import numpy as np
from numpy.typing import ArrayLike

from jaxnoise._errors import InputError, unknown
from jaxnoise._ranges import whole
from jaxnoise.noise._checks import checked_labels, checked_rate, generator
from jaxnoise.noise._transitions import KINDS, SEVERAL, ClassMap, flips

_RATE_SPREAD = 0.1  # The standard deviation of Xia et al.'s flip rates.
_CHUNK = 1024  # Rows converted to floats at a time.


def corrupt(
    labels: ArrayLike,
    kind: str,
    rate: float,
    *,
    num_classes: int,
    seed: int,
    inputs: ArrayLike | None = None,
    mapping: ClassMap = None,
    sequential: bool = False,
) -> np.ndarray:
    """A copy of the labels with some of them made wrong.

    The share really changed depends on the kind: measure it as ``(noisy != labels).mean()``.

    Args:
        labels: Integers from 0, ``[N]``.
        kind: ``"symmetric"`` moves ``rate`` of each class to the other classes.
            ``"symmetric_inclusive"`` redraws ``rate`` of all labels from all classes, so some
            stay right. ``"asymmetric"`` moves ``rate`` of each class as ``mapping`` says.
            ``"instance"`` flips about ``rate`` of the labels, each to a class that its input
            decides.
        rate: A fraction from 0 to 1. At 0 nothing changes.
        num_classes: K.
        seed: The same seed gives the same noise.
        inputs: ``[N, ...]``; read by instance noise only.
        mapping: Read by asymmetric noise only. ``"mnist"``, ``"cifar10"``, ``"cifar100"``,
            ``"cifar100_blocks"``, ``"next"`` (the default: ``i`` to ``i + 1``), a
            ``{from: to}`` dict, or a ``[K, K]`` matrix whose rows sum to 1. With a matrix,
            ``rate=1`` draws every label from its row.
        sequential: Make asymmetric flips in place, class after class, so that a label can
            move twice. Ma et al.'s CIFAR-10 code does.

    Returns:
        The noisy labels, ``[N]``.

    Examples:
        >>> labels = np.arange(1000) % 10
        >>> noisy = corrupt(labels, "symmetric", 0.4, num_classes=10, seed=0)
        >>> print((noisy != labels).mean())
        0.4

    References:
        Instance noise: Xia et al., NeurIPS 2020.
    """
    if kind not in KINDS:
        raise unknown("noise", kind, KINDS)
    rate, num_classes = checked_rate(rate), whole("num_classes", num_classes, SEVERAL)
    clean = checked_labels(labels, num_classes)
    noisy, rng = clean.copy(), generator(seed, "labels")
    if kind == "symmetric":
        # Rounding the running total keeps the overall rate exact however small the classes are.
        quotas = np.diff(np.rint(rate * np.cumsum(_counts(clean, num_classes))), prepend=0)
        for source, quota in enumerate(quotas):
            rows = _choose(clean == source, quota, rng)
            noisy[rows] = (source + rng.integers(1, num_classes, len(rows))) % num_classes
    elif kind == "symmetric_inclusive":
        rows = rng.choice(len(clean), round(rate * len(clean)), replace=False)
        noisy[rows] = rng.integers(num_classes, size=len(rows))
    elif kind == "asymmetric":
        owed = 0.0
        for source, targets in flips(mapping, num_classes).items():
            members = (noisy if sequential else clean) == source
            owed += rate * members.sum()
            rows = _choose(members, round(owed), rng)
            owed -= len(rows)
            noisy[rows] = rng.choice(num_classes, len(rows), p=targets)
    else:
        _flip_by_instance(noisy, _checked_inputs(inputs, len(clean)), rate, num_classes, rng)
    return noisy


def _counts(labels: np.ndarray, num_classes: int) -> np.ndarray:
    return np.bincount(labels.astype(np.intp), minlength=num_classes)


def _choose(members: np.ndarray, count: float, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(np.flatnonzero(members))[: max(int(count), 0)]


def _checked_inputs(inputs: ArrayLike | None, count: int) -> np.ndarray:
    array = np.asarray(inputs) if isinstance(inputs, list) or hasattr(inputs, "__array__") else None
    if array is None or array.ndim == 0 or array.dtype.kind not in "biuf":
        raise InputError("instance noise needs the inputs; pass them as a numeric array in memory")
    if len(array) != count:
        raise InputError(f"{len(array)} inputs but {count} labels; give one label per input")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError("instance noise needs finite inputs; replace their NaN and inf values")
    return array


def _flip_by_instance(
    labels: np.ndarray, inputs: np.ndarray, rate: float, num_classes: int, rng: np.random.Generator
) -> None:
    if rate == 0:  # The truncated normal would still flip 8%.
        return
    rates = np.full(len(labels), np.nan)
    while (redraw := ~((rates >= 0) & (rates <= 1))).any():
        rates[redraw] = rng.normal(rate, _RATE_SPREAD, redraw.sum())
    flipped = np.flatnonzero(rng.random(len(labels)) < rates)
    sources = labels[flipped]
    for source in np.unique(sources):
        weights = rng.standard_normal((inputs[0].size, num_classes))
        members = flipped[sources == source]
        for rows in np.split(members, range(_CHUNK, len(members), _CHUNK)):
            scores = inputs[rows].reshape(len(rows), -1) @ weights
            scores[:, source] = -np.inf
            # Gumbel noise makes the argmax a draw from the softmax.
            labels[rows] = (scores + rng.gumbel(size=scores.shape)).argmax(1)
