"""An error rate, class by class."""

import numpy as np

from .._core.splits import row_means
from .._core.targets import Targets
from .row_losses import RowLosses

# With more, the counts would come close to a list of the rows.
_MOST_CLASSES = 100


def errors_by_class(losses: RowLosses, targets: Targets) -> dict[str, tuple[int, float]] | None:
    """Return each class's tested rows and their error rate, weighted as the risk is."""
    if targets.codes is None or targets.classes is None or len(targets.classes) > _MOST_CLASSES:
        return None
    if not losses.metric.traits.is_error_rate:
        return None
    main = losses.layouts["main"]
    errors = row_means(losses.values, main.repeats)
    codes = targets.codes[main.tested]
    weights = None if losses.weights is None else losses.weights[main.tested]
    sizes = np.bincount(codes)
    totals = sizes if weights is None else np.bincount(codes, weights)
    wrong = np.bincount(codes, errors if weights is None else errors * weights)
    return {
        str(targets.classes[code]): (int(sizes[code]), float(wrong[code] / totals[code]))
        for code in np.flatnonzero(sizes)
    }
