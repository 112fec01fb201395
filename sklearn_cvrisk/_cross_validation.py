"""One cross-validation from end to end: split, plan, fit, score."""

import time
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state

from ._data.design import Design
from ._data.predictions import Predictions
from ._data.splits import (
    Layout,
    Splits,
    in_row_order,
    is_backtest,
    row_means,
    time_of_backtest,
    training_share,
    whole_layout,
)
from ._data.targets import Targets
from ._diagnostics.before_fits import diagnose_setup, fewer_folds
from ._diagnostics.leakage import declares_y, leaves
from ._diagnostics.related_rows import (
    Related,
    check_related,
    infer_groups,
    is_merely_sorted,
    y_is_autocorrelated,
)
from ._engine.data import Data, Metadata, with_rows
from ._engine.fitting import Details, Engine, Fits, Job, Outcome
from ._engine.models import check_outlier_labels, count_features, describe_model, is_saturated
from ._engine.responses import (
    Responder,
    check_methods,
    gather,
    is_out_of_bag,
    methods_for,
    predict_out_of_bag,
    responses_to_store,
    why_no_bags,
)
from ._engine.splitting import draw_splits, is_exchangeable
from ._estimation.planning import Plan, can_halve, check_cost, make_plan
from ._estimation.recording import context_of, make_record
from ._estimation.scoring import check_out_of_bag
from ._estimation.thresholds import threshold_of
from ._inputs.request import Request
from ._records.context import Context, Diagnostic
from ._results.risk import RiskResult, build_result
from ._support.checks import check_count, check_flag
from ._support.types import Array, Ints, Responses
from ._support.workers import Workers
from .widenings._base import Widening

# From this long on, the summary of a forest mentions its out-of-bag rows.
_SLOW_SECONDS = 5


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to cross-validate, as the user gave it. Making one checks it."""

    cv: Any
    refit: bool
    closed_form: bool | str
    store_predictions: bool
    workers: Workers
    random_state: Any
    # What to keep of the fits on the main splits, and of those for the widening.
    details: Details = field(default_factory=Details)
    extra_details: Details = field(default_factory=Details)

    def __post_init__(self) -> None:
        check_flag(self.refit, "refit")
        check_flag(self.store_predictions, "store_predictions")
        if not isinstance(form := self.closed_form, bool | np.bool_) and form != "approximate":
            raise TypeError(f'closed_form must be True, False or "approximate"; got {form!r}.')


@dataclass(frozen=True, kw_only=True, eq=False)
class Experiment:
    """All that is settled before the first fit: the rows, their splits, and what was noticed.

    `order` sorts the engine's predictions of the `main` splits by row, as `layout` has them.
    """

    request: Request
    data: Data
    main: list[Splits]
    layout: Layout
    order: Ints
    design: Design
    seed: int
    context: Context

    def plan(self, widening: Widening) -> tuple[Plan, Predictions]:
        """Return a widening's extra splits, and predictions that lack only the responses."""
        request, main = self.request, self.main
        n_main = sum(len(splits) for splits in main if not splits.is_leave_one_out)
        plan = make_plan(widening, self.design, len(request.targets), self.seed, n_main)
        try:
            empty = request.empty_predictions({"main": self.layout} | plan.layouts, main)
        except ValueError as error:  # a metric can't use the extra splits
            plan = plan.given_up(error)
            empty = request.empty_predictions({"main": self.layout}, main)
        return plan, replace(empty, is_backtest=request.targets.time is not None)

    def in_row_order(self, parts: Sequence[Responses]) -> Responses:
        """Return the responses of the main splits as one set, sorted by row."""
        joined = gather(parts, self.request.responses)
        return {name: values[self.order] for name, values in joined.items()}

    def is_saturated(self, estimator: Any, refit: Any = None) -> bool:
        """Return whether a model is least squares with about as many features as rows."""
        n_rows, data = len(self.request.targets), self.data
        n_trained = n_rows * (training_share(self.main) or 1)
        return not data.is_pairwise and is_saturated(
            estimator, refit, data.X, n_trained, n_rows, data.y
        )


