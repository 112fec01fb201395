"""The interval for a bounded loss that took one value on every row."""

from .._core.sample import LossSample
from ._base import IntervalMethod


class Unseen(IntervalMethod):
    """Let the rows of a kind that was never seen take the best or the worst possible loss.

    Their share is bounded as in Clopper and Pearson's interval for no events.
    """

    name = "unseen_bound"

    def ends(self, sample: LossSample, confidence_level: float) -> tuple[float, float]:
        trials = sample.degrees_of_freedom + 1
        if sample.trials is not None:
            trials = min(trials, sample.trials)
        share = 1 - ((1 - confidence_level) / 2) ** (1 / trials) if trials else 1.0
        low, high = (sample.mean + share * (end - sample.mean) for end in sample.bounds)
        return low, high
