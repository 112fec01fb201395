"""Signs that more rows make the model worse, so that the folds bound nothing.

The risk of a model that can just fit its rows exactly has a peak there (double descent).
The fold models and the refit then lie on different parts of that peak.
"""

import math
from dataclasses import replace

from .._core.evidence import Evidence
from ._ends import can_only_gain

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


def why_unbounded(evidence: Evidence, *, is_nested: bool) -> str | None:
    """Return why the folds say nothing about the refit of one model, if that is so."""
    if evidence.is_saturated:
        return SATURATED
    # Random halves have an easier task than folds that are stretches of the table.
    is_comparable = (
        is_nested or evidence.sample.groups is not None or evidence.losses["main"].is_shuffled
    )
    return _GETS_WORSE if is_comparable and _halves_are_better(evidence) else None


def _halves_are_better(evidence: Evidence) -> bool:
    """Return whether each half model is much better than the fold models, and clearly so."""
    sample, halves = evidence.sample, evidence.losses["halves"]
    floor = sample.bounds[0]
    # Specificity and its like may rightly fall, as a model learns to call a rare class.
    is_one_sided = sample.trials is not None and not sample.is_error_rate
    if not can_only_gain(sample) or is_one_sided or math.isinf(floor):
        return False
    if halves.means.max() - floor >= _MUCH_BETTER * (sample.mean - floor):
        return False
    values = halves.row_means(evidence.rows) - sample.values
    changes = replace(sample, values=values, bounds=(-math.inf, math.inf))
    return changes.mean < -_CLEARLY * changes.standard_error
