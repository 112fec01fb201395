"""Classifiers: their measures, differences, calibration bins and gaps between subgroups."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, combinations, pairwise
from types import SimpleNamespace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from sklearn_cvrisk._estimation.gaps import Gaps
from sklearn_cvrisk._estimation.subgroups import predictions_of, score_subgroup
from sklearn_cvrisk._estimation.thresholds import RateInBin, estimate_points
from sklearn_cvrisk.losses import CostMatrix
from sklearn_cvrisk.losses._base import Undefined
from sklearn_cvrisk.plots._bands import _edges

from . import learners, stored, tables
from .figures import coverage_by, judged, overview
from .jobs import DRAWS, DRAWS_IF_COSTLY, Job

LASSO = partial(LogisticRegression, l1_ratio=1, solver="liblinear", random_state=0)
MULTINOMIAL = learners.of_estimator(LogisticRegression(tol=1e-3))
LEARNERS = {
    "logistic": learners.logistic,
    "multinomial": MULTINOMIAL,
    "shallow tree": partial(learners.tree, max_depth=3),
    "full tree": learners.tree,
    "balanced logistic": learners.balanced(learners.logistic),
    "balanced multinomial": learners.balanced(MULTINOMIAL),
    "balanced tree": learners.balanced(partial(learners.tree, max_depth=3)),
    "naive Bayes": learners.naive_bayes,
    "neighbours": learners.neighbours,
    "forest": learners.forest,
    "lasso": learners.of_estimator(LASSO(C=0.15)),
    "light lasso": learners.of_estimator(LASSO(C=0.5)),
}
TWO = ("logistic", "shallow tree")
THREE = (*TWO, "full tree")
BALANCED = ("balanced logistic", "balanced tree")
FOR_CLASSES = ("multinomial", "shallow tree", "naive Bayes")


@dataclass(frozen=True)
class Problem:
    """`size` counts rows, or groups. Those `set_aside` played no part in choosing a formula."""

    table: Callable
    size: int
    learners: tuple = THREE
    n_draws: int = DRAWS
    kind: str = "plain"
    set_aside: bool = False
    # Whether calibration bins and a gap are scored too.
    has_views: bool = False


def logistic(*args, **kwargs):
    return partial(tables.logistic, *args, **kwargs)


def injuries():
    return replace(tables.crashes(weighted=True), weights=None)


def late_flights():
    return tables.flights(late=True)


def high_wages():
    return tables.above_quantile(tables.wages(), 0.5)


def top_wages():
    return tables.above_quantile(tables.wages(), 0.9)


def wage_bands():
    return tables.above_quantile(tables.wages(), [0.7, 0.9])


def good_careers():
    return tables.above_quantile(tables.careers(), 0.5)


costly = partial(Problem, n_draws=DRAWS_IF_COSTLY)
PROBLEMS = {
    "100×5": Problem(logistic(5), 100, (*THREE, "neighbours")),
    "100×20": Problem(logistic(20), 100, (*TWO, "naive Bayes")),
    "100×10, no signal": Problem(logistic(10, signal=0), 100, TWO),
    "300×10, weak signal": Problem(logistic(10, signal=0.3), 300, TWO, has_views=True),
    "500×10": Problem(logistic(10), 500, has_views=True),
    "2,000×5": costly(logistic(5, n_rows=200_000), 2000, has_views=True),
    "300×5, 10% positives": Problem(logistic(5, offset=-3.3), 300, TWO),
    "curved 300×5": costly(tables.curved, 300, (*TWO, "neighbours", "forest")),
    "injuries 500": Problem(injuries, 500, TWO, has_views=True),
    "late flights 1,000": costly(late_flights, 1000, (*THREE, "forest"), has_views=True),
    "deaths 1,000": Problem(tables.crashes, 1000, TWO),
    # Bates, Hastie and Tibshirani's (2024) first example: the best possible error rate is 20%.
    "lasso 90×1,000": Problem(
        logistic(1000, signal=1.2, n_rows=10_000), 90, ("lasso", "light lasso"), kind="sparse"
    ),
    "four classes 300×10": Problem(
        partial(tables.many_classes, 4, 10), 300, FOR_CLASSES, kind="classes"
    ),
    "eight classes 500×10": costly(
        partial(tables.many_classes, 8, 10), 500, FOR_CLASSES, kind="classes"
    ),
    "700×10, 15% positives, class weights": Problem(
        logistic(10, signal=0.5, offset=-2), 700, BALANCED
    ),
    "late flights 500, class weights": Problem(late_flights, 500, BALANCED),
    "50 groups": Problem(tables.grouped_logistic, 50, kind="groups"),
    "lognormal weights 400×5": Problem(tables.weighted_logistic, 400, kind="weights"),
    "injuries 500, survey weights": Problem(
        partial(tables.crashes, weighted=True), 500, TWO, kind="weights"
    ),
}
SET_ASIDE = {
    "200×30, strong signal": Problem(logistic(30, signal=2), 200, (*THREE, "naive Bayes")),
    "high wages 200": Problem(high_wages, 200, (*THREE, "neighbours")),
    "1,000×10, 25% positives": Problem(
        logistic(10, signal=0.7, offset=-1.5), 1000, TWO, has_views=True
    ),
    "six classes 400×10": costly(
        partial(tables.many_classes, 6, 10), 400, FOR_CLASSES, kind="classes"
    ),
    "three bands of wages 400, class weights": costly(
        wage_bands, 400, ("balanced multinomial", "balanced tree"), kind="classes"
    ),
    "top tenth of wages 400, class weights": Problem(top_wages, 400, BALANCED),
    "careers of 100 people": Problem(good_careers, 100, kind="groups"),
    "lognormal weights 150×5": Problem(tables.weighted_logistic, 150, TWO, kind="weights"),
    # In the next three, many fits give nearly every row the same answer.
    "500×10, weak signal, 20% positives": Problem(logistic(10, signal=0.3, offset=-1.5), 500, TWO),
    "2,000×5, weak signal, 85% positives": costly(
        logistic(5, signal=0.4, offset=2, n_rows=200_000), 2000, TWO
    ),
    "top tenth of wages 500": Problem(top_wages, 500, TWO),
    "300×5, very strong signal": Problem(logistic(5, signal=8), 300, TWO),
}
PROBLEMS |= {name: replace(each, set_aside=True) for name, each in SET_ASIDE.items()}

OF_MANY_CLASSES = ["zero_one", "balanced_accuracy", "f1_macro", "matthews_corrcoef"]
OF_PROBABILITIES = ["brier", "log_loss", "roc_auc"]
OF_POSITIVES = ["recall", "specificity", "precision", "f1", "cost"]
OF_TWO_CLASSES = [*OF_MANY_CLASSES, *OF_POSITIVES, *OF_PROBABILITIES]
# A missed positive costs four times as much as a false alarm. No learner is told so.
COSTS = np.array([[0, 1], [4, 0]])
N_BINS = 5
# Subgroups are cut from the first feature at these values.
CUTS = [-0.7, 0.5]


def subgroup_of(table):
    return np.searchsorted(CUTS, table.X[:, 0])


def true_figures(refit, new, edges):
    """Return each measure's true value as a loss, or sums over the new rows that give it."""
    weights = np.ones(len(new.y)) if new.weights is None else new.weights
    chances = refit(new.X)
    n_classes = new.y.max() + 1
    # By subgroup, true class and predicted class.
    confusion = np.zeros((len(CUTS) + 1, n_classes, n_classes))
    np.add.at(confusion, (subgroup_of(new), new.y, chances.argmax(axis=1)), weights)
    if n_classes > 2:
        return {"confusion": confusion}
    bins = np.searchsorted(edges, chances[:, 1])
    count_in_bins = partial(np.bincount, bins, minlength=len(edges) + 1)
    return {
        "confusion": confusion,
        "brier": np.average((chances[:, 1] - new.y) ** 2, weights=weights),
        "log_loss": log_loss(new.y, chances, sample_weight=weights),
        "roc_auc": 1 - roc_auc_score(new.y, chances[:, 1], sample_weight=weights),
        "edges": edges,
        "rates": count_in_bins(weights * new.y) / count_in_bins(weights),
    }


