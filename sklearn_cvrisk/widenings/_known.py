"""Widenings that apply what another found beforehand."""

from dataclasses import replace

from .._core.evidence import Evidence, Widened
from .._core.interval import Interval
from ._base import Widening
from ._ends import opened, widened_by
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
            error = self.factor * evidence.standard_error
            return replace(found, raw_standard_error=error, is_fixed=False)
        least = min(MIN_FACTOR, self.factor)
        return widened_by(
            interval, evidence, factor=self.factor, least=least, allowance=self.allowance
        )


class Opened(Widening):
    """Open the interval to the loss's range, under the name of a widening that found the reason."""

    def __init__(self, source: str, note: str | None) -> None:
        self.source = source
        self.note = note

    @property
    def name(self) -> str:
        return self.source

    def widen(self, interval: Interval, evidence: Evidence) -> Widened:
        return opened(interval, evidence, self.note)
