"""What a user's type checker sees of the library."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import sklearn_cvrisk

SCRIPT = """
from typing import assert_type

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import KFold

import sklearn_cvrisk as cvrisk
from sklearn_cvrisk import Estimate, Interval, RiskResult, SearchReport, plots
from sklearn_cvrisk._results.risk import Folds
from sklearn_cvrisk._support.types import Floats
from sklearn_cvrisk.intervals import Wilson
from sklearn_cvrisk.losses import CostMatrix, NetBenefit
from sklearn_cvrisk.widenings import Halves

model, X, y = LogisticRegression(), np.zeros((40, 2)), ["no", "yes"] * 20


def miss(y_true: NDArray[np.float64], y_pred: NDArray[np.float64]) -> NDArray[np.float64]:
    return abs(y_true - y_pred)


result = cvrisk.cross_val_interval(model, X, y, scoring=["f1", "roc_auc"], cv=KFold(4))
assert_type(result.metrics["f1"], Estimate)
assert_type(result.folds, Folds | None)
assert result.folds is not None
assert_type(result.folds["test_f1"], Floats)

grid = {"C": [0.1, 1.0]}
search = cvrisk.RiskGridSearchCV(model, grid, refit=cvrisk.SimplestTied("C")).fit(X, y)
assert_type(search.report_, SearchReport)
randomized = cvrisk.RiskRandomizedSearchCV(model, [grid], scoring="f1", random_state=0)
assert_type(randomized.fit(X, y, groups=range(40)).report_, SearchReport)

wrapper = cvrisk.CVRiskEstimator(model, loss=miss, metrics=["f1", NetBenefit(0.2)]).fit(X, y)
assert_type(wrapper.result_, RiskResult)
assert_type(wrapper.risk_, float)
assert_type(wrapper.widened_interval_, Interval)
assert_type(wrapper.metrics_["f1"], Estimate)
wrapper.estimator_.coef_

cvrisk.cross_val_interval(
    model,
    X.tolist(),
    y,
    scoring={"mine": make_scorer(f1_score), "plain": "accuracy"},
    cv=[(np.arange(20), np.arange(20, 40))],
    params={"sample_weight": np.ones(40)},
    interval=Wilson(),
    widening=Halves(),
    random_state=np.random.default_rng(0),
)
features = {"first": [0], "both": [0, 1]}
assert_type(cvrisk.cross_val_importance(model, X, y, features=features)["first"], Estimate)
cvrisk.holdout_risk(y, y, loss=CostMatrix([[0, 1], [5, 0]]), pos_label="yes")
cvrisk.out_of_fold_risk(y, y, loss=lambda a, b: a != b, folds=[0, 1] * 20, widening=2)

assert_type(search.report_.candidates["risk"], Floats)
assert_type(result.by({"label": y})["yes"], RiskResult | None)
result.reevaluate(metrics=["f1", NetBenefit(0.1)], baseline=y, widening=2)
cvrisk.compare(result, wrapper)
ranking = cvrisk.rank_models({"plain": result, "wrapped": wrapper, "tuned": search.report_})
both = [1.5, "measured"]
study = cvrisk.coverage_study(wrapper, X, y, n_samples=20, widenings=both)
plots.IntervalDisplay.from_results({"plain": result, "wrapped": wrapper}).figure_.savefig("a.png")
plots.IntervalDisplay.from_results(result.by(y), color="red")
plots.SearchDisplay.from_report(ranking)
plots.SearchDisplay.from_report(search.report_)
plots.CoverageDisplay.from_study(study)
plots.ImportanceDisplay.from_result(cvrisk.cross_val_importance(model, X, y))

# Mistakes must be flagged, or mypy reports that these comments are unused.
cvrisk.cross_val_interval("a model", X, y)  # type: ignore[arg-type]
cvrisk.cross_val_interval(model, X, y, cv=0.2)  # type: ignore[arg-type]
cvrisk.CVRiskEstimator(model, scoring=5)  # type: ignore[arg-type]
cvrisk.compare(result, 0.8)  # type: ignore[arg-type]
plots.RocBandDisplay.from_result(study)  # type: ignore[arg-type]
"""


def test_a_users_script_is_understood(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "script.py").write_text(SCRIPT)
    options = ["--strict", "--ignore-missing-imports", "--follow-imports=silent"]
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", *options, "script.py"],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": str(Path(sklearn_cvrisk.__file__).parents[1])},
        capture_output=True,
        text=True,
        check=False,
    )
    assert checked.returncode == 0, checked.stdout + checked.stderr
