"""A fitted model's responses as losses expect them: for new rows, or a forest's out of bag."""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn import ensemble
from sklearn.base import BaseEstimator, is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from .._data.columns import as_array, find_labels, ranking_score
from .._data.predictions import TreeSets
from .._data.targets import Targets
from .._support.types import Array, Floats, Response, Responses, Rows
from .._support.upstream import input_of_trees, is_multinomial, predicts_survival_time
from .models import final_step, innermost, is_search

# Beyond this many classes, a table of rows by classes outweighs all else in a result.
MANY_CLASSES = 20

_BAGGING = (ensemble.BaggingClassifier, ensemble.BaggingRegressor)
_FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)


def responses_to_store(estimator: BaseEstimator, classes: Array | None) -> tuple[Response, ...]:
    """Return the responses that later questions may need, each table only once."""
    if classes is None or len(classes) <= 2:
        return "predict", "predict_proba", "score", "decision_function"
    if len(classes) > MANY_CLASSES and hasattr(estimator, "predict_proba"):
        return "predict", "predict_proba"
    return "predict", "predict_proba", "decision_function"


@dataclass(frozen=True)
class Responder:
    """Asks a model for the `needed` responses, and for those of `wanted` that it can give."""

    needed: Sequence[Response]
    classes: Array | None
    positive: int | None
    wanted: Sequence[Response] = ()

    def __call__(
        self,
        model: BaseEstimator,
        rows: Callable[[], Rows | None],
        params: Mapping[str, Mapping[str, object]] | None = None,
        through: object = None,
    ) -> Responses:
        """Return the responses, calling each method once, with its own `params`.

        `rows` gives the features anew for each call, since a model may change them in place.
        The calls go `through` another object, if one is given.
        """
        outputs: dict[str, Any] = {}
        found: Responses = {}
        if self.wanted and not params and through is None and _gives_log_odds(model):
            odds = model.decision_function(rows())
            outputs = {
                "decision_function": odds,
                "predict": model.classes_[(odds > 0).astype(np.intp)],
                "predict_proba": np.column_stack([1 - expit(odds), expit(odds)]),
            }
        for response in dict.fromkeys([*self.needed, *self.wanted]):
            try:
                method = choose_method(model, response, self.classes)
                if params and method not in params and response not in self.needed:
                    continue  # without the others' metadata, it would be another model's answer
                if method not in outputs:
                    outputs[method] = getattr(model if through is None else through, method)(
                        rows(), **(params or {}).get(method, {})
                    )
                found[response] = self.align(outputs[method], model, method, response)
            except Exception:
                if response in self.needed:
                    raise
        return found

    def for_role(self, role: str) -> "Responder":
        """Return the responder for a role. A widening's keeps no large table unasked."""
        if role == "main" or self.classes is None or len(self.classes) <= MANY_CLASSES:
            return self
        return replace(self, wanted=[each for each in self.wanted if each == "predict"])

    def align(self, output: Any, model: BaseEstimator, method: str, response: Response) -> Array:
        """Give columns the order of all the classes, even if a fold's model lacks some."""
        classes = self.classes
        if response == "risk_score" and predicts_survival_time(innermost(model)):
            return -as_array(output, "The prediction")
        if method == "predict":
            return as_array(output, "The prediction")
        if classes is None:
            if not isinstance(output, list):
                return np.asarray(output)
            pairs = zip(output, model.classes_, strict=True)
            return np.column_stack([columns @ (labels == 1) for columns, labels in pairs])
        # An outlier detector has no classes_, and its score rises with the second of -1 and 1.
        known = as_array(getattr(model, "classes_", classes), "classes_")
        places = find_labels(known, classes)
        if (places == len(classes)).any():
            raise ValueError(
                f"The model's classes_ {known.tolist()} are not among y's {classes.tolist()}."
            )
        if method == "decision_function":
            output = as_array(output, method)
            if len(known) < len(classes):
                raise ValueError(
                    "A fold's model has not seen every class, so it can't rank them all."
                )
            if output.ndim == 1:
                return np.asarray(output if places[1] else -output)
        is_whole = np.array_equal(places, np.arange(len(classes))) and len(classes) > MANY_CLASSES
        if is_whole and isinstance(output, np.ndarray) and output.dtype.kind == "f":
            return output  # a copy would be one more large table
        # Single precision is kept, since the log loss clips at each type's own epsilon.
        is_single = getattr(output, "dtype", None) == np.float32
        aligned = np.zeros((len(output), len(classes)), np.float32 if is_single else float)
        aligned[:, places] = output
        return aligned if response == "predict_proba" else ranking_score(aligned, self.positive)


