"""Scores of how well the rows are ranked. Each takes one sort."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from .._data.columns import ranking_score
from .._data.predictions import HeldOut
from .._data.training import TrainingRows
from .._records.estimate import complement
from .._support.types import Array, Floats, Ints, Response
from ._base import Loss, Traits, Undefined, class_shares, need_two_classes

# A heuristic: the ranks among fewer rows than this are too coarse to pool.
_FEWEST_TO_RANK = 10

_Count = TypeVar("_Count", float, Array)


def rank_levels(scores: Array, folds: Ints | None = None) -> Ints:
    """Assign numbers to the distinct scores in rising order, one fold after another."""
    order = np.argsort(scores)
    if folds is not None:
        order = order[np.argsort(folds[order], kind="stable")]
    ranked = scores[order]
    steps = ranked[1:] != ranked[:-1]
    if folds is not None:
        steps |= np.diff(folds[order]) != 0
    levels = np.zeros(len(order), dtype=np.intp)
    levels[order[1:]] = np.cumsum(steps)
    return levels


def comparable_scores(scores: Array, positive: Array, weights: Floats, folds: Ints) -> Array:
    """Return each row's rank within its fold, so that different models' scores can be pooled.

    The classes weigh in each fold as they do overall, or a fold with few positive rows would
    have negative ones among the best of all. Folds too small to rank keep their scores.
    """
    ups, downs = weights * positive, weights * ~positive
    is_full = (np.bincount(folds, ups) > 0) & (np.bincount(folds, downs) > 0)
    is_large = is_full & (np.bincount(folds, weights > 0) >= _FEWEST_TO_RANK)
    if np.count_nonzero(is_full) < 2 or weights @ is_large[folds] < weights.sum() / 2:
        return scores
    # pi is the overall share of positive rows. F1 and F0 are the mid-rank shares of the fold's
    # positive and negative rows below each score.
    levels, pi = rank_levels(scores, folds), ups.sum() / weights.sum()
    F1, F0 = _share_below(ups, levels, folds), _share_below(downs, levels, folds)
    ranks = pi * F1 + (1 - pi) * F0
    for side, above in ((positive, F1), (~positive, F0)):
        # A fold of one class takes the ranks that this class has in the other folds.
        alone = side & ~is_full[folds]
        if alone.any():
            elsewhere = side & is_full[folds] & (weights > 0)
            ranks[alone] = np.quantile(ranks[elsewhere], above[alone])
    # Equal scores, such as a few neighbours' votes, stay tied.
    ties = rank_levels(scores)
    totals = np.bincount(ties, weights)
    means = np.bincount(ties, weights * ranks) / np.where(totals > 0, totals, 1)
    return np.asarray(means.round(10)[ties])  # rounding errors must not break a tie


class _RankingScore(Loss):
    response: Response = "score"
    bounds = (0.0, 1.0)
    traits = Traits(needs="binary", is_row_mean=False, is_proportion=True, is_of_ranks=True)

    def _problems(self, held_out: HeldOut) -> list[tuple[Array, Array]]:
        """Return, for each two-class problem, which rows are positive and their scores."""
        codes, scores = held_out.true_codes, np.asarray(held_out.y_pred, dtype=float)
        if scores.ndim == 2 and scores.shape[1] == 2:
            scores = ranking_score(scores, held_out.pos_code)
        if scores.ndim == 2:
            return [(codes == code, column) for code, column in enumerate(scores.T)]
        positive = held_out.pos_code
        return [(codes == positive, scores if positive else -scores)]

    def in_subgroup(self, held_out: HeldOut) -> Loss:
        need_two_classes(held_out)
        return self

    def best_constants(self, training: TrainingRows) -> Array:
        if self.response == "predict_proba":
            # Any constant ranks alike, but the other measures of probabilities read these too.
            shares = class_shares(training)
            if self.traits.within_folds:
                return shares
            return np.tile(shares.mean(axis=0), (len(shares), 1))
        zeros = np.zeros_like(training.totals(by_class=True))
        return zeros[:, 0] if zeros.shape[1] == 2 else zeros


class OneMinusAUC(_RankingScore):
    """The mean of the folds' AUCs, with the influence values of LeDell et al. (2015).

    Scores from different models are not comparable, so pairs are compared only
    within a fold. Ties count a half.
    """

    name = "one_minus_roc_auc"
    wording = complement(
        "roc_auc",
        "ROC AUC",
        "How often a positive case is ranked above a negative one; 0.5 is chance.",
    )
    traits = replace(_RankingScore.traits, within_folds=True)

    def evaluate(self, held_out: HeldOut) -> Floats:
        auc, fold_aucs, influence = self._auc(held_out)
        influence += _between_folds(held_out, fold_aucs - auc)
        return np.asarray(1 - auc - (influence - held_out.weights @ influence))

    def in_subgroup(self, held_out: HeldOut) -> Loss:
        need_two_classes(held_out)
        weights, folds = held_out.weights, held_out.folds
        for positive, _ in self._problems(held_out):
            if not np.bincount(folds, weights * positive) @ np.bincount(folds, weights * ~positive):
                raise Undefined(
                    "Rows are compared only within a fold, and no fold has both a row of some "
                    "class and a row of another."
                    if weights @ positive
                    else "A class has no row."
                )
        return _AUCOfPairs() if np.ptp(folds) else self

    def fold_shifts(self, held_out: HeldOut) -> Floats:
        auc, fold_aucs, _ = self._auc(held_out)
        return auc - fold_aucs + _between_folds(held_out, fold_aucs - auc)

    def _auc(self, held_out: HeldOut) -> tuple[float, Floats, Floats]:
        """Return the estimate, the AUC of each prediction's fold, and the influence values."""
        weights, folds = held_out.sample_weights, held_out.folds
        tested = np.bincount(folds, weights) > 0
        problems = self._problems(held_out)
        aucs, influence = np.zeros(len(tested)), np.zeros(len(weights))
        for positive, scores in problems:
            levels = rank_levels(scores, folds)
            ups, downs = weights * positive, weights * ~positive
            wins = np.where(
                positive, _share_below(downs, levels, folds), 1 - _share_below(ups, levels, folds)
            )
            each = np.bincount(folds, ups * wins) / np.where(tested, np.bincount(folds, ups), 1)
            class_share = np.where(positive, ups.sum(), downs.sum()) / weights.sum()
            aucs += each / len(problems)
            influence += (wins - each[folds]) / class_share / len(problems)
        return float(aucs[tested].mean()), aucs[folds], influence

    def count_trials(self, held_out: HeldOut, risk: float) -> float:
        counts = []
        for positive, _ in self._problems(held_out):
            ups, downs = held_out.count(positive), held_out.count(~positive)
            counts.append(ups * downs / _pairs_a_trial(ups + downs, risk))
        return len(counts) ** 2 / sum(1 / count for count in counts)


