"""The pages as a person uses them, in headless Chromium."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from jaxnoise import data, reports
from jaxnoise.judges._findings import Annotators, Consensus
from tests.reports.examples import findings_for, run_with, vectors, with_evidence
from tests.reports.reviewing import HEADER, decide_many, highlighted, ids, press, states, view

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect

CONTROLS = """[...document.querySelectorAll("a, button, input, select")]
    .filter(node => node.checkVisibility() && !node.disabled && node.tabIndex >= 0)"""


def tab_to(page, selector, key="Tab"):
    for _ in range(60):
        page.keyboard.press(key)
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"the keyboard does not reach {selector}")


def test_the_tab_key_reaches_every_control_in_order(page, show):
    dataset = vectors(4, 2)
    show(dataset, findings_for(dataset, likely=2, review=1))
    page.keyboard.type("a")
    page.focus("nav a")
    page.evaluate("seen = [document.activeElement]")
    page.evaluate("addEventListener('focusin', event => seen.push(event.target))")

    for _ in range(page.evaluate(f"{CONTROLS}.length") - 1):
        page.keyboard.press("Tab")

    assert page.evaluate("seen.length") > 30
    assert page.evaluate(f"{CONTROLS}.every((node, at) => node === seen[at])")


def test_a_whole_review_by_keyboard_alone(page, show, tmp_path):
    dataset = vectors()
    show(dataset, with_evidence(findings_for(dataset)))
    keys = page.keyboard

    keys.press("ArrowLeft")
    keys.type("akc1\nxaau")
    assert states(page, 6) == ["accept", "keep", "other", "remove", "accept", "open"]
    keys.type("/42\n\nc2\n")  # Search, go to the match, enlarge it and correct it.
    keys.press("Escape")
    tab_to(page, "[value=outliers]", "Shift+Tab")
    keys.press("Enter")
    tab_to(page, "#gallery [value=remove]")
    keys.press("Enter")
    tab_to(page, "[value=suspects]", "Shift+Tab")
    keys.press("Enter")
    tab_to(page, "#given")
    keys.press("ArrowDown")
    tab_to(page, "#bulk-open")
    keys.press("Enter")
    tab_to(page, "#bulk-apply")
    keys.press("Enter")
    tab_to(page, "#save")
    with page.expect_download() as download:
        keys.press("Enter")

    lines = ["0,1,fix", "1,1,keep", "2,1,fix", "3,0,remove", "4,2,fix", "42,2,fix", "59,2,remove"]
    lines += ["6,1,fix", "9,1,fix"]
    assert download.value.path().read_text() == HEADER + "".join(f"{x},false\n" for x in lines)


def test_a_key_decides_the_card_with_the_focus_and_never_one_out_of_sight(page, show):
    show(vectors())

    page.locator(".card [value=keep]").nth(2).focus()
    page.keyboard.type("a")
    assert states(page, 4) == ["open", "open", "accept", "open"]

    page.locator(".card").nth(15).evaluate("card => card.scrollIntoView()")
    page.keyboard.type("k")
    assert states(page, 20).count("open") == 19
    expect(page.locator(".card[aria-current=true]")).to_be_in_viewport()


def test_slips_of_the_hand_decide_nothing_unmeant(page, show):
    show(vectors())

    page.keyboard.type("c\n")
    expect(page.locator("#picker")).to_be_visible()
    page.keyboard.press("Escape")
    page.locator(".card [value=keep]").nth(1).dblclick()
    press(page, 2, "Other class")
    page.locator("#choices").get_by_text("1").dblclick()

    assert states(page, 3) == ["open", "keep", "other"]
    expect(page.locator("#progress")).to_have_text("1 changed, 1 kept, 0 removed")


def test_undo_keeps_the_filters_and_reopening_keeps_the_place(page, show):
    show(vectors())
    page.keyboard.type("a")
    page.select_option("#given", "1")

    page.click("#undo")
    expect(page.locator("#progress")).to_have_text("0 changed, 0 kept, 0 removed")
    assert ids(page)[:2] == ["1", "4"]

    page.select_option("#decision", "open")
    press(page, 12, "Keep label")
    page.reload()
    assert highlighted(page) == "40"
    assert "37" not in ids(page)
    expect(page.locator(".card[aria-current=true]")).to_be_in_viewport()

    show(vectors(offset=1.0))
    assert (highlighted(page), states(page, 20)) == ("0", ["open"] * 20)


def test_deciding_many_takes_likely_rows_unless_asked_and_says_what_it_changes(page, show):
    dataset = vectors()
    show(dataset, findings_for(dataset, likely=25, review=10))
    press(page, 0, "Keep label")

    page.click("#bulk-open")
    expect(page.locator("#bulk-apply")).to_have_text("Change 19 labels")
    page.check("#bulk-all")
    assert page.locator("#bulk-changes li").all_text_contents() == ["1 → 28", "2 → 08", "0 → 18"]
    page.check("#bulk-review")
    expect(page.locator("#bulk-warning")).to_contain_text("5 of these score below 0.50")
    page.keyboard.press("Escape")
    page.click("#next")
    decide_many(page)
    assert states(page, 6) == ["accept"] * 5 + ["open"]

    page.keyboard.press("Control+z")
    expect(page.locator("#progress")).to_have_text("0 changed, 1 kept, 0 removed")


def test_copies_are_grouped_and_only_agreeing_ones_are_removed_at_once(page, show):
    dataset = vectors()
    test = vectors(3, offset=100.0)
    show(dataset, with_evidence(findings_for(dataset)), test=test)

    view(page, "copies")
    decide_many(page)

    headings = page.locator("#gallery h3").all_text_contents()
    assert headings == ["2 copies with different labels: 1, 2", "3 copies with one label"]
    assert states(page, 5) == ["open", "open", "open", "remove", "remove"]
    view(page, "test")
    expect(page.locator(".evidence dd").first).to_have_text(f"{test.inputs[1, 0]:.6g}")


def test_votes_and_annotators_are_shown(page, show):
    rows = [(0, "ann", "a"), (0, "bob", "a"), (1, "ann", "b"), (1, "bob", "a"), (1, "cy", "b")]
    table = pd.DataFrame(rows, columns=["id", "who", "label"]).assign(x=lambda t: t["id"])
    dataset = data.load(table, annotator_column="who").train
    findings = dataclasses.replace(
        findings_for(dataset, 0, 0),
        consensus=Consensus(np.array(["a", "b"]), np.array([0.9, 0.6])),
        annotators=Annotators(
            np.array(["bob", "ann"]), np.array([2, 2]), *np.array([[0.5, 0.9], [0, 0], [1, 1]])
        ),
    )
    show(dataset, findings)

    view(page, "votes")

    assert ids(page) == ["1", "0"]
    assert page.locator(".votes li").all_text_contents()[:2] == ["b by ann, cy", "a by bob"]
    assert page.locator("#annotators tbody tr").first.inner_text().split() == ["bob", "2", "50.0%"]


def test_texts_are_searched_and_shown_whole_beside_their_near_ones(page, show):
    texts = [f"this is text number {row}" for row in range(300)]
    texts[299] = "word " * 1000 + "Needle at the end"
    dataset = data.load(pd.DataFrame({"x": range(300), "text": texts, "label": ["a", "b"] * 150}))
    show(dataset.train, with_evidence(findings_for(dataset.train)))

    near = page.locator(".card").first.locator(".near button").all_text_contents()
    assert near == [f"b{texts[1]}", f"a{texts[2]}", f"b{texts[3]}"]
    page.fill("#search", "end needle")
    assert ids(page) == ["299"]
    press(page, 0, "Show all")
    assert page.text_content("#enlarged .prose dd") == texts[299]


def test_a_photo_is_shown_whole_and_enlarges_to_its_original(page, show, tmp_path):
    for row in range(4):
        (folder := tmp_path / "my photos" / "ab"[row % 2]).mkdir(parents=True, exist_ok=True)
        photo = Image.new("RGB", (900, 300), "blue")
        photo.paste("red", (0, 0, 90, 300))  # A centre crop loses this.
        photo.save(folder / f"#{row} é%.png")
    dataset = data.load(tmp_path / "my photos").train
    show(dataset, findings_for(dataset, 2, 0))

    edge = "document.querySelector('.card canvas').getContext('2d').getImageData(5, 50, 1, 1).data"
    page.wait_for_function(f"() => {edge}[0] > 200")
    page.click(".frame")

    expect(page.locator("#enlarged img")).to_have_js_property("naturalWidth", 900)


def test_filters_and_pages(page, show):
    show(vectors())

    page.click("#next")
    assert ids(page) == [str(row) for row in range(20, 40)]
    page.select_option("#given", "1")
    page.select_option("#tier", label="Likely wrong")
    assert ids(page) == ["1", "4", "7"]

    press(page, 1, "Use suggestion")
    page.select_option("#decision", "open")
    assert ids(page) == ["1", "7"]

    page.select_option("#suggested", "0")
    expect(page.locator("#no-match")).to_be_visible()
    page.keyboard.type("ak")
    expect(page.locator("#progress")).to_have_text("1 changed, 0 kept, 0 removed")


def test_each_card_shows_its_own_picture(page, show):
    colours = np.random.default_rng(0).integers(40, 216, (300, 1, 1, 3), dtype=np.uint8)
    dataset = data.load((np.tile(colours, (1, 28, 28, 1)), np.arange(300) % 20)).train
    findings = findings_for(dataset, likely=300, review=0)
    show(dataset, dataclasses.replace(findings, score=findings.score[::-1]))

    page.select_option("#given", "3")  # From both sheets.
    centres = """[...document.querySelectorAll(".content canvas")]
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
