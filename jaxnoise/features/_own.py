"""A user's function in the place of an encoder.

Its features are never cached, since nothing shows whether its code, its weights or the files that
it opens have changed. A run keeps a sketch of them, by which it knows the function again.
"""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from jaxnoise._errors import InputError
from jaxnoise._messages import counted, listed, one_line
from jaxnoise.data import Dataset, ImageFiles, Schema
from jaxnoise.data._internal import Numbers, source_digest
from jaxnoise.features._category_rule import differs_in_most_rows
from jaxnoise.features._date_rule import Date
from jaxnoise.features._number_rule import Number
from jaxnoise.features._progress import showing_progress
from jaxnoise.features._rule import Cells, Job
from jaxnoise.features._shares import in_shares

BATCH = 64
ROUNDING = 0.01  # Of a feature's spread: what other hardware may change, in fewer digits.

EncoderFunction = Callable[[Any], Any]


def name_of(function: EncoderFunction) -> str:
    return getattr(function, "__name__", type(function).__name__)


def fit_function(
    train: Dataset, function: EncoderFunction, job: Job
) -> tuple[Dataset, dict[str, Any]]:
    """The training set with the function's features, and what a run stores of the function."""
    column, alone = column_for(train, job), train.table is None or len(train.table.columns) == 1
    source = only_column(train, column)
    features = features_of(source, function, job)
    stored = {"name": name_of(function), "column": column, "alone": alone}
    stored |= {"source": source_digest(source), "sketch": _sketch(features).tolist()}
    return _with_features(train, features, stored), stored


def apply_function(
    dataset: Dataset, function: EncoderFunction | None, stored: dict[str, Any], job: Job
) -> Dataset:
    """Other data with the features of the function that a run trained with."""
    if function is None:
        raise InputError(
            f"this run reads its inputs with your own encoder {stored['name']}, whose code is not "
            "stored; pass it again in Python, as in load_run(workdir, encoder=...)"
        )
    source = only_column(dataset, stored["column"])
    features, sketch = features_of(source, function, job), np.array(stored["sketch"])
    same = features.shape[1] == len(sketch)
    if same and source_digest(source) == stored["source"]:
        allowed = ROUNDING * features.std(0) + 1e-5 * np.abs(features).max()
        same = (np.abs(_sketch(features) - sketch) <= allowed).all()
    if not same:
        raise InputError(
            f"the encoder {name_of(function)} gives other features than the run trained on; give "
            f"it the same {stored['name']}, without dropout, or train again in a new folder"
        )
    return _with_features(dataset, features, stored)


def column_for(dataset: Dataset, job: Job) -> str | None:
    """The column of a table that the function reads: its paths, texts or lists."""
    if (table := dataset.table) is None:
        return None
    names = list(table.columns)
    if len(names) > 1:
        columns = [
            Cells(name, raw, dataset.ids, job, Numbers(table))
            for name, raw in table.columns.items()
        ]
        names = [cells.name for cells in columns if _needs_an_encoder(cells)]
    if len(names) != 1:
        raise InputError(
            f"your own encoder reads one column of paths, texts or lists, and {table.origin} has "
            f"{listed(list(map(repr, names))) or 'none'}; leave the other columns out with "
            "ignore_columns, or give an array"
        )
    return names[0]


def _needs_an_encoder(cells: Cells) -> bool:
    if cells.raw.ndim > 1:
        return True
    return differs_in_most_rows(cells) and not (Number.fit(cells) or Date.fit(cells))


def only_column(dataset: Dataset, column: str | None) -> Dataset:
    """The data set with only what the function reads."""
    if column is None:
        return dataset
    if dataset.table is None:
        raise InputError(f"the inputs are not a table; give one with the column {column!r}")
    return dataclasses.replace(dataset, table=dataset.table.select([column]))


def _with_features(dataset: Dataset, features: np.ndarray, stored: dict[str, Any]) -> Dataset:
    """As if the user had given the features: as an array, or as a column beside the others."""
    if (table := dataset.table) is not None and not stored["alone"]:
        columns = table.columns | dict.fromkeys(table.headers_of([stored["column"]]), features)
        return dataclasses.replace(dataset, table=dataclasses.replace(table, columns=columns))
    return as_array(dataset, features)


def as_array(dataset: Dataset, features: np.ndarray) -> Dataset:
    schema = Schema(dataset.classes, features.shape[1:], "float32", dataset.schema.class_names)
    return dataclasses.replace(dataset, inputs=features, schema=schema, table=None, _files=None)


def _sketch(features: np.ndarray) -> np.ndarray:
    """A random mean of each feature, which moves by as much as its typical value does."""
    weights = np.random.RandomState(0).normal(size=len(features))  # NumPy never changes this one.
    return np.einsum("n,nd->d", weights, features) / np.sqrt(len(features))


def features_of(source: Dataset, function: EncoderFunction, job: Job) -> np.ndarray:
    name = f"the encoder {name_of(function)}"
    inputs = source.inputs if source.table is None else next(iter(source.table.columns.values()))

    def encode(rows: np.ndarray) -> np.ndarray:
        parts: list[np.ndarray] = []
        title = f"Encoding {counted(len(rows), 'example')}"
        with showing_progress(title, len(rows), job.progress) as advance:
            for batch in _batches(inputs, rows):
                parts.append(_matrix(function, batch, name))
                if (width := parts[-1].shape[1]) != parts[0].shape[1]:
                    raise InputError(
                        f"{name} gives {parts[0].shape[1]} features for one batch and {width} for "
                        "another; make it give every input the same number"
                    )
                advance(len(batch))
        features = np.concatenate(parts)
        if (wrong := ~np.isfinite(features).all(1)).any():
            ids = source.ids[rows]
            raise InputError(
                f"{name} gives NaN or infinite features for id {listed(ids[wrong])}; mend it, or "
                "remove those examples"
            )
        return features

    return in_shares(encode, np.arange(len(source)), job.distributed)


def _batches(inputs: Any, rows: np.ndarray) -> Iterator[Any]:
    """Copies, which the function may change. Text comes as a list."""
    for part in np.split(rows, range(BATCH, len(rows), BATCH)):
        if isinstance(inputs, ImageFiles):
            yield from inputs.batches(part[None])
        else:
            yield inputs[part].tolist() if inputs.dtype == object else inputs[part]


def _matrix(function: EncoderFunction, batch: Any, name: str) -> np.ndarray:
    count = len(batch)
    given = f"a list of {count} strings"
    if isinstance(batch, np.ndarray):
        given = f"a NumPy array {batch.dtype}{list(batch.shape)}"
    try:
        result = function(batch)
    except Exception as error:
        error.add_note(f"jaxnoise called {name} with {given}.")
        raise
    if hasattr(result, "detach"):  # PyTorch's tensors may have a gradient, or lie on a GPU.
        result = result.detach().cpu().float()
    try:
        values = result.toarray() if hasattr(result, "toarray") else np.asarray(result)
        with np.errstate(over="ignore"):
            matrix = values.astype(np.float32, casting="same_kind")
        found = f"shape {list(matrix.shape)}"
        if matrix.ndim == 2 and len(matrix) == count and matrix.size:
            return matrix
    except (TypeError, ValueError, RuntimeError) as error:
        found = f"a {type(result).__name__} that is no array of real numbers ({one_line(error)})"
    raise InputError(
        f"{name} was given {given} and returned {found}; make it return a matrix "
        f"[{count}, features], with a row for each input"
    )
