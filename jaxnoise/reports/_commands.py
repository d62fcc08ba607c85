"""The commands that the audit page gives, to carry on from its file of decisions."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from jaxnoise.data import Dataset, names

CSV_NAME = "fixed-labels.csv"
# Options that Python and the command line call by one name.
_REPEATED = (
    "test",
    "group_column",
    "encoder",
    "labels_are",
    "recipe",
    "model",
    "loss",
    "method",
    "backdoor",
    "epochs",
    "batch_size",
    "seed",
)


def file_stem(name: str) -> str:
    """How the names of saved files begin. The page adds the time, and a shell needs no quotes."""
    words = re.findall(r"[A-Za-z0-9_]+", name.partition(".")[0])
    return "-".join([Path(CSV_NAME).stem, *words])[:60]


def commands(source: str, data: Dataset, options: Mapping[str, object]) -> dict[str, str]:
    """The commands that clean the data, retrain, and audit again with the decisions trusted."""
    source = _no_option(source)
    repeated = _repeated(data, options)
    # A run refuses other labels than it started on, so each round needs folders of its own.
    decided = sum(earlier.decision != "" for earlier in data.decisions)
    guessed = sum(earlier.decision == "guess" for earlier in data.decisions)
    suffix = f"-after-{decided}" * bool(decided) + f"-guessed-{guessed}" * bool(guessed)
    train = ["train", source, "--labels", CSV_NAME, "--out", f"retrained{suffix}"]
    found = {"train": shlex.join(["jaxnoise", *train, *repeated])}
    if not source.startswith("tfds:"):
        clean = [
            "clean",
            source,
            "--labels",
            CSV_NAME,
            "--out",
            _beside(source, f"-cleaned{suffix}"),
        ]
        if data.schema.annotator_column:  # Among votes, fingerprints leave these out.
            clean += _words({"ignore_column": data.schema.ignored_columns})
        found["clean"] = shlex.join(["jaxnoise", *clean, *_words(_label_options(data))])
    if (run := options.get("using")) is not None:
        # That run decides how to read the data, and its audit refuses the other options.
        folder = run if isinstance(run, str | os.PathLike) else getattr(run, "workdir", None)
        repeated = _words({"using": folder or "RUN", "label_column": options.get("label_column")})
    # Injected noise is in the saved file, and would be injected a second time.
    if "noise" not in options:
        # The spot check is compared with the labels as they were before any review.
        are_reviewed = decided and "trusted" not in options
        given = [] if are_reviewed else _words({"labels": options.get("labels")})
        audit = ["audit", source, *given, "--trusted", CSV_NAME, "--out", f"audit-again{suffix}"]
        found["audit"] = shlex.join(["jaxnoise", *audit, *repeated])
    return found


def _beside(source: str, mark: str) -> str:
    """A name for the cleaned copy. Beside the data, a table still finds the images it names."""
    if source in names():
        return f"{source}{mark}.npz"
    path = Path(source) if Path(source).name not in ("", "..") else Path(source).resolve()
    stem, dot, ending = path.name.partition(".")
    return _no_option(str(path.parent / f"{stem}{mark}{dot}{ending}"))


def _no_option(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path


def _label_options(data: Dataset) -> dict[str, object]:
    schema = data.schema
    return {
        "label_column": None if schema.label_column == "label" else schema.label_column,
        "label_separator": schema.label_separator,
        "annotator_column": schema.annotator_column,
    }


def _repeated(data: Dataset, options: Mapping[str, object]) -> list[str]:
    schema = data.schema
    columns = _label_options(data) | {"keep_column": schema.kept_columns}
    words = _words(columns | {name: options.get(name) for name in _REPEATED})
    for column in schema.ignored_columns:
        if column not in (*schema.label_columns, options.get("group_column")):
            words += ["--ignore-column", column]
    settings = {f"data.{name}": options.get(name) for name in ("image_size", "crop", "stream")}
    settings = {key: value for key, value in settings.items() if value is not None}
    if isinstance(given := options.get("settings"), Mapping):
        settings |= given
    for key, value in settings.items():
        if key != "data.label_column":
            words += ["--set", f"{key}={_toml(value)}"]
    return words


def _words(options: Mapping[str, object]) -> list[str]:
    """Flags and their values. What cannot be typed, such as an array or a model, is left out."""
    return [
        word
        for name, given in options.items()
        for value in (given if "_column" in name and isinstance(given, list | tuple) else [given])
        if isinstance(value, str | int | os.PathLike)
        for word in (f"--{name.replace('_', '-')}", str(value))
    ]


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        pairs = (f"{_toml(key)} = {_toml(item)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    if isinstance(value, float):
        return str(value)
    return "none" if value is None else json.dumps(value, ensure_ascii=False, default=str)
