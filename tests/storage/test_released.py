"""What a release stored opens whole. What is in released/ is added to, never changed."""

import gzip
import json
import os
import pickle

import pytest
import sklearn
from sklearn.base import clone

from sklearn_cvrisk import Estimate, Interval, compare
from tests.data import regression
from tests.released import answers, recipes, store
from tests.released.format_1 import translated, units_of

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
each_result = pytest.mark.parametrize(("version", "name"), store.names("results"))
each_model = pytest.mark.parametrize(("version", "name"), store.names("models"))
# A stored result that is asked again gets today's intervals, from the losses that it kept.
KEPT = ("risk", "value", "n_samples", "n_groups", "y_true", "y_pred", "y_proba")

# New fits pool this by ranks within folds, where 0.1.0 and 0.2.0 pooled the scores.
REDEFINED = ("average_precision",)

# What a search's scoring was called. Only since 0.3.0 does a stored report know that.
SCORING = {"grid_of_classes": ["ranked"], "simplest_by_name": ["neg_mean_absolute_error"]}

# From this release on, JSON has format 2, and a model is stored without rows unless it was asked.
FIRST_OF_FORMAT_2 = "0.4.0"


def stored_answers(version, kind, name, *, is_refitted=False):
    """Return a release's answers in format 2."""
    then = store.answers(version)[kind][name]
    if version >= FIRST_OF_FORMAT_2:
        return dict(then)
    knows_scoring = is_refitted or version >= "0.3.0"
    now = translated(then, SCORING.get(name, ()) if knows_scoring else ())
    if "as_a" in then and (units := units_of(then["itself"])):
        # A new comparison takes the units of its results.
        now |= {key: translated(then[key], [units[0]]) for key in ("as_a", "as_b")}
    return now


def assert_holds(now, then, path=""):
    """Keys may be added."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, path
            assert_holds(now[key], value, f"{path}/{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), path
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{path}/{index}")
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=1e-7, abs=1e-10), path
    else:
        assert now == then, path


def estimates(answer, without=()):
    """Return the part of an answer that no method of finding intervals bears on."""
    found = {}
    for key, value in answer.items():
        if isinstance(value, dict):
            if key not in ("baseline", *without) and (inner := estimates(value, without)):
                found[key] = inner
        elif key in KEPT:
            found[key] = value
    return found


def repickled(thing):
    return pickle.loads(pickle.dumps(thing))


@each_result
def test_stored_results_keep_their_json_and_print(version, name):
    stored = store.load(version, "results", name)
    for result in (stored, repickled(stored)):
        now = json.loads(json.dumps(answers.as_json(result), allow_nan=False))
        assert_holds(now, stored_answers(version, "results", name)["itself"])
        assert repr(result).startswith(type(result).__name__)
        if not isinstance(result, Estimate | Interval):
            assert "%" in result.summary()


@pytest.mark.parametrize("version", store.VERSIONS)
def test_each_kind_of_stored_result_makes_a_page(version):
    stored = (store.load(version, "results", name) for name in store.answers(version)["results"])
    kinds = {type(each): each for each in stored if not isinstance(each, Estimate | Interval)}
    assert len(kinds) >= 4
    for result in kinds.values():
        assert "</html>" in result.to_html()


@each_result
def test_stored_results_answer_new_questions(version, name):
    # What was lost in opening the file, or in storing it again, is missing here.
    now = answers.of_result(name, repickled(store.load(version, "results", name)))
    then = stored_answers(version, "results", name)
    if "by_metric" in then:  # against a rival that is fitted today
        then["by_metric"] = estimates(then["by_metric"], REDEFINED)
    assert_holds(now, estimates(then))


@pytest.mark.parametrize("version", store.VERSIONS)
def test_stored_losses_of_one_name_are_told_apart(version):
    costs = recipes.FITS["costs"]
    other = costs.fit(clone(costs.build()).set_params(loss__costs=[[0, 2], [5, 0]]))
    with pytest.raises(ValueError, match="both are called cost"):
        compare(store.load(version, "results", "costs"), other)


def need_scikit_learn(version, needed):
    """Pickled models are promised only under the same scikit-learn, which .ci/run installs."""
    if sklearn.__version__ != needed:
        reason = f"The models of {version} need scikit-learn {needed}, not {sklearn.__version__}."
        (pytest.fail if os.environ.get("STORED_MODELS_OF") == version else pytest.skip)(reason)


@each_model
def test_stored_models_predict_and_fit_again(version, name):
    need_scikit_learn(version, store.made_with(version))
    model, then = store.load(version, "models", name), stored_answers(version, "models", name)
    recipe = recipes.FITS[name]
    assert_holds(answers.of_model(name, model), then)
    shipped = answers.of_model(name, repickled(model))
    keeps_rows = getattr(model, "store_predictions", False)
    assert ("oof_losses_" in shipped) == keeps_rows
    assert_holds(shipped, {key: then[key] for key in then if keeps_rows or key != "oof_losses_"})
    assert "%" in recipes.result_of(model).summary()
    if recipe.build_rival and (keeps_rows or version < FIRST_OF_FORMAT_2):
        compared = compare(model, recipes.fitted(name, rival=True)).to_dict()
        assert_holds(compared, estimates(stored_answers(version, "results", name)["as_a"]))

    # A parameter that a class has gained since must read as its default.
    assert set(model.get_params(deep=False)) >= set(store.answers(version)["parameters"][name])
    assert model.get_params().keys() == recipe.build().get_params().keys()

    then = stored_answers(version, "models", name, is_refitted=True)
    earlier = recipes.result_of(model)
    for estimator in (clone(model), model.set_params(**model.get_params(deep=False))):
        assert recipes.result_of(recipe.fit(estimator)) is not earlier
        assert_holds(answers.of_model(name, estimator), estimates(then, REDEFINED))


@pytest.fixture
def first():
    """The few objects that were stored before there were recipes."""
    return pickle.loads(gzip.decompress((store.FOLDER / "0.1.0.pickle.gz").read_bytes()))


def test_first_results_keep_their_json(first):
    stored = translated(json.loads((store.FOLDER / "0.1.0.json").read_text()))
    for name, then in stored.items():
        assert_holds(first["results"][name].to_dict(), then)
        assert "%" in first["results"][name].summary()
    assert_holds(first["results"]["risk"].reevaluate().to_dict(), estimates(stored["risk"]))


@pytest.mark.parametrize("version", ["0.1.0"])
def test_first_stored_models_fit_again(first, version):
    need_scikit_learn(version, first["scikit-learn"])
    X, y = regression(60)
    for model in pickle.loads(first["models"]):
        assert model.score(X, y) == pytest.approx(model.fit(X, y).score(X, y), abs=0.05)
