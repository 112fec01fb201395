"""Every entry point at its default settings, on the same samples."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn import metrics
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.model_selection import PredefinedSplit

from sklearn_cvrisk import CVRiskEstimator, RiskGridSearchCV, out_of_fold_risk

from . import tables
from .jobs import Job
from .scenarios import CHANCE, LARGE, OLS, STANDARD, UNSTABLE, Scenario

# For each loss: the scorer that a search is given, and the risk of some predictions.
LOSSES = {
    "squared_error": ("neg_mean_squared_error", metrics.mean_squared_error),
    "absolute_error": ("neg_mean_absolute_error", metrics.mean_absolute_error),
    "zero_one": ("accuracy", lambda y, labels: np.mean(y != labels)),
    "log_loss": ("neg_log_loss", partial(metrics.log_loss, labels=[0, 1])),
    "brier": ("neg_brier_score", metrics.brier_score_loss),
    "one_minus_roc_auc": ("roc_auc", lambda y, scores: 1 - metrics.roc_auc_score(y, scores)),
}
# A search's second candidate changes the first of these that the model has.
RIVALS = {
    "selectkbest__k": lambda k: k // 2,
    "nystroem__random_state": lambda seed: seed + 1,
    "n_neighbors": lambda k: k + 2,
    "min_samples_leaf": lambda size: size + 1,
    "C": lambda strength: strength / 3,
    "alpha": lambda strength: strength * 3,
    "fit_intercept": lambda flag: not flag,
}
FITS = {}


class Remembering:
    """Makes each fit once, since the entry points train on many of the same rows."""

    def fit(self, X, y):
        key = repr(self.get_params()), X.tobytes(), y.tobytes()
        if key not in FITS:
            FITS[key] = vars(super().fit(X, y))
        vars(self).update(FITS[key])
        return self


def remembering(model):
    if isinstance(model, LinearRegression | Ridge | RidgeClassifier):
        return model  # a subclass would lose its closed form
    kind = type(model)
    return type(kind.__name__, (Remembering, kind), {})(**model.get_params(deep=False))


def loss_of(scenario):
    usual = "zero_one" if is_classifier(scenario.model) else "squared_error"
    return usual if scenario.loss == "auto" else scenario.loss


def true_risk(model, loss, X, y):
    of_labels = loss == "zero_one" or not is_classifier(model)
    return LOSSES[loss][1](y, model.predict(X) if of_labels else model.predict_proba(X)[:, 1])


def samples(scenario, n_draws, seed):
    """Yield a draw's number, its rows, and ten times as many others for the truth."""
    warnings.simplefilter("ignore")
    table, rng, n = scenario.table(), np.random.default_rng(seed), scenario.n_samples
    for number in range(n_draws):
        FITS.clear()
        rows, rest = np.split(rng.permutation(len(table.y))[: n + max(10 * n, 10_000)], [n])
        yield number, (table.X[rows], table.y[rows]), (table.X[rest], table.y[rest])


def judged(route, found, plain, truth):
    """Return one row of figures for a result or an estimate."""
    low, high = found.widened_interval
    return {
        "route": route,
        "covered": low <= truth <= high,
        "plain": truth in plain,
        "width": (high - low) / (plain.width or np.nan),
        "open": bool(found.widening and found.widening.is_open),
        "warned": bool(found.diagnostics) if hasattr(found, "diagnostics") else None,
        "factor": found.widening and found.widening.factor,
    }


def draw(scenario, n_draws, seed):
    """The wrapper; the same folds as a PredefinedSplit, with a fixed factor, and as predictions."""
    model, loss, found = remembering(scenario.model), loss_of(scenario), []
    for number, (X, y), (X_new, y_new) in samples(scenario, n_draws, seed):
        wrapper = CVRiskEstimator(model, loss=loss)
        try:
            result = wrapper.fit(X, y).result_
            folds = result._record.loss.layouts["main"].folds
            own = clone(wrapper).set_params(cv=PredefinedSplit(folds)).fit(X, y).result_
        except ValueError:
            found.append({"draw": number, "route": "refused"})
            continue
        truth = true_risk(wrapper.estimator_, loss, X_new, y_new)
        results = {
            "wrapper": (result, truth),
            "PredefinedSplit": (own, truth),
            "widening=1.5": (result.reevaluate(widening=1.5), truth),
        }
        # Each fold model is tried on its own tenth of the new rows.
        risks = [
            true_risk(
                clone(model).fit(X[folds != k], y[folds != k]), loss, X_new[k::10], y_new[k::10]
            )
            for k in np.unique(folds)
        ]
        given = out_of_fold_risk(y, wrapper.oof_predictions_, loss=loss, folds=folds)
        results["out_of_fold_risk"] = given, np.average(risks, weights=np.bincount(folds))
        found += [
            {"draw": number, **judged(route, each, each.risk_interval, target)}
            for route, (each, target) in results.items()
        ]
    return found


def draw_search(scenario, n_draws, seed):
    model, loss, found = remembering(scenario.model), loss_of(scenario), []
    params = model.get_params()
    name = next(name for name in RIVALS if name in params)
    grid = {name: [params[name], RIVALS[name](params[name])]}
    for number, sample, new in samples(scenario, n_draws, seed):
        try:
            search = RiskGridSearchCV(model, grid, scoring=LOSSES[loss][0], loss=loss).fit(*sample)
        except ValueError:
            found.append({"draw": number, "route": "refused"})
            continue
        winner, truth = search.report_.selected, true_risk(search.best_estimator_, loss, *new)
        found.append({"draw": number, **judged("search", winner, winner.interval, truth)})
    return found


