"""What acting on a model's probabilities gains."""

import numpy as np

from .._core.checks import check_number
from .._core.held_out import HeldOut
from .._core.measure import Measure
from .._core.targets import Targets
from .._core.types import Bounds, Floats
from ._base import Loss, Traits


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
