"""Widenings: from the holdout interval to one that allows for cross-validation."""

from .._core.design import Design
from .._core.evidence import Evidence, FoldLosses, Widened
from .._core.splits import Splits
from ._base import Widening
from ._conservative_z import ConservativeZ
from ._corrected_t import CorrectedT
from ._fixed import FixedFactor
from ._halves import Halves
from ._measured import Measured
from ._nested_cv import NestedCV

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
