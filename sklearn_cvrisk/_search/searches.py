"""scikit-learn's searches with a report, and a refit rule that prefers simple models."""

import copy
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, Self, SupportsIndex

import numpy as np
from sklearn.model_selection import (
    GridSearchCV,
    ParameterGrid,
    ParameterSampler,
    RandomizedSearchCV,
)
from sklearn.utils import check_random_state
from sklearn.utils.metadata_routing import MetadataRequest, MetadataRouter, MethodMapping

from .._engine.data import fitted_last, is_routing
from .._engine.models import with_row_layout
from .._records.context import announce
from .._results.choices import SearchReport
from .._support.checks import check_count
from .._support.quiet import quietly
from .._support.strategies import Shippable
from .._support.types import CV, Estimator, RandomState, Rows
from .._support.upstream import ShowsRawScores
from ..intervals._base import IntervalMethod
from ..losses._table import MeasureLike, Measures
from ..widenings._base import Widening
from .arguments import Params, list_candidates
from .run import SearchRun

# By parameter, its values or their distribution; or several such dicts.
_Space = Mapping[str, object] | Sequence[Mapping[str, object]]


class _Reporting(Shippable, ShowsRawScores):
    """Runs the stock search on a copy of itself, so that its own parameters never change."""

    report_: SearchReport
    refit: object
    _run: SearchRun
    # Without routing, scikit-learn's own searches keep the groups from the model.
    _passes_groups = True

    def fit(self, X: Rows, y: Rows | None = None, **params: object) -> Self:
        """Run the search as scikit-learn does, and set `report_`.

        Parameters
        ----------
        X : array-like, frame, sparse matrix or list, of n_samples rows
            It reaches the model as it is.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The true values. The report needs them.
        **params
            For the model, the splitter and the scorers, as in scikit-learn's search. The
            report has the scorer's `sample_weight`. `groups` and `time` are as for
            `CVRiskEstimator.fit`.

        Returns
        -------
        self : object
            The fitted search.
        """
        worker: Any = copy.copy(self)
        for name in _fitted_names(worker):
            delattr(worker, name)
        candidates = worker._draw_candidates()
        run = SearchRun(self, X, y, params, candidates, self._refit_metric())
        worker.cv, worker.scoring, worker._run = run.cv, run.capturing_scorers(), run
        if isinstance(rule := self.refit, SimplestTied):
            rule._measure(candidates[0])

            def simplest(results: dict[str, Any]) -> int:
                standings = run.standings
                risks = {i: standings.estimates[i].value for i in sorted(standings.tied)}
                return rule._choose(results["params"], risks)

            worker.refit = simplest
        run.fit_halves()
        X, y, params = run.stock_arguments(refit=bool(self.refit))
        super(_Reporting, worker).fit(X, y, **params)

        model = getattr(worker, "best_estimator_", None)
        worker.report_ = run.report(worker.cv_results_, self._reported_index(worker), model)
        worker.scorer_ = run.scoring.several or run.scoring.scorer
        announce(worker.report_.diagnostics)
        for name in _fitted_names(self):
            delattr(self, name)
        self.__dict__.update({name: vars(worker)[name] for name in _fitted_names(worker)})
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """Return scikit-learn's routing, in which the search itself takes groups and time.

        Returns
        -------
        MetadataRouter
            The requests of the search, the model, the scorers and the splitter.
        """
        own = MetadataRequest(owner=type(self).__name__)
        for name in ("groups", "time"):
            own.fit.add_request(param=name, alias=True)
        mapping = MethodMapping().add(caller="fit", callee="fit")
        return super().get_metadata_routing().add(report=own, method_mapping=mapping)

    def _for_model(self, routed: dict[str, object], given: Mapping[str, Any]) -> dict[str, object]:
        if is_routing():
            return routed
        routed.pop("time", None)
        if "sample_weight" in routed:  # a Pipeline takes them only under its last step's name
            prefix, weights = fitted_last(self.estimator)[0], routed.pop("sample_weight")
            routed.setdefault(f"{prefix}sample_weight", weights)
        groups = given.get("groups") if self._passes_groups else None
        return with_row_layout(self.estimator, routed, groups=groups, time=given.get("time"))

    def _draw_candidates(self) -> list[Params]:
        """Return the candidates that this search will then run on."""
        raise NotImplementedError

    def _refit_metric(self) -> object:
        return self.refit

    def __getstate__(self) -> dict[str, object]:
        state: dict[str, object] = dict(super().__getstate__())
        if "report_" in state:
            state["report_"] = self.report_._without_rows()
        # scikit-learn sends the running search along with every fit; the data need not go too.
        if state.get("_run") is None:
            return state
        splits = [name for name, value in state.items() if value is self._run.cv]
        return state | dict.fromkeys(["_run", "refit", *splits])

    def _reported_index(self, fitted: object) -> int | None:
        return getattr(fitted, "best_index_", None)

    def _receive_scores(self, fits: list[dict[str, object]]) -> None:
        self._run.capture(fits)

    def _skipped_splits(self) -> Collection[int]:
        return self._run.plan.empty.fold_names.keys()


