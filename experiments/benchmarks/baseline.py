"""Running ``pytorch.py`` in processes of its own, which are idle between their turns."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

BATCH_SIZE = 128
TUNED_ALLOCATOR = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_TRIM_THRESHOLD_": str(2**40),
}


class Variant(NamedTuple):
    """One way to run PyTorch."""

    flags: Sequence[str] = ()
    environment: Mapping[str, str] = {}
    processes: int = 1


# For each of JAX's platforms. PyTorch has none on a TPU.
VARIANTS = {
    "cpu": {"default": Variant(), "tuned allocator": Variant(environment=TUNED_ALLOCATOR)},
    "gpu": {
        "float32": Variant(["--device=cuda"]),
        "bf16, compiled": Variant(["--device=cuda", "--bf16", "--compile"]),
    },
}


def one_on_each_core(variant: Variant, cores: int) -> Variant:
    return Variant(variant.flags, {**variant.environment, "OMP_NUM_THREADS": "1"}, cores)


class PyTorchUnavailable(RuntimeError):
    pass


class Baseline:
    def __init__(self, model: str, variant: Variant) -> None:
        command = [sys.executable, "-m", "experiments.benchmarks.pytorch", model]
        self.processes: list[Any] = [
            subprocess.Popen(
                [*command, f"--batch-size={BATCH_SIZE}", *variant.flags],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env={**os.environ, **variant.environment},
                cwd=Path(__file__).parents[2],
            )
            for _ in range(variant.processes)
        ]
        self.rates: list[float] = []  # Images a second, of all its processes together.
        self.about = json.loads(self._answers()[0])

    def take_turn(self, steps: int) -> None:
        """Take this many steps, shared among the processes."""
        each, started = -(-steps // len(self.processes)), time.perf_counter()
        for process in self.processes:
            print(each, file=process.stdin, flush=True)
        finished = len(self._answers())
        self.rates.append(finished * each * BATCH_SIZE / (time.perf_counter() - started))

    def close(self) -> None:
        for process in self.processes:
            process.communicate()

    def _answers(self) -> list[str]:
        lines = [process.stdout.readline() for process in self.processes]
        if not all(lines):
            raise PyTorchUnavailable("PyTorch did not run; install a torch for this hardware")
        return lines
