"""Accept a result wherever a fitted estimator may stand for one."""

from typing import TYPE_CHECKING, Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

if TYPE_CHECKING:
    from .._result import RiskResult


def result_of(source: Any) -> "RiskResult":
    """Return a RiskResult as it is, or that of a fitted wrapper or a Pipeline that ends in one."""
    while isinstance(source, Pipeline):
        source = source[-1]
    if hasattr(source, "fit") and hasattr(source, "widening"):
        check_is_fitted(source)
    result: RiskResult = getattr(source, "result_", source)
    if not hasattr(result, "risk_interval"):
        raise TypeError(
            f"Expected a fitted CVRiskEstimator or a RiskResult; got {type(source).__name__}."
        )
    return result