def draw(problem, rng):
    sample, new = problem.table().split(problem.size, rng)
    arrays = stored.split(sample) | {"subgroups": subgroup_of(sample)}
    for name in problem.learners:
        arrays |= stored.cross_validate(name, LEARNERS[name], sample, arrays)
    replay = stored.Replay(arrays)
    for name in problem.learners:
        edges = _edges(replay.predictions(name).held_out("main", "predict_proba"), N_BINS)
        truths = true_figures(LEARNERS[name](sample), new, edges)
        arrays |= {f"{name}: true {key}": each for key, each in truths.items()}
    return arrays


def true_losses(confusion):
    """Return each measure as a loss, from a table of true by predicted classes."""
    shares = confusion / confusion.sum()
    hits, true, called = np.diag(shares), shares.sum(axis=1), shares.sum(axis=0)
    spreads = np.sqrt((1 - true @ true) * (1 - called @ called))
    has_one_answer = np.count_nonzero(called) < 2
    return {
        "zero_one": 1 - hits.sum(),
        "balanced_accuracy": 1 - np.mean(hits / true),
        "f1_macro": 1 - np.mean(2 * hits / (true + called)),
        "matthews_corrcoef": 1 if has_one_answer else 1 - (hits.sum() - true @ called) / spreads,
        "recall": 1 - hits[1] / true[1],
        "specificity": 1 - hits[0] / true[0],
        "precision": 1 - hits[1] / called[1],
        "f1": 1 - 2 * hits[1] / (true[1] + called[1]),
        "cost": np.sum(COSTS * shares[:2, :2]),
    }


