"""One draw of a coverage study: a small sample, its intervals, and the truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.predictions import Predictions
from .._core.sample import LossSample
from .._core.splits import whole_layout
from .._core.targets import Targets
from .._core.types import Array, Ints
from .._core.workers import Workers
from .._cross_validation import cross_validate_risk
from .._engine.data import Data, take
from .._engine.responses import Responder
from .._estimator import options_of, read_wrapper, route_fit
from .._inference.scoring import score
from .._reading import estimate_of
from .._request import Request
from .._result import RiskResult
from ..widenings._base import Widening


@dataclass(frozen=True, eq=False)
class Population(Data):
    """The large table. `weights` are as the user gave them."""

    targets: Targets
    weights: Array | None

    def draw(self, n_units: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """Return the rows of a sample of rows or groups, and all the other rows."""
        groups, time = self.targets.groups, self.targets.time
        if time is not None:  # a stretch of stamps, and at least as many after it
            stop = rng.integers(n_units, int(time.max()) + 2 - n_units)
            return np.flatnonzero((stop - n_units <= time) & (time < stop)), np.flatnonzero(
                time >= stop
            )
        if groups is None:
            rows = rng.choice(len(self.targets), n_units, replace=False)
        else:
            chosen = rng.choice(int(groups.max()) + 1, n_units, replace=False)
            rows = np.flatnonzero(np.isin(groups, chosen))
        rest = np.ones(len(self.targets), dtype=bool)
        rest[rows] = False
        return rows, np.flatnonzero(rest)


def fit_sample(
    model: Any, population: Population, rows: Ints, widenings: Sequence[Widening], seed: int
) -> tuple[list[RiskResult], Any]:
    """Return a result for each widening, and the refit."""
    targets, weights = population.targets, population.weights
    metadata = route_fit(
        model,
        None if targets.groups is None else targets.groups[rows],
        None if weights is None else weights[rows],
        {},
    )
    X, y = population.features(rows, rows), take(population.y, rows)
    # All draws have the table's classes, or a draw that lacks one would be on another scale.
    classes = None if targets.is_inferred else targets.classes
    time = None if targets.time is None else targets.time[rows]
    request = read_wrapper(model, X, y, metadata, classes, time)
    options = replace(
        options_of(model), refit=True, store_predictions=False, workers=Workers(), random_state=seed
    )
    found = cross_validate_risk(
        model.estimator, X, y, request, metadata, options, widenings=widenings
    )
    return found.results, found.model


def true_losses(
    refit: Any, request: Request, population: Population, rows: Ints, rest: Ints
) -> list[LossSample]:
    """Return the refit's losses on the rows that it has not seen, for each metric."""
    targets = population.targets
    if targets.weights is not None:
        rest = rest[targets.weights[rest] > 0]
    responder = Responder(request.responses, targets.classes, targets.positive)
    predictions = Predictions(
        targets=targets,
        layouts={"main": whole_layout(rest)},
        responses={"main": responder(refit, lambda: population.features(rest, rows))},
    )
    return [score(metric, predictions, request.settings).sample() for metric in request.metrics]


def run_draw(
    model: Any,
    request: Request,
    population: Population,
    n_units: int,
    widenings: Sequence[Widening],
    *,
    seed: tuple[int, int],
) -> list[dict[str, Any]] | ValueError:
    """Return one row of figures for each metric and widening, or the error that the fit gave."""
    rng = np.random.default_rng(seed)
    rows, rest = population.draw(n_units, rng)
    try:
        results, refit = fit_sample(model, population, rows, widenings, int(rng.integers(2**31)))
        truths = true_losses(refit, request, population, rows, rest)
    except ValueError as error:
        return error
    figures = []
    for position, (metric, truth) in enumerate(zip(request.metrics, truths, strict=True)):
        for widening, result in zip(widenings, results, strict=True):
            found = estimate_of(result, metric.name if position else None)
            assert found.widening is not None
            figures.append(
                {
                    "draw": seed[1],
                    "metric": metric.name,
                    "widening": widening.name,
                    "truth": metric.reported(truth.mean),
                    "estimate": found.value,
                    "plain_low": found.interval.low,
                    "plain_high": found.interval.high,
                    "low": found.widened_interval.low,
                    "high": found.widened_interval.high,
                    "raw_low": found.widening.raw_interval.low,
                    "raw_high": found.widening.raw_interval.high,
                    "fixed_model_variance": truth.standard_error**2 * truth.n_units / n_units,
                    "warned": bool(result.diagnostics),
                    "n_fits": result.n_fits,
                }
            )
    return figures
