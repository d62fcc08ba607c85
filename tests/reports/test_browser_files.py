"""Saving, loading and merging decisions, and training on them, in a real browser."""

import csv
import dataclasses
import hashlib
import json
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import jaxnoise
from jaxnoise import data, reports
from tests.reports.examples import AWKWARD, findings_for, vectors
from tests.reports.reviewing import (
    HEADER,
    decide_many,
    ids,
    labels_of,
    load,
    press,
    save,
    states,
    view,
)

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect


def test_two_reviewers_files_are_merged(page, show, tmp_path):
    show(vectors())
    page.keyboard.type("akx")
    theirs = save(page, tmp_path / "theirs")
    page.evaluate("localStorage.clear()")
    page.reload()
    page.keyboard.type("aa")
    press(page, 3, "Keep label")

    assert "disagrees with you on 1" in load(page, theirs)

    assert states(page, 5) == ["accept", "accept", "remove", "keep", "open"]
    page.reload()
    view(page, "disputed")
    assert ids(page) == ["1"]
    expect(page.locator(".outcome")).to_contain_text("The other file: Label kept")
    press(page, 0, "Keep label")
    expect(page.locator("#disputed-count")).to_have_text("0")
    assert save(page, tmp_path).read_text() == HEADER + (
        "0,1,fix,false\n1,1,keep,false\n3,0,keep,false\n2,2,remove,false\n"
    )


def test_files_of_a_spreadsheet_and_of_release_1_load_and_others_are_named(page, show, tmp_path):
    show(vectors())
    texts = {
        "excel.csv": "\ufeffID;Label;Decision;Spot_check\r\n0;1,0;fix;FALSE\r\n1;1;Remove;\r\n",
        "old.csv": "id,label\n2,1\n3,0\n999,1\n4,cat\n",
        "other.csv": "a,b\n1,2\n",
    }
    said = []
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text.encode())
        said.append(load(page, tmp_path / name))

    assert states(page, 5) == ["accept", "remove", "other", "open", "open"]
    assert "Skipped 2 lines" in said[1]
    assert "needs the columns id and label" in said[2]


def test_a_removal_reaches_the_retrained_run(page, show, tmp_path):
    source = vectors()
    table = pd.DataFrame(source.inputs).add_prefix("x").assign(label=source.labels)
    table.to_csv(tmp_path / "my table.csv", index=False)
    options = {"loss": "ce", "epochs": 1}
    show(data.load(tmp_path / "my table.csv").train, source="my table.csv", options=options)
    page.keyboard.type("axk")
    save(page, tmp_path)

    command = shlex.split(page.text_content("#command"))
    subprocess.run([sys.executable, "-m", *command], cwd=tmp_path, check=True)

    run = jaxnoise.load_run(tmp_path / "retrained")
    assert list(run.labels) == [1, *source.labels[2:]]
    assert len(run.history) == 1


@pytest.mark.parametrize("is_new_batch", [False, True])
def test_the_commands_of_a_real_audit_run_and_its_second_round_does_not_ask_again(
    page, tmp_path, is_new_batch
):
    def run(command):
        subprocess.run([sys.executable, "-m", *shlex.split(command)], cwd=tmp_path, check=True)

    truth = np.arange(120) % 3
    for seed, name in enumerate(["old.csv", "new.csv"]):
        inputs = 8 * np.eye(3)[truth] + np.random.default_rng(seed).normal(size=(120, 3))
        table = pd.DataFrame(inputs).add_prefix("x").assign(kind=truth, memo=truth)
        table.loc[[10, 20, 30], "kind"] = [2, 0, 1]
        table.to_csv(tmp_path / name, index=False)
    run("jaxnoise audit old.csv --label-column kind --ignore-column memo --out first")
    if is_new_batch:
        run("jaxnoise audit new.csv --using first --out batch")
    page.goto((tmp_path / ("batch" if is_new_batch else "first") / "report.html").as_uri())
    fixed, removed, left = suspects = ids(page)[:3]
    assert sorted(suspects) == ["10", "20", "30"]
    page.keyboard.type("ax")
    save(page, tmp_path)

    run(page.text_content("#command"))
    run(page.text_content("#audit-command"))

    retrained = jaxnoise.load_run(tmp_path / "retrained")
    expected = table["kind"].copy()
    expected[int(fixed)] = truth[int(fixed)]
    assert list(retrained.labels) == list(expected.drop(int(removed)))
    assert list(retrained.schema.columns) == ["x0", "x1", "x2"]
    assert (tmp_path / "audit-again" / "config.json").exists() != is_new_batch
    page.goto((tmp_path / "audit-again" / "report.html").as_uri())
    assert ids(page)[0] == left and not {fixed, removed} & set(ids(page))


def test_a_second_audit_keeps_decisions_that_it_does_not_list(page, show, tmp_path):
    dataset = vectors(300)
    findings = findings_for(dataset)
    show(dataset, findings)
    page.keyboard.type("ax")

    show(dataset, dataclasses.replace(findings_for(dataset, 0, 0), score=findings.score[::-1]))

    assert "0" not in ids(page)
    first = save(page, tmp_path / "first")
    assert first.read_text() == HEADER + "0,1,fix,false\n1,1,remove,false\n"

    show(data.load(dataset, labels=first).train)
    page.keyboard.type("k")
    assert save(page, tmp_path).read_text() == first.read_text() + "2,2,keep,false\n"


