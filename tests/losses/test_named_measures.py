"""A measure is the one that its name says."""

from functools import partial

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, cross_val_score

from sklearn_cvrisk import (
    CVRiskEstimator,
    RiskGridSearchCV,
    cross_val_importance,
    cross_val_interval,
    holdout_risk,
    search_report,
)
from tests.data import NeverFittedClassifier, classification, dealt, regression

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_cvrisk.CVRiskWarning")

X, Y = classification()
CHANCES = 1 / (1 + np.exp(-X[:, 0]))
NEVER = NeverFittedClassifier()
ENTRIES = {
    "wrapper": lambda scorer: CVRiskEstimator(NEVER, metrics=[scorer]).fit(X, Y),
    "one line": lambda scorer: cross_val_interval(NEVER, X, Y, scoring=scorer),
    "importance": lambda scorer: cross_val_importance(NEVER, X, Y, scoring=scorer),
    "search": lambda scorer: RiskGridSearchCV(NEVER, {}, scoring=scorer).fit(X, Y),
    "report": lambda scorer: search_report(
        GridSearchCV(LogisticRegression(), {}, scoring=scorer, cv=2).fit(X, Y), X, Y
    ),
    "given labels": lambda scorer: holdout_risk(Y, (CHANCES > 0.5).astype(int), scoring=scorer),
    "later": lambda scorer: cross_val_interval(LogisticRegression(), X, Y).reevaluate(
        metrics=[scorer]
    ),
}


@pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)
@pytest.mark.parametrize(
    "function",
    [
        metrics.roc_auc_score,
        metrics.average_precision_score,
        metrics.log_loss,
        partial(metrics.roc_auc_score, max_fpr=0.5),
    ],
    ids=["auc", "average precision", "log loss", "partial"],
)
def test_a_scorer_that_would_take_labels_for_scores_is_refused(entry, function):
    if isinstance(function, partial):
        function.__name__ = "partial_auc"
    with pytest.raises(ValueError, match='response_method="predict_proba"'):
        entry(make_scorer(function))


def test_with_a_response_method_it_is_the_auc():
    scoring = {"auc": make_scorer(metrics.roc_auc_score, response_method="predict_proba")}
    cv = dealt(stratified=True)
    expected = cross_val_score(LogisticRegression(), X, Y, scoring="roc_auc", cv=cv).mean()
    result = cross_val_interval(LogisticRegression(), X, Y, scoring=scoring, cv=cv)
    assert result.metrics["auc"].value == pytest.approx(expected)
    given = holdout_risk(Y, CHANCES, scoring=scoring)
    assert given.metrics["auc"].value == pytest.approx(metrics.roc_auc_score(Y, CHANCES))


def test_predictions_that_are_scores_need_no_response_method():
    scorer, cv = make_scorer(metrics.roc_auc_score), dealt(stratified=True)
    result = cross_val_interval(Ridge(), X, Y, scoring={"auc": scorer}, cv=cv)
    expected = cross_val_score(Ridge(), X, Y, scoring=scorer, cv=cv).mean()
    assert result.metrics["auc"].value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scoring", "quantile"),
    [
        ("pinball", 0.5),
        (make_scorer(metrics.mean_pinball_loss, alpha=0.9, greater_is_better=False), 0.9),
        (make_scorer(metrics.d2_pinball_score), 0.5),
    ],
)
def test_a_pinball_loss_says_its_quantile(scoring, quantile):
    result = cross_val_interval(Ridge(), *regression(), scoring=scoring)
    assert f"pinball loss at the {quantile} quantile" in " ".join(result.summary().split())


def test_the_median_is_in_the_name_of_the_loss():
    assert "pinball_0.5" in repr(
        CVRiskEstimator(Ridge(), loss="pinball").fit(*regression()).result_
    )
