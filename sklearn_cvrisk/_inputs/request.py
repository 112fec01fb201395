"""The one place where every entry point reads and checks what the user asked for."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from .._data.columns import as_complete, is_text, stray_labels
from .._data.targets import Targets, event_and_time, find_class, read_targets
from .._engine.data import Metadata
from .._engine.fitting import Details
from .._engine.models import innermost, is_ranker, is_semi_supervised
from .._estimation.estimates import Settings
from .._estimation.thresholds import positive_of
from .._scorers.inspection import ScorerDefinition, is_scorer
from .._scorers.scorer_loss import ScorerLoss
from .._scorers.specs import AskedScorer, read_metrics
from .._scorers.trial import RESPONSES
from .._support.checks import check_flag, check_level
from .._support.types import CV, Estimator, RandomState, Response, Rows
from .._support.workers import Workers
from ..intervals._base import IntervalMethod
from ..intervals._binomial import not_a_proportion
from ..intervals._table import get_interval
from ..losses._labels import OneMinusAccuracy, ZeroOne
from ..losses._metric import Asked, Metric
from ..losses._table import SCORES, MeasureLike, Measures, get_loss
from ..widenings._base import Widening

Kind = Literal["classes", "numbers", "clusters"] | None
ClosedForm = bool | Literal["approximate"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Request:
    """All that one call asks of a cross-validation. `cv` is checked when its splits are drawn."""

    # The model and the rows, as the user gave them, and what is routed with them.
    estimator: Estimator
    X: Rows
    y: Rows
    metadata: Metadata
    # The steps of a Pipeline that were fitted before the rows got here.
    steps_outside: tuple[str, ...] = ()

    # What to measure, from `read_measures` and `read_settings`. The first metric is the risk.
    targets: Targets
    metrics: list[Metric]
    settings: Settings

    # How to split and fit.
    cv: CV
    random_state: RandomState
    workers: Workers
    closed_form: ClosedForm = False
    refit: bool = False

    # What to keep: the predictions, and what else of the main fits and of the widening's.
    store_predictions: bool = False
    details: Details = field(default_factory=Details)
    extra_details: Details = field(default_factory=Details)

    def __post_init__(self) -> None:
        check_flag(self.refit, "refit")
        check_flag(self.store_predictions, "store_predictions")
        if not isinstance(self.closed_form, bool | np.bool_) and self.closed_form != "approximate":
            raise TypeError(
                f'closed_form must be True, False or "approximate"; got {self.closed_form!r}.'
            )

    @property
    def responses(self) -> list[Response]:
        """The distinct responses that the metrics need."""
        return responses_for(self.metrics)


def responses_for(metrics: Iterable[Metric]) -> list[Response]:
    """Return the distinct responses that some metrics need."""
    return list(dict.fromkeys(each for metric in metrics for each in metric.responses))


def is_auto_loss(loss: object) -> bool:
    """Return whether the choice of a loss is left to the library."""
    return isinstance(loss, str) and loss == "auto"


def usual_score(y: Rows, model: Estimator | None = None) -> str | None:
    """Return the measure of a survival target or of a ranker, which no other default suits."""
    if isinstance(y, np.ndarray) and event_and_time(y) is not None:
        return "concordance"
    return "ndcg" if model is not None and is_ranker(innermost(model)) else None


def read_measures(
    y: Rows,
    *,
    kind: Kind,
    offered: Collection[Response] = RESPONSES,
    loss: MeasureLike | None = "auto",
    metrics: Measures | None = (),
    scoring: Sequence[Asked | AskedScorer] = (),
    pos_label: object = None,
    classes: Rows | None = None,
    sample_weight: Rows | None = None,
    groups: Rows | None = None,
    time: Rows | None = None,
    model: Estimator | None = None,
) -> tuple[Targets, list[Metric]]:
    """Return the checked true values, and the metrics, of which the first is the risk.

    `kind` is what the model predicts, if that is known, and `offered` are the responses that it
    has. `scoring`, from `read_scoring`, takes the place of both `loss` and `metrics`: its first
    entry as a loss is the risk.

    This is the one rule for what is classification. The model's kind decides. Without
    one, it is classification if y holds text, if classes or a positive class are named,
    or if the loss is for classes. If only another metric is, y is classes for that alone.
    """
    if is_auto_loss(loss) and not scoring and (usual := usual_score(y, model)):
        loss = SCORES[usual]
    asked = _list_asked(loss, metrics, scoring, kind)
    is_declared, is_inferred = kind == "classes", False
    if kind in (None, "clusters"):
        is_declared = (
            classes is not None
            or pos_label is not None
            or asked[0].is_for_classes
            or is_text(as_complete(y, "y"))
        )
        is_inferred = not is_declared and any(each.is_for_classes for each in asked)
    targets = read_targets(
        y,
        is_classification=is_declared or is_inferred,
        pos_label=pos_label,
        classes=classes,
        sample_weight=sample_weight,
        groups=groups,
        time=time,
        is_semi_supervised=kind == "classes" and is_semi_supervised(model),
    )
    is_clustered = kind == "clusters"
    if kind is None:  # a measure of clusterings then says that the predictions are clusters
        scorers = [each.scorer for each in asked if isinstance(each, AskedScorer)]
        is_clustered = any(ScorerDefinition.of(scorer).is_of_clusters for scorer in scorers)
    targets = replace(targets, is_inferred=is_inferred, is_clustered=is_clustered)
    if pos_label is None:
        targets = _with_positive(targets, asked, model)
    others = bind(asked[1:], targets, offered)
    risk = _as_risk(others[0], targets) if scoring else bind(asked[:1], targets, offered)[0]
    return targets, with_distinct_names([risk, *others])


def _list_asked(
    loss: MeasureLike | None,
    metrics: Measures | None,
    scoring: Sequence[Asked | AskedScorer],
    kind: Kind,
) -> list[Asked | AskedScorer]:
    """Return what was asked for as the risk, and then the metrics."""
    if scoring:
        has_loss = loss is not None and not is_auto_loss(loss)
        if has_loss or read_metrics(metrics):
            raise ValueError(
                "scoring takes the place of both loss and metrics, so it can't be given beside "
                "them. List every measure in scoring, with the main one first."
            )
        return [scoring[0], *scoring]
    if is_scorer(loss):
        raise TypeError(
            "loss takes a function of y_true and y_pred, not a scorer. Put the scorer in "
            "metrics=, or pass it to cross_val_interval as scoring=."
        )
    risk = Asked(None, get_loss(loss, is_classification=kind == "classes"))
    return [risk, *read_metrics(metrics)]


def read_settings(
    interval: str | IntervalMethod,
    widening: Widening | None,
    confidence_level: float,
    targets: Targets,
    metrics: Sequence[Metric],
) -> Settings:
    """Return how to find the intervals, checked against the rows and the metrics."""
    has_groups, has_time = targets.groups is not None, targets.time is not None
    resampled = [metric.name for metric in metrics if metric.traits.is_resampled]
    if resampled and widening is None and has_groups and has_time:
        raise ValueError(
            f"The scorer {resampled[-1]} can be resampled by groups or by time, and not by both. "
            "Make a result with each, and report the wider interval."
        )
    settings = Settings(
        interval=get_interval(interval),
        widening=widening,
        confidence_level=check_level(confidence_level),
    )
    check_settings(settings, metrics[0], has_groups=has_groups and not has_time)
    return settings


def bind(
    asked: Iterable[Asked | AskedScorer], targets: Targets, offered: Collection[Response]
) -> list[Metric]:
    """Return the metrics, each checked against the true values."""
    try:
        metrics = []
        for each in asked:
            # A scorer that returns a dict stands for several metrics.
            resolved = each.resolve(targets, offered) if isinstance(each, AskedScorer) else [each]
            metrics += [_metric_of(one, targets) for one in resolved]
        return metrics
    except ValueError as error:
        if words := stray_labels(targets.classes):
            raise type(error)(f"{words} {error}") from error
        raise


def _metric_of(asked: Asked, targets: Targets) -> Metric:
    metric = asked.on(targets)
    if not isinstance(asked.loss, ScorerLoss):
        return metric
    identity = replace(metric.identity, settings=(asked.loss.settings(targets),))
    return replace(metric, identity=identity, also_needs=asked.loss.responses[1:])


def _with_positive(
    targets: Targets, asked: Iterable[Asked | AskedScorer], model: Estimator | None
) -> Targets:
    """Take the positive class that a scorer object was given, or else the model.

    A scorer's 1 is its default, which is the library's too.
    """
    if targets.classes is None or not targets.is_binary:
        return targets
    scorers = [each for each in asked if isinstance(each, AskedScorer)]
    given = {
        f"The scorer {each.name or ''}".strip(): each.pos_label
        for each in scorers
        if not isinstance(each.spec, str)
    }
    given = {owner: label for owner, label in given.items() if label != 1}
    for owner, label in (given | {"The model": positive_of(model)}).items():
        if label is None:
            continue
        if (positive := find_class(label, targets.classes)) is None:
            raise ValueError(
                f"{owner} takes {label!r} as the positive class, which is not one of "
                f"{targets.classes.tolist()}. Name it with pos_label=."
            )
        # A scorer's name, such as "f1", is about the class 1 wherever y has that.
        names = [
            each.spec
            for each in scorers
            if isinstance(each.spec, str) and each.pos_label is not None
        ]
        is_about_another = find_class(1, targets.classes) not in (None, positive)
        if names and owner in given and is_about_another:
            raise ValueError(
                f'"{names[0]}" is about the class 1, and another scorer about {label!r}. A result '
                'has one positive class: make one for each, or use a name such as "specificity".'
            )
        return replace(targets, positive=positive, is_positive_named=True)
    return targets


def _as_risk(metric: Metric, targets: Targets) -> Metric:
    """Return a score as a loss, under that loss's name. For accuracy it is the error rate."""
    assert metric.loss is not None
    if type(metric.loss) is OneMinusAccuracy and targets.y.ndim == 1:
        return Asked(None, ZeroOne()).on(targets)
    return replace(metric, name=metric.loss.name, score_offset=None)


