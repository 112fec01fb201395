"""Fit a model on splits: by a closed form, through cross_val_predict, or in a joblib loop."""

import textwrap
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import cross_val_predict
from sklearn.utils.parallel import delayed

from .._data.columns import as_array, is_packed, packed
from .._data.splits import Splits
from .._data.targets import Targets
from .._support.checks import check_budget
from .._support.types import Array, Ints, Response, Responses
from .._support.workers import Workers, progress_bar, watching_workers
from .boosters import fit_model
from .closed_form import find_closed_form
from .data import Data, pointing_to_routing, take
from .responses import Responder, choose_method, gather

# cross_val_predict lists the training rows of all splits at once.
_MODEST_FOLDS = 20
# How the notes start that are added here to a model's errors.
_WHERE, _ABSENT = "This was raised", "A training set has no row"


@dataclass(frozen=True, kw_only=True, eq=False)
class Fits:
    """What one fit gave, or the fits of a family of splits, in order.

    `responses` are for the test rows, in the order of the splits' layout. The lists have an
    entry for each split, if that was asked for. Fits that may fail have only a `failure` then.
    Its text may quote the data, so it is only for errors that are raised. A result may hold
    no more than `failure_type`.
    """

    responses: Responses = field(default_factory=dict)
    fit_times: list[float] = field(default_factory=list)
    score_times: list[float] = field(default_factory=list)
    models: list[BaseEstimator] = field(default_factory=list)
    training_responses: list[Responses] = field(default_factory=list)
    failure: str | None = None
    failure_type: str | None = None

    @classmethod
    def failed(cls, error: Exception) -> "Fits":
        """Return the record of fits that raised an error."""
        kind = type(error).__name__
        text = textwrap.shorten(f"{kind}: {error}", 120, placeholder="...")
        return cls(failure=text, failure_type=kind)


@dataclass(frozen=True, kw_only=True)
class Details:
    """What to keep of each fit, beside its responses."""

    times: bool = False
    models: bool = False
    training_responses: bool = False


@dataclass(frozen=True, eq=False)
class Job:
    """A model to fit on each of a family of splits."""

    estimator: BaseEstimator
    splits: Splits
    may_fail: bool = False
    details: Details = field(default_factory=Details)


def is_ordinary(job: Job, data: Data, responses: Sequence[Response]) -> bool:
    """Return whether cross_val_predict gives all that is asked, and at no extra cost.

    It would route fit parameters a second time, and send them, or a list of rows,
    to a cluster again for every fit.
    """
    return (
        job.splits.is_partition
        and len(job.splits.blocks) == 1
        and len(job.splits) <= _MODEST_FOLDS
        and job.details == Details()
        and list(responses) == ["predict"]
        and hasattr(job.estimator, "predict")
        and not (data.fit_params or data.predict_params or data.is_pairwise)
        and hasattr(data.X, "shape")
    )


def predict_ordinary(job: Job, data: Data, classes: Array | None, n_jobs: int | None) -> Fits:
    """Return the predictions of one partition, from cross_val_predict."""
    splits = job.splits
    # It keeps every split's rows, so narrow integers pay for all that is kept here.
    narrow = np.min_scalar_type(-splits.blocks.shape[1])
    cv = (tuple(rows.astype(narrow) for rows in split.indices()) for split in splits.each())
    try:
        with (
            _naming_absent_classes(data, splits, classes),
            _noting(
                f"in the fit or the prediction of a cross-validation fold ({splits.role} splits)"
            ),
            watching_workers(),
        ):
            # Under metadata routing, scikit-learn 1.6.0 fails if params is None.
            found = cross_val_predict(
                job.estimator, data.X, data.y, cv=cv, n_jobs=n_jobs, params={}
            )
        labels = as_array(found, "The prediction")[splits.layout.rows]
    except (BrokenExecutor, CancelledError):
        raise  # the workers failed, and not the model
    except Exception as error:
        if not job.may_fail:
            raise
        return Fits.failed(error)
    return Fits(responses={"predict": labels if splits.role == "main" else packed(labels, classes)})


def predict_in_loop(
    jobs: Sequence[Job], data: Data, responder: Responder, workers: Workers
) -> list[Fits]:
    """Return the fits of every job, from one parallel dispatch."""
    tasks = (
        delayed(_fit_one)(
            replace(job, estimator=clone(job.estimator), splits=split), data, number, responder
        )
        for job in jobs
        for number, split in enumerate(job.splits.each())
    )
    outputs = deque(workers.run(tasks, sum(len(job.splits) for job in jobs), "fit"))
    # Each job's outputs are let go as soon as they are joined.
    return [_joined([outputs.popleft() for _ in range(len(j.splits))], j, responder) for j in jobs]


def predict_again(fits: Fits, splits: Splits, data: Data, responder: Responder) -> Responses:
    """Return what the kept models of some fits say of their test rows in other data."""
    by_split = [
        _respond(model, data, *split.indices(), responder)
        for model, split in zip(fits.models, splits.each(), strict=True)
    ]
    return gather(by_split, responder.needed)


