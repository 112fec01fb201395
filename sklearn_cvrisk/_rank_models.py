"""The ranking of any number of models."""

from collections.abc import Hashable, Mapping
from typing import Any

from sklearn.exceptions import NotFittedError

from ._compare import read_contender, with_one_measure
from ._diagnostics.several_results import inherited_diagnostics
from ._estimation.differences import Standings
from ._estimation.estimates import estimate
from ._estimation.findings import RankingFindings, RiskFindings
from ._estimation.pairing import check_same_rows, find_pair, with_coarsest_units
from ._estimation.reading import estimate_of, record_of
from ._records.estimate import in_own_units
from ._report import ranking_report
from ._report.base import Reportable
from ._report.document import Document


class Ranking(RankingFindings, Reportable):
    """Which of several models is best, which can't be told from it, and what choosing it risks.

    Attributes
    ----------
    name : str
        The loss or the metric.
    order : list
        The models' names, best first. Equal models keep the order in which they were given.
    best : object
        The first of them.
    tied : list
        The models that can't be told from the best, allowing for how many there are.
        It starts with the best.
    selected : Estimate
        The best model's figure, corrected for having been chosen, in the metric's own units.
    max_regret : float
        At the confidence level, no model is truly better than `best` by more than this.
        It is never negative.
    estimates : dict of name to Estimate
        Each model on its own, uncorrected, in `order`.
    differences : dict of name to Estimate
        Each other model less the best, as `compare` gives it.
    pos_label : object
        The positive class, if the best model's result has one.
    n_samples : int
        The number of paired rows.
    n_groups : int or None
        The number of groups.
    diagnostics : tuple of Diagnostic
        Reasons to doubt the models' results: of each kind, that of the best model to have it.
    context : Context
        What was evaluated, and how, for the best model.
    """

    def _document(self) -> Document:
        return ranking_report.describe(self, self._contexts)

    def __repr__(self) -> str:
        return ranking_report.one_line(self)


def rank_models(models: Mapping[Any, Any], *, metric: str | None = None) -> Ranking:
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
    given = _read(models)
    results = dict(zip(given, with_one_measure(list(given.values()), metric), strict=True))
    records = {name: record_of(result)[0] for name, result in results.items()}
    first, losses = next(iter(records)), {}
    for name, record in records.items():
        names = str(first), str(name)
        check_same_rows(records[first], record, metric, names)
        losses[name] = find_pair(records[first], record, metric, names)[1]
    shared = losses[first].metric
    if shared.measure.higher_is_better is None:
        raise ValueError(
            f"{shared.name} has no better direction, so it can't rank models. Rank by another "
            "metric, and read this one in each result."
        )
    losses = dict(zip(losses, with_coarsest_units(list(losses.values())), strict=True))
    standings = Standings(losses, {name: record_of(each)[1] for name, each in results.items()})
    best, order = standings.top, standings.order
    return Ranking(
        name=shared.name,
        order=order,
        best=best,
        tied=standings.tied,
        selected=estimate(standings.as_chosen(best), standings.settings[best]),
        max_regret=standings.max_regret(best),
        estimates={name: estimate_of(results[name], metric) for name in order},
        differences={
            name: in_own_units(found, shared.top, is_difference=True)
            for name, found in standings.differences(best).items()
        },
        pos_label=results[best].pos_label,
        n_samples=results[best].n_samples,
        n_groups=losses[best].n_groups,
        diagnostics=inherited_diagnostics({str(name): results[name].diagnostics for name in order}),
        context=results[best].context,
        _contexts=tuple(results[name].context for name in order),
    )


def _read(models: Any) -> dict[Hashable, RiskFindings]:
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
