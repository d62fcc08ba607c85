"""Each kind of column in a table, but for text."""

import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from jaxnoise import InputError, data
from jaxnoise.features._internal import blocks, cautions, encode, encode_like
from tests.features.encoding import accuracy, encoded, encoded_like, kinds, told


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def incomes(rng):
    """Two classes whose means lie four deviations apart, so 97.7% can be told right."""
    label = np.arange(600) % 2
    income = (40_000 + 20_000 * label + 5000 * rng.normal(size=600)).round()
    return {"income": income, "age": rng.uniform(20, 70, 600).round(), "label": label}


def test_ordinary_numbers_get_unit_spread_without_a_word(incomes):
    train, said = encoded(incomes)
    assert said == "" and cautions(train.schema) == []
    np.testing.assert_allclose(train.inputs.std(0), 1, atol=0.05)


@pytest.mark.parametrize("cell", [9_999_999, 612_340, -999_999, 1e30])
def test_a_mistyped_cell_is_named_and_harmless(incomes, cell):
    incomes["income"][17] = cell
    train, said = encoded(incomes)
    assert "'income' (id 17" in said and "'income' (id 17" in cautions(train.schema)[0]
    assert accuracy(train) > 0.96 and np.abs(train.inputs).max() < 6


@pytest.mark.parametrize("placeholder", [-999, 999, 365_243])
def test_a_frequent_placeholder_is_an_empty_cell(incomes, placeholder):
    unknown = np.arange(600) % 3 == 0
    empty, _ = encoded(incomes | {"age": np.where(unknown, np.nan, incomes["age"])})
    train, said = encoded(incomes | {"age": np.where(unknown, placeholder, incomes["age"])})
    np.testing.assert_array_equal(train.inputs, empty.inputs)
    np.testing.assert_array_equal(train.inputs[:, -1], unknown)
    assert "placeholders" in said and str(placeholder) in said


@pytest.mark.parametrize(
    "values",
    [[199, 499, 999, 1499], [0, 0, 0, 1], [10, 11, 50], [0, 1950, 1980, 2001], [97, 98, 99]],
)
def test_lawful_values_are_left_apart(values):
    train, said = encoded({"x": values * 20})
    assert said == "" and len(np.unique(train.inputs)) == len(set(values))


def test_numbers_among_many_words_for_no_value_are_numbers(incomes):
    cells = np.where(np.arange(600) % 3, incomes["income"].astype(str), "refused")
    train, said = encoded(incomes | {"income": cells})
    assert kinds(train)["income"] == "number" and "refused" in said


def test_a_heavy_tail_does_not_hide_the_small_amounts(rng):
    size = rng.normal(size=1000)
    train, _ = encoded({"amount": np.exp(5 + 3 * size), "label": size > -0.5})
    assert accuracy(train) > 0.97


def test_values_far_outside_the_training_sets_are_named(incomes):
    train, _ = encoded(incomes)
    _, said = encoded_like({"age": [19, 75], "income": [20_000, 85_000]}, train)
    assert said == ""
    inputs, said = encoded_like({"age": [30, 400, -999], "income": [5e4] * 3}, train)
    assert "far outside" in said and "'age' (id 1: 400)" in said and "(id 2: -999)" in said
    assert inputs[1, 1] > inputs[0, 1] and inputs[2, 1] == 0


def test_the_decimal_mark_of_the_training_set_holds():
    train, _ = encoded({"kg": ["0,5", "1,25", "2,125", "3,75"] * 5})
    np.testing.assert_array_equal(encoded_like({"kg": ["2,125"]}, train)[0], train.inputs[2:3])


def test_categories_ignore_letter_case_and_name_new_values():
    train, _ = encoded({"plan": ["Basic", "pro ", "PRO", ""] * 10, "paid": [True, False] * 20})
    np.testing.assert_array_equal(train.inputs[:4, :2], [[1, 0], [0, 1], [0, 1], [0, 0]])
    inputs, said = encoded_like({"PAID": ["true"], "plan": ["gold"]}, train)
    np.testing.assert_array_equal(inputs, [[0, 0, 0, 1]])
    assert "'gold'" in said


@pytest.mark.parametrize("header", ["customer_id", "CustomerID", "Account No.", "patient"])
def test_a_numbered_customer_is_left_out(rng, header):
    train, said = encoded({header: rng.integers(1000, 1250, 1000), "a": rng.normal(size=1000)})
    assert kinds(train) == {"a": "number"} and header in said and "identifier" in said
    assert encoded_like({"a": [0.5]}, train)[1] == ""


