"""Plots in scikit-learn's Display style. They need matplotlib."""

from ._bands import (
    CalibrationBandDisplay,
    LearningCurveBandDisplay,
    NetBenefitDisplay,
    PrecisionRecallBandDisplay,
    RocBandDisplay,
)
from ._forests import CoverageDisplay, ImportanceDisplay, IntervalDisplay
from ._losses import LossDisplay
from ._search import SearchDisplay

__all__ = [
    "CalibrationBandDisplay",
    "CoverageDisplay",
    "ImportanceDisplay",
    "IntervalDisplay",
    "LearningCurveBandDisplay",
    "LossDisplay",
    "NetBenefitDisplay",
    "PrecisionRecallBandDisplay",
    "RocBandDisplay",
    "SearchDisplay",
]
