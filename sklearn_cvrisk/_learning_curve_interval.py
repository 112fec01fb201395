"""Would more rows help?"""

from collections.abc import Mapping
from dataclasses import replace

from numpy.typing import ArrayLike

from ._cross_val_interval import read_call
from ._cross_validation import Experiment, check_before_splitting, context_after_fits, set_up
from ._data.splits import Splits
from ._data.train_sizes import nested_splits, read_train_sizes
from ._diagnostics.before_fits import check_inner_splits
from ._engine.data import take
from ._engine.fitting import Details, Fits, Job
from ._engine.models import is_saturated
from ._engine.responses import is_out_of_bag
from ._estimation.learning_curve import MeanOfFits, estimate_gain
from ._estimation.recording import make_record
from ._reading.accessors import estimate_of, losses_of
from ._records.context import Context, Diagnostic, announce
from ._results.learning_curve import LearningCurve
from ._results.risk import RiskResult, build_result
from ._support.types import CV, Estimator, RandomState, Rows
from ._support.workers import Workers
from .losses._table import Measures

_IN_TIME = (
    "In time order, more rows are also older rows, and a curve can't tell the two apart. Pass "
    "cross_val_interval two windows, such as TimeSeriesSplit(max_train_size=...), and compare them."
)


def learning_curve_interval(
    estimator: Estimator,
    X: Rows,
    y: Rows,
    *,
    train_sizes: ArrayLike = (1 / 8, 1 / 4, 1 / 2, 1),
    cv: CV = 5,
    scoring: Measures | None = None,
    groups: Rows | None = None,
    time: None = None,
    sample_weight: Rows | None = None,
    params: Mapping[str, object] | None = None,
    pos_label: object = None,
    confidence_level: float = 0.95,
    n_jobs: int | None = None,
    verbose: int = 0,
    random_state: RandomState = 0,
) -> LearningCurve:
    """Find how a model does with fewer training rows, and what the last of them bought.

    Parameters
    ----------
    estimator, X, y : object
        As for `cross_val_interval`.
    train_sizes : array-like of 2 to 100 numbers, default=(1/8, 1/4, 1/2, 1)
        As for `learning_curve`: numbers of rows, or if any is a float, fractions of the training
        rows that every fold has. With groups, a fold takes the whole groups that come nearest.
        Rows of weight 0 count towards a size.
    cv : int, splitter or iterable of (train, test), default=5
        An integer shuffles, stratifies for classifiers and keeps groups whole. Anything else
        must divide the rows into folds, as `KFold`, `GroupKFold` and `RepeatedKFold` do.
    scoring : str, scorer, or a list or dict of them, default=None
        As for `cross_val_interval`. The curve is of the first measure alone.
    groups : array-like of shape (n_samples,), optional
        Labels of rows that belong together, such as a patient's visits.
    time : None
        Refused: in time order, more rows are also older rows.
    sample_weight, params, pos_label, confidence_level, n_jobs, verbose : object
        As for `cross_val_interval`.
    random_state : int, RandomState or None, default=0
        Seeds the folds, and the order in which their training rows are taken.

    Returns
    -------
    LearningCurve
        An `Estimate` for each size, and one of what the last step bought.

    See Also
    --------
    sklearn.model_selection.learning_curve : Each fold's score, whose spread is no interval.

    Notes
    -----
    The target at each size is the mean figure of models trained on that many rows. Every size is
    tested on the same rows. Each training set holds the smaller ones, with classes in proportion.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> curve = learning_curve_interval(KNeighborsClassifier(), *load_digits(return_X_y=True))
    >>> list(curve.estimates), curve.gain.interval.low > 0
    ([179, 359, 718, 1437], True)
    """
    if time is not None:
        raise ValueError(f"A learning curve takes no time=. {_IN_TIME}")
    if is_out_of_bag(cv):
        raise ValueError('A learning curve needs folds, which cv="oob" lacks. Use cv=5.')
    sizes = read_train_sizes(train_sizes)
    request = read_call(
        estimator,
        X,
        y,
        scoring=scoring,
        cv=5 if cv is None else cv,  # as in learning_curve
        groups=groups,
        time=None,
        sample_weight=sample_weight,
        params=params,
        pos_label=pos_label,
        interval="auto",
        widening=MeanOfFits(),
        confidence_level=confidence_level,
        closed_form=False,
        store_predictions=False,
        workers=Workers(n_jobs, verbose),
        random_state=random_state,
        details=Details(),
    )
    request = replace(request, metrics=request.metrics[:2])  # the first measure, and its loss
    check_before_splitting(request, [MeanOfFits()])
    experiment = set_up(request)
    _check_folds(experiment)
    splits = nested_splits(experiment.main, experiment.seen, sizes, experiment.seed)
    check_inner_splits(estimator, min(splits))

    results = _fit_every_size(experiment, splits)
    *_, fewer, most = results.values()
    curve = LearningCurve(
        name=most.name,
        estimates={size: estimate_of(result) for size, result in results.items()},
        gain=estimate_gain(losses_of(fewer), losses_of(most), request.settings),
        diagnostics=_diagnostics(results),
        pos_label=most.pos_label,
        n_samples=most.n_samples,
        n_groups=most.n_groups,
        n_fits=most.n_fits,
        context=most.context,
    )
    announce(curve.diagnostics)
    return curve


