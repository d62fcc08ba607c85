"""The audit as a function, the judges that a user adds, and the findings before any training."""

import json

import jax
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import jaxnoise
from jaxnoise import InputError, audit, methods
from jaxnoise.judges import _discriminants
from jaxnoise.judges._internal import Evidence
from jaxnoise.recipes._internal import request_for
from jaxnoise.training._internal import complete

pytestmark = pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")
QUIET = {"devices": jax.devices()[:1], "progress": False}


@pytest.fixture(scope="module")
def stripes():
    """Classes that alternate along one of many columns, which no default judge can follow."""
    rng = np.random.default_rng(0)
    inputs = rng.uniform(size=(400, 300)).astype(np.float32)
    inputs[:, 0] = rng.integers(12, size=400) / 12
    true = (inputs[:, 0] * 12).round().astype(int) % 2
    return inputs, true ^ (np.arange(400) < 30), true


def by_stripe(features, targets, held_out):
    return (held_out[:, :1] == features[:, 0]) @ targets


def test_judging_arrays_gives_the_findings_of_the_whole_audit(blobs, audited):
    found = audit.judge(*blobs[:2])

    np.testing.assert_array_equal(found.score, audited.score)
    assert found.run is None and found.summary() == audited.summary()


@pytest.mark.parametrize("kind", ["function", "classifier", "scores"])
def test_a_judge_that_predicts_the_labels_gets_the_say(stripes, kind):
    inputs, given, true = stripes
    first_column = make_column_transformer(("passthrough", [0]))
    tree = DecisionTreeClassifier(min_samples_leaf=10)
    judge, name = {
        "function": (by_stripe, "by_stripe"),
        "classifier": (make_pipeline(first_column, tree), "Pipeline"),
        "scores": (np.eye(2)[true], "your scores"),
    }[kind]

    found = audit.judge(inputs, given, judges=[judge])

    assert found.judges[name] > 0.6 and "linear" in found.judges
    assert ((found.flag == "likely") != (given != true)).sum() <= 3


def test_a_judge_never_sees_the_label_of_a_row_that_it_scores_or_of_its_group(blobs):
    inputs, given, _ = blobs
    group, scored = np.arange(300) // 5, []

    def spy(features, targets, held_out):
        assert not set(features[:, -1]) & set(held_out[:, -1])
        assert targets.shape == (len(features), 3)
        scored.append(len(held_out))
        return np.zeros((len(held_out), 3))

    found = audit.judge(np.c_[inputs, group], given, groups=group, judges=[spy])

    assert sum(scored) == 300 and found.judges["spy"] < 0.05


def test_a_classifier_with_margins_and_a_class_that_a_fold_lacks(blobs):
    inputs, given, true = blobs
    given = np.where(np.arange(300) == 200, "ant", given)

    found = audit.judge(inputs, given, judges=[RidgeClassifier()])

    assert (found.suggested == true).mean() > 0.98


@pytest.mark.parametrize(
    ("judge", "words"),
    [
        (lambda x, y, new: np.zeros((len(new), 2)), "a column for each class"),
        (lambda x, y, new: np.full((len(new), 3), np.nan), "NaN"),
        (LinearRegression(), "give a classifier"),
        (RidgeClassifier, "give an instance"),
        ("forest", "gives no numbers"),
    ],
)
def test_what_cannot_judge_is_named(blobs, judge, words):
    with pytest.raises(InputError, match=words):
        audit.judge(blobs[0][:60], blobs[2][:60], judges=[judge])


def test_an_earlier_run_is_a_judge_but_not_of_its_own_examples(blobs, audited):
    inputs, given, _ = blobs
    options = {"judges": [audited.run], "train": False, "progress": False}

    assert "an earlier run" in audit.find_issues((inputs + 0.1, given), **options).judges
    with pytest.raises(InputError, match="that it trained on"):
        audit.find_issues((inputs, given), **options)


def test_votes_and_trusted_labels_are_plain_tables(blobs):
    inputs, _, true = blobs
    guesses = np.random.default_rng(0).choice(np.unique(true), 300)
    votes = pd.DataFrame({"rule": guesses, "model": np.where(np.arange(300) % 2, true, None)})

    found = audit.judge(inputs, None, votes=votes, trusted={0: true[0], 2: true[2]})

    assert found.annotators.annotator.tolist() == ["rule", "model"]
    assert found.annotators.votes.tolist() == [300, 150]
    assert (found.consensus.label == true).mean() > 0.95
    assert np.flatnonzero(found.trusted).tolist() == [0, 2]


