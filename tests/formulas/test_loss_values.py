"""Losses with several outputs, absent classes, small weights and unequal folds."""

import numpy as np
import pytest
from sklearn import metrics

from sklearn_cvrisk import holdout_risk, out_of_fold_risk
from sklearn_cvrisk.losses import FunctionLoss
from sklearn_cvrisk.widenings import Widening
from tests.formulas import plain
from tests.formulas.plain import close

rng = np.random.default_rng(2)
N = 30
ROWS = np.arange(N)
TAGS = (rng.random((N, 3)) < [0.2, 0.7, 0.6]).astype(int)
CHANCES = 0.3 * TAGS + 0.7 * rng.random((N, 3))
GUESSES = (CHANCES > 0.4).astype(int)


def test_probabilities_of_several_labels_are_averaged_over_them():
    pairs = TAGS.ravel(), CHANCES.ravel()
    assert holdout_risk(TAGS, CHANCES, loss="log_loss").risk == close(metrics.log_loss(*pairs))
    assert holdout_risk(TAGS, CHANCES, loss="brier").risk == close(metrics.brier_score_loss(*pairs))


def test_the_trials_of_several_labels_are_at_most_all_the_labels():
    wrong = np.eye(3, dtype=int)[ROWS % 3] * (ROWS > 0)[:, None]  # so even that variance says more
    found = holdout_risk(TAGS, TAGS ^ wrong, loss="zero_one", interval="wilson")
    assert tuple(found.risk_interval) == close(plain.wilson(29 / 90, 90))


@pytest.mark.parametrize("wrong", [0, 1])
def test_labels_that_are_all_right_or_all_wrong_count_a_trial_a_row(wrong):
    found = holdout_risk(TAGS[:16], TAGS[:16] ^ wrong, loss="zero_one")
    assert tuple(found.risk_interval) == close(plain.wilson(wrong, 16))


def test_the_best_constant_labels_are_chosen_one_by_one_or_as_a_row():
    each = holdout_risk(TAGS, GUESSES, loss="zero_one").baseline.risk
    assert each == close(np.mean(np.minimum(TAGS.mean(axis=0), 1 - TAGS.mean(axis=0))))
    # The commonest of 31 rows sorts last, and is not made of each column's commonest label.
    y = np.array([[int(bit) for bit in f"{k:05b}"] for k in [*range(30), 0, 1, 2, 31, 31, 31]])
    assert holdout_risk(y, y[::-1], loss="one_minus_accuracy").baseline.risk == close(33 / 36)


@pytest.mark.parametrize(("n_classes", "top"), [(2, 1), (3, 2)])
def test_the_range_of_the_brier_score(n_classes, top):
    y = ROWS % n_classes
    found = holdout_risk(y, np.eye(n_classes)[y], loss="brier")
    assert tuple(found.risk_interval) == close((0, top * (1 - 0.025 ** (1 / N))))


@pytest.mark.parametrize("shape", [(N, 1), (N, 3)])
def test_a_users_loss_may_give_a_column_or_a_value_for_each_output(shape):
    loss = FunctionLoss(lambda y_true, y_pred: np.abs(y_true - y_pred)[:, : shape[1]] ** 3)
    expected = np.mean(np.abs(TAGS + 0.5 - CHANCES)[:, : shape[1]] ** 3)
    assert holdout_risk(TAGS + 0.5, CHANCES, loss=loss).risk == close(expected)


def test_a_users_loss_does_not_wrap_round_on_small_integers():
    y, predicted = (7 * ROWS).astype(np.uint8), (200 - ROWS).astype(np.uint8)
    found = holdout_risk(y, predicted, loss=lambda y_true, y_pred: (y_true - y_pred) ** 2)
    assert found.risk == close(np.mean((8 * ROWS - 200) ** 2))


def test_percentage_error_is_undefined_only_at_a_zero_that_counts():
    y, weights = ROWS % 5.0, 0.1 * (ROWS % 5 > 0)
    found = holdout_risk(y, y + 1, loss="percentage_error", sample_weight=weights)
    assert found.risk == close(np.mean([1, 1 / 2, 1 / 3, 1 / 4]))
    assert found.baseline.risk == close(np.mean([1, 0, 1 / 3, 2 / 4]))  # the constant 2
    with pytest.raises(ValueError, match="not finite where y is 0"):
        holdout_risk(y, y + 1, loss="percentage_error", sample_weight=weights + 0.01)


