"""Copies and neighbours are found in any container, and ordinary tables are left alone."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import signal, sparse, stats
from sklearn.datasets import load_digits, make_blobs, make_friedman1
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit, TimeSeriesSplit
from sklearn.preprocessing import OneHotEncoder, SplineTransformer

from sklearn_cvrisk._data.features import Features
from sklearn_cvrisk._data.targets import read_targets
from sklearn_cvrisk._diagnostics import related_rows
from sklearn_cvrisk._diagnostics.related_rows import (
    check_related,
    find_related,
    y_is_autocorrelated,
)
from sklearn_cvrisk._engine.splitting import as_splits
from sklearn_cvrisk._estimation.row_order import order_effect


def targets_of(y):
    return read_targets(y, is_classification=np.asarray(y).dtype.kind != "f")


def infer(X, y):
    return find_related(Features(X), targets_of(y), 0)


def is_left_alone(X, y):
    related = infer(X, y)
    return related.copies is None and not related.has_neighbours


def is_merely_sorted(X, targets):
    return related_rows.is_merely_sorted(Features(X), targets)


def copied(n_rows=100, seed=0):
    """Return noise with each row three times in random places, and each row's original."""
    rng = np.random.default_rng(seed)
    source = rng.permutation(np.repeat(np.arange(n_rows), 3))
    return rng.standard_normal((n_rows, 5))[source], rng.integers(2, size=n_rows)[source], source


def subjects(n_subjects=100, n_visits=6, seed=0):
    rng = np.random.default_rng(seed)
    subject = np.repeat(np.arange(n_subjects), n_visits)
    X = rng.standard_normal((n_subjects, 5))[subject]
    X += 0.05 * rng.standard_normal(X.shape)
    return X, rng.integers(2, size=n_subjects)[subject], subject


def walk(n_rows=500, seed=0):
    rng = np.random.default_rng(seed)
    X = np.c_[np.arange(n_rows), rng.standard_normal((n_rows, 2))]
    return X, rng.standard_normal(n_rows).cumsum()


def mixed(X):
    """Return the columns of a frame with numbers, text, dates, truth values and gaps."""
    return {
        "number": [None if each > 1 else each for each in X[:, 0].tolist()],
        "text": [None if each > 1 else f"{each + 9:.1f}a" for each in X[:, 1]],
        "date": (np.datetime64("2020-01-01") + (100 * X[:, 2]).astype(int)).tolist(),
        "flag": (X[:, 3] > 0).tolist(),
        "other": X[:, 4].tolist(),
    }


NUMERIC = [pd.DataFrame, pl.DataFrame, sparse.csr_array, sparse.coo_matrix, np.ndarray.tolist]
MIXED = [
    pd.DataFrame,
    pl.DataFrame,
    lambda columns: pd.DataFrame(columns).convert_dtypes(),
    lambda columns: pd.DataFrame(columns).astype({"text": "category", "date": "datetime64[ns]"}),
    lambda columns: pd.DataFrame(columns).to_numpy(),
    lambda columns: pl.DataFrame(columns).rows(),
    lambda columns: pl.DataFrame(columns).to_dicts(),
]


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        *NUMERIC,
        rbf_kernel,
        euclidean_distances,
        lambda X: X.reshape(-1, 5, 1),
        lambda X: [" ".join(f"w{each:.2f}" for each in row) for row in X],
        lambda X: pd.Series([" ".join(f"w{each:.2f}" for each in row) for row in X]),
        *(lambda X, form=form: form(mixed(X)) for form in MIXED),
    ],
)
def test_copies_are_found_in_any_container(form):
    X, y, source = copied()
    related = infer(form(X), y)
    assert not related.has_neighbours
    assert related.copies.tolist() == pd.factorize(source)[0].tolist()


def test_neighbours_are_the_same_in_any_container():
    X, y, _ = subjects()
    for forms, data in ((NUMERIC, X), (MIXED, mixed(X))):
        assert all(infer(form(data), y).has_neighbours for form in forms)


def test_an_oversampled_class():
    rng = np.random.default_rng(0)
    rows = np.r_[np.arange(300), rng.integers(15, size=270)]
    related = infer(rng.standard_normal((300, 4))[rows], (rows < 15).astype(int))
    assert related.copies.tolist() == rows.tolist()


