"""The page never changes a decision that the reviewer did not mean, in Chromium or Firefox.

In ``vectors()`` row i has the label i % 3, and a flagged row is suggested the next class.
"""

import dataclasses

import numpy as np
import pytest

from jaxnoise import data
from jaxnoise.estimates._internal import Beliefs
from tests.reports.browsers import wait_for
from tests.reports.examples import findings_for, vectors, with_evidence
from tests.reports.reviewing import in_both_browsers, rows_of

pytestmark = [pytest.mark.slow, in_both_browsers]


def test_a_key_never_lands_on_a_card_that_was_decided(review):
    review.open()
    review.press("ArrowLeft", "Enter")
    review.type("aaaaa", "Escape")
    assert review.current() == "5"
    review.type("k")
    review.run("() => document.querySelector('.ready').scrollIntoView({ block: 'center' })")
    review.on_card(6, "accept")
    review.type("kaaaaaaa")  # To the end of the list, which has 15.
    review.type("kx")
    expected = ["accept"] * 5 + ["keep", "accept", "keep"] + ["accept"] * 7
    assert (review.states(), review.current()) == (expected, "")

    review.press("ArrowLeft", "k")  # Going back to it is meant.
    assert review.states()[-1] == "keep"

    review.type("uuu")
    file = review.save()
    review.forget()
    review.load(file)
    assert review.current() == "13"
    review.type("x")
    assert review.states() == [*expected[:13], "remove", "open"]


def test_load_refuses_other_data_and_never_reverses_an_earlier_round(review):
    review.show(vectors(offset=1.0))
    review.type("aax")
    foreign = review.save()
    review.show(vectors())
    assert "other data" in review.load(foreign)
    assert set(review.states()) == {"open"}

    review.type("kk")
    older = review.save()
    review.type("uuaak")
    newer = review.save()
    assert older.name < newer.name
    findings_for(vectors()).to_csv(issues := review.folder / "issues.csv")
    review.show(data.load(vectors(), trusted=newer).train, name="second.html")

    assert "was not loaded" in review.load(issues)
    assert "disagrees on 2" in review.load(older)
    assert review.saved() == {"0": "1 fix", "1": "2 fix", "2": "2 keep"}
    review.view("disputed")
    assert review.ids() == ["1", "0"]
    review.type("tm")
    assert review.saved() == {"0": "1 fix", "1": "1 keep", "2": "2 keep"}


def test_every_answer_of_the_spot_check_counts_and_two_people_can_share_it(review):
    review.open()
    review.view("spot")
    review.set("share", "second")
    review.type("k" * 30)
    theirs = review.save().rename(review.folder / "theirs.csv")
    review.forget()
    review.view("spot")
    review.set("share", "first")
    skipped = review.ids()[1]
    review.type("k", "ArrowRight")
    review.type("k" * 28)

    assert review.current() == skipped  # It is asked again.
    assert sum(value.endswith("keep spot") for value in review.saved().values()) == 29
    assert "29 answers" in review.said and "skipped 1 card" in review.said
    # Wilson's 95% interval ends at 16.7% for 1 of 30, and at 11.7% for 0 of 29.
    assert "Between 0% and 17%" in review.text("#headline")

    review.load(theirs)
    review.type("k")
    assert data.load(vectors(), trusted=review.save()).train.trusted.spot_check.all()


