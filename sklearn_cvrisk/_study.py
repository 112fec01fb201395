"""Coverage studies: how often the intervals of small samples from a large table hold."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import sklearn
from sklearn.utils.parallel import delayed

from ._cross_validation import chooses_rows, cross_validate_risk, draw_seed
from ._data.columns import as_array, check_aligned
from ._data.features import Features
from ._data.predictions import Predictions
from ._data.sample import LossSample
from ._data.splits import whole_layout
from ._data.targets import Targets
from ._diagnostics.before_fits import check_inner_splits, frozen_estimators
from ._diagnostics.related_rows import find_related, refuse_neighbours
from ._diagnostics.several_results import check_table_size, failed_draws
from ._engine.data import Data, Metadata, take, with_rows
from ._engine.models import check_model
from ._engine.responses import Responder
from ._estimation.estimates import Settings
from ._estimation.scoring import score
from ._estimator import CVRiskEstimator, read_wrapper, route_fit
from ._inputs.request import responses_for
from ._reading.accessors import estimate_of
from ._records.context import Context, announce
from ._records.estimate import Measure, stands_for_score
from ._results.coverage import CoverageStudy
from ._results.risk import RiskResult
from ._support.checks import check_budget, check_count
from ._support.strategies import as_written
from ._support.types import Array, Estimator, Ints, RandomState, Rows
from ._support.workers import Workers
from ._version import __version__
from .losses._metric import Metric
from .widenings._base import Widening
from .widenings._table import get_widening

_MAX_DRAWS = 100_000
_MAX_STUDY_FITS = 1_000_000
# A heuristic: if this many first draws all fail, the fault is in the call and not in a sample.
_FIRST_TRIES = 5

Columns = dict[str, Array]
# What one draw gives: a row for each metric and widening, or the error that its fit raised.
Outcome = list[dict[str, float | str]] | ValueError


def coverage_study(
    model: Estimator,
    X: Rows,
    y: Rows,
    *,
    n_samples: int,
    n_draws: int = 200,
    # A checker takes a list of numbers and names for a list of objects.
    widenings: float | str | Widening | Sequence[object] | None = None,
    groups: Rows | None = None,
    sample_weight: Rows | None = None,
    time: Rows | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    random_state: RandomState = 0,
) -> CoverageStudy:
    """Measure how often the intervals hold, on small samples from a large table.

    Each draw fits `model` on a random sample, and takes the refit's loss on all the
    other rows as the truth.

    Parameters
    ----------
    model : CVRiskEstimator or estimator
        Its loss, metrics, splits and level are used. A bare model gets the defaults.
    X, y : array-like
        The large table: at least twice `n_samples`, and better twenty times.
    n_samples : int
        The rows in each draw; with `groups`, the number of whole groups.
    n_draws : int, default=200
        At most 100,000, and at most a million fits in all.
    widenings : list, optional
        Widenings to score on the same draws; by default, the model's own.
    groups, sample_weight : array-like, optional
        As for `CVRiskEstimator.fit`. The weights apply to the truth too.
    time : array-like, optional
        As for `CVRiskEstimator.fit`. A draw is then `n_samples` consecutive stamps, and the
        truth is the loss on all later rows.
    n_jobs : int, default=None
        The number of draws run in parallel. It does not change the result.
    verbose : int, default=0
        1 shows a progress bar. It needs tqdm.
    random_state : int, RandomState or None, default=0
        Seeds the samples and their splits.

    Returns
    -------
    CoverageStudy
        The coverage of each metric and widening, and every draw.

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from sklearn.linear_model import Ridge
    >>> X, y = make_regression(5000, 5, noise=10, random_state=0)
    >>> both = [1.5, "measured"]
    >>> study = coverage_study(Ridge(), X, y, n_samples=100, n_draws=50, widenings=both)
    >>> study.table["widening"].tolist()
    ['x1.5', 'measured']
    """
    model = model if isinstance(model, CVRiskEstimator) else CVRiskEstimator(model)
    check_model(model.estimator)
    check_inner_splits(model.estimator)
    n_samples = check_count(n_samples, "n_samples", 2)
    n_draws = check_count(n_draws, "n_draws", 2, _MAX_DRAWS)
    compared = _read_widenings(model.widening if widenings is None else widenings)
    check_aligned(X=X, y=y, groups=groups, time=time, sample_weight=sample_weight)
    request = read_wrapper(
        model, X, y, Metadata(groups=groups, sample_weight=sample_weight), time=time
    )
    risk, *others = request.metrics
    metrics = [risk, *(each for each in others if each.name != risk.name)]
    targets, settings = request.targets, request.settings
    data = Data.prepare(model.estimator, with_rows(X, len(targets)), y, {})
    weights = None if sample_weight is None else as_array(sample_weight, "sample_weight")
    population = Population(data.X, data.y, {}, data.is_pairwise, targets, weights)
    units = targets.groups if targets.time is None else targets.time
    notes = check_table_size(n_samples, len(targets) if units is None else int(units.max()) + 1)
    notes += frozen_estimators(model.estimator)
    if chooses_rows(model.cv):  # a draw scatters the rows, which would hide their neighbours
        refuse_neighbours(find_related(Features(data.X), targets, seed=0), targets)

    run = partial(run_draw, model, metrics, settings, population, n_samples, compared)
    seed = draw_seed(random_state)
    outputs = _run_draws(run, seed, n_draws, Workers(n_jobs, verbose))
    failures = [output for output in outputs if isinstance(output, ValueError)]
    if n_draws - len(failures) < 2:
        raise failures[0]
    notes += failed_draws(failures, n_draws)
    draws = as_columns([row for output in outputs if isinstance(output, list) for row in output])
    draws, measures = as_printed_draws(
        draws, {each.name: each.reported_measure for each in metrics}
    )
    table = summarise(draws, settings.confidence_level)
    announce(notes)
    return CoverageStudy(
        coverage=float(table["coverage"][0]),
        coverage_error=float(table["coverage_error"][0]),
        table=table,
        draws=draws,
        n_samples=n_samples,
        n_draws=n_draws - len(failures),
        n_failed=len(failures),
        confidence_level=settings.confidence_level,
        diagnostics=tuple(notes),
        _measures=measures,
        _context=Context(
            model_as_written=as_written(model.estimator),
            splits_in_words=f"Each sample was split with cv={as_written(model.cv)}, and the "
            f"study's seed was {seed}.",
            versions={"sklearn_cvrisk": __version__, "scikit-learn": sklearn.__version__},
        ),
    )


def _run_draws(
    run: Callable[..., Outcome], seed: int, n_draws: int, workers: Workers
) -> list[Outcome]:
    """Run draws here until one works, to show bad parameters and the cost; then the rest."""
    latest = run(seed=(seed, 0))
    outputs = [latest]
    while isinstance(latest, ValueError):
        if len(outputs) == min(n_draws, _FIRST_TRIES):
            raise latest
        latest = run(seed=(seed, len(outputs)))
        outputs.append(latest)
    fits = {row["widening"]: int(row["n_fits"]) for row in latest}
    check_budget(n_draws * sum(fits.values()), _MAX_STUDY_FITS)
    tasks = (delayed(run)(seed=(seed, draw)) for draw in range(len(outputs), n_draws))
    return outputs + workers.run(tasks, n_draws, "draw", done=len(outputs))


def _read_widenings(specs: object) -> list[Widening]:
    widenings = [
        get_widening(spec) for spec in (specs if isinstance(specs, list | tuple) else [specs])
    ]
    counts = Counter(widening.name for widening in widenings)
    if not widenings or max(counts.values()) > 1:
        raise ValueError(
            f"widenings needs one or more, with different names; got {list(counts.elements())}."
        )
    return widenings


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
            is_drawn = (stop - n_units <= time) & (time < stop)
            return np.flatnonzero(is_drawn), np.flatnonzero(time >= stop)
        if groups is None:
            rows = rng.choice(len(self.targets), n_units, replace=False)
        else:
            chosen = rng.choice(int(groups.max()) + 1, n_units, replace=False)
            rows = np.flatnonzero(np.isin(groups, chosen))
        rest = np.ones(len(self.targets), dtype=bool)
        rest[rows] = False
        return rows, np.flatnonzero(rest)


def fit_sample(
    model: CVRiskEstimator,
    population: Population,
    rows: Ints,
    widenings: Sequence[Widening],
    seed: int,
) -> tuple[list[RiskResult], Estimator]:
    """Return a result for each widening, and the refit."""
    targets, weights = population.targets, population.weights
    time = None if targets.time is None else targets.time[rows]
    metadata = route_fit(
        model,
        None if targets.groups is None else targets.groups[rows],
        None if weights is None else weights[rows],
        {},
        time,
    )
    X, y = population.features(rows, rows), take(population.y, rows)
    # All draws have the table's classes, or a draw that lacks one would be on another scale.
    classes = None if targets.is_inferred else targets.classes
    request = read_wrapper(model, X, y, metadata, classes, time)
    request = replace(
        request, refit=True, store_predictions=False, workers=Workers(), random_state=seed
    )
    found = cross_validate_risk(request, widenings)
    assert found.model is not None
    return found.results, found.model


def true_losses(
    refit: Estimator,
    metrics: list[Metric],
    settings: Settings,
    population: Population,
    rows: Ints,
    rest: Ints,
) -> list[LossSample]:
    """Return the refit's losses on the rows that it has not seen, for each metric."""
    targets = population.targets
    if targets.weights is not None:
        rest = rest[targets.weights[rest] > 0]
    responder = Responder(responses_for(metrics), targets.classes, targets.positive)
    predictions = Predictions(
        targets=targets,
        layouts={"main": whole_layout(rest)},
        responses={"main": responder(refit, lambda: population.features(rest, rows))},
    )
    return [score(metric, predictions, settings).sample for metric in metrics]


