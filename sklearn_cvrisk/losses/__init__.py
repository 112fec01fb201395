"""Losses: what a prediction costs. Those without parameters are given by name."""

from .._data.predictions import HeldOut
from .._records.estimate import Measure
from ._base import FunctionLoss, Loss, Traits
from ._labels import CostMatrix
from ._probabilities import NetBenefit
from ._queries import NDCG, MeanAveragePrecision
from ._regression import Pinball

__all__ = [
    "NDCG",
    "CostMatrix",
    "FunctionLoss",
    "HeldOut",
    "Loss",
    "MeanAveragePrecision",
    "Measure",
    "NetBenefit",
    "Pinball",
    "Traits",
]