def _gives_log_odds(model: BaseEstimator) -> bool:
    """Return whether a model's labels and probabilities follow from one slow decision function."""
    last = final_step(model)[1]
    is_known = type(last) in (HistGradientBoostingClassifier, LogisticRegression)
    return is_known and len(last.classes_) == 2 and not is_multinomial(last)


def choose_method(estimator: BaseEstimator, response: Response, classes: Array | None) -> str:
    """Return the name of the method that gives a response, or say why there is none."""
    methods: tuple[str, ...] = ("predict" if response == "risk_score" else response,)
    is_binary = classes is not None and len(classes) == 2
    if response == "score":
        # The same preferences as scikit-learn's roc_auc and roc_auc_ovr scorers.
        methods = ("predict_proba", "decision_function")
        if is_binary:
            methods = ("decision_function", "predict_proba")
    model = final_step(estimator)[1]
    for method in methods:
        if not hasattr(estimator, method):
            continue
        if method == "decision_function" and not is_binary and _scores_pairs(estimator):
            raise ValueError(
                'With decision_function_shape="ovo", the columns are pairs of classes, and the '
                'loss or a metric needs one for each class. Use "ovr", or give it predict_proba.'
            )
        return method
    remedy = (
        ""
        if methods == ("predict",)
        else " Wrap it in CalibratedClassifierCV, or choose another loss."
    )
    raise ValueError(
        f"The loss or a metric needs {' or '.join(methods)}, which "
        f"{type(model).__name__} does not have.{remedy}"
    )


def _scores_pairs(estimator: BaseEstimator) -> bool:
    return getattr(innermost(estimator), "decision_function_shape", None) == "ovo"


def check_methods(
    estimator: BaseEstimator, responses: Iterable[Response], classes: Array | None
) -> None:
    """Refuse, before any fit, a model that can't give what the losses need."""
    model = final_step(estimator)[1]
    if hasattr(type(model), "predict") and not hasattr(model, "predict"):
        return  # it shows its methods only once it is fitted, as a stack does
    if is_search(model):
        return  # its candidates may have methods that its estimator lacks
    for response in responses:
        choose_method(estimator, response, classes)


def offered_responses(estimator: BaseEstimator) -> list[Response]:
    """Return the responses that a model has a method for, as far as it shows before a fit."""
    every: list[Response] = ["predict", "predict_proba", "decision_function"]
    found = [response for response in every if hasattr(estimator, response)]
    # A search's candidates may have probabilities that its estimator lacks.
    if is_search(final_step(estimator)[1]):
        found.append("predict_proba")
    return found if "predict" in found else every


def methods_for(
    estimator: BaseEstimator, responses: Iterable[Response], classes: Array | None
) -> list[str]:
    """Return the methods that will give some responses, as far as they show before a fit."""
    found = []
    for response in responses:
        with contextlib.suppress(ValueError):
            found.append(choose_method(estimator, response, classes))
    return found


def gather(by_split: Sequence[Responses], needed: Sequence[Response] = ()) -> Responses:
    """Join the responses of several splits: those `needed`, and those that all have alike."""
    found: Responses = {}
    for name in by_split[0]:
        pieces = [one[name] for one in by_split if name in one]
        is_alike = len(pieces) == len(by_split) and len({each.shape[1:] for each in pieces}) == 1
        if is_alike or name in needed:
            found[name] = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
    return found


