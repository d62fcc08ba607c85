import dataclasses
import json
import os
import zipfile
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from jaxnoise import DataWarning, InputError, data
from jaxnoise.data import _arrays
from jaxnoise.data.labels._sampling import balanced_ids

pytestmark = pytest.mark.filterwarnings("error::jaxnoise.DataWarning")

X = np.arange(12.0).reshape(6, 2)
Y = np.array([0, 1, 2, 0, 1, 2])


def own_labels(dataset):
    return [dataset.classes[label] for label in dataset.labels]


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
@pytest.mark.parametrize(
    "values",
    [["b", "a", "c"], [1, 2, 3], [26, 3, 7], [True, False], ["NA", "007", "7"], ["1", "2"],
     [-1, 1], [0.5, 1.5], ["a", "A"]],
)  # fmt: skip
def test_labels_are_the_users_own_and_survive_json(values, container):
    labels = (values * 3)[:6]
    train = data.load((X, container(labels))).train

    stored = json.loads(json.dumps(train.schema.to_json()))

    assert own_labels(train) == labels
    assert train.labels.dtype == np.int32
    assert stored == train.schema.to_json()
    assert repr(data.Schema.from_json(stored).classes) == repr(tuple(sorted(values)))


def test_a_test_split_that_lacks_a_class_shares_the_training_map():
    splits = data.load((X, list("abcabc")), test=(X[:2], ["c", "b"]))
    assert splits.test.labels.tolist() == [2, 1]
    assert splits.test.schema == splits.train.schema


@pytest.mark.parametrize(
    ("given", "dtype", "shape"),
    [
        (X, "float32", (2,)),
        (X.tolist(), "float32", (2,)),
        (X.astype(np.int64), "int32", (2,)),
        (X > 3, "float32", (2,)),
        (X[:, 0], "float32", (1,)),
        (np.zeros((6, 8, 9), np.uint8), "uint8", (8, 9, 1)),
        (np.zeros((6, 3, 8, 9), np.uint8), "uint8", (8, 9, 3)),
    ],
)
def test_arrays_get_a_form_that_devices_take(given, dtype, shape):
    train = data.load((given, Y)).train
    assert (train.inputs.dtype, train.inputs.shape[1:]) == (dtype, shape)
    assert (train.schema.dtype, train.schema.shape) == (dtype, shape)
    np.testing.assert_array_equal(data.load_like(given, train.schema).inputs, train.inputs)


def test_jax_arrays_are_read():
    train = data.load((jnp.asarray(X, jnp.bfloat16), jnp.asarray(Y))).train
    np.testing.assert_array_equal(train.inputs, X)
    assert train.classes == (0, 1, 2)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ((np.where(X == 7, np.nan, X), Y), {}, "NaN.*rows 3"),
        ((X * 1e40, Y), {}, "infinite"),
        ((X, Y[:5]), {}, "6 inputs but 5 labels"),
        ((X, [4] * 6), {}, "only one class, 4"),
        ((X, np.ones((6, 2, 2))), {}, "one label per example"),
        ((X, ["Cat", "cat ", "dog"] * 2), {}, "'Cat' and 'cat '"),
        ((X, Y), {"test": (X[:2], [0, 9])}, r"label 9 \(id 1\)"),
        ((X, Y), {"test": (X[:, :1], Y)}, r"\[N, 2\]"),
        ((X, Y), {"image_size": 0}, "image_size"),
        ((X.astype(str), Y), {}, "give real numbers"),
        (([[1], [1, 2]], [0, 1]), {}, "differ in shape"),
        ((np.zeros((99, 1)), np.linspace(0, 1, 99)), {}, "ids or measurements"),
        ((np.zeros((60_000, 1)), np.arange(60_000) // 2), {}, "limit is 25,000 classes"),
        ((X[:0], Y[:0]), {}, "no labelled examples"),
        (X, {}, "no labels"),
        ({"x": X}, {}, "has no labels; give"),
        ("cifar", {}, "did you mean 'cifar10'"),
        ("absent.csv", {}, "no such file"),
    ],
)
def test_a_mistake_gets_one_line(source, options, message):
    with pytest.raises(InputError, match=message) as error:
        data.load(source, **options)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("labels", [[0, np.nan, 1, 0, 1, 1], ["a", None, "b", "a", "b", "b"]])
def test_rows_with_no_label_are_named_and_the_rest_keep_their_ids(labels):
    with pytest.warns(DataWarning, match="1 row with no label: id 1"):
        train = data.load((X, labels)).train
    assert train.ids.tolist() == [0, 2, 3, 4, 5]
    np.testing.assert_array_equal(train.inputs, X[train.ids])


def test_new_images_of_another_scale_are_refused():
    images = np.ones((6, 4, 4, 1), np.uint8)
    with pytest.raises(InputError, match="same type and scale"):
        data.load_like(images / 255, data.load((images, Y)).train.schema)


def test_npz_gives_splits_and_display_names(tmp_path):
    path = tmp_path / "set.npz"
    np.savez(path, X_train=X, y_train=Y, X_test=X[:2], y_test=Y[:2], class_names=list("abc"))
    np.save(tmp_path / "new.npy", X[:3])

    splits = data.load(path)

    assert (splits.train.classes, splits.train.schema.class_names) == ((0, 1, 2), ("a", "b", "c"))
    assert len(splits.test) == len(data.load_like(path, splits.train.schema)) == 2
    new = data.load_like(tmp_path / "new.npy", splits.train.schema)
    assert (new.labels, new.ids.tolist()) == (None, [0, 1, 2])


