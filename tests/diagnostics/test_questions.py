"""Where the rows could mean two things the library asks, and each answer that it offers works."""

import numpy as np
import pytest
from scipy import signal
from sklearn.datasets import make_moons
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneOut,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sklearn_cvrisk import (
    CVRiskEstimator,
    RiskGridSearchCV,
    RiskRandomizedSearchCV,
    compare,
    coverage_study,
    cross_val_importance,
    cross_val_interval,
    holdout_risk,
    out_of_fold_risk,
    search_report,
)
from tests.data import codes, regression
from tests.diagnostics.test_related_rows import copied, subjects, walk
from tests.entries import diagnostic

pytestmark = pytest.mark.filterwarnings("ignore:The groups parameter is ignored")

TREE, NEAREST = DecisionTreeClassifier(random_state=0), KNeighborsClassifier(1)


class Unfittable(DecisionTreeClassifier):
    def fit(self, X, y, check_input=True):  # scikit-learn 1.6 needs a tree's last parameter
        raise AssertionError("The refusal must come before any fit.")


def wrapper(model, X, y, cv=5, **given):
    return CVRiskEstimator(model, cv=cv).fit(X, y, **given).result_


def one_line(model, X, y, cv=5, **given):
    return cross_val_interval(model, X, y, cv=cv, **given)


def importance(model, X, y, cv=5, **given):
    return cross_val_importance(model, X, y, cv=cv, features=[0], n_repeats=1, **given).result


def grid(model, X, y, cv=5, **given):
    return RiskGridSearchCV(model, {}, cv=cv).fit(X, y, **given).report_._result


def randomized(model, X, y, cv=5, **given):
    search = RiskRandomizedSearchCV(model, {}, n_iter=1, cv=cv)
    return search.fit(X, y, **given).report_._result


def study(model, X, y, cv=5, **given):
    return coverage_study(CVRiskEstimator(model, cv=cv), X, y, n_samples=50, n_draws=2, **given)


FITTING = [wrapper, one_line, importance, grid, randomized]
fitting = pytest.mark.parametrize("entry", FITTING)


@pytest.mark.parametrize("entry", [*FITTING, study])
def test_neighbours_are_refused_before_any_fit(entry):
    remedies = r"(?s)groups=,.*time=.*unshuffled folds, cv=KFold.*groups=np\.arange\(len\(y\)\)"
    with pytest.raises(ValueError, match=remedies):
        entry(Unfittable(), *subjects()[:2])


@fitting
def test_each_answer_about_neighbours_works(entry):
    X, y, subject = subjects()
    rows = np.arange(len(y))
    # Each subject's label is a coin's toss, which only its own rows give away.
    for answer in ({"groups": subject}, {"time": rows}, {"cv": KFold(10)}):
        result = entry(NEAREST, X, y, **answer)
        assert result.risk == pytest.approx(0.5, abs=0.15)
        assert "related_rows" not in codes(result)
    result = entry(NEAREST, X, y, groups=rows)
    assert result.risk < 0.02 and not {"related_rows", "row_order"} & set(codes(result))


def test_each_answer_works_in_a_coverage_study():
    X, y, subject = subjects()
    rows = np.arange(len(y))
    for answer in ({"groups": subject}, {"time": rows}, {"cv": KFold(10)}, {"groups": rows}):
        assert study(NEAREST, X, y, **answer).n_failed == 0


@pytest.mark.parametrize("entry", [wrapper, one_line])
@pytest.mark.parametrize(("make", "words"), [(subjects, "Adjacent"), (copied, "copies")])
def test_out_of_bag_rows_may_be_declared_independent(entry, make, words):
    X, y, source = make()
    forest = RandomForestClassifier(40, random_state=0, oob_score=True)
    with pytest.raises(ValueError, match=rf"(?s){words}.*groups=np\.arange"):
        entry(forest, X, y, cv="oob")
    result = entry(forest, X, y, cv="oob", groups=np.arange(len(y)))
    assert result.risk == pytest.approx(1 - forest.fit(X, y).oob_score_, abs=0.03)
    with pytest.raises(ValueError, match="own group"):
        entry(forest, X, y, cv="oob", groups=source)


