"""Diagnostics that the losses show, with their remedies, and of what a result leaves out."""

import math

import numpy as np

from .._data.sample import LossSample
from .._data.splits import why_not_periods
from .._estimation.backtest import Backtest
from .._estimation.estimates import Settings, against_baseline, ends_of_rows, estimate
from .._estimation.recording import Record, by_code
from .._estimation.row_losses import RowLosses
from .._records.context import Diagnostic
from .._records.estimate import Estimate
from .._support.strategies import digest
from ..intervals._means import Skew
from ..losses._metric import Metric
from ..widenings._halves import FoldScatter, Halves
from .related_rows import INDEPENDENT

# The thresholds are heuristics. Counts below these are few.
_FEW_ROWS = 50
_FEW_EVENTS = 20
_FEW_GROUPS = 30
_ROWS_PER_FEATURE = 5
# Squared errors with normal noise have a skewness of 2.8, and their mean one of 2.8 / sqrt(n).
_LOSS_SKEWNESS = 4.0
_MEAN_SKEWNESS = 0.22
# The interval allows for the skew of a short tail, such as counts have. So the tail must also be
# long, by Hill's index, or else the mean's skewness, which can't pass 1, must be extreme.
_TAIL_INDEX = 0.7
_EXTREME_SKEWNESS = 0.7

# Fits are unstable if their folds differ by more than their rows would with this probability.
_CHANCE = 1e-4

_ROUGH = "Treat the interval as rough, or use a larger fixed factor."

_MOST_NAMED = 5


def diagnose(record: Record, settings: Settings, risk: Estimate) -> list[Diagnostic]:
    """Return every diagnostic of the risk and the metrics."""
    main = record.loss.sample
    widening, _ = settings.widening_for(record.loss)
    in_order = settings.in_time_order(record.loss)
    # In a backtest the periods carry the interval, however few the groups or long the memory.
    is_periodic = isinstance(widening, Backtest)
    found = [None if is_periodic and main.groups is not None else _few_units(main, record)]
    if in_order and not is_periodic:
        found.append(_long_memory(main, ends_of_rows(record.loss, settings).standard_error))
    found.append(_identical_runs(record))
    found.append(_few_events(record.n_rare))
    if risk.widening is not None and risk.widening.is_fixed:
        found.append(_many_features(record, settings))
    found.append(None if is_periodic else unstable_fits(main, record, settings, risk))
    if not in_order:
        found += by_code((each.metric, _row_order(each, record)) for each in record.scored)
    elif record.loss.time is None and record.loss.layouts["main"].is_shuffled:
        found.append(_row_order(record.loss, record, widens=False) or _shuffled_periods(record))
    found.append(_shifted_class_shares(record.whole or record, settings))
    everything = [(each.sample, each.metric) for each in record.scored]
    if not record.is_exact_fit:  # the tail of rounding errors means nothing
        remedy = _remedy_for_heavy_tail(record, settings, risk)
        tails = ((metric, _heavy_tail(each, metric, remedy)) for each, metric in everything)
        found += by_code(tails)
    found += by_code((metric, _zero_variance(each, metric, record)) for each, metric in everything)
    known = [*record.context.notes, *record.diagnostics]
    codes = {each.code for each in known}  # a stored result may have kept some of these
    return [
        *known,
        *(each for each in (*left_out(record), *found) if each and each.code not in codes),
    ]


def _few_units(sample: LossSample, record: Record) -> Diagnostic | None:
    count = sample.degrees_of_freedom + 1
    has_groups = sample.groups is not None and record.context.inferred_groups is None
    if has_groups and count < _FEW_GROUPS:
        return Diagnostic(
            code="few_groups",
            cause=f"The standard error rests on only {count:.0f} groups, "
            "however many rows they hold.",
            remedy=f"Treat the interval as rough, and collect {_FEW_GROUPS} groups or more.",
            numbers={"n_groups": count},
        )
    if not has_groups and count < _FEW_ROWS:
        basis = "only" if sample.weights is None else "weights that are worth only"
        if sample.groups is not None:
            basis = "copies of only"
        return Diagnostic(
            code="few_rows",
            cause=f"The interval rests on {basis} {count:.0f} rows.",
            remedy="Treat it as rough, and collect more rows"
            + (
                ": rows_needed() says how many, with the model held fixed."
                if sample.standard_error
                else "."
            ),
            numbers={"effective_rows": count},
        )
    return None


def _long_memory(sample: LossSample, ordered_error: float) -> Diagnostic | None:
    if not ordered_error:
        return None
    count = sample.degrees_of_freedom + 1
    worth = count * (sample.standard_error / ordered_error) ** 2
    if not worth < _FEW_ROWS <= count:
        return None
    return Diagnostic(
        code="long_memory",
        cause=f"The errors change so slowly that {len(sample.values):,} rows are worth only "
        f"{worth:.0f} independent ones, and the interval may be too narrow.",
        remedy="Treat it as rough. Test a longer period, or give the model recent values of the "
        "target as features.",
        numbers={"effective_rows": worth},
    )


