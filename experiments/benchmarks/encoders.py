"""How fast DINOv2 and MiniLM encode on CPU, beside transformers on PyTorch and ONNX Runtime.

    python -m experiments.benchmarks.encoders dinov2 minilm

Every library goes from pixels or strings to features in float32, on all cores, with no cache. They
take turns, so that the machine's drift falls on all alike. The others get their texts sorted by
token count, and the best of several batch sizes. Run it on an idle machine.
"""

import argparse
import json
import os
import statistics
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxnoise.features._compute import compute
from jaxnoise.models.encoders._registry import PUBLISHED, load_encoder

RESULTS = Path(__file__).parents[1] / "results" / "benchmarks"
ONNX_MINILM = ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")  # The same weights, in float32.
MEDIAN_WORDS = 20

Encode = Callable[[int], np.ndarray]  # From a batch size to all the features.


def unit_length(x: np.ndarray) -> np.ndarray:
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def pytorch_model(name: str) -> Callable[..., np.ndarray]:
    import torch
    from transformers import AutoModel

    repository, _, revision = PUBLISHED[name].partition("@")
    model = AutoModel.from_pretrained(repository, revision=revision, dtype=torch.float32)

    @torch.inference_mode()
    def last_layer(**inputs: np.ndarray) -> np.ndarray:
        tensors = {key: torch.from_numpy(value) for key, value in inputs.items()}
        return model(**tensors).last_hidden_state.numpy()

    return last_layer


def image_case(count: int) -> tuple[Any, dict[str, Encode], dict[str, Any]]:
    images = np.random.default_rng(0).integers(0, 256, (count, 224, 224, 3), np.uint8)
    model = pytorch_model("dinov2")
    mean, std = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)

    def pytorch(size: int) -> np.ndarray:
        x = ((images / np.float32(255) - mean) / std).transpose(0, 3, 1, 2)
        parts = [model(pixel_values=x[i : i + size])[:, 0] for i in range(0, count, size)]
        return unit_length(np.concatenate(parts))

    return images, {"pytorch": pytorch}, {}


def text_case(count: int) -> tuple[Any, dict[str, Encode], dict[str, Any]]:
    import onnxruntime
    from huggingface_hub import hf_hub_download

    encoder: Any = load_encoder("minilm")
    tokenizer, rng = encoder.tokenizer, np.random.default_rng(0)
    vocabulary = tokenizer.spell(range(tokenizer.vocabulary_size))
    words = sorted(word for word in vocabulary if word.isascii() and word.isalpha())
    lengths = np.ceil(rng.lognormal(np.log(MEDIAN_WORDS), 0.6, count)).astype(int).tolist()
    texts = [" ".join(words[i] for i in rng.integers(len(words), size=n)) for n in lengths]
    session = onnxruntime.InferenceSession(hf_hub_download(*ONNX_MINILM))

    def in_batches(model: Callable[..., np.ndarray]) -> Encode:
        def encode(size: int) -> np.ndarray:
            ids = [tokens.ids for tokens in tokenizer.encode(texts)]
            order = np.argsort([len(text) for text in ids])
            features = np.empty((count, encoder.width), np.float32)
            for rows in np.split(order, range(size, count, size)):
                longest = len(ids[rows[-1]])
                tokens = np.array([ids[row] + [0] * (longest - len(ids[row])) for row in rows])
                mask = (tokens > 0).astype(np.int64)
                x = model(input_ids=tokens, attention_mask=mask, token_type_ids=0 * tokens)
                features[rows] = (mask[:, None].astype(np.float32) @ x)[:, 0]
            return unit_length(features)

        return encode

    others = {
        "pytorch": in_batches(pytorch_model("minilm")),
        "onnxruntime": in_batches(lambda **inputs: session.run(None, inputs)[0]),
    }
    tokens = np.mean([len(text.ids) for text in tokenizer.encode(texts)])
    return texts, others, {"mean_tokens": round(tokens, 1)}


# How to make the examples, how many, and the batch sizes that the other libraries try.
CASES = {"dinov2": (image_case, 16, (2, 4, 16)), "minilm": (text_case, 640, (8, 16, 32))}


def timed(encode: Encode, size: int) -> float:
    time.sleep(0.2)  # The last library's threads spin for a moment after their work.
    started = time.perf_counter()
    encode(size)
    return time.perf_counter() - started


def measure(name: str, repeats: int) -> dict[str, Any]:
    make, count, sizes = CASES[name]
    examples, others, about = make(count)
    encoder = load_encoder(name)
    features = np.empty((count, encoder.width), np.float32)

    def ours(_size: int) -> np.ndarray:
        for rows, values in compute(encoder, examples, np.arange(count)):
            features[rows] = values
        return features

    first = timed(ours, 0)
    # The first call also warms each library up.
    gaps = {key: float(abs(encode(sizes[0]) - features).max()) for key, encode in others.items()}
    best = {key: min(sizes, key=lambda size: timed(others[key], size)) for key in others}
    rates: dict[str, list[float]] = {key: [] for key in ["jaxnoise", *others]}
    for _ in range(repeats):
        for key, encode in {"jaxnoise": ours, **others}.items():
            rates[key].append(round(count / timed(encode, best.get(key, 0)), 2))
    rate = statistics.median(rates["jaxnoise"])
    figures = {
        "hardware": f"{os.cpu_count()}-core CPU",
        "versions": {key: version(key) for key in ("jax", "torch", "transformers", "onnxruntime")},
        "devices": jax.device_count(),
        "examples": count,
        **about,
        "per_second": rate,
        "each_turn": rates["jaxnoise"],
        "load_and_compile_seconds": round(first - count / rate, 1),
    }
    for key in others:
        figures[key] = {
            "batch_size": best[key],
            "per_second": statistics.median(rates[key]),
            "each_turn": rates[key],
            "our_ratio": round(rate / statistics.median(rates[key]), 2),
            "largest_difference": float(f"{gaps[key]:.1e}"),
        }
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the encoders on CPU.")
    parser.add_argument("names", nargs="+", choices=CASES)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument(
        "--devices",
        type=int,
        default=min(1 << ((os.cpu_count() or 1).bit_length() - 1), 8),
        help="one for each core, as on the command line; a Python program has 1",
    )
    args = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", args.devices)
    args.results.mkdir(parents=True, exist_ok=True)
    for name in args.names:
        text = json.dumps(measure(name, args.repeats), indent=1)
        print(name, text, flush=True)
        (args.results / f"cpu-{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
