"""``data.clean``."""

import collections
import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, warn
from jaxnoise.data._readers import read
from jaxnoise.data._request import Request, understand
from jaxnoise.data._schema import LATEST_EDITION
from jaxnoise.data._source import TrustedSource
from jaxnoise.data.cleaning._arrays import write_npz
from jaxnoise.data.cleaning._changes import Change, Changes, changes_of
from jaxnoise.data.cleaning._outputs import check_out, new_file, new_folder
from jaxnoise.data.cleaning._tables import edited_tables
from jaxnoise.data.cleaning._tree import Tree
from jaxnoise.data.images._stream import ImageFiles
from jaxnoise.data.labels._label_file import read_label_file
from jaxnoise.data.labels._label_set import LabelSet, in_order
from jaxnoise.data.sets._named import names
from jaxnoise.data.tables._table import user_path

_PAIRS_SHOWN = 10


@dataclasses.dataclass(frozen=True)
class Cleaned:
    """What ``clean`` wrote. Printed, it is a summary.

    Attributes:
        path: The new file or folder.
        examples: How many training examples it has.
        changed: The ``id``, the ``old`` label and the ``new`` one of each example that changed.
        removed: The ids of those that were left out, as the data that was given has them.
        renamed: The new path of each image whose name was taken in its new folder, by its old one.
        are_words: Whether each example is a word. One that is removed takes its sentence along.
    """

    path: Path
    examples: int
    changed: tuple[Change, ...]
    removed: tuple[str, ...]
    renamed: dict[str, str] = dataclasses.field(default_factory=dict)
    are_words: bool = False

    def summary(self) -> dict[str, Any]:
        """The same in the types of JSON."""
        changed = [
            {key: in_order(x) if isinstance(x, LabelSet) else x for key, x in one._asdict().items()}
            for one in self.changed
        ]
        return vars(self) | {"path": str(self.path), "changed": changed, "removed": [*self.removed]}

    def __str__(self) -> str:
        pairs = collections.Counter(
            (str("no label" if old is None else old), str(new)) for _, old, new in self.changed
        )
        lines = [f"changed {counted(len(self.changed), 'label')}"]
        shown = pairs.most_common(_PAIRS_SHOWN)
        lines += [f"  {old} -> {new}: {count:,}" for (old, new), count in shown]
        if rest := len(self.changed) - sum(count for _, count in shown):
            lines.append(f"  others: {rest:,}")
        removed = counted(len(self.removed), "word" if self.are_words else "example")
        whole = " in whole sentences" * (self.are_words and bool(self.removed))
        lines.append(f"removed {removed}{whole}, and kept {self.examples:,}")
        lines += [
            f"renamed {old} to {new}, as its name was taken" for old, new in self.renamed.items()
        ]
        return "\n".join([*lines, f"cleaned: {self.path}"])


def clean(
    source: str | os.PathLike[str],
    labels: TrustedSource,
    out: str | os.PathLike[str],
    *,
    label_column: str | Sequence[str] = "label",
    label_separator: str | None = None,
    annotator_column: str | None = None,
    ignore_columns: Sequence[str] = (),
) -> Cleaned:
    """Writes a copy of the data in which the decided labels are changed and the removed left out.

    All else stays as it is, the test split included. Nothing is ever written over.

    Args:
        source: A file or folder that ``load`` reads. A named set is written as an ``.npz``.
        labels: The file that the review page saves, any table of ``id`` and ``label``, or a
            mapping of id to label.
        out: A new file with the suffix of ``source``, or a new folder.
        label_column, label_separator, annotator_column: As the audit had them.
        ignore_columns: The same. They stay in the copy, and matter only in a table that has a
            row for each vote, or whose column of images was ignored.

    Returns:
        What was changed.

    Raises:
        InputError: The decisions are about other data, or the format cannot hold one of them.

    Examples:
        >>> print(clean("tickets.csv", "fixed-labels.csv", "cleaned.csv"))  # doctest: +SKIP
    """
    if not isinstance(source, str | os.PathLike) or str(source).startswith("tfds:"):
        raise InputError(
            "clean copies a file or a folder; for other data, data.load(source, labels=...) gives "
            "the examples with the decisions applied"
        )
    path, out = None if source in names() else user_path(source), user_path(out)
    check_out(out, path)
    request = Request(
        read_label_file(labels),
        label_column,
        ignore_columns,
        annotator_column=annotator_column,
        label_separator=label_separator,
    )
    found = read(source, request.first_label_column, labelled=True, edition=LATEST_EDITION)
    if "train" not in found.splits:
        raise InputError(f"{source!s} has no training split, which is what a review is about")
    changes = changes_of(understand(found, request))
    renamed: dict[str, str] = {}
    if path is None or (path.is_file() and path.suffix.lower() == ".npz"):
        with new_file(out) as partial:
            write_npz(path, found, changes, partial)
    elif path.is_dir():
        tree = Tree.after(changes, path, found.name)
        with new_folder(out) as partial:
            tree.write(partial)
        renamed = tree.renamed
    else:
        _write_table(changes, path, out)
    are_words = changes.schema.kind == "word"
    return Cleaned(out, changes.kept, changes.changed, changes.removed, renamed, are_words)


def _write_table(changes: Changes, path: Path, out: Path) -> None:
    content = edited_tables(changes).get(path)
    with new_file(out) as partial:
        partial.write_bytes(path.read_bytes() if content is None else content)
    names_images = changes.rows.image_column and isinstance(changes.rows.inputs, ImageFiles)
    if names_images and out.resolve().parent != path.resolve().parent:
        warn(
            f"{out} names images that lie beside {path}, and they were not copied; move it there, "
            "or clean the whole folder"
        )
