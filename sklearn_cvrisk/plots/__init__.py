"""Plots in scikit-learn's Display style. They need matplotlib."""

from ._bands import (
    CalibrationBandDisplay,
    NetBenefitDisplay,
    PrecisionRecallBandDisplay,
    RocBandDisplay,
)
from ._coverage import CoverageDisplay
from ._importance import ImportanceDisplay
from ._intervals import IntervalDisplay
from ._losses import LossDisplay
from ._search import SearchDisplay

__all__ = [
    "CalibrationBandDisplay",
    "CoverageDisplay",
    "ImportanceDisplay",
    "IntervalDisplay",
    "LossDisplay",
    "NetBenefitDisplay",
    "PrecisionRecallBandDisplay",
    "RocBandDisplay",
    "SearchDisplay",
]
