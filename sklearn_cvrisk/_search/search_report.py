"""`search_report`: the report on a stock search that is already fitted."""

from copy import deepcopy
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_is_fitted

from .._diagnostics.several_results import scores_changed
from .._engine.models import is_semi_supervised
from .._engine.responses import offered_responses
from .._records.context import CVRiskWarning, announce
from .._results.choices import SearchReport
from .._support.quiet import quietly
from .._support.types import Rows
from .._support.upstream import search_history
from ..intervals._base import IntervalMethod
from ..losses._table import MeasureLike
from ..widenings._base import Widening
from .arguments import Routed, Scoring, configured
from .searches import RiskGridSearchCV, _Reporting


class _Repeat(RiskGridSearchCV):
    """Scores given candidates again, and reports on the one that was chosen before."""

    _chosen: int | None = None
    _metric: object = None

    def _refit_metric(self) -> Any:
        return self._metric

    def _reported_index(self, fitted: BaseEstimator) -> int | None:
        return self._chosen


def search_report(
    search: BaseEstimator,
    X: Rows,
    y: Rows,
    *,
    loss: MeasureLike = "auto",
    pos_label: object = None,
    interval: str | IntervalMethod = "auto",
    widening: float | str | Widening = "auto",
    confidence_level: float = 0.95,
    **params: object,
) -> SearchReport:
    """Report on a fitted scikit-learn search, by refitting every candidate on every split.

    A stock search keeps no predictions, so this costs as much as the search did;
    `RiskGridSearchCV` gives the same report for less. Each distinct candidate of a
    halving search is refitted once, on all rows and with the winner's resource, and
    the indices in the report count those. If its resource is the rows, one more fit checks
    the data against its `best_estimator_`; without that, a seeded search is run again.

    Parameters
    ----------
    search : fitted search
        A grid, randomized or halving search. It is not changed.
    X, y : array-like
        The data that it was fitted on.
    loss : str, callable or Loss, default="auto"
        The loss of the report; ``"auto"`` follows the search's `scoring`.
    pos_label : object, default=None
        As for `CVRiskEstimator`.
    interval : str or IntervalMethod, default="auto"
        As for `CVRiskEstimator`.
    widening : float, str or Widening, default="auto"
        As for `RiskGridSearchCV`.
    confidence_level : float, default=0.95
        The level of the intervals, and of the tied set.
    **params
        What its `fit` was given, such as `groups` and `sample_weight`.

    Returns
    -------
    SearchReport
        The report on the search's own choice. Other data than the search's is refused. It
        warns if the splits or the models' random numbers differ from run to run.
    """
    if not all(hasattr(search, name) for name in ("estimator", "cv", "scoring")):
        raise TypeError(
            f"search must be a fitted search, such as GridSearchCV; got {type(search).__name__}."
        )
    if not any(hasattr(search, name) for name in ("param_grid", "n_iter", "resource")):
        raise TypeError(
            f"search must be one of scikit-learn's grid, randomized or halving searches; got "
            f"{type(search).__name__}. Pass each candidate to cross_val_interval, and the results "
            "to rank_models."
        )
    check_is_fitted(search, "cv_results_")
    if (
        is_semi_supervised(search.estimator)
        and not isinstance(search, _Reporting)
        and -1 in np.asarray(y, dtype=object)
    ):
        raise ValueError(
            "This search counted the unlabelled rows as errors, so its scores are not the "
            "models'. Tune with RiskGridSearchCV, which tests only the labelled rows."
        )
    candidates, chosen = _distinct_candidates(search)
    repeat = _Repeat(
        search.estimator,
        [{name: [value] for name, value in candidate.items()} for candidate in candidates],
        scoring=search.scoring,
        n_jobs=search.n_jobs,
        refit=False,
        cv=_splitter_of(search, y),
        error_score=search.error_score,
        loss=loss,
        pos_label=pos_label,
        interval=interval,
        widening=widening,
        confidence_level=confidence_level,
    )
    repeat._chosen, repeat._metric = chosen, search.refit
    repeat._passes_groups = getattr(search, "_passes_groups", False)
    with quietly(CVRiskWarning):
        repeat.fit(X, y, **params)
        is_same, n_checks = _reproduces(search, repeat, X, y, params)
        if not is_same:
            _check_same_data(search, repeat, X, y, params)
    report: SearchReport = repeat.report_
    n_refits = report.n_refits + len(candidates) * repeat.n_splits_ + n_checks
    diagnostics = () if is_same else (scores_changed(len(candidates)),)
    report = replace(report, n_refits=n_refits, diagnostics=(*diagnostics, *report.diagnostics))
    announce(report.diagnostics)
    return report


