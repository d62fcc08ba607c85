"""What a file of labels changes, by the rows of the data as it was read."""

import collections
import dataclasses
from typing import Any, NamedTuple

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import listed
from jaxnoise.data._request import Asked
from jaxnoise.data._schema import Schema
from jaxnoise.data._source import Examples


class Change(NamedTuple):
    id: str
    old: Any
    new: Any


@dataclasses.dataclass(frozen=True, eq=False)
class Changes:
    """An example has several rows if each is one person's vote.

    Attributes:
        rows: The training split.
        labels: The new label of each row whose example has one, by position.
        gone: The positions of the rows to leave out.
        kept, changed, removed: As in ``Cleaned``.
    """

    rows: Examples
    schema: Schema
    labels: dict[int, Any]
    gone: set[int]
    kept: int
    changed: tuple[Change, ...]
    removed: tuple[str, ...]


def changes_of(asked: Asked) -> Changes:
    rows, before = asked.source.splits["train"], asked.before
    if before.labels is None:
        columns = [] if rows.table is None else list(map(repr, rows.table.columns))
        advice = f"; name one of {listed(columns, 30)} with --label-column" * bool(columns)
        raise InputError(f"{rows.origin} has no labels to change{advice}")
    after = asked.after()
    old, new = _by_id(before), _by_id(after)
    changed = {id_: Change(id_, old[id_], label) for id_, label in new.items() if label != old[id_]}
    # A tie is drawn by lot, so a label that was kept is settled only once its votes agree.
    decided = {row.id for row in after.decisions if row.decision}
    settled = changed.keys() | (_tied(before) & decided & new.keys())
    ids = list(map(str, rows.ids.tolist()))
    return Changes(
        rows,
        asked.schema,
        {row: new[id_] for row, id_ in enumerate(ids) if id_ in settled},
        {row for row, id_ in enumerate(ids) if id_ not in new},
        len(new),
        tuple(changed.values()),
        tuple(id_ for id_ in old if id_ not in new),
    )


def _tied(examples: Examples) -> set[str]:
    if (votes := examples.votes) is None:
        return set()
    counts = collections.defaultdict[int, collections.Counter[Any]](collections.Counter)
    for example, label in zip(votes.example.tolist(), votes.label.tolist(), strict=True):
        counts[example][label] += 1
    tops = {example: [n for _, n in count.most_common(2)] for example, count in counts.items()}
    return {str(examples.ids[example]) for example, top in tops.items() if top[:1] == top[1:]}


def _by_id(examples: Examples) -> dict[str, Any]:
    labels = np.asarray(examples.labels).tolist()
    return dict(zip(map(str, examples.ids.tolist()), labels, strict=True))
