"""The report for a stock search that is already fitted."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.diagnostic import CVRiskWarning, Diagnostic, announce
from .report import SearchReport
from .searches import RiskGridSearchCV


class _Repeat(RiskGridSearchCV):
    """Scores given candidates again, and reports on the one that was chosen before."""

    _chosen: int | None = None

    def _reported_index(self, fitted: Any) -> int | None:
        return self._chosen


def search_report(
    search: Any,
    X: Any,
    y: Any,
    *,
    loss: Any = "auto",
    pos_label: Any = None,
    interval: Any = "auto",
    widening: Any = 1.5,
    confidence_level: float = 0.95,
    **params: Any,
) -> SearchReport:
    """Report on a fitted scikit-learn search, by refitting every candidate on every split.

    A stock search keeps no predictions, so this costs as much as the search did;
    `RiskGridSearchCV` gives the same report for nothing. Each distinct candidate of a
    halving search is refitted once, on all rows and with the winner's resource, and
    the indices in the report count those.

    Parameters
    ----------
    search : fitted search
        A grid, randomized or halving search. It is not changed.
    X, y : array-like
        The data that it was fitted on.
    loss, pos_label, interval, widening, confidence_level
        As for `RiskGridSearchCV`.
    **params
        What its `fit` was given, such as `groups` and `sample_weight`.
    """
    if not all(hasattr(search, name) for name in ("estimator", "cv", "scoring")):
        raise TypeError(
            f"search must be a fitted search, such as GridSearchCV; got {type(search).__name__}."
        )
    check_is_fitted(search, "cv_results_")
    candidates, chosen = _distinct_candidates(search)
    repeat = _Repeat(
        search.estimator,
        [{name: [value] for name, value in candidate.items()} for candidate in candidates],
        scoring=search.scoring,
        n_jobs=search.n_jobs,
        refit=False,
        cv=search.cv,
        error_score=search.error_score,
        loss=loss,
        pos_label=pos_label,
        interval=interval,
        widening=widening,
        confidence_level=confidence_level,
    )
    if isinstance(search.refit, str) and isinstance(search.scorer_, dict):
        given = search.scoring
        repeat.scoring = given[search.refit] if isinstance(given, dict) else search.refit
    repeat._chosen = chosen
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CVRiskWarning)
        repeat.fit(X, y, **params)
    report: SearchReport = replace(repeat.report_, n_refits=len(candidates) * repeat.n_splits_)
    report = replace(report, diagnostics=(*_changed_scores(search, repeat), *report.diagnostics))
    announce(report.diagnostics)
    return report


def _changed_scores(search: Any, repeat: Any) -> list[Diagnostic]:
    """Return a doubt if the refits did not reproduce the search."""
    scores = repeat.report_.candidates["mean_test_score"]
    earlier = [
        column for name, column in search.cv_results_.items() if name.startswith("mean_test_")
    ]
    if "iter" in search.cv_results_ or any(
        np.allclose(scores, column, equal_nan=True) for column in earlier
    ):
        return []
    return [
        Diagnostic(
            code="scores_changed",
            cause="The refits gave other scores than the search did, so the data, the splits or "
            "the models' random numbers are not the same.",
            remedy="Pass the data that the search was fitted on, and seed its splitter and model.",
            numbers={"n_candidates": len(scores)},
        )
    ]


def _distinct_candidates(search: Any) -> tuple[list[dict[str, Any]], int | None]:
    """Return the candidates and the chosen one; a halving search lists survivors again."""
    results, chosen = search.cv_results_, getattr(search, "best_index_", None)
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


def _same(first: Any, second: Any) -> bool:
    # Values may be arrays or estimators, for which == does not give an answer.
    return first is second or repr(first) == repr(second)
