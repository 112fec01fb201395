"""How much worse a model gets when some columns are shuffled, as a difference of row losses."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy import stats
from scipy.sparse.csgraph import connected_components

from .._data.features import Features, evenly_spaced
from .._data.predictions import Predictions
from .._engine.shuffling import MAX_FEATURES, places_on
from .._records.estimate import Estimate
from .._scorers.scorer_loss import ScorerLoss
from .._support.types import Floats, Ints
from .._support.workers import Workers
from ..losses._metric import Metric
from .differences import at_any_level, p_value
from .estimates import Settings
from .resampling import Resampler
from .row_losses import RowLosses

Method = Literal["permutation", "refit"]

# Givers from a stratified fold of m rows overstate an importance by up to one part in m.
_FEWEST_IN_A_POOL = 50
# Heuristics: the rank correlation that is called strong, and the rows that it is judged on.
STRONG_CORRELATION = 0.8
_ROWS_COMPARED = 1_000
_BEYOND_CHANCE = 4.0


@dataclass(frozen=True, kw_only=True, eq=False)
class Givers:
    """Says, for each shuffle, whose values each row takes. Every family of splits shares that.

    A row takes them from its own pool, and from another unit. `rings` lists each pool's rows in
    random order, and `pools` has each row's pool, or -1 for a row that is not tested or has no
    weight. If a scorer is resampled, the units are its blocks, and `carriers` has a row of each
    block that holds the block's contribution.
    """

    rings: list[Ints]
    pools: Ints
    units: Ints
    carriers: Ints | None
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
    ) -> "Givers":
        """Return the givers for a metric of these predictions."""
        targets, layout = predictions.targets, predictions.counted_layouts["main"]
        every = np.arange(len(targets))
        tested, carriers = every[layout.tested], None
        units = targets.groups if targets.time is None else targets.time
        units = every if units is None else units.astype(np.intp)
        if isinstance(loss := metric.loss, ScorerLoss):
            in_order = settings.interval.is_for_time_order
            blocks, own = Resampler(metric, loss, predictions, targets, in_order, Workers()).blocks
            present, firsts = np.unique(units[tested], return_index=True)
            units, carriers = blocks, tested[firsts[present.searchsorted(own)]]
        if not np.ptp(units[tested]):
            units, carriers = every, None

        pools = np.full(len(targets), -1)
        pools[tested] = 0
        order = np.random.default_rng([seed, 3]).permutation(tested)
        givers = cls(rings=[order], pools=pools, units=units, carriers=carriers, seed=seed)
        if layout.folds is None or layout.repeats is not None or carriers is not None:
            return givers
        folds = pools.copy()
        folds[tested] = np.unique(np.asarray(layout.folds), return_inverse=True)[1]
        pairs = np.unique(folds[tested] * (units.max() + 1) + units[tested])
        if (fewest := np.bincount(pairs // (units.max() + 1)).min()) < 2:
            return givers
        is_random = has_random_folds and targets.time is None
        givers = replace(givers, folds=folds, has_random_folds=is_random)
        # A model may know a training row's values by heart, so the row's own fold is the better
        # pool, wherever that is a large and fair sample of the rows.
        return givers._within(folds) if is_random and fewest >= _FEWEST_IN_A_POOL else givers

    def for_feature(self, name: Any, features: Features, columns: Ints, owners: Ints) -> "Givers":
        """Return givers from the row's own fold, if a column identifies the rows' `owners`.

        A model can learn a training row's identifier, though it is of no use on a new row.
        """
        if len(self.rings) > 1:
            return self
        kinds = {features.names_units(column, owners) for column in columns}
        if self.folds is not None:
            is_needed = "text" in kinds or ("numbers" in kinds and self.has_random_folds)
            return self._within(self.folds) if is_needed else self
        if "text" in kinds:
            raise ValueError(
                f"The feature {name!r} has text that few rows share, as an identifier does. With "
                "these splits or this scorer a row would get a training row's text, which the "
                'model may know by heart. Use method="refit", or leave it out of features=.'
            )
        return self

    def _within(self, pools: Ints) -> "Givers":
        [order] = self.rings
        order = order[np.argsort(pools[order], kind="stable")]
        rings = np.split(order, np.flatnonzero(np.diff(pools[order])) + 1)
        return replace(self, rings=rings, pools=pools)

    def draw(self, step: int) -> tuple[Ints, Ints]:
        """Return each row's giver in one shuffle, and the row that is credited as that giver."""
        rng, units = np.random.default_rng([self.seed, 4, step]), self.units
        givers = np.resize(self.rings[0], len(units))  # a row outside the pools takes any
        for ring in self.rings:
            givers[ring] = places_on(ring, step)
            if (clashing := ring[units[givers[ring]] == units[ring]]).size:
                by_unit, starts, sizes = self._by_unit(ring)
                start, size = starts[units[clashing]], sizes[units[clashing]]
                picks = rng.integers(len(ring) - size)  # among the rows of the other units
                givers[clashing] = by_unit[picks + size * (picks >= start)]
        if self.carriers is None:
            return givers, givers
        # Resampling finds only a whole block's contribution, so one block must give all its values.
        sources = units[givers[self.carriers]][units]
        by_unit, starts, sizes = self._by_unit(self.rings[0])
        places, theirs = np.arange(len(by_unit)) + rng.integers(len(by_unit)), sources[by_unit]
        givers[by_unit] = by_unit[starts[theirs] + places % sizes[theirs]]
        return givers, self.carriers[sources]

    def _by_unit(self, ring: Ints) -> tuple[Ints, Ints, Ints]:
        """Return a pool's rows sorted by unit, and each unit's start and size among them."""
        sizes = np.bincount(self.units[ring])
        return ring[np.argsort(self.units[ring], kind="stable")], np.cumsum(sizes) - sizes, sizes

    def with_credit(self, rise: RowLosses, credited: Ints) -> RowLosses:
        """Add to each row's rise in loss what its own values did to the row that took them.

        The mean rise is a U-statistic over pairs of rows, so a row bears on it twice: as a
        receiver and as a giver (Hoeffding 1948). The mean itself stays as it is.
        """
        main = self._credit(rise, "main", rise.values, credited)
        by_role: dict[str, Floats] = {
            role: values + (main if role == "main" else self._credit(rise, role, values, credited))
            for role, values in rise.by_role.items()
        }
        return replace(rise, values=rise.values + main, by_role=by_role)

    def _credit(self, rise: RowLosses, role: str, values: Floats, credited: Ints) -> Floats:
        """Return, for each prediction of a family of splits, its row's part as a giver."""
        n_rows = rise.n_rows
        rows = np.arange(n_rows)[rise.layouts[role].rows]
        counts = np.bincount(rows, minlength=n_rows)
        means = np.bincount(rows, values, n_rows) / np.maximum(counts, 1)
        weights = np.ones(n_rows) if rise.weights is None else rise.weights
        shares, pools = weights * ((counts > 0) & (self.pools >= 0)), np.maximum(self.pools, 0)
        totals = np.bincount(pools, shares)
        centres = np.bincount(pools, shares * means) / np.where(totals > 0, totals, 1)
        given = np.bincount(credited, shares * (means - centres[pools]), n_rows)
        return np.asarray(given[rows] / weights[rows])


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
        total, count = replace(kept, values=total.values + rise.values, by_role=by_role), count + 1
    by_role = {role: values / count for role, values in total.by_role.items()}
    return replace(total, values=total.values / count, by_role=by_role)


