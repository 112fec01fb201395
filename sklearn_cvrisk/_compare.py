"""Compare two models or rank many, which may be results, wrappers or fitted searches."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ._diagnostics.several_results import inherited_diagnostics, shared_rows, similar_models
from ._estimation.differences import at_any_level, p_value, unpaired
from ._estimation.pairing import (
    Names,
    check_same_level,
    check_same_rows,
    check_together,
    count_shared,
    find_pair,
    shared_settings,
    with_coarsest_units,
)
from ._estimation.recording import Record
from ._estimation.row_losses import RowLosses
from ._estimation.standings import Standings
from ._reading.accessors import in_units_of, losses_of, record_of, result_of
from ._records.context import announce
from ._records.estimate import Estimate
from ._results.choices import Comparison, Ranking, SearchReport, decide
from ._results.reevaluation import revise
from ._results.risk import RiskResult, build_result
from ._support.checks import check_flag, check_number
from ._support.quiet import quietly
from ._support.types import Estimator
from .losses._labels import ZeroOne
from .losses._metric import Metric


def compare(
    a: RiskResult | SearchReport | Ranking | Estimator,
    b: RiskResult | SearchReport | Ranking | Estimator,
    *,
    metric: str | None = None,
    margin: float = 0.0,
    names: Sequence[str] = ("a", "b"),
    paired: bool = True,
) -> Comparison:
    """Compare two models row by row, which is far sharper than looking at two intervals.

    Both must have tested the same rows. Their features and their folds may differ.

    Parameters
    ----------
    a, b : RiskResult, fitted CVRiskEstimator, fitted risk search, SearchReport or Ranking
        The two models. A search or a ranking stands for its winner, corrected for having been
        chosen.
    metric : str, optional
        One of the `metrics` of either. By default the first measure; if those differ, the first
        that both have, or can compute from stored predictions.
    margin : float, default=0.0
        The largest difference that does not matter, in the same units.
    names : pair of str, default=("a", "b")
        What to call the two in summaries, plots and messages.
    paired : bool, default=True
        False compares results on different rows, such as this month's and last month's,
        or two subgroups. They need only the same measure and confidence level, and
        are taken to be independent.

    Returns
    -------
    Comparison
        a minus b, with its intervals, verdict and p-value. It is in the units that a prints, or
        for a measure that only b had, in b's.

    See Also
    --------
    rank_models : More than two models.

    Notes
    -----
    A paired difference has the two results' interval and widening. If their widenings
    differ it has the larger fixed factor, with 1.5 in place of one that needs extra fits.
    On different folds, what each model's halves add to its variance counts in full.
    An unpaired difference combines the arms of the two results' own intervals [1]_.

    References
    ----------
    .. [1] G. Y. Zou and A. Donner (2008). Construction of confidence limits about effect
       measures: a general approach. Statistics in Medicine 27.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> from sklearn_cvrisk import CVRiskEstimator
    >>> X, y = load_diabetes(return_X_y=True)
    >>> line = CVRiskEstimator(LinearRegression()).fit(X, y)
    >>> tree = CVRiskEstimator(DecisionTreeRegressor(random_state=0)).fit(X, y)
    >>> compare(line, tree).verdict
    'a_better'
    """
    margin, paired = check_number(margin, "margin", 0), check_flag(paired, "paired")
    names = _read_names(names)
    both = [read_contender(a), read_contender(b)]
    first, second = with_one_measure(on_one_scale(both) if paired else both, metric)
    (record_a, settings_a), (record_b, settings_b) = record_of(first), record_of(second)
    if paired:
        check_same_rows(record_a, record_b, metric, names)
        check_together({names[0]: record_a, names[1]: record_b})
    pair = find_pair(record_a, record_b, metric, names, same_rows=paired)
    check_same_level((settings_a, settings_b), names)
    shared = _shared_metric(first, metric)
    each = in_units_of(shared, first, metric), in_units_of(shared, second, metric)
    level, note, new = settings_a.confidence_level, None, []
    if paired:
        losses = RowLosses.minus(*with_coarsest_units(pair))
        settings, note = shared_settings(pair, (settings_a, settings_b), losses, names)
        difference = at_any_level(losses, settings)
        if (detail := difference(level).widening) is not None and detail.is_fixed:
            apart = math.hypot(*(found.standard_error for found in each))
            new = similar_models(difference(level).standard_error, apart, first.context.can_halve)
        n_samples, n_groups = losses.n_samples, losses.n_groups
    else:
        one, other = at_any_level(pair[0], settings_a), at_any_level(pair[1], settings_b)

        def difference(level: float, /) -> Estimate:
            return unpaired(one(level), other(level))

        rows, groups = count_shared(record_a, record_b)
        if rows == first.n_samples == second.n_samples:
            raise ValueError(
                "The two results are of the same rows, so they are not independent. Leave out "
                "paired=False: pairing works on different folds too."
            )
        new = shared_rows(rows, groups)
        n_samples, n_groups = first.n_samples + second.n_samples - rows, None
        if first.n_groups and second.n_groups:
            n_groups = first.n_groups + second.n_groups - groups

    found = shared.reported_estimate(difference(level), is_difference=True)
    higher_is_better = None
    if shared.measure.higher_is_better is not None:
        higher_is_better = shared.score_offset is not None  # the difference is of scores
    diagnostics = inherited_diagnostics({names[0]: first.diagnostics, names[1]: second.diagnostics})
    announce(new)
    return Comparison(
        name=found.name,
        higher_is_better=higher_is_better,
        value=found.value,
        standard_error=found.standard_error,
        interval=found.interval,
        plain_interval=found.plain_interval,
        widening=found.widening and replace(found.widening, note=note or found.widening.note),
        margin=margin,
        **decide(found.interval, margin, higher_is_better),
        p_value=p_value(difference, settings_a, settings_b),
        names=names,
        paired=paired,
        a=each[0],
        b=each[1],
        n_samples=n_samples,
        n_groups=n_groups,
        diagnostics=(*new, *diagnostics),
        context=first.context,
        _contexts=(first.context, second.context),
        _pos_label=first.pos_label if shared.traits.needs == "binary" else None,
        _loss=_loss_behind(first, metric),
    )


def rank_models(
    models: Mapping[Any, RiskResult | SearchReport | Ranking | Estimator],
    *,
    metric: str | None = None,
) -> Ranking:
    """Rank any number of models by their losses on the same rows. It makes no fit.

    Pass every model that was tried: the corrections allow only for those that they see.

    Parameters
    ----------
    models : mapping of name to model
        Anything that `compare` takes. All must have tested the same rows; their features and
        their folds may differ.
    metric : str, optional
        As for `compare`.

    Returns
    -------
    Ranking
        The order, the tied set, the best model's corrected figure, and a bound on the regret.

    See Also
    --------
    compare : Two models, with a margin and a p-value.

    Notes
    -----
    Each difference from the best is paired and widened as in `compare`. The tied set and
    `max_regret` allow for the number of rivals by Bonferroni's inequality, so both err large.
    The best model's optimism comes from the bootstrap of [1]_.

    References
    ----------
    .. [1] I. Tsamardinos, E. Greasidou and G. Borboudakis (2018). Bootstrapping the
       out-of-sample predictions for efficient and accurate cross-validation.
       Machine Learning 107.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn_cvrisk import cross_val_interval
    >>> X, y = load_diabetes(return_X_y=True)
    >>> results = {alpha: cross_val_interval(Ridge(alpha), X, y) for alpha in (0.01, 0.1, 100)}
    >>> sorted(rank_models(results).tied)
    [0.01, 0.1]
    """
    given = _read_models(models)
    alike = with_one_measure(on_one_scale(list(given.values())), metric)
    results = dict(zip(given, alike, strict=True))
    records = {name: record_of(result)[0] for name, result in results.items()}
    first, losses = next(iter(records)), {}
    for name, record in records.items():
        names = str(first), str(name)
        check_same_rows(records[first], record, metric, names)
        losses[name] = find_pair(records[first], record, metric, names)[1]
    check_together({str(name): record for name, record in records.items()})
    shared = _shared_metric(results[first], metric)
    if shared.measure.higher_is_better is None:
        raise ValueError(
            f"{shared.name} has no better direction, so it can't rank models. Rank by another "
            "metric, and read this one in each result."
        )
    losses = dict(zip(losses, with_coarsest_units(list(losses.values())), strict=True))
    standings = Standings(losses, {name: record_of(each)[1] for name, each in results.items()})
    best, order = standings.best, standings.order
    winner = _as_chosen(results[best], standings.as_chosen(best), shared)
    return Ranking(
        order=order,
        best=best,
        tied=standings.tied,
        selected=replace(winner[shared.name], baseline=None),
        max_regret=standings.max_regret(best),
        estimates={name: in_units_of(shared, results[name], metric) for name in order},
        differences={
            name: shared.reported_estimate(found, is_difference=True)
            for name, found in standings.differences(best).items()
        },
        pos_label=results[best].pos_label,
        n_samples=results[best].n_samples,
        n_groups=losses[best].n_groups,
        diagnostics=inherited_diagnostics({str(name): results[name].diagnostics for name in order}),
        context=results[best].context,
        _contexts=tuple(results[name].context for name in order),
        _loss=_loss_behind(results[first], metric),
        _result=winner,
    )


def _shared_metric(result: RiskResult, name: str | None) -> Metric:
    """Return the metric whose name and sign every figure takes."""
    metric = losses_of(result, name).metric
    if metric.name == ZeroOne.name and _is_error_rate(metric):  # a search words it as accuracy
        return replace(metric, measure=ZeroOne.wording)
    return metric


def _loss_behind(result: RiskResult, name: str | None) -> str:
    """Return the name by which diagnostics know a measure's loss."""
    return name if name is not None and name in result.metrics else result.loss