def set_up(
    models: Sequence[Any], X: Any, y: Any, request: Request, metadata: Metadata, cv: Any, seed: int
) -> Experiment:
    """Check the data, draw the splits, and look over the models, of which a search has several."""
    targets = request.targets
    data = Data.prepare(models[0], with_rows(X, len(targets)), y, metadata.fit, metadata.predict)
    related = None if targets.time is not None else infer_groups(data.X, _seen(targets), seed)
    is_dealt, inferred = isinstance(cv, Integral), None
    if related is not None and is_dealt:
        targets, inferred = replace(targets, groups=related.groups), related.sentence
    main: list[Splits] = []
    if not is_out_of_bag(cv):
        main = draw_splits(cv, data.X, data.y, metadata, _seen(targets), seed)
    elif reason := why_not_out_of_bag(models[0], targets, related):
        raise ValueError(f'cv="oob" can\'t be used, because {reason}. Use cv=10.')
    if is_dealt:
        notes = fewer_folds(int(cv), _seen(targets), sum(map(len, main)))
    else:
        notes = check_related(related, main)
    if targets.time is None and is_backtest(main):
        targets = replace(targets, time=time_of_backtest(main, targets.groups))
    seen, found = _seen(targets), dict[str, Diagnostic]()
    for model in models:
        methods = methods_for(model, request.responses, targets.classes)
        found |= {each.code: each for each in diagnose_setup(model, data, seen, main, methods)}
    in_time_order = targets.time is not None or request.settings.interval.is_for_time_order
    design = Design(
        seen,
        main,
        np.random.default_rng(),
        _exchangeable=is_exchangeable(cv, main) and not in_time_order,
        _splitter=cv if main and not is_dealt else None,
    )
    layout, order = in_row_order(main) if main else (whole_layout(), np.arange(len(targets)))
    return Experiment(
        request=replace(request, targets=targets),
        data=data,
        main=main,
        layout=layout,
        order=order,
        design=design,
        seed=seed,
        context=context_of(
            main,
            seen,
            can_halve=can_halve(design, seen),
            notes=(*notes, *found.values()),
            inferred_groups=inferred,
            is_sorted=is_merely_sorted(data.X, seen),
            y_is_autocorrelated=y_is_autocorrelated(seen),
        ),
    )


def why_not_out_of_bag(estimator: Any, targets: Targets, related: Related | None) -> str | None:
    """Return why a model's out-of-bag rows can't stand in for folds; None if they can."""
    if related is not None:
        return f"its trees would train on a tested row's {related.kind}"
    for step in leaves(estimator)[:-1] if isinstance(estimator, Pipeline) else ():
        if declares_y(step) or not type(step).__module__.startswith("sklearn."):
            return f"{type(step).__name__} may learn from the y of all rows before the trees do"
    return why_no_bags(estimator, targets)


def _seen(targets: Targets) -> Targets:
    """The splits don't depend on a class that is only named, or that only a metric sees."""
    return (targets.without_classes() if targets.is_inferred else targets).without_absent_classes()


@dataclass(frozen=True, kw_only=True, eq=False)
class CrossValidation:
    """One result for each widening, all from the same main splits and the same refit.

    `jobs` and their `fits` begin with the main splits. `predictions` and the risk's `losses`
    are those behind the last result.
    """

    results: list[RiskResult]
    model: Any
    experiment: Experiment
    jobs: list[Job]
    fits: list[Fits]
    predictions: Predictions
    losses: Array

    @property
    def main_fits(self) -> list[Fits]:
        """The fits of the main splits."""
        return self.fits[: len(self.experiment.main)]

    def by_row(self) -> tuple[Array, Array]:
        """Return each row's first prediction and mean loss; NaN or None marks an untested row."""
        request = self.experiment.request
        first = self.predictions.responses["main"][request.responses[0]]
        return _by_row(first, self.losses, self.experiment.layout, len(request.targets))


