"""Workers, clusters and the progress bar."""

import json
import os
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeClassifier

from sklearn_cvrisk import CVRiskEstimator, RiskGridSearchCV
from sklearn_cvrisk._support import workers
from tests.data import classification, regression

TREE = DecisionTreeClassifier(random_state=0)


def run_script(name, *arguments):
    here = Path(__file__).parents[1]
    finished = subprocess.run(
        [sys.executable, here / "scripts" / name, *arguments],
        env=os.environ | {"PYTHONPATH": str(here.parent)},
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_workers_change_nothing(backend):
    def run(n_jobs):
        data = classification()
        return [
            CVRiskEstimator(TREE, n_jobs=n_jobs).fit(*data).result_.to_dict(),
            CVRiskEstimator(TREE, n_jobs=n_jobs, widening="corrected_t", metrics=["roc_auc"])
            .fit(*data)
            .result_.to_dict(),
            RiskGridSearchCV(TREE, {"max_depth": [1, 3]}, n_jobs=n_jobs)
            .fit(*data)
            .report_.to_dict(),
        ]

    with joblib.parallel_config(backend=backend):
        assert run(2) == run(1)


def test_a_cluster_gives_the_same_and_gets_the_data_once():
    pytest.importorskip("distributed")
    found = run_script("on_dask.py")
    assert found["dask"] == found["serial"]
    assert 1 <= found["sent"] <= 2


def test_all_splits_go_out_in_one_dispatch(monkeypatch):
    dispatches, original = [], workers.Parallel
    monkeypatch.setattr(
        workers, "Parallel", lambda **options: dispatches.append(options) or original(**options)
    )
    CVRiskEstimator(DummyRegressor(), widening="measured").fit(*regression())
    assert len(dispatches) == 1


def test_large_arrays_are_shared_not_copied():
    class Checking(DummyRegressor):
        def fit(self, X, y, table):
            assert isinstance(table, np.memmap)
            return super().fit(X, y)

    model = CVRiskEstimator(Checking(), n_jobs=2, refit=False).fit(
        *regression(), table=np.zeros(300_000)
    )
    assert model.result_.route == "loop"


@pytest.mark.parametrize("model", [Ridge(), DummyRegressor()], ids=repr)
def test_the_progress_bar_counts_all_fits(model, capsys):
    CVRiskEstimator(model, widening="measured", verbose=1).fit(*regression())
    assert "55/55" in capsys.readouterr().err


@pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals")
@pytest.mark.parametrize(
    ("how", "error"), [("kill", "TerminatedWorkerError"), ("interrupt", "KeyboardInterrupt")]
)
def test_a_stopped_run_ends_at_once_and_leaves_no_worker(how, error):
    pytest.importorskip("psutil")
    found = run_script("stopped.py", how)
    assert (found["error"], found["left"]) == (error, 0)
    assert how == "interrupt" or "worker died" in found["notes"][0]
