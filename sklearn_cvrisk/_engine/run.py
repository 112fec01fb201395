"""The engine's one entry point."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from .._core.checks import check_budget
from .._core.splits import Splits
from .._core.targets import Targets
from .._core.types import Response, Responses
from .closed_form import find_closed_form
from .data import Data
from .loop import is_ordinary, predict_in_loop, predict_ordinary, progress_bar


@dataclass(frozen=True)
class Outcome:
    """The predictions of each family of splits, the refit if any, and the route taken."""

    predictions: list[Responses]
    model: Any
    route: str


def run(
    estimator: Any,
    data: Data,
    targets: Targets,
    plan: Sequence[Splits],
    responses: Sequence[Response],
    *,
    refit: bool,
    closed_form: bool | str,
    n_jobs: int | None,
    verbose: int,
) -> Outcome:
    """Predict the test rows of every split, by the cheapest route that is exact."""
    n_fits, model = sum(map(len, plan)), None
    approximate, form = closed_form == "approximate", None
    if closed_form:
        form = find_closed_form(estimator, data, targets, plan, responses, approximate)
    if form is None or not (len(plan) == 1 and plan[0].is_leave_one_out):
        check_budget(n_fits)
    if form is not None:
        route, solve = form
        # The refit comes first: it checks the data and the parameters, and then the algebra.
        model = _refit(estimator, data)
        if (predictions := solve(model)) is not None:
            if verbose:
                with progress_bar(n_fits, "fit") as bar:
                    bar.update(n_fits)
            return Outcome(predictions, model if refit else None, route)
        check_budget(n_fits)

    if not verbose and hasattr(estimator, "predict") and is_ordinary(data, plan, responses):
        predictions, route = (
            [predict_ordinary(estimator, data, plan[0], targets.classes, n_jobs)],
            "cross_val_predict",
        )
    else:
        predictions = predict_in_loop(
            estimator, data, plan, responses, targets.classes, n_jobs, verbose
        )
        route = "loop"
    if refit and model is None:
        model = _refit(estimator, data)
    return Outcome(predictions, model if refit else None, route)


def _refit(estimator: Any, data: Data) -> Any:
    model = clone(estimator)
    try:
        model.fit(data.X, data.y, **data.fit_params)
    except Exception as error:
        error.add_note("This was raised in the fit on all rows, not only those of one fold.")
        raise
    return model
