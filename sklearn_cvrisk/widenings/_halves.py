"""The default widening, whole: what two more fits, on halves of the rows, add to the error.

It is this library's own method, supported by simulation and not by proof. `add_halves` follows
docs/default-interval.md step by step, under the same names:

    e, h    each row's loss under its fold's model, and under the model of the other half
    m, se   the mean of e, and its standard error
    t, s    the share of the rows that a fold model trains on, and a half model
    v, u    the covariance between folds and the variance between fits, in units of se²
    w       for a measure of labels, what bounds the covariance more closely than v
    n, K    the number of rows or groups, and of folds
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from .._data.design import Design
from .._data.sample import LossSample
from .._data.splits import Splits
from .._records.estimate import Estimate, Interval, Widened
from .._support.types import Floats, Ints
from ._base import FixedFactor, Widening
from ._budget import ErrorBudget
from ._ends import Ends, make_ends
from ._evidence import Evidence, FoldLosses

# All these constants are heuristics. Those without a reason of their own were set on the
# simulations in benchmarks/coverage.

# The least factor: two fits can find nothing by chance.
MIN_FACTOR = 1.05

# The most that v may be. It is an upper bound that grows loose as half models get worse. A
# difference gets more, since its se is small where two models agree on most rows.
_MAX_V = 2.0
_MAX_V_OF_DIFFERENCE = 3.0

# A few folds give a noisy u, which would widen small samples for nothing. So u is taken on trust
# only up to v·n times this: the share of a row's variance across fits that all rows usually share.
_USUAL_SHARE = 0.001
# Counting all of u, with Satterthwaite's degrees of freedom, would need no such limit. But that
# widens an error rate's interval by more than a tenth, and `compare` then misses many differences.
# Beyond the limit, u counts as far as it exceeds what rows alone would give this often.
_CHANCE = 0.01
# With fewer rows, groups or trials in a fold, its mean is too far from normal for that test.
_FEWEST_IN_A_FOLD = 100

# c: for a measure of labels, the covariance is at most this many times w. Logistic regression
# needs about 1, and a lasso with far more features than rows needs all of 2. Differences need less.
_C = 2.0
_C_OF_DIFFERENCE = 1.5

# The interval opens if both half models' risks are under this share of the fold models', by this
# many standard errors. Chance alone seldom does that. It does for a learner that is mostly
# chance, such as one random tree, whose refit the folds then do bound only very roughly.
_MUCH_BETTER = 0.6
_CLEARLY = 3.0

SATURATED = (
    "The model has about as many coefficients as rows, and no effective penalty. A few rows more "
    "or less then change its risk many times over, so the folds set no bound on it. Add a penalty "
    "or use fewer features."
)
_HALVES_ARE_BETTER = (
    "Both models fitted on half of the rows were much better than the fold models, so the folds "
    "set no bound on the risk."
)
_BY_CLASS_SHARES = (
    "Many folds hold one class only, and leaving those rows out tips their model against that "
    "class. Use folds that each hold every class, as a number as cv gives."
)
_BY_GROUPS = (
    "With {n_groups} groups, a fit may depend on which of them it trains on. Collect more groups, "
    "or use a steadier model."
)
_BY_ROWS = (
    "Its fits differ widely, or more rows make it worse, as when it can just fit them exactly. "
    "Use a steadier model, such as one with a penalty or with fewer features."
)
# Under this many groups, the choice of groups is the likeliest cause. `few_groups` has the same.
_FEW_GROUPS = 30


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
    ``sqrt(1 + v + u)``. Here ``v = var(h - e) / var(e)``, and u is the variance between the
    folds that their rows don't explain, over the squared standard error. Each is kept within
    limits, and with halves of whole folds is scaled for their overlap. For a measure of labels,
    such as accuracy, a smaller bound takes the place of v, and the factor also allows for a
    shift in how often a fit predicts a class.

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
        budget = evidence._budget(interval)
        operands = [HalfFits(each) for each in evidence.operands]
        return make_ends(add_halves(budget, HalfFits(evidence), operands)).found


class AutoWidening(Halves):
    """The halves where they can be planned, fitted and scored, and otherwise a factor of 1.5.

    The caller catches the failure and keeps its reason, and `Settings.widening_for` then
    says which of the two runs.
    """

    name = "auto"


def add_halves(
    budget: ErrorBudget, fits: "HalfFits", operands: Sequence["HalfFits"] = ()
) -> ErrorBudget:
    """Return the budget with all that the halves show. A difference has two `operands`."""
    evidence = fits.evidence
    # A model does not differ from itself, wherever its risk lies.
    if not fits.e.is_difference or fits.e.values.any():
        for each in (fits, *operands):
            if each.why_open is not None:
                return budget.opened(Halves.name, each.why_open)

    budget = _with_v_and_u(budget, fits)
    budget = budget.at_least("the measure's least factor", evidence.least_factor)
    budget = budget.at_least("close rivals", evidence.rivals_factor)
    return replace(budget, method=Halves.name, f0=MIN_FACTOR, allowance=fits.allowance)


def _with_v_and_u(budget: ErrorBudget, fits: "HalfFits") -> ErrorBudget:
    """Return the budget with the covariance between folds and the variance between fits."""
    n, v, scatter = fits.e.n_units, fits.v, fits.scatter
    u_usual = min(scatter.u, v * n * _USUAL_SHARE)
    u_beyond = min(scatter.u - u_usual, scatter.u_clear())
    budget = budget.plus("covariance between folds", fits.covariance)
    budget = budget.plus("variance between fits", u_usual)
    # This part is known from a few folds alone.
    budget = budget.plus("clear variance between fits", u_beyond, scatter.degrees_of_freedom)
    if fits.u_shift:
        # A shift is variance between fits too, so it is a floor, and no further term.
        budget = budget.at_least("shift", math.sqrt(1 + fits.covariance + fits.u_shift))
    return budget.at_least("least factor", MIN_FACTOR)


class HalfFits:
    """What the half models show of one loss, at any confidence level."""

    def __init__(self, evidence: Evidence) -> None:
        t = evidence.training_share
        if t is None or t <= 0.5:
            raise ValueError(
                f"The fold models must train on more than half of the rows; got a share of {t}."
            )
        self.evidence, self.t = evidence, t
        self.folds, self.halves = evidence.losses["main"], evidence.losses["halves"]
        self.e = evidence.sample
        self.h = self.halves.row_means(evidence.rows)
        # h - e, with the weights and groups of the rows.
        self.changes = _on_rows_of(self.e, self.h - self.e.values)

        # Whether a half model's rows lie inside a fold model's. The plan can't say: random halves
        # of a few groups may be whole folds by chance.
        self.is_nested, self.s = False, 0.5
        if not self._has_one_unit_a_fold and self.folds.lies_within(self.halves):
            # A fold model leaves out the share 1 - t. A half model leaves out as many times
            # more as its test set is larger.
            s = 1 - (1 - t) * self.halves.typical_size / self.folds.typical_size
            if 0 < s < t:
                self.is_nested, self.s = True, s

    @property
    def _has_one_unit_a_fold(self) -> bool:
        return bool(np.count_nonzero(self.folds.weights) >= self.e.n_units)

    @cached_property
    def v(self) -> float:
        """The variance of a row's loss across training sets, up to its cap."""
        se, se_of_changes = self.e.standard_error, self.changes.standard_error
        most = _MAX_V_OF_DIFFERENCE if self.e.is_difference else _MAX_V
        if not se_of_changes:
            return 0.0
        if not se:
            return most
        return min((se_of_changes / se) * (se_of_changes / se) * self._for_overlap, most)

    @property
    def _for_overlap(self) -> float:
        """What turns the changes between nested training sets into those between others.

        Two models differ with a variance that goes as 1/s + 1/t - 2 if their rows are drawn
        independently, and only as 1/s - 1/t if one's rows lie inside the other's.
        """
        s, t = self.s, self.t
        return (1 / s + 1 / t - 2) / (1 / s - 1 / t) if self.is_nested else 1.0

    @cached_property
    def covariance(self) -> float:
        """The covariance between folds: v, by Cauchy-Schwarz, and for labels min(v, c·w).

        Two rows covary only if each can flip the other's label. So the covariance goes as the
        square of the share of labels that flip, as w does, where v goes as the share itself.
        """
        if not self.evidence.is_of_labels:
            return self.v
        c = _C_OF_DIFFERENCE if self.e.is_difference else _C
        return min(self.v, c * self.w)

    @property
    def w(self) -> float:
        """κ·mean(|h - e|)² / var(e), where κ = var(e) / mean(|e - m|)²; infinite if unknown."""
        models = [self.e]
        if self.e.is_difference:
            models = [each.sample for each in self.evidence.operands]
        # Sums over the rows or groups stand for the means, since n cancels in w.
        kappas = [
            (each.standard_error / np.abs(each.deviations()).sum()) ** 2
            for each in models
            if each.standard_error
        ]
        if not kappas or not self.e.standard_error:
            return math.inf
        changes_by_unit = self.changes.deviations() + self.changes.mean * self.changes.shares()
        w = np.mean(kappas) * (np.abs(changes_by_unit).sum() / self.e.standard_error) ** 2
        return float(w) * self._for_overlap

    @cached_property
    def scatter(self) -> "FoldScatter":
        """How much the folds' mean losses differ, once h is regressed out of e.

        The half models were tested on the same rows, and so show which folds are merely harder:
        h is a control variate.
        """
        # A fold of one row or group can't tell its model from its rows.
        if self._has_one_unit_a_fold:
            return FoldScatter()
        rows, folds = self.evidence.rows, self.folds
        e = _on_rows_of(self.e, self._centred_in_halves(self.e.values))
        h = _on_rows_of(self.e, self._centred_in_halves(self.h))
        h_deviations = h.deviations()
        slope = float(e.deviations() @ h_deviations) / (float(h_deviations @ h_deviations) or 1)
        r = _on_rows_of(self.e, e.values - slope * h.values)

        # A fold's own mean need not be that of its rows' e, as with repeats or AUC. So take from
        # it what the regression took from those rows.
        means = (folds.means - folds.means_of(self.e.values - r.values, rows)).ravel()
        # With halves of whole folds, only the folds of one half can be compared.
        predictors: list[Floats] = [np.ones(len(means))]
        if self.is_nested:
            predictors.append(folds.means_of(self._half_of_row, rows).ravel())
        deviations = _residuals(means, np.column_stack(predictors), folds.weights.ravel())
        return FoldScatter.of_deviations(
            self.e, folds, deviations, se_of_rows=r.standard_error, n_means=len(predictors)
        )

    @cached_property
    def allowance(self) -> float:
        """The refit's gain, if the risk goes on falling with the logarithm of the rows."""
        e, s, t = self.e, self.s, self.t
        gain = self.changes.mean * math.log(1 / t) / math.log(t / s)
        if not e.can_only_gain:
            return gain
        height = e.mean - e.bounds[0]
        if math.isinf(height):
            # A negated score can be near 0 with much left to gain; its spread then gives the scale.
            height = max(abs(e.mean), e.standard_error * math.sqrt(e.n_units))
        # Half models can break down, as least squares does with as many features as rows. So the
        # risk may fall no faster than the inverse square of the rows.
        return min(max(0.0, gain), 2 * (1 - t) * height)

    @cached_property
    def u_shift(self) -> float:
        """The variance of a shift in the whole measure from one fit to the next.

        When a tree's leaf crosses the threshold, sensitivity rises and specificity falls for many
        rows at once. That does not average out, and the refit may land on either side. It is read
        from the calls where they are known, and otherwise from the measure's own values. The
        names are those of "Measures that shift", in docs/measures.md.
        """
        if not (se := self.e.standard_error):
            return 0.0
        if (calls := self.evidence.calls) is not None:
            # These values are β·y′ already, so their standard error is β·se′.
            return HalfFits(calls).u_seen() * (calls.sample.standard_error / se) ** 2
        return self.u_seen() if self.evidence.may_shift else 0.0

    def u_seen(self) -> float:
        """Return the variance of the shift that these values show, in units of their own se².

        The folds show a shift, and so does each half model's mean change d. Each of the two is
        noisy, so this is their mean, net of chance.
        """
        if not (se := self.e.standard_error):
            return 0.0
        d = self._means_in_halves(self.changes.values)
        D = float(np.nanmean(d**2)) / se**2
        v_raw = (self.changes.standard_error / se) ** 2

        def u_halves(D: float) -> float:
            # By chance, a mean over half of the rows has the variance 2·v. The rest counts in full
            # if a row's loss changes between fits as much as it varies between rows.
            return min(1.0, v_raw) * (D - 2 * v_raw)

        if self.scatter.K == 1:
            # The folds show nothing, as under leave-one-out. The half models' want of rows moves
            # both alike, so only the variance between the two is a shift.
            variance_of_d = float(np.nanmax(d) - np.nanmin(d)) ** 2 / 2
            return max(0.0, u_halves(variance_of_d / se**2))
        # A shift would scatter the folds too. So beyond V, D is the half models' want of rows.
        return max(0.0, (self.scatter.u_folds + u_halves(min(D, self.scatter.V))) / 2)

    @cached_property
    def why_open(self) -> str | None:
        """Why the folds say nothing about the refit, if that is so.

        The risk of a model that can just fit its rows exactly has a peak there (double descent).
        The fold models and the refit then lie on different parts of that peak. The half models
        may also be the better ones because of how the rows were split.
        """
        if self.evidence.is_saturated:
            return SATURATED
        if not self._halves_are_better():
            return None
        if self.evidence.has_one_class_folds:
            cause = _BY_CLASS_SHARES
        elif self.e.groups is not None and self.e.n_units < _FEW_GROUPS:
            cause = _BY_GROUPS.format(n_groups=self.e.n_units)
        else:
            cause = _BY_ROWS
        return f"{_HALVES_ARE_BETTER} {cause}"

    def _halves_are_better(self) -> bool:
        """Return whether each half model is much better than the fold models, and clearly so."""
        e, floor = self.e, self.e.bounds[0]
        if not e.can_only_gain or math.isinf(floor):
            return False
        # Specificity and its like may rightly fall, as a model learns to call a rare class.
        if self.evidence.may_shift or (e.trials is not None and not e.is_error_rate):
            return False
        # Random halves have an easier task than folds that are stretches of the table.
        if not (self.is_nested or e.groups is not None or self.folds.is_shuffled):
            return False
        is_clear = self.changes.mean < -_CLEARLY * self.changes.standard_error
        is_much_better = self.halves.means.max() - floor < _MUCH_BETTER * (e.mean - floor)
        return is_clear and bool(is_much_better)

    @property
    def _half_of_row(self) -> Ints:
        return self.halves.row_folds(self.evidence.rows)

    def _means_in_halves(self, values: Floats) -> Floats:
        """Return the weighted mean of some values in each half; NaN if it has no tested row."""
        weights = np.ones(len(values)) if self.e.weights is None else self.e.weights
        half = self._half_of_row
        totals = np.bincount(half, weights)
        return np.asarray(
            np.bincount(half, weights * values) / np.where(totals > 0, totals, np.nan)
        )

    def _centred_in_halves(self, values: Floats) -> Floats:
        return np.asarray(values - self._means_in_halves(values)[self._half_of_row])


