"""A browser keeps decisions under a key that is made from the data, and must find them again."""

import re
from pathlib import Path

import numpy as np
import pytest

from jaxnoise import audit, data, reports

STORED = Path(__file__).parents[1] / "stored" / "release-2.0"


@pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")
def test_a_new_page_finds_the_decisions_that_a_browser_kept_for_release_2s(tmp_path):
    train = data.load(STORED / "plants.csv").train
    guesses = np.full((len(train), train.num_classes), 1 / train.num_classes)
    labels = np.array(train.classes)[train.labels]
    findings = audit.from_probabilities(guesses, labels, classes=train.classes)

    reports.write_audit(findings, STORED / "plants.csv", tmp_path / "report.html")

    old, new = (
        re.search(r"jaxnoise:[0-9a-f]{32}", (folder / "report.html").read_text("utf-8"))[0]
        for folder in (STORED / "table", tmp_path)
    )
    assert new == old
