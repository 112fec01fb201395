"""A result from one number a row."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from sklearn_cvrisk import compare, holdout_risk, mean_interval, pool_runs, rank_models
from tests.formulas.plain import close

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_cvrisk.CVRiskWarning")

N = 120
RNG = np.random.default_rng(0)
PASSES, MARKS, OTHERS = RNG.random(N) < 0.8, RNG.normal(3, 1, N), RNG.normal(2, 1, N)


@pytest.mark.parametrize("higher_is_better", [True, False])
@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        np.ndarray.tolist,
        lambda passes: passes.astype(np.uint8),
        lambda passes: passes.astype(float)[:, None],
        lambda passes: pd.Series(passes, dtype="boolean"),
        lambda passes: pd.Series(passes, dtype="category"),
        pl.Series,
    ],
)
@pytest.mark.parametrize("passes", [PASSES, np.ones(N, bool), np.zeros(N, bool)])
def test_passes_get_the_exact_interval(passes, form, higher_is_better):
    result = mean_interval(form(passes), name="pass", higher_is_better=higher_is_better)
    assert (result.name, result.value, result.baseline) == ("pass", close(passes.mean()), None)
    assert tuple(result.interval) == close(tuple(stats.binomtest(passes.sum(), N).proportion_ci()))
    assert result.risk == (-result.value if higher_is_better else result.value)


def test_numbers_get_students_interval_and_another_can_be_chosen():
    expected = stats.ttest_1samp(MARKS, 0).confidence_interval(0.9)
    assert tuple(mean_interval(MARKS, confidence_level=0.9).plain_interval) == close(
        tuple(expected)
    )
    wilson = stats.binomtest(PASSES.sum(), N).proportion_ci(method="wilson")
    assert tuple(mean_interval(PASSES).reevaluate(interval="wilson").interval) == close(
        tuple(wilson)
    )


@pytest.mark.parametrize("name", ["groups", "sample_weight", "time"])
def test_groups_weights_and_time_mean_what_they_do_on_a_test_set(name):
    column = {name: 1 + np.arange(N) // 3}
    found = mean_interval(MARKS, higher_is_better=False, **column)
    expected = holdout_risk(np.arange(N) / 7, MARKS, loss=lambda y, given: given, **column)
    assert (found.value, *found.interval) == close((expected.value, *expected.interval))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([1.0, np.nan, 2.0], "values is missing.*row 1"),
        (pd.Series([True, None, False], dtype="boolean"), "values is missing.*row 1"),
        (pl.Series([True, None, False]), "values is missing.*row 1"),
        (["pass", "fail"], "numbers or booleans; got 'pass'"),
        (np.ones((5, 3)), "3 columns"),
        ([], "two rows or more"),
        (0.5, "one entry for each row"),
    ],
)
def test_bad_values_are_refused(values, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        mean_interval(values)


@pytest.mark.parametrize(("higher_is_better", "best"), [(True, "a"), (False, "b")])
def test_two_sets_of_marks_are_paired(higher_is_better, best):
    a, b = (mean_interval(each, higher_is_better=higher_is_better) for each in (MARKS, OTHERS))
    found, expected = compare(a, b), stats.ttest_rel(MARKS, OTHERS)
    assert tuple(found.interval) == close(tuple(expected.confidence_interval()))
    assert (found.verdict, rank_models({"a": a, "b": b}).best) == (f"{best}_better", best)


def test_marks_that_happen_to_be_0_or_1_pair_with_others():
    passes, marks = mean_interval(PASSES), mean_interval(MARKS)
    expected = stats.ttest_rel(PASSES.astype(float), MARKS).confidence_interval()
    assert tuple(compare(passes, marks).interval) == close(tuple(expected))
    assert rank_models({"a": passes, "b": marks}).selected.value == close(MARKS.mean())
    pooled = pool_runs([passes, marks]).by(np.arange(N) < 60)[True]
    assert pooled.value == close((PASSES[:60] + MARKS[:60]).mean() / 2)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (lambda: mean_interval(OTHERS[1:]), "has 120 and b has 119"),
        (lambda: mean_interval(pd.Series(OTHERS, index=np.arange(N) + 1)), "index"),
        (lambda: mean_interval(pd.Series(OTHERS)[::-1]), "index"),
        (lambda: mean_interval(OTHERS, name="bleu"), "'score' and b has 'bleu'"),
        (lambda: mean_interval(OTHERS, higher_is_better=False), "directions differ"),
        (lambda: holdout_risk(np.zeros(N), OTHERS, loss="squared_error"), "only one is from mean_"),
    ],
)
def test_what_does_not_pair_is_refused(other, cause):
    with pytest.raises(ValueError, match=cause):
        compare(mean_interval(pd.Series(MARKS)), other())


def test_marks_are_never_set_against_the_mean_of_some_predictions():
    other = holdout_risk(MARKS, OTHERS, loss="squared_error", store_predictions=True)
    with pytest.raises(ValueError, match="losses differ"):
        compare(mean_interval(MARKS), other, paired=False)


def test_a_pickle_is_broken_down_and_holds_no_y():
    result, labels = pickle.loads(pickle.dumps(mean_interval(PASSES))), np.arange(N) % 2
    expected = stats.binomtest(PASSES[1::2].sum(), N // 2).proportion_ci()
    assert tuple(result.by(labels)[1].interval) == close(tuple(expected))
    assert list(result.predictions) == ["row", "value"]
    assert json.loads(json.dumps(result.to_dict()))["value"] == close(PASSES.mean())
    with pytest.raises(ValueError, match="needs true values and predictions"):
        result.reevaluate(metrics=["squared_error"])


def test_no_report_speaks_of_predictions_or_of_a_baseline():
    a, b = mean_interval(MARKS, name="<b>"), mean_interval(OTHERS, name="<b>")
    for report in (a, a.by(PASSES), compare(a, b), rank_models({"new": a, "old": b})):
        text = report.summary(details=True) + report.methods()
        assert "mean <b>" in text
        assert not re.search("predict|held-out|a model|baseline|neg_", text)
    assert a.to_frame().loc["<b>", "value"] == close(MARKS.mean())
    assert "<h1>What is the mean &lt;b&gt;?</h1>" in a.to_html()
