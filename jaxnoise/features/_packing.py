"""Texts laid end to end in rows of a few lengths, so that little is padded or compiled."""

import collections
from collections.abc import Iterator, Sequence

SHORTEST_ROW = 128  # Longer rows are easier to fill, but attention costs more in them.
TEXTS_IN_A_ROW = 32


def row_length(tokens: int) -> int:
    """The shortest of 128, 256, 512 and so on that holds a text."""
    return max(SHORTEST_ROW, 1 << (tokens - 1).bit_length())


def pack(lengths: Sequence[int]) -> Iterator[tuple[int, list[int]]]:
    """Yields each row's length and the positions of its texts, the longest rows first."""
    waiting = collections.defaultdict(list)
    for position in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        waiting[lengths[position]].append(position)
    while waiting:
        tokens: int | None = next(iter(waiting))
        room = length = row_length(tokens or 0)
        row: list[int] = []
        while tokens is not None and len(row) < TEXTS_IN_A_ROW:
            row.append(waiting[tokens].pop())
            if not waiting[tokens]:
                del waiting[tokens]
            room -= tokens
            # Best is a text that fills the row, alone or with one more; then the longest that fits.
            exact = (n for n in waiting if n == room or room - n in waiting)
            tokens = next(exact, next((n for n in waiting if n <= room), None))
        yield length, row
