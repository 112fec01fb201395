"""One contract for every loss, then what is particular to some."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import logit
from sklearn import metrics as sk
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.svm import LinearSVC

from sklearn_cvrisk import CVRiskEstimator, cross_val_interval, holdout_risk, out_of_fold_risk
from sklearn_cvrisk.losses import CostMatrix, FunctionLoss, Loss, NetBenefit, Pinball
from sklearn_cvrisk.losses._table import LOSSES, SCORES
from sklearn_cvrisk.widenings import ConservativeZ, CorrectedT, NestedCV
from tests.data import NeverFittedClassifier, classification, counting_logistic, regression

N = 60
RNG = np.random.default_rng(0)
WEIGHTS = RNG.uniform(0.5, 2, N)
TWO, THREE, AMOUNT = RNG.integers(2, size=N), RNG.integers(3, size=N), RNG.gamma(2, size=N)
DATA = {
    "numbers": (AMOUNT, AMOUNT * RNG.uniform(0.5, 1.5, N)),
    "two labels": (TWO, np.where(RNG.random(N) < 0.3, 1 - TWO, TWO)),
    "three labels": (THREE, np.where(RNG.random(N) < 0.5, RNG.integers(3, size=N), THREE)),
    "tied chances": (TWO, np.round(0.1 + 0.2 * TWO + 0.6 * RNG.random(N), 1)),
    "three chances": (THREE, 0.8 * RNG.dirichlet([1, 1, 1], N) + 0.2 * np.eye(3)[THREE]),
}


def recalibrated(y, p, sample_weight, *, slope):
    odds, ones = logit(p), np.ones((len(y), 1))
    columns, offset = (np.column_stack([ones, odds]), None) if slope else (ones, odds)
    model = sm.GLM(y, columns, sm.families.Binomial(), offset=offset, var_weights=sample_weight)
    return model.fit(tol=1e-14).params[-1]


def net_benefit(y, p, sample_weight):
    (_, false), (_, true) = sk.confusion_matrix(
        y, p >= 0.4, sample_weight=sample_weight, normalize="all"
    )
    return true - false * 0.4 / 0.6


PEERS = {
    "zero_one": ("three labels", sk.zero_one_loss),
    "log_loss": ("three chances", sk.log_loss),
    "brier": ("tied chances", sk.brier_score_loss),
    "squared_error": ("numbers", sk.mean_squared_error),
    "absolute_error": ("numbers", sk.mean_absolute_error),
    "percentage_error": ("numbers", sk.mean_absolute_percentage_error),
    "absolute_percentage_error": ("numbers", sk.mean_absolute_percentage_error),
    "pinball": ("numbers", sk.mean_pinball_loss),
    "pinball_0.5": ("numbers", sk.mean_pinball_loss),
    "poisson_deviance": ("numbers", sk.mean_poisson_deviance),
    "bias": ("numbers", lambda y, p, sample_weight: np.average(p - y, weights=sample_weight)),
    "rmse": ("numbers", sk.root_mean_squared_error),
    "r2": ("numbers", sk.r2_score),
    "accuracy": ("three labels", sk.accuracy_score),
    "precision": ("two labels", sk.precision_score),
    "ppv": ("two labels", sk.precision_score),
    "recall": ("two labels", sk.recall_score),
    "sensitivity": ("two labels", sk.recall_score),
    "specificity": ("two labels", partial(sk.recall_score, pos_label=0)),
    "npv": ("two labels", partial(sk.precision_score, pos_label=0)),
    "calibration_slope": ("tied chances", partial(recalibrated, slope=True)),
    "calibration_intercept": ("tied chances", partial(recalibrated, slope=False)),
    "selection_rate": (
        "two labels",
        lambda y, p, sample_weight: np.average(p, weights=sample_weight),
    ),
    "f1": ("two labels", sk.f1_score),
    "balanced_accuracy": ("three labels", sk.balanced_accuracy_score),
    "f1_macro": ("three labels", partial(sk.f1_score, average="macro")),
    "f1_weighted": ("three labels", partial(sk.f1_score, average="weighted")),
    "matthews_corrcoef": ("three labels", sk.matthews_corrcoef),
    "roc_auc": ("tied chances", sk.roc_auc_score),
    "roc_auc_ovr": ("three chances", partial(sk.roc_auc_score, multi_class="ovr")),
    "average_precision": ("tied chances", sk.average_precision_score),
}
CALIBRATION = ("calibration_slope", "calibration_intercept")
NO_DIRECTION = (*CALIBRATION, "selection_rate")
SCORES_OF_CLASSES = [
    key
    for key, loss in SCORES.items()
    if LOSSES[loss]().traits.needs not in ("numbers", "survival")
]
# These need queries or survival times, and have test files of their own.
ELSEWHERE = ("one_minus_ndcg", "one_minus_mean_average_precision", "one_minus_concordance")
every_loss = pytest.mark.parametrize("loss", [name for name in LOSSES if name not in ELSEWHERE])


def risk_beside(loss):
    """A measure with no better direction can't be the risk."""
    return {"bias": "squared_error"}.get(loss, "zero_one" if loss in NO_DIRECTION else loss)


