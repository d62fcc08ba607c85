"""Ordinary files that are easy to read wrongly without noticing."""

import csv
import gzip
import io
import json
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest

from jaxnoise import DataWarning, InputError, data

pytestmark = pytest.mark.filterwarnings("error::jaxnoise.DataWarning")

BODY = "x,1.5,0\ny,3,1\n" * 10


def own_labels(dataset):
    return [dataset.classes[label] for label in dataset.labels]


def first_column(dataset):
    return dataset.inputs[:, 0].tolist()


@pytest.fixture
def workbook(tmp_path):
    def workbook(*sheets, hidden=0):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for number, rows in enumerate(sheets):
            sheet = book.create_sheet(f"sheet{number}")
            sheet.sheet_state = "hidden" if number < hidden else "visible"
            for row in rows:
                sheet.append(row)
        book.active = hidden
        book.save(tmp_path / "table.xlsx")
        return tmp_path / "table.xlsx"

    return workbook


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_text_cell_does_not_decide_another_columns_decimal_mark(write, separator):
    text = 'x|picks|label\n1.250|"1,2"|a\n2.125|other|b\n3.500|other|a\n'.replace("|", separator)
    train = data.load(write(text)).train
    assert first_column(train) == [1.25, 2.125, 3.5]
    new = write('x|note\n1.250|"1,2"\n2.125|ok\n'.replace("|", separator))
    with pytest.raises(InputError, match="lacks 1 column"):
        data.load_like(new, train.schema)
    schema = data.load(write("x,label\n1,a\n2,b\n", "whole.csv")).train.schema
    assert first_column(data.load_like(new, schema)) == [1.25, 2.125]


@pytest.mark.parametrize(
    "text",
    ["x,picks,label\n" + '1.250,"1,2",a\n2.125,"2,3",b\n' * 10,
     "x;count;label\n" + "1.250;4;a\n2.125;5;b\n" * 10 + "1.250;1,2;a\n",
     "x;label\n" + "1.250;a\n2.125;b\n" * 10 + "1,2;a\n"],
    ids=["a column of lists", "a stray cell beside it", "a stray cell in it"],
)  # fmt: skip
def test_doubtful_commas_multiply_nothing_and_are_reported(write, text):
    with pytest.warns(DataWarning) as caught:
        train = data.load(write(text)).train
    assert first_column(train)[:2] == [1.25, 2.125]
    assert "1.250 in column 'x' is read as a decimal" in str(caught[0].message)


def test_training_outweighs_an_unused_column(write):
    schema = data.load(write("x;label\n1.5;a\n2.25;b\n")).train.schema
    with pytest.warns(DataWarning, match="could be either"):
        assert first_column(data.load_like(write("x;n\n1.250;1,2\n"), schema)) == [1.25]


def test_a_stored_number_has_no_decimal_mark_to_guess(write, workbook):
    rows = [["x", "y", "label"], [1.125, "0,5", "a"], [2.375, "1,5", "b"]]
    lines = "\n".join(json.dumps(dict(zip(rows[0], row, strict=True))) for row in rows[1:])
    for source in (workbook(rows), write(lines, "table.jsonl")):
        assert data.load(source).train.inputs.tolist() == [[1.125, 0.5], [2.375, 1.5]]


@pytest.mark.parametrize(
    "footer",
    ["Total,45,10", "TOTAL:,45,20", ",45,10", "Yhteensä,45,10", ",45,Total", "Grand total,45,",
     "Sum,45,10\nAverage,2.25,0.5", "\nTotal,44,7", "name,x,label", ",,Total"],
)  # fmt: skip
def test_a_row_that_sums_up_is_no_example(write, footer):
    with pytest.warns(DataWarning) as caught:
        train = data.load(write(f"name,x,label\n{BODY}{footer}\n")).train
    assert (len(train), train.classes, train.inputs.shape[1]) == (20, (0, 1), 3)
    assert "no example: row 20" in str(caught[-1].message)


def test_totals_may_stand_above_the_examples(write):
    rows = "".join(f"{n},{2 * n},{'ab'[n % 2]}\n" for n in range(1, 11))
    with pytest.warns(DataWarning, match=r"row 0 from 0 \(totals\)"):
        train = data.load(write(f"x,y,label\n55,110,Total\n{rows}")).train
    assert (train.classes, first_column(train)) == (("a", "b"), list(range(1, 11)))


