"""The widening that two fits on half the rows measure."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._core.design import Design
from .._core.evidence import Evidence, Widened
from .._core.formulas import t_quantile, z_quantile
from .._core.interval import Interval
from .._core.sample import LossSample
from .._core.splits import Splits
from ._base import Widening
from ._between_fits import FoldScatter
from ._ends import can_only_gain, opened, widened_by
from ._peak import why_unbounded

MIN_FACTOR = 1.05
# The most that the covariance between folds may add, in units of the holdout's variance.
_MAX_EXCESS = 2.0
_MAX_EXCESS_OF_DIFFERENCE = 3.0
# A few folds give a noisy between-fit variance, which would widen small samples for nothing.
# So it is limited to this share of a row's variance across training sets, plus what is clear.
_USUALLY_SHARED = 0.001
_CHANCE = 0.01


class Halves(Widening):
    """Measure what the holdout interval misses, from two more fits on halves of the rows.

    The factor comes from how much a row's loss changes with the training set, and from
    how much the fold models differ. How much worse the half models are gives an allowance
    for the refit, which sees more rows than the fold models. With many rows and a flexible
    model, those are most of the error.

    It needs three folds or more. The halves are random, or made of whole folds where `cv` is
    the user's own partition.

    Notes
    -----
    The method is supported by simulation, not by proof. With e the out-of-fold losses,
    h those of the half models, and t the share of the rows that a fold model trains on,
    the allowance is ``mean(h - e) * log(1 / t) / log(2 * t)``. The factor is
    ``sqrt(1 + var(h - e) / var(e) + u)``, where u is the variance between the folds that
    their rows don't explain, once h is regressed out of e, over the squared standard error.
    Each is kept within limits, and with halves of whole folds is scaled for their overlap.

    The interval is the loss's whole range if the half models are much better than the fold
    models, or if least squares has about as many features as rows.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn_cvrisk import CVRiskEstimator
    >>> model = CVRiskEstimator(Ridge(), widening="halves").fit(*load_diabetes(return_X_y=True))
    >>> model.result_.n_fits
    12
    """

    name = "halves"

    def plan(self, design: Design) -> Iterator[Splits]:
        """Yield the two splits that train on one half and test on the other.

        Parameters
        ----------
        design : Design
            The rows and the main splits.

        Yields
        ------
        Splits
            One family, under the role ``"halves"``.
        """
        blocks = design.random_halves()
        yield Splits(role="halves", blocks=blocks[None], held_out=np.array([[0], [1]]))

    def widen(self, interval: Interval, evidence: Evidence) -> Widened:
        """Return the wider interval, with its factor and its allowance.

        Parameters
        ----------
        interval : Interval
            The holdout interval.
        evidence : Evidence
            The losses of the main splits and of the halves.

        Returns
        -------
        Widened
            The interval, the factor and the allowance.
        """
        sample, share = evidence.sample, evidence.training_share
        if share is None or share <= 0.5:
            raise ValueError(
                f"The fold models must train on more than half of the rows; got a share of {share}."
            )
        # A model does not differ from itself, wherever its risk lies.
        if not sample.is_difference or sample.values.any():
            for each in (evidence, *evidence.operands):
                is_nested = _nested_share(each, share) is not None
                if (reason := why_unbounded(each, is_nested=is_nested)) is not None:
                    return opened(interval, evidence, reason)
        halves = evidence.losses["halves"].row_means(evidence.rows)
        changes = replace(sample, values=halves - sample.values, bounds=(-math.inf, math.inf))
        half_share, scale = 0.5, 1.0
        if (nested := _nested_share(evidence, share)) is not None:
            # Models on shares s and t of the rows differ with a variance that goes as
            # 1/s + 1/t - 2 if their rows are independent, and as 1/s - 1/t if they are nested.
            half_share, scale = nested, (1 / nested + 1 / share - 2) / (1 / nested - 1 / share)
        covariance = _between_folds(sample, changes, scale)
        between_fits = _between_fits(
            FoldScatter.of_residuals(evidence, is_nested=nested is not None),
            usual=covariance * sample.n_units * _USUALLY_SHARED,
            level=interval.confidence_level,
        )
        return widened_by(
            interval,
            evidence,
            factor=max(MIN_FACTOR, math.sqrt(1 + covariance + between_fits)),
            least=MIN_FACTOR,
            allowance=_allowance(sample, changes, share, half_share),
        )


def _nested_share(evidence: Evidence, share: float) -> float | None:
    """Return the share of the rows that a half model trains on, if the halves are whole folds."""
    main, halves = evidence.losses["main"], evidence.losses["halves"]
    # Where each row or group is a fold, the halves were drawn at random all the same.
    if np.count_nonzero(main.weights) >= evidence.sample.n_units or not main.lies_within(halves):
        return None
    half_share = 1 - (1 - share) * halves.typical_size / main.typical_size
    return half_share if 0 < half_share < share else None


def _between_folds(sample: LossSample, changes: LossSample, scale: float) -> float:
    """Return what the covariance between folds adds, in units of the holdout's variance.

    By Cauchy-Schwarz, that is at most the variance of a row's loss across training sets.
    """
    most = _MAX_EXCESS_OF_DIFFERENCE if sample.is_difference else _MAX_EXCESS
    if not changes.standard_error:
        return 0.0
    if changes.standard_error >= math.sqrt(most / scale) * sample.standard_error:
        return most
    return scale * (changes.standard_error / sample.standard_error) ** 2


def _between_fits(scatter: FoldScatter, *, usual: float, level: float) -> float:
    """Return what the refit's own chance adds, in units of the holdout's variance.

    What lies beyond the usual limit is known from a few folds alone, and takes Student's quantile.
    """
    found = min(scatter.between_fits(), usual + scatter.between_fits(_CHANCE))
    if found <= usual:
        return found
    return usual + (found - usual) * (t_quantile(level, scatter.freedom) / z_quantile(level)) ** 2


def _allowance(sample: LossSample, changes: LossSample, share: float, half_share: float) -> float:
    """Return the refit's gain, if the risk goes on falling with the logarithm of the rows."""
    gain = changes.mean * math.log(1 / share) / math.log(share / half_share)
    if not can_only_gain(sample):
        return gain
    # Half models can break down, as least squares does with as many features as rows. So the
    # risk may fall no faster than the inverse square of the rows.
    height = sample.mean - sample.bounds[0]
    if math.isinf(height):
        # A negated score can be near 0 with much left to gain; its spread then gives the scale.
        height = max(abs(sample.mean), sample.standard_error * math.sqrt(sample.n_units))
    return min(max(0.0, gain), 2 * (1 - share) * height)
