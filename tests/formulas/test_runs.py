"""The mean of several runs, against Satterthwaite's rule written out."""

import numpy as np
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import KFold
from sklearn.tree import ExtraTreeRegressor

from sklearn_cvrisk import (
    compare,
    cross_val_interval,
    holdout_risk,
    mean_interval,
    out_of_fold_risk,
    pool_runs,
    rank_models,
)
from tests.formulas.plain import around, close

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_cvrisk.CVRiskWarning")

N = 200
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 3))
Y = X[:, 0] + RNG.normal(size=N)


def predictions(n_runs, seed):
    """Each run is off by a constant of its own, and by noise."""
    rng = np.random.default_rng(seed)
    return X[:, 0] + rng.normal(0, 0.5, (n_runs, 1)) + rng.normal(0, 0.3, (n_runs, N))


def pooled(runs, entry=holdout_risk, **options):
    options |= {"loss": "absolute_error", "interval": "student", "store_predictions": True}
    return pool_runs([entry(Y, run, **options) for run in runs])


def of_rows(values, factor=1.0):
    return (factor * stats.sem(values)) ** 2, len(values) - 1


def of_runs(losses):
    return losses.mean(axis=1).var(ddof=1) / len(losses), len(losses) - 1


def satterthwaite(*parts):
    """Return the standard error and its degrees of freedom."""
    total = sum(variance for variance, _ in parts)
    return np.sqrt(total), total**2 / sum(variance**2 / freedom for variance, freedom in parts)


def arm(*parts, level=0.95):
    error, freedom = satterthwaite(*parts)
    return stats.t.ppf((1 + level) / 2, freedom) * error


A, B = predictions(3, 1), predictions(5, 2)
LOSS_A, LOSS_B = np.abs(A - Y), np.abs(B - Y)


def test_a_test_set_at_two_levels():
    result, parts = pooled(A), (of_rows(LOSS_A.mean(axis=0)), of_runs(LOSS_A))
    assert result.standard_error == close(satterthwaite(*parts)[0])
    assert tuple(result.interval) == close(around(LOSS_A.mean(), arm(*parts)))
    lower = result.reevaluate(confidence_level=0.8)
    assert tuple(lower.interval) == close(around(LOSS_A.mean(), arm(*parts, level=0.8)))


@pytest.mark.parametrize("fold_seeds", [(0, 0, 0), (0, 1, 2)], ids=str)
def test_a_fixed_factor_widens_only_the_part_of_the_rows(fold_seeds):
    folds = [np.random.default_rng(seed).permutation(N) % 5 for seed in fold_seeds]
    result = pool_runs(
        out_of_fold_risk(Y, run, loss="absolute_error", folds=own, interval="student")
        for run, own in zip(A, folds, strict=True)
    )
    expected = arm(of_rows(LOSS_A.mean(axis=0), 1.5), of_runs(LOSS_A))
    assert tuple(result.interval) == close(around(LOSS_A.mean(), expected))


def test_a_difference_has_the_terms_of_both_sides_and_so_has_a_ranking():
    changes = LOSS_A.mean(axis=0) - LOSS_B.mean(axis=0)
    parts = of_rows(changes), of_runs(LOSS_A), of_runs(LOSS_B)
    found = compare(pooled(A), pooled(B))
    assert tuple(found.interval) == close(around(changes.mean(), arm(*parts)))
    error, freedom = satterthwaite(*parts)
    assert found.p_value == pytest.approx(2 * stats.t.sf(abs(changes.mean()) / error, freedom))
    (difference,) = rank_models({"a": pooled(A), "b": pooled(B)}).differences.values()
    assert tuple(difference.interval) == close(around(abs(changes.mean()), arm(*parts)))


def test_a_single_model_and_a_baseline_add_no_term():
    changes = LOSS_A.mean(axis=0) - LOSS_B[0]
    expected = close(around(changes.mean(), arm(of_rows(changes), of_runs(LOSS_A))))
    single = holdout_risk(Y, B[0], loss="absolute_error", interval="student")
    assert tuple(compare(pooled(A), single).interval) == expected
    assert tuple(pooled(A).reevaluate(baseline=B[0]).baseline.difference.interval) == expected


def test_a_subgroup_and_a_later_metric_have_their_own_variance_between_runs():
    chosen = X[:, 1] > 0
    subgroup = pooled(A).by(chosen)[True]
    later = subgroup.reevaluate(metrics=["squared_error"])["squared_error"]
    for found, losses in ((subgroup, LOSS_A[:, chosen]), (later, LOSS_A[:, chosen] ** 2)):
        expected = arm(of_rows(losses.mean(axis=0)), of_runs(losses))
        assert tuple(found.interval) == close(around(losses.mean(), expected))


def test_rows_without_variance_leave_the_t_interval_of_the_runs():
    figures = [1.0, 2.0, 4.0]
    result = pool_runs(mean_interval(np.full(N, figure)) for figure in figures)
    assert tuple(result.interval) == close(
        tuple(stats.ttest_1samp(figures, 0).confidence_interval())
    )


