"""What the user leaves unset, the stored run decides."""

import dataclasses
import json
from pathlib import Path

import jax
import numpy as np
import optax
import pytest

import jaxnoise
from jaxnoise import InputError, data, losses, methods, recipes, schedules
from jaxnoise.methods._internal import METHODS
from jaxnoise.recipes import _files
from jaxnoise.runs._state import StoredArrays, _named
from jaxnoise.training import _complete, _request
from tests.training.examples import assert_same_run, blobs, fit, stop_after

QUIET = {"devices": jax.devices()[:1], "progress": False}


def interrupted(train, *arguments, **options):
    with pytest.raises(KeyboardInterrupt):
        train(*arguments, on_epoch=stop_after(1), **options)


def test_a_new_option_and_a_better_default_leave_an_older_run_its_own_curve(tmp_path, monkeypatch):
    def train(**options):
        return jaxnoise.fit(None, blobs(), method="elr", **QUIET, **options)

    unbroken = train(epochs=4)
    interrupted(train, workdir=tmp_path, epochs=4)

    @methods.pytree
    class ELR(methods.ELR):
        decay: jax.typing.ArrayLike = 0.1  # Was 0.7.
        brand_new: float = 0.5

    def better_defaults(dataset, *others, old=_complete.defaults_for, **named):
        return dataclasses.replace(
            old(dataset, *others, **named),
            model=jaxnoise.models.mlp(3, hidden=[5]),
            optimizer=jaxnoise.Optimizer("sgd", 0.3),
            transform=data.Transform(noise=0.2),
            epochs=9,
            batch_size=8,
        )

    monkeypatch.setitem(METHODS, "elr", ELR)
    monkeypatch.setattr(_complete, "defaults_for", better_defaults)
    assert _complete.complete(_request.ask(blobs(), method="elr")).batch_size == 8
    with pytest.raises(InputError, match=r"method\.brand_new was 0\.5, now 2"):
        recipes.train(blobs(), tmp_path, settings={"method.brand_new": 2.0}, **QUIET)
    assert_same_run(train(workdir=tmp_path), unbroken)


def test_a_built_in_recipe_may_change_but_the_users_own_file_may_not(tmp_path, monkeypatch):
    built_in, mine = tmp_path / "ours.toml", tmp_path / "mine.toml"
    built_in.write_text(_files.BUILT_IN["demo"].read_text())
    monkeypatch.setitem(_files.BUILT_IN, "demo", built_in)
    mine.write_text('extends = "demo"\nepochs = 3')

    def train(**options):
        return recipes.train(blobs(), recipe=mine, **QUIET, **options)

    unbroken = train()
    interrupted(train, workdir=tmp_path / "run")
    built_in.write_text('batch_size = 7\n[loss]\nname = "dgce"\nq_end = 0.1')
    assert_same_run(train(workdir=tmp_path / "run"), unbroken)
    mine.write_text('extends = "demo"\nepochs = 4')
    with pytest.raises(InputError, match="epochs was 3, now 4"):
        train(workdir=tmp_path / "run")


@pytest.mark.parametrize("name", sorted(METHODS.keys() - {"plain"}))
def test_every_method_is_rebuilt_from_its_config(name):
    from jaxnoise.runs._describe import describe
    from jaxnoise.training._parts import build_method
    from jaxnoise.training._resume import stored_settings

    method = methods.bind(name, **({"noise_rate": 0.2} if name in ("coteaching", "jocor") else {}))
    described = json.loads(json.dumps(describe(method)))
    config = jaxnoise.load_run(Path(__file__).parents[1] / "stored/format-1/table").config
    config |= {"loss": described.pop("loss", None), "method": described}
    assert describe(build_method(stored_settings(config))) == describe(method)


def test_options_that_are_left_out_are_kept_and_named(tmp_path, caplog):
    piecewise = jaxnoise.Optimizer("sgd", schedules.piecewise([0.1, 0.01], [0.5]))
    options = {"noise": "symmetric:0.3", "optimizer": piecewise}
    interrupted(fit, workdir=tmp_path, **options)
    assert_same_run(jaxnoise.fit(None, blobs(), workdir=tmp_path, **QUIET), fit(**options))
    assert "noise.rate=0.3" in caplog.text


def test_own_code_is_asked_for_again(tmp_path):
    options = {"loss": losses.bind(lambda z, y: losses.ce(z, y), name="mine"), "epochs": 2}
    fit(workdir=tmp_path, **options, optimizer=optax.sgd(0.1))
    with pytest.raises(InputError, match="your own mine"):
        fit(workdir=tmp_path, loss=None, epochs=2)
    with pytest.raises(InputError, match="your own optax"):
        fit(workdir=tmp_path, **options, optimizer=None)


def test_a_refusal_names_the_file_or_the_option(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{i % 7},{i % 5},{i % 3}\n" for i in range(30))
    Path("t.csv").write_text(f"a,b,label\n{rows}")
    Path("fixes.csv").write_text("id,label\n0,1\n")

    def train(**options):
        return recipes.train("t.csv", "run", recipe="demo", epochs=1, **QUIET, **options)

    train()
    for options, message in [
        ({"labels": "fixes.csv"}, "fixes.csv are not the labels"),
        ({"test": "t.csv"}, "test was none, now t.csv"),
        ({"ignore_columns": ["b"]}, "ignore_columns was None"),
        ({"group_column": "b"}, "group_column was None, now b"),
    ]:
        with pytest.raises(InputError, match=message):
            train(**options)
    Path("t.csv").write_text(f"a,b,label\n9{rows}")
    with pytest.raises(InputError, match=r"t\.csv are not the inputs"):
        train()


def test_state_is_restored_by_name_whatever_its_order():
    stored = StoredArrays(_named(({"a": 1, "b": 2}, [3, 4])))
    assert stored.restored(((), [0, 0], {"added": 9, "b": 0})) == ((), [3, 4], {"added": 9, "b": 2})


def test_a_bucket_address_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="bucket"):
        fit(workdir="nowhere://bucket/run")
    assert list(tmp_path.iterdir()) == []


def test_a_holdout_takes_whole_groups():
    from jaxnoise.training._loop._trainer import Trainer

    groups = np.arange(96) // 4
    train = dataclasses.replace(data.load(blobs()).train, groups=groups)
    spec = _complete.complete(_request.ask(train, model="mlp", loss="ce", holdout=0.25, **QUIET))
    trainer = Trainer(spec)
    assert len(trainer.held_out) == 24
    assert not set(groups[trainer.held_out]) & set(groups[trainer.ids])
