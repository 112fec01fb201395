"""Risk and intervals for predictions that were made elsewhere."""

from typing import Any

import numpy as np

from ._core.columns import as_array, as_codes, as_complete
from ._core.diagnostic import announce
from ._core.splits import Layout, partition
from ._core.targets import Targets, read_targets
from ._engine.splitting import check_groups_whole
from ._inference.given import read_predictions
from ._inference.scoring import Scorer, responses_of
from ._request import read_metrics, read_settings
from ._result import RiskResult, build_result
from .losses._base import is_for_classes
from .widenings._base import Widening
from .widenings._table import get_free_widening


def holdout_risk(
    y_true: Any,
    y_pred: Any,
    *,
    loss: Any,
    interval: Any = "auto",
    confidence_level: float = 0.95,
    metrics: Any = (),
    pos_label: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    classes: Any = None,
) -> RiskResult:
    """Estimate a model's risk from its predictions on a test set. It needs no widening.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The true values.
    y_pred : array-like of n_samples rows
        What the loss and the metrics need: labels, numbers, scores or probabilities.
        One column of scores or probabilities belongs to the positive class. Given
        probabilities, metrics of labels use the most probable class.
    loss : str, callable or Loss
        As for `CVRiskEstimator`, but there is no ``"auto"``.
    interval, confidence_level, metrics, pos_label, groups, sample_weight
        As for `CVRiskEstimator`.
    classes : array-like, optional
        All the classes, in the order of the columns of `y_pred`. By default, the
        sorted labels of `y_true`.

    Examples
    --------
    >>> result = holdout_risk([0, 1] * 50, ([0, 1] * 4 + [1, 1]) * 10, loss="zero_one")
    >>> result
    RiskResult(zero_one=0.100 [0.049, 0.176] at 95%, n_samples=100)
    """
    result = _assess(None, None, **locals())
    announce(result.diagnostics)
    return result


def out_of_fold_risk(
    y_true: Any,
    y_pred: Any,
    *,
    loss: Any,
    folds: Any = None,
    widening: Any = 1.5,
    interval: Any = "auto",
    confidence_level: float = 0.95,
    metrics: Any = (),
    pos_label: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    classes: Any = None,
) -> RiskResult:
    """Estimate a model's risk from out-of-fold predictions, such as `cross_val_predict`'s.

    Parameters
    ----------
    y_true, y_pred, loss
        As for `holdout_risk`.
    folds : array-like of shape (n_samples,), optional
        The label of each row's fold. AUC needs it, and the baseline uses it.
    widening : float or Widening, default=1.5
        A widening that needs no extra fit.
    interval, confidence_level, metrics, pos_label, groups, sample_weight, classes
        As for `holdout_risk`.

    Examples
    --------
    >>> y = [0, 1] * 500
    >>> wrong = [row % 20 in (0, 7, 13) for row in range(1000)]
    >>> y_pred = [label ^ flip for label, flip in zip(y, wrong)]
    >>> result = out_of_fold_risk(y, y_pred, loss="zero_one", metrics=["accuracy"])
    >>> [round(end, 2) for end in result.metrics["accuracy"].widened_interval]
    [0.81, 0.88]
    """
    arguments = dict(locals())
    widening = get_free_widening(arguments.pop("widening"), "out_of_fold_risk")
    result = _assess(widening, arguments.pop("folds"), **arguments)
    announce(result.diagnostics)
    return result


def _assess(
    widening: Widening | None,
    folds: Any,
    *,
    y_true: Any,
    y_pred: Any,
    loss: Any,
    interval: Any,
    confidence_level: float,
    metrics: Any,
    classes: Any,
    **columns: Any,
) -> RiskResult:
    if isinstance(loss, str) and loss == "auto":
        raise ValueError('Without a model there is no loss="auto". Name one, such as "zero_one".')
    wanted = read_metrics(loss, metrics, False)
    y_true, y_pred = as_complete(y_true, "y_true"), as_array(y_pred, "y_pred")
    if len(y_pred) != len(y_true):
        raise ValueError(f"y_true has {len(y_true):,} rows and y_pred has {len(y_pred):,}.")
    is_classification = (
        classes is not None
        or columns["pos_label"] is not None
        or y_true.dtype.kind in "US"
        or any(is_for_classes(metric.loss) for metric in wanted)
    )
    targets = read_targets(y_true, is_classification=is_classification, classes=classes, **columns)
    settings = read_settings(interval, widening, confidence_level, wanted, targets)
    predictions = read_predictions(y_pred, responses_of(wanted), targets, classes)

    layout, main = Layout(rows=slice(None), folds=None, shape=(1, 1, 1)), []
    if folds is not None:
        main = [partition(*_read_folds(folds, targets))]
        layout = Layout(rows=slice(None), folds=main[0].blocks[0], shape=(1, len(main[0]), 1))
    elif widening is not None and (
        within := [m.name for m in wanted if m.loss.traits.within_folds]
    ):
        raise ValueError(
            f"{within[0]} needs folds=, the fold of each row. Scores from different models are not "
            "comparable, so pooling them would give a biased value."
        )
    scorer = Scorer(wanted, targets, {"main": layout}, main)
    record, _ = scorer.record(
        {"main": predictions}, route="holdout" if widening is None else "out_of_fold"
    )
    return build_result(record, settings)


def _read_folds(folds: Any, targets: Targets) -> tuple[Any, int]:
    """Return each row's fold as a number, and the number of folds."""
    codes = as_codes(folds, "folds", len(targets))
    if not codes.any():
        raise ValueError("folds has a single fold. For predictions of one model, use holdout_risk.")
    if (groups := targets.groups) is not None:
        fold_of = np.empty(len(groups), dtype=np.intp)
        fold_of[groups] = codes
        if (cut := fold_of[groups] != codes).any():
            test = codes == codes[cut.argmax()]
            label = np.ravel(folds)[cut.argmax()]
            check_groups_whole(groups, ~test, test, f"In folds, the split that tests fold {label}")
    return codes, int(codes.max()) + 1
