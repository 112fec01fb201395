"""The widening that two fits on half the rows measure, and what it adds to the variance."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy import special

from .._data.design import Design
from .._data.sample import LossSample, t_quantile, z_quantile
from .._data.splits import Splits
from .._records.estimate import Interval, Widened
from .._support.types import Floats
from ._base import Evidence, FoldLosses, Widening
from ._ends import MIN_FACTOR, can_only_gain, opened, widened_by

# With fewer rows, groups or trials in a fold, its mean is too far from normal for a test.
_FEWEST_A_FOLD = 100

SATURATED = (
    "The model has about as many coefficients as rows, and no effective penalty. A few rows more "
    "or less then change its risk many times over, so the folds set no bound on it. Add a penalty "
    "or use fewer features."
)
_GETS_WORSE = (
    "Both models fitted on half of the rows were much better than the fold models. More rows make "
    "this model worse, so the folds set no bound on its risk. Regularise it more strongly."
)
# Heuristics. By chance, both half models of an unstable learner are a quarter better in up to 3%
# of samples, and two fifths better in under 1%.
_MUCH_BETTER = 0.6
_CLEARLY = 3.0

# The most that the covariance between folds may add, in units of the holdout's variance.
_MAX_EXCESS = 2.0
_MAX_EXCESS_OF_DIFFERENCE = 3.0
# A few folds give a noisy between-fit variance, which would widen small samples for nothing.
# So it is limited to this share of a row's variance across training sets, plus what is clear.
_USUALLY_SHARED = 0.001
_CHANCE = 0.01

_MAX_FACTOR = 10.0


# The between-fit variance: an unstable model's fits differ on all rows at once. No variance over
# rows can show that. The folds then differ by more than their rows explain.


@dataclass(frozen=True)
class FoldScatter:
    """The variance of the mean that the folds show, and the part that their rows explain.

    Both are in units of the holdout's variance. With K equal folds, `part` is 1 / K.
    """

    seen: float = 0.0
    explained: float = 0.0
    part: float = 1.0
    freedom: float = 1.0
    fold_size: int = 0

    @classmethod
    def of_losses(cls, sample: LossSample, main: FoldLosses) -> "FoldScatter":
        """Measure it from the folds' mean losses alone."""
        return cls._of(sample, main, main.means.ravel() - main.mean, sample.standard_error, 1)

    @classmethod
    def of_residuals(
        cls, evidence: Evidence, by_halves: Floats, *, is_nested: bool
    ) -> "FoldScatter":
        """Measure it with the half models' losses regressed out, as a control variate.

        They were tested on the same rows, and so show which folds are merely harder. If the
        halves are whole folds, only folds of one half can be compared.
        """
        sample, rows, main = evidence.sample, evidence.rows, evidence.losses["main"]
        # A fold of one row or group can't tell its model from its rows.
        if np.count_nonzero(main.weights) == sample.n_units:
            return cls()
        sides = evidence.losses["halves"].row_folds(rows)
        own, control = (_centred(sample, values, sides) for values in (sample.values, by_halves))
        by_unit = control.deviations()
        slope = float(own.deviations() @ by_unit) / (float(by_unit @ by_unit) or 1)
        residuals = replace(own, values=own.values - slope * control.values)
        means = (main.means - main.means_of(sample.values - residuals.values, rows)).ravel()
        columns: list[Floats] = [np.ones(len(means))]
        if is_nested:
            columns.append(main.means_of(sides, rows).ravel())
        design, roots = np.column_stack(columns), np.sqrt(main.weights.ravel())
        fitted = design @ np.linalg.lstsq(design * roots[:, None], means * roots, rcond=None)[0]
        return cls._of(sample, main, means - fitted, residuals.standard_error, len(columns))

    @classmethod
    def _of(
        cls, sample: LossSample, main: FoldLosses, gaps: Floats, row_error: float, n_fitted: int
    ) -> "FoldScatter":
        error, total = sample.standard_error, float(main.weights.sum())
        if not error or np.count_nonzero(main.weights) <= n_fitted:
            return cls()
        shares = main.weights.ravel() / total
        part = float(shares @ shares)
        once = float(len(sample.values) if sample.weights is None else sample.weights.sum())
        n_passes = total / once
        deviations = shares * gaps / error
        count = min(sample.degrees_of_freedom + 1, sample.trials or math.inf)
        return cls(
            # Very unequal folds still leave some freedom beside their halves' means.
            seen=float(deviations @ deviations)
            / max(1 - n_fitted * part, (1 - part) / n_fitted, math.ulp(1)),
            explained=(row_error / error) ** 2 / n_passes,
            part=part,
            freedom=max(1 / part - n_fitted, 1),
            fold_size=round(count * n_passes * part),
        )

    def between_fits(self, chance: float | None = None) -> float:
        """Return what the refit's own chance adds, in units of the holdout's variance.

        With `chance`, return only what lies beyond a spread that rows alone would pass that often.
        """
        explained = self.explained
        if chance is not None:
            if self.fold_size < _FEWEST_A_FOLD:
                return 0.0
            explained *= float(special.chdtri(self.freedom, chance)) / self.freedom
        # The refit is one more such fit, set against the mean of the others.
        return max(0.0, self.seen - explained) / self.part * (1 + self.part)


