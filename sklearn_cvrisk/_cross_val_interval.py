"""The one line that replaces `cross_validate`."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
)

from ._cross_validation import CrossValidation, cross_validate_risk
from ._data.columns import check_aligned, flattened
from ._data.splits import index_pairs
from ._engine.data import Metadata, add_splitter, is_routing, with_routing, without_routing
from ._engine.fitting import Details
from ._engine.models import check_model, final_step, kind_of, with_row_layout
from ._engine.responses import is_out_of_bag, offered_responses
from ._estimation.scoring import held_out_scores, training_scores
from ._inputs.request import ClosedForm, Request, read_measures, read_settings, usual_score
from ._reading.accessors import record_of
from ._records.context import announce
from ._results.risk import RiskResult
from ._scorers.inspection import default_scoring
from ._scorers.specs import AskedScorer, read_scoring
from ._support.checks import check_flag
from ._support.types import CV, Estimator, RandomState, Rows
from ._support.workers import Workers
from .intervals._base import IntervalMethod
from .losses._metric import Asked
from .losses._table import Measures
from .widenings._base import Widening
from .widenings._table import get_widening


def cross_val_interval(
    estimator: Estimator,
    X: Rows,
    y: Rows,
    *,
    scoring: Measures | None = None,
    cv: CV = 10,
    groups: Rows | None = None,
    time: Rows | None = None,
    sample_weight: Rows | None = None,
    params: Mapping[str, object] | None = None,
    pos_label: object = None,
    interval: str | IntervalMethod = "auto",
    widening: float | str | Widening = "auto",
    confidence_level: float = 0.95,
    closed_form: bool | Literal["approximate"] = "approximate",
    store_predictions: bool = True,
    n_jobs: int | None = None,
    verbose: int = 0,
    random_state: RandomState = 0,
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    pre_dispatch: int | str = "2*n_jobs",
    error_score: Literal["raise"] = "raise",
) -> RiskResult:
    """Cross-validate a model as `cross_validate` does, and give each score an interval.

    Parameters
    ----------
    estimator : estimator
        Any scikit-learn model. Put all preprocessing inside it, as a Pipeline.
    X : array-like, frame, sparse matrix or list, of n_samples rows
        It reaches the model as it is. Rows are taken by position.
    y : array-like of n_samples rows
        The true values, in any form that the model and the scorers take.
    scoring : str, scorer, or a list or dict of them, default=None
        As for `cross_validate`. A name or a dict's key is the key in the result's
        `metrics`, and a lone scorer is under ``"score"``. None is ``"accuracy"`` or
        ``"r2"``, if that is the model's own score. The library's own metrics, such as
        ``"specificity"``, may be named too.
    cv : int, "oob", splitter or iterable of (train, test), default=10
        An integer shuffles, stratifies for classifiers and keeps groups whole. ``"oob"`` tests
        a forest or a bagging model on its out-of-bag rows, from one fit. Anything else is used
        as it is.
    groups : array-like of shape (n_samples,), optional
        Labels of rows that belong together, such as a patient's visits.
    time : array-like of shape (n_samples,), optional
        Each row's date, period or number in time, in any row order and with ties. An integer
        `cv` then makes that many forward splits of whole stamps, and any other is checked
        against it. Groups may recur over time.
    sample_weight : array-like of shape (n_samples,), optional
        Weights both the scores and the fits.
    params : dict, optional
        As for `cross_validate`: arguments of the model's `fit`, and with metadata
        routing, whatever the model, the splitter and the scorers request.
    pos_label : object, default=None
        As for `CVRiskEstimator`.
    interval : str or IntervalMethod, default="auto"
        As for `CVRiskEstimator`.
    widening : float, str or Widening, default="auto"
        As for `CVRiskEstimator`. The default takes two more fits, on half of the rows.
    confidence_level : float, default=0.95
        The level of every interval.
    closed_form : bool or "approximate", default="approximate"
        Whether algebra may replace the fits. True allows only exact algebra.
    store_predictions : bool, default=True
        Whether the result keeps y and the held-out predictions, which subgroups,
        thresholds and curves need.
    n_jobs : int, default=None
        The number of parallel fits and resamples.
    verbose : int, default=0
        1 shows progress bars. It needs tqdm.
    random_state : int, RandomState or None, default=0
        Seeds the splits. The default makes any two models comparable.
    return_train_score, return_estimator, return_indices : bool, default=False
        As for `cross_validate`; what they add is in the result's `folds`. The first two need
        real fits, and so turn `closed_form` off.
    pre_dispatch : int or str, default="2*n_jobs"
        The number of fits that are sent out ahead.
    error_score : "raise", default="raise"
        No other value is taken: the rows of a fit that failed have no predictions, and
        leaving them out would bias the estimate.

    Returns
    -------
    RiskResult
        Each score is in its `metrics`, with the scorer's sign. Its `risk` is the
        first one as a loss. Its `folds` is what `cross_validate` returns.

    Notes
    -----
    A score is computed once on all held-out predictions, except that one which accepts
    decision values is averaged over the folds. So it can differ from the mean of
    `cross_val_score`. A scorer with no built-in metric is resampled in balanced
    half-samples [1]_.

    References
    ----------
    .. [1] McCarthy, "Pseudo-replication: half samples", Review of the International
       Statistical Institute 37 (1969).

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> result = cross_val_interval(LinearRegression(), *load_diabetes(return_X_y=True))
    >>> round(result.metrics["r2"].value, 2)
    0.5
    """
    request = read_call(
        estimator,
        X,
        y,
        scoring=scoring,
        cv=cv,
        groups=groups,
        time=time,
        sample_weight=sample_weight,
        params=params,
        pos_label=pos_label,
        interval=interval,
        widening=widening,
        confidence_level=confidence_level,
        closed_form=closed_form,
        store_predictions=store_predictions,
        workers=Workers(n_jobs, verbose, pre_dispatch),
        random_state=random_state,
        details=read_details(cv, return_train_score, return_estimator, return_indices, error_score),
    )
    found = cross_validate_risk(request)
    result = replace(found.results[0], folds=folds_of(found, scoring, with_indices=return_indices))
    announce(result.diagnostics)
    return result


def read_details(
    cv: CV, return_train_score: bool, return_estimator: bool, return_indices: bool, error_score: str
) -> Details:
    """Check `cross_validate`'s arguments about single folds, and return what to keep of each."""
    if not (isinstance(error_score, str) and error_score == "raise"):
        raise ValueError(
            f'error_score must be "raise"; got {error_score!r}. The rows of a fit that fails have '
            "no predictions, and leaving them out would bias the estimate."
        )
    check_flag(return_indices, "return_indices")
    if is_out_of_bag(cv) and (return_train_score or return_estimator or return_indices):
        raise ValueError('cv="oob" has no folds to return. Use cv=10.')
    return Details(
        times=True,
        models=check_flag(return_estimator, "return_estimator"),
        training_responses=check_flag(return_train_score, "return_train_score"),
    )