def run_draw(
    model: CVRiskEstimator,
    metrics: list[Metric],
    settings: Settings,
    population: Population,
    n_units: int,
    widenings: Sequence[Widening],
    *,
    seed: tuple[int, int],
) -> Outcome:
    """Return one row of figures for each metric and widening, or the error that the fit gave."""
    rng = np.random.default_rng(seed)
    rows, rest = population.draw(n_units, rng)
    try:
        results, refit = fit_sample(model, population, rows, widenings, int(rng.integers(2**31)))
        truths = true_losses(refit, metrics, settings, population, rows, rest)
    except ValueError as error:
        return error
    figures: list[dict[str, float | str]] = []
    for metric, truth in zip(metrics, truths, strict=True):
        for widening, result in zip(widenings, results, strict=True):
            found = estimate_of(result, metric.name)
            assert found.widening is not None
            figures.append(
                {
                    "draw": seed[1],
                    "metric": metric.name,
                    "widening": widening.name,
                    "truth": metric.reported(truth.mean),
                    "estimate": found.value,
                    "plain_low": found.plain_interval.low,
                    "plain_high": found.plain_interval.high,
                    "low": found.interval.low,
                    "high": found.interval.high,
                    "raw_low": found.widening.raw_interval.low,
                    "raw_high": found.widening.raw_interval.high,
                    # The variance of a mean over the rest, rescaled to the size of a draw.
                    "fixed_model_variance": truth.standard_error**2 * truth.n_units / n_units,
                    "warned": bool(result.diagnostics),
                    "n_fits": result.n_fits,
                }
            )
    return figures


