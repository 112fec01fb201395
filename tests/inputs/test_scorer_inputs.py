"""A scorer gets what `cross_validate` would give it, and is refused only where that fails too."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn import metrics as sk
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, ShuffleSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor

from sklearn_cvrisk import RiskGridSearchCV, cross_val_interval, holdout_risk

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
Y = X[:, 0] + RNG.normal(size=60) / 2
GRADES = np.digitize(Y, [-0.5, 0.5])
WEIGHTS = RNG.uniform(1, 9, 60)
CHANCES = 1 / (1 + np.exp(-3 * X[:, 0]))
# With one split, pooling and averaging are the same thing.
ONE = [(np.arange(35), np.arange(35, 60))]
KAPPA = sk.make_scorer(sk.cohen_kappa_score)


def as_scikit_learn(model, y, scoring, cv=ONE, features=X, **options):
    result = cross_val_interval(model, features, y, cv=cv, scoring=scoring, **options)
    expected = cross_val_score(model, features, y, cv=cv, scoring=scoring, **options).mean()
    [estimate] = result.metrics.values()
    assert estimate.value == pytest.approx(expected)
    return result


def cost(function, **request):
    scorer = sk.make_scorer(function, greater_is_better=False)
    return scorer.set_score_request(**request) if request else scorer


@pytest.mark.parametrize(
    "index", [np.arange(60), np.arange(60)[::-1], [f"r{i}" for i in range(60)]]
)
def test_a_scorer_can_look_rows_up_by_the_index_of_y(index):
    prices = pd.Series(WEIGHTS, index)
    scorer = cost(lambda y, p: np.average(abs(y - p), weights=prices.loc[y.index]))
    result = as_scikit_learn(Ridge(), pd.Series(Y, index), scorer)
    again = pickle.loads(pickle.dumps(result)).reevaluate(metrics={"again": scorer})
    assert again.metrics["again"].value == pytest.approx(-result.risk)


def test_a_scorer_sees_the_order_of_categories():
    y = pd.Series(pd.Categorical.from_codes(GRADES, ["low", "mid", "high"], ordered=True))
    scorer = cost(lambda y, p: np.mean(abs(y.cat.codes - y.cat.categories.get_indexer(p))))
    as_scikit_learn(LogisticRegression(), y, scorer)


def test_a_scorer_sees_the_columns_of_a_polars_frame():
    y = pl.DataFrame({"a": Y, "b": X[:, 1]})
    as_scikit_learn(Ridge(), y, cost(lambda y, p: np.mean(abs(y["a"].to_numpy() - p[:, 0]))))


def test_a_lone_column_does_not_broadcast_against_the_predictions():
    scorer = cost(lambda y, p: np.mean(abs(y.to_numpy() - p)))
    as_scikit_learn(LinearRegression(), pd.DataFrame(Y), scorer)


@pytest.mark.parametrize("weights", [WEIGHTS, np.full(60, 2.0), np.ones(60)])
def test_a_scorer_gets_the_weights_on_their_own_scale(weights):
    with config_context(enable_metadata_routing=True):
        scorer = cost(
            lambda y, p, sample_weight: np.mean(sample_weight * abs(y - p)), sample_weight=True
        )
        model = Ridge().set_fit_request(sample_weight=False)
        as_scikit_learn(model, Y, scorer, params={"sample_weight": weights})


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_routed_frame_stays_a_frame(frame):
    with config_context(enable_metadata_routing=True):
        scorer = cost(lambda y, p, m: np.mean(m["price"].to_numpy() * abs(y - p)), m=True)
        params = {"m": frame({"price": WEIGHTS})}
        risk = as_scikit_learn(Ridge(), Y, scorer, params=params).risk
        search = RiskGridSearchCV(Ridge(), {}, cv=ONE, scoring=scorer).fit(X, Y, **params)
    assert search.best_score_ == pytest.approx(-risk)


def test_named_groups_reach_a_scorer_that_requests_them():
    groups = np.arange(60) // 5
    with config_context(enable_metadata_routing=True):
        scorer = cost(lambda y, p, groups: np.mean(groups * abs(y - p)), groups=True)
        routed = as_scikit_learn(Ridge(), Y, scorer, GroupKFold(3), params={"groups": groups})
        named = cross_val_interval(Ridge(), X, Y, cv=GroupKFold(3), scoring=scorer, groups=groups)
    assert named.risk == pytest.approx(routed.risk)


def test_a_scorer_may_count_the_rows_by_their_shape_but_not_the_columns():
    as_scikit_learn(Ridge(), Y, lambda model, X, y: -abs(model.predict(X) - y).sum() / X.shape[0])
    with pytest.raises(ValueError, match="uses the features X"):
        as_scikit_learn(Ridge(), Y, lambda model, X, y: model.predict(X).mean() / X.shape[1])


class Rounded(Ridge):
    def predict(self, X):
        return super().predict(X).round().clip(0, 2)


class Untagged(BaseEstimator):
    def fit(self, X, y):
        self.model_ = LogisticRegression().fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X):
        return self.model_.predict(X)


@pytest.mark.parametrize("model", [Rounded(), Untagged()])
def test_a_scorer_of_labels_needs_no_classifier_tag(model):
    as_scikit_learn(model, GRADES, KAPPA)


def test_kappa_beside_a_loss_of_numbers():
    given = np.digitize(X[:, 0], [-0.5, 0.5])
    result = holdout_risk(GRADES, given, loss="absolute_error", metrics={"kappa": KAPPA})
    assert result.metrics["kappa"].value == pytest.approx(sk.cohen_kappa_score(GRADES, given))


def test_the_tweedie_deviance_of_claims_that_are_often_zero():
    scorer = sk.make_scorer(sk.mean_tweedie_deviance, power=1.5, greater_is_better=False)
    as_scikit_learn(PoissonRegressor(), Y.clip(0), scorer)


def test_a_regression_scorer_reads_given_probabilities_as_numbers():
    y = (Y > 0).astype(int)
    result = holdout_risk(y, CHANCES, loss="log_loss", metrics=["explained_variance"])
    expected = sk.explained_variance_score(y, CHANCES)
    assert result.metrics["explained_variance"].value == pytest.approx(expected)


def test_ndcg_stays_below_one():
    y = np.exp(X)
    result = as_scikit_learn(KNeighborsRegressor(1), y, sk.make_scorer(sk.ndcg_score))
    assert result.metrics["score"].widened_interval.high <= 1


BLOBS = np.eye(3)[GRADES] + RNG.normal(size=(60, 3)) / 20


@pytest.mark.parametrize(
    ("model", "cv"),
    [
        (KMeans(3, n_init=2, random_state=0), KFold(3)),
        (
            KMeans(3, n_init=2, random_state=0),
            RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        ),
        (GaussianMixture(3, random_state=0), ShuffleSplit(3, test_size=0.4, random_state=0)),
    ],
)
def test_clusters_are_scored_within_folds(model, cv):
    result = as_scikit_learn(model, GRADES, "adjusted_rand_score", cv, BLOBS)
    estimate = result.metrics["adjusted_rand_score"]
    assert (estimate.value, estimate.standard_error) == (1, 0)


def test_a_search_over_clusterings_reports_what_it_scored():
    model, grid = KMeans(n_init=2, random_state=0), {"n_clusters": [2, 3]}
    search = RiskGridSearchCV(model, grid, cv=3, scoring="adjusted_rand_score").fit(BLOBS, GRADES)
    assert search.best_score_ == 1
    assert search.report_.raw_risk == pytest.approx(-1)
    assert search.report_.value == pytest.approx(1)


@pytest.mark.parametrize("function", [sk.median_absolute_error, lambda y, p: np.mean(abs(y - p))])
@pytest.mark.parametrize("is_merit", [True, False])
def test_an_error_that_is_taken_for_a_merit_keeps_its_value_and_lower_is_better(function, is_merit):
    result = as_scikit_learn(Ridge(), Y, sk.make_scorer(function, greater_is_better=is_merit))
    assert result.risk == pytest.approx(abs(result.metrics["score"].value))
    assert result.metrics["score"].measure.higher_is_better is False


def test_a_lone_column_stays_the_last_classs_whatever_a_scorer_names():
    y, metrics = np.where(Y > 0, "yes", "no"), [sk.make_scorer(sk.f1_score, pos_label="no")]
    with pytest.raises(ValueError, match="pos_label"):
        holdout_risk(y, 1 - CHANCES, loss="log_loss", metrics=metrics)
    right = holdout_risk(y, CHANCES, loss="log_loss", metrics=metrics)
    assert right.risk == pytest.approx(sk.log_loss(y, CHANCES))


@pytest.mark.parametrize(
    "total",
    [lambda y, p: np.linalg.norm(y - p), lambda y, p: np.sum((y[:, None] > y) & (p[:, None] < p))],
)
def test_a_norm_or_a_count_of_pairs_is_a_total(total):
    with pytest.raises(ValueError, match="grows with the number of rows"):
        cross_val_interval(Ridge(), X, Y, scoring=cost(total))
