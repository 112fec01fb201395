"""What ``scoring=None`` means for a model."""

from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import RFE
from sklearn.linear_model import RANSACRegressor
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier
from sklearn.semi_supervised import SelfTrainingClassifier

from .._engine.models import final_step, is_search
from .parts import own_score_of

# The classes whose own `score` method is known to be accuracy or R², or that of their model.
_SCORES: dict[type, str] = {
    ClassifierMixin: "accuracy",
    DummyClassifier: "accuracy",
    KNeighborsClassifier: "accuracy",
    RadiusNeighborsClassifier: "accuracy",
    MultiOutputClassifier: "accuracy",
    RegressorMixin: "r2",
    DummyRegressor: "r2",
}
# Likewise in libraries that may not be installed, by package and class.
_SCORES_BY_NAME = {
    ("catboost", "CatBoostClassifier"): "accuracy",
    ("catboost", "CatBoostRegressor"): "r2",
}
_DELEGATES = (RFE, RANSACRegressor, SelfTrainingClassifier)


def behind_own_score(spec: Any) -> Any:
    """Return the name of the score that `check_scoring(model)` stands for; or else `spec`."""
    model = own_score_of(spec)
    return spec if model is None else default_scoring(model) or spec


def default_scoring(estimator: Any) -> str | None:
    """Return "accuracy" or "r2" if that is what the model's `score` computes."""
    model = final_step(estimator)[1]
    owner = next((base for base in type(model).__mro__ if "score" in vars(base)), None)
    if owner is None or owner in _SCORES:
        return None if owner is None else _SCORES[owner]
    if known := _SCORES_BY_NAME.get((owner.__module__.partition(".")[0], owner.__name__)):
        return known
    if owner in _DELEGATES or owner.__module__.startswith("sklearn_cvrisk."):
        return "r2" if model.estimator is None else default_scoring(model.estimator)
    if not is_search(model) and not (
        owner.__module__.startswith("sklearn.") and hasattr(model, "scoring")
    ):
        return None
    # A model that tunes itself scores by its own `scoring`.
    scoring = model.scoring
    if scoring is None or (isinstance(scoring, str) and scoring == "warn"):
        if is_search(model):
            return default_scoring(model.estimator)
        return "accuracy" if is_classifier(model) else "r2"
    return scoring if isinstance(scoring, str) and scoring in ("accuracy", "r2") else None
