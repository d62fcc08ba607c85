"""Backdoor triggers, to measure whether a loss learns a handful of poisoned examples."""

import math
import warnings

import numpy as np
from numpy.typing import ArrayLike

from jaxnoise._errors import DataWarning, InputError, unknown
from jaxnoise._ranges import NON_NEGATIVE, whole
from jaxnoise.noise._checks import checked_labels, checked_rate, generator

TRIGGERS = ("local", "global")

_CHECKER = np.array([[1, 0, 1], [0, 1, 0], [1, 0, 1]])
# NumPy promises never to change RandomState's stream, so this is one fixed pattern.
_PATCHES = np.random.RandomState(0).random_sample((7, 7, 3)) < 0.6
_BRIGHTENING = 64  # Out of 255.


def add_trigger(images: ArrayLike, kind: str) -> np.ndarray:
    """A copy of the images with a trigger on each.

    Args:
        images: ``[N, H, W, C]`` or ``[N, H, W]``; uint8, or floats from 0 to 1.
        kind: ``"local"`` stamps a 3 x 3 checker near the bottom right corner. ``"global"``
            brightens a fixed pattern of patches by 64/255. Both keep a sixteenth of the
            shorter side (2 pixels of 32) from the edges, and the checker's squares grow by a
            pixel for every 32.

    Returns:
        The images, in the same shape and dtype.

    Examples:
        >>> print(add_trigger(np.zeros((1, 32, 32), np.uint8), "local")[0, 27:30, 27:30])
        [[255   0 255]
         [  0 255   0]
         [255   0 255]]

    References:
        Weng et al., NeurIPS 2020; Dynamic Loss for Learning with Label Noise, section 5.5.
    """
    if kind not in TRIGGERS:
        raise unknown("trigger", kind, TRIGGERS)
    marked = _checked_images(images).copy()
    pixels = marked if marked.ndim == 4 else marked[..., None]
    height, width, channels = pixels.shape[1:]
    margin = round(min(height, width) / 16)
    inside = pixels[:, margin : height - margin, margin : width - margin]
    white = 255 if marked.dtype == np.uint8 else 1
    if kind == "local":
        square = max(min(height, width) // 32, 1)
        checker = _CHECKER.repeat(square, 0).repeat(square, 1)
        inside[:, -3 * square :, -3 * square :] = white * checker[..., None]
    else:
        rows, columns = (np.arange(size) * len(_PATCHES) // size for size in inside.shape[1:3])
        pattern = _PATCHES[np.ix_(rows, columns, np.arange(channels) % 3)]
        lift = (pattern * (_BRIGHTENING * white / 255)).astype(marked.dtype)
        inside += np.minimum(lift, white - inside)  # Clipped first: uint8 would wrap round.
    return marked


def poison(
    images: ArrayLike, labels: ArrayLike, kind: str, rate: float, *, target: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Add a trigger to ``floor(rate * N)`` images of other classes, and label them ``target``.

    Args:
        images: As for ``add_trigger``.
        labels: Integers, ``[N]``.
        kind: ``"local"`` or ``"global"``.
        rate: The share of the whole set to poison; the DGCE paper uses 0.002.
        target: The class that the trigger is to stand for.
        seed: The same seed poisons the same rows.

    Returns:
        Copies of the images and labels.

    Examples:
        >>> labels = np.arange(100) % 10
        >>> _, poisoned = poison(np.zeros((100, 8, 8)), labels, "local", 0.05, target=7, seed=0)
        >>> print(poisoned[poisoned != labels])
        [7 7 7 7 7]
    """
    images, labels, rate = _checked_images(images), checked_labels(labels), checked_rate(rate)
    if len(images) != len(labels):
        raise InputError(f"{len(images)} images but {len(labels)} labels; give one label per image")
    if whole("the target class", target, NON_NEGATIVE) > labels.max(initial=0):
        raise InputError(f"no class {target} to target; choose from 0 to {labels.max(initial=0)}")
    count = math.floor(round(rate * len(labels), 6))  # 0.29 * 100 is 28.999999999999996.
    others = np.flatnonzero(labels != target)
    if count > len(others):
        raise InputError(
            f"rate {rate} asks for {count} poisoned images, but only {len(others)} are outside "
            f"class {target}; lower the rate"
        )
    if rate > 0 and count == 0:
        message = f"rate {rate} of {len(labels)} images poisons none; raise the rate"
        warnings.warn(message, DataWarning, stacklevel=2)
    rows = generator(seed, "poison").choice(others, count, replace=False)
    images = images.copy()
    images[rows], labels[rows] = add_trigger(images[rows], kind), target
    return images, labels


def success_rate(
    clean_predictions: ArrayLike, triggered_predictions: ArrayLike, target: object
) -> float:
    """Of the images not predicted as ``target``, the share that the trigger turns into it.

    A model that ignores the trigger scores exactly 0. If every clean image is predicted as
    ``target`` the share is undefined: the result is NaN, with a warning.

    Args:
        clean_predictions: Predicted classes of the test images, ``[N]``.
        triggered_predictions: The same after ``add_trigger``.
        target: The class given to ``poison``.

    Returns:
        A share from 0 to 1, or NaN.

    Examples:
        >>> success_rate([0, 1, 7], [7, 1, 7], target=7)
        0.5
    """
    clean, triggered = np.asarray(clean_predictions), np.asarray(triggered_predictions)
    if clean.ndim != 1 or clean.shape != triggered.shape:
        raise InputError(
            f"predictions have shapes {clean.shape} and {triggered.shape}; "
            "give one predicted class per image in each"
        )
    turned = triggered[clean != target] == target
    if not turned.size:
        message = f"no clean image is predicted outside class {target}, so no trigger can succeed"
        warnings.warn(message, DataWarning, stacklevel=2)
        return math.nan
    return float(turned.mean())


def _checked_images(images: ArrayLike) -> np.ndarray:
    if not (isinstance(images, list) or hasattr(images, "__array__")):
        raise InputError("a trigger needs the images in memory; pass them as an array")
    array = np.asarray(images)
    if array.ndim not in (3, 4) or min(array.shape[1:3]) < 3:
        raise InputError(
            f"a trigger needs images, not inputs of shape {array.shape}; "
            "give [N, H, W, C] or [N, H, W], at least 3 pixels a side"
        )
    unit = array.dtype.kind == "f" and array.min(initial=0) >= 0 and array.max(initial=1) <= 1
    if array.dtype != np.uint8 and not unit:
        raise InputError(
            f"these {array.dtype} images are neither uint8 nor floats from 0 to 1; "
            "add the trigger before normalising them"
        )
    return array
