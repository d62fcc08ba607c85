"""Cutting a long text into windows that an encoder can read whole."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from jaxnoise.models._internal import Encoder, Readable, TextEncoder


def in_windows(texts: Sequence[str], encoder: Encoder) -> tuple[list[Readable], np.ndarray]:
    """The windows in order, and the position of each one's text. A short text is its own window.

    The tokens are dealt into as few windows as hold them, of about one length. Stored runs rely
    on these cuts, and an exported model repeats them.
    """
    reader = cast(TextEncoder, encoder)
    # No token but the two marks is shorter than a byte, and no letter is longer than four.
    unsure = list({text for text in texts if 4 * len(text) + 2 > reader.max_tokens})
    long: dict[str, list[Readable]] = {}
    for text, (start, *ids, end) in zip(unsure, reader.whole_tokens(unsure), strict=True):
        if (count := -(-len(ids) // (reader.max_tokens - 2))) > 1:
            size = -(-len(ids) // count)
            long[text] = [(start, *ids[at : at + size], end) for at in range(0, len(ids), size)]
    each = [long.get(text, [text]) for text in texts]
    owners = np.repeat(np.arange(len(texts)), list(map(len, each)))
    return [window for windows in each for window in windows], owners