def is_out_of_bag(cv: object) -> bool:
    """Return whether cv asks for the out-of-bag rows."""
    return isinstance(cv, str) and cv == "oob"


def why_no_bags(estimator: BaseEstimator, targets: Targets) -> str | None:
    """Return why the out-of-bag rows of a model's last step can't stand in for folds."""
    model = final_step(estimator)[1]
    if type(model) not in (*_FORESTS, *_BAGGING):  # a subclass may draw its rows otherwise
        return f"{type(model).__name__} is not one of scikit-learn's forests or bagging models"
    if not model.bootstrap:
        return "the model has bootstrap=False"
    if targets.time is not None:
        return "its trees would train on later rows, and time was given"
    if targets.groups is not None and targets.groups.max() + 1 < len(targets):
        return "its trees draw single rows, and would train on a tested row's own group"
    if targets.is_classification and targets.classes is None:
        return "y has several outputs of classes"
    return None


def predict_out_of_bag(
    fitted: BaseEstimator, X: Any, targets: Targets
) -> tuple[Responses, TreeSets]:
    """Return each row's responses from all its out-of-bag trees, and from each half of them."""
    while isinstance(fitted, Pipeline):
        X, fitted = fitted[:-1].transform(X) if len(fitted) > 1 else X, fitted[-1]
    is_forest = isinstance(fitted, _FORESTS)
    if is_forest:
        X, options = input_of_trees(fitted, X), {"check_input": False}
    else:
        X, options = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False), {}
    n_rows = len(targets)
    shape = (len(fitted.classes_),) if is_classifier(fitted) else targets.y.shape[1:]
    sums, counts = np.zeros((2, n_rows, *shape)), np.zeros(n_rows, dtype=np.intp)
    for number, (tree, drawn) in enumerate(
        zip(fitted.estimators_, fitted.estimators_samples_, strict=True)
    ):
        if (rows := np.flatnonzero(np.bincount(drawn, minlength=n_rows) == 0)).size:
            seen = X[rows] if is_forest else X[rows][:, fitted.estimators_features_[number]]
            # A row's trees go to the two sets in turn.
            answers = _answers(tree, seen, shape, is_classifier(fitted), **options)
            sums[counts[rows] % 2, rows] += answers
            counts[rows] += 1
    if (n_lacking := np.count_nonzero(counts < 2)) > 0:
        raise ValueError(
            f'cv="oob" needs two trees that did not see a row, and {n_lacking:,} of the rows lack '
            "them. Use more trees, or cv=10. A row with a large sample_weight or class_weight is "
            "drawn for nearly every tree."
        )

    def responses(total: Floats, count: Array) -> Responses:
        return _responses(total / count.reshape(-1, *[1] * len(shape)), fitted, targets)

    return responses(sums.sum(axis=0), counts), TreeSets(
        halves=(responses(sums[0], (counts + 1) // 2), responses(sums[1], counts // 2)),
        lacking=1 - counts / len(fitted.estimators_),
    )


def _answers(
    tree: BaseEstimator,
    X: Array | sparse.csr_matrix,
    shape: tuple[int, ...],
    has_classes: bool,
    **options: bool,
) -> Floats:
    """Return what one tree adds to the mean. It knows the classes by their positions."""
    if not has_classes:
        return np.asarray(tree.predict(X, **options)).reshape(-1, *shape)
    chances = np.zeros((X.shape[0], *shape))
    if hasattr(tree, "predict_proba"):
        chances[:, tree.classes_.astype(np.intp)] = tree.predict_proba(X, **options)
    else:
        chances[np.arange(len(chances)), tree.predict(X, **options)] = 1
    return chances


def _responses(means: Floats, fitted: BaseEstimator, targets: Targets) -> Responses:
    if targets.classes is None:
        return {"predict": means}
    chances = np.zeros((len(means), len(targets.classes)))
    chances[:, targets.classes.searchsorted(fitted.classes_)] = means
    return {
        "predict": targets.classes[chances.argmax(axis=1)],
        "predict_proba": chances,
        "score": ranking_score(chances, targets.positive),
    }
