"""Whether a table's texts are better read by the multilingual encoder than by the English one."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from jaxnoise.data import Dataset
from jaxnoise.features._embed import embed_texts
from jaxnoise.features._rule import Cells
from jaxnoise.features._trial import Trial
from jaxnoise.models._internal import TextEncoder, load_encoder

_SAMPLED = 600
_FOREIGN_SHARE = 0.1  # Of the texts. In English news and requests it is under 0.01.


def may_be_foreign(texts: Sequence[str]) -> bool:
    """A cheap sign, which needs no other encoder: the English one lacks many of the words."""
    sample = [text[:1000] for text in texts[:: 1 + len(texts) // _SAMPLED]]
    counts = cast(TextEncoder, load_encoder("minilm")).count(sample)
    return counts.unreadable_share >= _FOREIGN_SHARE


def are_foreign(words: Sequence[str]) -> bool:
    """As ``may_be_foreign``, for single words. Names are rare in any language, and do not count."""
    common = [word for word in words if word.isalpha() and not word[0].isupper()]
    sample = common[:: 1 + len(common) // (10 * _SAMPLED)]
    return cast(TextEncoder, load_encoder("minilm")).count(sample).unreadable_share >= 0.25


def multilingual_reads_better(columns: Sequence[Cells], train: Dataset) -> bool:
    """Whether its features tell more of a sample's held-out labels."""
    trial = Trial(train, _SAMPLED)
    samples = [[cells.texts[row] for row in trial.rows] for cells in columns]
    new, old = (
        trial.skill(np.hstack([embed_texts(texts, encoder, columns[0].job) for texts in samples]))
        for encoder in ("multilingual", "minilm")
    )
    return new > old + trial.luck