def test_the_unshuffled_folds_that_are_offered_suit_subjects_sorted_by_class():
    X, y, _ = subjects()
    rows = np.argsort(y, kind="stable")
    with pytest.raises(ValueError, match=r"cv=StratifiedKFold\(10\)"):
        one_line(NEAREST, X[rows], y[rows])
    result = one_line(NEAREST, X[rows], y[rows], cv=StratifiedKFold(10))
    assert result.risk == pytest.approx(0.5, abs=0.15)


def test_a_series_is_refused_until_its_time_is_given():
    model, (X, y) = DecisionTreeRegressor(random_state=0), walk()
    with pytest.raises(ValueError, match="time="):
        one_line(model, X, y)
    assert one_line(model, X, y, time=X[:, 0]).context.is_backtest


def independent_rows():
    rng = np.random.default_rng(0)
    x, noise = np.linspace(0, 60, 1000), rng.standard_normal(1000)
    yield x[:, None], np.sin(x) + 0.1 * noise
    x = np.sort(rng.uniform(0, 60, 1000))
    yield np.c_[np.arange(1000), x], np.sin(x) + 0.4 * noise


@pytest.mark.parametrize(("X", "y"), list(independent_rows()), ids=["grid", "numbered"])
def test_a_row_number_is_no_evidence(X, y):
    model, cv = KNeighborsRegressor(), KFold(5, shuffle=True, random_state=0)
    result = one_line(model, X, y)
    expected = r2_score(y, cross_val_predict(model, X, y, cv=cv))
    assert result.metrics["r2"].value == pytest.approx(expected) and result.n_groups is None


@fitting
def test_copies_that_are_kept_together_get_a_diagnostic(entry):
    X, y, _ = copied(25)
    result = entry(TREE, X, y)
    assert diagnostic(result, "related_rows").numbers == {"share": 1, "n_groups": 25}
    assert "few_groups" not in codes(result)
    assert "copies of only 25 rows" in diagnostic(result, "few_rows").cause
    assert "related_rows" not in codes(entry(TREE, X, y, groups=np.arange(75)))


def test_copies_of_a_rare_class_count_within_that_class():
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.r_[np.arange(2975), np.arange(25)])
    X, y = rng.standard_normal((2975, 5))[rows], rows < 25
    result = one_line(NEAREST, X, y, scoring="roc_auc")
    assert result.n_groups == 2975 and result.risk == pytest.approx(0.5, abs=0.1)
    with pytest.raises(ValueError, match="of one class's tested rows have an exact copy"):
        one_line(NEAREST, X, y, cv=StratifiedKFold(5))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_each_row_under_each_label(n_classes, is_shuffled):
    rng = np.random.default_rng(0)
    rows = (rng.permutation if is_shuffled else np.arange)(200 * n_classes)
    X, y = rng.standard_normal((200, 5))[rows % 200], rows // 200
    # Whatever is predicted for a row, just one of its copies has that label.
    assert one_line(TREE, X, y).risk == pytest.approx(1 - 1 / n_classes)


def sorted_by_y():
    X, y = regression(200)
    yield Ridge(), X[np.argsort(y)], np.sort(y), KFold
    yield Ridge(), X[np.argsort(-y)], -np.sort(-y), KFold
    X, y = make_moons(200, shuffle=False, noise=0.1, random_state=0)
    rows = np.lexsort([np.random.default_rng(0).random(200), y])
    yield NEAREST, X[rows], np.array(["upper", "lower"])[y], StratifiedKFold


