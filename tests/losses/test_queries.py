"""NDCG and mean average precision by query, and the rankers that get their queries from groups."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import average_precision_score, ndcg_score
from sklearn.model_selection import GroupKFold, GroupShuffleSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_cvrisk import (
    CVRiskEstimator,
    RiskGridSearchCV,
    compare,
    cross_val_importance,
    cross_val_interval,
    holdout_risk,
    out_of_fold_risk,
    rank_models,
)
from sklearn_cvrisk.losses import NDCG, MeanAveragePrecision

RNG = np.random.default_rng(0)
N_QUERIES = 40
QUERY = RNG.permutation(np.repeat(np.arange(N_QUERIES), RNG.integers(2, 15, N_QUERIES)))
X = RNG.standard_normal((len(QUERY), 3))
Y = np.digitize(X[:, 0] + RNG.standard_normal(len(QUERY)), [0.3, 1, 2]) * (QUERY != 3)
SCORES = X[:, 0] + X[:, 1]
TIED = SCORES.round()


def ndcg(scores, k=None, y=Y):
    rows = (query == QUERY for query in range(N_QUERIES))
    return np.array([ndcg_score([y[each]], [scores[each]], k=k) for each in rows])


def ranker(library):
    if library == "lightgbm":
        options = {"min_child_samples": 5, "verbose": -1}
        return pytest.importorskip(library).LGBMRanker(n_estimators=5, n_jobs=1, **options)
    return pytest.importorskip(library).XGBRanker(n_estimators=5, n_jobs=1)


@pytest.mark.parametrize("scores", [SCORES, TIED], ids=["distinct", "tied"])
@pytest.mark.parametrize("k", [None, 1, 3, 100])
def test_ndcg_is_the_mean_of_ndcg_score(scores, k):
    result, each = holdout_risk(Y, scores, scoring=NDCG(k), groups=QUERY), ndcg(scores, k)
    assert list(result.metrics) == ["ndcg" if k is None else f"ndcg_{k}"]
    assert result.value == pytest.approx(each.mean())
    assert result.baseline.value == pytest.approx(ndcg(0 * scores, k).mean())
    # The jackknife over queries, without its factor (n - 1) / n.
    error = result.metrics[next(iter(result.metrics))].standard_error
    assert error == pytest.approx(each.std(ddof=1) / np.sqrt(N_QUERIES - 1))


@pytest.mark.parametrize("scores", [SCORES, TIED], ids=["distinct", "tied"])
def test_mean_average_precision_is_the_mean_of_scikit_learns(scores):
    rows = [query == QUERY for query in range(N_QUERIES)]
    each = [average_precision_score(Y[r] > 0, scores[r]) if Y[r].any() else 0 for r in rows]
    result = holdout_risk(Y, scores, scoring="mean_average_precision", groups=QUERY)
    assert result.value == pytest.approx(np.mean(each))
    assert result.baseline is None


@pytest.mark.parametrize("k", [1, 3, 100])
def test_mean_average_precision_at_k(k):
    each = []
    for query in range(N_QUERIES):
        hits = Y[query == QUERY][np.argsort(-SCORES[query == QUERY])] > 0
        total = sum(hits[: place + 1].mean() for place in np.flatnonzero(hits[:k]))
        each.append(total / max(min(hits.sum(), k), 1))
    result = holdout_risk(Y, SCORES, scoring=MeanAveragePrecision(k), groups=QUERY)
    assert result.value == pytest.approx(np.mean(each))


def test_weights_are_of_whole_queries():
    weights = np.arange(N_QUERIES) % 4
    result = holdout_risk(Y, TIED, scoring="ndcg", groups=QUERY, sample_weight=weights[QUERY])
    assert result.value == pytest.approx(np.average(ndcg(TIED), weights=weights))
    with pytest.raises(ValueError, match="varies within a query"):
        holdout_risk(Y, TIED, scoring="ndcg", groups=QUERY, sample_weight=1 + Y)


def test_other_measures_still_count_rows():
    result = holdout_risk(Y, SCORES, scoring=["ndcg", "absolute_error"], groups=QUERY)
    assert result.metrics["absolute_error"].value == pytest.approx(np.abs(Y - SCORES).mean())
    assert "NDCG" in pickle.loads(pickle.dumps(result)).summary()


def test_comparisons_and_subgroups():
    options = {"scoring": "ndcg", "groups": QUERY, "folds": QUERY % 4, "store_predictions": True}
    a, b = (out_of_fold_risk(Y, scores, **options) for scores in (X[:, 0], TIED))
    assert compare(a, b).value == pytest.approx(np.mean(ndcg(X[:, 0]) - ndcg(TIED)))
    assert rank_models({"a": a, "b": b}).estimates["b"].value == pytest.approx(b.value)
    late = b.by(np.where(QUERY < 15, "early", "late"))["late"]
    assert late.value == pytest.approx(ndcg(TIED)[15:].mean())
    assert "only some of a query's rows" in " ".join(b.by(X[:, 2] > 0).summary().split())


def test_a_query_that_is_tested_twice_counts_once():
    cv, seen = GroupShuffleSplit(4, test_size=0.3, random_state=0), {}
    for train, test in cv.split(X, Y, QUERY):
        each = ndcg(Ridge().fit(X[train], Y[train]).predict(X))
        for query in set(QUERY[test]):
            seen.setdefault(query, []).append(each[query])
    result = cross_val_interval(Ridge(), X, Y, scoring="ndcg", groups=QUERY, cv=cv)
    assert result.value == pytest.approx(np.mean([np.mean(each) for each in seen.values()]))


@pytest.mark.parametrize("y", [Y, np.minimum(Y, 1)], ids=["graded", "binary"])
def test_a_classifier_ranks_by_its_expected_relevance(y):
    options = {"groups": QUERY, "cv": GroupKFold(4)}
    chances = cross_val_predict(LogisticRegression(), X, y, method="predict_proba", **options)
    result = cross_val_interval(LogisticRegression(), X, y, scoring="ndcg", **options)
    assert result.value == pytest.approx(ndcg(chances @ np.unique(y), y=y).mean())
    assert result.baseline.value == pytest.approx(ndcg(0 * SCORES, y=y).mean())


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_ranker_gets_its_queries_in_any_row_order(library, routing, in_pipeline):
    def plain(train):
        train = train[np.argsort(QUERY[train], kind="stable")]
        sizes = np.unique(QUERY[train], return_counts=True)[1]
        return ranker(library).fit(X[train], Y[train], group=sizes).predict(X)

    cv, scores = list(GroupKFold(4).split(X, Y, QUERY)), np.empty(len(Y))
    for train, test in cv:
        scores[test] = plain(train)[test]
    unchanged = StandardScaler(with_mean=False, with_std=False)
    model = make_pipeline(unchanged, ranker(library)) if in_pipeline else ranker(library)
    names = pd.Series(QUERY).map("query {}".format)
    with sklearn.config_context(enable_metadata_routing=routing):
        result = cross_val_interval(model, X, Y, groups=names, cv=cv)
        wrapper = CVRiskEstimator(model, cv=cv).fit(X, Y, groups=names)
    assert result.value == pytest.approx(ndcg(scores).mean()) == 1 - wrapper.risk_
    assert wrapper.predict(X) == pytest.approx(plain(np.arange(len(Y))), abs=1e-6)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_ranker_gets_its_weights(library):
    query = pd.factorize(QUERY)[0]  # XGBoost's weighted bins depend on the order of the queries
    weights, order = 1.0 + np.arange(N_QUERIES) % 3, np.argsort(query, kind="stable")
    own = weights if library == "xgboost" else weights[query[order]]
    plain = ranker(library).fit(X[order], Y[order], group=np.bincount(query), sample_weight=own)
    wrapper = CVRiskEstimator(ranker(library), cv=3)
    wrapper.fit(X, Y, groups=QUERY, sample_weight=weights[query])
    assert wrapper.predict(X) == pytest.approx(plain.predict(X), abs=1e-6)


@pytest.mark.parametrize("method", ["permutation", "refit"])
def test_a_rankers_importance(method):
    found = cross_val_importance(ranker("lightgbm"), X, Y, groups=QUERY, cv=3, method=method)
    assert max(found.estimates, key=lambda name: found.estimates[name].value) == 0


def test_refusals():
    for scoring in ("ndcg", "mean_average_precision"):
        with pytest.raises(ValueError, match="query as groups="):
            holdout_risk(Y, SCORES, scoring=scoring)
    with pytest.raises(ValueError, match="every group has one row"):
        holdout_risk(Y, SCORES, scoring="ndcg", groups=np.arange(len(Y)))
    with pytest.raises(ValueError, match="0 or more"):
        holdout_risk(Y - 1, SCORES, scoring="ndcg", groups=QUERY)
    with pytest.raises(ValueError, match="k must be at least 1"):
        holdout_risk(Y, SCORES, scoring=NDCG(0), groups=QUERY)
    with pytest.raises(ValueError, match="only some of a query's rows"):
        cross_val_interval(Ridge(), X, Y, scoring="ndcg", groups=QUERY, time=np.arange(len(Y)))
    model = ranker("lightgbm")
    with pytest.raises(ValueError, match="LGBMRanker learns to rank"):
        cross_val_interval(model, X, Y, scoring="r2")
    with pytest.raises(ValueError, match=r"know no queries.*rank_models"):
        RiskGridSearchCV(clone(model), {"max_depth": [2, 3]}).fit(X, Y, groups=QUERY)
