"""Refuse a Pipeline step that learned from y before the wrapper split the rows.

scikit-learn's own steps say whether they need y. `TargetEncoder` is among them although it
cross-fits, since the codes of the training rows still carry the tested rows' y. Any other step is
judged by a heuristic: a copy is fitted three times on up to 500 rows, and the step is refused if
shuffling y changes its output.
"""

import copy
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import get_tags

from .._data.features import Features, evenly_spaced
from .._engine.data import count_rows, take
from .._engine.models import estimators_in
from .._support.quiet import quietly
from .._support.types import Floats, Ints
from .._support.upstream import calling_pipelines

# A step is tried on this many rows, and so many columns of its output are compared. Heuristics.
_TRIAL_ROWS, _TRIAL_COLUMNS = 500, 1000


def check_earlier_steps(wrapper: BaseEstimator) -> tuple[str, ...]:
    """Refuse earlier steps of the calling Pipeline that use y, and return the others' names."""
    names: list[str] = []
    for pipeline, X, y in calling_pipelines():
        *steps, last = (step for _, step in pipeline.steps)
        # A model such as TransformedTargetRegressor fits a clone of the wrapper that it holds.
        if not any(type(each) is type(wrapper) for each in estimators_in(last)):
            continue
        for place, step in enumerate(steps):
            transformers = [each for each in leaves(step) if not isinstance(each, FrozenEstimator)]
            # TargetEncoder is one too. It encodes a row without that row's own y, but the codes of
            # the training rows carry the y of the tested ones.
            leaking = [each for each in transformers if declares_y(each)]
            foreign = [each for each in transformers if _is_foreign(each)]
            if foreign and not any(hasattr(each, "fit_resample") for each in transformers):
                follows_y = _follows_y(steps[: place + 1], X, y)
                if follows_y:
                    leaking = leaking or foreign
                elif follows_y is not None:  # a trial clears only those whose tags are in doubt
                    leaking = [each for each in leaking if not _is_foreign(each)]
            if leaking:
                raise _refusal(leaking, wrapper)
            names += (type(each).__name__ for each in transformers)
    return tuple(dict.fromkeys(names))


def leaves(step: BaseEstimator) -> list[BaseEstimator]:
    """Return the transformers in a step, which may be a Pipeline or a union of others."""
    if isinstance(step, Pipeline):
        inner = step.steps
    elif isinstance(step, FeatureUnion):
        inner = step.transformer_list
    elif isinstance(step, ColumnTransformer):
        inner = [*step.transformers, ("remainder", step.remainder)]
    else:
        return [step] if hasattr(step, "fit") or hasattr(step, "fit_resample") else []
    return [leaf for entry in inner for leaf in leaves(entry[1])]


def declares_y(step: BaseEstimator) -> bool:
    """Return whether a step's kind or tags say that it learns from y."""
    # Selectors take y=None and may not declare that they need it, so tags alone miss them.
    selects = hasattr(step, "get_support") and (
        hasattr(step, "score_func") or hasattr(step, "estimator")
    )
    if selects or hasattr(step, "fit_resample"):
        return True
    try:
        return bool(get_tags(step).target_tags.required)
    except (AttributeError, TypeError):  # it was written for another release of scikit-learn
        return False


def _is_foreign(step: BaseEstimator) -> bool:
    return not type(step).__module__.startswith("sklearn.")


def _follows_y(steps: list[BaseEstimator], X: Any, y: Any) -> bool | None:
    """Return whether the last step's output changes when y is shuffled; None if it can't be told.

    Other libraries' steps, and users' own, seldom say whether they use y. Copies of them are
    tried on a few rows.
    """
    try:
        with quietly():
            rows = evenly_spaced(count_rows(X) or 0, _TRIAL_ROWS)
            X = take(X, rows)
            for earlier in steps[:-1]:
                X = earlier.transform(X) if hasattr(earlier, "transform") else X
            shuffled = np.random.default_rng(0).permutation(rows)
            first, again, other = (
                _output(steps[-1], X, y, each) for each in (rows, rows, shuffled)
            )
    except Exception:  # a guess about others' objects must never break a fit
        return None
    return not _are_alike(first, other) if _are_alike(first, again) else None


def _output(step: BaseEstimator, X: Any, y: Any, rows: Ints) -> Floats:
    trial = clone(step)
    seeds = (name for name in trial.get_params() if name.endswith("random_state"))
    trial.set_params(**dict.fromkeys(seeds, 0))
    y = take(y, rows)
    if hasattr(y, "iloc") and hasattr(X, "iloc"):
        y = y.set_axis(X.index)
    features = Features(Pipeline([("step", trial)]).fit_transform(copy.deepcopy(X), y))
    every_row = np.arange(features.n_rows)
    return features.numbers(every_row, features.most_filled(every_row, _TRIAL_COLUMNS))


def _are_alike(first: Floats, second: Floats) -> bool:
    return first.shape == second.shape and np.allclose(first, second, equal_nan=True)


def _refusal(steps: list[BaseEstimator], wrapper: BaseEstimator) -> ValueError:
    names, outer = (
        list(dict.fromkeys(type(step).__name__ for step in steps)),
        type(wrapper).__name__,
    )
    resamples = any(hasattr(step, "fit_resample") for step in steps)
    return ValueError(
        f"{' and '.join(names)} learned from y on all rows, before {outer} could split them. That "
        "leak makes the risk far too optimistic. Wrap the whole Pipeline, so that each fold "
        f"learns every step anew: {outer}(make_pipeline({names[0]}(...), model), ...)"
        f"{', with the make_pipeline of imbalanced-learn' if resamples else ''}."
    )
