"""One record from those of several runs, which are of the same rows and measures."""

from collections.abc import Sequence
from dataclasses import fields, replace
from statistics import fmean

import numpy as np

from .._records.context import Context, Diagnostic
from .pairing import with_coarsest_units
from .recording import Record
from .row_losses import RowLosses, mean_of_runs


def pooled_record(runs: Sequence[Record], whole: Record | None = None) -> Record:
    """Return the record of the runs' mean losses. A subgroup's has the pooled `whole`."""
    first = runs[0]
    # A metric that has no value in one run has no mean.
    undefined = {name: why for run in runs for name, why in run.undefined.items()}
    metrics = {
        name: _mean([run.metrics[name] for run in runs], whole.metrics[name] if whole else None)
        for name in first.metrics
        if name not in undefined and (whole is None or name in whole.metrics)
    }
    baselines = [run.baseline for run in runs if run.baseline is not None]
    has_one_constant = all(run.constant == first.constant for run in runs)
    return replace(
        first,
        loss=_mean([run.loss for run in runs], whole.loss if whole else None),
        metrics=metrics,
        undefined=undefined,
        baseline=_mean(baselines) if len(baselines) == len(runs) else None,
        baseline_values={name: _mean_baseline(runs, name) for name in metrics},
        constant=first.constant if has_one_constant else None,
        context=_pooled_context([run.context for run in runs]),
        diagnostics=_one_of_each_kind([run.diagnostics for run in runs]),
        is_exact_fit=all(run.is_exact_fit for run in runs),
        never_predicted=tuple(
            label
            for label in first.never_predicted
            if all(label in run.never_predicted for run in runs)
        ),
        predictions=None,
        whole=whole,
        runs=tuple(runs),
    )


def _mean(each_run: Sequence[RowLosses], whole: RowLosses | None = None) -> RowLosses:
    return mean_of_runs(with_coarsest_units(each_run), whole)


def _mean_baseline(runs: Sequence[Record], name: str) -> float | None:
    values = [value for run in runs if (value := run.baseline_values.get(name)) is not None]
    return fmean(values) if len(values) == len(runs) else None


def _one_of_each_kind(each_run: Sequence[Sequence[Diagnostic]]) -> tuple[Diagnostic, ...]:
    return tuple({each.code: each for found in each_run for each in found}.values())


def _pooled_context(contexts: Sequence[Context]) -> Context:
    """Keep what is true of every run. What differs, such as a model's seed, is unknown."""
    first = contexts[0]
    shared = {
        field.name: getattr(first, field.name)
        for field in fields(Context)
        if all(getattr(each, field.name) == getattr(first, field.name) for each in contexts)
    }
    by_run = [each.errors_by_class or {} for each in contexts]
    errors_by_class = {
        label: (count, float(np.mean([errors[label][1] for errors in by_run])))
        for label, (count, _) in by_run[0].items()
    }
    return replace(
        Context(**shared),
        n_runs=len(contexts),
        route=first.route,
        versions=first.versions,
        n_fits=sum(each.n_fits for each in contexts),
        errors_by_class=errors_by_class or None,
        notes=_one_of_each_kind([each.notes for each in contexts]),
    )