def as_columns(rows: Sequence[Mapping[str, object]]) -> Columns:
    """Return rows as a dict of columns."""
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def as_printed_draws(
    draws: Columns, measures: dict[str, Measure]
) -> tuple[Columns, dict[str, Measure]]:
    """Put the measure that a result prints in the place of its loss, which comes first."""
    loss = str(draws["metric"][0])
    own, is_loss = measures[loss], draws["metric"] == loss
    risks = own.of(draws["estimate"][is_loss])
    for name, other in measures.items():
        is_other = draws["metric"] == name
        figures = other.of(draws["estimate"][is_other])
        if own.correct and other.correct == own.correct and other.key != own.key:
            figures = 1 - figures  # an error rate and an accuracy
        elif other.key != own.key:
            continue
        if name != loss and np.allclose(figures, risks, atol=0):
            order = np.concatenate([np.flatnonzero(is_other), np.flatnonzero(~is_other & ~is_loss)])
            order = order[np.argsort(draws["draw"][order], kind="stable")]
            return {key: column[order] for key, column in draws.items()}, measures
    if not stands_for_score(own) or own.key in measures:
        return draws, measures

    sources = {"truth": "truth", "estimate": "estimate"}
    for kind in ("", "plain_", "raw_"):  # a score's ends change places
        sources |= {f"{kind}low": f"{kind}high", f"{kind}high": f"{kind}low"}
    turned = {
        key: np.where(is_loss, own.of(draws[old]), draws[key]) for key, old in sources.items()
    }
    turned["metric"] = np.where(is_loss, own.key, draws["metric"])
    return draws | turned, measures | {own.key: own.subtracted_from(own.offset)}


