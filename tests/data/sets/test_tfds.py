"""Real data (scikit-learn's digits and iris), prepared locally by tensorflow-datasets."""

import importlib.util
import socket

import numpy as np
import pytest
import tensorflow_datasets as tfds
from PIL import Image
from sklearn.datasets import load_digits, load_iris

from jaxnoise import InputError, data

DIGITS, IRIS = load_digits(), load_iris()
IMAGES = (DIGITS.images[:60] * 15).astype(np.uint8)
NAMES = list("abcdefghij")


class LocalDigits(tfds.core.GeneratorBasedBuilder):
    VERSION = tfds.core.Version("1.0.0")

    def _info(self):
        features = {
            "picture": tfds.features.Image(shape=(8, 8, 1), encoding_format="png"),
            "digit": tfds.features.ClassLabel(names=NAMES),
        }
        return tfds.core.DatasetInfo(
            builder=self,
            features=tfds.features.FeaturesDict(features),
            supervised_keys=("picture", "digit"),
            disable_shuffling=True,
        )

    def _split_generators(self, manager):
        rows = {"train": range(40), "validation": range(40, 50), "test": range(50, 60)}
        return {split: self._generate_examples(split, rows[split]) for split in rows}

    def _generate_examples(self, split, rows):
        for row in rows:
            label = -1 if split == "test" else DIGITS.target[row]
            yield row, {"picture": Image.fromarray(IMAGES[row]), "digit": label}


class LocalIris(tfds.core.GeneratorBasedBuilder):
    VERSION = tfds.core.Version("1.0.0")
    BUILDER_CONFIGS = tuple(tfds.core.BuilderConfig(name=name) for name in ("array", "columns"))

    def _info(self):
        inputs = tfds.features.Tensor(shape=(4,), dtype=np.float32)
        if self.builder_config.name == "columns":
            inputs = dict.fromkeys("abcd", np.float32)
        features = {"x": inputs, "y": tfds.features.ClassLabel(num_classes=3)}
        return tfds.core.DatasetInfo(
            builder=self,
            features=tfds.features.FeaturesDict(features),
            supervised_keys=("x", "y"),
            disable_shuffling=True,
        )

    def _split_generators(self, manager):
        return {"train": self._generate_examples()}

    def _generate_examples(self):
        for row, x in enumerate(IRIS.data.astype(np.float32)):
            inputs = x if self.builder_config.name == "array" else dict(zip("abcd", x, strict=True))
            yield row, {"x": inputs, "y": IRIS.target[row]}


class LocalNeedsTensorflow(LocalDigits):
    def _generate_examples(self, split, rows):
        for row in rows:  # tfds encodes arrays, unlike Pillow images, with TensorFlow.
            yield row, {"picture": IMAGES[row][..., None], "digit": 0}


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    attempts = []

    def refuse(*arguments, **options):
        attempts.append(arguments)
        raise OSError("these tests are offline")

    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    yield
    assert attempts == []


def test_images_are_prepared_then_read_resident_or_streamed(capsys, tmp_path):
    splits = data.load("tfds:local_digits")
    streamed = data.load("tfds:local_digits", stream=True).train

    np.testing.assert_array_equal(splits.train.inputs, IMAGES[:40, ..., None])
    np.testing.assert_array_equal(splits.train.labels, DIGITS.target[:40])
    np.testing.assert_array_equal(splits.test.labels, DIGITS.target[40:50])  # Test's are withheld.
    assert splits.train.schema.class_names == tuple(NAMES)
    index = np.arange(40).reshape(5, 8)[::-1]
    np.testing.assert_array_equal(list(streamed.inputs.batches(index)), splits.train.inputs[index])
    assert streamed.fingerprint() != streamed.take(slice(None, None, -1)).fingerprint()
    assert capsys.readouterr().out == ""
    assert (tmp_path / "local_digits" / "1.0.0" / "dataset_info.json").exists()


def test_a_prepared_set_is_read_without_its_builder(tmp_path):
    data.load("tfds:local_digits")
    for path in list((tmp_path / "local_digits").glob("1.0.0/*")):
        if path.suffix == ".json":
            path.write_text(path.read_text().replace("local_digits", "handed_over"))
        path.rename(path.with_name(path.name.replace("local_digits", "handed_over")))
    (tmp_path / "local_digits").rename(tmp_path / "handed_over")

    train = data.load("tfds:handed_over").train

    np.testing.assert_array_equal(train.inputs, IMAGES[:40, ..., None])


@pytest.mark.parametrize("config", ["array", "columns"])
def test_features_are_read(config):
    train = data.load(f"tfds:local_iris/{config}").train
    np.testing.assert_allclose(train.inputs, IRIS.data, rtol=1e-6)
    np.testing.assert_array_equal(train.labels, IRIS.target)


@pytest.mark.skipif(importlib.util.find_spec("tensorflow"), reason="TensorFlow is installed")
def test_a_builder_that_needs_tensorflow_gets_the_install_command():
    with pytest.raises(InputError, match=r"pip install 'jaxnoise\[tensorflow\]'"):
        data.load("tfds:local_needs_tensorflow")


def test_a_wrong_name_gets_one_line():
    with pytest.raises(InputError, match=r"^[^\n]*no data set 'local_digit'[^\n]*$"):
        data.load("tfds:local_digit")
