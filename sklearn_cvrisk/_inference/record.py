"""What a result keeps, so that it can answer new questions: losses, never X, y or a model."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._core.diagnostic import Diagnostic
from .._core.evidence import FoldLosses
from .._core.sample import LossSample
from .._core.splits import Layout
from .._core.types import Bounds, Floats, Ints
from .._diagnostics.from_losses import Facts


@dataclass(frozen=True, kw_only=True, eq=False)
class Scored:
    """One loss, evaluated on every held-out prediction of positive weight.

    `values` follow the main layout. `by_role` holds, for each family of splits, values
    whose mean over a fold is that fold's own estimate. `key` identifies the loss.
    """

    name: str
    key: str
    values: Floats
    by_role: dict[str, Floats]
    bounds: Bounds
    trials: float | None
    is_error_rate: bool
    is_score: bool = False
    is_difference: bool = False

    def minus(self, other: "Scored") -> "Scored":
        """Return the row-paired differences between two models' losses."""
        span = self.bounds[1] - self.bounds[0]
        values = self.values - other.values
        # Two routes to one model differ by rounding, which must not pass for a finding.
        size = max(self.values.max(), -self.values.min())
        if other is not self and 0 < max(values.max(), -values.min()) <= 1e-11 * size:
            return self.minus(self)
        shared = self.by_role.keys() & other.by_role.keys()
        return replace(
            self,
            values=values,
            by_role={
                role: values if mine is self.values else mine - other.by_role[role]
                for role, mine in self.by_role.items()
                if role in shared
            },
            bounds=(-span, span),
            trials=None
            if self.trials is None or other.trials is None
            else min(self.trials, other.trials),
            is_error_rate=False,
            is_difference=True,
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Rows:
    """The rows' weights and groups, and the layout of each family of splits."""

    n_rows: int
    layouts: dict[str, Layout]
    weights: Floats | None
    groups: Ints | None
    training_share: float | None = None

    @cached_property
    def tested(self) -> Ints | slice:
        """The distinct rows that the main splits tested."""
        main = self.layouts["main"]
        return main.rows if main.repeats is None else np.unique(np.asarray(main.rows))

    @property
    def n_samples(self) -> int:
        return self.n_rows if isinstance(self.tested, slice) else len(self.tested)

    @cached_property
    def n_groups(self) -> int | None:
        return None if self._tested_groups is None else int(self._tested_groups.max()) + 1

    @cached_property
    def _tested_weights(self) -> Floats | None:
        weights = None if self.weights is None else self.weights[self.tested]
        return None if weights is None or weights.min() == weights.max() else weights

    @cached_property
    def _tested_groups(self) -> Ints | None:
        if self.groups is None or isinstance(self.tested, slice):
            return self.groups
        return np.unique(self.groups[self.tested], return_inverse=True)[1]

    def fold_losses(self, scored: Scored) -> dict[str, FoldLosses]:
        """Return the evidence for a widening."""
        n_units = self.n_rows if self.groups is None else int(self.groups.max()) + 1
        return {
            role: FoldLosses(values, self.layouts[role], self.weights, self.groups, n_units)
            for role, values in scored.by_role.items()
        }

    def sample(self, scored: Scored) -> LossSample:
        """Return one loss for each tested row."""
        sample = LossSample(
            values=scored.values,
            weights=self._tested_weights,
            groups=self._tested_groups,
            bounds=scored.bounds,
            trials=scored.trials,
            is_error_rate=scored.is_error_rate,
            is_difference=scored.is_difference,
        )
        repeats = self.layouts["main"].repeats
        return sample if repeats is None else _one_value_a_row(sample, repeats)


def _one_value_a_row(stacked: LossSample, repeats: Ints) -> LossSample:
    """Reduce repeated tests to n values with the mean of all and the variance of one.

    Stacking the repeats as new rows, or averaging them within a row, would both claim
    more precision than a test set of n rows has.
    """
    starts = np.cumsum(repeats) - repeats
    averaged = replace(stacked, values=np.add.reduceat(stacked.values, starts) / repeats)
    centre, roots = averaged.mean, np.sqrt(repeats)
    variance, shape = 0.0, averaged
    for turn in range(int(repeats.max())):
        layer = stacked.values[starts + np.minimum(turn, repeats - 1)]
        variance += averaged.error_about(np.where(turn < repeats, (layer - centre) / roots, 0)) ** 2
        if turn == 0 and (first := replace(stacked, values=layer)).standard_error:
            shape = first
    if not shape.standard_error:
        return averaged
    # The first repeat lends the shape of a single model's losses.
    scale = math.sqrt(variance) / shape.standard_error
    return replace(stacked, values=centre + scale * (shape.values - shape.mean))


@dataclass(frozen=True, kw_only=True, eq=False)
class Record:
    """Everything that a result is computed from."""

    rows: Rows
    loss: Scored
    metrics: dict[str, Scored] = field(default_factory=dict)
    baseline: Scored | None = None
    constant: Any = None
    pos_label: Any = None
    facts: Facts
    notes: tuple[Diagnostic, ...] = ()
    route: str
    n_fits: int = 0
    # The repr of the widening whose extra splits were fitted.
    planned: str | None = None
    targets_digest: str
    training_digest: str

    @property
    def is_holdout(self) -> bool:
        return self.route == "holdout"
