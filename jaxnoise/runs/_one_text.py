"""A string that is a text to classify, and not the name of a file."""

import os
from pathlib import PurePath

from jaxnoise._errors import InputError
from jaxnoise.data import Schema
from jaxnoise.data._internal import TABLE_SUFFIXES, DataSource
from jaxnoise.features._internal import text_reading


def as_source(source: DataSource, schema: Schema) -> DataSource:
    """For a run that reads one text an example, a string that names no file is that text."""
    if not isinstance(source, str) or (schema.kind != "word" and text_reading(schema) is None):
        return source
    # Unlike pathlib, these take any string: an empty one, or one too long for a name.
    if source.strip(".~/") and os.path.exists(os.path.expanduser(source)):  # noqa: PTH110, PTH111
        return source
    if PurePath(source).name.lower().endswith(TABLE_SUFFIXES):
        raise InputError(f"no such file: {source}; if this is a text to classify, put it in a list")
    if schema.kind == "word":
        raise InputError(
            f"no such file: {source}; a run that tags words takes a .conll file, or a table whose "
            "column 'tokens' holds a list of each sentence's words"
        )
    return [source]
