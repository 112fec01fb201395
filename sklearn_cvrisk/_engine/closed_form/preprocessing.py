"""The steps before a linear model, and what each of them learns from a training set.

These steps may stand in this order, in a Pipeline or in the branches of a `ColumnTransformer`.
Each is optional, and a last scaler may follow the branches. Every split keeps its own fills,
categories and scales.

- `SimpleImputer`, with any named strategy. Before an encoder it must be "most_frequent" or
  "constant", without indicators.
- `OneHotEncoder`, with automatic categories, a `drop` of None, "first" or "if_binary", and a
  `handle_unknown` other than "warn".
- `StandardScaler`, if it copies.

Real fits run for a sparse X or several hundred encoded columns, and if a training set has an empty
column or lacks a category that would raise an error.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import check_array

from ..._support.checks import MAX_FITS
from ..._support.types import Array, Floats, Ints
from ..._support.upstream import plain_columns
from ..data import take
from .problem import TYPICAL_ROWS, Declined, is_matched, require
from .sums import BATCH_VALUES, pieces

# Given the numbers of some splits, how often each row trains each of them.
Trains = Callable[[Ints], Array]


@dataclass(frozen=True)
class Branch:
    """Some columns of X, or None for all, and the steps that they pass through in this order."""

    columns: Any
    imputer: SimpleImputer | None
    encoder: OneHotEncoder | None
    scaler: StandardScaler | None


@dataclass(frozen=True, kw_only=True)
class Steps:
    """A model, and what comes before it: branches side by side, then a scaler of all columns.

    `weight_names` are the fit parameters that hold the scaler's weights and the model's.
    """

    transformer: ColumnTransformer | None
    branches: list[Branch]
    scaler: StandardScaler | None
    model: BaseEstimator
    weight_names: tuple[str | None, str]

    @property
    def is_plain(self) -> bool:
        """Whether the model gets the columns of X, at most scaled."""
        return self.transformer is None and not any(b.imputer or b.encoder for b in self.branches)

    @property
    def is_sparse(self) -> bool:
        """Whether the model, once fitted, got a sparse matrix."""
        if self.transformer is not None:
            return bool(self.transformer.sparse_output_)
        return any(each.encoder and each.encoder.sparse_output for each in self.branches)


def read_steps(estimator: BaseEstimator, is_fitted: bool = False) -> Steps:
    """Return the steps of a model or a Pipeline, declining any that the algebra doesn't match."""
    model, before, scaler_weights, weights = estimator, [], None, "sample_weight"
    if is_matched(estimator, Pipeline):
        *before, (name, model) = estimator.steps
        weights = f"{name}__sample_weight"
    chain = [each for _, step in before for each in _flattened(step)]
    scaler = chain.pop() if chain and is_matched(chain[-1], StandardScaler) else None
    transformer = chain[0] if len(chain) == 1 and is_matched(chain[0], ColumnTransformer) else None
    branches = list(_branches(transformer, is_fitted)) if transformer else [_branch(None, chain)]
    # Scaling twice is scaling once only if both scalers weigh the rows alike.
    if scaler and before[-1][1] is scaler and not any(each.scaler for each in branches):
        scaler_weights = f"{before[-1][0]}__sample_weight"
    return Steps(
        transformer=transformer,
        branches=branches,
        scaler=scaler,
        model=model,
        weight_names=(scaler_weights, weights),
    )


def _flattened(step: Any) -> list[BaseEstimator]:
    if is_matched(step, Pipeline):
        return [each for _, inner in step.steps for each in _flattened(inner)]
    return [] if step is None or step == "passthrough" else [step]


def _branches(transformer: ColumnTransformer, is_fitted: bool) -> Iterator[Branch]:
    given = [*transformer.transformers, ("remainder", transformer.remainder, None)]
    require([isinstance(each, tuple) and len(each) == 3 for each in given])
    used = transformer.transformers_ if is_fitted else given
    for (name, declared, selector), (_, step, columns) in zip(given, used, strict=False):
        # Any other function might choose its columns by the training rows.
        require(not callable(selector) or type(selector) is make_column_selector)
        if declared == "drop" or (is_fitted and _is_empty(transformer.output_indices_[name])):
            continue
        chain = _flattened(declared if isinstance(declared, str) else step)
        yield _branch(plain_columns(columns), chain)


def _is_empty(outputs: slice) -> bool:
    return bool(outputs.start == outputs.stop)


