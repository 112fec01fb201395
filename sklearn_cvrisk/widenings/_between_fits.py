"""The between-fit variance: an unstable model's fits differ on all rows at once.

No variance over rows can show that. The folds then differ by more than their rows explain.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from .._core.evidence import Evidence, FoldLosses
from .._core.sample import LossSample
from .._core.types import Floats

# With fewer rows, groups or trials in a fold, its mean is too far from normal for a test.
_FEWEST_A_FOLD = 100


@dataclass(frozen=True)
class FoldScatter:
    """The variance of the mean that the folds show, and the part that their rows explain.

    Both are in units of the holdout's variance. With K equal folds, `part` is 1 / K.
    """

    seen: float = 0.0
    explained: float = 0.0
    part: float = 1.0
    freedom: float = 1.0
    fold_size: int = 0

    @classmethod
    def of_losses(cls, sample: LossSample, main: FoldLosses) -> "FoldScatter":
        """Measure it from the folds' mean losses alone."""
        return cls._of(sample, main, main.means.ravel() - main.mean, sample.standard_error, 1)

    @classmethod
    def of_residuals(cls, evidence: Evidence, *, is_nested: bool) -> "FoldScatter":
        """Measure it with the half models' losses regressed out, as a control variate.

        They were tested on the same rows, and so show which folds are merely harder. If the
        halves are whole folds, only folds of one half can be compared.
        """
        sample, rows = evidence.sample, evidence.rows
        main, halves = evidence.losses["main"], evidence.losses["halves"]
        # A fold of one row or group can't tell its model from its rows.
        if np.count_nonzero(main.weights) == sample.n_units:
            return cls()
        sides = halves.row_folds(rows)
        own, control = (
            _centred(sample, values, sides) for values in (sample.values, halves.row_means(rows))
        )
        by_unit = control.deviations()
        slope = float(own.deviations() @ by_unit) / (float(by_unit @ by_unit) or 1)
        residuals = replace(own, values=own.values - slope * control.values)
        means = (main.means - main.means_of(sample.values - residuals.values, rows)).ravel()
        columns: list[Floats] = [np.ones(len(means))]
        if is_nested:
            columns.append(main.means_of(sides, rows).ravel())
        design, roots = np.column_stack(columns), np.sqrt(main.weights.ravel())
        fitted = design @ np.linalg.lstsq(design * roots[:, None], means * roots, rcond=None)[0]
        return cls._of(sample, main, means - fitted, residuals.standard_error, len(columns))

    @classmethod
    def _of(
        cls, sample: LossSample, main: FoldLosses, gaps: Floats, row_error: float, n_fitted: int
    ) -> "FoldScatter":
        error, total = sample.standard_error, float(main.weights.sum())
        if not error or np.count_nonzero(main.weights) <= n_fitted:
            return cls()
        shares = main.weights.ravel() / total
        part = float(shares @ shares)
        once = float(len(sample.values) if sample.weights is None else sample.weights.sum())
        n_passes = total / once
        deviations = shares * gaps / error
        count = min(sample.degrees_of_freedom + 1, sample.trials or math.inf)
        return cls(
            # Very unequal folds still leave some freedom beside their halves' means.
            seen=float(deviations @ deviations)
            / max(1 - n_fitted * part, (1 - part) / n_fitted, math.ulp(1)),
            explained=(row_error / error) ** 2 / n_passes,
            part=part,
            freedom=max(1 / part - n_fitted, 1),
            fold_size=round(count * n_passes * part),
        )

    def between_fits(self, chance: float | None = None) -> float:
        """Return what the refit's own chance adds, in units of the holdout's variance.

        With `chance`, return only what lies beyond a spread that rows alone would pass that often.
        """
        explained = self.explained
        if chance is not None:
            if self.fold_size < _FEWEST_A_FOLD:
                return 0.0
            explained *= float(special.chdtri(self.freedom, chance)) / self.freedom
        # The refit is one more such fit, set against the mean of the others.
        return max(0.0, self.seen - explained) / self.part * (1 + self.part)


def _centred(sample: LossSample, values: Floats, sides: np.ndarray) -> LossSample:
    """Return values on the sample's rows, less the mean of each row's half."""
    weights = np.ones(len(values)) if sample.weights is None else sample.weights
    totals = np.bincount(sides, weights)
    means = np.bincount(sides, weights * values) / np.where(totals > 0, totals, 1)
    return replace(sample, values=values - means[sides], bounds=(-math.inf, math.inf))
