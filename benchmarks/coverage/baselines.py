"""A widening that exists only to be compared with."""

from dataclasses import replace

from scipy import stats

from sklearn_cvrisk.widenings import Widening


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
