"""What a comparison concludes: p-values, non-inferiority, and results on different rows."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LogisticRegression, Ridge
from statsmodels.stats.proportion import confint_proportions_2indep

from sklearn_cvrisk import (
    CVRiskEstimator,
    compare,
    cross_val_interval,
    holdout_risk,
    out_of_fold_risk,
    rank_models,
)
from sklearn_cvrisk.intervals import Bootstrap
from tests.data import classification, regression
from tests.formulas.test_choosing import rivals

X, Y = regression(200)


def absolute(losses, measure=holdout_risk, **options):
    return measure(0 * losses, losses, loss="absolute_error", **options)


def errors(n_errors, n_rows, start=0, **options):
    y = np.arange(n_rows) % 2
    wrong = np.roll(np.arange(n_rows) < n_errors, start)
    return holdout_risk(y, np.where(wrong, 1 - y, y), loss="zero_one", **options)


def words(result):
    return " ".join(result.summary(details=True).split())


@given(st.floats(-8, 8), st.sampled_from([0.5, 0.95, 0.999]))
def test_the_p_value_of_a_holdout_is_the_paired_t_test(statistic, level):
    a, b = rivals([statistic]).T
    found = compare(absolute(a, confidence_level=level), absolute(b, confidence_level=level))
    assert found.p_value == pytest.approx(stats.ttest_rel(a, b).pvalue, rel=1e-4)


def test_a_factor_divides_the_statistic():
    a, b = (absolute(each, out_of_fold_risk) for each in rivals([3]).T)
    assert compare(a, b, margin=1).p_value == pytest.approx(2 * stats.t.sf(3 / 1.5, 79))


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize(
    "settings",
    [
        *({"widening": w} for w in ("auto", "measured", "nested_cv", "corrected_t")),
        {"widening": "conservative_z"},
        *({"interval": i} for i in ("normal", "skew", "hac", Bootstrap(200))),
    ],
)
def test_the_p_value_is_where_the_widened_interval_reaches_zero(settings, paired):
    alpha, data = (60, (X, Y)) if paired else (150, regression(200, seed=1))
    pair = [
        CVRiskEstimator(Ridge(1), **settings).fit(X, Y).result_,
        CVRiskEstimator(Ridge(alpha), **settings).fit(*data).result_,
    ]
    found = compare(*pair, paired=paired)
    assert (found.p_value < 0.05) == (0 not in found.widened_interval)
    assert 1e-9 < found.p_value < 0.9
    for share in (0.99, 1.01):
        level = 1 - share * found.p_value
        again = compare(*(r.reevaluate(confidence_level=level) for r in pair), paired=paired)
        assert (0 in again.widened_interval) == (again.p_value >= 1 - level)
        if again.plain_interval.method != "bootstrap":  # whose ends stop moving
            assert (0 in again.widened_interval) == (share < 1)


@given(st.integers(0, 30), st.integers(0, 30), st.booleans())
def test_p_values_of_error_rates_agree_with_their_intervals(first, second, paired):
    a, b = errors(first, 60), errors(second, 60, start=7)
    found = compare(a, b, paired=paired)
    assert (found.p_value < 0.05) == (0 not in found.widened_interval)
    assert found.p_value == pytest.approx(compare(b, a, paired=paired).p_value, rel=1e-3, abs=1e-14)


def test_the_ends_of_the_scale():
    a, b = rivals([50]).T
    assert compare(absolute(a), absolute(a)).p_value == 1
    assert compare(absolute(a), absolute(b)).p_value == 1e-15
    resampled = (absolute(each, interval=Bootstrap(199)) for each in (a, b))
    assert compare(*resampled).p_value == 2 / 200


def test_a_p_value_is_not_rounded_across_the_level():
    a, b = rivals([stats.t.isf(0.04996 / 2, 79)]).T
    assert "p = 0.04996" in compare(absolute(a), absolute(b)).summary()


@pytest.mark.parametrize("metric", [None, "accuracy"])
@pytest.mark.parametrize(
    ("margin", "expected"),
    [
        (0, ("undecided", False, False)),
        (0.01, ("undecided", True, False)),
        (0.03, ("equivalent", True, True)),
    ],
)
def test_not_worse(metric, margin, expected):
    a, b = errors(100, 2000, metrics=["accuracy"]), errors(116, 2000, 50, metrics=["accuracy"])
    assert tuple(compare(a, b).interval) == pytest.approx((-0.0026, 0.0186), abs=1e-4)
    found = compare(a, b, metric=metric, margin=margin, names=("new", "old"))
    assert (found.verdict, found.a_not_worse, found.b_not_worse) == expected
    back = compare(b, a, metric=metric, margin=margin)
    assert (back.verdict, back.b_not_worse, back.a_not_worse) == expected
    assert ("new is not worse than old" in words(found)) == (margin == 0.01)


def test_unpaired_error_rates_give_newcombes_interval():
    for counts in [(12, 100, 30, 400), (0, 60, 9, 80)]:
        a, b = errors(*counts[:2], interval="wilson"), errors(*counts[2:], interval="wilson")
        found = compare(a, b, paired=False)
        expected = confint_proportions_2indep(*counts, method="newcomb")
        assert tuple(found.widened_interval) == pytest.approx(expected)
        assert (found.n_samples, found.widening) == (counts[1] + counts[3], None)


def test_unpaired_means_are_close_to_welchs_test():
    rng = np.random.default_rng(0)
    a, b = rng.gamma(9, size=300), 1.04 * rng.gamma(9, size=900)
    found, welch = (
        compare(absolute(a, interval="student"), absolute(b, interval="student"), paired=False),
        stats.ttest_ind(a, b, equal_var=False),
    )
    assert tuple(found.plain_interval) == pytest.approx(welch.confidence_interval(), abs=1e-3)
    assert found.p_value == pytest.approx(welch.pvalue, rel=0.03)
    with pytest.raises(ValueError, match="paired=False"):
        compare(absolute(a), absolute(b))


def test_a_cross_validation_against_a_holdout_adds_the_allowance_in_full():
    before = CVRiskEstimator(Ridge(20), widening="auto").fit(X[:80], Y[:80])
    a, b = before.result_, holdout_risk(Y[80:], before.predict(X[80:]), loss="squared_error")
    gain, (below, above) = a.widening.allowance, np.abs(np.array([*b.widened_interval]) - b.risk)
    assert gain > 0.01
    low, high = a.widened_interval
    expected = (
        a.risk - b.risk - gain - math.hypot(a.risk - low - gain, above),
        a.risk - b.risk + math.hypot(high - a.risk, below),
    )
    found = compare(a, b, paired=False)
    assert tuple(found.widened_interval) == pytest.approx(expected)
    assert tuple(compare(b, a, paired=False).widened_interval) == pytest.approx(
        (-expected[1], -expected[0])
    )
    assert "not paired" in words(found)
    assert "not paired" in found.to_html()


def test_unpaired_results_need_the_same_measure():
    def weighted(cost, rows):
        return holdout_risk(
            Y[rows], X[rows, 0], loss=lambda a, b: cost * abs(a - b), store_predictions=True
        )

    early, late = slice(100), slice(100, None)
    misses = np.abs(Y - X[:, 0])
    found = compare(weighted(1, early), weighted(1, late), paired=False)
    assert found.difference == pytest.approx(misses[early].mean() - misses[late].mean())
    recalls = (
        holdout_risk(y, y[::-1], loss="one_minus_recall") for y in ([0, 1, 1, 1], [0, 2, 2, 2, 0])
    )
    unstored = errors(3, 20, store_predictions=False), absolute(Y**2, store_predictions=False)
    for pair in [(weighted(1, early), weighted(5, late)), unstored, recalls]:
        with pytest.raises(ValueError, match="losses differ"):
            compare(*pair, paired=False)
    with pytest.raises(ValueError, match="confidence levels"):
        compare(errors(3, 20), errors(3, 30, confidence_level=0.9), paired=False)


@pytest.mark.parametrize("paired", [True, False])
def test_a_measure_with_no_direction_is_undecided(paired):
    a, b = (
        CVRiskEstimator(LogisticRegression(C=C), metrics=["calibration_slope"]).fit(
            *classification(400, seed=seed)
        )
        for C, seed in ((1, 0), (0.005, 0 if paired else 1))
    )
    found = compare(a, b, metric="calibration_slope", margin=100, paired=paired)
    assert (found.verdict, found.p_value < 0.05) == ("undecided", True)
    assert found.higher_is_better is found.a_not_worse is found.b_not_worse is None
    assert "lower is better" not in words(found)


def test_names():
    found = compare(errors(3, 200), errors(40, 200), names=["<i>new</i>", "old"])
    again = pickle.loads(pickle.dumps(found))
    assert again.summary().startswith("<i>new</i> is better.")
    assert (again.verdict, again.p_value) == ("a_better", found.p_value)
    assert "<i>new" not in found.to_html()
    assert list(found.to_frame().index) == ["<i>new</i>", "old", "<i>new</i> - old"]
    with pytest.raises(ValueError, match="'new' and 'old'"):
        compare(errors(3, 200), errors(3, 100), names=("new", "old"))


@pytest.mark.parametrize(
    "options",
    [{"names": "ab"}, {"names": ("a", "a")}, {"names": ["a"]}, {"names": None}, {"paired": "no"}],
)
def test_bad_options(options):
    with pytest.raises((TypeError, ValueError), match=f"{next(iter(options))} must"):
        compare(errors(3, 20), errors(4, 20), **options)


def test_two_subgroups_are_compared_unpaired():
    noisy = np.arange(200) % 2 == 0
    y = np.where(noisy, 3 * Y - 2 * X[:, :2].sum(axis=1), Y)
    parts = cross_val_interval(Ridge(), X, y, scoring="neg_mean_absolute_error").by(noisy)
    a, b = parts[True], parts[False]
    found = compare(a, b, paired=False, names=("noisy", "quiet"))
    assert (found.verdict, found.n_samples) == ("b_better", 200)
    assert found.difference == pytest.approx(b.risk - a.risk)
    assert found.widened_interval.width >= math.hypot(a.risk_interval.width, b.risk_interval.width)
    for refused in (lambda: compare(a, b), lambda: rank_models(parts)):
        with pytest.raises(ValueError, match=r"rows differ.*paired=False"):
            refused()


def test_one_subgroup_under_two_models_is_paired():
    first = np.arange(200) < 80
    results = [
        cross_val_interval(Ridge(a), X, Y, scoring="neg_mean_absolute_error") for a in (1, 500)
    ]
    parts = {index: result.by(first)[True] for index, result in enumerate(results)}
    misses = [np.abs(result.predictions["y_pred"] - Y)[first] for result in results]
    found = compare(parts[1], parts[0])
    assert found.p_value >= stats.ttest_rel(*misses).pvalue
    assert tuple(found.plain_interval) == pytest.approx(
        stats.ttest_rel(*misses).confidence_interval()
    )
    assert rank_models(parts).differences[1].widened_interval == found.widened_interval