def summarise(draws: Columns, confidence_level: float) -> Columns:
    """Return one row for each metric and widening."""
    rows = []
    for metric, widening in dict.fromkeys(zip(draws["metric"], draws["widening"], strict=True)):
        chosen = (draws["metric"] == metric) & (draws["widening"] == widening)
        figures = _figures(
            {name: column[chosen] for name, column in draws.items()}, confidence_level
        )
        rows.append({"metric": metric, "widening": widening} | figures)
    return as_columns(rows)


def _figures(draws: Columns, confidence_level: float) -> dict[str, float]:
    truth, estimate = draws["truth"], draws["estimate"]
    covered, widths = {}, {}
    for kind in ("", "plain_", "raw_"):
        low, high = draws[f"{kind}low"], draws[f"{kind}high"]
        covered[kind], widths[kind] = (low <= truth) & (truth <= high), high - low
    coverage, plain_width = float(covered[""].mean()), np.median(widths["plain_"])
    arms = np.where(truth < estimate, draws["plain_low"], draws["plain_high"]) - estimate
    fixed, across = draws["fixed_model_variance"].mean(), truth.var(ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        # The factor at which the plain interval's arm on the truth's side would just reach it.
        needed = np.where(truth == estimate, 0, np.abs((truth - estimate) / arms))
        return {
            "coverage": coverage,
            "coverage_error": math.sqrt(coverage * (1 - coverage) / len(truth)),
            "truth_below": (truth < draws["low"]).mean(),
            "truth_above": (truth > draws["high"]).mean(),
            "width": np.median(widths[""]),
            "relative_width": np.median(widths[""]) / plain_width,
            "plain_coverage": covered["plain_"].mean(),
            "raw_coverage": covered["raw_"].mean(),
            "raw_relative_width": np.median(widths["raw_"]) / plain_width,
            "warned": draws["warned"].mean(),
            "covered_or_warned": (covered[""] | draws["warned"]).mean(),
            "sufficient_factor": np.quantile(needed, confidence_level, method="higher"),
            "bias": (estimate - truth).mean(),
            "fixed_model_variance": fixed,
            "across_models_variance": across,
            "remaining_variance": estimate.var(ddof=1) - fixed - across,
            "n_fits": draws["n_fits"].mean(),
        }
