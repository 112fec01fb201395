"""Losses: what a prediction costs. Those without parameters are given by name."""

from .._core.held_out import HeldOut
from ._base import Loss
from ._cost_matrix import CostMatrix
from ._function import FunctionLoss
from ._net_benefit import NetBenefit
from ._regression import Pinball

__all__ = ["CostMatrix", "FunctionLoss", "HeldOut", "Loss", "NetBenefit", "Pinball"]