def test_copies_that_are_far_apart_in_a_large_table():
    X, y, source = copied(20_000)
    assert infer(X, y).copies.tolist() == pd.factorize(source)[0].tolist()


def test_equal_features_with_a_subjects_effect_on_y():
    X, _, source = copied()
    rng = np.random.default_rng(1)
    y = rng.standard_normal(100)[source] + 0.3 * rng.standard_normal(300)
    assert infer(X, y).copies is not None


def natural_ties():
    rng = np.random.default_rng(0)
    age, levels = rng.integers(18, 80, (600, 1)), rng.integers(8, size=(600, 3))
    level, noise = rng.integers(50, size=(600, 1)), rng.standard_normal(600)
    binary = rng.integers(2, size=(600, 12))
    yield binary[:, :3], binary[:, :3].sum(axis=1) % 2
    yield binary, binary[:, 0]
    yield rng.standard_normal((8, 4))[levels[:, 0]], levels[:, 0] % 2
    yield age, age[:, 0] + noise
    yield age ** np.arange(1, 4), age[:, 0] / 20 + noise
    yield SplineTransformer().fit_transform(age), age[:, 0] / 20 + noise
    yield OneHotEncoder().fit_transform(level), level[:, 0] % 2
    yield OneHotEncoder().fit_transform(levels), levels[:, 0] % 2
    yield [f"w{a} w{b} w{c}" for a, b, c in levels], levels[:, 0] % 2
    yield [f"city{each}" for each in level[:, 0]], level[:, 0] % 2
    yield rng.standard_normal((600, 4)) * binary[:, :1], binary[:, 0]


@pytest.mark.parametrize(("X", "y"), list(natural_ties()))
def test_natural_ties_are_not_grouped(X, y):
    assert is_left_alone(X, y)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("n_subjects", "n_visits"), [(100, 6), (300, 2), (30, 20), (2000, 6)])
def test_subjects_of_any_size_are_found(n_subjects, n_visits, seed):
    assert infer(*subjects(n_subjects, n_visits, seed)[:2]).has_neighbours


def test_subjects_are_found_under_a_sort_and_beside_copies():
    X, y, subject = subjects()
    level = np.random.default_rng(1).standard_normal(100)[subject]
    for target, rows in (
        (y, np.argsort(y, kind="stable")),
        (level, np.argsort(level, kind="stable")),
        (y, np.r_[np.arange(600), np.arange(0, 600, 10)]),
    ):
        assert infer(np.c_[X, subject][rows], target[rows]).has_neighbours


@pytest.mark.parametrize("n_rows", [200, 1000, 5000])
@pytest.mark.parametrize("n_waves", [1, 5, 10])
def test_a_smooth_curve_over_a_counter_is_no_series(n_rows, n_waves):
    x = np.linspace(0, 6, n_rows)
    for noise in (0, 0.01, 0.1, 0.3):
        y = np.sin(n_waves * x) + noise * np.random.default_rng(0).standard_normal(n_rows)
        for target in (y, y + x, y > 0):
            assert is_left_alone(x[:, None], target)


def test_a_numbered_series_is_found_beside_a_column_that_only_rises():
    X, y = walk()
    rng = np.random.default_rng(1)
    prices, other = rng.random(500).cumsum(), rng.standard_normal(500).cumsum()
    for table in (np.c_[X, X[:, 0] > 300], np.c_[X, prices, other]):
        assert infer(table, y).has_neighbours
        assert not is_merely_sorted(table, targets_of(y))


def test_a_sort_is_told_from_an_order_in_time():
    X, y = make_friedman1(500, 5, random_state=0)
    table = np.c_[X, X[:, 1] > 0.7]
    for key in (y, X[:, 2], -table[:, 5]):
        rows = np.argsort(key)
        assert is_merely_sorted(table[rows], targets_of(y[rows]))
    rows = np.argsort(X[:, 2])
    assert is_merely_sorted(np.c_[np.arange(500), table[rows]], targets_of(y[rows]))
    pieces = np.sort(y.reshape(25, 20), axis=1).ravel()
    assert is_merely_sorted(table, targets_of(pieces))
    for X, target in ((table, y), walk(), subjects()[:2]):
        assert not is_merely_sorted(X, targets_of(target))


