"""A booster that stops early on some of its own training rows."""

import math
from collections.abc import Iterator
from copy import deepcopy
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import GroupShuffleSplit, train_test_split
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ._data.columns import as_codes, as_complete, check_aligned, check_length, from_list
from ._data.splits import read_time
from ._engine.boosters import QUERIES, FitArguments, by_query, fit_until_stopped, no_queries
from ._engine.data import take, with_rows
from ._engine.models import booster_library, is_ranker
from ._support.checks import check_count, check_number
from ._support.strategies import Upgradable
from ._support.types import Array, Estimator, Ints, Rows

# A heuristic: how often groups are drawn again while they hold all the rows of some class.
_ATTEMPTS = 100
# The boosters' evaluation sets, queries and offsets. Each would have to follow the rows that are
# set aside, and an offset the predictions too.
_REFUSED = {"eval_set", "eval_X", "eval_y", "group", "qid", "base_margin", "init_score", "baseline"}


class EarlyStopping(MetaEstimatorMixin, Upgradable):
    """Stop a booster early on a share of its own training rows, and so never on a tested row.

    The rows that are set aside are the latest stamps if `fit` gets `time`, or else whole groups
    if it gets `groups`, or else random rows, stratified for a classifier. The booster is fitted
    on the others, and stops by its own rule and its own evaluation metric.

    Parameters
    ----------
    estimator : estimator
        A classifier or a regressor of LightGBM, XGBoost or CatBoost, or a ranker of the first
        two. Its own number of iterations is the most that are made.
    validation_fraction : float, default=0.2
        The share of the rows, or of the groups, to set aside.
    n_iter_no_change : int, default=10
        Stop after so many iterations with no improvement. It replaces the booster's own setting.
    random_state : int, RandomState or None, default=0
        Seeds the choice of the rows that are set aside.

    Attributes
    ----------
    estimator_ : estimator
        The fitted booster, which predicts from its best iteration.
    best_iteration_ : int
        As the booster numbers it: LightGBM from 1, and XGBoost and CatBoost from 0.
    n_features_in_ : int
        The number of features.

    Notes
    -----
    It may stand alone or be a Pipeline's last step, whose earlier steps see all its training
    rows. This library's functions and searches give it those rows' groups, stamps and weights,
    with metadata routing on or off. scikit-learn's own `cross_validate` and searches give it
    `groups` only with routing on, or as a Pipeline step's parameter.

    The model in `estimator_` is not fitted again on the rows that were set aside, and it takes no
    offsets. Give CatBoost its `cat_features` as a tuple, since scikit-learn can't clone it with
    a list.
    """

    estimator_: Any
    __metadata_request__fit: ClassVar = {"groups": True, "time": True, "sample_weight": True}

    def __init__(
        self,
        estimator: Estimator,
        *,
        validation_fraction: float = 0.2,
        n_iter_no_change: int = 10,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.estimator = estimator
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.random_state = random_state

    def fit(
        self,
        X: Rows,
        y: Rows,
        *,
        groups: Rows | None = None,
        time: Rows | None = None,
        sample_weight: Rows | None = None,
        **params: object,
    ) -> Self:
        """Set some rows aside, and fit the booster on the rest until it stops improving on those.

        Parameters
        ----------
        X : array-like, frame or sparse matrix, of n_samples rows
            The features, in any form that the booster takes.
        y : array-like of n_samples rows
            The true values.
        groups, time : array-like of shape (n_samples,), optional
            As for `CVRiskEstimator.fit`. A ranker's groups are its queries.
        sample_weight : array-like of shape (n_samples,), optional
            Weights both the fit and the rows that it stops on.
        **params : dict
            Settings for the booster's `fit`, such as `eval_metric` or `cat_features`.

        Returns
        -------
        EarlyStopping
            This estimator, fitted.
        """
        patience = check_count(self.n_iter_no_change, "n_iter_no_change", 1)
        if booster_library(self.estimator) is None:
            raise TypeError(
                "EarlyStopping takes a model of LightGBM, XGBoost or CatBoost; got "
                f"{type(self.estimator).__name__}. In a Pipeline, wrap only the last step. "
                "scikit-learn's own boosters have n_iter_no_change."
            )
        if refused := sorted(_REFUSED & params.keys()):
            raise ValueError(
                f"EarlyStopping can't take {refused[0]}: it makes the evaluation set itself, from "
                "X, y, groups, time and sample_weight alone. Leave it out."
            )
        check_aligned(X=X, y=y, groups=groups, time=time, sample_weight=sample_weight)
        labels = as_complete(y, "y")
        X = with_rows(from_list(X) if isinstance(X, list | tuple) else X, len(labels))
        codes = None if groups is None else as_codes(groups, "groups", len(labels))
        by_row: dict[str, Array] = {}
        if sample_weight is not None:
            by_row["sample_weight"] = as_complete(sample_weight, "sample_weight")
            check_length(by_row["sample_weight"], "sample_weight", len(labels))
        if is_ranker(self.estimator):
            if codes is None:
                raise no_queries(self.estimator)
            by_row[QUERIES] = codes

        def arguments(rows: Ints) -> FitArguments:
            own: dict[str, object] = {name: values[rows] for name, values in by_row.items()}
            found = take(X, rows), labels[rows], own | params
            return by_query(self.estimator, found) if QUERIES in own else found

        training, validation = map(arguments, self._split(labels, codes, time))
        booster = clone(self.estimator)
        self.best_iteration_ = fit_until_stopped(booster, training, validation, patience)
        self.estimator_, self.n_features_in_ = booster, booster.n_features_in_
        return self

    def _split(self, y: Array, groups: Ints | None, time: Rows | None) -> tuple[Ints, Ints]:
        """Return the rows to fit on, which hold every class, and those to stop on."""
        classes = y if is_classifier(self.estimator) and y.ndim == 1 else None
        for fitted, aside in self._splits(len(y), classes, groups, time):
            if classes is None or np.isin(classes[aside], classes[fitted]).all():
                return fitted, aside
        raise ValueError(
            "The rows that EarlyStopping sets aside hold all those of some class, so the booster "
            "could not learn it. Lower validation_fraction, or merge rare classes."
        )

    def _splits(
        self, n_rows: int, classes: Array | None, groups: Ints | None, time: Rows | None
    ) -> Iterator[tuple[Ints, Ints]]:
        share = check_number(self.validation_fraction, "validation_fraction", 0, 1, strict=True)
        rows, seed = np.arange(n_rows), self.random_state
        units = groups if time is None else read_time(time, n_rows)
        if units is None:
            yield train_test_split(rows, test_size=share, stratify=classes, random_state=seed)
        elif not units.any():
            raise ValueError(
                f"EarlyStopping sets aside whole {'groups' if time is None else 'stamps'}, and its "
                "training rows have only one. Use splits that train on two or more."
            )
        elif time is None:
            splitter = GroupShuffleSplit(_ATTEMPTS, test_size=share, random_state=seed)
            yield from splitter.split(rows, groups=groups)
        else:
            # The stamp at which the last share of the rows begins. The earliest always trains.
            first = max(np.sort(units)[-math.ceil(share * n_rows)], 1)
            yield rows[units < first], rows[units >= first]

    @property
    def _booster(self) -> Any:
        check_is_fitted(self)
        return self.estimator_

    def predict(self, X: Rows) -> Any:
        """Return the booster's predictions.

        Parameters
        ----------
        X : array-like of n_samples rows
            The features.

        Returns
        -------
        ndarray of shape (n_samples, ...)
            The predicted labels, numbers or scores.
        """
        return self._booster.predict(X)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Rows) -> Any:
        """Return the booster's probabilities.

        Parameters
        ----------
        X : array-like of n_samples rows
            The features.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            A column for each of `classes_`.
        """
        return self._booster.predict_proba(X)

    @available_if(lambda self: not is_ranker(self.estimator))
    def score(self, X: Rows, y: Rows, sample_weight: Rows | None = None) -> float:
        """Return a classifier's accuracy, or a regressor's R².

        Parameters
        ----------
        X, y : array-like of n_samples rows
            The features and the true values.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row.

        Returns
        -------
        float
            Higher is better.
        """
        metric = accuracy_score if is_classifier(self) else r2_score
        return float(metric(y, self.predict(X), sample_weight=sample_weight))

    @property
    def classes_(self) -> Array:
        """The booster's classes."""
        return np.asarray(self._booster.classes_)

    def __sklearn_tags__(self) -> Tags:
        return deepcopy(get_tags(self.estimator))
