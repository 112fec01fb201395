"""One cross-validation from end to end: `cross_validate_risk` runs a `Request`."""

import time
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state

from ._data.columns import index_digests
from ._data.design import Design
from ._data.features import Features
from ._data.predictions import Predictions, TreeSets
from ._data.splits import (
    Layout,
    Splits,
    in_row_order,
    is_backtest,
    refit_order,
    row_means,
    time_of_backtest,
    training_share,
    whole_layout,
)
from ._data.targets import Targets, event_and_time
from ._diagnostics.before_fits import diagnose_setup, fewer_folds
from ._diagnostics.leakage import declares_y, leaves
from ._diagnostics.related_rows import (
    INDEPENDENT,
    check_related,
    copies_kept_together,
    find_related,
    is_merely_sorted,
    refuse_neighbours,
    y_is_autocorrelated,
)
from ._engine.boosters import with_queries
from ._engine.data import Data, with_rows
from ._engine.fitting import Engine, Fits, Job, Outcome
from ._engine.models import check_outlier_labels, count_features, is_saturated, model_name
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
from ._engine.splitting import check_inner_splitters, draw_splits, is_exchangeable
from ._estimation.planning import Plan, can_halve, check_cost, empty_predictions, planned_splits
from ._estimation.recording import context_of, make_record
from ._estimation.scoring import check_out_of_bag
from ._estimation.thresholds import with_own_threshold
from ._inputs.request import Request
from ._records.context import Context, Diagnostic
from ._results.risk import RiskResult, build_result
from ._support.checks import check_count
from ._support.strategies import as_written
from ._support.types import CV, Array, Estimator, Ints, RandomState, Response, Responses
from .widenings._base import Widening
from .widenings._table import is_auto

_DEFAULT_FOLDS = 10
# A heuristic: from this long on, the summary of a forest mentions its out-of-bag rows.
_SLOW_SECONDS = 5


@dataclass(frozen=True, kw_only=True, eq=False)
class Experiment:
    """All that is settled before the first fit: the rows, their splits, and what was noticed.

    The request's targets now hold any groups or time that were inferred. `main` is empty for
    out-of-bag rows. `order` sorts the engine's predictions of the main splits by row, as `layout`
    has them.
    """

    request: Request
    data: Data
    main: list[Splits]
    layout: Layout
    order: Ints
    design: Design
    seed: int
    context: Context

    @property
    def engine(self) -> Engine:
        """What fits the request's model on any families of splits of these rows."""
        request, targets = self.request, self.request.targets
        wanted: Sequence[Response] = ()
        if request.store_predictions:
            wanted = responses_to_store(request.estimator, targets.classes)
            if event_and_time(targets.y) is not None:
                wanted = ("predict", "risk_score")
        return Engine(
            estimator=request.estimator,
            data=self.data,
            targets=targets,
            responder=Responder(request.responses, targets.classes, targets.positive, wanted),
            closed_form=request.closed_form,
            workers=request.workers,
            refit_order=self.refit_order,
        )

    @property
    def seen(self) -> Targets:
        """The true values, with only the classes that splits depend on."""
        return _seen(self.request.targets)

    @property
    def refit_order(self) -> Ints | None:
        """The order of the rows in the fit on all of them; None for the table's."""
        # The training rows of a precomputed kernel are also the columns that `predict` will get.
        if self.data.is_pairwise:
            return None
        return refit_order(self.main, self.request.targets.time)

    def plan(self, widening: Widening) -> Plan:
        """Return a widening's extra splits. "auto" does without any that it can't have."""
        n_rows = len(self.request.targets)
        n_main = sum(len(splits) for splits in self.main if not splits.is_leave_one_out)
        try:
            families = planned_splits(widening, self.design, n_rows, self.seed, n_main)
            return Plan(widening, families, self.empty_predictions(families.values()))
        except ValueError as error:  # the rows allow no such splits, or a metric can't use them
            if not is_auto(widening):
                raise
            first_sentence = str(error).partition(". ")[0].rstrip(".") + "."
        return Plan(widening, {}, self.empty_predictions(), fallback_reason=first_sentence)

    def empty_predictions(self, extra: Iterable[Splits] = ()) -> Predictions:
        """Return the predictions on the main splits and on some others, but for the responses."""
        request = self.request
        layouts = {"main": self.layout} | {splits.role: splits.layout for splits in extra}
        empty = empty_predictions(
            request.targets, request.metrics, layouts, self.main, request.metadata.groups
        )
        return replace(empty, is_backtest=request.targets.time is not None)

    def in_row_order(self, fits: Sequence[Fits]) -> Responses:
        """Return the responses of fits with the main splits' test rows as one set, by row."""
        joined = gather([each.responses for each in fits], self.request.responses)
        return {name: values[self.order] for name, values in joined.items()}

    def is_saturated(self, estimator: Estimator, refit: Estimator | None = None) -> bool:
        """Return whether a model is least squares with about as many features as rows."""
        n_rows, data = len(self.request.targets), self.data
        n_trained = n_rows * (training_share(self.main) or 1)
        return not data.is_pairwise and is_saturated(
            estimator, refit, data.X, n_trained, n_rows, data.y
        )


