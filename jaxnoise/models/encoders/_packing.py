"""Texts laid end to end in rows of a few lengths, so that little is padded or compiled."""

import collections
from collections.abc import Iterator, Sequence

USUAL_ROWS = (64, 96, 128, 192, 256)  # In tokens.
TEXTS_IN_A_ROW = 32


def usual_row(mean_tokens: float) -> int:
    """Room for three average texts. Shorter rows leave gaps; in longer ones attention is slow."""
    return next((length for length in USUAL_ROWS if length >= 3 * mean_tokens), USUAL_ROWS[-1])


def pack(lengths: Sequence[int], usual: int | None = None) -> Iterator[tuple[int, list[int]]]:
    """Yields each row's length and the positions of its texts, the longest rows first.

    A text too long for the usual row starts one of 256 tokens, or 512, and so on.
    """
    usual = usual or usual_row(sum(lengths) / len(lengths))
    waiting = collections.defaultdict(list)  # The texts of each length, the longest first.
    for position in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        waiting[lengths[position]].append(position)
    while waiting:
        longest = next(iter(waiting))
        length = usual if longest <= usual else max(USUAL_ROWS[-1], 1 << (longest - 1).bit_length())
        yield length, _fill(waiting, length)


def _fill(waiting: dict[int, list[int]], room: int) -> list[int]:
    """Takes one row's texts out of ``waiting``."""
    row: list[int] = []
    tokens = next(iter(waiting), None)
    while tokens is not None and len(row) < TEXTS_IN_A_ROW:
        row.append(waiting[tokens].pop())
        if not waiting[tokens]:
            del waiting[tokens]
        room -= tokens
        # Best is a text that fills the row, alone or with one more; then the longest that fits.
        exact = (n for n in waiting if n == room or room - n in waiting)
        tokens = next(exact, next((n for n in waiting if n <= room), None))
    return row
