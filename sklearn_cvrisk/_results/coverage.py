"""The result of a coverage study."""

from dataclasses import dataclass, field

from .._records.context import Context, Diagnostic
from .._records.estimate import Measure
from .._report import study_report
from .._report.document import Document
from .._report.reportable import Reportable
from .._support.types import Array


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CoverageStudy(Reportable):
    """How often the intervals held the truth.

    Attributes
    ----------
    coverage, coverage_error : float
        For the first measure and widening: the share of draws whose widened interval
        held the truth, and the Monte Carlo standard error of that share.
    table : dict of str to ndarray
        One row for each measure and widening, ready for a DataFrame, under the name and sign
        that a result prints. Beside `coverage` and `coverage_error`: `truth_below` and
        `truth_above`, the misses on each side;
        the median `width`, and `relative_width`, over the plain interval's;
        `plain_coverage`; `raw_coverage` and `raw_relative_width`, of the method's own
        interval; `warned` and `covered_or_warned`; `sufficient_factor`, the least fixed
        factor that would have reached the level; `bias`; `n_fits`; and the variance of
        the estimate in three parts: `fixed_model_variance` (of the loss under one
        model), `across_models_variance` (of the true risk) and `remaining_variance`.
    draws : dict of str to ndarray
        The truth, the estimate and the intervals of each draw, metric and widening.
    n_samples : int
        The rows, or groups, in each draw.
    n_draws : int
        The draws that are counted.
    n_failed : int
        The draws whose fit was refused, for instance for lack of a class.
    confidence_level : float
        The nominal level.
    diagnostics : tuple of Diagnostic
        Reasons to doubt the study itself.
    """

    coverage: float
    coverage_error: float
    table: dict[str, Array]
    draws: dict[str, Array]
    n_samples: int
    n_draws: int
    n_failed: int
    confidence_level: float
    diagnostics: tuple[Diagnostic, ...]
    # For the words only: the measure of each name in the table, and what was studied.
    _measures: dict[str, Measure] = field(default_factory=dict)
    _context: Context = field(default_factory=Context)

    def _document(self) -> Document:
        return study_report.study_document(self)

    def __repr__(self) -> str:
        return (
            f"CoverageStudy(coverage={self.coverage:.3f} ± {self.coverage_error:.3f}, "
            f"n_samples={self.n_samples}, n_draws={self.n_draws})"
        )