def cross_validate_risk(
    estimator: Any,
    X: Any,
    y: Any,
    request: Request,
    metadata: Metadata,
    options: Options,
    *,
    widenings: Sequence[Widening] = (),
    steps_outside: tuple[str, ...] = (),
) -> CrossValidation:
    """Estimate the risk, with the request's widening or with each of `widenings`."""
    settings, cv = request.settings, 10 if options.cv is None else options.cv
    assert settings.widening is not None
    widenings = widenings or [settings.widening]
    check_methods(estimator, request.responses, request.targets.classes)
    if any(metric.needs_labels for metric in request.metrics):
        check_outlier_labels(estimator, request.targets.y)
    for widening in widenings:
        check_cost(widening, cv, len(request.targets))
    experiment = set_up([estimator], X, y, request, metadata, cv, draw_seed(options.random_state))
    targets, data, main = experiment.request.targets, experiment.data, experiment.main
    for metric in () if main else request.metrics:
        check_out_of_bag(metric)
    wanted = responses_to_store(estimator, targets.classes) if options.store_predictions else ()
    planned = [experiment.plan(widening) for widening in widenings]

    # Widenings that plan the same splits share their fits.
    needed = {key for plan, _ in planned if not plan.is_optional for key in plan.splits}
    extra = {
        key: Job(estimator, splits, key not in needed, options.extra_details)
        for plan, _ in planned
        for key, splits in plan.splits.items()
    }
    jobs = [*(Job(estimator, splits, details=options.details) for splits in main), *extra.values()]
    engine = Engine(
        estimator=estimator,
        data=data,
        targets=targets,
        responder=Responder(request.responses, targets.classes, targets.positive, wanted),
        closed_form=options.closed_form,
        workers=options.workers,
    )
    start, known = time.perf_counter(), dict[str, Any]()
    if main:
        outcome = engine.run(jobs, refit=options.refit)
        responses = experiment.in_row_order([fits.responses for fits in outcome.fits[: len(main)]])
    else:
        outcome, responses, known = _out_of_bag(engine, jobs)
    is_slow = bool(main) and time.perf_counter() - start > _SLOW_SECONDS
    fitted = dict(zip(extra, outcome.fits[len(main) :], strict=True))

    refit = outcome.model if options.refit else None
    known["is_saturated"] = experiment.is_saturated(estimator, outcome.model)
    context = replace(
        experiment.context,
        route=outcome.route,
        model=describe_model(estimator),
        n_features=None if data.is_pairwise else count_features(data.X, refit),
        steps_outside=steps_outside,
        is_slow_forest=is_slow and why_not_out_of_bag(estimator, targets, None) is None,
        **threshold_of(estimator, refit, targets),
    )
    results = []
    for plan, empty in planned:
        predictions = plan.complete(replace(empty, **known), responses, fitted)
        n_extra = sum(len(s) for s in plan.splits.values() if s.role in predictions.layouts)
        chosen = replace(settings, widening=plan.widening)
        record, losses = make_record(
            request.metrics,
            predictions,
            chosen,
            replace(context, n_fits=(sum(map(len, main)) or 1) + n_extra),
            store_predictions=options.store_predictions,
            workers=options.workers,
        )
        results.append(build_result(record, chosen))
    return CrossValidation(
        results=results,
        model=refit,
        experiment=experiment,
        jobs=jobs,
        fits=outcome.fits,
        predictions=predictions,
        losses=losses,
    )


def _out_of_bag(engine: Engine, jobs: list[Job]) -> tuple[Outcome, Responses, dict[str, Any]]:
    """Fit all rows and the halves. Also return the fields that only these predictions have."""
    X = engine.data.X
    if isinstance(engine.estimator, Pipeline):
        X = deepcopy(X)  # a step may change it in place
    outcome = replace(engine.run(jobs, refit=True), route="out_of_bag")
    responses, tree_sets = predict_out_of_bag(outcome.model, X, engine.targets)
    return outcome, responses, {"tree_sets": tree_sets, "training_share": 1.0}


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
