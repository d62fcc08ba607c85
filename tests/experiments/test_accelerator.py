import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from experiments import accelerator
from experiments.benchmarks import agreement


def results(path):
    return {line["name"]: line for line in map(json.loads, path.read_text().splitlines())}


def test_without_an_accelerator_it_says_so_and_writes_nothing(tmp_path, capsys):
    with pytest.raises(SystemExit):
        accelerator.main([f"--out={tmp_path / 'log'}"])
    assert "no accelerator" in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_wrong_answer_a_nan_and_a_crash_fail_and_the_rest_still_runs(tmp_path, monkeypatch):
    def giving(value):
        return lambda devices: {"a": np.ones(1), "b": np.array([2, 1 / value])}

    values = {"crash": 0, "nan": np.nan, "wrong": 0.9, "right": 0.99}
    jobs = {name: agreement.Job(giving(value), 0.01, giving(1)) for name, value in values.items()}
    monkeypatch.setattr(agreement, "JOBS", jobs)
    assert accelerator.main(["--rehearse", f"--out={tmp_path / 'log'}", *jobs]) == 1
    found = results(tmp_path / "log")
    assert [found[name]["passed"] for name in jobs] == [False, False, False, True]


@pytest.mark.peers
def test_a_rehearsal_checks_and_times(tmp_path):
    names = ["pmap", "resume", "minilm"]
    assert accelerator.main(["--rehearse", f"--out={tmp_path / 'log'}", *names, "benchmark"]) == 0
    found = results(tmp_path / "log")
    assert all(found[name]["passed"] for name in names)
    assert found["pmap"]["difference"] > 0  # The two sides took different branches.
    assert found["cnn4"]["images_per_second"] > 0 and "pytorch, default" in found


@pytest.mark.slow
def test_it_stops_when_its_time_is_up(tmp_path):
    command = [sys.executable, "-m", "experiments.accelerator", "--rehearse", "--minutes=0.005"]
    done = subprocess.run([*command, f"--out={tmp_path / 'log'}"], cwd=Path(__file__).parents[2])
    assert done.returncode == 1 and list(results(tmp_path / "log")) == ["machine", "out of time"]


@pytest.mark.slow
def test_a_rehearsal_checks_and_times_the_losses_of_a_large_vocabulary(tmp_path):
    assert (
        accelerator.main(["--rehearse", f"--out={tmp_path / 'log'}", "losses", "vocabulary"]) == 0
    )
    assert results(tmp_path / "log")["vocabulary"]["timed"]["chunked_over_optax"] > 0