def _joined(by_split: list[Fits], job: Job, responder: Responder) -> Fits:
    if failed := [one for one in by_split if one.failure is not None]:
        return failed[0]
    classes, responses = responder.classes, [one.responses for one in by_split]
    if job.splits.role != "main" and classes is not None:
        coded = [
            each for each in responses if "predict" in each and is_packed(each["predict"], classes)
        ]
        if len(coded) < len(by_split):  # some model predicted a label that is no class
            for each in coded:
                each["predict"] = classes[each["predict"]]
    try:
        joined = gather(responses, responder.needed)
    except ValueError as error:
        if not job.may_fail:
            raise
        return Fits.failed(error)
    return Fits(
        responses=joined,
        fit_times=[each for one in by_split for each in one.fit_times],
        score_times=[each for one in by_split for each in one.score_times],
        models=[each for one in by_split for each in one.models],
        training_responses=[each for one in by_split for each in one.training_responses],
    )


def _fit_one(job: Job, data: Data, number: int, responder: Responder) -> Fits:
    """Fit the model of a job that has one split."""
    model, split, details, start = job.estimator, job.splits, job.details, time.perf_counter()
    train, test = split.indices()
    where = f"cross-validation fold {number} ({split.role} splits, {len(train):,} training rows)"
    try:
        with (
            _naming_absent_classes(data, split, responder.classes),
            _noting(f"in the fit of {where}"),
        ):
            fit_model(model, data.features(train, train), take(data.y, train), data.params(train))
        fitted = time.perf_counter()
        with _noting(f"in the prediction of {where}"):
            found = _respond(model, data, train, test, responder.for_role(split.role))
    except Exception as error:
        if not job.may_fail:
            raise
        return Fits.failed(error)
    if split.role != "main" and "predict" in found:
        found["predict"] = packed(found["predict"], responder.classes)
    predicted = time.perf_counter()
    training_responses = []
    if details.training_responses:
        only_needed = replace(responder, wanted=())
        training_responses.append(_respond(model, data, train, np.sort(train), only_needed))
    return Fits(
        responses=found,
        fit_times=[fitted - start],
        score_times=[predicted - fitted],
        models=[model] if details.models else [],
        training_responses=training_responses,
    )


def _respond(
    model: BaseEstimator, data: Data, train: Ints, rows: Ints, responder: Responder
) -> Responses:
    """Return a fitted model's responses for some rows."""
    params = {method: data.params(rows, method) for method in data.predict_params}
    found = responder(model, lambda: data.features(rows, train), params)
    if any(len(found[response]) != len(rows) for response in responder.needed):
        raise ValueError(f"The model did not give one prediction for each of {len(rows)} rows.")
    return {name: values for name, values in found.items() if values.shape[:1] == rows.shape}


def own_notes(error: Exception) -> list[str]:
    """Return what was noted here of where a model's error arose, and none of another's notes."""
    return [note for note in getattr(error, "__notes__", []) if note.startswith((_WHERE, _ABSENT))]


@contextmanager
def _noting(where: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"{_WHERE} {where}.")
        raise


@contextmanager
def _naming_absent_classes(data: Data, splits: Splits, classes: Array | None) -> Iterator[None]:
    """Name a likely cause that models misreport: liblinear calls one class "multiclass"."""
    try:
        yield
    except ValueError as error:
        if classes is not None:
            y = as_array(data.y, "y")
            absent = (np.setdiff1d(classes, y[split.indices()[0]]) for split in splits.each())
            if labels := np.unique(np.concatenate(list(absent))).tolist():
                error.add_note(
                    f"{_ABSENT} of the classes {labels[:20]}, and some models "
                    "need every class. Collect more such rows, or merge rare classes."
                )
        raise


@dataclass(frozen=True)
class Outcome:
    """The fits of each job, the model fitted on all rows, and the route of the main splits."""

    fits: list[Fits]
    model: BaseEstimator | None
    route: str


@dataclass(frozen=True, kw_only=True)
class Engine:
    """Predicts the test rows of splits, by the cheapest route that `closed_form` allows."""

    estimator: BaseEstimator
    data: Data
    targets: Targets
    responder: Responder
    closed_form: bool | str
    workers: Workers
    # The order in which the fit on all rows gets them; None for the table's.
    refit_order: Ints | None = None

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
                model = self._refit()
        fits = [each for outcome in outcomes for each in outcome.fits]
        return Outcome(fits, model, outcomes[0].route)

    def _predict(self, jobs: Sequence[Job], model: BaseEstimator | None) -> Outcome:
        """Return the fits, and the refit if it is given or a closed form needs it."""
        families, asked = [job.splits for job in jobs], self._responses()
        n_fits, form, start = sum(map(len, families)), None, time.perf_counter()
        needs_models = any(job.details.models or job.details.training_responses for job in jobs)
        if self.closed_form and not self.data.predict_params and not needs_models:
            approximate = self.closed_form == "approximate"
            form = find_closed_form(
                self.estimator, self.data, self.targets, families, asked, approximate
            )
        if form is None or not families[0].is_leave_one_out:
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

    def _refit(self) -> BaseEstimator:
        model = clone(self.estimator)
        X, y, params = self.data.for_refit(self.refit_order)
        try:
            fit_model(model, X, y, params)
        except Exception as error:
            error.add_note(f"{_WHERE} in the fit on all rows, not only those of one fold.")
            raise
        return model
