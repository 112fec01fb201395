"""The default interval: a choice among the others."""

from .._core.sample import LossSample
from ._base import IntervalMethod
from ._binomial import ClopperPearson, Wilson
from ._paired import PairedProportions, PairedT
from ._wald import Student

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