def _as_chosen(result: RiskResult, chosen: RowLosses, shared: Metric) -> RiskResult:
    """Return a winner's result. It keeps only the measure that is corrected for the choice."""
    record, settings = record_of(result)
    record = replace(
        _with_only(record, replace(chosen, metric=shared)),
        predictions=None,
        runs=(),
        context=replace(record.context, is_best_of_ranking=True),
    )
    settings = replace(settings, interval=settings.interval_for(chosen))
    return replace(build_result(record, settings), diagnostics=result.diagnostics)


def _read_models(models: object) -> dict[Hashable, RiskResult]:
    if not isinstance(models, Mapping):
        raise TypeError(
            'models must map names to results, such as {"forest": result, "ridge": other}; '
            f"got {type(models).__name__}."
        )
    if not models:
        raise ValueError("models is empty: there is nothing to rank.")
    results, texts = {}, set()
    for name, model in models.items():
        if str(name) in texts:
            raise ValueError(f"Two models' names both read {str(name)!r}. Rename one.")
        texts.add(str(name))
        try:
            results[name] = read_contender(model)
        except (TypeError, NotFittedError) as error:
            raise type(error)(f"The model {name!r} can't be ranked. {error}") from error
    return results


def _read_names(names: object) -> Names:
    if isinstance(names, str | bytes | Set) or not isinstance(names, Iterable):
        raise TypeError(f'names must be a pair, such as ("new", "old"); got {names!r}.')
    texts = [str(name) for name in names]
    if len(texts) != 2 or texts[0] == texts[1] or not all(texts):
        raise ValueError(f"names must be two different names; got {texts}.")
    return texts[0], texts[1]


