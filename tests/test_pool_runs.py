"""What `pool_runs` takes, refuses and can answer. Its formula is in formulas/test_runs.py."""

import copy
import pickle

import numpy as np
import pytest
from sklearn.model_selection import RepeatedKFold
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from sklearn_cvrisk import (
    CVRiskEstimator,
    CVRiskWarning,
    compare,
    cross_val_interval,
    holdout_risk,
    pool_runs,
    rank_models,
)
from sklearn_cvrisk.plots import RocBandDisplay
from tests.formulas.plain import close

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_cvrisk.CVRiskWarning")

N = 240
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 3))
Y = (X[:, 0] + RNG.normal(size=N) > 0).astype(int)
SCORING = ["accuracy", "roc_auc", "recall", "matthews_corrcoef"]


def run(seed, model=ExtraTreeClassifier, rows=slice(None), **options):
    options = {"scoring": SCORING, "cv": 4} | options
    return cross_val_interval(model(max_depth=4, random_state=seed), X[rows], Y[rows], **options)


DESIGNS = {
    "same folds": lambda seed: {},
    "other folds": lambda seed: {"random_state": seed},
    "repeats": lambda seed: {"cv": RepeatedKFold(n_splits=3, n_repeats=2, random_state=seed)},
    "groups": lambda seed: {"groups": np.arange(N) // 4, "random_state": seed},
    "weights": lambda seed: {"sample_weight": np.arange(N) % 3},
    "time": lambda seed: {"time": np.arange(N)},
    "fixed factor": lambda seed: {"widening": 1.5, "random_state": seed},
}


@pytest.mark.parametrize("design", DESIGNS)
def test_every_figure_is_the_mean_of_the_runs(design):
    runs = [run(seed, **DESIGNS[design](seed)) for seed in range(3)]
    pooled, labels = pickle.loads(pickle.dumps(pool_runs(runs))), X[:, 1] > 0
    for ask in (
        lambda result: result,
        lambda result: result.by(labels)[True],
        lambda result: result.reevaluate(threshold=0.3),
    ):
        found, each = ask(pooled), [ask(result) for result in runs]
        assert found.context.n_runs == 3
        assert found.baseline.value == close(np.mean([own.baseline.value for own in each]))
        for name in SCORING:
            values = [own[name].value for own in each]
            assert found[name].value == close(np.mean(values))
            assert found[name].standard_error > np.std(values, ddof=1) / np.sqrt(3)
    for a, b in ((pooled, runs[0]), (runs[0], pooled)):
        assert compare(a, b, metric="roc_auc").value == close(
            a["roc_auc"].value - b["roc_auc"].value
        )
    assert rank_models({"pooled": pooled, "one": runs[0]}).estimates["pooled"].value == pooled.value
    assert tuple(pool_runs(runs[::-1]).interval) == close(tuple(pooled.interval))


def test_wrappers_are_pooled():
    models = [CVRiskEstimator(ExtraTreeClassifier(random_state=seed)).fit(X, Y) for seed in (0, 1)]
    assert pool_runs(models).risk == close(np.mean([model.risk_ for model in models]))


def test_a_metric_that_one_run_lacks_is_left_out():
    options = {"loss": "zero_one", "metrics": ["precision"]}
    runs = [holdout_risk(Y, given, **options) for given in (X[:, 0] > 0, np.zeros(N, int))]
    pooled = pool_runs(runs)
    assert not pooled.metrics and "undefined_metric" in {each.code for each in pooled.diagnostics}


@pytest.mark.parametrize(
    ("others", "cause"),
    [
        (lambda first: [], "two runs or more; got 1"),
        (lambda first: [run(1), first], r"results\[2\] is the same result as results\[0\]"),
        (lambda first: [run(1, rows=slice(200))], "rows differ"),
        (lambda first: [run(1, rows=slice(None, None, -1))], "rows differ"),
        (lambda first: [run(1, scoring="accuracy")], "measures differ"),
        (lambda first: [run(1, scoring=SCORING[::-1])], "losses differ"),
        (lambda first: [run(1, DecisionTreeClassifier)], "models differ"),
        (lambda first: [run(1, widening=2)], "widenings differ"),
        (lambda first: [run(1).reevaluate(threshold=0.2)], "thresholds differ"),
        (lambda first: [pool_runs([run(1), run(2)])], "pooled already"),
        (lambda first: [run(1).by(Y * 0)[0]], "subgroup"),
        (lambda first: [rank_models({1: run(1), 2: run(2)})], "chosen among several"),
    ],
)
def test_what_is_no_other_run_is_refused(others, cause):
    first = run(0)
    with pytest.raises(ValueError, match=cause):
        pool_runs([first, *others(first)])


def test_a_copy_of_a_run_is_warned_of():
    first = run(0)
    with pytest.warns(CVRiskWarning, match="identical_runs"):
        pool_runs([first, copy.deepcopy(first), run(1)])


def test_questions_about_one_model_are_refused():
    pooled = pool_runs(run(seed, groups=np.arange(N) // 20) for seed in range(2))
    for ask in (
        pooled.new_group_interval,
        pooled.next_period_interval,
        lambda: pooled.rows_needed(0.01),
        lambda: RocBandDisplay.from_result(pooled),
    ):
        with pytest.raises(ValueError, match="result of a single run"):
            ask()


def test_every_report_says_how_many_runs_there_were():
    pooled, single = pool_runs(run(seed) for seed in range(3)), run(3)
    ranking = rank_models({"one": single, "three": pooled})
    for report in (pooled, pooled.by(X[:, 1] > 0), compare(single, pooled), ranking):
        assert "mean of 3 runs" in report.summary() and "mean of 3 runs" in report.methods()
        assert "Satterthwaite" in report.methods()
    assert "random_state" not in pooled.methods()  # no one run's seed is that of all