def read_call(
    estimator: Estimator,
    X: Rows,
    y: Rows,
    *,
    scoring: Measures | None,
    cv: CV,
    groups: Rows | None,
    time: Rows | None,
    sample_weight: Rows | None,
    params: Mapping[str, object] | None,
    pos_label: object,
    interval: str | IntervalMethod,
    widening: float | str | Widening,
    confidence_level: float,
    closed_form: ClosedForm,
    store_predictions: bool,
    workers: Workers,
    random_state: RandomState,
    details: Details,
) -> Request:
    """Return the request that the arguments of a function like `cross_validate` make."""
    checked_widening = get_widening(widening)
    check_model(estimator)
    if y is None:
        raise ValueError("An interval requires y to be passed, but the target y is None.")
    if params is not None and not isinstance(params, Mapping):
        raise TypeError(f"params must be a dict; got {type(params).__name__}.")
    check_aligned(X=X, y=y, groups=groups, time=time, sample_weight=sample_weight, params=params)
    asked = read_scoring(
        (usual_score(y, estimator) or _own_score(estimator)) if scoring is None else scoring
    )
    groups, sample_weight = flattened(groups), flattened(sample_weight)
    if is_routing():
        is_own = scoring is None and isinstance(asked[0], AskedScorer)
        own = check_scoring(estimator) if is_own else None
        asked, metadata = _route(
            estimator, cv, asked, own, dict(params or {}), groups, sample_weight, time
        )
    else:
        params = with_row_layout(estimator, dict(params or {}), groups=groups, time=time)
        metadata = without_routing(estimator, params, sample_weight, groups)
    targets, metrics = read_measures(
        y,
        kind=kind_of(estimator),
        offered=offered_responses(estimator),
        scoring=asked,
        pos_label=pos_label,
        sample_weight=metadata.sample_weight,
        groups=metadata.groups,
        time=time,
        model=estimator,
    )
    return Request(
        estimator=estimator,
        X=X,
        y=y,
        metadata=metadata,
        targets=targets,
        metrics=metrics,
        settings=read_settings(interval, checked_widening, confidence_level, targets, metrics),
        cv=cv,
        random_state=random_state,
        workers=workers,
        closed_form=closed_form,
        store_predictions=store_predictions,
        details=details,
    )


