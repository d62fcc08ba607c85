"""A table's text as token numbers, for an encoder that is being fine-tuned."""

import math
from typing import Any, cast

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed
from jaxnoise.data import Dataset
from jaxnoise.data._internal import texts
from jaxnoise.features._rule import Job, Topic
from jaxnoise.features._tables import text_columns
from jaxnoise.models._internal import TextEncoder, load_encoder

WHOLE_SHARE = 0.95  # Of the texts. All are padded to one length, so a few long ones are cut.
LENGTH_STEP = 8

CUT = Topic("the network reads only the start of {}; model.max_tokens sets how much")
NOT_TEXT = Topic("a fine-tuned network reads text alone, and leaves out {}; --encoder uses all")


def fit_tokens(
    train: Dataset, encoder: TextEncoder, length: int | None, job: Job
) -> dict[str, Any]:
    """Which columns the network reads, and how many tokens of them."""
    if train.table is None or not (columns := text_columns(train, job)):
        raise InputError(
            f"the model {encoder.name} reads text, but the data has no column of free text; "
            "choose another model"
        )
    for name in train.table.without(*columns).columns:
        job.note(NOT_TEXT, repr(name))
    if length is None:
        lengths = [len(tokens.ids) for tokens in encoder.tokens(_joined(train, columns))]
        steps = math.ceil(np.quantile(lengths, WHOLE_SHARE, method="higher") / LENGTH_STEP)
        length = min(steps * LENGTH_STEP, encoder.max_tokens)
    return {"columns": columns, "length": length}


def encode_tokens(dataset: Dataset, stored: dict[str, Any], job: Job) -> np.ndarray:
    encoder = cast(TextEncoder, load_encoder(str(job.backbone)))
    tokens, cut = encoder.padded(_joined(dataset, stored["columns"]), stored["length"])
    if cut:
        job.note(CUT, f"{counted(cut, 'text')} of over {stored['length']} tokens")
    return tokens


def _joined(dataset: Dataset, columns: list[str]) -> list[str]:
    if dataset.table is None:
        raise InputError(f"the inputs are not text; give a table with {listed(columns)}")
    cells = map(texts, dataset.table.select(columns).columns.values())
    return ["\n".join(row) for row in zip(*cells, strict=True)]