def _on_rows_of(sample: LossSample, values: Floats) -> LossSample:
    """Return other values, of any size, with a sample's weights and groups."""
    return replace(sample, values=values, bounds=(-math.inf, math.inf))


def _residuals(values: Floats, predictors: Floats, weights: Floats) -> Floats:
    """Return what weighted least squares leaves of some values."""
    roots = np.sqrt(weights)
    coefficients = np.linalg.lstsq(predictors * roots[:, None], values * roots, rcond=None)[0]
    return np.asarray(values - predictors @ coefficients)


@dataclass(frozen=True, kw_only=True)
class FoldScatter:
    """The variance between fits: an unstable model's fits differ on all rows at once.

    No variance over rows can show that. The folds' means then differ by more than their rows
    explain, as the groups do in a one-way analysis of variance.

    Attributes
    ----------
    V : float
        The variance of the folds' means, in units of se².
    V_rows : float
        What their rows alone would give it: K·se(r)², in units of se².
    K : float
        The number of folds; if they are unequal, Kish's effective count.
    degrees_of_freedom : float
        Those of V.
    fold_size : int
        The rows, groups or trials in a fold.
    """

    V: float = 0.0
    V_rows: float = 0.0
    K: float = 1.0
    degrees_of_freedom: float = 1.0
    fold_size: int = 0

    @property
    def u(self) -> float:
        """What the refit's own chance adds to the error, in units of se²."""
        return self._beyond(self.V_rows)

    @property
    def u_folds(self) -> float:
        """u before it is kept from falling below 0."""
        return (self.V - self.V_rows) * (1 + 1 / self.K)

    def u_clear(self, chance: float = _CHANCE) -> float:
        """Return the part of u beyond what rows alone give this often, by a chi-squared test."""
        if self.fold_size < _FEWEST_IN_A_FOLD:
            return 0.0
        chi_squared = float(special.chdtri(self.degrees_of_freedom, chance))
        return self._beyond(self.V_rows * chi_squared / self.degrees_of_freedom)

    def _beyond(self, explained: float) -> float:
        # The refit is one more such fit, set against the mean of K others.
        return max(0.0, self.V - explained) * (1 + 1 / self.K)

    @classmethod
    def of_losses(cls, e: LossSample, folds: FoldLosses) -> "FoldScatter":
        """Measure it without the halves, from the folds' mean losses alone."""
        deviations = folds.means.ravel() - folds.mean
        return cls.of_deviations(e, folds, deviations, se_of_rows=e.standard_error, n_means=1)

    @classmethod
    def of_deviations(
        cls,
        e: LossSample,
        folds: FoldLosses,
        deviations: Floats,
        *,
        se_of_rows: float,
        n_means: int,
    ) -> "FoldScatter":
        """Measure it from each fold's deviation from one of `n_means` means."""
        se = e.standard_error
        if not se or np.count_nonzero(folds.weights) <= n_means:
            return cls()
        shares = folds.weights.ravel() / folds.weights.sum()
        K = 1 / float(shares @ shares)
        weight_of_rows = len(e.values) if e.weights is None else e.weights.sum()
        tests_of_a_row = float(folds.weights.sum() / weight_of_rows)

        # With equal folds, V is the sum of the squared deviations over K - n_means. Very unequal
        # folds can bring K down to n_means, and still leave some freedom.
        squares = float(np.sum((K * shares * deviations / se) ** 2))
        divisor = max(K - n_means, (K - 1) / n_means, math.ulp(1))
        n = min(e.degrees_of_freedom + 1, e.trials or math.inf)
        return cls(
            V=squares / divisor,
            V_rows=K * (se_of_rows / se) ** 2 / tests_of_a_row,
            K=K,
            degrees_of_freedom=max(K - n_means, 1),
            fold_size=round(n * tests_of_a_row / K),
        )


