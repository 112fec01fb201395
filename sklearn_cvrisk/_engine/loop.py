"""Real fits: through cross_val_predict where that is right, and otherwise a joblib loop."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import cross_val_predict
from sklearn.utils.parallel import delayed

from .._core.columns import as_array, is_packed, packed
from .._core.splits import Splits
from .._core.types import Array, Response, Responses
from .._core.workers import Workers, watching_workers
from .data import Data, take
from .responses import Responder, gather

# cross_val_predict lists the training rows of all splits at once.
_MODEST_FOLDS = 20


def is_ordinary(
    estimator: Any, data: Data, plan: Sequence[Splits], responses: Sequence[Response]
) -> bool:
    """Return whether cross_val_predict gives these predictions, and at no extra cost.

    It would route fit parameters a second time, and send them, or a list of rows,
    to a cluster again for every fit.
    """
    return (
        len(plan) == 1
        and plan[0].role == "main"
        and plan[0].is_partition
        and len(plan[0]) <= _MODEST_FOLDS
        and list(responses) == ["predict"]
        and hasattr(estimator, "predict")
        and not (data.fit_params or data.predict_params or data.is_pairwise)
        and hasattr(data.X, "shape")
    )


def predict_ordinary(
    estimator: Any, data: Data, splits: Splits, classes: Array | None, n_jobs: int | None
) -> Responses:
    """Return the predictions of one partition, from cross_val_predict."""
    # It keeps every split's rows, so narrow integers pay for all that is kept here.
    narrow = np.min_scalar_type(-splits.blocks.shape[1])
    cv = (tuple(rows.astype(narrow) for rows in split.indices()) for split in splits.each())
    with (
        _naming_absent_classes(data, splits, classes),
        _noting("in the fit or the prediction of a cross-validation fold"),
        watching_workers(),
    ):
        # Under metadata routing, scikit-learn 1.6.0 fails if params is None.
        predictions = cross_val_predict(estimator, data.X, data.y, cv=cv, n_jobs=n_jobs, params={})
    return {"predict": as_array(predictions, "The prediction")[splits.layout.rows]}


def predict_in_loop(
    estimator: Any,
    data: Data,
    plan: Sequence[Splits],
    optional: Sequence[Splits],
    responder: Responder,
    workers: Workers,
) -> list[Responses | str]:
    """Return the responses of every family of splits, from one parallel dispatch.

    An optional family whose fit or prediction fails has the error's text instead.
    """
    singles = ((split, splits in optional) for splits in plan for split in splits.each())
    tasks = (
        delayed(_try_to_predict if may_fail else _fit_and_predict)(
            clone(estimator), data, split, number, responder
        )
        for number, (split, may_fail) in enumerate(singles)
    )
    outputs = iter(workers.run(tasks, sum(map(len, plan)), "fit"))
    gathered: list[Responses | str] = []
    for splits in plan:
        parts = [next(outputs) for _ in range(len(splits))]
        errors = [part for part in parts if isinstance(part, str)]
        try:
            gathered.append(errors[0] if errors else _joined(parts, splits, responder))
        except ValueError as error:
            if splits not in optional:
                raise
            gathered.append(_brief(error))
    return gathered


def _joined(parts: list[Responses], splits: Splits, responder: Responder) -> Responses:
    classes = responder.classes
    if splits.role != "main" and classes is not None:
        coded = [
            part for part in parts if "predict" in part and is_packed(part["predict"], classes)
        ]
        if len(coded) < len(parts):  # some model predicted a label that is no class
            for part in coded:
                part["predict"] = classes[part["predict"]]
    return gather(parts, responder.needed)


def _brief(error: Exception) -> str:
    return textwrap.shorten(f"{type(error).__name__}: {error}", 120, placeholder="...")


def _try_to_predict(*arguments: Any) -> Responses | str:
    try:
        return _fit_and_predict(*arguments)
    except Exception as error:
        return _brief(error)


def _fit_and_predict(
    model: Any, data: Data, split: Splits, number: int, responder: Responder
) -> Responses:
    train, test = split.indices()
    where = f"cross-validation fold {number} ({split.role} splits, {len(train):,} training rows)"
    with _naming_absent_classes(data, split, responder.classes), _noting(f"in the fit of {where}"):
        model.fit(data.features(train, train), take(data.y, train), **data.params(train))
    with _noting(f"in the prediction of {where}"):
        params = {method: data.params(test, method) for method in data.predict_params}
        found = responder(model, lambda: data.features(test, train), params)
        if any(len(found[response]) != len(test) for response in responder.needed):
            raise ValueError(f"The model did not give one prediction for each of {len(test)} rows.")
    if split.role != "main" and "predict" in found:
        found["predict"] = packed(found["predict"], responder.classes)
    return {name: values for name, values in found.items() if values.shape[:1] == test.shape}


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
