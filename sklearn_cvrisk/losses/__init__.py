"""Losses: what a prediction costs. Those without parameters are given by name."""

from .._data.predictions import HeldOut
from ._base import FunctionLoss, Loss
from ._labels import CostMatrix
from ._probabilities import NetBenefit
from ._regression import Pinball

__all__ = ["CostMatrix", "FunctionLoss", "HeldOut", "Loss", "NetBenefit", "Pinball"]
