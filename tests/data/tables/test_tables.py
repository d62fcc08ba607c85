import gzip
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from jaxnoise import DataWarning, InputError, data
from tests.data.layouts import colour_labels, image_folder

pytestmark = pytest.mark.filterwarnings("error::jaxnoise.DataWarning")

CLEAN = "id,mass,colour,label\n7,1.5,red,NA\n8,-20,grün,007\n9,1234.25,red,7\n"
FEATURES = [[1.5, 0, 1], [-20, 1, 0], [1234.25, 0, 1]]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
FRAME = pd.DataFrame(
    {"id": [7, 8, 9], "mass": [1.5, -20, 1234.25], "colour": ["red", "grün", "red"],
     "label": ["NA", "007", "7"]}
)  # fmt: skip


def assert_is_clean(source):
    train = data.load(source).train
    assert train.inputs.tolist() == FEATURES
    assert [train.classes[label] for label in train.labels] == ["NA", "007", "7"]
    assert train.ids.tolist() == [7, 8, 9]


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "blank rows": "\n" + CLEAN.replace("NA\n", "NA\n\n,,,\n  \n") + ",,,\n",
    "title": "Samples\n\n" + CLEAN,
    "title with commas": "Samples, March, 2024\n" + CLEAN,
    "padded title": "Samples;;;\n;;;\n" + SEMICOLONS,
    "header case and spaces": CLEAN.replace("id,mass,colour,label", " ID, Mass ,COLOUR,Label "),
    "spaces in cells": CLEAN.replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "thousands": CLEAN.replace("1234.25", '"1,234.25"'),
    "European thousands": SEMICOLONS.replace("1234", "1.234"),
    "currency and accounting": CLEAN.replace("1.5", "$1.50").replace("-20", "(20)"),
    "category case": CLEAN.replace("red,7", "Red,7"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_csv_as_people_save_it_reads_like_a_clean_one(write, form):
    assert_is_clean(write(SAVED[form]))


def test_every_format_reads_alike(write, tmp_path):
    book = openpyxl.Workbook()
    for row in [["Samples"], [], list(FRAME), *FRAME.to_numpy().tolist()]:
        book.active.append(row)
    book.save(tmp_path / "table.XLSX")
    FRAME.to_parquet(tmp_path / "table.parquet")

    assert_is_clean(FRAME)
    assert_is_clean((FRAME.drop(columns="label"), FRAME["label"]))
    assert_is_clean(tmp_path / "table.XLSX")
    assert_is_clean(tmp_path / "table.parquet")
    assert_is_clean(write(gzip.compress(CLEAN.encode()), "table.csv.gz"))


def test_a_file_name_is_not_a_pattern(write):
    write("x,label\n1,a\n", "table1.csv")
    assert_is_clean(write(CLEAN, "table[1].csv"))


def test_integer_labels_sort_as_numbers(write):
    train = data.load(write("x,kind\n1,10\n2,2\n3,-1\n"), label_column="Kind").train
    assert (train.classes, train.ids.tolist()) == ((-1, 2, 10), [0, 1, 2])


@pytest.mark.parametrize("labels", [[True, False], ["1", "2"], [3, 26]])
def test_a_dataframe_keeps_the_type_of_its_labels(labels):
    train = data.load(pd.DataFrame({"x": [1, 2], "label": labels})).train
    assert repr(train.classes) == repr(tuple(sorted(labels)))


def test_empty_cells_are_imputed_and_reported(write):
    text = "x,c,label\n1,u,a\n,v,b\n9,,a\nn/a,u,b\n2,v,a\n"
    for source in (write(text), pd.read_csv(write(text)).convert_dtypes()):
        with pytest.warns(DataWarning, match=r"median in 'x' \(id 1, 3"):
            train = data.load(source).train
        assert train.inputs.tolist() == [[1, 1, 0], [2, 0, 1], [9, 0, 0], [2, 1, 0], [2, 0, 1]]


def test_a_stray_word_does_not_make_numbers_categories(write):
    rows = "".join(f"{i if i else 'about 3'},{i % 2}\n" for i in range(12))
    with pytest.warns(DataWarning, match="id 0: about 3"):
        assert data.load(write("x,label\n" + rows)).train.inputs.shape == (12, 1)
    with pytest.warns(DataWarning, match="read as categories.*'3\\+'"):
        assert data.load(write("x,label\n1,a\n2,b\n3+,a\n")).train.inputs.shape == (3, 3)


def test_an_ambiguous_comma_is_settled_by_other_cells_or_reported(write):
    def first_column(text):
        return data.load(write(text)).train.inputs[:, 0].tolist()

    assert first_column("x;y;label\n1.250;0,5;a\n3;1;b\n") == [1250, 3]
    assert first_column("x;y;label\n1,250;0.5;a\n3;1;b\n") == [1250, 3]
    with pytest.warns(DataWarning, match="1,250 in column 'x' is read as a decimal"):
        assert first_column("x;label\n1,250;a\n3;b\n") == [1.25, 3]


def test_rows_with_no_label_are_named(write):
    with pytest.warns(DataWarning, match="1 row with no label: id 10"):
        assert_is_clean(write(CLEAN + "10,4,blue,\n"))


def test_free_text_and_many_categories_do_not_explode_the_width(tmp_path):
    rows = np.arange(900)
    frame = pd.DataFrame({"x": rows, "note": [f"n{i}" for i in rows], "label": rows % 2})
    frame.assign(town=[f"t{i % 300}" for i in rows]).to_csv(tmp_path / "table.csv")

    with pytest.warns(DataWarning) as caught:
        train = data.load(tmp_path / "table.csv").train

    assert train.inputs.shape == (900, 1 + 100)
    said = ["row numbers: 'Unnamed: 0'", "leave out 'note'", "rare values"]
    assert all(part in str(one.message) for part, one in zip(said, caught, strict=True))


def test_new_rows_are_encoded_by_the_stored_schema(write):
    stored = json.dumps(data.load(write(CLEAN)).train.schema.to_json())
    schema = data.Schema.from_json(json.loads(stored))

    with pytest.warns(DataWarning, match=r"'colour' \('blue'\)"):
        new = data.load_like(write("extra;Colour;MASS\nx;grün;2,5\ny;blue;1\n"), schema)

    assert new.inputs.tolist() == [[2.5, 1, 0], [1, 0, 0]]
    assert new.cells([1]) == (["extra", "Colour", "MASS"], [["y", "blue", "1"]])
    with pytest.raises(InputError, match="lacks 1 column that the training set had: 'colour'"):
        data.load_like(write("mass\n1\n"), schema)
    for width in (2, 3):  # As many as the table has columns, and as it has inputs.
        with pytest.raises(InputError, match="not a table"):
            data.load_like(np.zeros((1, width)), schema)


def test_a_schema_that_release_2_stored_reads_new_rows_as_it_did(write):
    columns = [
        {"name": "mass", "fill": 7.0, "categories": None, "mark": ","},
        {"name": "coat", "fill": 0.0, "categories": ["long", "short"], "mark": None},
    ]
    stored = {"classes": ["a", "b"], "shape": [3], "dtype": "float32", "columns": columns}
    schema = data.Schema.from_json(stored)
    assert data.Schema.from_json(schema.to_json()) == schema
    with pytest.warns(DataWarning, match="median"):
        new = data.load_like(write("coat;mass\nshort;1.250\nlong;\n"), schema)
    assert new.inputs.tolist() == [[1250, 0, 1], [7, 1, 0]]


def test_numeric_tables_and_arrays_stand_in_for_each_other():
    frame, labels = pd.DataFrame({"a": [1.0, 2], "b": [3.0, 4]}), [0, 1]
    for trained, new in [(frame, frame.to_numpy()), (frame.to_numpy(), frame)]:
        schema = data.load((trained, labels)).train.schema
        assert data.load_like(new, schema).inputs.tolist() == [[1, 3], [2, 4]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,kind\n1,a\n2,b\n", "no column 'label'.*'kind'.*--label-column"),
        ("x,label\n1,Cat\n2,cat \n3,dog\n", "'Cat' and 'cat'"),
        ("x,x,label\n1,2,a\n3,4,b\n", "2 columns called 'x'"),
        ("id,x,label\n1,2,a\n1,4,b\n", "2 rows have the id '1'"),
        ("x,label\n1,a\n2,5,b\n3,b\n", "row 3 .* more cells than the header"),
        ("x,label\n" + "1,a\n2,b\n" * 3000 + "2,5,b\n", "over-long row|more cells"),
        ("id,label\n1,a\n2,b\n", "no feature columns"),
        ("x,label\n", "no rows"),
        ("", "no rows"),
        (bytes(range(256)), "not text in UTF-8"),
    ],
    ids=range(10),
)
def test_a_bad_table_gets_one_line(write, content, message):
    with pytest.raises(InputError, match=message) as error:
        data.load(write(content))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet"])
