"""Harrell's concordance index, for times to an event that may be censored."""

import numpy as np

from .._data.predictions import HeldOut
from .._data.targets import Targets, event_and_time
from .._data.training import TrainingRows
from .._records.estimate import complement
from .._support.checks import name_rows
from .._support.types import Array, Floats, Ints, Response
from ._base import Loss, Traits, Undefined
from ._ranking import rank_levels

# Risk scores this close are tied: the default of scikit-survival's concordance_index_censored.
_TIED = 1e-8
# With few events and no skill, the index has a variance of 1 / (12 events): a proportion's, if
# each event were this many trials.
_TRIALS_AN_EVENT = 3


class OneMinusConcordance(Loss):
    """The mean of the folds' indices (Harrell et al. 1982), with a U-statistic's influence.

    A pair is comparable if one row's event came while the other was still followed. It is
    concordant if that row has the higher risk score, and a tie counts a half. A pair's weight is
    the product of its rows'. If some fold has no comparable pair, each fold counts by its pairs.
    The prediction of a scikit-survival model that predicts times is negated, as in its `score`.
    """

    name = "one_minus_concordance"
    bounds = (0.0, 1.0)
    traits = Traits(
        needs="survival", is_row_mean=False, is_proportion=True, within_folds=True, is_of_ranks=True
    )
    wording = complement(
        "concordance",
        "concordance index",
        "How often, of two cases, the one with the earlier event is ranked riskier; 0.5 is chance.",
    )
    _counts_folds_alike = True

    def check_targets(self, targets: Targets) -> None:
        if (fields := event_and_time(targets.y)) is None:
            raise ValueError(
                "concordance needs y to be a structured array of two fields: a boolean for whether "
                "the event was seen, and a time. Use sksurv.util.Surv.from_arrays(event, time)."
            )
        event, time = fields
        if (missing := np.flatnonzero(~np.isfinite(time))).size:
            raise ValueError(f"The time in y is missing or infinite in {name_rows(missing)}.")
        if not event.any():
            raise ValueError("concordance needs some events, and every row of y is censored.")

    def _response_for(self, targets: Targets) -> Response:
        return "risk_score"

    def evaluate(self, held_out: HeldOut) -> Floats:
        folds, groups = held_out.folds.astype(np.intp), held_out.groups
        wins, pairs = _wins_and_pairs(held_out, folds)
        # Each pair is counted at both of its rows.
        fold_pairs = np.bincount(folds, pairs) / 2
        if not fold_pairs.any():
            raise Undefined(
                "Rows are compared only within a fold, and no fold has an event beside a row that "
                "was followed for longer. Use fewer folds, or rows with more events."
            )
        is_tested = np.bincount(folds, held_out.weights) > 0
        if self._counts_folds_alike and fold_pairs[is_tested].all():
            pair_weight = 1 / np.where(is_tested, is_tested.sum() * fold_pairs, np.inf)[folds]
        else:
            pair_weight = np.full(len(folds), 1 / fold_pairs.sum())
        index = pair_weight @ wins / 2
        surplus = wins - index * pairs
        if groups is not None:
            # A pair within one group would count twice in that group's sum.
            wins, pairs = _wins_and_pairs(held_out, rank_levels(groups, folds))
            surplus -= (wins - index * pairs) / 2
        influence = pair_weight * surplus / np.where(held_out.weights > 0, held_out.weights, 1)
        return np.asarray(1 - index - (influence - held_out.weights @ influence))

    def fold_shifts(self, held_out: HeldOut) -> Floats | None:
        folds, weights = held_out.folds.astype(np.intp), held_out.sample_weights
        if not np.ptp(folds):
            return None
        values = self.evaluate(held_out)
        wins, pairs = (np.bincount(folds, each) for each in _wins_and_pairs(held_out, folds))
        with np.errstate(invalid="ignore"):
            own = np.where(pairs > 0, 1 - wins / pairs, held_out.weights @ values)
            means = np.bincount(folds, weights * values) / np.bincount(folds, weights)
        return np.asarray((own - means)[folds])

    def in_subgroup(self, held_out: HeldOut) -> Loss:
        return _ConcordanceOfPairs()

    def count_trials(self, held_out: HeldOut, risk: float) -> float:
        return _TRIALS_AN_EVENT * held_out.count(_outcomes(held_out)[0])

    def best_constants(self, training: TrainingRows) -> Array:
        return np.zeros(len(training.totals()))


