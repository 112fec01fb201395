"""Doubts that can be read from the model and the splits, before any fit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sklearn.frozen import FrozenEstimator

from .._core.diagnostic import Diagnostic
from .._core.splits import Splits
from .._core.targets import Targets
from .._core.training import TrainingRows
from .._engine.data import Data
from .._engine.models import parts_of
from .from_params import leaking_params, unrouted_params


def doubts_of_setup(
    estimator: Any,
    data: Data,
    targets: Targets,
    main: Sequence[Splits],
    methods: Sequence[str] = (),
) -> list[Diagnostic]:
    """Return every doubt that needs no fit. The wrapper and the searches both ask here.

    `methods` are those that will be asked for predictions, if they are known.
    """
    return [
        *frozen_parts(estimator),
        *leaking_params(data),
        *unrouted_params(estimator, data, methods),
        *_unseen_classes(targets, main),
    ]


def _unseen_classes(targets: Targets, main: Sequence[Splits]) -> list[Diagnostic]:
    """Return a note if some fold's model has not seen a class."""
    if targets.classes is None:
        return []
    training = TrainingRows(replace(targets, weights=None), main)
    unseen = targets.classes[(training.totals(by_class=True) == 0).any(axis=0)].tolist()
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
    """Return a note if a predictor inside the model is not refitted in each fold."""
    parts = parts_of(estimator)
    count = sum(isinstance(part, FrozenEstimator) and hasattr(part, "predict") for part in parts)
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
