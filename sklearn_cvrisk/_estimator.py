"""The meta-estimator."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ._cross_validation import cross_validate_risk
from ._data.columns import check_aligned, flattened
from ._diagnostics.leakage import check_earlier_steps
from ._engine.data import Metadata, add_splitter, is_routing, with_routing, without_routing
from ._engine.models import check_model, kind_of, predicts_classes, with_row_layout
from ._engine.responses import offered_responses
from ._inputs.request import Request, is_auto_loss, read_measures, read_settings
from ._reading.accessors import rows_left_out
from ._records.context import announce
from ._records.estimate import Estimate, Interval
from ._results.risk import RiskResult
from ._scorers.specs import read_scoring
from ._support.strategies import Shippable
from ._support.types import CV, Array, Estimator, Floats, RandomState, Rows
from ._support.workers import Workers
from .intervals._base import IntervalMethod
from .losses._table import MeasureLike, Measures
from .widenings._base import Widening
from .widenings._table import get_widening

_FORWARDED = ("predict", "predict_proba", "predict_log_proba", "decision_function", "score")


def _model_has(method: str) -> Callable[["CVRiskEstimator"], bool]:
    def check(wrapper: "CVRiskEstimator") -> bool:
        return hasattr(getattr(wrapper, "estimator_", wrapper.estimator), method)

    return check


class CVRiskEstimator(MetaEstimatorMixin, Shippable):
    """Fit a model, and estimate its risk on new rows with a confidence interval.

    Parameters
    ----------
    estimator : estimator
        Any scikit-learn model. Put all preprocessing inside it, as a Pipeline.
    loss : str, callable or Loss, default="auto"
        What a prediction costs; lower is better. ``"auto"`` is ``"zero_one"`` for a
        classifier and otherwise ``"squared_error"``. A function takes
        ``(y_true, y_pred)`` and returns one loss per row.
    metrics : list or dict of str, callable, Loss or scorer, default=()
        More losses, scores such as ``"roc_auc"``, or any of scikit-learn's scorers, from
        the same fits. A dict gives them names of your own.
    scoring : str, scorer, or a list or dict of them, default=None
        As for `cross_val_interval`, in place of `loss` and `metrics`: the first is the risk.
    pos_label : object, default=None
        The positive class. None is the one that a scorer object or a threshold classifier
        was given; or else the label 1; or else the last of the sorted classes.
    cv : int, "oob", splitter or iterable of (train, test), default=10
        An integer shuffles, stratifies for classifiers and keeps groups whole. ``"oob"`` tests
        a forest or a bagging model on its out-of-bag rows, from one fit. Anything else is used
        as it is.
    interval : str or IntervalMethod, default="auto"
        The holdout interval: ``"student"``, ``"normal"``, ``"clopper_pearson"``,
        ``"wilson"``, ``"skew"``, ``"bootstrap"`` or ``"hac"``. ``"auto"`` is
        Clopper-Pearson for a plain error rate, Wilson for other proportions with few
        events, and otherwise Student.
    widening : float, str or Widening, default="auto"
        ``"auto"`` is ``"halves"``, for two extra fits, where the rows allow that; the
        backtest's own interval for splits in time; and otherwise 1.5. Also a factor from 1 up,
        ``"measured"``, ``"nested_cv"``, ``"corrected_t"`` or ``"conservative_z"``.
    confidence_level : float, default=0.95
        The level of every interval.
    refit : bool, default=True
        Whether to fit the model on all rows, which `predict` needs.
    closed_form : bool or "approximate", default=True
        Whether exact algebra may replace the fits of the models that allow it.
        ``"approximate"`` also allows routes that agree with real fits only to the
        solver's tolerance.
    store_predictions : bool, default=False
        Whether the result keeps y and the held-out predictions, which subgroups,
        thresholds and curves need. Without it, a pickle of the wrapper holds nothing by row.
    n_jobs : int, default=None
        The number of parallel fits, as in scikit-learn.
    verbose : int, default=0
        1 shows a progress bar over all fits. It needs tqdm.
    random_state : int, RandomState or None, default=0
        Seeds the splits. The default makes any two models comparable.

    Attributes
    ----------
    risk_ : float
        The estimated mean loss of `estimator_` on new rows.
    risk_interval_ : Interval
        The loss's interval that a test set of as many rows would give. It is too narrow.
    widened_interval_ : Interval
        The loss's interval to report.
    metrics_ : dict of str to Estimate
        Each of `metrics`, under its own name and sign.
    oof_predictions_ : ndarray of shape (n_samples, ...)
        The response that the loss used, in row order. A row tested several times has
        its first prediction, and an untested row has NaN, or None among strings.
    oof_losses_ : ndarray of shape (n_samples,)
        Each row's loss, averaged over its tests; NaN if untested. For a loss such as
        ``"one_minus_f1"`` it is the estimate plus the row's influence.
    result_ : RiskResult
        All of the findings, with `summary`, `to_html` and `reevaluate`.
    estimator_ : estimator
        The model fitted on all rows, if `refit` is true.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = CVRiskEstimator(LinearRegression(), loss="absolute_error").fit(X, y)
    >>> round(model.risk_, 1), [round(end, 1) for end in model.widened_interval_]
    (44.3, [41.2, 47.5])
    """

    risk_: float
    risk_interval_: Interval
    widened_interval_: Interval
    metrics_: dict[str, Estimate]
    result_: RiskResult
    # It has whatever attributes the user's model has.
    estimator_: Any

    __metadata_request__fit: ClassVar = {"groups": True, "time": True, "sample_weight": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    def __init__(
        self,
        estimator: Estimator,
        *,
        loss: MeasureLike = "auto",
        metrics: Measures | None = (),
        scoring: Measures | None = None,
        pos_label: object = None,
        cv: CV = 10,
        interval: str | IntervalMethod = "auto",
        widening: float | str | Widening = "auto",
        confidence_level: float = 0.95,
        refit: bool = True,
        closed_form: bool | Literal["approximate"] = True,
        store_predictions: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: RandomState = 0,
    ) -> None:
        self.estimator = estimator
        self.loss = loss
        self.metrics = metrics
        self.scoring = scoring
        self.pos_label = pos_label
        self.cv = cv
        self.interval = interval
        self.widening = widening
        self.confidence_level = confidence_level
        self.refit = refit
        self.closed_form = closed_form
        self.store_predictions = store_predictions
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(
        self,
        X: Rows,
        y: Rows,
        *,
        groups: Rows | None = None,
        time: Rows | None = None,
        sample_weight: Rows | None = None,
        **fit_params: object,
    ) -> Self:
        """Cross-validate the model, and fit it on all rows.

        Parameters
        ----------
        X : array-like, frame, sparse matrix or list, of n_samples rows
            It reaches the model as it is. Rows are taken by position.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The true values.
        groups : array-like of shape (n_samples,), optional
            Labels of rows that belong together, such as a patient's visits.
        time : array-like of shape (n_samples,), optional
            Each row's date, period or number in time, in any row order and with ties. An integer
            `cv` then makes that many forward splits of whole stamps, and any other is checked
            against it. Groups may recur over time.
        sample_weight : array-like of shape (n_samples,), optional
            Weights both the risk and the fits: in a Pipeline, that of the last step.
            Metadata routing can separate the two.
        **fit_params
            Passed to the model's `fit`, cut to the training rows if they have one
            entry a row.

        Returns
        -------
        CVRiskEstimator
            This wrapper, fitted.
        """
        if y is None:
            raise ValueError("CVRiskEstimator requires y to be passed, but the target y is None.")
        outside = check_earlier_steps(self)
        check_aligned(
            X=X, y=y, groups=groups, time=time, sample_weight=sample_weight, params=fit_params
        )
        metadata = route_fit(self, groups, sample_weight, fit_params, time)
        request = read_wrapper(self, X, y, metadata, time=time)
        found = cross_validate_risk(replace(request, steps_outside=outside))
        [result] = found.results
        announce(result.diagnostics)

        self.__dict__.pop("estimator_", None)
        if self.refit:
            self.estimator_ = found.model
        self.result_ = result
        self.risk_ = result.risk
        self.risk_interval_ = result.risk_interval
        self.widened_interval_ = result.widened_risk_interval
        self.metrics_ = result.metrics
        self.oof_predictions_, self.oof_losses_ = found.by_row()
        return self

    # `fit` sets these two, so they are reached only before it, or where a pickle left them out.
    @cached_property
    def oof_predictions_(self) -> Array:
        """Each row's held-out prediction."""
        check_is_fitted(self)
        raise AttributeError(rows_left_out())

    @cached_property
    def oof_losses_(self) -> Floats:
        """Each row's held-out loss."""
        check_is_fitted(self)
        raise AttributeError(rows_left_out())

    def __getstate__(self) -> dict[str, object]:
        state: dict[str, object] = dict(super().__getstate__())
        if "result_" in state and not self.store_predictions:
            state["result_"] = self.result_._without_rows()
            state.pop("oof_predictions_", None)
            state.pop("oof_losses_", None)
        return state

    @property
    def _refit(self) -> Any:
        check_is_fitted(self)
        if not hasattr(self, "estimator_"):
            raise NotFittedError(
                "This CVRiskEstimator has no model to use: fit it with refit=True."
            )
        return self.estimator_

    def _forward(self, method: str, /, *data: Rows, **params: object) -> Any:
        if params and is_routing():
            params = process_routing(self, method, **params)["estimator"][method]
        return getattr(self._refit, method)(*data, **params)

    @available_if(_model_has("predict"))
    def predict(self, X: Rows, **params: object) -> Any:
        """Return the refit's predictions.

        Parameters
        ----------
        X : array-like of n_samples rows
            The features, in any form that the model takes.
        **params : dict
            Passed to the model's method.

        Returns
        -------
        ndarray of shape (n_samples, ...)
            The predicted labels or numbers.
        """
        return self._forward("predict", X, **params)

    @available_if(_model_has("predict_proba"))
    def predict_proba(self, X: Rows, **params: object) -> Any:
        """Return the refit's probabilities.

        Parameters
        ----------
        X : array-like of n_samples rows
            The features, in any form that the model takes.
        **params : dict
            Passed to the model's method.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            A column for each of `classes_`.
        """
        return self._forward("predict_proba", X, **params)

    @available_if(_model_has("predict_log_proba"))
    def predict_log_proba(self, X: Rows, **params: object) -> Any:
        """Return the refit's log probabilities.

        Parameters
        ----------
        X : array-like of n_samples rows
            The features, in any form that the model takes.
        **params : dict
            Passed to the model's method.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            A column for each of `classes_`.
        """
        return self._forward("predict_log_proba", X, **params)

    @available_if(_model_has("decision_function"))
    def decision_function(self, X: Rows, **params: object) -> Any:
        """Return the refit's decision function.

        Parameters
        ----------
        X : array-like of n_samples rows
            The features, in any form that the model takes.
        **params : dict
            Passed to the model's method.

        Returns
        -------
        ndarray of shape (n_samples, ...)
            The model's decision values.
        """
        return self._forward("decision_function", X, **params)

    @available_if(_model_has("score"))
    def score(self, X: Rows, y: Rows, sample_weight: Rows | None = None, **params: object) -> Any:
        """Return the refit's own score on these rows; higher is better.

        Parameters
        ----------
        X : array-like of n_samples rows
            The features, in any form that the model takes.
        y : array-like of n_samples rows
            The true values.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row.
        **params : dict
            Passed to the model's method.

        Returns
        -------
        float
            What the model's `score` gives.
        """
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        return self._forward("score", X, y, **params)

    @property
    def classes_(self) -> Array:
        """The refit's classes."""
        classes: Array = self._refit.classes_
        return classes

    @property
    def n_features_in_(self) -> int:
        """The number of features that the refit saw."""
        count: int = self._refit.n_features_in_
        return count

    @property
    def feature_names_in_(self) -> Array:
        """The names of the features that the refit saw."""
        names: Array = self._refit.feature_names_in_
        return names

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the routing: the wrapper takes groups and weights, and the model what it asks.

        Returns
        -------
        MetadataRouter
            The requests of the wrapper, the model and the splitter.
        """
        mapping = MethodMapping()
        for method in ("fit", *_FORWARDED):
            mapping.add(caller=method, callee=method)
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return add_splitter(router.add(estimator=self.estimator, method_mapping=mapping), self.cv)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def __sklearn_tags__(self) -> Tags:
        tags = deepcopy(get_tags(self.estimator))
        tags.target_tags.required = tags.requires_fit = True
        tags.transformer_tags = None
        tags.array_api_support = False
        return tags


def route_fit(
    wrapper: CVRiskEstimator,
    groups: Rows | None,
    sample_weight: Rows | None,
    params: dict[str, object],
    time: Rows | None = None,
) -> Metadata:
    """Divide the arguments of a wrapper's `fit` between the risk and the model."""
    check_model(wrapper.estimator)
    groups, sample_weight = flattened(groups), flattened(sample_weight)
    if not is_routing():
        params = with_row_layout(wrapper.estimator, params, groups=groups, time=time)
        return without_routing(wrapper.estimator, params, sample_weight, groups)
    own = {"groups": groups, "time": time, "sample_weight": sample_weight}
    given = {name: value for name, value in own.items() if value is not None}
    # An alias on the wrapper has already been resolved by the router that calls it.
    metadata = with_routing(wrapper.get_metadata_routing(), wrapper.estimator, given | params)
    wanted = BaseEstimator.get_metadata_routing(wrapper).fit.requests
    own = {name: None if wanted.get(name) is False else value for name, value in own.items()}
    return replace(metadata, groups=own["groups"], sample_weight=own["sample_weight"])


