"""Choosing the reader for what the user gave."""

import os
from typing import Any

import numpy as np

from jaxnoise._errors import InputError, unknown
from jaxnoise.data._arrays import from_arrays, read_npy, read_npz
from jaxnoise.data._parts import read_files, source_of
from jaxnoise.data._source import Examples, Source
from jaxnoise.data.images import _pixels
from jaxnoise.data.images._class_folders import with_inner_splits
from jaxnoise.data.images._layouts import read_folder
from jaxnoise.data.images._stream import ImageFiles
from jaxnoise.data.sets._named import names, read_named
from jaxnoise.data.tables import _files, _table
from jaxnoise.data.tables._tabular import from_python
from jaxnoise.data.words._conll import is_conll
from jaxnoise.data.words._sentences import by_word


def read(
    source: Any, label_column: str, *, labelled: bool, edition: int = 1, words: bool = False
) -> Source:
    """Finds the examples in a source.

    Unless ``labelled``, a folder needs no class folders. With ``words``, tokens need no tags.
    """
    return by_word(_read(source, label_column, labelled, edition), label_column, words)


def _read(source: Any, label_column: str, labelled: bool, edition: int) -> Source:
    if isinstance(source, Source):
        return source
    if isinstance(source, str) and source in names():
        return read_named(source)
    if isinstance(source, str) and source.startswith("tfds:"):
        from jaxnoise.data.sets._tfds import read_tfds

        return read_tfds(source.removeprefix("tfds:"))
    if isinstance(source, str | os.PathLike):
        try:
            found = _read_path(source, label_column, labelled, edition)
        except OSError as error:
            raise InputError(f"cannot read {error.filename or source}: {error.strerror}") from None
        return found if edition == 1 else with_inner_splits(found)
    return Source({"train": from_python(source, label_column)})


def _read_path(
    source: str | os.PathLike[str], label_column: str, labelled: bool, edition: int
) -> Source:
    path = _table.user_path(source)
    name = path.name.lower()
    if not os.fspath(source) or not path.exists():
        if isinstance(source, str) and source == path.stem:
            raise InputError(
                f"{unknown('data set', source, names())}; or give tfds:NAME, a file or a folder"
            )
        raise InputError(f"no such file or folder: {path}")
    if path.is_dir():
        return read_folder(path, label_column, edition, labelled=labelled)
    if name.endswith(".npz"):
        return read_npz(path)
    if name.endswith(_files.SUFFIXES) or is_conll(path):
        return source_of({"train": read_files([path], label_column, edition, path.parent)})
    if name.endswith(".npy"):
        examples = from_arrays(read_npy(path), None, str(path))
    elif name.endswith(_pixels.SUFFIXES):
        ids = np.array([path.name])
        examples = Examples(str(path), ImageFiles(ids, path.absolute().parent.joinpath), None, ids)
    else:
        raise InputError(
            f"cannot tell what {path} holds from its name; give an .npz, .npy, .csv, .tsv, "
            ".xlsx, .parquet, .json, .jsonl or .conll file, or a folder of images"
        )
    return Source({"train": examples})
