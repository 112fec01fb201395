"""Which results can be set against each other, and with what settings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from .._data.splits import has_same_folds
from .._support.strategies import digest, settings_text
from .._support.types import Array, Floats, Ints
from ..losses._metric import Metric, identify, targets_for
from ..widenings._base import FixedFactor
from ..widenings._halves import Halves
from ..widenings._table import is_auto
from .estimates import Settings
from .recording import Record
from .row_losses import RowLosses

Names = tuple[str, str]


def check_same_rows(first: Record, second: Record, metric: str | None, names: Names) -> None:
    """Refuse records that can't be paired row by row, saying what differs."""
    a, b = (each.losses_of(metric) or each.loss for each in (first, second))
    if a.n_rows != b.n_rows:
        raise _other_rows(names, f"{names[0]} has {a.n_rows:,} and {names[1]} has {b.n_rows:,}")
    if first.context.is_of_marks != second.context.is_of_marks:
        raise _differ(names, "kinds", "only one is from mean_interval; make both with it")
    _check_index_order({names[0]: first, names[1]: second})
    if first.targets_digest != second.targets_digest:
        raise _other_rows(names, "y has other values, or another order")
    if not _same(first.members, second.members):
        raise _other_rows(names, "they are not of the same subgroup")
    if not _same_weights(a.weights, b.weights):
        raise _differ(names, "weights", "pass the same sample_weight to both")
    is_inferred = first.context.inferred_groups or second.context.inferred_groups
    if not is_inferred and not _same(a.groups, b.groups):
        raise _differ(names, "groups", "pass the same groups to both")
    if first.is_holdout != second.is_holdout:
        raise _differ(names, "splits", "one is a holdout and the other is cross-validated")
    if a.is_backtest != b.is_backtest and not _has_same_splits(first, second):
        raise _differ(names, "splits", "only one is a backtest; give both the same cv and time")
    if not np.array_equal(_tested(a), _tested(b)):
        raise _differ(names, "splits", "they test different rows; give both the same cv")
    if not (a.is_backtest or b.is_backtest) and not _same(a.time, b.time):
        raise _differ(names, "stamps", "pass the same time to both")


def check_together(records: Mapping[str, Record]) -> None:
    """Refuse what only some results show, and so can't be checked against the first alone."""
    _check_index_order(records)
    groupings = {
        digest(record.loss.groups): (name, record.loss.groups)
        for name, record in records.items()
        if record.context.inferred_groups and record.loss.groups is not None
    }
    for keeper, copies in groupings.values():
        for name, record in records.items():
            if _may_cut(record.loss, copies):
                raise ValueError(
                    f"The results {keeper!r} and {name!r} can't be compared. The rows have exact "
                    f"copies, which {keeper!r} kept in one fold and {name!r} did not, as far as "
                    f"its folds show. So {name!r} was tested on rows that it had seen. Make both "
                    "again with the same groups=, which gives copies one label, as "
                    "np.unique(X, axis=0, return_inverse=True)[1] does for an array. If the rows "
                    "are independent, pass groups=np.arange(len(y)) to both."
                )


def _check_index_order(records: Mapping[str, Record]) -> None:
    """Refuse results whose rows had one pandas index in different orders.

    Marks have no y by which to know their rows, so they must have the same index.
    """
    seen: dict[str, tuple[str, str]] = {}
    for name, record in records.items():
        if record.context.index_digests is None:
            continue
        labels, order = record.context.index_digests
        first, first_order = seen.setdefault(labels, (name, order))
        if record.context.is_of_marks and len(seen) > 1:
            earlier, _ = next(iter(seen.values()))
            raise _other_rows(
                (earlier, name),
                "the values have different indexes. Select the same rows, or if they line up "
                "already, pass values.to_numpy()",
            )
        if order != first_order:
            raise _differ(
                (first, name),
                "rows",
                "they have the same index in another order, and are paired by position. Sort X and "
                "y alike for both, as sort_index() does. If one index was only reset, use "
                "reset_index(drop=True) for both",
            )


