"""Range checks for a method's settings, and stage lengths in epochs."""

import math
from typing import Any, TypeAlias

import numpy as np
from jax.typing import ArrayLike

from jaxnoise import losses
from jaxnoise._clock import is_scheduled
from jaxnoise._errors import InputError
from jaxnoise._ranges import Range, whole

# A number, or a schedule that the trainer replaces by its value before ``objective`` runs.
Setting: TypeAlias = ArrayLike | Any

CROSS_ENTROPY = losses.bind("ce")


def check(method: object, interval: str, *names: str, schedulable: bool = False) -> None:
    """Require fields to lie in an interval, written as in mathematics: ``"(0, 1]"``."""
    low, high = (float(end) for end in interval[1:-1].split(","))
    for name in names:
        value = getattr(method, name)
        if schedulable and (is_scheduled(value) or callable(value)):
            continue
        if not (
            np.ndim(value) == 0
            and np.asarray(value).dtype.kind in "iuf"
            and (low <= value if interval[0] == "[" else low < value)
            and (value <= high if interval[-1] == "]" else value < high)
        ):
            raise mistake(method, name, f"a number in {interval}")


def check_count(method: object, name: str, least: int = 1) -> None:
    what = f"{type(method).__name__}'s {name}"
    vars(method)[name] = whole(what, getattr(method, name), Range(least))


def check_switch(method: object, *names: str) -> None:
    for name in names:
        if not isinstance(getattr(method, name), bool):
            raise mistake(method, name, "true or false")


def check_choice(method: object, name: str, *choices: str) -> None:
    if getattr(method, name) not in choices:
        raise mistake(method, name, f"one of {', '.join(choices)}")


def check_loss(method: Any, *, optional: bool = False) -> None:
    if not isinstance(method.loss, losses.Loss) and not (optional and method.loss is None):
        raise mistake(method, "loss", "a Loss, as made by losses.bind")


def mistake(method: object, name: str, wanted: str) -> InputError:
    value = getattr(method, name)
    return InputError(f"{type(method).__name__}'s {name} is {value!r}; it must be {wanted}")


def nearest_epoch(share: float, total: int) -> int:
    return math.floor(float(share) * total + 0.5)


def warmup_epochs(share: float, total: int) -> int:
    """A share of the run in epochs. Rounding empties neither the warm-up nor what follows."""
    if share in (0, 1):
        return nearest_epoch(share, total)
    return max(1, min(nearest_epoch(share, total), total - 1))
