"""The members of a sweep: their folders, the order they train in, and their summary."""

import dataclasses
import hashlib
import itertools
import json
import math
import statistics
import urllib.parse
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax

from jaxnoise._clock import traceable
from jaxnoise._errors import InputError
from jaxnoise.models._internal import as_model
from jaxnoise.training import _loop
from jaxnoise.training._describe import describe
from jaxnoise.training._folder import (
    FORMAT,
    RunFolder,
    read_versioned,
    refuse_foreign_files,
    write_json,
)
from jaxnoise.training._keeper import versions
from jaxnoise.training._run import Run
from jaxnoise.training._setup import Setup, whole_number

SEARCH_HOLDOUT = 0.1
MOST_VMAPPED = 16
MOST_VMAPPED_VALUES = 2**24  # Each member holds its own copy of the inputs on the device.
FIGURES = ("test_accuracy", "holdout_accuracy")


@dataclasses.dataclass(frozen=True, repr=False)
class Sweep(Sequence[Run]):
    """The runs that a sweep trained, and a summary that also covers other shards' runs.

    Attributes:
        runs: In order of settings, then seed. Of a search, those of the retraining.
        rows: For each combination: ``settings``, ``stage`` (``search`` or ``final``), the
            finished ``seeds``, and the ``mean`` and ``std`` of ``test_accuracy`` and
            ``holdout_accuracy``, where there are any.
        chosen: The settings that a finished search chose.
    """

    runs: list[Run]
    rows: list[dict[str, Any]]
    chosen: dict[str, Any] | None = None

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, position: Any) -> Any:
        return self.runs[position]

    def __repr__(self) -> str:
        table = [["settings", "seeds", "test %", "holdout %"]]
        for row in self.rows:
            prefix = "search: " if row["stage"] == "search" else ""
            cells = [_percent(row.get(figure)) for figure in FIGURES]
            table.append([prefix + _label(row["settings"]), str(len(row["seeds"])), *cells])
        columns = [column for column in zip(*table, strict=True) if any(column[1:])]
        padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
        return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))


def _percent(figure: dict[str, Any] | None) -> str:
    if figure is None:
        return ""
    spread = "" if figure["std"] is None else f" ± {100 * figure['std']:.2f}"
    return f"{100 * figure['mean']:.2f}{spread}"


def _text(value: Any) -> str:
    if value is None or isinstance(value, str | int | float):
        return str(value)
    described = describe(traceable(value))
    if isinstance(described, list):
        return json.dumps(described, separators=(",", ":"), default=str)
    name = described.get("name", "table") if isinstance(described, dict) else "object"
    digest = hashlib.sha256(json.dumps(described, default=str).encode()).hexdigest()
    return f"{name}-{digest[:6]}"


def _label(combination: dict[str, Any]) -> str:
    # Sorted, so that a member's folder does not depend on the order of the flags.
    return ",".join(f"{key}={_text(combination[key])}" for key in sorted(combination)) or "default"


class Member(NamedTuple):
    stage: str
    combination: dict[str, Any]
    seed: int

    @property
    def name(self) -> str:
        folder = urllib.parse.quote(_label(self.combination), safe="=,+")
        return f"{'search/' if self.stage == 'search' else ''}{folder}/seed{self.seed}"


