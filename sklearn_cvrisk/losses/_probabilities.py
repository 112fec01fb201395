"""Measures of predicted probabilities: their loss, their calibration, and their net benefit."""

import math

import numpy as np
from scipy.special import expit, log_expit

from .._data.predictions import HeldOut
from .._data.targets import Targets
from .._records.context import Diagnostic
from .._records.estimate import Measure
from .._support.checks import check_number
from .._support.types import Array, Bounds, Floats
from ._base import Loss, Traits, Undefined, over_outputs

# Numerical settings of the Newton's method that fits a calibration. It gives up after so many
# steps, and has converged at this relative step. A step goes at most this far in log odds beyond
# the coefficients' own size, and is halved while the likelihood falls by more than rounding.
_MOST_STEPS = 200
_CONVERGED = 1e-10
_LONGEST_STEP = 4
_ROUNDING = 1e-13


def _smallest(held_out: HeldOut) -> float:
    """Return the precision of the probabilities' own type, at which scikit-learn clips them."""
    dtype = held_out.y_pred.dtype
    return float(np.finfo(dtype if dtype.kind == "f" else float).eps)


class _ProbabilityLoss(Loss):
    response = "predict_proba"
    traits = Traits(needs="labels")

    def check_targets(self, targets: Targets) -> None:
        super().check_targets(targets)
        if targets.classes is None and not np.isin(targets.y, (0, 1)).all():
            raise ValueError(f"With several outputs, {self.name} needs y to hold only 0 and 1.")

    def _of_truth(self, held_out: HeldOut) -> Floats:
        """Return the probability that was given to what happened."""
        given = np.asarray(held_out.y_pred, dtype=float)
        if held_out.classes is None:
            return np.where(held_out.y_true, given, 1 - given)
        return given[np.arange(len(given)), held_out.true_codes]


class LogLoss(_ProbabilityLoss):
    """Probabilities are clipped at the precision of their type, as in scikit-learn."""

    name = "log_loss"
    wording = Measure(
        name,
        "log loss",
        "How surprised the model is by what happens. Confident mistakes cost most.",
    )
    bounds = (0.0, math.inf)

    def evaluate(self, held_out: HeldOut) -> Floats:
        smallest = _smallest(held_out)
        return over_outputs(-np.log(np.clip(self._of_truth(held_out), smallest, 1 - smallest)))

    def find_doubts(self, held_out: HeldOut) -> list[Diagnostic]:
        smallest = _smallest(held_out)
        clipped = (over_outputs(self._of_truth(held_out) < smallest) > 0) & (held_out.weights > 0)
        if not (count := len(np.unique(held_out.rows[clipped]))):
            return []
        return [
            Diagnostic(
                code="clipped_probabilities",
                cause=f"The true class had probability 0 in {count:,} of the rows. It was clipped "
                f"to {smallest:.1e}, an arbitrary log loss of {-math.log(smallest):.0f} each.",
                remedy='Calibrate the model, merge rare classes, or use "brier".',
                numbers={"n_clipped": count, "clip": smallest},
            )
        ]


class Brier(_ProbabilityLoss):
    """As in scikit-learn: from 0 to 1 for two classes, and from 0 to 2 for more."""

    name = "brier"
    wording = Measure(
        name, "Brier score", "The mean squared gap between the stated probability and what happens."
    )

    def evaluate(self, held_out: HeldOut) -> Floats:
        truth = self._of_truth(held_out)
        if held_out.classes is None or len(held_out.classes) <= 2:
            return over_outputs((1 - truth) ** 2)
        others = np.einsum("ij,ij->i", held_out.y_pred, held_out.y_pred, dtype=float) - truth**2
        return np.asarray((1 - truth) ** 2 + np.maximum(others, 0))

    def bounds_for(self, targets: Targets) -> Bounds:
        return 0.0, 2.0 if targets.classes is not None and len(targets.classes) > 2 else 1.0


class _Recalibration(Loss):
    """A coefficient of the outcome's logistic regression on the log odds, over all folds."""

    response = "predict_proba"
    traits = Traits(needs="binary", is_row_mean=False)

    def _read(self, held_out: HeldOut) -> tuple[Array, Floats, Array]:
        """Return whether each row is positive, its log odds, and whether it bears on the fit.

        A row that is certain and right is as likely under any recalibration, so it does not.
        """
        assert held_out.pos_code is not None
        events, counted = held_out.true_codes == held_out.pos_code, held_out.weights > 0
        # Both columns, since a probability rounds to 1 long before the other rounds to 0.
        logs = np.log(np.asarray(held_out.y_pred, dtype=float))
        odds = logs[:, held_out.pos_code] - logs[:, 1 - held_out.pos_code]
        is_wrong = counted & np.isinf(odds) & ((odds > 0) != events)
        if count := len(np.unique(held_out.rows[is_wrong])):
            raise Undefined(
                f"{self.name} needs log odds, and the true class has probability 0 in {count:,} "
                "of the rows. Calibrate the model, or read the calibration curve instead."
            )
        counted &= np.isfinite(odds)
        if events[counted].all() or not events[counted].any():
            raise Undefined(
                f"{self.name} needs rows of both classes, with probabilities other than 0 and 1."
            )
        return events, np.where(counted, odds, 0), counted