def assert_undefined(name, y, y_pred, loss, reason):
    result = holdout_risk(y, y_pred, loss=loss, metrics=[name])
    [found] = [each for each in result.diagnostics if each.code == "undefined_metric"]
    assert reason in found.cause and not result.metrics


@every_loss
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_value_follows_scikit_learn(loss, weights):
    name = loss.removeprefix("one_minus_")
    kind, peer = PEERS[name]
    risk = risk_beside(loss)
    result = holdout_risk(*DATA[kind], loss=risk, metrics=[name], sample_weight=weights)
    expected, found = peer(*DATA[kind], sample_weight=weights), result.metrics[name]
    assert found.value == pytest.approx(expected)
    if risk == loss:
        assert result.risk == pytest.approx(1 - expected if name in SCORES else expected)
    assert found.plain_interval.low < found.value < found.plain_interval.high


@every_loss
def test_influence_equals_finite_differences(loss):
    kind, peer = PEERS[loss.removeprefix("one_minus_")]
    sign, shares, step = -1 if loss.startswith("one_minus_") else 1, WEIGHTS / WEIGHTS.sum(), 1e-6
    risk = risk_beside(loss)
    result = holdout_risk(*DATA[kind], loss=risk, metrics={"it": loss}, sample_weight=WEIGHTS)
    for row in range(0, N, 6):
        up, down = (
            peer(*DATA[kind], sample_weight=shares + s * step * (np.arange(N) == row))
            for s in (1, -1)
        )
        influence = result._record.metrics["it"].values[row] - result.metrics["it"].value
        assert influence == pytest.approx(sign * (up - down) / (2 * step), abs=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
def test_clones_and_pickles(loss):
    built = LOSSES[loss]()
    assert pickle.loads(pickle.dumps(clone(built))).name == built.name


@pytest.mark.parametrize(
    "widening", [1.5, "measured", CorrectedT(5), NestedCV(3, 2), ConservativeZ(2, 2)], ids=str
)
@pytest.mark.parametrize("grouped", [False, True])
def test_every_score_works_with_every_widening(widening, grouped):
    names = SCORES_OF_CLASSES
    groups = np.arange(150) // 2 if grouped else None
    model = CVRiskEstimator(LogisticRegression(), cv=4, metrics=names, widening=widening)
    for found in model.fit(*classification(150), groups=groups).metrics_.values():
        plain, wide = found.plain_interval, found.widened_interval
        assert 0 < wide.low <= plain.low < found.value < plain.high <= wide.high <= 1
        assert found.widening.raw_estimate == pytest.approx(found.value, abs=0.3)


def test_metrics_cost_no_fit():
    spy = counting_logistic()
    CVRiskEstimator(spy, metrics=SCORES_OF_CLASSES).fit(*classification())
    assert len(spy.fits) == 10 + 2 + 1  # the folds, the halves and the refit


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_net_benefit(weights):
    y, p = DATA["tied chances"]
    loss = pickle.loads(pickle.dumps(clone(NetBenefit(0.4))))
    result = holdout_risk(y, p, loss=loss, metrics=[loss, NetBenefit(0.2)], sample_weight=weights)
    assert list(result.metrics) == ["net_benefit_0.4", "net_benefit_0.2"]
    found = result.metrics["net_benefit_0.4"]
    assert found.value == pytest.approx(net_benefit(y, p, weights)) == -result.risk
    assert found.measure.higher_is_better
    assert found.baseline == pytest.approx(max(0, net_benefit(y, np.ones(N), weights)))
    flipped = holdout_risk(1 - y, p, loss=loss, pos_label=0, sample_weight=weights)
    assert flipped.risk == pytest.approx(result.risk)


@pytest.mark.parametrize("threshold", [0, 1, -0.1, np.nan, "0.2", None])
def test_net_benefit_needs_a_probability(threshold):
    with pytest.raises((TypeError, ValueError), match="between 0 and 1"):
        holdout_risk(*DATA["tied chances"], loss="brier", metrics=[NetBenefit(threshold)])


def test_calibration_has_the_sandwich_standard_error():
    y, p = DATA["tied chances"]
    result = holdout_risk(y, p, loss="brier", metrics=CALIBRATION)
    slope = sm.Logit(y, sm.add_constant(logit(p))).fit(disp=0, cov_type="HC0")
    level = sm.GLM(y, np.ones(N), sm.families.Binomial(), offset=logit(p)).fit(cov_type="HC0")
    for found, peer in zip(result.metrics.values(), (slope, level), strict=True):
        assert found.standard_error == pytest.approx(peer.bse[-1] * np.sqrt(N / (N - 1)))
        assert found.measure.higher_is_better is None and found.baseline is None


def test_bias_has_no_direction_and_no_baseline():
    X, y = regression()
    found = cross_val_interval(Ridge(), X, y, scoring=["r2", "bias"]).metrics["bias"]
    assert found.measure.higher_is_better is None and found.baseline is None
    assert found.interval.low < 0 < found.interval.high
    with pytest.raises(ValueError, match=r'direction.*scoring=\["absolute_error", "bias"\]'):
        cross_val_interval(Ridge(), X, y, scoring="bias")
    remedied = cross_val_interval(Ridge(), X, y, scoring=["absolute_error", "bias"])
    assert remedied.metrics["bias"].value == found.value


def test_calibration_where_it_is_hard():
    y, p = DATA["tied chances"]
    for name in NO_DIRECTION:
        with pytest.raises(ValueError, match="no better direction"):
            holdout_risk(y, p, loss=name)
    for hopeless in (np.full(N, 0.3), 0.2 + 0.6 * y):
        assert_undefined("calibration_slope", y, hopeless, "brier", "all equal or separate")
    # Log odds of 10 x - 12 must be divided by 10, and with a slope of 1 raised by 12.
    plain = holdout_risk(y, p, loss="brier", metrics=CALIBRATION).metrics
    for odds, name, expected in (
        (10 * logit(p) - 12, CALIBRATION[0], plain[CALIBRATION[0]].value / 10),
        (logit(p) - 12, CALIBRATION[1], plain[CALIBRATION[1]].value + 12),
    ):
        found = holdout_risk(y, 1 / (1 + np.exp(-odds)), loss="brier", metrics=[name])
        assert found.metrics[name].value == pytest.approx(expected)


@pytest.mark.parametrize("name", CALIBRATION)
def test_a_certain_answer_bears_on_calibration_only_if_it_is_wrong(name):
    y, p = DATA["tied chances"]
    is_certain = np.arange(N) < 5
    found = holdout_risk(y, np.where(is_certain, y, p), loss="brier", metrics=[name]).metrics[name]
    assert found.value == pytest.approx(PEERS[name][1](y[5:], p[5:], None))
    assert_undefined(name, y, np.where(is_certain, 1 - y, p), "brier", "probability 0 in 5 ")


def test_a_measured_factor_of_the_slope_is_at_least_one_and_a_half():
    model = CVRiskEstimator(LogisticRegression(), metrics=CALIBRATION, widening="halves")
    slope, intercept = model.fit(*classification(600)).metrics_.values()
    assert intercept.widening.factor < 1.5 == slope.widening.factor
    assert slope.widened_interval.width > 1.45 * slope.plain_interval.width
    assert model.result_.reevaluate(widening=1.2).metrics[slope.name].widening.factor == 1.2


def test_the_selection_rate_is_a_binomial_share_of_the_positive_class():
    y, called = (np.array(["hire", "pass"])[each] for each in DATA["two labels"])
    result = holdout_risk(y, called, loss="zero_one", metrics=["selection_rate"], pos_label="hire")
    found, expected = result.metrics["selection_rate"], stats.binomtest(sum(called == "hire"), N)
    assert (found.value, *found.plain_interval) == pytest.approx(
        (expected.statistic, *expected.proportion_ci())
    )
    assert found.measure.higher_is_better is None and found.baseline is None


def test_no_positive_is_found():
    y = np.array(["ill"] * 5 + ["fine"] * 95)
    result = holdout_risk(
        y,
        ["fine"] * 100,
        loss="zero_one",
        metrics=["recall", "f1", "matthews_corrcoef"],
    )
    assert [found.value for found in result.metrics.values()] == [0, 0, 0]
    assert result.metrics["recall"].plain_interval.high == pytest.approx(
        1.96**2 / (5 + 1.96**2), abs=1e-4
    )
    assert result.metrics["matthews_corrcoef"].plain_interval.high > 0.1
    assert "The positive class is 'ill'" in result.summary()


@pytest.mark.parametrize(
    ("name", "y_pred", "reason"),
    [
        ("precision", 0 * TWO, "No row is called positive"),
        ("npv", 0 * TWO + 1, "No row is called negative"),
        ("positive_likelihood_ratio", TWO * (AMOUNT > 1), "No negative row is called positive"),
        ("neg_negative_likelihood_ratio", 0 * TWO + 1, "No negative row is called negative"),
    ],
)
def test_a_ratio_with_nothing_to_divide_by_is_undefined(name, y_pred, reason):
    assert_undefined(name, TWO, y_pred, "zero_one", reason)


def test_a_risk_that_is_undefined_is_refused():
    with pytest.raises(ValueError, match="No row is called positive"):
        holdout_risk(TWO, 0 * TWO, loss="one_minus_precision")
    with pytest.raises(ValueError, match="same y"):
        holdout_risk(np.ones(N), AMOUNT, loss="one_minus_r2")


@pytest.mark.parametrize("loss", ["one_minus_balanced_accuracy", "one_minus_f1_macro"])
def test_a_class_that_is_never_tested_does_not_widen_the_interval(loss):
    y, y_pred = (np.tile(each, 20) for each in DATA["two labels"])
    with_it, without = (
        holdout_risk(y, y_pred, loss=loss, classes=classes) for classes in ([0, 1, 2], [0, 1])
    )
    assert tuple(with_it.risk_interval) == pytest.approx(tuple(without.risk_interval))


def test_a_loss_of_numbers_refuses_a_survival_target():
    y = np.rec.fromarrays([TWO == 1, AMOUNT], names="event,time")
    with pytest.raises(ValueError, match=r"fields event, time.*make_scorer"):
        CVRiskEstimator(Ridge(), loss="squared_error").fit(AMOUNT[:, None], y)


def test_a_users_loss_gets_integers_that_do_not_wrap_round():
    class Miss(Loss):
        def evaluate(self, held_out):
            return abs(held_out.y_true - held_out.y_pred)

    y, y_pred = np.uint8([1, 5, 9]), np.uint8([3, 4, 12])
    scorer = sk.make_scorer(lambda y, p: -np.mean(abs(y - p)))
    result = holdout_risk(y, y_pred, loss=Miss(), metrics={"scorer": scorer})
    assert (result.risk, result.metrics["scorer"].value) == (2, -2)


@pytest.mark.parametrize(
    "scoring",
    [
        "average_precision",
        sk.make_scorer(
            lambda y, p: sk.average_precision_score(y, p), response_method="predict_proba"
        ),
    ],
    ids=["built in", "a user's"],
)
def test_models_that_order_the_rows_alike_have_one_average_precision(scoring):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(203, 1))
    y, cv = X[:, 0] + rng.logistic(size=203) > 1, StratifiedKFold(5)
    strong, weak = (
        cross_val_interval(LogisticRegression(C=C), X, y, scoring=scoring, cv=cv, widening=1.5)
        for C in (1, 1e-5)
    )
    assert strong.risk == pytest.approx(weak.risk)
    [found] = weak.metrics.values()
    assert found.value == pytest.approx(sk.average_precision_score(y, X), abs=0.03)