def _identical_runs(record: Record) -> Diagnostic | None:
    """Results can't tell a copy of a run from a seed that changes nothing, so both are let by."""
    n_runs = len(record.runs)
    n_distinct = len({digest(*(each.values for each in run.scored)) for run in record.runs})
    if n_distinct == n_runs or record.whole is not None:
        return None
    return Diagnostic(
        code="identical_runs",
        cause=f"Some of the {n_runs} runs have the same loss on every row. If they are copies of "
        "one run, the variance between runs is too small.",
        remedy="Check that each run had a seed of its own, and that the model used it.",
        numbers={"n_runs": n_runs, "n_distinct": n_distinct},
    )


def _few_events(n_rare: int | None) -> Diagnostic | None:
    if n_rare is None or n_rare >= _FEW_EVENTS:
        return None
    return Diagnostic(
        code="few_events",
        cause=f"A rare class has few rows ({n_rare}), so little is known of how it is predicted.",
        remedy="Collect more cases of it, and read the risk beside the baseline.",
        numbers={"n_events": n_rare},
    )


def _many_features(record: Record, settings: Settings) -> Diagnostic | None:
    n_rows, n_features = (record.whole or record).loss.n_samples, record.context.n_features or 0
    if n_features * _ROWS_PER_FEATURE <= n_rows:
        return None
    return Diagnostic(
        code="many_features",
        cause=f"With {n_features:,} features for {n_rows:,} rows, "
        "a fixed factor may widen too little.",
        remedy=_remedy_for_fixed_factor(record, settings),
        numbers={"n_features": n_features, "n_samples": n_rows},
    )


def _shifted_class_shares(record: Record, settings: Settings) -> Diagnostic | None:
    """The bias is small beside a clear signal, so a model that beats the baseline is let be."""
    if not record.context.has_one_class_folds:
        return None
    baseline, risk = record.baseline, estimate(record.loss, settings)
    if baseline and against_baseline(record.loss, baseline, record.constant, settings, risk).beaten:
        return None
    unit, splitter = "row", "StratifiedKFold"
    if record.loss.groups is not None:
        unit, splitter = "group", "StratifiedGroupKFold"
    design = "Many folds hold one class only"
    if record.context.route == "out_of_bag":
        design = "Each row is tested by the trees that lack it"
    return Diagnostic(
        code="class_shares",
        cause=f"{design}, and leaving a {unit} out tips the class shares against it. "
        "A model that leans on those shares then seems worse than it is, often worse "
        "than chance. Where it is worse than a constant, the interval reaches that one's risk.",
        remedy=f"Cross-validate with folds that each hold every class, as {splitter}'s do.",
        numbers={"n_folds": record.loss.layouts["main"].n_folds},
    )


def _row_order(losses: RowLosses, record: Record, *, widens: bool = True) -> Diagnostic | None:
    """An interval for time order has allowed for the order already, and is not widened."""
    if (ratio := losses.order_ratio) is None:
        return None
    cause = (
        "The errors of neighbouring rows are related, so the rows are not independent. "
        f"Allowing for their order makes the standard error about {ratio:.1f} times as large"
    )
    remedy = _remedy_for_row_order(record)
    return Diagnostic(
        code="row_order",
        cause=f"{cause}, and the interval was widened by that ratio." if widens else f"{cause}.",
        remedy=f"{remedy} {INDEPENDENT}" if widens else remedy,
        numbers={"standard_error_ratio": ratio},
    )


def _shuffled_periods(record: Record) -> Diagnostic | None:
    layout = (record.whole or record).loss.layouts["main"]
    # Rows without weight leave gaps in a fold that is one stretch all the same.
    if why_not_periods(layout, is_backtest=False) is None:
        return None
    return Diagnostic(
        code="shuffled_periods",
        cause="The interval is for rows in time order, but the folds are shuffled. Each row was "
        "predicted with the help of later ones, so this is no test of a forecast.",
        remedy="Predict each row from earlier rows only: pass each row's date as time=.",
    )


def _heavy_tail(sample: LossSample, metric: Metric, remedy: str) -> Diagnostic | None:
    if metric.traits.is_resampled or sample.trials is not None:
        return None
    skewness = abs(sample.skewness)
    if skewness < max(_MEAN_SKEWNESS, _LOSS_SKEWNESS / math.sqrt(sample.n_units)):
        return None
    if skewness < _EXTREME_SKEWNESS and _tail_index(sample) < _TAIL_INDEX:
        return None
    squares = sample.deviations() ** 2
    count = math.ceil(len(squares) / 100)  # the largest 1%
    share = float(np.partition(squares, -count)[-count:].sum() / squares.sum())
    return Diagnostic(
        code="heavy_tail",
        cause=f"A few {'rows' if sample.groups is None else 'groups'} dominate {metric.name}: "
        "the largest "
        f"{count:,} of {len(squares):,} carry {share:.0%} of its variance. Rarer and larger losses "
        "may be missing from the data, so the true risk may be worse than the interval says.",
        remedy=remedy,
        numbers={"n_largest": count, "variance_share": share, "skewness_of_mean": skewness},
    )