def _branch(columns: Any, chain: list[BaseEstimator]) -> Branch:
    imputer, encoder, scaler = (
        chain.pop(0) if chain and is_matched(chain[0], kind) else None
        for kind in (SimpleImputer, OneHotEncoder, StandardScaler)
    )
    require(not chain)
    if imputer and encoder:
        require(imputer.strategy in ("most_frequent", "constant") and not imputer.add_indicator)
    return Branch(columns, imputer, encoder, scaler)


class Feature:
    """A column of X as `width` columns of the table. Each row fills just one of them.

    `places` says which, and `values` with what. Numbers are stored less their `centre`.
    """

    def __init__(self, places: Any, values: Any, width: int = 1, centre: float = 0) -> None:
        self.places, self.values, self.width, self.centre = places, values, width, centre

    @property
    def reach(self) -> Floats:
        """The greatest size in each of the columns. All but the first hold only 0 and 1."""
        return np.append(np.max(np.abs(self.values)), np.ones(self.width - 1))

    def learn(
        self, sums: Floats, trains: Trains, n_rows: Floats
    ) -> tuple[ArrayLike, ArrayLike, ArrayLike]:
        """Return how each training set makes the model's columns, given its sums of the table's.

        That is, with a line for each set: the model's column that each of the table's is added
        to, the factor that it gets there, and which of the model's columns exist.
        """
        return 0, 1, True


class Indicator(Feature):
    """Whether a number is missing. The model sees it only if some training row's is."""

    def learn(
        self, sums: Floats, trains: Trains, n_rows: Floats
    ) -> tuple[ArrayLike, ArrayLike, ArrayLike]:
        return 0, 1, sums > 0