@pytest.mark.parametrize("seed", range(3))
def test_the_effect_of_order_on_a_standard_error(seed):
    rng = np.random.default_rng(seed)
    noise, x = rng.standard_normal(6000), np.sort(rng.standard_normal(6000))
    # Six equal rows are worth one, and an AR(1) series has (1 + r) / (1 - r) times the variance.
    assert order_effect(np.repeat(noise[:1000], 6)) == pytest.approx(6**0.5, rel=0.3)
    assert order_effect(signal.lfilter([1], [1, -0.8], noise)) == pytest.approx(3, rel=0.3)
    slight = signal.lfilter([1], [1, -0.15], noise)
    for values in (noise, slight, 0 * x, (x + noise) ** 2, np.abs(x**2 - 1 + 0.05 * noise)):
        assert order_effect(values) is None


@pytest.mark.parametrize("seed", range(3))
def test_y_is_autocorrelated_with_groups_but_not_with_a_sort_by_an_unseen_column(seed):
    rng = np.random.default_rng(seed)
    noise = rng.standard_normal(2000)
    assert y_is_autocorrelated(targets_of(np.repeat(rng.standard_normal(100), 20) + noise))
    assert not y_is_autocorrelated(targets_of(np.sort(rng.standard_normal(2000)) + noise))
    assert not y_is_autocorrelated(targets_of(noise))


def test_a_random_walk_with_a_counter_or_a_date():
    X, y = walk()
    days = np.datetime64("2020-01-01") + np.random.default_rng(0).integers(1, 9, 500).cumsum()
    for table in (X, pd.DataFrame({"day": days}), pd.DataFrame({"day": days.astype(str), "x": 1})):
        assert infer(table, y).has_neighbours


@pytest.mark.parametrize("seed", range(3))
def test_independent_rows_are_left_alone_in_any_order(seed):
    X, y = make_friedman1(1000, 5, noise=0.05, random_state=seed)
    steep = 10 * X[:, 0] + 0.01 * y
    for target in (y, steep, steep > 5):
        for keys in ([np.arange(1000)], [target], [-X[:, 0]], [X[:, 0], X[:, 1] > 0.5]):
            order = np.lexsort(keys)
            assert is_left_alone(X[order], target[order])
            assert is_left_alone(np.c_[np.arange(1000), X[order]], target[order])


def test_a_table_that_is_sorted_by_a_category():
    X, y = load_digits(return_X_y=True)
    order = np.lexsort([np.random.default_rng(0).random(len(y)), y])
    assert is_left_alone(X[order], y[order])
    for n_classes in (3, 10, 40):
        assert is_left_alone(*make_blobs(400, 5, centers=n_classes, shuffle=False, random_state=0))
    rng = np.random.default_rng(0)
    level = np.sort(rng.integers(60, size=(600, 1)), axis=0)
    y = rng.standard_normal(60)[level[:, 0]] + 0.1 * rng.standard_normal(600)
    for X in (level, OneHotEncoder(sparse_output=False).fit_transform(level)):
        assert is_left_alone(np.c_[X, rng.standard_normal(600)], y)


def test_declared_groups_and_rows_that_cannot_be_compared():
    X, y, _ = copied()
    declared = read_targets(y, is_classification=True, groups=range(300))
    assert find_related(Features(X), declared, 0).copies is None
    for X in ([object() for _ in y], np.empty((300, 0)), np.full((300, 2), np.nan)):
        assert is_left_alone(X, np.sort(y))