@fitting
@pytest.mark.parametrize(("model", "X", "y", "splitter"), list(sorted_by_y()))
def test_unshuffled_folds_of_rows_sorted_by_y_are_refused(entry, model, X, y, splitter):
    with pytest.raises(ValueError, match=rf"sorted by y.*cv={splitter.__name__}\(5, shuffle=True"):
        entry(model, X, y, cv=KFold(5))
    shuffled = entry(model, X, y, cv=splitter(5, shuffle=True, random_state=0))
    assert shuffled.risk == entry(model, X, y).risk


def test_other_splits_of_rows_sorted_by_y_pass():
    (model, X, y, _), _, moons = sorted_by_y()
    assert one_line(*moons[:3], cv=StratifiedKFold(5)).risk < 0.05
    for given in (
        {"cv": TimeSeriesSplit()},
        {"cv": LeaveOneOut()},
        {"time": np.arange(200)},
        {"cv": KFold(5), "groups": np.arange(200) // 40},
    ):
        assert one_line(model, X, y, **given).risk > 0


def test_sorted_folds_are_refused_after_the_fact_too():
    model, X, y, _ = next(sorted_by_y())
    with pytest.raises(ValueError, match="sorted by y"):
        search_report(GridSearchCV(model, {}).fit(X, y), X, y)
    blocks = np.arange(200) // 40
    with pytest.raises(ValueError, match="sorted by y"):
        out_of_fold_risk(y, X[:, 0], scoring="r2", folds=blocks)
    assert out_of_fold_risk(y, X[:, 0], scoring="r2", folds=blocks, groups=blocks).n_groups == 5


def lasting_errors():
    """Return rows whose errors are an AR(1) series, which no feature shows."""
    rng = np.random.default_rng(0)
    X = 10 * rng.standard_normal((1000, 2))
    return X, X[:, 0] + signal.lfilter([1], [1, -0.9], rng.standard_normal(1000))


def holdout(model, X, y, **given):
    return holdout_risk(y, X[:, 0], scoring="r2", **given)


def out_of_fold(model, X, y, **given):
    return out_of_fold_risk(y, X[:, 0], scoring="r2", **given)


def reported(model, X, y, **given):
    search = GridSearchCV(model, {}, cv=KFold(5, shuffle=True, random_state=0)).fit(X, y)
    return search_report(search, X, y, **given)._result


@pytest.mark.parametrize("entry", [*FITTING, holdout, out_of_fold, reported])
def test_row_order_widens_by_its_ratio_unless_the_rows_are_declared_independent(entry):
    X, y = lasting_errors()
    result, declared = entry(Ridge(), X, y), entry(Ridge(), X, y, groups=np.arange(1000))
    found = diagnostic(result, "row_order")
    assert "groups=np.arange(len(y))" in found.remedy and "row_order" not in codes(declared)
    ratio = found.numbers["standard_error_ratio"]
    widths = [each.widened_risk_interval.width for each in (result, declared)]
    assert widths[0] / widths[1] == pytest.approx(ratio, rel=0.1)


def test_row_order_widens_each_measure_and_a_difference():
    X, y = lasting_errors()
    results = {
        is_declared: [
            holdout_risk(
                y,
                X[:, 0] + shift,
                loss="squared_error",
                metrics=["absolute_error"],
                groups=np.arange(1000) if is_declared else None,
            )
            for shift in (0, 1)
        ]
        for is_declared in (False, True)
    }
    found = diagnostic(results[False][0], "row_order")
    # The mean square of an AR(1) series has (1 + r²) / (1 - r²) times the variance.
    assert found.numbers["standard_error_ratio"] == pytest.approx(np.sqrt(1.81 / 0.19), rel=0.3)
    assert found.metrics == ("squared_error", "absolute_error")
    for read in (lambda a, b: a.metrics["absolute_error"], compare):
        wide, narrow = (read(*results[each]).widened_interval.width for each in (False, True))
        assert wide > 2 * narrow
