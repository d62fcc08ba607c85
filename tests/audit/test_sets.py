"""Several labels an example, from the audit to the predictions."""

import csv
import itertools
import json
import shutil

import jax
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from jaxnoise import InputError, audit, fit, load_run, losses
from jaxnoise.cli._main import command_line
from jaxnoise.estimates._internal import Sets, best_thresholds
from jaxnoise.judges import _cautions, _discriminants
from tests.audit.simulated import score_error, sets, slipped

pytestmark = pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")
NAMES = np.array(["billing", "card", "delivery", "login", "refund", "spam"])
QUIET = {"progress": False, "devices": jax.devices()[:1]}


@pytest.fixture(autouse=True)
def few_landmarks(monkeypatch):
    monkeypatch.setattr(_discriminants, "LANDMARKS", 100)


def named(matrix):
    return [NAMES[row].tolist() for row in matrix]


def judged(inputs, given, **options):
    return audit.judge(inputs, given.astype(int), labels_are="judgements", **options)


def test_a_sets_chance_is_its_share_of_the_weight_of_all_sets():
    logits, sizes = np.array([[0.5, -2.0, 1.0]]), np.array([-3.0, 0.7])
    every = np.array(list(itertools.product([0, 1], repeat=3)))
    weights = np.exp(every @ logits[0] + np.array([*sizes, 0, 0])[every.sum(1)])
    weights /= weights.sum()
    found = Sets(logits.repeat(8, 0), sizes)
    np.testing.assert_allclose(np.exp(found.log_chance(every)), weights, rtol=1e-4)
    np.testing.assert_allclose(found.chances()[0], weights @ every, rtol=1e-4)


def test_a_threshold_is_half_of_the_best_f1():
    chances, truth = np.array([[0.9], [0.6], [0.3], [0.1]]), np.array([[1], [0], [1], [0]])
    assert best_thresholds(chances, truth) == pytest.approx([0.8 / 2])  # The first three rows.


def test_a_rare_label_that_cannot_be_told_is_not_predicted_for_everything():
    chances, truth = np.full((100, 1), 0.01), np.arange(100)[:, None] == 99
    assert not (chances > best_thresholds(chances, truth)).any()


@pytest.mark.parametrize(("missing", "extra"), [(0.3, 0.005), (0.1, 0.002), (0.05, 0.05)])
def test_scores_are_calibrated_and_the_range_holds_the_truth(missing, extra):
    rng = np.random.default_rng(0)
    inputs, true = sets(rng)
    given = slipped(rng, true, missing, extra)
    found, wrong = judged(inputs, given), (given != true).any(1)
    assert 0.3 * wrong.mean() < found.noise_rate_range[0] <= wrong.mean()
    assert found.noise_rate == pytest.approx(wrong.mean(), abs=0.04)
    assert score_error(found.score, wrong) < 0.1
    assert f1_score(wrong, found.flag == "likely") > 0.75
    assert found.confusion[:, 1, 0].mean() == pytest.approx(missing, abs=0.08)


def test_a_checked_sample_reveals_mistakes_that_follow_the_inputs():
    inputs, true = sets(np.random.default_rng(0))
    given = true & (inputs[:, -1:] < 0.5)
    wrong = (given != true).any(1)
    alone = judged(inputs, given)
    assert alone.noise_rate_range[0] <= wrong.mean()
    trusted = {row: np.flatnonzero(true[row]).tolist() for row in range(200)}
    found = judged(inputs, given, trusted=trusted)
    low, high = found.noise_rate_range
    assert low <= wrong.mean() <= high < low + 0.15
    assert score_error(found.score[200:], wrong[200:]) < 0.1
    assert f1_score(wrong[200:], found.flag[200:] == "likely") > 0.75
    assert not found.score[:200].any() and len(found.check_next) == 100


def test_labels_that_occur_together_show_what_the_inputs_cannot():
    rng = np.random.default_rng(0)
    inputs, true = sets(rng)
    true[:, :2] = (rng.random(len(true)) < 0.3)[:, None]
    given = slipped(rng, true, 0.15, 0)
    found = judged(inputs, given, judges=[LogisticRegression()])
    lost_its_partner = given[:, 0] & ~given[:, 1]
    assert found.chances[lost_its_partner, 1].mean() > 0.5
    assert found.chances[~true[:, 0], 1].mean() < 0.1
    assert "LogisticRegression" in found.judges


def test_a_label_on_every_example_hides_no_slips():
    rng = np.random.default_rng(0)
    true = rng.random((300, 5)) < 0.3
    inputs, given = 5 * true + rng.normal(size=true.shape), slipped(rng, true, 0.15, 0)
    true[:, 0] = given[:, 0] = True
    found = audit.judge(inputs[:, 1:], given.astype(int), labels_are="outcomes")
    assert f1_score((given != true).any(1), found.flag != "") > 0.75


def test_rare_labels_prove_no_mistakes():
    rng = np.random.default_rng(0)
    true = np.hstack([rng.random((300, 4)) < 0.3, np.eye(300, 100)]).astype(bool)
    inputs = 8 * true[:, :4] + rng.normal(size=(300, 4))
    assert judged(inputs, true).noise_rate_range[0] == 0


def test_labels_that_are_mostly_flagged_are_named():
    given = np.array([[1, 1, 0], [1, 0, 0], [1, 0, 1], [0, 0, 1]], np.uint8)
    mended = np.array([[1, 1, 0], [1, 1, 0], [1, 1, 0], [1, 0, 0]], np.uint8)
    (caution,) = _cautions.of_flagged_labels(given, mended, "abc")
    assert caution.startswith("most uses of labels 'b', 'c' are flagged")


