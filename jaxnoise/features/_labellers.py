"""A column that holds another labeller's labels, though the user did not name it as one."""

import re

import numpy as np

from jaxnoise.data import Dataset
from jaxnoise.data._internal import MISSING, is_number, spelling
from jaxnoise.features._rule import READABLE_SHARE, Cells, Topic

LABELLER = Topic(
    "left out as another labeller's labels: {}; to count them as votes, give --label-column for "
    "each labeller, or use such a column as a feature with --keep-column"
)

_ANSWERS = {"yes", "no", "y", "n", "true", "false"}
_WHO = re.compile(r"label(l?er)?s?|annotat(or|ion)|rater|voter?|judge|coder|reviewer|gpt|llm")


def is_a_labeller(cells: Cells, train: Dataset) -> bool:
    """Whether the cells are the classes' names, and mostly the row's own."""
    position = {spelling(label): number for number, label in enumerate(train.classes)}
    # Any feature may hold 0 and 1, or yes and no. There the header must say so too.
    if all(is_number(name) or name.lower() in _ANSWERS or len(name) == 1 for name in position):
        header = re.sub(r"\d+", "", " ".join(cells.header_words)).split()
        labellers = {re.sub(r"[\W\d_]+", "", name.lower()) for name in train.schema.label_columns}
        if not any(map(_WHO.fullmatch, header)) and "".join(header) not in labellers:
            return False
    if cells.raw.ndim > 1 or train.labels is None or train.labels.ndim > 1:
        return False
    # Most columns fail on their first cells, which spares reading the rest.
    start = Cells(cells.name, cells.raw[:100], cells.ids, cells.job)
    if len(set(start.folded)) > 2 * len(position) + len(MISSING):
        return False
    named = {text: position.get(spelling(text), -1) for text in set(cells.texts)}
    votes = np.array([named[text] for text in cells.texts])
    cast = votes >= 0
    filled = sum(text not in MISSING for text in cells.folded)
    if len(np.unique(votes[cast])) < 2 or cast.sum() < READABLE_SHARE * filled:
        return False
    votes, labels = votes[cast], train.labels[cast]
    shares = [np.bincount(one, minlength=len(position)) / len(one) for one in (votes, labels)]
    agreement, chance = np.mean(votes == labels), shares[0] @ shares[1]
    return bool(agreement > max(0.5, chance + 3 * np.sqrt(chance * (1 - chance) / len(votes))))
