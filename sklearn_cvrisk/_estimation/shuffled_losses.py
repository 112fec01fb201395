"""How much worse a model gets when some columns are shuffled, as a difference of row losses."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import stats
from scipy.sparse.csgraph import connected_components

from .._data.features import Features, evenly_spaced
from .._data.predictions import Predictions
from .._engine.shuffling import MAX_FEATURES, places_on
from .._records.estimate import Estimate
from .._scorers.scorer_loss import ScorerLoss
from .._support.types import Floats, Ints, Rows
from .._support.workers import Workers
from ..losses._metric import Metric
from .calls import weighted_sum
from .differences import at_any_level, p_value
from .estimates import Settings
from .resampling import Resampler
from .row_losses import RowLosses

Method = Literal["permutation", "refit"]

# Donors from a stratified fold of m rows overstate an importance by up to one part in m, so a
# fold must have this many units to serve as a pool: that is 2% at most.
_FEWEST_IN_A_POOL = 50
# Heuristics: the rank correlation that is called strong, and the rows that it is judged on.
STRONG_CORRELATION = 0.8
_ROWS_COMPARED = 1_000
# A heuristic: on few rows, a correlation must also be this many standard errors from 0.
_BEYOND_CHANCE = 4.0

# Beside the seed, these keep the draws here apart from those of the splits.
_ORDER_STREAM, _CLASH_STREAM = 3, 4


def random_order(rows: int | Ints, seed: int) -> Ints:
    """Return some rows, or so many, in the one random order along which every shuffle moves."""
    return np.random.default_rng([seed, _ORDER_STREAM]).permutation(rows)


@dataclass(frozen=True, kw_only=True, eq=False)
class Donors:
    """Says, for each shuffle, whose values each row takes: its donor, in every family of splits.

    A donor is from the row's own pool, and from another unit: a row, a group or a moment.
    `cycles` lists each pool's rows in random order, and shuffle r moves the values r places round
    that permutation cycle. `pools` has each row's pool, or -1 for a row that is not tested or has
    no weight. If a scorer is resampled, the units are its blocks, and `representatives` has the
    row of each block that holds the block's contribution.
    """

    cycles: list[Ints]
    pools: Ints
    units: Ints
    representatives: Ints | None
    seed: int
    # Each tested row's fold, if the folds could serve as pools.
    folds: Ints | None = None
    has_random_folds: bool = False

    @classmethod
    def of(
        cls,
        metric: Metric,
        predictions: Predictions,
        settings: Settings,
        seed: int,
        *,
        has_random_folds: bool,
    ) -> "Donors":
        """Return the donors for a metric of these predictions."""
        targets, layout = predictions.targets, predictions.counted_layouts["main"]
        all_rows = np.arange(len(targets))
        tested, representatives = all_rows[layout.tested], None
        units = targets.groups if targets.time is None else targets.time
        units = all_rows if units is None else units.astype(np.intp)
        if isinstance(metric.loss, ScorerLoss):
            in_order = settings.interval.is_for_time_order
            resampler = Resampler(metric, metric.loss, predictions, targets, in_order, Workers())
            blocks, representative_units = resampler.blocks
            # Of a block's representative unit, take the first tested row.
            tested_units, firsts = np.unique(units[tested], return_index=True)
            representatives = tested[firsts[tested_units.searchsorted(representative_units)]]
            units = blocks
        if not np.ptp(units[tested]):  # with one unit, any other row must do
            units, representatives = all_rows, None

        pools = np.full(len(targets), -1)
        pools[tested] = 0
        donors = cls(
            cycles=[random_order(tested, seed)],
            pools=pools,
            units=units,
            representatives=representatives,
            seed=seed,
        )
        if layout.folds is None or layout.repeats is not None or representatives is not None:
            return donors
        folds = pools.copy()
        folds[tested] = np.unique(np.asarray(layout.folds), return_inverse=True)[1]
        fewest = _units_by_fold(folds[tested], units[tested]).min()
        if fewest < 2:
            return donors
        is_random = has_random_folds and targets.time is None
        donors = replace(donors, folds=folds, has_random_folds=is_random)
        # A model may know a training row's values by heart, so the row's own fold is the better
        # pool, wherever that is a large and fair sample of the rows.
        return donors._within(folds) if is_random and fewest >= _FEWEST_IN_A_POOL else donors

    def for_feature(
        self, name: Hashable, features: Features, columns: Ints, owners: Ints
    ) -> "Donors":
        """Return donors from the row's own fold, if a column identifies the rows' `owners`.

        A model can learn a training row's identifier, though it is of no use on a new row.
        """
        if len(self.cycles) > 1:
            return self
        kinds = {features.names_units(column, owners) for column in columns}
        if self.folds is not None:
            is_needed = "text" in kinds or ("numbers" in kinds and self.has_random_folds)
            return self._within(self.folds) if is_needed else self
        if "text" in kinds:
            raise ValueError(
                f"The feature {name!r} has text that few rows share, as an identifier does. With "
                "these splits or this scorer a row would get a training row's text, which the "
                'model may know by heart. Use method="refit"; or a number as cv, with a built-in '
                "measure such as balanced_accuracy; or leave it out of features=."
            )
        return self

    def _within(self, pools: Ints) -> "Donors":
        """Return the donors with their one cycle cut into one for each pool."""
        [order] = self.cycles
        order = order[np.argsort(pools[order], kind="stable")]
        cycles = np.split(order, np.flatnonzero(np.diff(pools[order])) + 1)
        return replace(self, cycles=cycles, pools=pools)

    def draw(self, step: int) -> tuple[Ints, Ints]:
        """Return each row's donor in one shuffle, and the row that is credited as that donor."""
        rng, units = np.random.default_rng([self.seed, _CLASH_STREAM, step]), self.units
        donors = np.resize(self.cycles[0], len(units))  # a row outside the pools takes any
        for cycle in self.cycles:
            donors[cycle] = places_on(cycle, step)
            clashing = cycle[units[donors[cycle]] == units[cycle]]
            if clashing.size:
                # Draw a place among the other units' rows, and step over the row's own unit.
                by_unit, starts, sizes = self._by_unit(cycle)
                own_start, own_size = starts[units[clashing]], sizes[units[clashing]]
                places = rng.integers(len(cycle) - own_size)
                places = np.where(places >= own_start, places + own_size, places)
                donors[clashing] = by_unit[places]
        if self.representatives is None:
            return donors, donors

        # Resampling finds only a whole block's contribution, so a block takes all its values from
        # one other: that of its representative's donor. Its rows go round that block's in turn.
        donor_block_of_block = units[donors[self.representatives]]
        donor_block_of_row = donor_block_of_block[units]
        by_unit, starts, sizes = self._by_unit(self.cycles[0])
        turns = np.arange(len(by_unit)) + rng.integers(len(by_unit))
        blocks = donor_block_of_row[by_unit]
        donors[by_unit] = by_unit[starts[blocks] + turns % sizes[blocks]]
        return donors, self.representatives[donor_block_of_row]

    def _by_unit(self, cycle: Ints) -> tuple[Ints, Ints, Ints]:
        """Return a pool's rows sorted by unit, and each unit's start and size among them."""
        sizes = np.bincount(self.units[cycle])
        return cycle[np.argsort(self.units[cycle], kind="stable")], np.cumsum(sizes) - sizes, sizes

    def with_credit(self, rise: RowLosses, credited: Ints) -> RowLosses:
        """Add to each row's rise in loss what its own values did to the row that took them.

        The mean rise is a U-statistic over pairs of rows, so a row bears on it twice: as a
        receiver and as a donor (Hoeffding 1948). The mean itself stays as it is.
        """
        main = self._credit(rise, "main", rise.values, credited)
        by_role: dict[str, Floats] = {}
        for role, values in rise.by_role.items():
            credit = main if role == "main" else self._credit(rise, role, values, credited)
            by_role[role] = values + credit
        return replace(rise, values=rise.values + main, by_role=by_role)

    def _credit(self, rise: RowLosses, role: str, values: Floats, credited: Ints) -> Floats:
        """Return, for each prediction of a family of splits, its row's influence as a donor.

        A receiver j adds w_j * (rise_j - its pool's mean rise) to the weighted sum, and that is
        credited to its donor i. The interval will weight row i by w_i, so it is divided by that.
        """
        n_rows = rise.n_rows
        rows = np.arange(n_rows)[rise.layouts[role].rows]
        n_tests = np.bincount(rows, minlength=n_rows)
        row_rises = np.bincount(rows, values, n_rows) / np.maximum(n_tests, 1)
        weights = np.ones(n_rows) if rise.weights is None else rise.weights
        # Rows outside the pools are counted in the first, with no weight.
        receiver_weights = weights * ((n_tests > 0) & (self.pools >= 0))
        pools = np.maximum(self.pools, 0)

        pool_weights = np.bincount(pools, receiver_weights)
        pool_sums = np.bincount(pools, receiver_weights * row_rises)
        pool_means = pool_sums / np.where(pool_weights > 0, pool_weights, 1)
        received = receiver_weights * (row_rises - pool_means[pools])
        donated = np.bincount(credited, received, n_rows)
        return np.asarray(donated[rows] / weights[rows])


