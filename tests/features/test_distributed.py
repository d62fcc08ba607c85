"""Two processes share the encoding. Run as a program, this file is one of them."""

import os
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

import jax
import numpy as np
import pytest

import jaxnoise
from jaxnoise import data
from jaxnoise.features import _embed
from jaxnoise.features._internal import encode
from tests.features.tiny import write_bert

TEXTS = [f"{i % 301}{' ab' * (i % 301 % 9)}" for i in range(320)]  # The last 19 are copies.
SOURCE = (TEXTS, np.arange(320) % 2)


def lengths(texts):
    return [[len(text), int(text.split()[0])] for text in texts]


def one_process(folder, address, rank):
    """Saves what it got, and how many examples it encoded itself."""
    jax.distributed.initialize(
        address, 2, rank, coordinator_bind_address=address, cluster_detection_method="deactivate"
    )
    train, found = data.load(SOURCE).train, {}
    for name, cache in [("first", "shared"), ("again", "shared"), ("apart", f"own{rank}")]:
        os.environ["JAXNOISE_DATA_DIR"] = str(folder / cache)
        with mock.patch.object(_embed, "compute", wraps=_embed.compute) as compute:
            found[name] = encode(train, str(folder / "bert"), distributed=True).inputs
        found[f"{name} count"] = sum(len(call.args[2]) for call in compute.call_args_list)

    function = mock.Mock(wraps=lengths)
    run = jaxnoise.fit(None, SOURCE, encoder=function, loss="ce", epochs=1, progress=False)
    found["function count"] = sum(len(call.args[0]) for call in function.call_args_list)
    found["mean"] = run.config["transform"]["mean"]
    if rank == 0:  # Predicting waits for no one.
        found["function"] = run.inputs(TEXTS)

    with pytest.raises(jaxnoise.InputError, match="NaN" if rank else "another process"):
        encode(train, lambda x: np.full((len(x), 1), np.nan if rank else 0), distributed=True)
    np.savez(folder / f"{rank}.npz", **found)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")
def test_each_of_two_processes_encodes_half_and_gets_the_whole(tmp_path, monkeypatch):
    bert = write_bert(tmp_path / "bert", max_tokens=60)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    command = [sys.executable, "-m", "tests.features.test_distributed", tmp_path, address]
    env, root = os.environ | {"JAX_NUM_CPU_DEVICES": "1"}, Path(__file__).parents[2]
    processes = [subprocess.Popen([*command, rank], env=env, cwd=root) for rank in "01"]
    try:
        monkeypatch.setenv("JAXNOISE_DATA_DIR", str(tmp_path / "alone"))
        alone = encode(data.load(SOURCE).train, str(bert)).inputs
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()

    first, second = (dict(np.load(tmp_path / f"{rank}.npz")) for rank in "01")
    counts = {"first": (151, 150), "again": (0, 0), "apart": (151, 150), "function": (160, 160)}
    for name, wanted in counts.items():
        assert (first[f"{name} count"], second[f"{name} count"]) == wanted
    for name in ("first", "again", "apart"):
        np.testing.assert_array_equal(first[name], second[name])
        np.testing.assert_allclose(first[name], alone, atol=1e-5)
    np.testing.assert_allclose(second["mean"], first["function"].mean(0), rtol=1e-5)

    monkeypatch.setenv("JAXNOISE_DATA_DIR", str(tmp_path / "shared"))
    assert _embed.seconds_to_embed(TEXTS, bert) == 0  # Both halves are in the shared cache.


if __name__ == "__main__":
    one_process(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
