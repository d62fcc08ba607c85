"""A decision belongs to an example, and not to a row number."""

import numpy as np
import pandas as pd
import pytest

from jaxnoise import DataWarning, InputError
from jaxnoise.data._internal import read_splits
from tests.data.layouts import image_folder

pytestmark = pytest.mark.filterwarnings("error::jaxnoise.DataWarning")

TABLE = pd.DataFrame({"size": np.arange(12) / 4, "note": list("uvw") * 4, "label": list("abc") * 4})
DECIDED = {1: ("c", "fix"), 4: ("b", "keep"), 7: ("b", "remove"), 9: ("b", "fix")}
WANTED = {size: DECIDED.get(row, label)[0] for row, size, _, label in TABLE.drop(7).itertuples()}


@pytest.fixture
def reviewed(tmp_path):
    def reviewed(source, decided=DECIDED, **options):
        train = read_splits(source, **options).train
        marks = dict(zip(train.ids.tolist(), train.fingerprints(), strict=True))
        rows = [(id_, *said, marks[id_]) for id_, said in decided.items()]
        columns = ["id", "label", "decision", "fingerprint"]
        pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "fixed.csv", index=False)
        return tmp_path / "fixed.csv"

    return reviewed


def labels_of(train):
    return [train.classes[label] for label in train.labels]


def by_size(train):
    sizes = [float(cell.replace(",", ".")) for cell in map(str, train.table.columns["size"])]
    return dict(zip(sizes, labels_of(train), strict=True))


def test_fingerprints_never_change():
    """People keep them in files, so these values bind every later release."""
    found = [
        read_splits(source).train.fingerprints()[1]
        for source in (TABLE, (np.eye(2), [0, 1]), ([["Ann", "ran"]], [["B-PER", "O"]]))
    ]
    assert found == ["f5076df2c0fcd", "ff43bd8d27738", "f43f89a0c32df"]


@pytest.mark.parametrize("option", ["labels", "trusted"])
@pytest.mark.parametrize("as_dataset", [False, True])
def test_decisions_follow_their_rows(reviewed, tmp_path, option, as_dataset):
    file = reviewed(TABLE)
    longer = pd.concat([pd.DataFrame({"size": [9.0], "note": "u", "label": "a"}), TABLE])
    changed = longer.sample(frac=1, random_state=0).assign(seen="yes", by="Ann")
    changed.to_csv(source := tmp_path / "t.csv", sep=";", decimal=",", index=False)
    train = read_splits(read_splits(source).train if as_dataset else source, **{option: file}).train

    assert by_size(train) == WANTED | {9.0: "a"}
    now = {size: str(row) for row, size in enumerate(changed["size"])}
    assert {row.id for row in train.decisions} == {now[row / 4] for row in DECIDED}
    if option == "trusted":
        assert {*np.array([*by_size(train)])[train.trusted.known]} == {0.25, 1, 2.25}


@pytest.mark.parametrize("option", ["labels", "trusted"])
def test_other_data_is_refused(reviewed, option):
    with pytest.raises(InputError, match="is about other data: 4 of its 4 examples"):
        read_splits(TABLE.assign(size=TABLE["size"] + 0.1), **{option: reviewed(TABLE)})


def test_a_changed_example_loses_its_decision(reviewed):
    with pytest.warns(DataWarning, match="left out 1 decision whose example has changed.*id 1;"):
        train = read_splits(TABLE.replace(0.25, 0.3), labels=reviewed(TABLE)).train
    assert (by_size(train)[0.3], by_size(train)[2.25]) == ("b", "b")


@pytest.mark.parametrize("seed", range(5))
def test_copies_are_told_apart_by_their_labels(reviewed, seed):
    table = pd.DataFrame({"size": [1, 1, 1, 2, 2, 3, 3, 4, 5], "label": list("aabaaabab")})
    decided = {0: ("b", "fix"), 2: ("b", "keep"), 3: ("a", "remove"), 6: ("b", "remove")}
    file = reviewed(table, decided | {7: ("b", "fix")})
    train = read_splits(table.sample(frac=1, random_state=seed), labels=file).train
    found = sorted(zip(train.table.columns["size"], labels_of(train), strict=True))
    assert found == [(1, "a"), (1, "b"), (1, "b"), (2, "a"), (3, "a"), (4, "b"), (5, "b")]


