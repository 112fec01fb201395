"""Real fits: through cross_val_predict where that is right, and otherwise a joblib loop."""

import textwrap
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import cross_val_predict
from sklearn.utils.parallel import delayed

from .._core.columns import as_array, is_packed, packed
from .._core.splits import Splits
from .._core.types import Array, Ints, Response, Responses
from .._core.workers import Workers, watching_workers
from .data import Data, take
from .responses import Responder, gather

# cross_val_predict lists the training rows of all splits at once.
_MODEST_FOLDS = 20


@dataclass(frozen=True, kw_only=True, eq=False)
class Fits:
    """What one fit gave, or the fits of a family of splits, in order.

    `responses` are for the test rows, in the order of the splits' layout. The lists have an
    entry for each split, if that was asked for. Fits that may fail have only a `failure` then.
    """

    responses: Responses = field(default_factory=dict)
    fit_times: list[float] = field(default_factory=list)
    score_times: list[float] = field(default_factory=list)
    models: list[Any] = field(default_factory=list)
    training_responses: list[Responses] = field(default_factory=list)
    failure: str | None = None

    @classmethod
    def failed(cls, error: Exception) -> "Fits":
        """Return the record of fits that raised an error."""
        text = f"{type(error).__name__}: {error}"
        return cls(failure=textwrap.shorten(text, 120, placeholder="..."))


@dataclass(frozen=True, kw_only=True)
class Details:
    """What to keep of each fit, beside its responses."""

    times: bool = False
    models: bool = False
    training_responses: bool = False


@dataclass(frozen=True, eq=False)
class Job:
    """A model to fit on each of a family of splits."""

    estimator: Any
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
    # Each job's parts are let go as soon as they are joined.
    return [_joined([outputs.popleft() for _ in range(len(j.splits))], j, responder) for j in jobs]


def predict_again(fits: Fits, splits: Splits, data: Data, responder: Responder) -> Responses:
    """Return what the kept models of some fits say of their test rows in other data."""
    parts = [
        _respond(model, data, *split.indices(), responder)
        for model, split in zip(fits.models, splits.each(), strict=True)
    ]
    return gather(parts, responder.needed)


def _joined(parts: list[Fits], job: Job, responder: Responder) -> Fits:
    if failed := [part for part in parts if part.failure is not None]:
        return failed[0]
    classes, responses = responder.classes, [part.responses for part in parts]
    if job.splits.role != "main" and classes is not None:
        coded = [
            each for each in responses if "predict" in each and is_packed(each["predict"], classes)
        ]
        if len(coded) < len(parts):  # some model predicted a label that is no class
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
        fit_times=[each for part in parts for each in part.fit_times],
        score_times=[each for part in parts for each in part.score_times],
        models=[each for part in parts for each in part.models],
        training_responses=[each for part in parts for each in part.training_responses],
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
            model.fit(data.features(train, train), take(data.y, train), **data.params(train))
        fitted = time.perf_counter()
        with _noting(f"in the prediction of {where}"):
            found = _respond(model, data, train, test, responder.for_role(split.role))
    except Exception as error:
        if not job.may_fail:
            raise
        return Fits.failed(error)
    if split.role != "main" and "predict" in found:
        found["predict"] = packed(found["predict"], responder.classes)
    return Fits(
        responses=found,
        fit_times=[fitted - start],
        score_times=[time.perf_counter() - fitted],
        models=[model] if details.models else [],
        training_responses=[
            _respond(model, data, train, np.sort(train), replace(responder, wanted=()))
        ]
        if details.training_responses
        else [],
    )


def _respond(model: Any, data: Data, train: Ints, rows: Ints, responder: Responder) -> Responses:
    """Return a fitted model's responses for some rows."""
    params = {method: data.params(rows, method) for method in data.predict_params}
    found = responder(model, lambda: data.features(rows, train), params)
    if any(len(found[response]) != len(rows) for response in responder.needed):
        raise ValueError(f"The model did not give one prediction for each of {len(rows)} rows.")
    return {name: values for name, values in found.items() if values.shape[:1] == rows.shape}


@contextmanager
def _noting(where: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"This was raised {where}.")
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
                    f"A training set has no row of the classes {labels[:20]}, and some models "
                    "need every class. Collect more such rows, or merge rare classes."
                )
        raise
