"""Real processes, really stopped. Each run must then resume, and equal an unbroken one."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import jax
import pytest

import jaxnoise
from jaxnoise import InputError, recipes
from tests.training.examples import assert_same_run

pytestmark = pytest.mark.slow

CHOICES = {"recipe": "demo", "noise": "symmetric:0.4", "epochs": 300}


def train_here(workdir=None, **options):
    return recipes.train(
        "digits", workdir, **CHOICES, devices=jax.devices()[:1], progress=False, **options
    )


@pytest.fixture(scope="module")
def unbroken():
    return train_here()


@contextlib.contextmanager
def training(workdir, *flags, before="", verb="train", devices=1):
    arguments = [f"--{key}={value}" for key, value in CHOICES.items()]
    # A job in the background, as CI is, inherits an ignored SIGINT.
    program = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    program += f"{before}\nimport jaxnoise.__main__"
    with subprocess.Popen(
        [sys.executable, "-c", program, verb, "digits", f"--out={workdir}", *arguments, *flags],
        env=os.environ | {"JAX_NUM_CPU_DEVICES": str(devices)},
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.001)


def epochs_logged(workdir):
    path = workdir / "metrics.jsonl"
    return path.read_text().count("\n") if path.exists() else 0


MOMENTS = {
    "before the first epoch": lambda run: (run / "config.json").exists(),
    "in a checkpoint's write": lambda run: any(run.glob("checkpoints/*tmp*")),
    "in mid training": lambda run: epochs_logged(run) >= 50,
}


@pytest.mark.parametrize("moment", MOMENTS)
def test_sigkill(tmp_path, unbroken, moment):
    with training(tmp_path) as process:
        wait_until(lambda: MOMENTS[moment](tmp_path), process)
        process.kill()
    assert not (tmp_path / "result.json").exists()
    assert_same_run(train_here(tmp_path), unbroken)
    assert epochs_logged(tmp_path) == 300
    assert not any(tmp_path.glob("checkpoints/*tmp*"))


@pytest.mark.parametrize(
    ("number", "moment"),
    [
        (signal.SIGINT, "in mid training"),
        (signal.SIGTERM, "in mid training"),
        (signal.SIGINT, "in a checkpoint's write"),
    ],
)
def test_ctrl_c_and_sigterm_lose_no_finished_epoch(tmp_path, unbroken, number, moment):
    with training(tmp_path) as process:
        wait_until(lambda: MOMENTS[moment](tmp_path), process)
        process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode == 128 + number
    assert epochs_logged(tmp_path) <= len(jaxnoise.load_run(tmp_path).history) < 300
    assert_same_run(train_here(tmp_path), unbroken)


def test_a_moved_run_with_a_damaged_checkpoint_resumes_on_more_devices(tmp_path, unbroken):
    with training(tmp_path / "run") as process:
        wait_until(lambda: epochs_logged(tmp_path / "run") >= 20, process)
        process.terminate()
        process.communicate()
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    newest = max(moved.glob("checkpoints/*"), key=lambda path: int(path.name))
    for path in newest.rglob("d/*"):
        path.write_bytes(b"")
    with training(moved, devices=2) as process:
        errors = process.communicate()[1]
    assert process.returncode == 0
    assert "is damaged" in errors and "Traceback" not in errors
    run = jaxnoise.load_run(moved)
    assert run.result["devices"] == 2
    assert run.result["test_accuracy"] == pytest.approx(unbroken.result["test_accuracy"], abs=0.02)


def test_someone_elses_folder_is_left_alone(tmp_path):
    (tmp_path / "result.json").write_text("{}\n{}\n")
    with training(tmp_path) as process:
        assert "holds other files" in process.communicate()[1]
    assert [path.read_text() for path in tmp_path.iterdir()] == ["{}\n{}\n"]


def test_an_interrupted_sweep_resumes(tmp_path, unbroken):
    member = tmp_path / "default" / "seed0"
    with training(tmp_path, verb="sweep") as process:
        wait_until(lambda: epochs_logged(member) >= 50, process)
        process.send_signal(signal.SIGINT)
        assert "run the same command to resume" in process.communicate()[1]
    before = (member / "metrics.jsonl").read_text()
    found = recipes.sweep("digits", tmp_path, **CHOICES, devices=jax.devices()[:1], progress=False)
    assert (member / "metrics.jsonl").read_text().startswith(before)
    assert_same_run(found[0], unbroken)


def test_a_full_disk(tmp_path, unbroken):
    def stop(record):
        if record["epoch"] == 9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_here(tmp_path, on_epoch=stop)
    # A limit on file size fails a write as a full disk does, and needs no privileges.
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))"
    # Only now and then does Orbax leave a second failed write unread, so here one always is.
    unread = "import asyncio, atexit; loop = asyncio.new_event_loop(); "
    unread += "atexit.register(lambda: loop.create_future().set_exception(ValueError('full')))"
    with training(tmp_path, before=f"{limit}\n{unread}") as process:
        errors = process.communicate()[1]
    assert process.returncode == 1
    assert "could not write a checkpoint" in errors.splitlines()[-1]
    assert "Traceback" not in errors
    assert len(jaxnoise.load_run(tmp_path).history) == 10
    assert_same_run(train_here(tmp_path), unbroken)


def test_a_second_process_is_refused_and_the_first_goes_on(tmp_path, unbroken):
    with training(tmp_path) as process:
        wait_until(lambda: epochs_logged(tmp_path) > 0, process)
        process.send_signal(signal.SIGSTOP)
        with pytest.raises(InputError, match="another process"):
            train_here(tmp_path)
        process.send_signal(signal.SIGCONT)
        process.communicate()
    assert_same_run(jaxnoise.load_run(tmp_path), unbroken)


def test_a_loss_that_turns_nan_is_one_line(tmp_path):
    with training(tmp_path, "--loss=ce", "--set=optimizer.learning_rate=1e20") as process:
        errors = process.communicate()[1]
    assert process.returncode == 1
    devices, error = errors.splitlines()
    assert devices.startswith("train: on the CPU")
    assert error.startswith("error: the loss or the weights turned NaN or infinite in epoch 0")
