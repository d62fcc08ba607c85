"""Browsers for the tests that use the pages as a person does."""

import shutil

import pytest

from jaxnoise import reports
from tests.reports.examples import findings_for

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def driver():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="module")
def browser(driver):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    return driver.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser):
    """A page that fails the test if it logs an error or asks for anything off the disk."""
    problems = []
    with browser.new_context(offline=True, viewport={"width": 1280, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda m: m.type == "error" and problems.append(m.text))
        page.on("request", lambda r: r.url.startswith("file:") or problems.append(r.url))
        yield page
    assert not problems


@pytest.fixture
def show(page, tmp_path):
    def show(dataset, findings=None, **options):
        path = tmp_path / "report.html"
        reports.write_audit(findings or findings_for(dataset), dataset, path, **options)
        page.goto(path.as_uri())

    return show
