"""The pages as a person uses them, in headless Chromium."""

import csv
import dataclasses
import shutil

import numpy as np
import pandas as pd
import pytest

from jaxnoise import data, reports
from tests.reports.examples import AWKWARD, findings_for, run_with, vectors

pytestmark = pytest.mark.slow
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser):
    """A page that fails the test if it logs an error or asks for another file."""
    problems = []
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda m: m.type == "error" and problems.append(m.text))
        page.on("request", lambda r: r.is_navigation_request() or problems.append(r.url))
        yield page
    assert not problems


@pytest.fixture
def show(page, tmp_path):
    def show(dataset, findings=None):
        reports.write_audit(findings or findings_for(dataset), dataset, tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())

    return show


def states(page, count):
    cards = page.locator(".card")
    return cards.evaluate_all("cards => cards.map(card => card.dataset.state)")[:count]


def ids(page):
    return page.locator(".card .id").all_text_contents()


def save(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path := folder / download.value.suggested_filename)
    assert path.name in page.text_content("#command")
    return path


def labels_of(dataset):
    return [dataset.classes[label] for label in dataset.labels]


def test_keys_decide_and_a_reload_keeps_the_decisions(page, show, tmp_path):
    show(vectors())

    page.keyboard.type("arc1\n")
    page.keyboard.press("ArrowRight")
    page.keyboard.type("aau")
    page.reload()

    assert states(page, 6) == ["accepted", "rejected", "other", "open", "accepted", "open"]
    assert save(page, tmp_path).read_text() == "id,label\n0,1\n2,1\n4,2\n"

    show(vectors(offset=1.0))
    assert states(page, 3) == ["open"] * 3


def test_clicks_decide_and_undo_goes_back_step_by_step(page, show):
    show(vectors())
    first, second = page.locator(".card").all()[:2]

    first.get_by_text("Reject").click()
    second.get_by_text("Other").click()
    page.locator("#choices").get_by_text("0").click()
    page.click("#accept-page")
    assert states(page, 16) == ["rejected", "other", *["accepted"] * 13, "open"]

    page.click("#undo")
    first.get_by_text("Reject").click()
    assert states(page, 3) == ["open", "other", "open"]

    page.keyboard.press("Control+z")
    assert states(page, 3) == ["rejected", "other", "open"]


def test_a_second_tab_does_not_overwrite_the_first(page, show):
    show(vectors())
    other = page.context.new_page()
    other.goto(page.url)

    other.keyboard.type("a")
    expect(page.locator("#progress")).to_have_text("1 decided, 1 changed")
    page.locator(".card").nth(1).get_by_text("Reject").click()
    page.reload()

    assert states(page, 2) == ["accepted", "rejected"]


def test_a_full_store_is_announced_and_the_csv_still_saves(page, show, tmp_path):
    show(vectors())
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")

    page.keyboard.type("a")

    expect(page.locator("#unsaved")).to_be_visible()
    assert save(page, tmp_path).read_text() == "id,label\n0,1\n"


def test_awkward_names_stay_text_and_survive_the_csv(page, show, tmp_path):
    table = pd.DataFrame({"id": AWKWARD, "<b>x": range(8), "label": AWKWARD})
    table.to_csv(source := tmp_path / "table.csv", index=False)
    dataset = data.load(source).train
    findings = findings_for(dataset, likely=8, review=0)
    show(dataset, findings)

    assert ids(page) == AWKWARD
    assert page.locator(".card .labels div:first-child dd").all_text_contents() == AWKWARD
    assert page.locator("#gallery b, #heat b, #filters b, #pairs span b").count() == 0

    page.click("#accept-page")
    saved = save(page, tmp_path)

    assert labels_of(data.load(source, labels=saved).train) == list(findings.suggested)
    with saved.open(encoding="utf-8-sig", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell[0] in "=+-@"]


