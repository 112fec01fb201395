"""Real fits: through cross_val_predict where that is right, and otherwise a joblib loop."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from joblib.externals.loky.process_executor import TerminatedWorkerError
from sklearn.base import clone
from sklearn.model_selection import cross_val_predict
from sklearn.utils.parallel import Parallel, delayed

from .._core.checks import import_extra
from .._core.columns import as_array
from .._core.splits import Splits, compact
from .._core.types import Array, Response, Responses
from .data import Data, take
from .responses import respond

# cross_val_predict lists the training rows of all splits at once.
_MODEST_FOLDS = 20


def is_ordinary(data: Data, plan: Sequence[Splits], responses: Sequence[Response]) -> bool:
    """Return whether cross_val_predict gives these predictions, and at no extra cost.

    It would route fit parameters a second time, and send them, or a list of rows,
    to a cluster again for every fit.
    """
    return (
        len(plan) == 1
        and plan[0].is_partition
        and len(plan[0]) <= _MODEST_FOLDS
        and list(responses) == ["predict"]
        and not (data.fit_params or data.is_pairwise)
        and hasattr(data.X, "shape")
    )


def predict_ordinary(
    estimator: Any, data: Data, splits: Splits, classes: Array | None, n_jobs: int | None
) -> Responses:
    """Return the predictions of one partition, from cross_val_predict."""
    # It keeps every split's rows, so narrow integers pay for all that is kept here.
    cv = (tuple(map(compact, split.indices())) for split in splits.each())
    with (
        _naming_absent_classes(data, splits, classes),
        _noting("in the fit or the prediction of a cross-validation fold"),
        _watching_workers(),
    ):
        predictions = cross_val_predict(estimator, data.X, data.y, cv=cv, n_jobs=n_jobs)
    return {"predict": as_array(predictions, "The prediction")[splits.layout.rows]}


def predict_in_loop(
    estimator: Any,
    data: Data,
    plan: Sequence[Splits],
    responses: Sequence[Response],
    classes: Array | None,
    n_jobs: int | None,
    verbose: int,
) -> list[Responses]:
    """Return the predictions of every family of splits, from one parallel dispatch."""
    singles = (split for splits in plan for split in splits.each())
    tasks = (
        delayed(_fit_and_predict)(clone(estimator), data, split, number, responses, classes)
        for number, split in enumerate(singles)
    )
    outputs = iter(run_tasks(tasks, sum(map(len, plan)), "fit", n_jobs, verbose))
    gathered = []
    for splits in plan:
        parts = [next(outputs) for _ in range(len(splits))]
        gathered.append(
            {name: np.concatenate([part[name] for part in parts]) for name in responses}
        )
    return gathered


def run_tasks(
    tasks: Any, total: int, unit: str, n_jobs: int | None, verbose: int, done: int = 0
) -> list[Any]:
    """Run delayed tasks in parallel, with a progress bar if asked."""
    with _watching_workers():
        if not verbose:
            return list(Parallel(n_jobs=n_jobs)(tasks))
        with progress_bar(total, unit) as bar:
            bar.update(done)
            outputs = []
            for output in Parallel(n_jobs=n_jobs, return_as="generator")(tasks):
                outputs.append(output)
                bar.update()
            return outputs


def progress_bar(total: int, unit: str) -> Any:
    """Return a tqdm bar."""
    return import_extra("tqdm.auto", "progress", "verbose=1").tqdm(total=total, unit=unit)


def _fit_and_predict(
    model: Any,
    data: Data,
    split: Splits,
    number: int,
    responses: Sequence[Response],
    classes: Array | None,
) -> Responses:
    train, test = split.indices()
    where = f"cross-validation fold {number} ({split.role} splits, {len(train):,} training rows)"
    with _naming_absent_classes(data, split, classes), _noting(f"in the fit of {where}"):
        model.fit(data.features(train, train), take(data.y, train), **data.params(train))
    with _noting(f"in the prediction of {where}"):
        X = data.features(test, train)
        found = {response: respond(model, X, response, classes) for response in responses}
        if any(len(values) != len(test) for values in found.values()):
            raise ValueError(f"The model did not give one prediction for each of {len(test)} rows.")
    return found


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


@contextmanager
def _watching_workers() -> Iterator[None]:
    try:
        yield
    except TerminatedWorkerError as error:
        error.add_note("A worker died during the fits. If memory ran out, lower n_jobs.")
        raise
