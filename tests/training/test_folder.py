import errno
import json
import shutil

import jax
import numpy as np
import optax
import pytest

import jaxnoise
from jaxnoise import DataWarning, InputError, TrainingError, losses, schedules
from tests.training.examples import (
    assert_same_run,
    assert_same_weights,
    blobs,
    fit,
    stop_after,
)


@pytest.fixture(scope="module")
def unbroken():
    return fit()


@pytest.fixture
def stopped(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fit(workdir=tmp_path / "run", on_epoch=stop_after(2))
    return tmp_path / "run"


def epochs_trained(workdir, **changes):
    trained = []
    run = fit(workdir=workdir, on_epoch=lambda record: trained.append(record["epoch"]), **changes)
    return run, trained


def test_a_moved_run_resumes_and_equals_an_unbroken_one(stopped, unbroken):
    assert jaxnoise.load_run(stopped).result == {}
    moved = stopped.rename(stopped.with_name("moved here, é"))
    run, trained = epochs_trained(moved)
    assert trained == [3]
    assert_same_run(run, unbroken)
    assert_same_run(jaxnoise.load_run(moved), unbroken)
    lines = (moved / "metrics.jsonl").read_text().splitlines()
    assert [json.loads(line) for line in lines] == run.history
    assert json.loads((moved / "result.json").read_text()) == run.result


def test_a_finished_run_is_not_trained_again(tmp_path):
    first = fit(workdir=tmp_path)
    again, trained = epochs_trained(tmp_path)
    assert trained == []
    assert again.result == first.result


def test_it_resumes_on_another_number_of_devices(stopped, unbroken):
    run, trained = epochs_trained(stopped, devices=jax.devices()[:4])
    assert trained == [3]
    assert_same_weights(run.variables(), unbroken.variables(), atol=1e-6)


def flip_bits(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3 : len(content) // 3 + 8] = b"\xff" * 8
    path.write_bytes(content)


@pytest.mark.parametrize("damage", [flip_bits, lambda p: p.write_bytes(b""), lambda p: p.unlink()])
def test_a_damaged_newest_checkpoint_gives_way_to_the_one_before(stopped, unbroken, damage):
    for path in (stopped / "checkpoints" / "3").rglob("d/*"):
        damage(path)
    with pytest.warns(DataWarning, match="damaged"):
        run, trained = epochs_trained(stopped)
    assert trained[0] > 0
    assert_same_run(run, unbroken)


@pytest.mark.filterwarnings("ignore:checkpoint .* is damaged")
def test_a_run_with_no_readable_checkpoint_is_left_as_it_is(tmp_path, monkeypatch):
    def restore(*_):
        raise OSError(errno.EMFILE, "Too many open files")

    first = fit(workdir=tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("orbax.checkpoint.Checkpointer.restore", restore)
        with pytest.raises(InputError, match="left as it is"):
            fit(workdir=tmp_path)
    assert_same_run(jaxnoise.load_run(tmp_path), first)
    shutil.rmtree(tmp_path / "checkpoints")
    with pytest.raises(InputError, match="left as it is"):
        fit(workdir=tmp_path)
    assert json.loads((tmp_path / "result.json").read_text()) == first.result


def test_a_damaged_result_is_written_again(tmp_path):
    first = fit(workdir=tmp_path)
    (tmp_path / "result.json").write_text("")
    assert epochs_trained(tmp_path)[1] == []
    assert jaxnoise.load_run(tmp_path).result == first.result


def test_a_finished_run_never_predicts_from_an_earlier_epoch(tmp_path):
    fit(workdir=tmp_path)
    shutil.rmtree(tmp_path / "checkpoints" / "4")
    with pytest.raises(InputError, match="run its training command again"):
        jaxnoise.load_run(tmp_path)


@pytest.mark.parametrize(
    ("changes", "difference"),
    [
        ({"loss": losses.bind("dgce", q_end=1.7)}, "loss.q.end was 1.5, now 1.7"),
        ({"loss": "ce"}, "loss was dgce, now ce"),
        ({"seed": 4}, r"\(seed was 0, now 4\)"),
        ({"epochs": 5}, "epochs was 4, now 5"),
        ({"train": blobs(seed=1)}, "not the inputs"),
        ({"train": (blobs()[0], blobs()[1][::-1])}, "not the labels"),
    ],
)
def test_a_change_is_refused_with_the_difference(stopped, changes, difference):
    with pytest.raises(InputError, match=difference):
        fit(workdir=stopped, **changes)


def test_a_changed_optax_optimizer_is_noticed(tmp_path):
    fit(workdir=tmp_path, optimizer=optax.sgd(0.1), epochs=1)
    with pytest.raises(InputError, match="optimizer"):
        fit(workdir=tmp_path, optimizer=optax.sgd(0.2), epochs=1)


@pytest.mark.parametrize("name", ["thesis.tex", "config.json"])
def test_a_folder_of_other_files_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text('{"format": 1}')
    with pytest.raises(InputError, match="jaxnoise"):
        fit(workdir=tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        (name, '{"format": 1}')
    ]


def test_a_newer_format_is_refused(stopped):
    config = json.loads((stopped / "config.json").read_text())
    (stopped / "config.json").write_text(json.dumps(config | {"format": 99}))
    for attempt in (lambda: jaxnoise.load_run(stopped), lambda: fit(workdir=stopped)):
        with pytest.raises(InputError, match=r"format 99.*upgrade"):
            attempt()


def test_nan_stops_the_run_and_keeps_the_last_good_epoch(tmp_path):
    exploding = jaxnoise.Optimizer("sgd", schedules.piecewise([0.1, 1e30], [0.5]))
    with pytest.raises(TrainingError, match=r"epoch 2.*learning rate"):
        fit(workdir=tmp_path, loss="ce", optimizer=exploding)
    kept = jaxnoise.load_run(tmp_path)
    assert len(kept.history) == 2
    assert np.isfinite(kept.logits(blobs()[0])).all()