def _pairs_a_trial(n_rows: _Count, risk: float) -> _Count:
    """Return how many pairs are worth one independent trial, by Newcombe's (2006) model.

    Its variance stays positive at an AUC of 1.
    """
    return 1 + (n_rows / 2 - 1) * (risk / (1 + risk) + (1 - risk) / (2 - risk))


class _AUCOfPairs(_RankingScore):
    """The share of all pairs within folds that are in order: a fold counts by its pairs.

    A subgroup has few rows in each fold, and some folds have no pair at all.
    """

    def evaluate(self, held_out: HeldOut) -> Floats:
        weights, problems = held_out.sample_weights, self._problems(held_out)
        folds, groups = held_out.folds.astype(np.intp), held_out.groups
        values = np.ones(len(weights))
        for positive, scores in problems:
            wins, pairs = _wins_and_pairs(positive, scores, weights, folds)
            total = weights @ pairs / 2
            auc = weights @ wins / 2 / total
            surplus = wins - auc * pairs
            if groups is not None:
                # A pair within one group would count twice in that group's sum.
                cells = np.unique(folds * (groups.max() + 1) + groups, return_inverse=True)[1]
                wins, pairs = _wins_and_pairs(positive, scores, weights, cells)
                surplus -= (wins - auc * pairs) / 2
            influence = weights * surplus / total / np.where(weights > 0, held_out.weights, 1)
            values -= (auc + influence - held_out.weights @ influence) / len(problems)
        return values

    def count_trials(self, held_out: HeldOut, risk: float) -> float:
        folds, counted, counts = held_out.folds, held_out.weights > 0, []
        # Repeats and unequal weights make a prediction worth less than a row.
        worth = held_out.count() / np.count_nonzero(counted)
        for positive, _ in self._problems(held_out):
            ups, downs = (np.bincount(folds, counted & side) for side in (positive, ~positive))
            pairs: Array = ups * downs
            counts.append(worth * pairs.sum() ** 2 / (pairs @ _pairs_a_trial(ups + downs, risk)))
        return float(len(counts) ** 2 / sum(1 / count for count in counts))


