"""Which inputs matter, give or take how much?"""

from collections.abc import Hashable, Iterable, Mapping, Sized
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any, Literal

import numpy as np
from sklearn.utils import get_tags
from sklearn.utils.parallel import delayed

from ._cross_val_interval import folds_of, read_call, read_details
from ._cross_validation import (
    CrossValidation,
    Experiment,
    check_before_splitting,
    run_experiment,
    set_up,
)
from ._data.features import Features
from ._data.predictions import Predictions
from ._engine.data import Data
from ._engine.fitting import Details, Fits, Job, predict_again, predict_in_loop
from ._engine.responses import Responder, gather, is_out_of_bag
from ._engine.shuffling import Permuted, ShuffledApart, column_names, read_column_sets
from ._estimation.estimates import Settings
from ._estimation.row_losses import RowLosses
from ._estimation.scoring import loss_of, score
from ._estimation.shuffled_losses import (
    Donors,
    Method,
    estimate_and_test,
    mean_of,
    random_order,
    related_columns,
    shown_useful,
)
from ._estimation.validity import NotFinite
from ._reading.accessors import record_of
from ._records.context import announce
from ._records.estimate import Estimate
from ._results.importance import Importance
from ._support.checks import MAX_FITS, check_count, unknown_name
from ._support.types import CV, Estimator, Ints, RandomState, Responses, Rows
from ._support.workers import Workers
from .intervals._base import IntervalMethod
from .losses._base import Loss, Undefined
from .losses._table import Measures
from .widenings._base import Widening

# These limits refuse only what is far past real use; docs/limits.md lists them.
_MAX_REPEATS = 1_000
# What each method does once for each feature, shuffle and split, and the limit on that.
_LIMITS = {"permutation": ("predictions", 10 * MAX_FITS), "refit": ("fits", MAX_FITS)}


