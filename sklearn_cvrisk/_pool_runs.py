"""One result for a method, from several runs of it with different seeds."""

from collections.abc import Iterable, Mapping

from ._compare import on_one_scale, read_contender
from ._estimation.pairing import check_same_rows, check_together, find_pair
from ._estimation.pooling import pooled_record
from ._reading.accessors import record_of
from ._records.context import announce
from ._results.risk import RiskResult, build_result
from ._support.strategies import settings_text
from ._support.types import Estimator


def pool_runs(results: Iterable[RiskResult | Estimator]) -> RiskResult:
    """Estimate how a method does on average over its training seeds. It makes no fit.

    A single result is about one trained model, which another seed may make better or worse.

    Parameters
    ----------
    results : iterable of RiskResult or fitted CVRiskEstimator
        Two or more runs, on the same rows and with the same measures and settings. Their
        folds may differ. Pass every run that was made, and not only the good ones.

    Returns
    -------
    RiskResult
        The mean of the runs in every measure. Its standard error and both its intervals allow
        for the variance between runs. `compare` and `rank_models` take it.

    Notes
    -----
    The R runs' losses are averaged row by row. To the variance of their mean comes s²/R, where
    s² is the variance of the runs' figures, on R - 1 degrees of freedom. The two are combined by
    Satterthwaite's rule [1]_. A difference has the terms of both sides.

    `by` and `reevaluate` ask each run and pool the answers. Curves, `rows_needed` and the
    intervals for one period or group are about a single model, and are refused.

    References
    ----------
    .. [1] F. E. Satterthwaite (1946). An approximate distribution of estimates of variance
       components. Biometrics Bulletin 2.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.tree import ExtraTreeRegressor
    >>> from sklearn_cvrisk import cross_val_interval
    >>> X, y = load_diabetes(return_X_y=True)
    >>> trees = [ExtraTreeRegressor(max_depth=4, random_state=seed) for seed in range(3)]
    >>> pool_runs(cross_val_interval(tree, X, y) for tree in trees).context.n_runs
    3
    """
    runs = on_one_scale(_read_runs(results))
    _check_alike({f"results[{place}]": run for place, run in enumerate(runs)})
    record = pooled_record([record_of(run)[0] for run in runs])
    result = build_result(record, record_of(runs[0])[1])
    known = {each.code for run in runs for each in run.diagnostics}
    announce(each for each in result.diagnostics if each.code not in known)
    return result


def _read_runs(results: object) -> list[RiskResult]:
    if isinstance(results, Mapping | str) or not isinstance(results, Iterable):
        raise TypeError(
            f"results must be a list with one result for each seed; got {type(results).__name__}."
        )
    runs = [read_contender(each) for each in results]
    if len(runs) < 2:
        raise ValueError(
            f"The variance between runs needs two runs or more; got {len(runs)}. Train again with "
            "other seeds, and pass all the results."
        )
    for place, run in enumerate(runs):
        record = record_of(run)[0]
        if (earlier := [each is run for each in runs].index(True)) != place:
            problem = f"is the same result as results[{earlier}]. Train once for each seed"
        elif record.runs:
            problem = "is pooled already. Pass all the single runs in one list"
        elif record.whole is not None:
            problem = "is a subgroup's. Pool the results of all rows, and then call by()"
        elif record.loss.selection is not None:
            problem = (
                "was chosen among several models. Cross-validate the whole search with each "
                "seed, as in cross_val_interval(search, X, y)"
            )
        else:
            continue
        raise ValueError(f"results[{place}] {problem}.")
    return runs


def _check_alike(runs: Mapping[str, RiskResult]) -> None:
    """Refuse runs that differ in more than their seeds, as far as results show."""
    records = {name: record_of(run)[0] for name, run in runs.items()}
    first, *others = runs
    expected = _description(runs[first])
    try:
        for name in others:
            pair, names = (records[first], records[name]), (first, name)
            check_same_rows(*pair, None, names)
            for what, found in _description(runs[name]).items():
                if found != expected[what]:
                    raise ValueError(
                        f"The {what}: {first} has {expected[what]}, and {name} {found}."
                    )
            for metric in [None, *pair[0].metrics.keys() & pair[1].metrics.keys()]:
                check_same_rows(*pair, metric, names)
                find_pair(*pair, metric, names)
        check_together(records)
    except ValueError as error:
        raise ValueError(f"Runs to pool may differ only in their seeds. {error}") from None


def _description(run: RiskResult) -> dict[str, object]:
    """Return what all runs must share, under the words for a difference."""
    (record, settings), context = record_of(run), run.context
    return {
        "measures differ": sorted({run.name, *record.metrics, *record.undefined}),
        "models differ": context.model,
        "uses of out-of-bag rows differ": run.route == "out_of_bag",
        "thresholds differ": "tuned" if context.threshold_source == "tuned" else context.threshold,
        "baselines differ": "a rule" if context.baseline_is_given else "the best constant",
        "confidence levels differ": settings.confidence_level,
        "intervals differ": settings_text(settings.interval),
        "widenings differ": settings_text(settings.widening),
    }
