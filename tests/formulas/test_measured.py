"""Every step and adjustment of `measured`, from fits made in a plain loop."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations, permutations

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, RepeatedKFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sklearn_cvrisk import CVRiskEstimator, compare
from tests.data import classification, regression
from tests.formulas import plain
from tests.formulas.plain import close

N, K = 60, 5
FOLDS = np.repeat(np.arange(K), [9, 12, 12, 12, 15])
GROUPS = np.cumsum(np.isin(np.arange(N), [1, 2, 9, 10, 19, 21, 23, 33, 34, 43, 45, 47, 48]))
WEIGHTS = np.random.default_rng(0).uniform(0.3, 3, N)
REPEATED = RepeatedKFold(n_splits=K, n_repeats=2, random_state=0)
LOSSES = {
    "squared_error": lambda y, predicted: (y - predicted) ** 2,
    "absolute_error": lambda y, predicted: np.abs(y - predicted),
    "zero_one": lambda y, predicted: 1.0 * (y != predicted),
}


@dataclass(frozen=True, eq=False)
class Case:
    model: object
    data: tuple
    loss: str = "squared_error"
    rival: object = None
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    is_repeated: bool = False
    level: float = 0.95

    def folds(self):
        """Return the fold of each row, in each repeat."""
        if not self.is_repeated:
            return [FOLDS]
        folds = np.empty((2, N), dtype=int)
        for index, (_, test) in enumerate(REPEATED.split(FOLDS)):
            folds[index // K, test] = index % K
        return folds

    def losses(self, train):
        """Return the loss on all rows, or the difference, of training on some."""
        X, y = self.data
        params = {} if self.weights is None else {"sample_weight": self.weights[train]}
        model = clone(self.model).fit(X[train], y[train], **params)
        losses = LOSSES[self.loss](y, model.predict(X))
        if self.rival is None:
            return losses
        return losses - replace(self, model=self.rival, rival=None).losses(train)

    def by_library(self):
        def fit(model):
            cv = REPEATED if self.is_repeated else list(PredefinedSplit(FOLDS).split())
            wrapper = CVRiskEstimator(
                model, loss=self.loss, cv=cv, widening="measured", confidence_level=self.level
            )
            return wrapper.fit(*self.data, sample_weight=self.weights, groups=self.groups).result_

        return fit(self.model) if self.rival is None else compare(fit(self.model), fit(self.rival))


def covariance(D):
    """Steps 2 and 3, before the maximum."""
    cells = list(permutations(range(K), 2))
    design = np.array([np.r_[np.eye(K)[a], np.eye(K)[b]] for a, b in cells])
    observed = np.array([D[cell] for cell in cells])
    residuals = observed - design @ np.linalg.lstsq(design, observed, rcond=None)[0]
    E = dict(zip(cells, residuals, strict=True))
    sym = sum((E[a, b] + E[b, a]) ** 2 for a, b in cells) / 4 / (K * (K - 3) / 2)
    anti = sum((E[a, b] - E[b, a]) ** 2 for a, b in cells) / 4 / ((K - 1) * (K - 2) / 2)
    return (sym - anti) / 2


def allowance_of(matrices):
    return -np.mean([D[~np.eye(K, dtype=bool)] for D in matrices]) * (K - 2) / K


@cache
def fits(case):
    """Step 1. Return each repeat's D and main losses, and the losses of all the pair fits."""
    weights = np.ones(N) if case.weights is None else case.weights
    matrices, main, paired = [], [], []
    for folds in case.folds():
        D, losses = np.zeros((K, K)), np.empty(N)
        for a in range(K):
            losses[folds == a] = case.losses(folds != a)[folds == a]
        for pair in combinations(range(K), 2):
            without_both = case.losses(~np.isin(folds, pair))
            for a, b in permutations(pair):
                rows = np.flatnonzero(folds == a)
                D[a, b] = np.average((losses - without_both)[rows], weights=weights[rows])
                D[a, b] *= weights[rows].sum() / (weights.sum() / K)
                paired.append((rows, without_both[rows]))
        matrices.append(D)
        main.append(losses)
    return matrices, main, paired