def test_ranks_within_folds_keep_a_perfect_order_and_shared_ties():
    folds, loss = np.arange(200) // 20, "one_minus_average_precision"
    y = np.arange(200) % 20 < folds  # from no positive row in a fold to nine
    scores = y + np.random.default_rng(0).random(200) / 2 + 10 * folds
    assert out_of_fold_risk(y, scores, loss=loss, folds=folds).risk == 0
    votes = (y + np.random.default_rng(0).integers(3, size=200)) / 3
    assert 1 - out_of_fold_risk(y, votes, loss=loss, folds=folds).risk == pytest.approx(
        sk.average_precision_score(y, votes)
    )


def test_auc_compares_within_folds():
    X, y = classification()
    cv = KFold(10, shuffle=True, random_state=0)
    assert CVRiskEstimator(DummyClassifier(), cv=cv, loss="one_minus_roc_auc").fit(
        X, y
    ).risk_ == pytest.approx(0.5)
    for splitter in (cv, ShuffleSplit(5, test_size=0.3, random_state=0)):
        for pos_label in (0, 1):
            model = CVRiskEstimator(
                LinearSVC(), cv=splitter, metrics=["roc_auc"], pos_label=pos_label
            ).fit(X, y)
            expected = cross_val_score(LinearSVC(), X, y, cv=splitter, scoring="roc_auc").mean()
            assert model.metrics_["roc_auc"].value == pytest.approx(expected)


