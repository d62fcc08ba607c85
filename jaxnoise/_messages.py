"""Telling the user which rows or files a message is about."""

import contextlib
import contextvars
import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from jaxnoise._errors import DataWarning

_heard: contextvars.ContextVar[list[str]] = contextvars.ContextVar("warnings heard")


def listed(items: Sequence[object] | np.ndarray, limit: int = 10) -> str:
    """The first few items, and how many more there are."""
    shown = ", ".join(map(str, items[:limit]))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def one_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def as_sentence(message: str) -> str:
    """A file's name at the start keeps its spelling."""
    starts_with_a_word = message.partition(" ")[0].isalpha()
    return f"{message[0].upper() if starts_with_a_word else message[0]}{message[1:]}."


def warn(message: str) -> None:
    _heard.get([]).append(message)
    warnings.warn(message, DataWarning, stacklevel=2)


@contextlib.contextmanager
def warnings_heard() -> Iterator[list[str]]:
    """Lists what ``warn`` says within the block, without holding any of it back."""
    token = _heard.set([])
    try:
        yield _heard.get()
    finally:
        _heard.reset(token)