def test_the_findings_are_written_before_training_and_the_model_is_added_later(blobs, tmp_path):
    first = audit.find_issues(blobs[:2], tmp_path, train=False, **QUIET)
    written = (tmp_path / "issues.csv").read_bytes()
    assert first.run is None and not (tmp_path / "checkpoints").exists()
    with pytest.raises(InputError, match="no model"):
        jaxnoise.load_run(tmp_path)
    (tmp_path / "issues.csv").write_text("id;label;my note\n3;1;ask Ann\n")

    seen = []
    second = audit.find_issues(
        blobs[:2],
        tmp_path,
        on_epoch=lambda _: seen.append((tmp_path / "issues.csv").read_bytes()),
        **QUIET,
    )

    assert set(seen) == {written}
    assert (tmp_path / "issues-edited.csv").read_text().endswith("ask Ann\n")
    assert not (tmp_path / "earlier-findings").exists()
    assert (second.run.predict(blobs[0]) == blobs[2]).mean() > 0.99


def test_a_new_run_does_not_pass_off_findings_on_other_labels_as_its_own(blobs, tmp_path):
    audit.find_issues(blobs[:2], tmp_path, train=False, **QUIET)
    written = (tmp_path / "issues.csv").read_bytes()
    jaxnoise.fit(None, (blobs[0], blobs[2]), workdir=tmp_path, **QUIET)
    assert not (tmp_path / "issues.csv").exists() and not (tmp_path / "audit.json").exists()
    assert (tmp_path / "earlier-findings" / "issues.csv").read_bytes() == written


@pytest.mark.parametrize("train", [True, False])
def test_the_findings_of_a_run_are_not_replaced_by_those_of_other_data(blobs, audited, train):
    folder = audited.run.workdir
    before = json.loads((folder / "audit.json").read_text())

    with pytest.raises(InputError, match="different run"):
        audit.find_issues((blobs[0], blobs[2]), folder, train=train, seed=0, **QUIET)

    assert json.loads((folder / "audit.json").read_text()) == before


def test_a_run_that_resumes_does_not_ask_the_judges_again(blobs, tmp_path, monkeypatch):
    def stop(record):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jaxnoise.fit(None, blobs[:2], workdir=tmp_path, seed=3, on_epoch=stop, **QUIET)
    monkeypatch.delattr(Evidence, "of_rows")

    run = jaxnoise.fit(None, blobs[:2], workdir=tmp_path, **QUIET)

    assert run.config["seed"] == 3 and (run.predict(blobs[0]) == blobs[2]).mean() > 0.99


def test_jitter_is_a_setting_of_the_default_method(blobs):
    def method(**settings):
        return complete(request_for(blobs[:2], settings={"method": settings})).rules.method

    assert not isinstance(method(jitter=0.2), methods.CrossFit)
    assert method(jitter=0.2).jitter == 0.2 and method(folds=2).networks == 2


@pytest.mark.parametrize("width", [4, 70])
def test_on_an_accelerator_the_judges_use_every_device_and_agree(width, request, monkeypatch):
    monkeypatch.setattr(_discriminants, "LANDMARKS", 64)  # So that 70 columns count as wide.
    rng = np.random.default_rng(0)
    true = np.arange(310) % 3
    inputs = 3 * np.eye(width)[true] + rng.normal(size=(310, width))
    given = (true + (np.arange(310) < 40)) % 3
    expected = audit.judge(inputs, given)
    request.getfixturevalue("as_if_on_a_gpu")
    spread, put = set(), jax.device_put

    def watched(arrays, sharding):
        spread.add((len(sharding.device_set), sharding.is_fully_replicated))
        return put(arrays, sharding)

    monkeypatch.setattr(jax, "device_put", watched)

    found = audit.judge(inputs, given)

    assert spread == {(8, True), (8, False)}
    np.testing.assert_array_equal(found.neighbours, expected.neighbours)
    np.testing.assert_allclose(found.score, expected.score, atol=0.02)


def test_findings_do_not_make_a_folder_of_the_users_files_ours(blobs, audited, tmp_path):
    (tmp_path / "result.json").write_text("mine")
    audit.find_issues((blobs[0] + 0.1, blobs[1]), tmp_path, using=audited.run, progress=False)

    with pytest.raises(InputError, match="other files"):
        jaxnoise.fit(None, blobs[:2], workdir=tmp_path, **QUIET)


def test_a_few_corrections_are_not_taken_for_a_random_sample(blobs):
    inputs, given, true = blobs

    found = audit.judge(inputs, given, trusted={row: true[row] for row in (0, 3, 6, 9, 12)})

    assert found.noise_rate_range[0] <= 0.1 and found.checked == 0
    assert any("correction" in caution for caution in found.cautions)