def test_what_only_resembles_an_identifier_is_kept(rng):
    table = {
        "shop_id": rng.integers(1, 6, 200),
        "zip code": rng.choice([10115, 80331, 20095], 200),
        "page number": rng.integers(1, 300, 200),
        "paid": rng.integers(1000, 9000, 200),
        "index": rng.normal(size=200),
        "mail": [f"user{i}@example.org" for i in range(200)],
        "ref": [f"{i:04}-DDOOR" for i in range(200)],
        "Unnamed: 0": range(200),
    }
    train, said = encoded(table)
    assert kinds(train) == {
        "shop_id": "category",
        "zip code": "category",
        "page number": "number",
        "paid": "number",
        "index": "number",
    }
    assert "'mail', 'ref', 'Unnamed: 0'" in said


def test_a_table_of_identifiers_alone_is_refused():
    with pytest.raises(InputError, match=r"no feature columns.*'customer_id'"):
        encoded({"customer_id": range(100)})


@pytest.mark.parametrize(
    "column",
    [
        lambda label, rng: np.array(["B1", "B7", "C2"])[label],
        lambda label, rng: [f"code {10 * k + rng.integers(10)}" for k in label],
        lambda label, rng: 100 * label + rng.uniform(0, 50, len(label)),
    ],
)
def test_a_column_that_gives_right_labels_away_is_named_and_kept(rng, column):
    label = np.sort(rng.integers(3, size=300))  # Sorted, which must not make "shop" look guilty.
    table = {"billing": column(label, rng), "shop": rng.choice(["a", "b"], 300)}
    table["strong"] = label + 0.3 * rng.normal(size=300)
    train, said = encoded(table | {"label": label})
    assert "given away by 'billing'," in said
    shuffled, said = encoded(table | {"label": rng.permutation(label)})
    assert said == ""
    np.testing.assert_array_equal(train.inputs, shuffled.inputs)


@pytest.fixture
def times(rng):
    minutes = pd.to_timedelta(rng.integers(3 * 365 * 24 * 60, size=600), "min")
    return pd.Timestamp("2021-01-01") + minutes


@pytest.mark.parametrize(
    "label",
    [
        lambda t: t.day_of_week >= 5,
        lambda t: t.month.isin([12, 1, 2]),
        lambda t: (t.hour >= 22) | (t.hour < 6),
        lambda t: t > "2022-08-01",
    ],
    ids=["weekend", "winter", "night", "late"],
)
def test_dates_show_their_cycles_and_their_trend(times, label):
    train, _ = encoded({"at": times[:400], "label": label(times[:400])})
    assert accuracy(train, encoded_like({"at": times[400:]}, train)[0], label(times[400:])) > 0.93


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%A, %B %d, %Y"],
)
def test_a_date_is_the_same_however_it_is_written(times, form):
    train, said = encoded({"on": times.strftime(form)})
    assert said == "" and kinds(train) == {"on": "date"}
    np.testing.assert_array_equal(train.inputs, encoded({"on": times.normalize()})[0].inputs)


@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M:%S+02:00", "%m/%d/%Y %I:%M %p"])
def test_a_time_is_the_same_however_it_is_written(times, form):
    train, _ = encoded({"at": times.strftime(form)})
    np.testing.assert_array_equal(train.inputs, encoded({"at": times})[0].inputs)


def test_the_order_of_day_and_month_is_learnt_or_doubted_aloud():
    _, said = encoded({"on": ["03/04/2024", "05/06/2024"] * 5})
    assert "03/04/2024 is read with the month first" in said
    train, said = encoded({"on": ["03/04/2024", "25/06/2024"] * 5})
    inputs, said_later = encoded_like({"on": ["03/04/2024", "2024-04-03"]}, train)
    np.testing.assert_array_equal(inputs, train.inputs[[0, 0]])
    assert said == said_later == ""
    assert "another order" in encoded_like({"on": ["04/25/2024"]}, train)[1]