def cross_val_importance(
    estimator: Estimator,
    X: Rows,
    y: Rows,
    *,
    features: Iterable[Hashable] | Mapping[Any, object] | None = None,
    method: Method = "permutation",
    n_repeats: int = 5,
    scoring: Measures | None = None,
    cv: CV = 10,
    groups: Rows | None = None,
    time: Rows | None = None,
    sample_weight: Rows | None = None,
    params: Mapping[str, object] | None = None,
    pos_label: object = None,
    interval: str | IntervalMethod = "auto",
    widening: float | str | Widening = "auto",
    confidence_level: float = 0.95,
    closed_form: bool | Literal["approximate"] = "approximate",
    store_predictions: bool = True,
    n_jobs: int | None = None,
    verbose: int = 0,
    random_state: RandomState = 0,
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    pre_dispatch: int | str = "2*n_jobs",
    error_score: Literal["raise"] = "raise",
) -> Importance:
    """Find how much worse a model gets with each feature shuffled, with a confidence interval.

    That is what the model draws on. It does not show what causes the outcome.

    Parameters
    ----------
    estimator : estimator
        Any scikit-learn model. Put all preprocessing inside it, as a Pipeline.
    X : array, pandas or polars frame, or sparse matrix, of shape (n_samples, n_columns)
        It reaches the model with its own type and dtypes.
    y : array-like of n_samples rows
        The true values.
    features : list or dict, default=None
        A list of columns, or a dict from a name to the columns that are shuffled together; such
        sets may overlap. None is every column. A column is a frame's label, or a position.
        There may be up to 1,000 features.
    method : {"permutation", "refit"}, default="permutation"
        "permutation" shuffles a feature in the test rows: what the fitted model relies on, at no
        extra fit. "refit" trains and tests with it shuffled: what the other columns can't make
        up for. Features times shuffles times splits may be up to 1,000,000 for the first, and
        100,000 for the second, which fits that many models.
    n_repeats : int, default=5
        The number of shuffles of each feature, up to 1,000.
    scoring : str, scorer, or a list or dict of them, default=None
        As for `cross_val_interval`. Importance is in the first measure; `result` has them all.
    cv, groups, time, sample_weight, params, pos_label : object
        As for `cross_val_interval`.
    interval, widening, confidence_level : object
        As for `cross_val_interval`.
    closed_form : bool or "approximate", default="approximate"
        It changes nothing here, since both methods need real fits.
    store_predictions : bool, default=True
        Whether `result` keeps y and the held-out predictions.
    n_jobs : int, default=None
        The number of parallel fits, and of features that are permuted at once.
    verbose : int, default=0
        1 shows progress bars. It needs tqdm.
    random_state : int, RandomState or None, default=0
        Seeds the splits and the shuffles.
    return_train_score, return_estimator, return_indices : bool, default=False
        As for `cross_val_interval`; what they add is in ``result.folds``.
    pre_dispatch, error_score : object
        As for `cross_val_interval`.

    Returns
    -------
    Importance
        A mapping from each feature to its `Estimate`.

    See Also
    --------
    sklearn.inspection.permutation_importance : One fitted model's, with its spread over shuffles.

    Notes
    -----
    The target is the importance, on new rows, to the model fitted on all rows. Under permutation
    a row counts twice in the standard error, as one that receives values and as one that gives
    them [1]_. The interval is then widened as that of a difference between two models is. The
    p-values are one-sided, and not corrected for the number of features.

    **Permutation.** The tested rows are put in one random order. In shuffle r, each takes the
    feature from the row r places on, its donor, under the fold models and the half models alike.
    A row's value is its rise in loss as a receiver, plus the rise that it causes as a donor, less
    the mean. Every split's model stays in memory until the end, but memory does not grow with the
    shuffles. The donors depend on the rows:

    - With shuffled folds of 50 rows or groups or more, they come from the row's own fold, so that
      the model has not seen them.
    - They also do, however small the fold, for a column that is like an identifier: text or whole
      numbers, of which a fifth belong to one row or group. Where folds overlap or have one row, or
      a scorer is resampled, such text is refused.
    - With groups they come from other groups, and with time from other moments of the tested time.
    - With weights, all rows of positive weight give equally often. As in scikit-learn, the weights
      count in the score.
    - With a scorer that is resampled, each block of rows takes all its donors from one other block.

    Identifiers are found by a heuristic, and numbered ones only under shuffled folds. Otherwise a
    donor may be a training row, which a model may know by heart. A refit is free of this.

    **Refit.** The columns are shuffled among each split's training rows, and apart from that among
    its test rows, so the pipeline needs no change and nothing passes between the two. A lone test
    row takes a training row's values. The rise in loss is averaged over `n_repeats` shuffles; one
    shuffle is valid, and gives a somewhat wider interval.

    **Related columns.** The summary names columns whose rank correlation is 0.8 or more, on up to
    1,000 rows and columns. That heuristic misses a column that several others determine, such as
    one of a set of dummies.

    References
    ----------
    .. [1] W. Hoeffding (1948). A class of statistics with asymptotically normal distribution.
       Annals of Mathematical Statistics 19.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True)
    >>> features = {"age": [0], "body mass": [2], "blood tests": range(4, 10)}
    >>> cross_val_importance(LinearRegression(), X, y, features=features).important
    ['body mass', 'blood tests']
    """
    if is_out_of_bag(cv):
        raise ValueError('Importance needs the models of folds, which cv="oob" lacks. Use cv=10.')
    if not isinstance(method, str) or method not in _LIMITS:
        raise unknown_name("method", method, _LIMITS)
    n_repeats = check_count(n_repeats, "n_repeats", 1, _MAX_REPEATS)
    request = read_call(
        estimator,
        X,
        y,
        scoring=scoring,
        cv=cv,
        groups=groups,
        time=time,
        sample_weight=sample_weight,
        params=params,
        pos_label=pos_label,
        interval=interval,
        widening=widening,
        confidence_level=confidence_level,
        closed_form=closed_form,
        store_predictions=store_predictions,
        workers=Workers(n_jobs, verbose, pre_dispatch),
        random_state=random_state,
        details=read_details(cv, return_train_score, return_estimator, return_indices, error_score),
    )
    if get_tags(estimator).input_tags.pairwise:
        raise ValueError(
            "The columns of a precomputed kernel or distance are rows, not features. Pass the "
            "features, and let the model compute the kernel."
        )
    names = column_names(X)
    sets = read_column_sets(features, names)
    _check_cost(method, len(sets) * n_repeats, _count_splits(cv, X, y, request.metadata.groups))
    # Approximate algebra on one side alone would pass for a difference.
    request = replace(request, closed_form=False)
    if method == "permutation":  # every fit predicts again, for each shuffle
        details = replace(request.details, models=True)
        request = replace(request, details=details, extra_details=Details(models=True))
    assert request.settings.widening is not None
    widenings = [request.settings.widening]
    check_before_splitting(request, widenings)
    experiment = set_up(request)
    donors = _find_donors(experiment, sets) if method == "permutation" else {}
    found = run_experiment(experiment, widenings)
    folds = folds_of(found, scoring, with_indices=return_indices)
    if folds is not None and not return_estimator:
        folds.pop("estimator", None)
    result = replace(found.results[0], folds=folds)
    _check_cost(method, len(sets) * n_repeats, result.n_fits)

    estimates, p_values = _test_features(found, sets, donors, n_repeats)
    announce(result.diagnostics)
    return Importance(
        name=next(iter(estimates.values())).name,
        method=method,
        n_repeats=n_repeats,
        estimates=estimates,
        p_values=p_values,
        important=shown_useful(p_values, request.settings.confidence_level),
        related=related_columns(found.experiment.data.X, names, sets.values()),
        result=result,
        diagnostics=result.diagnostics,
        context=result.context,
    )


