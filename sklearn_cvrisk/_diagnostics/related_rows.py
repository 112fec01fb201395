"""Groups that nobody declared: copies of a row, and adjacent rows that are alike.

Shuffled folds would put them on both sides of a split, and test a model on what it has seen.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .._data.features import Features, as_numbers
from .._data.splits import Splits, is_backtest
from .._data.targets import Targets
from .._records.context import Diagnostic
from .._support.types import Floats, Ints
from .copies import LEAST_SHARE, find_copies
from .neighbours import find_neighbours, is_sorted

_MOST_LEAKED = 0.2
_INDEPENDENT = "If the rows are independent, say so with groups=np.arange(len(y))."


@dataclass(frozen=True, kw_only=True, eq=False)
class Related:
    """Rows that belong together.

    `groups` numbers them by first appearance, as declared groups are, and `share` is that of
    the rows that are not alone in theirs. `copies` numbers only the copies, if there are any.
    """

    groups: Ints
    kind: Literal["copies", "neighbours"]
    share: float
    copies: Ints | None = None

    @property
    def sentence(self) -> str:
        """What was found and done, for a summary."""
        if self.kind == "copies":
            return (
                f"{self.share:.0%} of the rows have an exact copy in X, so copies were kept in "
                "the same fold and counted as one group."
            )
        return (
            "Adjacent rows are so alike that they give each other away, so "
            f"{self.groups.max() + 1} stretches of the table were kept whole, as groups. Pass "
            "groups= for repeated measures, or time= to test a forecast of later rows."
        )


def infer_groups(X: Any, targets: Targets, seed: int) -> Related | None:
    """Return the rows that must stay together, unless the user has declared groups."""
    if targets.groups is not None:
        return None
    features, (outcome, is_class) = Features(X), _outcome(targets)
    copies = find_copies(features, outcome, is_class)
    stretches = find_neighbours(features, outcome, is_class, seed)
    if stretches is not None:
        if copies is not None:  # a copy joins the stretch of its original
            stretches = stretches[np.unique(copies, return_index=True)[1]][copies]
        groups = np.unique(stretches, return_inverse=True)[1]
        return Related(groups=groups, kind="neighbours", share=1.0, copies=copies)
    if copies is None:
        return None
    share = float(np.mean(np.bincount(copies)[copies] > 1))
    return Related(groups=copies, kind="copies", share=share, copies=copies)


def is_merely_sorted(X: Any, targets: Targets) -> bool:
    """Return whether the rows' order is a sort, by y or by columns that are no date or counter."""
    return is_sorted(Features(X), _outcome(targets)[0])


def check_related(related: Related | None, main: Sequence[Splits]) -> list[Diagnostic]:
    """Refuse a user's splits that part many copies, and warn if they part fewer, or neighbours."""
    if related is None or is_backtest(main):
        return []
    if related.copies is not None and (share := _leaked_share(related.copies, main)) >= LEAST_SHARE:
        cause = (
            f"With this cv, {share:.0%} of the tested rows have an exact copy among the training "
            "rows, so the model is tested on rows that it has seen."
        )
        remedy = (
            "Pass a number of folds as cv, which keeps copies together, or drop the copies. "
            "To oversample, do it inside the model, as imbalanced-learn's Pipeline does."
        )
        if share > _MOST_LEAKED:
            raise ValueError(f"{cause} {remedy} {_INDEPENDENT}")
    elif related.kind == "neighbours" and (share := _leaked_share(None, main)) > _MOST_LEAKED:
        cause = (
            f"Adjacent rows are so alike that they give each other away, and cv tests {share:.0%} "
            "of its rows with a neighbour in training. The figures hold for rows that lie among "
            "these, and are too optimistic for new subjects or later times."
        )
        remedy = "Pass a number of folds as cv, with groups= or time= if you have them."
    else:
        return []
    remedy = f"{remedy} {_INDEPENDENT}"
    return [Diagnostic(code="related_rows", cause=cause, remedy=remedy, numbers={"share": share})]


def _outcome(targets: Targets) -> tuple[Floats, bool]:
    """Return y as one column of numbers, and whether they stand for classes."""
    if targets.codes is not None:
        return targets.codes.astype(float), True
    y = targets.y
    y = y[y.dtype.names[-1]] if y.dtype.names else y
    return as_numbers(y if y.ndim == 1 else y[:, 0]), False


def _leaked_share(copies: Ints | None, main: Sequence[Splits]) -> float:
    """Return the share of tests whose row has a copy in training; for None, an adjacent row."""
    leaked = []
    for splits in main:
        if splits.is_partition:  # in one pass, since it may leave out one row at a time
            for blocks in splits.blocks.astype(np.intp):
                if copies is not None:
                    cells = np.unique(copies * splits.n_blocks + blocks) // splits.n_blocks
                    leaked.append(np.bincount(cells)[copies] > 1)
                else:
                    apart = blocks[1:] != blocks[:-1]
                    leaked.append(np.r_[apart, False] | np.r_[False, apart])
            continue
        for train, test in (split.indices() for split in splits.each()):
            if copies is not None:
                leaked.append(np.isin(copies[test], copies[train]))
            else:
                leaked.append(np.isin(test - 1, train) | np.isin(test + 1, train))
    return float(np.concatenate(leaked).mean())
