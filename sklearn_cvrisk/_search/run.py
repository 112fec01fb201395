"""One run of a risk search: prepare a stock search, and turn what it captured into a report."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv

from .._core.checks import check_budget
from .._core.design import Design
from .._core.diagnostic import Diagnostic
from .._core.predictions import Predictions
from .._core.splits import in_row_order
from .._core.training import has_one_class_folds
from .._core.types import Responses
from .._core.workers import Workers
from .._diagnostics.leakage import find_leak
from .._engine.data import Data, with_rows
from .._engine.loop import predict_in_loop
from .._engine.models import check_model, count_features, describe_model
from .._engine.responses import Responder, gather
from .._engine.splitting import as_positions, as_splits, call_splitter, is_exchangeable, iterate
from .._inference.planning import can_halve, make_plan
from .._inference.recording import Origin, make_record
from .._inference.scoring import score
from .._inference.standings import Standings
from .._result import build_result
from .._scorers.default import default_scoring
from .._scorers.parts import Parts
from ..widenings._fixed import FixedFactor
from .agreement import other_scores, uneven_folds, unweighted_scores
from .candidates import (
    Params,
    check_some_model_responds,
    configured,
    doubts_of_candidates,
    one_of_each_kind,
)
from .capture import CapturingScorer, Replay
from .report import SearchReport, build_report
from .request import read_search
from .scoring import Routed, Scoring

# A search's own random_state, if it has one, is for its candidates.
_SEED_OF_HALVES = 0


class SearchRun:
    """Checks the request and draws the splits, which then go to the stock search as `cv`."""

    def __init__(
        self,
        search: Any,
        X: Any,
        y: Any,
        params: dict[str, Any],
        candidates: Sequence[Params],
        refit: Any,
    ) -> None:
        self.estimator = estimator = search.estimator
        if y is None:
            raise ValueError(
                f"{type(search).__name__} requires y to be passed, but the target y is None."
            )
        check_model(estimator)
        self.kinds = one_of_each_kind(estimator, candidates)
        models = list(self.kinds.values())
        for model in models:
            check_model(model)
        self.scoring = Scoring.read(estimator, search.scoring, refit)
        routed = Routed.read(search, self.scoring, params)
        request, self.top = read_search(search, X, y, self.scoring, routed, models)
        [self.metric], targets, self.settings = request.metrics, request.targets, request.settings
        check_some_model_responds(models, request.responses, targets)
        self.responder = Responder(request.responses, targets.classes, targets.positive)
        self.data = Data.prepare(estimator, with_rows(X, len(targets)), y, routed.fit)
        self.workers = Workers(search.n_jobs)

        cv, X = search.cv, self.data.X
        if cv is None or isinstance(cv, Integral):
            cv = check_cv(cv, y, classifier=is_classifier(estimator))
        if hasattr(cv, "get_n_splits"):
            check_budget(len(candidates) * call_splitter(cv.get_n_splits, X, y, routed.split))
        pairs = list(iterate(cv, X, y, routed.split))
        check_budget(len(candidates) * len(pairs))
        main = as_splits(pairs, targets)
        pairs = [tuple(as_positions(rows, len(targets)) for rows in pair) for pair in pairs]
        self.cv = Replay(pairs, search.cv)
        # Sorting by row, then by split, puts the scorer's predictions in the layout's order.
        self.order = np.argsort(np.concatenate([test for _, test in pairs]), kind="stable")

        may_shuffle = is_exchangeable(cv, main) and not self.settings.interval.is_for_time_order
        design = Design(
            targets, main, np.random.default_rng(), _exchangeable=may_shuffle, _splitter=cv
        )
        assert self.settings.widening is not None
        plan = make_plan(self.settings.widening, design, len(targets), _SEED_OF_HALVES)
        self.plan, self.waiting = request.awaiting_plan(plan, in_row_order(main)[0], main)
        if self.plan.splits and search.refit is not False:
            # The halves come after the refit, which may change X and y in place.
            self.data = replace(self.data, X=deepcopy(X), y=deepcopy(self.data.y))

        self.notes = [*find_leak(search), *doubts_of_candidates(models, self.data, request, main)]
        self.weighs_alike = routed.unused_weights is None or targets.weights is None
        if routed.unused_weights is not None and np.ptp(np.asarray(routed.unused_weights)):
            self.notes.append(unweighted_scores(is_report_weighted=not self.weighs_alike))
        self.origin = Origin.of(
            main,
            route="search",
            can_halve=can_halve(design, targets),
            has_one_class_folds=has_one_class_folds(targets, main),
        )
        self.column = "mean_test_score"
        self.scores: list[Any] = []
        self.failures: dict[int, str] = {}

    def capturing_scorers(self) -> Any:
        """Return the stock search's `scoring`. The ranking scorer is first, to see unused rows."""
        scoring = self.scoring
        if scoring.given is None:
            is_plain = all(default_scoring(model) for model in self.kinds.values())
        else:
            is_plain = bool(Parts.of(scoring.scorer).methods)
        shares = len(scoring.several) > 1 and all(
            Parts.of(each).methods for each in scoring.several.values()
        )
        ranking = CapturingScorer(scoring.scorer, self.responder, is_plain=is_plain, shares=shares)
        if scoring.key is None:
            return ranking
        return {scoring.key: None} | scoring.several | {scoring.key: ranking}

    def capture(self, outputs: Sequence[dict[str, Any]]) -> None:
        """Keep the scores of every candidate and split, and put several in the user's order."""
        if self.scoring.several:
            for output in outputs:
                for part in output.keys() & {"test_scores", "train_scores"}:
                    output[part] = {name: output[part][name] for name in self.scoring.several}
        self.scores = [output["test_scores"] for output in outputs]
        if isinstance(first := self.scores[0], dict):
            refit = self.scoring.refit
            key = self.scoring.key or (refit if refit in first else next(iter(first)))
            self.scores, self.column = [each[key] for each in self.scores], f"mean_test_{key}"

    @cached_property
    def standings(self) -> Standings[int]:
        """The candidates that have losses, each by its index. None has any extra fit."""
        settings, losses = self.settings, {}
        if self.plan.widening.needs_fits:
            settings = replace(settings, widening=FixedFactor())
        waiting = replace(self.waiting, layouts={"main": self.waiting.layouts["main"]})
        for index in range(len(self.scores) // len(self.cv.pairs)):
            try:
                predictions = replace(waiting, responses={"main": self._responses(index)})
                losses[index] = score(self.metric, predictions, settings, self.workers)
            except ValueError as error:
                self.failures[index] = str(error)
        if not losses:
            raise ValueError(
                f"No candidate could be scored with {self.metric.name}. {self.failures[0]}"
            )
        return Standings(losses, dict.fromkeys(losses, settings))

    def report(self, results: dict[str, Any], best: int | None, model: Any) -> SearchReport:
        """Return the report on the search's choice; without one, on the lowest risk."""
        standings, params, scores = self.standings, results["params"], results[self.column]
        notes = [self._failed(len(params), best)] if self.failures else []
        best = standings.top if best is None or best in self.failures else int(best)
        notes += self._disagreement(best, scores[best])
        chosen = configured(self.estimator, params[best])
        predictions = self._with_halves(chosen, self._responses(best))
        origin = replace(
            self.origin,
            n_fits=sum(len(s) for s in self.plan.splits.values() if s.role in predictions.layouts),
            model=describe_model(chosen),
            n_features=count_features(self.data.X, model),
            notes=(*notes, *self.notes),
        )
        record, _ = make_record(
            [self.metric], predictions, self.settings, origin, workers=self.workers
        )
        return build_report(standings, best, build_result(record, self.settings), params, scores)

    def _with_halves(self, model: Any, main: Responses) -> Predictions:
        """Return a candidate's predictions, having made the extra fits that were planned."""
        fitted: list[Responses | str] = []
        if extra := list(self.plan.splits.values()):
            optional = extra if self.plan.is_optional else []
            fitted = predict_in_loop(
                model, self.data, extra, optional, self.responder, self.workers
            )
        by_key = dict(zip(self.plan.splits, fitted, strict=True))
        return self.plan.complete(self.waiting, main, by_key)

    def _scores_of(self, index: int) -> list[Any]:
        n_splits = len(self.cv.pairs)
        return self.scores[index * n_splits : (index + 1) * n_splits]

    def _responses(self, index: int) -> Responses:
        scores = self._scores_of(index)
        for each in scores:
            if getattr(each, "responses", None) is None:
                raise ValueError(getattr(each, "problem", "A fit or its scoring raised an error."))
        joined = gather([each.responses for each in scores], self.responder.needed)
        return {name: values[self.order] for name, values in joined.items()}

    def _disagreement(self, best: int, mean_score: float) -> list[Diagnostic]:
        """Check the chosen candidate against its split scores, and one of each other kind."""
        if self.top is None:
            return []
        waiting = self.waiting
        if not self.weighs_alike:  # that has been said, so look for any other difference
            waiting = replace(waiting, targets=replace(waiting.targets, weights=None))
        for index in dict.fromkeys([best, *self.kinds]):
            if index in self.standings.losses:
                scored = zip(self.cv.pairs, self._scores_of(index), strict=True)
                splits = [(test, each.responses, float(each)) for (_, test), each in scored]
                if doubt := other_scores(self.metric, self.top, waiting, splits):
                    return [doubt]
        risk = self.standings.estimates[best].widened_interval
        doubt = uneven_folds(self.metric, self.top, mean_score, risk)
        return [doubt] if doubt is not None and self.weighs_alike else []

    def _failed(self, n_candidates: int, best: int | None) -> Diagnostic:
        lost = " The search chose one of them." if best in self.failures else ""
        return Diagnostic(
            code="failed_candidates",
            cause=f"{len(self.failures)} of {n_candidates} candidates failed, and are left out of "
            f"the report.{lost} {next(iter(self.failures.values()))}",
            remedy='Pass error_score="raise" to see why a fit fails.',
            numbers={"n_failed": len(self.failures)},
        )
