"""A search's report describes what the search itself ranked, or refuses."""

import warnings

import numpy as np
import pytest
import sklearn
from joblib import parallel_config
from scipy import stats
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge, SGDClassifier
from sklearn.metrics import (
    accuracy_score,
    check_scoring,
    f1_score,
    get_scorer,
    log_loss,
    make_scorer,
    mean_absolute_error,
    mean_squared_error,
    roc_auc_score,
)
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    HalvingGridSearchCV,
    KFold,
    LeaveOneOut,
    RandomizedSearchCV,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, OneClassSVM
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.metadata_routing import MetadataRequest

from sklearn_cvrisk import CVRiskEstimator, RiskGridSearchCV, RiskRandomizedSearchCV, search_report
from tests.data import (
    NeverFitted,
    NeverFittedClassifier,
    classification,
    codes,
    dealt,
    plain_loop,
    regression,
)

X, Y = classification(200)
AMOUNT = regression(200)[1]
WEIGHTS = np.where(AMOUNT > 1, 10.0, 1.0)
FOLDS = KFold(4)
TREE = DecisionTreeClassifier(random_state=0)


def words(report):
    return " ".join(report.summary(details=True).split())


def by_ours(model, grid, X, y, params=None, **settings):
    return RiskGridSearchCV(model, grid, **settings).fit(X, y, **params or {}).report_


def by_refits(model, grid, X, y, params=None, **settings):
    own = {name: settings.pop(name) for name in ("loss", "pos_label") if name in settings}
    search = GridSearchCV(model, grid, **settings).fit(X, y, **params or {})
    return search_report(search, X, y, **own, **params or {})


either_way = pytest.mark.parametrize("report_of", [by_ours, by_refits])


def assert_same_scores(model, grid, X, y, params=None, loss="auto", **settings):
    ours = RiskGridSearchCV(model, grid, loss=loss, **settings).fit(X, y, **params or {})
    stock = GridSearchCV(model, grid, **settings).fit(X, y, **params or {})
    assert list(ours.cv_results_) == list(stock.cv_results_)
    for name, column in stock.cv_results_.items():
        if "_test_" in name or "_train_" in name:
            np.testing.assert_array_equal(ours.cv_results_[name], column)
    return ours.report_


# The report describes what the search scored


@either_way
@pytest.mark.parametrize("loss", ["auto", "one_minus_f1"])
def test_the_positive_class_is_the_scorers(report_of, loss):
    y = np.where(AMOUNT > 1.2, "fraud", "honest")
    scoring = make_scorer(f1_score, pos_label="fraud")
    report = report_of(LogisticRegression(), {}, X, y, scoring=scoring, loss=loss, cv=FOLDS)
    predicted = cross_val_predict(LogisticRegression(), X, y, cv=FOLDS)
    assert 1 - report.raw_risk == pytest.approx(f1_score(y, predicted, pos_label="fraud"))
    assert report.pos_label == "fraud"


def test_a_named_loss_takes_the_class_of_a_name_or_of_another_scorer():
    scoring = {"chooses": "accuracy", "also": "f1"}
    settings = {"scoring": scoring, "refit": "chooses", "loss": "one_minus_recall"}
    assert by_ours(LogisticRegression(), {}, X, Y + 1, **settings).pos_label == 1


def test_another_positive_class_than_the_searchs_is_refused():
    y = (AMOUNT > 1).astype(int)
    assert codes(by_ours(LogisticRegression(), {}, X, y, scoring="f1")) == []
    with pytest.raises(ValueError, match=r"make_scorer\(f1_score, pos_label=0\)"):
        by_ours(NeverFittedClassifier(), {}, X, y, scoring="f1", pos_label=0)


@either_way
@pytest.mark.parametrize("scoring", [None, "accuracy"])
def test_multilabel_accuracy_is_per_row(report_of, scoring):
    y, model = (X[:, :3] + X[:, 3:] > 0).astype(int), KNeighborsClassifier()
    report = report_of(model, {}, X, y, scoring=scoring, cv=FOLDS)
    expected = accuracy_score(y, cross_val_predict(model, X, y, cv=FOLDS))
    assert (1 - report.raw_risk, codes(report)) == (pytest.approx(expected), [])


