"""``jaxnoise audit`` in two processes. Run as a program, this file is one of them."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import jaxnoise
from jaxnoise import audit
from jaxnoise.cli._main import main
from jaxnoise.features import _embed
from jaxnoise.judges._internal import Evidence
from tests.features.tiny import write_bert

COUNT = 200


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")
def test_two_processes_give_the_findings_of_one_and_each_encodes_half(tmp_path, monkeypatch):
    bert = write_bert(tmp_path / "bert", max_tokens=60, whole_words=["card", "refund", "my"])
    true, wrong = np.arange(COUNT) % 2, np.random.default_rng(0).permutation(COUNT) < 20
    texts = [f"my {['card', 'refund'][k]} {['card', 'refund'][k]} {i}" for i, k in enumerate(true)]
    table = pd.DataFrame({"text": texts, "label": true ^ wrong})
    table.to_csv(source := tmp_path / "table.csv", index=False)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    command = [sys.executable, "-m", "tests.audit.test_two_processes", "audit", source]
    command += ["--epochs", "8", "--encoder", bert, "--out", tmp_path / "run"]
    command += ["--coordinator", address, "--rank"]
    env = os.environ | {"JAX_NUM_CPU_DEVICES": "1", "JAXNOISE_DATA_DIR": str(tmp_path / "shared")}
    options = {
        "env": env,
        "cwd": Path(__file__).parents[2],
        "stdout": subprocess.PIPE,
        "text": True,
    }
    processes = [subprocess.Popen([*command, f"{rank}/2"], **options) for rank in "01"]
    try:
        monkeypatch.setenv("JAXNOISE_DATA_DIR", str(tmp_path / "alone"))
        alone = audit.find_issues(source, encoder=bert, train=False, progress=False)
        printed = [process.communicate(timeout=200)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()

    assert [process.returncode for process in processes] == [0, 0]
    work = [json.loads(text.splitlines()[-1]) for text in printed]
    assert work == [{"encoded": 100, "judged": 1}, {"encoded": 100, "judged": 0}]
    assert ["likely wrong" in text for text in printed] == [True, False]
    written = pd.read_csv(tmp_path / "run" / "issues.csv", index_col="id").sort_index()
    np.testing.assert_allclose(written.score, alone.score, atol=0.01)
    assert (written.flag == "likely").tolist() == (alone.flag == "likely").tolist()
    assert (alone.flag[wrong] == "likely").mean() > 0.5
    assert (jaxnoise.load_run(tmp_path / "run").predict(source) == true).mean() > 0.95


if __name__ == "__main__":
    with (
        mock.patch.object(_embed, "compute", wraps=_embed.compute) as compute,
        mock.patch.object(
            Evidence, "findings", autospec=True, side_effect=Evidence.findings
        ) as spy,
    ):
        main()
    encoded = sum(len(call.args[2]) for call in compute.call_args_list)
    print(json.dumps({"encoded": encoded, "judged": spy.call_count}))
