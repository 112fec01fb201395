"""One run of a risk search: prepare a stock search, and turn what it captured into a report.

A worker returns nothing but scores, so its held-out predictions ride home on a float subclass.
"""

import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRequest, MetadataRouter, get_routing_for_object

from .._cross_validation import set_up
from .._data.columns import check_aligned
from .._data.predictions import Predictions
from .._data.splits import index_pairs
from .._diagnostics.before_fits import check_inner_splits
from .._diagnostics.leakage import check_earlier_steps
from .._diagnostics.several_results import failed_candidates, other_scores, uneven_folds
from .._engine.data import PREDICTING, Data, copied
from .._engine.fitting import Fits, Job, predict_in_loop
from .._engine.models import check_model, count_features, model_name
from .._engine.responses import Responder, gather, is_out_of_bag
from .._engine.splitting import call_splitter
from .._estimation.recording import assemble
from .._estimation.scoring import score
from .._estimation.standings import Standings
from .._estimation.validity import why_failed
from .._records.context import Diagnostic
from .._results.choices import SearchReport, build_report
from .._results.risk import build_result
from .._scorers.inspection import ScorerDefinition, default_scoring
from .._support.checks import check_budget
from .._support.strategies import as_written
from .._support.types import Estimator, Ints, Responses, Rows
from .arguments import (
    Params,
    Routed,
    Scorer,
    Scoring,
    check_shared_params,
    check_some_model_responds,
    configured,
    one_of_each_kind,
    read_search,
)

# scikit-learn has caught the error, and tells no more.
_RAISED = "A fit or its scoring raised an error."


