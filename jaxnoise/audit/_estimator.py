"""The default recipe as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from jaxnoise.audit._driver import find_issues


class RobustClassifier(ClassifierMixin, BaseEstimator):
    """A classifier for feature arrays whose labels may be wrong. Fitting also audits them.

    It scales the features itself, and treats all classes as equally likely. A sparse matrix is
    made dense, at four bytes a cell.

    Args:
        epochs: By default, chosen from the size of the data.
        batch_size: Likewise.
        random_state: The seed.

    Attributes:
        classes_: The sorted labels, in the order of ``predict_proba``'s columns.
        findings_: The audit of the training labels, as ``Findings``.
    """

    def __init__(
        self, *, epochs: int | None = None, batch_size: int | None = None, random_state: Any = 0
    ) -> None:
        self.epochs = epochs
        self.batch_size = batch_size
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, labels = validate_data(
            self, X, y, dtype=np.float32, accept_sparse="csr", ensure_min_samples=2
        )
        check_classification_targets(labels)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        self.findings_ = find_issues(
            (_dense(inputs), labels),
            epochs=self.epochs,
            batch_size=self.batch_size,
            seed=seed,
            progress=False,
        )
        self.classes_ = np.asarray(self.findings_.classes, labels.dtype)  # Blank is no class.
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        run = self.findings_.run
        assert run is not None
        inputs = validate_data(self, X, dtype=np.float32, accept_sparse="csr", reset=False)
        return run.predict_proba(_dense(inputs))

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]


def _dense(inputs: Any) -> np.ndarray:
    return inputs.toarray() if scipy.sparse.issparse(inputs) else inputs
