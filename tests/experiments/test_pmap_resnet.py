import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

SCRIPT = Path(__file__).parents[2] / "experiments" / "pmap_resnet.py"


@pytest.mark.slow
def test_the_script_trains_on_two_devices_with_a_rising_q_and_resumes(tmp_path, monkeypatch):
    labels = np.arange(32) % 2
    images = np.random.default_rng(0).integers(128, size=(32, 16, 16, 3), dtype=np.uint8)
    images[labels == 1] += 127
    np.savez(tmp_path / "set.npz", x_train=images, y_train=labels, x_test=images, y_test=labels)
    monkeypatch.setenv("JAX_NUM_CPU_DEVICES", "2")
    flags = [f"--data={tmp_path / 'set.npz'}", "--epochs=2", "--batch-size=8", "--noise=0"]
    command = [sys.executable, SCRIPT, *flags, f"--out={tmp_path / 'run'}"]

    # With two epochs of three done, the second launch has one left.
    printed = subprocess.check_output(command, text=True)
    resumed = subprocess.check_output([*command, "--epochs=3"], text=True)

    q, loss = np.array(re.findall(r"q (\S+)  loss (\S+)", printed), float).T
    assert q.tolist() == [0.8, 1.4]
    assert loss[1] < loss[0]
    [(epoch, last)] = re.findall(r"epoch (\d+) .* loss (\S+)", resumed)
    assert epoch == "2" and float(last) < loss[0] and "most suspect rows" in resumed