def _tail_index(sample: LossSample) -> float:
    """Return Hill's (1975) estimate from the √n units that lie farthest from the median.

    A Pareto tail whose index is over 0.5 has no variance, and one over 1 has no mean.
    """
    deviations = sample.deviations()
    sizes = np.abs(deviations - np.median(deviations))
    k = math.isqrt(len(sizes))
    threshold, *largest = np.partition(sizes, -k - 1)[-k - 1 :]
    return float(np.mean(np.log(np.array(largest) / threshold))) if threshold else math.inf


def _zero_variance(sample: LossSample, metric: Metric, record: Record) -> Diagnostic | None:
    if sample.standard_error and not record.is_exact_fit:
        return None
    # The interval may still have a width: from the counts, the further fits or other runs.
    cause = (
        f"The rows show zero variance in {metric.name}, so their spread says nothing of how "
        "uncertain it is."
    )
    remedy = (
        "Check that the target has not leaked into the features, and that the predictions are "
        "not all the same."
    )
    if record.context.is_of_marks:
        remedy = "Check that the marking can tell one case from another, and add harder cases."
    if record.never_predicted and metric.response == "predict":
        labels = " or ".join(map(repr, record.never_predicted[:5]))
        cause = f"The model gives one answer, and never predicts the class {labels}. {cause}"
        remedy = (
            "Weight the classes or move the threshold, or judge the model's scores with a "
            "measure such as log_loss."
        )
    return Diagnostic(
        code="zero_variance", cause=cause, remedy=remedy, numbers={"loss": sample.mean}
    )


def unstable_fits(
    sample: LossSample, record: Record, settings: Settings, risk: Estimate
) -> Diagnostic | None:
    """Return a diagnostic if the between-fit variance is clear, and the factor ignores it."""
    losses, traits = record.loss, record.loss.metric.traits
    factor = None if risk.widening is None else risk.widening.factor
    if factor is None or record.whole is not None or traits.within_folds or traits.is_resampled:
        return None
    if isinstance(settings.widening_for(losses)[0], Halves):
        return None
    scatter = FoldScatter.of_losses(sample, losses.evidence.losses["main"])
    needed = math.sqrt(1 + scatter.u)
    # Folds that are stretches of the table may differ because their rows do.
    if needed <= factor or not scatter.u_clear(_CHANCE) or not losses.layouts["main"].is_shuffled:
        return None
    return Diagnostic(
        code="unstable_fits",
        cause="The folds' results differ by far more than their rows explain, so one fit of this "
        "model is better or worse than the next. That calls for a factor of about "
        f"{needed:.1f}, and the interval has {factor:.3g}.",
        remedy=_remedy_for_fixed_factor(record, settings),
        numbers={"needed_factor": needed},
    )


def _remedy_for_row_order(record: Record) -> str:
    """Return how to allow for related rows."""
    if record.is_holdout:
        in_time, grouped = "pass time=", "pass groups="
    elif record.context.route == "out_of_fold":
        in_time = "predict each from earlier rows only, and pass time="
        grouped = "keep each subject in one fold, and pass groups="
    else:
        in_time, grouped = (f"pass {name}=, with a number as cv" for name in ("time", "groups"))
    return f"For rows in time order {in_time}; for repeated measures {grouped}."


def _remedy_for_fixed_factor(record: Record, settings: Settings) -> str:
    """Return what to use where a fixed factor may be too small."""
    can_halve = record.context.can_halve and not settings.interval.is_for_time_order
    return 'Fit with widening="auto".' if can_halve else _ROUGH


def _remedy_for_heavy_tail(record: Record, settings: Settings, risk: Estimate) -> str:
    """Return what to do about a few large losses. Only a fixed factor ignores their skew."""
    is_fixed = risk.widening is not None and risk.widening.is_fixed
    is_fixed &= not settings.stretches_skewed_arms(record.loss)
    can_skew = not settings.interval.is_for_time_order and not isinstance(settings.interval, Skew)
    skew = ' use interval="skew",' if can_skew and is_fixed else ""
    return f"Check those rows,{skew} or prefer a loss that grows more slowly with the error."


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
        if losses.time is not None:
            remedy = (
                "It says nothing of periods like those. To count their rows, use fewer and longer "
                "periods, or a measure of single rows, such as brier."
            )
    numbers: dict[str, float] = {"n_defined": n_kept, "n_folds": n_kept + len(names)}
    return Diagnostic(code="skipped_folds", cause=cause, remedy=remedy, numbers=numbers)