def odd_tables():
    rng = np.random.default_rng(0)
    codes, gaps = np.repeat(rng.integers(50, size=40), 3), np.arange(120) % 7 == 0
    numbers = np.where(gaps, np.inf, codes)
    days = pd.Series(pd.to_datetime(codes, unit="D", utc=True)).mask(gaps)
    columns = [
        days,
        days - days[1],
        pd.cut(codes, 5),
        pd.array(codes, "Int64"),
        codes * 1j,
        numbers,
    ]
    columns += [pd.arrays.SparseArray(codes), [[each] for each in codes], days.dt.date]
    for column in columns:
        yield pd.DataFrame({"a": column, "b": codes, "c": column}).set_axis(list("aba"), axis=1)
    yield pl.DataFrame({"a": [[each, 1] for each in codes], "b": [{"c": each} for each in codes]})
    yield pl.DataFrame({"a": np.c_[codes, codes], "b": codes.astype(bytes).tolist(), "c": None})
    yield from (codes, numbers, pl.Series(codes), codes.astype(bytes), codes.astype("M8[D]"))
    yield from (range(120), [None] * 120, [np.ones((1 + each, 2)) for each in codes])
    yield np.rec.fromarrays([codes, codes.astype(str)])
    yield np.ma.masked_array(np.c_[codes, numbers], np.c_[gaps, gaps])
    yield np.where(np.eye(120), np.inf, np.abs(codes[:, None] - codes))
    yield sparse.csr_array(np.c_[codes, codes] > 20)
    yield sparse.csr_array((120, 500))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("X", list(odd_tables()), ids=lambda X: type(X).__name__)