@either_way
@pytest.mark.parametrize("models", [[PoissonRegressor()], [Ridge(), PoissonRegressor(alpha=1e3)]])
def test_a_score_that_is_not_r2_is_noticed(report_of, models):
    counts = np.random.default_rng(0).poisson(np.exp(X[:, 0] / 2))
    report = report_of(Pipeline([("model", Ridge())]), {"model": models}, X, counts)
    assert "other_measure" in codes(report)
    assert "not what the search ranked by" in words(report)


def test_a_pipeline_whose_last_step_is_left_to_the_grid():
    model = Pipeline([("scale", StandardScaler()), ("model", Ridge())])
    report = by_ours(model, {"model": [TREE, LogisticRegression()]}, X, Y, cv=FOLDS)
    np.testing.assert_allclose(1 - report.candidates["risk"], report.candidates["mean_test_score"])
    assert report.context.model == "StandardScaler, then LogisticRegression"


@either_way
def test_weights_under_an_alias_with_several_scorers(report_of):
    with sklearn.config_context(enable_metadata_routing=True):
        scoring = {
            "r2": get_scorer("r2").set_score_request(sample_weight="other"),
            "mae": get_scorer("neg_mean_absolute_error").set_score_request(sample_weight="w"),
        }
        model = Ridge().set_fit_request(sample_weight=False)
        data = X, AMOUNT, {"w": WEIGHTS, "other": WEIGHTS[::-1]}
        settings = {"scoring": scoring, "refit": "mae", "cv": FOLDS}
        assert_same_scores(model, {"alpha": [1, 50]}, *data, **settings)
        report = report_of(model, {}, *data, **settings)
    predicted = cross_val_predict(Ridge(), X, AMOUNT, cv=FOLDS)
    expected = mean_absolute_error(AMOUNT, predicted, sample_weight=WEIGHTS)
    assert (report.raw_risk, codes(report)) == (pytest.approx(expected), [])


def test_other_metadata_reach_the_scorer():
    def cost(y_true, y_pred, price):
        return np.mean(price * np.abs(y_true - y_pred))

    with sklearn.config_context(enable_metadata_routing=True):
        scoring = make_scorer(cost, greater_is_better=False).set_score_request(price=True)
        params = {"price": WEIGHTS}
        report = assert_same_scores(Ridge(), {}, X, AMOUNT, params, scoring=scoring, cv=FOLDS)
    predicted = cross_val_predict(Ridge(), X, AMOUNT, cv=FOLDS)
    assert report.raw_risk == pytest.approx(cost(AMOUNT, predicted, WEIGHTS))


class ByEra:
    """Leaves out each era, or without them each half."""

    def split(self, X, y=None, era=None):
        era = np.arange(len(X)) % 2 if era is None else era
        for each in np.unique(era):
            yield np.flatnonzero(era != each), np.flatnonzero(era == each)

    def get_n_splits(self, X=None, y=None, era=None):
        return 2 if era is None else len(np.unique(era))

    def get_metadata_routing(self):
        request = MetadataRequest(owner="ByEra")
        request.split.add_request(param="era", alias=True)
        return request


