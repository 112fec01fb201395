"""Holdout intervals by name, the default's choice among them, and how one is applied."""

import math
from collections.abc import Callable

from .._data.sample import LossSample
from .._records.estimate import Interval, confine
from .._support.checks import resolve
from .._support.strategies import copy_for
from ._base import IntervalMethod
from ._binomial import ClopperPearson, PairedProportions, PairedT, Unseen, Wilson
from ._means import HAC, Bootstrap, Normal, Skew, Student

# Below this many events a symmetric interval collapses; above it the two nearly agree.
_MANY_EVENTS = 30


class Auto(IntervalMethod):
    """Clopper-Pearson for a plain error rate, Wilson for few events, and otherwise Student."""

    name = "auto"

    def ends(self, sample: LossSample, confidence_level: float) -> tuple[float, float]:
        return self.method_for(sample).ends(sample, confidence_level)

    def method_for(self, sample: LossSample) -> IntervalMethod:
        if sample.trials is None:
            return Student()
        if sample.is_difference:
            return PairedT() if sample.is_of_ranks else PairedProportions()
        if sample.is_error_rate and sample.weights is None and sample.groups is None:
            return ClopperPearson()
        events = sample.trials * min(sample.rate, 1 - sample.rate)
        return Wilson() if events < _MANY_EVENTS or not sample.standard_error else Student()


INTERVALS: dict[str, Callable[[], IntervalMethod]] = {
    method.name: method
    for method in (Auto, Student, Normal, ClopperPearson, Wilson, Skew, Bootstrap, HAC)
}


def get_interval(spec: object) -> IntervalMethod:
    """Return a checked interval method, given its name or an instance."""
    method = resolve(spec, "interval", IntervalMethod, INTERVALS)
    method.check()
    return method


def holdout_interval(
    method: IntervalMethod, sample: LossSample, confidence_level: float
) -> tuple[Interval, float]:
    """Return the interval, within the loss's range, and its standard error."""
    method = method.method_for(copy_for(method, sample))
    exact = method.is_for_proportions or isinstance(method, PairedProportions)
    if not sample.standard_error and not exact and all(map(math.isfinite, sample.bounds)):
        method = ClopperPearson() if sample.is_error_rate else Unseen()
    low, high = method.ends(copy_for(method, sample), confidence_level)
    interval = Interval(low=low, high=high, confidence_level=confidence_level, method=method.name)
    interval = confine(interval, holding=(sample.mean, sample.mean), within=sample.bounds)
    return interval, float(method.standard_error(copy_for(method, sample)))