@pytest.mark.parametrize("form", ["frame", "jsonl", "parquet"])
@pytest.mark.parametrize("classes", [(0, 1), ("cat", "dog")])
@pytest.mark.parametrize("name", ["Total", None])
def test_totals_are_no_example_in_a_table_with_typed_columns(tmp_path, form, classes, name):
    source = frame = pd.DataFrame({"name": [*"uv"] * 10, "x": [1.5, 3] * 10, "label": classes * 10})
    frame.loc[20] = frame.sum()
    frame.loc[20, "name"] = name or frame.loc[20, "name"]
    if form == "jsonl":
        frame.to_json(source := tmp_path / "t.jsonl", orient="records", lines=True)
    if form == "parquet":
        frame.to_parquet(source := tmp_path / "t.parquet", index=False)
    with pytest.warns(DataWarning, match="no example: row 20 from 0 .totals"):
        train = data.load(source).train
    assert (len(train), train.classes, train.inputs.shape[1]) == (20, classes, 3)


def test_a_dataframe_keeps_every_row_to_match_an_array_of_labels():
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 10], "y": [2, 2, 2, 2, 8]})
    assert len(data.load((frame, [0, 1, 0, 1, 0])).train) == 5


def test_the_labels_may_be_in_a_column_called_id(write):
    train = data.load(write("x,Id\n1,a\n2,b\n3,a\n"), label_column="Id").train
    assert (train.ids.tolist(), own_labels(train)) == ([0, 1, 2], list("aba"))


def test_subtotals_keep_the_other_rows_ids(write):
    with pytest.warns(DataWarning, match="row 20 .*, row 41 .*, row 42 .*totals"):
        text = "name,x,label\n" + f"{BODY}Subtotal,45,10\n" * 2 + "Total,90,20\n"
        train = data.load(write(text)).train
    assert train.ids.tolist() == [*range(20), *range(21, 41)]


def test_totals_get_no_prediction_and_need_no_id(write):
    schema = data.load(write("x,label\n1,a\n2,b\n")).train.schema
    with pytest.warns(DataWarning, match="totals"):
        new = data.load_like(write("id,name,x\n1,u,1\n2,v,2\n,Total,3\n"), schema)
    assert new.ids.tolist() == [1, 2]


def test_a_note_below_the_table_is_no_class(write):
    with pytest.warns(DataWarning, match="a note"):
        assert data.load(write("label,x\n0,1\n1,2\n0,4\nSource: us,\n")).train.classes == (0, 1)


@pytest.mark.parametrize(
    "text",
    [f"name,x,label\n{BODY}total,2,1\n", "x,label\n1,low\n5,high\n2,low\n3,average\n",
     "x,label\n1,0\n2,0\n3,1\n4,0\n10,1\n", "eclipse,x,label\n" + "total,1,a\npartial,2,b\n" * 3,
     "word,x,label\nhello,1,a\nbye,2,b\nhi,5,a\ntotal recall,7,c\n",
     "text,label\n" + "bad,0\n" * 4 + "total waste,0\ntotal joy,1\ngood,1\n",
     "id,text,label\n0,a,0\n1,b,1\n2,c,0\n3,total waste,0\n"],
)  # fmt: skip
def test_an_example_may_look_a_little_like_totals(write, text):
    assert len(data.load(write(text)).train) == text.count("\n") - 1


@pytest.mark.parametrize("cell", ["#N/A", "#DIV/0!", "#WERT!", "NULL", "?", "NA", "nan", "-"])
def test_placeholders_are_no_classes_among_numbers(write, cell):
    path = write(f"name,x,label\n{BODY}x,1,{cell}\n")
    with pytest.warns(DataWarning, match="1 row with no label: id 20") as caught:
        splits = data.load(path, test=path)
    assert (splits.train.classes, len(splits.test)) == ((0, 1), 20)
    assert repr(cell) in str(caught[0].message)
    with pytest.warns(DataWarning, match="no label for id 1"):
        assert data.load((np.eye(3), [0, 1, 0]), labels={0: 1, 1: cell}).train.classes == (0, 1)


def test_among_words_only_error_values_are_no_classes(write):
    path = write("x,label\n1,NA\n2,None\n3,NULL\n4,EU\n5,#REF!\n")
    for source in (path, pd.read_csv(path, keep_default_na=False)):
        with pytest.warns(DataWarning, match="no label: id 4"):
            assert data.load(source).train.classes == ("EU", "NA", "NULL", "None")


