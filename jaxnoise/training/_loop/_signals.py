"""Ctrl-C and SIGTERM: both unwind the loop so that it can save, but never cut a save short."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any


@contextlib.contextmanager
def _handled(numbers: list[signal.Signals], handler: Callable[..., Any]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        numbers = []  # Python delivers signals to the main thread alone.
    previous = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, old in previous.items():
            signal.signal(number, old)


def sigterm_unwinds() -> contextlib.AbstractContextManager[None]:
    """Turn SIGTERM into ``SystemExit``, unless the program has its own handler."""

    def leave(number: int, _frame: Any) -> None:
        raise SystemExit(128 + number)

    unclaimed = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    return _handled([signal.SIGTERM] if unclaimed else [], leave)


@contextlib.contextmanager
def signals_deferred() -> Iterator[None]:
    received: list[int] = []
    with _handled([signal.SIGINT, signal.SIGTERM], lambda number, _: received.append(number)):
        yield
    if received:
        signal.raise_signal(received[0])
