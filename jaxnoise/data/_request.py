"""What the user asked of a source: other labels, trusted ones, and columns with a role."""

import dataclasses
from collections.abc import Sequence, Sized

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import listed, warn
from jaxnoise.data._arrays import prepare
from jaxnoise.data._fingerprints import Content, content_of
from jaxnoise.data._schema import Kind, Schema, column_names
from jaxnoise.data._source import Examples, LabelSource, Source, TrustedSource
from jaxnoise.data.images._image_tables import bookkeeping
from jaxnoise.data.labels._classes import as_labels
from jaxnoise.data.labels._decisions import apply_trusted, refuse_if_moved, without_rows_of
from jaxnoise.data.labels._finding import with_current_ids
from jaxnoise.data.labels._label_file import LabelFile, read_label_file
from jaxnoise.data.labels._relabel import NewLabels, by_example, by_name, find_labels
from jaxnoise.data.labels._sets import as_kind, holds_sets, with_kind
from jaxnoise.data.labels._unreviewed import remembering
from jaxnoise.data.tables._roles import (
    columns_about_votes,
    header,
    one_row_each,
    with_groups,
    with_votes,
    without_columns,
)
from jaxnoise.data.tables._table import Table, fold, texts
from jaxnoise.data.tables._unnamed import refuse_data_as_header


@dataclasses.dataclass(frozen=True, eq=False)
class Request:
    """The arguments of ``load`` that have these names."""

    labels: LabelSource | LabelFile | None = None
    label_column: str | Sequence[str] = "label"
    ignore_columns: Sequence[str] = ()
    keep_columns: Sequence[str] = ()
    group_column: str | None = None
    annotator_column: str | None = None
    trusted: TrustedSource | None = None
    label_separator: str | None = None

    @property
    def first_label_column(self) -> str:
        """The one by which a reader finds a table's header."""
        names = column_names(self.label_column)
        if not names or not all(isinstance(name, str) for name in names):
            raise InputError(f"label_column is {self.label_column!r}; give one name or several")
        return names[0]

    @property
    def changes_nothing(self) -> bool:
        given = (self.labels, self.group_column, self.annotator_column, self.trusted)
        named = column_names(self.ignore_columns) + column_names(self.keep_columns)
        return not named and all(value is None for value in given)


def apply_request(
    source: Source, request: Request, schema: Schema | None = None, content: Content | None = None
) -> tuple[Source, Schema]:
    """The source with its final training examples, and a schema that has the columns' roles.

    A ``Dataset`` brings its own schema, and the content that its fingerprints are made from.
    """
    asked = understand(source, request, schema, content)
    splits = {**asked.source.splits, "train": asked.after()}
    return dataclasses.replace(asked.source, splits=splits), asked.schema


@dataclasses.dataclass(frozen=True, eq=False)
class Asked:
    """A request whose names are looked up, and whose files have found their examples.

    Attributes:
        source: With the labels of the key or column that was named, and still a row for each vote.
        before: The training examples, before any file's labels are laid over them.
    """

    source: Source
    schema: Schema
    before: Examples
    new: NewLabels
    trusted: LabelFile | None

    def after(self) -> Examples:
        new, trusted = self.new, self.trusted
        if new.file:
            refuse_if_moved(new.file, self.before)
        if new.file and trusted:
            rest = without_rows_of(new.file, trusted)
            new = dataclasses.replace(new, file=rest, must_change=rest.rows == new.file.rows)
        train = by_example(self.before, new)
        if trusted:
            refuse_if_moved(trusted, train, relabelled=bool(train.decisions))
            if not trusted.rows:
                warn(f"{trusted.origin} names no example, so no label is trusted")
            train = apply_trusted(train, trusted)
        return remembering(self.before, train)


def understand(
    source: Source, request: Request, schema: Schema | None = None, content: Content | None = None
) -> Asked:
    is_new = schema is None
    schema = schema or Schema((), (), "float32", label_column=_label_columns(source, request))
    new = find_labels(source, request.labels)
    trusted = None if request.trusted is None else read_label_file(request.trusted)
    if trusted and new.name is None:
        new = dataclasses.replace(new, name=trusted.labels_from)
    had_labels = source.splits["train"].labels is not None
    _check_header(source.splits["train"], new, schema.label_columns[0])
    source = by_name(source, new.name)
    train = source.splits["train"]
    if train.table is not None and train.labels_from and not had_labels:
        schema = dataclasses.replace(schema, label_column=train.labels_from)

    schema = _with_roles(schema, train, request)
    if is_new:
        schema = _with_kind(schema, train, new, request.label_separator)
    if new.values is not None:
        new = dataclasses.replace(new, values=as_kind(as_labels(new.values, new.origin), schema))
    train = by_roles(train, schema)
    if request.group_column is not None:
        train = with_groups(train, header(train, request.group_column, "group column"))
    if content is None and (new.file or trusted):
        inputs = train.inputs
        if isinstance(inputs, np.ndarray):
            inputs = prepare(inputs, train.origin, train.ids)
        content = content_of(inputs, train.table, train.words, schema, train.labels_from)

    def found(file: LabelFile | None) -> LabelFile | None:
        if file is None or content is None:
            return None
        return with_current_ids(_as_kind(_by_name(file, train), schema), train, content)

    file = found(new.file)
    trusted = file if trusted == new.file else found(trusted)
    return Asked(source, schema, train, dataclasses.replace(new, file=file), trusted)


