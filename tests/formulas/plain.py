"""The common formulas, by loops and root finding. Nothing here uses the library's own."""

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.base import BaseEstimator, RegressorMixin

from sklearn_cvrisk import holdout_risk


def close(expected, rel=1e-8):
    return pytest.approx(expected, rel=rel, abs=1e-11)


def of_losses(losses, **options):
    """Return the holdout result whose rows have these losses, none of them negative."""
    return holdout_risk(np.zeros(len(losses)), losses, loss="absolute_error", **options)


class Column(RegressorMixin, BaseEstimator):
    """Predicts one column of X, so that a test sets the losses."""

    def __init__(self, index=0):
        self.index = index

    def fit(self, X, y, sample_weight=None):
        self.n_features_in_ = X.shape[1]
        return self

    def predict(self, X):
        return X[:, self.index]


def t(freedom, level=0.95):
    return stats.t.ppf((1 + level) / 2, freedom)


def z(level=0.95):
    return stats.norm.ppf((1 + level) / 2)


def around(centre, arm):
    return centre - arm, centre + arm


def stretched(ends, factor, centre):
    return tuple(centre + factor * (end - centre) for end in ends)


def kish(weights):
    return sum(weights) ** 2 / sum(weight**2 for weight in weights)


def units(losses, weights=None, groups=None, centre=None):
    """Return each row's or group's S, the sum of w(e - m), and h, its share of the weight."""
    weights = np.ones(len(losses)) if weights is None else weights
    groups = np.arange(len(losses)) if groups is None else groups
    shares = weights / weights.sum()
    centre = shares @ losses if centre is None else centre
    members = [groups == group for group in np.unique(groups[weights > 0])]
    return (
        np.array([shares[rows] @ (losses[rows] - centre) for rows in members]),
        np.array([shares[rows].sum() for rows in members]),
    )


def standard_error(losses, weights=None, groups=None, centre=None):
    sums, shares = units(losses, weights, groups, centre)
    return np.sqrt(sum(sums**2 / (1 - shares) ** (1 if groups is None else 2)))


def freedom(n, weights=None, groups=None):
    if groups is not None:
        return len(set(groups if weights is None else groups[weights > 0])) - 1
    return (n if weights is None else kish(weights)) - 1


def student(losses, weights=None, groups=None, level=0.95):
    arm = t(freedom(len(losses), weights, groups), level) * standard_error(losses, weights, groups)
    return around(np.average(losses, weights=weights), arm)


def wilson(rate, trials, level=0.95):
    """Return the proportions that the score test just accepts."""

    def excess(p):
        return abs(p - rate) - z(level) * np.sqrt(p * (1 - p) / trials)

    low = optimize.brentq(excess, 0, rate - 1e-12, xtol=1e-14) if rate > 0 else 0
    high = optimize.brentq(excess, rate + 1e-12, 1, xtol=1e-14) if rate < 1 else 1
    return low, high


def wilson_with_shift(rate, trials, factor, least=1.05):
    """Return Wilson's ends at the least factor, with the rest of the variance on both arms."""
    low, high = wilson(rate, trials / least**2)
    rest = ((high - low) / 2) ** 2 * (factor**2 - least**2) / least**2
    return rate - np.sqrt((rate - low) ** 2 + rest), rate + np.sqrt((high - rate) ** 2 + rest)


def hall_arms(skewness, quantile):
    """Return the lower and upper arm, in standard errors, given the skewness of the mean."""

    def upper(a):
        # Hall's g(T) is about normal, where T is the estimate less the truth over its error.
        def g(T):
            return T + a * T**2 / 3 + a**2 * T**3 / 27 + a / 6

        # The slope of g is (1 + aT/3)². The tangent starts where (1 + aT/3)³ is 0.2.
        if a > 0 and g(start := 3 * (0.2 ** (1 / 3) - 1) / a) > -quantile:
            return -start + (quantile + g(start)) / (1 + a * start / 3) ** 2
        return -optimize.brentq(lambda T: g(T) + quantile, -1000, 1000, xtol=1e-14)

    return upper(-skewness), upper(skewness)


def skewness_of_mean(sums):
    return sum(sums**3) / sum(sums**2) ** 1.5


def auc_parts(positive, scores, folds, weights=None):
    """Return each fold's AUC and each row's influence, by comparing all pairs within a fold."""
    weights = np.ones(len(scores)) if weights is None else weights
    wins = np.empty(len(scores))
    for row in range(len(scores)):
        rivals = (folds == folds[row]) & (positive != positive[row])
        gaps = (scores[row] - scores[rivals]) * (1 if positive[row] else -1)
        wins[row] = np.average((np.sign(gaps) + 1) / 2, weights=weights[rivals])
    aucs = np.array(
        [np.average(wins, weights=weights * positive * (folds == k)) for k in np.unique(folds)]
    )
    prevalence = np.average(positive, weights=weights)
    return aucs, (wins - aucs[folds]) / np.where(positive, prevalence, 1 - prevalence)


def newcombe_trials(auc, positives, negatives):
    """Newcombe's (2006) variance of an AUC, as the trials of a proportion with that variance."""
    middle = (positives + negatives) / 2 - 1
    spread = 1 + middle * (1 - auc) / (2 - auc) + middle * auc / (1 + auc)
    variance = auc * (1 - auc) * spread / (positives * negatives)
    return auc * (1 - auc) / variance


def implied_trials(rate, error, n):
    """Return the trials of a proportion with this standard error, taken with divisor n."""
    return rate * (1 - rate) / (error**2 * (n - 1) / n)
