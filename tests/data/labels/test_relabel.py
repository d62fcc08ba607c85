import csv
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxnoise import DataWarning, InputError, data
from jaxnoise.data.tables._csv import guard, unguard, write_csv
from tests.data.layouts import image_folder

pytestmark = pytest.mark.filterwarnings("error::jaxnoise.DataWarning")

X = np.arange(8.0).reshape(4, 2)


def own_labels(dataset):
    return [dataset.classes[label] for label in dataset.labels]


@pytest.fixture
def archive(tmp_path):
    np.savez(
        tmp_path / "set.npz",
        **{"x_train": X, "y_train": [0, 1, 2, 3], "y_train_worst": [1, 1, 2, 0]},
        **{"x_test": X, "y_test": [3, 2, 1, 0], "class_names": list("abcd")},
        **{"y_train_coarse": [0, 0, 1, 1], "y_test_coarse": [1, 1, 0, 0]},
    )
    return tmp_path / "set.npz"


@pytest.mark.parametrize("key", ["worst", "y_train_worst"])
def test_a_key_replaces_the_training_labels_and_keeps_the_clean_ones(archive, key):
    splits = data.load(archive, labels=key)
    assert splits.train.labels.tolist() == [1, 1, 2, 0]
    assert splits.train.true_labels.tolist() == [0, 1, 2, 3]
    assert splits.test.labels.tolist() == [3, 2, 1, 0]


def test_a_key_that_the_test_split_has_too_is_another_task(archive):
    splits = data.load(archive, labels="coarse")
    assert splits.test.labels.tolist() == [1, 1, 0, 0]
    assert splits.train.true_labels is splits.train.schema.class_names is None


def test_a_wrong_key_lists_the_right_ones(archive):
    with pytest.raises(InputError, match="did you mean 'worst'"):
        data.load(archive, labels="worse")


def test_an_npy_labels_an_npy(tmp_path):
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "y.npy", list("abab"))
    assert own_labels(data.load(tmp_path / "x.npy", labels=tmp_path / "y.npy").train) == [*"abab"]
    with pytest.raises(InputError, match="3 inputs but 4 labels"):
        data.load(X[:3], labels=tmp_path / "y.npy")


def test_a_column_of_labels_is_no_feature(tmp_path):
    (tmp_path / "t.csv").write_text("x,label,crowd\n1,a,b\n2,b,a\n3,b,b\n")
    splits = data.load(tmp_path / "t.csv", test=tmp_path / "t.csv", labels="Crowd")
    assert (own_labels(splits.train), own_labels(splits.test)) == ([*"bab"], [*"abb"])
    assert splits.train.inputs.shape == (3, 1)


@pytest.mark.parametrize(
    "classes",
    [("=1+1", "'=1+1"), ("-a", "@b"), ("007", "7"), ("NA", "é,\n\""), (-1, 1), (False, True),
     (" a", "'b"), ("1", "2"), (0.5, 1.5)],
)  # fmt: skip
def test_labels_that_we_write_are_read_back_exactly(tmp_path, classes):
    first, second = classes
    rows = [(3, first, 0.25), (0, second, 0.5)]
    write_csv(tmp_path / "fixed.csv", ["id", "label", "score"], rows)

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*differ only in punctuation")
        train = data.load((X, [first, first, second, second]), labels=tmp_path / "fixed.csv").train

    assert repr(own_labels(train)) == repr([second, first, second, first])
    assert train.true_labels is None


def test_a_csv_joins_an_image_folder_by_path(tmp_path):
    root = image_folder(tmp_path / "photos", classes=("=cat", "dog"), count=2)
    write_csv(tmp_path / "fixed.csv", ["id", "label"], [("=cat/1.jpg", "dog")])
    train = data.load(root, labels=tmp_path / "fixed.csv", image_size=8).train
    assert own_labels(train) == ["=cat", "dog", "dog", "dog"]


def test_a_spreadsheet_may_respell_the_labels(tmp_path):
    (tmp_path / "fixed.csv").write_text("\ufeffLabel; ID\r\nTRUE;0\r\n")
    train = data.load((X, [False, False, True, True]), labels=tmp_path / "fixed.csv").train
    assert own_labels(train) == [True, False, True, True]


def test_a_dataset_takes_new_labels():
    train = data.load((X, list("aabb"))).train
    assert own_labels(data.load(train, labels=list("baab")).train) == list("baab")


@pytest.mark.parametrize(
    ("text", "message"),
    [("id,label\n9,a\n", "lacks: '9'"), ("id,label\n1,a\n1,b\n", "two different labels"),
     ("row,label\n1,a\n", "needs 'id' and 'label'")],
)  # fmt: skip
def test_a_file_that_does_not_fit_is_refused(tmp_path, text, message):
    (tmp_path / "fixed.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        data.load((X, list("aabb")), labels=tmp_path / "fixed.csv")


@pytest.mark.parametrize(
    ("row", "message", "labels"),
    [("1,", "no label for id 1", "aaba"), ("1,c", "adds.*'c'", "acba")],
)
def test_blank_and_new_labels_are_reported(tmp_path, row, message, labels):
    (tmp_path / "fixed.csv").write_text(f"id,label\n{row}\n3,a\n")
    with pytest.warns(DataWarning, match=message):
        train = data.load((X, list("aabb")), labels=tmp_path / "fixed.csv").train
    assert own_labels(train) == list(labels)


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("'=+-@\t\r a1", max_size=5))
def test_guarding_is_safe_and_reversible(text):
    runs = guard(text).lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
    assert not runs or set(text) <= {"+", "-"} or set(text[1:]) == {"1"}
    assert unguard(guard(text)) == text


def test_a_text_label_that_is_a_number_or_a_sign_still_joins_with_the_users_table():
    assert [guard(text) for text in ("-1", "+0.5", "-", "+/-")] == ["-1", "+0.5", "-", "+/-"]
    assert [guard(text) for text in ("-1+1", "-A1", "=1")] == ["'-1+1", "'-A1", "'=1"]
    assert unguard("'-1") == "-1"  # As release 2.0 wrote it.


def test_numbers_stay_numbers_and_only_other_alphabets_get_a_byte_order_mark(tmp_path):
    path = tmp_path / "out.csv"
    write_csv(path, ["id", "=b"], [(np.int64(-1), np.float32(-0.5)), (np.str_("-x"), None)])
    assert [*csv.reader(path.read_text().splitlines())] == [
        ["id", "'=b"], ["-1", "-0.5"], ["'-x", ""]
    ]  # fmt: skip
    write_csv(path, ["id"], [["é"]])
    assert path.read_bytes() == b"\xef\xbb\xbfid\r\n\xc3\xa9\r\n"
    assert list(tmp_path.iterdir()) == [path]