def folds_of(
    found: CrossValidation, scoring: Measures | None, *, with_indices: bool
) -> dict[str, Any] | None:
    """Return what `cross_validate` would, which calls a lone scorer "score"."""
    fits, main, predictions = found.main_fits, found.experiment.main, found.predictions
    if not main:
        return None
    metrics = found.experiment.request.metrics[1:]
    is_lone = len(metrics) == 1 and not isinstance(scoring, list | tuple | set | dict)
    folds: dict[str, Any] = {
        "fit_time": np.concatenate([each.fit_times for each in fits]),
        "score_time": np.concatenate([each.score_times for each in fits]),
    }
    if models := [model for each in fits for model in each.models]:
        folds["estimator"] = models
    if with_indices:
        trains, tests = zip(*index_pairs(main), strict=True)
        folds["indices"] = {"train": trains, "test": tests}
    trained = [responses for each in fits for responses in each.training_responses]
    scored = record_of(found.results[0])[0].metrics
    for metric in metrics:
        name = "score" if is_lone else metric.name
        folds[f"test_{name}"] = held_out_scores(metric, scored.get(metric.name), predictions)
        if trained:
            folds[f"train_{name}"] = training_scores(metric, predictions, main, trained)
    return folds


def _own_score(estimator: Estimator) -> str:
    if (name := default_scoring(estimator)) is None:
        raise ValueError(
            f"The score of {type(final_step(estimator)[1]).__name__} is not known to be accuracy "
            "or R², and an interval needs a measure of the predictions alone. Name one with "
            "scoring=, or pass sklearn.metrics.make_scorer(function)."
        )
    return name


def _route(
    estimator: Estimator,
    cv: CV,
    asked: list[Asked | AskedScorer],
    own_scorer: object,
    params: dict[str, Any],
    groups: Rows | None,
    sample_weight: Rows | None,
    time: Rows | None,
) -> tuple[list[Asked | AskedScorer], Metadata]:
    """Route `params` as `cross_validate` does, and add the named groups, weights and stamps."""
    routed, weights, taken = [], [], {"groups"}
    for each in asked:
        if isinstance(each, AskedScorer):
            mapping = MethodMapping().add(caller="fit", callee="score")
            router = MetadataRouter(owner="cross_val_interval")
            router.add(scorer=own_scorer or each.scorer, method_mapping=mapping)
            offered = params if groups is None else params | {"groups": groups}
            given = dict(router.route_params(caller="fit", params=offered).scorer.score)
            taken |= router.consumes("fit", list(params))
            weights.append(flattened(given.pop("sample_weight", sample_weight)))
            each = replace(each, metadata=copy.deepcopy(given))
        routed.append(each)
    if any(not np.array_equal(each, weights[0]) for each in weights):
        raise ValueError(
            "The scorers request different weights, and a result has one weight for each row. "
            "Call cross_val_interval once for each weighting."
        )
    named = {"groups": groups, "sample_weight": sample_weight}
    named = {name: value for name, value in named.items() if value is not None}
    if both := named.keys() & params.keys():
        raise ValueError(f"{both.pop()} was given twice: by name, and in params.")
    if time is not None and get_routing_for_object(estimator).consumes("fit", ["time"]):
        params.setdefault("time", time)
    own = MetadataRequest(owner="cross_val_interval")
    for name in taken | named.keys():
        own.fit.add_request(param=name, alias=True)
    fitting = MethodMapping().add(caller="fit", callee="fit")
    router = MetadataRouter(owner="cross_val_interval").add(
        estimator=estimator, own=own, method_mapping=fitting
    )
    metadata = with_routing(add_splitter(router, cv), estimator, params | named)
    groups = flattened((params | named).get("groups", metadata.groups))
    return routed, replace(
        metadata, groups=groups, sample_weight=weights[0] if weights else sample_weight
    )