def read_contender(source: object) -> RiskResult:
    """Return a model's result. That of a search or a ranking is its corrected winner's."""
    while isinstance(source, Pipeline):
        source = source[-1]
    if hasattr(source, "param_grid") or hasattr(source, "param_distributions"):
        check_is_fitted(source)
        if not hasattr(source, "report_"):
            raise TypeError(
                f"A {type(source).__name__} keeps no predictions. Pass search_report(search, X, y)."
            )
    report = getattr(source, "report_", source)
    if not isinstance(report, SearchReport | Ranking):
        result = result_of(source)
        assert isinstance(result, RiskResult)
        return result
    if report._result is None:
        raise ValueError(
            f"This {type(report).__name__} was stored without its winner's losses. Make it again."
        )
    return report._result


def on_one_scale(results: Sequence[RiskResult]) -> list[RiskResult]:
    """Take marks that are all 0 or 1 as plain numbers, if others of their name are not."""
    marks = [record_of(each)[0].loss for each in results if each.context.is_of_marks]
    plain = next((each.metric for each in marks if each.trials is None), None)

    def as_numbers(record: Record, metric: Metric) -> Record:
        runs = tuple(as_numbers(run, metric) for run in record.runs)
        return replace(record, loss=replace(record.loss, metric=metric, trials=None), runs=runs)

    rescaled = []
    for result in results:
        record, settings = record_of(result)
        if plain and record.loss.trials is not None and _is_same(record.loss.metric, plain):
            record = as_numbers(record, plain)
            settings = replace(settings, interval=settings.interval_for(record.loss))
            result = build_result(record, settings)
        rescaled.append(result)
    return rescaled


