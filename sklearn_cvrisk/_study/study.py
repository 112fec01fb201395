"""Run a coverage study."""

from collections import Counter
from dataclasses import replace
from typing import Any

from sklearn.utils.parallel import delayed

from .._core.alignment import check_aligned
from .._core.checks import check_budget, check_count
from .._core.columns import as_array
from .._core.diagnostic import Diagnostic, announce
from .._core.workers import Workers
from .._cross_validation import draw_seed
from .._diagnostics.from_setup import check_inner_splits, frozen_parts
from .._engine.data import Data, with_rows
from .._engine.models import check_model
from .._engine.routing import Metadata
from .._estimator import CVRiskEstimator, read_wrapper
from ..widenings._table import get_widening
from .draws import Population, run_draw
from .result import CoverageStudy
from .statistics import as_columns, summarise

_MAX_DRAWS = 100_000
_MAX_STUDY_FITS = 1_000_000


def coverage_study(
    model: Any,
    X: Any,
    y: Any,
    *,
    n_samples: int,
    n_draws: int = 200,
    widenings: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    time: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    random_state: Any = 0,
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
    widenings = _read_widenings(model.widening if widenings is None else widenings)
    check_aligned(X=X, y=y, groups=groups, time=time, sample_weight=sample_weight)
    request = read_wrapper(
        model, X, y, Metadata(groups=groups, sample_weight=sample_weight), time=time
    )
    risk, *others = request.metrics
    request = replace(request, metrics=[risk, *(each for each in others if each.name != risk.name)])
    targets, settings = request.targets, request.settings
    data = Data.prepare(model.estimator, with_rows(X, len(targets)), y, {})
    weights = None if sample_weight is None else as_array(sample_weight, "sample_weight")
    population = Population(data.X, data.y, {}, data.is_pairwise, targets, weights)
    units = targets.groups if targets.time is None else targets.time
    notes = _check_size(n_samples, len(targets) if units is None else int(units.max()) + 1)
    notes += frozen_parts(model.estimator)

    arguments = model, request, population, n_samples, widenings
    outputs = _run_draws(arguments, draw_seed(random_state), n_draws, Workers(n_jobs, verbose))
    failures = [output for output in outputs if isinstance(output, ValueError)]
    if n_draws - len(failures) < 2:
        raise failures[0]
    notes += _describe_failures(failures, n_draws)
    draws = as_columns([row for output in outputs if isinstance(output, list) for row in output])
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
        _measures={
            each.name: each.measure if each.top is None else each.measure.subtracted_from(each.top)
            for each in request.metrics
        },
    )


def _run_draws(arguments: tuple[Any, ...], seed: int, n_draws: int, workers: Workers) -> list[Any]:
    """Run draws here until one works, to show bad parameters and the cost; then the rest."""
    outputs = [run_draw(*arguments, seed=(seed, 0))]
    while isinstance(latest := outputs[-1], ValueError):
        if len(outputs) == min(n_draws, 5):
            raise latest
        outputs.append(run_draw(*arguments, seed=(seed, len(outputs))))
    fits = {row["widening"]: row["n_fits"] for row in latest}
    check_budget(n_draws * sum(fits.values()), _MAX_STUDY_FITS)
    tasks = (
        delayed(run_draw)(*arguments, seed=(seed, draw)) for draw in range(len(outputs), n_draws)
    )
    return outputs + workers.run(tasks, n_draws, "draw", done=len(outputs))


def _describe_failures(failures: list[ValueError], n_draws: int) -> list[Diagnostic]:
    if not failures:
        return []
    said = " ".join([str(failures[0]), *getattr(failures[0], "__notes__", [])])
    return [
        Diagnostic(
            code="failed_draws",
            cause=f"{len(failures)} of {n_draws} draws gave no interval and are not counted. "
            f"The first said: {said}",
            remedy="Raise n_samples, or read the coverage as that of the samples that fit.",
            numbers={"n_failed": len(failures)},
        )
    ]


def _read_widenings(specs: Any) -> list[Any]:
    widenings = [
        get_widening(spec) for spec in (specs if isinstance(specs, list | tuple) else [specs])
    ]
    counts = Counter(widening.name for widening in widenings)
    if not widenings or max(counts.values()) > 1:
        raise ValueError(
            f"widenings needs one or more, with different names; got {list(counts.elements())}."
        )
    return widenings


def _check_size(n_samples: int, available: int) -> list[Diagnostic]:
    if available < 2 * n_samples:
        raise ValueError(
            f"n_samples={n_samples:,} is too large for a table of {available:,} rows or groups. "
            "The truth comes from those left over, so the table must be at least twice as large."
        )
    if available >= 10 * n_samples:
        return []
    return [
        Diagnostic(
            code="small_table",
            cause=f"The table is only {available / n_samples:.1f} times the sample, so the truth "
            "is itself noisy and the coverage is understated.",
            remedy="Use a smaller n_samples or a larger table.",
            numbers={"ratio": available / n_samples},
        )
    ]
