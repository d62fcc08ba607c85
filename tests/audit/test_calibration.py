"""The audit's numbers beside the truth, on simulated labels of many kinds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from jaxnoise import InputError, audit
from jaxnoise.judges import _discriminants
from tests.audit.simulated import score_error

pytestmark = pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")
ROWS, CLASSES, WIDTH = 1200, 4, 32


@pytest.fixture(autouse=True)
def few_landmarks(monkeypatch):
    monkeypatch.setattr(_discriminants, "LANDMARKS", 100)  # Enough for these clouds, and quick.


def clouds(rng, apart=3.0):
    true = rng.integers(CLASSES, size=ROWS)
    return apart * np.eye(WIDTH)[true] + rng.normal(size=(ROWS, WIDTH)), true


def at_random(rng, inputs, true):
    return np.where(rng.random(ROWS) < 0.3, rng.integers(CLASSES, size=ROWS), true)


def to_the_next_class(rng, inputs, true):
    return np.where(rng.random(ROWS) < 0.25 * (true < 2), true + 1, true)


def by_a_hasty_reader(rng, inputs, true):
    evidence = inputs[:, :CLASSES] + 1.5 * np.eye(CLASSES)[true]
    return (evidence + 1.5 * rng.gumbel(size=evidence.shape)).argmax(1)


def by_a_rule(rng, inputs, true):
    return np.where(inputs[:, -1] > 0.3, 0, true)


def without_mistakes(rng, inputs, true):
    return true


LABELLERS = [at_random, to_the_next_class, by_a_hasty_reader, by_a_rule, without_mistakes]


def audits(labeller, checks=0):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        inputs, true = clouds(rng)
        given = labeller(rng, inputs, true)
        trusted = dict(enumerate(true[:checks].tolist())) or None
        yield audit.judge(inputs, given, trusted=trusted, labels_are="judgements"), given != true


@pytest.mark.parametrize("labeller", LABELLERS)
def test_labels_alone_give_a_floor_and_no_ceiling(labeller):
    errors = []
    for found, wrong in audits(labeller):
        low, high = found.noise_rate_range
        assert low <= wrong.mean() and high == 1
        assert low >= 0.6 * wrong.mean() or labeller is not at_random
        errors.append(score_error(found.score, wrong))
    # What follows the inputs cannot be seen, so the others rest on the assumption.
    bound = {at_random: 0.07, to_the_next_class: 0.16, by_a_hasty_reader: 0.18}
    assert np.mean(errors) < bound.get(labeller, 1)


@pytest.mark.parametrize("labeller", LABELLERS)
def test_two_hundred_checks_make_the_numbers_true_whoever_labelled(labeller):
    errors, held = [], 0
    for found, wrong in audits(labeller, checks=200):
        low, high = found.noise_rate_range
        held += low <= wrong.mean() <= high
        assert high - low < 0.16
        errors.append(score_error(found.score[200:], wrong[200:]))
        if wrong.any():
            assert f1_score(wrong[200:], found.flag[200:] == "likely") > 0.75
        assert len(set(found.check_next) - set(range(200))) == 100
    assert held >= 2 and np.mean(errors) < 0.08


@pytest.mark.parametrize("luck", ["logistic", "normal", "heavy"])
@pytest.mark.parametrize("classes", [2, 4])
def test_right_outcomes_are_left_alone(luck, classes):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        inputs = rng.normal(size=(ROWS, 6))
        draws = {"logistic": rng.logistic, "normal": rng.normal}
        chance = draws.get(luck, lambda size: rng.standard_t(4, size))(size=ROWS)  # noqa: B023
        result = inputs @ [1.5, 1, -1, 0.5, 0, 0] + 1.5 * chance
        labels = np.digitize(result, np.quantile(result, np.arange(1, classes) / classes))

        found = audit.judge(inputs, labels)

        assert found.labels_are == "outcomes" and found.noise_rate_range == (0, 1)
        assert (found.flag == "likely").mean() <= 0.02


def test_the_assumption_follows_the_inputs_and_can_be_named():
    rng = np.random.default_rng(0)
    inputs, true = clouds(rng, apart=2.0)
    embedded = inputs * np.geomspace(3, 0.01, WIDTH)

    found, as_outcomes = (
        audit.judge(embedded, true),
        audit.judge(embedded, true, labels_are="outcomes"),
    )

    assert found.labels_are == "judgements" and found.score.mean() > 3 * as_outcomes.score.mean()
    assert "at least" in repr(found)
    with pytest.raises(InputError, match="judgements"):
        audit.judge(embedded, true, labels_are="guesses")


def test_a_floor_counts_groups_and_not_rows():
    """Each of 80 patients has one label for all 15 visits, and 12 of those labels are wrong."""
    patient, caught = np.arange(ROWS) // 15, []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        true, wrong = patient % 2, patient < 12
        usual = rng.normal(size=(80, 8))[patient] + 3 * true[:, None] * (np.arange(8) < 3)
        visits = usual + 0.5 * rng.normal(size=usual.shape)

        found = audit.judge(visits, true ^ wrong, groups=patient)

        # Wilson's interval starts at 9% for 12 of 80, and at 13% for 180 of 1,200.
        assert found.noise_rate_range[0] <= 0.1
        caught.append((found.flag[wrong] == "likely").mean())
    assert np.median(caught) > 0.8


def test_chosen_rows_teach_but_do_not_count_towards_the_rate(tmp_path):
    rng = np.random.default_rng(0)
    inputs, true = clouds(rng)
    given = at_random(rng, inputs, true)
    rows = np.r_[:100, 100 + np.flatnonzero((given != true)[100:])[:100]]
    answers = pd.DataFrame({"id": rows, "label": true[rows], "spot_check": rows < 100})
    answers.to_csv(tmp_path / "answers.csv", index=False)

    found = audit.judge(inputs, given, trusted=tmp_path / "answers.csv")

    alone = audit.judge(inputs, given, trusted=dict(enumerate(true[:100].tolist())))
    assert found.checked == 100 and found.noise_rate_range[1] == alone.noise_rate_range[1]
    others = np.setdiff1d(np.arange(ROWS), rows)
    assert found.score[others].mean() == pytest.approx((given != true)[others].mean(), abs=0.04)


def test_labellers_are_not_ranked_backwards_with_confidence_and_checks_settle_them():
    rng = np.random.default_rng(0)
    inputs, true = clouds(rng)
    # The rule errs as the inputs suggest, so it agrees with the judges more than the person does.
    slips = np.where(rng.random(ROWS) < 0.1, rng.integers(CLASSES, size=ROWS), true)
    votes = pd.DataFrame({"rule": by_a_rule(rng, inputs, true), "person": slips})
    right = votes.eq(true, axis=0).mean()

    alone = audit.judge(inputs, None, votes=votes).annotators
    checked = audit.judge(inputs, None, votes=votes, trusted=dict(enumerate(true[:200].tolist())))

    for found in (alone, checked.annotators):
        truth = right[found.annotator].to_numpy()
        assert (found.low <= truth).all() and (truth <= found.high).all()
    assert alone.low.max() < alone.high.min()
    assert checked.annotators.annotator.tolist() == ["rule", "person"]
    assert checked.annotators.high[0] < checked.annotators.low[1]
    assert (checked.consensus.label == true).mean() > right["person"]


def test_junk_has_no_class_and_a_rare_kind_keeps_its_own(tmp_path):
    rng = np.random.default_rng(0)
    true = np.arange(ROWS) % 20
    inputs = 8 * np.eye(WIDTH * 2)[true] + rng.normal(size=(ROWS, WIDTH * 2))
    inputs[:30] = 2 * rng.normal(size=(30, WIDTH * 2)) * (np.arange(WIDTH * 2) >= 20)
    inputs[30:50, 20:] *= 1.6
    given = np.where((np.arange(ROWS) >= 50) & (np.arange(ROWS) < 80), (true + 1) % 20, true)

    found = audit.judge(inputs, given, labels_are="judgements")

    assert (found.finding[:30] == "no class").mean() > 0.8
    assert (found.finding[30:50] == "").all() and (
        found.finding[50:80] == "wrong label"
    ).mean() > 0.85
    found.to_csv(tmp_path / "issues.csv")
    written = pd.read_csv(tmp_path / "issues.csv")
    assert (written.suggested.isna() == (written.finding == "no class")).all()


def test_hard_examples_between_two_classes_are_not_taken_for_junk():
    rng = np.random.default_rng(0)
    true, spread = np.arange(ROWS) % 2, rng.lognormal(0, 0.3, (ROWS, 1))
    inputs = 4 * np.eye(WIDTH)[true] + spread * rng.normal(size=(ROWS, WIDTH))

    found = audit.judge(inputs, true ^ (rng.random(ROWS) < 0.2), labels_are="judgements")

    assert (found.finding == "no class").mean() < 0.005


def test_the_top_of_the_ranking_is_not_taken_for_a_random_sample():
    inputs, true = clouds(rng := np.random.default_rng(0))
    given = np.where(rng.random(ROWS) < 0.04, (true + 1) % CLASSES, true)
    top = audit.judge(inputs, given).ranking[:100]
    found = audit.judge(
        inputs, given, trusted=dict(zip(top.tolist(), true[top].tolist(), strict=True))
    )
    assert found.checked == 0 and "not taken as a random sample" in " ".join(found.cautions)
    assert found.noise_rate_range[0] <= (given != true).mean() < (given != true)[top].mean() / 4
