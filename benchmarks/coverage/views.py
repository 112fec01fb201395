"""Subgroups, measures at a threshold, calibration and the curves' bands.

The truth is the figure of the model fitted on the sample, on the rest of the table.
"""

import warnings
from functools import partial

import numpy as np
from scipy import optimize
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, roc_auc_score, roc_curve
from sklearn.tree import DecisionTreeClassifier

from sklearn_cvrisk import CVRiskWarning, cross_val_interval, plots
from sklearn_cvrisk.losses import NetBenefit

from ..pages import markdown
from . import tables
from .jobs import Job
from .report import cell

THRESHOLD = 0.3
RATES = [0.1, 0.2, 0.3, 0.5, 0.7]
RECALLS = [0.1, 0.3, 0.5, 0.7, 0.9]
THRESHOLDS = [0.1, 0.2, 0.3, 0.4, 0.5]
AT_THRESHOLD = ["sensitivity", "specificity", "npv"]


def injuries():
    table = tables.crashes(weighted=True)
    return tables.Table(table.X, table.y)


def numbers_of(display, result, **points):
    """Return a display without drawing it."""
    return type("Undrawn", (display,), {"plot": lambda self, ax, name: self}).from_result(
        result, **points
    )


def net_benefit(y, p, threshold):
    return np.mean((p >= threshold) * np.where(y, 1, -threshold / (1 - threshold)))


def precision_at(y, p, recalls):
    """Between two thresholds the counts are interpolated, since precision is not linear there."""
    fpr, tpr, _ = roc_curve(y, p)
    true, false = y.mean() * np.array(recalls), (1 - y.mean()) * np.interp(recalls, tpr, fpr)
    return true / (true + false)


def calibration(y, p):
    odds = logit(p.clip(1e-15, 1 - 1e-15))
    line = LogisticRegression(C=1e9, solver="newton-cholesky").fit(odds[:, None], y)
    level = optimize.brentq(lambda shift: np.mean(expit(odds + shift) - y), -9, 9)
    return {"calibration_slope": line.coef_[0, 0], "calibration_intercept": level}


