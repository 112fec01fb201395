"""Losses and metrics in words, for summaries and plots."""

_NAMES = {
    "zero_one": "error rate",
    "squared_error": "mean squared error",
    "absolute_error": "mean absolute error",
    "percentage_error": "mean absolute percentage error",
    "log_loss": "log loss",
    "brier": "Brier score",
    "pinball": "pinball loss",
    "poisson_deviance": "mean Poisson deviance",
    "cost": "mean cost",
    "rmse": "root mean squared error",
    "r2": "R²",
    "roc_auc": "ROC AUC",
    "roc_auc_ovr": "one-vs-rest ROC AUC",
    "f1": "F1",
    "f1_macro": "macro F1",
    "f1_weighted": "weighted F1",
    "balanced_accuracy": "balanced accuracy",
    "matthews_corrcoef": "Matthews correlation",
    "average_precision": "average precision",
}


def plain_name(name: str) -> str:
    """Return a loss's or a metric's name in words."""
    if name.startswith("one_minus_"):
        return f"1 - {plain_name(name.removeprefix('one_minus_'))}"
    return _NAMES.get(name, name)
