"""Checks of the model and the splits, before any fit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_outlier_detector
from sklearn.frozen import FrozenEstimator

from .._core.diagnostic import Diagnostic
from .._core.splits import Splits, training_share
from .._core.targets import Targets
from .._core.training import TrainingRows
from .._core.types import Array
from .._engine.data import Data
from .._engine.models import parts_of
from .from_params import check_offsets, leaking_params
from .leakage import declares_y, leaves

# Of the tested rows: a rare class that fills a small fold only costs those rows.
_MOST_UNTRAINED = 0.05


def doubts_of_setup(
    estimator: Any,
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
    return [
        *frozen_parts(estimator),
        *leaking_params(estimator, data),
        *_unseen_classes(targets, main),
    ]


def check_inner_splits(estimator: Any, n_trained: float = np.inf) -> None:
    """Refuse a part of the model whose own `cv` can't serve a fold of so many training rows."""
    parts = parts_of(estimator)
    frozen = [
        each for part in parts if isinstance(part, FrozenEstimator) for each in parts_of(part)
    ]
    for part in parts:
        cv = None if any(part is each for each in frozen) else getattr(part, "cv", None)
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
            f"The inner cv of {type(part).__name__} is a {kind}, made for all the rows, but each "
            "fold's model is fitted on only some of them. Give it a number of folds or a splitter, "
            "such as cv=KFold(5), or cv=GroupKFold(5) with groups=."
        )


def _rows_needed(rows: Any) -> int:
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
    limit = _MOST_UNTRAINED if targets.groups is None else 0.5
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


def frozen_parts(estimator: Any) -> list[Diagnostic]:
    """Return a warning if a part that learned from some y is not refitted in each fold."""
    count = sum(
        hasattr(part, "predict") or any(map(declares_y, leaves(part.estimator)))
        for part in parts_of(estimator)
        if isinstance(part, FrozenEstimator)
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
