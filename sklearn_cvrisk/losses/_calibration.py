"""Whether probabilities mean what they say, by Cox's (1958) logistic recalibration."""

import numpy as np
from scipy.special import expit, log_expit

from .._core.held_out import HeldOut
from .._core.measure import Measure
from .._core.types import Array, Floats
from ._base import Loss, Traits, Undefined

_MOST_STEPS = 200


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
    """Fit a logistic regression; return its last coefficient plus each row's influence on it."""
    signs = np.where(events, 1.0, -1.0)

    def likelihood(coefficients: Floats) -> float:
        return float(weights @ log_expit(signs * (columns @ coefficients + offset)))

    found: Floats = np.zeros(columns.shape[1])
    reached = likelihood(found)
    for _ in range(_MOST_STEPS):
        odds = columns @ found + offset
        residuals = signs * expit(-signs * odds)
        inverse = np.linalg.pinv((columns.T * (weights * expit(odds) * expit(-odds))) @ columns)
        step = inverse @ (columns.T @ (weights * residuals))
        if np.abs(step).max() <= 1e-10 * (1 + np.abs(found).max()):
            return np.asarray(found[-1] + residuals * (columns @ inverse[-1]))
        # Newton's step overshoots where the probabilities are extreme.
        step *= min(1.0, (4 + np.abs(found).max()) / np.abs(step).max())
        while (after := likelihood(found + step)) < reached - 1e-13:
            step /= 2
        found, reached = found + step, after
    raise Undefined("The logistic regression behind a measure of calibration did not converge.")