def _check_folds(experiment: Experiment) -> None:
    """Refuse splits that have no next fold to start a training set from."""
    targets = experiment.request.targets
    if targets.time is not None:
        raise ValueError(f"A learning curve takes no cv that moves through time. {_IN_TIME}")
    if targets.labelled is not None:
        raise ValueError(
            "With unlabelled rows, a training size could count labels or rows. Leave those rows "
            "out to draw a learning curve."
        )
    if not all(each.is_partition and not each.is_leave_one_out for each in experiment.main):
        raise ValueError(
            "A learning curve takes its training rows fold by fold, so cv must divide all the rows "
            "into folds of several rows. Random splits, a single split and leave-one-out don't. "
            "Use cv=5, or a splitter such as KFold, GroupKFold or RepeatedKFold."
        )


def _fit_every_size(
    experiment: Experiment, splits: Mapping[int, list[Splits]]
) -> dict[int, RiskResult]:
    """Return each size's result, from one dispatch of all the fits."""
    # What fails even at the largest size is no matter of size, and is raised as it is.
    jobs = [
        Job(experiment.request.estimator, split, may_fail=size < max(splits))
        for size, of_size in splits.items()
        for split in of_size
    ]
    outcome = experiment.engine.run(jobs, refit=False)
    in_turn = iter(outcome.fits)
    fits = {size: [next(in_turn) for _ in of_size] for size, of_size in splits.items()}
    for size in sorted(fits, reverse=True):
        if failure := next((each.failure for each in fits[size] if each.failure), None):
            raise ValueError(
                f"A training size of {size:,} is too small for this model ({failure}), which works "
                f"at {max(fits):,} rows. Start train_sizes above {size:,} rows."
            )
    context = replace(context_after_fits(experiment, outcome.route, None, 0), n_fits=len(jobs))
    results = {}
    for size in sorted(splits, reverse=True):
        try:
            results[size] = _result(experiment, splits[size][0], fits[size], context)
        except ValueError as error:
            error.add_note(f"This was raised at the training size of {size:,}, of train_sizes.")
            raise
    return dict(sorted(results.items()))


def _result(
    experiment: Experiment, first_split: Splits, fits: list[Fits], context: Context
) -> RiskResult:
    """Return the result of one size's fits."""
    request, data, train = experiment.request, experiment.data, first_split.indices()[0]
    predictions = replace(
        experiment.empty_predictions(),
        responses={"main": experiment.in_row_order(fits)},
        is_saturated=not data.is_pairwise
        and is_saturated(
            request.estimator,
            None,
            take(data.X, train),
            len(train),
            len(train),
            take(data.y, train),
        ),
    )
    record, _ = make_record(
        request.metrics, predictions, request.settings, context, workers=request.workers
    )
    return build_result(record, request.settings)


def _diagnostics(results: Mapping[int, RiskResult]) -> tuple[Diagnostic, ...]:
    """Return those of the largest size, and any other that a smaller size's losses show."""
    largest, *smaller = sorted(results, reverse=True)
    found = {each.code: each for each in results[largest].diagnostics}
    for size in smaller:
        for each in results[size].diagnostics:
            if each.metrics:
                cause = f"With {size:,} training rows: {each.cause}"
                found.setdefault(each.code, replace(each, cause=cause))
    # That one is about a single refit. The mean of fits has been widened for their differences.
    found.pop("unstable_fits", None)
    return tuple(found.values())
