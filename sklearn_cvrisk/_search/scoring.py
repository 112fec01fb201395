"""Find the loss that a search's `scoring` ranks by."""

from functools import cache
from typing import Any

from sklearn.base import is_classifier
from sklearn.metrics import get_scorer

from ..losses._table import SCORERS

# These scorers of scikit-learn take the label 1 as positive, whatever the other is.
_POSITIVE_IS_ONE = ("f1", "precision", "recall", "average_precision")


def ranking_scorer(scoring: Any, refit: Any) -> tuple[str | None, Any]:
    """Return the key (None unless there are several) and the scorer that ranks the candidates."""
    if not isinstance(scoring, dict | list | tuple | set):
        return None, scoring
    scorers = as_dict(scoring)
    if not scorers:
        raise ValueError("scoring is empty.")
    key = refit if isinstance(refit, str) and refit in scorers else next(iter(scorers))
    return key, scorers[key]


def as_dict(scoring: Any) -> dict[str, Any]:
    """Return several scorers by name."""
    if isinstance(scoring, dict):
        return dict(scoring)
    return {name: name for name in (sorted(scoring) if isinstance(scoring, set) else scoring)}


def stock_name(scorer: Any) -> str | None:
    """Return scikit-learn's name for a scorer, if it has one with a known loss."""
    if isinstance(scorer, str):
        return scorer
    # A scorer's repr, which names its function and arguments, is all that it shows in public.
    return _names_by_repr().get(repr(scorer))


def loss_of(estimator: Any, scoring: Any, refit: Any) -> tuple[str, Any]:
    """Return the loss's name and the positive label that `scoring` implies."""
    key, scorer = ranking_scorer(scoring, refit)
    if key is not None and key != refit and len(scoring) > 1:
        raise ValueError(
            "With several scorers and no refit metric, the report's loss is unclear. "
            'Name it, for example loss="zero_one".'
        )
    if scorer is None:
        name: str | None = "accuracy" if is_classifier(estimator) else "r2"
    else:
        name = stock_name(scorer)
    if name not in SCORERS:
        raise ValueError(
            f"scoring={scorer!r} has no known loss, so the report can't pair the candidates row by "
            "row. Pass loss= (and pos_label= if needed), or use one of: "
            f"{', '.join(sorted(SCORERS))}."
        )
    return SCORERS[name], 1 if name in _POSITIVE_IS_ONE else None


@cache
def _names_by_repr() -> dict[str, str]:
    names = {repr(get_scorer(name)): name for name in SCORERS}
    return names | {text.replace(", average=binary", ""): name for text, name in names.items()}
