"""The coverage study and its result."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from sklearn.base import is_classifier
from sklearn.utils.parallel import delayed

from .._core.checks import check_budget, check_count
from .._core.columns import as_array
from .._core.diagnostic import Diagnostic, announce
from .._core.targets import read_targets
from .._core.types import Array
from .._cross_validation import draw_seed
from .._engine.data import Data, with_rows
from .._engine.loop import run_tasks
from .._engine.models import check_model
from .._estimator import CVRiskEstimator
from .._report import study_report
from .._report.base import Reportable
from .._report.document import Document
from .._request import read_metrics, read_settings
from ..widenings._table import get_widening
from .draws import Population, run_draw
from .statistics import as_columns, summarise

_MAX_DRAWS = 100_000
_MAX_STUDY_FITS = 1_000_000


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CoverageStudy(Reportable):
    """How often the intervals held the truth.

    Attributes
    ----------
    coverage, coverage_error : float
        For the loss and the first widening: the share of draws whose widened interval
        held the truth, and the Monte Carlo standard error of that share.
    table : dict of str to ndarray
        One row for each metric and widening, ready for a DataFrame. Beside `coverage`
        and `coverage_error`: `truth_below` and `truth_above`, the misses on each side;
        the median `width`, and `relative_width`, over the plain interval's;
        `plain_coverage`; `raw_coverage` and `raw_relative_width`, of the method's own
        interval; `warned` and `covered_or_warned`; `sufficient_factor`, the least fixed
        factor that would have reached the level; `bias`; `n_fits`; and the variance of
        the estimate in three parts: `fixed_model_variance` (of the loss under one
        model), `across_models_variance` (of the true risk) and `remaining_variance`.
    draws : dict of str to ndarray
        The truth, the estimate and the intervals of each draw, metric and widening.
    n_samples : int
        The rows, or groups, in each draw.
    n_draws : int
        The draws that are counted.
    n_failed : int
        The draws whose fit was refused, for instance for lack of a class.
    confidence_level : float
        The nominal level.
    diagnostics : tuple of Diagnostic
        Reasons to doubt the study itself.
    """

    coverage: float
    coverage_error: float
    table: dict[str, Array]
    draws: dict[str, Array]
    n_samples: int
    n_draws: int
    n_failed: int
    confidence_level: float
    diagnostics: tuple[Diagnostic, ...]

    def _document(self) -> Document:
        return study_report.describe(self)

    def __repr__(self) -> str:
        return (
            f"CoverageStudy(coverage={self.coverage:.3f} ± {self.coverage_error:.3f}, "
            f"n_samples={self.n_samples}, n_draws={self.n_draws})"
        )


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
    n_jobs : int, default=None
        The number of draws run in parallel. It does not change the result.
    verbose : int, default=0
        1 shows a progress bar. It needs tqdm.
    random_state : int, RandomState or None, default=0
        Seeds the samples and their splits.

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
    n_samples, n_draws = (
        check_count(n_samples, "n_samples", 2),
        check_count(n_draws, "n_draws", 2, _MAX_DRAWS),
    )
    widenings = _read_widenings(model.widening if widenings is None else widenings)
    targets = read_targets(
        y,
        is_classification=is_classifier(model),
        pos_label=model.pos_label,
        sample_weight=sample_weight,
        groups=groups,
    )
    metrics = read_metrics(model.loss, model.metrics, targets.is_classification)
    metrics = [metrics[0], *(metric for metric in metrics[1:] if metric.name != metrics[0].name)]
    settings = read_settings(model.interval, None, model.confidence_level, metrics, targets)
    data = Data.prepare(model.estimator, with_rows(X, len(targets)), y, {})
    weights = None if sample_weight is None else as_array(sample_weight, "sample_weight")
    population = Population(data.X, data.y, {}, data.is_pairwise, targets, weights)
    notes = _check_size(
        n_samples, len(targets) if targets.groups is None else int(targets.groups.max()) + 1
    )

    seed = draw_seed(random_state)
    arguments = model, metrics, population, n_samples, widenings
    # The first draw that works shows bad parameters at once, and what the rest will cost.
    outputs = [run_draw(*arguments, (seed, 0))]
    while isinstance(error := outputs[-1], ValueError):
        if len(outputs) == min(n_draws, 5):
            raise error
        outputs.append(run_draw(*arguments, (seed, len(outputs))))
    check_budget(n_draws * sum(row["n_fits"] for row in error[: len(widenings)]), _MAX_STUDY_FITS)
    tasks = (delayed(run_draw)(*arguments, (seed, draw)) for draw in range(len(outputs), n_draws))
    outputs += run_tasks(tasks, n_draws, "draw", n_jobs, verbose, done=len(outputs))

    failures = [output for output in outputs if isinstance(output, ValueError)]
    if n_draws - len(failures) < 2:
        raise failures[0]
    if failures:
        notes.append(
            Diagnostic(
                code="failed_draws",
                cause=f"{len(failures)} of {n_draws} draws gave no interval and are not counted. "
                f"The first said: {failures[0]}",
                remedy="Raise n_samples, or read the coverage as that of the "
                "samples that can be fitted.",
                numbers={"n_failed": len(failures)},
            )
        )
    draws = as_columns(
        [row for output in outputs if not isinstance(output, ValueError) for row in output]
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
    )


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
            "The "
            "truth comes from those left over, so the table must be at least twice as large."
        )
    if available >= 10 * n_samples:
        return []
    return [
        Diagnostic(
            code="small_table",
            cause=f"The table is only {available / n_samples:.1f} times the sample, "
            "so the truth is "
            "itself noisy and the coverage is understated.",
            remedy="Use a smaller n_samples or a larger table.",
            numbers={"ratio": available / n_samples},
        )
    ]
