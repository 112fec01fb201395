"""What an integer cv means."""

from dataclasses import replace

import numpy as np

from .._core.design import Design
from .._core.diagnostic import Diagnostic
from .._core.splits import Splits, partition
from .._core.targets import Targets
from .._core.types import Ints

# A rare class lowers the number of folds only this far: fewer would waste too many rows.
_FEWEST_FOLDS = 4


def shuffled_folds(
    asked: int, targets: Targets, seed: int
) -> tuple[list[Splits], list[Diagnostic]]:
    """Return the folds, and a note if there are fewer than asked or they aren't stratified."""
    if targets.labelled is not None and targets.codes is not None:
        targets = replace(targets, codes=np.where(targets.labelled, targets.codes + 1, 0))
    codes, groups = targets.codes, targets.groups
    design = Design(targets, (), np.random.default_rng(seed), _stratify=codes is not None)
    units = "rows" if groups is None else "groups"
    if design.n_units < 2:
        raise ValueError("Cross-validation needs at least two groups; groups has one.")
    n_folds, reason = min(asked, design.n_units), f"there are only {design.n_units} {units}"
    rarest = design.n_units
    if codes is not None:
        n = len(codes)
        members = codes if groups is None else np.unique(codes.astype(np.intp) * n + groups) // n
        rarest = int(np.bincount(members).min())
    if rarest < n_folds:
        reason = f"the rarest class is in only {rarest} of the {units}"
        if rarest >= _FEWEST_FOLDS:
            n_folds = rarest

    if groups is not None or (codes is not None and rarest < n_folds):
        blocks = design.random_folds(n_folds)
    else:
        blocks = fold_of_each_row(len(targets), n_folds, codes, seed)

    notes = []
    if n_folds < asked or rarest < n_folds:
        fewer = n_folds < asked
        outcome = (
            f"{n_folds} folds were used, not {asked}"
            if fewer
            else "the folds can't be fully stratified"
        )
        remedy = "Collect more data" + ("" if rarest == design.n_units else ", merge rare classes")
        remedy += f", or pass cv={min(n_folds, rarest)}." if rarest > 1 else ", or drop that class."
        notes.append(
            Diagnostic(
                code="fewer_folds" if fewer else "not_stratified",
                cause=f"Because {reason}, {outcome}.",
                remedy=remedy,
                numbers={"asked": asked, "n_folds": n_folds, "smallest_count": rarest},
            )
        )
    return [partition(blocks, n_folds)], notes


def count_periods(asked: int, time: Ints) -> tuple[int, list[Diagnostic]]:
    """Return the number of forward splits, and a note if there are too few stamps for more."""
    n_stamps = int(time.max()) + 1
    if n_stamps < 3:
        raise ValueError(
            f"A backtest needs three distinct stamps in time or more; there are {n_stamps}. To "
            "test on other rows of the same moments, leave out time."
        )
    if asked < n_stamps:
        return asked, []
    note = Diagnostic(
        code="fewer_folds",
        cause=f"Because time has only {n_stamps} stamps, {n_stamps - 1} splits were used, not "
        f"{asked}.",
        remedy=f"Collect more periods, or pass cv={n_stamps - 1}.",
        numbers={"asked": asked, "n_folds": n_stamps - 1, "smallest_count": n_stamps},
    )
    return n_stamps - 1, [note]


def fold_of_each_row(n_rows: int, n_folds: int, codes: Ints | None, seed: int) -> Ints:
    """Return the folds of a shuffled KFold, or with codes StratifiedKFold, in linear time.

    Those splitters list the training rows of every fold, which costs rows times folds.
    """
    rng, folds = np.random.RandomState(seed), np.arange(n_folds, dtype=np.int32)
    if codes is None:
        blocks = np.empty(n_rows, dtype=np.int32)
        sizes = n_rows // n_folds + (folds < n_rows % n_folds)
        blocks[rng.permutation(n_rows)] = folds.repeat(sizes)
        return blocks
    members = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    blocks, dealt = np.empty(n_rows, dtype=np.int32), 0
    # The classes, in order of first appearance, are dealt round the folds like cards.
    for rows in sorted(members, key=lambda rows: rows[0]):
        sizes = len(rows) // n_folds + ((folds - dealt) % n_folds < len(rows) % n_folds)
        blocks[rows] = folds.repeat(sizes)[rng.permutation(len(rows))]
        dealt += len(rows)
    return blocks