def _may_cut(losses: RowLosses, groups: Ints) -> bool:
    """Return whether a fold holds only part of a group. Without folds, its own groups must do."""
    main, rows = losses.layouts["main"], np.arange(losses.n_rows)
    if main.folds is not None:
        folds = main.folds
    else:
        folds = (rows if losses.groups is None else losses.groups)[main.rows]
    sizes = np.bincount(groups[main.tested])
    cells = folds.astype(np.int64) * len(sizes) + groups[main.rows]
    cells, counts = np.unique(cells, return_counts=True)
    return bool((counts < sizes[cells % len(sizes)]).any())


def with_coarsest_units(everyone: Sequence[RowLosses]) -> list[RowLosses]:
    """Give all the losses one set of groups and of stamps, which differ only if inferred."""
    groups = _coarsest([each.groups for each in everyone])
    time = _coarsest([each.time for each in everyone])
    return [replace(each, groups=groups, time=time) for each in everyone]


def _coarsest(numberings: Sequence[Ints | None]) -> Ints | None:
    """Return the numbering of the rows that has the fewest groups or stamps."""
    return min((each for each in numberings if each is not None), key=np.max, default=None)


def find_pair(
    a: Record, b: Record, metric: str | None, names: Names, *, same_rows: bool = True
) -> tuple[RowLosses, RowLosses]:
    """Return both models' values of the loss, or of a metric."""
    pair = []
    for name, record in zip(names, (a, b), strict=True):
        if (losses := record.losses_of(metric)) is None:
            known = list(dict.fromkeys([record.loss.metric.name, *record.metrics]))
            remedy = f"Fit it with metrics=[{metric!r}], or with that name in scoring=."
            if record.predictions is not None:
                remedy = f"Add it with result.reevaluate(metrics=[{metric!r}])."
            if record.context.is_best_of_ranking:
                remedy = (
                    "A ranking keeps only the measure that it ranked by: use "
                    f"rank_models(models, metric={metric!r})."
                )
            elif record.context.route == "search":
                remedy = "A search keeps only its report's measure: name it with loss= or refit=."
            elif record.context.route == "out_of_bag":
                remedy += ' Few measures work with cv="oob"; the others need cv=10.'
            raise ValueError(
                f"metric={metric!r} was not computed for {name}, which has {known}. {remedy}"
            )
        pair.append(losses)
    first, second = (losses.metric for losses in pair)
    is_same = first.score_offset == second.score_offset and first.identity.matches(
        second.identity, same_rows=same_rows
    )
    if is_same and not same_rows:
        is_same = _same_on_other_rows(a, b, first, second)
    if is_same and same_rows and metric is None:
        is_same = _score_constants_alike(a, b)
    if is_same:
        return pair[0], pair[1]
    are_marks = a.context.is_of_marks and b.context.is_of_marks
    if are_marks and first.measure.key == second.measure.key:
        raise _differ(names, "directions", "pass the same higher_is_better to both")
    if are_marks:
        raise _differ(
            names,
            "names",
            f"{names[0]} has {first.measure.key!r} and {names[1]} has {second.measure.key!r}. "
            "If they are one measure, pass the same name to both",
        )
    detail = f"{names[0]} has {first.name} and {names[1]} has {second.name}"
    if first.name == second.name:
        detail = f"both are called {first.name}, but pos_label, a setting or the code differs"
    remedy = "Make both with the same measure"
    if "search" in (a.context.route, b.context.route):
        remedy += ". A search takes it as scoring=, or as loss= to keep its choice"
    raise _differ(names, "losses", f"{detail}. {remedy}")


def _score_constants_alike(a: Record, b: Record) -> bool:
    """Try two losses on their baselines, where their identities leave room for a difference."""
    first, second = a.loss.metric, b.loss.metric
    is_unprobed = first.traits.needs is None and first.identity.probe is None
    if first.identity == second.identity and not is_unprobed:
        return True
    if a.baseline is None or b.baseline is None:
        return True
    if a.context.baseline_is_given or b.context.baseline_is_given or not _has_same_splits(a, b):
        return True
    return bool(np.allclose(a.baseline.values, b.baseline.values))


def _has_same_splits(a: Record, b: Record) -> bool:
    return a.context.training_digest == b.context.training_digest and has_same_folds(
        a.loss.layouts["main"], b.loss.layouts["main"]
    )


