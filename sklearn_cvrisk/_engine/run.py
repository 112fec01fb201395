"""The engine's one entry point."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from .._core.checks import check_budget
from .._core.splits import Splits
from .._core.targets import Targets
from .._core.types import Response, Responses
from .._core.workers import Workers, progress_bar
from .closed_form import find_closed_form
from .data import Data
from .hints import pointing_to_routing
from .loop import is_ordinary, predict_in_loop, predict_ordinary
from .responses import Responder, choose_method


@dataclass(frozen=True)
class Outcome:
    """Each family's responses, or for an optional one why it has none; the refit; the route."""

    responses: list[Responses | str]
    model: Any
    route: str


@dataclass(frozen=True, kw_only=True)
class Engine:
    """Predicts the test rows of splits, by the cheapest route that `closed_form` allows."""

    estimator: Any
    data: Data
    targets: Targets
    responder: Responder
    closed_form: bool | str
    workers: Workers

    def run(self, plan: Sequence[Splits], optional: Sequence[Splits], *, refit: bool) -> Outcome:
        """Return the responses of every family in `plan`. Those in `optional` may fail."""
        batches = [plan]
        if len(plan) > 1 and plan[0].is_leave_one_out:
            # Leave-one-out has closed forms that other splits lack, and no limit on its size.
            check_budget(sum(map(len, plan[1:])))
            batches = [plan[:1], plan[1:]]
        with pointing_to_routing(self.estimator, self.data):
            outcomes = [self._predict(batches[0], optional, None)]
            outcomes += [self._predict(each, optional, outcomes[0].model) for each in batches[1:]]
            model = outcomes[-1].model
            if refit and model is None:
                model = self._refit()  # last, since it may change the user's X and y in place
        responses = [each for outcome in outcomes for each in outcome.responses]
        return Outcome(responses, model if refit else None, outcomes[0].route)

    def _predict(self, plan: Sequence[Splits], optional: Sequence[Splits], model: Any) -> Outcome:
        """Return the responses, and the refit if it is given or a closed form needs it."""
        n_fits, form = sum(map(len, plan)), None
        if self.closed_form and not self.data.predict_params:
            approximate = self.closed_form == "approximate"
            form = find_closed_form(
                self.estimator, self.data, self.targets, plan, self._responses(), approximate
            )
        if form is None or not plan[0].is_leave_one_out:
            check_budget(n_fits)
        if form is not None:
            route, solve = form
            # The refit comes first: it checks the data and the parameters, and then the algebra.
            model = self._refit() if model is None else model
            if (solved := solve(model)) is not None:
                if self.workers.verbose:
                    with progress_bar(n_fits, "fit") as bar:
                        bar.update(n_fits)
                asked = self._responses()
                found: list[Responses | str] = [
                    {name: each[name] for name in asked} for each in solved
                ]
                return Outcome(found, model, route)
            check_budget(n_fits)

        may_show_more = self.responder.wanted and self.targets.is_classification
        if not (self.workers.verbose or may_show_more) and is_ordinary(
            self.estimator, self.data, plan, self._responses()
        ):
            classes, n_jobs = self.targets.classes, self.workers.n_jobs
            found = [predict_ordinary(self.estimator, self.data, plan[0], classes, n_jobs)]
            route = "cross_val_predict"
        else:
            found = predict_in_loop(
                self.estimator, self.data, plan, optional, self.responder, self.workers
            )
            route = "loop"
        return Outcome(found, model, route)

    def _responses(self) -> list[Response]:
        """Return the needed responses, and the wanted ones that the unfitted model has."""
        found = list(self.responder.needed)
        for response in self.responder.wanted:
            try:
                choose_method(self.estimator, response, self.targets.classes)
            except ValueError:
                continue
            found.append(response)
        return list(dict.fromkeys(found))

    def _refit(self) -> Any:
        model = clone(self.estimator)
        try:
            model.fit(self.data.X, self.data.y, **self.data.fit_params)
        except Exception as error:
            error.add_note("This was raised in the fit on all rows, not only those of one fold.")
            raise
        return model
