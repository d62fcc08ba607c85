"""Telling the user which rows or files a message is about."""

import warnings
from collections.abc import Sequence

import numpy as np

from jaxnoise._errors import DataWarning


def listed(items: Sequence[object] | np.ndarray, limit: int = 10) -> str:
    """The first few items, and how many more there are."""
    shown = ", ".join(map(str, items[:limit]))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def one_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def warn(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=2)
