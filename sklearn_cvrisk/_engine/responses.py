"""Get a response from a fitted model, in the shape that losses expect."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core.columns import as_array, find_labels
from .._core.types import Array, Response
from .models import final_step


def choose_method(estimator: Any, response: Response, classes: Array | None) -> str:
    """Return the name of the method that gives a response, or say why there is none."""
    methods: tuple[str, ...] = (response,)
    if response == "score":
        # The same preferences as scikit-learn's roc_auc and roc_auc_ovr scorers.
        methods = ("predict_proba", "decision_function")
        if classes is not None and len(classes) == 2:
            methods = methods[::-1]
        elif getattr(final_step(estimator)[1], "decision_function_shape", None) == "ovo":
            methods = methods[:1]
    for method in methods:
        if hasattr(estimator, method):
            return method
    remedy = (
        ""
        if response == "predict"
        else " Wrap it in CalibratedClassifierCV, or choose another loss."
    )
    raise ValueError(
        f"The loss or a metric needs {' or '.join(methods)}, which "
        f"{type(final_step(estimator)[1]).__name__} does not have.{remedy}"
    )


def check_methods(estimator: Any, responses: Iterable[Response], classes: Array | None) -> None:
    """Refuse, before any fit, a model that can't give what the losses need."""
    model = final_step(estimator)[1]
    if hasattr(type(model), "predict") and not hasattr(model, "predict"):
        return  # it shows its methods only once it is fitted, as a stack does
    for response in responses:
        choose_method(estimator, response, classes)


def respond(model: Any, X: Any, response: Response, classes: Array | None) -> Array:
    """Return a fitted model's response for some rows."""
    method = choose_method(model, response, classes)
    return align(getattr(model, method)(X), model, method, response, classes)


def align(output: Any, model: Any, method: str, response: Response, classes: Array | None) -> Array:
    """Give columns the order of all the classes, even if a fold's model lacks some."""
    if method == "predict":
        return as_array(output, "The prediction")
    if classes is None:
        if not isinstance(output, list):
            return np.asarray(output)
        pairs = zip(output, model.classes_, strict=True)
        return np.column_stack([columns @ (labels == 1) for columns, labels in pairs])
    known = as_array(model.classes_, "classes_")
    places = find_labels(known, classes)
    if (places == len(classes)).any():
        raise ValueError(
            f"The model's classes_ {known.tolist()} are not among y's {classes.tolist()}."
        )
    if method == "decision_function":
        output = as_array(output, method)
        if len(known) < len(classes):
            raise ValueError("A fold's model has not seen every class, so it can't rank them all.")
        if output.ndim == 1:
            return np.asarray(output if places[1] else -output)
    aligned = np.zeros((len(output), len(classes)))
    aligned[:, places] = output
    return aligned[:, 1].copy() if response == "score" and len(classes) == 2 else aligned
