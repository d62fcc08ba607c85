"""Measures the streamed image loader: its speed, its start-up on a long list, and its memory.

    python experiments/benchmark_loader.py --out loader.json

The images are synthetic 341x256 JPEGs in Clothing1M's layout. The lists name a few hundred files
many times over, so the files come from the page cache: this measures decoding, not the disk.
Each measurement runs in a fresh process. Needs Linux or macOS.
"""

import argparse
import importlib.metadata
import json
import multiprocessing
import os
import platform
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from jaxnoise import data

FILES, FOLDERS, CLASSES, BATCH = 500, 2000, 14, 64
TRANSFORMS: dict[str, dict[str, Any]] = {
    "centre_crop": {},
    "resized_crop": {"resized_crop": True},
    "resized_crop_and_color_jitter": {"resized_crop": True, "color_jitter": True},
}


def write_photos(root: Path) -> float:
    """Writes the files, and gives their mean size in kB."""
    rng, folder = np.random.default_rng(0), root / "photos"
    folder.mkdir()
    for number in range(FILES):
        shapes = Image.fromarray(rng.integers(256, size=(12, 16, 3), dtype=np.uint8))
        pixels = np.asarray(shapes.resize((341, 256))) + rng.normal(0, 10, (256, 341, 1))
        image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        image.save(folder / f"{number}.jpg", quality=90)
    (root / "images").mkdir()
    for number in range(FOLDERS):  # Links give every entry of a list a path of its own.
        (root / "images" / str(number)).symlink_to(folder)
    return sum(path.stat().st_size for path in folder.iterdir()) / FILES / 1000


def write_lists(root: Path, count: int) -> None:
    keys = [f"images/{i // FILES % FOLDERS}/{i % FILES}.jpg" for i in range(count)]
    labelled = (f"{key} {i % CLASSES}" for i, key in enumerate(keys))
    (root / "noisy_train_key_list.txt").write_text("\n".join(keys))
    (root / "noisy_label_kv.txt").write_text("\n".join(labelled))
    (root / "clean_label_kv.txt").write_text("")


def open_stream(root: Path, transform: str) -> Any:
    train = data.load(root, stream=True).train
    train.fingerprint()  # Training takes it before the first step.
    assert isinstance(train.inputs, data.ImageFiles)
    order = np.random.default_rng(0).permutation(len(train))
    index = np.resize(order, (-(-len(order) // BATCH), BATCH))
    return train.inputs.batches(index, data.Transform(**TRANSFORMS[transform]), seed=0)


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def first_batch(root: Path) -> dict[str, float]:
    start = time.perf_counter()
    next(open_stream(root, "resized_crop_and_color_jitter"))
    return {"seconds": time.perf_counter() - start, "peak_megabytes": peak_megabytes()}


def one_pass(root: Path, transform: str) -> dict[str, float]:
    next(open_stream(root, transform))  # Fills the page cache.
    batches = open_stream(root, transform)
    start, cpu_start = time.perf_counter(), time.process_time()
    images = sum(map(len, batches))
    return {
        "images": images,
        "images_per_second": images / (time.perf_counter() - start),
        "images_per_second_per_core": images / (time.process_time() - cpu_start),
        "peak_megabytes": peak_megabytes(),
    }


def measure(function: Callable[..., Any], root: Path, count: int, *arguments: str) -> Any:
    # Forked from a small server, a process does not inherit this one's peak memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as fresh:
        write_lists(root, count)
        return fresh.submit(function, root, *arguments).result()


def hardware() -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return {
        "cpu": next(models, platform.processor()),
        "cores": os.cpu_count(),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "pillow": importlib.metadata.version("pillow"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--out", type=Path, default=Path("loader.json"))
    parser.add_argument("--speed-images", type=int, default=3_000, help="for each transform")
    parser.add_argument("--listed", type=int, default=1_000_000, help="files in the long list")
    parser.add_argument("--memory-images", type=int, nargs="+", default=[5_000, 50_000])
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        results = {
            "hardware": hardware(),
            "jpeg_kilobytes": write_photos(root),
            "speed": {t: measure(one_pass, root, options.speed_images, t) for t in TRANSFORMS},
            "first_batch": {"listed": options.listed, **measure(first_batch, root, options.listed)},
            "memory": [measure(one_pass, root, n, "resized_crop") for n in options.memory_images],
        }
    text = json.dumps(results, indent=2)
    options.out.write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
