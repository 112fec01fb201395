"""A result for each subgroup."""

import copy
import json
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from sklearn_cvrisk import (
    Breakdown,
    CVRiskEstimator,
    CVRiskWarning,
    compare,
    cross_val_interval,
    holdout_risk,
    out_of_fold_risk,
)
from sklearn_cvrisk.plots import IntervalDisplay

N, RNG = 300, np.random.default_rng(0)
X = RNG.standard_normal((N, 3))
AMOUNT = X.sum(axis=1) + RNG.standard_normal(N)
Y = (AMOUNT > 0.5).astype(int)
P = 1 / (1 + np.exp(0.5 - X.sum(axis=1)))
SIDE = RNG.choice(["left", "right"], N, p=[0.7, 0.3])
OLD = RNG.random(N) < 0.5
WEIGHTS = RNG.uniform(0.5, 2, N) * (np.arange(N) % 13 > 0)
GROUPS = np.arange(N) // 5
SCORING = ["neg_brier_score", "roc_auc", "recall", "calibration_intercept"]


@pytest.fixture(scope="module")
def result():
    return cross_val_interval(LogisticRegression(), X, Y, scoring=SCORING, cv=5)


def codes(found):
    return [diagnostic.code for diagnostic in found.diagnostics]


def figures(found):
    each = [
        (e.value, *e.plain_interval, *e.widened_interval, e.baseline or 0)
        for e in found.metrics.values()
    ]
    return np.r_[found.risk, *found.widened_interval, found.n_samples, np.ravel(each)]


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("groups", [None, GROUPS], ids=["rows", "groups"])
def test_a_subgroup_of_a_holdout_is_a_holdout_of_its_rows(weights, groups):
    names = ["roc_auc", "npv", "f1_macro", "calibration_slope", "average_precision"]

    def assess(rows):
        more = {"sample_weight": weights, "groups": groups}
        more = {name: each[rows] for name, each in more.items() if each is not None}
        return holdout_risk(
            Y[rows], P[rows], loss="log_loss", metrics=names, store_predictions=True, **more
        )

    for side, found in assess(slice(None)).by(SIDE).items():
        alone = assess(side == SIDE)
        assert (found.n_samples, found.n_groups) == (alone.n_samples, alone.n_groups)
        assert found.context.n_events == alone.context.n_events
        for name in names:
            assert found.metrics[name].value == pytest.approx(alone.metrics[name].value)
            assert tuple(found.metrics[name].plain_interval) == pytest.approx(
                tuple(alone.metrics[name].plain_interval)
            )


def jaccard(y_true, y_pred, sample_weight=None):
    both, either = (
        np.average(each, weights=sample_weight) for each in (y_true & y_pred, y_true | y_pred)
    )
    return both / either


def pairs_in_order(table):
    wins = pairs = 0
    for _, fold in table.groupby("fold"):
        ups, downs = (fold[fold.y_true == label] for label in (1, 0))
        both = np.outer(ups.weight, downs.weight)
        wins += (
            both * (np.sign(np.subtract.outer(ups.y_score.values, downs.y_score.values)) + 1)
        ).sum()
        pairs += both.sum()
    return wins / 2 / pairs


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"sample_weight": WEIGHTS},
        {"groups": GROUPS},
        {"cv": RepeatedStratifiedKFold(n_splits=4, n_repeats=2, random_state=0)},
        {"cv": TimeSeriesSplit(4), "interval": "hac"},
    ],
    ids=["plain", "weights", "groups", "repeats", "backtest"],
)
def test_values_follow_the_predictions_and_the_factor_follows_all_rows(more):
    whole = cross_val_interval(LogisticRegression(), X, Y, scoring=SCORING, **more)
    whole = whole.reevaluate(metrics=[sk.make_scorer(jaccard)])
    for side, found in whole.by(SIDE).items():
        table = pd.DataFrame(found.predictions)
        table["weight"] = weights = more.get("sample_weight", np.ones(N))[table.row]
        assert (SIDE[table.row] == side).all()
        assert found.n_samples == table.row[weights > 0].nunique()
        expected = {
            "neg_brier_score": -sk.brier_score_loss(
                table.y_true, table.y_proba, sample_weight=weights
            ),
            "recall": sk.recall_score(table.y_true, table.y_pred, sample_weight=weights),
            "jaccard": sk.jaccard_score(table.y_true, table.y_pred, sample_weight=weights),
            "roc_auc": pairs_in_order(table),
        }
        assert {name: found.metrics[name].value for name in expected} == pytest.approx(expected)
        for name, each in found.metrics.items():
            if not whole.context.is_backtest:  # there it rests on the subgroup's own periods
                assert each.widening.factor == whole.metrics[name].widening.factor
            assert each.widened_interval.method == whole.metrics[name].widened_interval.method
            assert each.widened_interval.width > each.plain_interval.width > 0


