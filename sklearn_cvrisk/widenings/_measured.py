"""The measured widening."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._core.design import Design
from .._core.evidence import Evidence, Widened
from .._core.formulas import hall_ends, t_quantile, wilson_ends
from .._core.interval import Interval
from .._core.sample import LossSample, effective_count
from .._core.splits import Splits
from .._core.types import Bounds, Floats
from ._base import Widening
from ._pairs import as_matrices, fold_pairs

_MIN_FOLDS = 4
_MIN_FACTOR = 1.1


class Measured(Widening):
    """Measure the covariance between folds, from one more fit for each pair of them.

    That is 45 extra fits with 10 folds, and needs at least 4 folds. The method is
    supported by simulation, not by proof. It errs wide when there are nearly as
    many features as rows.
    """

    name = "measured"

    def plan(self, design: Design) -> Iterator[Splits]:
        folds = design.folds()
        if (n_folds := int(folds.max()) + 1) < _MIN_FOLDS:
            raise ValueError(
                f'widening="measured" needs at least {_MIN_FOLDS} folds, and there are {n_folds} '
                f"(n_samples={folds.shape[1]}). Use more folds, or a fixed factor such as 1.5."
            )
        yield fold_pairs(folds)

    def widen(self, interval: Interval, evidence: Evidence) -> Widened:
        main, pairs = evidence.losses["main"], evidence.losses["pairs"]
        shape = (len(pairs.means), -1, 1)
        means, weights = main.means.reshape(shape), main.weights.reshape(shape)
        k = means.shape[1]

        # effects[r, a, b]: how training on fold b changes fold a's part in the estimate.
        effects = (means - as_matrices(pairs.means, k)) * (1 - np.eye(k))
        effects *= weights / weights.mean(axis=1, keepdims=True)
        between = max(0.0, _covariance(effects)) * (k - 1) / k
        if evidence.sample.trials is None and (spread := pairs.unit_deviation()):
            # The effects were seen in models with one fold fewer. With many features those are
            # far noisier than the fold models, so scale the covariance down to match.
            between *= min(1.0, main.unit_deviation() / spread) ** 2
        within = evidence.standard_error**2
        factor = max(_MIN_FACTOR, math.sqrt(1 + between / within)) if within else _MIN_FACTOR

        # The refit has one fold more than the fold models, and gains a little less from it.
        allowance = -float(effects.sum(axis=(1, 2)).mean()) / (k * (k - 1)) * (k - 2) / k
        if not evidence.sample.is_difference:
            allowance = max(0.0, allowance)
        low, high = _ends(interval, evidence, factor)
        return Widened(
            raw_interval=replace(
                interval, low=low - max(allowance, 0), high=high - min(allowance, 0)
            ),
            raw_estimate=evidence.risk,
            raw_standard_error=factor * evidence.standard_error,
            factor=factor,
            allowance=allowance,
            fixed_model_variance=within,
            between_fold_variance=between,
        )


def _covariance(effects: Floats) -> float:
    """Estimate the mean product of the effect of fold a on b and that of b on a.

    Row and column effects are removed by least squares on the off-diagonal cells,
    which separates into a symmetric and an antisymmetric problem.
    """
    k = effects.shape[1]
    mirrored = effects.transpose(0, 2, 1)
    even, odd = (effects + mirrored) / 2, (effects - mirrored) / 2

    sums = even.sum(axis=2, keepdims=True)
    fitted = (sums - sums.sum(axis=1, keepdims=True) / (2 * (k - 1))) / (k - 2)
    even = (even - fitted - fitted.transpose(0, 2, 1)) * (1 - np.eye(k))
    fitted = odd.mean(axis=2, keepdims=True)
    odd = odd - fitted + fitted.transpose(0, 2, 1)

    symmetric = (even**2).sum() / (k * (k - 3) / 2)
    antisymmetric = (odd**2).sum() / ((k - 1) * (k - 2) / 2)
    return float(symmetric - antisymmetric) / 2 / len(effects)


def _ends(interval: Interval, evidence: Evidence, factor: float) -> Bounds:
    """Return the interval whose standard error is `factor` times the holdout's."""
    sample, level = evidence.sample, interval.confidence_level
    if sample.trials is not None and not sample.is_difference:
        start, stop = sample.bounds
        low, high = wilson_ends(sample.rate, sample.effective_trials(level) / factor**2, level)
        return start + low * (stop - start), start + high * (stop - start)
    risk, error = evidence.risk, evidence.standard_error
    if not error:
        return risk, risk
    quantile = t_quantile(level, _degrees_of_freedom(sample))
    low, high = hall_ends(0, 1, _skewness(sample), quantile)
    # A positive risk errs by a ratio, which skewness misses when two tails cancel, as they do
    # for R2 and with weights. So the upper arm is at least that of an interval on the log scale.
    if 0 < (height := risk - sample.bounds[0]) < math.inf and not sample.is_difference:
        high = max(high, height * math.expm1(min(quantile * error / height, 2)) / error)
    # The skewness is that of the row losses; the covariance between folds adds to both arms alike.
    shared = quantile * math.sqrt(factor**2 - _MIN_FACTOR**2)
    below, above = (error * math.hypot(_MIN_FACTOR * arm, shared) for arm in (low, high))
    return risk - below, risk + above


def _skewness(sample: LossSample) -> float:
    """Return the skewness of the mean, raised by up to a half where the tail is heavy.

    A sample shows less of a heavy tail than there is. Heavy means more skewed than
    squared errors with normal noise, whose skewness is sqrt(8).
    """
    excess = abs(sample.skewness) * math.sqrt(sample.n_units / 8)
    return sample.skewness * min(max(excess, 1), 1.5)


def _degrees_of_freedom(sample: LossSample) -> float:
    """Return fewer degrees of freedom where a few rows or groups make up the variance.

    This is Satterthwaite's rule, less the part that Hall's transformation deals with.
    """
    squares = sample.deviations() ** 2
    squares /= squares.sum()
    noise = float(squares @ squares) - sample.skewness**2 - 1 / len(squares)
    freedom = min(sample.degrees_of_freedom, 2 / noise if noise > 0 else math.inf)
    return max(1.0, min(freedom, effective_count(sample.shares()) - 1))
