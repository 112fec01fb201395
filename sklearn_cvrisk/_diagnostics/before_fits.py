"""What the model, its fit parameters and the splits show before any fit.

The thresholds are heuristics.
"""

import contextlib
import math
import sys
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, is_outlier_detector
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metadata_routing import get_routing_for_object

from .._data.columns import from_list
from .._data.features import evenly_spaced
from .._data.splits import Splits, training_share
from .._data.targets import Targets
from .._data.training import TrainingRows
from .._engine.data import PREDICTING, Data, count_rows, fitted_last, is_routing, take, takes
from .._engine.models import booster_library, estimators_in
from .._engine.splitting import count_rarest
from .._records.context import Diagnostic
from .._support.types import Array
from .leakage import declares_y, leaves
from .related_rows import check_sorted_folds

# Of the tested rows: a rare class that fills a small fold only costs those rows.
_MOST_UNTRAINED = 0.05
# The same with groups, where one with a class of its own is ordinary.
_MOST_UNTRAINED_WITH_GROUPS = 0.5

# LightGBM's and CatBoost's offsets, which their predictions leave out and can't be given.
_OFFSETS = ("init_score", "baseline")
# What LightGBM and CatBoost, and XGBoost, call a fitted model that a fit goes on from.
_STARTING_MODELS = ("init_model", "xgb_model")
# The trees whose leaves tell the rows of a CatBoost Pool apart, and the rows that they grow on.
_PROBE_TREES, _PROBE_ROWS = 30, 1000
# A table is drawn from our rows if the share of its rows that are among them exceeds chance by
# this much, and by so many standard errors.
_LEAST_EXCESS, _LEAST_Z = 0.1, 4
# A single column whose values recur by chance more often than this is taken for labels.
_LABEL_CHANCE = 0.5
# Under these names, and their like, XGBoost, LightGBM, CatBoost and scikit-learn stop early.
_STOPPING = (
    "early_stopping",
    "n_iter_no_change",
    "od_type",
    "od_wait",
    "od_pval",
    "use_best_model",
)


def diagnose_setup(
    estimator: BaseEstimator,
    data: Data,
    targets: Targets,
    main: Sequence[Splits],
    methods: Sequence[str] = (),
) -> list[Diagnostic]:
    """Refuse a setup that would give a wrong number, and return the warnings that need no fit.

    `methods` are those that will be asked for predictions, if they are known.
    """
    check_inner_splits(estimator, int((training_share(main) or 1) * len(targets)))
    check_offsets(estimator, data, methods)
    if not is_outlier_detector(estimator):
        check_classes_trained(targets, main)
        check_sorted_folds(targets, main)
    return [
        *(frozen_estimators(estimator) or _starting_models(data)),
        *leaking_params(estimator, data),
        *_unseen_classes(targets, main),
    ]


def check_inner_splits(estimator: BaseEstimator, n_trained: float = np.inf) -> None:
    """Refuse a sub-estimator whose own `cv` can't serve a fold of so many training rows."""
    estimators = estimators_in(estimator)
    frozen = [
        each
        for inner in estimators
        if isinstance(inner, FrozenEstimator)
        for each in estimators_in(inner)
    ]
    for inner in estimators:
        cv = None if any(inner is each for each in frozen) else getattr(inner, "cv", None)
        if isinstance(cv, Sequence) and not isinstance(cv, str):
            n_rows = max((_rows_needed(rows) for pair in cv for rows in pair), default=0)
            if n_rows <= n_trained:
                continue
            kind = "list of splits"
        elif len(getattr(cv, "test_fold", ())) > n_trained:
            kind = type(cv).__name__
        elif isinstance(cv, Iterator):
            kind = "generator"
        else:
            continue
        raise ValueError(
            f"The inner cv of {type(inner).__name__} is a {kind}, made for all the rows, but each "
            "fold's model is fitted on only some of them. Give it a number of folds or a splitter, "
            "such as cv=KFold(5), or cv=GroupKFold(5) with groups=."
        )


def _rows_needed(rows: ArrayLike) -> int:
    rows = np.asarray(rows)
    return len(rows) if rows.dtype == bool else int(rows.max(initial=-1)) + 1


