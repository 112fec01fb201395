"""The result of shuffling a model's features."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from .._records.context import Context, Diagnostic
from .._records.estimate import Estimate
from .._report import importance_report
from .._report.document import Document
from .._report.reportable import Reportable
from .risk import RiskResult


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Importance(Reportable, Mapping[Any, Estimate]):
    """A mapping from each feature to an `Estimate` of how much worse the model is without it.

    `cross_val_importance` makes it. The figures are in the first measure's own units, and
    positive means useful. The keys are in the order given; tables and plots are sorted.

    Attributes
    ----------
    name : str
        The measure.
    method : {"permutation", "refit"}
        How the features were taken away.
    n_repeats : int
        The number of shuffles of each.
    estimates : dict of name to Estimate
        The mapping itself. Each interval is for its own feature, not for all at once.
    p_values : dict of name to float
        One-sided, for a feature that is of no use, and not corrected for their number.
    important : list
        The features that are shown to be useful, after Holm's correction at one less the
        confidence level. Their widened intervals all lie above 0.
    related : list of list
        Each cluster of strongly correlated columns that some feature holds only a part of.
    result : RiskResult
        The model's own result, with every feature in place.
    diagnostics : tuple of Diagnostic
        Those of `result`.
    context : Context
        What was evaluated, and how.
    """

    name: str
    method: Literal["permutation", "refit"]
    n_repeats: int
    estimates: dict[Any, Estimate]
    p_values: dict[Any, float]
    important: list[Any]
    related: list[list[Any]]
    result: RiskResult
    diagnostics: tuple[Diagnostic, ...]
    context: Context

    def _largest_first(self) -> dict[Hashable, Estimate]:
        return dict(sorted(self.estimates.items(), key=lambda item: -item[1].value))

    def __getitem__(self, name: Hashable) -> Estimate:
        return self.estimates[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimates)

    def __len__(self) -> int:
        return len(self.estimates)

    def _document(self) -> Document:
        return importance_report.importance_document(self)

    def __repr__(self) -> str:
        return importance_report.one_line(self)
