"""Check what the user asked for, before any work is done."""

from collections.abc import Sequence
from typing import Any

from ._core.checks import check_level
from ._core.targets import Targets
from ._inference.estimates import Settings
from .intervals._binomial import not_a_proportion
from .intervals._table import get_interval
from .losses._table import Metric, get_loss, get_metrics
from .widenings._base import Widening


def read_metrics(loss: Any, metrics: Any, is_classification: bool) -> list[Metric]:
    """Return the loss, followed by the metrics."""
    main = get_loss(loss, is_classification=is_classification)
    return [Metric(main.name, main), *get_metrics(metrics)]


def read_settings(
    interval: Any,
    widening: Widening | None,
    confidence_level: Any,
    metrics: Sequence[Metric],
    targets: Targets,
) -> Settings:
    """Return the settings, having checked them and the metrics against the true values."""
    method, loss = get_interval(interval), metrics[0].loss
    for metric in metrics:
        metric.loss.check_targets(targets)
    is_continuous = loss.traits.needs == "numbers" or (
        loss.response != "predict" and not loss.traits.is_proportion
    )
    if method.is_for_proportions and is_continuous and loss.traits.needs is not None:
        raise not_a_proportion(method, loss.name)
    if method.is_for_time_order and targets.groups is not None:
        raise ValueError(
            f'interval="{method.name}" is for one series of rows in time order, and can\'t be used '
            'with groups. Leave out one of the two: interval="auto" allows for groups.'
        )
    return Settings(
        interval=method, widening=widening, confidence_level=check_level(confidence_level)
    )
