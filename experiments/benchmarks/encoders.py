"""How fast the encoders are on a CPU, beside onnxruntime and, if asked, transformers on PyTorch.

    python -m experiments.benchmarks.encoders minilm dinov2 resnet18 --before CHECKOUT --pytorch

Every library goes from pixels or strings to features in float32, on all cores, with no cache. They
take turns, so that the machine's drift falls on all alike. The others get their texts sorted by
token count, and the best of several batch sizes. Other work only slows a turn, so each one's
fastest counts. Run it on an idle machine.

onnxruntime runs MiniLM's published ONNX file. It runs the others as our export writes them.
"""

import argparse
import contextlib
import functools
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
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


def images_of(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, (count, 224, 224, 3), np.uint8)


def texts_of(count: int) -> list[str]:
    encoder: Any = load_encoder("minilm")
    tokenizer, rng = encoder.tokenizer, np.random.default_rng(0)
    vocabulary = tokenizer.spell(range(tokenizer.vocabulary_size))
    words = sorted(word for word in vocabulary if word.isascii() and word.isalpha())
    lengths = np.ceil(rng.lognormal(np.log(MEDIAN_WORDS), 0.6, count)).astype(int).tolist()
    return [" ".join(words[i] for i in rng.integers(len(words), size=n)) for n in lengths]


def image_peers(name: str, images: np.ndarray, with_pytorch: bool) -> dict[str, Encode]:
    import onnxruntime

    from jaxnoise.runs._export._graph import Graph, as_model_file
    from jaxnoise.runs._export._trace import traced

    encoder, graph, one = load_encoder(name), Graph(), images.shape[1:]
    network: Any = functools.partial(encoder.network.apply, encoder.variables)
    pixels = graph.input("pixels", np.uint8, ["batch", *one])
    result = traced(network, pixels, (*jax.export.symbolic_shape("batch"), *one), np.uint8)
    graph.output("features", result, ["batch", encoder.width])
    session = onnxruntime.InferenceSession(as_model_file(graph, {}))

    def in_batches(model: Callable[[np.ndarray], np.ndarray]) -> Encode:
        return lambda size: np.concatenate(
            [model(images[first : first + size]) for first in range(0, len(images), size)]
        )

    peers = {"onnxruntime": in_batches(lambda x: session.run(None, {"pixels": x})[0])}
    if with_pytorch and name == "dinov2":
        model = pytorch_model(name)
        mean, std = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)

        def pytorch(x: np.ndarray) -> np.ndarray:
            x = ((x / np.float32(255) - mean) / std).transpose(0, 3, 1, 2)
            return unit_length(model(pixel_values=x)[:, 0])

        peers["pytorch"] = in_batches(pytorch)
    return peers


def text_peers(name: str, texts: list[str], with_pytorch: bool) -> dict[str, Encode]:
    import onnxruntime
    from huggingface_hub import hf_hub_download

    encoder: Any = load_encoder(name)
    tokenizer, count = encoder.tokenizer, len(texts)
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

    peers = {"onnxruntime": in_batches(lambda **inputs: session.run(None, inputs)[0])}
    return peers | ({"pytorch": in_batches(pytorch_model(name))} if with_pytorch else {})


# How to make the examples, how many, the other libraries, and the batch sizes that those try.
CASES: dict[str, Any] = {
    "minilm": (texts_of, 640, text_peers, (8, 16, 32)),
    "dinov2": (images_of, 16, image_peers, (2, 8)),
    "resnet18": (images_of, 64, image_peers, (2, 16)),
}


def ours(name: str, examples: Any) -> Encode:
    encoder = load_encoder(name)

    def encode(_size: int) -> np.ndarray:
        features = np.empty((len(examples), encoder.width), np.float32)
        for rows, values in compute(encoder, examples, np.arange(len(examples))):
            features[rows] = values
        return features

    return encode


@contextlib.contextmanager
def earlier(name: str, checkout: Path) -> Iterator[Encode]:
    """Another checkout's jaxnoise, in a process of its own that encodes once for each line."""
    command = [sys.executable, __file__, name, "--on-request", f"--devices={jax.device_count()}"]
    env, pipe = os.environ | {"PYTHONPATH": str(checkout), "PYTHONSAFEPATH": "1"}, subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env, bufsize=0) as child:

        def encode(_size: int) -> np.ndarray:
            assert child.stdin and child.stdout
            child.stdin.write(b"\n")
            assert child.stdout.readline(), f"the jaxnoise in {checkout} failed"
            return np.empty(0)

        encode(0)
        yield encode


def timed(encode: Encode, size: int) -> float:
    time.sleep(0.2)  # The last library's threads spin for a moment after their work.
    started = time.perf_counter()
    encode(size)
    return time.perf_counter() - started


def measure(name: str, repeats: int, with_pytorch: bool, before: Encode | None) -> dict[str, Any]:
    make, count, peers, sizes = CASES[name]
    examples = make(count)
    others, encode = peers(name, examples, with_pytorch), ours(name, examples)
    first, features = timed(encode, 0), encode(0)
    # The first call also warms each library up.
    gaps = {key: float(abs(other(sizes[0]) - features).max()) for key, other in others.items()}
    best = {key: min(sizes, key=lambda size: timed(others[key], size)) for key in others}
    every = {"jaxnoise": encode, **others} | ({"before": before} if before else {})
    rates: dict[str, list[float]] = {key: [] for key in every}
    for _ in range(repeats):
        for key, one in every.items():
            rates[key].append(round(count / timed(one, best.get(key, 0)), 2))
    libraries = ["jax", "onnxruntime", *["torch", "transformers"] * with_pytorch]
    figures: dict[str, Any] = {
        "hardware": f"{os.cpu_count()}-core CPU",
        "versions": {key: version(key) for key in libraries},
        "devices": jax.device_count(),
        "examples": count,
        "load_average": round(os.getloadavg()[0], 1),
        "load_and_compile_seconds": round(first - count / max(rates["jaxnoise"]), 1),
    }
    for key, turns in rates.items():
        figures[key] = {"per_second": max(turns), "each_turn": turns}
        ratio = max(turns) / max(rates["onnxruntime"])
        figures[key]["over_onnxruntime"] = round(ratio, 2)
        if key in others:
            figures[key] |= {
                "batch_size": best[key],
                "largest_difference": float(f"{gaps[key]:.1e}"),
            }
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the encoders on CPU.")
    parser.add_argument("names", nargs="+", choices=CASES)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--pytorch", action="store_true", help="needs the extra peers")
    parser.add_argument("--before", type=Path, help="another checkout, to time in the same turns")
    parser.add_argument("--on-request", action="store_true", help=argparse.SUPPRESS)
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
    if args.on_request:
        make, count, *_ = CASES[args.names[0]]
        encode = ours(args.names[0], make(count))
        for _ in sys.stdin:
            print(len(encode(0)), flush=True)
        return
    args.results.mkdir(parents=True, exist_ok=True)
    for name in args.names:
        with earlier(name, args.before) if args.before else contextlib.nullcontext() as before:
            text = json.dumps(measure(name, args.repeats, args.pytorch, before), indent=1)
        print(name, text, flush=True)
        (args.results / f"cpu-{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
