"""The shortcuts that keep the closed forms and the baselines cheap change no number."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_cvrisk import CVRiskEstimator
from sklearn_cvrisk._data.splits import Splits, partition
from sklearn_cvrisk._data.targets import read_targets
from sklearn_cvrisk._data.training import TrainingRows
from sklearn_cvrisk._engine.closed_form.sums import Moments, batches
from tests.data import classification, regression
from tests.forms import real_responses, solved


@pytest.mark.parametrize("model", [Ridge(), make_pipeline(StandardScaler(), Ridge())], ids=repr)
@pytest.mark.parametrize("n_folds", [3, 20])
def test_many_outputs(model, n_folds):
    X, Y = regression(20, 3)[0], regression(20, 500, seed=1)[0]
    splits = partition(np.arange(20) % n_folds, n_folds)
    (found,) = solved(model, X, Y, [splits], ["predict"])[1]
    expected = real_responses(model, X, Y, splits)["predict"]
    np.testing.assert_allclose(found["predict"], expected, atol=1e-10)


@pytest.mark.parametrize("classes", [2, 3])
def test_ridge_classifier_gives_its_decision_function(classes):
    X, y = classification(classes=classes)
    splits = partition(np.arange(120) % 4, 4)
    (found,) = solved(RidgeClassifier(), X, y, [splits], ["decision_function"])[1]
    expected = real_responses(RidgeClassifier(), X, y, splits)["decision_function"]
    np.testing.assert_allclose(found["decision_function"], expected, atol=1e-10)


@pytest.mark.parametrize(
    ("model", "shape", "cv"),
    [
        (KernelRidge(), (600, 3), KFold(2)),
        (KernelRidge(), (600, 3), ShuffleSplit(3, train_size=20, test_size=20, random_state=0)),
        (Ridge(), (400, 400), ShuffleSplit(3, train_size=20, test_size=20, random_state=0)),
    ],
    ids=repr,
)
def test_a_form_declines_where_fits_are_much_quicker(model, shape, cv):
    assert (
        CVRiskEstimator(model, cv=cv, widening=1.5).fit(*regression(*shape)).result_.route
        != "closed_form"
    )


def crossed_families(n):
    rng = np.random.default_rng(0)
    folds = rng.integers(4, size=n)
    return [
        partition(folds, 4),
        partition(rng.integers(-1, 2, size=n), 2, "halves"),
        Splits(role="pairs", blocks=folds[None], held_out=np.array([[0, 1], [3, 1]])),
    ]


@pytest.mark.parametrize("n", [50, 5000])
def test_training_sums_are_those_of_the_training_rows(n):
    values, families, read = np.random.default_rng(1).random((n, 1, 2)), crossed_families(n), []

    def statistic(rows):
        read.append(rows.size)
        return values[rows].sum(axis=1)

    (batch,) = batches(families, 1)
    sums, _ = Moments(statistic, (1, 2), families).training(batch)
    trains = [split.indices()[0] for splits in families for split in splits.each()]
    np.testing.assert_allclose(sums, [values[train].sum(axis=0) for train in trains])
    assert n == 50 or sum(read) == n


@pytest.mark.parametrize(
    "model",
    [Ridge(100), make_pipeline(StandardScaler(), LogisticRegression(C=0.01, tol=1e-8))],
    ids=["ridge", "logistic"],
)
def test_one_pass_for_all_families_equals_real_fits(model):
    (X, y), families = classification(5000), crossed_families(5000)
    method = "predict" if isinstance(model, Ridge) else "decision_function"
    for found, splits in zip(solved(model, X, y, families, [method])[1], families, strict=True):
        expected = real_responses(model, X, y, splits)[method]
        np.testing.assert_allclose(found[method], expected, atol=1e-6)


@given(
    n_folds=st.integers(65, 150),
    share=st.sampled_from([0.5, 0.1, 0.7]),
    weights=st.sampled_from(["none", "whole", "any", "one huge"]),
    seed=st.integers(0, 1000),
)
def test_the_training_quantiles_of_many_folds(n_folds, share, weights, seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal(300).round(1 + seed % 3)
    # The last block is never tested.
    blocks = rng.permutation(np.r_[:n_folds, rng.integers(n_folds + 1, size=300 - n_folds)])
    given = {
        "none": None,
        "whole": rng.integers(3, size=300).astype(float),
        "any": rng.exponential(size=300),
        "one huge": np.r_[1e17, rng.exponential(size=299)],
    }[weights]
    targets = read_targets(values, is_classification=False)
    found = TrainingRows(targets, [partition(blocks, n_folds)]).quantile(values, share, given)
    for fold, quantile in enumerate(found):
        kept = np.flatnonzero(blocks != fold)
        kept = kept[np.argsort(values[kept])]
        sums = np.cumsum(np.ones(len(kept)) if given is None else given[kept])
        ends = [np.argmax(sums >= share * sums[-1]), np.argmax(sums > share * sums[-1])]
        assert quantile == values[kept[ends]].mean()
