"""The published widenings on their own splits, with weights and groups, which R's lack."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

from sklearn_cvrisk import CVRiskEstimator, compare
from sklearn_cvrisk.widenings import ConservativeZ, CorrectedT, NestedCV
from tests.data import NeverFitted, regression
from tests.formulas import plain
from tests.formulas.plain import around, close

N = 48
X, Y = regression(N)
ROWS = np.arange(N)
WEIGHTS = np.random.default_rng(0).uniform(0.001, 0.02, N)
GROUPS = np.minimum(ROWS // 2, 19)
each_design = pytest.mark.parametrize(
    ("weights", "groups"),
    [(None, None), (WEIGHTS, None), (WEIGHTS, GROUPS)],
    ids=["plain", "weights", "both"],
)


class Line(RegressorMixin, BaseEstimator):
    """Unweighted least squares on the first columns."""

    def __init__(self, n_columns=2):
        self.n_columns = n_columns

    def fit(self, X, y, sample_weight=None):
        self.coef_ = np.linalg.lstsq(X[:, : self.n_columns], y, rcond=None)[0]
        return self

    def predict(self, X):
        return X[:, : self.n_columns] @ self.coef_


def losses(train, n_columns=2):
    return (Line(n_columns).fit(X[train], Y[train]).predict(X) - Y) ** 2


def run(method, arguments, weights=None, groups=None, n_columns=2):
    """Return the result, and each row's block in each repeat of each family of splits."""
    blocks = {}

    class Watched(method):
        def plan(self, design):
            for splits in super().plan(design):
                blocks[splits.role] = splits.blocks
                yield splits

    model = CVRiskEstimator(
        Line(n_columns), cv=3, widening=Watched(*arguments), confidence_level=0.9
    )
    return model.fit(X, Y, sample_weight=weights, groups=groups).result_, blocks


def scores(blocks, weights=None, n_columns=2):
    """Return the score of each random split, which tests block 0 and trains on block 1."""
    weights = np.ones(N) if weights is None else weights
    return np.array(
        [
            np.average(losses(row == 1, n_columns), weights=tested)
            if (tested := weights * (row == 0)).any()
            else np.nan
            for row in blocks
        ]
    )


def corrected_t(u, n_test, n_units):
    error = np.sqrt((1 / len(u) + n_test / (n_units - n_test)) * np.var(u, ddof=1))
    return around(u.mean(), plain.t(len(u) - 1, 0.9) * error)


@each_design
def test_corrected_t_counts_rows_or_groups(weights, groups):
    result, blocks = run(CorrectedT, (5, 0.25), weights, groups)
    units = ROWS if groups is None else groups
    n_units = len(set(units))
    assert {len(set(units[row == 0])) for row in blocks["random"]} == {n_units // 4}
    expected = corrected_t(scores(blocks["random"], weights), n_units // 4, n_units)
    assert tuple(result.widening.raw_interval) == close(expected)


def test_corrected_t_tests_at_least_one_row_and_skips_a_split_of_no_weight():
    weights = WEIGHTS * (ROWS % 3 > 0)
    result, blocks = run(CorrectedT, (12, 0.001), weights)
    assert ((blocks["random"] == 0).sum(axis=1) == 1).all()
    u = scores(blocks["random"], weights)
    assert np.isnan(u).any()
    assert tuple(result.widening.raw_interval) == close(corrected_t(u[~np.isnan(u)], 1, N))


def test_a_difference_is_widened_from_the_differences_on_the_extra_splits():
    a, b = (
        CVRiskEstimator(Line(n), cv=3, widening=CorrectedT(5, 0.25), confidence_level=0.9).fit(X, Y)
        for n in (2, 1)
    )
    blocks = run(CorrectedT, (5, 0.25))[1]["random"]
    expected = corrected_t(scores(blocks) - scores(blocks, n_columns=1), 12, N)
    assert tuple(compare(a, b).widening.raw_interval) == close(expected)


@pytest.mark.parametrize(
    ("weights", "groups", "test_size"),
    [(None, None, 0.1), (WEIGHTS, GROUPS, 0.1), (WEIGHTS * (ROWS % 5 > 0), None, 0.02)],
    ids=["plain", "weights and groups", "splits of no weight"],
)
def test_conservative_z(weights, groups, test_size):
    result, blocks = run(ConservativeZ, (4, 3, test_size), weights, groups)
    units = ROWS if groups is None else groups
    for first, second in zip(blocks["first_half"], blocks["second_half"], strict=True):
        first, second = (set(units[np.isin(row, (0, 1))]) for row in (first, second))
        assert not first & second
        assert len(first) == len(second) == len(set(units)) / 2
    whole, u, v = (
        np.nanmean(scores(blocks[role], weights).reshape(-1, 4), axis=1)
        for role in ("whole", "first_half", "second_half")
    )
    expected = around(whole[0], plain.z(0.9) * np.sqrt(np.sum((u - v) ** 2) / 6))
    assert tuple(result.widening.raw_interval) == close(expected)


@each_design
def test_nested_cv(weights, groups):
    result, blocks = run(NestedCV, (4, 3), weights, groups)
    weights = np.ones(N) if weights is None else weights
    units = ROWS if groups is None else groups
    excesses, outer, inner = [], [], []
    for folds in blocks["outer"]:
        without = {pair: losses(~np.isin(folds, pair)) for pair in combinations(range(4), 2)}
        for k in range(4):
            own, rest = folds == k, folds != k
            e = losses(rest)[own]
            e_inner = np.array([without[tuple(sorted((k, folds[i])))][i] for i in ROWS[rest]])
            sums, _ = plain.units(e, weights[own], units[own])
            gap = np.average(e_inner, weights=weights[rest]) - np.average(e, weights=weights[own])
            excesses.append(gap**2 - sums @ sums * len(sums) / (len(sums) - 1))
            outer.append((e, weights[own]))
            inner.append((e_inner, weights[rest], units[rest] + N * len(inner)))
    (e, w), (e_inner, w_inner, unit) = (
        map(np.concatenate, zip(*parts, strict=True)) for parts in (outer, inner)
    )
    sums, _ = plain.units(e_inner, w_inner, unit)
    naive = np.std(sums * len(sums), ddof=1) / np.sqrt(len(set(units)))
    error = np.clip(np.sqrt(max(0, np.mean(excesses)) * 3 / 4), naive, 2 * naive)
    inner_mean = np.average(e_inner, weights=w_inner)
    centre = inner_mean - (1 + 2 / 4) * (inner_mean - np.average(e, weights=w))
    assert tuple(result.widening.raw_interval) == close(around(centre, plain.z(0.9) * error))
    assert naive < error < 2 * naive


@pytest.mark.parametrize(
    ("widening", "n_fits"),
    [(ConservativeZ(300, 200), 300 * 401), (NestedCV(6, 5000), 5000 * (6 + 15))],
    ids=["conservative_z", "nested_cv"],
)
def test_the_count_of_fits_that_is_refused(widening, n_fits):
    with pytest.raises(ValueError, match=f"plans {n_fits:,} fits"):
        CVRiskEstimator(NeverFitted(), widening=widening).fit(X, Y)