def _count_splits(cv: CV, X: Rows, y: Rows, groups: Rows | None) -> int:
    """Return the number of main splits, or 1 if that shows only once they are drawn."""
    if isinstance(cv, Integral):
        return min(int(cv), X.shape[0] if hasattr(X, "shape") else len(X))
    with suppress(Exception):  # whatever is wrong with cv is reported when it is used
        if count_splits := getattr(cv, "get_n_splits", None):
            return int(count_splits(X, y, groups))
        if isinstance(cv, Sized):
            return len(cv)
    return 1


def _check_cost(method: Method, n_shuffles: int, n_splits: int) -> None:
    what, limit = _LIMITS[method]
    if n_shuffles * n_splits > limit:
        raise ValueError(
            f"This request plans {n_shuffles * n_splits:,} {what} or more, one for each feature, "
            f"shuffle and split, and the limit is {limit:,}. Gather the columns into sets with "
            "features=, or lower n_repeats or the number of folds."
        )


def _find_donors(experiment: Experiment, sets: dict[Hashable, Ints]) -> dict[Hashable, Donors]:
    """Return whose values the rows take in each feature's shuffles. It needs no fit."""
    request, cv, targets = experiment.request, experiment.request.cv, experiment.request.targets
    is_random = cv is None or isinstance(cv, Integral) or getattr(cv, "shuffle", None) is True
    usual = Donors.of(
        request.metrics[0],
        experiment.empty_predictions(),
        request.settings,
        experiment.seed,
        has_random_folds=is_random,
    )
    table = Features(experiment.data.X)
    owners = np.arange(len(targets)) if targets.groups is None else targets.groups
    return {name: usual.for_feature(name, table, sets[name], owners) for name in sets}


