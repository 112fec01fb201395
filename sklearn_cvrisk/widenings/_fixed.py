"""The classic widening."""

from .._core.checks import check_number
from .._core.evidence import Evidence, Widened
from .._core.interval import Interval
from ._base import Widening


class FixedFactor(Widening):
    """Multiply each arm of the holdout interval by a constant. It costs no fit.

    Parameters
    ----------
    factor : float, default=1.5
        1 or more. The default is a heuristic: too much for most models, and too
        little when there are many features for the rows.
    """

    def __init__(self, factor: float = 1.5) -> None:
        self.factor = factor

    @property
    def name(self) -> str:
        return f"x{self.factor:g}"

    def check(self) -> None:
        check_number(self.factor, "widening", 1)

    def widen(self, interval: Interval, evidence: Evidence) -> Widened:
        if self.factor != 1:
            interval = interval.stretched(self.factor, about=evidence.risk)
        return Widened(
            raw_interval=interval,
            raw_estimate=evidence.risk,
            factor=float(self.factor),
            is_fixed=True,
        )