def check_classes_trained(targets: Targets, main: Sequence[Splits]) -> None:
    """Refuse folds that test only classes which they never train on, as sorted rows give."""
    if targets.classes is None or targets.codes is None or targets.is_clustered or not main:
        return
    is_trained = _trained_classes(targets, main)
    if is_trained.all():
        return
    sizes, learnable, start = [], [], 0
    for splits in main:
        folds, codes = np.asarray(splits.layout.folds, np.intp), targets.codes[splits.layout.rows]
        sizes.append(np.bincount(folds))
        learnable.append(np.bincount(folds, is_trained[start + folds, codes]))
        start += splits.layout.n_folds
    n_tested = np.concatenate(sizes)
    # One row, or one group, with a class of its own shows how often new classes turn up.
    is_lost = (np.concatenate(learnable) == 0) & (n_tested > 1)
    limit = _MOST_UNTRAINED if targets.groups is None else _MOST_UNTRAINED_WITH_GROUPS
    if n_tested[is_lost].sum() > limit * n_tested.sum():
        unseen = targets.classes[~is_trained[is_lost.argmax()]].tolist()
        remedy = (
            "The rows are probably sorted by class: use a number of folds as cv, which shuffles "
            "and stratifies, or StratifiedKFold."
            if targets.groups is None
            else "Each class must be in several groups: check that groups is not y itself."
        )
        raise ValueError(
            f"{is_lost.sum()} of the {len(is_lost)} folds test only classes that they never train "
            f"on, such as {unseen[:5]}, so no model could be right there. {remedy}"
        )


def _trained_classes(targets: Targets, main: Sequence[Splits]) -> Array:
    """Return whether each split trains on each class."""
    return TrainingRows(replace(targets, weights=None), main).totals(by_class=True) > 0


def _unseen_classes(targets: Targets, main: Sequence[Splits]) -> list[Diagnostic]:
    """Return a note if some fold's model has not seen a class."""
    if targets.classes is None:
        return []
    unseen = targets.classes[~_trained_classes(targets, main).all(axis=0)].tolist()
    if not unseen:
        return []
    return [
        Diagnostic(
            code="unseen_class",
            cause=f"Some folds' training rows lack a class ({unseen[:5]}). Those models can't "
            "predict it, and its probability is taken as 0.",
            remedy="Merge rare classes, or collect more rows of them.",
            numbers={"n_classes": len(unseen)},
        )
    ]


def frozen_estimators(estimator: BaseEstimator) -> list[Diagnostic]:
    """Return a warning if a step that learned from some y is not refitted in each fold."""
    count = sum(
        hasattr(inner, "predict") or any(map(declares_y, leaves(inner.estimator)))
        for inner in estimators_in(estimator)
        if isinstance(inner, FrozenEstimator)
    )
    if not count:
        return []
    return [
        Diagnostic(
            code="frozen_model",
            cause="A FrozenEstimator inside the model is not refitted in each fold. If it was "
            "trained on any of these rows, the risk is far too optimistic.",
            remedy="Use only rows that it has never seen, or unfreeze it.",
            numbers={"n_frozen": count},
        )
    ]


def _starting_models(data: Data) -> list[Diagnostic]:
    """Return a warning if a booster goes on from a model that was fitted before."""
    names = [
        key
        for key, value in data.fit_params.items()
        if key.rpartition("__")[2] in _STARTING_MODELS and value is not None
    ]
    if not names:
        return []
    return [
        Diagnostic(
            code="frozen_model",
            cause=f"Every fold starts from the model in {names[0]}, which is not refitted. If it "
            "was trained on any of these rows, the risk is far too optimistic.",
            remedy=f"Use only rows that it has never seen, or leave out {names[0]}.",
            numbers={"n_frozen": len(names)},
        )
    ]


def check_offsets(estimator: BaseEstimator, data: Data, methods: Sequence[str]) -> None:
    """Refuse a value for each row that reaches the fits, if the predictions need it and lack it."""
    model = fitted_last(estimator)[1]
    for key, value in data.fit_params.items():
        name = key.rpartition("__")[2]
        if name in ("sample_weight", "groups") or count_rows(value) != count_rows(data.X):
            continue
        taking = [method for method in PREDICTING if takes(model, method, name)]
        lacking = [
            method
            for method in methods or taking[:1]
            if method in taking
            and name not in data.predict_params.get(method, {})
            and not _is_declined(model, method, name)
        ]
        if lacking:
            remedy = (
                "A search can't pass it on: evaluate each candidate with cross_val_interval, and "
                "give the results to rank_models."
            )
            if is_routing():
                remedy = f"Call set_{lacking[0]}_request({name}=True) on the model. {remedy}"
        elif name in _OFFSETS and not taking:
            remedy = (
                f"{type(model).__name__} can't be given it there. Add it to out-of-fold "
                "predictions yourself, and pass those to out_of_fold_risk."
            )
        else:
            continue
        raise ValueError(
            f"{name} reaches the model's fits and not its predictions, so the risk would be that "
            f"of predictions made without it. {remedy}"
        )


