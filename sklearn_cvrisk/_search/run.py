"""One run of a risk search: prepare a stock search, and turn what it captured into a report.

A worker returns nothing but scores, so its held-out predictions ride home on a float subclass.
"""

import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object

from .._cross_validation import set_up
from .._data.columns import check_aligned
from .._data.predictions import Predictions
from .._data.splits import index_pairs
from .._diagnostics.before_fits import check_inner_splits
from .._diagnostics.leakage import check_earlier_steps
from .._diagnostics.several_results import failed_candidates, other_scores, uneven_folds
from .._engine.data import PREDICTING
from .._engine.fitting import Fits, Job, predict_in_loop
from .._engine.models import check_model, count_features, describe_model
from .._engine.responses import Responder, gather, is_out_of_bag
from .._engine.splitting import call_splitter
from .._estimation.recording import assemble
from .._estimation.scoring import score
from .._estimation.standings import Standings
from .._records.context import Diagnostic
from .._results.choices import SearchReport, build_report
from .._results.risk import build_result
from .._scorers.inspection import Parts, default_scoring
from .._support.checks import check_budget
from .._support.types import Responses
from .._support.workers import Workers
from .arguments import (
    Params,
    Routed,
    Scoring,
    check_some_model_responds,
    configured,
    one_of_each_kind,
    read_search,
)

# The wrapper's default. A search's own random_state, if it has one, is for its candidates.
_SEED = 0
_FOLDS = 5

# By the id of a fold's model, while that lives: its test rows, and its outputs for them.
_ANSWERS: dict[int, tuple[Any, dict[str, Any]]] = {}


class SearchRun:
    """Sets up the experiment, whose main splits then go to the stock search as `cv`."""

    def __init__(
        self,
        search: Any,
        X: Any,
        y: Any,
        params: dict[str, Any],
        candidates: Sequence[Params],
        refit: Any,
    ) -> None:
        self.estimator, self.candidates = search.estimator, candidates
        if y is None:
            raise ValueError(
                f"{type(search).__name__} requires y to be passed, but the target y is None."
            )
        check_model(self.estimator)
        check_inner_splits(self.estimator)
        self.steps_outside = check_earlier_steps(search)
        check_aligned(X=X, y=y, params=params)
        self.kinds = one_of_each_kind(self.estimator, candidates)
        models = list(self.kinds.values())
        for model in models:
            check_model(model)
        self.scoring = Scoring.read(self.estimator, search.scoring, refit)
        routed = Routed.read(search, self.scoring, params)
        request, self.score_offset = read_search(search, X, y, self.scoring, routed, models)
        self.metric, self.settings, targets = request.metrics[0], request.settings, request.targets
        check_some_model_responds(models, request.responses, targets)
        self.responder = Responder(request.responses, targets.classes, targets.positive)
        self.workers, self.params = Workers(search.n_jobs), routed.rest

        cv = _FOLDS if search.cv is None else search.cv
        if is_out_of_bag(cv):
            raise ValueError(
                'A search needs splits, so it can\'t take cv="oob". Pass each candidate to '
                "cross_val_interval, and the results to rank_models."
            )
        if hasattr(cv, "get_n_splits"):
            check_budget(
                len(candidates) * call_splitter(cv.get_n_splits, X, y, routed.metadata.split)
            )
        elif isinstance(cv, Integral):
            check_budget(len(candidates) * min(int(cv), len(targets)))
        self.experiment = set_up(models, X, y, request, routed.metadata, cv, _SEED)
        check_budget(len(candidates) * sum(map(len, self.experiment.main)))
        pairs = list(index_pairs(self.experiment.main))
        self.cv = Replay(pairs, search.cv)
        # Sorting by row, then by split, puts the scorer's predictions in the layout's order.
        self.order = np.argsort(np.concatenate([test for _, test in pairs]), kind="stable")
        assert self.settings.widening is not None
        self.plan, self.empty = self.experiment.plan(self.settings.widening)
        self.models = [configured(self.estimator, params) for params in candidates]
        self.column = "mean_test_score"
        self.scores: list[Any] = []
        self.halves: list[Fits] = []
        self.failures: dict[int, str] = {}

    def fit_halves(self) -> None:
        """Fit every candidate on the widening's splits, before a refit can change X in place."""
        jobs = [
            Job(model, splits, may_fail=True)
            for model in self.models
            for splits in self.plan.splits.values()
        ]
        if jobs:
            self.halves = predict_in_loop(jobs, self.experiment.data, self.responder, self.workers)

    def capturing_scorers(self) -> Any:
        """Return the stock search's `scoring`. The ranking scorer is first, to see unused rows."""
        scoring = self.scoring

        def plain(scorer: Any) -> Any:
            return scorer if Parts.of(scorer).methods else None

        first = plain(scoring.scorer)
        if scoring.given is None:  # the models' own score may be one of scikit-learn's scorers
            name, *others = {default_scoring(model) for model in self.kinds.values()}
            first = None if name is None or others else get_scorer(name)
        ranking = CapturingScorer(scoring.scorer, first, self.responder)
        if scoring.key is None:
            return ranking
        several = {key: CapturingScorer(each, plain(each)) for key, each in scoring.several.items()}
        return {scoring.key: None} | several | {scoring.key: ranking}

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
        """The candidates that have losses, each by its index."""
        losses = {}
        for index in range(len(self.candidates)):
            try:
                predictions = self._predictions(index)
                losses[index] = score(self.metric, predictions, self.settings, self.workers)
            except ValueError as error:
                self.failures[index] = str(error)
        if not losses:
            raise ValueError(
                f"No candidate could be scored with {self.metric.name}. {self.failures[0]}"
            )
        return Standings(losses, dict.fromkeys(losses, self.settings))

    def report(self, results: dict[str, Any], best: int | None, model: Any) -> SearchReport:
        """Return the report on the search's choice; without one, on the lowest risk."""
        standings, params, scores = self.standings, results["params"], results[self.column]
        notes = failed_candidates(self.failures, len(params), best)
        best = standings.best if best is None or best in self.failures else int(best)
        notes += self._disagreement(best, scores[best])
        context = replace(
            self.experiment.context,
            route="search",
            n_fits=sum(len(each.fit_times) for each in self.halves),
            model=describe_model(self.models[best]),
            n_features=count_features(self.experiment.data.X, model),
            notes=(*notes, *self.experiment.context.notes),
            steps_outside=self.steps_outside,
        )
        losses = standings.as_chosen(best)
        scored = [replace(losses, metric=each) for each in self.experiment.request.metrics]
        record = assemble(scored, self._predictions(best), self.settings, context, False)
        return build_report(standings, best, build_result(record, self.settings), params, scores)

    def _scores_of(self, index: int) -> list[Any]:
        n_splits = len(self.cv.pairs)
        return self.scores[index * n_splits : (index + 1) * n_splits]

    def _predictions(self, index: int) -> Predictions:
        """Return a candidate's predictions: those that the search captured, and its halves'."""
        scores = self._scores_of(index)
        for each in scores:
            if getattr(each, "responses", None) is None:
                raise ValueError(getattr(each, "problem", "A fit or its scoring raised an error."))
        joined = gather([each.responses for each in scores], self.responder.needed)
        main = {name: values[self.order] for name, values in joined.items()}
        is_saturated = self.experiment.is_saturated(self.models[index])
        fits = self.halves[index * len(self.plan.splits) :]
        return self.plan.complete(
            replace(self.empty, is_saturated=is_saturated),
            main,
            dict(zip(self.plan.splits, fits, strict=False)),
        )

    def _disagreement(self, best: int, mean_score: float) -> list[Diagnostic]:
        """Check the chosen candidate against its split scores, and one of each other kind."""
        if self.score_offset is None:
            return []
        for index in dict.fromkeys([best, *self.kinds]):
            if index in self.standings.losses:
                scored = zip(self.cv.pairs, self._scores_of(index), strict=True)
                splits = [(test, each.responses, float(each)) for (_, test), each in scored]
                if diagnostic := other_scores(self.metric, self.score_offset, self.empty, splits):
                    return [diagnostic]
        risk = self.standings.estimates[best].widened_interval
        diagnostic = uneven_folds(self.metric, self.score_offset, mean_score, risk)
        return [] if diagnostic is None else [diagnostic]


