"""One run of a risk search: prepare a stock search, and turn what it captured into a report."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import process_routing

from .._core.checks import check_budget
from .._core.diagnostic import Diagnostic
from .._core.predictions import Predictions
from .._core.splits import in_row_order
from .._core.targets import Targets
from .._core.types import Response, Responses
from .._diagnostics.from_setup import doubts_of_setup
from .._diagnostics.leakage import find_leak
from .._engine.data import Data, with_rows
from .._engine.models import check_model, count_features, describe_model
from .._engine.responses import Responder, check_methods
from .._engine.splitting import as_positions, call_splitter, gather, iterate
from .._inference.recording import Origin, make_record
from .._inference.scoring import score
from .._request import read_request
from ..widenings._table import get_free_widening
from .capture import CapturingScorer, Replay
from .report import Ranking, SearchReport
from .scoring import as_dict, loss_of, ranking_scorer, stock_name


class SearchRun:
    """Checks the request and draws the splits; `cv` and `scoring` then go to the stock search."""

    def __init__(
        self, search: Any, X: Any, y: Any, params: dict[str, Any], candidates: Any
    ) -> None:
        estimator, pos_label = search.estimator, search.pos_label
        if y is None:
            raise ValueError(
                f"{type(search).__name__} requires y to be passed, but the target y is None."
            )
        check_model(estimator)
        loss = search.loss
        if isinstance(loss, str) and loss == "auto":
            loss, implied = loss_of(estimator, search.scoring, search.refit)
            pos_label = implied if pos_label is None else pos_label
        groups, weights = _groups_and_weights(search, params)
        self.request = read_request(
            y,
            # A Pipeline whose last step is left to the grid has no type of its own.
            kind="classes" if is_classifier(estimator) else None,
            loss=loss,
            pos_label=pos_label,
            sample_weight=weights,
            groups=groups,
            interval=search.interval,
            widening=get_free_widening(search.widening, "a search"),
            confidence_level=search.confidence_level,
        )
        [self.metric], targets = self.request.metrics, self.request.targets
        self.settings = self.request.settings
        self.X = with_rows(X, len(targets))

        cv = search.cv
        if cv is None or isinstance(cv, Integral):
            cv = check_cv(cv, y, classifier=is_classifier(estimator))
        if hasattr(cv, "get_n_splits"):
            check_budget(
                len(candidates) * call_splitter(cv.get_n_splits, self.X, y, {"groups": groups})
            )
        pairs = list(iterate(cv, self.X, y, {"groups": groups}))
        check_budget(len(candidates) * len(pairs))
        _check_some_model_responds(estimator, candidates, self.metric.response, targets)
        main = gather(pairs, targets)
        pairs = [tuple(as_positions(rows, len(targets)) for rows in pair) for pair in pairs]
        self.cv = Replay(pairs, search.cv)
        # Sorting by row, then by split, puts the scorer's predictions in the layout's order.
        self.order = np.argsort(np.concatenate([test for _, test in pairs]), kind="stable")
        self.waiting = self.request.awaiting({"main": in_row_order(main)[0]}, main)
        data = Data.prepare(estimator, self.X, y, params)
        notes = (*find_leak(search), *doubts_of_setup(estimator, data, targets, main))
        self.origin = Origin.of(main, route="search", model=describe_model(estimator), notes=notes)

        self.key, given = ranking_scorer(search.scoring, search.refit)
        self.plain_scorer = check_scoring(estimator, given)
        is_stock = given is None or stock_name(given) is not None
        self.scoring: Any = CapturingScorer(
            self.plain_scorer,
            Responder([self.metric.response], targets.classes, targets.positive),
            is_stock,
        )
        if self.key is not None:
            self.scoring = as_dict(search.scoring) | {self.key: self.scoring}
        self.refit, self.column = search.refit, "mean_test_score"
        self.scores: list[Any] = []
        self.failures: dict[int, str] = {}

    def capture(self, outputs: Sequence[dict[str, Any]]) -> None:
        """Keep the scores of every candidate and split, with the predictions that they carry."""
        self.scores = [output["test_scores"] for output in outputs]
        if isinstance(first := self.scores[0], dict):
            key = self.key or (self.refit if self.refit in list(first) else next(iter(first)))
            self.scores, self.column = [each[key] for each in self.scores], f"mean_test_{key}"

    @cached_property
    def ranking(self) -> Ranking:
        scored = {}
        for index in range(len(self.scores) // len(self.cv.pairs)):
            try:
                scored[index] = score(self.metric, self._predictions(index), self.settings)[0]
            except ValueError as error:
                self.failures[index] = str(error)
        if not scored:
            raise ValueError(
                f"No candidate could be scored with {self.metric.name}. {self.failures[0]}"
            )
        return Ranking(scored, self.settings)

    def report(self, results: dict[str, Any], best: int | None, model: Any) -> SearchReport:
        """Return the report on the search's choice; without one, on the lowest risk."""
        ranking, notes = self.ranking, []
        if self.failures:
            lost = " The search chose one of them." if best in self.failures else ""
            notes.append(
                Diagnostic(
                    code="failed_candidates",
                    cause=f"{len(self.failures)} of {len(results['params'])} candidates failed, "
                    f"and are left out of the report.{lost} {next(iter(self.failures.values()))}",
                    remedy='Pass error_score="raise" to see why a fit fails.',
                    numbers={"n_failed": len(self.failures)},
                )
            )
        best = ranking.top if best is None or best in self.failures else int(best)
        origin = replace(self.origin, n_features=count_features(self.X, model))
        record, _ = make_record([self.metric], self._predictions(best), self.settings, origin)
        scores = results[self.column]
        return ranking.report(best, record, results["params"], scores, notes)

    def _predictions(self, index: int) -> Predictions:
        n_splits, parts = len(self.cv.pairs), []
        for each in self.scores[index * n_splits : (index + 1) * n_splits]:
            if (part := getattr(each, "predictions", None)) is None:
                raise ValueError(getattr(each, "problem", "A fit or its scoring raised an error."))
            parts.append(part)
        predictions: Responses = {self.metric.response: np.concatenate(parts)[self.order]}
        return replace(self.waiting, responses={"main": predictions})


def _check_some_model_responds(
    estimator: Any, candidates: Iterable[Any], response: Response, targets: Targets
) -> None:
    """Refuse a loss that neither the model nor any candidate has the method for."""
    configured = (clone(estimator).set_params(**clone(each, safe=False)) for each in candidates)
    for model in itertools.chain([estimator], configured):
        try:
            return check_methods(model, [response], targets.classes)
        except ValueError as error:
            problem = error
    raise problem


def _groups_and_weights(search: Any, params: dict[str, Any]) -> tuple[Any, Any]:
    """Return what the splitter and the scorer are given."""
    if not get_config()["enable_metadata_routing"]:
        return params.get("groups"), params.get("sample_weight")
    routed = process_routing(search, "fit", **params)
    return routed["splitter"]["split"].get("groups"), routed["scorer"]["score"].get("sample_weight")
