"""The page that compares runs."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxnoise._errors import InputError
from jaxnoise.reports._curves import curves
from jaxnoise.reports._memorization import memorisation
from jaxnoise.reports._page import write_page

if TYPE_CHECKING:
    from jaxnoise import Run

_ABSENT = "\N{EN DASH}"


def write_runs(runs: Run | Iterable[Run] | Mapping[str, Run], path: str | os.PathLike[str]) -> None:
    """Write one offline page of the runs' results, settings and curves, and of which memorised.

    Args:
        runs: One run, several (named after their folders), or a mapping from name to run.
        path: The HTML file to write.

    Raises:
        InputError: There are no runs, or the file cannot be written.

    Examples:
        >>> write_runs({"cross entropy": ce, "DGCE": dgce}, "runs.html")  # doctest: +SKIP
    """
    named = _by_name(runs)
    if not named:
        raise InputError("there are no runs to report; pass at least one")
    settings = _side_by_side([_settings(run) for run in named.values()])
    results = _side_by_side([run.result for run in named.values()])
    shown = {name: [_text(value) for value in row] for name, row in settings.items()}
    results = {name: row for name, row in results.items() if row != settings.get(name)}
    write_page(
        "runs.html",
        path,
        labels=list(named),
        results={name: [_result(name, value) for value in row] for name, row in results.items()},
        differing={name: row for name, row in shown.items() if len(set(row)) > 1},
        common={name: row[0] for name, row in shown.items() if len(set(row)) == 1},
        memorisation={name: memorisation(run) for name, run in named.items()},
        page={"curves": curves(named)},
    )


def _by_name(runs: Run | Iterable[Run] | Mapping[str, Run]) -> dict[str, Run]:
    if isinstance(runs, Mapping):
        return {str(name): run for name, run in runs.items()}
    listed = list(runs) if isinstance(runs, Iterable) else [runs]
    folders = [
        Path(run.workdir).resolve().parts if run.workdir else (f"run {number}",)
        for number, run in enumerate(listed, 1)
    ]
    # As few trailing folders as tell the runs apart: ce/seed0 and gce/seed0.
    depth = 1
    while len({parts[-depth:] for parts in folders}) < len(set(folders)):
        depth += 1
    return {
        Path(*parts[-depth:]).as_posix(): run for parts, run in zip(folders, listed, strict=True)
    }


def _settings(run: Run) -> dict[str, Any]:
    """Each setting once. What was asked for is repeated by what was used, but for the data's."""
    config = dict(run.config)
    asked, reading, digests = (config.pop(key, None) or {} for key in ("asked", "reading", "data"))
    config.pop("schema", None)  # It can list thousands of classes, and the digests stand for it.
    about_data = {name: value for name, value in asked.items() if name.startswith("data.")}
    data = {**reading.get("settings", {}), "examples": digests.get("examples")}
    digests = {name: value for name, value in digests.items() if name != "examples"}
    return config | about_data | {"data": data, "digest": digests}


def _flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _side_by_side(trees: list[dict[str, Any]]) -> dict[str, list[Any]]:
    """Each dotted name's value in every tree, or None. Accuracies come first."""
    columns = [dict(_flatten(tree)) for tree in trees]
    given = {name for column in columns for name, value in column.items() if value is not None}
    names = sorted(given, key=lambda name: (not name.endswith("accuracy"), name))
    return {name: [column.get(name) for column in columns] for name in names}


def _text(value: Any) -> str:
    if value is None:
        return _ABSENT
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _result(name: str, value: Any) -> str:
    if not isinstance(value, float):
        return _text(value)
    return f"{value:.2%}" if name.endswith(("accuracy", "rate")) else f"{value:.5g}"
