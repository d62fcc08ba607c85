import jax
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import jaxnoise
from jaxnoise import InputError, audit, methods, models

QUIET = {"devices": jax.devices()[:1], "progress": False}


def test_the_defaults_find_pair_noise_and_learn_through_it(blobs, audited):
    inputs, given, true = blobs

    assert ((audited.flag == "likely") != (given != true)).sum() <= 1
    np.testing.assert_array_equal(audited.suggested[given != true], "cat")
    assert audited.noise_rate == pytest.approx(0.1, abs=0.01)
    assert audited.confusion[0, 1] == pytest.approx(0.3, abs=0.03)
    assert (audited.run.predict(inputs) == true).mean() > 0.99
    # Without the correction, the cats' probability of being cats would be 0.7.
    assert audited.run.predict_proba(inputs[true == "cat"])[:, 0].mean() > 0.9
    assert len((audited.run.workdir / "issues.csv").read_text().splitlines()) == 301


def test_a_stored_run_gives_the_same_findings(blobs, audited):
    again = audit.from_run(audited.run.workdir, blobs[:2])

    np.testing.assert_array_equal(again.score, audited.score)


def test_other_data_is_refused(blobs, audited):
    inputs, given, true = blobs
    for other in ((inputs + 1, given), (inputs, true)):
        with pytest.raises(InputError, match="same data"):
            audit.from_run(audited.run, other)


def test_a_run_that_memorised_its_labels_gets_the_same_findings(blobs, audited):
    run = jaxnoise.fit(None, blobs[:2], loss="ce", epochs=2, **QUIET)

    np.testing.assert_array_equal(audit.from_run(run, blobs[:2]).score, audited.score)


def test_crossfit_cannot_memorise_the_labels_that_it_judges():
    rng = np.random.default_rng(0)
    inputs, labels = rng.normal(size=(200, 200)).astype(np.float32), np.arange(200) % 2
    method = methods.CrossFit(folds=2, jitter=0.0, warmup=1.0)
    model = models.mlp(2, hidden=())

    found = audit.find_issues(
        (inputs, labels), model=model, method=method, holdout=0.1, epochs=30, **QUIET
    )

    assert (found.run.predict(inputs) == labels).mean() > 0.75
    assert found.run.history[-1]["train_accuracy"] < 0.62
    assert np.isfinite(found.score).all()


def test_crossfit_refuses_what_it_cannot_split(blobs):
    with pytest.raises(InputError, match="at least 2"):
        methods.CrossFit(folds=1)
    with pytest.raises(InputError, match="cannot fill 4 folds"):
        jaxnoise.fit(None, blobs[:2], method="crossfit", batch_size=2, **QUIET)


def test_the_estimator_works_in_a_pipeline_on_all_devices(blobs):
    inputs, given, true = blobs
    pipeline = clone(make_pipeline(StandardScaler(), audit.RobustClassifier(epochs=8)))
    with pytest.raises(NotFittedError):
        pipeline[-1].predict(inputs)

    pipeline.fit(inputs, given)

    assert pipeline.score(inputs, true) > 0.98
    assert pipeline.classes_.tolist() == ["cat", "dog", "eel"]
    assert len(pipeline[-1].findings_.run.history) == 8
    assert (given != true)[pipeline[-1].findings_.ranking[:30]].mean() > 0.9


def test_a_blank_label_is_no_class_of_the_estimator():
    inputs = np.repeat([[-1.0], [1.0]], 32, axis=0)
    labels = np.repeat(["cat", "dog"], 32)
    labels[0] = ""
    with pytest.warns(jaxnoise.DataWarning, match="no label"):
        estimator = audit.RobustClassifier().fit(inputs, labels)
    assert estimator.predict([[-1.0], [1.0]]).tolist() == ["cat", "dog"]


def test_a_run_remembers_its_label_column(tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("size,kind\n" + "1,cat\n9,dog\n" * 16)
    train = jaxnoise.data.load(table, label_column="kind").train
    run = jaxnoise.fit(jaxnoise.models.mlp(2), train, loss="ce", epochs=1, progress=False)
    assert audit.from_run(run, table).labels.tolist() == ["cat", "dog"] * 16
