"""Scores that are no mean of row losses: their influence, and their numbers of trials."""

from functools import partial

import numpy as np
import pytest
from sklearn import metrics

from sklearn_cvrisk import compare, holdout_risk, out_of_fold_risk
from tests.formulas import plain
from tests.formulas.plain import close

rng = np.random.default_rng(1)
N = 36
WEIGHTS = rng.uniform(0.5, 2, N)
TWO = (np.arange(N) % 5 < 2).astype(int)
THREE = np.array([0, 0, 0, 1, 1, 2])[np.arange(N) % 6]
SCORES = np.round(TWO + rng.standard_normal(N), 1)  # with ties
LABELS = (SCORES > 0.5).astype(int)
GUESSES = np.where(rng.random(N) < 0.55, THREE, rng.integers(3, size=N))
CHANCES = rng.dirichlet([2, 2, 2], N) * 0.8 + 0.2 * np.eye(3)[THREE]
AMOUNTS = rng.standard_normal(N)
FORECASTS = AMOUNTS + 0.5 * rng.standard_normal(N)
FOLDS = np.arange(N) // 13  # of unequal sizes


def influence(score, y, predicted, weights):
    """Return the score's derivative in the direction of each row."""
    shares, step = weights / weights.sum(), 1e-6
    slopes = {}  # rows that are alike have the same
    keys = [(y[row], *np.ravel(predicted[row])) for row in range(len(y))]
    for key, direction in zip(keys, np.eye(len(y)) - shares, strict=True):
        if key not in slopes:
            up, down = (
                score(y, predicted, sample_weight=shares + h * direction) for h in (step, -step)
            )
            slopes[key] = (up - down) / (2 * step)
    return np.array([slopes[key] for key in keys])


def ovr(y, chances, sample_weight):
    parts = [plain.auc_parts(y == k, chances[:, k], 0 * y, sample_weight) for k in range(3)]
    return np.mean([aucs for aucs, _ in parts])


CASES = {
    "precision": (metrics.precision_score, TWO, LABELS),
    "recall": (metrics.recall_score, TWO, LABELS),
    "specificity": (partial(metrics.recall_score, pos_label=0), TWO, LABELS),
    "f1": (metrics.f1_score, TWO, LABELS),
    "balanced_accuracy": (metrics.balanced_accuracy_score, THREE, GUESSES),
    "f1_macro": (partial(metrics.f1_score, average="macro"), THREE, GUESSES),
    "f1_weighted": (partial(metrics.f1_score, average="weighted"), THREE, GUESSES),
    "matthews_corrcoef": (metrics.matthews_corrcoef, THREE, GUESSES),
    "roc_auc": (metrics.roc_auc_score, TWO, SCORES),
    "roc_auc_ovr": (ovr, THREE, CHANCES),
    "average_precision": (metrics.average_precision_score, TWO, SCORES),
    "r2": (metrics.r2_score, AMOUNTS, FORECASTS),
    "rmse": (metrics.root_mean_squared_error, AMOUNTS, FORECASTS),
}


def estimate(name, y, predicted, **options):
    loss = name if name == "rmse" else f"one_minus_{name}"
    return holdout_risk(y, predicted, loss=loss, metrics=[name], **options).metrics[name]


@pytest.mark.parametrize("name", CASES)
def test_the_delta_method(name):
    score, y, predicted = CASES[name]
    value = score(y, predicted, sample_weight=WEIGHTS)
    values = value + influence(score, y, predicted, WEIGHTS)
    options = {"sample_weight": WEIGHTS, "confidence_level": 0.7}
    found = estimate(name, y, predicted, interval="student", **options)
    assert found.value == close(value)
    assert found.standard_error == close(plain.standard_error(values, WEIGHTS), 1e-6)
    assert tuple(found.plain_interval) == close(plain.student(values, WEIGHTS, level=0.7), 1e-6)

    # The variance is blind to the influence's sign. The skewness is not.
    skewness = plain.skewness_of_mean(plain.units(values, WEIGHTS)[0])
    below, above = plain.hall_arms(skewness, plain.t(plain.kish(WEIGHTS) - 1, 0.7))
    low, high = estimate(name, y, predicted, interval="skew", **options).plain_interval
    assert (high - value) / (value - low) == close(above / below, 1e-5)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weights"])
def test_auc_compares_rows_within_their_fold(weights):
    scores = SCORES + 3 * FOLDS  # each fold's model has its own scale
    aucs, influences = plain.auc_parts(TWO == 1, scores, FOLDS, weights)
    found = out_of_fold_risk(
        TWO, scores, loss="one_minus_roc_auc", folds=FOLDS, sample_weight=weights
    )
    assert found.risk == close(1 - aucs.mean())
    assert found.standard_error == close(plain.standard_error(influences, weights))