def test_decisions_stored_by_release_1_are_taken_over(page, show, tmp_path):
    dataset = vectors(300)
    described = json.dumps([dataset.fingerprint(), [0, 1, 2]]).encode()
    key = "jaxnoise:" + hashlib.sha256(described + dataset.labels.tobytes()).hexdigest()[:32]
    show(dataset)

    page.evaluate("key => localStorage.setItem(key, '[[0,1],[1,1],[2,1],[299,0]]')", key)
    page.reload()
    press(page, 2, "Clear")
    page.reload()

    assert sorted(save(page, tmp_path).read_text().split()[1:]) == [
        "0,1,fix,false",
        "1,1,keep,false",
        "299,0,fix,false",
    ]


def test_the_spot_check_counts_only_its_own_answers_up_to_the_first_gap(page, show, tmp_path):
    dataset = vectors()
    show(dataset, findings_for(dataset, likely=60, review=0))
    page.click("#bulk-open")
    page.check("#bulk-all")
    page.click("#bulk-apply")
    view(page, "spot")
    sample = ids(page)

    assert states(page, 20) == ["open"] * 20
    assert "Suggested" not in page.inner_text("#gallery")
    for number in (0, 1, 3):
        press(page, number, "Keep label")

    trusted = data.load(dataset, trusted=save(page, tmp_path)).train.trusted
    assert set(np.flatnonzero(trusted.spot_check)) == {int(name) for name in sample[:2]}


def test_a_column_of_labels_never_turns_into_a_feature(page, show, tmp_path):
    table = pd.DataFrame({"x": range(20), "label": [0, 1] * 10, "two": [0] * 10 + [1] * 10})
    show(data.load(table, labels="two").train)
    page.keyboard.type("a")

    fixed = data.load(table, labels=save(page, tmp_path)).train

    assert labels_of(fixed) == [1, *table["two"][1:]]
    assert list(fixed.schema.columns) == ["x"]


def test_a_second_tab_does_not_overwrite_the_first(page, show):
    show(vectors())
    other = page.context.new_page()
    other.goto(page.url)

    other.keyboard.type("a")
    expect(page.locator("#progress")).to_have_text("1 changed, 0 kept, 0 removed")
    press(page, 1, "Keep label")
    page.reload()

    assert states(page, 2) == ["accept", "keep"]


def test_a_full_store_is_announced_and_the_csv_still_saves(page, show, tmp_path):
    show(vectors())
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")

    page.keyboard.type("a")

    expect(page.locator("#unsaved")).to_be_visible()
    assert save(page, tmp_path).read_text() == HEADER + "0,1,fix,false\n"


def test_awkward_names_stay_text_and_survive_the_csv(page, show, tmp_path):
    table = pd.DataFrame({"id": AWKWARD, "<b>x": range(8), "label": AWKWARD})
    table.to_csv(source := tmp_path / "table.csv", index=False)
    dataset = data.load(source).train
    findings = findings_for(dataset, likely=8, review=0)
    show(dataset, findings)

    assert ids(page) == AWKWARD
    assert page.locator(".card .labels div:first-child dd").all_text_contents() == AWKWARD
    assert page.locator("#gallery dl b, .id b, #heat b, #filters b, #pairs span b").count() == 0

    decide_many(page)
    saved = save(page, tmp_path)

    assert labels_of(data.load(source, labels=saved).train) == list(findings.suggested)
    with saved.open(encoding="utf-8-sig", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell[0] in "=+-@"]

    page.click("#undo")
    assert load(page, saved) == "Loaded 8 decisions from fixed-labels.csv."
    assert states(page, 8) == ["accept"] * 8


@pytest.mark.parametrize("classes", [(-1, 0, 7), (0.5, 1.5), (False, True)])
def test_other_kinds_of_label_survive_the_csv(page, show, tmp_path, classes):
    source = (np.eye(6), np.resize(classes, 6))
    dataset = data.load(source).train
    findings = findings_for(dataset, likely=4, review=0)
    show(dataset, findings)

    decide_many(page)

    fixed = data.load(source, labels=save(page, tmp_path)).train
    assert labels_of(fixed) == list(findings.suggested)


def test_the_csv_repeats_labels_that_were_replaced_before_the_audit(page, show, tmp_path):
    source = vectors()
    audited = source.labels.copy()
    audited[[0, 40]] = [1, 2]
    show(dataclasses.replace(source, labels=audited, true_labels=source.labels))

    page.keyboard.type("a")

    assert save(page, tmp_path).read_text() == HEADER + "0,2,fix,false\n40,2,,false\n"


def test_firefox_stores_saves_and_loads(tmp_path):
    # Playwright drives only its own build of Firefox, and this drives the one that people install.
    driver = pytest.importorskip("marionette_driver.marionette")
    from marionette_driver import Wait

    if not (firefox := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("firefox is not on PATH")
    dataset = vectors()
    reports.write_audit(findings_for(dataset), dataset, path := tmp_path / "report.html")
    (theirs := tmp_path / "theirs.csv").write_text(HEADER + "5,0,fix,false\n")
    saved = tmp_path / "fixed-labels.csv"
    preferences = {
        "network.dns.disabled": True,
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path),
    }
    browser = driver.Marionette(
        bin=firefox, port=0, headless=True, prefs=preferences, gecko_log=str(tmp_path)
    )
    try:
        browser.start_session({"strictFileInteractability": False})  # The file input is hidden.
        browser.navigate(path.as_uri())
        browser.find_element("css selector", "#gallery .card").send_keys("akx")
        browser.refresh()
        browser.find_element("id", "files").send_keys(str(theirs))
        Wait(browser, 60).until(lambda _: "Loaded 1" in browser.find_element("id", "message").text)
        browser.find_element("id", "save").click()
        Wait(browser, 60).until(lambda _: saved.exists() and saved.stat().st_size)
    finally:
        browser.cleanup()

    assert saved.read_text() == HEADER + (
        "0,1,fix,false\n1,1,keep,false\n2,2,remove,false\n5,0,fix,false\n"
    )
