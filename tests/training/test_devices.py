import json
import os
import socket
import subprocess
import sys

import jax
import numpy as np
import optax
import pytest

import jaxnoise
from jaxnoise import InputError, data, losses, models, schedules
from jaxnoise.training._loop._feed import Feed
from tests.training.examples import assert_same_run, assert_same_weights, fit, pictures

NETWORKS = [
    pytest.param(models.cnn4(3), id="cnn4"),
    pytest.param(models.resnet18(3, width=4), id="resnet18", marks=pytest.mark.slow),
]


@pytest.mark.parametrize("model", NETWORKS)
def test_pmap_and_fit_on_1_2_and_8_devices_give_the_same_weights(model):
    images, labels = pictures(32, side=16)
    inputs = images / np.float32(255)
    loss = losses.bind("dgce", epochs=3)
    optimizer = optax.sgd(0.003, momentum=0.9)

    init, step = jaxnoise.pmap_trainer(model, loss, optimizer, devices=jax.devices()[:4])
    state = start = init(jax.random.key(0), inputs[:8])
    start = jax.tree.map(lambda copies: np.array(copies)[0], start.params)
    for _ in range(3):
        state, metrics = step(state, inputs.reshape(4, 8, 16, 16, 3), labels.reshape(4, 8))
    mapped = jax.tree.map(lambda x: np.asarray(x)[0], {"params": state.params, **state.stats})
    assert np.abs(mapped["params"]["head"]["kernel"] - start["head"]["kernel"]).max() > 5e-4
    assert metrics["q"][0] == pytest.approx(0.6 + 0.45 * 1.5)
    assert state.step[0] == 3

    for count in (1, 2, 8):
        run = fit(
            (inputs, labels),
            model,
            loss=loss,
            optimizer=optimizer,
            transform=data.Transform(),
            epochs=3,
            batch_size=32,
            devices=jax.devices()[:count],
        )
        assert run.result["devices"] == count
        assert_same_weights(run.variables(), mapped, atol=5e-5)  # A tenth of how far they move.


def test_pmap_says_what_it_needs():
    x = np.zeros((8, 2, 6), np.float32)
    unfinished = losses.bind(losses.gce, q=schedules.cosine(0.6, 1.5))
    with pytest.raises(InputError, match="epochs"):
        jaxnoise.pmap_trainer(models.mlp(3), unfinished, optax.sgd(0.1))[0](jax.random.key(0), x[0])
    init, step = jaxnoise.pmap_trainer(models.mlp(3), "gce", optax.sgd(0.1))
    with pytest.raises(InputError, match="8 devices"):
        step(init(jax.random.key(0), x[0]), x[0], np.zeros(2, int))


def test_data_resident_on_the_devices_trains_as_data_fed_from_the_host(monkeypatch):
    options = {
        "transform": data.Transform(crop_padding=2, flip=True),
        "devices": jax.devices()[:2],
        "model": models.mlp(3, hidden=[8], dtype="bfloat16"),
    }
    fed = fit(pictures(40), **options)
    monkeypatch.setattr(Feed, "_fits_on_device", lambda self: True)
    resident = fit(pictures(40), **options)
    assert_same_weights(resident.variables(), fed.variables(), atol=1e-6)
    assert {leaf.dtype for leaf in jax.tree.leaves(resident.variables())} == {np.dtype("float32")}


def _on_two_processes(command):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    processes = [
        subprocess.Popen(
            [*command, f"--coordinator={address}", f"--rank={rank}/2"],
            env=os.environ | {"JAX_NUM_CPU_DEVICES": "1"},
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in range(2)
    ]
    try:
        printed = [process.communicate(timeout=300)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0, 0]
    return [[line for line in text.splitlines() if line.startswith("{")] for text in printed]


@pytest.mark.slow
def test_two_processes_train_checkpoint_resume_and_equal_one(tmp_path):
    choices = {"recipe": "demo", "model": "cnn4", "method": "elr", "epochs": 3}
    alone = jaxnoise.recipes.train(
        "digits", **choices, settings={"optimizer.learning_rate": 1e-3}, devices=jax.devices()[:1]
    )
    command = [sys.executable, "-m", "jaxnoise", "train", "digits", f"--out={tmp_path}", "--json"]
    command += [f"--{key}={value}" for key, value in choices.items()]
    command += ["--set=optimizer.learning_rate=1e-3"]
    first, second = _on_two_processes(command)
    assert json.loads(first[0])["devices"] == 2
    assert second == []
    together = jaxnoise.load_run(tmp_path)
    assert_same_weights(together.variables()["params"], alone.variables()["params"], atol=2e-4)

    (tmp_path / "checkpoints" / "3").rename(tmp_path / "checkpoints" / "lost")
    _on_two_processes(command)
    resumed = jaxnoise.load_run(tmp_path)
    assert resumed.history[0] == together.history[0]  # Its seconds too: it was not trained again.
    assert_same_run(resumed, together)