def test_auc_needs_both_classes_in_every_fold():
    X, y = classification()
    for cv, labels in ((LeaveOneOut(), y), (KFold(4), np.where(np.arange(120) < 30, 0, y))):
        with pytest.raises(ValueError, match="within each fold"):
            CVRiskEstimator(NeverFittedClassifier(), cv=cv, metrics=["roc_auc"]).fit(X, labels)
    rare, model = np.arange(120) < 3, CVRiskEstimator(LinearSVC(), metrics=["roc_auc"])
    with pytest.raises(ValueError, match="such as cv=3"):
        model.set_params(cv=LeaveOneOut()).fit(X, rare)
    assert "roc_auc" in model.set_params(cv=3).fit(X, rare).metrics_


@pytest.mark.parametrize("scores", [np.arange(10), -np.arange(10), np.zeros(10), np.arange(10) % 7])
def test_auc_of_ten_rows_stays_in_range(scores):
    y = np.arange(10) >= 5
    result = out_of_fold_risk(y, scores, loss="one_minus_roc_auc", folds=np.arange(10) % 2)
    assert (
        0
        <= result.widened_risk_interval.low
        <= result.risk
        <= result.widened_risk_interval.high
        <= 1
    )
    assert result.risk_interval.width > 0.2


def test_cost_matrix():
    y_true, y_pred = ["ok", "ok", "fraud", "fraud"], ["ok", "fraud", "ok", "ok"]
    frame = pd.DataFrame({"fraud": [1, 0], "ok": [0, 10]}, index=["ok", "fraud"])
    for loss in (
        CostMatrix([[0, 10], [1, 0]]),
        CostMatrix([[0, 1], [10, 0]], labels=["ok", "fraud"]),
        CostMatrix(frame),
    ):
        result = holdout_risk(y_true, y_pred, loss=loss)
        assert (result.risk, result.baseline.constant, result.baseline.risk) == (
            21 / 4,
            "fraud",
            0.5,
        )
    with pytest.raises(ValueError, match="a row and a column"):
        holdout_risk(y_true, y_pred, loss=CostMatrix(np.eye(3)))
    with pytest.raises(ValueError, match="'other' has no cost"):
        holdout_risk(y_true, ["other"] * 4, loss=CostMatrix(np.eye(2)))


