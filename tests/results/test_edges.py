"""What subgroups, ranges, comparisons and rankings must get right at their edges."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from sklearn_cvrisk import compare, cross_val_interval, holdout_risk, out_of_fold_risk, rank_models

N, RNG = 240, np.random.default_rng(0)
X = RNG.standard_normal((N, 2))
IS_ILL = X[:, 0] + RNG.standard_normal(N) > 1
Y = np.where(IS_ILL, "ill", "well")
SEX = pd.Series(RNG.choice(["F", "M"], N), name="sex")


def fitted(scoring="accuracy", **options):
    options = {"cv": 4, "pos_label": "ill"} | options
    return cross_val_interval(LogisticRegression(), X, Y, scoring=scoring, **options)


def diagnostics(result):
    return {diagnostic.code: diagnostic for diagnostic in result.diagnostics}


@pytest.mark.parametrize("is_rare_a_hit", [False, True])
def test_a_new_group_may_have_the_single_error_that_a_tenth_of_the_groups_had(is_rare_a_hit):
    wrong = (np.arange(600) % 200 == 0) != is_rare_a_hit
    y, groups = np.arange(600) % 2, np.arange(600) // 20
    result = holdout_risk(y, y ^ wrong, loss="zero_one", groups=groups)
    assert tuple(result.new_group_interval()) == ((19 / 20, 1) if is_rare_a_hit else (0, 1 / 20))


def one_step_ahead():
    y = np.arange(40) % 2
    rows = np.arange(40)
    splits = [(rows[:start], rows[start : start + 1]) for start in range(10, 40)]
    x = (y ^ (rows % 10 == 5))[:, None]
    return cross_val_interval(LogisticRegression(), x, y, cv=splits, interval="hac")


def test_a_period_of_one_row_is_right_or_wrong():
    result = one_step_ahead()
    assert result.risk == pytest.approx(0.1)
    assert tuple(result.next_period_interval()) == (0, 1)


@pytest.mark.parametrize(
    ("score", "chance"), [(sk.roc_auc_score, 0.5), (sk.average_precision_score, 1 - IS_ILL.mean())]
)
def test_the_baseline_gives_the_class_shares_though_the_risk_only_ranks(score, chance):
    scoring = {"first": sk.make_scorer(score, response_method="predict_proba")}
    scoring["log"] = "neg_log_loss"
    model, y = LogisticRegression(), 1 - IS_ILL
    result = cross_val_interval(model, X, y, scoring=scoring, cv=StratifiedKFold(4))
    assert result.metrics["first"].baseline == pytest.approx(chance)
    entropy = stats.entropy(np.bincount(y))
    assert result.metrics["log"].baseline == pytest.approx(-entropy, abs=1e-3)


def test_a_macro_average_warns_in_a_subgroup_that_lacks_a_class():
    y = np.r_[np.arange(90) % 3, np.arange(60) % 2, 0]
    y_pred = np.r_[y[:-2], 2, 0]
    labels = ["all"] * 90 + ["two"] * 60 + ["lone"]
    result = holdout_risk(y, y_pred, loss="zero_one", store_predictions=True)
    assert "absent_class" not in diagnostics(result.by(labels))
    found = result.reevaluate(metrics=["f1_macro"]).by(labels)
    # One error in sixty costs a third of the score.
    assert found["two"].metrics["f1_macro"].value == pytest.approx((1 + 58 / 59 + 0) / 3)
    assert diagnostics(found["two"])["absent_class"].numbers == {"n_present": 2, "n_classes": 3}
    assert "absent_class" not in diagnostics(found["all"])
    assert diagnostics(found)["undefined_risk"].remedy == "Merge it with another subgroup."


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
def test_a_list_of_columns_is_crossed(series):
    old = X[:, 1] > 0
    found = fitted().by([SEX, series(old).rename("old")])
    assert found.names == ("sex", "old")
    assert {key: each.n_samples for key, each in found.items()} == dict(
        SEX.groupby([SEX, old]).size()
    )


def test_a_baseline_of_yes_and_no_is_hard_whatever_the_classes_are_called():
    result = fitted("roc_auc")
    with pytest.raises(ValueError, match="baseline holds labels"):
        result.reevaluate(baseline=X[:, 0] > 1)
    assert result.reevaluate(baseline=X[:, 0]).context.baseline_is_given


def test_an_unpaired_comparison_counts_shared_rows_and_groups_once_and_warns():
    result = fitted()
    women, men = result.by(SEX).values()
    assert "shared_rows" not in diagnostics(compare(women, men, paired=False))
    found = compare(result, women, paired=False)
    assert found.n_samples == N
    assert diagnostics(found)["shared_rows"].numbers["n_samples"] == (SEX == "F").sum()

    found = compare(*fitted(groups=np.arange(N) % 8).by(SEX).values(), paired=False)
    assert (found.n_samples, found.n_groups) == (N, 8)
    assert diagnostics(found)["shared_rows"].numbers == {"n_samples": 0, "n_groups": 8}


def test_comparisons_and_rankings_state_the_subgroup_and_each_threshold():
    result = fitted().reevaluate(metrics=["sensitivity"])
    low, high = (result.reevaluate(threshold=cut).by(SEX) for cut in (0.2, 0.4))
    both = {"low": low["F"], "high": high["F"]}
    paired = compare(*both.values(), names=list(both), metric="sensitivity")
    for found in (paired, rank_models(both)):
        lines = pickle.loads(pickle.dumps(found)).summary().splitlines()
        assert "The positive class is 'ill'." in lines
        assert "These figures are for the subgroup sex: F." in lines
        assert "For low: The threshold for a positive answer is a probability of 0.2." in lines
        assert "For high: The threshold for a positive answer is a probability of 0.4." in lines

    summary = compare(low["F"], low["M"], paired=False).summary()
    assert "a is “sex: F” and b is “sex: M”." in summary
    assert summary.count("a probability of 0.2.") == 1
    assert "model" not in summary.splitlines()[0].lower()


def test_a_breakdown_says_which_class_its_events_are():
    assert "Events are the cases of “well”." in fitted(pos_label=None).by(SEX).summary()


def test_a_tie_that_costs_nothing_is_explained():
    gaps = RNG.standard_normal(N)
    gaps += 1.8 * stats.sem(gaps) - gaps.mean()  # between the one- and the two-sided quantile
    pair = {"a": np.full(N, 9.0), "b": 9 + gaps}
    found = rank_models(
        {key: holdout_risk(np.zeros(N), each, loss="absolute_error") for key, each in pair.items()}
    )
    assert (found.tied, found.max_regret) == (["a", "b"], 0)
    assert "looks one way only" in found.summary()


def test_a_backtest_does_not_call_a_pooled_figure_the_average_of_its_periods():
    y = np.arange(N) / 10 + X[:, 0]
    options = {"folds": np.arange(N) // 40, "interval": "hac", "store_predictions": True}
    result = out_of_fold_risk(y, np.arange(N) / 10, loss="one_minus_r2", **options)
    each = [sk.r2_score(y[rows], rows / 10) for rows in np.arange(N).reshape(6, 40)]
    assert np.mean(each) < 0.7 < 0.95 < 1 - result.risk
    assert "periods like the 6 tested, taken together" in result.summary()
    assert one_step_ahead().summary().startswith("In the next period of one row, expect 0% to 100%")


def test_a_breakdown_shows_how_few_groups_each_interval_rests_on():
    groups = np.arange(N) % 8
    found = fitted(groups=groups).by(np.array(list("abbccccc"))[groups])
    rows = [line.split()[:3] for line in found.summary().split("\n\n")[2].splitlines()[1:5]]
    assert rows == [
        ["Subgroup", "Cases", "Groups"],
        ["a", "30", "1"],
        ["b", "60", "2"],
        ["c", "150", "5"],
    ]
