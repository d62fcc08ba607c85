"""Which frozen network encodes the images or the text of a new run."""

import sys
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted
from jaxnoise.data import Dataset
from jaxnoise.data._internal import Words
from jaxnoise.features._embed import seconds_to_embed
from jaxnoise.features._languages import are_foreign, may_be_foreign, multilingual_reads_better
from jaxnoise.features._rule import Cells, Job, Topic
from jaxnoise.features._text_rule import has_phrases
from jaxnoise.models._internal import WeightsUnavailable, kind_of, load_encoder

SMALLEST_SIDE = 16  # Below this, a picture holds too little for a network made for photos.
LARGEST_SMALL_IMAGE = 64
FEWEST_FOR_A_TRIAL = 30  # Fewer labels could not show which encoder is better.
_SAMPLED = 32

NO_WEIGHTS = Topic("the results may be weaker without the encoder {}")


def image_encoder(train: Dataset, asked: str | None, pixels_wanted: bool, job: Job) -> str | None:
    """The name of the network, or None if the run is to learn from the pixels."""
    if asked is not None:
        name = None if asked == "none" else _fitting(asked, "images")
    else:
        side = min(train.inputs.shape[1:3])
        large = side > LARGEST_SMALL_IMAGE
        # Photos are too large and too few to learn from scratch.
        name = "resnet18" if large and train.inputs.dtype == np.uint8 else None
        if side >= SMALLEST_SIDE and (large or not pixels_wanted) and _is_in_colour(train):
            name = "dinov2" if _can_be_had("dinov2", job) else name
    if name is not None and job.progress:
        other = "resnet18 is faster" if name == "dinov2" else "dinov2 is slower and often better"
        advice = f"--encoder {other}, and --encoder none learns from the pixels"
        _announce(train, "image", name, advice if asked is None else None, job)
    return name


def text_encoder(
    columns: Sequence[Cells], train: Dataset, asked: str | None, job: Job
) -> str | None:
    """The name of the network, or None if there is no text, or no network for it."""
    texts = [text for cells in columns for text in cells.texts]
    if asked == "none" or (asked is None and not (texts and _can_be_had("minilm", job))):
        return None
    if not texts:
        raise InputError(
            f"the encoder {asked} has nothing to read: the data has no images and no column of "
            "free text; leave --encoder out"
        )
    name = _fitting(asked or "minilm", "text")
    # Names and other short cells are spelt out in any language.
    phrases = [cells for cells in columns if has_phrases(cells)] or columns
    if (
        asked is None
        and train.labels is not None
        and len(train) >= FEWEST_FOR_A_TRIAL
        and any(may_be_foreign(cells.texts) for cells in phrases)
        and _can_be_had("multilingual", job)
        and multilingual_reads_better(columns, train)
    ):
        name = _fitting("multilingual", "text")
    if job.progress:
        advice = "--encoder none counts words"
        _announce(texts, "text", name, advice if asked is None else None, job)
    return name


def word_encoder(words: Words, asked: str | None, job: Job) -> str | None:
    """The name of the network, or None. Capitals tell much of a word, so the default keeps them."""
    if asked is None and _can_be_had("minilm", job):
        usual = "bert_multilingual" if are_foreign(words.texts) else "bert"
        name = usual if _can_be_had(usual, job) else None
    else:
        name = None if asked in (None, "none") else _fitting(str(asked), "text")
    if name is not None and job.progress:
        advice = "--encoder minilm is faster and finds less"
        _announce(words, "word", name, advice if asked is None else None, job)
    return name


def _fitting(asked: str, kind: str) -> str:
    if (reads := kind_of(asked)) != kind:
        usual = "dinov2" if kind == "images" else "minilm"
        raise InputError(f"the encoder {asked} reads {reads}, but the data is {kind}; try {usual}")
    return load_encoder(asked).name


def _can_be_had(name: str, job: Job) -> bool:
    try:
        load_encoder(name)
    except WeightsUnavailable as error:
        job.note(NO_WEIGHTS, f"{name}: {error}")
        return False
    return True


def _is_in_colour(train: Dataset) -> bool:
    """Grey pictures are often saved with three equal channels."""
    images: Any = train.inputs
    if images.shape[-1] < 3:
        return False
    if images.dtype != np.uint8 and not 0 <= images.min() <= images.max() <= 1:
        return False  # Their scale is unknown.
    sample = (images[row] for row in range(0, len(images), 1 + len(images) // _SAMPLED))
    return any((image[..., 1:3] != image[..., :1]).any() for image in sample)


def _announce(
    examples: Dataset | Words | Sequence[str], noun: str, name: str, advice: str | None, job: Job
) -> None:
    seconds = seconds_to_embed(examples, name) / (jax.process_count() if job.distributed else 1)
    line = f"Encoding {counted(len(examples), noun)} with {name}, which takes {_roughly(seconds)}"
    print(f"{line}; {advice}" if advice else line, file=sys.stderr)


def _roughly(seconds: float) -> str:
    if seconds < 10:
        return "a few seconds"
    if seconds < 55:
        return f"about {round(seconds, -1):.0f} seconds"
    if seconds < 2 * 3600:
        return f"about {counted(round(seconds / 60), 'minute')}"
    return f"about {seconds / 3600:.0f} hours"
