"""A pickled wrapper or search holds nothing by row, unless it was asked to."""

import copy
import io
import pickle

import joblib
import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, cross_validate

from sklearn_cvrisk import CVRiskEstimator, RiskGridSearchCV, RiskRandomizedSearchCV, compare
from sklearn_cvrisk.plots import IntervalDisplay, LossDisplay
from tests.data import regression

X, Y = regression(400)
ALPHAS = {"alpha": [1, 100]}
MODELS = {
    "wrapper": lambda: CVRiskEstimator(Ridge(), metrics=["absolute_error", "r2"]),
    "grid": lambda: RiskGridSearchCV(Ridge(), ALPHAS),
    "randomized": lambda: RiskRandomizedSearchCV(Ridge(), ALPHAS, n_iter=2, random_state=0),
}
each_model = pytest.mark.parametrize("build", MODELS.values(), ids=MODELS)


def result_of(model):
    return getattr(model, "result_", None) or model.report_


def repickled(thing):
    return pickle.loads(pickle.dumps(thing))


def by_joblib(thing):
    file = io.BytesIO()
    joblib.dump(thing, file)
    return file.getvalue()


def longest_array(thing):
    """Return the size of the largest array that a pickle writes."""
    sizes = [0]

    class Watching(pickle.Pickler):
        def reducer_override(self, value):
            if isinstance(value, np.ndarray):
                sizes.append(value.size)
            return NotImplemented

    Watching(io.BytesIO()).dump(thing)
    return max(sizes)


@each_model
def test_a_pickle_does_not_grow_with_the_rows(build):
    small, large = (build().fit(*regression(n)) for n in (1_000, 100_000))
    for dump in (pickle.dumps, by_joblib):
        # A count takes two more bytes, and joblib aligns each array to 16.
        assert len(dump(large)) <= len(dump(small)) + 32


@each_model
@pytest.mark.parametrize("given", ["groups", "time", "sample_weight"])
def test_a_pickle_keeps_its_words_and_its_model_and_no_rows(build, given):
    model = build().fit(X, Y, **{given: 1 + np.arange(400) // 20})
    assert longest_array(model) <= X.shape[1] < len(Y) <= longest_array(result_of(model))
    loaded = repickled(repickled(model))
    assert np.array_equal(loaded.predict(X), model.predict(X))
    for read in ("summary", "methods", "to_dict", "__repr__"):
        assert getattr(result_of(loaded), read)() == getattr(result_of(model), read)()
    assert compare(model, model).value == 0  # pickling took nothing from the original


def test_a_pickle_keeps_its_page_and_the_ranges_that_it_states():
    model = MODELS["wrapper"]().fit(X, Y, time=np.arange(400) // 10)
    loaded = repickled(model)
    assert loaded.result_.to_html() == model.result_.to_html()
    assert loaded.result_.next_period_interval() == model.result_.next_period_interval()
    assert (loaded.widened_interval_, loaded.metrics_) == (model.widened_interval_, model.metrics_)
    assert list(IntervalDisplay.from_results(loaded).estimates) == list(
        model.result_.to_frame().index
    )


def test_asking_for_rows_says_what_to_store():
    model, search = (repickled(MODELS[name]().fit(X, Y)) for name in ("wrapper", "grid"))
    remedy = "result_ itself, or pass store_predictions=True"
    for name in ("oof_predictions_", "oof_losses_"):
        with pytest.raises(AttributeError, match=remedy):
            getattr(model, name)
    for ask in (
        lambda: compare(model, model),
        model.result_.reevaluate,
        lambda: model.result_.by(Y > 0),
        lambda: LossDisplay.from_result(model),
    ):
        with pytest.raises(ValueError, match=remedy):
            ask()
    with pytest.raises(ValueError, match="report_ itself"):
        compare(search, search)
    assert len(model.fit(X, Y).oof_losses_) == len(Y)


@each_model
def test_a_copy_and_a_result_by_itself_keep_everything(build):
    model = build().fit(X, Y)
    for kept in (copy.copy(model), copy.deepcopy(model), repickled(result_of(model))):
        assert compare(kept, model).value == 0


def test_a_wrapper_that_stores_predictions_keeps_everything():
    model = CVRiskEstimator(Ridge(), store_predictions=True).fit(X, Y)
    loaded = repickled(model)
    assert np.array_equal(loaded.oof_predictions_, model.oof_predictions_)
    assert np.array_equal(loaded.result_.predictions["y_true"], Y)


def test_a_deep_copy_keeps_a_function_that_no_pickle_can():
    scorer = make_scorer(lambda y, y_pred: -np.mean(np.abs(y - y_pred)))
    model = CVRiskEstimator(Ridge(), scoring=scorer, cv=3, store_predictions=True).fit(X, Y)
    parts, again = model.result_.by(Y > 0), copy.deepcopy(model)
    assert again.result_.by(Y > 0)[True].value == parts[True].value
    assert copy.deepcopy(parts)[True].by(X[:, 0] > 0)[True].n_samples > 0
    assert again.oof_losses_ is not model.oof_losses_


def test_wrappers_from_workers_have_the_same_figures():
    model = CVRiskEstimator(Ridge(), cv=3)
    here, there = (
        cross_validate(model, X, Y, cv=2, return_estimator=True, n_jobs=n_jobs)["estimator"][0]
        for n_jobs in (1, 2)
    )
    assert there.result_.summary() == here.result_.summary()
    with pytest.raises(AttributeError, match="parallel job"):
        _ = there.oof_losses_
    search = GridSearchCV(model, {"estimator__alpha": [1, 9]}, cv=2, n_jobs=2).fit(X, Y)
    assert len(search.best_estimator_.oof_losses_) == len(Y) > longest_array(search)
