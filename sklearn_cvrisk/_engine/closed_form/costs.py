"""Rough costs, in floating-point operations, by which a form declines if it would be slower."""

from collections.abc import Sequence

import numpy as np

from ..._core.splits import Splits
from ..._core.types import Floats

# A call to `fit` on next to no data; and the copies and checks of one entry of a large matrix.
FIT_CALL, ENTRY = 4e7, 500


def training_sizes(plan: Sequence[Splits]) -> Floats:
    """Return the number of training rows of every split."""
    sizes = []
    for splits in plan:
        if splits.train is not None:
            sizes.append(np.array([len(splits.train)]))
            continue
        folds, shape = np.asarray(splits.layout.folds), splits.layout.shape
        bounds = folds.searchsorted(np.arange(0, np.prod(shape) + 1, shape[2], dtype=folds.dtype))
        used = np.count_nonzero(splits.blocks >= 0, axis=1)
        sizes.append(used.repeat(shape[1]) - np.diff(bounds))
    return np.concatenate(sizes).astype(float)


def pays(ours: float, theirs: float) -> bool:
    """Return whether algebra of one cost should replace fits of another; a near tie does."""
    return bool(ours < max(1.25 * theirs, 5 * FIT_CALL))
