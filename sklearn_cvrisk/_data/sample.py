"""The loss sample, which is all that an interval may see, and the formulas that read it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from .._support.types import Bounds, Floats, Ints

# Where Hall's cube root gives way to its tangent; see `_hall_arm`. A heuristic: at 95% with
# many rows, the skewness of the mean is then about 0.39.
_HALL_LIMIT = 0.8


def z_quantile(confidence_level: float) -> float:
    """Return the two-sided normal quantile."""
    return -float(special.ndtri((1 - confidence_level) / 2))


def t_quantile(confidence_level: float, degrees_of_freedom: float) -> float:
    """Return the two-sided Student quantile."""
    return -float(special.stdtrit(degrees_of_freedom, (1 - confidence_level) / 2))


def wilson_ends(rate: float, trials: float, confidence_level: float) -> Bounds:
    """Return Wilson's (1927) score interval. `trials` need not be whole, and may be 0."""
    z2 = z_quantile(confidence_level) ** 2
    centre = (trials * rate + z2 / 2) / (trials + z2)
    arm = math.sqrt(z2 * (trials * rate * (1 - rate) + z2 / 4)) / (trials + z2)
    return centre - arm, centre + arm


def hall_ends(mean: float, standard_error: float, skewness: float, quantile: float) -> Bounds:
    """Return Hall's (1992) interval, where `skewness` is that of the mean."""
    return (
        mean - standard_error * _hall_arm(quantile, -skewness),
        mean + standard_error * _hall_arm(quantile, skewness),
    )


def _hall_arm(quantile: float, skewness: float) -> float:
    """Return the upper arm in standard errors.

    With a the skewness, Hall's (1992) g(T) = T + a·T²/3 + a²·T³/27 + a/6 is nearly normal. Solving
    g(-arm) = -quantile gives arm = (3/a)·(1 - cbrt(1 - x)), where x = a·(quantile + a/6).

    The cube root is vertical at x = 1, where the arm doubles and then shrinks again.
    Following the tangent from just before that point keeps it smooth and increasing.
    """
    if abs(skewness) < 1e-8:
        return quantile
    x = skewness * (quantile + skewness / 6)
    root = math.cbrt(1 - min(x, _HALL_LIMIT))
    along_tangent = max(0.0, x - _HALL_LIMIT) / (3 * root**2)
    return 3 / skewness * (1 - root + along_tangent)


def effective_count(weights: Floats) -> float:
    """Return Kish's count: how many equal weights would be as informative as these."""
    squares = float(weights @ weights)
    return float(weights.sum()) ** 2 / squares if squares else 0.0


