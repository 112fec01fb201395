"""Results as frames and as flat dicts."""

import math
import re
from dataclasses import replace
from functools import reduce

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

from sklearn_cvrisk import compare, cross_val_interval, holdout_risk, rank_models
from tests.data import regression


@pytest.fixture(scope="module")
def result():
    return cross_val_interval(Ridge(), *regression(), scoring=["neg_mean_absolute_error", "r2"])


def test_the_frame_has_each_key_with_its_own_sign(result):
    frame = result.to_frame()
    assert list(frame.index) == ["neg_mean_absolute_error", "r2"]
    assert frame.iloc[0][["value", "baseline"]].tolist() == pytest.approx(
        [-result.risk, -result.baseline.risk]
    )
    for name, found in result.metrics.items():
        columns = ["value", "plain_low", "plain_high", "low", "high", "standard_error"]
        expected = [
            found.value,
            *found.plain_interval,
            *found.widened_interval,
            found.standard_error,
        ]
        assert frame.loc[name, columns].tolist() == expected


def test_a_score_is_shown_in_place_of_the_loss_that_was_made_of_it():
    X, y = regression()
    a, b = (holdout_risk(y, X[:, i], loss="one_minus_r2", store_predictions=True) for i in (0, 2))
    r2 = [r2_score(y, X[:, i]) for i in (0, 2)]
    assert a.to_frame()["value"].to_dict() == pytest.approx({"r2": r2[0]})
    assert repr(a).startswith(f"RiskResult(r2={r2[0]:.2f} ")
    comparison, ranking = compare(a, b), rank_models({"a": a, "b": b})
    assert comparison.to_frame()["value"].tolist() == pytest.approx([*r2, r2[0] - r2[1]])
    assert ranking.to_frame()["difference"].tolist() == pytest.approx([0, r2[1] - r2[0]])
    for found in (a, comparison, ranking, a.by(X[:, 3] > 0)):
        assert "one_minus" not in found.summary(details=True) + found.to_frame().to_string()


def test_a_flat_key_is_the_path_in_the_nested_dict(result):
    flat, nested = result.to_dict(flat=True), result.to_dict()
    assert flat.pop("n_diagnostics") == len(result.diagnostics)
    assert {"risk", "widened_interval.low", "metrics.r2.widened_interval.high"} <= flat.keys()
    assert flat == {key: reduce(dict.get, key.split("."), nested) for key in flat}
    assert "baseline.constant" not in flat


def test_what_is_not_finite_is_left_out(result):
    flat = replace(result, risk=math.nan, standard_error=math.inf).to_dict(flat=True)
    assert result.to_dict(flat=True).keys() - flat.keys() == {"risk", "standard_error"}


@settings(max_examples=30)
@given(st.lists(st.text(max_size=300) | st.text("aA._ <2", max_size=4), max_size=6, unique=True))
@example(["a", "a.interval", "a.widened_interval", "A", "a_2", "a?", "", ".", "../a", "x" * 300])
def test_any_names_give_distinct_keys_that_trackers_take(result, names):
    def flat(names):
        metrics = {name: replace(r2, value=1e6 + i) for i, name in enumerate(names)}
        return replace(result, metrics=result.metrics | metrics).to_dict(flat=True)

    r2 = result.metrics["r2"]
    found, none, one = flat(names), len(flat([])), len(flat(["a"]))
    assert len({key.casefold() for key in found}) == none + len(names) * (one - none)
    assert sorted(v - 1e6 for v in found.values() if v >= 1e6) == list(range(len(names)))
    assert all(re.fullmatch(r"[\w.-]{1,250}", key) and ".." not in key for key in found)


def test_a_name_that_needs_no_change_keeps_its_key(result):
    r2 = result.metrics["r2"]
    names = ["top 5", "top_5", "age<65", "age >= 65"]
    metrics = {name: replace(r2, value=float(i)) for i, name in enumerate(names)}
    flat = replace(result, metrics=result.metrics | metrics).to_dict(flat=True)
    keys = ["top_5_2", "top_5", "age_lt_65", "age_ge_65"]
    assert [flat[f"metrics.{key}.value"] for key in keys] == [0, 1, 2, 3]
