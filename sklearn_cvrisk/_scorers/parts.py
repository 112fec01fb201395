"""What a scorer is made of, and which built-in loss is the same thing.

scikit-learn shows a scorer's function and arguments only in private attributes. They are
read here alone, and a scorer without them is simply one of which nothing is known.
"""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sklearn import metrics
from sklearn.dummy import DummyRegressor

from .._core.targets import Targets
from .._core.types import Bounds
from ..losses._base import Loss
from ..losses._likelihood_ratios import NegatedPositiveLikelihoodRatio, NegativeLikelihoodRatio
from ..losses._ranking import OneMinusAUCOfProbabilities, OneMinusAveragePrecisionOfProbabilities
from ..losses._regression import Pinball
from ..losses._table import LOSSES

_SCORER = type(metrics.make_scorer(metrics.accuracy_score))
# What `check_scoring(model)` returns: it calls the model's own `score`.
_OWN_SCORE = type(metrics.check_scoring(DummyRegressor()))

# By function and by its `average`, the built-in loss for a scorer with default arguments.
_BUILT_IN: dict[tuple[Any, str | None], str] = {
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
_OF_PROBABILITIES: dict[Any, Callable[[], Loss]] = {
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


def is_scorer(spec: Any) -> bool:
    """Return whether something is called as ``scorer(estimator, X, y)``, not as a loss is."""
    if isinstance(spec, (_SCORER, _OWN_SCORE)):
        return True
    if isinstance(spec, type) or not callable(spec):
        return False
    try:
        signature = inspect.signature(spec)
    except (TypeError, ValueError):
        return False
    positional = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    return (
        sum(
            each.kind in positional and each.default is each.empty
            for each in signature.parameters.values()
        )
        == 3
    )


def can_score(spec: Any) -> bool:
    """Return whether something could be called as ``scorer(estimator, X, y)``."""
    try:
        inspect.signature(spec).bind(None, None, None)
    except (TypeError, ValueError):
        return False
    return not isinstance(spec, type)


def own_score_of(scorer: Any) -> Any:
    """Return the model whose `score` method a scorer stands for, if it is such a scorer."""
    return getattr(scorer, "_estimator", None) if isinstance(scorer, _OWN_SCORE) else None


def members(scorer: Any) -> dict[str, Any]:
    """Return the scorers inside what `check_scoring` makes of several; otherwise none."""
    return dict(getattr(scorer, "_scorers", {}))


@dataclass(frozen=True)
class Parts:
    """The arguments of `make_scorer`. Of any other callable, only the callable is known."""

    function: Any
    sign: int = 1
    keywords: dict[str, Any] = field(default_factory=dict)
    methods: tuple[str, ...] = ()

    @classmethod
    def of(cls, scorer: Any) -> "Parts":
        """Return a scorer's parts."""
        try:
            methods = scorer._response_method
            methods = (methods,) if isinstance(methods, str) else tuple(methods)
            return cls(scorer._score_func, scorer._sign, dict(scorer._kwargs), methods)
        except AttributeError:
            return cls(scorer)

    def assembled(self, **keywords: Any) -> Any:
        """Return the scorer of these parts, with some keywords changed."""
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
    def is_of_numbers(self) -> bool:
        """Whether the function is one of scikit-learn's regression metrics."""
        return self.is_stock and self.function.__module__ == metrics.r2_score.__module__

    @property
    def is_auc(self) -> bool:
        """Whether the function is scikit-learn's ROC AUC, of any kind."""
        return self.function is metrics.roc_auc_score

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
    def pos_label(self) -> Any:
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
        name = _BUILT_IN.get((self.function, self._average)) if self.is_stock else None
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

    def _argument(self, name: str) -> Any:
        declared = self._declared.get(name)
        default = (
            None if declared is None or declared.default is declared.empty else declared.default
        )
        return self.keywords.get(name, default)

    def _is_default(self, name: str, value: Any) -> bool:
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
