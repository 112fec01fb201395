"""What a search's report measures: the scorer that ranks the candidates, or a named loss."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from .._core.targets import find_class
from .._engine.models import kind_of, predicts_classes
from .._request import Kind, Request, read_request
from .._scorers.default import default_scoring
from .._scorers.parts import Parts
from .._scorers.reading import AskedScorer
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
    """Return the request, for one metric, given a model of each kind in the search.

    If the loss follows the scorer, also return the number that a score and its loss add up to.
    """
    # A Pipeline whose last step is left to the grid has no type of its own.
    kinds = {kind_of(model) for model in models}
    kind: Kind = "classes" if "classes" in kinds else "clusters" if "clusters" in kinds else None
    read = partial(
        read_request,
        y,
        groups=routed.split["groups"],
        interval=search.interval,
        widening=_read_widening(search.widening),
        confidence_level=search.confidence_level,
    )
    weights = routed.unused_weights if routed.weights is None else routed.weights
    if not (isinstance(search.loss, str) and search.loss == "auto"):
        request = read(
            kind=kind, loss=search.loss, sample_weight=weights, pos_label=search.pos_label
        )
        classes, label = request.targets.classes, scoring.pos_label
        is_open = search.pos_label is None and label is not None
        if (
            is_open
            and classes is not None
            and len(classes) == 2
            and find_class(label, classes) == 0
        ):
            request = read(kind=kind, loss=search.loss, sample_weight=weights, pos_label=label)
        return request, None

    if scoring.is_unclear:
        raise ValueError(_UNCLEAR)
    spec = scoring.given
    if spec is None:
        if kinds == {None} and predicts_classes(models[0], X, y, routed.fit):
            kind = "classes"
        # If the model's score is neither of these, the check of the split scores says so.
        spec = default_scoring(models[0]) or ("accuracy" if kind == "classes" else "r2")
    elif not Parts.of(scoring.scorer).takes_weights:
        weights = routed.weights
    # Only a scorer's own routing says what its metadata mean; a model's score is not called.
    metadata = {} if scoring.given is None else routed.score
    try:
        request = read(
            kind=kind,
            offered=shared_responses(models, Parts.of(scoring.scorer).methods),
            scoring=[AskedScorer(None, spec, metadata=metadata)],
            sample_weight=weights,
            pos_label=search.pos_label,
        )
    except ValueError as error:
        if "The scorer" in str(error):
            raise ValueError(f"{error} Or name the report's own measure with loss=.") from error
        raise
    risk, score, *others = request.metrics
    if others:  # the scorer returns a dict
        items = {each.name: each for each in (score, *others)}
        if scoring.refit is None:
            raise ValueError(_UNCLEAR)
        if scoring.refit not in items:
            raise ValueError(f"refit={scoring.refit!r} is not among the scores, {list(items)}.")
        risk = score = items[scoring.refit]
    assert risk.loss is not None
    return replace(request, metrics=[replace(risk, name=risk.loss.name, top=None)]), score.top


def _read_widening(spec: Any) -> Widening:
    widening = get_widening(spec)
    if widening.needs_fits and not isinstance(widening, Halves):
        raise ValueError(
            f'widening="{widening.name}" needs many extra fits, which a search does not make. Use '
            f'"auto" or a fixed factor, or fit CVRiskEstimator(model, widening="{widening.name}").'
        )
    return widening
