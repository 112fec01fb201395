"""Notice a Pipeline step that learned from y before the wrapper split the rows.

scikit-learn does not tell a step what Pipeline it is in, so this reads the call stack.
"""

import contextlib
import inspect
from collections.abc import Iterator
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .._core.diagnostic import Diagnostic


def find_leak(wrapper: Any) -> list[Diagnostic]:
    """Return a diagnostic if an earlier step of the calling Pipeline uses y."""
    with contextlib.suppress(Exception):  # a guess about others' objects must never break a fit
        steps = (part for step in _earlier_steps(wrapper) for part in _parts(step))
        if names := sorted({type(step).__name__ for step in steps if _learns_from_y(step)}):
            return [
                Diagnostic(
                    code="leakage",
                    cause=f"{', '.join(names)} learned from y on all rows before this step of the "
                    "Pipeline split them. That leak can make the risk far too optimistic.",
                    remedy="Wrap the whole Pipeline: CVRiskEstimator(make_pipeline(...)).",
                    numbers={"n_steps": len(names)},
                )
            ]
    return []


def _earlier_steps(step: Any) -> Iterator[Any]:
    frame = inspect.currentframe()
    while frame is not None:
        caller = frame.f_locals.get("self") if frame.f_code.co_name.startswith("fit") else None
        if isinstance(caller, Pipeline) and caller.steps[-1][1] is step:
            yield from (earlier for _, earlier in caller.steps[:-1])
            step = caller
        frame = frame.f_back


def _parts(step: Any) -> list[Any]:
    if not hasattr(step, "get_params") or isinstance(step, FrozenEstimator):
        return []
    inner = step.get_params(deep=True).values()
    return [
        part
        for part in (step, *inner)
        if hasattr(part, "transform") or hasattr(part, "fit_resample")
    ]


def _learns_from_y(step: Any) -> bool:
    if isinstance(step, FrozenEstimator):
        return False
    # Selectors take y=None and may not declare that they need it, so tags alone miss them.
    selects = hasattr(step, "get_support") and (
        hasattr(step, "score_func") or hasattr(step, "estimator")
    )
    if selects or hasattr(step, "fit_resample"):
        return True
    y = inspect.signature(step.fit).parameters.get("y")
    if y is not None and y.default is y.empty:
        return True
    return hasattr(step, "__sklearn_tags__") and bool(get_tags(step).target_tags.required)
