"""Other tools' exports, read as they come. ``cleaning/test_formats.py`` reads each plain form."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from jaxnoise import DataWarning, InputError
from jaxnoise.data._internal import read_like, read_splits, stored_reading
from tests.data.formats import arrow_table, class_label, label_studio, prodigy

pytestmark = pytest.mark.filterwarnings("error::jaxnoise.DataWarning")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def labels_of(dataset):
    return [dataset.classes[label] for label in dataset.labels]


def part(name, codes, feature=None):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pairs = [(f"text {number}", code) for number, code in enumerate(codes)]
    parquet.write_table(arrow_table(pairs, pa.int64(), feature=feature), name)


def test_a_hugging_face_folder(write):
    splits = {
        "train-0-of-2": [0, -1],
        "train-1-of-2": [1, None],
        "validation": [1],
        "test": [-1] * 3,
    }
    for name, codes in splits.items():
        part(f"set/data/{name}.parquet", codes, class_label(["yes", "no"]))

    with pytest.warns(DataWarning, match="2 rows with no label: id 1, 3"):
        found = read_splits("set")
        of_release_2 = read_splits("set", labels=write("id,label\n0,1\n2,0\n")).train

    assert (found.train.ids.tolist(), labels_of(found.train)) == ([0, 2], ["yes", "no"])
    assert (labels_of(found.test), labels_of(of_release_2)) == (["no"], ["no", "yes"])
    assert len(read_like("set", found.train.schema)) == 3


def test_a_run_of_release_2_keeps_its_codes_and_minus_one_may_be_a_class():
    part("t.parquet", [0, 1, -1], class_label(["yes", "no"]))
    part("plain.parquet", [1, -1])
    stored = read_splits("t.parquet", edition=1).train.schema
    assert read_splits("t.parquet", **stored_reading(stored)).train.classes == (-1, 0, 1)
    assert labels_of(read_like("t.parquet", stored, labelled=True)) == [0, 1, -1]
    assert read_splits("plain.parquet").train.classes == (-1, 1)


def test_sparks_parts_and_partitions():
    part("set/shop=a%20b/part-00000-9f.snappy.parquet", [0, 1])
    part("set/shop=c/part-00000-9f.snappy.parquet", [1])
    part("set/shop=c/part-00001-9f.snappy.parquet", [])
    Path("set/_SUCCESS").touch()
    train = read_splits("set").train
    assert (labels_of(train), train.table.columns["shop"].tolist()) == (
        [0, 1, 1],
        ["a b", "a b", "c"],
    )


def test_a_folder_of_two_sets_is_refused():
    for language in ("en", "fr"):
        part(f"set/{language}/train-0-of-1.parquet", [0, 1])
    with pytest.raises(InputError, match=r"several sets, such as en/train.* and fr/train"):
        read_splits("set")


def test_only_an_accepted_answer_is_a_label(write):
    verdicts = {"a": "accept", "b": "accept", "c": "reject", "d": "ignore"}
    chosen = [prodigy(y, y) | {"answer": verdict} for y, verdict in verdicts.items()]
    shown = [{"text": y, "label": y, "answer": verdict} for y, verdict in verdicts.items()]
    for records in (chosen, shown):
        with pytest.warns(DataWarning, match="2 rows with no label: id 2, 3"):
            train = read_splits(path := write("\n".join(map(json.dumps, records)), "t.jsonl")).train
        assert (train.classes, train.schema.columns) == (("a", "b"), ("text",))
    with pytest.warns(DataWarning, match="1 row with no label: id 3"):
        assert read_splits(path, label_column="answer").train.classes == ("accept", "reject")


def test_label_studios_annotations_are_votes(write):
    tasks = [
        label_studio(text, label) | {"id": 5 + len(text)} for text, label in ["xa", ("yy", "b")]
    ]
    second = label_studio("x", "a")["annotations"][1] | {
        "completed_by": {"email": "bo@example.org"}
    }
    tasks[0]["annotations"].append(second)
    tasks.append({"id": 9, "data": {"text": "z"}, "annotations": []})
    with pytest.warns(DataWarning, match="own columns|1 row with no label: id 9"):
        train = read_splits(write(json.dumps(tasks), "t.json")).train
    assert (train.ids.tolist(), labels_of(train)) == ([6, 7], ["a", "b"])
    assert train.votes.annotator.tolist() == ["1", "bo@example.org", "1"]
    assert train.schema.columns == ("text",)

    second["result"][0]["from_name"] = "mood"
    with pytest.raises(InputError, match="answers to 'tree', 'mood'; name one"):
        read_splits(write(json.dumps(tasks), "t.json"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[\n{"x": 1, "label": "a"},\n{"x": 2, "label": }\n]', "line 3 is not a JSON object"),
        ('{"x": 1, "label": "a"\n{"x": 2, "label": "b"}\n', "line 1 is not a JSON object"),
        ('[\n{"x": 1, "label": "a"},\n[2, "b"]]', "line 3 .*no names"),
        ('{"x": {"0": 1}, "label": {"0": "a"}}', 'orient="records"'),
        ('{"text": "Ann ran", "label": [[0, 3, "PER"]]}', "export it as CoNLL"),
        ("[]", "no rows"),
    ],
)
def test_json_that_is_no_table_says_why(write, text, message):
    with pytest.raises(InputError, match=message):
        read_splits(write(text, "t.json"))


def test_a_tsv_may_or_may_not_quote(write):
    bare = ['"Where, I asked', '"Hi" she said', 'It is 5 foot 3"']
    quoted = ['"' + cell.replace('"', '""') + '"' for cell in bare]
    for cells in (bare, quoted):
        rows = "".join(f"{cell}\t{row % 2}\n" for row, cell in enumerate(cells))
        train = read_splits(write(f"text\tlabel\n{rows}", "t.tsv")).train
        assert train.table.columns["text"].tolist() == bare


def test_a_measurement_is_refused_and_grades_and_codes_are_not():
    rng = np.random.default_rng(0)

    def read(labels, **options):
        return read_splits(pd.DataFrame({"x": 1, "label": labels}), **options).train.num_classes

    prices = rng.normal(10, 3, 600).round(1)
    for labels in (prices, rng.random(40), rng.integers(1500, size=600), [*map(str, prices)]):
        with pytest.raises(
            InputError, match="like ids or measurements, and jaxnoise needs classes"
        ):
            read(labels)
    assert read(prices, label_separator="none") == len(set(prices))
    assert read(np.arange(600) % 21 / 2) == 21 and read(np.arange(600) % 200) == 200
    assert read(np.tile([f"{250 + n * n}.{n % 3}{n % 2}" for n in range(30)] + ["250.01"], 9)) == 31