def estimate_and_test(rise: RowLosses, settings: Settings) -> tuple[Estimate, float]:
    """Return the estimate of a rise in loss, and the one-sided p-value for there being none."""
    difference = at_any_level(rise, settings)
    found, tail = difference(settings.confidence_level), p_value(difference, settings) / 2
    return found, tail if found.value > 0 else 1 - tail


def shown_useful(p_values: Mapping[Any, float], confidence_level: float) -> list[Any]:
    """Return the names that pass Holm's (1979) step-down test, in the order given.

    The last step is no laxer than the one before it, so that no interval of these includes 0.
    """
    passed = set()
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        if p_values[name] >= (1 - confidence_level) / max(len(p_values) - rank, 2):
            break
        passed.add(name)
    return [name for name in p_values if name in passed]


def related_columns(X: Any, names: Sequence[Any], sets: Iterable[Ints]) -> list[list[Any]]:
    """Return the clusters of strongly correlated columns that some feature would pull apart."""
    features, sets = Features(X), list(sets)
    if features.n_columns != len(names):
        return []
    rows = evenly_spaced(features.n_rows, _ROWS_COMPARED)
    columns = features.most_filled(rows, MAX_FEATURES)
    ranks = stats.rankdata(features.numbers(rows, columns), axis=0, nan_policy="omit")
    ranks = np.nan_to_num(ranks - (np.isfinite(ranks).sum(axis=0) + 1) / 2)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), 1e-12)
    least = max(STRONG_CORRELATION, _BEYOND_CHANCE / np.sqrt(len(rows)))
    labels = connected_components(np.abs(ranks.T @ ranks) >= least, directed=False)[1]
    clusters = (columns[labels == label] for label in np.flatnonzero(np.bincount(labels) > 1))
    return [
        [names[column] for column in cluster]
        for cluster in clusters
        if any(0 < np.isin(cluster, each).sum() < len(cluster) for each in sets)
    ]
