"""After any sequence of keys, tabs, bulk changes, loads, undos and reloads, the file is right."""

import copy
import dataclasses
import random

import pytest

from tests.reports.examples import findings_for, page_data, vectors, with_evidence
from tests.reports.reviewing import in_both_browsers

pytestmark = pytest.mark.slow

SEED, ROWS, FLAGGED = 0, 240, 12
# What a reviewer sees of the card with the strong frame, having scrolled to it.
SCREEN = """() => {
    const place = document.querySelector("#large").open ? "#large" : "#gallery";
    const card = document.querySelector(`${place} [aria-current=true], #large .card`);
    card?.scrollIntoView({ block: "center" });
    return {
        view: document.querySelector("#views [aria-pressed=true]").value,
        tabs: [...document.querySelectorAll("#views :not([hidden])[value]")].map(tab => tab.value),
        row: card?.matches(".ready") ? +card.querySelector(".id").textContent : null,
        isLarge: place === "#large",
    };
}"""


@dataclasses.dataclass
class Record:
    decided: dict = dataclasses.field(default_factory=dict)  # A row's new label, or "remove".
    rivals: dict = dataclasses.field(default_factory=dict)
    unseen: set = dataclasses.field(
        default_factory=set
    )  # Fixes that came from a file, and guesses.
    guessed: set = dataclasses.field(default_factory=set)  # Suggestions that were used in bulk.
    reached: set = dataclasses.field(default_factory=set)  # By the spot check.

    def is_open(self, row, view):
        if view == "disputed":
            return row in self.rivals
        return row not in self.decided or (view == "spot" and row in self.unseen)

    def decide(self, row, verdict):
        self.rivals.pop(row, None)
        self.unseen.discard(row)
        self.guessed.discard(row)
        self.decided.pop(row, None)
        if verdict is not None:
            self.decided[row] = verdict

    def reach(self, row, sample):
        half = sample[:100] if row in sample[:100] else sample[100:]
        before = half[: half.index(row)]
        last = max((at for at, one in enumerate(before) if one in self.reached), default=-1)
        self.reached |= {row, *before[last + 1 :]}

    def guess(self, rows):
        self.decided |= {row: (row + 1) % 3 for row in rows}
        self.unseen |= rows
        self.guessed |= rows

    def load(self, verdicts, guesses):
        for row, verdict in verdicts.items():
            if self.decided.get(row, verdict) != verdict:  # A guess gives way.
                if row in guesses:
                    continue
                if row in self.guessed:
                    self.decide(row, None)
            if row not in self.decided:
                self.decided[row] = verdict
                self.unseen |= set() if verdict in ("remove", row % 3) else {row}
                self.guessed |= guesses & {row}
            elif self.decided[row] != verdict:
                self.rivals[row] = verdict
            elif row not in guesses:
                self.guessed.discard(row)

    def file(self):
        return {
            str(row): " ".join(line(row, self.decided.get(row), self.guessed))
            + " spot" * (row in self.reached - (self.unseen - self.guessed))
            for row in self.decided.keys() | self.reached
        }


def line(row, verdict, guesses):
    if verdict in (None, "remove"):
        return str(row % 3), verdict or ""
    return str(verdict), "guess" if row in guesses else "keep" if verdict == row % 3 else "fix"


@in_both_browsers
def test_the_saved_file_equals_a_simple_model(review):
    rng, dataset = random.Random(f"{SEED} {review.browser.shares_a_store}"), vectors(ROWS)
    review.show(dataset, with_evidence(findings_for(dataset, likely=FLAGGED, review=0)))
    page = page_data(review.folder / "report.html")
    sample = [page["examples"]["row"][example] for example in page["views"]["spot"]]
    fingerprints = dataset.fingerprints()
    record, history, changes = Record(), [], 0
    went_there = False  # Whether the reviewer has moved on purpose since the record last changed.
    actions = [*"aakkxcuu", "Backspace", "ArrowLeft", "ArrowRight", "large", "tab", "tab"] * 2
    rare = ["load", "reload", "bulk"]

    for turn in range(1, 141):
        screen, before = review.run(SCREEN), copy.deepcopy(record)
        action, row, view = rng.choice([*actions, *rare]), screen["row"], screen["view"]
        action = "bulk" if turn == 5 else action  # Before the keys have decided every suspect.
        if row is not None and not went_there:
            assert record.is_open(row, view), f"turn {turn} offers a decided card to the keys"
        if action in ("tab", "load", "bulk") and screen["isLarge"]:
            review.press("Escape")

        if action == "tab":
            review.view(rng.choice(screen["tabs"]))
        elif action == "large":
            review.press("Escape" if screen["isLarge"] else "Enter")
        elif action == "reload":
            review.reload()
        elif action == "bulk":
            review.view("suspects")
            if rows := set(range(FLAGGED)) - record.decided.keys():
                review.decide_many()
                record.guess(rows)
        elif action == "load":
            rows = rng.sample([*range(FLAGGED), *sample[:12]], 4)
            theirs = {row: rng.choice([0, 1, 2, "remove"]) for row in rows}
            guesses = {row for row in rows[:2] if theirs[row] not in ("remove", row % 3)}
            lines = [
                f"{r},{','.join(line(r, theirs[r], guesses))},{fingerprints[r]}\n" for r in rows
            ]
            (path := review.folder / f"{turn}.csv").write_text(
                "id,label,decision,fingerprint\n" + "".join(lines)
            )
            review.load(path)
            record.load(theirs, guesses)
        elif action.startswith("Arrow") or action == "u":
            review.press(action)
            went_there = True
            if action == "u" and history:
                record = before = history.pop()
        elif row is None:
            review.press("k" if action == "c" else action)
        else:
            verdicts = {"k": row % 3, "x": "remove", "c": rng.randrange(3)}
            if view == "spot" and row in record.unseen:
                verdicts["a"] = record.decided[row]
            elif view != "spot" and row < FLAGGED:
                verdicts["a"] = (row + 1) % 3
            if row in record.decided:
                verdicts["Backspace"] = None
            review.press(*(["c", str(verdicts["c"]), "Enter"] if action == "c" else [action]))
            if action in verdicts:
                record.decide(row, verdicts[action])
                if view == "spot" and action != "Backspace":
                    record.reach(row, sample)
                went_there = False

        if action in ("tab", *rare):
            went_there = False
        if record != before:
            history.append(before)
            changes += 1
        if (turn % 20 == 0 or action == "bulk") and record.decided:
            assert review.saved() == record.file(), f"after turn {turn}"
    assert changes > 20
