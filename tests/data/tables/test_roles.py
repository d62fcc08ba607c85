import json

import numpy as np
import pandas as pd
import pytest

from jaxnoise import DataWarning, InputError, data
from jaxnoise.data._internal import read_splits, source_digest
from tests.data.layouts import image_folder

pytestmark = pytest.mark.filterwarnings("error::jaxnoise.DataWarning")

PATIENTS = "id,x,patient,note,label\na,1,7,u,p\nb,2,8,v,q\nc,3,7,u,p\nd,4,,v,q\ne,5,,v,q\n"
VOTES = (
    "id,who,x,label\n7,ann,1,b\n3,ann,2,a\n7,bob,1,a\n7,cy,1,a\n5,bob,3,b\n5,Ann,3,c\n5,cy,3,b\n"
)
TEXTS = [f"sentence number {i}" for i in range(30)]


def own_labels(dataset):
    return [dataset.classes[label] for label in dataset.labels]


@pytest.mark.parametrize("loaded_first", [False, True])
def test_ignored_and_group_columns_are_shown_and_are_no_features(write, loaded_first):
    path = write("id,x,patient,note,label\na,1,7,u,p\nb,2,8,v,q\nc,3,7,u,p\n")
    source = data.load(path).train if loaded_first else path

    train = data.load(source, ignore_columns=["Note"], group_column="patient").train

    assert train.inputs.tolist() == [[1], [2], [3]]
    assert train.groups.tolist() == [0, 1, 0]
    assert train.take([2]).cells([0]) == (["x", "patient", "note"], [["3", "7", "u"]])
    stored = data.Schema.from_json(json.loads(json.dumps(train.schema.to_json())))
    for new in (path, write("x\n1\n2\n3\n", "new.csv")):
        assert list(data.load_like(new, stored).table.columns) == ["x"]


def test_a_row_with_no_group_is_alone(write):
    assert data.load(write(PATIENTS), group_column="patient").train.groups.tolist() == [
        0, 1, 0, 2, 3
    ]  # fmt: skip


@pytest.mark.parametrize("role", ["ignore_columns", "group_column", "annotator_column"])
def test_a_role_needs_its_column(write, role):
    with pytest.raises(InputError, match="did you mean 'patient'"):
        data.load(write(PATIENTS), **{role: "patent"})
    with pytest.raises(InputError, match="not a table"):
        data.load((np.eye(2), [0, 1]), **{role: "patient"})


def test_votes_become_one_example_with_the_majoritys_label(write):
    splits = data.load(
        write(VOTES), test=write("x,who,label\n1,,a\n", "t.csv"), annotator_column="who"
    )
    train = splits.train

    assert (train.ids.tolist(), train.inputs.tolist()) == ([7, 3, 5], [[1], [2], [3]])
    assert own_labels(train) == ["a", "a", "b"]
    assert train.classes == ("a", "b", "c")
    assert [part.tolist() for part in train.votes] == [
        [0, 1, 0, 0, 2, 2, 2],
        ["ann", "ann", "bob", "cy", "bob", "ann", "cy"],
        [1, 0, 0, 0, 1, 2, 1],
    ]
    assert data.load_like(write(VOTES), train.schema).ids.tolist() == [7, 3, 5]


def test_votes_without_the_option_suggest_it(write):
    with pytest.raises(InputError, match=r"3 rows have the id '7'.*--annotator-column"):
        data.load(write(VOTES))


def test_a_second_vote_replaces_the_first_and_an_empty_one_is_none(write):
    with pytest.warns(DataWarning, match="more than once on id 3"):
        train = data.load(write(VOTES + "3,ann,2,b\n3,bob,2,\n"), annotator_column="who").train
    assert (own_labels(train), len(train.votes.label)) == (["a", "b", "b"], 7)


def test_a_column_about_the_vote_is_no_feature(write):
    frame = pd.read_csv(write(VOTES)).assign(seconds=range(7))
    with pytest.warns(DataWarning, match="differ between the votes.*'seconds'"):
        assert data.load(frame, annotator_column="who").train.inputs.tolist() == [[1], [2], [3]]


def test_a_consensus_and_removals_apply_to_examples(write):
    file = write("id,label,confidence,decision\n7,c,0.9,\n3,a,0.5,remove\n", "consensus.csv")
    train = data.load(write(VOTES), annotator_column="who", labels=file).train
    assert (train.ids.tolist(), own_labels(train)) == ([7, 5], ["c", "b"])
    assert train.votes.example.tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("wrap", [list, tuple, np.array, pd.Series])
def test_strings_from_python_are_a_table_of_text(wrap):
    train = read_splits((wrap(TEXTS), [0, 1] * 15)).train
    assert (train.inputs.shape, train.table.columns["text"].tolist()) == ((30, 0), TEXTS)
    new = data.load_like(wrap(["label", "two"]), train.schema)
    assert (len(new), new.cells([1])) == (2, (["text"], [["two"]]))


