"""Row losses for predicted probabilities."""

import math

import numpy as np

from .._core.diagnostic import Diagnostic
from .._core.held_out import HeldOut
from .._core.measure import Measure
from .._core.targets import Targets
from .._core.types import Bounds, Floats
from ._base import Loss, Traits, over_outputs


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
