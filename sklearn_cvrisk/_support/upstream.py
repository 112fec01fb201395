"""All that is private to scikit-learn or joblib, or that differs between their releases.

No other module reads such things, so this is the one to review when either has a new release.
It was checked against scikit-learn 1.6 to 1.10.
"""

import inspect
from collections import UserList
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple, TypeVar

import numpy as np
from joblib.externals.loky.process_executor import TerminatedWorkerError as TerminatedWorkerError
from joblib.parallel import get_active_backend
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import accuracy_score, check_scoring, make_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils import Bunch, _safe_indexing
from sklearn.utils.class_weight import compute_class_weight

from .types import Array, Floats, Ints

Table = TypeVar("Table")


# joblib's backends.


def backend_uses_threads() -> bool:
    """Return whether the active backend runs its tasks in this process."""
    return bool(getattr(get_active_backend()[0], "uses_threads", False))


def backend_streams_results() -> bool:
    """Return whether the active backend can hand over each result as it is ready."""
    return bool(get_active_backend()[0].supports_return_generator)


# Rows and columns.


def take_by_position(data: Table, positions: Ints, axis: int) -> Table:
    """Return rows or columns of any container that scikit-learn's own splits accept."""
    taken: Table = _safe_indexing(data, positions, axis=axis)
    return taken


def plain_columns(columns: object) -> object:
    """Return the columns of one of a fitted ColumnTransformer's branches."""
    # In 1.6, the remainder's are a list that warns when it is read.
    return columns.data if isinstance(columns, UserList) else columns


# Scorers. One without the expected attributes is simply one of which nothing is known.

_MADE_SCORER = type(make_scorer(accuracy_score))
# What `check_scoring(model)` returns: it calls the model's own `score`.
_OWN_SCORE = type(check_scoring(DummyRegressor()))


class ScorerArguments(NamedTuple):
    """What `make_scorer` was given."""

    function: Callable[..., float]
    sign: int
    keywords: dict[str, object]
    methods: tuple[str, ...]


def is_stock_scorer(scorer: object) -> bool:
    """Return whether `make_scorer` made this, or `check_scoring` from a model's own `score`."""
    return isinstance(scorer, (_MADE_SCORER, _OWN_SCORE))


def scorer_arguments(scorer: object) -> ScorerArguments | None:
    """Return what a scorer of `make_scorer` is made of; None for anything else."""
    names = ("_score_func", "_sign", "_kwargs", "_response_method")
    try:
        function, sign, keywords, methods = (getattr(scorer, name) for name in names)
    except AttributeError:
        return None
    methods = (methods,) if isinstance(methods, str) else tuple(methods)
    return ScorerArguments(function, sign, dict(keywords), methods)


def own_score_of(scorer: object) -> BaseEstimator | None:
    """Return the model whose `score` method a scorer stands for, if it is such a scorer."""
    return getattr(scorer, "_estimator", None) if isinstance(scorer, _OWN_SCORE) else None


def scorers_inside(scorer: object) -> dict[str, Callable[..., float]]:
    """Return the scorers inside what `check_scoring` makes of several; otherwise none."""
    return dict(getattr(scorer, "_scorers", {}))


# Searches.


class ShowsRawScores(BaseEstimator):
    """A base for a search that needs its scorers' own return values, and a say in the routing."""

    def _receive_scores(self, fits: list[dict[str, object]]) -> None:
        """Take a record for each candidate and split, before they are turned into arrays."""
        raise NotImplementedError

    def _skipped_splits(self) -> Collection[int]:
        """Return the splits that a score is averaged without, if it has no value in them."""
        raise NotImplementedError

    def _format_results(
        self,
        candidate_params: Sequence[Mapping[str, object]],
        n_splits: int,
        out: list[dict[str, object]],
        *args: object,
        **kwargs: object,
    ) -> object:
        self._receive_scores(out)
        results = super()._format_results(candidate_params, n_splits, out, *args, **kwargs)
        if not (skipped := self._skipped_splits()):
            return results
        # With a NaN in every candidate's mean, scikit-learn would choose the first.
        kept = [fit for place, fit in enumerate(out) if place % n_splits not in skipped]
        others = super()._format_results(candidate_params, n_splits - len(skipped), kept)
        for name in [name for name in others if name.startswith("mean_test_")]:
            if np.isnan(results[name]).all():
                for statistic in ("mean", "std", "rank"):
                    column = statistic + name.removeprefix("mean")
                    results[column] = others[column]
        return results

    def _for_model(self, routed: dict[str, object], given: Mapping[str, Any]) -> dict[str, object]:
        """Return the model's fit parameters, given scikit-learn's choice among all of `fit`'s."""
        raise NotImplementedError

    def _get_routed_params_for_fit(self, params: Mapping[str, object]) -> Bunch:
        routed = super()._get_routed_params_for_fit(params)
        routed.estimator.fit = self._for_model(dict(routed.estimator.fit), params)
        return routed


