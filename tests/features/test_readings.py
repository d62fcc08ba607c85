"""What the labels decide about a table's columns: which stay, how they are read, and the groups."""

import numpy as np
import pandas as pd
import pytest

from jaxnoise import data
from jaxnoise.data._internal import read_splits
from jaxnoise.features._internal import blocks, cautions, encode
from jaxnoise.training._inputs import encoded_as
from jaxnoise.training._internal import ask, complete
from tests.features.encoding import accuracy, encoded, encoded_like, kinds, told

ROWS = 400
TEAMS = np.array(["billing", "delivery", "login"])
WORDS = np.array(
    [["invoice", "charge", "fee"], ["parcel", "courier", "van"], ["password", "pin", "code"]]
)


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def measured(rng, wrong, apart):
    """A table of three classes with centres on the axes, the true classes, and the labels."""
    true = rng.integers(3, size=ROWS)
    label = (true + (rng.random(ROWS) < wrong) * rng.integers(1, 3, ROWS)) % 3
    sizes = (rng.normal(size=(ROWS, 4)) + apart * np.eye(3, 4)[true]).round(2)
    return pd.DataFrame(sizes).add_prefix("size").assign(label=TEAMS[label]), true, label


def encoded_with(table, **options):
    return told(lambda: encode(read_splits(table, **options).train, "none", progress=False))


def sentences(classes, rng):
    return [
        f"please see to the {rng.choice(WORDS[k])} of order {rng.integers(999)}" for k in classes
    ]


RENAMED = lambda k, rng: np.array(["north", "east", "west"])[k]  # noqa: E731
ROW_NUMBER = lambda k, rng: np.argsort(np.argsort(k, kind="stable"))  # noqa: E731
CODES = lambda k, rng: [f"code {10 * one + rng.integers(8)}" for one in k]  # noqa: E731
AMOUNT = lambda k, rng: (10 * k + rng.normal(size=len(k))).round(2)  # noqa: E731


@pytest.mark.parametrize(
    ("make", "apart"),
    [
        *((make, 4) for make in (RENAMED, ROW_NUMBER, CODES, AMOUNT, sentences)),
        *((make, 1) for make in (RENAMED, ROW_NUMBER)),  # Their form gives these away.
    ],
)
def test_a_column_made_from_the_label_is_left_out(rng, make, apart):
    table, _, label = measured(rng, 0.15, apart)
    train, said = encoded_with(table.assign(extra=make(label, rng)))
    assert list(kinds(train)) == list(table)[:4]
    assert "made from the label" in said and "'extra'" in cautions(train.schema)[0]
    np.testing.assert_array_equal(encoded_like(table, train)[0], train.inputs)


@pytest.mark.parametrize(
    ("wrong", "apart"), [(0.15, 4), (0.03, 4), (0.15, 1), (0, 4), (0, 2), (0, 0)]
)
@pytest.mark.parametrize("make", [RENAMED, CODES, AMOUNT, sentences])
def test_a_column_that_follows_the_true_class_stays(rng, make, wrong, apart):
    table, true, _ = measured(rng, wrong, apart)
    assert "extra" in kinds(encoded_with(table.assign(extra=make(true, rng)))[0])


@pytest.mark.parametrize("apart", [1, 2])
@pytest.mark.parametrize("make", [CODES, AMOUNT, sentences])
def test_a_perfect_column_stays_beside_weaker_ones(rng, make, apart):
    table, true, _ = measured(rng, 0, apart)
    table["hint"] = RENAMED(np.where(rng.random(ROWS) < 0.2, rng.integers(3, size=ROWS), true), rng)
    assert "extra" in kinds(encoded_with(table.assign(extra=make(true, rng)))[0])


def test_an_explanation_is_left_out_even_if_the_labels_hardly_follow_the_text(rng):
    true = rng.integers(3, size=ROWS)
    label = np.where(rng.random(ROWS) < 0.5, rng.integers(3, size=ROWS), true)
    why = [f"It is about {TEAMS[k]}, as word {i} shows." for i, k in enumerate(label)]
    table = pd.DataFrame({"text": sentences(true, rng), "why": why, "label": TEAMS[label]})
    assert list(kinds(encoded_with(table)[0])) == ["text"]
    assert list(kinds(encoded_with(table, keep_columns=["Why"])[0])) == ["text", "why"]


