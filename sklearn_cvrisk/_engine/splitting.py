"""Draw the main splits, from a number or from the user's own, and check them."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from inspect import Parameter
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.model_selection import BaseShuffleSplit, LeaveOneGroupOut, LeaveOneOut
from sklearn.utils.metadata_routing import get_routing_for_object

from .._data.columns import as_codes
from .._data.design import Design
from .._data.forward import ForwardSplit
from .._data.splits import (
    Splits,
    as_small_ints,
    check_forward,
    forward_splits,
    index_pairs,
    is_backtest,
    partition,
)
from .._data.targets import Targets
from .._support.checks import check_budget, check_count, name_rows
from .._support.types import CV, Array, Ints, Rows
from .data import Metadata, count_rows, is_routing
from .models import estimators_in, reads_groups_as_time

_T = TypeVar("_T")

# A rare class lowers the number of folds only this far: fewer would waste too many rows.
_FEWEST_FOLDS = 4


def draw_splits(
    cv: CV, X: Rows, y: Rows, metadata: Metadata, targets: Targets, seed: int
) -> list[Splits]:
    """Return the main splits, checked against the time and the groups."""
    main = _draw(cv, X, y, metadata, targets, seed)
    if targets.time is not None:
        check_forward(main, targets.time)
    elif targets.groups is not None and not isinstance(cv, Integral) and not is_backtest(main):
        _check_groups(main, targets.groups)  # in a backtest, a shop is on both sides
    if (labelled := targets.labelled) is not None:
        pairs = (
            (np.union1d(train, test[~labelled[test]]), test[labelled[test]])
            for train, test in index_pairs(main)
        )
        main = as_splits((pair for pair in pairs if len(pair[1])), targets)
    return main


def _draw(
    cv: CV, X: Rows, y: Rows, metadata: Metadata, targets: Targets, seed: int
) -> list[Splits]:
    if isinstance(cv, Integral):
        n_folds = check_count(cv, "cv", 2)
        check_budget(min(n_folds, len(targets)))
        if targets.time is None:
            return [shuffled_folds(n_folds, targets, seed)]
        return as_splits(forward_splits(targets.time, n_folds), targets)
    if isinstance(cv, ForwardSplit):
        return as_splits(iterate(cv, X, y, {"groups": targets.time}), targets)
    if type(cv) is LeaveOneOut:
        return [partition(np.arange(len(targets)), len(targets))]
    params = {"groups": metadata.groups} | metadata.split
    is_stock = type(cv).__module__.startswith("sklearn.")
    if is_stock and not get_routing_for_object(cv).consumes("split", ["groups"]):
        params["groups"] = None  # it would warn that it ignores them; they are checked after
    if type(cv) is LeaveOneGroupOut and (splits := _each_group(params["groups"], targets)):
        return [splits]
    return as_splits(iterate(cv, X, y, params), targets)


def _check_groups(main: list[Splits], groups: Ints) -> None:
    """Refuse splits that cut a group."""
    number = 0
    for splits in main:
        if splits.train is not None or is_cut(groups, splits.blocks[0]).any():
            for place, split in enumerate(splits.each(), number):
                check_groups_whole(groups, *split.indices(), f"In cv, split {place}")
        number += len(splits)


def is_cut(groups: Ints, blocks: Ints) -> Array:
    """Return a mask that holds some row of each group that lies in several blocks."""
    block_of = np.empty(len(groups), dtype=np.intp)
    block_of[groups] = blocks
    return np.asarray(block_of[groups] != blocks)


def _each_group(labels: object, targets: Targets) -> Splits | None:
    """Return LeaveOneGroupOut's splits without listing their rows, if it has the risk's groups."""
    if targets.groups is None or not targets.groups.any() or count_rows(labels) != len(targets):
        return None
    if not np.array_equal(as_codes(labels, "groups", len(targets)), targets.groups):
        return None
    names, blocks = np.unique(np.asarray(labels), return_inverse=True)
    check_budget(len(names))
    return partition(blocks, len(names))


def is_exchangeable(cv: CV, main: list[Splits]) -> bool:
    """Return whether other random splits of the same rows would be as valid as these."""
    return isinstance(cv, BaseShuffleSplit) or all(splits.is_partition for splits in main)


def iterate(
    cv: Any, X: Rows, y: Rows, params: Mapping[str, object]
) -> Iterator[tuple[ArrayLike, ArrayLike]]:
    """Yield a splitter's or an iterable's (train, test) pairs, within the limit on fits."""
    if isinstance(cv, str | type) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise TypeError(
            f"cv must be a number of folds, a splitter or an iterable of (train, test); got {cv!r}."
        )
    if hasattr(cv, "get_n_splits"):
        check_budget(call_splitter(cv.get_n_splits, X, y, params))
    for count, pair in enumerate(
        call_splitter(cv.split, X, y, params) if hasattr(cv, "split") else cv, 1
    ):
        check_budget(count)
        yield pair


def call_splitter(method: Callable[..., _T], X: Rows, y: Rows, params: Mapping[str, object]) -> _T:
    """Call `split` or `get_n_splits` with those of the parameters that it takes."""
    declared = inspect.signature(method).parameters
    kinds = [parameter.kind for parameter in declared.values()]
    if Parameter.VAR_KEYWORD in kinds:
        return method(X, y, **params)
    taken = {name: value for name, value in params.items() if name in declared}
    if (
        "groups" not in declared
        and len(params) == 1
        and (len(kinds) > 2 or Parameter.VAR_POSITIONAL in kinds)
    ):
        return method(X, y, params.get("groups"))  # it has another name for them
    return method(X, y, **taken)


def as_splits(pairs: Iterable[tuple[ArrayLike, ArrayLike]], targets: Targets) -> list[Splits]:
    """Check (train, test) pairs, and store runs of them that form a partition as one."""
    n_rows, main = len(targets), []
    blocks, count = np.full(n_rows, -1), 0
    orders: dict[int, Ints] = {}
    test_orders: dict[int, Ints] = {}

    def close() -> None:
        nonlocal count, orders, test_orders
        if count:
            splits = partition(np.where(blocks < 0, count, blocks), count)
            main.append(replace(splits, _orders=orders, _test_orders=test_orders))
            blocks[:], count, orders, test_orders = -1, 0, {}, {}

    for number, pair in enumerate(pairs):
        train, test, is_rest = _check_split(pair, number, targets)
        if not is_rest or (blocks[test] >= 0).any():
            close()
        blocks[test] = count
        if is_rest and (train[1:] < train[:-1]).any():
            orders[count] = as_small_ints(train)
        if (test[1:] < test[:-1]).any():
            test_orders[count] = as_small_ints(test)
        count += 1
        if not is_rest:
            close()
            main[-1] = replace(main[-1], train=as_small_ints(train))
    close()
    if not main:
        raise ValueError(
            "cv gave no splits. If it is a generator, an earlier fit has used it up (it is "
            "exhausted): pass list(cv), or the splitter itself."
        )
    return main


def as_positions(rows: ArrayLike, n_rows: int, number: int = 0) -> Ints:
    """Return the positions that indices or a boolean mask select."""
    rows = np.asarray(rows)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if not rows.size:
        raise ValueError(f"In split {number} of cv, the training or the test set is empty.")
    if (
        rows.ndim != 1
        or rows.dtype.kind not in "iu"
        or rows.min() < -n_rows
        or rows.max() >= n_rows
    ):
        raise ValueError(
            f"In split {number} of cv, rows must be given as positions below {n_rows:,}, "
            "or as a boolean mask of that length."
        )
    positions: Ints = rows.astype(np.intp, copy=False)
    return positions % n_rows if positions.min() < 0 else positions


def check_groups_whole(groups: Ints, train: Ints, test: Ints, where: str) -> None:
    """Refuse a split that has rows of one group on both sides."""
    tested = np.zeros(len(groups), dtype=bool)
    tested[groups[test]] = True
    if (cut := tested[groups[train]]).any():
        rows = np.flatnonzero(groups == groups[train][cut.argmax()])
        raise ValueError(
            f"{where} cuts a group: {name_rows(rows)} belong together and are on both sides. "
            "Pass a number as cv, or a splitter that keeps groups whole, such as GroupKFold. For "
            "groups that recur over time, pass time= too."
        )


def _check_split(
    pair: tuple[ArrayLike, ArrayLike], number: int, targets: Targets
) -> tuple[Ints, Ints, bool]:
    """Return the training rows, the test rows, and whether the first are just the rest."""
    if count_rows(pair) != 2:
        raise TypeError(f"In cv, split {number} is not a pair (train, test); got {pair!r:.60}.")
    train, test = (as_positions(rows, len(targets), number) for rows in pair)
    seen = np.zeros(len(targets), dtype=bool)
    seen[test] = True
    if (shared := train[seen[train]]).size:
        raise ValueError(
            f"In split {number} of cv, the training and test rows overlap, in "
            f"{name_rows(shared)}. A model must not be tested on rows that it has seen."
        )
    if np.count_nonzero(seen) < len(test):
        raise ValueError(f"In split {number} of cv, a test row is listed more than once.")
    seen[train] = True
    return train, test, len(train) + len(test) == len(targets) and bool(seen.all())


def shuffled_folds(asked: int, targets: Targets, seed: int) -> Splits:
    """Return what an integer cv means: fewer folds than asked, if the rows call for that."""
    if targets.labelled is not None and targets.codes is not None:
        targets = replace(targets, codes=np.where(targets.labelled, targets.codes + 1, 0))
    codes, groups = targets.codes, targets.groups
    design = Design(targets, (), np.random.default_rng(seed), _stratify=codes is not None)
    if design.n_units < 2:
        raise ValueError("Cross-validation needs at least two groups; groups has one.")
    n_folds, rarest = min(asked, design.n_units), count_rarest(targets)
    if _FEWEST_FOLDS <= rarest < n_folds:
        n_folds = rarest
    if groups is not None or rarest < n_folds:
        return partition(design.random_folds(n_folds), n_folds)
    return partition(fold_of_each_row(len(targets), n_folds, codes, seed), n_folds)


def count_rarest(targets: Targets) -> int:
    """Return the number of rows, or of groups, that hold the rarest class; without classes, all."""
    n, groups = len(targets), targets.groups
    codes = np.zeros(n, np.intp) if targets.codes is None else targets.codes.astype(np.intp)
    members = codes if groups is None else np.unique(codes * n + groups) // n
    return int(np.bincount(members).min())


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


def check_inner_splitters(estimator: BaseEstimator, targets: Targets) -> None:
    """Refuse a `ForwardSplit` inside a model, where it would take the groups for its stamps."""
    for inner in filter(reads_groups_as_time, estimators_in(estimator)):
        whose = f"The ForwardSplit of {type(inner).__name__}"
        if is_routing():
            raise ValueError(
                f"{whose} gets groups and not time when metadata routing is on, so it could train "
                "on the future. Tune with RiskGridSearchCV or RiskRandomizedSearchCV, which read "
                "time=, or turn routing off."
            )
        if targets.time is None and targets.groups is not None:
            raise ValueError(
                f"{whose} would take the groups for dates. Pass each row's date or period as time=."
            )