def score(problem, arrays):
    """The first two learners get every measure, and the others the error rate alone."""
    measures = OF_MANY_CLASSES if problem.kind == "classes" else OF_TWO_CLASSES
    asked = {each: CostMatrix(COSTS) if each == "cost" else each for each in measures}
    replay, rows, scored = stored.Replay(arrays, asked), [], {}
    for place, name in enumerate(problem.learners):
        truths = true_losses(arrays[f"{name}: true confusion"].sum(axis=0))
        truths |= {each: replay.truth(name, each) for each in measures if each in OF_PROBABILITIES}
        for measure in measures if place < 2 else ["zero_one"]:
            # A model that calls no row positive has no precision, and the library gives none.
            with suppress(Undefined):
                scored[name, measure] = replay.losses(name, measure), truths[measure]
    for (name, measure), (losses, truth) in scored.items():
        if not np.isnan(truth):
            rows.append({"learner": name, "measure": measure} | stored.judge(losses, truth))

    for first, second in combinations(problem.learners, 2):
        (a, truth_a), (b, truth_b) = scored[first, "zero_one"], scored[second, "zero_one"]
        pair = {"learner": f"{first} less {second}", "measure": "difference in zero_one"}
        rows.append(pair | stored.judge(a.minus(b), truth_a - truth_b))

    if problem.has_views:
        for name in TWO:
            own = chain(bins(replay, name), gaps(replay, name, scored[name, "recall"][0]))
            rows += [{"learner": name} | row for row in own]
    return [{"set_aside": problem.set_aside} | row for row in rows]


def bins(replay, name):
    """Yield a row for each bin of the calibration curve."""
    predictions = replay.predictions(name)
    record = SimpleNamespace(whole=None, stored=lambda purpose: predictions)
    edges = [-np.inf, *replay.arrays[f"{name}: true edges"], np.inf]
    points = [RateInBin(*ends) for ends in pairwise(edges)]
    found = estimate_points(record, stored.DEFAULTS, points)
    for each, truth in zip(found, replay.arrays[f"{name}: true rates"], strict=True):
        if not np.isnan(truth):  # the refit may put no row in a bin
            yield {"measure": "calibration bin"} | judged(each.interval, each.plain_interval, truth)


def gaps(replay, name, recall):
    """Yield a row for the gap in recall between the last subgroup and all other rows."""
    is_last = replay.arrays["subgroups"] == len(CUTS)
    predictions, confusion = replay.predictions(name), replay.arrays[f"{name}: true confusion"]
    subgroups = [predictions_of(predictions, np.flatnonzero(rows)) for rows in (is_last, ~is_last)]
    found = Gaps(
        [score_subgroup(recall, each, stored.DEFAULTS) for each in subgroups], stored.DEFAULTS
    )
    truths = [
        1 - true_losses(each)["recall"] for each in (confusion[-1], confusion[:-1].sum(axis=0))
    ]
    gap, truth = found.difference(), np.ptp(truths)
    yield (
        {"measure": "gap in recall"}
        | judged(gap.interval, gap.plain_interval, truth)
        | {
            "error": abs(gap.value - truth),
            "span": gap.interval.width,
        }
    )


def labels(rows):
    return coverage_by(rows, ["set_aside", "scenario", "learner", "measure"])


def labels_overview(rows):
    return overview(labels(rows), ["set_aside", "measure"])


def gap_widths(rows):
    """The needed width is that of the estimate ± a constant which holds in just 95% of draws."""
    grouped = rows[rows["measure"] == "gap in recall"].groupby(["scenario", "learner"], sort=False)
    widths = grouped.agg(
        mean_width=("span", "mean"),
        needed_width=("error", lambda errors: 2 * errors.quantile(0.95)),
    )
    return widths.round(3).reset_index()


TABLES = [labels, labels_overview, gap_widths]
JOBS = [
    Job("labels", name, partial(draw, each), each.n_draws, partial(score, each))
    for name, each in PROBLEMS.items()
]