def variance_of_a_unit(case, parts):
    """Return the variance of a row's or group's loss, over (rows, losses) from several fits."""
    rows, losses = map(np.concatenate, zip(*parts, strict=True))
    fit = np.concatenate([np.full(len(some), index) for index, (some, _) in enumerate(parts)])
    unit = fit * N + (rows if case.groups is None else case.groups[rows])
    sums, _ = plain.units(losses, None if case.weights is None else case.weights[rows], unit)
    return np.var(sums * len(sums), ddof=1)


def by_hand(case, without=None):
    """Follow the manual, leaving out at most one part. Return the raw ends and the figures."""
    matrices, main, paired = fits(case)
    weights, groups, is_difference = case.weights, case.groups, case.rival is not None
    is_proportion = case.loss == "zero_one"
    risk = np.average(np.mean(main, axis=0), weights=weights)
    se = np.sqrt(np.mean([plain.standard_error(e, weights, groups, risk) ** 2 for e in main]))

    gammas = [covariance(D) for D in matrices]
    gamma = np.mean(np.maximum(gammas, 0) if without == "averaging first" else gammas)
    gamma = 0 if without == "covariance" else gamma if without == "maximum" else max(0, gamma)
    if not is_proportion and without != "variance ratio":
        ratio = variance_of_a_unit(case, [(np.arange(N), e) for e in main])
        ratio /= variance_of_a_unit(case, paired)
        gamma *= ratio if without == "cap on the ratio" else min(1, ratio)
    between = gamma * (K - 1) / K
    factor = np.sqrt(max(1.1**2, 1 + between / se**2))

    if is_proportion and not is_difference:
        low, high = plain.wilson(risk, N / factor**2, case.level)
    else:
        below, above = arms(case, main[0], risk / se, factor, without)
        low, high = risk - se * below, risk + se * above

    allowance = 0 if without == "allowance" else allowance_of(matrices)
    if not is_difference and without != "floor of the allowance":
        allowance = max(0, allowance)
    low, high = (low - allowance, high) if allowance > 0 else (low, high - allowance)
    return low, high, factor, allowance, between, se**2


def arms(case, losses, height, factor, without):
    """Step 5 for a loss that is no proportion, in standard errors."""
    sums, shares = plain.units(losses, case.weights, case.groups)
    n, skewness = len(sums), plain.skewness_of_mean(sums)

    freedom = plain.freedom(N, case.weights, case.groups)
    if without != "Satterthwaite":
        # The variance of s² / σ² is (kurtosis - 1) / n. Skewness explains skewness² of it.
        kurtosis = np.mean(sums**4) / np.mean(sums**2) ** 2
        freedom = min(freedom, 2 * n / (kurtosis - 1 - n * skewness**2))
    if without != "unequal groups":
        freedom = min(freedom, plain.kish(shares) - 1)
    quantile = plain.t(freedom, case.level)

    ratio = abs(skewness) * np.sqrt(n) / np.sqrt(8)
    if ratio > 1 and without != "heavier tail":
        skewness *= ratio if without == "cap on the tail" else min(ratio, 1.5)
    below, above = plain.hall_arms(skewness, quantile)
    if case.rival is None and without != "log scale":
        above = max(above, np.exp(np.log(height) + quantile / height) - height)
    if without == "quadrature":
        return factor * below, factor * above
    return [
        np.sqrt((1.1 * arm) ** 2 + (factor**2 - 1.1**2) * quantile**2) for arm in (below, above)
    ]


def with_outlier(size, seed):
    X, y = regression(N, 12, seed)
    return X, y + size * (np.arange(N) == 7)


