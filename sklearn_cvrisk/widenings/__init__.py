"""Widenings: from the holdout interval to one that allows for cross-validation."""

from .._data.design import Design
from .._data.splits import Splits
from .._records.estimate import Widened
from ._base import FixedFactor, Widening
from ._evidence import Evidence, FoldLosses
from ._halves import Halves
from ._measured import Measured
from ._published import ConservativeZ, CorrectedT, NestedCV

__all__ = [
    "ConservativeZ",
    "CorrectedT",
    "Design",
    "Evidence",
    "FixedFactor",
    "FoldLosses",
    "Halves",
    "Measured",
    "NestedCV",
    "Splits",
    "Widened",
    "Widening",
]
