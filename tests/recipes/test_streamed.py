"""The large sets' recipes, end to end, on small trees of JPEGs."""

import jax
import pytest

import jaxnoise
from jaxnoise import recipes
from tests.data import layouts
from tests.training.examples import assert_same_run, stop_after

SMALL = {
    "model.hidden": [16],
    "data.image_size": 16,
    "data.stream": True,
    "optimizer.learning_rate": 0.003,
}


def train(folder, workdir=None, settings=None, devices=1, **options):
    return recipes.train(
        folder,
        workdir,
        model="mlp",
        batch_size=8,
        settings=SMALL | (settings or {}),
        devices=jax.devices()[:devices],
        progress=False,
        **options,
    )


@pytest.mark.parametrize(
    ("layout", "recipe", "settings", "figures"),
    [
        (layouts.clothing1m, "dgce-clothing1m", {"balanced_examples": 24}, ["test"]),
        (layouts.webvision, "dgce-webvision", {}, ["test", "ilsvrc12"]),
        (layouts.tiny_imagenet, "complementary-tiny-imagenet", {}, ["test"]),
    ],
)
def test_a_large_layout_trains_and_predicts(tmp_path, layout, recipe, settings, figures):
    folder = layout(tmp_path / "data")
    run = train(folder, tmp_path / "run", settings, recipe=recipe, epochs=6)
    assert [run.result[f"{name}_accuracy"] for name in figures] == [1.0] * len(figures)
    assert len(set(jaxnoise.load_run(tmp_path / "run").predict(folder))) == 3


def test_a_streamed_run_resumes_exactly(tmp_path):
    folder = layouts.webvision(tmp_path / "data")
    options = {"recipe": "dgce-webvision", "epochs": 3, "devices": 2}
    with pytest.raises(KeyboardInterrupt):
        train(folder, tmp_path / "run", on_epoch=stop_after(0), **options)
    assert_same_run(train(folder, tmp_path / "run", **options), train(folder, **options))