@pytest.mark.parametrize("option", ["labels", "trusted"])
def test_a_review_does_not_let_a_made_column_back_in(rng, option):
    table, true, label = measured(rng, 0.15, 4)
    mended = {option: dict(enumerate(TEAMS[true]))}
    assert "extra" not in kinds(encoded_with(table.assign(extra=CODES(label, rng)), **mended)[0])
    assert "extra" in kinds(encoded_with(table.assign(extra=CODES(true, rng)), **mended)[0])


def test_a_second_labeller_is_no_feature_but_a_flag_is(rng):
    table, true, label = measured(rng, 0.2, 2)
    table["second"] = np.where(rng.random(ROWS) < 0.3, "", TEAMS[true])
    train, said = encoded_with(table)
    assert "second" not in kinds(train) and "give --label-column for each labeller" in said
    assert "second" in kinds(encoded_with(table, keep_columns="second")[0])
    assert "another labeller's labels" in told(data.load, table)[1]

    flags = {"smoker": 1 * (true == 0), "gpt_label": 1 * (true == 0), "label": 1 * (label == 0)}
    assert list(kinds(encoded(flags)[0])) == ["smoker"]


def test_a_kept_identifier_is_a_feature():
    table = pd.DataFrame({"order_id": range(60), "ref": [f"K{i}" for i in range(60)], "label": 0})
    table.loc[::2, "label"] = 1
    train, _ = encoded_with(table, keep_columns=["order_id", "ref"])
    assert kinds(train) == {"order_id": "number", "ref": "ngrams"}


@pytest.mark.parametrize(
    ("header", "values", "is_grouped"),
    [
        ("patient_id", 80, True),
        ("patient_id", 20, True),
        ("ref", 220, True),
        ("shop_id", 20, False),
        ("zip", 220, False),
        ("patient_id", ROWS, False),
    ],
)
def test_rows_with_one_identifier_are_a_group(header, values, is_grouped):
    table = measured(np.random.default_rng(0), 0, 2)[0]
    table[header] = [f"P{row % values:04}" for row in range(ROWS)]
    train, said = encoded_with(table)
    assert ("held out together" in said) == is_grouped
    if is_grouped:
        assert train.groups.tolist() == (np.arange(ROWS) % values).tolist()
        assert header not in kinds(train)
    else:
        assert train.groups is None
    assert encoded_with(table, keep_columns=header)[0].groups is None


def test_an_identifier_of_the_class_makes_no_groups():
    label = np.arange(ROWS) % 50
    assert encoded({"x": label / 7, "species_id": label, "label": label})[0].groups is None


def test_whole_numbers_are_categories_only_if_their_order_says_less(rng):
    codes, shop = rng.choice(9000, 30, replace=False), rng.integers(30, size=ROWS)
    age = rng.integers(20, 60, ROWS)
    for label, expected in [(shop % 3, ["mcc"]), (abs(age - 40) < 10, []), (age > 30, [])]:
        train, _ = encoded({"mcc": codes[shop], "age": age, "label": label})
        assert [block.name for block in blocks(train) if block.kind == "category"] == expected
        assert not expected or accuracy(train) > 0.95


def test_two_texts_are_compared_if_the_label_is_about_both(rng):
    topics = ["".join(rng.choice(list("abcdefgh"), 8)) for _ in range(300)]
    first, same = rng.integers(300, size=ROWS), rng.integers(2, size=ROWS)
    second = np.where(same, first, rng.integers(300, size=ROWS))
    table = pd.DataFrame({"a": [f"what is a {topics[k]}" for k in first], "label": same})
    table["b"] = [f"explain {topics[k]} to me" for k in second]
    train, _ = encoded(table[:300], "none")
    assert accuracy(train, encoded_like(table[300:], train)[0], same[300:]) > 0.9

    train, _ = encoded(table.assign(label=rng.permutation(same)), "none")
    assert [block.kind for block in blocks(train)] == ["ngrams", "ngrams"]


def test_a_run_keeps_its_groups_and_an_older_one_gets_none():
    table = measured(np.random.default_rng(0), 0, 2)[0].assign(patient_id=np.arange(ROWS) // 4)
    spec = told(lambda: complete(ask(table, model="mlp", progress=False)))[0]
    assert spec.train.groups.tolist() == table.patient_id.tolist()
    assert spec.provenance["data"]["groups"] is None  # Only the user's own groups identify a run.

    stored = spec.train.schema.to_json()
    resumed = encoded_as(spec.read.train, data.Schema.from_json(stored), spec.request)
    assert resumed.groups.tolist() == table.patient_id.tolist()
    del stored["grouped_by"]
    assert encoded_as(spec.read.train, data.Schema.from_json(stored), spec.request).groups is None
