"""Read a search's arguments: its candidates, its scorers, and what its report measures."""

import copy
import inspect
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import check_scoring, get_scorer_names
from sklearn.model_selection import ParameterGrid, ParameterSampler
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

from .._data.columns import flattened
from .._data.targets import Targets, find_class
from .._engine.data import Metadata, is_routing
from .._engine.models import innermost, is_ranker, kind_of, predicts_classes, with_row_layout
from .._engine.responses import check_methods, offered_responses
from .._inputs.request import (
    Kind,
    Request,
    is_auto_loss,
    read_measures,
    read_settings,
    usual_score,
    with_distinct_names,
)
from .._scorers.inspection import ScorerDefinition, default_scoring
from .._scorers.specs import AskedScorer, read_scoring
from .._scorers.trial import UnusableScorer, UnweightedScorer
from .._support.checks import check_budget
from .._support.quiet import quietly
from .._support.types import Estimator, Response, Rows
from .._support.upstream import routed_by_search, scorers_inside
from .._support.workers import Workers
from ..losses._base import Loss
from ..losses._metric import Asked, Metric
from ..losses._table import LOSSES, SCORES
from ..widenings._base import Widening
from ..widenings._halves import Halves
from ..widenings._table import get_widening

Params = dict[str, Any]
# A scorer as scikit-learn calls it. It gives a number, or a dict of them.
Scorer = Callable[..., Any]

# The wrapper's default. A search's own random_state, if it has one, is for its candidates.
_SEED = 0
# scikit-learn's default for a search.
_FOLDS = 5

_UNCLEAR = (
    "With several scorers and no refit metric, the report's loss is unclear. "
    'Name it, for example loss="zero_one".'
)


def list_candidates(candidates: ParameterGrid | ParameterSampler) -> list[Params]:
    """Return the candidates of a grid or a sampler, unless there are absurdly many."""
    try:
        check_budget(candidates.__len__())  # len() would overflow on a huge grid
    except OverflowError:
        raise ValueError(
            "The lists in param_distributions have more combinations than scikit-learn can "
            "count, which is its limit. Give some of them as scipy.stats distributions."
        ) from None
    if not (found := list(candidates)):
        raise ValueError("No fits were performed, because there are no candidates.")
    return found


def configured(estimator: Estimator, params: Params) -> Estimator:
    """Return a new, unfitted model with a candidate's parameters."""
    model: Estimator = clone(estimator).set_params(**clone(params, safe=False))
    return model


def one_of_each_kind(estimator: Estimator, candidates: Sequence[Params]) -> dict[int, Estimator]:
    """Return, by index, the first of each set of candidates that differ only in numbers.

    A step, an option or a flag may change what a model is and which methods it has.
    """
    firsts: dict[frozenset[tuple[str, object]], int] = {}
    for index, params in enumerate(candidates):
        kind = frozenset(
            (name, value if isinstance(value, str | bool) else id(value))
            for name, value in params.items()
            if isinstance(value, str | bool) or hasattr(value, "get_params") or _has_steps(value)
        )
        firsts.setdefault(kind, index)
    return {index: configured(estimator, candidates[index]) for index in firsts.values()}


def _has_steps(value: object) -> bool:
    """Return whether a value may hold models, as the `steps` of a Pipeline do."""
    return isinstance(value, list | tuple) and not all(isinstance(each, Real) for each in value)


def shared_responses(models: Collection[Estimator], accepted: Collection[str]) -> list[Response]:
    """Return the responses of all the models if a scorer accepts one, or else those of any."""
    offers = [offered_responses(model) for model in models]
    of_any = list(dict.fromkeys(response for offer in offers for response in offer))
    of_all = [response for response in of_any if all(response in offer for offer in offers)]
    return of_all if set(accepted) & set(of_all) else of_any


def check_shared_params(
    estimator: Estimator, models: Collection[Estimator], params: Params
) -> None:
    """Refuse models that need more of groups and time than one set of fit parameters can give."""

    def needed(model: Estimator) -> set[str]:
        return set(with_row_layout(model, {}, groups=params.get("groups"), time=params.get("time")))

    remedy = "Pass each candidate to cross_val_interval, and the results to rank_models."
    has_queries = any(key.rpartition("__")[2] == "qid" for key in params)
    for model in models:
        if is_ranker(innermost(model)) and "groups" in params and not has_queries:
            raise ValueError(
                f"A search ranks by scikit-learn's scorers, which know no queries. {remedy}"
            )
        if needed(model) != needed(estimator):
            raise ValueError(
                "Only some of the search's models take groups or time, as EarlyStopping does, and "
                f"every candidate gets the same fit parameters. {remedy}"
            )


def check_some_model_responds(
    models: Collection[Estimator], responses: Sequence[Response], targets: Targets
) -> None:
    """Refuse a loss that no candidate has the method for."""
    problems = []
    for model in models:
        try:
            return check_methods(model, responses, targets.classes)
        except ValueError as error:
            problems.append(error)
    raise problems[0]


