"""A forest's predictions of its own training rows, from the trees that did not see them."""

from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from .._data.columns import ranking_score
from .._data.predictions import TreeSets
from .._data.targets import Targets
from .._support.types import Array, Floats, Responses
from .models import final_step

_BAGGING = (ensemble.BaggingClassifier, ensemble.BaggingRegressor)
_FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)


def is_out_of_bag(cv: Any) -> bool:
    """Return whether cv asks for the out-of-bag rows."""
    return isinstance(cv, str) and cv == "oob"


def why_no_bags(estimator: Any, targets: Targets) -> str | None:
    """Return why the out-of-bag rows of a model's last step can't stand in for folds."""
    model = final_step(estimator)[1]
    if type(model) not in (*_FORESTS, *_BAGGING):  # a subclass may draw its rows otherwise
        return f"{type(model).__name__} is not one of scikit-learn's forests or bagging models"
    if not model.bootstrap:
        return "the model has bootstrap=False"
    if targets.time is not None:
        return "its trees would train on later rows, and time was given"
    if targets.groups is not None:
        return "its trees draw single rows, and would train on a tested row's own group"
    if targets.is_classification and targets.classes is None:
        return "y has several outputs of classes"
    return None


def predict_out_of_bag(fitted: Any, X: Any, targets: Targets) -> tuple[Responses, TreeSets]:
    """Return each row's responses from all its out-of-bag trees, and from each half of them."""
    while isinstance(fitted, Pipeline):
        X, fitted = fitted[:-1].transform(X) if len(fitted) > 1 else X, fitted[-1]
    is_forest = isinstance(fitted, _FORESTS)
    X = check_array(
        X, accept_sparse="csr", dtype=np.float32 if is_forest else None, ensure_all_finite=False
    )
    n_rows = len(targets)
    shape = (len(fitted.classes_),) if is_classifier(fitted) else targets.y.shape[1:]
    sums, counts = np.zeros((2, n_rows, *shape)), np.zeros(n_rows, dtype=np.intp)
    for number, (tree, drawn) in enumerate(
        zip(fitted.estimators_, fitted.estimators_samples_, strict=True)
    ):
        if (rows := np.flatnonzero(np.bincount(drawn, minlength=n_rows) == 0)).size:
            seen = X[rows] if is_forest else X[rows][:, fitted.estimators_features_[number]]
            # A row's trees go to the two sets in turn.
            sums[counts[rows] % 2, rows] += _answers(tree, seen, shape, is_classifier(fitted))
            counts[rows] += 1
    if (n_bare := np.count_nonzero(counts < 2)) > 0:
        raise ValueError(
            f'cv="oob" needs two trees that did not see a row, and {n_bare:,} of the rows lack '
            "them. Use more trees, or cv=10. A row with a large sample_weight or class_weight is "
            "drawn for nearly every tree."
        )

    def responses(total: Floats, count: Array) -> Responses:
        return _responses(total / count.reshape(-1, *[1] * len(shape)), fitted, targets)

    return responses(sums.sum(axis=0), counts), TreeSets(
        halves=(responses(sums[0], (counts + 1) // 2), responses(sums[1], counts // 2)),
        lacking=1 - counts / len(fitted.estimators_),
    )


def _answers(tree: Any, X: Any, shape: tuple[int, ...], has_classes: bool) -> Floats:
    """Return what one tree adds to the mean. It knows the classes by their positions."""
    if not has_classes:
        return np.asarray(tree.predict(X)).reshape(-1, *shape)
    chances = np.zeros((X.shape[0], *shape))
    if hasattr(tree, "predict_proba"):
        chances[:, tree.classes_.astype(np.intp)] = tree.predict_proba(X)
    else:
        chances[np.arange(len(chances)), tree.predict(X)] = 1
    return chances


def _responses(means: Floats, fitted: Any, targets: Targets) -> Responses:
    if targets.classes is None:
        return {"predict": means}
    chances = np.zeros((len(means), len(targets.classes)))
    chances[:, targets.classes.searchsorted(fitted.classes_)] = means
    return {
        "predict": targets.classes[chances.argmax(axis=1)],
        "predict_proba": chances,
        "score": ranking_score(chances, targets.positive),
    }
