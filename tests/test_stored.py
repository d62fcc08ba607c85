"""Runs that release 1.0 wrote, stopped after 2 of their 4 epochs. Never regenerate them."""

import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxnoise
from jaxnoise import audit, recipes

STORED = Path(__file__).parent / "stored" / "format-1"
CHOICES = {
    "table": {"epochs": 4, "settings": {"model.hidden": [8], "optimizer.learning_rate": 0.1}},
    "images": {"recipe": "images.toml", "noise": "symmetric:0.1"},
}
SOURCES = {"table": "table.csv", "images": "images.npz"}


def train(name, workdir, **options):
    options |= {"devices": jax.devices()[:1], "progress": False}
    return recipes.train(SOURCES[name], workdir, **CHOICES[name], **options)


@pytest.mark.parametrize("name", SOURCES)
def test_a_format_1_run_opens_predicts_and_resumes(name, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))
    stopped = jaxnoise.load_run(name)
    assert stopped.config["format"] == 1
    np.testing.assert_allclose(stopped.logits(SOURCES[name]), np.load(f"{name}.npy"), atol=1e-4)

    resumed = train(name, name)

    assert len(resumed.history) == 4
    assert resumed.history[:2] == stopped.history
    assert resumed.history[-1]["train_accuracy"] > 0.8
    assert len(audit.from_run(name, SOURCES[name]).score) == 48