def test_poisson_deviance_takes_counts_of_zero():
    y, predicted = ROWS % 4, CHANCES[:, 0] + 1
    expected = metrics.mean_poisson_deviance(y, predicted)
    assert holdout_risk(y, predicted, loss="poisson_deviance").risk == close(expected)


def test_perfect_predictions_have_no_root_mean_squared_error():
    assert holdout_risk(CHANCES[:, 0], CHANCES[:, 0], loss="rmse").risk == 0


@pytest.mark.parametrize("name", ["rmse", "one_minus_r2"])
def test_a_row_of_no_weight_may_overflow(name):
    y, predicted = CHANCES[:, 0], np.r_[1e200, CHANCES[1:, 1]]
    expected = {
        "rmse": metrics.root_mean_squared_error(y[1:], predicted[1:]),
        "one_minus_r2": 1 - metrics.r2_score(y[1:], predicted[1:]),
    }
    found = holdout_risk(y, predicted, loss=name, sample_weight=ROWS > 0)
    assert found.risk == close(expected[name])


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize(
    ("name", "score"),
    [
        ("balanced_accuracy", metrics.balanced_accuracy_score),
        ("f1_macro", lambda y, predicted: metrics.f1_score(y, predicted, average="macro")),
    ],
)
def test_a_class_that_is_only_predicted_or_has_no_weight(name, score):
    y, predicted = ROWS % 4, np.where(ROWS % 5, ROWS % 4, 9)
    found = holdout_risk(y, predicted, loss=f"one_minus_{name}", sample_weight=y != 1)
    assert 1 - found.risk == close(score(y[y != 1], predicted[y != 1]))


@pytest.mark.parametrize("pos_label", [0, 1])
def test_auc_from_two_columns_of_probabilities(pos_label):
    y, chances = TAGS[:, 1], CHANCES[:, 1]
    found = holdout_risk(
        y, np.c_[1 - chances, chances], loss="one_minus_average_precision", pos_label=pos_label
    )
    expected = metrics.average_precision_score(y == pos_label, chances if pos_label else -chances)
    assert 1 - found.risk == close(expected)


def test_grouped_auc_in_unequal_folds_keeps_each_folds_deviation():
    y, scores, weights = ROWS % 2, CHANCES[:, 0] + 0.2 * (ROWS % 2), rng.uniform(0.001, 0.02, N)
    folds, groups = np.repeat([0, 1, 2], [6, 9, 15]), ROWS // 3
    aucs, influence = plain.auc_parts(y == 1, scores, folds, weights)
    # A fold adds a third of its deviation to the error, which its rows share by their weights.
    shares = np.bincount(folds, weights) / weights.sum()
    influence += ((aucs - aucs.mean()) / 3 / shares)[folds]
    found = out_of_fold_risk(
        y, scores, loss="one_minus_roc_auc", folds=folds, groups=groups, sample_weight=weights
    )
    assert found.risk == close(1 - aucs.mean())
    assert found.standard_error == close(plain.standard_error(influence, weights, groups))


def test_the_trials_of_f1_bind_where_groups_are_alike():
    y, predicted = np.tile([1, 1, 1, 0, 0, 0], 5), np.tile([1, 1, 0, 1, 0, 0], 5)
    predicted[0] = 0
    count, jaccard = np.sum(y | predicted), metrics.jaccard_score(y, predicted)
    trials = count * (1 + jaccard) ** 2 / 2 * (plain.z() / plain.t(4)) ** 2
    found = holdout_risk(y, predicted, loss="one_minus_f1", groups=ROWS // 6)
    expected = plain.wilson(1 - metrics.f1_score(y, predicted), trials)
    assert tuple(found.risk_interval) == close(expected)


@pytest.mark.parametrize("groups", [None, ROWS // 2], ids=["rows", "groups"])
def test_a_widening_sees_each_folds_own_auc(groups):
    y, scores, folds, seen = ROWS % 2, CHANCES[:, 0], np.repeat([0, 1, 2], [6, 10, 14]), []

    class Watching(Widening):
        def widen(self, interval, evidence):
            seen.append(evidence.losses["main"].means.ravel())
            return interval

    out_of_fold_risk(
        y, scores, loss="one_minus_roc_auc", folds=folds, groups=groups, widening=Watching()
    )
    aucs = [metrics.roc_auc_score(y[folds == k], scores[folds == k]) for k in range(3)]
    assert 1 - seen[0] == close(aucs)
