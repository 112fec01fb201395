"""One cross-validation from end to end: check, plan, fit, score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from ._core.checks import check_budget, check_count
from ._core.design import Design
from ._core.diagnostic import Diagnostic
from ._core.splits import Layout, Splits, in_row_order
from ._core.targets import Targets, digest, read_targets
from ._core.types import Array
from ._diagnostics.from_setup import frozen_parts, unseen_classes
from ._engine.data import Data, with_rows
from ._engine.models import check_model, final_step
from ._engine.responses import check_methods
from ._engine.run import run
from ._engine.splitting import draw_splits, is_exchangeable
from ._inference.guards import check_shapes
from ._inference.scoring import Scorer, responses_of
from ._request import read_metrics, read_settings
from ._result import RiskResult, build_result
from .widenings._base import Widening
from .widenings._table import get_widening


@dataclass(frozen=True)
class CrossValidation:
    """One result for each widening, all from the same main splits and the same refit."""

    results: list[RiskResult]
    model: Any
    predictions: Array
    losses: Array


def cross_validate_risk(
    options: Any,
    X: Any,
    y: Any,
    *,
    widenings: Sequence[Any],
    groups: Any,
    sample_weight: Any,
    fit_params: dict[str, Any],
    notes: Sequence[Diagnostic] = (),
) -> CrossValidation:
    """Estimate the risk as the parameters of `options`, a CVRiskEstimator, ask."""
    estimator = options.estimator
    _check_options(options)
    metrics = read_metrics(options.loss, options.metrics, is_classifier(estimator))
    targets = read_targets(
        y,
        is_classification=is_classifier(estimator),
        pos_label=options.pos_label,
        sample_weight=sample_weight,
        groups=groups,
    )
    settings = read_settings(options.interval, None, options.confidence_level, metrics, targets)
    chosen = [get_widening(widening) for widening in widenings]
    responses = responses_of(metrics)
    check_methods(estimator, responses, targets.classes)
    data = Data.prepare(estimator, with_rows(X, len(targets)), y, fit_params)

    seed = draw_seed(options.random_state)
    every_class = any(metric.loss.traits.within_folds for metric in metrics)
    main, split_notes = draw_splits(options.cv, data.X, data.y, groups, targets, seed, every_class)
    layout, order = in_row_order(main)
    exchangeable = is_exchangeable(options.cv, main) and not settings.interval.is_for_time_order
    plans = [
        _plan(
            widening,
            Design(
                targets,
                main,
                np.random.default_rng([seed, 1]),
                every_class,
                exchangeable,
                _splitter=None if isinstance(options.cv, Integral) else options.cv,
            ),
        )
        for widening in chosen
    ]
    scorers = [
        Scorer(
            metrics, targets, {"main": layout} | {extra.role: extra.layout for extra in plan}, main
        )
        for plan in plans
    ]

    # Widenings that plan the same splits share their fits.
    extras = {_key(extra): extra for plan in plans for extra in plan}
    outcome = run(
        estimator,
        data,
        targets,
        [*main, *extras.values()],
        responses,
        refit=options.refit,
        closed_form=options.closed_form,
        n_jobs=options.n_jobs,
        verbose=options.verbose,
    )

    parts = outcome.predictions[: len(main)]
    predicted = dict(zip(extras, outcome.predictions[len(main) :], strict=True))
    predictions = {
        name: np.concatenate([part[name] for part in parts])[order] for name in responses
    }
    check_shapes(predictions, targets)
    notes = [*notes, *split_notes, *frozen_parts(estimator), *unseen_classes(targets, main)]
    results = []
    for widening, plan, scorer in zip(chosen, plans, scorers, strict=True):
        record, losses = scorer.record(
            {"main": predictions} | {extra.role: predicted[_key(extra)] for extra in plan},
            route=outcome.route,
            n_fits=sum(map(len, [*main, *plan])),
            planned=repr(widening) if plan else None,
            notes=notes,
            n_features=None if data.is_pairwise else count_features(data.X, outcome.model),
        )
        results.append(build_result(record, replace(settings, widening=widening)))
    return CrossValidation(
        results, outcome.model, *_by_row(predictions[responses[0]], losses, layout, targets)
    )


def draw_seed(random_state: Any) -> int:
    """Return the integer that seeds every split."""
    if isinstance(random_state, Integral):
        return check_count(random_state, "random_state", 0, 2**32 - 1)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31))


def count_features(X: Any, model: Any) -> int | None:
    """Return the number of features before or after the Pipeline's steps, whichever is more."""
    if hasattr(X, "shape"):
        given = X.shape[1] if len(X.shape) == 2 else 0
    else:
        given = len(X[0]) if isinstance(X[0], list | tuple | np.ndarray) else 0
    return int(max(given, getattr(final_step(model)[1], "n_features_in_", 0))) or None


def _check_options(options: Any) -> None:
    check_model(options.estimator)
    if not isinstance(options.refit, bool | np.bool_):
        raise TypeError(f"refit must be True or False; got {options.refit!r}.")
    if not isinstance(form := options.closed_form, bool | np.bool_) and form != "approximate":
        raise TypeError(f'closed_form must be True, False or "approximate"; got {form!r}.')
    if not isinstance(options.verbose, bool):
        check_count(options.verbose, "verbose", 0)
    if options.n_jobs is not None and not check_count(options.n_jobs, "n_jobs", -(2**31)):
        raise ValueError("n_jobs must be None, a number of workers, or -1 for all cores; got 0.")


def _plan(widening: Widening, design: Design) -> list[Splits]:
    """Return a widening's extra splits, checked as a user's own may need."""
    plan: list[Splits] = []
    for extra in widening.plan(design):
        if extra.role in ("main", *(earlier.role for earlier in plan)):
            raise ValueError(
                f"The role {extra.role!r} is taken: each family of splits needs its own."
            )
        if extra.blocks.shape[1:] != (len(design._targets),) or extra.held_out.ndim != 2:
            raise ValueError(
                "Splits need blocks of shape (n_repeats, n_rows) and held_out of shape "
                f"(n_splits, n_held_out); got {extra.blocks.shape} and {extra.held_out.shape}."
            )
        plan.append(extra)
        check_budget(sum(map(len, plan)))
    return plan


def _key(splits: Splits) -> str:
    shapes = np.array(splits.blocks.shape + splits.held_out.shape)
    return digest(
        shapes, splits.blocks, splits.held_out, *([] if splits.train is None else [splits.train])
    )


def _by_row(
    predictions: Array, losses: Array, layout: Layout, targets: Targets
) -> tuple[Array, Array]:
    """Return each row's first prediction and mean loss; NaN or None marks an untested row."""
    rows = layout.rows
    if isinstance(rows, slice):
        return predictions, losses.copy()
    if layout.repeats is not None:
        starts = np.cumsum(layout.repeats) - layout.repeats
        rows, predictions = rows[starts], predictions[starts]
        losses = np.add.reduceat(losses, starts) / layout.repeats
    if len(rows) == len(targets):
        return predictions, losses.copy()

    def spread(values: Array) -> Array:
        mark = np.nan if values.dtype.kind in "iuf" else None
        whole = np.full((len(targets), *values.shape[1:]), mark)
        whole[rows] = values
        return whole

    return spread(predictions), spread(losses)
