"""The searches and their report."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import stats
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, make_scorer, mean_absolute_error
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    HalvingGridSearchCV,
    KFold,
    RandomizedSearchCV,
    ShuffleSplit,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from sklearn_cvrisk import (
    CVRiskEstimator,
    RiskGridSearchCV,
    RiskRandomizedSearchCV,
    SimplestTied,
    compare,
    search_report,
)
from sklearn_cvrisk.losses import Pinball
from tests.data import (
    NeverFitted,
    NeverFittedClassifier,
    classification,
    codes,
    counting_ridge,
    dealt,
    regression,
)

X, Y = classification(200)
GRID = {"C": [1e-4, 0.01, 1]}
FOLDS = dealt(stratified=True)
TREE = DecisionTreeClassifier(random_state=0)


def assert_same_search(ours, stock):
    assert ours.best_params_ == stock.best_params_
    assert list(ours.cv_results_) == list(stock.cv_results_)
    for name, column in stock.cv_results_.items():
        if "time" not in name:
            np.testing.assert_array_equal(ours.cv_results_[name], column)
    assert repr(ours.scorer_) == repr(stock.scorer_)


@pytest.mark.parametrize(
    ("ours", "stock"),
    [(RiskGridSearchCV, GridSearchCV), (RiskRandomizedSearchCV, RandomizedSearchCV)],
)
def test_scikit_learns_arguments_are_all_there(ours, stock):
    mine = inspect.signature(ours).parameters
    for name, theirs in inspect.signature(stock).parameters.items():
        assert (mine[name].kind, repr(mine[name].default)) == (theirs.kind, repr(theirs.default))


@pytest.mark.parametrize(
    ("settings", "loss"),
    [
        ({}, "zero_one"),
        ({"scoring": "roc_auc", "return_train_score": True}, "one_minus_roc_auc"),
        ({"scoring": "neg_log_loss", "cv": ShuffleSplit(3, random_state=0)}, "log_loss"),
        ({"scoring": make_scorer(f1_score)}, "one_minus_f1"),
        ({"scoring": ["accuracy", "neg_brier_score"], "refit": "neg_brier_score"}, "brier"),
        (
            {"scoring": {"a": "f1", "b": "recall"}, "refit": "b", "return_train_score": True},
            "one_minus_recall",
        ),
    ],
)
def test_a_one_word_swap(settings, loss, routing):
    model, grid = (
        make_pipeline(StandardScaler(), LogisticRegression()),
        {"logisticregression__C": GRID["C"]},
    )
    ours = pickle.loads(pickle.dumps(clone(RiskGridSearchCV(model, grid, **settings)).fit(X, Y)))
    stock = GridSearchCV(model, grid, **{"cv": FOLDS} | settings).fit(X, Y)
    assert_same_search(ours, stock)
    assert ours.score(X, Y) == stock.score(X, Y)
    report = ours.report_
    assert (report.loss, report.best_index) == (loss, stock.best_index_)
    table = pd.DataFrame(report.candidates)
    for row in table.itertuples():
        alone = CVRiskEstimator(
            clone(model).set_params(**row.params),
            loss=loss,
            cv=settings.get("cv", 5),
        ).fit(X, Y)
        offset = 0 if loss in ("log_loss", "brier") else 1
        assert (row.risk, offset - row.high, offset - row.low) == pytest.approx(
            (alone.risk_, *alone.widened_interval_)
        )


def test_a_randomized_search_draws_the_same_candidates():
    ours, stock = (
        search(
            LogisticRegression(),
            {"C": stats.loguniform(1e-3, 1)},
            n_iter=3,
            cv=cv,
            random_state=np.random.RandomState(0),
        ).fit(X, Y)
        for search, cv in ((RiskRandomizedSearchCV, None), (RandomizedSearchCV, FOLDS))
    )
    assert_same_search(ours, stock)


@pytest.mark.parametrize(("widening", "n_each"), [(1.5, 5), ("auto", 5 + 2)])
def test_no_fit_or_prediction_beyond_the_folds_and_the_halves(widening, n_each):
    spy = counting_ridge()
    report = (
        RiskGridSearchCV(spy, {"alpha": [1, 2, 3]}, widening=widening).fit(*regression()).report_
    )
    assert (len(spy.fits), len(spy.predictions)) == (3 * n_each + 1, 3 * n_each)
    assert report.loss == "one_minus_r2"


def test_groups_and_weights(routing):
    data, given = (
        regression(),
        {"groups": np.arange(120) // 3, "sample_weight": 1.0 + np.arange(120) % 4},
    )
    model, scoring = Ridge(), make_scorer(mean_absolute_error, greater_is_better=False)
    if routing:
        model.set_fit_request(sample_weight=True)
        scoring.set_score_request(sample_weight=True)
    elif sklearn.__version__.startswith("1.6."):  # its searches don't weight their scorers
        with pytest.raises(ValueError, match="would reach the fits but not the scorer"):
            RiskGridSearchCV(model, {"alpha": [1]}, scoring=scoring).fit(*data, **given)
        return
    ours, stock = (
        search(model, {"alpha": [1, 500]}, cv=GroupKFold(4), scoring=scoring).fit(*data, **given)
        for search in (RiskGridSearchCV, GridSearchCV)
    )
    assert_same_search(ours, stock)
    with sklearn.config_context(enable_metadata_routing=False):
        a, b = (
            CVRiskEstimator(Ridge(alpha), cv=GroupKFold(4), loss="absolute_error").fit(
                *data, **given
            )
            for alpha in (500, 1)
        )
    row = pd.DataFrame(ours.report_.candidates).iloc[1]
    assert (-row.difference_high, -row.difference_low) == pytest.approx(
        tuple(compare(a, b).widened_interval)
    )


def test_the_positive_class_follows_the_scorer():
    assert (
        RiskGridSearchCV(LogisticRegression(), GRID, scoring="f1").fit(X, Y + 1).report_.pos_label
        == 1
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scoring": lambda model, X, y: 0.0}, "none of the model's predictions.*loss="),
        ({"scoring": lambda model, X, y: model.score(X, y)}, "the model's score.*loss="),
        ({"scoring": "neg_mean_squared"}, '^scoring="neg_mean_squared" is unknown'),
        ({"scoring": ["r2", "mase"], "refit": "r2"}, '^scoring="mase" is unknown'),
        ({"scoring": ["r2", "neg_mean_squared_error"], "refit": False}, "loss="),
        ({"widening": "measured"}, "extra fits"),
        ({"refit": SimplestTied("depth")}, "depth"),
    ],
)
def test_errors_come_before_the_search(settings, message):
    with pytest.raises(ValueError, match=message):
        RiskGridSearchCV(NeverFitted(), {}, **settings).fit(*regression())


def test_a_huge_search_is_refused():
    with pytest.raises(ValueError, match="limit"):
        RiskRandomizedSearchCV(Ridge(), {"alpha": stats.expon()}, n_iter=10**9).fit(*regression())


def test_any_scorer_with_a_given_loss():
    search = RiskGridSearchCV(
        LogisticRegression(), GRID, scoring=lambda model, X, y: -model.C, loss="log_loss"
    ).fit(X, Y)
    assert search.report_.best_index == 0
    assert search.report_.tied == [2]


def test_twins_tie_and_a_poor_candidate_does_not():
    report = RiskGridSearchCV(Ridge(), {"alpha": [1, 1, 1e6]}).fit(*regression()).report_
    assert report.tied == [0, 1]
    assert report.value == pytest.approx(1 - report.raw_risk)


def test_the_luck_of_the_winner_is_taken_out():
    noise, labels = regression(100, 20)[0], np.random.default_rng(5).permutation(100) % 2
    model = DecisionTreeClassifier(max_features=1, max_depth=3)
    report = RiskGridSearchCV(model, {"random_state": range(50)}).fit(noise, labels).report_
    assert report.raw_risk < 0.42
    assert report.selected.value == pytest.approx(0.5, abs=0.06)
    assert 0.5 in report.selected.widened_interval
    assert "optimistic" in report.summary()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("values", [[-1, 1, 0.1], [1, -1, 0.1]])
@pytest.mark.parametrize("settings", [{}, {"scoring": ["accuracy", "f1"], "refit": "f1"}])
def test_a_failed_candidate(values, settings):
    report = RiskGridSearchCV(LogisticRegression(), {"C": values}, **settings).fit(X, Y).report_
    assert report.candidates["failed"].tolist() == [value < 0 for value in values]
    assert values.index(-1) not in report.tied
    assert "failed_candidates" in codes(report)


def test_candidates_of_different_kinds():
    search = RiskGridSearchCV(
        Pipeline([("model", TREE)]), {"model": [LinearSVC(), TREE]}, loss="brier"
    ).fit(X, Y)
    assert search.report_.candidates["failed"].tolist() == [True, False]
    assert "predict_proba" in search.report_.summary()


def test_the_simplest_tied_candidate_is_refitted():
    grid = {"max_depth": [None, 8, 3, 2], "min_samples_leaf": [1, 200]}
    search = RiskGridSearchCV(TREE, grid, refit=SimplestTied("max_depth")).fit(X, Y)
    assert search.best_params_ == {"max_depth": 2, "min_samples_leaf": 1}
    assert search.best_estimator_.max_depth == 2
    assert search.report_.best_index == search.best_index_
    search.set_params(refit=SimplestTied(lambda params: -(params["max_depth"] or 99))).fit(X, Y)
    assert search.best_params_ == {"max_depth": None, "min_samples_leaf": 1}
    assert not hasattr(search.set_params(refit=False).fit(X, Y), "best_estimator_")


def test_a_report_on_a_stock_search():
    settings = {"scoring": ["accuracy", "roc_auc"], "refit": "roc_auc", "cv": KFold(4)}
    report = search_report(GridSearchCV(LogisticRegression(), GRID, **settings).fit(X, Y), X, Y)
    expected = RiskGridSearchCV(LogisticRegression(), GRID, **settings).fit(X, Y).report_
    assert report.to_dict() == expected.to_dict() | {"n_refits": 3 * (4 + 2)}
    assert "18 fits beyond the search's own" in " ".join(report.summary(details=True).split())


@pytest.mark.parametrize("settings", [{}, {"resource": "n_estimators", "max_resources": 4}])
def test_a_report_on_a_halving_search(settings):
    forest = RandomForestClassifier(2, random_state=0)
    search = HalvingGridSearchCV(
        forest, {"max_depth": [1, 2, 3, 4]}, cv=2, factor=2, random_state=0, **settings
    ).fit(X, Y)
    report = search_report(search, X, Y)
    assert len(report.candidates["risk"]) == 4
    assert report.candidates["params"][report.best_index] == search.best_params_


def test_a_scoring_function_that_returns_a_dict():
    def scoring(model, X, y):
        return {"size": model.C, "accuracy": model.score(X, y)}

    settings = {"scoring": scoring, "refit": "accuracy"}
    ours = RiskGridSearchCV(LogisticRegression(), GRID, loss="zero_one", **settings).fit(X, Y)
    assert_same_search(
        ours, GridSearchCV(LogisticRegression(), GRID, cv=FOLDS, **settings).fit(X, Y)
    )
    table = ours.report_.candidates
    np.testing.assert_allclose(table["risk"], 1 - table["mean_test_score"])


def test_a_missing_method_is_refused_before_the_search():
    with pytest.raises(ValueError, match="needs predict_proba"):
        RiskGridSearchCV(NeverFittedClassifier(), {}, loss="log_loss").fit(X, Y)


def test_a_report_on_other_data_is_refused():
    search = GridSearchCV(LogisticRegression(), GRID).fit(X, Y)
    with pytest.raises(ValueError, match="not the data that it was fitted on"):
        search_report(search, X[:150], Y[:150])


def test_a_running_search_sends_no_data_along_with_itself():
    sizes = []

    class Watched(RiskGridSearchCV):
        def _format_results(self, *args):
            sizes.append(len(pickle.dumps(self.__getstate__())))
            return super()._format_results(*args)

    Watched(Ridge(), {}, refit=SimplestTied(len)).fit(*regression(5000))
    assert sizes[0] < 5000


@pytest.mark.parametrize("scoring", ["specificity", ["accuracy", "npv"], {"cost": Pinball()}])
def test_the_librarys_own_metrics_are_refused_as_scoring_with_a_remedy(scoring):
    search = RiskGridSearchCV(LogisticRegression(), {"C": [1]}, scoring=scoring, refit=False)
    with pytest.raises(ValueError, match=r"ranks by scikit-learn's scorers.*make_scorer"):
        search.fit(*classification(60))
