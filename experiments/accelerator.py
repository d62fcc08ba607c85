"""The first minutes on a GPU or TPU: check it against the CPU, then time ResNet-18 on it.

    python -m experiments.accelerator
    python -m experiments.accelerator --rehearse   # without one, on the CPU and at a small size

It needs no data and no network. Each result is printed and added to a file as soon as it is
known. The status is 1 if a check fails or time runs out.
"""

import argparse
import contextlib
import functools
import json
import os
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax

import jaxnoise
from experiments.benchmarks import agreement, training, vocabulary
from experiments.benchmarks.baseline import (
    BATCH_SIZE,
    VARIANTS,
    Baseline,
    PyTorchUnavailable,
    Variant,
)
from jaxnoise import _platform

Figures = dict[str, Any]

CHECKS_SHARE = 0.6  # Of the time. No check starts later, so that the benchmark has its turn.
REPEATS = 3
TARGET_RATIOS = {"float32": 3.0, "bf16, compiled": 1.0}
TARGET_EPOCHS, TARGET_SECONDS = 150, 150  # On an H100.
SIMULATED = _platform.Platform("gpu", "a simulated GPU", has_bfloat16=True)


class Log:
    """A line of JSON for each result, on the screen and in a file."""

    def __init__(self, path: Path) -> None:
        self.path, self.started, self.all_well = path, time.monotonic(), True

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def write(self, name: str, figures: Figures) -> None:
        self.all_well &= figures.get("passed", True)
        line = json.dumps({"name": name, **figures, "at_seconds": round(self.seconds)})
        with self.path.open("a", encoding="utf-8") as file:
            print(line, file=file)
        print(line, flush=True)

    def attempt(self, name: str, work: Callable[[], Figures]) -> Figures:
        try:
            figures = work()
        except Exception as error:  # One fault must not cost the other results.
            traceback.print_exc()
            figures = {"passed": False, "error": f"{type(error).__name__}: {error}"[:500]}
        self.write(name, figures)
        return figures

    def give_up(self) -> None:
        self.write("out of time", {"passed": False})
        os._exit(1)  # Nothing gentler interrupts a compilation or a device that hangs.


def on_the_cpu(job: agreement.Job) -> agreement.Arrays:
    cpu = jax.devices("cpu")[0]
    with jax.default_device(cpu):
        return (job.reference or job.run)([cpu])


def check(job: agreement.Job, expected: Future[agreement.Arrays], rehearsing: bool) -> Figures:
    with _platform.pretend(SIMULATED) if rehearsing else contextlib.nullcontext():
        found = job.run(jax.devices()[:1] if rehearsing else jax.devices())
    difference = agreement.largest_difference(found, expected.result())
    passed = difference <= job.tolerance
    return {"passed": passed, "difference": float(f"{difference:.2g}"), "tolerance": job.tolerance}


def check_all(log: Log, names: Sequence[str], rehearsing: bool, last_start: float) -> None:
    # The CPU works ahead in a thread while the accelerator compiles.
    with ThreadPoolExecutor(1) as pool:
        expected = {name: pool.submit(on_the_cpu, agreement.JOBS[name]) for name in names}
        for name, future in expected.items():
            if log.seconds < last_start:
                log.attempt(
                    name, functools.partial(check, agreement.JOBS[name], future, rehearsing)
                )
            else:
                future.cancel()
                log.write(name, {"passed": False, "error": "no time was left; name it to run it"})


def benchmark(log: Log, model: str, examples: int) -> None:
    def ours() -> Figures:
        figures = training.speed(examples, training.fit(model, examples, 1 + REPEATS))
        seconds = (
            figures["compile_seconds"] + TARGET_EPOCHS * examples / figures["images_per_second"]
        )
        return figures | {
            f"projected_seconds_for_{TARGET_EPOCHS}_epochs": round(seconds),
            "target": TARGET_SECONDS,
        }

    def pytorch(name: str, variant: Variant) -> Figures:
        try:
            baseline = Baseline(model, variant)
        except PyTorchUnavailable as error:
            return {"skipped": str(error)}
        for _ in range(REPEATS):
            baseline.take_turn(examples // BATCH_SIZE)
        return training.compared(baseline, rate) | {"target": TARGET_RATIOS.get(name)}

    if rate := log.attempt(model, ours).get("images_per_second", 0):
        for name, variant in VARIANTS.get(jax.default_backend(), {}).items():
            log.attempt(f"pytorch, {name}", functools.partial(pytorch, name, variant))


def main(arguments: Sequence[str] | None = None) -> int:
    parts = [*agreement.JOBS, "benchmark", "vocabulary"]
    parser = argparse.ArgumentParser(
        description="Check an accelerator against the CPU, and time it."
    )
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"only these of: {', '.join(parts)}"
    )
    parser.add_argument("--rehearse", action="store_true", help="simulate one on the CPU")
    parser.add_argument("--minutes", type=float, default=7.5, help="when to stop, whatever is left")
    parser.add_argument("--out", type=Path, default=Path("accelerator.jsonl"), help="is added to")
    args = parser.parse_args(arguments)
    if unknown := set(args.names) - set(parts):
        parser.error(f"there is no {', '.join(sorted(unknown))}; choose from {', '.join(parts)}")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # PyTorch needs memory too.
    if training.on_cpu() and not args.rehearse:
        parser.error(
            "JAX finds no accelerator; install the cuda12, cuda13 or tpu extra, or --rehearse"
        )
    if args.rehearse and not training.on_cpu():
        parser.error("--rehearse is for the CPU; leave it out, or set JAX_PLATFORMS=cpu")
    warnings.simplefilter("ignore", jaxnoise.DataWarning)  # Such short runs learn little.

    log, names, limit = Log(args.out), args.names or parts, 60 * args.minutes
    log.write("machine", training.machine() | {"rehearsal": args.rehearse})
    watchdog = threading.Timer(limit, log.give_up)
    watchdog.start()
    try:
        share = CHECKS_SHARE if "benchmark" in names else 1
        check_all(
            log, [name for name in names if name in agreement.JOBS], args.rehearse, share * limit
        )
        if "benchmark" in names:
            small = "cnn4", 4 * BATCH_SIZE
            benchmark(log, *small if args.rehearse else ("resnet18", training.CIFAR_EXAMPLES))
        if "vocabulary" in names:
            size = vocabulary.Size(512, 16, "float32", 4096) if args.rehearse else vocabulary.ON_GPU
            log.attempt("vocabulary", lambda: vocabulary.vocabulary(REPEATS, size, size))
    finally:
        watchdog.cancel()
    return 0 if log.all_well else 1


if __name__ == "__main__":
    sys.exit(main())