class Trap:
    """Makes a folder if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_nothing_is_unpickled(tmp_path):
    objects = np.array([Trap(tmp_path / "sprung")] * 6)
    np.savez(tmp_path / "set.npz", x_train=X, y_train=objects)
    np.save(tmp_path / "labels.npy", objects)
    for source, labels in [(tmp_path / "set.npz", None), ((X, Y), tmp_path / "labels.npy")]:
        with pytest.raises(InputError, match="pickled"):
            data.load(source, labels=labels)
    assert not (tmp_path / "sprung").exists()


def test_an_npz_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "set.npz", x_train=np.zeros((6, 10_000)), y_train=Y)
    monkeypatch.setattr(_arrays, "MAX_UNPACKED_BYTES", 100_000)
    monkeypatch.setattr(_arrays, "_read_member", None)
    with pytest.raises(InputError, match="unpacks to"):
        data.load(tmp_path / "set.npz")


def test_damaged_archives_are_named(tmp_path):
    path = tmp_path / "set.npz"
    np.savez(path, x_train=X, y_train=Y)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match=r"cannot read .*set\.npz"):
        data.load(path)

    with zipfile.ZipFile(path, "w") as archive, archive.open("x_train.npy", "w") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (10**12, 8)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="cannot read x_train"):
        data.load(path)

    np.savez(path, images=X, targets=Y)
    with pytest.raises(InputError, match=r"images, targets.*x_train"):
        data.load(path)


def test_digits_has_a_fixed_split_and_wins_over_a_folder(tmp_path, monkeypatch):
    (tmp_path / "digits").mkdir()
    monkeypatch.chdir(tmp_path)
    splits = data.load("digits")

    assert (splits.train.inputs.shape, len(splits.test)) == ((1280, 8, 8, 1), 517)
    assert (splits.train.inputs.dtype, splits.train.inputs.max()) == (np.uint8, 255)
    assert splits.train.fingerprint() == data.load("digits").train.fingerprint()
    assert splits.train.name in data.names()
    with pytest.raises(InputError, match="no class folders"):
        data.load("./digits")


def test_cifar10n_worst_has_its_published_noise_rate():
    path = Path(os.environ.get("JAXNOISE_DATA_DIR", "")) / "cifar10.npz"
    if not path.exists() or "y_train_worst" not in np.load(path):
        pytest.skip("needs CIFAR-10N in $JAXNOISE_DATA_DIR")
    train = data.load("cifar10", labels="worst").train
    assert np.mean(train.labels != train.true_labels) == pytest.approx(0.4021, abs=1e-4)


def test_fingerprint_sees_one_changed_input_or_label():
    changed = X.copy()
    changed[4, 1] += 1
    sources = [(X, Y), (X.copy(), Y.tolist()), (changed, Y), (X, np.roll(Y, 1)), (X, Y + 1)]
    first, same, *others = [data.load(source).train.fingerprint() for source in sources]
    assert first == same
    assert first not in others


def test_take_keeps_rows_together():
    train = dataclasses.replace(data.load((X, Y)).train, true_labels=Y[::-1])
    for rows in ([1, 4], Y == 1, slice(1, None, 3)):
        taken = train.take(rows)
        assert (taken.ids.tolist(), taken.true_labels.tolist()) == ([1, 4], [1, 1])
        assert taken.cells([1]) == (["x0", "x1"], [["8", "9"]])


def test_a_dataset_passes_through_and_joins_another_class_map():
    train = data.load((X, list("abcabc"))).train
    splits = data.load(train, test=data.load((X[:2], ["c", "b"])).train)
    assert splits.train is train
    assert splits.test.labels.tolist() == [2, 1]


def test_features_of_the_same_backbone_only_change_class_map():
    schema = data.Schema(("a", "b", "c"), (8, 8, 3), "uint8", backbone="resnet18")
    features = data.Dataset(X, Y % 2, dataclasses.replace(schema, classes=("b", "c")), np.arange(6))
    test = data.load_like(features, schema, labelled=True)
    assert test.inputs is X
    np.testing.assert_array_equal(test.labels, Y % 2 + 1)


def test_pictures_have_the_asked_size():
    images = np.zeros((6, 4, 8, 1), np.float32)
    images[:, :, 4:] = 0.5
    picture = data.load((images, Y)).train.picture(0, 32)
    assert (picture.size, picture.getextrema()) == ((32, 16), (0, 255))


def test_balanced_ids_evens_out_the_classes_without_repeats():
    labels = np.repeat([0, 1, 2], [200, 60, 8])
    ids = np.arange(0, len(labels), 2)

    def draw(count, seed=0):
        return balanced_ids(labels, ids, count, np.random.default_rng(seed))

    assert np.bincount(labels[draw(12)]).tolist() == [4, 4, 4]
    assert np.bincount(labels[draw(44)]).tolist() == [20, 20, 4]
    assert sorted(draw(1000)) == ids.tolist()
    assert set(draw(12)) != set(draw(12, seed=1))
