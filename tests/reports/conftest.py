"""One Chromium and one Firefox, for all the tests that use the pages as a person does."""

import shutil

import pytest

from jaxnoise import reports
from tests.reports.browsers import OFFLINE, Chromium, Firefox
from tests.reports.examples import findings_for, vectors, with_evidence
from tests.reports.reviewing import Reviewer


@pytest.fixture(scope="package")
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield Chromium(driver.chromium.launch(executable_path=program, args=OFFLINE))


@pytest.fixture(scope="package")
def firefox(tmp_path_factory):
    pytest.importorskip("marionette_driver")
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("firefox is not on PATH")
    browser = Firefox(program, tmp_path_factory.mktemp("firefox"))
    yield browser
    browser.driver.cleanup()


@pytest.fixture(scope="package")
def usual_page(tmp_path_factory):
    """Of ``vectors()``, whose first 10 rows are likely wrong and next 5 worth a look."""
    path = tmp_path_factory.mktemp("page") / "report.html"
    reports.write_audit(with_evidence(findings_for(vectors())), vectors(), path)
    return path


@pytest.fixture
def review(request, tmp_path, usual_page):
    """A reviewer with no decisions, in Chromium unless the test is marked ``in_both_browsers``."""
    browser = request.getfixturevalue(getattr(request, "param", "chromium"))
    yield Reviewer(browser, tmp_path, usual_page)
    browser.run("() => location.protocol === 'file:' && localStorage.clear()")
    problems, browser.problems[:] = list(browser.problems), []
    assert not problems
