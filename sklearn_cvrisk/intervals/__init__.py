"""Holdout intervals: what a test set of as many rows would give."""

from .._core.sample import LossSample
from ._base import IntervalMethod
from ._binomial import ClopperPearson, Wilson
from ._bootstrap import Bootstrap
from ._hac import HAC
from ._skew import Skew
from ._wald import Normal, Student

__all__ = [
    "HAC",
    "Bootstrap",
    "ClopperPearson",
    "IntervalMethod",
    "LossSample",
    "Normal",
    "Skew",
    "Student",
    "Wilson",
]