def with_one_measure(results: Sequence[RiskResult], name: str | None) -> list[RiskResult]:
    """Return the results with one measure as their risk, or with the metric of this name.

    With no name it is the first measure of any of them that all have, or can compute from
    stored predictions, and then under the name and sign that it was printed with. Where there
    is none, the results are returned as they are.
    """
    records = [record_of(each)[0] for each in results]
    risks = [record.loss.metric for record in records]
    if any(record.context.is_of_marks for record in records):  # they have no other measure
        return list(results)
    if name is None and all(_is_same(each, risks[0]) for each in risks):
        return list(results)
    if name is None:
        printed = [losses_of(each).metric for each in results]
        metrics = [
            *printed,
            *(each.metric for record in records for each in record.metrics.values()),
        ]
    else:
        metrics = [found.metric for each in records if (found := each.losses_of(name)) is not None]
    # What all have already comes before what must be computed.
    for metric in sorted(metrics, key=lambda m: not all(_find(each, m) for each in records)):
        if name is not None or metric.measure.higher_is_better is not None:
            with suppress(ValueError):
                return [_with(result, metric, name) for result in results]
    return list(results)


def _is_error_rate(metric: Metric) -> bool:
    """Return whether it is computed as the share of wrong labels of one output, as accuracy is."""
    is_of_labels = metric.traits.is_error_rate and metric.traits.needs == "labels"
    return is_of_labels and metric.measure.key in (ZeroOne.name, "accuracy")


def _is_same(first: Metric, second: Metric) -> bool:
    return first.identity.matches(second.identity, same_rows=False)


def _find(record: Record, metric: Metric) -> RowLosses | None:
    everything = record.scored
    return next((each for each in everything if _is_same(each.metric, metric)), None)


def _with(result: RiskResult, metric: Metric, name: str | None) -> RiskResult:
    """Return a result that has a metric under this name, or without a name as its risk."""
    record, settings = record_of(result)
    if name is not None and record.losses_of(name) is not None:
        return result
    losses = _find(record, metric)
    if losses is record.loss and name is None:
        return result
    if losses is None and name is not None and _is_error_rate(metric):
        losses = next((each for each in record.scored if _is_error_rate(each.metric)), None)
    if losses is None:
        if metric.loss is None:
            raise ValueError(f"The function behind {metric.name} was not kept.")
        asked = getattr(metric.loss, "scorer", metric.loss)
        with quietly():
            record = revise(
                record, settings, metrics={"shared": asked}, threshold=None, baseline=None
            )
        losses = _find(record, metric)
        if losses is None:
            raise ValueError(f"{metric.name} means something else for these predictions.")
        losses = replace(losses, metric=metric)
    if name is not None:
        found = {name: replace(losses, metric=metric)}
        return build_result(replace(record, metrics=found), settings)
    return build_result(_with_only(record, losses), settings)


def _with_only(record: Record, losses: RowLosses) -> Record:
    """Return a record with one measure, whose loss is the risk."""
    metric = losses.metric
    if metric.score_offset is None:
        return replace(record, loss=losses, metrics={}, baseline=None)
    name = f"{metric.name} as a loss" if metric.loss is None else metric.loss.name
    risk = replace(losses, metric=replace(metric, name=name, score_offset=None))
    return replace(record, loss=risk, metrics={metric.name: losses}, baseline=None)
