"""The base class of widenings, and the classic fixed factor."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from .._data.design import Design
from .._data.splits import Splits
from .._records.estimate import Interval, Widened
from .._support.checks import check_number
from .._support.strategies import Upgradable
from ._evidence import Evidence


class Widening(Upgradable, ABC):
    """Base class of widenings. Subclasses implement `widen`, and `plan` if they need more fits.

    The library extends the answer to contain the holdout interval, and clips it to
    the loss's range.
    """

    @property
    def name(self) -> str:
        """The name shown as the widened interval's `method`."""
        return type(self).__name__

    def plan(self, design: Design) -> Iterable[Splits]:
        """Yield the extra splits to fit, each family under a role of its own.

        Parameters
        ----------
        design : Design
            The rows and the main splits, with ways to draw more.

        Returns
        -------
        iterable of Splits
            By default, none.
        """
        return ()

    @abstractmethod
    def widen(self, interval: Interval, evidence: Evidence) -> Interval | Widened:
        """Return the wider interval, alone or with what was found on the way.

        Parameters
        ----------
        interval : Interval
            The holdout interval.
        evidence : Evidence
            The losses of the main splits and of the planned ones.

        Returns
        -------
        Interval or Widened
            The method's own interval, which need not contain `interval`.
        """

    def check(self) -> None:
        """Raise if a parameter is invalid. It is called before any fit."""

    @property
    def needs_fits(self) -> bool:
        """Whether it plans extra splits."""
        return type(self).plan is not Widening.plan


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