def test_a_splitter_that_requests_more_than_groups():
    with sklearn.config_context(enable_metadata_routing=True):
        params = {"era": np.arange(200) // 50}
        report = assert_same_scores(Ridge(), {"alpha": [1, 50]}, X, AMOUNT, params, cv=ByEra())
    assert report.context.n_folds == 4


@either_way
def test_plain_weights_weigh_the_scores_too_or_are_refused(report_of):
    params, scoring = {"sample_weight": WEIGHTS}, "neg_mean_absolute_error"
    if sklearn.__version__.startswith("1.6"):  # whose searches give the scorer no weights
        with pytest.raises(ValueError, match="enable metadata routing"):
            report_of(Ridge(), {}, X, AMOUNT, params, scoring=scoring, cv=FOLDS)
        return
    report = report_of(Ridge(), {}, X, AMOUNT, params, scoring=scoring, cv=FOLDS)
    errors = np.abs(AMOUNT - cross_val_predict(Ridge(), X, AMOUNT, cv=FOLDS, params=params))
    by_fold = [np.average(errors[test], weights=WEIGHTS[test]) for _, test in FOLDS.split(X)]
    assert report.candidates["mean_test_score"][0] == pytest.approx(-np.mean(by_fold))
    assert report.raw_risk == pytest.approx(np.average(errors, weights=WEIGHTS))
    assert codes(report) == []


def takes_no_weights(y_true, y_pred):
    return np.mean(np.abs(y_true - y_pred))


def swallows_weights(y_true, y_pred, **kwargs):
    return np.mean(np.abs(y_true - y_pred))


def ignores_weights(y_true, y_pred, sample_weight=None):
    return np.mean(np.abs(y_true - y_pred))


@pytest.mark.filterwarnings("ignore:The scoring")
@pytest.mark.parametrize("loss", ["auto", "absolute_error"])
@pytest.mark.parametrize("is_alone", [True, False])
@pytest.mark.parametrize("miss", [takes_no_weights, swallows_weights, ignores_weights])
def test_a_scorer_that_would_rank_without_the_weights_is_refused(miss, is_alone, loss):
    scorer = make_scorer(miss, greater_is_better=False)
    settings = {"scoring": scorer}
    if not is_alone:
        settings = {"scoring": {"r2": "r2", "miss": scorer}, "refit": "miss"}
    with pytest.raises(ValueError, match=r"^(?!\s*All the).*weight"):  # and not failed fits
        by_ours(NeverFitted(), {}, X, AMOUNT, {"sample_weight": WEIGHTS}, loss=loss, **settings)


@pytest.mark.parametrize("loss", ["auto", "squared_error"])
def test_a_scorer_that_would_choose_the_worst_is_refused(loss):
    scoring = make_scorer(mean_squared_error)
    with pytest.raises(ValueError, match="greater_is_better=False"):
        by_ours(NeverFitted(), {}, X, AMOUNT, scoring=scoring, loss=loss)
    with pytest.raises(ValueError, match="greater_is_better=False"):
        by_refits(Ridge(), {"alpha": [1, 1e4]}, X, AMOUNT, scoring=scoring, loss=loss)


def two_scores(model, X, y):
    predicted = model.predict(X)
    return {"positives": predicted.mean(), "accuracy": accuracy_score(y, predicted)}


@either_way
@pytest.mark.parametrize("loss", ["auto", "zero_one"])
def test_a_scorer_that_returns_a_dict(report_of, loss):
    settings = {"scoring": two_scores, "refit": "accuracy", "cv": FOLDS, "loss": loss}
    report = report_of(LogisticRegression(), {}, X, Y, **settings)
    expected = cross_val_score(LogisticRegression(), X, Y, cv=FOLDS).mean()
    assert report.candidates["mean_test_score"] == pytest.approx([expected])
    assert report.raw_risk % 1 == pytest.approx(1 - expected)  # the error, or minus the accuracy
    assert codes(report) == []


def test_rows_sorted_by_y():
    order = np.argsort(AMOUNT)
    arguments = Ridge(), {"alpha": [1, 30]}, X[order], AMOUNT[order]
    with pytest.raises(ValueError, match="sorted by y"):
        by_ours(*arguments, cv=KFold(5))
    report = by_ours(*arguments, {"groups": np.arange(200) // 40}, cv=GroupKFold(5))
    assert report.candidates["mean_test_score"].max() < -5 < 0 < 1 - report.raw_risk
    assert "uneven_folds" in codes(report)
    [line] = [line for line in report.summary().splitlines() if "optimistic" in line] or [""]
    assert "-" not in line
    assert "uneven_folds" not in codes(
        by_ours(Ridge(), {}, X[order], AMOUNT[order], cv=5)
    )  # the remedy


@either_way
def test_shops_may_recur_in_a_backtest(report_of):
    params, cv = {"groups": np.arange(200) % 10}, TimeSeriesSplit(4)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        report = report_of(Ridge(), {}, X, AMOUNT, params, cv=cv, scoring="neg_mean_squared_error")
    errors = AMOUNT[40:] - plain_loop(Ridge(), X, AMOUNT, cv.split(X))
    assert report.raw_risk == pytest.approx(np.mean(errors**2))
    assert (report.selected.widened_interval.method, codes(report)) == ("backtest", [])
    assert "GroupKFold" not in report.summary(details=True)


def test_a_clearly_better_candidate_is_not_called_tied():
    report = by_ours(Ridge(), {"alpha": [1, 1e4]}, X, AMOUNT, refit=lambda results: 1)
    rows = {line.split()[1]: line for line in report.summary().splitlines() if line[1:3] == "  "}
    assert " better " in rows["alpha=1"]
    assert "clearly behind the best" in words(report)
    assert "optimistic" not in words(report)
    assert report.max_regret > report.raw_risk - report.candidates["risk"][0]


# A model changes its rows in place


def in_place():
    return make_pipeline(StandardScaler(copy=False), LogisticRegression())


def own_auc(model, X, y):
    return roc_auc_score(y, model.decision_function(X))


@pytest.mark.parametrize(
    "settings",
    [
        {"scoring": own_auc},
        {"scoring": own_auc, "loss": "one_minus_roc_auc"},
        {"scoring": "accuracy", "loss": "one_minus_roc_auc"},
        {"loss": "one_minus_roc_auc"},
        {"scoring": ["accuracy", "roc_auc"], "refit": "roc_auc"},
    ],
)
def test_the_test_rows_are_scaled_once(settings):
    X, y = load_breast_cancer(return_X_y=True)
    careful = make_pipeline(StandardScaler(), LogisticRegression())
    expected = cross_val_score(careful, X, y, scoring="roc_auc", cv=dealt(stratified=True)).mean()
    report = by_ours(in_place(), {}, X, y, **settings)
    assert -report.raw_risk % 1 == pytest.approx(expected)
    assert expected == pytest.approx(0.995, abs=0.001)


def test_the_halves_see_the_rows_as_they_were_before_the_refit():
    careful, careless = (
        by_ours(PLSRegression(copy=copy), {}, 5 + X, 5 + AMOUNT, widening="halves").selected
        for copy in (True, False)
    )
    assert tuple(careless.widened_interval) == pytest.approx(tuple(careful.widened_interval))


def test_scorers_share_one_prediction_as_in_scikit_learn():
    calls = []

    class Logged(LogisticRegression):
        def predict(self, X):
            calls.append(len(X))
            return super().predict(X)

    model = make_pipeline(StandardScaler(copy=False), Logged())
    settings = {"scoring": ["f1", "accuracy", "recall"], "refit": "accuracy", "cv": FOLDS}
    assert_same_scores(model, {}, 5 + X, Y, **settings)
    assert sorted(calls) == [50] * 8 + [100] * 2  # both searches' folds, and the halves


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_folds_that_are_scored_at_once_keep_their_own_predictions(backend):
    grid = {"C": [0.01, 1, 100]}
    settings = {"scoring": ["f1", "roc_auc"], "refit": "f1", "return_train_score": True}
    alone = RiskGridSearchCV(LogisticRegression(), grid, **settings).fit(X, Y)
    with parallel_config(backend=backend):
        shared = RiskGridSearchCV(LogisticRegression(), grid, n_jobs=2, **settings).fit(X, Y)
    for column in ("mean_test_f1", "mean_test_roc_auc", "mean_train_f1", "mean_train_roc_auc"):
        assert shared.cv_results_[column] == pytest.approx(alone.cv_results_[column])
    assert shared.report_.candidates["risk"] == pytest.approx(alone.report_.candidates["risk"])


# Guards that the wrapper has


@pytest.mark.parametrize("kind", [RiskGridSearchCV, RiskRandomizedSearchCV])
def test_a_frozen_candidate_is_refused(kind):
    grid = {"model": [NeverFitted(), FrozenEstimator(Ridge().fit(X, AMOUNT))]}
    with pytest.raises(ValueError, match="FrozenEstimator is not refitted"):
        kind(Pipeline([("model", NeverFitted())]), grid).fit(X, AMOUNT)


def test_a_frozen_candidate_of_a_stock_search_is_refused():
    grid = {"model": [TREE, FrozenEstimator(clone(TREE).fit(X, Y))]}
    with pytest.raises(ValueError, match="FrozenEstimator is not refitted"):
        by_refits(Pipeline([("model", TREE)]), grid, X, Y)


@pytest.mark.filterwarnings("ignore")
def test_another_librarys_search_is_refused_with_a_remedy():
    optuna = pytest.importorskip("optuna")
    grid = {"alpha": optuna.distributions.FloatDistribution(0.1, 1)}
    kind = pytest.importorskip("optuna_integration").OptunaSearchCV
    search = kind(Ridge(), grid, n_trials=2, cv=2, random_state=0).fit(X, AMOUNT)
    with pytest.raises(TypeError, match=r"OptunaSearchCV.*rank_models"):
        search_report(search, X, AMOUNT)


def test_a_frozen_part_of_a_candidate_is_doubted():
    grid = {"estimator": [TREE, FrozenEstimator(clone(TREE).fit(X, Y))]}
    assert "frozen_model" in codes(by_ours(CalibratedClassifierCV(cv=2), grid, X, Y, cv=2))


class Stopping(Ridge):
    def fit(self, X, y, eval_set=None):
        return super().fit(X, y)


@either_way
def test_an_eval_set_of_the_same_rows_leaks(report_of):
    assert "leakage" in codes(report_of(Stopping(), {}, X, AMOUNT, {"eval_set": [(X, AMOUNT)]}))
    other = {"eval_set": [regression(50, seed=1)]}
    assert "leakage" not in codes(report_of(Stopping(), {}, X, AMOUNT, other))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"refit": False, "random_state": 0},
        {"resource": "max_depth", "max_resources": 4, "min_resources": 2},
    ],
)
def test_a_halving_search_on_other_data(settings):
    grid = {"min_samples_leaf": [2, 5, 10]}
    search = HalvingGridSearchCV(TREE, grid, cv=2, factor=2, **{"random_state": 0} | settings)
    search.fit(X, Y)
    assert "scores_changed" not in codes(search_report(search, X, Y))
    with pytest.raises(ValueError, match="not the data that it was fitted on"):
        search_report(search, *classification(200, seed=1))


