"""Holdout intervals by name, and the one way in which they are applied."""

import math
from collections.abc import Callable
from typing import Any

from .._core.checks import resolve
from .._core.identity import lent_to
from .._core.interval import Interval, confine
from .._core.sample import LossSample
from ._auto import Auto
from ._base import IntervalMethod
from ._binomial import ClopperPearson, Wilson
from ._bootstrap import Bootstrap
from ._constant import Unseen
from ._hac import HAC
from ._paired import PairedProportions
from ._skew import Skew
from ._wald import Normal, Student

INTERVALS: dict[str, Callable[[], IntervalMethod]] = {
    method.name: method
    for method in (Auto, Student, Normal, ClopperPearson, Wilson, Skew, Bootstrap, HAC)
}


def get_interval(spec: Any) -> IntervalMethod:
    """Return a checked interval method, given its name or an instance."""
    method = resolve(spec, "interval", IntervalMethod, INTERVALS)
    method.check()
    return method


def holdout_interval(
    method: IntervalMethod, sample: LossSample, confidence_level: float
) -> tuple[Interval, float]:
    """Return the interval, within the loss's range, and its standard error."""
    method = method.method_for(lent_to(method, sample))
    exact = method.is_for_proportions or isinstance(method, PairedProportions)
    if not sample.standard_error and not exact and all(map(math.isfinite, sample.bounds)):
        method = ClopperPearson() if sample.is_error_rate else Unseen()
    low, high = method.ends(lent_to(method, sample), confidence_level)
    interval = Interval(low=low, high=high, confidence_level=confidence_level, method=method.name)
    interval = confine(interval, holding=(sample.mean, sample.mean), within=sample.bounds)
    return interval, float(method.standard_error(lent_to(method, sample)))
