"""The members of a sweep: their folders, the order they train in, and their figures."""

import dataclasses
import itertools
import statistics
import threading
import urllib.parse
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax

from jaxnoise._errors import InputError
from jaxnoise._ranges import COUNT, Range, whole
from jaxnoise.migrations._internal import format_1_name
from jaxnoise.pipeline._sweeps._names import label, unique_name
from jaxnoise.pipeline._sweeps._side_by_side import is_small, train_side_by_side
from jaxnoise.pipeline._sweeps._summary import FIGURES, Sweep
from jaxnoise.pipeline._train import train
from jaxnoise.runs._internal import Record, Run, RunFolder, SweepFolder
from jaxnoise.training._internal import Progress, Request, complete


class Member(NamedTuple):
    stage: str
    combination: dict[str, Any]
    seed: int
    name: str  # Its folder within the sweep's.


class Grid:
    """``request_for`` states the run for a combination of settings and a seed."""

    def __init__(
        self,
        request_for: Callable[[dict[str, Any], int], Request],
        vary: Mapping[str, Sequence[Any]],
        seeds: int | Sequence[int],
        workdir: str | Path | None,
        shard: tuple[int, int],
        side_by_side: bool | None,
    ) -> None:
        for key, values in vary.items():
            if isinstance(values, str) or not hasattr(values, "__len__") or len(values) == 0:
                raise InputError(f"give a list of values to try for {key}, not {values!r}")
            if len({unique_name(key, value) for value in values}) < len(values):
                raise InputError(f"two of the values for {key} are the same; list each once")
        if not isinstance(seeds, Sequence):
            seeds = range(whole("seeds", seeds, COUNT))
        if len(set(seeds)) != len(seeds) or not seeds:
            raise InputError(f"give one or more seeds, each once, not {seeds!r}")
        whole("the shard's index", shard[0], Range(0, whole("shards", shard[1], COUNT) - 1))
        if shard[1] > 1 and workdir is None:
            raise InputError("shards meet in the sweep's folder; give a workdir")
        self.request_for, self.seeds, self.shard = request_for, list(seeds), shard
        self.side_by_side = side_by_side
        self.folder = None if workdir is None else SweepFolder(workdir)
        product = itertools.product(*vary.values())
        self.combinations = [dict(zip(vary, values, strict=True)) for values in product]
        self.trained: dict[str, Run] = {}
        self.reporting = threading.Lock()

    def run(self, search: bool) -> Sweep:
        firsts = [
            self._member("search" if search else "final", one, self.seeds[0])
            for one in self.combinations
        ]
        # Completing each combination now lets a bad value stop the sweep before any training.
        small = [is_small(complete(self._request(member))) for member in firsts]
        if self.side_by_side is None:
            self.side_by_side = all(small)
        if self.folder:
            self.folder.mark()
        finalists, chosen, trials = self.combinations, None, firsts if search else []
        if search:
            # Shards end at different times, so only a search that was already whole may choose.
            may_choose = self.shard[1] == 1 or all(self._result(trial) for trial in trials)
            self._train(trials)
            if may_choose:
                scores = [(self._result(trial) or {})["holdout_accuracy"] for trial in trials]
                chosen = self.combinations[scores.index(max(scores))]
            finalists = [] if chosen is None else [chosen]
        finals = [self._member("final", one, seed) for one in finalists for seed in self.seeds]
        self._train(finals)
        runs = [self.trained[member.name] for member in finals if member.name in self.trained]
        return Sweep(runs, self._rows(trials + finals), chosen)

    def _member(self, stage: str, combination: dict[str, Any], seed: int) -> Member:
        name, old_name = (
            "search/" * (stage == "search") + urllib.parse.quote(text, safe="=,+")
            for text in (label(combination), label(combination, format_1_name))
        )
        if self.folder and (self.folder.path / old_name).exists():
            name = old_name
        return Member(stage, combination, seed, f"{name}/seed{seed}")

    def _request(self, member: Member) -> Request:
        request = self.request_for(member.combination, member.seed)

        def on_epoch(record: Record) -> None:
            with self.reporting:
                if request.on_epoch is not None:
                    request.on_epoch(record | {"member": urllib.parse.unquote(member.name)})

        workdir = self.folder.path / member.name if self.folder else None
        is_trial = member.stage == "search"
        return dataclasses.replace(request, workdir=workdir, on_epoch=on_epoch, is_trial=is_trial)

    def _train(self, members: list[Member]) -> None:
        mine = members[self.shard[0] :: self.shard[1]]
        requests = {urllib.parse.unquote(member.name): self._request(member) for member in mine}
        devices = next((one.devices for one in requests.values()), None) or jax.devices()
        if self.side_by_side and min(len(mine), len(devices)) > 1 and jax.process_count() == 1:
            runs = train_side_by_side(requests, devices)
        else:
            runs = [
                train(complete(one), Progress(title, one.progress))
                for title, one in requests.items()
            ]
        self.trained.update(zip((member.name for member in mine), runs, strict=True))

    def _result(self, member: Member) -> dict[str, Any] | None:
        if member.name in self.trained:
            return self.trained[member.name].result
        return RunFolder(self.folder.path / member.name).result() if self.folder else None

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
