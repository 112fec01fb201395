"""Plots in scikit-learn's Display style. They need matplotlib."""

from ._calibration import CalibrationBandDisplay
from ._coverage import CoverageDisplay
from ._intervals import IntervalDisplay
from ._losses import LossDisplay
from ._net_benefit import NetBenefitDisplay
from ._roc import RocBandDisplay
from ._search import SearchDisplay

__all__ = [
    "CalibrationBandDisplay",
    "CoverageDisplay",
    "IntervalDisplay",
    "LossDisplay",
    "NetBenefitDisplay",
    "RocBandDisplay",
    "SearchDisplay",
]
