"""What an integer cv means."""

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from .._core.design import Design
from .._core.diagnostic import Diagnostic
from .._core.splits import Splits, partition
from .._core.targets import Targets

# A rare class lowers the number of folds only this far: fewer would waste too many rows.
_FEWEST_FOLDS = 4


def shuffled_folds(
    asked: int, targets: Targets, seed: int, every_class: bool
) -> tuple[list[Splits], list[Diagnostic]]:
    """Return the folds, and a note if there are fewer than asked or they aren't stratified."""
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
        if rarest >= (2 if every_class else _FEWEST_FOLDS):
            n_folds = rarest

    if groups is not None or (codes is not None and rarest < n_folds):
        blocks = design.random_folds(n_folds)
    else:
        splitter = (KFold if codes is None else StratifiedKFold)(
            n_folds, shuffle=True, random_state=seed
        )
        blocks = np.empty(len(targets), dtype=np.int32)
        for fold, (_, test) in enumerate(splitter.split(blocks, codes)):
            blocks[test] = fold

    notes = []
    if n_folds < asked or rarest < n_folds:
        fewer = n_folds < asked
        outcome = (
            f"{n_folds} folds were used, not {asked}"
            if fewer
            else "the folds can't be fully stratified"
        )
        notes.append(
            Diagnostic(
                code="fewer_folds" if fewer else "not_stratified",
                cause=f"Because {reason}, {outcome}.",
                remedy="Collect more data, merge rare classes, or pass a smaller cv.",
                numbers={"asked": asked, "n_folds": n_folds, "smallest_count": rarest},
            )
        )
    return [partition(blocks, n_folds)], notes