def test_the_first_visible_sheet_is_read_and_others_are_named(workbook):
    old, new = ([["x", "label"], [1, a], [2, b]] for a, b in ("ab", "cd"))
    assert data.load(workbook(old, [], new, hidden=1)).train.classes == ("c", "d")
    with pytest.warns(DataWarning, match="read the sheet 'sheet0' and left out 'sheet1'"):
        assert data.load(workbook(old, new)).train.classes == ("a", "b")
    with pytest.warns(DataWarning, match="read the sheet 'sheet1'"):
        assert data.load(workbook([["Our survey"], ["2024"]], new)).train.classes == ("c", "d")


@pytest.mark.parametrize("units", [",kg,", "(text),[kg],(class)"])
def test_a_row_of_units_is_no_example(write, units):
    with pytest.warns(DataWarning, match="row 0 from 0 .units"):
        assert data.load(write(f"name,x,label\n{units}\n{BODY}")).train.classes == (0, 1)


def test_a_first_row_of_data_is_not_taken_for_a_header(write):
    schema = data.load((np.eye(3), [0, 1, 0])).train.schema
    for text in ("1,2,3\n4,5,6\n", "1,1,3\n4,5,6\n", "0.5,-2,3e2\n"):
        with pytest.raises(InputError, match="header"):
            data.load_like(write(text), schema)
    assert len(data.load_like(write("0,1,2\n4,5,6\n"), schema)) == 1  # As pandas names columns.
    path = write("5.1,red,a\n4.9,red,b\n4.7,blue,a\n")
    for options in ({}, {"label_column": "a"}, {"labels": {0: "a", 1: "b"}}, {"labels": [*"aba"]}):
        with pytest.raises(InputError, match="seems to have no header"):
            data.load(path, **options)


def test_numbers_may_be_the_names_of_columns(write):
    schema = data.load(write("400,410,label\n1,2,a\n3,4,b\n")).train.schema
    assert data.load_like(write("410,400\n6,5\n"), schema).inputs.tolist() == [[5, 6]]


@pytest.mark.parametrize("blank", ["", ",", "  "])
def test_blank_rows_that_shift_the_ids_are_named(write, workbook, blank):
    schema = data.load(write("x,label\n1,a\n2,b\n")).train.schema
    for new in (write(f"x,y\n1,0\n{blank}\n2,0\n\n"), workbook([["x"], [1], [], [2]])):
        with pytest.warns(DataWarning, match=r"1 blank row \(row 3 of the file\)"):
            assert data.load_like(new, schema).ids.tolist() == [0, 1]


@pytest.mark.parametrize(
    "twin", ["very low.", "very low,", "'very low'", "very_low", "very\u200b low", "\uff56ery low"]
)
def test_labels_that_differ_in_punctuation_are_questioned(twin):
    with pytest.warns(DataWarning, match="differ only in punctuation.*'very low'"):
        data.load((np.eye(3), ["very low", "high", twin]))


def test_two_ways_to_store_an_accent_are_one_class():
    train = data.load((np.eye(3), ["caf\u00e9", "tea", "cafe\u0301"])).train
    assert own_labels(train) == ["caf\u00e9", "tea", "caf\u00e9"]


def test_signs_and_digits_tell_labels_apart():
    labels = ["C", "C++", "C#", "A-", "A", "1.5", "15", "-15", "?", "!", "1-5"]
    assert data.load((np.eye(11), labels)).train.num_classes == 11


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_excels_encodings_give_the_same_text(write, encoding):
    plain = f"{1:<70}\ttea\r\n" * 5000  # More than a detector reads by default.
    path = write(f"x\tlabel\r\n{plain}2\tcafé €\r\n".encode(encoding))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert data.load(path).train.classes == ("café €", "tea")
    assert ["Windows-1252" in str(w.message) for w in caught] == [True] * (encoding == "cp1252")


def test_joined_files_may_mix_line_endings_and_repeat_the_header(write):
    with pytest.warns(DataWarning, match="the header again"):
        train = data.load(write("x,label\r\n1,c\r\n2,d\r\ufeffx,label\n3,c\n4,d")).train
    assert (first_column(train), own_labels(train)) == ([1, 2, 3, 4], list("cdcd"))


