"""Given predictions, baselines and labels are read as they were meant, or refused."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics as sk

from sklearn_cvrisk import holdout_risk, out_of_fold_risk
from sklearn_cvrisk.losses import NetBenefit
from tests.data import classification, codes

X, Y = classification(300)
P, CALLED = expit(2 * X[:, 0]), X[:, 0] > 0
WORDS = np.where(Y, "churn", "stay")
OF_SCORES = ["one_minus_roc_auc", "one_minus_average_precision", "log_loss", "brier"]


def in_folds(*data, **asked):
    return out_of_fold_risk(*data, folds=np.arange(300) % 2, **asked)


given = pytest.mark.parametrize("assess", [holdout_risk, in_folds])


def stored(y=Y, y_pred=P, loss="brier", **asked):
    return holdout_risk(y, y_pred, loss=loss, store_predictions=True, **asked)


@given
@pytest.mark.parametrize("loss", OF_SCORES)
def test_labels_in_place_of_scores_are_refused(assess, loss):
    for y, labels in (
        (Y, CALLED),
        (Y, CALLED.astype(int).tolist()),
        (Y, np.eye(2, dtype=int)[1 * CALLED]),
        (Y + 1, CALLED + 1),
        (WORDS, CALLED),
        (WORDS, np.where(CALLED, "churn", "stay")),
    ):
        with pytest.raises(ValueError, match="y_pred holds labels"):
            assess(y, labels, loss=loss)


def test_floats_of_0_and_1_and_whole_points_are_scores():
    for scores in (CALLED.astype(float), np.round(3 * X[:, 0]).astype(int)):
        right = pytest.approx(1 - sk.roc_auc_score(Y, scores))
        result = holdout_risk(Y, scores, loss="one_minus_roc_auc")
        assert (result.risk, codes(result)) == (right, [])
        result = stored(loss="one_minus_roc_auc").reevaluate(baseline=scores)
        assert (result.baseline.risk, codes(result)) == (right, [])


@pytest.mark.parametrize("loss", OF_SCORES)
def test_labels_as_a_baseline_for_scores_are_refused(loss):
    for labels in (CALLED, CALLED.astype(int)):
        with pytest.raises(ValueError, match="baseline holds labels"):
            stored(loss=loss).reevaluate(baseline=labels)
    with pytest.raises(ValueError, match="baseline holds labels"):
        stored(WORDS, P, loss, pos_label="churn").reevaluate(baseline=CALLED)


def test_a_rule_of_labels_is_a_baseline_only_for_measures_of_decisions():
    result = stored(Y, np.c_[1 - P, P], "zero_one", metrics=["roc_auc", "log_loss"])
    result = result.reevaluate(baseline=CALLED)
    assert result.baseline.risk == pytest.approx(np.mean(CALLED != Y))
    assert [each.baseline for each in result.metrics.values()] == [None, None]
    benefit = np.mean(CALLED * np.where(Y, 1, -0.25))
    result = stored(loss=NetBenefit(0.2)).reevaluate(baseline=CALLED)
    assert result.baseline.risk == pytest.approx(-benefit)


@pytest.mark.parametrize(("y", "yes"), [(WORDS, "churn"), (2 - Y, 1), (Y + 1, 2)])
def test_a_baseline_of_true_and_false_needs_a_named_class(y, yes):
    with pytest.raises(ValueError, match="pos_label="):
        stored(y, y, "zero_one").reevaluate(baseline=Y == 1)
    result = stored(y, y, "zero_one", pos_label=yes).reevaluate(baseline=CALLED)
    assert result.baseline.risk == pytest.approx(np.mean(CALLED != Y))


@pytest.mark.parametrize("y", [Y + 1, 2 * Y - 1])
def test_predictions_of_true_and_false_for_other_numbers(y):
    with pytest.raises(ValueError, match="in the terms of y"):
        holdout_risk(y, CALLED, loss="zero_one")


@given
@pytest.mark.parametrize(("y", "yes"), [(WORDS, "churn"), (2 - Y, 1)])
def test_a_lone_column_that_fits_the_other_class(assess, y, yes):
    for loss in OF_SCORES:
        with pytest.raises(ValueError, match=f"pos_label={yes!r}"):
            assess(y, P, loss=loss)
    right = pytest.approx(sk.log_loss(Y, P))
    assert assess(y, P, loss="log_loss", pos_label=yes).risk == right
    assert assess(y, 1 - P, loss="log_loss").risk == right
    with pytest.raises(ValueError, match=r"classes=\[.*pos_label"):
        assess(y, np.c_[1 - P, P], loss="log_loss")


def test_a_model_may_be_worse_than_chance_where_the_class_is_clear():
    right = pytest.approx(sk.roc_auc_score(Y, P))
    assert holdout_risk(Y, -P, loss="one_minus_roc_auc").risk == right
    assert holdout_risk(WORDS, P, loss="one_minus_roc_auc", pos_label="stay").risk == right


def test_a_lone_column_is_the_last_classes_whatever_a_scorer_makes_positive():
    metrics = [sk.make_scorer(sk.f1_score, pos_label="churn")]
    result = holdout_risk(WORDS, 1 - P, loss="log_loss", metrics=metrics)
    assert result.risk == pytest.approx(sk.log_loss(Y, P))
    assert result.metrics["f1_score"].value == pytest.approx(sk.f1_score(Y, CALLED))


def test_a_baseline_or_a_later_metric_that_fits_the_other_class():
    for rule in (P, np.c_[1 - P, P]):
        with pytest.raises(ValueError, match="clearly better"):
            stored(WORDS, 1 - P).reevaluate(baseline=rule)
    with pytest.raises(ValueError, match="clearly better"):
        stored(2 - Y, P, "squared_error").reevaluate(metrics=["roc_auc"])


def test_given_folds_that_test_only_classes_which_they_never_train_on():
    with pytest.raises(ValueError, match="never train on"):
        out_of_fold_risk(Y, 1 - Y, loss="zero_one", folds=Y)


def test_a_metric_that_a_threshold_leaves_undefined():
    result = stored(metrics=["precision", "recall"]).reevaluate(threshold=1)
    assert list(result.metrics) == ["recall"] and "undefined_metric" in codes(result)
    result = result.reevaluate(threshold=0.5, metrics=["precision"])
    assert result.metrics["precision"].value == pytest.approx(sk.precision_score(Y, CALLED))
    assert "undefined_metric" not in codes(result)


def test_a_column_with_the_index_of_y_in_another_order():
    table = pd.DataFrame({"y": Y, "p": P, "side": X[:, 1] > 0}, index=np.arange(300) + 7)
    mixed = table.sample(frac=1, random_state=0)
    result = stored(mixed["y"], mixed["p"])
    for labels in (table["side"], table[["side"]], [table["side"]], {"side": table["side"]}):
        with pytest.raises(ValueError, match=r"another order.*\.loc\[y.index\].*to_numpy"):
            result.by(labels)
    with pytest.raises(ValueError, match=r"baseline\.loc\[y.index\]"):
        result.reevaluate(baseline=table["p"])
    for right in (table.loc[mixed.index], mixed.reset_index(), mixed.set_index("y")):
        assert result.by(right["side"])[True].risk == pytest.approx(
            sk.brier_score_loss(Y[X[:, 1] > 0], P[X[:, 1] > 0])
        )
        assert result.reevaluate(baseline=right["p"]).baseline.risk == pytest.approx(result.risk)


def test_subgroups_by_a_list_of_columns_or_of_rows():
    first, second = X[:, 1] > 0, X[:, 2] > 0
    counts = dict(pd.Series(Y).groupby([first, second]).size())
    for labels in (
        [first, second],
        [first.tolist(), pd.Series(second)],
        list(np.c_[first, second]),
    ):
        assert {key: each.n_samples for key, each in stored().by(labels).items()} == counts


@pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="NumPy 2 added it")
def test_numpys_strings_of_any_length():
    def text(values):
        return values.astype(np.dtypes.StringDType())

    labels, rows = np.where(CALLED, "churn", "stay"), np.arange(300)
    asked = {"groups": text(rows // 2), "folds": text(rows // 100), "store_predictions": True}
    result = out_of_fold_risk(text(WORDS), text(labels), loss="zero_one", **asked)
    result = result.reevaluate(baseline=text(labels))
    assert result.risk == result.baseline.risk == pytest.approx(np.mean(CALLED != Y))
    assert list(result.by(text(WORDS))) == ["churn", "stay"]