def test_a_models_own_probabilities_judge_sets():
    rng = np.random.default_rng(0)
    inputs, true = sets(rng)
    given = slipped(rng, true)
    probs = 1 / (1 + np.exp(8 - 4 * inputs[:, [0, 0, 2, 3, 4, 5]]))
    found = audit.from_probabilities(probs, given, classes=NAMES)
    assert list(found.labels) == list(map(frozenset, named(given)))
    assert f1_score((given != true).any(1), found.flag == "likely") > 0.75
    with pytest.raises(InputError, match="as a matrix of 0 and 1"):
        audit.from_probabilities(probs, named(given))


def test_labels_that_the_inputs_do_not_predict_are_not_accused():
    rng = np.random.default_rng(0)
    inputs, true = sets(rng)
    found = judged(inputs, rng.permutation(true))
    assert not (found.flag != "").any() and found.noise_rate_range == (0, 1)


@pytest.fixture(scope="module")
def tickets(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("sets")
    inputs, true = sets(rng, rows=1500)
    given = slipped(rng, true)
    table = pd.DataFrame(inputs[:, :8]).add_prefix("x")
    table[:1200].assign(label=list(map("#".join, named(given[:1200])))).to_csv(
        folder / "train.csv", index=False
    )
    for name, labels in (("test", true), ("batch", given)):
        cells = list(map("#".join, named(labels[1200:])))
        table[1200:].assign(label=cells).to_csv(folder / f"{name}.csv", index=False)
    options = {"label_separator": "#", "test": folder / "test.csv", **QUIET}
    return folder, audit.find_issues(folder / "train.csv", folder / "run", **options), given, true


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_the_ranking_says_which_label_is_missing_or_extra(tickets):
    folder, _, given, true = tickets
    top = rows_of(folder / "run" / "issues.csv")[:100]
    mended = 0
    for row in top:
        label, suggested, missing, extra = (
            set(json.loads(row[name])) for name in ("label", "suggested", "missing", "extra")
        )
        assert label == set(NAMES[given[int(row["id"])]]) != suggested
        assert suggested == (label | missing) - extra
        mended += suggested == set(NAMES[true[int(row["id"])]])
    assert mended >= 80


def test_the_model_predicts_every_label_and_keeps_its_thresholds(tickets):
    folder, found, _, true = tickets
    run, out = load_run(folder / "run"), folder / "predicted.csv"
    arguments = ["predict", str(folder / "run"), str(folder / "test.csv"), "--out", str(out)]
    command_line.main(arguments, standalone_mode=False)
    written = [set(json.loads(row["predicted"])) for row in rows_of(out)]
    assert written == list(found.run.predict(folder / "test.csv"))
    by_label = f1_score(true[1200:], [np.isin(NAMES, list(s)) for s in written], average=None)
    assert by_label.min() > 0.75 and run.result["test_f1"] == pytest.approx(by_label.mean())
    assert len(set(run.thresholds)) == len(NAMES)
    with pytest.raises(InputError, match="balanced prior needs one class"):
        run.predict(folder / "test.csv", prior="balanced")


@pytest.mark.parametrize("count", [300, 100])
def test_a_run_judges_a_new_batch(tickets, count):
    folder, _, given, true = tickets
    batch = pd.read_csv(folder / "batch.csv", keep_default_na=False)[:count]
    found = audit.find_issues(batch, using=folder / "run", progress=False)
    wrong = (given != true).any(1)[1200 : 1200 + count]
    assert wrong[found.ranking[: wrong.sum()]].mean() > 0.75


def test_a_run_that_starts_from_another_reads_and_scores_sets_as_it_did(tickets, tmp_path):
    folder, found, *_ = tickets
    for name, file in (("train", "batch"), ("valid", "test"), ("test", "test")):
        shutil.copy(folder / f"{file}.csv", tmp_path / f"{name}.csv")
    run = fit(None, tmp_path, start_from=found.run, loss="ce", epochs=1, **QUIET)
    assert run.classes == tuple(NAMES) and len(run.labels) == 300
    for figure in ("accuracy", "f1"):
        assert run.result[f"val_{figure}"] == run.result[f"test_{figure}"]


def test_a_named_loss_is_a_yes_or_no_for_each_label(tmp_path):
    inputs, true = sets(np.random.default_rng(0), rows=600)
    run = fit(None, (inputs, named(true)), loss="gce", epochs=8, workdir=tmp_path, **QUIET)
    assert run.config["loss"]["name"] == losses.binary(losses.gce).name
    assert run.config["holdout"] == 0.1 and (run.thresholds <= 0.5).all()
    assert np.mean(run.predict(inputs) == list(map(frozenset, named(true)))) > 0.7
    again = fit(None, (inputs, named(true)), loss="gce", epochs=8, workdir=tmp_path, **QUIET)
    assert again.result == run.result


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "mixup"}, "the method mixup needs one class"),
        ({"balanced_examples": 20}, "balanced_examples needs one class"),
    ],
)
def test_what_needs_one_class_is_refused_by_name(options, message):
    inputs, true = sets(np.random.default_rng(0), rows=60)
    with pytest.raises(InputError, match=message):
        fit(None, (inputs, named(true)), **options, **QUIET)


def test_joined_cells_are_not_taken_for_classes():
    labels = ["billing", "refund", "billing#refund"] * 10
    with pytest.raises(InputError, match="--label-separator '#'"):
        audit.find_issues((np.eye(30), labels), **QUIET)


def test_a_label_with_few_uses_is_not_accused():
    inputs, true = sets(np.random.default_rng(0))
    rare = np.eye(len(true), 40, dtype=bool)
    found = judged(inputs, np.hstack([true, rare]))
    np.testing.assert_allclose(found.chances[:, -40:], rare, atol=1e-3)
    assert (found.flag[:40] == "likely").mean() < 0.2
