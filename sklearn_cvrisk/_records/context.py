"""What a result says beside its figures: how it was made, and its diagnostics."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar, TypeVar


class CVRiskWarning(UserWarning):
    """An interval may not hold. The message names the cause and the remedy."""


@dataclass(frozen=True, kw_only=True)
class Diagnostic:
    """One reason to doubt an interval.

    Attributes
    ----------
    code : str
        A stable name for the kind of diagnostic, such as ``"few_groups"``.
    cause : str
        What was seen.
    remedy : str
        What to do about it.
    numbers : dict of str to float
        The figures that raised the diagnostic.
    metrics : tuple of str
        The names of the loss or the metrics that it is about; empty if it is about all.
    """

    code: str
    cause: str
    remedy: str
    numbers: dict[str, float] = field(default_factory=dict)
    metrics: tuple[str, ...] = ()
    _derived: ClassVar = ("message",)

    @property
    def message(self) -> str:
        """The cause, then the remedy."""
        return f"{self.cause} {self.remedy}"


def announce(diagnostics: Iterable[Diagnostic]) -> None:
    """Warn once for each diagnostic, at the line that called the public function."""
    for diagnostic in diagnostics:
        warnings.warn(f"[{diagnostic.code}] {diagnostic.message}", CVRiskWarning, stacklevel=3)


_Value = TypeVar("_Value")


def _internal(default: _Value) -> _Value:
    """Return a field that only the library reads, and that JSON leaves out."""
    return field(default=default, repr=False, compare=False, metadata={"is_internal": True})


@dataclass(frozen=True, kw_only=True)
class Context:
    """What was evaluated, and how. It holds no rows. What is unknown is None.

    Attributes
    ----------
    model : str or None
        The model's class, or the classes of a Pipeline's steps.
    target : str or None
        The name of y.
    is_classification : bool
        Whether y holds classes.
    n_events : int or None
        With two classes, the tested rows of the positive one.
    event : str or None
        That class's label, as text.
    errors_by_class : dict of str to (int, float), or None
        If the risk is an error rate of at most 100 classes: by label, the tested rows of
        each class and their error rate.
    is_weighted : bool
        Whether the rows have unequal weights.
    n_folds : int or None
        The number of main splits.
    is_backtest : bool
        Whether every split trains only on rows that come before its test rows, in time.
    in_time_order : bool
        Whether the interval allows for rows in time order.
    within_groups : bool
        Whether a measure compared rows only within a group, each fold being one group.
    can_halve : bool
        Whether ``widening="auto"`` could have fitted the model on halves of the rows.
    threshold : float or None
        The probability of the positive class from which a row is called positive, if one
        was set. For a tuned one it is that of the refit, and None without a refit.
    threshold_source : {"given", "fixed", "tuned"} or None
        Whether it was given to `reevaluate`, is a FixedThresholdClassifier's, or was
        tuned anew in each fold, whose labels then come from that fold's own.
    threshold_is_probability : bool
        False if the threshold applies to the decision function instead.
    baseline_is_given : bool
        Whether the baseline is the user's own rule, and not the best constant.
    n_periods, period_size : int or None
        If the folds are consecutive stretches of rows, their number and median size.
    periods : tuple of (str, str)
        With `time`, the first and the last stamp of each tested period, as text.
    group_size : int or None
        The median number of tested rows in a group.
    has_large_groups : bool
        Whether there are four groups or more with a median of at least 20 rows, so that
        a single group's figure is worth stating.
    is_out_of_fold : bool
        Whether the predictions were made elsewhere by several models, so that the figures are
        about those models and not about a refit.
    inferred_groups : str or None
        If the library itself kept copied rows together, a sentence on why.
    steps_outside : tuple of str
        The steps of a surrounding Pipeline, which were fitted once, on all rows.
    subgroup : str or None
        For a subgroup's result, which rows it is of.
    n_runs : int or None
        For a result of `pool_runs`, the number of runs.
    is_of_marks : bool
        Whether `mean_interval` was given a number for each row, and so saw no model and no y.
    versions : dict of str to str
        The releases of this library and of scikit-learn.
    """

    # The order of the public fields is that of the JSON.
    # The model and the data.
    model: str | None = None
    target: str | None = None
    is_classification: bool = False
    n_events: int | None = None
    event: str | None = None
    errors_by_class: dict[str, tuple[int, float]] | None = None
    is_weighted: bool = False

    # The splits.
    n_folds: int | None = None
    is_backtest: bool = False
    in_time_order: bool = False
    within_groups: bool = False
    can_halve: bool = False

    # How labels were made of scores, and what they are compared with.
    threshold: float | None = None
    threshold_source: str | None = None
    threshold_is_probability: bool = True
    baseline_is_given: bool = False

    # A single period or group, for the intervals about the next one.
    n_periods: int | None = None
    period_size: int | None = None
    periods: tuple[tuple[str, str], ...] = ()
    group_size: int | None = None
    has_large_groups: bool = False

    # What limits the meaning of the figures, and which releases computed them.
    is_out_of_fold: bool = False
    inferred_groups: str | None = None
    steps_outside: tuple[str, ...] = ()
    subgroup: str | None = None
    n_runs: int | None = None
    is_of_marks: bool = False
    versions: dict[str, str] = field(default_factory=dict)

    # The rest is internal: what was seen while X and the models were at hand, for later steps.
    # For RiskResult, which has both as attributes of its own.
    route: str = _internal("")
    n_fits: int = _internal(0)

    # For pairing: it tells apart splits that test the same rows and train on others.
    training_digest: str = _internal("")
    # And this, rows whose pandas index has the same labels in another order.
    index_digests: tuple[str, str] | None = _internal(None)

    # For the diagnostics after the fits, which run again for each subgroup or new setting.
    # Those that were raised before the losses were known.
    notes: tuple[Diagnostic, ...] = _internal(())
    n_features: int | None = _internal(None)
    has_one_class_folds: bool = _internal(False)
    # Whether the rows are merely sorted, by y or by a column.
    is_sorted: bool = _internal(False)
    # Whether y rises and falls along the rows in a way that no sort explains.
    y_is_autocorrelated: bool = _internal(False)

    # For the paragraph for a paper: the model with its parameters, and a sentence on the splits.
    model_as_written: str | None = _internal(None)
    splits_in_words: str | None = _internal(None)

    # For a comparison's words: whether the figure is corrected for a choice by `rank_models`.
    is_best_of_ranking: bool = _internal(False)

    # For the summary's hint: whether the fits took long, and cv="oob" could have stood in.
    is_slow_forest: bool = _internal(False)
