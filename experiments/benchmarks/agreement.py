"""Small jobs whose results must be the same on an accelerator as on the CPU.

Each takes the devices to use and gives arrays by name. None needs data or a network.
"""

import contextlib
import functools
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import optax

import jaxnoise
from experiments import random_encoders
from jaxnoise import data, losses, methods, models, schedules
from jaxnoise.features._compute import compute
from jaxnoise.models.encoders._registry import load_encoder

Arrays = dict[str, np.ndarray]
Devices = Sequence[jax.Device]

CLASSES, BATCH_SIZE, VOCABULARY = 3, 32, 4096
EPOCHS = 6  # Enough for every method to get past its warm-up.


class Job(NamedTuple):
    run: Callable[[Devices], Arrays]
    tolerance: float  # As a share of an array's largest value.
    reference: Callable[[Devices], Arrays] | None = None  # What the CPU runs, if not the same.


def pictures(count: int = 2 * BATCH_SIZE, side: int = 8) -> tuple[np.ndarray, np.ndarray]:
    """Each class has its colour, and one label in eight is wrong."""
    classes = np.arange(count) % CLASSES
    images = np.random.default_rng(0).integers(128, size=(count, side, side, 3), dtype=np.uint8)
    images += 127 * np.eye(CLASSES, dtype=np.uint8)[classes, None, None]
    return images, (classes + (np.arange(count) % 8 == 0)) % CLASSES


def train(
    devices: Devices, method: str = "plain", dtype: str | None = "float32", **more: Any
) -> Arrays:
    run = jaxnoise.fit(
        models.cnn4(CLASSES, dtype=dtype),
        pictures(),
        method=method,
        optimizer=jaxnoise.Optimizer("sgd", schedules.cosine(0.003, 0.0)),
        transform=data.Transform(mean=0.5, std=0.25, crop_padding=1, flip=True),
        epochs=EPOCHS,
        batch_size=BATCH_SIZE,
        devices=devices,
        progress=False,
        **more,
    )
    curve = [record.get("train_loss", 0.0) for record in run.history]
    return {"losses": np.array(curve), "logits": run.logits(pictures()[0])}


class _Interruption(Exception):
    pass


def stop_and_resume(devices: Devices) -> Arrays:
    def stop(record: dict[str, Any]) -> None:
        if record["epoch"] == EPOCHS // 2:
            raise _Interruption

    with tempfile.TemporaryDirectory() as folder:
        with contextlib.suppress(_Interruption):
            train(devices, "elr", workdir=folder, on_epoch=stop)
        heard: list[dict[str, Any]] = []
        resumed = train(devices, "elr", workdir=folder, on_epoch=heard.append)
    if heard[0]["epoch"] != EPOCHS // 2 + 1:
        raise RuntimeError(f"the run went on from epoch {heard[0]['epoch']}")
    return resumed


def pmapped_steps(devices: Devices) -> Arrays:
    count = max(n for n in range(1, len(devices) + 1) if BATCH_SIZE % n == 0)
    images, labels = pictures(BATCH_SIZE)
    inputs = (images / np.float32(255)).reshape(count, -1, *images.shape[1:])
    labels = labels.reshape(count, -1)
    init, step = jaxnoise.pmap_trainer(
        models.cnn4(CLASSES, dtype="float32"),
        losses.bind("dgce", epochs=EPOCHS),
        optax.sgd(0.003, momentum=0.9),
        devices=devices[:count],
    )
    state, curve = init(jax.random.key(0), inputs[0]), []
    for _ in range(EPOCHS):
        state, metrics = step(state, inputs, labels, where=labels > 0, return_logits=True)
        curve.append(np.asarray(metrics["loss"])[0])
    return {"losses": np.array(curve), "logits": np.concatenate(np.asarray(metrics["logits"]))}


def large_vocabulary(devices: Devices) -> Arrays:
    """The gradients of each loss of a last layer, with the vocabulary split among the devices."""
    count = max(n for n in range(1, len(devices) + 1) if VOCABULARY % n == 0)
    mesh, rng = (
        jax.make_mesh((count,), ("words",), devices=devices[:count]),
        np.random.default_rng(0),
    )
    hidden = rng.normal(size=(4, 50, 16)).astype(np.float32)
    kernel = rng.normal(size=(16, VOCABULARY)).astype(np.float32)
    labels = np.argsort(hidden @ kernel)[..., -2]  # Likely enough for GCE to give a gradient.
    state = losses.auto_dgce_init(VOCABULARY, 100)
    state = state._replace(q=state.q + 1, recent=state.recent + 1)
    forms: dict[str, Callable[[jax.Array], jax.Array]] = {
        "chunked": lambda w: losses.chunked("gce", rows=64)(hidden, w, labels),
        "gce_from_ce": lambda w: losses.gce_from_ce(losses.ce(hidden @ w, labels)),
        "auto_dgce": lambda w: losses.auto_dgce_update(state, hidden @ w, labels)[0],
        "binary": lambda w: losses.binary("gce")(hidden @ w, 1),
    }

    @jax.jit
    def gradients(kernel: jax.Array) -> dict[str, jax.Array]:
        return {name: jax.grad(lambda w, f=f: f(w).mean())(kernel) for name, f in forms.items()}

    with jax.default_matmul_precision("highest"):
        columns = jax.sharding.NamedSharding(mesh, jax.P(None, "words"))
        return jax.device_get(gradients(jax.device_put(kernel, columns)))


def encode(write: Callable[[Path], Path], examples: Any, _devices: Devices) -> Arrays:
    """An encoder takes all the devices of the default platform."""
    with tempfile.TemporaryDirectory() as folder:
        encoder = load_encoder(write(Path(folder, "encoder")))
        features = np.zeros((len(examples), encoder.width), np.float32)
        for rows, values in compute(encoder, examples, np.arange(len(examples))):
            features[rows] = values
    return {"features": features}


TEXTS = [f"label {number} is wrong. " * number for number in range(1, 9)]
ENCODERS: dict[str, tuple[Callable[[Path], Path], Any]] = {
    "dinov2": (
        functools.partial(random_encoders.write_dinov2, num_hidden_layers=2),
        pictures(8)[0],
    ),
    "resnet": (functools.partial(random_encoders.write_resnet, width=16), pictures(8)[0]),
    "minilm": (functools.partial(random_encoders.write_bert, num_hidden_layers=2), TEXTS),
}
# The most telling come first, in case time runs out. Training makes rounding errors grow.
JOBS = {
    "pmap": Job(pmapped_steps, 0.01),
    "losses": Job(large_vocabulary, 0.001),
    "bfloat16": Job(functools.partial(train, dtype=None), 0.1, reference=train),
    "resume": Job(stop_and_resume, 0.01, reference=functools.partial(train, method="elr")),
    **{name: Job(functools.partial(encode, *case), 0.001) for name, case in ENCODERS.items()},
    **{name: Job(functools.partial(train, method=name), 0.01) for name in methods.names()},
}


def largest_difference(found: Arrays, expected: Arrays) -> float:
    """As a share of the largest expected value of its array. It is NaN if any value is."""
    shares = [np.abs(found[name] - one).max() / np.abs(one).max() for name, one in expected.items()]
    return float(np.max(shares))
