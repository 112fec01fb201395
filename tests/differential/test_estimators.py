"""A sample of scikit-learn's models agrees with a plain loop."""

import pytest

from tests.differential.estimators import FORMS, check_model

IN_PLACE = ["PLSRegression", "Ridge", "RidgeClassifier", "LassoLars", "GaussianProcessClassifier"]
OTHERS = [
    "BaggingClassifier",
    "DecisionTreeClassifier",
    "GaussianNB",
    "IsotonicRegression",
    "KNeighborsClassifier",
    "LinearDiscriminantAnalysis",
    "LogisticRegression",
    "MultiOutputClassifier",
    "MultiTaskLasso",
    "OneVsOneClassifier",
    "SVC",
    "StackingClassifier",
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", IN_PLACE)
def test_a_model_that_works_in_place(name, form):
    assert check_model(name, form, seed=0)


@pytest.mark.parametrize(("seed", "name"), list(enumerate(OTHERS)))
def test_other_models(name, seed):
    assert check_model(name, FORMS[seed % 3], seed)