class Grid:
    def __init__(
        self,
        setup_for: Callable[[dict[str, Any], int], Setup],
        vary: Mapping[str, Sequence[Any]],
        seeds: int | Sequence[int],
        workdir: str | Path | None,
        shard: tuple[int, int],
        vmap: bool | None,
        progress: bool,
    ) -> None:
        for key, values in vary.items():
            if isinstance(values, str) or not hasattr(values, "__len__") or len(values) == 0:
                raise InputError(f"give a list of values to try for {key}, not {values!r}")
            if len({_text(value) for value in values}) < len(values):
                raise InputError(f"two of the values for {key} are the same; list each once")
        if not isinstance(seeds, Sequence):
            seeds = range(whole_number("seeds", seeds, 1))
        if len(set(seeds)) != len(seeds) or not seeds:
            raise InputError(f"give one or more seeds, each once, not {seeds!r}")
        whole_number("the shard's index", shard[0], 0, whole_number("shards", shard[1], 1) - 1)
        if shard[1] > 1 and workdir is None:
            raise InputError("shards meet in the sweep's folder; give a workdir")
        self.setup_for, self.seeds, self.shard = setup_for, list(seeds), shard
        self.vmap, self.progress = vmap, progress
        self.folder = None if workdir is None else Path(workdir).expanduser()
        product = itertools.product(*vary.values())
        self.combinations = [dict(zip(vary, values, strict=True)) for values in product]
        self.trained: dict[str, Run] = {}

    def run(self, search: bool) -> Sweep:
        for combination in self.combinations:
            self.setup_for(combination, self.seeds[0])  # A bad value stops it before any training.
        self._mark_folder()
        finalists, chosen, trials = self.combinations, None, []
        if search:
            trials = [Member("search", one, self.seeds[0]) for one in self.combinations]
            # Shards end at different times, so only a search that was already whole may choose.
            whole = self.shard[1] == 1 or all(self._result(trial) for trial in trials)
            self._train(trials)
            if whole:
                scores = [(self._result(trial) or {})["holdout_accuracy"] for trial in trials]
                chosen = self.combinations[scores.index(max(scores))]
            finalists = [] if chosen is None else [chosen]
        finals = [Member("final", one, seed) for one in finalists for seed in self.seeds]
        self._train(finals)
        runs = [self.trained[member.name] for member in finals if member.name in self.trained]
        return Sweep(runs, self._rows(trials + finals), chosen)

    def _mark_folder(self) -> None:
        if self.folder is None:
            return
        refuse_foreign_files(self.folder, "sweep.json", "sweep")
        self.folder.mkdir(parents=True, exist_ok=True)
        if (marker := self.folder / "sweep.json").exists():
            read_versioned(marker, "sweep")
        else:
            write_json(marker, {"format": FORMAT, "versions": versions()})

    def _setup(self, member: Member) -> Setup:
        setup = self.setup_for(member.combination, member.seed)
        if member.stage == "search":
            holdout = setup.holdout or SEARCH_HOLDOUT
            setup = dataclasses.replace(setup, holdout=holdout, test=None, final_figures=None)
        return dataclasses.replace(setup, workdir=self.folder and self.folder / member.name)

    def _groups(self, members: list[Member]) -> Iterator[dict[str, Setup]]:
        """Neighbours that one vmapped program can train, or each on its own."""
        group: dict[str, Setup] = {}
        shared = None
        for member in members:
            setup = self._setup(member)
            model = as_model(setup.module)
            shape = (model, _loop.signature(setup.settings), setup.epochs, setup.batch_size)
            accelerated = (setup.devices or jax.devices())[0].platform != "cpu"
            pays = accelerated and (model.spec or {}).get("name") == "mlp"
            pays = pays and math.prod(setup.train.inputs.shape) <= MOST_VMAPPED_VALUES
            together = pays if self.vmap is None else self.vmap
            if group and not (together and shape == shared and len(group) < MOST_VMAPPED):
                yield group
                group = {}
            group[member.name], shared = setup, shape
        if group:
            yield group

    def _train(self, members: list[Member]) -> None:
        for group in self._groups(members[self.shard[0] :: self.shard[1]]):
            first, *rest = (urllib.parse.unquote(name) for name in group)
            title = f"{first} and {len(rest)} more" if rest else first
            runs = _loop.train(list(group.values()), title, self.progress)
            self.trained.update(zip(group, runs, strict=True))

    def _result(self, member: Member) -> dict[str, Any] | None:
        if member.name in self.trained:
            return self.trained[member.name].result
        return None if self.folder is None else RunFolder(self.folder / member.name).result()

    def _rows(self, members: list[Member]) -> list[dict[str, Any]]:
        rows = []
        for _, group in itertools.groupby(members, lambda one: one.name.rpartition("/")[0]):
            same = list(group)
            results = {one.seed: result for one in same if (result := self._result(one))}
            row = {"settings": same[0].combination, "stage": same[0].stage, "seeds": list(results)}
            for figure in FIGURES:
                if values := [one[figure] for one in results.values() if one[figure] is not None]:
                    std = statistics.stdev(values) if len(values) > 1 else None
                    row[figure] = {"mean": statistics.fmean(values), "std": std}
            rows.append(row)
        return rows
