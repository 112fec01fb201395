"""One draw of a coverage study: a small sample, its intervals, and the truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from .._core.held_out import HeldOut
from .._core.sample import LossSample
from .._core.splits import Layout
from .._core.targets import Targets
from .._core.types import Array, Ints
from .._cross_validation import cross_validate_risk
from .._engine.data import Data, take
from .._engine.responses import respond
from .._inference.scoring import responses_of
from .._result import RiskResult
from ..losses._base import row_values
from ..losses._table import Metric


@dataclass(frozen=True, eq=False)
class Population(Data):
    """The large table. `weights` are as the user gave them."""

    targets: Targets
    weights: Array | None

    def draw(self, n_units: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """Return the rows of a sample of rows or groups, and all the other rows."""
        groups = self.targets.groups
        if groups is None:
            rows = rng.choice(len(self.targets), n_units, replace=False)
        else:
            chosen = rng.choice(int(groups.max()) + 1, n_units, replace=False)
            rows = np.flatnonzero(np.isin(groups, chosen))
        rest = np.ones(len(self.targets), dtype=bool)
        rest[rows] = False
        return rows, np.flatnonzero(rest)


def fit_sample(
    model: Any, population: Population, rows: Ints, widenings: Sequence[Any], seed: int
) -> tuple[list[RiskResult], Any]:
    """Return a result for each widening, and the refit."""
    groups, weights = population.targets.groups, population.weights
    model = clone(model).set_params(refit=True, n_jobs=None, verbose=0, random_state=seed)
    arguments = model._route(
        None if groups is None else groups[rows], None if weights is None else weights[rows], {}
    )
    X, y = population.features(rows, rows), take(population.y, rows)
    found = cross_validate_risk(model, X, y, widenings=widenings, **arguments)
    return found.results, found.model


def true_losses(
    refit: Any, metrics: Sequence[Metric], population: Population, rows: Ints, rest: Ints
) -> list[LossSample]:
    """Return the refit's losses on the rows that it has not seen, for each metric."""
    targets, X = population.targets, population.features(rest, rows)
    if targets.weights is not None and not targets.weights[rest].all():
        counted = np.flatnonzero(targets.weights[rest])
        rest, X = rest[counted], take(X, counted)
    outputs = {name: respond(refit, X, name, targets.classes) for name in responses_of(metrics)}
    layout = Layout(rows=rest, folds=None, shape=(1, 1, 1))
    template = LossSample(
        values=np.empty(0),
        weights=None if targets.weights is None else targets.weights[rest],
        groups=None
        if targets.groups is None
        else np.unique(targets.groups[rest], return_inverse=True)[1],
    )
    samples = []
    for metric in metrics:
        values = row_values(metric.loss, HeldOut(outputs[metric.loss.response], targets, layout))
        if not np.isfinite(values).all():
            raise ValueError(f"The refit's {metric.name} is not finite on the rest of the table.")
        samples.append(replace(template, values=values))
    return samples


def run_draw(
    model: Any,
    metrics: Sequence[Metric],
    population: Population,
    n_units: int,
    widenings: Sequence[Any],
    *,
    seed: tuple[int, int],
) -> list[dict[str, Any]] | ValueError:
    """Return one row of figures for each metric and widening, or the error that the fit gave."""
    rng = np.random.default_rng(seed)
    rows, rest = population.draw(n_units, rng)
    try:
        results, refit = fit_sample(model, population, rows, widenings, int(rng.integers(2**31)))
        truths = true_losses(refit, metrics, population, rows, rest)
    except ValueError as error:
        return error
    figures = []
    for position, (metric, truth) in enumerate(zip(metrics, truths, strict=True)):
        for result in results:
            found = result._estimate(metric.name if position else None)
            assert found.widening is not None
            figures.append(
                {
                    "draw": seed[1],
                    "metric": metric.name,
                    "widening": found.widened_interval.method,
                    "truth": 1 - truth.mean if metric.is_score else truth.mean,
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
