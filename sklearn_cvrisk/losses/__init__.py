"""Losses: what a prediction costs. Those without parameters are given by name."""

from .._data.predictions import HeldOut
from .._records.estimate import Measure
from ._base import FunctionLoss, Loss, Traits
from ._labels import CostMatrix
from ._probabilities import NetBenefit
from ._regression import Pinball

__all__ = [
    "CostMatrix",
    "FunctionLoss",
    "HeldOut",
    "Loss",
    "Measure",
    "NetBenefit",
    "Pinball",
    "Traits",
]
