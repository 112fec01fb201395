"""The paragraph for a paper, and the two lengths of a summary."""

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import KFold, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sklearn_cvrisk import RiskGridSearchCV, compare, cross_val_interval, holdout_risk, rank_models
from tests.data import classification, regression
from tests.released import store


def test_it_names_the_parameters_the_splits_and_the_sources():
    model = make_pipeline(StandardScaler(), ExtraTreesClassifier(5, max_features=1.0))
    text = cross_val_interval(model, *classification(), cv=4, random_state=7).methods()
    for words in (
        "ExtraTreesClassifier(max_features=1.0, n_estimators=5)",
        "StandardScaler()",
        "cross-validation with 4 splits",
        "shuffled and stratified by class (seed 7)",
        "sklearn_cvrisk 0.",
        "Clopper and Pearson (1934)",
    ):
        assert words in text


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"cv": KFold(3, shuffle=True, random_state=4)}, "KFold(n_splits=3, random_state=4, shuf"),
        ({"cv": PredefinedSplit(np.arange(120) % 3)}, "The splitter was PredefinedSplit. "),
        ({"cv": list(KFold(3).split(range(120)))}, "given as lists of cases"),
        ({"groups": np.arange(120) // 3}, "not stratified, with each group kept whole (seed 0)"),
        ({"time": np.arange(120) // 3}, "ran forward in time"),
    ],
)
def test_each_kind_of_splitter(given, words):
    assert words in cross_val_interval(Ridge(), *regression(), **given).methods()


def test_a_choice_names_its_models_and_its_correction():
    X, y = regression()
    a, b = (cross_val_interval(Ridge(alpha), X, y) for alpha in (2, 300))
    for found in (compare(a, b), rank_models({"a": a, "b": b})):
        assert "model “b” was Ridge(alpha=300)" in found.methods()
        assert found.methods().count("(seed 0)") == 1
    text = RiskGridSearchCV(Ridge(), {"alpha": [2, 300]}).fit(X, y).report_.methods()
    assert "chosen model was Ridge(alpha=2)" in text and "Tsamardinos" in text


def unchanged(X, **settings):
    return X


def test_it_holds_no_secret_and_no_data_and_text_stays_text():
    class Client:
        def __repr__(self):
            return "Client(hunter2)"

    settings = {"api_key": "hunter2", "client": Client(), "rows": np.full(3, 4321), "tag": "<b>"}
    model = make_pipeline(FunctionTransformer(unchanged, kw_args=settings), RidgeClassifier())
    result = cross_val_interval(model, *classification(), cv=3)
    assert "'api_key': ***, 'client': <Client>, 'rows': <ndarray>, 'tag': '<b>'" in result.methods()
    assert "&lt;b&gt;" in result.to_html() and "<b>" not in result.to_html()


# These releases stored neither the splitter nor the model's parameters.
@pytest.mark.parametrize("version", ["0.1.0", "0.2.0", "0.3.0"])
def test_a_result_says_only_what_it_knows(version):
    results = [store.load(version, "results", name) for name in store.answers(version)["results"]]
    for result in (*results, holdout_risk([1, 2, 3], [1, 2, 4], loss="squared_error")):
        if hasattr(result, "methods"):
            text = result.methods()
            assert not any(word in text for word in ("seed", "stratified", "defaults", "None"))
            if getattr(result, "route", None) == "holdout":
                assert "a test set" in text and "cross-validation" not in text


def test_the_details_are_given_on_request():
    result = cross_val_interval(Ridge(), *regression(), scoring=["r2", "rmse"])
    for words in ("Before widening", "Factor", "cross-validated"):
        assert words in result.summary(details=True) and words not in result.summary()