def _same_on_other_rows(a: Record, b: Record, first: Metric, second: Metric) -> bool:
    """Look for differences that equal settings hide when the true values are not the same."""
    if first.traits.needs == "binary" and a.pos_label != b.pos_label:
        return False
    if a.targets_digest == b.targets_digest:
        return first.identity.matches(second.identity)
    # Two functions may share a name. Stored predictions let both be tried on the same rows.
    if a.predictions is None or first.loss is None or second.loss is None:
        return True
    targets = targets_for(first.loss, a.predictions.targets)
    if first.identity.probe is None:
        return True
    return identify(first.loss, targets).matches(identify(second.loss, targets))


def count_shared(a: Record, b: Record) -> tuple[int, int]:
    """Return how many tested rows, and how many groups, two records are known to share."""
    if a.targets_digest != b.targets_digest or a.loss.n_rows != b.loss.n_rows:
        return 0, 0
    if a.whole is None and b.whole is None and (a.is_holdout or b.is_holdout):
        return 0, 0  # two test sets of one design may well have the same y
    rows_a, rows_b = _tested(a.loss), _tested(b.loss)
    n_groups, groups = 0, a.loss.groups
    if groups is not None and _same(groups, b.loss.groups):
        n_groups = len(np.intersect1d(groups[rows_a], groups[rows_b]))
    return len(np.intersect1d(rows_a, rows_b, assume_unique=True)), n_groups


def check_same_level(settings: tuple[Settings, Settings], names: Names) -> None:
    """Refuse two confidence levels, since neither can be preferred."""
    if settings[0].confidence_level != settings[1].confidence_level:
        raise _differ(
            names, "confidence levels", "use result.reevaluate(confidence_level=...) on one"
        )


def shared_settings(
    pair: tuple[RowLosses, RowLosses],
    settings: tuple[Settings, Settings],
    difference: RowLosses,
    names: Names,
) -> tuple[Settings, str | None]:
    """Return the settings for a difference, and why if the widening is not that of both.

    It is the larger of two fixed factors, and at least 1.5 where one result lacks the
    other's extra fits.
    """
    first, second = settings
    check_same_level(settings, names)
    method = first.interval_for(difference)
    if settings_text(method) != settings_text(second.interval_for(difference)):
        raise _differ(names, "intervals", "use result.reevaluate(interval=...) on one")
    shared = replace(first, interval=method)
    one, why = first.widening_for(pair[0])
    other, why_other = second.widening_for(pair[1])
    if one is None or other is None:
        return shared, None
    # "auto" then looks at the difference itself, as it does at any other losses.
    for own, losses, theirs in ((first, pair[0], second), (second, pair[1], first)):
        must_stay_auto = losses.is_backtest or own.opens_without_halves(losses)
        if is_auto(own.widening) and (is_auto(theirs.widening) or must_stay_auto):
            return replace(shared, widening=own.widening), None
    if settings_text(one) == settings_text(other):
        if one.needs_fits and not isinstance(one, Halves) and not difference.shares_splits:
            raise _differ(
                names,
                "splits",
                f'widening="{one.name}" needs the same for both; give both the same cv and integer '
                "random_state",
            )
        return replace(shared, widening=one), why or why_other
    factors = [
        each.factor if type(each) is FixedFactor else FixedFactor().factor for each in (one, other)
    ]
    note = f"The two results have different widenings ({one.name} and {other.name})."
    return replace(shared, widening=FixedFactor(max(factors))), note


def _other_rows(names: Names, detail: str) -> ValueError:
    return _differ(
        names, "rows", f"{detail}. For results on different rows, use compare(..., paired=False)"
    )


def _differ(names: Names, what: str, detail: str) -> ValueError:
    return ValueError(
        f"The results {names[0]!r} and {names[1]!r} can't be compared, because their {what} "
        f"differ: {detail}."
    )


def _tested(losses: RowLosses) -> Array:
    return np.arange(losses.n_rows)[losses.layouts["main"].tested]


def _same(first: Array | None, second: Array | None) -> bool:
    if first is None or second is None:
        return first is second
    return np.array_equal(first, second)


def _same_weights(first: Floats | None, second: Floats | None) -> bool:
    """Return whether two sets of weights agree but for rounding."""
    if first is None or second is None:
        return first is second
    return np.allclose(first, second, rtol=1e-9, atol=0)
