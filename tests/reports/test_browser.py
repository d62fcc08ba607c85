"""The pages as a person uses them, in headless Chromium."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from jaxnoise import data, reports
from jaxnoise.judges._findings import Annotators, Consensus
from tests.reports.browsers import HEIGHT, WIDTH
from tests.reports.examples import findings_for, run_with, vectors, with_evidence

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect

CONTROLS = """[...document.querySelectorAll("a, button, input, select")]
    .filter(node => node.checkVisibility() && !node.disabled && node.tabIndex >= 0)"""


@pytest.fixture
def page(review):
    yield review.browser.page
    review.browser.page.set_viewport_size({"width": WIDTH, "height": HEIGHT})


def tab_to(page, selector, key="Tab"):
    for _ in range(60):
        page.keyboard.press(key)
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"the keyboard does not reach {selector}")


def test_the_tab_key_reaches_every_control_in_order(page, review):
    dataset = vectors(4, 2)
    review.show(dataset, findings_for(dataset, likely=2, review=1))
    page.keyboard.type("a")
    page.focus("nav a")
    page.evaluate("seen = [document.activeElement]")
    page.evaluate("addEventListener('focusin', event => seen.push(event.target))")

    for _ in range(page.evaluate(f"{CONTROLS}.length") - 1):
        page.keyboard.press("Tab")

    assert page.evaluate("seen.length") > 30
    assert page.evaluate(f"{CONTROLS}.every((node, at) => node === seen[at])")


def test_a_whole_review_by_keyboard_alone(page, review):
    review.open()
    keys = page.keyboard

    keys.press("ArrowLeft")
    keys.type("akc1\nxaau")
    assert review.states()[:6] == ["accept", "keep", "edit", "remove", "accept", "open"]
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

    assert review.saved() == {
        **{"0": "1 fix", "1": "1 keep", "2": "1 fix", "3": "0 remove", "4": "2 fix"},
        **{"42": "2 fix", "59": "2 remove", "6": "1 guess", "9": "1 guess"},
    }


def test_a_key_decides_the_card_with_the_focus_and_never_one_out_of_sight(page, review):
    review.open()

    page.locator(".card [value=remove]").nth(1).focus()
    page.keyboard.press("Tab")
    page.keyboard.type("a")
    assert review.states()[:4] == ["open", "open", "accept", "open"]

    page.locator(".card").nth(11).evaluate("card => card.scrollIntoView()")
    page.keyboard.type("k")
    assert review.states().count("open") == 14
    expect(page.locator(".card[aria-current=true]")).to_be_in_viewport()


def test_slips_of_the_hand_decide_nothing_unmeant(page, review):
    review.open()

    page.keyboard.type("c\n")
    expect(page.locator("#picker")).to_be_visible()
    page.keyboard.press("Escape")
    page.locator(".card [value=keep]").nth(1).dblclick()
    review.on_card(2, "edit")
    page.locator("#choices").get_by_text("1").dblclick()

    assert review.states()[:3] == ["open", "keep", "edit"]
    expect(page.locator("#progress")).to_have_text("1 changed, 1 kept, 0 removed")


def test_undo_keeps_the_filters_and_reopening_keeps_the_place(page, review):
    review.open()
    page.keyboard.type("a")
    page.select_option("#given", "1")

    page.click("#undo")
    expect(page.locator("#progress")).to_have_text("0 changed, 0 kept, 0 removed")
    assert review.ids()[:2] == ["1", "4"]

    page.select_option("#decision", "open")
    review.on_card(3, "keep")
    page.reload()
    assert (review.current(), review.ids()) == ("13", ["1", "4", "7", "13"])
    expect(page.locator(".card[aria-current=true]")).to_be_in_viewport()

    review.show(vectors(offset=1.0))
    assert (review.current(), review.states()[:20]) == ("0", ["open"] * 15)


def test_deciding_many_takes_likely_rows_unless_asked_and_says_what_it_changes(page, review):
    dataset = vectors()
    review.show(dataset, findings_for(dataset, likely=25, review=10))
    review.on_card(0, "keep")

    page.click("#bulk-open")
    expect(page.locator("#bulk-apply")).to_have_text("Make 19 changes")
    page.check("#bulk-all")
    assert page.locator("#bulk-changes li").all_text_contents() == ["1 → 28", "2 → 08", "0 → 18"]
    page.check("#bulk-review")
    expect(page.locator("#bulk-apply")).to_have_text("Make 34 changes")
    expect(page.locator("#bulk-notes")).to_contain_text("do not say how many")
    page.keyboard.press("Escape")
    page.click("#next")
    page.click("#bulk-open")
    page.click("#bulk-apply")
    assert review.states()[:6] == ["accept"] * 5 + ["open"]

    page.keyboard.press("Control+z")
    expect(page.locator("#progress")).to_have_text("0 changed, 1 kept, 0 removed")


def test_copies_are_grouped_and_only_agreeing_ones_are_removed_at_once(page, review):
    dataset = vectors()
    test = vectors(3, offset=100.0)
    review.show(dataset, with_evidence(findings_for(dataset)), test=test)

    review.view("copies")
    review.decide_many()

    headings = page.locator("#gallery h3").all_text_contents()
    assert headings == ["2 copies with different labels: 1 / 2", "3 copies with one label"]
    assert review.states()[:5] == ["open", "open", "open", "remove", "remove"]
    review.view("test")
    expect(page.locator(".evidence dd").first).to_have_text(f"{test.inputs[1, 0]:.6g}")


def test_votes_and_annotators_are_shown(page, review):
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
    review.show(dataset, findings)

    review.view("votes")

    assert review.ids() == ["1", "0"]
    assert page.locator(".votes li").all_text_contents()[:2] == ["b by ann, cy", "a by bob"]
    assert page.locator("#annotators tbody tr").first.inner_text().split() == ["bob", "2", "50.0%"]


@pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")
def test_texts_are_searched_and_shown_whole_beside_their_near_ones(page, review):
    texts = [f"this is text number {row}" for row in range(300)]
    texts[299] = "word " * 1000 + "Needle at the end"
    dataset = data.load(pd.DataFrame({"x": range(300), "text": texts, "label": ["a", "b"] * 150}))
    review.show(dataset.train, with_evidence(findings_for(dataset.train)))

    near = page.locator(".card").first.locator(".near button").all_text_contents()
    assert near == [f"b{texts[1]}", f"a{texts[2]}", f"b{texts[3]}"]
    page.fill("#search", "end needle")
    assert review.ids() == ["299"]
    review.on_card(0, "large")
    assert page.text_content("#large .prose dd") == texts[299]


def test_a_photo_is_shown_whole_and_enlarges_to_its_original(page, review, tmp_path):
    for row in range(4):
        (folder := tmp_path / "my photos" / "ab"[row % 2]).mkdir(parents=True, exist_ok=True)
        photo = Image.new("RGB", (900, 300), "blue")
        photo.paste("red", (0, 0, 90, 300))  # A centre crop loses this.
        photo.save(folder / f"#{row} é%.png")
    dataset = data.load(tmp_path / "my photos").train
    review.show(dataset, findings_for(dataset, 2, 0))

    edge = "document.querySelector('.card canvas').getContext('2d').getImageData(5, 50, 1, 1).data"
    page.wait_for_function(f"() => {edge}[0] > 200")
    page.click(".frame")

    expect(page.locator("#large img")).to_have_js_property("naturalWidth", 900)

    review.type("x")  # The next round still shows it, and can restore it.
    dataset = data.load(tmp_path / "my photos", labels=review.save()).train
    review.show(dataset, findings_for(dataset, 0, 0))
    review.view("decided")
    page.wait_for_function(f"() => {edge}[0] > 200")
    assert (review.ids(), review.text(".own")) == (["a/#0 é%.png"], "RemovedRestore")


def test_filters_stay_in_their_tab_and_each_tab_counts_its_list(page, review):
    table = pd.DataFrame({"x": range(60), "label": ["book_flight", "Café", "c"] * 20})
    dataset = data.load(table).train
    review.show(dataset, with_evidence(findings_for(dataset)))
    page.select_option("#given", label="Café")
    page.select_option("#tier", label="Likely wrong")
    assert review.ids() == ["1", "4", "7"]
    review.on_card(1, "accept")
    page.select_option("#decision", "open")
    assert review.ids() == ["1", "7"]
    page.select_option("#suggested", label="Café")
    expect(page.locator("#no-match")).to_be_visible()
    review.type("ak")
    expect(page.locator("#progress")).to_have_text("1 changed, 0 kept, 0 removed")

    for typed, found in [("id 5", 1), ("book flight", 21), ("cafe", 20)]:
        page.fill("#search", typed)
        assert review.text("#range").endswith(f"of {found}")
    page.select_option("#tier", label="Likely wrong")
    for name, size in [("suspects", 15), ("copies", 5), ("decided", 1), ("all", 60)]:
        review.view(name)
        assert review.text(f"#views [value={name}] span") == str(size)
        assert review.text("#range").endswith(f"of {size}")
    page.click("#next")
    assert review.ids() == [str(row) for row in range(20, 40)]


def test_each_card_shows_its_own_picture(page, review):
    colours = np.random.default_rng(0).integers(40, 216, (300, 1, 1, 3), dtype=np.uint8)
    dataset = data.load((np.tile(colours, (1, 28, 28, 1)), np.arange(300) % 20)).train
    findings = findings_for(dataset, likely=300, review=0)
    review.show(dataset, dataclasses.replace(findings, score=findings.score[::-1]))

    page.select_option("#given", "3")  # From both sheets.
    centres = """[...document.querySelectorAll(".content canvas")]
        .map(canvas => [...canvas.getContext("2d").getImageData(16, 16, 1, 1).data])"""
    page.wait_for_function(f"() => {centres}.every(pixel => pixel[3])")

    rows = [int(row) for row in review.ids()]
    assert rows == list(range(283, 0, -20))
    np.testing.assert_allclose(np.array(page.evaluate(centres))[:, :3], colours[rows, 0, 0], atol=8)


@pytest.mark.parametrize("num_classes", [2, 1000])
def test_the_heat_map_leads_to_the_suspects_and_fits_a_phone(page, review, num_classes):
    page.set_viewport_size({"width": 360, "height": 740})
    dataset = vectors(2 * num_classes + 20, num_classes)
    review.show(dataset, findings_for(dataset, run=run_with(train_loss=[2.0, 1.0])))

    suspects = [str(row) for row in range(0, 15, num_classes)]
    cell = page.get_by_title("labelled “0” look")
    assert cell.text_content() == str(len(suspects))
    assert "25.0% of all true “1”" in cell.get_attribute("title")
    cell.click()

    assert review.ids() == suspects
    assert page.locator("#heat tbody tr").count() == min(num_classes, 16)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    if num_classes > 20:
        height = page.locator("#overview-map").bounding_box()["height"]
        page.click("#overview-map", position={"x": 5, "y": height * 0.705})
        enlarged = int(page.locator("#heat tbody th").first.text_content())
        assert enlarged == pytest.approx(0.7 * num_classes, abs=0.01 * num_classes)


def test_curves_are_overlaid_and_can_be_hidden_and_the_tables_fit_a_phone(page, tmp_path):
    runs = {
        "<b>ce": run_with(test_accuracy=[0.5, 0.7, 0.6], q=[0.0] * 3),
        "gce": run_with(test_accuracy=[0.25]),
    }
    for seed, run in enumerate(runs.values()):
        run.config = {"seed": seed, "loss": {"name": "a rather long name" * seed}}
    reports.write_runs(runs, tmp_path / "runs.html")
    page.goto((tmp_path / "runs.html").as_uri())
    chart = page.locator(".chart").first

    chart.locator("svg[role=img]").hover(position={"x": 5, "y": 50})
    expect(chart.locator(".readout")).to_have_text("Epoch 050% <b>ce25% gce")

    page.get_by_role("button", name="gce").click()
    assert chart.locator("polyline").count() == 1

    page.set_viewport_size({"width": 320, "height": 740})
    assert page.locator("#differing").bounding_box()["width"] < 320