def add_unshared_halves(
    budget: ErrorBudget, a: Ends, b: Ends, shared: HalfFits | None
) -> ErrorBudget:
    """Return the budget of a less b, two risks that had other folds or other halves.

    What each model's own halves add to its variance is taken to be unrelated to the other's, and
    each refit gains its own allowance. The factor is at least what the halves show of the
    difference, if those are `shared`, and otherwise the classic fixed one.
    """
    added, allowances = 0.0, []
    for own in (a, b):
        if own.found.factor is None:
            return budget.opened(Halves.name, own.found.note)
        added += (own.found.factor**2 - MIN_FACTOR**2) * own.standard_error**2
        allowances.append(own.found.allowance or 0.0)

    least = FixedFactor().factor if shared is None else _with_v_and_u(budget, shared).factor
    if budget.standard_error:
        budget = budget.plus("each model's own halves", added / budget.standard_error**2)
    return replace(
        budget.at_least("least factor", least),
        method=Halves.name,
        f0=MIN_FACTOR,
        allowance=allowances[0] - allowances[1],
    )


def factor_of_rivals(chosen: Estimate, candidates: Sequence[Estimate]) -> float:
    """Return the root mean square of the measured factors of a chosen model and its close rivals.

    A model wins partly because none of its few fits went badly, so its own folds understate
    the variance between fits. Rivals with a risk inside its interval might as well have won.
    """
    factors = []
    for candidate in candidates:
        found = candidate.widening
        if found is None or found.factor is None or found.is_fixed:
            continue
        if candidate.value in chosen.widened_interval:
            factors.append(found.factor)
    return math.sqrt(np.mean(np.square(factors))) if factors else 0.0
