"""Groups that nobody declared: copies of a row, and adjacent rows that are alike.

Shuffled folds would put them on both sides of a split, and test a model on what it has seen.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .copies import LEAST_SHARE, find_copies
from .diagnostic import Diagnostic
from .features import Features, as_numbers
from .neighbours import find_neighbours
from .splits import Splits, is_backtest
from .targets import Targets
from .types import Array, Floats, Ints

_MOST_LEAKED = 0.2
_INDEPENDENT = "If the rows are independent, say so with groups=np.arange(len(y))."


@dataclass(frozen=True, kw_only=True, eq=False)
class Related:
    """Rows that belong together.

    `groups` numbers them by first appearance, as declared groups are, and `share` is that of
    the rows that are not alone in theirs.
    """

    groups: Ints
    kind: Literal["copies", "neighbours"]
    share: float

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
    if copies is None:
        stretches = find_neighbours(features, outcome, is_class, seed)
        if stretches is None:
            return None
        return Related(groups=stretches, kind="neighbours", share=1.0)
    return Related(groups=copies, kind="copies", share=float(_has_company(copies).mean()))


def check_related(related: Related | None, main: Sequence[Splits]) -> list[Diagnostic]:
    """Refuse a user's splits that part many copies, and warn if they part fewer, or neighbours."""
    if related is None or is_backtest(main):
        return []
    share = _leaked_share(related, main)
    if related.kind == "neighbours":
        if share <= _MOST_LEAKED:
            return []
        cause = (
            f"Adjacent rows are so alike that they give each other away, and cv tests {share:.0%} "
            "of its rows with a neighbour in training. The figures hold for rows that lie among "
            "these, and are too optimistic for new subjects or later times."
        )
        remedy = "Pass a number of folds as cv, with groups= or time= if you have them."
    else:
        if share < LEAST_SHARE:
            return []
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
    remedy = f"{remedy} {_INDEPENDENT}"
    return [Diagnostic(code="related_rows", cause=cause, remedy=remedy, numbers={"share": share})]


def _outcome(targets: Targets) -> tuple[Floats, bool]:
    """Return y as one column of numbers, and whether they stand for classes."""
    if targets.codes is not None:
        return targets.codes.astype(float), True
    y = targets.y
    y = y[y.dtype.names[-1]] if y.dtype.names else y
    return as_numbers(y if y.ndim == 1 else y[:, 0]), False


def _has_company(codes: Ints) -> Array:
    return np.asarray(np.bincount(codes)[codes] > 1)


def _leaked_share(related: Related, main: Sequence[Splits]) -> float:
    """Return the share of tests whose row has a copy, or an adjacent row, in training."""
    groups, leaked = related.groups, []
    for splits in main:
        if splits.is_partition:  # in one pass, since it may leave out one row at a time
            for blocks in splits.blocks.astype(np.intp):
                if related.kind == "copies":
                    cells = np.unique(groups * splits.n_blocks + blocks) // splits.n_blocks
                    leaked.append(np.bincount(cells)[groups] > 1)
                else:
                    apart = blocks[1:] != blocks[:-1]
                    leaked.append(np.r_[apart, False] | np.r_[False, apart])
            continue
        for train, test in (split.indices() for split in splits.each()):
            if related.kind == "copies":
                leaked.append(np.isin(groups[test], groups[train]))
            else:
                leaked.append(np.isin(test - 1, train) | np.isin(test + 1, train))
    return float(np.concatenate(leaked).mean())