def test_copies_that_cannot_be_told_apart_are_left_alone(reviewed):
    table = pd.DataFrame({"size": [1, 1, 2, 3], "label": list("abca")})
    file = reviewed(table, {0: ("c", "fix"), 3: ("b", "fix")})
    with pytest.warns(DataWarning, match="cannot be told apart.*id 0"):
        assert labels_of(read_splits(table[::-1], labels=file).train) == list("bcba")


def test_on_cleaned_data_the_twin_of_a_removed_copy_stays(reviewed):
    table = pd.DataFrame({"size": [1, 1, 2, 3], "label": list("aabb")})
    file = reviewed(table, {0: ("a", "remove"), 2: ("a", "fix")})
    cleaned = pd.DataFrame({"size": [1, 2, 3], "label": list("aab")})
    with pytest.warns(DataWarning, match="cleaned with .* already.*removed id 0"):
        train = read_splits(cleaned, trusted=file).train
    assert train.trusted.known.tolist() == [False, True, False]


def test_a_word_is_found_by_its_sentence(reviewed):
    tokens = [["Bo", "met", "Bo"], ["Bo", "left"], ["we", "met"]]
    tags = [["B-PER", "O", "O"], ["O", "O"], ["O", "O"]]
    file = reviewed((tokens, tags), {"0#2": ("B-PER", "fix"), "2#1": ("O", "remove")})
    train = read_splits((tokens[::-1], tags[::-1]), labels=file).train
    assert train.words.texts == ["Bo", "left", "Bo", "met", "Bo"]
    assert labels_of(train) == ["O", "O", "B-PER", "O", "B-PER"]


def test_a_photo_is_found_after_it_was_renamed_and_not_after_it_was_replaced(reviewed, tmp_path):
    root = image_folder(tmp_path / "photos", classes=("cat", "dog"), count=3)
    for number, path in enumerate(sorted(root.glob("*/*"))):
        path.write_bytes(path.read_bytes() + bytes([number]))
    decided = {f"cat/{number}.jpg": ("dog", "fix") for number in range(2)}
    file = reviewed(root, decided, image_size=8)
    (root / "cat/0.jpg").rename(root / "cat/9.jpg")
    (root / "cat/1.jpg").write_bytes((root / "cat/1.jpg").read_bytes()[:-1] + b"x")
    with pytest.warns(DataWarning, match="has changed.*id cat/1.jpg"):
        train = read_splits(root, labels=file, image_size=8).train
    assert labels_of(train)[:3] == ["cat", "cat", "dog"]


@pytest.mark.parametrize("option", ["labels", "trusted"])
def test_without_fingerprints_the_kept_labels_show_a_change(write, option):
    file = write("id,label,decision,spot_check\n1,c,fix,false\n4,b,keep,true\n")
    assert by_size(read_splits(TABLE, **{option: file}).train)[0.25] == "c"
    with pytest.raises(InputError, match=r"has changed since.*\(id 4\)"):
        read_splits(pd.concat([TABLE[-1:], TABLE]), **{option: file})


def test_an_edited_ranking_is_refused_once_the_table_has_changed(tmp_path):
    ranking = TABLE[["label"]].assign(suggested="a", score=0.1, flag="")
    ranking.loc[1, ["label", "flag"]] = "c", "likely"
    ranking.to_csv(file := tmp_path / "issues.csv", index_label="id")
    assert by_size(read_splits(TABLE, labels=file).train)[0.25] == "c"
    with pytest.raises(InputError, match="11 of its 11 unflagged labels are not there"):
        read_splits(pd.concat([TABLE[-1:], TABLE]), labels=file)


def test_a_row_without_a_fingerprint_is_refused_once_the_others_have_moved(reviewed):
    file = reviewed(TABLE)
    file.write_text(file.read_text() + "0,b,fix,\n")
    assert by_size(read_splits(TABLE, labels=file).train) == WANTED | {0: "b"}
    with pytest.raises(InputError, match="no fingerprint for id 0"):
        read_splits(TABLE[::-1], labels=file)