def test_users_own_losses():
    class Overshoot(Loss):
        bounds = (0, np.inf)

        def evaluate(self, held_out):
            return np.maximum(held_out.y_pred - held_out.y_true, 0)

    assert holdout_risk([1, 2], [4, 0], loss=Overshoot()).risk == 1.5
    assert holdout_risk([1, 2], [4, 0], loss=Pinball(0.9)).risk == pytest.approx(
        (0.1 * 3 + 0.9 * 2) / 2
    )
    loss = FunctionLoss(lambda y, p: (y - p[:, 1]) ** 2, response="predict_proba")
    model = CVRiskEstimator(LogisticRegression(), loss=loss, metrics=["brier"]).fit(
        *classification()
    )
    assert model.risk_ == pytest.approx(model.metrics_["brier"].value)
    wrong = holdout_risk(*DATA["two labels"], loss=np.not_equal, interval="wilson")
    assert tuple(wrong.risk_interval) == pytest.approx(
        tuple(holdout_risk(*DATA["two labels"], loss="zero_one", interval="wilson").risk_interval)
    )


@pytest.mark.parametrize("cv", [KFold(5), LeaveOneOut(), TimeSeriesSplit(3)], ids=str)
@pytest.mark.parametrize(
    ("loss", "strategy"), [("squared_error", "mean"), ("absolute_error", "median")]
)
def test_baseline_of_numbers_equals_a_dummy(cv, loss, strategy):
    X, y = regression(41)
    dummy = CVRiskEstimator(DummyRegressor(strategy=strategy), cv=cv, loss=loss).fit(X, y)
    assert CVRiskEstimator(Ridge(), cv=cv, loss=loss).fit(
        X, y
    ).result_.baseline.risk == pytest.approx(dummy.risk_)


