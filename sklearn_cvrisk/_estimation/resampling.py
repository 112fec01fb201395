"""A row's influence on a scorer that has no formula for it.

The rows, or whole groups or moments, are dealt into blocks, and the scores of samples of the
blocks give each one's contribution. The blocks depend on the rows alone, so any two models are
resampled alike and their values can be paired. The samples are balanced half-samples (McCarthy
1969), or within folds the jackknife's.

1. Each row r of a Hadamard matrix, with signs s, keeps the blocks whose sign is positive: a share
   h of the weight. If that lacks a class, one row of it is added. With d the score of the
   half-sample less the whole score, z = 2·h·d.
2. A block's contribution is the mean over r of s·z. For a mean of row losses, that is exact.
3. The contributions are centred, and scaled so that their squares sum to var(z), times
   B/(B - 1)·(n - 1)/n for B blocks and n rows or groups.

A score that is taken within folds shares the blocks out among the folds. A fold may hold only a
row or two of a class, so there one block is left out at a time, and its contribution is -h·d.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from joblib import effective_n_jobs
from scipy import sparse
from scipy.linalg import hadamard
from sklearn.utils.parallel import delayed

from .._data.predictions import Predictions
from .._data.targets import Targets
from .._scorers.scorer_loss import Cells, ScorerLoss
from .._support.quiet import quietly
from .._support.types import Array, Floats, Ints, Response
from .._support.upstream import backend_uses_threads
from .._support.workers import Workers
from ..losses._base import Undefined
from ..losses._metric import Metric
from ..losses._ranking import comparable_scores
from .validity import NotFinite, check_predictions

# B. One less than a power of 2, so that the blocks fill a Hadamard matrix.
_BLOCKS = 127
# A heuristic. In time order a block is a stretch of rows, which must be long to hold their
# dependence.
_BLOCKS_IN_TIME_ORDER = 31
# Where the blocks are shared out among many folds, each fold still gets this many.
_FEWEST_BLOCKS_IN_A_FOLD = 3
# A limit on the cost: no more blocks are resampled at once, and no more folds scored one by one.
_MOST_BLOCKS = 255
# How many samples go to a worker at a time. It changes no result.
_SAMPLES_A_TASK = 16
# Shifting a fold adds about 2 / size to its rows' variance, so smaller folds are left as they are.
_FEWEST_TO_SHIFT = 50
# A heuristic: beyond this share, the samples that have a score understate its spread.
_MOST_UNDEFINED = 0.1
# The same for a widening's splits, whose models have seen fewer rows.
_MOST_UNDEFINED_IN_EXTRA = 0.5
# A change in a score below this share of it is rounding.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class _Subset:
    """Predictions that are scored together: those of a fold, or of all folds."""

    loss: ScorerLoss
    targets: Targets
    rows: Ints
    responses: dict[Response, Array]

    @cached_property
    def weights(self) -> Floats:
        weights = self.targets.weights
        return np.ones(len(self.rows)) if weights is None else weights[self.rows]

    @cached_property
    def cells(self) -> Cells | None:
        """The cells of the confusion matrix, if that is all the scorer needs."""
        if not self.loss.reads_counts:
            return None
        return Cells.of(self.responses["predict"], self.targets, self.rows)

    def value(self, picks: Ints | slice = slice(None)) -> float:
        if (cells := self.cells) is not None:
            counts = np.bincount(cells.of_prediction[picks], self.weights[picks], len(cells.true))
            return self._value_of_counts(counts)
        responses = {name: values[picks] for name, values in self.responses.items()}
        return self.loss.value(responses, self.targets, self.rows[picks])

    def values_of_samples(self, blocks: Ints, keeps: Array, first: int) -> list[float]:
        """Return the value of each sample, given the blocks that each keeps."""

        def of_rows(place: int) -> float:
            return self.value(self._with_every_class(keeps[place][blocks], first + place))

        if (cells := self.cells) is None:
            return _where_defined(of_rows, len(keeps))
        shape = len(cells.true), keeps.shape[1]
        by_block = sparse.coo_array((self.weights, (cells.of_prediction, blocks)), shape).tocsr()
        n_classes = len(np.unique(cells.true))

        def of_counts(place: int) -> float:
            counts = by_block @ keeps[place]
            if np.count_nonzero(np.bincount(cells.true, counts)) < n_classes:
                return of_rows(place)
            return self._value_of_counts(counts)

        return _where_defined(of_counts, len(keeps))

    def _value_of_counts(self, counts: Array) -> float:
        assert self.cells is not None
        if not counts.any():
            return math.nan
        labels = self.responses["predict"]
        return self.loss.value_of_counts(self.cells, counts, labels, self.targets, self.rows)

    def lone_row(self) -> int | None:
        """Return a row that is the only one of its class here, so that no sample can lack it."""
        if self.targets.codes is None:
            return None
        codes = self.targets.codes[self.rows]
        alone = self.rows[np.bincount(codes)[codes] == 1]
        return int(alone[0]) if alone.size else None

    def _with_every_class(self, kept: Array, turn: int) -> Ints:
        """Return the kept predictions, and one of each class that they lack."""
        if self.targets.codes is not None and kept.any():
            codes = self.targets.codes[self.rows]
            present = np.bincount(codes)
            n_kept = np.bincount(codes[kept], minlength=len(present))
            for code in np.flatnonzero((n_kept == 0) & (present > 0)):
                of_class = np.flatnonzero(codes == code)
                kept[of_class[turn % len(of_class)]] = True  # another row in each sample
        return np.flatnonzero(kept)


def _where_defined(value_at: Callable[[int], float], count: int) -> list[float]:
    """Return the values at the first `count` places, and NaN wherever the scorer fails."""
    values = [math.nan] * count
    with quietly():
        for place in range(count):
            with suppress(Exception):
                values[place] = value_at(place)
    return values


class Resampler:
    """Finds a scorer's estimate plus influence, on each family of splits of some predictions."""

    def __init__(
        self,
        metric: Metric,
        loss: ScorerLoss,
        predictions: Predictions,
        targets: Targets,
        in_time_order: bool,
        workers: Workers,
    ) -> None:
        self.metric, self.loss, self.predictions, self.targets = metric, loss, predictions, targets
        self.in_time_order, self.workers = in_time_order or targets.time is not None, workers
        self._n_rows = len(targets)
        self._weights = np.ones(self._n_rows) if targets.weights is None else targets.weights
        self._has_groups = targets.groups is not None and targets.time is None
        units = targets.groups if targets.time is None else targets.time
        self._units = np.arange(self._n_rows) if units is None else units
        self._tested = np.arange(self._n_rows)[predictions.counted_layouts["main"].tested]

    @cached_property
    def _n_units(self) -> int:
        return int(np.count_nonzero(np.bincount(self._units[self._tested])))

    def point_value(self, role: str = "main") -> float:
        """Return the value on all folds together, or the mean of the folds' values."""
        rows, folds = self._rows_and_folds(role)
        subsets = self._subsets(
            role, np.arange(len(rows)), folds if self.loss.within_folds else None
        )
        return self._mean_of(subsets)[0]

    def values(self, role: str) -> tuple[Floats, Floats | None]:
        """Return the values of the predictions that count, and those with each fold's own mean."""
        rows, folds = self._rows_and_folds(role)
        if role == "main":
            value, deviations = self._main
            values = value + deviations[rows]
            if self.predictions.layouts[role].n_folds > _MOST_BLOCKS:
                return values, None
            return values, self._with_own_means(role, values, must_be_defined=False)
        if (np.bincount(rows, minlength=self._n_rows)[self._tested] == 1).all():
            picks = np.flatnonzero(np.isin(rows, self._tested))
            value, deviations = self._linearise(
                role, picks, folds[picks] if self.loss.within_folds else None
            )
            values = value + deviations[rows]
            return values + self._shifts_to_main_folds(role, values)[rows], None
        # Resampling many splits would cost too much. Each fold's mean is its own value, and the
        # rows borrow their spread about it from the main splits.
        values = self._with_own_means(role, self._main[1][rows], must_be_defined=True)
        return values, None

    @cached_property
    def _main(self) -> tuple[float, Floats]:
        """The estimate from the main splits, and each row's deviation from it."""
        rows, folds = self._rows_and_folds("main")
        if len(rows) == len(self._tested):
            return self._linearise(
                "main", np.arange(len(rows)), folds if self.loss.within_folds else None
            )
        # Repeats are no new rows, so each row's first prediction gives the spread.
        first = np.unique(rows, return_index=True)[1]
        if self.targets.is_clustered:  # two folds' clusters can't be pooled even for that
            picks = np.flatnonzero(np.isin(folds, folds[first]))
            return self.point_value(), self._linearise("main", picks, folds[picks])[1]
        return self.point_value(), self._linearise("main", first, None)[1]

    def _rows_and_folds(self, role: str) -> tuple[Ints, Ints]:
        layout = self.predictions.counted_layouts[role]
        rows = np.arange(self._n_rows)[layout.rows]
        return rows, np.zeros(len(rows), np.intp) if layout.folds is None else layout.folds

    def _subsets(self, role: str, picks: Ints, folds: Ints | None) -> list[_Subset]:
        """Return some predictions as one subset, or as one for each fold."""
        rows, counted = self._rows_and_folds(role)[0], self.predictions.counted[role]
        responses: dict[Response, Array] = {}
        for name in self.loss.responses:
            source = self.metric.response if name == self.loss.response else name
            responses[name] = self.predictions.response(role, source)[counted]
            check_predictions(responses[name], self.predictions.counted_layouts[role])
        if self.loss.reads_ranks and self.targets.codes is not None:
            ranks = comparable_scores(
                responses["predict_proba"][:, 1],
                self.targets.codes[rows] == 1,
                self._weights[rows],
                self._rows_and_folds(role)[1],
            )
            responses["predict_proba"] = np.column_stack([1 - ranks, ranks])
        pieces = [picks]
        if folds is not None:
            order = np.argsort(folds, kind="stable")
            pieces = np.split(picks[order], np.flatnonzero(np.diff(folds[order])) + 1)
        return [
            _Subset(
                self.loss,
                self.targets,
                rows[piece],
                {name: each[piece] for name, each in responses.items()},
            )
            for piece in pieces
        ]

    def _mean_of(self, subsets: Sequence[_Subset]) -> tuple[float, list[float]]:
        values = [subset.value() for subset in subsets]
        if not np.isfinite(values).all():
            raise NotFinite(
                f"The scorer {self.metric.name} is not finite (NaN or infinite) on the held-out "
                f"predictions{' of a fold' if len(subsets) > 1 else ''}. Choose another measure."
            )
        return float(np.mean(values)), values

    def _with_own_means(self, role: str, values: Floats, *, must_be_defined: bool) -> Floats:
        """Shift the values of each fold, so that their mean is the scorer's value on that fold."""
        rows, folds = self._rows_and_folds(role)
        subsets = self._subsets(role, np.arange(len(rows)), folds)
        own = np.array(_where_defined(lambda place: subsets[place].value(), len(subsets)))
        if must_be_defined and not np.isfinite(own).all():
            raise NotFinite(
                f"The scorer {self.metric.name} is undefined in a fold of the widening's splits. "
                'Use widening="auto" or a fixed factor.'
            )
        places, weights = np.unique(folds, return_inverse=True)[1], self._weights[rows]
        means = np.bincount(places, weights * values) / np.bincount(places, weights)
        return np.asarray(values + np.where(np.isfinite(own), own - means, 0)[places])

    def _shifts_to_main_folds(self, role: str, values: Floats) -> Floats:
        """Return shifts by row, after which the mean in each main fold is these models' score.

        The halves are compared with the fold models fold by fold, and a block's contribution
        lies in whichever fold holds its representative.
        """
        rows, (main_rows, folds) = self._rows_and_folds(role)[0], self._rows_and_folds("main")
        places = np.unique(folds, return_inverse=True)[1]
        n_folds = int(places.max()) + 1
        fold_size = self._n_units * len(main_rows) / len(self._tested) / n_folds
        if self.loss.within_folds or n_folds > _MOST_BLOCKS or fold_size < _FEWEST_TO_SHIFT:
            return np.zeros(self._n_rows)
        pick_of = np.zeros(self._n_rows, np.intp)
        pick_of[rows] = np.arange(len(rows))
        subsets = self._subsets(role, pick_of[main_rows], folds)
        own = np.array(_where_defined(lambda place: subsets[place].value(), n_folds))
        # `holds` marks the rows of each fold, and `weighted` has their weights.
        shape = n_folds, self._n_rows
        holds = sparse.coo_array((np.ones(len(places)), (places, main_rows)), shape).tocsr()
        weighted = sparse.coo_array((self._weights[main_rows], (places, main_rows)), shape).tocsr()
        gaps = own * weighted.sum(axis=1) - weighted @ values[pick_of]
        # Under repeats the folds overlap, so each one's shift must allow for the others'.
        overlaps = (weighted @ holds.T).toarray()
        by_fold = np.linalg.lstsq(overlaps, np.where(np.isfinite(gaps), gaps, 0), rcond=1e-9)[0]
        shifts = holds.T @ by_fold
        shifts -= np.average(shifts[self._tested], weights=self._weights[self._tested])
        return np.asarray(shifts)

    @cached_property
    def blocks(self) -> tuple[Ints, Ints]:
        """Each tested row's block, and each block's representative.

        That is the one unit of the block whose value holds the whole block's contribution.
        """
        units, firsts = np.unique(self._units[self._tested], return_index=True)
        rows, folds = self._rows_and_folds("main")
        # A score that is taken within folds needs each block to lie within one.
        is_nested = self.loss.within_folds and len(rows) == len(self._tested)
        fold_of_unit = folds[firsts] if is_nested else np.zeros(len(units), np.intp)
        order = np.arange(len(units))
        if not self.in_time_order:
            order = np.random.default_rng(0).permutation(order)
        order = order[np.argsort(fold_of_unit[order], kind="stable")]
        by_fold = np.split(units[order], np.flatnonzero(np.diff(fold_of_unit[order])) + 1)

        n_blocks = _BLOCKS_IN_TIME_ORDER if self.in_time_order else _BLOCKS
        blocks_a_fold = max(_FEWEST_BLOCKS_IN_A_FOLD, n_blocks // len(by_fold))
        blocks = []
        for in_fold in by_fold:
            blocks += np.array_split(in_fold, min(blocks_a_fold, len(in_fold)))
        block_of_unit = np.zeros(int(self._units.max()) + 1, np.intp)
        for number, block in enumerate(blocks):
            block_of_unit[block] = number
        return block_of_unit[self._units], np.array([block[0] for block in blocks])

    def _linearise(self, role: str, picks: Ints, folds: Ints | None) -> tuple[float, Floats]:
        """Return the value of one prediction for each tested row, and each row's deviation."""
        subsets = self._subsets(role, picks, folds)
        value, own_values = self._mean_of(subsets)
        block_of, representatives = self.blocks
        # A fold may hold only a row or two of a class, which half-samples would lose.
        scheme_type = HalfSamples if len(subsets) == 1 else Jackknife
        schemes, tasks = [], []
        for subset in subsets:
            present, blocks = np.unique(block_of[subset.rows], return_inverse=True)
            # Blocks beyond the limit are merged into the first ones.
            present, blocks = present[:_MOST_BLOCKS], blocks % _MOST_BLOCKS
            scheme = scheme_type(np.bincount(blocks, subset.weights) / subset.weights.sum())
            # A sample of a confusion matrix takes too little time to share out.
            step = _SAMPLES_A_TASK if subset.cells is None else len(scheme.keeps)
            schemes.append((present, scheme))
            tasks += [
                partial(subset.values_of_samples, blocks, scheme.keeps[first : first + step], first)
                for first in range(0, len(scheme.keeps), step)
            ]
        scores = np.concatenate(self._run(tasks))
        n_samples = [len(scheme.keeps) for _, scheme in schemes]
        by_subset = np.split(scores, np.cumsum(n_samples)[:-1])

        totals, changes = np.zeros(len(representatives)), []
        for subset, own_value, (present, scheme), samples in zip(
            subsets, own_values, schemes, by_subset, strict=True
        ):
            d = np.where(scheme.keeps.any(axis=1), samples - own_value, 0)
            d[np.abs(d) <= _ROUNDING * abs(own_value)] = 0
            changes.append(d[~scheme.keeps.all(axis=1)])
            fold_deviation = own_value - value
            if self._has_groups:  # as for AUC, the folds' groups differ too
                found = scheme.contributions(d, len(np.unique(self._units[subset.rows])))
                found += scheme.shares * fold_deviation
            else:
                found = scheme.contributions(d, self._n_units)
                alone = subset.lone_row() if len(subsets) > 1 else None
                if alone is not None:  # as for AUC, its variance shows only between the folds
                    found[present.searchsorted(block_of[alone]) % _MOST_BLOCKS] += fold_deviation
            totals[present] += found / len(subsets)
        self._check(np.concatenate(changes), role)

        # A representative's deviation, times its share of the weight, is its block's contribution.
        unit_weights = np.bincount(
            self._units[self._tested], self._weights[self._tested], len(self._units)
        )
        deviations = np.zeros(len(unit_weights))
        deviations[representatives] = totals * unit_weights.sum() / unit_weights[representatives]
        return value, deviations[self._units]

    def _run(self, tasks: Sequence[Callable[[], list[float]]]) -> list[list[float]]:
        """Return the tasks' outputs, from other processes if there are any.

        Threads would gain little, and scikit-learn's workers swap the warning filters that
        they all share.
        """
        workers = self.workers
        if backend_uses_threads() or effective_n_jobs(workers.n_jobs) == 1:
            if not workers.verbose:
                return [task() for task in tasks]
            workers = replace(workers, n_jobs=1)
        return workers.run([delayed(task)() for task in tasks], len(tasks), "batch")

    def _check(self, changes: Floats, role: str) -> None:
        """Refuse a scorer whose resamples show that resampling does not suit it."""
        undefined = float(np.mean(~np.isfinite(changes)))
        if undefined > (_MOST_UNDEFINED if role == "main" else _MOST_UNDEFINED_IN_EXTRA):
            raise Undefined(
                f"The scorer {self.metric.name} is undefined on {undefined:.0%} of the "
                "resamples, so its uncertainty can't be found. It rests on a few rows: collect "
                "more of that kind, use fewer folds, or choose a simpler measure."
            )
        if role != "main" or self.loss.is_maximum or self.loss.within_folds:
            return
        # Half of the half-samples keep the row that sets an extreme. The rest lie on one side,
        # at the values of the runners-up; a median of whole numbers takes just a step or two.
        moved = np.unique(changes[np.isfinite(changes) & (changes != 0)])
        is_one_sided = len(moved) > 2 and (moved[0] > 0 or moved[-1] < 0)
        is_half_unchanged = abs(np.mean(changes == 0) - 0.5) <= 1 / len(changes)
        if is_one_sided and is_half_unchanged:
            raise Undefined(
                f"The scorer {self.metric.name} is set by a single row, as a minimum or a maximum "
                "is, and no resampling holds for that. Use a mean, or a quantile."
            )


# Which blocks of rows each resample keeps, and what the changes in a score say of each block. Both
# schemes are exact for a mean. `shares` is each block's share of the weight, and d is each sample's
# score less the whole score, or NaN where that is undefined. n counts the rows or groups.


class HalfSamples:
    """Balanced half-samples (McCarthy 1969). Unlike the jackknife, they hold for quantiles."""

    def __init__(self, shares: Floats) -> None:
        self.shares = shares
        # The matrix's first column keeps everything, so the blocks take the next ones.
        self._signs = hadamard(2 ** len(shares).bit_length())[:, 1 : len(shares) + 1]
        self.keeps = self._signs > 0

    def contributions(self, d: Floats, n: int) -> Floats:
        """Return what each block adds to the error of a score.

        A sample of share h changes a mean by the kept contributions over h. Those sum to minus
        the others, so z = 2hd is their sum with the signs s, which the matrix inverts.
        """
        s, h, defined = self._signs, self.keeps @ self.shares, np.isfinite(d)
        z = 2 * h * np.where(defined, d, 0)
        found = _centred(s.T @ z / len(z), self.shares)
        if not found.any():
            return found
        # What is not linear in the blocks is variance too, so the squares must sum to var(z).
        scale = math.sqrt(z[defined].var() / (found @ found))
        return found * scale * _lost_to_centring(len(found), n)


class Jackknife:
    """Leave out one block at a time."""

    def __init__(self, shares: Floats) -> None:
        self.shares = shares
        self.keeps = ~np.eye(len(shares), dtype=bool)

    def contributions(self, d: Floats, n: int) -> Floats:
        """Return what each block adds to the error of a score: -hd, with h the share kept."""
        h = 1 - self.shares
        found = _centred(h * np.nan_to_num(-d, posinf=0, neginf=0), self.shares)
        return found * _lost_to_centring(len(found), n) if found.any() else found


def _centred(contributions: Floats, shares: Floats) -> Floats:
    if len(shares) < 2:
        return np.zeros(1)
    return np.asarray(contributions - shares * contributions.sum())


def _lost_to_centring(B: int, n: int) -> float:
    """B blocks about their own mean show less spread than the n units in them would."""
    return math.sqrt(B / (B - 1) * (n - 1) / n)