def _wins_and_pairs(
    positive: Array, scores: Array, weights: Floats, cells: Ints
) -> tuple[Floats, Floats]:
    """Return the weight of the other class in a row's cell: in order with it, and in all."""
    levels, ups, downs = rank_levels(scores, cells), weights * positive, weights * ~positive
    pairs = np.where(positive, np.bincount(cells, downs)[cells], np.bincount(cells, ups)[cells])
    shares = np.where(
        positive, _share_below(downs, levels, cells), 1 - _share_below(ups, levels, cells)
    )
    return shares * pairs, pairs


def _between_folds(held_out: HeldOut, deviations: Floats) -> Floats | float:
    """Return each row's share of its fold's deviation from the mean AUC.

    A class's influence values sum to 0 within a fold, so a fold of one group would show no
    variance, and nor would a row that is alone of its class. Those rows represent the fold.
    The folds count equally in the mean, so the rows of a small one each get more.
    """
    weights, folds = held_out.sample_weights, held_out.folds
    represents = weights > 0
    if held_out.groups is None:
        n_classes = int(held_out.true_codes.max()) + 1
        cells = folds.astype(np.intp) * n_classes + held_out.true_codes  # by fold and class
        represents &= np.bincount(cells, represents)[cells] == 1
        if not represents.any():
            return 0.0
    sizes = np.bincount(folds, weights * represents)
    typical = weights.sum() / np.count_nonzero(np.bincount(folds, weights))
    return np.asarray(deviations * represents * typical / np.where(sizes > 0, sizes, np.inf)[folds])


def _share_below(weights: Floats, levels: Ints, folds: Ints) -> Floats:
    """Return the share of its fold's weight that each row outranks, ties counting a half."""
    at_level, in_fold = np.bincount(levels, weights), np.bincount(folds, weights)
    # The levels run through one fold after another, so the earlier folds' weight is taken off.
    up_to_mid_level = np.cumsum(at_level) - at_level / 2
    in_earlier_folds = np.cumsum(in_fold) - in_fold
    below = up_to_mid_level[levels] - in_earlier_folds[folds]
    shares: Floats = np.clip(below / np.where(in_fold > 0, in_fold, 1)[folds], 0, 1)
    return shares


class OneMinusOneVsRestAUC(OneMinusAUC):
    """The unweighted mean over classes of the AUC against all other classes."""

    name = "one_minus_roc_auc_ovr"
    wording = complement(
        "roc_auc_ovr",
        "one-vs-rest ROC AUC",
        "How often a class's cases are ranked above the others; 0.5 is chance.",
    )
    traits = replace(OneMinusAUC.traits, needs="classes")


class OneMinusAveragePrecision(_RankingScore):
    """Of the ranks within folds, pooled: in a fold with few positives it is biased upwards."""

    name = "one_minus_average_precision"
    wording = complement(
        "average_precision",
        "average precision",
        "The precision over all thresholds; chance is the share of positive cases.",
    )

    def evaluate(self, held_out: HeldOut) -> Floats:
        [(positive, scores)] = self._problems(held_out)
        scores = comparable_scores(scores, positive, held_out.sample_weights, held_out.folds)
        levels, weights = rank_levels(scores), held_out.weights
        ups = np.bincount(levels, weights * positive)
        if not (prevalence := ups.sum()):
            raise Undefined("No row is positive.")
        # With each level as the threshold, the weight of the rows at or above it.
        called = np.cumsum(np.bincount(levels, weights)[::-1])[::-1]
        called[called == 0] = 1
        precision = np.cumsum(ups[::-1])[::-1] / called
        score = ups @ precision / prevalence
        # A row also changes the precision at every positive that it ties or outranks.
        gain, loss = np.cumsum(ups / called), np.cumsum(ups * precision / called)
        influence = (positive * (precision - score + gain)[levels] - loss[levels]) / prevalence
        return np.asarray(1 - score - influence)

    def count_trials(self, held_out: HeldOut, risk: float) -> float:
        return held_out.count(self._problems(held_out)[0][0])


class OneMinusAUCOfProbabilities(OneMinusAUC):
    """For a scorer that asks for probabilities, which may rank otherwise than decision values."""

    response = "predict_proba"


class OneMinusAveragePrecisionOfProbabilities(OneMinusAveragePrecision):
    """For a scorer that asks for probabilities, which may rank otherwise than decision values."""

    response = "predict_proba"
