"""The panels of a page, and the plots of intervals and of losses."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.model_selection import RepeatedKFold

from sklearn_cvrisk import (
    CVRiskEstimator,
    coverage_study,
    cross_val_interval,
    holdout_risk,
    rank_models,
)
from sklearn_cvrisk._reading.accessors import estimate_of
from sklearn_cvrisk.plots import CoverageDisplay, IntervalDisplay, LossDisplay, SearchDisplay
from sklearn_cvrisk.plots._forests import draw_panel
from tests.data import classification, plain_loop, regression


@pytest.fixture
def ax():
    return Figure(figsize=(4, 3), layout="constrained").add_subplot()


def texts(labels):
    return [label.get_text() for label in labels]


def test_a_panel_draws_the_measure_itself_with_its_baseline(ax):
    X, y = classification()
    result = holdout_risk(y, (X[:, 0] > 0).astype(int), loss="one_minus_accuracy")
    draw_panel(ax, {"": estimate_of(result)})
    ax.figure.draw_without_rendering()
    low, high = result.widened_risk_interval
    assert ax.collections[0].get_segments()[0][:, 0] == pytest.approx([1 - high, 1 - low])
    dots = {line.get_marker(): line.get_xdata()[0] for line in ax.lines}
    assert (dots["o"], dots["D"]) == pytest.approx((np.mean(y == (X[:, 0] > 0)), 0.5))
    assert "60%" in texts(ax.get_xticklabels())


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3, 1e5])
def test_long_names_and_numbers_stay_apart_and_on_the_figure(ax, scale):
    X, y = regression()
    found = estimate_of(holdout_risk(scale * y, scale * X[:, 0], loss="squared_error"))
    draw_panel(ax, {"a very long name " * 5 + end: found for end in "12"})
    ax.figure.draw_without_rendering()
    low, high = ax.get_xlim()
    ticks = [label for label in ax.get_xticklabels() if low <= label.get_position()[0] <= high]
    boxes = [label.get_window_extent() for label in ticks]
    assert all(a.x1 < b.x0 for a, b in pairwise(boxes)) and len(boxes) > 1
    assert [label[-1] for label in texts(ax.get_yticklabels())] == ["1", "2"]
    assert ax.get_position().width > 0.35


def test_one_measure_under_two_keys_is_drawn_once(ax):
    result = cross_val_interval(
        LogisticRegression(), *classification(), scoring=["neg_log_loss", "roc_auc"]
    )
    IntervalDisplay.from_results(result, ax=ax)
    assert texts(ax.get_yticklabels()) == ["negative log loss", "ROC AUC"]


def test_an_error_rate_is_drawn_by_class(ax):
    X, codes = classification(classes=3)
    y, weights = np.array(["$a$", "b", "c"])[codes], np.arange(120) % 4
    y_pred = np.where(X[:, 0] > 0, "c", "$a$")
    LossDisplay.from_result(holdout_risk(y, y_pred, loss="zero_one", sample_weight=weights), ax=ax)
    recalls = recall_score(y, y_pred, average=None, sample_weight=weights)
    assert [bar.get_width() for bar in ax.containers[0]] == pytest.approx(1 - recalls)
    labels, sizes = np.unique(y[weights > 0], return_counts=True)
    expected = [f"{label} (n = {size})" for label, size in zip(labels, sizes, strict=True)]
    assert texts(ax.get_yticklabels()) == expected


def test_errors_by_class_average_a_rows_repeats():
    X, y = classification(60)
    cv = RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
    splits, model = list(cv.split(X)), LogisticRegression()
    wrong = np.mean([plain_loop(model, X, y, splits[i : i + 3]) != y for i in (0, 3)], axis=0)
    found = CVRiskEstimator(model, cv=cv).fit(X, y).result_.context.errors_by_class
    assert found == {str(c): (30, pytest.approx(wrong[y == c].mean())) for c in (0, 1)}


@pytest.mark.parametrize(("loss", "is_influence"), [("absolute_error", False), ("rmse", True)])
def test_influence_is_not_passed_off_as_loss(ax, loss, is_influence):
    X, y = regression()
    display = LossDisplay.from_result(holdout_risk(y, X[:, 0], loss=loss), ax=ax)
    assert display.is_influence == is_influence == ("influence" in ax.get_xlabel())
    assert ("loss of a row" in ax.get_xlabel()) != is_influence
    if not is_influence:
        assert display.losses == pytest.approx(abs(y - X[:, 0]))


def test_labels_that_differ_only_in_the_middle_stay_distinct(ax):
    X, y = regression()
    found = estimate_of(holdout_risk(y, X[:, 0], loss="absolute_error"))
    labels = [f"class_weight=balanced, max_depth={depth}, min_samples_leaf=50" for depth in (2, 4)]
    draw_panel(ax, dict.fromkeys(labels, found))
    assert [text.strip(", ") for text in texts(ax.get_yticklabels())] == ["2", "4"]


@pytest.mark.parametrize("metrics", [["r2"], ["r2", "squared_error"]], ids=["one panel", "two"])
def test_a_second_result_goes_below_the_first_in_its_own_colour(ax, metrics):
    X, y = regression()
    for name, column in ("old", 0), ("new", 1):
        result = holdout_risk(y, X[:, column], loss="squared_error", metrics=["r2"])
        IntervalDisplay.from_results(result, metrics=metrics, ax=ax, name=name, markersize=9)
    panel = (ax.child_axes or [ax])[0]
    assert texts(panel.get_yticklabels()) == ["old: R²", "new: R²"]
    dots = [line for line in panel.lines if line.get_marker() == "o"]
    assert [(dot.get_ydata()[0], dot.get_markersize()) for dot in dots] == [(0, 9), (1, 9)]
    assert dots[0].get_color() != dots[1].get_color()


def test_losses_rankings_and_studies_share_an_axis():
    X, y = classification()
    results = {c: holdout_risk(y, 1 * (X[:, c] > 0), loss="zero_one") for c in (0, 1)}
    study = coverage_study(LogisticRegression(), X, y, n_samples=50, n_draws=2)
    for draw, source in (
        (LossDisplay.from_result, results[0]),
        (SearchDisplay.from_report, rank_models(results)),
        (CoverageDisplay.from_study, study),
    ):
        ax = Figure().add_subplot()
        draw(source, ax=ax, name="a")
        draw(source, ax=ax, name="b", color="red")
        names = [label[0] for label in texts(ax.get_yticklabels())]
        assert names == sorted("ab" * (len(names) // 2)) and names
        legend = texts(ax.get_legend().texts)
        assert len(set(legend)) == len(legend)


def test_an_end_without_a_limit_is_an_arrow(ax):
    X, y = regression()
    found = estimate_of(holdout_risk(y, X[:, 0], loss="squared_error"))
    found = replace(found, interval=replace(found.plain_interval, low=0, high=np.inf))
    draw_panel(ax, {"": found})
    [arrow] = [line.get_xdata()[0] for line in ax.lines if line.get_marker() == ">"]
    assert found.value < arrow < ax.get_xlim()[1] < 10 * found.value


def test_axes_that_show_one_measure_refuse_another(ax):
    X, y = classification()
    by_accuracy, by_auc = (
        rank_models({"one": cross_val_interval(LogisticRegression(), X, y, scoring=scoring)})
        for scoring in ("accuracy", "roc_auc")
    )
    SearchDisplay.from_report(by_accuracy, ax=ax)
    SearchDisplay.from_report(by_accuracy, ax=ax, name="again")
    with pytest.raises(ValueError, match="show the accuracy, and this result has the ROC AUC"):
        SearchDisplay.from_report(by_auc, ax=ax)
    assert len(ax.get_yticklabels()) == 2
