"""ROC, calibration and net-benefit curves, with their bands."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from statsmodels.stats.proportion import proportion_confint

from sklearn_cvrisk import cross_val_interval, holdout_risk, out_of_fold_risk
from sklearn_cvrisk.losses import NetBenefit
from sklearn_cvrisk.plots import (
    CalibrationBandDisplay,
    NetBenefitDisplay,
    PrecisionRecallBandDisplay,
    RocBandDisplay,
)

N, RNG = 600, np.random.default_rng(0)
X = RNG.standard_normal((N, 3))
P = 1 / (1 + np.exp(0.5 - X.sum(axis=1)))
Y = (RNG.random(N) < P).astype(int)
CURVES = {
    RocBandDisplay: "tpr",
    PrecisionRecallBandDisplay: "precision",
    CalibrationBandDisplay: "prob_true",
    NetBenefitDisplay: "net_benefit",
}
every_display = pytest.mark.parametrize("display", CURVES)


def draw(display, result, **more):
    return display.from_result(result, Figure().subplots(), **more)


def holdout(y=Y, p=P, **more):
    return holdout_risk(y, p, loss="brier", store_predictions=True, **more)


@pytest.fixture(scope="module")
def result():
    return cross_val_interval(LogisticRegression(), X, Y, cv=5)


@pytest.mark.parametrize("weights", [None, RNG.uniform(0, 2, N) * (np.arange(N) % 9 > 0)])
@pytest.mark.parametrize("scores", [P, P.round(1)], ids=["distinct", "tied"])
@pytest.mark.parametrize("pos_label", [0, 1])
def test_roc_follows_scikit_learn(weights, scores, pos_label):
    y = Y if pos_label else 1 - Y
    found = draw(RocBandDisplay, holdout(y, scores, sample_weight=weights, pos_label=pos_label))
    fpr, tpr, _ = sk.roc_curve(Y, scores, sample_weight=weights)
    assert found.tpr == pytest.approx(np.interp(found.fpr, fpr, tpr))


def test_roc_error_includes_the_thresholds():
    # With scores N(0, 1) and N(1, 1), at a rate of 1/2 the curve is 0.841 and its slope exp(-1/2).
    y = np.arange(20_000) % 2
    found = draw(
        RocBandDisplay, holdout(y, 1 / (1 + np.exp(-y - RNG.standard_normal(len(y))))), fpr=[0.5]
    )
    error = np.sqrt((0.841 * 0.159 + np.exp(-1) / 4) / 10_000)
    assert found.high - found.low == pytest.approx(2 * 1.96 * error, rel=0.07)


def test_roc_ranks_within_folds_without_the_bias_of_steps():
    folds, y = np.arange(20_000) // 50, np.arange(20_000) % 2
    scores = RNG.standard_normal(len(y)) + 10 * folds

    def curve(scores):
        given = out_of_fold_risk(
            y, scores, loss="one_minus_roc_auc", folds=folds, store_predictions=True
        )
        return draw(RocBandDisplay, given, fpr=[0.04, 0.2]).tpr

    assert curve(scores) == pytest.approx([0.04, 0.2], abs=0.01)
    assert curve(scores + 9 * y).min() == 1


def test_calibration_follows_scikit_learn_and_wilson():
    found = draw(CalibrationBandDisplay, holdout(interval="auto"))
    observed, predicted = calibration_curve(Y, P, n_bins=10, strategy="quantile")
    assert found.prob_true == pytest.approx(observed) and found.prob_pred == pytest.approx(
        predicted
    )
    assert found.counts.tolist() == [60] * 10
    low, high = proportion_confint(60 * observed, 60, method="wilson")
    few = np.minimum(observed, 1 - observed) < 0.45
    assert found.low[few] == pytest.approx(low[few]) and found.high[few] == pytest.approx(high[few])


def test_tied_probabilities_make_fewer_bins():
    found = draw(CalibrationBandDisplay, holdout(p=np.where(P > 0.3, 0.7, 0.1)))
    assert found.prob_pred == pytest.approx([0.1, 0.7])
    assert len(draw(CalibrationBandDisplay, holdout(p=np.full(N, 0.4))).prob_true) == 1


def test_net_benefit_is_that_of_the_metric(result):
    found = draw(NetBenefitDisplay, result, thresholds=[0.3, 0.1])
    metric = result.reevaluate(metrics=[NetBenefit(0.3)]).metrics["net_benefit_0.3"]
    assert (found.low[1], found.high[1]) == tuple(metric.widened_interval)
    table = pd.DataFrame(result.predictions)
    treated = table.y_true[table.y_proba >= 0.1]
    assert found.net_benefit[0] == pytest.approx((treated.sum() - (1 - treated).sum() / 9) / N)
    assert found.treat_all[0] == pytest.approx(Y.mean() - (1 - Y.mean()) / 9)


@every_display
def test_bands_are_widened_and_named_pointwise(display, result):
    tree = cross_val_interval(DecisionTreeClassifier(max_depth=2), X, Y, widening="halves", cv=5)
    grouped = cross_val_interval(LogisticRegression(), X, Y, groups=np.arange(N) // 20, cv=3)
    for each in (result, tree, grouped, result.by(X[:, 0] > 1)[True]):
        found, plain = draw(display, each), draw(display, each.reevaluate(widening=1))
        values = getattr(found, CURVES[display])
        assert (found.low <= plain.low).all() and (plain.high <= found.high).all()
        assert (plain.low <= values).all() and (values <= plain.high).all()
        assert (found.high - found.low).sum() > 1.04 * (plain.high - plain.low).sum()
        assert found.line_.get_ydata() == pytest.approx(values)
    assert "pointwise widened 95% band" in found.ax_.get_legend_handles_labels()[1]
    assert "pointwise 95% band" in draw(display, holdout()).ax_.get_legend_handles_labels()[1]


@every_display
def test_a_subgroups_curve_is_of_its_rows(display):
    found, alone = (
        draw(display, each)
        for each in (holdout().by(X[:, 1] > 0)[True], holdout(Y[X[:, 1] > 0], P[X[:, 1] > 0]))
    )
    assert found.low == pytest.approx(alone.low) and found.high == pytest.approx(alone.high)


@every_display
def test_refusals(display):
    for result, message in (
        (holdout_risk(Y, P, loss="brier", store_predictions=False), "store_predictions=True"),
        (cross_val_interval(Ridge(), X, P), "of numbers"),
        (cross_val_interval(LogisticRegression(), X, np.arange(N) % 3, cv=3), "3 classes"),
        (holdout_risk(Y, Y, loss="zero_one", store_predictions=True), "y_pred held none"),
    ):
        with pytest.raises(ValueError, match=message):
            draw(display, result)


def test_only_a_roc_curve_does_without_probabilities():
    margins = cross_val_interval(LinearSVC(), X, Y, cv=3)
    assert draw(RocBandDisplay, margins, fpr=[0.5]).low > 0.7
    with pytest.raises(ValueError, match="gave no predict_proba"):
        draw(CalibrationBandDisplay, margins)
    with pytest.raises(ValueError, match="strictly between 0 and 1"):
        draw(RocBandDisplay, margins, fpr=[0, 0.5])


@pytest.mark.parametrize("weights", [None, RNG.uniform(0, 2, N)])
@pytest.mark.parametrize("scores", [P, P.round(1)], ids=["distinct", "tied"])
def test_precision_follows_scikit_learn(weights, scores):
    precision, recall, _ = sk.precision_recall_curve(Y, scores, sample_weight=weights)
    # Where several thresholds give one recall, the first is the lowest.
    recalls, first = np.unique(recall[(recall > 0) & (recall < 1)], return_index=True)
    found = draw(
        PrecisionRecallBandDisplay, holdout(p=scores, sample_weight=weights), recall=recalls
    )
    assert found.precision == pytest.approx(precision[(recall > 0) & (recall < 1)][first])
    assert found.prevalence == pytest.approx(np.average(Y, weights=weights))


def test_the_error_of_precision_is_that_of_repeated_samples():
    rng = np.random.default_rng(1)

    def sample():
        y = rng.random(20_000) < 0.3
        return y, y + rng.standard_normal(len(y))

    precisions = [y[s >= np.quantile(s[y], 0.2)].mean() for y, s in (sample() for _ in range(400))]
    y, scores = sample()
    found = draw(PrecisionRecallBandDisplay, holdout(y, 1 / (1 + np.exp(-scores))), recall=[0.8])
    assert found.high - found.low == pytest.approx(2 * 1.96 * np.std(precisions), rel=0.12)


@every_display
def test_results_on_one_axis_have_their_own_names_and_colours(display, result):
    ax = Figure().subplots()
    drawn = [
        display.from_result(result, ax, name="$old$"),
        display.from_result(holdout(), ax),
        display.from_result(result, ax, name="new", c="red", ls=":"),
        display.from_result(result, ax, curve_kwargs={"color": "black"}),
    ]
    colors = [each.line_.get_color() for each in drawn]
    assert len(set(colors)) == 4 and colors[2:] == ["red", "black"]
    assert drawn[2].line_.get_linestyle() == ":"
    assert tuple(drawn[2].band_.get_facecolor()[0][:3]) == (1, 0, 0)
    legend = [text.get_text() for text in ax.get_legend().texts]
    assert {"$old$", "model 2", "new"} < set(legend) and len(set(legend)) == len(legend)
