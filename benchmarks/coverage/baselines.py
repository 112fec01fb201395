"""Widenings that exist only to be compared with."""

import math
from dataclasses import replace

import numpy as np
from scipy import stats

from sklearn_cvrisk.widenings import Measured, Widening
from sklearn_cvrisk.widenings._measured import _covariance, as_matrices


class FoldSpread(Widening):
    """The mean of the fold scores, plus or minus a quantile times their standard error."""

    def __init__(self, quantile="z"):
        self.quantile = quantile

    @property
    def name(self):
        return f"fold_spread_{self.quantile}"

    def widen(self, interval, evidence):
        scores = evidence.losses["main"].means.ravel()
        law = stats.norm if self.quantile == "z" else stats.t(len(scores) - 1)
        arm = law.ppf((1 + interval.confidence_level) / 2) * stats.sem(scores)
        return replace(interval, low=scores.mean() - arm, high=scores.mean() + arm)


class Unadjusted(Measured):
    """The measured widening without its adjustments for many features and for heavy tails."""

    name = "unadjusted"

    def widen(self, interval, evidence):
        found, sample = super().widen(interval, evidence), evidence.sample
        if sample.trials is not None:
            return found
        means = evidence.losses["main"].means
        k = means.shape[1]
        effects = (means - as_matrices(evidence.losses["pairs"].means, k)) * (1 - np.eye(k))
        between = max(0, _covariance(effects)) * (k - 1) / k
        error = max(1.1 * evidence.standard_error, math.sqrt(evidence.standard_error**2 + between))
        g = sample.skewness
        t = stats.t.ppf((1 + interval.confidence_level) / 2, sample.degrees_of_freedom)
        low, high = (
            evidence.risk - error * 3 / g * (np.cbrt(1 + g * (x - g / 6)) - 1) for x in (t, -t)
        )
        return replace(interval, low=low - found.allowance, high=high)