@dataclass(frozen=True, kw_only=True, eq=False)
class LossSample:
    """One loss for each tested row, in row order.

    Under repeated cross-validation there is still one value a row: their mean is
    that of all repeats, and their spread is that of a single model's losses.

    Attributes
    ----------
    values : ndarray of shape (n,)
        The losses.
    weights : ndarray of shape (n,) or None
        Positive weights; None when they are all equal.
    groups : ndarray of shape (n,) or None
        Group numbers from 0 up, without gaps.
    bounds : tuple of float
        The range of the risk.
    trials : float or None
        For a risk that behaves like a proportion, the number of trials behind it,
        such as the number of positive rows for recall.
    is_error_rate : bool
        Whether each loss is 0 or 1.
    is_difference : bool
        Whether the values are differences between two models' losses.
    is_of_ranks : bool
        Whether the risk scores how the rows are ranked, as AUC does, so that it counts no rows.
    has_direction : bool
        Whether lower is better. False for a measure such as a calibration slope, which
        more training rows may move either way.
    """

    values: Floats
    weights: Floats | None = None
    groups: Ints | None = None
    bounds: Bounds = (-math.inf, math.inf)
    trials: float | None = None
    is_error_rate: bool = False
    is_difference: bool = False
    is_of_ranks: bool = False
    has_direction: bool = True

    @cached_property
    def mean(self) -> float:
        """The weighted mean: the estimate of the risk."""
        mean = (
            self.values[0] if self._is_constant else np.average(self.values, weights=self.weights)
        )
        # Within rounding of an end is that end, whichever way the processor's sums fell.
        mean = next((end for end in self.bounds if abs(mean - end) <= self._rounding), mean)
        return min(max(float(mean), self.bounds[0]), self.bounds[1])

    @cached_property
    def standard_error(self) -> float:
        """The standard error of the mean; cluster-robust (CR3) when there are groups."""
        if self._is_constant:
            return 0.0
        error = self.error_about(self.values - self.mean)
        # Groups can balance out exactly, and then only rounding is left.
        return error if self.groups is None or error > 1e-14 * abs(self.mean) else 0.0

    @cached_property
    def degrees_of_freedom(self) -> float:
        """One less than the number of groups, or than the effective number of rows."""
        if self.groups is None and self.weights is not None:
            return max(effective_count(self.weights) - 1, 1.0)
        return self.n_units - 1

    @cached_property
    def _is_constant(self) -> bool:
        # Rounding must not pass for variation: it would give a tiny, confident interval.
        low, high = float(self.values.min()), float(self.values.max())
        return high - low <= max(1e-13 * max(abs(low), abs(high)), self._rounding)

    @property
    def _rounding(self) -> float:
        # A score's values are differences of numbers near 1, so they can be noise about 0.
        return 0.0 if self.trials is None else 1e-10

    @cached_property
    def n_units(self) -> int:
        """The number of independent units: groups, or else rows."""
        return len(self.values) if self.groups is None else int(self.groups.max()) + 1

    @cached_property
    def skewness(self) -> float:
        """The skewness of the mean: for plain rows, that of the losses over sqrt(n)."""
        deviations = self.deviations()
        size = math.sqrt(deviations @ deviations)
        if not size:
            return 0.0
        deviations /= size
        return float(np.einsum("i,i,i->", deviations, deviations, deviations))

    @property
    def can_only_gain(self) -> bool:
        """Whether more training rows are expected to lower the mean, and never to raise it."""
        return self.has_direction and not self.is_difference

    @property
    def rate(self) -> float:
        """The mean as a share of its range."""
        return (self.mean - self.bounds[0]) / (self.bounds[1] - self.bounds[0])

    def effective_trials(self, confidence_level: float) -> float:
        """Return the trials of a plain proportion this precise (Korn and Graubard 1998).

        Parameters
        ----------
        confidence_level : float
            The level, between 0 and 1.

        Returns
        -------
        float
            At most `trials`, which must be set.

        Notes
        -----
        The count is p(1 - p) over the variance. With groups it is multiplied by the squared
        ratio of the normal quantile to Student's [1]_.

        References
        ----------
        .. [1] Korn and Graubard, "Confidence intervals for proportions with small expected
           number of positive counts estimated from survey data", Survey Methodology 24
           (1998).
        """
        assert self.trials is not None
        trials, n = self.trials, self.n_units
        variance = (self.standard_error / (self.bounds[1] - self.bounds[0])) ** 2
        if self.groups is None:
            variance *= (n - 1) / n
        if variance > 0 and 0 < self.rate < 1:
            trials = min(trials, self.rate * (1 - self.rate) / variance)
        elif self.groups is not None:
            trials = min(trials, n)
        if self.groups is not None:
            trials *= (z_quantile(confidence_level) / t_quantile(confidence_level, n - 1)) ** 2
        return trials

    def shares(self) -> Floats:
        """Return the share of the total weight in each independent unit: row or group.

        Returns
        -------
        ndarray of shape (n_units,)
            The shares, which sum to 1.
        """
        weights = np.ones(len(self.values)) if self.weights is None else self.weights
        shares: Floats = weights / weights.sum()
        return shares if self.groups is None else np.bincount(self.groups, shares).astype(float)

    def deviations(self) -> Floats:
        """Return what each independent unit adds to the error of the mean.

        Returns
        -------
        ndarray of shape (n_units,)
            The weighted deviations from the mean, which sum to 0.
        """
        if self._is_constant:
            return np.zeros(self.n_units)
        return self._by_unit(self.values - self.mean)

    def error_about(self, centred: Floats) -> float:
        """Return the standard error implied by centred values, which are overwritten.

        Parameters
        ----------
        centred : ndarray of shape (n,)
            One deviation for each row.

        Returns
        -------
        float
            The standard error of their mean, allowing for weights and groups.
        """
        deviations = self._by_unit(centred)
        if self.groups is None and self.weights is None:
            return math.sqrt(deviations @ deviations * self.n_units / (self.n_units - 1))
        # A unit pulls the mean towards itself by its share, which shrinks its deviation. Rows
        # are corrected by the root of that (HC2), which gives s / sqrt(n) for equal weights.
        # Groups are corrected in full (CR3), as the jackknife would.
        remainder = np.maximum(1 - self.shares(), np.finfo(float).eps)
        deviations /= np.sqrt(remainder) if self.groups is None else remainder
        return math.sqrt(deviations @ deviations)

    def _by_unit(self, deviations: Floats) -> Floats:
        if self.weights is None:
            deviations /= len(deviations)
        else:
            deviations *= self.weights
            deviations /= self.weights.sum()
        if self.groups is None:
            return deviations
        return np.bincount(self.groups, deviations).astype(float)