TREE, RIDGE = DecisionTreeRegressor(max_depth=3, random_state=0), Ridge(0.1)
CLASSIFIER, LINEAR = DecisionTreeClassifier(random_state=0), LinearDiscriminantAnalysis()
CASES = {
    "many features": Case(RIDGE, regression(N, 30, 0)),
    "no covariance": Case(TREE, regression(N, 3, 11), "absolute_error", level=0.9),
    "even losses": Case(Ridge(30), regression(N, 3, 3), "absolute_error"),
    "tree": Case(TREE, regression(N, 4, 26), "absolute_error"),
    "outlier": Case(RIDGE, with_outlier(4, 0)),
    "far outlier": Case(RIDGE, with_outlier(9, 0)),
    "weights": Case(RIDGE, regression(N, 25, 0), weights=WEIGHTS),
    "groups": Case(RIDGE, regression(N, 25, 0), groups=GROUPS),
    "repeats": Case(TREE, regression(N, 4, 5), is_repeated=True),
    "error rate": Case(LINEAR, classification(N, 20, 1), "zero_one"),
    "difference": Case(RIDGE, regression(N, 20, 0), rival=Ridge(20)),
    "reversed": Case(Ridge(20), regression(N, 20, 0), rival=RIDGE),
    "difference of rates": Case(LINEAR, classification(N, 20, 0), "zero_one", rival=CLASSIFIER),
}

# The parts that each case must depend on, so that none can be dropped unnoticed.
NEEDS = {
    "many features": ["covariance", "variance ratio", "quadrature", "allowance"],
    "even losses": ["log scale"],
    "no covariance": ["maximum"],
    "tree": ["cap on the ratio", "floor of the allowance", "quadrature"],
    "outlier": ["heavier tail"],
    "far outlier": ["cap on the tail"],
    "weights": ["variance ratio", "quadrature"],
    "groups": ["variance ratio", "quadrature", "unequal groups"],
    "repeats": ["covariance", "averaging first"],
    "error rate": ["covariance", "allowance"],
    "difference": ["quadrature", "Satterthwaite", "allowance"],
    "reversed": ["allowance"],
    "difference of rates": ["quadrature"],
}


@pytest.mark.parametrize("name", CASES)
def test_measured(name):
    case = CASES[name]
    result, expected = case.by_library(), by_hand(case)
    found = result.widening
    assert (
        *found.raw_interval,
        found.factor,
        found.allowance,
        found.between_fold_variance,
        found.fixed_model_variance,
    ) == close(expected, 1e-7)
    for part in NEEDS[name]:
        assert by_hand(case, without=part) != close(expected, 1e-4), part

    # The holdout floor, and the range of the loss.
    inner = result.plain_interval
    low = max(min(expected[0], inner.low), 0 if case.rival is None else -np.inf)
    assert tuple(result.interval) == close((low, max(expected[1], inner.high)), 1e-7)


def test_measured_auc_takes_each_folds_own_auc():
    """The influences sum to zero within a fold, so D must come from the folds' AUCs."""
    X, y = classification(N, 20, 1)

    def scores_without(*left_out):
        train = ~np.isin(FOLDS, left_out)
        return clone(LINEAR).fit(X[train], y[train]).decision_function(X)

    scores = np.choose(FOLDS, [scores_without(a) for a in range(K)])
    aucs, influence = plain.auc_parts(y == 1, scores, FOLDS)
    D = np.zeros((K, K))
    for a, b in permutations(range(K), 2):
        rows = a == FOLDS
        without_both = roc_auc_score(y[rows], scores_without(a, b)[rows])
        D[a, b] = ((1 - aucs[a]) - (1 - without_both)) * rows.sum() / (N / K)
    auc, se = aucs.mean(), plain.standard_error(influence)
    factor, allowance = np.sqrt(1 + covariance(D) * (K - 1) / K / se**2), allowance_of([D])
    assert factor > 1.1 and allowance > 0
    trials = min(plain.newcombe_trials(auc, N / 2, N / 2), plain.implied_trials(auc, se, N))
    low, high = plain.wilson(auc, trials / factor**2)

    model = CVRiskEstimator(
        LINEAR, metrics=["roc_auc"], cv=PredefinedSplit(FOLDS), widening="measured"
    )
    found = model.fit(X, y).metrics_["roc_auc"].widening
    assert (found.factor, found.allowance) == close((factor, allowance))
    assert tuple(found.raw_interval) == close((low, high + allowance))