def read_wrapper(
    wrapper: CVRiskEstimator,
    X: Rows,
    y: Rows,
    metadata: Metadata,
    classes: Rows | None = None,
    time: Rows | None = None,
) -> Request:
    """Return the request that a wrapper's parameters make."""
    estimator, kind = wrapper.estimator, kind_of(wrapper.estimator)
    is_auto = is_auto_loss(wrapper.loss) and wrapper.scoring is None
    if kind is None and is_auto and predicts_classes(estimator, X, y, metadata.fit):
        kind = "classes"
    widening = get_widening(wrapper.widening)
    targets, metrics = read_measures(
        y,
        kind=kind,
        offered=offered_responses(estimator),
        loss=wrapper.loss,
        metrics=wrapper.metrics,
        scoring=() if wrapper.scoring is None else read_scoring(wrapper.scoring),
        model=estimator,
        time=time,
        pos_label=wrapper.pos_label,
        classes=classes,
        sample_weight=metadata.sample_weight,
        groups=metadata.groups,
    )
    return Request(
        estimator=estimator,
        X=X,
        y=y,
        metadata=metadata,
        targets=targets,
        metrics=metrics,
        settings=read_settings(
            wrapper.interval, widening, wrapper.confidence_level, targets, metrics
        ),
        cv=wrapper.cv,
        random_state=wrapper.random_state,
        workers=Workers(wrapper.n_jobs, wrapper.verbose),
        closed_form=wrapper.closed_form,
        refit=wrapper.refit,
        store_predictions=wrapper.store_predictions,
    )
