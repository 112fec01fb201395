"""What a scorer is made of, what to call it, and which one a model's own score is."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import RFE
from sklearn.linear_model import RANSACRegressor
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier
from sklearn.semi_supervised import SelfTrainingClassifier

from .._data.targets import Targets
from .._engine.models import final_step, is_search
from .._records.estimate import Measure
from .._support.types import Bounds
from .._support.upstream import is_stock_scorer, own_score_of, scorer_arguments
from ..losses._base import Loss
from ..losses._confusion import NegatedPositiveLikelihoodRatio, NegativeLikelihoodRatio
from ..losses._ranking import OneMinusAUCOfProbabilities, OneMinusAveragePrecisionOfProbabilities
from ..losses._regression import Pinball
from ..losses._table import LOSSES

# By function and by its `average`, the built-in loss for a scorer with default arguments.
_LOSS_OF_SCORER: dict[tuple[object, str | None], str] = {
    (metrics.accuracy_score, None): "one_minus_accuracy",
    (metrics.balanced_accuracy_score, None): "one_minus_balanced_accuracy",
    (metrics.precision_score, "binary"): "one_minus_precision",
    (metrics.recall_score, "binary"): "one_minus_recall",
    (metrics.f1_score, "binary"): "one_minus_f1",
    (metrics.f1_score, "macro"): "one_minus_f1_macro",
    (metrics.f1_score, "weighted"): "one_minus_f1_weighted",
    (metrics.matthews_corrcoef, None): "one_minus_matthews_corrcoef",
    (metrics.roc_auc_score, "macro"): "one_minus_roc_auc",
    (metrics.average_precision_score, "macro"): "one_minus_average_precision",
    (metrics.log_loss, None): "log_loss",
    (metrics.brier_score_loss, None): "brier",
    (metrics.mean_squared_error, None): "squared_error",
    (metrics.root_mean_squared_error, None): "rmse",
    (metrics.mean_absolute_error, None): "absolute_error",
    (metrics.mean_absolute_percentage_error, None): "percentage_error",
    (metrics.mean_poisson_deviance, None): "poisson_deviance",
    (metrics.mean_pinball_loss, None): "pinball",
    (metrics.r2_score, None): "one_minus_r2",
}
# Their functions are private, so they go by name.
_LIKELIHOOD_RATIOS: dict[str, Callable[[], Loss]] = {
    "positive_likelihood_ratio": NegatedPositiveLikelihoodRatio,
    "negative_likelihood_ratio": NegativeLikelihoodRatio,
}
_OF_PROBABILITIES: dict[object, Callable[[], Loss]] = {
    metrics.roc_auc_score: OneMinusAUCOfProbabilities,
    metrics.average_precision_score: OneMinusAveragePrecisionOfProbabilities,
}
_RANGES: dict[Bounds, str] = {
    (0, 1): """accuracy_score average_precision_score completeness_score f1_score fbeta_score
        fowlkes_mallows_score hamming_loss homogeneity_score jaccard_score precision_score
        label_ranking_average_precision_score label_ranking_loss ndcg_score
        normalized_mutual_info_score rand_score
        recall_score roc_auc_score top_k_accuracy_score v_measure_score zero_one_loss""",
    (-1, 1): "adjusted_rand_score cohen_kappa_score matthews_corrcoef",
    (0, math.inf): """hinge_loss log_loss max_error mean_absolute_error mean_gamma_deviance
        mean_pinball_loss mean_squared_error mean_squared_log_error mean_tweedie_deviance
        median_absolute_error mutual_info_score
        root_mean_squared_log_error brier_score_loss coverage_error
        mean_absolute_percentage_error mean_poisson_deviance root_mean_squared_error""",
    (-math.inf, 1): """d2_absolute_error_score d2_brier_score d2_log_loss_score d2_pinball_score
        d2_tweedie_score explained_variance_score r2_score adjusted_mutual_info_score
        balanced_accuracy_score""",
}

# The functions that rank rows or judge probabilities, and would take labels without complaint.
_OF_SCORES = """roc_auc_score average_precision_score top_k_accuracy_score log_loss hinge_loss
    brier_score_loss d2_brier_score d2_log_loss_score coverage_error label_ranking_loss
    label_ranking_average_precision_score"""

_GROUPINGS = "How well two groupings of the cases agree; 1 is perfect."
_SKILL = "The share of a constant prediction's {} that the model removes."
_LOG_MISS = "misses on a logarithmic scale, where ratios count and not differences."
_SHARES = ("precision_score", "recall_score", "top_k_accuracy_score", "hamming_loss")

# By the function's name: its words, where they aren't that name less "score", and its meaning.
_WORDS = {
    "cohen_kappa_score": (
        "kappa statistic",
        "How well the answers agree with the truth: 0 is chance, and 1 perfect.",
    ),
    "precision_score": ("", "Of the answers that name a class, the share that are right."),
    "recall_score": ("", "Of the cases of a class, the share that the model finds."),
    "f1_score": ("F1", "A balance of precision and recall, from 0 to 1."),
    "fbeta_score": ("F-beta", "A weighted balance of precision and recall, from 0 to 1."),
    "jaccard_score": (
        "Jaccard index",
        "Of the cases that are in a class or are said to be, the share that are both.",
    ),
    "hamming_loss": ("Hamming loss", "The share of all labels that are wrong."),
    "roc_auc_score": (
        "ROC AUC",
        "How often a class's cases are ranked above another's; 0.5 is chance.",
    ),
    "average_precision_score": ("", "The precision over all thresholds, from 0 to 1."),
    "top_k_accuracy_score": (
        "top-k accuracy",
        "The share of cases whose true class is among the model's first few choices.",
    ),
    "explained_variance_score": (
        "",
        "The share of the target's variance that the model accounts for, apart from any bias.",
    ),
    "median_absolute_error": (
        "",
        "The size that half of the misses stay under.",
    ),
    "max_error": ("largest error", "The worst miss, in the target's units."),
    "mean_squared_log_error": ("", f"The mean of the squared {_LOG_MISS}"),
    "root_mean_squared_log_error": ("", f"The size of the {_LOG_MISS}"),
    "mean_gamma_deviance": ("", "How far off the predictions are, as ratios; 0 is perfect."),
    "d2_absolute_error_score": ("D² of the absolute error", _SKILL.format("absolute error")),
    "d2_brier_score": ("D² of the Brier score", _SKILL.format("Brier score")),
    "d2_log_loss_score": ("D² of the log loss", _SKILL.format("log loss")),
    "rand_score": ("Rand index", _GROUPINGS),
    "adjusted_rand_score": ("adjusted Rand index", _GROUPINGS),
    "adjusted_mutual_info_score": ("adjusted mutual information", _GROUPINGS),
    "normalized_mutual_info_score": ("normalized mutual information", _GROUPINGS),
    "mutual_info_score": ("mutual information", "How much the answers tell of the truth, in nats."),
    "fowlkes_mallows_score": ("Fowlkes–Mallows index", _GROUPINGS),
    "v_measure_score": ("V-measure", _GROUPINGS),
    "homogeneity_score": ("", "How far each predicted group holds only one class; 1 is perfect."),
    "completeness_score": ("", "How far each class is kept in one predicted group; 1 is perfect."),
}
_KINDS = {
    "macro": "macro",
    "micro": "micro",
    "weighted": "weighted",
    "samples": "per-row",
    "ovo": "one-vs-one",
    "ovr": "one-vs-rest",
}
_SETTINGS = ("beta", "k", "weights")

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


def is_scorer(spec: object) -> bool:
    """Return whether something is called as ``scorer(estimator, X, y)``, not as a loss is."""
    if is_stock_scorer(spec):
        return True
    if isinstance(spec, type) or not callable(spec):
        return False
    try:
        signature = inspect.signature(spec)
    except (TypeError, ValueError):
        return False
    positional = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    required = [
        each
        for each in signature.parameters.values()
        if each.kind in positional and each.default is each.empty
    ]
    return len(required) == 3


def can_score(spec: Any) -> bool:
    """Return whether something could be called as ``scorer(estimator, X, y)``."""
    try:
        inspect.signature(spec).bind(None, None, None)
    except (TypeError, ValueError):
        return False
    return not isinstance(spec, type)


@dataclass(frozen=True)
class ScorerDefinition:
    """The arguments of `make_scorer`. Of any other callable, only the callable is known."""

    function: Any
    sign: int = 1
    keywords: dict[str, Any] = field(default_factory=dict)
    methods: tuple[str, ...] = ()

    @classmethod
    def of(cls, scorer: object) -> "ScorerDefinition":
        """Return what a scorer was made of."""
        arguments = scorer_arguments(scorer)
        return cls(scorer) if arguments is None else cls(*arguments)

    def assembled(self, **keywords: object) -> Any:
        """Return the scorer, with some keywords changed."""
        return metrics.make_scorer(
            self.function,
            response_method=self.methods,
            greater_is_better=self.sign > 0,
            **self.keywords | keywords,
        )

    @property
    def name(self) -> str:
        """The function's name."""
        function = getattr(self.function, "func", self.function)  # see through a partial
        return str(getattr(function, "__name__", type(function).__name__))

    @property
    def is_stock(self) -> bool:
        """Whether the function is scikit-learn's own."""
        return str(getattr(self.function, "__module__", "")).startswith("sklearn.metrics.")

    @property
    def is_of_classes(self) -> bool:
        """Whether the function is one of scikit-learn's classification metrics."""
        return self.is_stock and self.function.__module__ == metrics.accuracy_score.__module__

    @property
    def is_of_clusters(self) -> bool:
        """Whether the function is one of scikit-learn's measures of a clustering."""
        return self.is_stock and self.function.__module__ == metrics.rand_score.__module__

    @property
    def is_of_numbers(self) -> bool:
        """Whether the function is one of scikit-learn's regression metrics."""
        return self.is_stock and self.function.__module__ == metrics.r2_score.__module__

    @property
    def is_auc(self) -> bool:
        """Whether the function is scikit-learn's ROC AUC, of any kind."""
        return self.function is metrics.roc_auc_score

    @property
    def takes_predictions_for_scores(self) -> bool:
        """Whether a function of scores is given what `predict` says, as by default it is."""
        inner = ScorerDefinition(getattr(self.function, "func", self.function))  # of a partial
        is_of_scores = inner.is_stock and inner.name in _OF_SCORES.split()
        return is_of_scores and self.methods[:1] == ("predict",)

    @property
    def is_partial_auc(self) -> bool:
        """Whether it is the ROC AUC up to some false positive rate."""
        return self.is_auc and self.keywords.get("max_fpr") not in (None, 1)

    @property
    def takes_last_class(self) -> bool:
        """Whether it depends on the positive class, and has no argument to name one."""
        return self.is_partial_auc or (self.is_stock and self.name in _LIKELIHOOD_RATIOS)

    @property
    def takes_weights(self) -> bool:
        """Whether the function can be given `sample_weight`."""
        declared = self._declared
        return "sample_weight" in declared or any(
            p.kind is p.VAR_KEYWORD for p in declared.values()
        )

    @property
    def pos_label(self) -> object:
        """The class that the scorer takes as positive, if it names one."""
        is_averaged = self.methods == ("predict",) and self._average not in (None, "binary")
        return None if is_averaged or not self.methods else self._argument("pos_label")

    @property
    def bounds(self) -> Bounds:
        """The range of the function's values, as far as it is known."""
        known = (span for span, names in _RANGES.items() if self.name in names.split())
        low, high = next(known, (-math.inf, math.inf)) if self.is_stock else (-math.inf, math.inf)
        return float(low), float(high)

    def built_in(self, targets: Targets | None = None) -> Loss | None:
        """Return the built-in loss of the same function and arguments, on `targets` if known."""
        if self.is_stock and self.name in _LIKELIHOOD_RATIOS:
            ratio = _LIKELIHOOD_RATIOS[self.name]()
            return ratio if targets is None or _suits(ratio, targets) else None
        name = _LOSS_OF_SCORER.get((self.function, self._average)) if self.is_stock else None
        if name is None:
            return None
        loss: Loss = LOSSES[name]()
        changed = {
            key: value
            for key, value in self.keywords.items()
            if key not in ("average", "pos_label") and not self._is_default(key, value)
        }
        if self.function is metrics.mean_pinball_loss:
            loss = Pinball(changed.pop("alpha", 0.5))
        if changed.get("zero_division") == 0:
            del changed["zero_division"]
        if self.is_auc and changed == {"multi_class": "ovr"}:
            loss = LOSSES["one_minus_roc_auc_ovr"]()
            if targets is not None and targets.is_binary:
                loss = OneMinusAUCOfProbabilities()
            suits = self.methods == ("predict_proba",)
        elif changed:
            return None
        elif loss.response == "score" and self.methods[0] == "predict_proba":
            loss, suits = _OF_PROBABILITIES[self.function](), len(self.methods) == 1
        elif loss.response == "score":
            suits = self.methods[0] == "decision_function" and "predict" not in self.methods
        else:
            suits = self.methods == (loss.response,)
        is_score = loss.wording is not None and bool(loss.wording.higher_is_better)
        if not suits or (is_score and self.sign < 0):
            return None
        return loss if targets is None or _suits(loss, targets) else None

    @property
    def _declared(self) -> dict[str, inspect.Parameter]:
        try:
            return dict(inspect.signature(self.function).parameters)
        except (TypeError, ValueError):
            return {}

    @property
    def _average(self) -> Any:
        return self._argument("average") if self.is_stock else None

    def _argument(self, name: str) -> object:
        declared = self._declared.get(name)
        default = (
            None if declared is None or declared.default is declared.empty else declared.default
        )
        return self.keywords.get(name, default)

    def _is_default(self, name: str, value: object) -> bool:
        default = (
            self._declared[name].default if name in self._declared else inspect.Parameter.empty
        )
        return type(value) is type(default) and bool(value == default)


