"""scikit-learn's searches, with a report."""

import copy
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from sklearn.model_selection import (
    GridSearchCV,
    ParameterGrid,
    ParameterSampler,
    RandomizedSearchCV,
)

from .._core.checks import check_count
from .._core.diagnostic import announce
from .._core.upgradable import Upgradable
from .run import SearchRun
from .simplest import SimplestTied


class _Reporting(Upgradable):
    """Runs the stock search on a copy of itself, so that its own parameters never change."""

    refit: Any
    _run: SearchRun
    _candidates: Callable[[], Any]

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Run the search as scikit-learn does, and set `report_`."""
        candidates = self._candidates()
        run = SearchRun(self, X, y, params, candidates)
        worker: Any = copy.copy(self)
        for name in _fitted_names(worker):
            delattr(worker, name)
        worker.cv, worker.scoring, worker._run = run.cv, run.scoring, run
        if isinstance(rule := self.refit, SimplestTied):
            rule._measure(next(iter(candidates)))

            def simplest(results: dict[str, Any]) -> int:
                risks = {index: run.ranking.estimates[index].value for index in run.ranking.tied}
                return rule._choose(results["params"], risks)

            worker.refit = simplest
        super(_Reporting, worker).fit(X, y, **params)

        model = getattr(worker, "best_estimator_", None)
        worker.report_ = run.report(worker.cv_results_, self._reported_index(worker), model)
        plain = run.plain_scorer
        worker.scorer_ = plain if run.key is None else worker.scorer_ | {run.key: plain}
        announce(worker.report_.diagnostics)
        for name in _fitted_names(self):
            delattr(self, name)
        self.__dict__.update({name: vars(worker)[name] for name in _fitted_names(worker)})
        return self

    def __getstate__(self) -> dict[str, Any]:
        # scikit-learn sends the running search along with every fit; the data need not go too.
        state: dict[str, Any] = super().__getstate__()
        if state.get("_run") is None:
            return state
        splits = [name for name, value in state.items() if value is self._run.cv]
        return state | dict.fromkeys(["_run", "refit", *splits])

    def _reported_index(self, fitted: Any) -> int | None:
        return getattr(fitted, "best_index_", None)

    def _format_results(
        self, candidate_params: Any, n_splits: int, out: Any, *args: Any, **kwargs: Any
    ) -> Any:
        # The only place where a search shows its raw scores, before it turns them into arrays.
        self._run.capture(out)
        return super()._format_results(candidate_params, n_splits, out, *args, **kwargs)


def _fitted_names(search: Any) -> Iterable[str]:
    return [name for name in vars(search) if name.endswith("_") and not name.startswith("_")]


class RiskGridSearchCV(_Reporting, GridSearchCV):
    """`GridSearchCV` with a `report_`, at no extra fit.

    All of scikit-learn's arguments keep their meaning, so an integer `cv` does not
    shuffle. `refit` may also be a `SimplestTied`. These are added:

    Parameters
    ----------
    loss : str, callable or Loss, default="auto"
        The loss of the report. ``"auto"`` follows `scoring`: the error rate or one
        minus R² when that is None, and the `refit` metric when there are several.
    pos_label : object, default=None
        The positive class; by default that of `scoring`, or the last class.
    interval : str or IntervalMethod, default="auto"
        As for `CVRiskEstimator`.
    widening : float or Widening, default=1.5
        A widening that needs no extra fit.
    confidence_level : float, default=0.95
        The level of the intervals, and of the tied set.

    Attributes
    ----------
    report_ : SearchReport
        Beside all the attributes of `GridSearchCV`.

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
        estimator: Any,
        param_grid: Any,
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: Any = "2*n_jobs",
        error_score: Any = np.nan,
        return_train_score: bool = False,
        loss: Any = "auto",
        pos_label: Any = None,
        interval: Any = "auto",
        widening: Any = 1.5,
        confidence_level: float = 0.95,
    ) -> None:
        _store(self, locals())

    def _candidates(self) -> Any:
        return ParameterGrid(self.param_grid)


class RiskRandomizedSearchCV(_Reporting, RandomizedSearchCV):
    """`RandomizedSearchCV` with a `report_`, at no extra fit.

    It takes scikit-learn's arguments, and those that `RiskGridSearchCV` adds.

    Attributes
    ----------
    report_ : SearchReport
        Beside all the attributes of `RandomizedSearchCV`.
    """

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_iter: int = 10,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: Any = "2*n_jobs",
        random_state: Any = None,
        error_score: Any = np.nan,
        return_train_score: bool = False,
        loss: Any = "auto",
        pos_label: Any = None,
        interval: Any = "auto",
        widening: Any = 1.5,
        confidence_level: float = 0.95,
    ) -> None:
        _store(self, locals())

    def _candidates(self) -> Any:
        # Only counted and peeked at, with a seed of its own that leaves the user's untouched.
        return ParameterSampler(
            self.param_distributions, check_count(self.n_iter, "n_iter", 1), random_state=0
        )


def _store(search: Any, arguments: dict[str, Any]) -> None:
    """Store a constructor's arguments under their own names, as scikit-learn's do."""
    vars(search).update({name: value for name, value in arguments.items() if name != "self"})