class SearchRun:
    """Sets up the experiment, whose main splits then go to the stock search as `cv`."""

    def __init__(
        self,
        search: BaseEstimator,
        X: Rows,
        y: Rows | None,
        params: Params,
        candidates: Sequence[Params],
        refit: object,
    ) -> None:
        self.estimator, self.candidates = search.estimator, candidates
        if y is None:
            raise ValueError(
                f"{type(search).__name__} requires y to be passed, but the target y is None."
            )
        check_model(self.estimator)
        check_inner_splits(self.estimator)
        steps_outside = check_earlier_steps(search)
        check_aligned(X=X, y=y, params=params)
        self.kinds = one_of_each_kind(self.estimator, candidates)
        models = list(self.kinds.values())
        for model in models:
            check_model(model)
        check_shared_params(self.estimator, models, params)
        self.scoring = Scoring.read(self.estimator, search.scoring, refit)
        routed = Routed.read(search, self.scoring, params)
        request, self.score_offset = read_search(search, X, y, self.scoring, routed, models)
        self.metric, self.settings, targets = request.metrics[0], request.settings, request.targets
        check_some_model_responds(models, request.responses, targets)
        self.responder = Responder(request.responses, targets.classes, targets.positive)
        self.workers, self.params = request.workers, routed.rest

        cv = request.cv
        if is_out_of_bag(cv):
            raise ValueError(
                'A search needs splits, so it can\'t take cv="oob". Pass each candidate to '
                "cross_val_interval, and the results to rank_models."
            )
        if count_splits := getattr(cv, "get_n_splits", None):
            check_budget(len(candidates) * call_splitter(count_splits, X, y, routed.metadata.split))
        elif isinstance(cv, Integral):
            check_budget(len(candidates) * min(int(cv), len(targets)))
        self.experiment = set_up(replace(request, steps_outside=steps_outside), models)
        check_budget(len(candidates) * sum(map(len, self.experiment.main)))
        self.pairs = pairs = list(index_pairs(self.experiment.main))
        self._refit_order = self.experiment.refit_order
        self.cv = Replay(_renumbered(pairs, self._refit_order), search.cv)
        # Sorting by row, then by split, puts the scorer's predictions in the layout's order.
        self.order = np.argsort(np.concatenate([test for _, test in pairs]), kind="stable")
        assert self.settings.widening is not None
        self.plan = self.experiment.plan(self.settings.widening)
        self.models = [configured(self.estimator, params) for params in candidates]
        self.column = "mean_test_score"
        self.scores: list[Any] = []
        self.halves: list[Fits] = []
        self.failures: dict[int, str] = {}

    def stock_arguments(self, *, refit: bool) -> tuple[Rows, Rows, Params]:
        """Return what the stock search's `fit` gets, which it hands to its refit as it is."""
        own = self.experiment.data
        data = Data.prepare(self.models[0], own.X, own.y, self.params)
        if refit or self._refit_order is not None:
            return data.for_refit(self._refit_order)
        return data.X, data.y, self.params

    def fit_halves(self) -> None:
        """Fit every candidate on the widening's splits."""
        jobs = [
            Job(model, splits, may_fail=True)
            for model in self.models
            for splits in self.plan.splits.values()
        ]
        if jobs:
            self.halves = predict_in_loop(jobs, self.experiment.data, self.responder, self.workers)

    def capturing_scorers(self) -> Scorer | dict[str, Scorer]:
        """Return the stock search's `scoring`. The ranking scorer is first, to see unused rows."""
        scoring, fold = self.scoring, CurrentFold()

        def plain(scorer: Scorer) -> Scorer | None:
            return scorer if ScorerDefinition.of(scorer).methods else None

        first = plain(scoring.scorer)
        if scoring.given is None:  # the models' own score may be one of scikit-learn's scorers
            name, *others = {default_scoring(model) for model in self.kinds.values()}
            first = None if name is None or others else get_scorer(name)
        ranking = CapturingScorer(scoring.scorer, first, fold, self.responder)
        if scoring.key is None:
            return ranking
        scorers: dict[str, Scorer] = {scoring.key: ranking}
        for key, scorer in scoring.several.items():
            scorers.setdefault(key, CapturingScorer(scorer, plain(scorer), fold))
        return scorers

    def capture(self, outputs: Sequence[dict[str, Any]]) -> None:
        """Keep the scores of every candidate and split, and put several in the user's order."""
        if self.scoring.several:
            for output in outputs:
                for side in output.keys() & {"test_scores", "train_scores"}:
                    output[side] = {name: output[side][name] for name in self.scoring.several}
        self.scores = [output["test_scores"] for output in outputs]
        if isinstance(first := self.scores[0], dict):
            key = self.scoring.key
            if not key:  # a lone scorer returns a dict
                key = self.scoring.refit if self.scoring.refit in first else next(iter(first))
            self.scores, self.column = [each[key] for each in self.scores], f"mean_test_{key}"

    @cached_property
    def standings(self) -> Standings[int]:
        """The candidates that have losses, each by its index."""
        losses, errors = {}, []
        for index in range(len(self.candidates)):
            try:
                predictions = self._predictions(index)
                scored = score(self.metric, predictions, self.settings, self.workers)
                losses[index] = scored.in_context(self.experiment.context)
            except ValueError as error:
                errors.append(str(error))
                self.failures[index] = self._why_failed(index, error)
        if not losses:
            raise ValueError(f"No candidate could be scored with {self.metric.name}. {errors[0]}")
        return Standings(losses, dict.fromkeys(losses, self.settings))

    def _why_failed(self, index: int, error: ValueError) -> str:
        """Return where a candidate failed. The error's text may quote the data, and stays out."""
        for each in self._scores_of(index):
            if not isinstance(each, ScoreWithResponses):
                return _RAISED
            if each.responses is None:
                needed = ", ".join(self.responder.needed)
                return f"Asking a model for its response ({needed}) raised {each.problem_type}."
        kinds = [each.failure_type for each in self._halves_of(index) if each.failure_type]
        if kinds and not self.plan.is_optional:
            return f"A fit for the widening raised {kinds[0]}."
        return why_failed(error, "Scoring a model's predictions")

    def report(
        self, results: dict[str, Any], best: int | None, model: Estimator | None
    ) -> SearchReport:
        """Return the report on the search's choice; without one, on the lowest risk."""
        standings, params, scores = self.standings, results["params"], results[self.column]
        notes = failed_candidates(self.failures, len(params), best)
        best = standings.best if best is None or best in self.failures else int(best)
        notes += self._disagreement(best, scores[best])
        context = replace(
            self.experiment.context,
            route="search",
            n_fits=sum(len(each.fit_times) for each in self.halves),
            model=model_name(self.models[best]),
            model_as_written=as_written(self.models[best]),
            n_features=count_features(self.experiment.data.X, model),
            notes=(*notes, *self.experiment.context.notes),
        )
        losses = standings.as_chosen(best)
        scored = [replace(losses, metric=each) for each in self.experiment.request.metrics]
        record = assemble(scored, self._predictions(best), self.settings, context, False)
        return build_report(standings, best, build_result(record, self.settings), params, scores)

    def _scores_of(self, index: int) -> list[Any]:
        n_splits = len(self.pairs)
        return self.scores[index * n_splits : (index + 1) * n_splits]

    def _halves_of(self, index: int) -> list[Fits]:
        # The halves' fits are listed candidate by candidate, each with one for each family.
        n_families = len(self.plan.splits)
        return self.halves[index * n_families : (index + 1) * n_families]

    def _predictions(self, index: int) -> Predictions:
        """Return a candidate's predictions: those that the search captured, and its halves'."""
        scores = self._scores_of(index)
        for each in scores:
            if getattr(each, "responses", None) is None:
                raise ValueError(getattr(each, "problem", _RAISED))
        joined = gather([each.responses for each in scores], self.responder.needed)
        main = {name: values[self.order] for name, values in joined.items()}
        is_saturated = self.experiment.is_saturated(self.models[index])
        by_family = dict(zip(self.plan.splits, self._halves_of(index), strict=True))
        return self.plan.complete(main, by_family, is_saturated=is_saturated)

    def _disagreement(self, best: int, mean_score: float) -> list[Diagnostic]:
        """Check the chosen candidate against its split scores, and one of each other kind."""
        if self.score_offset is None:
            return []
        for index in dict.fromkeys([best, *self.kinds]):
            if index in self.standings.losses:
                scored = zip(self.pairs, self._scores_of(index), strict=True)
                splits = [(test, each.responses, float(each)) for (_, test), each in scored]
                diagnostic = other_scores(self.metric, self.score_offset, self.plan.empty, splits)
                if diagnostic:
                    return [diagnostic]
        risk = self.standings.estimates[best].interval
        diagnostic = uneven_folds(self.metric, self.score_offset, mean_score, risk)
        return [] if diagnostic is None else [diagnostic]