@pytest.mark.parametrize("kind", [GridSearchCV, RandomizedSearchCV])
@pytest.mark.filterwarnings("ignore:The total space")
def test_very_small_scores_on_other_data(kind):
    search = kind(Ridge(), {"alpha": [1, 9]}, scoring="neg_mean_squared_error")
    search.fit(X, AMOUNT / 1e6)
    assert "scores_changed" not in codes(search_report(search, X, AMOUNT / 1e6))
    with pytest.raises(ValueError, match="not the data that it was fitted on"):
        search_report(search, X, AMOUNT[::-1] / 1e6)


class Offset(Ridge):
    def fit(self, X, y, base_margin=0):
        return super().fit(X, y - base_margin)

    def predict(self, X, base_margin=0):
        return super().predict(X) + base_margin


def test_an_offset_that_never_reaches_predict():
    with pytest.raises(ValueError, match=r"base_margin.*rank_models"):
        by_ours(Offset(), {}, X, AMOUNT, {"base_margin": X[:, 0] / 9})


def test_leaving_one_out_tips_the_class_shares():
    model, y, cv = LogisticRegression(C=0.01), np.arange(30) % 2, LeaveOneOut()
    wrapped = CVRiskEstimator(model, cv=cv).fit(X[:30], y)
    assert set(codes(wrapped)) > {"few_rows", "few_events"}
    assert codes(by_ours(model, {}, X[:30], y, cv=cv)) == codes(wrapped)


