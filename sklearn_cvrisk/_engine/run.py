"""The engine's one entry point."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from .._core.checks import check_budget
from .._core.targets import Targets
from .._core.types import Response
from .._core.workers import Workers, progress_bar
from .closed_form import find_closed_form
from .data import Data
from .hints import pointing_to_routing
from .loop import Fits, Job, is_ordinary, predict_in_loop, predict_ordinary
from .responses import Responder, choose_method


@dataclass(frozen=True)
class Outcome:
    """The fits of each job, the model fitted on all rows, and the route of the main splits."""

    fits: list[Fits]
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

    def run(self, jobs: Sequence[Job], *, refit: bool) -> Outcome:
        """Return the fits of every job. The main splits come first."""
        if not jobs:
            return Outcome([], self._refit(), "loop")
        batches = [jobs]
        if len(jobs) > 1 and jobs[0].splits.is_leave_one_out:
            # Leave-one-out has closed forms that other splits lack, and no limit on its size.
            check_budget(sum(len(job.splits) for job in jobs[1:]))
            batches = [jobs[:1], jobs[1:]]
        with pointing_to_routing(self.estimator, self.data):
            outcomes = [self._predict(batches[0], None)]
            outcomes += [self._predict(each, outcomes[0].model) for each in batches[1:]]
            model = outcomes[-1].model
            if refit and model is None:
                model = self._refit()  # last, since it may change the user's X and y in place
        fits = [each for outcome in outcomes for each in outcome.fits]
        return Outcome(fits, model, outcomes[0].route)

    def _predict(self, jobs: Sequence[Job], model: Any) -> Outcome:
        """Return the fits, and the refit if it is given or a closed form needs it."""
        plan, asked = [job.splits for job in jobs], self._responses()
        n_fits, form, start = sum(map(len, plan)), None, time.perf_counter()
        needs_models = any(job.details.models or job.details.training_responses for job in jobs)
        if self.closed_form and not self.data.predict_params and not needs_models:
            approximate = self.closed_form == "approximate"
            form = find_closed_form(
                self.estimator, self.data, self.targets, plan, asked, approximate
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
                share = (time.perf_counter() - start) / n_fits
                fits = [
                    Fits(
                        responses={name: each[name] for name in self._responses(job.splits.role)},
                        fit_times=[share] * len(job.splits) * job.details.times,
                        score_times=[0.0] * len(job.splits) * job.details.times,
                    )
                    for job, each in zip(jobs, solved, strict=True)
                ]
                return Outcome(fits, model, route)
            check_budget(n_fits)
        may_show_more = self.responder.wanted and self.targets.is_classification
        if not (self.workers.verbose or may_show_more) and all(
            is_ordinary(job, self.data, asked) for job in jobs
        ):
            classes, n_jobs = self.targets.classes, self.workers.n_jobs
            fits = [predict_ordinary(job, self.data, classes, n_jobs) for job in jobs]
            return Outcome(fits, model, "cross_val_predict")
        return Outcome(
            predict_in_loop(jobs, self.data, self.responder, self.workers), model, "loop"
        )

    def _responses(self, role: str = "main") -> list[Response]:
        """Return the needed responses, and the wanted ones that the unfitted model has."""
        found = list(self.responder.needed)
        for response in self.responder.for_role(role).wanted:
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
