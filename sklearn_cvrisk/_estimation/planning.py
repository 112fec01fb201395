"""A widening's extra splits: planned before the fits, and joined to the predictions after."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

from .._data.design import Design
from .._data.predictions import Predictions
from .._data.splits import Layout, Splits, training_share
from .._data.targets import Targets
from .._engine.fitting import Fits
from .._support.checks import check_budget
from .._support.strategies import copy_for, digest
from .._support.types import CV, Responses, Rows
from ..losses._metric import Metric
from ..widenings._base import Widening
from ..widenings._measured import Measured
from ..widenings._published import CorrectedT
from ..widenings._table import is_auto, plan_of
from .baseline import constant_responses
from .validity import check_splits


@dataclass(frozen=True)
class Plan:
    """The outcome of `Widening.plan`: its families of splits, each under a digest of its own.

    `empty` are the predictions on those and on the main splits, which lack only the responses.
    If "auto" could plan no splits, `fallback_reason` says why.
    """

    widening: Widening
    splits: dict[str, Splits]
    empty: Predictions
    fallback_reason: str | None = None

    @property
    def is_optional(self) -> bool:
        """Whether the widening can do without these fits."""
        return is_auto(self.widening)

    def complete(
        self, main: Responses, fitted: Mapping[str, Fits], *, is_saturated: bool
    ) -> Predictions:
        """Return the predictions, given the main splits' responses and each family's fits."""
        responses, reason = {"main": dict(main)}, self.fallback_reason
        for key, splits in self.splits.items():
            fits = fitted[key]
            if fits.failure is None:
                responses[splits.role] = dict(fits.responses)
                continue
            failed = "The model could not be fitted and tested on half of the rows"
            if not self.is_optional:
                raise ValueError(f"{failed} ({fits.failure}).")
            reason = f"{failed} ({fits.failure_type})."
        return replace(
            self.empty,
            layouts={role: self.empty.layouts[role] for role in responses},
            responses=responses,
            planned=plan_of(self.widening) if len(responses) > 1 else None,
            fallback_reason=reason,
            is_saturated=is_saturated,
        )


def empty_predictions(
    targets: Targets,
    metrics: Sequence[Metric],
    layouts: dict[str, Layout],
    main: Sequence[Splits],
    group_labels: Rows | None,
) -> Predictions:
    """Return `Predictions` with all but the model's responses, having checked the splits.

    `main` is empty if the training sets are unknown. `group_labels` are the user's own.
    """
    empty = Predictions(targets=targets, layouts=layouts, responses={}, main=main)
    fold_names = check_splits(empty, metrics, group_labels)
    risk = metrics[0]
    return replace(
        empty,
        baseline=constant_responses(risk, targets, main, risk.responses),
        baseline_index=layouts["main"].folds if main else None,
        training_share=training_share(main),
        fold_names=fold_names,
    )


def check_cost(widening: Widening, cv: CV, n_rows: int) -> None:
    """Refuse too many fits before any split is drawn, where the settings alone show it."""
    n_main, n_repeats = 0, 0
    repeated = RepeatedKFold, RepeatedStratifiedKFold
    if isinstance(cv, repeated) and type(cv) in repeated:  # a subclass may split otherwise
        n_main, n_repeats = cv.get_n_splits(), cv.n_repeats
    elif isinstance(cv, Integral):
        n_main = min(int(cv), n_rows)
    if type(widening) is CorrectedT:
        check_budget(n_main + widening.n_splits)
    elif type(widening) is Measured and n_repeats:
        pairs_of_folds = math.comb(n_main // n_repeats, 2)
        check_budget(n_main + n_repeats * pairs_of_folds)


def planned_splits(
    widening: Widening, design: Design, n_rows: int, seed: int, n_main: int
) -> dict[str, Splits]:
    """Return a widening's extra splits by their digests, checked as a user's own may need.

    `n_main` other fits count towards the limit.
    """
    families: dict[str, Splits] = {}
    rng = np.random.default_rng([seed, 1])  # a stream apart from that of the main splits
    for extra in widening.plan(replace(design, _rng=rng)):
        _check(extra, n_rows, [earlier.role for earlier in families.values()])
        families[_key(extra)] = copy_for(widening, extra)
        check_budget(n_main + sum(map(len, families.values())))
    return families


def can_halve(design: Design, targets: Targets) -> bool:
    """Return whether halves could be planned. Only classes within groups need a trial."""
    if not design.suits_halves:
        return False
    counts = targets.class_counts()
    if targets.groups is None or counts is None:
        has_lone_class = counts is not None and (counts == 1).any()
        return design.n_units >= 4 and not has_lone_class  # two units in each half
    try:
        replace(design, _rng=np.random.default_rng(0)).random_halves()
    except ValueError:
        return False
    return True


def _check(extra: Splits, n_rows: int, roles: list[str]) -> None:
    if extra.role in ("main", *roles):
        raise ValueError(f"The role {extra.role!r} is taken: each family of splits needs its own.")
    if extra.blocks.shape[1:] != (n_rows,) or extra.held_out.ndim != 2:
        raise ValueError(
            "Splits need blocks of shape (n_repeats, n_rows) and held_out of shape "
            f"(n_splits, n_held_out); got {extra.blocks.shape} and {extra.held_out.shape}."
        )


def _key(splits: Splits) -> str:
    shapes = np.array(splits.blocks.shape + splits.held_out.shape)
    train = [] if splits.train is None else [splits.train]
    return splits.role + digest(shapes, splits.blocks, splits.held_out, *train)
