"""Any scorer: its value, its uncertainty, and what is refused."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import KMeans
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
    RidgeClassifier,
)
from sklearn.model_selection import KFold, RepeatedKFold, cross_val_predict, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from sklearn_cvrisk import CVRiskEstimator, compare, cross_val_interval, holdout_risk
from sklearn_cvrisk.losses import FunctionLoss
from tests.data import NeverFitted, NeverFittedClassifier, classification, regression

CV = KFold(3, shuffle=True, random_state=0)
KAPPA = sk.make_scorer(sk.cohen_kappa_score)
# Like "neg_mean_absolute_error", but the library can't know that.
MAE = sk.make_scorer(
    lambda y, p, sample_weight=None: np.average(abs(y - p), weights=sample_weight),
    greater_is_better=False,
)


def case_for(name):
    scorer = repr(sk.get_scorer(name))
    if name.endswith("_samples"):
        X, _ = regression(30)
        return KNeighborsClassifier(3), X, (X[:, :3] > -0.5).astype(int)
    if any(word in scorer for word in ("error", "deviance", "r2_score", "variance")):
        X, y = regression(30)
        return Ridge(), X, y + 20
    many = any(word in name for word in ("macro", "micro", "weighted", "ov", "top_k"))
    return GaussianNB(), *classification(60, classes=3 if many else 2)


class Replay(BaseEstimator):
    """Answers with out-of-fold predictions."""

    def __init__(self, model, X, y):
        self.model, self.X, self.y = model, X, y
        self.classes_ = getattr(clone(model).fit(X, y), "classes_", None)

    def predict(self, X):
        return cross_val_predict(self.model, self.X, self.y, cv=CV)

    def predict_proba(self, X):
        return cross_val_predict(self.model, self.X, self.y, cv=CV, method="predict_proba")

    def __sklearn_tags__(self):
        return self.model.__sklearn_tags__()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", sk.get_scorer_names())
def test_every_name_gives_scikit_learns_value(name):
    model, X, y = case_for(name)
    result = cross_val_interval(model, X, y, scoring=name, cv=CV, widening=1.5)
    if name == "average_precision":
        # The folds hold the classes unequally, so each row's rank weighs them as they are overall.
        chances, ranks = Replay(model, X, y).predict_proba(X)[:, 1], np.zeros(len(y))
        for _, test in CV.split(X):
            for label in (0, 1):
                others = chances[test][y[test] == label]
                below = stats.percentileofscore(others, chances[test], kind="mean")
                ranks[test] += np.mean(y == label) * below
        expected = sk.average_precision_score(y, ranks.round(8))
    elif name.startswith(("roc_auc", "top_k")):
        expected = cross_val_score(model, X, y, scoring=name, cv=CV).mean()
    else:
        expected = sk.get_scorer(name)(Replay(model, X, y), X, y)
    found = result.metrics[name]
    assert found.value == pytest.approx(expected)
    assert found.widened_interval.low <= found.value <= found.widened_interval.high
    assert round(result.risk + found.value, 9) in (0, 1)


@pytest.mark.parametrize(
    "given",
    [{}, {"sample_weight": np.arange(90) % 4}, {"groups": np.arange(90) // 7}],
    ids=["rows", "weights", "groups"],
)
@pytest.mark.parametrize("widening", [1.5, "halves", "measured"])
def test_resampling_a_mean_gives_the_formula(given, widening):
    scoring = {"resampled": MAE, "built_in": "neg_mean_absolute_error"}
    found = cross_val_interval(
        Ridge(), *regression(90), scoring=scoring, cv=5, widening=widening, **given
    ).metrics
    ours, built_in = found["resampled"], found["built_in"]
    assert (ours.value, *ours.plain_interval) == pytest.approx(
        (built_in.value, *built_in.plain_interval)
    )
    if widening == "halves":
        assert ours.widening.factor == pytest.approx(built_in.widening.factor)
        assert ours.widening.allowance == pytest.approx(built_in.widening.allowance)
    assert tuple(ours.widened_interval) == pytest.approx(tuple(built_in.widened_interval), rel=0.03)


@pytest.mark.parametrize("cv", [10, RepeatedKFold(n_splits=5, n_repeats=2, random_state=0)])
def test_blocks_of_many_rows_give_the_factor_of_a_mean(cv):
    scoring = {"resampled": MAE, "built_in": "neg_mean_absolute_error"}
    X, y = regression(5000)
    a, b = (cross_val_interval(Ridge(), each, y, scoring=scoring, cv=cv) for each in (X, X[:, :1]))
    ours, built_in = a.metrics.values()
    assert ours.widening.factor == pytest.approx(built_in.widening.factor, rel=0.05)
    ours, built_in = (compare(a, b, metric=name).widened_interval.width for name in scoring)
    assert ours == pytest.approx(built_in, rel=0.2)


def test_blocks_of_many_rows_give_the_standard_error_of_a_mean_and_of_a_median():
    def errors(seed):
        y = np.random.default_rng(seed).exponential(size=2000)
        median = sk.make_scorer(lambda y, p: np.median(y - p))
        found = holdout_risk(y, 0 * y, loss="absolute_error", metrics={"a": MAE, "b": median})
        return [each.standard_error for each in found.metrics.values()]

    # For this law, both are 1 / sqrt(n).
    assert np.mean([errors(seed) for seed in range(10)], axis=0) * 2000**0.5 == pytest.approx(
        [1, 1], rel=0.1
    )


def test_a_comparison_is_paired_and_has_the_right_direction():
    X, y = regression(100)
    scoring = {"resampled": MAE, "built_in": "neg_mean_absolute_error"}
    a, b = (cross_val_interval(Ridge(alpha), X, y, scoring=scoring) for alpha in (1, 200))
    ours, built_in = (compare(a, b, metric=name) for name in scoring)
    assert (ours.difference, *ours.plain_interval) == pytest.approx(
        (built_in.difference, *built_in.plain_interval)
    )
    assert ours.verdict == built_in.verdict == compare(a, b).verdict == "a_better"
    assert ours.difference == pytest.approx(b.risk - a.risk) == compare(a, b).difference


def test_repeats_are_no_new_rows():
    data = regression(100)
    once, thrice = (
        cross_val_interval(
            Ridge(), *data, scoring=MAE, cv=RepeatedKFold(n_repeats=n, random_state=0)
        )
        for n in (1, 3)
    )
    assert thrice.standard_error == pytest.approx(once.standard_error)


def test_the_passes_do_not_grow_with_the_rows_and_workers_change_nothing():
    seen = []

    def counting(y_true, y_pred):
        seen.append(len(y_true))
        return stats.pearsonr(y_true, y_pred).statistic

    with warnings.catch_warnings(action="ignore"):
        cross_val_interval(Ridge(), *regression(5000), scoring=sk.make_scorer(counting))
    assert len(seen) < 500
    assert sum(seen) / 5000 < 300
    one, two = (cross_val_interval(Ridge(), *regression(), scoring=MAE, n_jobs=n) for n in (1, 2))
    assert one.to_dict() == two.to_dict()


def test_keys_and_the_risk():
    data = classification(80)
    model = GaussianNB()
    for scoring, loss, keys in [
        (None, "zero_one", ["accuracy"]),
        (["neg_log_loss", "specificity"], "log_loss", ["neg_log_loss", "specificity"]),
        ({"auc": "roc_auc"}, "one_minus_roc_auc", ["auc"]),
        (KAPPA, "neg_cohen_kappa_score", ["score"]),
        (lambda m, X, y: {"hit": np.mean(m.predict(X) == y)}, "neg_hit", ["hit"]),
    ]:
        result = cross_val_interval(model, *data, scoring=scoring, cv=3, widening=1.5)
        assert (result.loss, list(result.metrics)) == (loss, keys)


def test_the_positive_class():
    X, y = classification(80)
    run = lambda y, **asked: cross_val_interval(GaussianNB(), X, y, cv=CV, widening=1.5, **asked)  # noqa: E731
    predicted = cross_val_predict(GaussianNB(), X, y + 1, cv=CV)
    named = run(y + 1, scoring=["recall", "jaccard"])
    assert (named.pos_label, named.metrics["recall"].value) == (
        1,
        pytest.approx(sk.recall_score(y + 1, predicted)),
    )
    other = run(y + 1, scoring="jaccard", pos_label=2).metrics["jaccard"].value
    assert other == pytest.approx(sk.jaccard_score(y + 1, predicted, pos_label=2))
    assert CVRiskEstimator(GaussianNB(), metrics=["recall"]).fit(X, y + 1).result_.pos_label == 1
    with pytest.raises(ValueError, match="one positive class"):
        run(y + 1, scoring=sk.make_scorer(sk.f1_score), pos_label=2)
    assert run(np.array(["a", "b"])[y], scoring="f1").pos_label == "b"


def test_multilabel_targets():
    X, _ = regression(80)
    y, model = (X[:, :2] + X[:, 2:] > 0).astype(int), OneVsRestClassifier(LogisticRegression())
    found = cross_val_interval(
        model, X, y, scoring=["f1_macro", "accuracy", "roc_auc"], cv=CV, widening=1.5
    )
    predicted = cross_val_predict(model, X, y, cv=CV)
    assert [each.value for each in found.metrics.values()] == pytest.approx(
        [
            sk.f1_score(y, predicted, average="macro"),
            sk.accuracy_score(y, predicted),
            cross_val_score(model, X, y, cv=CV, scoring="roc_auc").mean(),
        ]
    )


class Hazard(BaseEstimator):
    def fit(self, X, y):
        self.line_ = LinearRegression().fit(X, -np.log(y["time"]))
        return self

    def predict(self, X):
        return self.line_.predict(X)


def concordance(y, risk):
    event, time = np.asarray(y["event"]), np.asarray(y["time"])
    first = event[:, None] & (time[:, None] < time)
    return (risk[:, None] > risk)[first].mean()


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_a_survival_target(form):
    X, signal = regression(100)
    y = np.array(
        list(zip(X[:, 3] < 1, np.exp(-signal), strict=True)), [("event", bool), ("time", float)]
    )
    result = cross_val_interval(Hazard(), X, form(y), scoring=sk.make_scorer(concordance), cv=CV)
    found = result.metrics["score"]
    assert found.value == pytest.approx(concordance(y, cross_val_predict(Hazard(), X, y, cv=CV)))
    assert 0.5 < found.widened_interval.low < found.value < found.widened_interval.high < 1
    assert (result.baseline, found.widened_interval.method) == (None, "halves")
    assert "concordance" in pickle.loads(pickle.dumps(result)).summary()


@pytest.mark.parametrize(
    ("scoring", "message"),
    [
        (lambda model, X, y: model.coef_.sum(), "coef_"),
        (lambda model, X, y: model.score(X, y), "model's score"),
        (lambda model, X, y: np.mean(model.predict(X) * X[:, 0]), "features X"),
        (lambda model, X, y: 0.5, "none of the model's predictions"),
        (sk.make_scorer(lambda y, p: np.sum(abs(y - p))), "a total"),
        (sk.make_scorer(lambda y, p: y - p), "one number"),
        (sk.make_scorer(lambda y, p: None), "got None"),
        (lambda model, X, y: {"a": model.predict(X).mean(), "b": None}, "got None"),
        (sk.mean_absolute_error, "make_scorer"),
        ("mean_absolute_error", "neg_mean_absolute_error"),
        ("f1_micro", "can't be used here"),
        ("neg_log_loss", "predict_proba|classifiers"),
        ([], "empty"),
    ],
)
def test_refusals_come_before_any_fit(scoring, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cross_val_interval(NeverFitted(), *regression(), scoring=scoring)


def test_other_refusals():
    with pytest.raises(ValueError, match="scoring="):
        cross_val_interval(PoissonRegressor(), *classification())
    with pytest.raises(TypeError, match="takes no sample_weight"):
        cross_val_interval(
            NeverFittedClassifier(),
            *classification(),
            scoring=sk.make_scorer(lambda y, p: np.mean(y == p)),
            sample_weight=np.arange(120),
        )


def test_params_are_routed_as_by_cross_validate(routing):
    (X, y), w = regression(90), 1.0 + np.arange(90) % 5
    model, scorer = Ridge(50), sk.make_scorer(sk.mean_absolute_error, greater_is_better=False)
    params = {"sample_weight": w}
    if routing:
        model.set_fit_request(sample_weight=True)
        scorer.set_score_request(sample_weight="importance")
    predicted = cross_val_predict(model, X, y, cv=CV, params=params)
    params |= {"importance": w[::-1]} if routing else {}
    result = cross_val_interval(model, X, y, scoring=scorer, cv=CV, params=params)
    expected = sk.mean_absolute_error(y, predicted, sample_weight=params.get("importance"))
    assert result.risk == pytest.approx(expected)


def test_a_result_with_a_lambda_can_be_pickled():
    result = cross_val_interval(Ridge(), *regression(), scoring=MAE)
    again = pickle.loads(pickle.dumps(result))
    assert again.to_dict() == result.to_dict()
    assert compare(again, cross_val_interval(Ridge(99), *regression(), scoring=MAE)).difference > 0


def test_clusters_need_not_look_like_the_labels():
    X, y = classification(60)
    model, y = KMeans(2, n_init=1, random_state=0), np.array(["a", "b"])[y]
    result = cross_val_interval(model, X, y, scoring="rand_score", cv=CV, widening=1.5)
    assert -result.risk == pytest.approx(
        cross_val_score(model, X, y, cv=CV, scoring="rand_score").mean()
    )


def test_what_check_scoring_makes_of_several_scorers():
    scoring = sk.check_scoring(GaussianNB(), ["roc_auc", "accuracy"])
    result = cross_val_interval(GaussianNB(), *classification(), scoring=scoring)
    assert (result.loss, list(result.metrics)) == ("one_minus_roc_auc", ["roc_auc", "accuracy"])


def test_small_folds_do_not_shrink_the_standard_error():
    X, y = classification(200)
    margin = sk.make_scorer(
        lambda y, d: np.mean(d * (2 * y - 1)), response_method="decision_function"
    )
    rows = FunctionLoss(lambda y, d: d * (2 * y - 1), response="score")
    found = CVRiskEstimator(RidgeClassifier(), cv=50, loss=rows, metrics={"m": margin}).fit(X, y)
    assert found.metrics_["m"].standard_error == pytest.approx(
        found.result_.standard_error, rel=0.08
    )


def test_a_score_of_0_rests_on_the_positive_rows_alone():
    y = np.arange(100) < 5
    found = holdout_risk(y, y & False, loss="zero_one", metrics=["jaccard"]).metrics["jaccard"]
    assert tuple(found.plain_interval) == pytest.approx(
        stats.binomtest(0, 5).proportion_ci(0.95, "wilson")
    )
