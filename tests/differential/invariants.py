"""Changes to a request that must change no figure."""

import pickle
import warnings
from dataclasses import dataclass, replace

import joblib
import numpy as np
from hypothesis import assume
from hypothesis import strategies as st
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_cvrisk import CVRiskEstimator, holdout_risk, out_of_fold_risk
from sklearn_cvrisk.widenings import CorrectedT, NestedCV
from tests.data import codes, figures


def agreement(y_true, y_pred, sample_weight=None):
    return np.average(y_true == y_pred, weights=sample_weight)


REGRESSORS = [Ridge(), PLSRegression(1, copy=False), KNeighborsRegressor(3)]
CLASSIFIERS = [
    RidgeClassifier(),
    GaussianNB(),
    make_pipeline(StandardScaler(copy=False), LogisticRegression(tol=1e-8)),
]
OF_NUMBERS = ["squared_error", "absolute_error", "rmse", "one_minus_r2", "pinball"]
OF_LABELS = ["zero_one", "one_minus_f1_macro", "one_minus_matthews_corrcoef"]
OF_TWO = ["one_minus_recall", "one_minus_f1", "one_minus_average_precision", "one_minus_roc_auc"]
OF_CHANCES = ["log_loss", "brier"]
SPLITTERS = [
    KFold(3),
    RepeatedKFold(n_splits=4, n_repeats=2, random_state=0),
    ShuffleSplit(3, test_size=0.3, random_state=0),
    TimeSeriesSplit(2),
    LeaveOneOut(),
]
PUBLISHED = [CorrectedT(3, 0.3), NestedCV(3, 1)]
NAMES = [["b", "c", "a"], [30, -1, 7], [2.0, 0.0, 1.0], ["long " * 6, "é", "Z"]]


@dataclass(frozen=True)
class Case:
    entry: str
    model: object
    n_classes: int
    loss: str
    other: object
    cv: object
    widening: object
    has_weights: bool
    has_groups: bool
    seed: int
    names: tuple = (0, 1, 2)
    metrics: tuple = ()
    store_predictions: bool = False
    n_jobs: int | None = None
    verbose: int = 0

    def run(self):
        rng = np.random.default_rng(self.seed)
        X = rng.standard_normal((45, 3))
        y = X[:, 0] + rng.standard_normal(45)
        # Given predictions: numbers, or a column of probabilities for each class.
        y_pred, asked = X[:, 0], {"loss": self.loss, "metrics": list(self.metrics)}
        asked["store_predictions"] = self.store_predictions
        labels = np.array(self.names[: self.n_classes])
        if self.n_classes:
            ranks = y.argsort().argsort() * self.n_classes // 45
            y, y_pred = labels[ranks], np.exp(X[:, :1] * np.arange(self.n_classes))
            y_pred /= y_pred.sum(axis=1, keepdims=True)
            asked["pos_label"] = labels[1]
        rows = {
            "groups": np.arange(45) // 3 if self.has_groups else None,
            "sample_weight": rng.integers(4, size=45) if self.has_weights else None,
        }
        if self.entry == "wrapper":
            how = {key: getattr(self, key) for key in ("cv", "widening", "n_jobs", "verbose")}
            return CVRiskEstimator(self.model, **asked, **how).fit(X, y, **rows).result_
        rows["classes"] = labels if self.n_classes else None
        if self.entry == "holdout":
            return holdout_risk(y, y_pred, **asked, **rows)
        return out_of_fold_risk(y, y_pred, folds=np.arange(45) // 15, **asked, **rows)


@st.composite
def cases(draw):
    def pick(options):
        return draw(st.sampled_from(options))

    n_classes, has_groups = pick([0, 2, 3]), draw(st.booleans())
    model = pick(CLASSIFIERS if n_classes else REGRESSORS)
    losses = OF_NUMBERS
    if n_classes:
        losses = OF_LABELS + OF_CHANCES * hasattr(model, "predict_proba")
        losses += OF_TWO if n_classes == 2 else ["one_minus_roc_auc_ovr"]
    other = pick([*losses, *[make_scorer(agreement)] * bool(n_classes)])
    cv = pick([4, 5] if has_groups else [4, 5, *SPLITTERS])
    widenings = [1.5, "auto"]
    if isinstance(cv, int):
        # AUC makes the published widenings' splits stratified, as docs/limits.md says.
        widenings += ["measured", *PUBLISHED * ("auc" not in str(other))]
    return Case(
        entry=pick(["wrapper", "wrapper", "holdout", "out of fold"]),
        model=model,
        n_classes=n_classes,
        loss=pick(losses),
        other=other,
        cv=cv,
        widening=pick(widenings),
        has_weights=(n_classes > 0 or type(model) is Ridge) and draw(st.booleans()),
        has_groups=has_groups,
        seed=draw(st.integers(0, 10**6)),
    )


def check_invariants(case, names):
    """Assert that a case's figures survive every change that should not matter."""
    with warnings.catch_warnings(action="ignore"), joblib.parallel_config(backend="threading"):
        try:
            first = case.run()
            fuller = replace(case, metrics=(case.other,)).run()
        except ValueError as error:
            assume("lacks a class" not in str(error))  # AUC's own refusal
            raise
        changed = {
            "a metric is added": fuller,
            "it is pickled": pickle.loads(pickle.dumps(first)).reevaluate(confidence_level=0.95),
            "predictions are stored": replace(case, store_predictions=True).run(),
            "it runs in parallel": replace(case, n_jobs=2, verbose=1).run(),
        }
        renamed = replace(case, names=tuple(names)).run()
    for change, result in changed.items():
        np.testing.assert_allclose(figures(result), figures(first), 1e-9, 1e-12, err_msg=change)
    for change in list(changed)[1:]:
        assert codes(changed[change]) == codes(first), change
    # A solver meets the classes in another order, and so stops at a slightly different point.
    np.testing.assert_allclose(figures(renamed), figures(first), 1e-5, 1e-8, err_msg="renamed")
