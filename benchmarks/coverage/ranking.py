"""Whether tied sets, regret bounds and corrected figures hold, and how often p-values mislead."""

from functools import partial

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import get_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sklearn_cvrisk import (
    RiskGridSearchCV,
    compare,
    cross_val_interval,
    holdout_risk,
    rank_models,
)

from ..pages import markdown
from . import tables
from .choosing import ALL, injuries, samples
from .jobs import Job
from .report import cell
from .scenarios import OLS, TREE, linear, logistic

MSE = "neg_mean_squared_error"


def true_score(model, scoring, X, y, rows, rest):
    return get_scorer(scoring)(clone(model).fit(X[rows], y[rows]), X[rest], y[rest])


def outcome(scores, chosen, tied, max_regret, selected, suffix=""):
    """Judge a choice by the true scores of the refitted models."""
    measure, best = selected.measure, max(scores)
    truth = scores[chosen]
    if measure.key == "zero_one":
        truth = 1 - truth
    elif not measure.higher_is_better:
        truth = -truth
    ends = sorted(measure.offset + measure.sign * end for end in selected.widened_interval)
    found = {
        "best_is_tied": max(scores[index] for index in tied) == best,
        "regret_holds": best - scores[chosen] <= max_regret,
        "covered": ends[0] <= truth <= ends[1],
        "tied": len(tied),
        "n_models": len(scores),
    }
    return {name + suffix: value for name, value in found.items()}


def draw_ranking(load, n_samples, scoring, models, n_draws, seed):
    table, found = load(), []
    for number, rows, rest in samples(table, n_samples, n_draws, seed):
        results, scores = {}, []
        for index, (model, columns) in enumerate(models):
            X, y = table.X[:, columns], table.y
            results[index] = cross_val_interval(
                model, X[rows], y[rows], scoring=scoring, store_predictions=False
            )
            scores.append(true_score(model, scoring, X, y, rows, rest))
        fixed = {index: result.reevaluate(widening=1.5) for index, result in results.items()}
        found.append({"draw": number})
        for suffix, each in (("", fixed), ("_auto", results)):
            got = rank_models(each)
            found[-1] |= outcome(scores, got.best, got.tied, got.max_regret, got.selected, suffix)
    return found


def draw_search(load, n_samples, scoring, model, grid, n_draws, seed):
    table, found = load(), []
    for number, rows, rest in samples(table, n_samples, n_draws, seed):
        found.append({"draw": number})
        reports = {
            suffix: RiskGridSearchCV(model, grid, scoring=scoring, refit=False, widening=widening)
            .fit(table.X[rows], table.y[rows])
            .report_
            for suffix, widening in (("", 1.5), ("_auto", "auto"))
        }
        scores = [
            true_score(clone(model).set_params(**params), scoring, table.X, table.y, rows, rest)
            for params in reports[""].candidates["params"]
        ]
        for suffix, got in reports.items():
            found[-1] |= outcome(
                scores, got.best_index, got.tied, got.max_regret, got.selected, suffix
            )
    return found


def p_values(number, a, b, **options):
    fixed = [each.reevaluate(widening=1.5) if each.widening else each for each in (a, b)]
    return {
        "draw": number,
        "p_value": compare(*fixed, **options).p_value,
        "p_value_auto": compare(a, b, **options).p_value,
    }


def draw_paired(load, n_samples, scoring, model, columns, n_draws, seed):
    """The two sets of columns are exchangeable, so neither method is better."""
    table, found = load(), []
    for number, rows, _ in samples(table, n_samples, n_draws, seed):
        X, y = table.X[rows], table.y[rows]
        pair = [cross_val_interval(model, X[:, each], y, scoring=scoring) for each in columns]
        found.append(p_values(number, *pair))
    return found


def draw_two_samples(load, n_samples, scoring, model, n_draws, seed):
    table, found = load(), []
    for number, rows, rest in samples(table, n_samples, n_draws, seed):
        pair = [
            cross_val_interval(model, table.X[each], table.y[each], scoring=scoring)
            for each in (rows, rest[:n_samples])
        ]
        found.append(p_values(number, *pair, paired=False))
    return found


def draw_later_rows(load, n_samples, scoring, loss, model, n_draws, seed):
    """A cross-validation against a test of its own refit on as many new rows."""
    table, found = load(), []
    for number, rows, rest in samples(table, n_samples, n_draws, seed):
        X, y, later = table.X[rows], table.y[rows], rest[:n_samples]
        predictions = clone(model).fit(X, y).predict(table.X[later])
        pair = (
            cross_val_interval(model, X, y, scoring=scoring),
            holdout_risk(table.y[later], predictions, loss=loss),
        )
        found.append(p_values(number, *pair, paired=False))
    return found


def draw_subgroups(load, n_samples, scoring, model, n_draws, seed):
    """A third of the rows against the rest, by a label that means nothing."""
    table, found = load(), []
    for number, rows, _ in samples(table, n_samples, n_draws, seed):
        result = cross_val_interval(model, table.X[rows], table.y[rows], scoring=scoring)
        found.append(p_values(number, *result.by(rows % 3 == 0).values(), paired=False))
    return found