class CalibrationSlope(_Recalibration):
    name = "calibration_slope"
    wording = Measure(
        name,
        "calibration slope",
        "1 is ideal. Below 1 the probabilities are too extreme, and above 1 too timid.",
        higher_is_better=None,
    )
    # Pooled over the folds, the slope varies more than the halves show.
    traits = Traits(needs="binary", is_row_mean=False, least_factor=1.5)

    def evaluate(self, held_out: HeldOut) -> Floats:
        events, odds, counted = self._read(held_out)
        weights = held_out.weights
        ups, downs = odds[events & counted], odds[~events & counted]
        if ups.min() >= downs.max() or downs.min() >= ups.max():
            raise Undefined(
                f"{self.name} has no finite value, because the probabilities are all equal or "
                "separate the classes completely."
            )
        centred = odds - weights @ odds
        scale = np.sqrt(weights @ centred**2)
        columns = np.column_stack([np.ones(len(odds)), centred / scale])
        values = _last_coefficient(columns * counted[:, None], 0.0, events, weights) / scale
        if weights @ values <= 0 and weights[~counted].any():
            raise Undefined(
                f"{self.name} has no value, because only the probabilities of 0 and 1 point "
                "the right way."
            )
        return np.asarray(values)


class CalibrationIntercept(_Recalibration):
    name = "calibration_intercept"
    wording = Measure(
        name,
        "calibration intercept",
        "0 is ideal. Below 0 the probabilities are too high on the whole, and above 0 too low.",
        higher_is_better=None,
    )

    def evaluate(self, held_out: HeldOut) -> Floats:
        events, odds, counted = self._read(held_out)
        return _last_coefficient(counted[:, None].astype(float), odds, events, held_out.weights)


def _last_coefficient(
    columns: Floats, offset: Floats | float, events: Array, weights: Floats
) -> Floats:
    """Fit a logistic regression; return its last coefficient plus each row's influence on it.

    The variance of those values gives the sandwich standard error.
    """
    signs = np.where(events, 1.0, -1.0)

    def likelihood(coefficients: Floats) -> float:
        return float(weights @ log_expit(signs * (columns @ coefficients + offset)))

    found: Floats = np.zeros(columns.shape[1])
    reached = likelihood(found)
    for _ in range(_MOST_STEPS):
        odds = columns @ found + offset
        residuals = signs * expit(-signs * odds)
        information = (columns.T * (weights * expit(odds) * expit(-odds))) @ columns
        inverse = np.linalg.pinv(information)
        step = inverse @ (columns.T @ (weights * residuals))
        if np.abs(step).max() <= _CONVERGED * (1 + np.abs(found).max()):
            return np.asarray(found[-1] + residuals * (columns @ inverse[-1]))
        # Newton's step overshoots where the probabilities are extreme.
        step *= min(1.0, (_LONGEST_STEP + np.abs(found).max()) / np.abs(step).max())
        while (after := likelihood(found + step)) < reached - _ROUNDING:
            step /= 2
        found, reached = found + step, after
    raise Undefined("The logistic regression behind a measure of calibration did not converge.")


class NetBenefit(Loss):
    """True positives per case, less false positives weighted by the odds of a threshold.

    In `metrics` it is a score, under a key such as ``"net_benefit_0.2"``. As the loss it
    is negated. Its baseline treats everyone or no one, whichever is better.

    Parameters
    ----------
    threshold : float
        The probability of the positive class from which a case is treated, strictly
        between 0 and 1. It is its own: ``reevaluate(threshold=)`` does not change it.

    Notes
    -----
    With t the threshold, the net benefit is ``TP / n - FP / n * t / (1 - t)``. Whoever
    treats from t up values one true positive as much as (1 - t) / t false ones.

    References
    ----------
    Vickers and Elkin (2006). Decision curve analysis: a novel method for evaluating
    prediction models. Medical Decision Making 26(6).

    Examples
    --------
    >>> from sklearn_cvrisk import holdout_risk
    >>> y, p = [1, 1, 0, 0] * 25, [0.9, 0.1, 0.3, 0.1] * 25
    >>> result = holdout_risk(y, p, loss="brier", metrics=[NetBenefit(0.2)])
    >>> result.metrics["net_benefit_0.2"].value
    0.1875
    """

    response = "predict_proba"
    traits = Traits(needs="binary")

    def __init__(self, threshold: float) -> None:
        self.threshold = threshold

    @property
    def name(self) -> str:
        return f"neg_net_benefit_{self.threshold:.6g}"

    def check(self) -> None:
        check_number(self.threshold, "The threshold of NetBenefit", 0, 1, strict=True)

    def wording_for(self, targets: Targets) -> Measure:
        return Measure(
            self.name.removeprefix("neg_"),
            f"net benefit at {self.threshold:.6g}",
            "True positives per case, after paying for the false ones; treating no one gives 0.",
            higher_is_better=True,
            sign=-1.0,
        )

    def bounds_for(self, targets: Targets) -> Bounds:
        return -1.0, self._odds

    def evaluate(self, held_out: HeldOut) -> Floats:
        is_treated = held_out.y_pred[:, held_out.pos_code] >= self.threshold
        costs = np.where(held_out.true_codes == held_out.pos_code, -1.0, self._odds)
        return np.where(is_treated, costs, 0.0)

    @property
    def _odds(self) -> float:
        return float(self.threshold / (1 - self.threshold))
