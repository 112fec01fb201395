"""The result of training a model on several numbers of rows."""

from dataclasses import dataclass
from typing import Any

from .._records.context import Context, Diagnostic
from .._records.estimate import Estimate
from .._report import learning_curve_report
from .._report.document import Document
from .._report.reportable import Reportable


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LearningCurve(Reportable):
    """A measure at several numbers of training rows, from `learning_curve_interval`.

    It holds no rows of the data.

    Attributes
    ----------
    name : str
        The measure, such as ``"roc_auc"`` or ``"neg_log_loss"``.
    estimates : dict of int to Estimate
        The measure under that name and sign, by the rising number of training rows. With groups
        that number is the mean over the folds. Each interval is for its own size.
    gain : Estimate
        What the last step in size bought: positive if more rows helped, whatever the measure's
        sign. The gain is shown if its interval lies above 0.
    diagnostics : tuple of Diagnostic
        Reasons to doubt the intervals.
    pos_label : object
        The positive class, if the measure has one.
    n_samples : int
        The number of tested rows of positive weight.
    n_groups : int or None
        The number of tested groups.
    n_fits : int
        The sizes times the splits.
    context : Context
        What was evaluated, and how.
    """

    name: str
    estimates: dict[int, Estimate]
    gain: Estimate
    diagnostics: tuple[Diagnostic, ...]
    pos_label: Any
    n_samples: int
    n_groups: int | None
    n_fits: int
    context: Context

    def _document(self) -> Document:
        return learning_curve_report.curve_document(self)

    def __repr__(self) -> str:
        return learning_curve_report.one_line(self)
