"""The parts of the benchmark that are coverage studies of one model."""

from functools import partial

from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold

from .baselines import FoldSpread
from .jobs import Job
from .scenarios import REAL, STANDARD, WELL_BEHAVED, Scenario, logistic

SPREADS = [FoldSpread("z"), FoldSpread("t")]
SCHEMES = {
    "5-fold": 5,
    "10-fold": 10,
    "10-fold × 10": RepeatedKFold(n_splits=10, n_repeats=10, random_state=0),
    "leave-one-out": LeaveOneOut(),
}
FOR_SCHEMES = {
    **{
        name: STANDARD[name]
        for name in ("OLS 100×5", "OLS 100×20", "OLS 100×50", "diamonds 300, ridge, MSE")
    },
    "ridge classifier 200×10": Scenario(RidgeClassifier(), logistic(10), 200),
}
FOR_STRATA = (
    "logistic 100×20, 0-1",
    "logistic 300×5, 3% positives",
    "nassCDS 500, logistic, log loss",
)


def draw(scenario, widenings, settings, n_draws, seed):
    return scenario.study(widenings, n_draws, seed, **settings).draws


def jobs(part, scenarios, widenings, suffix="", **settings):
    return [
        Job(part, name + suffix, partial(draw, scenario, widenings, settings), scenario.n_draws)
        for name, scenario in scenarios.items()
    ]


JOBS = [
    *jobs("standard", STANDARD, [1.5, 1.25, "measured", *SPREADS]),
    *jobs("real", REAL, [1.5, "measured"]),
    *jobs("calm", WELL_BEHAVED, ["auto"]),
    *(
        job
        for name, cv in SCHEMES.items()
        for job in jobs("schemes", FOR_SCHEMES, [1.5], f" | {name}", cv=cv)
    ),
    *jobs("unstratified", {name: STANDARD[name] for name in FOR_STRATA}, SPREADS, cv=KFold(10)),
]
