"""Reading several labels an example."""

import json

import numpy as np
import pandas as pd
import pytest

from jaxnoise import InputError, data
from jaxnoise.data._internal import refuse_joined, values_of

SETS = [["billing", "refund"], ["billing"], [], ["login", "billing"], ["refund"], ["login"]]
MATRIX = [[1, 0, 1], [1, 0, 0], [0, 0, 0], [1, 1, 0], [0, 0, 1], [0, 1, 0]]
NAMES = ("billing", "login", "refund")
X = np.arange(6) / 7


def written(folder, cells, name="t.csv"):
    table = pd.DataFrame({"size": X, "label": cells})
    if name.endswith(".jsonl"):
        table.to_json(folder / name, orient="records", lines=True)
    elif name.endswith(".parquet"):
        table.to_parquet(folder / name)
    else:
        table.to_csv(folder / name, index=False)
    return folder / name


@pytest.mark.parametrize(
    ("cells", "name", "separator"),
    [
        (SETS, "t.jsonl", None),
        (SETS, "t.parquet", None),
        (list(map(json.dumps, SETS)), "t.csv", None),
        (SETS, "as-pandas-writes-lists.csv", None),
        ([np.array(names, object) for names in SETS], "as-pandas-writes-arrays.csv", None),
        (["#".join(names) for names in SETS], "t.csv", "#"),
        ([", ".join(names * 2) for names in SETS], "t.csv", ","),
        ([s[0] if len(s) == 1 else json.dumps({"choices": s}) for s in SETS], "t.csv", None),
    ],
)
def test_every_way_to_write_sets_gives_one_matrix(tmp_path, cells, name, separator):
    train = data.load(written(tmp_path, cells, name), label_separator=separator).train
    assert (train.schema.kind, train.classes) == ("set", NAMES)
    assert train.labels.tolist() == MATRIX


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (SETS, NAMES),
        (list(map(set, SETS)), NAMES),
        (np.array(MATRIX), (0, 1, 2)),
        (np.array(MATRIX, bool), (0, 1, 2)),
        (pd.DataFrame(MATRIX, columns=NAMES), NAMES),
        ([[3, 9], [3], [], [5, 3], [9], [5]], (3, 5, 9)),
    ],
)
def test_sets_from_python(labels, classes):
    train = data.load((X, labels)).train
    assert (train.classes, train.labels.tolist()) == (classes, MATRIX)


def test_lists_of_one_label_are_classes_and_so_are_ranges(tmp_path):
    with pytest.warns(UserWarning, match="1 row with no label"):
        train = data.load(written(tmp_path, [["a"], ["b"], [], ["a"], ["b"], ["a"]])).train
    assert (train.schema.kind, train.classes, len(train)) == ("class", ("a", "b"), 5)
    assert data.load((X, np.eye(3)[[0, 1, 2, 2, 1, 0]])).train.labels.tolist() == [0, 1, 2, 2, 1, 0]
    for ranges in (["[0, 10]", "(10, 20]"], ["[0, 10)", "[10, 20)"], ["[0, 9]", "[10, 19]"]):
        assert data.load((X, ranges * 3)).train.classes == tuple(sorted(ranges))


def test_new_data_has_the_kind_of_the_training_set(tmp_path):
    schema = data.load((X, SETS)).train.schema
    single = data.load_like((X, [["login"]] * 5 + [[]]), schema, labelled=True)
    assert single.labels.tolist() == [[0, 1, 0]] * 5 + [[0, 0, 0]]
    with pytest.raises(InputError, match=r"'spam' .* not among the training classes"):
        data.load_like((X, [["login", "spam"]] * 6), schema, labelled=True)


def test_decisions_and_trusted_labels_are_sets(tmp_path):
    path = written(tmp_path, ["#".join(names) for names in SETS])
    fixed = tmp_path / "fixed.csv"
    fixed.write_text('id,label,decision\n0,[],fix\n1,"[""login""]",fix\n2,refund#login,fix\n')
    train = data.load(path, label_separator="#", trusted=fixed).train
    found = list(map(str, values_of(train.labels, train.classes)[:4]))
    assert found == ["[]", '["login"]', '["login", "refund"]', '["billing", "login"]']
    assert train.trusted.given.tolist() == MATRIX
    train = data.load((X, SETS), trusted={0: ["login"], 2: ["login", "refund"]}).train
    assert train.labels[:3].tolist() == [[0, 1, 0], [1, 0, 0], [0, 1, 1]]
    fixed.write_text("id,label\n0,\n1,login\n")
    with pytest.warns(UserWarning, match=r"id 0; the old ones stay, so write \[\]"):
        data.load(path, label_separator="#", trusted=fixed)


def test_joined_labels_are_refused_unless_the_user_decides():
    joined = ["#".join(names) or "other" for names in SETS]
    with pytest.raises(InputError, match="--label-separator '#'"):
        refuse_joined(data.load((X, joined)).train)
    assert data.load((X, joined), label_separator="none").train.num_classes == 6
    for classes in (["C", "C#", "C++"], ["blue", "green", "blue green"], ["a/x", "a/y", "b/x"]):
        refuse_joined(data.load((X, classes * 2)).train)


def test_what_cannot_be_sets_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 4 has the labels .*, which are no list"):
        data.load(written(tmp_path, ['["a", "b"]', "[]", '["a", "b"'] * 2))
    with pytest.raises(InputError, match="look like lists without quotes"):
        refuse_joined(data.load((X, ["[a, b]", "[a]"] * 3)).train)
    with pytest.raises(InputError, match="hold fractions"):
        data.load((X, np.full((6, 3), 1 / 3)))
    table = pd.DataFrame({"size": X, "ann": SETS, "bo": SETS})
    with pytest.raises(InputError, match="votes are weighed only where an example has one label"):
        data.load(table, label_column=["ann", "bo"])
    with pytest.raises(InputError, match="the limit is 1,000"):
        data.load((np.arange(600.0), [[f"a{i}", f"b{i}"] for i in range(600)]))