def test_every_view_and_round_shows_the_one_record(review):
    dataset = vectors()
    review.show(dataset, findings_for(dataset, likely=60, review=0))
    review.view("spot")
    gone, fixed, third, fourth = review.ids()[:4]
    review.view("all")
    for name, key in ((gone, "x"), (fixed, "a"), (fourth, "a")):
        review.set("search", f"id {name}")
        review.click("#gallery .id")
        review.type(key)
    review.view("spot")
    assert (review.states()[:3], review.current()) == (["remove", "edit", "open"], third)
    review.type("k")
    first = review.save()
    # What was decided elsewhere counts once the check has come to it, and not before.
    assert {row["id"] for row in rows_of(first) if row["spot_check"] == "true"} == {
        *(gone, fixed, third)
    }
    review.view("suspects")
    late = review.current()
    review.type("x")
    everything = review.folder / "everything.csv"
    review.save().rename(everything)

    review.show(data.load(dataset, trusted=first).train, name="second.html")

    assert review.sees("#from-file") != review.browser.shares_a_store
    if not review.browser.shares_a_store:
        assert "1 new decision" in review.load(everything)
    review.view("decided")
    assert set(review.ids()) == {gone, fixed, third, fourth, late}
    place = review.ids().index(gone)
    shown = review.texts(f"#gallery .card:nth-of-type({place + 1}) .content dd")
    assert shown == [f"{value:.6g}" for value in dataset.inputs[int(gone)]]
    review.on_card(place, "clear")
    review.reload()
    assert set(dataset.ids) - set(data.load(dataset, labels=review.save()).train.ids) == {int(late)}


def test_deciding_many_spares_those_of_no_class_and_is_undone_after_a_reload(review):
    dataset = vectors()
    found, rows = findings_for(dataset), np.arange(60)
    # Wherever a label is wrong, the suggestion is right three times in four.
    beliefs = Beliefs((rows[:, None] + [1, 2]) % 3, np.tile([0.75, 0.25], (60, 1)))
    findings = dataclasses.replace(
        found,
        score=np.where(rows < 10, 0.8, 0.1),
        judges={"linear": 1.0},
        beliefs=beliefs,
        finding=np.where(rows == 1, "no class", ""),
        remoteness=np.where(rows == 2, 1.0, 0.1),
    )
    review.show(dataset, findings)
    review.type("k")

    review.click("#bulk-open")
    assert "at best 4 of the 7 to be right, and 1 to spoil" in review.text("#bulk-notes")
    assert "leaves out 2 examples" in review.text("#bulk-notes")
    review.click("#bulk-apply")
    assert review.states() == ["keep", "open", "open"] + ["accept"] * 7 + ["open"] * 5

    review.reload()
    review.type("u")
    assert review.saved() == {"0": "0 keep"}


def test_a_message_covers_no_card_and_goes_and_similar_examples_follow_the_decisions(review):
    pictures = data.load((np.zeros((60, 8, 8, 3), np.uint8), np.arange(60) % 3)).train
    review.show(pictures, with_evidence(findings_for(pictures)))
    review.press("ArrowRight", "a", "x", "k")
    assert review.texts("#gallery .card:first-of-type .near b") == ["2", "removed", "0"]

    review.type("u")
    assert "Undid" in review.text("#message")
    review.run("() => scrollBy(0, 600)")  # So that cards lie under the toolbar.
    review.click("#message")
    assert review.states()[:5] == ["open", "accept", "remove", "open", "open"]
    assert review.text("#progress") == "1 changed, 0 kept, 1 removed"
    if review.browser.shares_a_store:  # One browser's wait is enough.
        wait_for(lambda: not review.text("#message"))


def test_the_large_view_steps_zooms_and_closes_on_back(review):
    pictures = data.load((np.zeros((60, 8, 8, 3), np.uint8), np.arange(60) % 3)).train
    review.show(pictures, with_evidence(findings_for(pictures)))
    first, second = review.ids()[:2]
    width = "() => document.querySelector('.zoomed .picture').clientWidth"

    review.click(".frame")
    review.click("#large-next")
    before = review.run(width)
    review.type("z")
    assert review.text("#large .id") == second and review.run(width) > 1.9 * before

    review.click("#large .near button")
    review.type("xk", "ArrowLeft")
    review.click("#large-previous")
    assert review.text("#large .id") == first
    review.run("() => history.back()")
    wait_for(lambda: not review.sees("#large"))
    assert review.saved() == {"2": "2 remove"}
