"""Check that two results can be paired row by row."""

from dataclasses import replace

import numpy as np

from .._core.splits import Layout
from .._core.types import Array
from ..widenings._fixed import FixedFactor
from .estimates import Settings
from .record import Record, Scored


def check_same_data(a: Record, b: Record) -> None:
    """Refuse records of different rows or splits, saying which differs."""
    if a.rows.n_rows != b.rows.n_rows:
        raise _differ("rows", f"a has {a.rows.n_rows:,} and b has {b.rows.n_rows:,}")
    if a.targets_digest != b.targets_digest:
        raise _differ("rows", "y has other values, or another order")
    weights = a.rows.weights, b.rows.weights
    if any(w is not None for w in weights) and (
        weights[0] is None or weights[1] is None or not np.allclose(weights[0], weights[1], 1e-9, 0)
    ):
        raise _differ("weights", "pass the same sample_weight to both")
    if not _same(a.rows.groups, b.rows.groups):
        raise _differ("groups", "pass the same groups to both")
    if a.is_holdout != b.is_holdout:
        raise _differ("splits", "one is a holdout and the other is cross-validated")
    if a.training_digest != b.training_digest or not _same_folds(
        a.rows.layouts["main"], b.rows.layouts["main"]
    ):
        raise _differ("splits", "give both the same cv and the same integer random_state")


def find_pair(a: Record, b: Record, metric: str | None) -> tuple[Scored, Scored]:
    """Return both models' values of the loss, or of a metric."""
    pair = []
    for side, record in (("a", a), ("b", b)):
        known = {record.loss.name: record.loss} | record.metrics
        if metric is not None and metric not in known:
            raise ValueError(
                f"metric={metric!r} was not computed for {side}, which has {list(known)}. "
                f"Fit both with metrics=[{metric!r}]."
            )
        pair.append(record.loss if metric is None else known[metric])
    first, second = pair
    if first.name != second.name:
        raise _differ("losses", f"a has {first.name} and b has {second.name}")
    # Two functions may share a name, but then they score the same constant differently.
    both = metric is None and a.baseline is not None and b.baseline is not None
    if first.key != second.key or (both and not np.allclose(a.baseline.values, b.baseline.values)):  # type: ignore[union-attr]
        raise _differ("losses", f"both are called {first.name}, but pos_label or a setting differs")
    return first, second


def shared_settings(
    a: Record, b: Record, first: Settings, second: Settings, difference: Scored
) -> Settings:
    """Return the settings for the difference; of two fixed factors, the larger."""
    if first.confidence_level != second.confidence_level:
        raise _differ("confidence levels", "use result.reevaluate(confidence_level=...) on one")
    method = first.interval_for(difference)
    if repr(method) != repr(second.interval_for(difference)):
        raise _differ("intervals", "use result.reevaluate(interval=...) on one")
    widening, other = first.widening, second.widening
    if type(widening) is FixedFactor and type(other) is FixedFactor:
        widening = FixedFactor(max(widening.factor, other.factor))
    elif repr(widening) != repr(other):
        raise _differ("widenings", f"a has {widening} and b has {other}; fit both with the same")
    elif widening is not None and widening.needs_fits:
        for role, layout in a.rows.layouts.items():
            if role != "main" and not _same(
                np.asarray(layout.rows), np.asarray(b.rows.layouts[role].rows)
            ):
                raise _differ(
                    "splits", "the widening drew others; give both the same integer random_state"
                )
    return replace(first, interval=method, widening=widening)


def _differ(what: str, detail: str) -> ValueError:
    return ValueError(f"The two results can't be paired, because their {what} differ: {detail}.")


def _same(first: Array | None, second: Array | None) -> bool:
    return first is second if first is None or second is None else np.array_equal(first, second)


def _same_folds(first: Layout, second: Layout) -> bool:
    """Return whether the same rows are tested together, however the folds are numbered."""
    if (
        isinstance(first.rows, slice) != isinstance(second.rows, slice)
        or first.shape != second.shape
    ):
        return False
    if not isinstance(first.rows, slice) and not _same(first.rows, np.asarray(second.rows)):
        return False
    if first.folds is None or second.folds is None:
        return first.folds is second.folds
    renumbered = np.zeros(first.n_folds, dtype=np.intp)
    renumbered[first.folds] = second.folds
    return _same(renumbered[first.folds], second.folds)
