"""How far encoding has come: a bar in a terminal, and occasional lines in a log or a notebook."""

import contextlib
import datetime
import sys
import time
from collections.abc import Callable, Iterator

SECONDS_OF_SILENCE = 2.0  # A short job shows nothing.
SECONDS_BETWEEN_LINES = 30.0


@contextlib.contextmanager
def showing_progress(title: str, total: int, shown: bool) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the number of examples just finished. Writes to stderr."""
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), redirect_stdout=False, refresh_per_second=2)
    task = bar.add_task(title, total=total)
    start = time.monotonic()
    next_line, done = start + SECONDS_OF_SILENCE, 0

    def advance(count: int) -> None:
        nonlocal next_line, done
        done, now = done + count, time.monotonic()
        bar.update(task, completed=done)
        if not shown or now < next_line or done == total:
            return
        if sys.stderr.isatty():
            bar.start()
            return
        left = bar.tasks[0].time_remaining
        remaining = "" if left is None else f", {datetime.timedelta(seconds=left)} left"
        print(f"{title}: {done:,}/{total:,}{remaining}", file=sys.stderr)
        next_line = now + SECONDS_BETWEEN_LINES

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