def test_averaged_passes_are_no_longer_binomial():
    passes = np.random.default_rng(3).random((3, N)) < [[0.5], [0.6], [0.7]]
    result = pool_runs(map(mean_interval, passes))
    expected = arm(of_rows(passes.mean(axis=0)), of_runs(passes))
    assert tuple(result.interval) == close(around(passes.mean(), expected))


def test_runs_that_pass_everything_are_bounded_by_the_count_of_rows():
    result = pool_runs(mean_interval([True] * N) for _ in range(3))
    assert tuple(result.interval) == close(
        tuple(stats.binomtest(N, N).proportion_ci(method="wilson"))
    )


def trees(fold_seeds):
    return [
        cross_val_interval(
            ExtraTreeRegressor(random_state=seed),
            X,
            Y,
            scoring="neg_mean_absolute_error",
            cv=KFold(5, shuffle=True, random_state=fold_seed),
        )
        for seed, fold_seed in enumerate(fold_seeds)
    ]


def test_runs_on_other_folds_take_the_mean_of_their_own_widenings():
    runs = trees([0, 1, 2])
    found = pool_runs(runs).widening
    assert found.factor**2 == close(np.mean([run.widening.factor**2 for run in runs]))
    shares = [run.widening.allowance / run.risk for run in runs]
    assert found.allowance == close(np.mean(shares) * np.mean([run.risk for run in runs]))


class BySize(RegressorMixin, BaseEstimator):
    """Predicts one column as a fold model, and another as a half model."""

    def __init__(self, seed=0):
        self.seed = seed

    def fit(self, X, y):
        self.column_ = self.seed + (3 if len(X) <= N / 2 else 0)
        return self

    def predict(self, X):
        return X[:, self.column_]


def test_runs_on_the_same_splits_average_their_half_models():
    by_halves = A + np.random.default_rng(4).normal(0, 0.7, A.shape)
    columns, options = np.vstack([A, by_halves]).T, {"scoring": "neg_mean_absolute_error", "cv": 5}
    runs = [cross_val_interval(BySize(seed), columns, Y, **options) for seed in range(3)]
    e, h = LOSS_A.mean(axis=0), np.abs(by_halves - Y).mean(axis=0)
    found, v = pool_runs(runs).widening, np.var(h - e) / np.var(e)
    assert found.allowance == close((h - e).mean() * np.log(1 / 0.8) / np.log(2 * 0.8))
    assert 1 + v - 1e-9 <= found.factor**2 <= 1 + v * (1 + N / 1000) + 1e-9


def test_a_winner_by_the_luck_of_its_seeds_is_corrected_for_it():
    """The best of m equal means with noise s is too good by s·E[max of m normals]."""
    offsets = np.array([-1.0, 0.0, 1.0])
    methods = {name: pool_runs(mean_interval(Y + each) for each in offsets) for name in range(5)}
    best_of_five = 1.163
    optimism = Y.mean() - rank_models(methods).selected.value
    assert optimism == pytest.approx(best_of_five * stats.sem(offsets), rel=0.15)


@pytest.mark.parametrize("sign", [-1, 1], ids=["traded", "shared"])
def test_a_gap_has_the_variance_of_the_runs_own_gaps(sign):
    is_second, luck = np.arange(N) % 2 == 1, np.array([[-0.3], [0.1], [0.2]])
    marks = 5 + Y + 2 * is_second + luck * np.where(is_second, sign, 1)
    first, second = marks[:, ~is_second], marks[:, is_second]
    breakdown = pool_runs(mean_interval(run) for run in marks).by(is_second)
    of_means = mean_interval(marks.mean(axis=0)).by(is_second)
    z = stats.norm.ppf(0.975)

    found, rows, runs = breakdown.gap(), of_means.gap(), of_runs(second - first)
    below, above = (arm((((end - rows.value) / z) ** 2, np.inf), runs) for end in rows.interval)
    assert tuple(found.interval) == close((rows.value - below, rows.value + above))
    assert found.standard_error == close(np.sqrt(rows.standard_error**2 + runs[0]))

    found, rows = breakdown.gap(ratio=True), of_means.gap(ratio=True)
    runs = of_runs((first - rows.value * second) / second.mean())
    below = arm((((rows.value - rows.interval.low) / z) ** 2, np.inf), runs)
    assert found.interval.low == close(rows.value - below)
    assert found.interval.high > rows.interval.high
    assert found.standard_error == close(np.sqrt(rows.standard_error**2 + runs[0]))


def test_a_ratio_of_runs_is_in_the_measures_own_units():
    labels, is_second = Y > 0, X[:, 1] > 0.5
    runs = [holdout_risk(labels, run > 0, scoring="accuracy", store_predictions=True) for run in B]
    found = pool_runs(runs).by(is_second).gap(ratio=True)
    is_right = (B > 0) == labels
    least, most = sorted((is_right[:, rows] for rows in (is_second, ~is_second)), key=np.mean)
    ratio = least.mean() / most.mean()
    of_seeds = stats.sem(least.mean(axis=1) - ratio * most.mean(axis=1))
    errors = stats.sem(least.mean(axis=0)), ratio * stats.sem(most.mean(axis=0)), of_seeds
    assert found.standard_error == close(np.linalg.norm(errors) / most.mean())