def test_a_damaged_file_is_named(write, name):
    with pytest.raises(InputError, match=f"cannot read .*{name}"):
        data.load(write(CLEAN, name))


def test_a_table_of_image_paths_names_missing_files(write, tmp_path):
    image_folder(tmp_path / "photos")
    text = "file,label\nphotos/dog/0.jpg,b\nphotos/gone.jpg,a\nphotos\\cat\\1.jpg,a\n"

    with pytest.warns(DataWarning, match=r"photos/gone.jpg \(no such file\)"):
        train = data.load(write(text), image_size=8).train

    assert train.ids.tolist() == [0, 2]
    assert colour_labels(train.inputs).tolist() == train.labels.tolist() == [1, 0]
    with pytest.raises(InputError, match="none of the 2 images"):
        data.load(write("file,label\na.jpg,a\nb.jpg,b\n"))


def test_file_names_beside_features_need_not_exist(write):
    train = data.load(write("id,x,y,label\na.jpg,1,2,a\nb.jpg,3,4,b\n")).train
    assert (train.ids.tolist(), train.inputs.tolist()) == (["a.jpg", "b.jpg"], [[1, 2], [3, 4]])


def test_commas_in_every_cell_do_not_become_the_separator(write):
    schema = data.load(write("a;b;label\n1,5;2,25;x\n3,5;1,25;y\n")).train.schema
    assert data.load_like(write("a;b\n1,5;2,25\n"), schema).inputs.tolist() == [[1.5, 2.25]]
    tagged = data.load(write("tags\tlabel\nred, big, old\tx\nred, wet, new\ty\n", "tags.tsv"))
    assert tagged.train.classes == ("x", "y")


@pytest.mark.parametrize(("seen", "new"), [("1.250,5", "2.300"), ("1,250.5", "2,300")])
def test_new_rows_keep_the_training_tables_decimal_mark(write, seen, new):
    schema = data.load(write(f"mass;label\n{seen};x\n990;y\n")).train.schema
    assert data.load_like(write(f"id;mass\n0;{new}\n"), schema).inputs.tolist() == [[2300]]


def test_a_twin_of_the_label_column_is_refused(write):
    with pytest.raises(InputError, match="label columns"):
        data.load(write("a,label,Label\n1,x,x\n2,y,y\n"))
