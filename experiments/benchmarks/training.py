"""How fast ``fit`` and ``sweep`` train, alone and beside PyTorch."""

import concurrent.futures
import multiprocessing
import os
import statistics
import time
import warnings
from typing import Any

import jax
import numpy as np

import jaxnoise
from experiments.benchmarks.baseline import BATCH_SIZE, VARIANTS, Baseline, one_on_each_core
from experiments.benchmarks.memory import peak_bytes
from experiments.benchmarks.vocabulary import vocabulary
from jaxnoise import data, methods, models, schedules
from jaxnoise.methods import Method

SHAPES = {"cnn4": (28, 28, 1), "resnet18": (32, 32, 3), "mlp": (64,)}
CPU_EPOCH_STEPS = {"cnn4": 200, "resnet18": 8}
CIFAR_EXAMPLES = 50_000
SWEEP_EPOCHS = 2
DGCE = methods.bind("plain", "dgce")


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def random_data(model: str, examples: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    inputs = rng.integers(256, size=(examples, *SHAPES[model]), dtype=np.uint8)
    return inputs / np.float32(255) if model == "mlp" else inputs, np.arange(examples) % 10


def recipe(model: str, epochs: int, method: Method = DGCE) -> dict[str, Any]:
    warnings.simplefilter("ignore", jaxnoise.DataWarning)  # The labels are random.
    images = model != "mlp"
    return {
        "method": method,
        "optimizer": jaxnoise.Optimizer("sgd", schedules.cosine(0.01, 0.0), weight_decay=1e-4),
        "transform": data.Transform(mean=0.5, std=0.25, crop_padding=4 * images, flip=images),
        "epochs": epochs,
        "batch_size": BATCH_SIZE,
        "progress": False,
    }


def fit(
    model: str, examples: int, epochs: int, method: Method = DGCE, **options: Any
) -> list[float]:
    """Each epoch's seconds, with shuffling, cropping, flipping and the per-example record."""
    run = jaxnoise.fit(
        models.build(model, 10),
        random_data(model, examples),
        devices=None if on_cpu() else jax.devices()[:1],  # As many as PyTorch gets.
        **recipe(model, epochs, method),
        **options,
    )
    return [record["seconds"] for record in run.history]


def speed(examples: int, seconds: list[float]) -> dict[str, Any]:
    first, *warm = seconds
    return {
        "examples": examples,
        "images_per_second": round(examples / statistics.median(warm)),
        "each_epoch": [round(examples / each) for each in warm],
        "compile_seconds": round(first - statistics.median(warm), 1),
        "peak_mib": peak_mib(),
    }


def compared(baseline: Baseline, our_rate: float) -> dict[str, Any]:
    baseline.close()
    rate = statistics.median(baseline.rates)
    return baseline.about | {
        "images_per_second": round(rate),
        "our_ratio": round(our_rate / rate, 2),
    }


def peak_mib() -> int:
    peak = peak_bytes() if on_cpu() else jax.devices()[0].memory_stats()["peak_bytes_in_use"]
    return round(peak / 2**20)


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


def beside_pytorch(model: str, repeats: int) -> dict[str, Any]:
    examples = CPU_EPOCH_STEPS[model] * BATCH_SIZE if on_cpu() else CIFAR_EXAMPLES
    steps = -(-examples // BATCH_SIZE)
    variants = VARIANTS.get(jax.default_backend(), {})
    baselines = {name: Baseline(model, variant) for name, variant in variants.items()}

    def take_turns(record: dict[str, Any]) -> None:
        for baseline in baselines.values() if record["epoch"] < repeats else ():
            baseline.take_turn(steps // 2)

    figures = speed(examples, fit(model, examples, repeats + 1, on_epoch=take_turns))
    rate, ceiling = figures["images_per_second"], matmul_flops()
    figures["matmul_gflops"] = round(ceiling / 1e9)
    for name, baseline in baselines.items():
        figures[f"pytorch, {name}"] = compared(baseline, rate)
        figures["share_of_matmul"] = round(rate * baseline.about["flops_per_image"] / ceiling, 2)
    return figures


def losses(repeats: int) -> dict[str, Any]:
    """The cost of DGCE and ``auto_dgce`` over CE's, from many short turns, so that drift cancels.

    The MLP's step is so short that the loss's own microseconds show.
    """
    rivals = {"ce": methods.Plain(), "dgce": DGCE, "auto_dgce": methods.AutoDGCE()}
    figures: dict[str, Any] = {}
    for model, steps in (("cnn4", 4 if on_cpu() else 400), ("mlp", 100)):
        turns: dict[str, list[float]] = {name: [] for name in rivals}
        for turn in range(12 * repeats):
            for name in np.roll(list(rivals), turn):
                seconds = fit(model, steps * BATCH_SIZE, 2, rivals[name])[1]
                turns[name].append(1e6 * seconds / steps)
        ce = np.array(turns.pop("ce"))
        figures[model] = {"ce_microseconds": round(np.median(ce))}
        for name, microseconds in turns.items():
            extra = 100 * np.log(microseconds / ce)
            figures[model][name] = {
                "extra_microseconds": round(np.median(microseconds - ce)),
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
    """A seed of ``cnn4`` for each device, timed from the call of ``sweep`` to its return."""
    members, steps = jax.device_count(), CPU_EPOCH_STEPS["cnn4"] // SWEEP_EPOCHS
    train, options = random_data("cnn4", steps * BATCH_SIZE), recipe("cnn4", SWEEP_EPOCHS)
    all_steps = members * steps * SWEEP_EPOCHS
    baselines = {}
    for name, variant in VARIANTS["cpu"].items() if on_cpu() else ():
        baselines[f"in turn, {name}"] = Baseline("cnn4", variant)
        baselines[f"one on each core, {name}"] = Baseline(
            "cnn4", one_on_each_core(variant, members)
        )

    seconds: dict[str, list[float]] = {"in turn": [], "side by side": []}
    for turn in range(1 + repeats):
        for way, values in seconds.items():
            started = time.perf_counter()
            runs = jaxnoise.sweep("cnn4", train, seeds=members, vmap=way != "in turn", **options)
            values.append(time.perf_counter() - started)
        for baseline in baselines.values() if turn else ():
            baseline.take_turn(all_steps // 2)

    figures: dict[str, Any] = {"members": members, "steps_each": steps * SWEEP_EPOCHS}
    for way, (first, *warm) in seconds.items():
        rates = [round(all_steps * BATCH_SIZE / each) for each in warm]
        figures[way] = {
            "images_per_second": statistics.median(rates),
            "each_sweep": rates,
            "compile_seconds": round(first - statistics.median(warm), 1),
        }
    for name, baseline in baselines.items():
        ours = figures["side by side"]["images_per_second"]
        figures[f"pytorch, {name}"] = compared(baseline, ours)
    alone = jaxnoise.sweep("cnn4", train, seeds=members, devices=jax.devices()[:1], **options)
    weights = (jax.tree.leaves([run.variables() for run in found]) for found in (runs, alone))
    return figures | {"equal_to_members_alone": all(map(np.array_equal, *weights))}


OTHERS = {"losses": losses, "sizes": sizes, "sweeps": sweeps, "vocabulary": vocabulary}


def machine() -> dict[str, Any]:
    hardware = f"{os.cpu_count()}-core CPU" if on_cpu() else jax.devices()[0].device_kind
    about = {"platform": jax.default_backend(), "hardware": hardware, "jax": jax.__version__}
    return about | {"devices": jax.device_count()}


def measure(name: str, repeats: int) -> dict[str, Any]:
    return machine() | (OTHERS[name](repeats) if name in OTHERS else beside_pytorch(name, repeats))


def in_new_process(function: Any, *arguments: Any) -> Any:
    """So that compile time and peak memory are one measurement's own."""
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