class Imputed(Feature):
    """Numbers with gaps: a column of the known ones, and a column of ones for the others."""

    def __init__(self, column: Floats, is_missing: Array, strategy: str, fill: float) -> None:
        require(not is_missing.all())
        # The refit's fill would be a poor centre: a constant may be far from the data, as -999 is.
        centre = float(np.median(column[~is_missing][:: 1 + len(column) // TYPICAL_ROWS]))
        super().__init__(is_missing, np.where(is_missing, 1, column - centre), 2, centre)
        self.strategy, self.fill = strategy, fill - centre

    def learn(
        self, sums: Floats, trains: Trains, n_rows: Floats
    ) -> tuple[ArrayLike, ArrayLike, ArrayLike]:
        n_known = n_rows - sums[:, 1]
        require(n_known > 0)  # or else the imputer may drop the column
        factors = np.ones_like(sums)
        if self.strategy == "constant":
            factors[:, 1] = self.fill
        elif self.strategy == "mean":
            factors[:, 1] = sums[:, 0] / n_known
        else:
            numbers = np.arange(len(sums))
            for part in pieces(len(sums), size=max(1, BATCH_VALUES // len(self.values))):
                factors[part, 1] = self._typical(trains(numbers[part]))
        return 0, factors, [True, False]

    @cached_property
    def _order(self) -> Ints:
        known = np.flatnonzero(~self.places)
        return np.asarray(known[self.values[known].argsort()])

    def _typical(self, counts: Array) -> Floats:
        """Return each training set's median, or the least of its most frequent values."""
        values, counts = self.values[self._order], counts.take(self._order, axis=1)
        if self.strategy == "most_frequent":
            starts = np.flatnonzero(np.diff(values, prepend=-np.inf))
            most = np.add.reduceat(counts, starts, axis=1, dtype=np.intp).argmax(axis=1)
            return np.asarray(values[starts[most]])
        middles = [_middle_places(each) for each in counts]
        return np.asarray(values[np.array(middles)].mean(axis=1))


def _middle_places(counts: Array) -> Ints:
    """Return the places of the two middle items, given how many stand at each place."""
    # Without repeated rows the places can simply be listed, which is quicker than a running sum.
    places = (
        np.flatnonzero(counts) if counts.dtype == bool else np.arange(len(counts)).repeat(counts)
    )
    return places[[(len(places) - 1) // 2, len(places) // 2]]


class Categories(Feature):
    """A column for each of the refit's categories, and a spare one where it is needed.

    In the table the spare column holds the rows to be imputed. For the model it holds the
    infrequent categories, which the encoder also puts last.
    """

    def __init__(self, column: Array, branch: Branch, number: int) -> None:
        assert branch.encoder is not None
        self.encoder: OneHotEncoder = branch.encoder
        imputer = branch.imputer
        categories = self.encoder.categories_[number].tolist()
        self.spare = len(categories)
        places = {category: place for place, category in enumerate(categories)}
        self.fill = None
        if imputer and imputer.strategy == "constant":
            self.fill = places.get(imputer.statistics_[number])
        has_none = None in places
        if imputer:
            places[imputer.missing_values] = self.spare
        found = np.fromiter(map(places.get, column.tolist(), repeat(-1)), np.int32, len(column))
        if (unknown := np.flatnonzero(found < 0)).size:  # NaN equals no key
            require(column[unknown] != column[unknown])
            found[unknown] = max((p for key, p in places.items() if key != key), default=-1)
            require(found >= 0)
        self.is_imputed = bool(found.max() == self.spare)
        if self.is_imputed:
            assert imputer is not None
            # In a tie for the most frequent, None has no place in the order.
            require(self.fill is not None if imputer.strategy == "constant" else not has_none)
        is_grouped = self.encoder.min_frequency or self.encoder.max_categories
        super().__init__(found, 1, self.spare + bool(self.is_imputed or is_grouped))

    def learn(
        self, sums: Floats, trains: Trains, n_rows: Floats
    ) -> tuple[ArrayLike, ArrayLike, ArrayLike]:
        encoder, spare, splits = self.encoder, self.spare, np.arange(len(sums))
        counts = sums[:, :spare].copy()
        fills = counts.argmax(axis=1) if self.fill is None else self.fill
        if self.is_imputed:
            require(counts.any(axis=1))  # or else the imputer may drop the column
            counts[splits, fills] += sums[:, spare]
        is_seen = counts > 0
        require(encoder.handle_unknown != "error" or is_seen)
        is_rare = self._infrequent(counts, n_rows) & is_seen
        exists = np.column_stack([is_seen & ~is_rare, is_rare.any(axis=1)])
        if encoder.drop is not None:
            drops = splits if encoder.drop == "first" else splits[exists.sum(axis=1) == 2]
            exists[drops, exists[drops].argmax(axis=1)] = False
        require(exists.any(axis=1))
        if encoder.handle_unknown == "infrequent_if_exist" and self.width > spare:
            is_rare |= ~is_seen
        targets = np.where(is_rare, spare, np.arange(spare))
        targets = np.column_stack([targets, targets[splits, fills]])
        return targets[:, : self.width], 1, exists[:, : self.width]

    def _infrequent(self, counts: Floats, n_rows: Floats) -> Array:
        """Return which categories are below `min_frequency`, or beyond `max_categories`."""
        fewest, most = self.encoder.min_frequency or 0, self.encoder.max_categories
        is_rare = counts < (
            int(fewest) if isinstance(fewest, Integral) else fewest * n_rows[:, None]
        )
        if most is not None:
            # The infrequent ones count as one of the most. A tie goes to the later category.
            ranks = counts.argsort(axis=1, kind="stable").argsort(axis=1)
            is_rare |= ranks <= self.spare - most
        return np.asarray(is_rare)


def read_numbers(X: Any) -> Floats:
    """Return numbers in the precision that scikit-learn would compute with."""
    try:
        kinds = (np.float64, np.float32, np.float16)
        return np.asarray(check_array(X, dtype=kinds, ensure_all_finite=False))
    except (TypeError, ValueError):
        raise Declined from None


def read_features(branch: Branch, X: Any, n_splits: int) -> tuple[list[Feature], bool]:
    """Return a fitted branch's features in the model's order, and whether they are in float64."""
    block = X if branch.columns is None else take(X, branch.columns, axis=1)
    require(len(block.shape) == 2)
    if branch.encoder:
        require(len(branch.encoder.categories_) == block.shape[1])
        columns = (np.asarray(take(block, at, axis=1)) for at in range(block.shape[1]))  # type: ignore[arg-type]
        try:
            return [Categories(each, branch, at) for at, each in enumerate(columns)], True
        except TypeError:  # pandas' NA is neither equal to itself nor unequal
            raise Declined from None

    numbers, imputer = read_numbers(block), branch.imputer
    features: list[Feature] = []
    indicators: list[Feature] = []
    for at, column in enumerate(np.ascontiguousarray(numbers.T, dtype=float)):
        is_missing = np.isnan(column)
        if imputer and not isinstance(imputer.missing_values, str | None):
            is_missing |= column == imputer.missing_values
        if not (imputer and is_missing.any()):
            centre = column.mean()
            features.append(Feature(0, column - centre, centre=centre))
            continue
        # A median or a mode reads all rows for each split, so the limit on fits holds for it.
        require(imputer.strategy in ("mean", "constant") or n_splits <= MAX_FITS)
        require(not isinstance(fill := imputer.statistics_[at], str | None))
        features.append(Imputed(column, is_missing, imputer.strategy, float(fill)))
        if imputer.add_indicator:
            indicators.append(Indicator(0, is_missing))
    return features + indicators, numbers.dtype == np.float64