@pytest.mark.parametrize("loss", ["zero_one", "log_loss", "brier", "one_minus_balanced_accuracy"])
def test_baseline_of_classes_equals_a_dummy(loss):
    X, y = regression(300)
    y, weights, cv = y > 0.5, np.linspace(1, 2, 300), StratifiedKFold(5)
    model, dummy = (
        CVRiskEstimator(m, cv=cv, loss=loss).fit(X, y, sample_weight=weights).result_
        for m in (LogisticRegression(), DummyClassifier())
    )
    assert model.baseline.risk == pytest.approx(dummy.risk)
    sign = -1 if loss.startswith("one_minus") else 1
    assert model.baseline.difference.value == pytest.approx(sign * (model.risk - dummy.risk))
    assert model.baseline.beaten
    assert not dummy.baseline.beaten


def test_the_baseline_of_balanced_classes_is_not_always_wrong_under_leave_one_out():
    assert (
        CVRiskEstimator(DummyClassifier(), cv=LeaveOneOut())
        .fit(*classification(40))
        .result_.baseline.risk
        == 0.5
    )


def test_a_loss_is_not_clipped_to_a_range_that_it_breaks():
    with pytest.raises(ValueError, match="outside its bounds"):
        holdout_risk([1, 9], [5, 5], loss=FunctionLoss(lambda a, b: abs(a - b), bounds=(0, 1)))


class RelativeError(Loss):
    def evaluate(self, held_out):
        errors = np.abs(held_out.y_true - held_out.y_pred)
        total = held_out.weights @ held_out.y_true
        ratio = held_out.weights @ errors / total
        return ratio + (errors - ratio * held_out.y_true) / total


def test_a_subclass_that_is_no_mean_of_rows_is_scored_anew_in_each_fold():
    X, y = regression(100)
    y = np.exp(y / y.std())
    result = cross_val_interval(Ridge(), X, y, scoring={"it": RelativeError()}, cv=KFold(5))
    scorer = sk.make_scorer(lambda y, y_pred: np.abs(y - y_pred).sum() / y.sum())
    expected = cross_val_score(Ridge(), X, y, scoring=scorer, cv=KFold(5))
    assert result.folds["test_it"] == pytest.approx(expected)
