"""The one place where every entry point reads and checks what the user asked for."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from .._data.columns import as_complete, stray_labels
from .._data.predictions import Predictions
from .._data.splits import Layout, Splits, training_share
from .._data.targets import Targets, find_class, read_targets
from .._engine.models import is_semi_supervised
from .._estimation.baseline import constant_responses
from .._estimation.estimates import Settings
from .._estimation.thresholds import positive_of
from .._estimation.validity import check_splits
from .._scorers.inspection import Parts, is_scorer
from .._scorers.scorer_loss import ScorerLoss
from .._scorers.specs import AskedScorer, read_metrics
from .._scorers.trial import RESPONSES
from .._support.checks import check_level
from .._support.types import Response
from ..intervals._binomial import not_a_proportion
from ..intervals._table import get_interval
from ..losses._labels import OneMinusAccuracy, ZeroOne
from ..losses._metric import Asked, Metric
from ..losses._table import get_loss
from ..widenings._base import Widening

Kind = Literal["classes", "numbers", "clusters"] | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Request:
    """The true values, the metrics (the first is the risk), and how to find intervals."""

    targets: Targets
    metrics: list[Metric]
    settings: Settings
    # The user's own labels, for splitters and messages.
    groups: Any = None

    @property
    def responses(self) -> list[Response]:
        """The distinct responses that the metrics need."""
        return list(dict.fromkeys(each for metric in self.metrics for each in metric.responses))

    def empty_predictions(self, layouts: dict[str, Layout], main: Sequence[Splits]) -> Predictions:
        """Return `Predictions` with all but the model's responses, having checked the splits.

        `main` is empty if the training sets are unknown.
        """
        empty = Predictions(targets=self.targets, layouts=layouts, responses={}, main=main)
        fold_names = check_splits(empty, self.metrics, self.groups)
        risk = self.metrics[0]
        return replace(
            empty,
            baseline=constant_responses(risk, self.targets, main, risk.responses),
            baseline_index=layouts["main"].folds if main else None,
            training_share=training_share(main),
            fold_names=fold_names,
        )


def read_request(
    y: Any,
    *,
    kind: Kind,
    offered: Collection[Response] = RESPONSES,
    loss: Any = "auto",
    metrics: Any = (),
    scoring: Sequence[Asked | AskedScorer] = (),
    pos_label: Any = None,
    classes: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    model: Any = None,
    interval: Any = "auto",
    widening: Widening | None,
    confidence_level: Any,
) -> Request:
    """Return the checked request. `kind` is what the model predicts, if that is known.

    `offered` are the responses that the model has. `scoring`, from `read_scoring`, takes
    the place of both `loss` and `metrics`: its first entry as a loss is the risk.

    This is the one rule for what is classification. The model's kind decides. Without
    one, it is classification if y holds text, if classes or a positive class are named,
    or if the loss is for classes. If only another metric is, y is classes for that alone.
    """
    if scoring:
        if not (loss is None or (isinstance(loss, str) and loss == "auto")) or read_metrics(
            metrics
        ):
            raise ValueError(
                "scoring takes the place of both loss and metrics, so it can't be given beside "
                "them. List every measure in scoring, with the main one first."
            )
        asked = [scoring[0], *scoring]
    else:
        if is_scorer(loss):
            raise TypeError(
                "loss takes a function of y_true and y_pred, not a scorer. Put the scorer in "
                "metrics=, or pass it to cross_val_interval as scoring=."
            )
        asked = [
            Asked(None, get_loss(loss, is_classification=kind == "classes")),
            *read_metrics(metrics),
        ]
    is_open = kind in (None, "clusters")
    is_declared = kind == "classes" or (
        is_open
        and (
            classes is not None
            or pos_label is not None
            or asked[0].is_for_classes
            or as_complete(y, "y").dtype.kind in "US"
        )
    )
    is_inferred = not is_declared and is_open and any(each.is_for_classes for each in asked)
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
    # Without a model, a measure of clusterings says that the predictions are clusters.
    scorers = (Parts.of(each.scorer) for each in asked if isinstance(each, AskedScorer))
    is_clustered = kind == "clusters" or (kind is None and any(e.is_of_clusters for e in scorers))
    targets = replace(targets, is_inferred=is_inferred, is_clustered=is_clustered)
    if pos_label is None:
        targets = _with_positive(targets, asked, model)
    bound = bind(asked[1:], targets, offered)
    risk = _as_risk(bound[0], targets) if scoring else bind(asked[:1], targets, offered)[0]
    bound = with_distinct_names([risk, *bound])
    resampled = [metric.name for metric in bound[::-1] if metric.traits.is_resampled]
    if resampled and widening is None and groups is not None and time is not None:
        raise ValueError(
            f"The scorer {resampled[0]} can be resampled by groups or by time, and not by both. "
            "Make a result with each, and report the wider interval."
        )
    settings = Settings(
        interval=get_interval(interval),
        widening=widening,
        confidence_level=check_level(confidence_level),
    )
    check_settings(settings, bound[0], has_groups=groups is not None and time is None)
    return Request(targets=targets, metrics=bound, settings=settings, groups=groups)


def bind(
    asked: Iterable[Asked | AskedScorer], targets: Targets, offered: Collection[Response]
) -> list[Metric]:
    """Return the metrics, each checked against the true values."""
    try:
        return [
            _metric_of(one, targets)
            for each in asked
            for one in (each.resolve(targets, offered) if isinstance(each, AskedScorer) else [each])
        ]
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
    targets: Targets, asked: Iterable[Asked | AskedScorer], model: Any = None
) -> Targets:
    """Take the positive class that a scorer object was given, or else the model.

    A scorer's 1 is its default, which is the library's too.
    """
    if targets.classes is None or not targets.is_binary:
        return targets
    scorers = [each for each in asked if isinstance(each, AskedScorer)]
    objects = (each for each in scorers if not isinstance(each.spec, str))
    given = {f"The scorer {each.name or ''}".strip(): each.pos_label for each in objects}
    given = {owner: label for owner, label in given.items() if label != 1}
    for owner, label in (given | {"The model": positive_of(model)}).items():
        if label is None:
            continue
        if (positive := find_class(label, targets.classes)) is None:
            raise ValueError(
                f"{owner} takes {label!r} as the positive class, which is not one of "
                f"{targets.classes.tolist()}. Name it with pos_label=."
            )
        names = [e.spec for e in scorers if isinstance(e.spec, str) and e.pos_label is not None]
        if names and owner in given and find_class(1, targets.classes) not in (None, positive):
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
        raise ValueError(
            f"{risk.name} has no better direction, so it can't be the loss. Put it in metrics=, "
            "or in scoring= after another measure."
        )
    is_continuous = traits.needs == "numbers" or (
        risk.response != "predict" and not traits.is_proportion
    )
    if method.is_for_proportions and is_continuous and traits.needs is not None:
        raise not_a_proportion(method, risk.name)
    if method.is_for_time_order and has_groups:
        raise ValueError(
            f'interval="{method.name}" is for one series of rows in time order, and can\'t be used '
            "with groups. Leave it out, and pass each row's date as time=."
        )
