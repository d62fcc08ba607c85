"""One draw of a case, audited by jaxnoise and by cleanlab."""

import functools
import warnings
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from experiments.audits.cases import Draw
from jaxnoise import audit
from jaxnoise.features._internal import encode_like

# -1: lower is better.
FIGURES = {"accuracy": 1, "precision": 1, "f1": 1, "flagged": -1, "calibration": -1}

mlp = functools.partial(
    MLPClassifier, (256,), batch_size=128, learning_rate_init=2e-3, random_state=0
)


def calibration_error(probs: np.ndarray, true: np.ndarray, bins: int = 15) -> float:
    """The expected gap between confidence and accuracy (Guo et al., 2017)."""
    confidence = probs.max(1)
    which = np.minimum(confidence * bins, bins - 1).astype(int)
    gaps = np.bincount(which, confidence - (probs.argmax(1) == true))
    return float(np.abs(gaps).sum() / len(true))


def _figures(
    draw: Draw, predicted: np.ndarray, probs: np.ndarray, score: Any, flagged: Any
) -> dict[str, float]:
    wrong, test = np.asarray(draw.train.labels) != draw.true, np.asarray(draw.test.labels)
    found = {
        "accuracy": metrics.balanced_accuracy_score(test, predicted),
        "calibration": calibration_error(probs, test),
    }
    if wrong.any():
        found["precision"] = metrics.average_precision_score(wrong, score)
        found["f1"] = metrics.f1_score(wrong, flagged)
    else:
        found["flagged"] = np.mean(flagged)
    return {name: round(100 * float(value), 1) for name, value in found.items()}


def contest(draw: Draw, is_table: bool, with_cleanlab: bool) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"):
        found = audit.find_issues(draw.train, progress=False)
        run = found.run
        assert run is not None
        train, test = (encode_like(part, run.schema) for part in (draw.train, draw.test))
        predicted, probs = run.logits(test).argmax(1), run.predict_proba(test, prior="observed")
        result: dict[str, Any] = {
            "rows": len(train),
            "wrong": round(float(np.mean(train.labels != draw.true)), 3),
            "range": found.noise_rate_range,
            "jaxnoise": _figures(draw, predicted, probs, found.score, found.flag == "likely"),
        }
        if with_cleanlab:
            inputs = np.asarray(train.inputs), np.asarray(test.inputs)
            result["cleanlab"] = _cleanlab(draw, *inputs, is_table)
    return result


def _cleanlab(
    draw: Draw, train: np.ndarray, test: np.ndarray, is_table: bool
) -> dict[str, dict[str, float]]:
    """CleanLearning (five folds and a refit) over three models, on the features that we used."""
    from cleanlab.classification import CleanLearning

    peers = {"logistic": LogisticRegression(max_iter=300)}
    if is_table:
        peers["boosting"] = HistGradientBoostingClassifier(random_state=0)
        peers["forest"] = RandomForestClassifier(random_state=0)
        mean, spread = train.mean(0), train.std(0) + 1e-9
    else:
        peers |= {"mlp5": mlp(max_iter=5), "mlp20": mlp(max_iter=20)}
        # Rows of length 3 or so. Much longer ones let logistic regression memorise wrong labels.
        mean, spread = train.mean(0), np.sqrt(train.var(0).sum() / 10)
    train, test, results = (train - mean) / spread, (test - mean) / spread, {}
    for name, model in peers.items():
        learner = CleanLearning(model, seed=0, find_label_issues_kwargs={"n_jobs": 1})
        issues = learner.fit(train, draw.train.labels).get_label_issues()
        probs = np.zeros((len(test), draw.train.num_classes))
        probs[:, learner.clf.classes_] = learner.predict_proba(test)
        verdicts = -issues["label_quality"], issues["is_label_issue"]
        results[name] = _figures(draw, probs.argmax(1), probs, *verdicts)
    return results