def assert_wilson(found, trials, bounds=(0, 1), n=N):
    """The interval is Wilson's on these trials, or on fewer if the variance implies fewer."""
    start, span = bounds[0], bounds[1] - bounds[0]
    rate = round((found.value - start) / span, 12)
    if rate < 1:
        trials = min(trials, plain.implied_trials(rate, found.standard_error / span, n))
    expected = tuple(start + span * end for end in plain.wilson(rate, trials))
    assert tuple(found.plain_interval) == close(expected, 1e-6)


@pytest.mark.parametrize("predicted", [LABELS, TWO], ids=["errors", "perfect"])
@pytest.mark.parametrize("name", ["precision", "recall", "specificity"])
def test_the_trials_of_a_ratio_are_its_denominator(name, predicted):
    counted = {"precision": predicted == 1, "recall": TWO == 1, "specificity": TWO == 0}[name]
    expected = plain.wilson(np.mean((predicted == TWO)[counted]), counted.sum())
    assert tuple(estimate(name, TWO, predicted).plain_interval) == close(expected)
    found = estimate(name, TWO, predicted, sample_weight=WEIGHTS)
    assert_wilson(found, plain.kish(WEIGHTS[counted]))


@pytest.mark.parametrize("predicted", [LABELS, TWO], ids=["errors", "perfect"])
def test_the_trials_of_f1_come_from_the_jaccard_index(predicted):
    """F1 = 2J / (1 + J), and J is a proportion of the rows that are positive or called so."""
    count, J = np.sum(TWO | predicted), metrics.jaccard_score(TWO, predicted)
    # F1 (1 - F1) = 2J (1 - J) / (1 + J)², and var(F1) = J (1 - J) / count × 4 / (1 + J)⁴.
    assert_wilson(estimate("f1", TWO, predicted), count * (1 + J) ** 2 / 2)


@pytest.mark.parametrize("gap", [0, 0.7, 1.5, 10])
def test_newcombes_trials_for_auc(gap):
    found = estimate("roc_auc", TWO, SCORES + gap * TWO)
    auc = min(found.value, 1 - 1e-9)
    assert_wilson(found, plain.newcombe_trials(auc, TWO.sum(), N - TWO.sum()))


def test_the_trials_of_one_against_the_rest_are_those_of_a_mean_of_three():
    found = estimate("roc_auc_ovr", THREE, 0.1 + 0.7 * np.eye(3)[THREE])
    each = [plain.newcombe_trials(1 - 1e-9, count, N - count) for count in np.bincount(THREE)]
    assert_wilson(found, 1 / sum((1 / 3) ** 2 / trials for trials in each))


@pytest.mark.parametrize("gap", [0, 10])
def test_the_trials_of_average_precision_are_the_positives(gap):
    assert_wilson(estimate("average_precision", TWO, SCORES + gap * TWO), TWO.sum())


@pytest.mark.parametrize("predicted", [GUESSES, THREE], ids=["errors", "perfect"])
@pytest.mark.parametrize(
    "name", ["balanced_accuracy", "f1_macro", "f1_weighted", "matthews_corrcoef"]
)
def test_the_trials_of_a_confusion_score_add_a_hit_and_a_miss_to_each_class(name, predicted):
    score, bounds = CASES[name][0], (-1 if name == "matthews_corrcoef" else 0, 1)
    y, guesses = np.r_[THREE, 0, 1, 2, 0, 1, 2], np.r_[predicted, 0, 1, 2, 2, 0, 1]
    value, spread = score(y, guesses), influence(score, y, guesses, np.ones(len(y))).var()
    trials = N * (value - bounds[0]) * (bounds[1] - value) / spread
    assert_wilson(estimate(name, THREE, predicted, interval="wilson"), trials, bounds)


def test_a_difference_of_scores_pairs_the_influences():
    other = 0.6 * FORECASTS + 0.2
    a, b = (
        holdout_risk(AMOUNTS, each, loss="squared_error", metrics=["r2"])
        for each in (FORECASTS, other)
    )
    first, second = (
        metrics.r2_score(AMOUNTS, each) + influence(metrics.r2_score, AMOUNTS, each, np.ones(N))
        for each in (FORECASTS, other)
    )
    assert tuple(compare(a, b, metric="r2").plain_interval) == close(
        plain.student(first - second), 1e-6
    )
