"""Files of ``id,label``: a review's decisions, a consensus, or labels known to be right."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

from jaxnoise._errors import InputError
from jaxnoise._messages import listed
from jaxnoise.data._dataset import Decision
from jaxnoise.data.labels._classes import as_labels
from jaxnoise.data.tables._csv import unguard
from jaxnoise.data.tables._files import SUFFIXES, read_table
from jaxnoise.data.tables._summaries import repeated_headers
from jaxnoise.data.tables._table import fold, texts, user_path

_DECISIONS = ("fix", "keep", "remove", "guess")
_RANKING = {"suggested", "score", "flag"}
# Excel writes its truth values in the user's language.
_YES = {"true", "1", "1.0", "yes", "y", "x", "wahr", "vrai", "verdadero", "vero", "waar"}
_NO = {"false", "0", "0.0", "no", "n", "", "falsch", "faux", "falso", "onwaar"}


@dataclasses.dataclass(frozen=True)
class LabelFile:
    """A file of labels as it is written.

    Attributes:
        origin: What messages call it.
        rows: With an empty decision, and no spot check, where the file has no such column.
        columns: The names of its columns, in lower case. An empty ``fingerprint`` is none.
        labels_from: The column or key of the data whose labels the file corrects, if it says.
        unsuspected: In an audit's ranking, the ids that it did not flag.
    """

    origin: str
    rows: list[Decision]
    columns: frozenset[str] = frozenset()
    labels_from: str | None = None
    unsuspected: frozenset[str] = frozenset()

    @property
    def has_fingerprints(self) -> bool:
        return "fingerprint" in self.columns


def read_label_file(source: Any) -> LabelFile:
    """From a table's path, or a mapping of id to label."""
    if isinstance(source, Mapping) or (hasattr(source, "iloc") and source.ndim == 1):
        ids, values = list(source.keys()), [value for _, value in source.items()]
        labels = ["" if v is None else str(v) for v in as_labels(values, "the labels").tolist()]
        rows = [Decision(str(i), label, "", False) for i, label in zip(ids, labels, strict=True)]
        return LabelFile("the mapping of labels", rows)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"cannot read labels by id from a {type(source).__name__}; give a CSV of id,label or "
            "a mapping of id to label"
        )
    if not (path := user_path(source)).is_file():
        raise InputError(f"no such file of labels: {path}")
    if not path.name.lower().endswith(SUFFIXES):
        raise InputError(f"cannot read labels from {path}; give a CSV of id,label")
    table = read_table(path)
    cells = {
        fold(name).replace(" ", "_"): [str(unguard(cell)) for cell in texts(column)]
        for name, column in table.columns.items()
    }
    if not cells.keys() >= {"id", "label"}:
        raise InputError(
            f"{path} has the columns {listed(list(table.columns))}; a file of labels needs "
            "'id' and 'label' in its header"
        )
    written = (cells.get(name, [""] * len(table)) for name in Decision._fields)
    headers = set(repeated_headers(table.columns) if table.separator else ())
    rows = [
        _row(str(path), *row)
        for position, row in enumerate(zip(*written, strict=True))
        if position not in headers
    ]
    if len(bases := sorted(set(cells.get("labels_from", ())) - {""})) > 1:
        raise InputError(f"{path} mixes reviews of the labels in {listed(bases)}; keep one")
    unused = set() if any(row.fingerprint for row in rows) else {"fingerprint"}
    flags = zip(cells["id"], cells["flag"], strict=True) if cells.keys() >= _RANKING else ()
    unsuspected = frozenset(id_ for id_, flag in flags if not flag)
    columns = frozenset(cells.keys() - unused)
    return LabelFile(str(path), rows, columns, next(iter(bases), None), unsuspected)


def _row(
    origin: str, id_: str, label: str, decision: str, spot_check: str, fingerprint: str
) -> Decision:
    if fold(decision) not in (*_DECISIONS, ""):
        raise InputError(
            f"{origin}: id {id_} has the decision {decision!r}; write fix, keep or remove"
        )
    if fold(spot_check) not in _YES | _NO:
        raise InputError(f"{origin}: id {id_} has spot_check {spot_check!r}; write true or false")
    return Decision(id_, label, fold(decision), fold(spot_check) in _YES, fold(fingerprint))