class ScoreWithResponses(float):
    """A score with the responses behind it, or the reason that there are none."""

    responses: Responses | None = None
    problem: str = ""
    problem_type: str = ""


class CurrentFold(threading.local):
    """What the scorers of one search share: the fold that this thread is scoring.

    scikit-learn calls every scorer on a model's test rows, then on its training rows if it was
    asked to, and only then goes on to the next model. Each worker starts with no fold.
    """

    def __init__(self) -> None:
        self._model: weakref.ref[Estimator] | None = None
        self._test_rows: object = None
        self._outputs: dict[str, object] = {}

    def __reduce__(self) -> tuple[type["CurrentFold"], tuple[()]]:
        return CurrentFold, ()

    def stand_in(self, model: Estimator, X: Rows) -> "_Remembering":
        """Return a model's stand-in. The first rows that come with a model are its test rows."""
        if self._model is None or self._model() is not model:
            self._model, self._test_rows, self._outputs = weakref.ref(model), X, {}
        return _Remembering(model, self._test_rows, self._outputs)


class _Remembering:
    """Stands before a fold's model, so that it predicts its test rows once for all scorers."""

    def __init__(self, model: Estimator, test_rows: object, outputs: dict[str, object]) -> None:
        self._model, self.test_rows, self._outputs = model, test_rows, outputs

    def __getattr__(self, name: str) -> object:
        found = getattr(self._model, name)
        return self._remembered(name, found) if name in PREDICTING else found

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._model)

    def _remembered(self, name: str, method: Callable[..., object]) -> Callable[..., object]:
        def predict(X: Rows, **params: object) -> object:
            # A model may change its rows in place, and a scorer the output.
            if X is not self.test_rows or params:
                return method(copied(X), **params)
            if name not in self._outputs:
                self._outputs[name] = method(copied(X))
            return copied(self._outputs[name])

        predict.__name__ = name
        return predict


class CapturingScorer:
    """A scorer that gives the same number as another; with a `responder`, the responses too.

    `plain` is the scorer again, if it is known to do nothing with a model but ask for its
    predictions. It then shares those with the report and with the other scorers.
    """

    def __init__(
        self,
        scorer: Scorer,
        plain: Scorer | None,
        fold: CurrentFold,
        responder: Responder | None = None,
    ) -> None:
        self.__wrapped__ = scorer  # the search reads the signature through this name
        self.plain, self.fold, self.responder = plain, fold, responder

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __call__(self, model: Estimator, X: Rows, y: Rows, **params: object) -> object:
        stand_in = self.fold.stand_in(model, X)
        # A scorer that stands for the model's own score takes none of its other parameters.
        takes_params = self.plain is self.__wrapped__ or params.keys() <= {"sample_weight"}
        if self.plain is not None and takes_params:
            value = self.plain(stand_in, X, y, **params)
        else:
            value = self.__wrapped__(model, copied(X), y, **params)
        if self.responder is None or X is not stand_in.test_rows:
            return value
        responses: Responses | None
        problem = problem_type = ""
        try:
            responses = self.responder(model, lambda: X, through=stand_in)
        except Exception as error:  # it must not change the search's own scores
            responses, problem, problem_type = None, str(error), type(error).__name__

        def with_responses(number: float) -> ScoreWithResponses:
            score = ScoreWithResponses(number)
            score.responses, score.problem, score.problem_type = responses, problem, problem_type
            return score

        if isinstance(value, dict):
            return {name: with_responses(number) for name, number in value.items()}
        return with_responses(value)


def _renumbered(pairs: list[tuple[Ints, Ints]], order: Ints | None) -> list[tuple[Ints, Ints]]:
    """Return the same splits, as positions among rows that are put in some order."""
    if order is None:
        return pairs
    places = np.argsort(order)
    return [(places[train], places[test]) for train, test in pairs]


class Replay:
    """A splitter that repeats splits which were drawn once, and asks for the same metadata."""

    def __init__(self, pairs: list[tuple[Ints, Ints]], original: object) -> None:
        self.pairs, self.routing = pairs, get_routing_for_object(original)

    def split(self, *data: object, **params: object) -> Iterator[tuple[Ints, Ints]]:
        return iter(self.pairs)

    def get_n_splits(self, *data: object, **params: object) -> int:
        return len(self.pairs)

    def get_metadata_routing(self) -> MetadataRequest | MetadataRouter:
        return self.routing
