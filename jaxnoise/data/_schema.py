"""What a run stores about its data, so that new inputs are read the same way."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from jaxnoise.migrations._internal import migrate_schema

Label = str | int | float | bool
Kind = Literal["class", "set", "word"]
Scheme = Literal["IOB1", "IOB2", "BIOES", "BILOU"]  # BILOU is BIOES with other letters.
LATEST_EDITION = 2  # See ``Schema.edition``.

_STORED_IF_SET = (
    "parts",
    "kept_columns",
    "grouped_by",
    "edition",
    "kind",
    "scheme",
    "label_separator",
)


@dataclasses.dataclass(frozen=True)
class Schema:
    """The class map and the preprocessing: all that is needed to read new inputs.

    Attributes:
        classes: The user's own label values. A label in a ``Dataset`` is a position in here.
        shape: The shape of one input, as ``load`` gives it.
        dtype: The NumPy name of its type.
        class_names: A name to display for each class, if the source gives them.
        columns: For a table, the columns that may be features.
        label_column: The column that holds the labels in a table, or a column for each labeller.
        image_size: The side that photos were brought to, if they were.
        backbone: The frozen pretrained network that turns the images into features, if any.
        encoding: How ``features`` turns a table's cells into inputs, or mends an array.
        ignored_columns: The columns of a table that are never features, besides the label and id.
        annotator_column: The column that names who voted, if a table has a row for each vote.
        pixel_range: The values that became black and white in images of more than 8 bits. If
            None, each file's own type decides.
        crop: Whether photos were cut to their centre, rather than padded.
        parts: If the inputs are a dict or a tuple of arrays, how those lie in one row.
        kept_columns: The columns that are features even if they look like identifiers, or as if
            they were made from the label.
        grouped_by: The identifier whose rows share a fold, if the user named no group column.
        edition: Of the rules by which files are read. Older runs keep the first, in which every
            transparent ground is white, a TIFF is its first page, a stream keeps its unreadable
            files, ``cat/test`` is trained on, Hugging Face's classes are their codes, and the
            records of annotation tools are plain rows.
        kind: Whether an example has one ``"class"``, has a ``"set"`` of them, or is a ``"word"``
            with a tag.
        scheme: How the tags mark spans of words, if they do.
        label_separator: The sign between the labels in a cell, or ``"none"``, if the user gave one.
        function: The user's own encoder, if it is at hand. It is never stored.
    """

    classes: tuple[Label, ...]
    shape: tuple[int, ...]
    dtype: str
    class_names: tuple[str, ...] | None = None
    columns: tuple[str, ...] | None = None
    label_column: str | Sequence[str] = "label"
    image_size: int | None = None
    backbone: str | None = None
    encoding: dict[str, Any] | None = dataclasses.field(default=None, hash=False)
    ignored_columns: tuple[str, ...] = dataclasses.field(default=(), compare=False)
    annotator_column: str | None = None
    pixel_range: tuple[float, float] | None = None
    crop: bool = True
    parts: str | None = None
    function: Callable[[Any], Any] | None = dataclasses.field(default=None, compare=False)
    kept_columns: tuple[str, ...] = dataclasses.field(default=(), compare=False)
    grouped_by: str | None = dataclasses.field(default=None, compare=False)
    edition: int = 1
    kind: Kind = "class"
    scheme: Scheme | None = None
    label_separator: str | None = None

    def __post_init__(self) -> None:
        names = self.label_columns
        object.__setattr__(self, "label_column", names[0] if len(names) == 1 else names)

    @property
    def label_columns(self) -> tuple[str, ...]:
        """The one column of labels, or each labeller's."""
        return column_names(self.label_column)

    def to_json(self) -> dict[str, Any]:
        """The schema as dicts, lists and scalars, equal to what ``json`` reads back."""
        fields = dataclasses.asdict(dataclasses.replace(self, function=None))
        del fields["function"]
        for name in _STORED_IF_SET:
            if fields[name] == getattr(Schema, name):
                del fields[name]
        return _swap(fields, tuple, list)

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Schema":
        """The inverse of ``to_json``."""
        return cls(**_swap(migrate_schema(dict(fields)), list, tuple))


def column_names(given: str | Sequence[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(() if given is None else given)


def _swap(fields: Mapping[str, Any], old: type, new: type) -> dict[str, Any]:
    return {key: new(value) if isinstance(value, old) else value for key, value in fields.items()}
