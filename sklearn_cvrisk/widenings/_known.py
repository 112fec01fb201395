"""A widening whose factor was found beforehand."""

from dataclasses import replace

from .._core.evidence import Evidence, Widened
from .._core.interval import Interval
from ._base import Widening
from ._ends import widened_by
from ._fixed import FixedFactor
from ._halves import MIN_FACTOR


class Known(Widening):
    """Apply another widening's finding, under its name. With no allowance, stretch both arms."""

    def __init__(self, source: str, factor: float, allowance: float | None = None) -> None:
        self.source = source
        self.factor = factor
        self.allowance = allowance

    @property
    def name(self) -> str:
        return self.source

    def widen(self, interval: Interval, evidence: Evidence) -> Widened:
        if self.allowance is None:
            found = FixedFactor(self.factor).widen(interval, evidence)
            return replace(
                found, raw_standard_error=self.factor * evidence.standard_error, is_fixed=False
            )
        least = min(MIN_FACTOR, self.factor)
        return widened_by(
            interval, evidence, factor=self.factor, least=least, allowance=self.allowance
        )
