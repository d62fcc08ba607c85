"""What a person does on the audit page, and sees there."""

import csv
import shlex

import pytest
from click.testing import CliRunner

from jaxnoise import reports
from jaxnoise.cli._main import command_line
from tests.reports.browsers import wait_for
from tests.reports.examples import findings_for

in_both_browsers = pytest.mark.parametrize("review", ["chromium", "firefox"], indirect=True)

# The middle of an element, which must be what a click there would reach.
_AIM = """([selector, number]) => {
    const node = document.querySelectorAll(selector)[number];
    const aim = () => {
        const box = node.getClientRects()[0];
        const point = [box.left + box.width / 2, box.top + box.height / 2];
        return node.contains(document.elementFromPoint(...point)) ? point : null;
    };
    return aim() ?? (node.scrollIntoView({ block: "center", inline: "center" }), aim());
}"""


class Reviewer:
    def __init__(self, browser, folder, usual_page):
        self.browser, self.folder, self.usual_page = browser, folder, usual_page
        self.run, self.reload = browser.run, browser.reload

    def open(self, path=None):
        self.browser.open((path or self.usual_page).as_uri())

    def show(self, dataset, findings=None, name="report.html", **options):
        path = self.folder / name
        reports.write_audit(findings or findings_for(dataset), dataset, path, **options)
        self.open(path)

    def type(self, text, *keys):
        for key in (*text, *keys):
            self.browser.press("Enter" if key == "\n" else key)

    def press(self, *keys):
        self.type("", *keys)

    def click(self, selector, number=0):
        self.browser.click_at(*self.run(_AIM, [selector, number]))

    def on_card(self, number, action):
        self.click(f"#gallery .card:nth-of-type({number + 1}) [value={action}]")

    def view(self, name):
        self.click(f"#views [value={name}]")

    def set(self, name, value):
        script = """([name, value]) => Object.assign(document.getElementById(name), { value })
            .dispatchEvent(new Event("input", { bubbles: true }))"""
        self.run(script, [name, value])

    def texts(self, selector):
        script = "s => [...document.querySelectorAll(s)].map(node => node.textContent.trim())"
        return self.run(script, selector)

    def text(self, selector):
        return " ".join(" ".join(self.texts(selector)).split())

    def sees(self, selector):
        return self.run("s => Boolean(document.querySelector(s)?.checkVisibility())", selector)

    def ids(self):
        return self.texts("#gallery .id")

    def states(self):
        return self.run(
            "() => [...document.querySelectorAll('#gallery .card')].map(c => c.dataset.state)"
        )

    def current(self):
        """The id of the card that a key would decide, if there is one."""
        return self.text("#gallery .ready .id")

    def command(self, name):
        return shlex.split(self.texts(f"#{name}-command")[0])

    def decide_many(self):
        for button in ("#bulk-open", "#bulk-all", "#bulk-apply"):
            self.click(button)

    def told(self):
        """What the page has to say, if anything, which is then dismissed."""
        if not self.sees("#told"):
            return ""
        words = self.text("#told")
        self.press("Escape")
        return words

    def save(self):
        path = self.browser.download(lambda: self.press("s"), self.folder)
        assert path.name in self.command("train")
        self.said = self.told()
        return path

    def saved(self):
        """From id to "label decision", with " spot" if it is part of the spot check."""
        return {
            row["id"]: f"{row['label']} {row['decision']}" + " spot" * (row["spot_check"] == "true")
            for row in rows_of(self.save())
        }

    def load(self, path):
        self.browser.upload(path)
        return wait_for(self.told)

    def forget(self):
        """Becomes another person, at another computer."""
        self.run("() => localStorage.clear()")
        self.reload()


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def labels_of(dataset):
    return [dataset.classes[label] for label in dataset.labels]


def run_command(words):
    """In this process, since starting another takes longer than the command."""
    result = CliRunner().invoke(command_line, words[1:], catch_exceptions=False)
    assert result.exit_code == 0, result.output