def _centred(sample: LossSample, values: Floats, sides: np.ndarray) -> LossSample:
    """Return values on the sample's rows, less the mean of each row's half."""
    weights = np.ones(len(values)) if sample.weights is None else sample.weights
    totals = np.bincount(sides, weights)
    means = np.bincount(sides, weights * values) / np.where(totals > 0, totals, 1)
    return replace(sample, values=values - means[sides], bounds=(-math.inf, math.inf))


# Signs that more rows make the model worse, so that the folds bound nothing. The risk of a model
# that can just fit its rows exactly has a peak there (double descent). The fold models and the
# refit then lie on different parts of that peak.


def _why_unbounded(evidence: Evidence, changes: LossSample, *, is_nested: bool) -> str | None:
    """Return why the folds say nothing about the refit of one model, if that is so."""
    if evidence.is_saturated:
        return SATURATED
    # Random halves have an easier task than folds that are stretches of the table.
    is_comparable = (
        is_nested or evidence.sample.groups is not None or evidence.losses["main"].is_shuffled
    )
    return _GETS_WORSE if is_comparable and _halves_are_better(evidence, changes) else None


def _halves_are_better(evidence: Evidence, changes: LossSample) -> bool:
    """Return whether each half model is much better than the fold models, and clearly so."""
    sample, halves = evidence.sample, evidence.losses["halves"]
    floor = sample.bounds[0]
    # Specificity and its like may rightly fall, as a model learns to call a rare class.
    is_one_sided = sample.trials is not None and not sample.is_error_rate
    if not can_only_gain(sample) or is_one_sided or math.isinf(floor):
        return False
    is_clear = changes.mean < -_CLEARLY * changes.standard_error
    return is_clear and bool(halves.means.max() - floor < _MUCH_BETTER * (sample.mean - floor))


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
        found = _find(evidence)
        # A model does not differ from itself, wherever its risk lies.
        if not evidence.sample.is_difference or evidence.sample.values.any():
            for each in (found, *map(_find, evidence.operands)):
                if each.why_unbounded is not None:
                    return opened(interval, evidence, each.why_unbounded)
        usual = found.covariance * evidence.sample.n_units * _USUALLY_SHARED
        between_fits = _between_fits(found.scatter, usual=usual, level=interval.confidence_level)
        return widened_by(
            interval,
            evidence,
            factor=max(MIN_FACTOR, math.sqrt(1 + found.covariance + between_fits)),
            least=MIN_FACTOR,
            allowance=found.allowance,
        )


class _Findings(NamedTuple):
    """What the halves show, at any confidence level."""

    covariance: float
    scatter: FoldScatter
    allowance: float
    why_unbounded: str | None


# A p-value or a tied set asks for the same interval at several levels.
_FOUND: WeakKeyDictionary[Evidence, _Findings] = WeakKeyDictionary()


def _find(evidence: Evidence) -> _Findings:
    if evidence in _FOUND:
        return _FOUND[evidence]
    sample, share = evidence.sample, evidence.training_share
    if share is None or share <= 0.5:
        raise ValueError(
            f"The fold models must train on more than half of the rows; got a share of {share}."
        )
    halves = evidence.losses["halves"].row_means(evidence.rows)
    changes = replace(sample, values=halves - sample.values, bounds=(-math.inf, math.inf))
    half_share, scale = 0.5, 1.0
    if (nested := _nested_share(evidence, share)) is not None:
        # Models on shares s and t of the rows differ with a variance that goes as
        # 1/s + 1/t - 2 if their rows are independent, and as 1/s - 1/t if they are nested.
        half_share, scale = nested, (1 / nested + 1 / share - 2) / (1 / nested - 1 / share)
    _FOUND[evidence] = _Findings(
        covariance=_between_folds(sample, changes, scale),
        scatter=FoldScatter.of_residuals(evidence, halves, is_nested=nested is not None),
        allowance=_allowance(sample, changes, share, half_share),
        why_unbounded=_why_unbounded(evidence, changes, is_nested=nested is not None),
    )
    return _FOUND[evidence]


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


def factor_with_shift(factor: float, evidence: Evidence) -> float:
    """Return the factor, raised for a shift of the whole measure from one fit to the next.

    When a tree's leaf crosses the threshold, sensitivity rises and specificity falls for many
    rows at once. That does not average out, and the refit may land on either side. Each half
    model's mean change shows such a shift. It counts in full if a row's loss changes between
    fits as much as it varies between rows, and in proportion for a steadier model.
    """
    sample, halves = evidence.sample, evidence.losses["halves"]
    if not sample.standard_error:
        return factor
    changes = halves.row_means(evidence.rows) - sample.values
    sides = halves.row_folds(evidence.rows)
    weights = np.ones(len(changes)) if sample.weights is None else sample.weights
    totals = np.bincount(sides, weights)
    shifts = np.bincount(sides, weights * changes)[totals > 0] / totals[totals > 0]
    spread = replace(sample, values=changes, bounds=(-math.inf, math.inf)).standard_error
    unsteadiness = min(1.0, (spread / sample.standard_error) ** 2)
    added = unsteadiness * float(np.mean(shifts**2)) / sample.standard_error**2
    return max(factor, min(math.sqrt(factor**2 + added), _MAX_FACTOR))


class AutoWidening(Halves):
    """The halves where they can be planned, fitted and scored, and otherwise a factor of 1.5.

    The caller catches the failure and keeps its reason, and `Settings.widening_for` then
    says which of the two runs.
    """

    name = "auto"
