"""What an audit may claim. The labels are spoilt here, so the truth is known."""

import json
import warnings

import jax
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from jaxnoise import DataWarning, InputError, audit, data, noise
from jaxnoise.judges._range import wilson

QUICK = {"devices": jax.devices()[:1], "progress": False, "train": False}


def find(source, *args, **options):
    """The findings, whose cautions are the warnings."""
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return audit.find_issues(source, *args, **QUICK | options)


def verdict(inputs, labels, **options):
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return audit.judge(inputs, labels, **options)


def holds(found, rate):
    low, high = found.noise_rate_range
    return low <= rate <= high


@pytest.fixture(scope="module")
def digits():
    train = data.load("digits").train
    return train.inputs.reshape(-1, 64)[:600].astype(np.float32), train.labels[:600]


@pytest.mark.parametrize(("kind", "rate"), [("symmetric", 0.5), ("asymmetric", 0.3)])
def test_wrong_labels_are_found_and_the_range_holds_their_share(digits, kind, rate):
    inputs, true = digits
    given = noise.corrupt(true, kind, rate, num_classes=10, seed=0)

    found = verdict(inputs, given)

    assert f1_score(given != true, found.score > 0.5) > 0.9
    assert holds(found, (given != true).mean())
    assert found.noise_rate_range[0] > (given != true).mean() / 2


def test_right_labels_are_left_alone(digits):
    found = verdict(*digits)

    assert (found.score > 0.5).mean() < 0.02
    assert found.noise_rate_range[0] == 0


def test_copies_do_not_vouch_for_each_other(digits):
    inputs, true = digits
    given = noise.corrupt(true, "symmetric", 0.2, num_classes=10, seed=0)

    found = verdict(inputs.repeat(3, 0), given.repeat(3))

    assert (found.score > 0.5)[(given != true).repeat(3)].mean() > 0.9


def test_the_rows_of_one_patient_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    patient = np.arange(600) // 15
    visits = 3 * rng.normal(size=(40, 12))[patient] + rng.normal(size=(600, 12))
    labels = rng.permutation(40)[patient] % 2

    assert not any("chance" in caution for caution in verdict(visits, labels).cautions)
    assert "chance" in verdict(visits, labels, groups=[f"P{p}" for p in patient]).cautions[0]


@pytest.mark.parametrize("shares", [[0.8, 0.2], [0.1] * 10])
def test_inputs_that_say_nothing_accuse_nobody(shares):
    rng = np.random.default_rng(1)

    found = verdict(rng.normal(size=(600, 8)), rng.choice(len(shares), 600, p=shares))

    assert (found.flag == "").all()
    assert found.noise_rate_range == (0, 1)
    assert "chance" in found.cautions[0]


def test_outcomes_that_are_partly_luck_are_seldom_flagged():
    rng = np.random.default_rng(1)
    inputs, luck = rng.normal(size=(1500, 8)), rng.normal(size=1500)
    grade = np.digitize(0.5 * inputs[:, 0] + 0.7 * luck, [-1, 0, 1])

    found = verdict(inputs, grade)

    assert (found.flag == "likely").mean() < 0.05
    assert holds(found, 0)
    assert "weakly" in found.cautions[0]


def test_a_spot_check_reveals_mistakes_that_follow_the_inputs(tmp_path):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(1500, 4))
    # The labeller draws the line in the wrong place, so the labels agree with the inputs.
    true, given = (inputs[:, 0] > 0).astype(int), (inputs[:, 0] > 0.5).astype(int)
    checked = rng.permutation(1500)[:200]
    pd.DataFrame({"id": checked, "label": true[checked]}).to_csv(tmp_path / "t.csv", index=False)

    blind, found = find((inputs, given)), find((inputs, given), trusted=tmp_path / "t.csv")

    assert (blind.flag == "likely").mean() < 0.02
    assert holds(found, (given != true).mean()) and np.ptp(found.noise_rate_range) < 0.15
    assert (found.flag[checked] == "").all() and (found.labels == true)[checked].all()
    rest = np.setdiff1d(np.arange(1500), checked)
    assert f1_score((given != true)[rest], found.flag[rest] == "likely") > 0.7


def test_the_interval_is_wilsons():
    # Newcombe (1998), Table II.
    np.testing.assert_allclose(wilson(81 / 263, 263), (0.2553, 0.3662), atol=1e-4)
    np.testing.assert_allclose(wilson(0, 20), (0, 0.1611), atol=1e-4)


def test_copies_in_the_test_set_are_named_everywhere(digits, tmp_path):
    inputs, true = digits

    found = find((inputs[:400], true[:400]), tmp_path, test=(inputs[380:450], true[380:450]))

    assert found.in_test.tolist() == [""] * 380 + list(map(str, range(20)))
    summary = json.loads((tmp_path / "audit.json").read_text())
    assert summary["test_copies"] == 20
    assert any("20 test examples" in caution for caution in summary["cautions"])


def test_votes_give_a_consensus_and_expose_a_careless_annotator(blobs, tmp_path):
    inputs, _, true = blobs
    guesses = np.random.default_rng(0).choice(np.unique(true), len(true))
    examples = pd.DataFrame(inputs).add_prefix("x").assign(id=np.arange(len(true)))
    votes = pd.concat(
        [
            examples.assign(who="careless", label=guesses),
            examples.assign(who="careful", label=true)[::2],
        ]
    )
    votes.to_csv(tmp_path / "votes.csv", index=False)
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        read = data.load(tmp_path / "votes.csv", annotator_column="who")

    find(read.train, tmp_path / "run")

    consensus = pd.read_csv(tmp_path / "run" / "consensus.csv")
    assert (consensus.label == true[consensus.id]).mean() > 0.95
    assert consensus.confidence.is_monotonic_increasing
    people = pd.read_csv(tmp_path / "run" / "annotators.csv", index_col="annotator")
    assert people.votes.to_dict() == {"careless": 300, "careful": 150}
    assert people.accuracy["careless"] < 0.45 and people.accuracy["careful"] > 0.9


@pytest.mark.parametrize("count", [12, 300])
def test_a_run_judges_a_new_batch_of_any_size(audited, count):
    true = np.arange(count) % 3
    inputs = 6 * np.eye(4)[true] + np.random.default_rng(1).normal(size=(count, 4))
    wrong = np.arange(count) % 10 == 2
    given = np.array(["cat", "dog", "eel"])[(true + wrong) % 3]

    found = audit.find_issues((inputs, given), using=audited.run.workdir, progress=False)

    assert ((found.flag == "likely") != wrong).mean() < 0.01


def test_a_run_does_not_pass_its_own_examples_as_new(audited, blobs):
    with pytest.warns(DataWarning, match="these very examples"):
        audit.find_issues(blobs[:2], using=audited.run, progress=False)
    with pytest.raises(InputError, match="leave out epochs"):
        audit.find_issues(blobs[:2], using=audited.run, epochs=3)