def test_influence_on_a_subgroups_auc_equals_finite_differences(result):
    found = result.by(SIDE)["right"]
    table, losses = pd.DataFrame(found.predictions), found._record.metrics["roc_auc"].values
    for place in range(0, len(table), 17):
        up, down = (
            pairs_in_order(table.assign(weight=1 + step * (table.index == place)))
            for step in (1e-5, -1e-5)
        )
        influence = (losses.mean() - losses[place]) / len(table)
        assert influence == pytest.approx((up - down) / 2e-5, abs=1e-8)


def test_a_groups_influence_counts_its_own_pairs_once():
    sites = np.arange(N) // 25
    whole = cross_val_interval(LogisticRegression(), X, Y, groups=sites, cv=4, scoring="roc_auc")
    found = whole.by(SIDE)["left"]
    table, losses = pd.DataFrame(found.predictions), found._record.loss.values
    table["site"], auc = sites[table.row], 1 - found.risk
    pairs = table[table.y_true == 1].merge(table[table.y_true == 0], on="fold")
    surplus = ((pairs.y_score_x > pairs.y_score_y) - auc) / len(pairs)
    for site in range(12):
        expected = surplus[(pairs.site_x == site) | (pairs.site_y == site)].sum()
        # Each group gives up its share of the total, which centres them.
        centring = (table.site == site).mean() * surplus[pairs.site_x != pairs.site_y].sum()
        influence = (found.risk - losses[table.site == site]).sum() / len(table)
        assert influence == pytest.approx(expected - centring)


def test_the_allowance_is_shared_in_proportion_to_the_risk():
    whole = cross_val_interval(KNeighborsRegressor(), X, AMOUNT, scoring="neg_mean_squared_error")
    assert whole.widening.allowance > 0
    for found in whole.by(SIDE).values():
        assert found.widening.allowance / found.risk == pytest.approx(
            whole.widening.allowance / whole.risk
        )
    [same] = whole.by(np.zeros(N)).values()
    assert figures(same) == pytest.approx(figures(whole))
    assert same.baseline.difference == whole.baseline.difference


@pytest.mark.parametrize("widening", [1.2, "measured", "corrected_t"])
def test_every_widening_lends_its_factor(widening):
    model = CVRiskEstimator(Ridge(), cv=5, widening=widening, store_predictions=True)
    whole = model.fit(X, AMOUNT).result_
    factor = whole.widening.factor or whole.widened_interval.width / whole.risk_interval.width
    assert whole.by(SIDE)["left"].widening.factor == pytest.approx(factor)


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 2**32 - 1), st.integers(2, 12))
def test_subgroups_add_up_to_the_whole(seed, n_labels):
    folds, cv = np.arange(N) % 5, RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
    labels = np.random.default_rng(seed).permutation(N) % n_labels
    for whole in (
        out_of_fold_risk(
            AMOUNT, X[:, 0], loss="absolute_error", folds=folds, store_predictions=True
        ),
        cross_val_interval(Ridge(), X, AMOUNT, scoring="neg_mean_squared_error", cv=cv),
    ):
        parts = whole.by(labels).values()
        assert sum(part.n_samples for part in parts) == N
        assert sum(part.risk * part.n_samples for part in parts) == pytest.approx(N * whole.risk)
        baselines = sum(part.baseline.risk * part.n_samples for part in parts)
        assert baselines == pytest.approx(N * whole.baseline.risk)