def set_up(request: Request, models: Sequence[Estimator] = ()) -> Experiment:
    """Check the data, draw the splits, and look over the model, or a search's several `models`."""
    models = models or [request.estimator]
    targets, metadata, seed = request.targets, request.metadata, draw_seed(request.random_state)
    cv = _cv_of(request)
    for model in models:
        check_inner_splitters(model, targets)
    X = with_rows(request.X, len(targets))
    fit_params = with_queries(models[0], X, metadata.fit, targets.groups)
    data = Data.prepare(models[0], X, request.y, fit_params, metadata.predict)

    # Where the library deals the folds, it keeps copies together and asks about neighbours.
    # A user's own splits are only checked.
    is_dealt, features = isinstance(cv, Integral), Features(data.X)
    related = find_related(features, _seen(targets), seed)
    if chooses_rows(cv):
        refuse_neighbours(related, _seen(targets))
    notes, inferred = [], None
    if is_dealt and related.copies is not None:
        targets = replace(targets, groups=related.copies)
        notes.append(copies_kept_together(related.copies))
        inferred = notes[0].cause
    main: list[Splits] = []
    if not is_out_of_bag(cv):
        main = draw_splits(cv, data.X, data.y, metadata, _seen(targets), seed)
    elif related.copies is not None:
        raise ValueError(
            "cv=\"oob\" can't be used, because its trees would train on a tested row's copies. "
            f"Use cv=10, which keeps them together. {INDEPENDENT}"
        )
    elif reason := why_not_out_of_bag(models[0], targets):
        raise ValueError(f'cv="oob" can\'t be used, because {reason}. Use cv=10.')
    if isinstance(cv, Integral):
        notes += fewer_folds(int(cv), _seen(targets), sum(map(len, main)))
    else:
        notes += check_related(related, _seen(targets), main)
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
    context = replace(
        context_of(main, seen),
        can_halve=can_halve(design, seen),
        notes=(*notes, *found.values()),
        inferred_groups=inferred,
        steps_outside=request.steps_outside,
        index_digests=targets.index_digests or index_digests(request.X),
        is_sorted=is_merely_sorted(features, seen),
        model_as_written=as_written(request.estimator),
        splits_in_words=_splits_in_words(cv, seen, seed),
        y_is_autocorrelated=y_is_autocorrelated(seen),
    )
    return Experiment(
        request=replace(request, targets=targets),
        data=data,
        main=main,
        layout=layout,
        order=order,
        design=design,
        seed=seed,
        context=context,
    )


def _splits_in_words(cv: CV, targets: Targets, seed: int) -> str:
    """Say for a paper how the splits were drawn."""
    if isinstance(cv, Integral) and targets.time is not None:
        return "The splits ran forward in time, and kept the cases of one time together."
    if isinstance(cv, Integral):
        stratified = "not stratified" if targets.codes is None else "stratified by class"
        whole = "" if targets.groups is None else ", with each group kept whole"
        return f"The folds were shuffled and {stratified}{whole} (seed {seed})."
    further = f"Any further splits were drawn with seed {seed}."
    if is_out_of_bag(cv):
        return further
    if hasattr(cv, "split"):
        return f"The splitter was {as_written(cv).strip('<>')}. {further}"
    return f"The splits were given as lists of cases. {further}"


def _cv_of(request: Request) -> CV:
    return _DEFAULT_FOLDS if request.cv is None else request.cv


def chooses_rows(cv: CV) -> bool:
    """Return whether chance, and not the user, decides which rows train for which."""
    return cv is None or isinstance(cv, Integral) or is_out_of_bag(cv)


def why_not_out_of_bag(estimator: Estimator, targets: Targets) -> str | None:
    """Return why a model's out-of-bag rows can't stand in for folds; None if they can."""
    earlier_steps = leaves(estimator)[:-1] if isinstance(estimator, Pipeline) else []
    for step in earlier_steps:
        if declares_y(step) or not type(step).__module__.startswith("sklearn."):
            return f"{type(step).__name__} may learn from the y of all rows before the trees do"
    return why_no_bags(estimator, targets)


def _seen(targets: Targets) -> Targets:
    """The splits don't depend on a class that is only named, or that only a metric sees."""
    return (targets.without_classes() if targets.is_inferred else targets).without_absent_classes()


@dataclass(frozen=True, kw_only=True, eq=False)
class CrossValidation:
    """One result for each widening, all from the same main splits and the same refit.

    `jobs` and their `fits` begin with the main splits, whose responses are only in `predictions`.
    Those and the risk's `losses` are behind the last result. `model` is the refit, if any.
    """

    results: list[RiskResult]
    model: Estimator | None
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