def _is_declined(model: BaseEstimator, method: str, name: str) -> bool:
    """Return whether the user has said, through routing, that a method does without it."""
    asked = getattr(get_routing_for_object(model), method, None) if is_routing() else None
    return getattr(asked, "requests", {}).get(name) is False


def leaking_params(estimator: BaseEstimator, data: Data) -> list[Diagnostic]:
    """Refuse early stopping on an argument, such as `eval_set`, that holds these rows.

    Every fit gets it whole. If the model does not show what it does with it, return a warning.
    """
    whole = {
        name: value
        for name, value in data.fit_params.items()
        if _is_pool(value) or count_rows(value) != count_rows(data.X)
    }
    if not whole or (stops := _stops_early(estimator, data)) is False:
        return []
    for name, value in whole.items():
        if (
            name.endswith("eval_set")
            and _is_several_sets(value)
            and _stops_on_last(estimator, data)
        ):
            value = value[-1:]
        if not _holds_own_rows(value, data):
            continue
        cause = f"{name} holds rows of X or y, and every fold's model gets all of it."
        remedy = (
            "Give it rows that are not in X. Or leave it out, and wrap the booster in "
            "sklearn_cvrisk.EarlyStopping, which sets aside some of its own training rows."
        )
        if stops:
            raise ValueError(
                f"{cause} The model would choose where to stop early on its own test rows, and "
                f"that leak makes the risk too optimistic. {remedy}"
            )
        cause += " If the model learns from it or stops early on it, the risk is too optimistic."
        return [Diagnostic(code="leakage", cause=cause, remedy=remedy, numbers={"n_steps": 1})]
    return []


def _is_several_sets(value: object) -> TypeGuard[Sequence[object]]:
    """Return whether an `eval_set` lists sets. CatBoost also takes a lone one, as (X, y)."""
    return isinstance(value, list | tuple) and all(
        _is_pool(each) or (isinstance(each, list | tuple) and len(each) == 2) for each in value
    )


def _settings(estimator: BaseEstimator, data: Data) -> Iterator[tuple[str, object]]:
    """Yield the parameters of every sub-estimator and of the fit, and the values in any grid."""

    def pairs(params: Mapping[str, object]) -> Iterator[tuple[str, object]]:
        for key, value in params.items():
            for each in value if isinstance(value, list | tuple) else [value]:
                if isinstance(each, Mapping):
                    yield from pairs(each)
                else:
                    yield str(key).rpartition("__")[2], each

    for inner in estimators_in(estimator):
        yield from pairs(inner.get_params(deep=False))
    yield from pairs(data.fit_params)


def _stops_early(estimator: BaseEstimator, data: Data) -> bool | None:
    """Return whether the model chooses its size on an evaluation set; None if it doesn't show."""
    settings, library = list(_settings(estimator, data)), _library(estimator)
    switches = [value for name, value in settings if name.startswith(_STOPPING)]
    if any(switches) or any(map(_is_stopper, (v for name, v in settings if name == "callbacks"))):
        return True
    if library == "catboost":  # it keeps the best iteration unless it is told not to
        return not any(name == "use_best_model" for name, _ in settings)
    return False if switches or library in ("xgboost", "lightgbm") else None


def _is_stopper(callback: object) -> bool:
    return "earlystop" in type(callback).__name__.lower().replace("_", "")


def _stops_on_last(estimator: BaseEstimator, data: Data) -> bool:
    """Return whether all evaluation sets but the last only monitor."""
    is_named = any(
        getattr(value, "data", None) is not None
        for _, value in _settings(estimator, data)
        if _is_stopper(value)
    )
    return _library(estimator) in ("xgboost", "catboost") and not is_named


def _library(estimator: BaseEstimator) -> str | None:
    return booster_library(fitted_last(estimator)[1])


def _holds_own_rows(value: object, data: Data) -> bool:
    for table in _tables(value):
        with contextlib.suppress(Exception):  # a guess about others' objects must not break a fit
            if not _is_pool(table):
                is_ours = _is_drawn_from(table, data.X) or _is_drawn_from(table, data.y)
            else:
                is_ours = _is_drawn_from(table.get_label(), data.y) or _is_drawn_from(
                    *_readable(table, data.X)
                )
            if is_ours:
                return True
    return False