@dataclass(frozen=True)
class Scoring:
    """A search's scorers, and the one that ranks the candidates.

    `given` is that one as the user gave it, and `scorer` as scikit-learn calls it. If
    there are several, `several` has them by name, and `key` is the name of that one.
    `refit` is the name that the search refits by, which may be an item of a scorer's dict.
    """

    given: object
    scorer: Scorer
    refit: str | None
    key: str | None = None
    several: dict[str, Scorer] = field(default_factory=dict)

    @classmethod
    def read(cls, estimator: Estimator, scoring: object, refit: object) -> "Scoring":
        """Return the scorers of a search with these parameters."""
        refit = refit if isinstance(refit, str) else None
        scoring = scorers_inside(scoring) or scoring
        _check_not_ours(scoring)
        if not isinstance(scoring, dict | list | tuple | set):
            return cls(scoring, check_scoring(estimator, scoring), refit)
        if not scoring:
            raise ValueError("scoring is empty.")
        check_scoring(estimator, scoring)
        given = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
        several = {name: check_scoring(estimator, each) for name, each in given.items()}
        first = min(given) if isinstance(scoring, set) else next(iter(given))
        key = refit if refit in given else first
        return cls(given[key], several[key], refit, key, several)

    @property
    def is_unclear(self) -> bool:
        """Whether there are several scorers, and nothing says which one matters."""
        return len(self.several) > 1 and self.key != self.refit


def _check_not_ours(scoring: object) -> None:
    """Refuse an unknown name, or one of only this library, since scikit-learn ranks candidates."""
    specs: Iterable[object] = [scoring]
    if isinstance(scoring, dict):
        specs = scoring.values()
    elif isinstance(scoring, list | tuple | set):
        specs = scoring
    ours = (LOSSES.keys() | SCORES.keys()) - set(get_scorer_names())
    for spec in specs:
        if isinstance(spec, Loss) or (isinstance(spec, str) and spec in ours):
            raise ValueError(
                f"A search ranks by scikit-learn's scorers, and {spec!r} is none. Pass one of its "
                "names or make_scorer(function) as scoring, or report on this measure with loss=. "
                "With no scoring, a survival model is ranked by its concordance."
            )
        if isinstance(spec, str):
            read_scoring(spec)  # scikit-learn would answer an unknown name with all of its own


@dataclass(frozen=True)
class Routed:
    """The arguments of a search's `fit`, by where they go.

    `metadata` has the report's groups and weights, and what the model and the splitter get.
    `score` is what else the ranking scorer gets, and `rest` what the stock search is given.
    """

    metadata: Metadata
    time: Rows | None
    score: dict[str, object]
    rest: dict[str, object]

    @classmethod
    def read(cls, search: BaseEstimator, scoring: Scoring, params: Params) -> "Routed":
        """Ask the search itself, since the rules differ between releases of scikit-learn."""
        with quietly():  # it will warn when it runs
            routed = routed_by_search(search, params)
        split = {"groups": None, **routed.splitter.split}
        groups = flattened(params.get("groups") if split["groups"] is None else split["groups"])
        if is_routing():
            mapping = MethodMapping().add(caller="fit", callee="score")
            router = MetadataRouter(owner="the search")
            router.add(own=scoring.scorer, method_mapping=mapping)
            given = dict(router.route_params(caller="fit", params=params).own.score)
            weights = flattened(given.pop("sample_weight", None))
        else:
            given, weights = {}, params.get("sample_weight")
            is_weighed = "sample_weight" in routed.scorer.score and _takes_weights(search, scoring)
            if weights is not None and not is_weighed and np.ptp(np.asarray(weights)):
                raise ValueError(
                    "sample_weight would reach the fits but not the scorer, so the search would "
                    "rank the candidates with every row counting alike. Use a scorer that takes "
                    "sample_weight; under scikit-learn 1.6, also enable metadata routing. With "
                    "routing, the scorer's set_score_request says whether it is weighted."
                )
        metadata = Metadata(
            groups=groups, sample_weight=weights, fit=dict(routed.estimator.fit), split=split
        )
        return cls(metadata, params.get("time"), copy.deepcopy(given), params)


def _takes_weights(search: BaseEstimator, scoring: Scoring) -> bool:
    """Return whether weights that are sent to the scorers reach the one that ranks."""
    if not scoring.several:
        return True
    function = (
        search.estimator.score
        if scoring.given is None
        else ScorerDefinition.of(scoring.scorer).function
    )
    return "sample_weight" in inspect.signature(function).parameters


def read_search(
    search: BaseEstimator,
    X: Rows,
    y: Rows,
    scoring: Scoring,
    routed: Routed,
    models: Sequence[Estimator],
) -> tuple[Request, float | None]:
    """Return the request, given a model of each kind in the search. Its metrics share one loss.

    If the loss follows the scorer, also return the number that a score and its loss add up to.
    """
    widening = _read_widening(search.widening)
    targets, metrics = _read_measures(search, X, y, scoring, routed, models)
    request = Request(
        estimator=search.estimator,
        X=X,
        y=y,
        metadata=routed.metadata,
        targets=targets,
        metrics=metrics,
        settings=read_settings(
            search.interval, widening, search.confidence_level, targets, metrics
        ),
        cv=_FOLDS if search.cv is None else search.cv,
        random_state=_SEED,
        workers=Workers(search.n_jobs),
    )
    return request, metrics[1].score_offset if is_auto_loss(search.loss) else None