def _fitted_names(search: object) -> Iterable[str]:
    return [name for name in vars(search) if name.endswith("_") and not name.startswith("_")]


class RiskGridSearchCV(_Reporting, GridSearchCV):
    """`GridSearchCV` with a `report_`, for two more fits of each candidate on half the rows.

    On the same splits it makes the same choice as scikit-learn's class.

    Parameters
    ----------
    estimator : estimator
        The model to tune.
    param_grid : dict or list of dicts
        The values to try, by parameter.
    scoring : str, callable, list, tuple or dict, default=None
        How the candidates are ranked: any of scikit-learn's names or scorers, or several.
        None is the model's `score`.
    n_jobs : int, default=None
        The number of parallel jobs; -1 uses all cores.
    refit : bool, str, callable or SimplestTied, default=True
        Whether to fit the chosen candidate on all rows. With several scorers, the name of
        the one that chooses. A callable or a `SimplestTied` makes the choice itself.
    cv : int, splitter or iterable of (train, test), default=None
        None is five folds. An integer is dealt as by `CVRiskEstimator`, with its default seed:
        it shuffles, stratifies for classifiers and keeps groups whole. Anything else is used
        as it is.
    verbose : int, default=0
        How much scikit-learn prints.
    pre_dispatch : int or str, default="2*n_jobs"
        The number of jobs that are sent out ahead.
    error_score : "raise" or float, default=np.nan
        The score of a fit that fails. The report leaves such a candidate out.
    return_train_score : bool, default=False
        Whether `cv_results_` also has the scores on the training rows.
    loss : str, callable or Loss, default="auto"
        The loss of the report. ``"auto"`` follows `scoring`, or with several scorers the
        `refit` metric, and is checked against the search's own split scores.
    pos_label : object, default=None
        As for `CVRiskEstimator`.
    interval : str or IntervalMethod, default="auto"
        As for `CVRiskEstimator`.
    widening : float, "auto", "halves" or Widening, default="auto"
        ``"auto"`` and ``"halves"`` fit every candidate twice more. A fixed factor costs no fit.
    confidence_level : float, default=0.95
        The level of the intervals, of the tied set and of the bound on the regret.

    Attributes
    ----------
    report_ : SearchReport
        Beside all the attributes of `GridSearchCV`. A pickle of the search keeps its
        figures, and not the losses that `compare` needs. For those, store `report_` itself.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> search = RiskGridSearchCV(KNeighborsClassifier(), {"n_neighbors": [5, 13, 400]}).fit(X, y)
    >>> search.report_.tied
    [0, 1]
    """

    def __init__(
        self,
        estimator: Estimator,
        param_grid: _Space,
        *,
        scoring: Measures | None = None,
        n_jobs: int | None = None,
        refit: "bool | str | Callable[..., SupportsIndex] | SimplestTied" = True,
        cv: CV = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: Literal["raise"] | float = np.nan,
        return_train_score: bool = False,
        loss: MeasureLike = "auto",
        pos_label: object = None,
        interval: str | IntervalMethod = "auto",
        widening: float | str | Widening = "auto",
        confidence_level: float = 0.95,
    ) -> None:
        super().__init__(
            estimator,
            param_grid,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.loss = loss
        self.pos_label = pos_label
        self.interval = interval
        self.widening = widening
        self.confidence_level = confidence_level

    def _draw_candidates(self) -> list[Params]:
        return list_candidates(ParameterGrid(self.param_grid))


class RiskRandomizedSearchCV(_Reporting, RandomizedSearchCV):
    """`RandomizedSearchCV` with a `report_`, for two more fits of each candidate on half the rows.

    On the same splits it makes the same choice as scikit-learn's class.

    Parameters
    ----------
    estimator : estimator
        The model to tune.
    param_distributions : dict or list of dicts
        By parameter, a list of values or a distribution with an `rvs` method.
    n_iter : int, default=10
        The number of candidates to draw.
    scoring : str, callable, list, tuple or dict, default=None
        How the candidates are ranked: any of scikit-learn's names or scorers, or several.
        None is the model's `score`.
    n_jobs : int, default=None
        The number of parallel jobs; -1 uses all cores.
    refit : bool, str, callable or SimplestTied, default=True
        Whether to fit the chosen candidate on all rows. With several scorers, the name of
        the one that chooses. A callable or a `SimplestTied` makes the choice itself.
    cv : int, splitter or iterable of (train, test), default=None
        None is five folds. An integer is dealt as by `CVRiskEstimator`, with its default seed:
        it shuffles, stratifies for classifiers and keeps groups whole. Anything else is used
        as it is.
    verbose : int, default=0
        How much scikit-learn prints.
    pre_dispatch : int or str, default="2*n_jobs"
        The number of jobs that are sent out ahead.
    random_state : int, RandomState or None, default=None
        The seed of the candidates.
    error_score : "raise" or float, default=np.nan
        The score of a fit that fails. The report leaves such a candidate out.
    return_train_score : bool, default=False
        Whether `cv_results_` also has the scores on the training rows.
    loss : str, callable or Loss, default="auto"
        The loss of the report. ``"auto"`` follows `scoring`, or with several scorers the
        `refit` metric, and is checked against the search's own split scores.
    pos_label : object, default=None
        As for `CVRiskEstimator`.
    interval : str or IntervalMethod, default="auto"
        As for `CVRiskEstimator`.
    widening : float, "auto", "halves" or Widening, default="auto"
        ``"auto"`` and ``"halves"`` fit every candidate twice more. A fixed factor costs no fit.
    confidence_level : float, default=0.95
        The level of the intervals, of the tied set and of the bound on the regret.

    Attributes
    ----------
    report_ : SearchReport
        Beside all the attributes of `RandomizedSearchCV`. A pickle of the search keeps its
        figures, and not the losses that `compare` needs. For those, store `report_` itself.
    """

    random_state: RandomState

    def __init__(
        self,
        estimator: Estimator,
        param_distributions: _Space,
        *,
        n_iter: int = 10,
        scoring: Measures | None = None,
        n_jobs: int | None = None,
        refit: "bool | str | Callable[..., SupportsIndex] | SimplestTied" = True,
        cv: CV = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: RandomState = None,
        error_score: Literal["raise"] | float = np.nan,
        return_train_score: bool = False,
        loss: MeasureLike = "auto",
        pos_label: object = None,
        interval: str | IntervalMethod = "auto",
        widening: float | str | Widening = "auto",
        confidence_level: float = 0.95,
    ) -> None:
        super().__init__(
            estimator,
            param_distributions,
            n_iter=n_iter,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            random_state=random_state,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.loss = loss
        self.pos_label = pos_label
        self.interval = interval
        self.widening = widening
        self.confidence_level = confidence_level

    def _draw_candidates(self) -> list[Params]:
        n_iter, source = check_count(self.n_iter, "n_iter", 1), self.random_state
        if not isinstance(source, Integral):
            # This draw advances the user's generator, and the search repeats it from a copy.
            source = check_random_state(source)
            self.random_state = copy.deepcopy(source)
        with quietly():  # the search will warn when it runs
            sampler = ParameterSampler(self.param_distributions, n_iter, random_state=source)
            return list_candidates(sampler)


@dataclass(frozen=True)
class SimplestTied:
    """As `refit=` of a risk search: choose the simplest candidate that ties with the best.

    Parameters
    ----------
    complexity : str or callable
        The name of a parameter that rises with complexity (None counts as unlimited),
        or a function from a candidate's parameters to a number. Among equally simple
        candidates, the lowest risk wins.

    Examples
    --------
    >>> by_depth = SimplestTied("max_depth")
    >>> by_penalty = SimplestTied(lambda params: -params["alpha"])
    """

    complexity: str | Callable[[Mapping[str, Any]], Any]

    def _measure(self, params: Mapping[str, Any]) -> Any:
        if callable(self.complexity):
            return self.complexity(params)
        if self.complexity not in params:
            raise ValueError(
                f"complexity={self.complexity!r} is not among a candidate's parameters, "
                f"{list(params)}."
            )
        return float("inf") if params[self.complexity] is None else params[self.complexity]

    def _choose(self, params: Sequence[Mapping[str, Any]], risks: Mapping[int, float]) -> int:
        return min(risks, key=lambda index: (self._measure(params[index]), risks[index]))