def test_several_scorers_as_one_object():
    scoring = check_scoring(TREE, ["f1", "accuracy"])
    report = assert_same_scores(TREE, {}, X, Y, scoring=scoring, refit="accuracy", cv=FOLDS)
    assert report.loss == "zero_one"


def test_columns_for_pairs_of_classes_are_refused():
    with pytest.raises(ValueError, match="pairs of classes"):
        by_ours(
            SVC(decision_function_shape="ovo"),
            {},
            *load_iris(return_X_y=True),
            loss="one_minus_roc_auc_ovr",
        )


# It works in scikit-learn


class Untagged(BaseEstimator):
    def __init__(self, C=1.0):
        self.C = C

    def fit(self, X, y):
        self.model_ = LogisticRegression(C=self.C).fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X):
        return self.model_.predict(X)

    def score(self, X, y):
        return self.model_.score(X, y)


@either_way
@pytest.mark.parametrize("labels", [[0, 1, 5], ["a", "b", "c"]])
@pytest.mark.parametrize("settings", [{}, {"scoring": "accuracy"}, {"loss": "zero_one"}])
def test_a_classifier_without_the_tag(report_of, labels, settings):
    y = np.array(labels)[classification(200, classes=3)[1]]
    report = report_of(Untagged(), {"C": [1e-3, 1]}, X, y, cv=FOLDS, **settings)
    assert (report.loss, codes(report)) == ("zero_one", [])
    np.testing.assert_allclose(1 - report.candidates["risk"], report.candidates["mean_test_score"])


