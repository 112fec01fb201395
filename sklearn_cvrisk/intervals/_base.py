"""The base class of holdout intervals."""

from abc import ABC, abstractmethod

from .._data.sample import LossSample
from .._support.strategies import Upgradable


class IntervalMethod(Upgradable, ABC):
    """Base class of holdout intervals. Subclasses implement `ends`.

    The library clips the ends to the loss's range. For a bounded loss whose values
    are all equal, it uses an exact bound instead, so that the width is never zero.
    """

    # Whether the method allows for rows in time order, which random splits would break.
    is_for_time_order = False
    # Whether the method applies only to a risk that behaves like a proportion.
    is_for_proportions = False

    @property
    def name(self) -> str:
        """The name shown as the interval's `method`."""
        return type(self).__name__

    @abstractmethod
    def ends(self, sample: LossSample, confidence_level: float) -> tuple[float, float]:
        """Return the lower and the upper end.

        Parameters
        ----------
        sample : LossSample
            One loss for each tested row.
        confidence_level : float
            The level, between 0 and 1.

        Returns
        -------
        tuple of float
            The ends, which need not lie within the loss's range.
        """

    def standard_error(self, sample: LossSample) -> float:
        """Return the standard error to report; by default, the sample's.

        Parameters
        ----------
        sample : LossSample
            One loss for each tested row.

        Returns
        -------
        float
            The standard error of the mean loss.
        """
        return sample.standard_error

    def check(self) -> None:
        """Raise if a parameter is invalid. It is called before any fit."""

    def method_for(self, sample: LossSample) -> "IntervalMethod":
        """Return the method that handles this sample.

        Parameters
        ----------
        sample : LossSample
            One loss for each tested row.

        Returns
        -------
        IntervalMethod
            By default, this one.
        """
        return self