def with_signal(size):
    table = tables.linear(100, n_rows=10_200)
    return tables.Table(table.X, table.y + (size - 1) * table.X[:, :4].sum(axis=1))


SIGNALS = {"weak": partial(with_signal, 0.1), "strong": partial(with_signal, 10)}
FAMILIES = {
    "Standard": STANDARD,
    "Unstable": UNSTABLE,
    "Large": LARGE | CHANCE,
    "At the peak": {
        f"OLS {n}×100, {name} signal": Scenario(OLS, table, n)
        for name, table in SIGNALS.items()
        for n in (100, 103, 108, 115)
    },
    "Near the peak": {
        f"{label} {n}×100, {name} signal": Scenario(model, table, n)
        for name, table in SIGNALS.items()
        for label, model, sizes in (
            ("OLS", OLS, (60, 70, 150, 170)),
            ("ridge", Ridge(), (108,)),
            ("Ridge(3)", Ridge(3), (90,)),
        )
        for n in sizes
    },
}
JOBS = [
    Job(part, name, partial(function, s), s.n_draws, 5 if s.n_samples >= 5000 else 25)
    for part, function in (("defaults", draw), ("winners", draw_search))
    for family in FAMILIES.values()
    for name, s in family.items()
]
ROUTES = ["wrapper", "PredefinedSplit", "search", "out_of_fold_risk", "widening=1.5"]


def summary(draws):
    """Return the figures of one route's draws; shares are in percent."""
    share = 100 * draws[["covered", "plain", "open", "warned"]].astype(float).mean()
    factors = draws["factor"].dropna()
    return {
        "draws": len(draws),
        "coverage": round(share["covered"], 1),
        "plain_coverage": round(share["plain"], 1),
        "relative_width": round(float(draws["width"].median()), 2),
        "opened": round(share["open"], 1),
        "warned": round(share["warned"], 1),
        "factor_scatter": round(100 * factors.std() / factors.mean(), 1),
    }


def defaults(data):
    rows = []
    for family, scenarios in FAMILIES.items():
        for name in scenarios:
            for part in ("defaults", "winners"):
                if (draws := data[part][name]) is None:
                    continue
                refused = draws["route"] == "refused"
                rows += [
                    {"family": family, "scenario": name, "route": route}
                    | summary(each)
                    | {"refused": refused.sum()}
                    for route, each in draws[~refused].groupby("route", sort=False)
                ]
    return pd.DataFrame(rows)


def overview(data):
    """For each family and route: the mean coverage, the scenarios at 93%, and the width."""
    return pd.DataFrame(
        {
            "family": family,
            "route": route,
            "scenarios": len(rows),
            "fewest_draws": rows["draws"].min(),
            "most_draws": rows["draws"].max(),
            "mean_coverage": round(rows["coverage"].mean(), 1),
            "at_93": (rows["coverage"] >= 93).sum(),
            "at_90": (rows["coverage"] >= 90).sum(),
            "relative_width": round(gmean(rows["relative_width"]), 2),
        }
        for (family, route), rows in defaults(data).groupby(["family", "route"], sort=False)
    )


def plot(data):
    """Return a figure with one line for each scenario: its coverage, and what that costs."""
    from matplotlib.figure import Figure

    table, families = defaults(data), ["Large", "Unstable", "Standard"]
    figure = Figure(figsize=(9.5, 10.5), layout="constrained")
    grid = figure.subplots(
        len(families),
        2,
        sharex="col",
        sharey="row",
        width_ratios=[2.2, 1],
        height_ratios=[len(FAMILIES[name]) + 1 for name in families],
    )
    styles = {
        "widening=1.5": {"color": "#d55e00", "marker": "x"},
        "search": {"color": "#009e73", "marker": "^", "fillstyle": "none"},
        "PredefinedSplit": {"color": "#56b4e9", "marker": "s", "fillstyle": "none"},
        "wrapper": {"color": "#0072b2", "marker": "o", "markersize": 4},
    }
    for (left, right), family in zip(grid, families, strict=True):
        names = list(FAMILIES[family])
        left.axvline(95, color="0.4", linewidth=1)
        for route, style in styles.items():
            rows = table[(table["family"] == family) & (table["route"] == route)]
            lines = rows["scenario"].map(names.index)
            left.plot(rows["coverage"], lines, linestyle="", label=route, **style)
            right.plot(rows["relative_width"], lines, linestyle="", **style)
        left.set_yticks(range(len(names)), names, fontsize=8)
        left.set_ylim(len(names) - 0.3, -0.7)
        left.set_title(family, loc="left", fontsize=10, fontweight="bold")
        for axes in (left, right):
            axes.grid(axis="y", color="0.92")
            axes.spines[["top", "right"]].set_visible(False)
    left.set_xlabel("Coverage of a nominal 95% interval, %")
    right.set_xlabel("Width, over plain")
    right.set_xscale("log")
    right.set_xticks([1, 2, 4, 8, 16], ["1", "2", "4", "8", "16"])
    right.minorticks_off()
    left.legend(loc="upper left")
    return figure


TABLES = {defaults: {"defaults", "winners"}, overview: {"defaults", "winners"}}
