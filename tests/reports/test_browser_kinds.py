"""Sets of labels and tagged words on the page, from the audit to the cleaned file."""

import dataclasses
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jaxnoise import data
from tests.reports.examples import findings_for
from tests.reports.reviewing import labels_of, run_command

pytestmark = pytest.mark.slow

NAMES = ["billing", "login", "refund"]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_sets_go_from_the_audit_to_the_cleaned_file(review, tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.random((300, 3)) < 0.4
    truth[:5] = [[1, 0, 1], [0, 1, 0], [1, 1, 0], [0, 0, 1], [1, 0, 0]]
    table = pd.DataFrame((8 * truth + rng.normal(size=truth.shape)).round(2), columns=[*"xyz"])
    right = ["#".join(np.array(NAMES)[row]) for row in truth]
    table.assign(label=["billing", "login#refund", "billing", *right[3:]]).to_csv(
        "t.csv", index=False
    )
    audit = (
        "jaxnoise audit t.csv --label-separator # --labels-are judgements --no-train --out first"
    )
    run_command(audit.split())
    review.open(tmp_path / "first" / "report.html")

    said = dict(zip(review.ids(), review.texts("#gallery .labels"), strict=True))
    assert said["0"].endswith("Missingrefund") and said["1"].endswith("Extrarefund")
    line = review.texts("#tag-rows th").index("refund") + 1
    review.click(f"#tag-rows tr:nth-child({line}) td:nth-of-type(3) button")  # Where it is extra.
    assert review.ids()[0] == "1" and "0" not in review.ids()
    review.click("#gallery .tag[data-tag='2']")
    assert review.text("#gallery .card:first-of-type .own span") == "Dropped refund"
    review.view("suspects")
    review.click("#bulk-open")
    assert sorted(review.texts("#bulk-changes li")) == ["add login1", "add refund1"]
    assert "2 of the 2 to be right" in review.text("#bulk-notes")
    review.click("#bulk-apply")

    review.set("search", "id 3")
    review.click("#gallery .id")
    review.type("cbil\nlog\n\n")  # Adds two, and ends.
    review.press("ArrowLeft", "1", "k")  # Drops the first tag, which K must not bring back.
    review.set("search", "id 4")
    review.click("#gallery .tag")
    review.view("spot")
    asked = review.current()
    assert len(review.texts("#gallery .card:first-of-type .tag")) == 3
    review.type("k")
    assert review.saved()[asked].endswith("keep spot")

    run_command(review.command("clean"))
    cleaned = pd.read_csv("t-cleaned.csv", keep_default_na=False)
    assert list(cleaned["label"]) == [*right[:3], "billing#login", "", *right[5:]]
    run_command([*review.command("audit"), "--no-train"])
    assert "--label-separator" in review.command("train")
    review.open(tmp_path / "audit-again" / "report.html")
    review.view("decided")
    assert sorted(review.ids()) == sorted([*"01234", asked])


def conll(sentences):
    return "".join("".join(f"{w} {t}\n" for w, t in sentence) + "\n" for sentence in sentences)


def test_words_go_from_the_audit_to_the_cleaned_file(review, tmp_path):
    rng = random.Random(0)
    right = [
        [
            *zip(rng.choice([("Ann", "Lee"), ("Bob", "Ray")]), ["B-PER", "I-PER"], strict=True),
            (rng.choice(["saw", "left", "loves"]), "O"),
            *zip(rng.choice([("New", "York"), ("San", "Jose")]), ["B-LOC", "I-LOC"], strict=True),
            (f"day{number}", "O"),
        ]
        for number in range(80)
    ]

    def retagged(sentence, tags):
        return [(word, tag) for (word, _), tag in zip(sentence, tags.split(), strict=True)]

    given = [
        retagged(right[0], "B-LOC I-LOC O B-LOC I-LOC O"),
        retagged(right[1], "B-PER I-PER O O O O"),
        *right[2:],
    ]
    Path("news.conll").write_text(conll(given))
    audit = "jaxnoise audit news.conll --encoder none --no-train --out first"
    run_command(audit.split())
    review.open(tmp_path / "first" / "report.html")

    # Each mistake is two words and one card.
    assert sorted(name.partition("#")[0] for name in review.ids()[:2]) == ["0", "1"]
    assert "labelled “LOC” looks like “PER”" in review.text("#pairs")
    review.type("a")
    review.set("tier", "2")
    review.decide_many()
    assert review.states() == ["accept", "accept"]

    review.set("search", "id 2#2")
    review.click("#gallery .word", 5)
    review.click("#picker .word", 5)
    review.click("#picker .word", 4)  # This takes the second word from a span, which then goes.
    review.click("#choices button", review.texts("#choices button").index("PER"))
    review.set("search", "id 3#3")
    review.click("#gallery .id")
    review.press("c", "ArrowLeft", "ArrowLeft", "Shift+ArrowRight", "Shift+ArrowRight")
    review.type("loc\n")
    review.set("search", "id 4#5")
    review.on_card(0, "remove")
    review.set("search", "id 4#0")
    assert review.states() == ["remove"]
    review.view("spot")
    asked = review.current()
    review.type("k")
    assert review.saved()[asked].endswith("keep spot")

    run_command(review.command("clean"))
    second = retagged(right[2], "B-PER I-PER O O B-PER I-PER")
    third = retagged(right[3], "B-PER I-PER B-LOC I-LOC I-LOC O")
    assert Path("news-cleaned.conll").read_text() == conll([*right[:2], second, third, *right[5:]])
    run_command([*review.command("audit"), "--no-train"])
    review.open(tmp_path / "audit-again" / "report.html")
    review.set("search", "id 4#0")
    review.on_card(0, "clear")
    assert len(data.load("news.conll", labels=review.save()).train) == 6 * 80


# "a b" and "c" are people, and "e" is a place. Then "c d" becomes a person, and "a" nothing.
SCHEMES = {
    "IOB1": ("I-PER I-PER B-PER O I-LOC", "O I-PER B-PER I-PER I-LOC", "O O I-PER I-PER I-LOC"),
    "IOB2": ("B-PER I-PER B-PER O B-LOC", "O B-PER B-PER I-PER B-LOC", "O O B-PER I-PER B-LOC"),
    "BIOES": ("B-PER E-PER S-PER O S-LOC", "O S-PER B-PER E-PER S-LOC", "O O B-PER E-PER S-LOC"),
    "BILOU": ("B-PER L-PER U-PER O U-LOC", "O U-PER B-PER L-PER U-LOC", "O O B-PER L-PER U-LOC"),
}


def tagged(tags):
    Path("few.conll").write_text(
        conll([zip([*"abcd", w], tags.split(), strict=True) for w in "ef"])
    )
    dataset = data.load("few.conll").train
    findings = findings_for(dataset, likely=0, review=0)
    return dataset, dataclasses.replace(findings, kind="word")


def mend(review, name, *keys):
    review.set("search", f"id {name}")
    review.click("#gallery .id")
    review.press("c", *keys, "Enter")


def tags_saved(review):
    return " ".join(labels_of(data.load("few.conll", labels=review.save()).train)[:5])


@pytest.mark.filterwarnings("ignore:.*changes no label")
@pytest.mark.parametrize("scheme", SCHEMES)
def test_mended_spans_get_valid_tags_in_the_datas_own_scheme(review, scheme):
    given, mended, shorter = SCHEMES[scheme]
    review.show(*tagged(given))

    mend(review, "0#2", "Shift+ArrowRight", *"per")
    mend(review, "0#0", "ArrowLeft", *"none")
    assert tags_saved(review) == mended
    mend(review, "0#1", *"none")
    assert tags_saved(review) == shorter

    for name in ("0#0", "0#2"):
        review.set("search", f"id {name}")
        review.on_card(0, "keep")
    assert tags_saved(review) == given


def test_of_copied_sentences_one_is_kept_and_those_that_conflict_are_left(review):
    sentences = [
        zip(words, ["B-PER", last], strict=True)
        for words, last in [("ab", "O"), ("ab", "O"), ("cd", "O"), ("cd", "I-PER")]
    ]
    Path("few.conll").write_text(conll(sentences))
    dataset = data.load("few.conll").train
    copy_of = np.array([0, 1, 0, 1, 4, 5, 4, 5])
    review.show(dataset, dataclasses.replace(findings_for(dataset, 0, 0), copy_of=copy_of))
    review.set("search", "id 1#1")
    review.on_card(0, "keep")

    review.view("copies")
    review.decide_many()

    assert review.ids() == ["2#1", "3#1", "0#0", "1#0", "2#0", "3#0"]
    assert review.saved() == {"1#1": "O keep", "0#0": "B-PER remove"}


def test_two_reviewers_spans_are_never_mixed_and_plain_tags_are_mended_alone(review):
    review.show(*tagged(SCHEMES["IOB2"][0]))
    mend(review, "0#2", "Shift+ArrowRight", *"per")
    theirs = review.save().rename("theirs.csv")
    review.forget()
    mend(review, "0#2", *"loc")

    assert "disagrees" in review.load(theirs)
    assert tags_saved(review) == "B-PER I-PER B-LOC O B-LOC"
    review.view("disputed")
    review.type("t")
    assert tags_saved(review) == "B-PER I-PER B-PER I-PER B-LOC"

    review.set("search", "id 0#4")
    review.on_card(0, "remove")
    both = review.save()  # It mends a sentence and removes it, and does not disagree with itself.
    assert "disagrees" not in review.load(both)
    review.forget()
    assert "disagrees" not in review.load(both)

    review.show(*tagged("DET NOUN NOUN VERB NOUN"))
    mend(review, "0#1", "Shift+ArrowRight", *"verb")
    assert tags_saved(review) == "DET NOUN VERB VERB NOUN"