def _read_measures(
    search: BaseEstimator,
    X: Rows,
    y: Rows,
    scoring: Scoring,
    routed: Routed,
    models: Sequence[Estimator],
) -> tuple[Targets, list[Metric]]:
    """Return the true values and the report's risk; if that follows the scorer, its score too."""
    # A Pipeline whose last step is left to the grid has no type of its own.
    kinds = {kind_of(model) for model in models}
    kind: Kind = None
    if "classes" in kinds:
        kind = "classes"
    elif "clusters" in kinds:
        kind = "clusters"
    read = partial(
        read_measures,
        y,
        groups=routed.metadata.groups,
        time=routed.time,
        sample_weight=routed.metadata.sample_weight,
        model=models[0],
    )
    # A scorer object names the positive class, even where it is not the report's measure.
    named = (
        ScorerDefinition.of(each).pos_label for each in (scoring.scorer, *scoring.several.values())
    )
    pos_label = search.pos_label
    if pos_label is None:
        pos_label = next((each for each in named if each not in (None, 1)), None)
    spec, is_auto = scoring.given, is_auto_loss(search.loss)
    if spec is None and is_auto:
        if kinds == {None} and predicts_classes(models[0], X, y, routed.metadata.fit):
            kind = "classes"
        # If the model's score is neither of these, the check of the split scores says so.
        spec = default_scoring(models[0]) or ("accuracy" if kind == "classes" else "r2")
    # Only a scorer's own routing says what its metadata mean; a model's score is not called.
    metadata = {} if scoring.given is None else routed.score
    name = scoring.key or (spec if isinstance(spec, str) else "score")
    asked: Asked | AskedScorer = AskedScorer(name, spec, metadata=metadata)
    if scoring.given is None and usual_score(y):  # a survival model's own score
        [asked] = read_scoring(usual_score(y))
    by_scorer = partial(
        read,
        kind=kind,
        offered=shared_responses(models, ScorerDefinition.of(scoring.scorer).methods),
        scoring=[asked],
    )
    if not is_auto:
        _check_scorer(by_scorer, scoring)
        return read(kind=kind, loss=search.loss, pos_label=pos_label)
    if scoring.is_unclear:
        raise ValueError(_UNCLEAR)
    try:
        targets, metrics = by_scorer(pos_label=pos_label)
    except UnusableScorer as error:
        raise type(error)(f"{error} Or name the report's own measure with loss=.") from error
    _check_positive(ScorerDefinition.of(scoring.scorer), targets)
    risk, score, *others = metrics
    if others:  # the scorer returns a dict
        items = {each.name: each for each in (score, *others)}
        if scoring.refit is None:
            raise ValueError(_UNCLEAR)
        if scoring.refit not in items:
            raise ValueError(f"refit={scoring.refit!r} is not among the scores, {list(items)}.")
        risk = score = items[scoring.refit]
    _check_direction(score)
    assert risk.loss is not None
    # The report is worded as the score is, though accuracy's risk is the error rate.
    risk = replace(risk, name=risk.loss.name, score_offset=None, measure=score.measure)
    return targets, with_distinct_names([risk, score])


def _check_scorer(read: Callable[[], tuple[Targets, list[Metric]]], scoring: Scoring) -> None:
    """Refuse a scorer that would rank wrongly, though the report has a measure of its own."""
    if scoring.given is None:
        return
    try:
        _, (_, *scores) = read()
    except UnweightedScorer:
        raise
    except ValueError:
        return  # it can't be tried on made-up predictions, which a search does not need
    for score in scores:
        if len(scores) == 1 or score.name == scoring.refit:
            _check_direction(score)


def _check_direction(score: Metric) -> None:
    if score.is_upside_down:
        raise ValueError(
            f"The scorer {score.name} is an error, but says that higher is better, so the search "
            "would choose the worst candidate. Pass greater_is_better=False to make_scorer."
        )


def _check_positive(scorer: ScorerDefinition, targets: Targets) -> None:
    """Refuse a scorer's name that means another class to the search than to the report."""
    if scorer.pos_label is None or targets.classes is None or not targets.is_binary:
        return
    if find_class(scorer.pos_label, targets.classes) != targets.positive:
        raise ValueError(
            f"scikit-learn's search would rank by the class {scorer.pos_label!r}, and the positive "
            f"class is {targets.pos_label!r}. Pass scoring=make_scorer({scorer.function.__name__}, "
            f"pos_label={targets.pos_label!r})."
        )


def _read_widening(spec: object) -> Widening:
    widening = get_widening(spec)
    if widening.needs_fits and not isinstance(widening, Halves):
        raise ValueError(
            f'widening="{widening.name}" needs many extra fits, which a search does not make. Use '
            f'"auto" or a fixed factor, or fit CVRiskEstimator(model, widening="{widening.name}").'
        )
    return widening
