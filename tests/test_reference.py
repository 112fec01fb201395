"""Agreement with the R packages: see reference/README.md."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import PredefinedSplit

from sklearn_cvrisk import CVRiskEstimator, Interval, holdout_risk, out_of_fold_risk
from sklearn_cvrisk._data.splits import Layout
from sklearn_cvrisk.widenings import (
    ConservativeZ,
    CorrectedT,
    Evidence,
    FoldLosses,
    NestedCV,
    Splits,
)

FOLDER = Path(__file__).parent / "reference"
CASES = {case["id"]: case for case in json.loads((FOLDER / "expected.json").read_text())["cases"]}


def load(name):
    return CASES[name], pd.read_csv(FOLDER / CASES[name]["file"])


def named(prefix):
    return [name for name in CASES if name.startswith(prefix)]


def fit(case, **settings):
    data = pd.read_csv(FOLDER / case["data"])
    model = LinearRegression()
    if "classif" in case["data"]:
        model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    X = data.drop(columns=["row", "y"]).to_numpy()
    return CVRiskEstimator(model, **settings).fit(X, data["y"]).result_


def check(case, estimate, error, interval):
    expected = [case[key] for key in ("estimate", "se", "lower", "upper")]
    assert [estimate, error, *interval] == pytest.approx(expected, abs=1e-10, rel=0)


def check_raw(case, method, plan, **parameters):
    """Run a widening end to end, on R's splits in place of its own."""
    on_given_splits = type("Given", (method,), {"plan": lambda self, design: plan})
    found = fit(case, widening=on_given_splits(**parameters)).widening
    check(case, found.raw_estimate, found.raw_standard_error, found.raw_interval)


@pytest.mark.parametrize("name", [name for name in named("wald") if "rmse" not in name])
def test_normal_interval(name):
    case, rows = load(name)
    result = fit(case, cv=PredefinedSplit(rows.sort_values("row")["fold"]), interval="normal")
    check(case, result.risk, result.standard_error, result.risk_interval)


def test_rmse_by_the_delta_method():
    case, rows = load("wald_regr_rmse")
    result = holdout_risk(np.sqrt(rows["loss"]), np.zeros(100), loss="rmse", interval="normal")
    check(case, result.risk, result.standard_error, result.risk_interval)


def test_cluster_standard_error():
    case, rows = load("cluster_CR3")
    result = holdout_risk(
        rows["loss"], np.zeros(len(rows)), loss="absolute_error", groups=rows["group"]
    )
    check(case, result.risk, result.standard_error, result.risk_interval)


@pytest.mark.parametrize(
    ("name", "tolerance"), [("cvauc", 0.005), ("cvauc_ties", 0.005), ("cvauc_pooled", 0.04)]
)
def test_auc(name, tolerance):
    case, rows = load(name)
    result = out_of_fold_risk(
        rows["label"],
        rows["score"],
        loss="one_minus_roc_auc",
        folds=rows["fold"],
        groups=rows.get("group"),
    )
    assert 1 - result.risk == pytest.approx(case["estimate"], abs=1e-10)
    expected = case.get("se_with_ties_as_half", case["se"])
    if "group" in rows:
        # cvAUC has only the part within folds, to which the folds' own deviations add.
        within, between = grouped_auc_errors(rows)
        assert np.linalg.norm(within) == pytest.approx(expected, rel=tolerance)
        expected, tolerance = np.linalg.norm(within + between), 1e-9
    assert result.standard_error == pytest.approx(expected, rel=tolerance)


def grouped_auc_errors(rows):
    """Return each group's term in the CR3 error: from its rows' ranks, and from its fold's AUC."""
    rows = rows.assign(wins=0.0)
    for index, row in rows.iterrows():
        rivals = rows.query("fold == @row.fold and label != @row.label")["score"]
        below = ((rivals < row.score) + (rivals == row.score) / 2).mean()
        rows.loc[index, "wins"] = below if row.label else 1 - below
    aucs = rows.query("label == 1").groupby("fold")["wins"].mean()
    own = rows["fold"].map(aucs)
    within = (rows["wins"] - own) / rows.groupby("label")["label"].transform("size")
    between = (own - aucs.mean()) / len(aucs) / rows.groupby("fold")["fold"].transform("size")
    others = 1 - rows.groupby("group").size() / len(rows)
    return (part.groupby(rows["group"]).sum() / others for part in (within, between))


def random_splits(role, tests):
    blocks = np.ones((len(tests), 100), dtype=int)
    for labels, test in zip(blocks, tests, strict=True):
        labels[test] = 0
    return Splits(role=role, blocks=blocks, held_out=np.array([[0]]))


@pytest.mark.parametrize("name", named("cort"))
def test_corrected_t(name):
    case, rows = load(name)
    check_raw(
        case,
        CorrectedT,
        [random_splits("random", [part["row"] for _, part in rows.groupby("rep")])],
    )


@pytest.mark.parametrize("name", named("ncv"))
def test_nested_cv(name):
    case, rows = load(name)
    k = case["folds"]
    blocks = rows.query("outer == fold").pivot(index="rep", columns="row", values="fold").to_numpy()
    plan = [
        Splits(role="outer", blocks=blocks, held_out=np.arange(k)[:, None]),
        Splits(role="pairs", blocks=blocks, held_out=np.transpose(np.triu_indices(k, 1))),
    ]
    check_raw(case, NestedCV, plan, n_folds=k, n_repeats=case["repeats"])


@pytest.mark.parametrize("name", named("conz"))
def test_conservative_z(name):
    # The files don't list the halves' training rows, so the losses are taken as they are.
    case, rows = load(name)
    halves = rows.query("pair >= 0")
    parts = {
        "whole": rows.query("pair < 0"),
        "first_half": halves.query("half == 0"),
        "second_half": halves.query("half == 1"),
    }
    losses = {}
    for role, part in parts.items():
        folds = part.groupby(["pair", "rep"]).ngroup().to_numpy()
        layout = Layout(rows=part["row"].to_numpy(), folds=folds, shape=(folds.max() + 1, 1, 1))
        losses[role] = FoldLosses(part["loss"].to_numpy(dtype=float), layout, None, None, 100)
    found = ConservativeZ(n_splits=case["repeats_in"], n_halvings=case["repeats_out"]).widen(
        Interval(low=0, high=1, confidence_level=0.95, method=""),
        Evidence(risk=0.5, standard_error=0.1, sample=None, losses=losses),
    )
    check(case, found.raw_estimate, found.raw_standard_error, found.raw_interval)
