"""The fields of the public results, as plain records that words and plots can read.

Each public class inherits one of these, documents its fields, and adds the methods.
"""

from dataclasses import dataclass
from typing import Any, Literal

from .._core.context import Context
from .._core.diagnostic import Diagnostic
from .._core.evidence import Widened
from .._core.interval import Interval
from .._core.measure import Measure
from .estimates import Baseline, Estimate, Settings
from .pairing import Names
from .recording import Record

Verdict = Literal["a_better", "b_better", "equivalent", "undecided"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RiskFindings:
    """What was found of one model, and the record that it was computed from."""

    loss: str
    risk: float
    standard_error: float
    risk_interval: Interval
    widened_interval: Interval
    widening: Widened | None
    metrics: dict[str, Estimate]
    baseline: Baseline | None
    diagnostics: tuple[Diagnostic, ...]
    pos_label: Any
    n_samples: int
    n_groups: int | None
    n_fits: int
    route: str
    measure: Measure
    context: Context
    folds: dict[str, Any] | None = None
    _record: Record
    _settings: Settings


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ComparisonFindings:
    """What was found of the difference between two models."""

    name: str
    higher_is_better: bool | None
    difference: float
    standard_error: float
    interval: Interval
    widened_interval: Interval
    widening: Widened | None
    margin: float
    verdict: Verdict
    p_value: float | None = None
    a_not_worse: bool | None = None
    b_not_worse: bool | None = None
    names: Names = ("a", "b")
    paired: bool = True
    a: Estimate
    b: Estimate
    n_samples: int
    n_groups: int | None
    diagnostics: tuple[Diagnostic, ...]
    context: Context
    # For the words only: each side's context, and the class that the measure is about.
    _contexts: tuple[Context, ...] = ()
    _pos_label: Any = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RankingFindings:
    """What was found of several named models."""

    name: str
    order: list[Any]
    best: Any
    tied: list[Any]
    selected: Estimate
    max_regret: float
    estimates: dict[Any, Estimate]
    differences: dict[Any, Estimate]
    pos_label: Any
    n_samples: int
    n_groups: int | None
    diagnostics: tuple[Diagnostic, ...]
    context: Context
    # For the words only: each model's context, in `order`.
    _contexts: tuple[Context, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SearchFindings:
    """What was found of a search's candidates."""

    loss: str
    candidates: dict[str, Any]
    best_index: int
    tied: list[int]
    selected: Estimate
    max_regret: float | None = None
    raw_risk: float
    pos_label: Any
    n_samples: int
    n_groups: int | None
    n_refits: int = 0
    # The chosen candidate's own result, corrected for the choice; None if stored before 0.3.0.
    _result: RiskFindings | None = None
    diagnostics: tuple[Diagnostic, ...]
    context: Context
