"""The interval record."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from .types import Bounds


@dataclass(frozen=True, kw_only=True)
class Interval:
    """A two-sided confidence interval. It unpacks and indexes as ``(low, high)``.

    Attributes
    ----------
    low, high : float
        The ends.
    confidence_level : float
        The share of samples in which it is meant to hold the truth.
    method : str
        How it was made.

    Examples
    --------
    >>> interval = Interval(low=0.25, high=0.75, confidence_level=0.95, method="student")
    >>> tuple(interval), interval.width, 0.5 in interval
    ((0.25, 0.75), 0.5, True)
    """

    low: float
    high: float
    confidence_level: float
    method: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "low", float(self.low))
        object.__setattr__(self, "high", float(self.high))
        if not self.low <= self.high:
            raise ValueError(f"An interval needs low <= high; got {self.low} and {self.high}.")

    @property
    def width(self) -> float:
        """The distance from end to end."""
        return self.high - self.low

    def stretched(self, factor: float, *, about: float) -> "Interval":
        """Return the interval with each arm, measured from `about`, times `factor`.

        Parameters
        ----------
        factor : float
            What each arm is multiplied by.
        about : float
            The estimate.

        Returns
        -------
        Interval
            With the same level and method.
        """
        return replace(
            self, low=about - factor * (about - self.low), high=about + factor * (self.high - about)
        )

    def __iter__(self) -> Iterator[float]:
        return iter((self.low, self.high))

    def __len__(self) -> int:
        return 2

    def __getitem__(self, index: int) -> float:
        return (self.low, self.high)[index]

    def __contains__(self, value: float) -> bool:
        return bool(self.low <= value <= self.high)

    def __repr__(self) -> str:
        return (
            f"Interval(low={self.low:.6g}, high={self.high:.6g}, "
            f"confidence_level={self.confidence_level:g}, method={self.method!r})"
        )


def confine(interval: Interval, *, holding: Bounds, within: Bounds) -> Interval:
    """Clip an interval to a loss's range, and extend it to hold two values."""
    return replace(
        interval,
        low=min(max(interval.low, within[0]), holding[0]),
        high=max(min(interval.high, within[1]), holding[1]),
    )