class _ConcordanceOfPairs(OneMinusConcordance):
    """A subgroup has few rows in each fold, so there a fold counts by its pairs."""

    _counts_folds_alike = False


def _outcomes(held_out: HeldOut) -> tuple[Array, Array]:
    fields = event_and_time(held_out.y_true)
    assert fields is not None
    return fields


def _wins_and_pairs(held_out: HeldOut, cells: Ints) -> tuple[Floats, Floats]:
    """Return the weight of each row's pairs within its cell: the concordant ones, and all."""
    (event, time), weights = _outcomes(held_out), held_out.sample_weights
    if held_out.y_pred.ndim > 1 or held_out.y_pred.dtype.kind not in "biuf":
        raise ValueError(
            "concordance needs one risk score for each row, which is higher for an earlier event; "
            f"got shape {held_out.y_pred.shape} of {held_out.y_pred.dtype.name}."
        )
    # At one time, the events come before the censored rows.
    moments = rank_levels(2 * rank_levels(time) + ~event, cells)
    order = np.argsort(moments)
    scores = held_out.y_pred.astype(float)
    # In that order, a cell is one run of places, and so is each of its moments.
    cell_stop, moment_stop = (np.cumsum(np.bincount(each))[each] for each in (cells, moments))
    cell_start = cell_stop - np.bincount(cells)[cells]
    moment_start = moment_stop - np.bincount(moments)[moments]

    beats, later = _weight_below(scores, weights, order, moment_stop, cell_stop)
    beaten_by, earlier = _weight_below(-scores, weights * event, order, cell_start, moment_start)
    return weights * (event * beats + beaten_by), weights * (event * later + earlier)


def _weight_below(
    scores: Floats, weights: Floats, order: Ints, start: Ints, stop: Ints
) -> tuple[Floats, Floats]:
    """Return the weight of each row's `order[start:stop]`: of lower scores, and of all.

    Ties count a half. The rows are parted by one bit of their ranks after another, as in a
    wavelet matrix (Claude, Navarro and Ordóñez 2015), which takes n log n steps.
    """
    rising, weights = np.sort(scores), weights[order]
    ranks = rising.searchsorted(scores)[order]
    # The ranks under the first limit are lower, and those under the second are lower or tied.
    limits = np.stack(
        [rising.searchsorted(scores - _TIED), rising.searchsorted(scores + _TIED, "right")]
    )
    whole = _running(weights)[stop] - _running(weights)[start]
    below = np.zeros(limits.shape)
    for bit in reversed(range(len(scores).bit_length())):
        # Each run holds the rows whose ranks agree with its limit in all higher bits.
        is_zero, limit_is_one = (ranks >> bit) % 2 == 0, (limits >> bit) % 2 == 1
        n_zeros, zeros_weight = _running(is_zero), _running(weights * is_zero)
        below += limit_is_one * (zeros_weight[stop] - zeros_weight[start])
        # The zeros move to the front, and each run follows the rows that still agree.
        start, stop = (
            np.where(limit_is_one, n_zeros[-1] + end - n_zeros[end], n_zeros[end])
            for end in (start, stop)
        )
        parted = np.argsort(~is_zero, kind="stable")
        ranks, weights = ranks[parted], weights[parted]
    return below.mean(axis=0), whole


def _running(values: Array) -> Array:
    """Return the sum of the values before each place, and then that of all."""
    return np.concatenate([[0], np.cumsum(values)])
