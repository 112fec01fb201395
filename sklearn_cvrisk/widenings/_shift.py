"""What the halves' factor misses in a measure that depends on where a model draws its line."""

import math
from dataclasses import replace

import numpy as np

from .._core.evidence import Evidence

_MAX_FACTOR = 10.0


def factor_with_shift(factor: float, evidence: Evidence) -> float:
    """Return the factor, raised for a shift of the whole measure from one fit to the next.

    When a tree's leaf crosses the threshold, sensitivity rises and specificity falls for many
    rows at once. That does not average out, and the refit may land on either side. Each half
    model's mean change shows such a shift. It counts in full if a row's loss changes between
    fits as much as it varies between rows, and in proportion for a steadier model.
    """
    sample, halves = evidence.sample, evidence.losses["halves"]
    if not sample.standard_error:
        return factor
    changes = halves.row_means(evidence.rows) - sample.values
    sides = halves.row_folds(evidence.rows)
    weights = np.ones(len(changes)) if sample.weights is None else sample.weights
    totals = np.bincount(sides, weights)
    shifts = np.bincount(sides, weights * changes)[totals > 0] / totals[totals > 0]
    spread = replace(sample, values=changes, bounds=(-math.inf, math.inf)).standard_error
    unsteadiness = min(1.0, (spread / sample.standard_error) ** 2)
    added = unsteadiness * float(np.mean(shifts**2)) / sample.standard_error**2
    return max(factor, min(math.sqrt(factor**2 + added), _MAX_FACTOR))
