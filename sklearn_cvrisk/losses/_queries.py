"""Scores of how well the rows of each query are ranked. The queries are the groups."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from .._data.predictions import HeldOut
from .._data.targets import Targets
from .._data.training import TrainingRows
from .._records.estimate import Measure, complement
from .._support.checks import check_count, name_rows
from .._support.types import Array, Floats, Ints, Response
from ._base import Loss, Traits, Undefined, class_shares
from ._ranking import rank_levels


class QueryScore(Loss):
    """A score of each query, which all its rows hold. They share one query's weight."""

    bounds = (0.0, 1.0)
    traits = Traits(needs="numbers", is_of_queries=True)
    wording: Measure

    def __init__(self, k: int | None = None) -> None:
        self.k = k

    @property
    def name(self) -> str:
        return f"one_minus_{self._measure.key}"

    @property
    def _measure(self) -> Measure:
        whole = self.wording
        if self.k is None:
            return whole
        return replace(whole, key=f"{whole.key}_{self.k}", words=f"{whole.words} at {self.k}")

    def wording_for(self, targets: Targets) -> Measure:
        return self._measure

    def check(self) -> None:
        if self.k is not None:
            check_count(self.k, "k", 1)

    def check_targets(self, targets: Targets) -> None:
        super().check_targets(targets)
        y, groups, weights, key = targets.y, targets.groups, targets.weights, self._measure.key
        if groups is None:
            raise ValueError(f"{key} is a mean over queries. Pass each row's query as groups=.")
        if y.ndim > 1 or (y < 0).any():
            raise ValueError(
                f"{key} needs y to be one column of relevances, of 0 or more. Give each document "
                "of each query a row of its own."
            )
        if np.bincount(groups).max() == 1:
            raise ValueError(
                f"{key} ranks the rows of a query, and every group has one row. Pass each row's "
                "query as groups=."
            )
        if weights is not None:
            first_of_query = np.unique(groups, return_index=True)[1][groups]
            if (odd := np.flatnonzero(weights != weights[first_of_query])).size:
                raise ValueError(
                    f"{key} weights whole queries, and sample_weight varies within a query, in "
                    f"{name_rows(odd)}. Give all the rows of a query the same weight."
                )

    def _response_for(self, targets: Targets) -> Response:
        # A classifier's labels would tie most of the rows.
        if targets.classes is None:
            return "predict"
        return "score" if targets.is_binary else "predict_proba"

    def evaluate(self, held_out: HeldOut) -> Floats:
        queries, scores = _whole_queries(held_out), np.asarray(held_out.y_pred, dtype=float)
        if scores.ndim == 2:  # probabilities, which rank by the expected relevance
            scores = scores @ np.asarray(held_out.classes, dtype=float)
        found = self._of_queries(held_out.y_true.astype(float), scores, queries)
        return np.asarray(1 - found[queries].clip(0, 1))  # a perfect score may round to above 1

    @abstractmethod
    def _of_queries(self, relevance: Floats, scores: Floats, queries: Ints) -> Floats: ...


def _whole_queries(held_out: HeldOut) -> Ints:
    """Return each prediction's query from 0 up, counted anew in each fold that tests it."""
    groups, of_all_rows = held_out.groups, held_out.targets.groups
    if groups is None or of_all_rows is None:
        raise Undefined("An interval needs two queries or more.")
    queries = rank_levels(groups, held_out.folds)
    if (np.bincount(queries)[queries] < np.bincount(of_all_rows)[groups]).any():
        raise Undefined(
            "A query is ranked whole, and this subgroup or fold holds only some of a query's rows. "
            "Give all the rows of a query the same label, and the same time."
        )
    return queries


def _places(scores: Floats, queries: Ints) -> tuple[Ints, Ints]:
    """Return how many rows of its query outrank each row, and how many outrank or tie it."""
    levels, sizes = rank_levels(-scores, queries), np.bincount(queries)
    tied = np.bincount(levels)
    # The levels run through one query after another, so the earlier queries' rows are taken off.
    through_ties = np.cumsum(tied)[levels] - (np.cumsum(sizes) - sizes)[queries]
    return through_ties - tied[levels], through_ties


class NDCG(QueryScore):
    """Normalised discounted cumulative gain: the mean over the queries in `groups`.

    As in `sklearn.metrics.ndcg_score`, the gain is the relevance itself, tied rows share their
    places, and a query with no relevant row scores 0. The baseline is a random order. A classifier
    ranks by its score, or with several grades by the expected grade. A query is ranked whole, so a
    subgroup or a fold that cuts one has no value.

    Parameters
    ----------
    k : int or None, default=None
        Only the first `k` places count; by default, all.
    """

    wording = complement(
        "ndcg", "NDCG", "How near the top a query's most relevant rows are ranked; 1 is ideal."
    )

    def _of_queries(self, relevance: Floats, scores: Floats, queries: Ints) -> Floats:
        gain, ideal = (self._gain(relevance, by, queries) for by in (scores, relevance))
        return np.asarray(gain / np.where(ideal > 0, ideal, 1))

    def _gain(self, relevance: Floats, scores: Floats, queries: Ints) -> Floats:
        """Return each query's DCG, averaged over the orders of ties (McSherry and Najork 2008)."""
        start, stop = _places(scores, queries)
        places = np.arange(1, stop.max() + 1)
        discounts = (places <= (self.k or np.inf)) / np.log2(places + 1)
        totals = np.concatenate([[0], np.cumsum(discounts)])
        mean_discounts = (totals[stop] - totals[start]) / (stop - start)
        return np.bincount(queries, relevance * mean_discounts).astype(float)

    def best_constants(self, training: TrainingRows) -> Array:
        # Any constant ties every row, which scores as a random order does on average.
        targets = training.targets
        if targets.classes is None:
            return training.mean(targets.y.astype(float))
        return np.zeros(len(training.totals())) if targets.is_binary else class_shares(training)


class MeanAveragePrecision(QueryScore):
    """The mean over the queries in `groups` of their average precision. Any y above 0 is relevant.

    As in `sklearn.metrics.average_precision_score`, tied rows all get the precision at the last of
    them. A query with no relevant row scores 0. There is no baseline, since even a random order
    beats a constant's ties.

    Parameters
    ----------
    k : int or None, default=None
        Only the first `k` places count, out of at most `k` relevant rows; by default, all.
    """

    wording = complement(
        "mean_average_precision",
        "mean average precision",
        "The share of relevant rows among those ranked down to a relevant one; 1 is ideal.",
    )

    def _of_queries(self, relevance: Floats, scores: Floats, queries: Ints) -> Floats:
        k, (start, stop), is_relevant = self.k or np.inf, _places(scores, queries), relevance > 0
        # Ranked with the others last, a relevant row's place counts the hits down to it.
        hits = _places(np.where(is_relevant, scores, -np.inf), queries)[1]
        share_within_k = np.clip((k - start) / (stop - start), 0, 1)
        totals = np.bincount(queries, is_relevant * share_within_k * hits / stop)
        return np.asarray(totals / np.clip(np.bincount(queries, is_relevant), 1, k))

    def best_constants(self, training: TrainingRows) -> Array:
        raise Undefined("A constant ties every row, and even a random order beats that.")