def _splitter_of(search: BaseEstimator, y: Rows) -> Any:
    """Return the search's cv, where a number means to a stock search what it does not here."""
    if isinstance(search, _Reporting) or not (search.cv is None or isinstance(search.cv, Integral)):
        return search.cv
    return check_cv(search.cv, y, classifier=is_classifier(search.estimator))


def _check_same_data(
    search: BaseEstimator, repeat: _Repeat, X: Rows, y: Rows, params: dict[str, object]
) -> None:
    """Refuse data that gives other scores than the search's, unless chance explains that."""
    best, column = repeat.report_.best_index, repeat.report_.candidates["mean_test_score"]
    again = clone(repeat).set_params(param_grid=[repeat.param_grid[best]], widening=1.5)
    again._metric = repeat._metric
    is_other = _close(
        again.fit(X, y, **params).report_.candidates["mean_test_score"], column[[best]]
    )
    if not is_other and "iter" not in search.cv_results_ and hasattr(search, "best_score_"):
        is_other = abs(search.best_score_ - column[best]) > repeat.report_.selected.interval.width
    if is_other:
        raise ValueError(
            "The refits gave other results than the search did, and chance does not explain that, "
            "so this is not the data that it was fitted on. Pass the same X, y and parameters."
        )


def _reproduces(
    search: BaseEstimator, repeat: _Repeat, X: Rows, y: Rows, params: dict[str, object]
) -> tuple[bool, int]:
    """Return whether the data give what the search found, and the fits made only to tell."""
    earlier, now = search.cv_results_, repeat.cv_results_
    if "iter" not in earlier:
        columns = [name for name in now if name.startswith("mean_test_") and name in earlier]
        if any(np.isnan(earlier[name]).all() for name in columns):  # the repeat may skip a split
            columns = [name for name in now if name.startswith("split") and name in earlier]
        return all(_close(now[name], earlier[name]) for name in columns), 0
    if search.resource != "n_samples":
        scores = now["mean_test_score"][repeat._chosen], earlier["mean_test_score"]
        return _close(scores[0], scores[1][search.best_index_]), 0
    # This search scored on random parts of the rows. Only its refit saw them all.
    if hasattr(search, "best_estimator_"):
        fit = Routed.read(
            repeat, Scoring.read(repeat.estimator, repeat.scoring, None), params
        ).metadata.fit
        again = configured(search.estimator, search.best_params_).fit(*deepcopy((X, y)), **fit)
        method = offered_responses(again)[-1]
        try:
            answers = [getattr(m, method)(deepcopy(X)) for m in (again, search.best_estimator_)]
        except ValueError:  # the search's model can't even read these features
            return False, 1
        return _close(*answers), 1
    if not isinstance(search.random_state, Integral):
        return True, 0  # nothing that it kept can be made again
    again = search_history(clone(search).fit(X, y, **params))["mean_test_score"]
    return _close(again, search_history(search)["mean_test_score"]), len(again) * search.n_splits_


def _close(first: Any, second: Any) -> bool:
    """Return whether two results agree but for rounding, however small their units are."""
    if isinstance(first, list) and isinstance(second, list):  # a model with several outputs
        return len(first) == len(second) and all(map(_close, first, second))
    first, second = np.asarray(first), np.asarray(second)
    if first.shape != second.shape or not first.dtype.kind == second.dtype.kind == "f":
        return np.array_equal(first, second)
    sizes = np.abs(second[np.isfinite(second)])
    slack = 1e-9 * np.median(sizes) if sizes.size else 0
    return np.allclose(first, second, rtol=1e-5, atol=slack, equal_nan=True)


def _distinct_candidates(search: BaseEstimator) -> tuple[list[dict[str, object]], int | None]:
    """Return the candidates and the chosen one; a halving search lists survivors again."""
    results, chosen = search_history(search), getattr(search, "best_index_", None)
    if "iter" not in results:
        return list(results["params"]), chosen
    winner = search.best_params_
    resource = {} if search.resource == "n_samples" else {search.resource: winner[search.resource]}
    first = [
        params | resource
        for params, step in zip(results["params"], results["iter"], strict=True)
        if step == 0
    ]
    return first, next(
        index
        for index, params in enumerate(first)
        if params.keys() == winner.keys()
        and all(_same(params[name], winner[name]) for name in winner)
    )


def _same(first: object, second: object) -> bool:
    # Values may be arrays or estimators, for which == does not give an answer.
    return first is second or repr(first) == repr(second)
