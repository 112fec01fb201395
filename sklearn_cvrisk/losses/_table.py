"""Losses and metrics by name."""

from collections.abc import Callable, Iterable, Mapping

from .._support.checks import resolve, unknown_measure
from . import _confusion, _labels, _probabilities, _queries, _ranking, _regression, _survival
from ._base import FunctionLoss, Loss
from ._regression import OneMinusR2, RootMeanSquaredError

# What a user may pass for one measure: a name, a Loss, a function, or a scorer.
MeasureLike = str | Loss | Callable[..., object]
# What `scoring` and `metrics` take: one measure, several, or several by name.
Measures = MeasureLike | Iterable[MeasureLike] | Mapping[str, MeasureLike]

_BUILT_IN: tuple[Callable[[], Loss], ...] = (
    _labels.ZeroOne,
    _probabilities.LogLoss,
    _probabilities.Brier,
    _regression.SquaredError,
    _regression.AbsoluteError,
    _regression.PercentageError,
    _regression.Pinball,
    _regression.PoissonDeviance,
    _regression.Bias,
    RootMeanSquaredError,
    OneMinusR2,
    _labels.OneMinusAccuracy,
    _confusion.OneMinusPrecision,
    _confusion.OneMinusPPV,
    _confusion.OneMinusRecall,
    _confusion.OneMinusSensitivity,
    _confusion.OneMinusSpecificity,
    _confusion.OneMinusNPV,
    _confusion.OneMinusF1,
    _confusion.SelectionRate,
    _confusion.OneMinusBalancedAccuracy,
    _confusion.OneMinusMacroF1,
    _confusion.OneMinusWeightedF1,
    _confusion.OneMinusMatthews,
    _ranking.OneMinusAUC,
    _ranking.OneMinusOneVsRestAUC,
    _ranking.OneMinusAveragePrecision,
    _queries.NDCG,
    _queries.MeanAveragePrecision,
    _survival.OneMinusConcordance,
    _probabilities.CalibrationSlope,
    _probabilities.CalibrationIntercept,
)
LOSSES = {build().name: build for build in _BUILT_IN}
LOSSES["absolute_percentage_error"] = _regression.PercentageError
LOSSES["pinball"] = _regression.Pinball

# A score is higher-is-better, and is shown as a constant less its loss.
SCORES = {
    wording.key: name
    for name, build in LOSSES.items()
    if (wording := build().wording) is not None and wording.higher_is_better
}

# For a message: the loss that is meant by each of scikit-learn's negated scorers.
_NEGATED = {
    "neg_log_loss": "log_loss",
    "neg_brier_score": "brier",
    "neg_mean_squared_error": "squared_error",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_absolute_error": "absolute_error",
    "neg_mean_absolute_percentage_error": "percentage_error",
    "neg_mean_poisson_deviance": "poisson_deviance",
}


def get_loss(spec: object, *, is_classification: bool = False, parameter: str = "loss") -> Loss:
    """Return a checked loss, given a name, a function or an instance."""
    if isinstance(spec, str):
        if spec == "auto":
            spec = "zero_one" if is_classification else "squared_error"
        elif spec in SCORES:
            raise ValueError(
                f'loss="{spec}" is a score, where higher is better. '
                f'Use loss="{SCORES[spec]}" or metrics=["{spec}"].'
            )
        elif spec not in LOSSES:
            if meant := _NEGATED.get(spec) or _NEGATED.get(f"neg_{spec}"):
                raise ValueError(
                    f'"{spec}" is one of scikit-learn\'s names. Here a loss is never negated, '
                    f'and is named for a single row. Use loss="{meant}".'
                )
            raise unknown_measure(parameter, spec)
    elif callable(spec) and not isinstance(spec, Loss | type):
        spec = FunctionLoss(spec)
    loss = resolve(spec, parameter, Loss, LOSSES)
    loss.check()
    if (wording := loss.wording) is not None and wording.higher_is_better and wording.sign > 0:
        raise ValueError(
            f"The wording of {loss.name} says that higher is better, so it must fall as the loss "
            "rises. Give it an offset and a sign, as Measure.subtracted_from(1) does."
        )
    return loss
