"""Runs as each release wrote them, most of them stopped after 2 epochs. Never regenerate them.

Beside a run lie the logits that its release gave (NAME.npy) and, for some, the losses of an
unbroken run of that release (NAME-losses.json). ``format-2`` is from just before release 2.0, and
``release-2.0`` holds the audits of that release itself, which have the same format. Likewise for
``format-3`` and ``release-3.0``.
"""

import csv
import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxnoise
from jaxnoise import DataWarning, InputError, audit, data, recipes
from jaxnoise.runs import _checkpoints

STORED = Path(__file__).parent / "stored"
SMALL_MLP = {"model.hidden": [8], "optimizer.learning_rate": 0.1}
NARROW = {"model.hidden": [4]}
KEEPING_BEST = {"holdout": 0.2, "keep": "best"}
RUNS = {
    "format-1/table": ("table.csv", {"epochs": 4, "settings": SMALL_MLP}),
    "format-1/images": ("images.npz", {"recipe": "images.toml", "noise": "symmetric:0.1"}),
    # Default settings, on a table with the text, date and id columns that 1.0 made nothing of.
    "format-1/tickets": ("tickets.csv", {}),
    "format-1/frozen": ("photos", {"epochs": 4, "settings": NARROW}),
    # The default method, on columns of every kind. The text is read as n-grams.
    "format-2/tickets": ("../format-1/tickets.csv", {"encoder": "none", "settings": NARROW}),
    "format-2/images": (
        "../format-1/images.npz",
        {"recipe": "../format-1/images.toml", "noise": "symmetric:0.1", "settings": KEEPING_BEST},
    ),
    "format-2/frozen": ("../format-1/photos", {"epochs": 4, "settings": NARROW}),
    "format-3/tickets": ("../format-1/tickets.csv", {"encoder": "none", "settings": NARROW}),
}
DOWNLOADS = {"format-1/frozen", "format-2/frozen"}
AUDITS = [
    ("release-2.0/table", "plants.csv", {}),
    ("release-2.0/reviewed", "plants.csv", {"trusted": "fixed-labels.csv"}),
    pytest.param("release-2.0/text", "messages.csv", {}, marks=pytest.mark.slow),
    pytest.param("release-2.0/photos", "../format-1/photos", {}, marks=pytest.mark.slow),
    ("release-3.0/sets", "sets.jsonl", {}),
    ("release-3.0/words", "words.conll", {}),
    pytest.param("release-3.0/wording", "codes.csv", {}, marks=pytest.mark.slow),
]


@pytest.fixture
def copy_of(tmp_path, monkeypatch):
    """Moves into a copy of a stored run's folder, with an empty feature cache."""

    def enter(key):
        release, name = key.split("/")
        monkeypatch.setenv("JAXNOISE_DATA_DIR", str(tmp_path / "cache"))
        monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy") / release)
        return name

    return enter


def resume(key, **options):
    source, choices = RUNS[key]
    options |= {"devices": jax.devices()[:1], "progress": False}
    return recipes.train(source, key.split("/")[1], **choices | options)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")
@pytest.mark.parametrize(
    "key", [pytest.param(key, marks=[pytest.mark.slow] * (key in DOWNLOADS)) for key in RUNS]
)
def test_a_stored_run_opens_predicts_and_resumes(key, copy_of):
    name, source = copy_of(key), RUNS[key][0]
    before = contents(name)
    stopped = jaxnoise.load_run(name)
    assert f"format-{stopped.config['format']}/{name}" == key
    np.testing.assert_allclose(stopped.logits(source), np.load(f"{name}.npy"), atol=1e-4)
    assert contents(name) == before

    resumed = resume(key)
    assert len(resumed.history) == stopped.config["epochs"]
    assert resumed.history[:2] == stopped.history
    assert resumed.history[-1]["train_accuracy"] > (0.8 if name != "frozen" else 0.4)
    if (curve := Path(f"{name}-losses.json")).exists():
        losses = [record["train_loss"] for record in resumed.history]
        unbroken, method = json.loads(curve.read_text()), stopped.config["method"]
        # After its warm-up, CrossFit now estimates the noise as the judges do.
        same = round(len(losses) * method["warmup"]) if method["name"] == "CrossFit" else None
        np.testing.assert_allclose(losses[:same], unbroken[:same], rtol=2e-3)
        np.testing.assert_allclose(losses, unbroken, rtol=0.05)
    assert jaxnoise.load_run(name).config["format"] == 3
    assert len(audit.from_run(name, source).score) == len(stopped.labels)


@pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")
def test_a_finished_audit_predicts_and_is_audited_again_without_training(copy_of):
    name, source = copy_of("format-2/audited"), "../format-1/table.csv"
    weights = contents(f"{name}/checkpoints")
    run = jaxnoise.load_run(name)
    assert run.result and run.config["method"]["name"] == "Judged"
    np.testing.assert_allclose(run.logits(source), np.load(f"{name}.npy"), atol=1e-4)

    heard = []
    found = audit.find_issues(source, name, on_epoch=heard.append, progress=False)
    assert len(found.score) == len(run.labels) and heard == []
    assert contents(f"{name}/checkpoints") == weights


@pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")
@pytest.mark.parametrize(("key", "source", "options"), AUDITS)
def test_a_releases_audit_predicts_and_is_audited_again(key, source, options, copy_of):
    name = copy_of(key)
    weights = contents(f"{name}/checkpoints")
    with Path(name, "issues.csv").open(encoding="utf-8-sig") as file:
        written = {row["id"]: row["label"] for row in csv.DictReader(file)}
    logits = jaxnoise.load_run(name).logits(source)
    np.testing.assert_allclose(logits, np.load(f"{name}.npy"), atol=1e-3)

    found = audit.find_issues(source, name, progress=False, **options)

    assert dict(zip(map(str, found.ids), map(str, found.labels), strict=True)) == written
    assert contents(f"{name}/checkpoints") == weights


@pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")
def test_an_interrupted_audit_of_release_2_resumes(copy_of):
    """Its table has Parquet's usual types, and resuming needs every cell to be read as it was."""
    name, source = copy_of("release-2.0/interrupted"), "orders.parquet"
    stopped = jaxnoise.load_run(name)
    np.testing.assert_allclose(stopped.logits(source), np.load(f"{name}.npy"), atol=1e-4)

    resumed = audit.find_issues(source, name, progress=False).run

    assert resumed.history[:2] == stopped.history
    unbroken = json.loads(Path(f"{name}-losses.json").read_text())
    np.testing.assert_allclose([r["train_loss"] for r in resumed.history], unbroken, rtol=2e-3)


def test_the_decisions_that_release_2s_page_saved_still_apply(copy_of):
    copy_of("release-2.0/reviewed")
    with pytest.warns(DataWarning):
        train = data.load("plants.csv", labels="fixed-labels.csv").train
    labels = dict(zip(train.ids, np.array(train.classes)[train.labels], strict=True))
    assert [labels.get(row) for row in (80, 4, 66, 17, 42)] == [
        "reed", "moss", "fern", "fern", None
    ]  # fmt: skip


def test_decisions_with_release_3s_fingerprints_find_their_rows(copy_of):
    copy_of("release-3.0/sets")
    rows = Path("sets.jsonl").read_text().splitlines()
    Path("reversed.jsonl").write_text("\n".join(reversed(rows)))
    data.clean("reversed.jsonl", "fixed-labels.csv", "cleaned.jsonl")
    wanted = [json.loads(row) for row in rows]
    wanted[0]["label"], wanted[1]["label"] = ["tall", "dry"], []
    del wanted[2]
    assert list(map(json.loads, Path("cleaned.jsonl").read_text().splitlines())) == wanted[::-1]


@pytest.mark.slow
def test_format_1_frozen_features_are_matched_by_count_and_labels(copy_of):
    name = copy_of("format-1/frozen")
    config = json.loads(Path(name, "config.json").read_text())
    config["data"]["inputs"] = "from another CPU"
    Path(name, "config.json").write_text(json.dumps(config))
    photo = Path("photos/red/0.png")
    photo.rename(moved := Path("photos/blue/0.png"))
    with pytest.warns(DataWarning), pytest.raises(InputError, match="photos are not the labels"):
        resume("format-1/frozen")
    moved.rename(photo)
    with pytest.warns(DataWarning, match="number and labels"):
        assert len(resume("format-1/frozen").history) == 4


def test_a_migration_that_is_cut_short_loses_nothing(copy_of, monkeypatch):
    name = copy_of("format-1/table")

    def power_cut(*_):
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(_checkpoints.Checkpoints, "save", power_cut)
        with pytest.raises(SystemExit):
            resume("format-1/table")
    halfway = jaxnoise.load_run(name)  # The new config, over the old checkpoint.
    assert halfway.config["format"] == 3
    np.testing.assert_allclose(halfway.logits("table.csv"), np.load("table.npy"), atol=1e-4)
    assert len(resume("format-1/table").history) == 4


def test_a_loaded_runs_config_and_method_state_keep_their_1_0_form():
    folder = STORED / "format-1" / "table"
    run, written = jaxnoise.load_run(folder), json.loads((folder / "config.json").read_text())
    assert {key: run.config[key] for key in written if key != "data"} == {
        key: value for key, value in written.items() if key != "data"
    }
    assert [array.shape for array in run.method_state] == [(48, 3), (48,)]
