"""Small problems and comparisons that the trainer's tests share."""

import jax
import numpy as np

import jaxnoise
from jaxnoise import data, models, schedules


def blobs(examples=96, classes=3, seed=0):
    labels = np.arange(examples) % classes
    spread = np.random.default_rng(seed).normal(size=(examples, 6))
    return (spread + 4 * np.eye(6)[labels]).astype(np.float32), labels


def pictures(examples=32, side=8):
    images = np.random.default_rng(0).integers(256, size=(examples, side, side, 3), dtype=np.uint8)
    return images, np.arange(examples) % 3


def options(**changes):
    return {
        "loss": "dgce",
        "optimizer": jaxnoise.Optimizer("sgd", schedules.cosine(0.1, 0.0)),
        "transform": data.Transform(noise=0.1),
        "epochs": 4,
        "batch_size": 16,
        "devices": jax.devices()[:1],
        "progress": False,
    } | changes


def mlp():
    return models.mlp(3, hidden=[8])


def fit(train=None, model=None, **changes):
    return jaxnoise.fit(model or mlp(), blobs() if train is None else train, **options(**changes))


def stop_after(epoch):
    def callback(record):
        if record["epoch"] == epoch:
            raise KeyboardInterrupt

    return callback


def timeless(history):
    return [{k: v for k, v in record.items() if k != "seconds"} for record in history]


def assert_same_weights(first, second, atol=0.0):
    for a, b in zip(jax.tree.leaves(first), jax.tree.leaves(second), strict=True):
        np.testing.assert_allclose(a, b, atol=atol, rtol=0)


def assert_same_run(first, second):
    assert timeless(first.history) == timeless(second.history)
    assert_same_weights(first.variables(), second.variables())
