"""The shift between fits that a measure takes from the calls, against plain fits and arithmetic."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import fbeta_score, make_scorer, recall_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from sklearn_cvrisk import compare, cross_val_interval, pool_runs
from sklearn_cvrisk._estimation.shuffled_losses import mean_of
from sklearn_cvrisk._estimation.thresholds import RateInBin
from sklearn_cvrisk.losses import CostMatrix
from tests.formulas import plain
from tests.formulas.plain import close

N = 600
COSTS = np.array([[0, 1], [4, 0]])


def rare_positives(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 6))
    return X, (rng.random(n) < special.expit(X[:, :4].sum(axis=1) / 2 - 1.5)).astype(int)


X, Y = rare_positives(N, 0)


def tree(depth=3, class_weight="balanced", **more):
    return DecisionTreeClassifier(
        max_depth=depth, class_weight=class_weight, **{"random_state": 0} | more
    )


def blocks_of(result):
    """Return each row's fold and half."""
    evidence = result._record.loss.evidence
    return [evidence.losses[role].row_folds(evidence.rows) for role in ("main", "halves")]


def calls_of(model, blocks):
    return [cross_val_predict(model, X, Y, cv=PredefinedSplit(each)) for each in blocks]


def slope(calls, losses):
    flips, changes = calls[1] - calls[0], losses[1] - losses[0]
    of_flipped = (changes * flips)[flips != 0]
    mean, chance = of_flipped.mean(), np.sum(of_flipped**2) / len(of_flipped) ** 2
    return np.sign(mean) * np.sqrt(max(mean**2 - chance, 0))


def shift_variance(e, h, folds, halves):
    """Return u_shift·se², by the manual's formula."""
    se2, v = stats.sem(e) ** 2, np.var(h - e) / np.var(e)
    # What is left of e, once each half's mean and h are regressed out.
    predictors = np.column_stack([halves == 0, halves == 1, h])
    r = e - predictors @ np.linalg.lstsq(predictors, e, rcond=None)[0]
    V = np.var([r[folds == k].mean() for k in range(10)], ddof=1) / se2
    u_folds = (V - 10 * stats.sem(r) ** 2 / se2) * (1 + 1 / 10)
    D = min(V, np.mean([(h - e)[halves == side].mean() ** 2 for side in (0, 1)]) / se2)
    return max(0, (u_folds + min(1, v) * (D - 2 * v)) / 2) * se2


def w_of(e, h, models):
    kappa = np.mean([np.var(each) / np.mean(np.abs(each - each.mean())) ** 2 for each in models])
    return kappa * np.mean(np.abs(h - e)) ** 2 / np.var(e)


def errors(called):
    return (called != Y).astype(float)


def missed(called):
    rate = 1 - called[Y == 1].mean()
    return rate + Y * (1 - called - rate) / Y.mean()


@pytest.mark.parametrize(
    ("scoring", "loss"),
    [
        ("accuracy", errors),
        ("recall", missed),
        (CostMatrix(COSTS.T), lambda called: COSTS.T[Y, called].astype(float)),
    ],
)
def test_a_measure_shifts_as_the_calls_do_times_its_slope(scoring, loss):
    result = cross_val_interval(tree(), X, Y, scoring=scoring)
    blocks = blocks_of(result)
    calls = calls_of(tree(), blocks)
    e, h = map(loss, calls)
    u_shift = slope(calls, (e, h)) ** 2 * shift_variance(*calls, *blocks) / stats.sem(e) ** 2
    assert u_shift > 1
    covariance = min(np.var(h - e) / np.var(e), 2, 2 * w_of(e, h, [e]))
    assert result.widening.factor**2 == close(1 + covariance + u_shift)


def test_a_difference_shifts_by_what_the_two_models_do_not_share():
    models = tree(), tree(2)
    results = [cross_val_interval(model, X, Y) for model in models]
    blocks = blocks_of(results[0])
    calls = np.array([calls_of(model, blocks) for model in models])
    losses = errors(calls)
    a, b = (slope(calls[each], losses[each]) * calls[each] for each in (0, 1))
    e, h = losses[0] - losses[1]
    u_shift = shift_variance(*(a - b), *blocks) / stats.sem(e) ** 2
    assert u_shift > 1
    covariance = min(np.var(h - e) / np.var(e), 3, 1.5 * w_of(e, h, losses[:, 0]))
    assert compare(*results).widening.factor ** 2 == close(1 + covariance + u_shift)


def test_a_mean_of_runs_takes_the_mean_of_their_parts():
    models = [tree(max_features=2, random_state=seed) for seed in range(3)]
    results = [cross_val_interval(model, X, Y) for model in models]
    blocks = blocks_of(results[0])
    calls = np.array([calls_of(model, blocks) for model in models])
    part = np.mean([slope(each, errors(each)) * each for each in calls], axis=0)
    fits = pool_runs(results)._record.loss.half_fits
    assert fits.u_shift > 1
    assert fits.u_shift * fits.e.standard_error**2 == close(shift_variance(*part, *blocks))


def test_an_error_rate_that_is_flat_in_the_calls_takes_little_of_their_shift():
    y = (X[:, :4].sum(axis=1) > 0).astype(int)
    losses = cross_val_interval(tree(class_weight=None), X, y, scoring=["accuracy", "recall"])
    accuracy, recall = (each.half_fits for each in losses._record.metrics.values())
    assert recall.u_shift > 1
    assert accuracy.u_shift < recall.u_shift / 10


