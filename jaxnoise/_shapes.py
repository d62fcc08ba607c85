"""Chex's check of a shape, with a message in the user's words.

The losses and ``noise`` check shapes themselves, because they must work with only JAX installed.
"""

import inspect
from collections.abc import Sequence
from types import EllipsisType
from typing import Any

import jax
import numpy as np

from jaxnoise._errors import InputError


def require_shape(array: Any, shape: Sequence[int | EllipsisType | None], message: str) -> None:
    """In ``shape``, None stands for an axis of any length, and ``...`` for any number of axes."""
    import chex

    # Unwrapped, it still guards the user's input after chex.disable_asserts().
    check = inspect.unwrap(chex.assert_shape)
    try:
        check(jax.ShapeDtypeStruct(np.shape(array), bool), shape)
    except AssertionError:
        raise InputError(message) from None
