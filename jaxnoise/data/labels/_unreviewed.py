"""What files of labels replaced, so that the review page can show it and take it back."""

import dataclasses

import numpy as np

from jaxnoise.data._dataset import Unreviewed
from jaxnoise.data._source import Examples


def remembering(before: Examples, after: Examples) -> Examples:
    """``after``, with what it has lost of the same examples ``before`` any file of labels."""
    if after.decisions == before.decisions:
        return after
    ids = list(map(str, before.ids.tolist()))
    labels = [None] * len(ids) if before.labels is None else before.labels.tolist()
    named, left = {row.id for row in after.decisions}, set(map(str, after.ids.tolist()))
    own = {id_: label for id_, label in zip(ids, labels, strict=True) if id_ in named}
    gone = np.flatnonzero([id_ not in left for id_ in ids])
    earlier = before.unreviewed or Unreviewed({}, None)
    removed = before.take(gone) if len(gone) else earlier.removed
    return dataclasses.replace(after, unreviewed=Unreviewed(own | earlier.labels, removed))
