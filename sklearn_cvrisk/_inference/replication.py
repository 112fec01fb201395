"""Which blocks of rows each resample keeps, and what the changes in a score say of each block.

Both schemes are exact for a mean. `shares` is each block's share of the weight, and a change
is NaN where the score is undefined.
"""

import math

import numpy as np
from scipy.linalg import hadamard

from .._core.types import Floats


class HalfSamples:
    """Balanced half-samples (McCarthy 1969). Unlike the jackknife, they hold for quantiles."""

    def __init__(self, shares: Floats) -> None:
        self.shares = shares
        # The matrix's first column keeps everything, so the blocks take the next ones.
        self._signs = hadamard(2 ** len(shares).bit_length())[:, 1 : len(shares) + 1]
        self.keeps = self._signs > 0

    def contributions(self, changes: Floats, n_units: int) -> Floats:
        """Return what each block adds to the error of a score.

        A sample of share h changes a mean by the kept contributions over h. Those sum to minus
        the others, so 2h times the change is their signed sum, which the matrix inverts.
        """
        defined = np.isfinite(changes)
        signed_sums = np.where(defined, changes, 0) * 2 * (self.keeps @ self.shares)
        found = _centred(self._signs.T @ signed_sums / len(changes), self.shares)
        if not found.any():
            return found
        # What is not linear in the blocks is variance too.
        scale = math.sqrt(signed_sums[defined].var() / (found @ found))
        return found * scale * _lost_to_centring(len(found), n_units)


class Jackknife:
    """Leave out one block at a time."""

    def __init__(self, shares: Floats) -> None:
        self.shares = shares
        self.keeps = ~np.eye(len(shares), dtype=bool)

    def contributions(self, changes: Floats, n_units: int) -> Floats:
        """Return what each block adds to the error of a score."""
        found = _centred(
            np.nan_to_num(-changes, posinf=0, neginf=0) * (1 - self.shares), self.shares
        )
        return found * _lost_to_centring(len(found), n_units) if found.any() else found


def _centred(contributions: Floats, shares: Floats) -> Floats:
    if len(shares) < 2:
        return np.zeros(1)
    return np.asarray(contributions - shares * contributions.sum())


def _lost_to_centring(n_blocks: int, n_units: int) -> float:
    """A few blocks about their own mean show less spread than the many units in them would."""
    return math.sqrt(n_blocks / (n_blocks - 1) * (n_units - 1) / n_units)