def cross_validate_risk(request: Request, widenings: Sequence[Widening] = ()) -> CrossValidation:
    """Estimate the risk, with the request's widening or with each of `widenings`."""
    assert request.settings.widening is not None
    widenings = widenings or [request.settings.widening]
    check_before_splitting(request, widenings)
    return run_experiment(set_up(request), widenings)


def run_experiment(experiment: Experiment, widenings: Sequence[Widening]) -> CrossValidation:
    """Make the fits of an experiment, and one result for each widening."""
    request, main = experiment.request, experiment.main
    if not main:
        for metric in request.metrics:
            check_out_of_bag(metric)
    plans = [experiment.plan(widening) for widening in widenings]

    # Widenings that plan the same splits share their fits.
    needed = {key for plan in plans if not plan.is_optional for key in plan.splits}
    extra_jobs = {
        key: Job(request.estimator, splits, key not in needed, request.extra_details)
        for plan in plans
        for key, splits in plan.splits.items()
    }
    jobs = [Job(request.estimator, splits, details=request.details) for splits in main]
    jobs += extra_jobs.values()
    start, tree_sets = time.perf_counter(), None
    if main:
        outcome = experiment.engine.run(jobs, refit=request.refit)
        responses = experiment.in_row_order(outcome.fits[: len(main)])
        # The same responses in the order of the splits would take as much memory again.
        emptied = [replace(each, responses={}) for each in outcome.fits[: len(main)]]
        outcome = replace(outcome, fits=[*emptied, *outcome.fits[len(main) :]])
    else:
        outcome, responses, tree_sets = _out_of_bag(experiment.engine, jobs)
    seconds = time.perf_counter() - start
    extra_fits = dict(zip(extra_jobs, outcome.fits[len(main) :], strict=True))

    refit = outcome.model if request.refit else None
    is_saturated = experiment.is_saturated(request.estimator, outcome.model)
    context = context_after_fits(experiment, outcome.route, refit, seconds)
    results = []
    for plan in plans:
        predictions = plan.complete(responses, extra_fits, is_saturated=is_saturated)
        if tree_sets is not None:
            predictions = replace(predictions, tree_sets=tree_sets, training_share=1.0)
        n_main = sum(map(len, main)) if main else 1
        n_extra = sum(
            len(each) for each in plan.splits.values() if each.role in predictions.layouts
        )
        settings = replace(request.settings, widening=plan.widening)
        record, losses = make_record(
            request.metrics,
            predictions,
            settings,
            replace(context, n_fits=n_main + n_extra),
            store_predictions=request.store_predictions,
            workers=request.workers,
        )
        results.append(build_result(record, settings))
    return CrossValidation(
        results=results,
        model=refit,
        experiment=experiment,
        jobs=jobs,
        fits=outcome.fits,
        predictions=predictions,
        losses=losses,
    )


def check_before_splitting(request: Request, widenings: Sequence[Widening]) -> None:
    """Refuse a model that can't give what the metrics need, and too many fits."""
    check_methods(request.estimator, request.responses, request.targets.classes)
    if any(metric.needs_labels for metric in request.metrics):
        check_outlier_labels(request.estimator, request.targets.y)
    for widening in widenings:
        check_cost(widening, _cv_of(request), len(request.targets))


def context_after_fits(
    experiment: Experiment, route: str, refit: Estimator | None, seconds: float
) -> Context:
    """Return the context, with what the fits showed of the model."""
    estimator, targets = experiment.request.estimator, experiment.request.targets
    is_slow = bool(experiment.main) and seconds > _SLOW_SECONDS
    context = replace(
        experiment.context,
        route=route,
        model=model_name(estimator),
        n_features=None
        if experiment.data.is_pairwise
        else count_features(experiment.data.X, refit),
        is_slow_forest=is_slow and why_not_out_of_bag(estimator, targets) is None,
    )
    if not experiment.main and targets.classes is not None:
        # A row's own trees lean against its class, as the model of a fold of one row does.
        context = replace(context, has_one_class_folds=True)
    return with_own_threshold(context, estimator, refit, targets)


def _out_of_bag(engine: Engine, jobs: list[Job]) -> tuple[Outcome, Responses, TreeSets]:
    """Fit all rows and the halves, and predict each row by the trees that did not see it."""
    X = engine.data.X
    if isinstance(engine.estimator, Pipeline):
        X = deepcopy(X)  # a step may change it in place
    outcome = replace(engine.run(jobs, refit=True), route="out_of_bag")
    responses, tree_sets = predict_out_of_bag(outcome.model, X, engine.targets)
    return outcome, responses, tree_sets


def draw_seed(random_state: RandomState) -> int:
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
