"""Diagnostics of what a result leaves out: metrics, folds, classes and other groups."""

import numpy as np

from .._estimation.recording import Record, by_code
from .._estimation.row_losses import RowLosses
from .._records.context import Diagnostic

_MOST_NAMED = 5


def left_out(record: Record) -> list[Diagnostic]:
    """Return the diagnostics for all that had no value on a record's rows."""
    scored = record.scored
    found = [_one_group(record), _absent_classes(record, scored), _undefined_metrics(record)]
    return [*filter(None, found), *by_code((each.metric, _skipped_folds(each)) for each in scored)]


def _one_group(record: Record) -> Diagnostic | None:
    if record.whole is None or record.whole.loss.groups is None or record.loss.groups is not None:
        return None
    return Diagnostic(
        code="one_group",
        cause="The rows are all of one group, so they were taken as independent. The interval is "
        "about more rows of that very group.",
        remedy="For another group, read new_group_interval() of the whole result.",
        numbers={"n_samples": record.loss.n_samples},
    )


def _absent_classes(record: Record, scored: list[RowLosses]) -> Diagnostic | None:
    """Return a diagnostic if a measure may average over classes that a subgroup lacks."""
    if record.whole is None or (predictions := record.predictions) is None:
        return None
    codes, classes = predictions.targets.codes, predictions.targets.classes
    names = dict.fromkeys(
        each.metric.measure.words
        for each in scored
        if each.metric.traits.needs == "classes" or each.metric.traits.is_resampled
    )
    if codes is None or classes is None or len(classes) < 3 or not names:
        return None
    n_present = len(np.unique(codes[predictions.counted_layouts["main"].rows]))
    if n_present == len(classes):
        return None
    return Diagnostic(
        code="absent_class",
        cause=f"The rows hold only {n_present} of the {len(classes)} classes. An average over "
        "classes leaves the others out, or counts one as 0 if it is ever predicted, so these "
        f"may not compare with those of other rows: {', '.join(names)}.",
        remedy="Compare subgroups by a measure of single rows, such as accuracy or log_loss.",
        numbers={"n_present": n_present, "n_classes": len(classes)},
    )


def _undefined_metrics(record: Record) -> Diagnostic | None:
    if not (reasons := record.undefined):
        return None
    remedy = "Test more rows" if record.whole is None else "Merge this subgroup with another"
    return Diagnostic(
        code="undefined_metric",
        cause=" ".join(reasons.values()),
        remedy=f"Left out: {', '.join(reasons)}. {remedy}, or read the other measures.",
        numbers={"n_metrics": len(reasons), "n_samples": record.loss.n_samples},
    )


def _skipped_folds(losses: RowLosses) -> Diagnostic | None:
    if not (names := losses.skipped_folds):
        return None
    n_kept = len(np.unique(np.asarray(losses.layouts["main"].folds)))
    if losses.whole is not None:  # the rows of its skipped folds stay, with no influence
        n_kept -= len(names)
        cause = (
            f"{losses.metric.name} is taken within folds, and has a value in only {n_kept} of this "
            f"subgroup's {n_kept + len(names)}. It is the mean of those."
        )
        remedy = "Use fewer folds, or merge this subgroup with another."
    else:
        more = f", and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        cause = (
            f"The {losses.metric.measure.words} compares rows of different classes within each "
            f"fold, so it is the mean of the {n_kept} folds that hold every class. "
            f"Skipped: {'; '.join(names[:_MOST_NAMED])}{more}."
        )
        remedy = (
            "It says nothing of groups like those. To count their rows, put several groups in "
            "each fold, as an integer cv does, or use a measure of single rows, such as brier."
        )
    numbers: dict[str, float] = {"n_defined": n_kept, "n_folds": n_kept + len(names)}
    return Diagnostic(code="skipped_folds", cause=cause, remedy=remedy, numbers=numbers)