def draw_two_holdouts(load, sizes, loss, model, n_draws, seed):
    table, found = load(), []
    predictions = clone(model).fit(table.X[:1000], table.y[:1000]).predict(table.X)
    for number, rows, rest in samples(table, sizes[0], n_draws, seed):
        pair = [
            holdout_risk(table.y[each], predictions[each], loss=loss)
            for each in (rows, rest[: sizes[1]])
        ]
        found.append(p_values(number, *pair, paired=False))
    return found


def whole(*models):
    return [(model, ALL) for model in models]


def path(start, stop, count):
    return whole(*map(Ridge, np.logspace(start, stop, count)))


CLASSIFIERS = [
    *whole(RidgeClassifier(), GaussianNB(), DecisionTreeClassifier(max_depth=3, random_state=0)),
    (RidgeClassifier(), slice(3)),
]
RANKINGS = {
    "ridge path, 100×20": (linear(20), 100, MSE, path(-1, 2.5, 10)),
    "ridge path, diamonds 300": (tables.diamonds, 300, MSE, path(-2, 2, 6)),
    "OLS on the first 1 to 8 features, 200 rows": (
        linear(10),
        200,
        MSE,
        [(OLS, slice(count)) for count in range(1, 9)],
    ),
    "OLS, neighbours and a tree, Friedman 300": (
        partial(tables.friedman, 1, 20_300),
        300,
        MSE,
        whole(OLS, KNeighborsRegressor(10), DecisionTreeRegressor(max_depth=5, random_state=0)),
    ),
    "four classifiers, 300×10, error rate": (logistic(10), 300, "accuracy", CLASSIFIERS),
    "four classifiers, 300×10, AUC": (logistic(10), 300, "roc_auc", CLASSIFIERS),
}
SEARCHES = {
    "search: ridge, 100×20": (150, linear(20), 100, MSE, Ridge(), {"alpha": [0.1, 3, 10, 30, 300]}),
    "search: trees, nassCDS injuries 500": (
        150,
        injuries,
        500,
        "accuracy",
        TREE,
        {"max_depth": [1, 3, 6, None]},
    ),
    "search: ridge, 200×20, median error": (
        150,
        linear(20),
        200,
        "neg_median_absolute_error",
        Ridge(),
        {"alpha": [1, 30, 300]},
    ),
}
HALF, TWINS = ([0, 1], [2, 3]), ([0, 1, 2, 3, 4, 5], [0, 1, 2, 3, 6, 7])
CLASSIFIER = RidgeClassifier()
EQUALS = {
    "paired: OLS, other features, 200": (400, draw_paired, linear(10), 200, MSE, OLS, HALF),
    "paired: OLS, other useless features, 200": (
        400,
        draw_paired,
        linear(10),
        200,
        MSE,
        OLS,
        TWINS,
    ),
    "paired: error rate, 300": (400, draw_paired, logistic(10), 300, "accuracy", CLASSIFIER, HALF),
    "paired: AUC, 300": (400, draw_paired, logistic(10), 300, "roc_auc", CLASSIFIER, HALF),
    "unpaired: OLS, two samples of 200": (400, draw_two_samples, linear(10), 200, MSE, OLS),
    "unpaired: AUC, two samples of 300": (
        400,
        draw_two_samples,
        logistic(10),
        300,
        "roc_auc",
        CLASSIFIER,
    ),
    "unpaired: OLS, two subgroups of 300 rows": (400, draw_subgroups, linear(10), 300, MSE, OLS),
    "unpaired: OLS, cross-validation and a later holdout, 200": (
        1000,
        draw_later_rows,
        linear(10),
        200,
        MSE,
        "squared_error",
        OLS,
    ),
    "unpaired: error rate, holdouts of 100 and 1,000": (
        2000,
        draw_two_holdouts,
        logistic(10),
        (100, 1000),
        "zero_one",
        CLASSIFIER,
    ),
    "unpaired: squared error, holdouts of 200 and 1,000": (
        2000,
        draw_two_holdouts,
        linear(10),
        (200, 1000),
        "squared_error",
        OLS,
    ),
}
JOBS = [
    *(Job("rankings", name, partial(draw_ranking, *case), 150) for name, case in RANKINGS.items()),
    *(
        Job("rankings", name, partial(draw_search, *case), n)
        for name, (n, *case) in SEARCHES.items()
    ),
    *(Job("p_values", name, partial(*case), n) for name, (n, *case) in EQUALS.items()),
]


def rankings(data):
    def both(draws, column):
        return " / ".join(cell(draws[column + suffix].mean()) for suffix in ("", "_auto"))

    rows = [
        [
            name,
            len(draws),
            *(both(draws, column) for column in ("best_is_tied", "regret_holds", "covered")),
            f"{draws['tied'].median():.0f} / {draws['tied_auto'].median():.0f} "
            f"of {draws['n_models'][0]}",
        ]
        for name, draws in data["rankings"].items()
    ]
    header = ["Models", "Draws", "Best is tied", "Regret holds", "`selected` covers", "Median tied"]
    return markdown(header, rows)


def false_findings(data):
    def share(p_values):
        found = 100 * (p_values < 0.05).mean()
        return f"{found:.1f}" if found <= 6 else f"**{found:.1f}**"

    rows = [
        [name, len(draws), share(draws["p_value"]), share(draws["p_value_auto"])]
        for name, draws in data["p_values"].items()
    ]
    return markdown(["Comparison", "Draws", "× 1.5", "`auto`"], rows)


TABLES = {rankings: {"rankings"}, false_findings: {"p_values"}}