def _readable(pool: Any, X: Any) -> tuple[Any, Any]:
    """Return a CatBoost Pool's rows and ours, in a form in which they can be compared.

    A Pool gives its rows back only if all are numbers. Otherwise each row is known by the leaves
    that it reaches in a few trees, which are grown on noise.
    """
    kinds = {
        "cat_features": pool.get_cat_feature_indices(),
        "text_features": pool.get_text_feature_indices(),
        "embedding_features": pool.get_embedding_feature_indices(),
    }
    if not any(kinds.values()):
        return pool.get_features(), X
    catboost = sys.modules["catboost"]
    rows = evenly_spaced(count_rows(X) or 0, _PROBE_ROWS)
    noise = np.random.default_rng(0).standard_normal(len(rows))
    probe = catboost.CatBoostRegressor(
        _PROBE_TREES, thread_count=1, verbose=0, allow_writing_files=False, **kinds
    ).fit(take(X, rows), noise)
    return probe.calc_leaf_indexes(pool), probe.calc_leaf_indexes(catboost.Pool(X, **kinds))


def _is_pool(table: object) -> bool:
    return hasattr(table, "get_features") and hasattr(table, "get_label")


def _tables(value: object, depth: int = 0) -> Iterator[Any]:
    """Yield the arrays and frames in a value such as [(X, y)]."""
    if getattr(value, "shape", ()):
        yield value
    elif isinstance(value, list | tuple | Mapping) and depth < 2:
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _tables(each, depth + 1)
    elif isinstance(value, list):
        yield from_list(value)


def _is_drawn_from(table: Any, own: Any) -> bool:
    """Return whether more of a table's rows are among our own than chance explains."""
    if table is own:
        return True
    own = own if hasattr(own, "shape") else from_list(own)
    if table.shape[1:] != own.shape[1:]:
        return False
    theirs, ours = _rows(table), _rows(own)
    if len(own.shape) > 1 and theirs == ours:
        return True
    counts = Counter(ours)
    # Good (1953): a new row is unseen about as often as one of our own is unique.
    chance = 1 - sum(count == 1 for count in counts.values()) / len(ours)
    if len(own.shape) == 1 and chance > _LABEL_CHANCE:
        return False  # labels are shared all the more if their shares differ
    shared = sum(row in counts for row in theirs) / len(theirs)
    standard_error = math.sqrt(chance * (1 - chance) * (1 / len(theirs) + 2 / len(ours)))
    return shared - chance > max(_LEAST_EXCESS, _LEAST_Z * standard_error)


def _rows(table: Any) -> list[Hashable]:
    if sparse.issparse(table):
        rows = table.tolil()
        return [(*at, *values) for at, values in zip(rows.rows, rows.data, strict=True)]
    array = np.asarray(table).reshape(table.shape[0], -1)
    if array.dtype.kind in "biuf":
        # In single precision, which is how a CatBoost Pool stores its rows.
        return [hash(row.tobytes()) for row in array.astype(np.float32)]
    return [hash(repr(row.tolist())) for row in array]


def fewer_folds(asked: int, targets: Targets, n_folds: int) -> list[Diagnostic]:
    """Return a note if an integer cv gave fewer folds than asked, or unstratified ones."""
    units = "rows" if targets.groups is None else "groups"
    rarest = count_rarest(targets)
    remedy = f"Collect more data, or pass cv={min(n_folds, rarest)}."
    if targets.time is not None:
        rarest = int(targets.time.max()) + 1
        reason, remedy = f"time has only {rarest} stamps", f"Pass cv={n_folds}."
    elif rarest == count_rarest(targets.without_classes()):
        reason = f"there are only {rarest} {units}"
    else:
        reason = f"the rarest class is in only {rarest} of the {units}"
        other = f"pass cv={min(n_folds, rarest)}" if rarest > 1 else "drop that class"
        remedy = f"Collect more data, merge rare classes, or {other}."
    if n_folds < asked:
        code, outcome = "fewer_folds", f"{n_folds} folds were used, not {asked}"
    elif rarest < n_folds:
        code, outcome = "not_stratified", "the folds can't be fully stratified"
    else:
        return []
    numbers: dict[str, float] = {"asked": asked, "n_folds": n_folds, "smallest_count": rarest}
    cause = f"Because {reason}, {outcome}."
    return [Diagnostic(code=code, cause=cause, remedy=remedy, numbers=numbers)]