def test_no_kind_of_table_breaks_the_checks(X):
    noise = np.random.default_rng(1).standard_normal(120)
    for y in (noise.cumsum(), np.arange(120) // 60, np.c_[np.repeat(noise[:40], 3), noise]):
        related = infer(X, y)
        assert related.copies is None or len(related.copies) == 120
        assert is_merely_sorted(X, targets_of(y)) in (True, False)


def checked(X, y, cv):
    return check_related(infer(X, y), targets_of(y), as_splits(cv.split(X), targets_of(y)))


@pytest.mark.parametrize("cv", [KFold(5), ShuffleSplit(3, random_state=0), LeaveOneOut()])
def test_splits_that_part_many_copies_are_refused(cv):
    with pytest.raises(ValueError, match=r"exact copy.*groups=np.arange"):
        checked(*copied()[:2], cv)


def test_splits_that_part_few_copies_or_none():
    X, y, source = copied()
    order = np.argsort(source)
    assert checked(X[order], y[order], KFold(5)) == []
    assert checked(X, y, TimeSeriesSplit()) == []
    rows = np.r_[order[::3], order[:15:3]]
    [found] = checked(X[rows], y[rows].astype(float), KFold(5))
    assert (found.code, found.numbers) == ("related_rows", {"share": pytest.approx(10 / 105)})


def test_splits_that_part_neighbours_get_a_warning():
    X, y = walk()
    for cv in (KFold(5, shuffle=True, random_state=0), ShuffleSplit(2, random_state=0)):
        [found] = checked(X, y, cv)
        assert "time=" in found.remedy
    assert checked(X, y, KFold(5)) == checked(X, y, TimeSeriesSplit()) == []


@pytest.mark.parametrize(
    "values",
    [
        [0, 1, 1, 0, 1],
        [3, 0, 3, 1, 4],
        [0.5, -2, 0.5, 9, 1],
        [2, np.nan, 1, np.nan, 2],
        [0, 1, 1e30, 1, np.inf],
        [1, 1, 1, 1, 1],
    ],
)
def test_ranks_are_scipys_with_missing_values_first(values):
    values = np.array(values, dtype=float)
    expected = stats.rankdata(np.where(np.isnan(values), -np.inf, values)) / 5
    np.testing.assert_array_equal(related_rows._ranks(values), expected)


@pytest.mark.parametrize("kind", ["dummies", "subjects", "far apart"])
def test_the_nearest_rows_are_those_of_a_plain_search(kind):
    rng, n_rows = np.random.default_rng(0), 600
    X = {
        "dummies": np.c_[rng.random((n_rows, 4)) < 0.3, rng.integers(30, size=n_rows)],
        "subjects": subjects()[0],
        "far apart": rng.standard_normal((n_rows, 12)),
    }[kind]
    y = np.where(np.arange(n_rows) < 25, 2.0, rng.integers(2, size=n_rows))
    ranks, stretches = stats.rankdata(X, axis=0) / n_rows, np.arange(n_rows) // 20
    points = ranks / ranks.std(axis=0) + 1e-4 * np.random.default_rng(7).standard_normal(X.shape)
    expected = []
    for row in range(n_rows):
        is_adjacent = (stretches == stretches[row]) | (abs(np.arange(n_rows) - row) <= 15)
        if 3 * np.sum(y[is_adjacent] == y[row]) <= np.sum(y == y[row]):
            distances = np.linalg.norm(points - points[row], axis=1)
            distances[(X[row] == X).all(axis=1)] = np.inf
            elsewhere = np.where(is_adjacent, np.inf, distances)
            expected.append([row, distances.argmin(), elsewhere.argmin()])
    used = np.ones(X.shape[1], dtype=bool)
    found = related_rows._nearest_rows(ranks, used, y, True, stretches, 7)
    assert found.T.tolist() == expected


def rise_without_adjacent_rows(X, y, stretches, is_class):
    """Return the ratio of the nearest row's errors, and its t statistic, by a plain search."""
    points, n_rows = X / X.std(axis=0), len(y)
    points += 1e-4 * np.random.default_rng(0).standard_normal(X.shape)
    reach, is_counted = max(4, n_rows // 40), np.zeros(stretches.max() + 1, dtype=bool)
    with_them, without = np.zeros((2, stretches.max() + 1))
    for row in range(n_rows):
        distances = np.linalg.norm(points - points[row], axis=1)
        distances[row] = np.inf
        is_adjacent = (stretches == stretches[row]) | (abs(np.arange(n_rows) - row) <= reach)
        if is_class and 3 * np.sum(y[is_adjacent] == y[row]) > np.sum(y == y[row]):
            continue
        is_counted[stretches[row]] = True
        for totals, allowed in (with_them, distances), (without, distances + 1e9 * is_adjacent):
            guess = y[allowed.argmin()]
            totals[stretches[row]] += guess != y[row] if is_class else abs(guess - y[row])
    t = stats.ttest_rel(without[is_counted], with_them[is_counted]).statistic
    return without.sum() / max(with_them.sum(), 1e-9), t


def test_neighbours_leak_if_the_error_rises_by_half_and_by_enough_standard_errors():
    found = []
    for seed in range(350):
        is_class = seed >= 300
        # Few subjects make the t statistic the limit that binds, and many the ratio.
        rng, n_subjects = np.random.default_rng(seed), [12, 12, 16, 20, 40][seed % 5]
        subject = np.repeat(np.arange(n_subjects), 4)
        X = rng.standard_normal((n_subjects, 4))[subject] + 0.1 * rng.random((len(subject), 4))
        y = rng.standard_normal(n_subjects)[subject]
        y += rng.uniform(0.2, 1.1) * rng.standard_normal(len(y))
        if is_class:
            y = (y > np.median(y)).astype(float)
        stretches = np.arange(len(y)) // 4
        ratio, t = rise_without_adjacent_rows(X, y, stretches, is_class)
        found.append((ratio, t))
        for has_subjects, least_t in (False, 4), (True, 2.5):
            if math.isclose(ratio, 1.5) or math.isclose(t, least_t):
                continue  # rounding decides
            leaks = related_rows._neighbours_leak(
                X, np.ones(4, dtype=bool), y, is_class, stretches, has_subjects, seed=0
            )
            assert leaks == (ratio > 1.5 and t > least_t), (seed, ratio, t)

    # The draws must come close to each limit from both sides, where the other limit is met.
    ratios, ts = np.array(found).T
    for values, limit in (ratios[ts > 2.5], 1.5), (ts[ratios > 1.5], 2.5), (ts[ratios > 1.5], 4):
        assert ((0.95 * limit < values) & (values < limit)).any()
        assert ((limit < values) & (values < 1.05 * limit)).any()


@pytest.mark.parametrize("dtype", [object, "category", "string"])
def test_labels_are_numbered_among_the_rows_asked_for_and_read_once(dtype, monkeypatch):
    frame = pd.DataFrame({"label": pd.Series(["d", "a", None, "c", "d"], dtype=dtype), "x": 1.0})
    features, first = Features(frame), np.array([0])
    some, expected = np.array([0, 2, 3]), [1, np.nan, 0]
    np.testing.assert_array_equal(features.numbers(some, first)[:, 0], expected)
    np.testing.assert_array_equal(features.numbers(np.arange(5), first)[:, 0], [2, 0, np.nan, 1, 2])
    monkeypatch.delattr(Features, "_column")
    np.testing.assert_array_equal(features.numbers(some, first)[:, 0], expected)
