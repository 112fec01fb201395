"""AUC from a few sites that differ in their cases' share, their features and their signal."""

import warnings
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.special import expit, ndtr
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import LeaveOneGroupOut

from sklearn_cvrisk import CVRiskEstimator, CVRiskWarning, compare

from ..pages import markdown
from .jobs import Job
from .report import cell, percent

# Each model sees three of the six features, which are alike, so the two are equally good.
FEATURES = slice(0, 3), slice(3, 6)


@dataclass(frozen=True)
class Sites:
    """In a site, the features are standard normal about `centres`, plus `signals` for a case."""

    centres: np.ndarray
    signals: np.ndarray
    cases: np.ndarray
    controls: np.ndarray

    @classmethod
    def draw(cls, n_sites, is_equal, rng):
        sizes = np.full(n_sites, 80) if is_equal else 20 + rng.lognormal(3.6, 1, n_sites) // 1
        cases = np.clip(
            rng.binomial(sizes.astype(int), expit(rng.normal(-0.7, 0.5, n_sites))), 2, sizes - 2
        )
        signals = rng.normal(0.6, 0.15, (n_sites, 1)) + rng.normal(0, 0.25, (n_sites, 6))
        centres = rng.normal(0, 0.4, (n_sites, 6))
        return cls(centres, signals, cases.astype(int), (sizes - cases).astype(int))

    def rows(self, rng):
        counts = np.column_stack([self.controls, self.cases]).ravel()
        site, y = np.divmod(np.repeat(np.arange(len(counts)), counts), 2)
        X = self.centres[site] + y[:, None] * self.signals[site] + rng.standard_normal((len(y), 6))
        return X, y, site

    def auc(self, coefficients, together):
        """Return a linear score's exact AUC, averaged over sets of `together` sites."""
        unit = coefficients / np.linalg.norm(coefficients)
        low = (self.centres[:, FEATURES[0]] @ unit).reshape(-1, 1, together)
        high = ((self.centres + self.signals)[:, FEATURES[0]] @ unit).reshape(-1, together, 1)
        pairs = self.cases.reshape(high.shape) * self.controls.reshape(low.shape)
        return np.average(ndtr((high - low) / np.sqrt(2)), axis=(1, 2), weights=pairs).mean()


@cache
def population(is_equal):
    return Sites.draw(10_000, is_equal, np.random.default_rng(10**6))


def draw(n_sites, is_equal, cv, n_draws, seed):
    rng, found = np.random.default_rng([seed, n_sites, is_equal]), []
    warnings.simplefilter("ignore", CVRiskWarning)
    for number in range(n_draws):
        X, y, site = Sites.draw(n_sites, is_equal, rng).rows(rng)
        a, b = (
            CVRiskEstimator(
                RidgeClassifier(), loss="one_minus_roc_auc", cv=cv, widening="auto"
            ).fit(X[:, columns], y, groups=site)
            for columns in FEATURES
        )
        # Rows are compared within a fold, so the truth is that of new folds like these.
        alone, in_twos = (population(is_equal).auc(a.estimator_.coef_.ravel(), k) for k in (1, 2))
        truth = alone + (in_twos - alone) * (n_sites / a.result_.context.n_folds - 1)
        row = {"draw": number, "plain": 1 - truth in a.risk_interval_}
        for name, widening in (("x1.5", 1.5), ("auto", None)):
            pair = [
                each.result_.reevaluate(widening=widening) if widening else each.result_
                for each in (a, b)
            ]
            row[name] = 1 - truth in pair[0].widened_interval
            row[f"{name} width"] = pair[0].widened_interval.width / a.risk_interval_.width
            row[f"{name} winner"] = compare(*pair).verdict != "undecided"
        found.append(row)
    return found


def sites(data):
    header = ["Sites", "Draws", "plain", "x1.5", "auto", "A winner: x1.5", "A winner: auto"]
    rows = [
        [
            name,
            len(draws),
            cell(draws["plain"].mean()),
            cell(draws["x1.5"].mean()),
            cell(draws["auto"].mean(), draws["auto width"].median()),
            *(percent(draws[f"{each} winner"].mean()) for each in ("x1.5", "auto")),
        ]
        for name, draws in data["sites"].items()
    ]
    return markdown(header, rows)


JOBS = [
    Job("sites", f"{n_sites}, {sizes}, {name}", partial(draw, n_sites, sizes == "equal", cv), 400)
    for n_sites in (10, 11, 12, 20)
    for sizes in ("equal", "unequal")
    # With ten sites, ten folds already leave one out.
    for name, cv in [("ten folds", 10), ("one left out", LeaveOneGroupOut())][: 1 + (n_sites > 10)]
]
TABLES = {sites: {"sites"}}
