"""Read `metrics=` and `scoring=`: names, functions, losses and scorers, alone or several."""

from collections.abc import Iterable, Mapping
from typing import Any

from sklearn.metrics import get_scorer_names

from .._core.checks import unknown_name
from ..losses._base import Loss
from ..losses._metric import Asked
from ..losses._table import LOSSES, SCORES, get_loss
from .parts import can_score, is_scorer, members
from .reading import AskedScorer


def read_metrics(specs: Any) -> list[Asked | AskedScorer]:
    """Return the checked `metrics`. The library's own names come before scikit-learn's."""
    return [_metric(name, spec) for name, spec in _named(specs, "metrics")]


def read_scoring(scoring: Any) -> list[Asked | AskedScorer]:
    """Return the checked `scoring`. A name means what it does in scikit-learn, if anything."""
    if callable(scoring):
        scoring = members(scoring) or {"score": scoring}
    found: list[Asked | AskedScorer] = []
    for name, spec in _named(scoring, "scoring"):
        if isinstance(spec, str) and spec in get_scorer_names():
            found.append(AskedScorer(name or spec, spec))
        elif isinstance(spec, str | Loss):
            found.append(_metric(name, spec, "scoring"))
        elif can_score(spec):
            found.append(AskedScorer(name, spec))
        else:
            raise TypeError(
                f"scoring takes names and scorers; got {spec!r}. For a function of y_true and "
                "y_pred, pass sklearn.metrics.make_scorer(function)."
            )
    if not found:
        raise ValueError("scoring is empty.")
    return found


def _named(specs: Any, parameter: str) -> list[tuple[str | None, Any]]:
    if isinstance(specs, Mapping):
        if wrong := [name for name in specs if not isinstance(name, str) or not name]:
            raise TypeError(f"The keys of {parameter} must be names; got {wrong[0]!r}.")
        return [(str(name), spec) for name, spec in specs.items()]
    if isinstance(specs, set | frozenset):
        specs = sorted(specs, key=str)
    elif isinstance(specs, str) or not isinstance(specs, Iterable):
        specs = () if specs is None else [specs]
    return [(None, spec) for spec in specs]


def _metric(name: str | None, spec: Any, parameter: str = "metrics") -> Asked | AskedScorer:
    if not isinstance(spec, str):
        if is_scorer(spec):
            return AskedScorer(name, spec)
        return Asked(name, get_loss(spec, parameter=parameter), "score")
    if spec in SCORES or spec in LOSSES or spec == "auto":
        loss = get_loss(SCORES.get(spec, spec))
        return Asked(name or str(spec), loss, "score" if spec in SCORES else "loss")
    if spec in get_scorer_names():
        return AskedScorer(name or str(spec), spec)
    if f"neg_{spec}" in get_scorer_names():
        own = ", ".join(sorted(set(LOSSES) - set(SCORES.values())))
        raise ValueError(
            f'{parameter}="{spec}" is unknown. scikit-learn negates it, so that higher is better: '
            f'use "neg_{spec}". The losses with names of their own are {own}.'
        )
    raise unknown_name(parameter, spec, {*LOSSES, *SCORES, *get_scorer_names()})
