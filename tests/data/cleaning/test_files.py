"""What ``clean`` keeps, says and refuses."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from click.testing import CliRunner
from openpyxl.chart import BarChart, Reference
from pyarrow import parquet

from jaxnoise import DataWarning, InputError, data
from jaxnoise.cli._main import command_line
from jaxnoise.data._internal import read_splits
from tests.data.formats import CODED, arrow_table, json_lines
from tests.data.layouts import clothing1m, image_folder, tiny_imagenet, webvision

pytestmark = pytest.mark.filterwarnings("error::jaxnoise.DataWarning")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cleaned(source, *decisions, out=None, **options):
    Path("fixed.csv").write_text("\n".join(["id,label,decision", *decisions]), "utf-8")
    return data.clean(source, "fixed.csv", out or f"new{Path(source).suffix}", **options)


def files(root):
    found = (path for path in Path(root).rglob("*") if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in found}


def test_the_command_prints_what_it_changed(write):
    write('x,label\r\n1, a\n\n2,"b"\r\n3\n4,a\n5,b', "t.csv")
    write("id,label,decision\n0,b,fix\n1,a,fix\n2,a,fix\n3,a,remove\n", "fixed.csv")
    with pytest.warns(DataWarning, match="blank row"):
        run = CliRunner().invoke(command_line, "clean t.csv --labels fixed.csv --out new.csv")
    assert Path("new.csv").read_bytes() == b'x,label\r\n1, b\n\n2,"a"\r\n3,a\n5,b'
    assert run.output.splitlines() == [
        "changed 3 labels", "  a -> b: 1", "  b -> a: 1", "  no label -> a: 1",
        "removed 1 example, and kept 4", "cleaned: new.csv",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("source", "out", "message"),
    [("t.csv", "t.csv", "the data itself"), ("t.csv", "fixed.csv", "writes over nothing"),
     ("t.csv", "t.xlsx", "ends in .csv"), (".", "inner", "inside"), ("u.csv", "v.csv", "no such")],
)  # fmt: skip
def test_nothing_is_written_over(write, source, out, message):
    write("x,label\n1,a\n2,b\n", "t.csv")
    with pytest.raises(InputError, match=message):
        cleaned(source, "0,b,fix", out=out)
    assert files(".").keys() == {"t.csv", "fixed.csv"} and b"1,a" in files(".")["t.csv"]


def test_a_label_that_the_file_cannot_hold_is_refused(write):
    pairs = [("x", "oak"), ("y", "élm")]
    parquet.write_table(arrow_table(pairs, *CODED), "codes.parquet")
    parquet.write_table(arrow_table(pairs, pa.int8(), len), "numbers.parquet")
    write("x,label\n1,café\n2,thé\n".encode("cp1252"), "t.csv")
    for source, message in [
        ("codes.parquet", "has none for '茶'"),
        ("numbers.parquet", "cannot hold '茶'"),
        ("t.csv", "save it as UTF-8"),
    ]:
        with pytest.warns(DataWarning), pytest.raises(InputError, match=message):
            cleaned(source, "0,茶,fix")
    assert not list(Path().glob("*new*"))


def test_every_vote_becomes_the_decided_label(write):
    write("x,ann,bo,cy\n1,a,,a\n2,b,b,a\n3,a,b,\n4,b,b,\n", "columns.csv")
    tie = read_splits("columns.csv", label_column=["ann", "bo", "cy"]).train
    kept = tie.classes[tie.labels[2]]
    cleaned(
        "columns.csv", "0,b,fix", "1,b,keep", f"2,{kept},keep", label_column=["ann", "bo", "cy"]
    )
    assert Path("new.csv").read_text().split()[1:4] == ["1,b,,b", "2,b,b,a", f"3,{kept},{kept},"]

    write("id,who,x,label\n7,ann,1,a\n8,ann,2,b\n7,bo,1,a\n8,bo,2,b\n9,bo,3,a\n", "rows.csv")
    cleaned("rows.csv", "7,b,fix", "8,b,remove", annotator_column="who", out="rows-2.csv")
    assert Path("rows-2.csv").read_text().split()[1:] == ["7,ann,1,b", "7,bo,1,b", "9,bo,3,a"]


def test_a_review_of_another_column_changes_that_column(write):
    write("x,label,crowd\n1,a,a\n2,b,b\n", "t.csv")
    data.clean("t.csv", write("id,label,labels_from\n0,b,crowd\n", "fixed.csv"), "new.csv")
    assert Path("new.csv").read_text().split()[1] == "1,a,b"


def test_json_gains_a_missing_label_and_a_fix_is_accepted():
    rows = [({"label": "a"}, "accept"), ({"label": "b"}, "reject"), ({}, "ignore")]
    json_lines(lambda cells, verdict: {"x": 1, "answer": verdict} | cells)(Path("t.jsonl"), rows)
    cleaned("t.jsonl", "1,a,fix", "2,a,fix")
    assert Path("new.jsonl").read_text() == '{"x": 1, "answer": "accept", "label": "a"}\n' * 3


@pytest.mark.parametrize("gone", [[0], [2], [1, 2]])
def test_an_array_stays_valid_whichever_end_goes(write, gone):
    records = [{"x": x, "label": label} for x, label in enumerate("aba")]
    cleaned(write(json.dumps(records), "t.json"), *(f"{row},,remove" for row in gone))
    assert Path("new.json").read_text() == json.dumps([r for r in records if r["x"] not in gone])


def test_a_workbook_keeps_its_chart_and_its_formulas_their_values():
    sheet = (book := openpyxl.Workbook()).active
    for row in [("x", "twice", "label"), *((x, f"=A{x}*2", "ab"[x % 2]) for x in range(2, 6))]:
        sheet.append(row)
    (chart := BarChart()).add_data(Reference(sheet, min_col=1, min_row=2, max_row=5))
    sheet.add_chart(chart)
    book.save("bare.xlsx")

    def as_excel_saves(found):
        x = int(found[1])
        formula = 'ref="B2:B5">A2*2</f>' if x == 2 else "/>"
        return f'<f t="shared" si="0" {formula}<v>{2 * x}</v>'

    with zipfile.ZipFile("bare.xlsx") as bare, zipfile.ZipFile("t.xlsx", "w") as saved:
        for name in bare.namelist():
            text = bare.read(name).decode()
            saved.writestr(name, re.sub(r"<f>A(\d)\*2</f><v( ?/>|></v>)", as_excel_saves, text))

    with pytest.warns(DataWarning) as caught:
        cleaned("t.xlsx", "0,a,remove", "1,=c,fix")

    assert "removed rows are left empty" in str(caught[-1].message)
    values = list(openpyxl.load_workbook("new.xlsx", data_only=True).active.values)
    assert values[1:4] == [(None, None, None), (3, 6, "=c"), (4, 8, "a")]
    assert openpyxl.load_workbook("new.xlsx").active["B4"].value == "=A4*2"
    with zipfile.ZipFile("t.xlsx") as old, zipfile.ZipFile("new.xlsx") as new:
        assert new.read("xl/charts/chart1.xml") == old.read("xl/charts/chart1.xml")


def test_merged_labels_and_padded_codes_are_read_as_excel_shows_them():
    sheet = (book := openpyxl.Workbook()).active
    for row in [("id", "x", "label"), *((n, n / 2, "ab"[n > 3]) for n in range(1, 6))]:
        sheet.append(row)
    for cell in sheet["A"]:
        cell.number_format = "000"
    sheet.merge_cells("C2:C4")
    sheet.merge_cells("C5:C6")
    book.save("t.xlsx")
    train = read_splits("t.xlsx").train
    assert (train.ids[0], train.labels.tolist()) == ("001", [0, 0, 0, 1, 1])

    cleaned("t.xlsx", "001,a,remove", "003,b,fix")

    train = read_splits("new.xlsx").train
    assert (train.ids[0], train.labels.tolist()) == ("002", [0, 1, 1, 1])
    assert str(openpyxl.load_workbook("new.xlsx").active.merged_cells) == "C4:C5"


def test_images_move_to_their_class_and_a_clash_loses_none():
    for split in ("train", "test"):
        image_folder(Path("photos", split), classes=("cat", "train"), count=3)
    Path("photos/train/train/0.jpg").rename("photos/train/train/0.JPG")
    Path("photos/.licence").write_text("CC0")
    before = files("photos")

    with pytest.warns(DataWarning, match="adds classes"):
        done = cleaned(
            "photos",
            "train/cat/0.jpg,train,fix",
            "train/cat/1.jpg,train,fix",
            "train/train/1.jpg,cat,fix",
            "train/train/2.jpg,bus,fix",
            "train/cat/2.jpg,cat,remove",
        )

    moves = {
        "train/cat/0.jpg": "train/train/0-2.jpg",
        "train/cat/1.jpg": "train/train/1.jpg",
        "train/train/1.jpg": "train/cat/1.jpg",
        "train/train/2.jpg": "train/bus/2.jpg",
    }
    assert files("photos") == before and before.pop("train/cat/2.jpg")
    assert files("new") == {moves.get(path, path): content for path, content in before.items()}
    assert done.renamed == {"train/cat/0.jpg": "train/train/0-2.jpg"}
    with pytest.warns(DataWarning), pytest.raises(InputError, match="no folder can be called"):
        cleaned("photos", "train/cat/0.jpg,../../up,fix", out="other")


@pytest.mark.parametrize(
    ("name", "header", "a", "b"),
    [("metadata.csv", "file_name,label", "a", "b"),
     ("_classes.csv", "filename, a, b", " 1, 0", " 0, 1")],
)  # fmt: skip
def test_a_folders_table_is_edited_and_a_removed_image_is_left_out(name, header, a, b):
    image_folder(Path(), classes=("photos",), count=3)
    Path("photos", name).write_text(f"{header}\n0.jpg,{a}\n1.jpg,{b}\n2.jpg,{a}\n")
    cleaned("photos", "0.jpg,b,fix", "1.jpg,b,remove")
    assert files("new").keys() == {name, "0.jpg", "2.jpg"}
    assert Path("new", name).read_text() == f"{header}\n0.jpg,{b}\n2.jpg,{a}\n"


def test_of_a_folder_of_parts_only_those_with_a_decision_change():
    Path("set/data").mkdir(parents=True)
    Path("set/README.md").write_text("Trees")
    for name in ("train-0-of-3", "train-1-of-3", "train-2-of-3", "test-0-of-1"):
        table = arrow_table([(f"{name} x", "oak"), (f"{name} y", "élm")], *CODED)
        parquet.write_table(table, f"set/data/{name}.parquet")

    cleaned("set", "2,élm,fix", "4,,remove", "5,,remove")

    changed = {path for path, content in files("set").items() if files("new")[path] != content}
    assert changed == {"data/train-1-of-3.parquet", "data/train-2-of-3.parquet"}
    train = read_splits("new").train
    assert [train.classes[label] for label in train.labels] == ["oak", "élm", "élm", "élm"]


def test_a_row_moves_to_the_partition_of_its_label():
    table = pa.table({"x": [1, 2, 3, 4], "label": ["a b", "a b", "a b", "c/d"]})
    parquet.write_to_dataset(table, "set", partition_cols=["label"])
    cleaned("set", "0,c/d,fix", "1,,remove", "3,a b,fix")
    found = parquet.read_table("new").sort_by("x").to_pydict()
    assert found == {"x": [1, 3, 4], "label": ["c/d", "a b", "a b"]}


@pytest.mark.parametrize("layout", [clothing1m, webvision, tiny_imagenet])
def test_the_large_sets_stay_in_their_layouts(layout):
    old = read_splits(layout(Path("set"), classes=2, train=4, test=2), image_size=8)
    ids, labels = old.train.ids, old.train.labels.tolist()
    cleaned("set", f'"{ids[0]}",{old.train.classes[1]},fix', f'"{ids[3]}",,remove')
    new = read_splits("new", image_size=8)
    assert (new.train.name, len(new.test)) == (old.train.name, 2)
    assert sorted(new.train.labels) == sorted([1, *labels[1:3]])


def test_a_named_set_becomes_an_archive():
    cleaned("digits", "0,7,fix", "1,,remove", out="new.npz")
    old, new = data.load("digits"), data.load("new.npz")
    assert new.train.labels.tolist() == [7, *old.train.labels[2:]]
    assert np.array_equal(new.train.inputs[1:], old.train.inputs[2:]) and len(new.test) == 517