@pytest.mark.parametrize(
    ("loss", "scoring"), [("auto", "accuracy"), ("one_minus_roc_auc", "accuracy"), ("auto", "f1")]
)
def test_an_outlier_detector(loss, scoring):
    y = np.where((X**2).sum(axis=1) > 6, -1, 1)
    model = OneClassSVM(nu=0.2)
    report = assert_same_scores(model, {}, X, y, loss=loss, scoring=scoring, cv=FOLDS)
    if loss == "auto":
        score = {"accuracy": accuracy_score, "f1": f1_score}[scoring]
        expected = score(y, cross_val_predict(model, X, y, cv=FOLDS))
    else:
        values = cross_val_predict(model, X, cv=FOLDS, method="decision_function")
        expected = np.mean([roc_auc_score(y[test], values[test]) for _, test in FOLDS.split(X)])
    assert 1 - report.raw_risk == pytest.approx(expected)


@pytest.mark.parametrize("settings", [{"loss": "log_loss"}, {"scoring": "neg_log_loss"}])
def test_a_method_that_only_the_candidates_have(settings):
    model = SGDClassifier(alpha=0.1, random_state=0)
    report = by_ours(model, {"loss": ["log_loss"]}, X, Y, **settings)
    chances = cross_val_predict(
        clone(model).set_params(loss="log_loss"),
        X,
        Y,
        cv=dealt(stratified=True),
        method="predict_proba",
    )
    assert report.raw_risk == pytest.approx(log_loss(Y, chances))


class Open:
    def split(self, X, y=None, **kwargs):
        return FOLDS.split(X)

    def get_n_splits(self, X=None, y=None, **kwargs):
        return 4


@either_way
def test_a_splitter_with_open_keywords(report_of, routing):
    report = report_of(Ridge(), {}, X, AMOUNT, cv=Open(), scoring="neg_mean_squared_error")
    errors = AMOUNT - plain_loop(Ridge(), X, AMOUNT, FOLDS.split(X))
    assert report.raw_risk == pytest.approx(np.mean(errors**2))


def test_a_generator_that_the_sampler_and_the_splitter_share():
    def run(kind):
        shared = np.random.RandomState(0)
        cv = KFold(3, shuffle=True, random_state=shared)
        search = kind(Ridge(), {"alpha": stats.expon()}, n_iter=2, cv=cv, random_state=shared)
        return [*search.fit(X, AMOUNT).cv_results_["mean_test_score"], shared.rand()]

    assert run(RiskRandomizedSearchCV) == run(RandomizedSearchCV)


@pytest.mark.parametrize("kind", [RiskGridSearchCV, RiskRandomizedSearchCV])
def test_a_grid_of_ten_to_the_twenty(kind):
    grid = {f"parameter_{number}": list(range(10)) for number in range(20)}
    with pytest.raises(ValueError, match="limit"):
        kind(NeverFitted(), grid).fit(X, AMOUNT)
