"""Rows that are not independent: groups that the user did not declare, and a series that drifts."""

import warnings
from functools import partial

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import TimeSeriesSplit

from sklearn_cvrisk import CVRiskEstimator, CVRiskWarning

from ..pages import markdown
from . import tables
from .jobs import Job
from .report import cell, percent

FOUR_WEEKS = 4 * 7 * 48
IN_ORDER = {"cv": TimeSeriesSplit()}


def some_groups(n_groups, table, rng):
    chosen = np.isin(table.groups, rng.choice(np.unique(table.groups), n_groups, replace=False))
    rows = np.flatnonzero(chosen)
    return rows[np.argsort(table.groups[rows], kind="stable")], np.flatnonzero(~chosen)


def eight_weeks(table, rng):
    """The truth is the error in the next four weeks."""
    end = rng.integers(2 * FOUR_WEEKS, len(table.y) - FOUR_WEEKS)
    return np.arange(end - 2 * FOUR_WEEKS, end), np.arange(end, end + FOUR_WEEKS)


def draw(load, sample, settings, n_draws, seed):
    table, rng, found = load(), np.random.default_rng(seed), []
    warnings.simplefilter("ignore", CVRiskWarning)
    for number in range(n_draws):
        rows, rest = sample(table, rng)
        model = CVRiskEstimator(Ridge(), **settings).fit(table.X[rows], table.y[rows])
        truth = np.mean((table.y[rest] - model.predict(table.X[rest])) ** 2)
        covered, warned = truth in model.widened_interval_, bool(model.result_.diagnostics)
        found.append(
            {
                "draw": number,
                "plain": truth in model.risk_interval_,
                "covered": covered,
                "warned": warned,
            }
        )
    return found


CASES = {
    "nlswork, 100 people, groups not given": (tables.careers, partial(some_groups, 100), {}),
    "InstEval, 30 lecturers, groups not given": (tables.lectures, partial(some_groups, 30), {}),
    "electricity, defaults": (tables.electricity, eight_weeks, {}),
    "electricity, TimeSeriesSplit": (tables.electricity, eight_weeks, IN_ORDER),
}
JOBS = [Job("dependence", name, partial(draw, *case), 400) for name, case in CASES.items()]


def dependence(data):
    lines = [
        [
            name,
            len(d),
            cell(d["plain"].mean()),
            cell(d["covered"].mean()),
            percent(d["warned"].mean()),
        ]
        for name, d in data["dependence"].items()
    ]
    return markdown(["Scenario", "Draws", "plain", "default", "Warns"], lines)


TABLES = {dependence: {"dependence"}}
