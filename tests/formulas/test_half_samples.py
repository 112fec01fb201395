"""A resampled scorer: the half-samples that it is shown, and the error that they give."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import PredefinedSplit, RepeatedKFold, ShuffleSplit

from sklearn_cvrisk import compare, cross_val_interval, holdout_risk
from sklearn_cvrisk.widenings import CorrectedT
from tests.data import regression
from tests.formulas import plain
from tests.formulas.plain import Column, close


def amounts(n, seed=0):
    """Return distinct positive numbers, by which a scorer can tell the rows."""
    return 1 + np.random.default_rng(seed).gamma(2, size=n)


def mean(values, weights=None):
    return np.average(values, weights=weights)


def log_of_mean_square(values, weights=None):
    return np.log(mean(values**2, weights))


class Spy:
    """Scores the predictions by a statistic, and notes each set of rows that it is shown."""

    def __init__(self, values, statistic=mean, response="predict"):
        self.row_of, self.shown = {value: row for row, value in enumerate(values)}, set()

        def score(y_true, y_pred, sample_weight=None):
            if len(y_pred) and all(value in self.row_of for value in y_pred):
                self.shown.add(frozenset(self.row_of[value] for value in y_pred))
            return statistic(y_pred, sample_weight)

        self.scorer = make_scorer(score, response_method=response)

    def blocks(self):
        """Return the sets of rows that were always shown together."""
        alike = {}
        for row in self.row_of.values():
            alike.setdefault(tuple(row in rows for rows in self.shown), []).append(row)
        return list(alike.values())


def on_a_test_set(values, statistic=mean, **options):
    spy = Spy(values, statistic)
    result = holdout_risk(
        values + amounts(len(values), 9),
        values,
        loss="absolute_error",
        metrics={"spied": spy.scorer},
        **options,
    )
    return result, result.metrics["spied"], spy


class Margin(ClassifierMixin, BaseEstimator):
    """Its decision value is the first column of X."""

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return X[:, 0]

    def predict(self, X):
        return (X[:, 0] > 0).astype(int)


def within_folds(values, folds, statistic=mean, y=None, **options):
    spy = Spy(values, statistic, "decision_function")
    result = cross_val_interval(
        Margin(),
        values[:, None],
        np.arange(len(values)) % 2 if y is None else y,
        scoring=spy.scorer,
        **{"cv": list(PredefinedSplit(folds).split()), "widening": 1.5} | options,
    )
    return result.metrics["score"], spy


@pytest.mark.parametrize(("n", "n_halves"), [(15, 16), (16, 32), (40, 64), (300, 128)])
def test_a_block_is_in_half_of_the_samples_and_any_two_in_a_quarter(n, n_halves):
    _, _, spy = on_a_test_set(amounts(n))
    blocks = spy.blocks()
    assert (len(blocks), len(spy.shown)) == (min(n, 127), n_halves)
    assert np.ptp([len(block) for block in blocks]) <= 1
    kept = np.array([[block[0] in rows for block in blocks] for rows in spy.shown], dtype=int)
    assert (kept.T @ kept == n_halves / 4 * (1 + np.eye(len(blocks)))).all()


@pytest.mark.parametrize("statistic", [log_of_mean_square, lambda values, _: np.median(values)])
@pytest.mark.parametrize("n", [20, 300])
def test_the_variance_is_that_of_the_halves_changes_times_twice_their_share(statistic, n):
    values = amounts(n)
    _, found, spy = on_a_test_set(values, statistic)
    whole, n_blocks = statistic(values, None), min(n, 127)
    changes = [
        2 * len(rows) / n * (statistic(values[list(rows)], None) - whole) for rows in spy.shown
    ]
    assert found.value == close(whole)
    assert found.standard_error == close(np.sqrt(np.var(changes) * n_blocks / (n_blocks - 1)))


def test_a_mean_keeps_the_sign_of_each_rows_influence():
    """The variance is blind to that sign. The skewness is not."""
    values, weights = amounts(30), amounts(30, 1)
    _, found, _ = on_a_test_set(values, interval="skew", sample_weight=weights)
    skewness = plain.skewness_of_mean(plain.units(values, weights)[0])
    below, above = plain.hall_arms(skewness, plain.t(plain.kish(weights) - 1))
    arms = plain.standard_error(values, weights) * np.array([-below, above])
    assert tuple(found.plain_interval) == close(tuple(mean(values, weights) + arms))


def test_sorted_rows_are_shuffled_into_blocks_whose_totals_give_the_variance():
    values = np.sort(amounts(127 * 4))
    _, found, spy = on_a_test_set(values)
    assert found.standard_error == close(stats.sem([values[rows].mean() for rows in spy.blocks()]))
    assert found.standard_error == pytest.approx(stats.sem(values), rel=0.15)


def test_in_time_order_the_blocks_are_31_stretches_and_give_the_error_of_batch_means():
    values = amounts(31 * 20) + np.repeat(amounts(62, 1), 10)
    _, found, spy = on_a_test_set(values, interval="hac")
    assert spy.blocks() == np.arange(len(values)).reshape(31, 20).tolist()
    assert found.standard_error == close(stats.sem(values.reshape(31, 20).mean(axis=1)))


@pytest.mark.parametrize("n_groups", [9, 200])
def test_groups_are_resampled_whole(n_groups):
    groups = np.random.default_rng(0).permutation(np.arange(450) % n_groups)
    _, _, spy = on_a_test_set(amounts(450), groups=groups)
    in_blocks = [set(groups[rows]) for rows in spy.blocks()]
    assert len(in_blocks) == min(n_groups, 127)
    assert not any(a & b for a, b in combinations(in_blocks, 2))


def test_rows_and_groups_of_no_weight_are_left_out():
    values, groups = amounts(60), np.arange(60) % 11
    weights = amounts(60, 1) * (groups != 3) * (np.arange(60) > 4)
    _, found, spy = on_a_test_set(values, groups=groups, sample_weight=weights)
    assert frozenset.union(*spy.shown) == set(np.flatnonzero(weights))
    assert tuple(found.plain_interval) == close(plain.student(values, weights, groups))


def test_a_difference_is_that_of_the_same_blocks():
    first, second = amounts(254), amounts(254) + amounts(254, 1)
    spy = Spy(first)
    a, b = (
        holdout_risk(amounts(254, 2), each, loss="absolute_error", metrics={"spied": spy.scorer})
        for each in (first, second)
    )
    gaps = [mean((first - second)[rows]) for rows in spy.blocks()]
    expected = plain.around(mean(gaps), plain.t(253) * stats.sem(gaps))
    assert tuple(compare(a, b, metric="spied").plain_interval) == close(expected)


def test_a_score_of_decision_values_is_the_mean_of_the_folds_own():
    folds = np.repeat([2, 0, 1], [60, 100, 140])
    values = amounts(300) * (1 + folds)  # each fold's model has its own scale
    found, spy = within_folds(values, folds, log_of_mean_square)
    assert found.value == close(mean([log_of_mean_square(values[folds == k]) for k in range(3)]))
    assert all(len(set(folds[list(rows)])) == 1 for rows in spy.shown)
    assert np.bincount([folds[rows[0]] for rows in spy.blocks()]).tolist() == [127 // 3] * 3


def test_within_folds_the_variance_is_that_of_a_mean_of_independent_folds():
    folds = np.repeat([2, 0, 1], [30, 36, 42])
    values = amounts(108) + 50 * folds
    found, _ = within_folds(values, folds)
    expected = np.linalg.norm([stats.sem(values[folds == k]) for k in range(3)]) / 3
    # They differ by the degree of freedom that each fold's mean takes.
    assert found.standard_error == pytest.approx(expected, rel=0.015)


@pytest.mark.parametrize("groups_a_fold", [1, 4])
def test_within_folds_the_groups_still_differ_between_folds(groups_a_fold):
    folds = np.arange(96) // 24
    groups, values = np.arange(96) // (24 // groups_a_fold), amounts(96) + folds
    weights = amounts(96, 1)
    weights /= np.bincount(folds, weights)[folds]  # so that the folds' mean is the pooled one
    found, _ = within_folds(values, folds, groups=groups, sample_weight=weights)
    assert tuple(found.plain_interval) == close(plain.student(values, weights, groups))


def test_many_folds_still_get_three_blocks_each():
    folds = np.arange(45 * 24) // 24
    _, spy = within_folds(amounts(len(folds)), folds, y=np.arange(len(folds)) // 2 % 2)
    assert np.bincount([folds[rows[0]] for rows in spy.blocks()]).tolist() == [3] * 45


def test_a_half_that_lacks_a_class_borrows_one_of_its_rows_in_turn():
    y = np.repeat([0, 1, 2], [2, 29, 29])
    values = amounts(60)
    shown = []

    def score(y_true, y_pred):
        if np.isin(y_pred[:, 0], values / 100).all():
            shown.append(y_pred[y_true == 0, 0])
        return y_pred[:, 0].mean()

    chances = np.c_[values, 50 - values, np.full(60, 50)] / 100
    scorer = make_scorer(score, response_method="predict_proba")
    holdout_risk(y, chances, loss="brier", metrics={"spied": scorer})
    alone = [rare[0] for rare in shown if len(rare) == 1]
    assert min(map(len, shown)) == 1
    # Each of the two is alone in 16 of the 64 halves, and they share the 16 that hold neither.
    counts = np.unique(alone, return_counts=True)[1]
    assert counts.sum() == 48 and counts.min() > 16


def undefined_without(needed):
    """Return a mean that is undefined on those halves that `needed` rejects."""
    values = amounts(31)

    def statistic(some, weights):
        is_a_half = np.isin(some, values).all()
        return some.mean() if not is_a_half or needed(np.isin(values, some)) else np.nan

    return values, statistic


def test_a_few_undefined_halves_are_left_out_of_the_variance():
    n_rare = 8
    values, statistic = undefined_without(lambda kept: kept[:n_rare].any())
    _, found, spy = on_a_test_set(values, statistic)
    defined = [list(rows) for rows in spy.shown if min(rows) < n_rare]
    changes = [2 * len(rows) / 31 * (values[rows].mean() - values.mean()) for rows in defined]
    assert found.standard_error == close(np.sqrt(np.var(changes) * 31 / 30))


@pytest.mark.parametrize(
    ("statistic", "reason"),
    [
        (undefined_without(lambda kept: kept[:2].any())[1], f"undefined on {8 / 31:.0%} of the"),
        (undefined_without(lambda kept: kept[:2].all())[1], f"undefined on {24 / 31:.0%} of the"),
        (lambda values, _: values.max(), "set by a single row"),
    ],
)
def test_a_scorer_that_resampling_does_not_suit_is_refused(statistic, reason):
    values, scorer = amounts(31), Spy(amounts(31), statistic).scorer
    with pytest.raises(ValueError, match=reason):
        cross_val_interval(
            Column(), values[:, None], values + amounts(31, 9), scoring=scorer, cv=3, widening=1.5
        )


@pytest.mark.parametrize(
    "statistic",
    [lambda values, _: np.round(values.mean() - amounts(31).mean()) + 5, mean],
    ids=["steps both ways", "a mean"],
)
def test_a_score_that_moves_both_ways_is_no_extreme(statistic):
    values = 2 * amounts(31) - amounts(31).mean()
    _, found, _ = on_a_test_set(values, statistic)
    assert found.standard_error > 0


@pytest.mark.parametrize("size", [1e-9, 1e9])
def test_rounding_is_no_variance_and_small_units_are(size):
    values = amounts(31)
    _, found, _ = on_a_test_set(values, lambda some, _: size * mean(some + 0.1 - some))
    assert found.standard_error == 0
    _, found, _ = on_a_test_set(values, lambda some, _: size * (1000 + mean(some)))
    assert found.standard_error / size == close(stats.sem(values), 1e-6)


def test_a_score_far_below_one_keeps_its_variance():
    values = amounts(31)
    _, found, _ = on_a_test_set(values, lambda some, _: 1e-15 * mean(some))
    assert found.standard_error / 1e-15 == close(stats.sem(values), 1e-6)


def mean_miss(y_true, y_pred, sample_weight=None):
    return mean(np.abs(y_true - y_pred), sample_weight)


def median_miss(y_true, y_pred):
    return np.sort(np.abs(y_true - y_pred))[len(y_true) // 2]


def misses(cv, X, y):
    """Return the rows and the absolute errors of each fold."""
    return [
        (test, np.abs(Ridge().fit(X[train], y[train]).predict(X[test]) - y[test]))
        for train, test in cv.split(X)
    ]


def test_repeats_give_the_value_of_all_and_the_spread_of_the_first():
    (X, y), cv = regression(40), RepeatedKFold(n_splits=4, n_repeats=3, random_state=0)
    errors = [each for _, each in misses(cv, X, y)]
    found = cross_val_interval(Ridge(), X, y, scoring=make_scorer(mean_miss), cv=cv, widening=1.5)
    arm = plain.t(39) * stats.sem(np.concatenate(errors[:4]))
    assert tuple(found.metrics["score"].plain_interval) == close(plain.around(np.mean(errors), arm))


def test_within_repeated_folds_the_value_is_the_mean_of_all_folds():
    values, cv = amounts(60), RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
    found, _ = within_folds(values, np.arange(60) % 3, log_of_mean_square, cv=cv)
    assert found.value == close(mean([log_of_mean_square(values[t]) for _, t in cv.split(values)]))


def test_rows_that_were_never_tested_take_no_part():
    (X, y), cv = regression(60), ShuffleSplit(1, test_size=0.4, random_state=0)
    weights, [(rows, _)] = amounts(60), misses(cv, X, y)
    scorer = make_scorer(mean_miss)
    found = cross_val_interval(
        Column(), X, y, scoring=scorer, cv=cv, sample_weight=weights, widening=1.5
    )
    expected = plain.student(np.abs(X[rows, 0] - y[rows]), weights[rows])
    assert tuple(found.metrics["score"].plain_interval) == close(expected)


def test_a_widening_with_many_splits_sees_each_splits_own_score():
    (X, y), splits = regression(50), []

    class Watched(CorrectedT):
        def plan(self, design):
            for family in super().plan(design):
                splits.extend(blocks == 0 for blocks in family.blocks)
                yield family

    found = cross_val_interval(
        Column(), X, y, scoring=make_scorer(median_miss), cv=3, widening=Watched(6, 0.2)
    ).metrics["score"]
    scores = [median_miss(y[rows], X[rows, 0]) for rows in splits]
    arm = plain.t(5) * np.sqrt((1 / 6 + 10 / 40) * np.var(scores, ddof=1))
    assert tuple(found.widening.raw_interval) == close(plain.around(mean(scores), arm))


@pytest.mark.parametrize("weights", [None, amounts(48)], ids=["plain", "weights"])
def test_measured_finds_no_effect_of_training_on_a_model_that_ignores_it(weights):
    """So the main folds and the pairs must both have each fold's own score as their mean."""
    scorer = Spy([], log_of_mean_square).scorer
    found = cross_val_interval(
        Column(), *regression(48), scoring=scorer, cv=4, widening="measured", sample_weight=weights
    ).metrics["score"]
    assert (found.widening.between_fold_variance, found.widening.allowance) == close((0, 0))


def test_within_folds_one_row_at_a_time_is_left_out():
    folds, values = np.arange(24) // 12, amounts(24)
    found, _ = within_folds(values, folds, log_of_mean_square)
    variance = 0
    for own in values.reshape(2, 12):
        without = [log_of_mean_square(np.delete(own, row)) for row in range(12)]
        variance += 11 * np.var(without) / 2**2
    assert found.standard_error == close(np.sqrt(variance))


def test_a_score_of_labels_or_numbers_pools_all_the_folds_of_all_repeats():
    (X, y), cv = regression(40), RepeatedKFold(n_splits=4, n_repeats=2, random_state=0)
    errors = np.sort(np.concatenate([each for _, each in misses(cv, X, y)]))
    found = cross_val_interval(Ridge(), X, y, scoring=make_scorer(median_miss), cv=cv, widening=1.5)
    assert found.metrics["score"].value == close(errors[40])
