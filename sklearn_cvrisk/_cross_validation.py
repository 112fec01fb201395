"""One cross-validation from end to end: split, plan, fit, score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from ._core.checks import check_count, check_flag
from ._core.design import Design
from ._core.diagnostic import Diagnostic
from ._core.splits import Layout, in_row_order, row_means
from ._core.training import has_one_class_folds
from ._core.types import Array
from ._core.workers import Workers
from ._diagnostics.from_setup import doubts_of_setup
from ._engine.data import Data, with_rows
from ._engine.models import check_outlier_labels, count_features, describe_model
from ._engine.responses import STORED, Responder, check_methods, gather, methods_for
from ._engine.routing import Metadata
from ._engine.run import Engine
from ._engine.splitting import draw_splits, is_exchangeable
from ._inference.planning import can_halve, check_cost, make_plan
from ._inference.recording import Origin, make_record
from ._inference.thresholds import threshold_of
from ._request import Request
from ._result import RiskResult, build_result
from .widenings._base import Widening

_OF_LABELS = ("labels", "classes", "binary")


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to cross-validate, as the user gave it. Making one checks it."""

    cv: Any
    refit: bool
    closed_form: bool | str
    store_predictions: bool
    workers: Workers
    random_state: Any

    def __post_init__(self) -> None:
        check_flag(self.refit, "refit")
        check_flag(self.store_predictions, "store_predictions")
        if not isinstance(form := self.closed_form, bool | np.bool_) and form != "approximate":
            raise TypeError(f'closed_form must be True, False or "approximate"; got {form!r}.')


@dataclass(frozen=True)
class CrossValidation:
    """One result for each widening, all from the same main splits and the same refit.

    `predictions` and `losses` have one entry for each row.
    """

    results: list[RiskResult]
    model: Any
    predictions: Array
    losses: Array


def cross_validate_risk(
    estimator: Any,
    X: Any,
    y: Any,
    request: Request,
    metadata: Metadata,
    options: Options,
    *,
    widenings: Sequence[Widening] = (),
    notes: Sequence[Diagnostic] = (),
) -> CrossValidation:
    """Estimate the risk, with the request's widening or with each of `widenings`."""
    targets, settings = request.targets, request.settings
    check_methods(estimator, request.responses, targets.classes)
    if any(m.response == "predict" and m.traits.needs in _OF_LABELS for m in request.metrics):
        check_outlier_labels(estimator, targets.y)
    data = Data.prepare(estimator, with_rows(X, len(targets)), y, metadata.fit, metadata.predict)

    assert settings.widening is not None
    widenings = widenings or [settings.widening]
    for widening in widenings:
        check_cost(widening, options.cv, len(targets))

    seed = draw_seed(options.random_state)
    # The splits don't depend on a class that is only named, or that only a metric sees.
    seen = (targets.without_classes() if targets.is_inferred else targets).without_absent_classes()
    every_class = seen.classes is not None and any(m.traits.within_folds for m in request.metrics)
    main, split_notes = draw_splits(options.cv, data.X, data.y, metadata, seen, seed, every_class)
    layout, order = in_row_order(main)
    design = Design(
        seen,
        main,
        np.random.default_rng(),
        every_class,
        is_exchangeable(options.cv, main) and not settings.interval.is_for_time_order,
        _splitter=None if isinstance(options.cv, Integral) else options.cv,
    )
    wanted = STORED if options.store_predictions else ()
    n_main = 0 if main[0].is_leave_one_out else sum(map(len, main))
    planned = (make_plan(widening, design, len(targets), seed, n_main) for widening in widenings)
    awaited = [request.awaiting_plan(plan, layout, main, wanted) for plan in planned]
    plans = [plan for plan, _ in awaited]
    methods = methods_for(estimator, request.responses, targets.classes)
    notes = (*notes, *split_notes, *doubts_of_setup(estimator, data, seen, main, methods))

    # Widenings that plan the same splits share their fits.
    extras = {key: splits for plan in plans for key, splits in plan.splits.items()}
    needed = {key for plan in plans if not plan.is_optional for key in plan.splits}
    engine = Engine(
        estimator=estimator,
        data=data,
        targets=targets,
        responder=Responder(request.responses, targets.classes, targets.positive, wanted),
        closed_form=options.closed_form,
        workers=options.workers,
    )
    optional = [splits for key, splits in extras.items() if key not in needed]
    outcome = engine.run([*main, *extras.values()], optional, refit=options.refit)
    parts = [part for part in outcome.responses[: len(main)] if isinstance(part, dict)]
    responses = {name: values[order] for name, values in gather(parts, request.responses).items()}
    fitted = dict(zip(extras, outcome.responses[len(main) :], strict=True))

    origin = Origin.of(
        main,
        route=outcome.route,
        model=describe_model(estimator),
        n_features=None if data.is_pairwise else count_features(data.X, outcome.model),
        can_halve=can_halve(design, seen),
        has_one_class_folds=has_one_class_folds(seen, main),
        notes=notes,
        **threshold_of(estimator, outcome.model, targets),
    )
    results = []
    for plan, waiting in awaited:
        predictions = plan.complete(waiting, responses, fitted)
        n_extra = sum(len(s) for s in plan.splits.values() if s.role in predictions.layouts)
        chosen = replace(settings, widening=plan.widening)
        record, losses = make_record(
            request.metrics,
            predictions,
            chosen,
            replace(origin, n_fits=sum(map(len, main)) + n_extra),
            store_predictions=options.store_predictions,
            workers=options.workers,
        )
        results.append(build_result(record, chosen))
    by_row = _by_row(responses[request.responses[0]], losses, layout, len(targets))
    return CrossValidation(results, outcome.model, *by_row)


def draw_seed(random_state: Any) -> int:
    """Return the integer that seeds every split."""
    if isinstance(random_state, Integral):
        return check_count(random_state, "random_state", 0, 2**32 - 1)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31))


def _by_row(predictions: Array, losses: Array, layout: Layout, n_rows: int) -> tuple[Array, Array]:
    """Return each row's first prediction and mean loss; NaN or None marks an untested row."""
    rows = layout.rows
    if layout.repeats is not None:
        starts = np.cumsum(layout.repeats) - layout.repeats
        rows, predictions = layout.tested, predictions[starts]
        losses = row_means(losses, layout.repeats)
    if len(losses) == n_rows:
        return predictions.copy(), losses.copy()

    def spread(values: Array) -> Array:
        mark = np.nan if values.dtype.kind in "iuf" else None
        whole = np.full((n_rows, *values.shape[1:]), mark)
        whole[rows] = values
        return whole

    return spread(predictions), spread(losses)