def predicts_survival_time(model: BaseEstimator) -> bool:
    """Return whether a model of scikit-survival predicts a time, where most predict a risk."""
    return not getattr(model, "_predict_risk_score", True)


def routed_by_search(search: BaseEstimator, params: Mapping[str, object]) -> Bunch:
    """Return what a search's `fit` would send to its `estimator`, `splitter` and `scorer`."""
    return search._get_routed_params_for_fit(params)


def search_history(search: BaseEstimator) -> Mapping[str, Array]:
    """Return a fitted search's results, with every round of a halving search.

    From 1.10, `cv_results_` has only the last round. `best_index_` always refers to `cv_results_`.
    """
    history: Mapping[str, Array] = getattr(search, "all_cv_results_", search.cv_results_)
    return history


# Pipelines.


def calling_pipelines() -> Iterator[tuple[Pipeline, object, object]]:
    """Yield each Pipeline that is being fitted around this call, with its X and y.

    scikit-learn does not tell a step what Pipeline it is in, so this reads the call stack.
    """
    frame = inspect.currentframe()
    while frame is not None:
        found = frame.f_locals if frame.f_code.co_name.startswith("fit") else {}
        if isinstance(caller := found.get("self"), Pipeline):
            yield caller, found.get("X"), found.get("y")
        frame = frame.f_back


# Forests.


def input_of_trees(forest: BaseEstimator, X: object) -> Floats:
    """Return X as a fitted forest hands it to its trees, which must not check it again.

    From 1.10, that includes the forest's own codes for `categorical_features`.
    """
    checked: Floats = forest._validate_X_predict(X)
    return checked


# Models' parameters.

# From 1.7, "balanced" evens out the classes' weights, and before that their rows.
BALANCES_WEIGHTS = "sample_weight" in inspect.signature(compute_class_weight).parameters


def settings_of(model: BaseEstimator) -> dict[str, Any] | None:
    """Return a model's parameters, spelled alike in every release; None if they can't be.

    Only known spellings are translated. Any other name or value comes back as it is.
    """
    if hasattr(model, "_skl_callbacks"):
        return None  # from 1.9, a callback may stop a fit early, and is no parameter
    try:
        settings = {
            name: getattr(model, name) for name in inspect.signature(type(model)).parameters
        }
    except AttributeError:
        return None
    if type(model) is LogisticRegression:
        return _logistic_settings(settings)
    if type(model) is LinearRegression:
        settings.setdefault("tol", 0.0)  # new in 1.7
    if type(model) is Pipeline and _is_among(settings.get("transform_input"), ("X_val",)):
        settings["transform_input"] = None  # 1.10's default acts only on a fit that gets X_val
    settings.pop("force_int_remainder_cols", None)  # until 1.8; it only changes what is shown
    return settings


def _logistic_settings(given: dict[str, Any]) -> dict[str, Any] | None:
    """State the penalty as 1.10 does, by `alpha` and `l1_ratio`, with no deprecated values."""
    settings = dict(given)
    if "C" not in settings or "l1_ratio" not in settings:
        return None
    C = settings.pop("C")
    has_alpha = "alpha" in settings  # from 1.10
    if has_alpha:
        for name, default in (("dual", False), ("intercept_scaling", 1.0)):
            if _is_among(settings.get(name), "deprecated"):
                settings[name] = default
    if not (has_alpha and _is_among(C, "deprecated")):
        if not isinstance(C, Real) or not float(C) > 0:
            return None
        settings["alpha"] = 1 / float(C)

    # Until 1.7, `penalty` says which kind it is. It may still do so until 1.9, over `l1_ratio`.
    penalty = settings.pop("penalty", "deprecated")
    if not _is_among(penalty, None, "l2", "elasticnet", "deprecated"):
        return None
    if penalty is None:
        settings["alpha"] = 0.0
    is_unpenalised = isinstance(settings["alpha"], Real) and float(settings["alpha"]) == 0
    if penalty == "l2" or is_unpenalised or settings["l1_ratio"] is None:
        settings["l1_ratio"] = 0.0

    # Until 1.7. With two classes, only "multinomial" is another model.
    if not _is_among(settings.pop("multi_class", "auto"), "auto", "ovr", "deprecated"):
        return None
    return settings


def _is_among(value: object, *options: str | tuple[str, ...] | None) -> bool:
    """Compare a parameter, which may be anything, with texts, tuples of them, or None."""
    parts = value if isinstance(value, tuple) else (value,)
    return all(isinstance(part, str | None) for part in parts) and value in options


def solver_of(model: LogisticRegression) -> str:
    """Return the solver that fitted a logistic regression. From 1.10, "auto" leaves it open."""
    return str(model.solver_ if model.solver == "auto" else model.solver)


def is_multinomial(model: BaseEstimator) -> bool:
    """Return whether even two classes get a softmax, as one could ask for until 1.7."""
    return _is_among(getattr(model, "multi_class", None), "multinomial")
