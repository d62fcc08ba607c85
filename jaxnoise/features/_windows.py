"""Cutting a long text into windows that an encoder can read whole."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from jaxnoise.models._internal import Encoder, TextEncoder


def in_windows(texts: Sequence[str], encoder: Encoder) -> tuple[list[str], np.ndarray]:
    """The windows in order, and the position of each one's text. Stored runs rely on the cuts."""
    reader = cast(TextEncoder, encoder)
    windows: list[tuple[int, int, str]] = []
    pending = [(owner, 0, text) for owner, text in enumerate(texts)]
    while pending:
        # No token but the two marks is shorter than a byte, and no letter is longer than four.
        unsure = [text for *_, text in pending if 4 * len(text) + 2 > reader.max_tokens]
        too_long = {
            t for t, tokens in zip(unsure, reader.tokens(unsure), strict=True) if tokens.is_cut
        }
        halves = []
        for owner, start, text in pending:
            if text in too_long and len(text) > 1:
                cut = _middle(text)
                halves += [(owner, start, text[:cut]), (owner, start + cut, text[cut:])]
            else:
                windows.append((owner, start, text))
        pending = halves
    windows.sort()
    return [text for *_, text in windows], np.array([owner for owner, *_ in windows], int)


def _middle(text: str) -> int:
    """Between two words, if the script has spaces."""
    half = len(text) // 2
    space = text.find(" ", half, half + half // 4)
    return half if space < 0 else space
