"""The one record of what is known about an estimate's error.

Each source adds to it: a widening, the whole that a subgroup belongs to, a choice among models.
`_ends.make_ends` then turns it into intervals. The name is that of metrology, where a budget
lists the components of a measurement's variance, each with its degrees of freedom.
"""

import math
from dataclasses import dataclass, replace

from .._data.sample import LossSample, t_quantile, z_quantile
from .._records.estimate import Interval, Widened
from .._support.types import Bounds


@dataclass(frozen=True)
class Component:
    """A variance that a test set's standard error leaves out.

    Attributes
    ----------
    name : str
        Where it comes from, for whoever inspects a budget.
    variance : float
        In units of se², the variance that a test set would have.
    degrees_of_freedom : float
        Those of its own estimate; infinite if it is taken as known.
    """

    name: str
    variance: float
    degrees_of_freedom: float = math.inf

    def counted_at(self, confidence_level: float) -> float:
        """Return the variance, raised so that it gets Student's quantile and not the normal one."""
        if math.isinf(self.degrees_of_freedom):
            return self.variance
        student = t_quantile(confidence_level, self.degrees_of_freedom)
        return self.variance * (student / z_quantile(confidence_level)) ** 2


@dataclass(frozen=True, kw_only=True, eq=False)
class ErrorBudget:
    """All that bears on the ends of one estimate's intervals, at one confidence level.

    Every figure is in the units of the loss.

    Attributes
    ----------
    sample : LossSample
        The losses. Their mean is the estimate.
    standard_error : float
        se: what a test set of these losses would have.
    holdout : Interval
        That test set's interval, by the chosen method.
    method : str or None
        The name of the widened interval; None if nothing widened it.
    components : tuple of Component
        The further variances. Together they give the `factor`.
    f0 : float or None
        A measured widening's least factor. If set, the ends are made anew from the losses, whose
        skew they follow up to this factor. Otherwise the arms of an interval are stretched: those
        of `given`, or else of `holdout`.
    given : Widened or None
        The answer of a widening that makes its own ends. Components widen it further.
    allowance : float or None
        A bias that may or may not be there: how much lower the refit's risk is expected to be
        than the fold models'. It extends one end.
    pessimism : float
        A bias of folds that each hold out one class, whose models lean to the other classes.
        The lower end reaches at least this far below the plain interval's.
    optimism : float
        A bias of a model that was chosen on these rows. It moves the estimate and all ends.
    choice_deviations : pair of float or None
        How far below and above the estimate a bootstrap of that choice reached.
    between_runs : tuple of Component
        For a mean of runs, s²/R; for a difference, that of each side. Unlike `components` these
        are not in units of se², which may be 0, and a test set has them too.
    why_open : str or None
        Why the folds set no bound on the risk, if that is so.
    note : str or None
        Why this widening ran, if another was asked for.
    is_ratio, is_maximum : bool
        Whether the measure is a ratio of rates, or the worst row's loss.
    may_reach_bounds : bool
        Whether a shift between fits can take a proportion to 0 or 1, as it takes recall if the
        refit gives every row the same answer.
    span : float or None
        For a loss of labels whose range is unknown: always wrong less always right.
    """

    sample: LossSample
    standard_error: float
    holdout: Interval
    method: str | None = None

    components: tuple[Component, ...] = ()
    f0: float | None = None
    given: Widened | None = None

    allowance: float | None = None
    pessimism: float = 0.0
    optimism: float = 0.0
    choice_deviations: Bounds | None = None

    between_runs: tuple[Component, ...] = ()

    why_open: str | None = None
    note: str | None = None

    is_ratio: bool = False
    is_maximum: bool = False
    may_reach_bounds: bool = False
    span: float | None = None

    @property
    def confidence_level(self) -> float:
        """The level of every interval."""
        return self.holdout.confidence_level

    @property
    def given_factor(self) -> float:
        """The factor before any component: the `given` answer's, or what its width implies."""
        if self.given is None:
            return 1.0
        if self.given.factor is not None:
            return self.given.factor
        return width_ratio(self.given.raw_interval, self.holdout, self.sample.bounds)

    @property
    def factor(self) -> float:
        """f: the standard error with every component, over se."""
        return math.sqrt(self._variance) if self.components else self.given_factor

    @property
    def _variance(self) -> float:
        total = self.given_factor**2
        for component in self.components:
            total += component.counted_at(self.confidence_level)
        return total

    def plus(
        self, name: str, variance: float, degrees_of_freedom: float = math.inf
    ) -> "ErrorBudget":
        """Return the budget with one more variance, in units of se²."""
        if variance <= 0:
            return self
        component = Component(name, variance, degrees_of_freedom)
        return replace(self, components=(*self.components, component))

    def at_least(self, name: str, factor: float) -> "ErrorBudget":
        """Return the budget with whatever variance it lacks to reach a factor.

        The order matters: what is added later comes on top of this floor.
        """
        return self.plus(name, factor**2 - self._variance)

    def with_answer(self, method: str, answer: Interval | Widened) -> "ErrorBudget":
        """Return the budget with what a widening's `widen` returned."""
        if isinstance(answer, Interval):
            answer = Widened(raw_interval=answer, raw_estimate=self.sample.mean)
        return replace(self, method=method, given=answer)

    def opened(self, method: str, reason: str | None) -> "ErrorBudget":
        """Return the budget of a risk that nothing bounds within its range."""
        return replace(self, method=method, why_open=reason or "")


def width_ratio(wider: Interval, plain: Interval, bounds: Bounds = (-math.inf, math.inf)) -> float:
    """Return the factor that a method without one implies, within the loss's range."""
    if not plain.width:
        return 1.0
    low = min(max(wider.low, bounds[0]), plain.low)
    high = max(min(wider.high, bounds[1]), plain.high)
    return (high - low) / plain.width
