"""What a search's report measures: the scorer that ranks the candidates, or a named loss."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from .._engine.models import kind_of, predicts_classes
from .._request import Kind, Request, read_request, with_distinct_names
from .._scorers.default import default_scoring
from .._scorers.parts import Parts
from .._scorers.reading import AskedScorer, UnusableScorer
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
    if not (isinstance(search.loss, str) and search.loss == "auto"):
        return read(kind=kind, loss=search.loss, pos_label=pos_label), None
    if scoring.is_unclear:
        raise ValueError(_UNCLEAR)
    spec = scoring.given
    if spec is None:
        if kinds == {None} and predicts_classes(models[0], X, y, routed.metadata.fit):
            kind = "classes"
        # If the model's score is neither of these, the check of the split scores says so.
        spec = default_scoring(models[0]) or ("accuracy" if kind == "classes" else "r2")
    # Only a scorer's own routing says what its metadata mean; a model's score is not called.
    metadata = {} if scoring.given is None else routed.score
    name = scoring.key or (spec if isinstance(spec, str) else "score")
    try:
        request = read(
            kind=kind,
            offered=shared_responses(models, Parts.of(scoring.scorer).methods),
            scoring=[AskedScorer(name, spec, metadata=metadata)],
            pos_label=pos_label,
        )
    except UnusableScorer as error:
        raise type(error)(f"{error} Or name the report's own measure with loss=.") from error
    risk, score, *others = request.metrics
    if others:  # the scorer returns a dict
        items = {each.name: each for each in (score, *others)}
        if scoring.refit is None:
            raise ValueError(_UNCLEAR)
        if scoring.refit not in items:
            raise ValueError(f"refit={scoring.refit!r} is not among the scores, {list(items)}.")
        risk = score = items[scoring.refit]
    if score.is_upside_down:
        raise ValueError(
            f"The scorer {score.name} is an error, but says that higher is better, so the search "
            "would choose the worst candidate. Pass greater_is_better=False to make_scorer."
        )
    assert risk.loss is not None
    risk = replace(risk, name=risk.loss.name, top=None)
    return replace(request, metrics=with_distinct_names([risk, score])), score.top


def _read_widening(spec: Any) -> Widening:
    widening = get_widening(spec)
    if widening.needs_fits and not isinstance(widening, Halves):
        raise ValueError(
            f'widening="{widening.name}" needs many extra fits, which a search does not make. Use '
            f'"auto" or a fixed factor, or fit CVRiskEstimator(model, widening="{widening.name}").'
        )
    return widening
