"""Holdout intervals: what a test set of as many rows would give."""

from .._data.sample import LossSample
from ._base import IntervalMethod
from ._binomial import ClopperPearson, Wilson
from ._means import HAC, Bootstrap, Normal, Skew, Student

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
