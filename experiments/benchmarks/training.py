"""How fast ``fit`` and ``sweep`` train, alone and beside PyTorch."""

import concurrent.futures
import json
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxnoise
from jaxnoise import data, models, schedules

BATCH_SIZE = 128
SHAPES = {"cnn4": (28, 28, 1), "resnet18": (32, 32, 3), "mlp": (64,)}
CPU_EPOCH_STEPS = {"cnn4": 200, "resnet18": 8}
TUNED_ALLOCATOR = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_TRIM_THRESHOLD_": str(2**40),
}
BASELINES: dict[str, dict[str, tuple[list[str], dict[str, str]]]] = {
    "cpu": {"default": ([], {}), "tuned allocator": ([], TUNED_ALLOCATOR)},
    "gpu": {
        "float32": (["--device=cuda"], {}),
        "bf16, compiled": (["--device=cuda", "--bf16", "--compile"], {}),
    },
}


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def random_data(model: str, examples: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    inputs = rng.integers(256, size=(examples, *SHAPES[model]), dtype=np.uint8)
    return inputs / np.float32(255) if model == "mlp" else inputs, np.arange(examples) % 10


def fit(model: str, examples: int, epochs: int, loss: str = "dgce", **options: Any) -> list[float]:
    """Each epoch's seconds, with shuffling, cropping, flipping and the per-example record."""
    warnings.simplefilter("ignore", jaxnoise.DataWarning)  # The labels are random.
    images = model != "mlp"
    run = jaxnoise.fit(
        models.build(model, 10),
        random_data(model, examples),
        loss=loss,
        optimizer=jaxnoise.Optimizer("sgd", schedules.cosine(0.01, 0.0), weight_decay=1e-4),
        transform=data.Transform(mean=0.5, std=0.25, crop_padding=4 * images, flip=images),
        epochs=epochs,
        batch_size=BATCH_SIZE,
        progress=False,
        **options,
    )
    return [record["seconds"] for record in run.history]


def peak_mib() -> int:
    if on_cpu():
        return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    return round(jax.devices()[0].memory_stats()["peak_bytes_in_use"] / 2**20)


def matmul_flops() -> float:
    side, dtype = (2048, "float32") if on_cpu() else (8192, "bfloat16")
    matrix = jax.random.normal(jax.random.key(0), (side, side), dtype)
    square = jax.jit(lambda a: a @ a)
    seconds = []
    for _ in range(5):
        started = time.perf_counter()
        jax.block_until_ready([square(matrix) for _ in range(4)])
        seconds.append((time.perf_counter() - started) / 4)
    return 2 * side**3 / min(seconds)


class Baseline:
    """PyTorch in a process of its own, which is idle between its turns."""

    def __init__(self, model: str, flags: list[str], environment: dict[str, str]) -> None:
        command = [sys.executable, str(Path(__file__).with_name("pytorch.py")), model]
        self.process: Any = subprocess.Popen(
            [*command, f"--batch-size={BATCH_SIZE}", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | environment,
        )
        self.rates: list[float] = []
        if not (line := self._answer()):
            sys.exit("the PyTorch baseline did not start; install torch")
        self.about = json.loads(line)

    def take_turn(self, steps: int) -> None:
        print(steps, file=self.process.stdin, flush=True)
        self.rates.append(float(self._answer()))

    def _answer(self) -> str:
        return self.process.stdout.readline()


def beside_pytorch(model: str, repeats: int) -> dict[str, Any]:
    examples = CPU_EPOCH_STEPS[model] * BATCH_SIZE if on_cpu() else 50_000
    steps = -(-examples // BATCH_SIZE)
    variants = BASELINES[jax.default_backend()]
    baselines = {name: Baseline(model, *variant) for name, variant in variants.items()}

    def take_turns(record: dict[str, Any]) -> None:
        for baseline in baselines.values() if record["epoch"] < repeats else ():
            baseline.take_turn(steps // 2)

    first, *warm = fit(model, examples, repeats + 1, on_epoch=take_turns)
    rate = examples / statistics.median(warm)
    figures: dict[str, Any] = {
        "examples": examples,
        "images_per_second": round(rate),
        "each_epoch": [round(examples / seconds) for seconds in warm],
        "compile_seconds": round(first - statistics.median(warm), 1),
        "peak_mib": peak_mib(),
    }
    for name, baseline in baselines.items():
        baseline.process.communicate()
        theirs = statistics.median(baseline.rates)
        figures[f"pytorch, {name}"] = baseline.about | {
            "images_per_second": round(theirs),
            "our_ratio": round(rate / theirs, 2),
        }
    ceiling = matmul_flops()
    share = rate * baseline.about["flops_per_image"] / ceiling
    return figures | {"matmul_gflops": round(ceiling / 1e9), "share_of_matmul": round(share, 2)}


def losses(repeats: int) -> dict[str, Any]:
    """DGCE's cost over CE's, from many short pairs of runs, so that the machine's drift cancels.

    The MLP's step is so short that the loss's own microseconds show.
    """
    figures = {}
    for model, steps in (("cnn4", 4 if on_cpu() else 400), ("mlp", 100)):
        pairs = []
        for turn in range(12 * repeats):
            order = sorted(("ce", "dgce"), reverse=turn % 2 == 1)
            seconds = {loss: fit(model, steps * BATCH_SIZE, 2, loss)[1] for loss in order}
            pairs.append((seconds["ce"], seconds["dgce"]))
        ce, dgce = 1e6 * np.array(pairs).T / steps
        extra = 100 * np.log(dgce / ce)
        figures[model] = {
            "ce_microseconds": round(np.median(ce)),
            "extra_microseconds": round(np.median(dgce - ce)),
            "extra_percent": round(extra.mean(), 1),
            "standard_error": round(extra.std(ddof=1) / np.sqrt(len(extra)), 1),
        }
    return figures


def _one_size(examples: int) -> dict[str, float]:
    seconds = statistics.median(fit("cnn4", examples, 1 + max(2, 50_000 // examples))[1:])
    return {
        "microseconds_per_example": round(1e6 * seconds / examples, 1),
        "data_mib": round(examples * int(np.prod(SHAPES["cnn4"])) / 2**20),
        "peak_mib": peak_mib(),
    }


def sizes(_repeats: int) -> dict[str, Any]:
    return {str(examples): in_new_process(_one_size, examples) for examples in (5_000, 50_000)}


def sweeps(repeats: int) -> dict[str, Any]:
    """Eight seeds of an MLP, in turn and vmapped."""
    train = random_data("mlp", 10_000)
    options: dict[str, Any] = {"loss": "dgce", "epochs": 10, "seeds": 8, "progress": False}
    seconds: dict[bool, list[float]] = {False: [], True: []}
    for _ in range(1 + min(repeats, 3)):
        for vmap, values in seconds.items():
            started = time.perf_counter()
            jaxnoise.sweep(models.mlp(10), train, vmap=vmap, devices=jax.devices()[:1], **options)
            values.append(time.perf_counter() - started)
    return {
        "vmapped" if vmap else "in turn": {
            "first_seconds": round(first, 2),
            "warm_seconds": round(statistics.median(warm), 2),
        }
        for vmap, (first, *warm) in seconds.items()
    }


OTHERS = {"losses": losses, "sizes": sizes, "sweeps": sweeps}


def measure(name: str, repeats: int) -> dict[str, Any]:
    figures = OTHERS[name](repeats) if name in OTHERS else beside_pytorch(name, repeats)
    hardware = f"{os.cpu_count()}-core CPU" if on_cpu() else jax.devices()[0].device_kind
    about = {"platform": jax.default_backend(), "hardware": hardware, "jax": jax.__version__}
    return about | {"devices": jax.device_count()} | figures


def in_new_process(function: Any, *arguments: Any) -> Any:
    """So that compile time and peak memory are one measurement's own."""
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
