"""Saving, loading and merging decisions, and carrying on from them, in a real browser."""

import dataclasses
import hashlib
import json

import numpy as np
import pandas as pd
import pytest

import jaxnoise
from jaxnoise import data
from tests.reports.browsers import wait_for
from tests.reports.examples import AWKWARD, findings_for, vectors
from tests.reports.reviewing import labels_of, rows_of, run_command

pytestmark = pytest.mark.slow


def test_two_reviewers_files_are_merged(review):
    review.open()
    review.type("akx")
    theirs = review.save().rename(review.folder / "theirs.csv")
    review.forget()
    review.type("aa")
    review.on_card(3, "keep")

    assert "disagrees on 1" in review.load(theirs)

    assert review.states()[:5] == ["accept", "accept", "remove", "keep", "open"]
    review.reload()
    review.view("disputed")
    assert review.ids() == ["1"] and "The other file: “1”" in review.text(".outcome")
    review.decide_many()
    assert review.saved() == {"0": "1 fix", "1": "1 keep", "2": "2 remove", "3": "0 keep"}


def test_decisions_find_their_rows_after_the_table_was_sorted_and_added_to(review):
    table = pd.DataFrame({"x": [0, 0, *range(2, 20)], "label": list("ab" * 10)})
    review.show(data.load(table).train)
    review.type("xakx")
    file = review.save()
    assert [row["fingerprint"] for row in rows_of(file)] == [
        *data.load(table).train.fingerprints()[:4]
    ]

    changed = pd.concat([pd.DataFrame({"x": [99], "label": ["a"]}), table.drop(2)[::-1]])
    review.show(data.load(changed.reset_index(drop=True)).train)

    # Of the two copies, the labels tell which was removed. Which was fixed is then no guess.
    assert "Left out 1 line" in review.load(file)
    assert review.saved() == {"19": "a remove", "18": "a fix", "17": "b remove"}


def test_older_files_load_unless_they_show_that_the_table_has_changed(review):
    review.open()
    texts = {
        "excel.csv": "\ufeffID;Label;Decision;Spot_check\r\n0;1,0;fix;FALSE\r\n1;1;Remove;\r\n",
        "release-1.csv": "id,label\n2,1\n3,0\n4,cat\n",
        "other.csv": "a,b\n1,2\n",
        "moved.csv": "id,label,decision,spot_check\n5,0,fix,false\n6,1,keep,false\n",
        "larger.csv": "id,label,decision,spot_check\n5,0,fix,false\n999,1,fix,false\n",
    }
    said = []
    for name, text in texts.items():
        (review.folder / name).write_bytes(text.encode())
        said.append(review.load(review.folder / name))

    assert review.states()[:7] == ["accept", "remove", "edit"] + ["open"] * 4
    assert "no fingerprints" in said[0] and "Left out 1 line" in said[1]
    assert "needs the columns id and label" in said[2]
    assert "the data has changed" in said[3] and "other data" in said[4]


@pytest.mark.parametrize("is_new_batch", [False, True])
def test_the_commands_of_a_real_audit_run_and_its_second_round_does_not_ask_again(
    review, tmp_path, monkeypatch, is_new_batch
):
    monkeypatch.chdir(tmp_path)
    truth = np.arange(120) % 3
    for seed, name in enumerate(["old.csv", "my table.csv"]):
        inputs = 8 * np.eye(3)[truth] + np.random.default_rng(seed).normal(size=(120, 3))
        table = pd.DataFrame(inputs).add_prefix("x").assign(kind=truth, memo=truth)
        table.loc[[10, 20, 30], "kind"] = [2, 0, 1]
        table.to_csv(name, index=False)
    options = ["--label-column", "kind", "--ignore-column", "memo", "--epochs", "8"]
    if is_new_batch:
        run_command(["jaxnoise", "audit", "old.csv", *options, "--out", "old"])
    options = ["--using", "old"] if is_new_batch else [*options, "--no-train"]
    run_command(["jaxnoise", "audit", "my table.csv", *options, "--out", "first"])
    review.open(tmp_path / "first" / "report.html")
    fixed, removed, left = suspects = review.ids()[:3]
    assert sorted(suspects) == ["10", "20", "30"]
    review.type("ax")
    review.save()

    run_command(review.command("clean"))
    run_command(review.command("audit") + ["--no-train"] * (not is_new_batch))

    expected = table["kind"].copy()
    expected[int(fixed)] = truth[int(fixed)]
    expected = list(expected.drop(int(removed)))
    assert list(pd.read_csv("my table-cleaned.csv")["kind"]) == expected
    if not is_new_batch:
        run_command(review.command("train"))
        retrained = jaxnoise.load_run("retrained")
        assert list(retrained.labels) == expected and len(retrained.history) == 8
        assert list(retrained.schema.columns) == ["x0", "x1", "x2"]
    review.open(tmp_path / "audit-again" / "report.html")
    assert review.ids()[0] == left and not {fixed, removed} & set(review.ids())
    review.view("decided")
    assert (review.ids(), review.states()) == ([removed, fixed], ["remove", "edit"])


def test_a_page_of_some_examples_keeps_the_decisions_on_the_others(review, monkeypatch):
    monkeypatch.setattr("jaxnoise.reports._audit.MAX_EXAMPLES", 10)
    dataset = vectors(3000)
    findings = findings_for(dataset)
    review.show(dataset, findings)
    review.type("ax")

    review.show(
        dataset, dataclasses.replace(findings_for(dataset, 0, 0), score=findings.score[::-1])
    )

    assert "0" not in review.ids()
    first = review.save()
    assert labels_of(data.load(dataset, labels=first).train)[:2] == [1, 2]
    review.forget()
    assert "2 new decisions" in review.load(first)