def test_only_the_plain_columns_warn_of_what_they_leave_out_and_only_once():
    frame = pd.DataFrame({"review": TEXTS, "x": range(30), "label": [0, 1] * 15})
    cells = read_splits(frame).train
    assert cells.inputs.shape == (30, 0)
    with pytest.warns(DataWarning, match="leave out 'review'"):
        said = data.load(cells).train
    assert data.load(said).train.inputs.shape == (30, 1)


def test_a_schema_with_its_own_encoding_asks_only_for_the_cells(write):
    fields = data.load(write(PATIENTS), ignore_columns="patient").train.schema.to_json()
    schema = data.Schema.from_json(fields | {"encoding": {"columns": []}})
    new = data.load_like(write("note,patient\nnew,1\n"), schema)
    assert (new.inputs.shape, list(new.table.columns)) == ((1, 0), ["note"])
    assert new.schema.encoding is None


def test_the_source_digest_sees_every_cell_and_no_label():
    def digest(inputs, labels=(0, 1) * 15):
        return source_digest(read_splits((inputs, list(labels))).train)

    assert digest(TEXTS) == digest(TEXTS, (1, 0) * 15) != digest([*TEXTS[:-1], "another"])
    assert digest(np.eye(30)) == digest(np.eye(30), (1, 0) * 15) != digest(2 * np.eye(30))


def test_a_table_of_images_takes_votes_or_ignores_its_images(write, tmp_path):
    image_folder(tmp_path / "photos")
    rows = [
        "0,ann,photos/cat/0.jpg,1,a",
        "0,bob,photos/cat/0.jpg,1,a",
        "1,ann,photos/dog/0.jpg,2,b",
    ]
    path = write("\n".join(["id,who,file,x,label", *rows]))

    train = data.load(path, annotator_column="who", image_size=8).train
    assert (train.inputs.shape, train.votes.example.tolist()) == ((2, 8, 8, 3), [0, 0, 1])
    assert train.cells([1]) == (["file", "x"], [["photos/dog/0.jpg", "2"]])
    train = data.load(path, annotator_column="who", ignore_columns=["file"]).train
    assert train.inputs.tolist() == data.load_like(path, train.schema).inputs.tolist() == [[1], [2]]


def test_tied_votes_favour_no_class_and_no_order_of_rows():
    ids = np.arange(400)
    votes = [pd.DataFrame({"id": ids, "x": ids % 7, "who": who, "label": who}) for who in "ab"]
    first, second = (
        data.load(pd.concat(order), annotator_column="who").train.labels
        for order in (votes, votes[::-1])
    )
    assert first.tolist() == second.tolist()
    assert 0.4 < first.mean() < 0.6


LABELLERS = "x,gpt,Rule,ann\n1,a,a,b\n2,,b,\n3,b,a,b\n"


@pytest.mark.parametrize("as_frame", [False, True])
def test_each_label_column_is_one_labellers_votes(write, as_frame):
    path = write(LABELLERS)
    source = pd.read_csv(path) if as_frame else path
    train = data.load(source, label_column=["gpt", "rule", "ann"]).train

    assert own_labels(train) == ["a", "b", "b"] and train.schema.columns == ("x",)
    assert train.votes.example.tolist() == [0, 0, 0, 1, 2, 2, 2]
    assert train.votes.annotator.tolist() == ["gpt", "Rule", "ann", "Rule", "gpt", "Rule", "ann"]
    assert train.votes.label.tolist() == [0, 0, 1, 1, 1, 0, 1]
    schema = data.Schema.from_json(json.loads(json.dumps(train.schema.to_json())))
    assert schema == train.schema
    assert data.load_like(write("x\n5\n", "new.csv"), schema).inputs.tolist() == [[5]]
    assert len(data.load_like(path, schema, labelled=True).votes.label) == 7


@pytest.mark.parametrize("test", ["x,label\n5,b", "x,ann\n5,b", "x,gpt,ann,label\n5,b,,a"])
def test_labellers_columns_go_with_any_test_set_and_with_decisions(write, test):
    options = {"label_column": ["gpt", "ann"], "trusted": {1: "a"}, "labels": {0: "b"}}
    options["ignore_columns"] = "Rule"
    splits = data.load(write(LABELLERS), test=write(test, "test.csv"), **options)
    assert own_labels(splits.train) == ["b", "a", "b"] and own_labels(splits.test) == ["b"]


def test_labellers_need_not_have_voted_on_the_test_set(write):
    with pytest.warns(DataWarning, match="test.csv has no labels"):
        splits = data.load(
            write(LABELLERS), test=write("x\n5", "test.csv"), label_column=["gpt", "Rule", "ann"]
        )
    assert splits.test is None


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"label_column": ["gpt", "bob"]}, "label column 'bob'"),
        ({"label_column": []}, "one name or several"),
        ({"label_column": ["gpt", "ann"], "annotator_column": "x"}, "either a column for each"),
        ({"label_column": "Rule", "keep_columns": ["y"]}, "column to keep 'y'"),
        ({"label_column": "Rule", "keep_columns": "x", "ignore_columns": "x"}, "another role"),
    ],
)
def test_roles_that_cannot_be_are_refused(write, options, said):
    with pytest.raises(InputError, match=said):
        data.load(write(LABELLERS), **options)