HOLED = [None if row % 4 == 0 else str(side) for row, side in enumerate(SIDE)]
FORMS = {
    "object array": np.array(HOLED, dtype=object),
    "NaN in a list": [np.nan if label is None else label for label in HOLED],
    "several kinds of missing": [
        label or (None, float("nan"), pd.NA, pd.NaT)[row % 16 // 4]
        for row, label in enumerate(HOLED)
    ],
    "odd index": pd.Series(HOLED, index=RNG.permutation(N) + 7),
    "nullable": pd.Series(HOLED, dtype="string"),
    "categorical": pd.Categorical(HOLED, categories=["left", "unused", "right"]),
    "one column": pd.DataFrame({"side": HOLED}),
    "column vector": np.array(HOLED, dtype=object)[:, None],
    "list of lists": [[label] for label in HOLED],
    "polars": pl.Series(HOLED),
    "polars categories": pl.Series(HOLED, dtype=pl.Categorical),
    "polars enum": pl.Series(HOLED, dtype=pl.Enum(["left", "right"])),
    "polars frame": pl.DataFrame({"side": HOLED}),
}


@pytest.mark.parametrize("form", FORMS)
def test_labels_as_people_have_them(result, form):
    found = result.by(FORMS[form])
    assert list(found) == ["left", "right", None]
    for label, each in found.items():
        assert each.predictions["row"].tolist() == [r for r in range(N) if HOLED[r] == label]


def test_other_kinds_of_label(result):
    bands = pd.cut(X[:, 0], [-9, 0, 9], labels=["low", "high"])
    assert list(result.by(bands)) == ["low", "high"]
    assert list(result.by(pd.cut(X[:, 0], [-9, 0, 9]))) == [pd.Interval(-9, 0), pd.Interval(0, 9)]
    assert list(result.by(np.where(OLD, np.nan, Y))) == [0, 1, None]
    assert list(result.by(pd.array([1, None] * 150, dtype="Int64"))) == [1, None]
    assert list(result.by([1, "one"] * 150)) == [1, "one"]
    with pytest.raises(TypeError, match="both 1 and '1'"):
        result.by([1, "1"] * 150)
    days = np.array(["2020-01-02", "2020-01-01", "NaT"] * 100, dtype="datetime64[ns]")
    assert list(result.by(days)) == [days[1], days[0], None]
    assert all(type(label) is bool for label in result.by(OLD))


def test_columns_are_crossed(result):
    columns = {"side": HOLED, "old": OLD}
    keys = [(side, old) for side in ("left", "right", None) for old in (False, True)]
    for labels in (
        pd.DataFrame(columns),
        pl.DataFrame(columns),
        columns,
        list(zip(HOLED, OLD, strict=True)),
    ):
        found = result.by(labels)
        assert list(found) == keys
        assert found[None, True].n_samples == OLD[::4].sum()
    assert result.by(columns)["left", True].context.subgroup == "side: left, old: True"


def test_bad_labels(result):
    for labels, error, message in (
        (SIDE[1:], ValueError, "each of the 300 rows"),
        (np.arange(N), ValueError, "limit is 200"),
        (np.column_stack([np.arange(N) % 20, np.arange(N) // 20]), ValueError, "limit is 200"),
        ("side", TypeError, "column itself"),
        (None, TypeError, "column itself"),
        ([], ValueError, "one entry for each row"),
        ([{}] * N, TypeError, "one label for each row"),
    ):
        with pytest.raises(error, match=message):
            result.by(labels)
    with pytest.raises(ValueError, match="store_predictions=True"):
        holdout_risk(Y, P, loss="brier", store_predictions=False).by(SIDE)


def test_what_is_undefined_is_said_and_the_rest_is_reported(result):
    labels = np.where((Y == 0) & OLD, "healthy", "others").astype(object)
    labels[0] = "alone"
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = result.by(labels)
    assert found["alone"] is None and found.subgroups[0].n_samples == 1
    assert list(found["healthy"].metrics) == ["neg_brier_score"]
    assert "undefined_metric" in codes(found["healthy"])
    assert "few_events" in codes(found["healthy"])
    assert list(found["others"].metrics) == SCORING and not codes(found["others"])
    assert {warning.category for warning in caught} == {CVRiskWarning}
    assert len(caught) == len(set(codes(found))) == len(codes(found))
    assert "undefined" in found.summary()
    frame = found.to_frame()
    assert frame.loc["alone", "value"].isna().all()
    assert np.isnan(frame.loc[("healthy", "roc_auc"), "value"])
    assert frame.loc[("others", "roc_auc"), "value"] == found["others"].metrics["roc_auc"].value
    display = IntervalDisplay.from_results(found, ax=Figure().subplots())
    assert list(display.estimates["roc_auc"]) == ["others", "all rows"]
    assert "healthy" in found.to_html()
    ranked = cross_val_interval(LogisticRegression(), X, Y, scoring="roc_auc").by(Y)
    assert dict(ranked) == {0: None, 1: None} and "undefined in 2 of the 2" in ranked.summary()
    assert "one class" in ranked.to_html()


def test_rows_that_were_not_tested_have_no_result():
    whole = cross_val_interval(Ridge(), X, AMOUNT, cv=TimeSeriesSplit(5), interval="hac")
    found = whole.by(np.arange(N) // 50)
    assert [each.n_samples for each in found.subgroups] == [0, *[50] * 5] and found[0] is None
    assert whole.by(SIDE)["left"].next_period_interval().width > 0


def test_a_single_group_is_taken_as_rows():
    sites = np.arange(N) // 60
    whole = cross_val_interval(LogisticRegression(), X, Y, groups=sites, cv=5, scoring="roc_auc")
    found = whole.by(sites)[2]
    table = pd.DataFrame(found.predictions)
    alone = holdout_risk(table.y_true, table.y_score, loss="one_minus_roc_auc")
    assert tuple(found.risk_interval) == pytest.approx(tuple(alone.risk_interval))
    assert found.n_groups is None and "one_group" in codes(found)


def test_a_scorer_within_folds_skips_those_without_a_value():
    scorer = sk.make_scorer(
        sk.roc_auc_score, response_method=("decision_function", "predict_proba"), max_fpr=0.5
    )
    whole = cross_val_interval(
        LogisticRegression(), X, Y, scoring={"a": "accuracy", "p": scorer}, cv=3, widening=1.5
    )
    table = pd.DataFrame(whole.predictions)
    kept = (table.fold > 0) | (table.y_true == 0)
    found = whole.by(kept)
    each = [sk.roc_auc_score(t.y_true, t.y_score, max_fpr=0.5) for _, t in table.groupby("fold")]
    assert found[True].metrics["p"].value == pytest.approx(np.mean(each[1:]))
    assert found[True].metrics["p"].standard_error > 0.7 * whole.metrics["p"].standard_error
    assert "skipped_folds" in codes(found[True]) and "p" not in found[False].metrics


def test_several_classes_and_several_outputs():
    three = np.array(["a", "b", "c"])[np.digitize(AMOUNT, [-1, 1])]
    labels = np.column_stack([Y, X[:, 1] > 0])
    for y, names in ((three, ["accuracy", "roc_auc_ovr"]), (labels, ["accuracy", "zero_one"])):
        whole = cross_val_interval(KNeighborsClassifier(), X, y, scoring=names, cv=3, widening=1.5)
        found = whole.by(SIDE)["right"]
        given = found.predictions
        assert len(pd.DataFrame(given)) == found.n_samples and list(found.metrics) == names
        expected = sk.accuracy_score(given["y_true"], given["y_pred"])
        assert found.metrics["accuracy"].value == pytest.approx(expected)


def test_a_subgroup_is_a_full_result(result):
    left = pickle.loads(pickle.dumps(result.by(SIDE)["left"]))
    crossed = result.by({"side": SIDE, "old": OLD})["left", True]
    for labels in (OLD, OLD[SIDE == "left"]):
        assert figures(left.by(labels)[True]) == pytest.approx(figures(crossed))
    for asked in (
        {"metrics": ["npv"], "threshold": 0.3},
        {"confidence_level": 0.8},
        {"widening": 2},
        {"baseline": P},
    ):
        expected = result.reevaluate(**asked).by(SIDE)["left"]
        assert figures(left.reevaluate(**asked)) == pytest.approx(figures(expected))
    own = left.reevaluate(baseline=P[SIDE == "left"]).baseline.risk
    assert own == pytest.approx(sk.brier_score_loss(Y[SIDE == "left"], P[SIDE == "left"]))


def test_two_models_are_compared_on_a_subgroup(result):
    other = cross_val_interval(KNeighborsClassifier(), X, Y, scoring=SCORING, cv=5)
    a, b = result.by(SIDE), other.by(SIDE)
    found = compare(a["right"], b["right"])
    assert found.difference == pytest.approx(b["right"].risk - a["right"].risk)
    assert found.widening.factor == compare(result, other).widening.factor
    with pytest.raises(ValueError, match="can't be compared"):
        compare(a["left"], a["right"])


def test_a_breakdown_is_stored_and_shown(result):
    found = result.by([None, "None", "<b>$x^$</b>"] * 100)
    loaded = pickle.loads(pickle.dumps(found))
    assert isinstance(loaded, Breakdown) and loaded.to_dict() == found.to_dict()
    assert len(pickle.dumps(found)) < 3 * len(pickle.dumps(result))
    data = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert [each["label"] for each in data["subgroups"]] == ["<b>$x^$</b>", "None", None]
    assert "y_true" not in json.dumps(data)
    assert found.to_dict(flat=True)["subgroups.missing.risk"] == found[None].risk
    page = found.to_html()
    assert "<b>$x" not in page and "&lt;b&gt;$x^$" in page
    assert "n=100" in repr(found)
    assert "a probability of 0.25" in result.reevaluate(threshold=0.25).by(SIDE).summary()


def test_a_breakdown_that_was_read_can_be_copied():
    y_true, y_pred = [0, 1] * 100, [0, 1, 0, 1, 0, 1, 0, 1, 0, 0] * 20
    breakdown = holdout_risk(y_true, y_pred, loss="zero_one", store_predictions=True).by(y_true)
    assert breakdown[1].risk == pytest.approx(0.2)  # one positive row in five is missed
    assert copy.deepcopy(breakdown)[1].risk == pytest.approx(0.2)