def subgroups(table, n_rows, rows):
    """Label the table by its first feature: the top 50 rows of the sample, and the bottom half."""
    feature = table.X[:, 0] + np.random.default_rng(0).uniform(0, 1e-6, len(table.y))
    ranked = np.sort(feature[rows])
    return np.select([feature >= ranked[-50], feature < ranked[n_rows // 2]], ["50", "half"], "")


def of_classifier(result, model, table, rows, rest, labels):
    y, p = table.y[rest], model.predict_proba(table.X[rest])[:, 1]
    called = p >= THRESHOLD
    truths = calibration(y, p) | {
        "sensitivity": called[y == 1].mean(),
        "specificity": 1 - called[y == 0].mean(),
        "npv": 1 - y[~called].mean(),
        f"net_benefit_{THRESHOLD}": net_benefit(y, p, THRESHOLD),
    }
    cut = result.reevaluate(
        metrics=[*AT_THRESHOLD, NetBenefit(THRESHOLD), *list(truths)[:2]], threshold=THRESHOLD
    )
    found = {name: truth in cut.metrics[name].widened_interval for name, truth in truths.items()}

    roc = numbers_of(plots.RocBandDisplay, result, fpr=RATES)
    precision = numbers_of(plots.PrecisionRecallBandDisplay, result, recall=RECALLS)
    bins = numbers_of(plots.CalibrationBandDisplay, result, n_bins=5)
    gains = numbers_of(plots.NetBenefitDisplay, result, thresholds=THRESHOLDS)
    places = bins.edges[1:-1].searchsorted(p)
    for name, band, truth in (
        ("ROC", roc, np.interp(RATES, *roc_curve(y, p)[:2])),
        ("precision-recall", precision, precision_at(y, p, RECALLS)),
        (
            "calibration",
            bins,
            [y[places == b].mean() if b in places else np.nan for b in range(len(bins.low))],
        ),
        ("net benefit", gains, [net_benefit(y, p, each) for each in THRESHOLDS]),
    ):
        for point, (low, value, high) in enumerate(zip(band.low, truth, band.high, strict=True)):
            found[f"{name} band {point + 1}"] = np.nan if np.isnan(value) else low <= value <= high

    by = result.by(labels[rows])
    for label in ("50", "half"):
        mine = labels[rest] == label
        truths = {
            "accuracy": np.mean((p[mine] > 0.5) == y[mine]),
            "brier": np.mean((p[mine] - y[mine]) ** 2),
            "roc_auc": roc_auc_score(y[mine], p[mine]),
        }
        found |= covered_in(by[label], label, truths)
    return found


def of_regressor(result, model, table, rows, rest, labels):
    errors, by, found = table.y[rest] - model.predict(table.X[rest]), result.by(labels[rows]), {}
    for label in ("50", "half"):
        sizes = np.abs(errors[labels[rest] == label])
        truths = {
            "absolute_error": sizes.mean(),
            "rmse": np.sqrt(np.mean(sizes**2)),
            "median": np.median(sizes),
        }
        found |= covered_in(by[label], label, truths)
    return found


def covered_in(result, label, truths):
    """An undefined metric has no interval, and counts as neither a hit nor a miss."""
    return {
        f"subgroup {label}, {name}": truth in result.metrics[name].widened_interval
        if name in result.metrics
        else np.nan
        for name, truth in truths.items()
    }


def median_error(y_true, y_pred):
    return np.median(np.abs(y_true - y_pred))


CLASSIFIER = ["accuracy", "brier", "roc_auc"], of_classifier
REGRESSOR = (
    {"absolute_error": "absolute_error", "rmse": "rmse", "median": make_scorer(median_error)},
    of_regressor,
)


def draw(load, n_rows, model, kind, n_draws, seed):
    table, rng, found = load(), np.random.default_rng(seed), []
    scoring, check = kind
    warnings.simplefilter("ignore", CVRiskWarning)
    for number in range(n_draws):
        rows, rest = np.split(rng.permutation(len(table.y))[: n_rows + 25_000], [n_rows])
        X, y = table.X[rows], table.y[rows]
        result = cross_val_interval(model, X, y, scoring=scoring, random_state=number)
        labels = subgroups(table, n_rows, rows)
        covered = check(result, clone(model).fit(X, y), table, rows, rest, labels)
        found.append({"draw": number, **{name: float(each) for name, each in covered.items()}})
    return found


TREE = DecisionTreeClassifier(min_samples_leaf=50, random_state=0)
CASES = {
    "logistic, nassCDS 600": (400, injuries, 600, LogisticRegression(), CLASSIFIER),
    "logistic 300×10": (
        400,
        partial(tables.logistic, 10, 0.6, -0.7),
        300,
        LogisticRegression(),
        CLASSIFIER,
    ),
    "tree, nassCDS 1000": (400, injuries, 1000, TREE, CLASSIFIER),
    "ridge, log diamonds 600": (400, tables.log_diamonds, 600, Ridge(), REGRESSOR),
}
JOBS = [Job("views", name, partial(draw, *case), n) for name, (n, *case) in CASES.items()]


def views(data):
    """A band's five points share a line."""
    lines = {}
    for place, draws in enumerate(data["views"].values()):
        for name, share in draws.drop(columns="draw").mean().items():
            label = f"{name[:-2]}, five points" if " band " in name else name
            lines.setdefault(label, [[] for _ in data["views"]])[place].append(cell(share))
    rows = [[label, *map(", ".join, cells)] for label, cells in lines.items()]
    counts = ["Draws", *(len(draws) for draws in data["views"].values())]
    return markdown(["Measure", *data["views"]], [counts, *rows])


TABLES = {views: {"views"}}
