"""What a search's report measures: the scorer that ranks the candidates, or a named loss."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from .._core.targets import Targets, find_class
from .._engine.models import kind_of, predicts_classes
from .._request import Kind, Request, read_request, with_distinct_names
from .._scorers.default import default_scoring
from .._scorers.parts import Parts
from .._scorers.reading import AskedScorer, UnusableScorer, UnweightedScorer
from ..losses._metric import Metric
from ..widenings._base import Widening
from ..widenings._halves import Halves
from ..widenings._table import get_widening
from .candidates import shared_responses
from .scoring import Routed, Scoring

_UNCLEAR = (
    "With several scorers and no refit metric, the report's loss is unclear. "
    'Name it, for example loss="zero_one".'
)


def read_search(
    search: Any, X: Any, y: Any, scoring: Scoring, routed: Routed, models: Sequence[Any]
) -> tuple[Request, float | None]:
    """Return the request, given a model of each kind in the search. Its metrics share one loss.

    If the loss follows the scorer, also return the number that a score and its loss add up to.
    """
    # A Pipeline whose last step is left to the grid has no type of its own.
    kinds = {kind_of(model) for model in models}
    kind: Kind = "classes" if "classes" in kinds else "clusters" if "clusters" in kinds else None
    read = partial(
        read_request,
        y,
        groups=routed.metadata.groups,
        time=routed.time,
        sample_weight=routed.metadata.sample_weight,
        model=models[0],
        interval=search.interval,
        widening=_read_widening(search.widening),
        confidence_level=search.confidence_level,
    )
    # A scorer object names the positive class, even where it is not the report's measure.
    named = (Parts.of(each).pos_label for each in (scoring.scorer, *scoring.several.values()))
    pos_label = search.pos_label
    if pos_label is None:
        pos_label = next((each for each in named if each not in (None, 1)), None)
    spec, is_auto = scoring.given, isinstance(search.loss, str) and search.loss == "auto"
    if spec is None and is_auto:
        if kinds == {None} and predicts_classes(models[0], X, y, routed.metadata.fit):
            kind = "classes"
        # If the model's score is neither of these, the check of the split scores says so.
        spec = default_scoring(models[0]) or ("accuracy" if kind == "classes" else "r2")
    # Only a scorer's own routing says what its metadata mean; a model's score is not called.
    metadata = {} if scoring.given is None else routed.score
    name = scoring.key or (spec if isinstance(spec, str) else "score")
    by_scorer = partial(
        read,
        kind=kind,
        offered=shared_responses(models, Parts.of(scoring.scorer).methods),
        scoring=[AskedScorer(name, spec, metadata=metadata)],
    )
    if not is_auto:
        _check_scorer(by_scorer, scoring)
        return read(kind=kind, loss=search.loss, pos_label=pos_label), None
    if scoring.is_unclear:
        raise ValueError(_UNCLEAR)
    try:
        request = by_scorer(pos_label=pos_label)
    except UnusableScorer as error:
        raise type(error)(f"{error} Or name the report's own measure with loss=.") from error
    _check_positive(Parts.of(scoring.scorer), request.targets)
    risk, score, *others = request.metrics
    if others:  # the scorer returns a dict
        items = {each.name: each for each in (score, *others)}
        if scoring.refit is None:
            raise ValueError(_UNCLEAR)
        if scoring.refit not in items:
            raise ValueError(f"refit={scoring.refit!r} is not among the scores, {list(items)}.")
        risk = score = items[scoring.refit]
    _check_direction(score)
    assert risk.loss is not None
    risk = replace(risk, name=risk.loss.name, top=None)
    return replace(request, metrics=with_distinct_names([risk, score])), score.top


def _check_scorer(read: Callable[[], Request], scoring: Scoring) -> None:
    """Refuse a scorer that would rank wrongly, though the report has a measure of its own."""
    try:
        scores = [] if scoring.given is None else read().metrics[1:]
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


def _check_positive(scorer: Parts, targets: Targets) -> None:
    """Refuse a scorer's name that means another class to the search than to the report."""
    if scorer.pos_label is None or targets.classes is None or not targets.is_binary:
        return
    if find_class(scorer.pos_label, targets.classes) != targets.positive:
        raise ValueError(
            f"scikit-learn's search would rank by the class {scorer.pos_label!r}, and the positive "
            f"class is {targets.pos_label!r}. Pass scoring=make_scorer({scorer.function.__name__}, "
            f"pos_label={targets.pos_label!r})."
        )


def _read_widening(spec: Any) -> Widening:
    widening = get_widening(spec)
    if widening.needs_fits and not isinstance(widening, Halves):
        raise ValueError(
            f'widening="{widening.name}" needs many extra fits, which a search does not make. Use '
            f'"auto" or a fixed factor, or fit CVRiskEstimator(model, widening="{widening.name}").'
        )
    return widening
