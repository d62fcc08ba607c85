import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from experiments import checked_labels, compare_cleanlab
from experiments.audits.cases import CASES
from experiments.audits.contest import calibration_error


def test_calibration_error_is_the_mean_gap_within_each_bin():
    probs = np.array([[0.9, 0.1]] * 4 + [[0.4, 0.6]] * 4)
    # Right three times in four at a confidence of 0.9, and always at 0.6.
    assert calibration_error(probs, np.array([0, 0, 0, 1, 1, 1, 1, 1])) == pytest.approx(0.275)


def test_a_draw_audits_the_given_labels_and_hides_the_true_ones(tmp_path):
    rows = np.arange(40)
    table = {"size": rows, "label": np.where(rows < 9, "b", "a"), "true_label": ["a", "b"] * 20}
    pd.DataFrame(table).to_csv(tmp_path / "news.csv", index=False)

    train, true, test = CASES["news-human"].draw(tmp_path, seed=1)

    size = train.inputs[:, 0]
    assert train.inputs.shape == (30, 1) and not set(size) & set(test.inputs[:, 0])
    np.testing.assert_array_equal(train.labels, size < 9)
    np.testing.assert_array_equal(true, size % 2)
    np.testing.assert_array_equal(test.labels, test.inputs[:, 0] % 2)


def test_the_manual_shows_the_stored_figures():
    stored = json.loads(compare_cleanlab.RESULTS.read_text())
    table = compare_cleanlab.markdown({name: stored[name] for name in CASES if name in stored})

    checked = checked_labels.markdown(json.loads(checked_labels.RESULTS.read_text()))

    manual = (Path(__file__).parents[2] / "experiments" / "audit.md").read_text()
    assert table in manual and checked in manual
