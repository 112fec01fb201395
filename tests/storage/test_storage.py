"""What a new pickle holds, and that it outlives changes to the classes."""

import copy
import io
import pickle
import re
import sys
import types

import joblib
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer

from sklearn_cvrisk import (
    CVRiskEstimator,
    RiskGridSearchCV,
    compare,
    coverage_study,
    cross_val_interval,
)
from sklearn_cvrisk.intervals import Bootstrap
from sklearn_cvrisk.losses import CostMatrix
from sklearn_cvrisk.widenings import CorrectedT
from tests.data import classification, regression


@pytest.fixture(scope="module")
def results():
    settings = {"interval": Bootstrap(100), "widening": CorrectedT(3), "store_predictions": True}
    a, b = (
        CVRiskEstimator(
            LogisticRegression(C=C), loss=CostMatrix([[0, 1], [3, 0]]), cv=3, **settings
        )
        .fit(*classification())
        .result_
        for C in (1, 0.01)
    )
    return [
        a,
        compare(a, b),
        cross_val_interval(Ridge(), *regression(), scoring=["r2", "neg_median_absolute_error"]),
        RiskGridSearchCV(Ridge(), {"alpha": [1, 9]}).fit(*regression()).report_,
        coverage_study(Ridge(), *regression(400), n_samples=30, n_draws=2),
    ]


def test_a_pickle_names_only_the_function_that_restores_it(results):
    for result in results:
        stored = pickle.dumps(result)
        assert set(re.findall(rb"sklearn_cvrisk\.[a-z_.]+", stored)) == {b"sklearn_cvrisk._storage"}
        assert pickle.loads(stored).to_dict() == result.to_dict()


def test_joblib_and_copies_give_the_same(results):
    for result in results:
        file = io.BytesIO()
        joblib.dump(result, file)
        file.seek(0)
        for again in (joblib.load(file), copy.copy(result), copy.deepcopy(result)):
            assert again.summary() == result.summary()


def test_a_later_format_is_refused(results):
    restore, (version, state) = pickle.dispatch_table[type(results[0])](results[0])
    with pytest.raises(ValueError, match="Upgrade"):
        restore(version + 1, state)


def test_a_result_opens_without_the_users_function(monkeypatch):
    module = types.ModuleType("elsewhere")
    exec("def miss(y, p): return abs(y - p).mean()", vars(module))
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "elsewhere", module)
        result = cross_val_interval(Ridge(), *regression(), scoring=make_scorer(module.miss))
        stored = pickle.dumps(result)
    assert pickle.loads(stored).reevaluate().to_dict() == result.to_dict()


def test_y_is_kept_only_when_asked():
    X, y = regression()
    for store in (False, True):
        result = CVRiskEstimator(Ridge(), store_predictions=store).fit(X, y).result_
        assert (y[:3].tobytes() in pickle.dumps(result)) is store
        assert np.ascontiguousarray(X[0]).tobytes() not in pickle.dumps(result)


def test_a_strategy_that_lacks_a_parameter_takes_its_default():
    older = CorrectedT(n_splits=3, test_size=0.3)
    del older.test_size
    assert pickle.loads(pickle.dumps(older)).get_params() == {"n_splits": 3, "test_size": 0.1}