def test_the_names_of_the_classes_do_not_matter():
    y = np.argsort(np.argsort(X[:, :4].sum(axis=1))) // 200
    found = []
    for names in (["a", "b", "c"], ["c", "a", "b"], ["b", "c", "a"]):
        model = tree(class_weight={names[y[0]]: 3})
        found.append(cross_val_interval(model, X, np.array(names)[y])._record.loss.calls.slope)
    assert found[0] != 0
    assert found == close([found[0]] * 3)


@pytest.mark.parametrize(("is_weighted", "seed"), [(False, 11), (True, 5)])
def test_of_many_classes_the_calls_are_those_that_explain_most(is_weighted, seed):
    y = np.where(X[:, 4] + 2 * np.random.default_rng(seed).standard_normal(N) > 1, 2, Y)
    weights = np.random.default_rng(1).uniform(0.2, 3, N) if is_weighted else np.ones(N)
    model = tree(class_weight={1: 4})
    result = cross_val_interval(model, X, y, sample_weight=weights)
    of_folds, of_halves = (
        cross_val_predict(model, X, y, cv=PredefinedSplit(each), params={"sample_weight": weights})
        for each in blocks_of(result)
    )
    changes = (of_halves != y) * 1.0 - (of_folds != y)
    explained, slopes = [], []
    for label in range(3):
        flips = (of_halves == label) * 1.0 - (of_folds == label)
        x, F = weights * flips * changes, weights @ np.abs(flips)
        slopes.append(np.sign(x.sum()) * np.sqrt(max(x.sum() ** 2 - x @ x, 0)) / F)
        explained.append(F * slopes[-1] ** 2)
    best = np.argmax(explained)
    assert best != np.argmax(np.abs(slopes))  # so that the number of flips decides
    calls = result._record.loss.calls
    assert calls.slope == close(slopes[best])
    assert np.array_equal(calls.by_role["main"], of_folds == best)


def test_a_shift_between_two_small_classes_is_seen_beside_a_large_easy_one():
    is_easy = np.arange(3 * N) >= N
    features = np.column_stack([np.tile(X, (3, 1)), is_easy])
    features[is_easy, :-1] = rare_positives(2 * N, 1)[0]
    y = np.where(is_easy, 2, np.tile(Y, 3))
    assert cross_val_interval(tree(4), features, y)._record.loss.half_fits.u_shift > 1


def test_with_one_group_a_fold_the_halves_want_of_rows_is_no_shift():
    """With this penalty, half as many rows call far fewer of them positive, in both halves."""
    X, y = rare_positives(3000, 0)
    model = LogisticRegression(C=0.001, class_weight={1: 2.5})
    result = cross_val_interval(model, X, y, scoring="recall", groups=np.arange(3000) % 10)
    fits = result._record.loss.half_fits
    shared = (fits.changes.mean / fits.e.standard_error) ** 2
    assert shared > 25
    assert fits.u_shift < shared / 10


def test_the_mean_over_shuffles_takes_the_mean_of_their_parts():
    first, *others = (cross_val_interval(tree(depth), X, Y)._record.loss for depth in (3, 2, 1))
    rises = [each.minus(first) for each in others]
    parts = [each.calls.part_of_losses()["halves"] for each in rises]
    assert not np.array_equal(*parts)
    found = mean_of(iter(rises)).calls.part_of_losses()["halves"]
    assert found == close(np.mean(parts, axis=0))


def test_the_interval_of_a_rare_answer_reaches_a_refit_that_never_gives_it():
    model = tree(2, class_weight=None, min_samples_leaf=20)
    for seed in range(30):
        X, y = rare_positives(N, seed)
        if not model.fit(X, y).predict(X).any():
            result = cross_val_interval(model, X, y, scoring=["recall", "specificity"])
            if result.value > 0:
                break
    assert result.value > 0
    assert result.interval.low == 0
    assert result["specificity"].interval.high == 1


def test_the_ends_of_a_proportion_that_shifts():
    result = cross_val_interval(tree(), X, Y, scoring="recall")
    low, high = plain.wilson_with_shift(result.value, Y.sum(), result.widening.factor)
    assert tuple(result.interval) == close((low, high + result.widening.allowance))


def test_a_calibration_bin_shifts_and_keeps_wilsons_ends():
    result = cross_val_interval(tree(), X, Y, scoring=["brier", RateInBin(0.5, 1)])
    found = result["observed_rate"]
    trials = result._record.metrics["observed_rate"].trials
    low, high = plain.wilson(found.value, trials / found.widening.factor**2)
    gain = found.widening.allowance
    assert found.widening.factor > 1.2
    assert tuple(found.interval) == close((low - max(gain, 0), high - min(gain, 0)))


def test_a_scorer_of_labels_shifts_and_one_of_probabilities_does_not():
    def unweighted(y, called):
        return recall_score(y, called)

    scoring = {
        "f2": make_scorer(fbeta_score, beta=2),
        "own": make_scorer(unweighted),
        "macro": "f1_macro",
        "ranks": "average_precision",
    }
    result = cross_val_interval(tree(), X, Y, scoring=scoring)
    shifts = {name: each.evidence.may_shift for name, each in result._record.metrics.items()}
    assert shifts == {"f2": True, "own": True, "macro": True, "ranks": False}