def _with_kind(schema: Schema, train: Examples, new: NewLabels, separator: str | None) -> Schema:
    if separator is not None and not (isinstance(separator, str) and separator):
        raise InputError(f"label_separator is {separator!r}; give the sign between labels, as '#'")
    labels = train.labels if new.values is None else as_labels(new.values, new.origin)
    if labels is None and new.file:
        labels = np.array([row.label or None for row in new.file.rows], object)
    kind: Kind = "word" if train.words else "set" if holds_sets(labels, separator) else "class"
    if kind == "word" and separator is not None:
        raise InputError(f"{train.origin} has one tag for each word; leave --label-separator out")
    return dataclasses.replace(schema, kind=kind, label_separator=separator)


def _by_name(file: LabelFile, train: Examples) -> LabelFile:
    """A review that release 2.0 saved has the codes of Hugging Face's classes."""
    if train.places is None or train.table is None or train.table.edition == 1:
        return file
    read = train.places[0]["file"]
    names = read.class_names.get(train.table.find(train.labels_from or read.label_column), ())
    name_of = {str(code): name for code, name in enumerate(names)}
    if not name_of.keys().isdisjoint(names):
        return file
    name_of |= {"-1": ""} if names and "-1" not in names else {}
    rows = [row._replace(label=name_of.get(row.label, row.label)) for row in file.rows]
    return dataclasses.replace(file, rows=rows)


def _as_kind(file: LabelFile, schema: Schema) -> LabelFile:
    """With each set as JSON, however it was written."""
    if schema.kind != "set":
        return file
    sets = as_kind(np.array([row.label for row in file.rows], object), schema)
    rows = [
        row._replace(label=row.label and str(found))
        for row, found in zip(file.rows, sets, strict=True)
    ]
    return dataclasses.replace(file, rows=rows)


def _label_columns(source: Source, request: Request) -> tuple[str, ...]:
    names = column_names(request.label_column)
    if len(names) == 1:
        return names
    if request.annotator_column is not None:
        raise InputError(
            "votes have either a column for each labeller or a row for each vote; give one "
            "--label-column, or leave --annotator-column out"
        )
    return tuple(dict.fromkeys(header(source.splits["train"], n, "label column") for n in names))


def _check_header(train: Examples, new: NewLabels, label_column: str) -> None:
    """A row is surely the header if it names the ids or labels, or leaves one label a row."""
    table = train.table
    count = len(new.values) if isinstance(new.values, Sized) else None
    if table is None or train.words or table.find("id") or count == len(table):
        return
    label = table.find(new.name or label_column)
    if label is None or label in texts(table.columns[label]):
        refuse_data_as_header(table)


def _with_roles(schema: Schema, train: Examples, request: Request) -> Schema:
    roles = [(name, "column to ignore") for name in column_names(request.ignore_columns)]
    if request.group_column is not None:
        roles.append((request.group_column, "group column"))
    done = set(map(fold, (*schema.ignored_columns, "id", *schema.label_columns)))
    ignored = [header(train, name, role) for name, role in roles if fold(str(name)) not in done]
    if train.table is not None and train.labels_from:
        ignored.append(train.labels_from)
    if isinstance(train.inputs, Table) and train.table and (kept := bookkeeping(train.table)):
        warn(f"{train.origin}: left out Label Studio's own columns: {listed(kept)}")
        ignored += kept
    annotator, asked = schema.annotator_column, request.annotator_column
    if train.table and bookkeeping(train.table) and len(np.unique(train.ids)) < len(train.ids):
        asked = asked or "annotator"  # Several people annotated a task.
    if asked is not None:
        annotator = header(train, asked, "annotator column")
        if fold(annotator) in map(fold, ("id", train.labels_from or schema.label_columns[0])):
            raise InputError(f"{annotator!r} cannot be the annotator column; name who voted")
        ignored.append(annotator)
        features = without_columns(train, ignored, schema.label_columns[0])
        ignored += columns_about_votes(features)
    names = dict.fromkeys(name for name in ignored if fold(name) not in done)
    to_keep = [header(train, name, "column to keep") for name in column_names(request.keep_columns)]
    if clashes := [name for name in to_keep if name in names or fold(name) in done]:
        raise InputError(
            f"{clashes[0]!r} has another role, so it cannot be a feature; leave it out of "
            "--keep-column"
        )
    return dataclasses.replace(
        schema,
        ignored_columns=(*schema.ignored_columns, *names),
        kept_columns=tuple(dict.fromkeys((*schema.kept_columns, *to_keep))),
        annotator_column=annotator,
    )


def by_roles(examples: Examples, schema: Schema) -> Examples:
    """One row for each example, without the columns that are not features."""
    names = (*schema.label_columns, *schema.ignored_columns)
    features = without_columns(examples, names, names[0])
    voted = with_votes(one_row_each(features, schema.annotator_column), schema.label_columns)
    return with_kind(voted, schema)