@pytest.mark.parametrize("classes", [(-1, 0, 7), (0.5, 1.5), (False, True)])
def test_other_kinds_of_label_survive_the_csv(page, show, tmp_path, classes):
    source = (np.eye(6), np.resize(classes, 6))
    dataset = data.load(source).train
    findings = findings_for(dataset, likely=4, review=0)
    show(dataset, findings)

    page.click("#accept-page")

    fixed = data.load(source, labels=save(page, tmp_path)).train
    assert labels_of(fixed) == list(findings.suggested)


def test_the_csv_repeats_labels_that_were_replaced_before_the_audit(page, show, tmp_path):
    source = vectors()
    audited = source.labels.copy()
    audited[[0, 40]] = [1, 2]
    show(dataclasses.replace(source, labels=audited, true_labels=source.labels))

    page.keyboard.type("a")

    assert save(page, tmp_path).read_text() == "id,label\n0,2\n40,2\n"


def test_filters_and_pages(page, show):
    show(vectors())

    page.click("#next")
    assert ids(page) == [str(row) for row in range(20, 40)]
    page.select_option("#given", "1")
    page.select_option("#tier", "likely")
    assert ids(page) == ["1", "4", "7"]

    page.locator(".card").nth(1).get_by_text("Accept").click()
    page.select_option("#decision", "open")
    assert ids(page) == ["1", "7"]

    page.select_option("#suggested", "0")
    expect(page.locator("#no-match")).to_be_visible()
    page.keyboard.type("ar")
    expect(page.locator("#progress")).to_have_text("1 decided, 1 changed")


def test_each_card_shows_its_own_picture(page, show):
    colours = np.random.default_rng(0).integers(40, 216, (300, 1, 1, 3), dtype=np.uint8)
    dataset = data.load((np.tile(colours, (1, 28, 28, 1)), np.arange(300) % 20)).train
    findings = findings_for(dataset, likely=300, review=0)
    show(dataset, dataclasses.replace(findings, score=findings.score[::-1]))

    page.select_option("#given", "3")  # From both sheets.
    centres = """[...document.querySelectorAll(".card canvas")]
        .map(canvas => [...canvas.getContext("2d").getImageData(16, 16, 1, 1).data])"""
    page.wait_for_function(f"() => {centres}.every(pixel => pixel[3])")

    rows = [int(row) for row in ids(page)]
    assert rows == list(range(283, 0, -20))
    np.testing.assert_allclose(np.array(page.evaluate(centres))[:, :3], colours[rows, 0, 0], atol=8)


@pytest.mark.parametrize("num_classes", [2, 100, 1000])
def test_the_heat_map_leads_to_the_suspects_and_fits_a_phone(page, show, num_classes):
    page.set_viewport_size({"width": 360, "height": 740})
    dataset = vectors(2 * num_classes + 20, num_classes)
    show(dataset, findings_for(dataset, run=run_with(train_loss=[2.0, 1.0])))

    page.get_by_title("25.0% of “1” labelled “0”").click()

    assert ids(page) == [str(row) for row in range(0, 15, num_classes)]
    assert page.locator("#heat tbody tr").count() == min(num_classes, 20)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    if num_classes > 20:
        height = page.locator("#overview-map").bounding_box()["height"]
        page.click("#overview-map", position={"x": 5, "y": height * 0.705})
        enlarged = int(page.locator("#heat tbody th").first.text_content())
        assert enlarged == pytest.approx(0.7 * num_classes, abs=0.01 * num_classes)


def test_curves_are_overlaid_and_can_be_hidden(page, tmp_path):
    runs = {
        "<b>ce": run_with(test_accuracy=[0.5, 0.7, 0.6], q=[0.0] * 3),
        "gce": run_with(test_accuracy=[0.25]),
    }
    reports.write_runs(runs, tmp_path / "runs.html")
    page.goto((tmp_path / "runs.html").as_uri())
    chart = page.locator(".chart").first

    chart.locator("svg[role=img]").hover(position={"x": 5, "y": 50})
    expect(chart.locator(".readout")).to_have_text("Epoch 050% <b>ce25% gce")

    page.get_by_role("button", name="gce").click()
    assert chart.locator("polyline").count() == 1
