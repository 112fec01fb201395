"""A widening's extra splits: planned before the fits, and joined to the predictions after."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

from .._data.design import Design
from .._data.predictions import Predictions
from .._data.splits import Layout, Splits
from .._data.targets import Targets
from .._engine.fitting import Fits
from .._support.checks import check_budget
from .._support.strategies import copy_for, digest
from .._support.types import Responses
from ..widenings._base import Widening
from ..widenings._measured import Measured
from ..widenings._published import CorrectedT
from ..widenings._table import is_auto, plan_of


@dataclass(frozen=True)
class Plan:
    """The families of splits by a digest of each, or for "auto", why there are none."""

    widening: Widening
    splits: dict[str, Splits]
    fallback_reason: str | None = None

    @property
    def is_optional(self) -> bool:
        """Whether the widening can do without these fits."""
        return is_auto(self.widening)

    @property
    def layouts(self) -> dict[str, Layout]:
        """The layout of each family, by role."""
        return {splits.role: splits.layout for splits in self.splits.values()}

    def given_up(self, error: ValueError) -> "Plan":
        """Return the plan with no extra splits, or if it can't do without them, raise."""
        if not self.is_optional:
            raise error
        return Plan(self.widening, {}, str(error).partition(". ")[0].rstrip(".") + ".")

    def complete(
        self, empty: Predictions, main: Responses, fitted: Mapping[str, Fits]
    ) -> Predictions:
        """Return the predictions, given each family's fits."""
        responses, reason = {"main": dict(main)}, self.fallback_reason
        for key, splits in self.splits.items():
            if (error := fitted[key].failure) is None:
                responses[splits.role] = dict(fitted[key].responses)
                continue
            reason = f"The model could not be fitted and tested on half of the rows ({error})."
            if not self.is_optional:
                raise ValueError(reason)
        return replace(
            empty,
            layouts={role: empty.layouts[role] for role in responses},
            responses=responses,
            planned=plan_of(self.widening) if len(responses) > 1 else None,
            fallback_reason=reason,
        )


def check_cost(widening: Widening, cv: Any, n_rows: int) -> None:
    """Refuse too many fits before any split is drawn, where the settings alone show it."""
    n_main, n_repeats = 0, 0
    if type(cv) in (RepeatedKFold, RepeatedStratifiedKFold):
        n_main, n_repeats = cv.get_n_splits(), cv.n_repeats
    elif isinstance(cv, Integral):
        n_main = min(int(cv), n_rows)
    if type(widening) is CorrectedT:
        check_budget(n_main + widening.n_splits)
    elif type(widening) is Measured and n_repeats:
        check_budget(n_main + n_repeats * math.comb(n_main // n_repeats, 2))


def make_plan(widening: Widening, design: Design, n_rows: int, seed: int, n_main: int = 0) -> Plan:
    """Return a widening's extra splits, checked as a user's own may need.

    `n_main` other fits count towards the limit.
    """
    families: dict[str, Splits] = {}
    try:
        for extra in widening.plan(replace(design, _rng=np.random.default_rng([seed, 1]))):
            _check(extra, n_rows, [earlier.role for earlier in families.values()])
            families[_key(extra)] = copy_for(widening, extra)
            check_budget(n_main + sum(map(len, families.values())))
    except ValueError as error:
        return Plan(widening, families).given_up(error)
    return Plan(widening, families)


def can_halve(design: Design, targets: Targets) -> bool:
    """Return whether halves could be planned. Only classes within groups need a trial."""
    if not design.suits_halves:
        return False
    counts = targets.class_counts()
    if targets.groups is None or counts is None:
        return design.n_units >= 4 and (counts is None or not (counts == 1).any())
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
