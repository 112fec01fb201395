"""At every entry point, rows must line up, and related ones stay on one side of a split."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier

from sklearn_cvrisk import (
    CVRiskEstimator,
    RiskGridSearchCV,
    cross_val_interval,
    holdout_risk,
    out_of_fold_risk,
)
from tests.data import classification
from tests.diagnostics.test_related_rows import copied

TREE = DecisionTreeClassifier(random_state=0)
X, Y = classification()
LABELS = [f"user{each}@example.org" for each in range(120)]
TABLE = pd.DataFrame({"x": X[:, 0], "y": Y, "g": np.arange(120) // 2, "w": 1.0}, index=LABELS)
MIXED = TABLE.sample(frac=1, random_state=0)


def wrapper(X, y, cv=5, **given):
    return CVRiskEstimator(TREE, cv=cv).fit(X, y, **given).risk_


def one_line(X, y, cv=5, **given):
    return cross_val_interval(TREE, X, y, cv=cv, **given).risk


def search(X, y, cv=5, **given):
    return 1 - RiskGridSearchCV(TREE, {"max_depth": [None]}, cv=cv).fit(X, y, **given).best_score_


fitting = pytest.mark.parametrize("entry", [wrapper, one_line, search])


@fitting
def test_columns_in_another_order_are_refused(entry):
    with pytest.raises(ValueError, match=r"y\.loc\[X\.index\].*y\.to_numpy"):
        entry(TABLE[["x"]], MIXED["y"])
    for name, column in (("groups", "g"), ("sample_weight", "w")):
        with pytest.raises(ValueError, match=f"{name}.* in another order"):
            entry(X, TABLE["y"], **{name: MIXED[[column]]})


@pytest.mark.parametrize("name", ["y_pred", "folds", "groups", "sample_weight"])
def test_given_columns_in_another_order_are_refused(name):
    given = {"y_pred": TABLE["y"], name: MIXED["g"]}
    with pytest.raises(ValueError, match=f"The index of {name} is that of y_true"):
        out_of_fold_risk(TABLE["y"], loss="zero_one", **given)


def test_an_index_that_was_reset_leads_with_positions():
    y = pd.Series(Y).sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match=r"probably reset.*to_numpy.*\.loc"):
        holdout_risk(y, y.reset_index(drop=True), loss="zero_one")


def test_a_repeated_or_an_unrelated_index_is_read_by_position():
    repeated = np.arange(120) // 2
    for first, second in ((repeated, repeated[::-1]), (LABELS, None), (None, np.arange(1, 121))):
        assert holdout_risk(pd.Series(Y, first), pd.Series(Y, second), loss="zero_one").risk == 0


def test_a_pickle_checks_the_order_without_the_labels():
    stored = pickle.dumps(cross_val_interval(TREE, TABLE[["x"]], TABLE["y"]))
    assert b"example.org" not in stored
    with pytest.raises(ValueError, match="another order"):
        pickle.loads(stored).by(MIXED["y"])


@fitting
def test_noise_is_not_learned_from_copies(entry):
    X, y, _ = copied(300)
    assert 0.35 < entry(X, y) < 0.65
    assert entry(X, y, groups=np.arange(len(y))) < 0.1


@fitting
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_splitter_that_parts_copies_is_refused(entry):
    X, y, _ = copied()
    with pytest.raises(ValueError, match="exact copy"):
        entry(X, y, cv=KFold(5))
    assert entry(X, y, cv=KFold(5), groups=np.arange(300)) < 0.1


def test_a_class_that_was_oversampled_before_the_call():
    rng = np.random.default_rng(0)
    rows = np.r_[np.arange(500), rng.integers(50, size=400)]
    X, y = rng.standard_normal((500, 5))[rows], rows < 50
    assert cross_val_interval(TREE, X, y, scoring="roc_auc").risk == pytest.approx(0.5, abs=0.1)


def test_a_misspelled_label_is_named():
    y = np.where(Y, "yes", "no").astype("U4")
    y[3] = "Yes "
    for call in (
        lambda: cross_val_interval(LogisticRegression(), X, y, scoring="roc_auc"),
        lambda: holdout_risk(y, X[:, 0], loss="one_minus_roc_auc"),
    ):
        with pytest.raises(ValueError, match="'Yes ' and 'yes'"):
            call()


@fitting
@pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="NumPy 2 added it")
def test_numpys_strings_of_any_length(entry):
    y, groups, text = Y.astype(str), (np.arange(120) // 2).astype(str), np.dtypes.StringDType()
    assert entry(X, y.astype(text), groups=groups.astype(text)) == entry(X, y, groups=groups)