class ScoreWithResponses(float):
    """A score with the responses behind it, or the reason that there are none."""

    responses: Responses | None = None
    problem: str = ""


class _Remembering:
    """Stands before a fold's model, so that it predicts its test rows once for all scorers."""

    def __init__(self, model: Any, X: Any) -> None:
        if id(model) not in _ANSWERS:  # a model is scored on its test rows first
            _ANSWERS[id(model)] = X, {}
            weakref.finalize(model, _ANSWERS.pop, id(model), None)
        self._model = model
        self.test_rows, self._outputs = _ANSWERS[id(model)]

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._model, name)
        return self._remembered(name, found) if name in PREDICTING else found

    def __sklearn_tags__(self) -> Any:
        return get_tags(self._model)

    def _remembered(self, name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def predict(X: Any, **params: Any) -> Any:
            # A model may change its rows in place, and a scorer the output.
            if X is not self.test_rows or params:
                return method(_copy(X), **params)
            if name not in self._outputs:
                self._outputs[name] = method(_copy(X))
            return _copy(self._outputs[name])

        predict.__name__ = name
        return predict


class CapturingScorer:
    """A scorer that gives the same number as another; with a `responder`, the responses too.

    `plain` is the scorer again, if it is known to do nothing with a model but ask for its
    predictions. It then shares those with the report and with the other scorers.
    """

    def __init__(self, scorer: Any, plain: Any, responder: Responder | None = None) -> None:
        self.__wrapped__ = scorer  # the search reads the signature through this name
        self.plain, self.responder = plain, responder

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __call__(self, model: Any, X: Any, y: Any, **params: Any) -> Any:
        front = _Remembering(model, X)
        if self.plain is self.__wrapped__ or (self.plain and params.keys() <= {"sample_weight"}):
            value = self.plain(front, X, y, **params)
        else:
            value = self.__wrapped__(model, _copy(X), y, **params)
        if self.responder is None or X is not front.test_rows:
            return value
        responses: Responses | None
        try:
            responses, problem = self.responder(model, lambda: X, through=front), ""
        except Exception as error:  # it must not change the search's own scores
            responses, problem = None, str(error)

        def carrying(number: float) -> ScoreWithResponses:
            score = ScoreWithResponses(number)
            score.responses, score.problem = responses, problem
            return score

        if isinstance(value, dict):
            return {name: carrying(number) for name, number in value.items()}
        return carrying(value)


def _copy(data: Any) -> Any:
    if isinstance(data, np.ndarray):
        return data.copy(order="K")  # the layout of X can change a model's rounding
    return data.copy() if hasattr(data, "copy") else data


class Replay:
    """A splitter that repeats splits which were drawn once, and asks for the same metadata."""

    def __init__(self, pairs: list[Any], original: Any) -> None:
        self.pairs, self.routing = pairs, get_routing_for_object(original)

    def split(self, *data: Any, **params: Any) -> Iterator[Any]:
        return iter(self.pairs)

    def get_n_splits(self, *data: Any, **params: Any) -> int:
        return len(self.pairs)

    def get_metadata_routing(self) -> Any:
        return self.routing