def _units_by_fold(folds: Ints, units: Ints) -> Ints:
    """Return the number of distinct units in each fold."""
    n_units = units.max() + 1
    pairs = np.unique(folds * n_units + units)  # one number for each pair of a fold and a unit
    return np.bincount(pairs // n_units)


def mean_of(rises: Iterator[RowLosses]) -> RowLosses:
    """Return the mean over shuffles, holding one at a time. Each must have any extra splits."""
    total, count = next(rises), 1
    for rise in rises:
        by_role: dict[str, Floats] = {
            role: values + rise.by_role[role]
            for role, values in total.by_role.items()
            if role in rise.by_role
        }
        kept = rise if rise.planned is None else total
        calls = weighted_sum([total.calls, rise.calls], [1, 1])
        total = replace(kept, values=total.values + rise.values, by_role=by_role, calls=calls)
        count += 1
    by_role = {role: values / count for role, values in total.by_role.items()}
    calls = weighted_sum([total.calls], [1 / count])
    return replace(total, values=total.values / count, by_role=by_role, calls=calls)


def estimate_and_test(rise: RowLosses, settings: Settings) -> tuple[Estimate, float]:
    """Return the estimate of a rise in loss, and the one-sided p-value for there being none."""
    difference = at_any_level(rise, settings)
    found, tail = difference(settings.confidence_level), p_value(difference, settings) / 2
    return found, tail if found.value > 0 else 1 - tail


def shown_useful(p_values: Mapping[Hashable, float], confidence_level: float) -> list[Hashable]:
    """Return the names that pass Holm's (1979) step-down test, in the order given.

    The last step is no laxer than the one before it, so that no interval of these includes 0.
    """
    passed = set()
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        n_left = len(p_values) - rank
        if p_values[name] >= (1 - confidence_level) / max(n_left, 2):
            break
        passed.add(name)
    return [name for name in p_values if name in passed]


def related_columns(
    X: Rows, names: Sequence[Hashable], sets: Iterable[Ints]
) -> list[list[Hashable]]:
    """Return the clusters of strongly correlated columns that some feature would pull apart."""
    features, sets = Features(X), list(sets)
    if features.n_columns != len(names):
        return []
    rows = evenly_spaced(features.n_rows, _ROWS_COMPARED)
    columns = features.most_filled(rows, MAX_FEATURES)
    ranks = stats.rankdata(features.numbers(rows, columns), axis=0, nan_policy="omit")
    # Centred and scaled, the ranks' products are Spearman's correlations. A gap counts as 0.
    mean_ranks = (np.isfinite(ranks).sum(axis=0) + 1) / 2
    ranks = np.nan_to_num(ranks - mean_ranks)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), 1e-12)  # a constant column stays 0
    least = max(STRONG_CORRELATION, _BEYOND_CHANCE / np.sqrt(len(rows)))
    _, labels = connected_components(np.abs(ranks.T @ ranks) >= least, directed=False)
    clusters = (columns[labels == label] for label in np.flatnonzero(np.bincount(labels) > 1))
    return [
        [names[column] for column in cluster]
        for cluster in clusters
        if any(0 < np.isin(cluster, each).sum() < len(cluster) for each in sets)
    ]
