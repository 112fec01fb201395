"""The halves' factor for measures of labels, and for a gap in one, by plain calculations."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.tree import DecisionTreeClassifier

from sklearn_cvrisk import cross_val_interval
from sklearn_cvrisk.losses import NetBenefit
from tests.data import classification
from tests.formulas import plain
from tests.formulas.plain import close
from tests.formulas.test_between_fits import ROWS, SIDES, N, evidence_from, terms, widen

FOLDS = ROWS % 10


def errors(seed, flips, rates=0.25):
    """Return e and h of an error rate, where h differs from e in this share of the rows."""
    rng = np.random.default_rng(seed)
    e = rng.random(N) < rates
    return e.astype(float), (e ^ (rng.random(N) < flips)).astype(float)


def steady(seed, flips):
    """Each fold repeats the same 240 rows, so the folds show no variance between fits."""
    return tuple(np.repeat(each[:240], 10) for each in errors(seed, flips))


def of_labels(e, h, folds=FOLDS, sides=SIDES, **kind):
    return replace(evidence_from(e, h, folds, sides, **kind), is_of_labels=True)


def kappa(e):
    return np.var(e) / np.mean(np.abs(e - e.mean())) ** 2


def w_of(e, h, kappa):
    return kappa * np.mean(np.abs(h - e)) ** 2 / np.var(e)


@pytest.mark.parametrize(("flips", "is_smaller"), [(0.2, True), (0.9, False)])
def test_the_covariance_goes_as_the_square_of_the_share_of_labels_that_flip(flips, is_smaller):
    e, h = steady(0, flips)
    v, w = min(np.var(h - e) / np.var(e), 2), w_of(e, h, kappa(e))
    # For the 0-1 loss, that is the square of the flips over 2p(1 - p).
    assert w == close((np.mean(h != e) / (2 * np.var(e))) ** 2)
    assert (2 * w < v) == is_smaller
    assert widen(of_labels(e, h)).factor ** 2 == close(1 + min(v, 2 * w))


def test_a_difference_takes_the_mean_of_the_two_models_kappas():
    a, b = steady(1, 0.15), steady(2, 0.2)
    e, h = a[0] - b[0], a[1] - b[1]
    w = w_of(e, h, (kappa(a[0]) + kappa(b[0])) / 2)
    assert 0.11 < 1.5 * w < np.var(h - e) / np.var(e)
    difference = of_labels(e, h, is_difference=True)
    found = widen(replace(difference, operands=(of_labels(*a), of_labels(*b))))
    assert found.factor**2 == close(1 + 1.5 * w)


def test_with_groups_each_groups_total_stands_for_a_row():
    e, h = steady(3, 0.15)
    groups = ROWS // 20 * 10 + FOLDS  # two rows of one fold
    totals = [np.bincount(groups, each) for each in (e, h)]
    w = w_of(*totals, kappa(totals[0]))
    assert 0.11 < 2 * w < np.var(totals[1] - totals[0]) / np.var(totals[0])
    assert widen(of_labels(e, h, groups=groups)).factor ** 2 == close(1 + 2 * w)


def test_with_halves_of_whole_folds_it_is_scaled_for_their_overlap():
    e, h = steady(0, 0.2)
    overlap = (2 + 1 / 0.9 - 2) / (2 - 1 / 0.9)
    found = widen(of_labels(e, h, sides=FOLDS % 2))
    assert found.factor**2 == close(1 + 2 * w_of(e, h, kappa(e)) * overlap)


def unstable():
    """Some fold models err more than others, and the half models don't share that."""
    e = errors(4, 0, rates=0.25 + 0.09 * np.sin(FOLDS))[0]
    return e, np.where(np.random.default_rng(5).random(N) < 0.6, errors(6, 0)[0], e)


def test_the_limit_on_the_variance_between_fits_keeps_the_whole_of_v():
    e, h = unstable()
    v, u, clear = terms(e, h, FOLDS, SIDES)
    usual = v * N / 1000
    assert usual < u
    beyond = min(u - usual, max(0, clear)) * (plain.t(9) / plain.z()) ** 2
    expected = 1 + 2 * w_of(e, h, kappa(e)) + usual + beyond
    assert widen(of_labels(e, h)).factor ** 2 == close(expected)