def _test_features(
    found: CrossValidation,
    sets: dict[Hashable, Ints],
    donors: dict[Hashable, Donors],
    n_repeats: int,
) -> tuple[dict[Hashable, Estimate], dict[Hashable, float]]:
    """Return each feature's estimate and p-value; without `donors`, by refits."""
    experiment, (record, settings) = found.experiment, record_of(found.results[0])
    metric, targets = experiment.request.metrics[0], experiment.request.targets
    workers = experiment.request.workers
    detail = found.results[0].widening
    # Refits are shared out one by one, since there may be only a feature or two.
    over_features, within_feature = replace(workers, n_jobs=1), replace(workers, verbose=0)
    if donors:
        over_features, within_feature = workers, Workers(1)
    used = [
        (replace(job, details=Details()), fits)
        for job, fits in zip(found.jobs, found.fits, strict=True)
        if job.splits.role in record.loss.by_role
    ]
    tester = _FeatureTest(
        data=experiment.data,
        jobs=[job for job, _ in used],
        fits=[fits for _, fits in used],
        responder=Responder(metric.responses, targets.classes, targets.positive),
        order=experiment.order,
        predictions=found.predictions,
        intact=record.loss,
        is_open=detail is not None and detail.is_open,
        loss=loss_of(metric),
        settings=settings,
        n_repeats=n_repeats,
        seed=experiment.seed,
        workers=within_feature,
    )
    tests = over_features.run(
        (delayed(tester.test)(name, sets[name], donors.get(name)) for name in sets),
        len(sets),
        "feature",
    )
    # A rise in the loss is a fall in its score, so the figure needs no turning round.
    measure = replace(experiment.request.metrics[1].measure, offset=0.0, sign=1.0)
    estimates = [
        replace(each, name=measure.key, measure=measure, _is_importance=True) for each, _ in tests
    ]
    p_values = [p for _, p in tests]
    return dict(zip(sets, estimates, strict=True)), dict(zip(sets, p_values, strict=True))


@dataclass(frozen=True, kw_only=True, eq=False)
class _FeatureTest:
    """All that a worker needs to test one feature."""

    data: Data
    jobs: list[Job]
    fits: list[Fits]
    responder: Responder
    order: Ints
    predictions: Predictions
    intact: RowLosses
    is_open: bool
    # A metric is pickled without a function that only cloudpickle can send.
    loss: Loss
    settings: Settings
    n_repeats: int
    seed: int
    workers: Workers

    def test(self, name: Hashable, columns: Ints, donors: Donors | None) -> tuple[Estimate, float]:
        """Return the importance of some columns and its p-value; without `donors`, by refits."""
        shuffle = self._refitted if donors is None else partial(self._permuted, donors)
        rises = (shuffle(columns, step) for step in range(1, self.n_repeats + 1))
        try:
            rise = mean_of(rises)
        except (Undefined, NotFinite) as error:
            raise ValueError(
                f"With the feature {name!r} shuffled, the {self.intact.metric.measure.words} has "
                f"no value. {str(error).partition('. ')[0].rstrip('.')}. Use a measure that always "
                "has one, such as f1, brier or absolute_error, or leave it out of features=."
            ) from error
        return estimate_and_test(rise, self.settings)

    def _permuted(self, source: Donors, columns: Ints, step: int) -> RowLosses:
        donors, credited = source.draw(step)
        data = Permuted(**vars(self.data), columns=columns, donors=donors)
        by_job = [
            predict_again(fits, job.splits, data, self.responder)
            for job, fits in zip(self.jobs, self.fits, strict=True)
        ]
        rise = source.with_credit(self._rise(by_job), credited)
        # Half models that lean less on a feature lose less by its shuffle. That is no sign that
        # more rows make the model worse, so only the intact model can leave the interval open.
        is_open = self.is_open and rise.planned is not None
        return replace(rise, operands=(self.intact, self.intact) if is_open else ())

    def _refitted(self, columns: Ints, step: int) -> RowLosses:
        ranks = random_order(self.intact.n_rows, self.seed)
        data = ShuffledApart(**vars(self.data), columns=columns, ranks=ranks, step=step)
        fits = predict_in_loop(self.jobs, data, self.responder, self.workers)
        failure = next((each.failure_type for each in fits if each.failure), None)
        return self._rise([each.responses for each in fits], failure)

    def _rise(self, by_job: list[Responses], failure: str | None = None) -> RowLosses:
        """Return the losses of each job's responses, less those of the intact model."""
        pairs = [(job.splits.role, each) for job, each in zip(self.jobs, by_job, strict=True)]
        main = gather([each for role, each in pairs if role == "main"], self.responder.needed)
        responses = {} if failure else dict(pairs)
        responses["main"] = {name: values[self.order] for name, values in main.items()}
        predictions = replace(self.predictions, responses=responses)
        if failure:
            reason = f"The model could not be fitted on half of the shuffled rows ({failure})."
            predictions = replace(predictions, planned=None, fallback_reason=reason)
        metric = replace(self.intact.metric, loss=self.loss)
        return score(metric, predictions, self.settings, self.workers).minus(self.intact)