def test_dates_that_mean_never_and_versions_are_no_dates(times):
    days = [*times.strftime("%Y-%m-%d")[:80], *["9999-12-31"] * 20]
    train, said = encoded({"until": days, "version": ["1.2.10", "1.3.11"] * 50})
    assert kinds(train) == {"until": "date", "version": "category"} and "9999-12-31" in said
    assert train.inputs[:80, 0].std() > 0.9


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_list_column_is_one_embedding(rng, tmp_path, suffix):
    vectors = rng.normal(size=(100, 32)) * np.linspace(0.01, 0.1, 32)
    frame = pd.DataFrame({"vector": [None, *vectors[1:].tolist()], "n": rng.normal(size=100)})
    frame["label"] = np.arange(100) % 2
    path = tmp_path / f"table.{suffix}"
    if suffix == "csv":
        frame.to_csv(path, index=False)
    else:
        frame.to_parquet(path)
    train, said = encoded(path)
    assert blocks(train)[0] == ("vector", "embedding", slice(0, 32))
    assert "'vector' (id 0)" in said
    ratios = train.inputs[1:, :32] / vectors[1:]
    np.testing.assert_allclose(ratios, ratios[0, 0], rtol=1e-5)
    assert train.inputs[1:, :32].var(0).sum() == pytest.approx(16, rel=0.01)
    with pytest.raises(InputError, match="lists of 32 numbers"):
        encoded_like({"vector": [[1.0, 2.0]], "n": [0]}, train)


def test_encoding_twice_changes_nothing(incomes):
    train, _ = encoded(incomes)
    loaded = data.load(pd.DataFrame(incomes)).train
    for source in (train, loaded, pd.DataFrame(incomes)):
        once = encode_like(data.load_like(source, train.schema, labelled=True), train.schema)
        np.testing.assert_array_equal(once.inputs, train.inputs)
        assert encode_like(once, train.schema) is once and once.schema == train.schema
    assert encode(train) is train


def test_inputs_that_the_user_has_replaced_are_kept(incomes):
    own = dataclasses.replace(data.load(pd.DataFrame(incomes)).train, inputs=np.eye(600, 7))
    assert encode(own).inputs is own.inputs


def test_stored_rules_keep_their_meaning():
    """Runs on disk hold rules like these. The expected values are worked out by hand."""
    span = {"low": 0, "median": 4, "high": 10, "scale": 2}
    columns = [
        {"kind": "number", "name": "a", **span, "marks_empty": True},
        {"kind": "number", "name": "b", **span, "log_from": 0, "log_above": 3},
        {"kind": "category", "name": "c", "values": ["x", "y"]},
        {"kind": "date", "name": "d", **span, "cycles": ["weekday", "hour"], "day_first": True},
        {"kind": "list", "name": "e", "length": 2, "scale": 0.5, "largest": 1},
    ]
    schema = data.Schema((0, 1), (0,), "float32", columns=(), encoding={"columns": columns})
    row = {"a": [10], "b": [0], "c": ["Y"], "d": ["05/01/1970 06:00"], "e": [[1, -1]]}
    inputs = encode_like(data.load_like(pd.DataFrame(row), schema), schema).inputs
    root = np.sqrt(0.5)
    expected = [
        *[3 * np.arcsinh(1), 0],
        3 * np.arcsinh(-5 * np.log(3) / 6),  # The arcsinh of 4/3 is log 3.
        *[0, 1],
        *[3 * np.arcsinh(0.25 / 6), 0, 0, 0, 0, 1, 0, 0, root, 0, 0, -root],
        *[2, -2],
    ]
    np.testing.assert_allclose(inputs, [expected], atol=1e-6)
    later = dataclasses.replace(schema, encoding={"columns": [{"kind": "sound", "name": "a"}]})
    with pytest.raises(InputError, match="upgrade jaxnoise"):
        encode_like(data.load_like(pd.DataFrame(row), later), later)


CELLS = st.one_of(
    st.sampled_from(["", "n/a", "-999", "0", "1e38", "1e-40", "1,5", "0001-01-01", "31/02/24"]),
    st.sampled_from(["03/04/2024", "23:59", "[]", "[1, 2]", "[nan, 1e39]", "20240131", "٣"]),
    st.floats().map(str),
    st.text(max_size=8),
)
COLUMNS = st.lists(CELLS, min_size=1, max_size=4).map(lambda cells: (cells * 24)[:24])


@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(["x", "user_id", "no", "text", ""]), COLUMNS, COLUMNS)
@example("x", ["[nan, 1e39]"] * 24, [""] * 24)
def test_any_cells_give_finite_inputs_or_one_line(header, old, new):
    try:
        train, said = encoded({header: old, "other": range(24)}, "none")
        inputs, said_later = encoded_like({header: new, "other": range(24)}, train)
    except InputError as error:
        assert "\n" not in str(error)
        return
    assert np.isfinite(train.inputs).all() and np.isfinite(inputs).all()
    assert "encountered in" not in said + said_later  # NumPy's own warnings.
    assert inputs.shape == train.inputs.shape
    json.dumps(train.schema.encoding, allow_nan=False)
    np.testing.assert_array_equal(told(encode_like, train, train.schema)[0].inputs, train.inputs)