@pytest.mark.parametrize(("change", "is_limited"), [(0.04, False), (0.2, True)])
def test_a_shift_is_net_of_chance_and_averaged_with_the_folds(change, is_limited):
    e, h = unstable()
    h = h + change * SIDES
    v, u, _ = terms(e, h, FOLDS, SIDES)
    seen = np.mean([np.mean((h - e)[side == SIDES]) ** 2 for side in (0, 1)]) / stats.sem(e) ** 2
    centred = [x - np.array([x[side == SIDES].mean() for side in (0, 1)])[SIDES] for x in (e, h)]
    r = centred[0] - np.polyfit(centred[1], centred[0], 1)[0] * centred[1]
    V = np.var([r[fold == FOLDS].mean() for fold in range(10)], ddof=1) / stats.sem(e) ** 2
    assert (seen > V) == is_limited
    u_shift = (u + min(1, v) * (min(seen, V) - 2 * v)) / 2
    assert u_shift > v * N / 1000  # the variance between fits, which it replaces
    expected = 1 + min(v, 2 * w_of(e, h, kappa(e))) + u_shift
    evidence = of_labels(e, h, trials=900, bounds=(-9, 9))  # too few trials for any clear part
    assert widen(replace(evidence, may_shift=True)).factor ** 2 == close(expected)


def tree(depth):
    X, y = classification(600, 8)
    names = ["accuracy", "selection_rate", "f1", "balanced_accuracy", "brier", "roc_auc"]
    model = DecisionTreeClassifier(max_depth=depth, random_state=0)
    return X, cross_val_interval(model, X, y, scoring=[*names, NetBenefit(0.3)])


def test_which_measures_are_of_labels_and_which_shift():
    evidence = {name: each.evidence for name, each in tree(3)[1]._record.metrics.items()}
    shifting = {"selection_rate", "f1"}
    assert {name for name, each in evidence.items() if each.may_shift} == shifting
    labels = {name for name, each in evidence.items() if each.is_of_labels}
    assert labels == shifting | {"accuracy", "balanced_accuracy"}


@pytest.mark.parametrize(("depth", "column", "is_own"), [(3, 0, True), (None, 0, False)])
def test_a_gap_takes_its_variance_between_fits_from_the_folds_own_gaps(depth, column, is_own):
    X, result = tree(depth)
    evidence = result._record.metrics["selection_rate"].evidence
    e, h = evidence.sample.values, evidence.losses["halves"].row_means(evidence.rows)
    folds = evidence.losses["main"].row_folds(evidence.rows)
    covariance = min(np.var(h - e) / np.var(e), 2 * w_of(e, h, kappa(e)))

    sides = X[:, column] > 0, X[:, column] <= 0
    chi_squared = 0
    for fold in range(10):
        cells = [(e[side & (folds == fold)], e[side]) for side in sides]
        first, second = (cell.mean() - own.mean() for cell, own in cells)
        chi_squared += (first - second) ** 2 / sum(np.var(own, ddof=1) / len(c) for c, own in cells)
    u = max(0, 10 * chi_squared / 9 - 10) * (1 + 1 / 10)
    own = 1 + covariance + u * (plain.t(9) / plain.z()) ** 2
    f2 = min(own, whole := result["selection_rate"].widening.factor ** 2)
    assert (own < whole) == is_own
    assert u > 0

    (p1, n1), (p2, n2) = sorted((e[side].mean(), side.sum()) for side in sides)
    low1, high1 = plain.wilson_with_shift(p1, n1, np.sqrt(f2))
    low2, high2 = plain.wilson_with_shift(p2, n2, np.sqrt(f2))
    low = max(0, p2 - p1 - np.hypot(high1 - p1, p2 - low2))
    high = p2 - p1 + np.hypot(p1 - low1, high2 - p2)
    assert tuple(result.by(sides[0]).gap("selection_rate").interval) == close((low, high))
