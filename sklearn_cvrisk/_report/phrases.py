"""Wording that the reports share."""

from typing import TYPE_CHECKING

from .._core.evidence import Widened
from .numbers import Format

if TYPE_CHECKING:
    from .._inference.estimates import Estimate

_NAMES = {
    "zero_one": "error rate",
    "squared_error": "mean squared error",
    "absolute_error": "mean absolute error",
    "percentage_error": "mean absolute percentage error",
    "log_loss": "log loss",
    "brier": "Brier score",
    "pinball": "pinball loss",
    "poisson_deviance": "mean Poisson deviance",
    "cost": "mean cost",
    "rmse": "root mean squared error",
    "r2": "R²",
    "roc_auc": "ROC AUC",
    "roc_auc_ovr": "one-vs-rest ROC AUC",
    "f1": "F1",
    "f1_macro": "macro F1",
    "f1_weighted": "weighted F1",
    "balanced_accuracy": "balanced accuracy",
    "matthews_corrcoef": "Matthews correlation",
    "average_precision": "average precision",
}
_WIDENINGS = {
    "nested_cv": "by nested cross-validation",
    "corrected_t": "by the corrected t method",
    "conservative_z": "by the conservative Z method",
}
HEADER = ("Measure", "Estimate", "Interval to report", "Before widening")


def plain_name(name: str) -> str:
    """Return a loss's or a metric's name in words."""
    if name.startswith("one_minus_"):
        return f"1 - {plain_name(name.removeprefix('one_minus_'))}"
    return _NAMES.get(name, name)


def table_row(found: "Estimate", label: str | None = None) -> list[str]:
    """Return the cells that go under `HEADER`."""
    show = Format.of(found.widened_interval, found.name)
    cells = show(found.value), show.span(found.widened_interval), show.span(found.interval)
    return [found.name if label is None else label, *cells]


def counts(n_samples: int, n_groups: int | None) -> str:
    """Return the size of the data."""
    return f"{n_samples:,} rows" + ("" if n_groups is None else f" in {n_groups:,} groups")


def widening_sentences(found: "Estimate") -> list[str]:
    """Say how the interval was widened, and what the widening found."""
    detail, name = found.widening, found.widened_interval.method
    if detail is None:
        return [f"The interval ({found.interval.method}) needs no widening."]
    show = Format.of(found.widened_interval, found.name)
    start = (
        f"A test set of that size would give {show.span(found.interval)} "
        f"({found.interval.method}). "
        "That is too narrow, because the folds share training rows, so it was widened"
    )
    if detail.between_fold_variance is not None:
        return [f"{start} by a measured factor of {detail.factor:.2f}.", *_measured(detail, show)]
    if detail.factor is not None:
        return [f"{start} by a fixed factor of {detail.factor:g}, a rule of thumb."]
    return [
        f"{start} {_WIDENINGS.get(name, f'by {name}')}, whose own estimate is "
        f"{show(detail.raw_estimate)} ({show.span(detail.raw_interval)})."
    ]


def _measured(detail: Widened, show: Format) -> list[str]:
    between, within = detail.between_fold_variance or 0, detail.fixed_model_variance or 0
    share = between / (between + within) if between else 0
    return [
        f"Of the variance, {1 - share:.0%} is that of the loss under a fixed "
        f"model and {share:.0%} is "
        "covariance between folds.",
        "The allowance for the folds' smaller training sets is "
        f"{show(abs(detail.allowance or 0))}.",
    ]


def assumption(n_groups: int | None, in_time_order: bool, *, after_choice: bool = False) -> str:
    """Say what must be true for the interval to hold."""
    if in_time_order:
        return (
            "The interval describes the period that was tested; it can't allow for drift after it."
        )
    units = "rows" if n_groups is None else "groups"
    unseen = "nothing else was" if after_choice else "the model was not"
    return (
        f"It assumes that the {units} are independent, that new {units} will be like them, and "
        f"that {unseen} chosen by looking at these results."
    )