def test_decisions_stored_by_earlier_releases_are_taken_over(review):
    dataset = vectors()
    described = json.dumps([dataset.fingerprint(), [0, 1, 2]]).encode()
    key = "jaxnoise:" + hashlib.sha256(described + dataset.labels.tobytes()).hexdigest()[:32]
    second = [["1", None], ["3", {"kind": "remove", "label": "0", "spot": True}]]
    stored = {key: "[[0,1],[1,1],[2,1],[59,2]]", f"{key}:decisions": json.dumps(second)}
    review.open()

    review.run("stored => Object.assign(localStorage, stored) && 0", stored)
    review.reload()
    review.on_card(2, "clear")
    review.reload()

    assert review.saved() == {"0": "1 fix", "3": "0 remove spot", "59": "2 keep"}


def test_a_change_made_in_bulk_stays_a_guess_until_somebody_checks_it(review):
    dataset = vectors()
    review.show(dataset, findings_for(dataset, likely=60, review=0))
    review.decide_many()
    review.view("spot")
    first, skipped, second, later = map(int, review.ids()[:4])
    assert "Suggested" not in review.text("#gallery")

    review.press("a", "ArrowRight", "k")

    expected = {str(row): f"{(row + 1) % 3} guess" for row in range(60)} | {
        str(first): f"{(first + 1) % 3} fix spot",
        str(skipped): f"{(skipped + 1) % 3} guess spot",
        str(second): f"{second % 3} keep spot",
    }
    assert review.saved() == expected
    file = review.save()
    for option in ("labels", "trusted"):  # Another round, at another computer.
        again = data.load(dataset, **{option: file}).train
        findings = dataclasses.replace(findings_for(again, 0, 0), check_next=np.array([later]))
        review.show(again, findings)
        review.forget()
        assert review.saved() == expected
    review.view("next")
    review.type("a")
    expected[str(later)] = f"{(later + 1) % 3} fix"
    assert review.saved() == expected

    theirs = f"id,label,decision,spot_check\n{skipped},{skipped % 3},keep,true\n"
    file.write_text(theirs + f"{first},{(first + 2) % 3},guess,false\n")
    assert "2 changes made in bulk gave way" in review.load(file)
    assert review.saved() == expected | {str(skipped): f"{skipped % 3} keep spot"}


def test_a_column_of_labels_never_turns_into_a_feature(review):
    table = pd.DataFrame({"x": range(20), "label": [0, 1] * 10, "two": [0] * 10 + [1] * 10})
    review.show(data.load(table, labels="two").train)
    review.type("a")

    fixed = data.load(table, labels=(file := review.save())).train

    assert labels_of(fixed) == [1, *table["two"][1:]]
    assert list(fixed.schema.columns) == ["x"]
    review.show(data.load(table).train)
    assert "another column" in review.load(file)


def test_a_second_tab_does_not_overwrite_the_first(review):
    review.open()
    with review.browser.page.context.new_page() as other:
        other.goto(review.usual_page.as_uri())
        other.keyboard.type("a")
        wait_for(lambda: review.text("#progress") == "1 changed, 0 kept, 0 removed")

    review.type("kk")  # The first only leaves the card that the other tab decided.
    review.reload()

    assert review.states()[:3] == ["accept", "keep", "open"]


def test_a_full_store_is_announced_and_the_csv_still_saves(review):
    review.open()
    review.run("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")

    review.type("a")

    assert review.sees("#unsaved") and review.saved() == {"0": "1 fix"}


def test_awkward_names_stay_text_and_survive_the_csv(review):
    table = pd.DataFrame({"id": AWKWARD, "<b>x": range(8), "label": AWKWARD})
    table.to_csv(source := review.folder / "table.csv", index=False)
    dataset = data.load(source).train
    findings = findings_for(dataset, likely=8, review=0)
    review.show(dataset, findings)

    assert review.ids() == review.texts(".card .given dd") == AWKWARD
    assert not review.texts("#gallery dl b, .id b, #heat b, #filters b, #pairs span b")

    review.decide_many()
    saved = review.save()

    assert labels_of(data.load(source, labels=saved).train) == list(findings.suggested)
    cells = {cell for row in rows_of(saved) for cell in row.values()}
    assert {cell for cell in cells if cell[0] in "=+-@"} == {"-1"}
    review.type("u")
    assert "8 new decisions" in review.load(saved)
    assert review.states() == ["accept"] * 8


@pytest.mark.parametrize("classes", [(-1, 0, 7), (0.5, 1.5), (False, True)])
def test_other_kinds_of_label_survive_the_csv(review, classes):
    source = (np.eye(6), np.resize(classes, 6))
    dataset = data.load(source).train
    findings = findings_for(dataset, likely=4, review=0)
    review.show(dataset, findings)

    review.decide_many()

    assert labels_of(data.load(source, labels=review.save()).train) == list(findings.suggested)


def test_the_csv_repeats_labels_that_were_replaced_before_the_audit(review):
    source = vectors()
    audited = source.labels.copy()
    audited[[0, 40]] = [1, 2]
    review.show(dataclasses.replace(source, labels=audited, true_labels=source.labels))

    review.type("a")

    assert review.saved() == {"0": "2 fix", "40": "2 "}