def with_distinct_names(metrics: Sequence[Metric]) -> list[Metric]:
    """Refuse two metrics of one name, and rename the risk if another metric has its name."""
    risk, *others = metrics
    names = [metric.name for metric in others]
    for metric in others:
        if names.count(metric.name) > 1:
            raise ValueError(
                f"Two metrics are named {metric.name!r}. Each needs a name of its own: pass a "
                "dict from names to metrics."
            )
        if metric.name == risk.name and (
            metric.score_offset is not None or not metric.identity.matches(risk.identity)
        ):
            risk = replace(risk, name=f"{risk.name}_as_loss")
    return [risk, *others]


def check_settings(settings: Settings, risk: Metric, *, has_groups: bool) -> None:
    """Refuse a risk that can't be ranked, and an interval that does not suit it or the rows."""
    method, traits = settings.interval, risk.traits
    if risk.measure.higher_is_better is None:
        key, first = risk.measure.key, "absolute_error" if traits.needs == "numbers" else "log_loss"
        raise ValueError(
            f"{key} has no better direction, so it can't be the main measure. Pass "
            f'scoring=["{first}", "{key}"], and read result.metrics["{key}"]. Beside another '
            "loss=, it goes in metrics=."
        )
    is_of_numbers = traits.needs == "numbers" or risk.response != "predict"
    is_continuous = is_of_numbers and not traits.is_proportion
    if method.is_for_proportions and is_continuous and traits.needs is not None:
        raise not_a_proportion(method, risk.name)
    if method.is_for_time_order and has_groups:
        raise ValueError(
            f'interval="{method.name}" is for one series of rows in time order, and can\'t be used '
            "with groups. Leave it out, and pass each row's date as time=."
        )