def test_a_name_may_start_with_a_tilde(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("x,label\n1,a\n2,b\n3,b\n", "~t.csv"), write("id,label\n2,a\n", "~l.csv")
    assert own_labels(data.load("~t.csv", labels="~l.csv").train) == list("aba")
    with pytest.raises(InputError, match="no such file"):
        data.load("~gone.csv")


@pytest.mark.parametrize("rows", ['"open,a\nu,b\n"v",a\n', 'u,a\nv,"b'])
def test_an_unclosed_quote_swallows_no_rows(write, rows):
    with pytest.raises(InputError, match=r"line \d has an unclosed quote"):
        data.load(write("text,label\n" + rows))


def test_a_cell_may_be_a_long_text_with_quotes_and_lines(write):
    cell = 'He said "no",\nand; left. ' * 10_000 + "End"
    buffer = io.StringIO()
    csv.writer(buffer).writerows([["text", "label"], [cell, "a"], ["short", "b"]])
    assert data.load(write(buffer.getvalue())).train.cells([0])[1] == [[cell]]


def test_one_column_is_not_split(write):
    schema = data.load(write("x,label\n1,a\n2,b\n")).train.schema
    assert first_column(data.load_like(write("x\n1,5\n2,25\n"), schema)) == [1.5, 2.25]


def test_json_lines_may_differ_in_their_keys(write):
    text = '{"x": 1, "label": "c"}\r\n\n{"label": "d", "x": 2.5, "v": [1, 2]}\n'
    for path in (write(text, "t.jsonl"), write(gzip.compress(text.encode()), "t.jsonl.gz")):
        with pytest.warns(DataWarning, match="leave out 'v'"):
            train = data.load(path).train
        assert (first_column(train), own_labels(train)) == ([1, 2.5], ["c", "d"])
    for line in ('{"x": 3', "[3]"):
        with pytest.raises(InputError, match="line 4 is not a JSON object"):
            data.load(write(text + line, "t.jsonl"))


def test_label_studios_bookkeeping_is_no_feature(write):
    text = "annotation_id,annotator,id,label,lead_time,x\n5,1,0,a,0.5,7\n6,1,1,b,2.5,8\n"
    with pytest.warns(DataWarning, match="Label Studio.*annotation_id, annotator, lead_time"):
        assert data.load(write(text)).train.inputs.tolist() == [[7], [8]]


@pytest.mark.parametrize("seed", range(3))
def test_random_tables_give_back_the_numbers_that_were_written(write, seed):
    warnings.simplefilter("ignore", DataWarning)
    rng = np.random.default_rng(seed)
    words = ["1,2", "1.2", "3,4,5", "other", "très bien", "a;b", 'say "hi"', "x|y", "1.234,5 ok"]
    for _ in range(50):
        rows, width = int(rng.integers(30, 60)), int(rng.integers(1, 4))
        digits, mark = rng.choice([0, 1, 2, 3, 3, 3], width), rng.choice([".", ","])
        # From 1 to 999 with three decimals, no cell shows what its mark means.
        numbers = rng.uniform(1, rng.choice([999, 999, 10**5], width), (rows, width))
        cells = [[f"{x:.{n}f}" for x, n in zip(row, digits, strict=True)] for row in numbers]
        expected = np.array(cells, float)
        # A separator of thousands can be known only where decimals stand beside it.
        forms = [f",.{n}f" if n and rng.random() < 0.3 else f".{n}f" for n in digits]
        marks = str.maketrans(".,", ".," if mark == "." else ",.")
        cells = [[format(x, f).translate(marks) for x, f in zip(row, forms, strict=True)]
                 for row in expected]  # fmt: skip
        stray = int(rng.integers(rows)), int(rng.integers(width))
        cells[stray[0]][stray[1]] = rng.choice(["n/a", "about 3", "3,4,5", ""])
        expected[stray] = np.median(np.delete(expected[:, stray[1]], stray[0]))
        notes = np.resize(rng.permutation(words), rows)
        buffer = io.StringIO()
        separator, ending = rng.choice([",", ";", "\t", "|"]), rng.choice(["\n", "\r\n"])
        csv.writer(buffer, delimiter=separator, lineterminator=ending).writerows(
            [[*"abc"[:width], "note", "label"]]
            + [[*row, notes[i], "éè"[i % 2]] for i, row in enumerate(cells)]
        )
        path = write(buffer.getvalue().encode(rng.choice(["utf-8-sig", "utf-16", "cp1252"])))

        train = data.load(path).train

        assert own_labels(train)[:2] == ["é", "è"]
        for read in (train, data.load_like(path, train.schema)):
            np.testing.assert_allclose(read.inputs[:, :width], expected, rtol=1e-6)
