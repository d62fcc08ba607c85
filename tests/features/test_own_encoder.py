"""A function of the user's as the encoder."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import jaxnoise
from jaxnoise import InputError, audit, data, features

RNG = np.random.default_rng(0)
PITCH = np.arange(90) % 3
WAVES = np.float32(
    np.sin(np.arange(64) * (PITCH[:, None] + 1) * 0.6 + RNG.uniform(0, 6, (90, 1)))
    + RNG.normal(0, 0.3, (90, 64))
)
QUICK = {"loss": "ce", "epochs": 6, "progress": False}

pytestmark = pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")


def spectrum(waves):
    return np.abs(np.fft.rfft(waves))


def heard(paths):
    return spectrum([np.load(path) for path in paths])


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sounds")
    for row, wave in enumerate(WAVES):
        with (folder / f"{row}.wav").open("wb") as file:
            np.save(file, wave)
    return [folder / f"{row}.wav" for row in range(len(WAVES))]


def embedded(source, function):
    return features.embed(data.load(source).train, function).inputs


def test_every_form_of_inputs_reaches_the_function_in_order(paths, tmp_path):
    table = pd.DataFrame({"room": ["a", "b"] * 45, "path": paths, "label": PITCH})
    table.to_csv(tmp_path / "sounds.csv", index=False)
    for source, function in [
        ((WAVES, PITCH), spectrum),
        ((paths, PITCH), heard),
        (tmp_path / "sounds.csv", heard),
        (table.assign(path=list(WAVES)), spectrum),
    ]:
        np.testing.assert_allclose(embedded(source, function), spectrum(WAVES), atol=1e-4)

    pixels = RNG.integers(0, 256, (4, 8, 8, 3), np.uint8)
    for row, image in enumerate(pixels):
        (tmp_path / "photos" / "aabb"[row]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(tmp_path / "photos" / "aabb"[row] / f"{row}.png")
    streamed = data.load(tmp_path / "photos", stream=True).train
    np.testing.assert_array_equal(
        features.embed(streamed, lambda x: x[:, 0, 0]).inputs, pixels[:, 0, 0]
    )


def test_a_function_may_change_its_batch_and_reuse_its_result():
    buffer, waves = np.zeros((64, 64), np.float32), WAVES.copy()

    def doubled(batch):
        batch *= 2
        buffer[: len(batch)] = batch
        return buffer[: len(batch)]

    np.testing.assert_array_equal(embedded((waves, PITCH), doubled), 2 * WAVES)
    np.testing.assert_array_equal(waves, WAVES)


@pytest.mark.peers
def test_a_pytorch_tensor_with_a_gradient_serves():
    import torch

    layer = torch.nn.Linear(64, 5)
    got = embedded((WAVES, PITCH), lambda x: layer(torch.from_numpy(x)).bfloat16())
    wanted = WAVES @ layer.weight.detach().numpy().T + layer.bias.detach().numpy()
    np.testing.assert_allclose(got, wanted, atol=0.02)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x.mean(1), r"returned shape \[64\]; make it return a matrix \[64, features\]"),
        (lambda x: x[1:], r"returned shape \[63, 64\]"),
        (lambda x: x[:, : len(x)], "64 features for one batch and 26 for another"),
        (lambda x: {"pooled": x}, "a dict that is no array of real numbers"),
        (np.fft.rfft, "no array of real numbers"),
        (lambda x: np.where(x == WAVES[70], np.nan, x), "NaN or infinite features for id 70;"),
    ],
)
def test_a_wrong_result_is_named(function, message):
    with pytest.raises(InputError, match=message):
        embedded((WAVES, PITCH), function)


def test_two_columns_that_it_could_read_are_refused(paths):
    table = pd.DataFrame({"path": paths, "words": [f"word {i}" for i in range(90)]})
    with pytest.raises(InputError, match=r"has 'path'.* 'words'; leave the other columns out"):
        embedded((table, PITCH), heard)


def test_an_audit_finds_what_it_finds_in_the_features_themselves(paths, tmp_path):
    labels = np.where(np.arange(90) < 5, (PITCH + 1) % 3, PITCH)
    options = {"epochs": 2, "progress": False}
    found = audit.find_issues((paths, labels), tmp_path, encoder=heard, **options)

    assert set(found.ids[found.flag == "likely"]) == set(range(5))
    given = audit.find_issues((spectrum(WAVES), labels), **options)
    np.testing.assert_allclose(found.score, given.score, atol=1e-4)
    again = audit.find_issues((paths, labels), tmp_path, encoder=heard, progress=False)
    np.testing.assert_allclose(again.run.logits(paths), found.run.logits(paths), atol=1e-5)
    np.testing.assert_allclose(audit.from_run(found.run, (paths, labels)).score, found.score)


def test_a_stored_run_needs_its_function_and_knows_it(paths, tmp_path):
    table = pd.DataFrame({"path": paths, "room": ["a", "b"] * 45, "label": PITCH})
    new = table[["room", "path"]][:9]

    def interrupt(record):
        raise KeyboardInterrupt

    def fit(encoder, **options):
        return jaxnoise.fit(None, table, workdir=tmp_path, encoder=encoder, **QUICK, **options)

    with pytest.raises(KeyboardInterrupt):
        fit(heard, on_epoch=interrupt)
    with pytest.raises(InputError, match="your own encoder heard, whose code is not stored"):
        fit(None)
    for other in (lambda x: 1.1 * heard(x), lambda x: heard(x)[:, ::-1], lambda x: heard(x)[:, 1:]):
        with pytest.raises(InputError, match="gives other features than the run trained on"):
            fit(other)
    run = fit(lambda x: heard(x) * (1 + 1e-5))  # As other hardware might round.

    assert len(run.history) == 6 and run.predict(new).tolist() == PITCH[:9].tolist()
    opened = jaxnoise.load_run(tmp_path, encoder=heard)
    np.testing.assert_allclose(opened.logits(new), run.logits(new), atol=1e-3)
    with pytest.raises(InputError, match=r"load_run\(workdir, encoder=...\)"):
        jaxnoise.load_run(tmp_path).predict(new)


def test_a_run_that_had_no_function_refuses_one(tmp_path):
    jaxnoise.fit(None, (spectrum(WAVES), PITCH), workdir=tmp_path, **QUICK)
    with pytest.raises(InputError, match="trained without a function"):
        jaxnoise.load_run(tmp_path, encoder=spectrum).predict(spectrum(WAVES))