def _suits(loss: Loss, targets: Targets) -> bool:
    """Return whether a built-in loss gives scikit-learn's value for this kind of y."""
    needs, classes = loss.traits.needs, targets.classes
    if needs == "numbers":
        return True
    if not targets.is_classification:
        return False
    if classes is None:  # several labels a row
        return needs == "labels" and loss.response == "predict"
    return needs != "binary" or len(classes) == 2


def wording_of(definition: ScorerDefinition, key: str, *, is_upside_down: bool = False) -> Measure:
    """Return how to speak of a scorer's function. A user's own goes by its key."""
    words, meaning = key.replace("_", " ") if definition.is_stock else key, ""
    is_known = definition.is_stock and definition.name in _WORDS
    if is_known:
        words, meaning = _WORDS[definition.name]
        words = words or definition.name.removesuffix("_score").replace("_", " ")
        given = definition.keywords
        kinds = [_KINDS.get(str(given.get(name))) for name in ("average", "multi_class")]
        settings = [f"with {name} = {given[name]}" for name in _SETTINGS if given.get(name)]
        words = " ".join(filter(None, [*kinds, words, *settings]))
    if definition.function is metrics.d2_pinball_score:
        words = f"D² of the pinball loss at the {definition.keywords.get('alpha', 0.5):g} quantile"
    if definition.is_partial_auc:
        words = f"partial ROC AUC up to a false positive rate of {definition.keywords['max_fpr']:g}"
        meaning = "The area under that part of the ROC curve, scaled so that 0.5 is chance."
    higher_is_better = (definition.sign > 0) != is_upside_down
    return Measure(
        key,
        words,
        meaning,
        higher_is_better=higher_is_better,
        is_percentage=is_known and definition.name in _SHARES,
        sign=-1.0 if higher_is_better else 1.0,
    )


def behind_own_score(spec: Any) -> Any:
    """Return the name of the score that `check_scoring(model)` stands for; or else `spec`."""
    model = own_score_of(spec)
    return spec if model is None else default_scoring(model) or spec


def default_scoring(estimator: BaseEstimator) -> str | None:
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
