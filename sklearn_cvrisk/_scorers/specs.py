"""From `metrics=` and `scoring=` to metrics: names, functions, losses and scorers."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sklearn.metrics import get_scorer, get_scorer_names

from .._data.targets import Targets, find_class
from .._support.checks import unknown_measure
from .._support.types import Response
from .._support.upstream import scorers_inside
from ..losses._base import Loss, is_for_classes
from ..losses._metric import Asked
from ..losses._table import LOSSES, SCORES, get_loss
from .inspection import ScorerDefinition, behind_own_score, can_score, is_scorer, wording_of
from .scorer_loss import ScorerLoss
from .trial import RESPONSES, Trial, UnusableScorer, UnweightedScorer


@dataclass(frozen=True)
class AskedScorer:
    """A scorer before y is known. `spec` is the scorer, or scikit-learn's name for it.

    A scorer's name follows the result's positive class. An object holds to its own.
    """

    name: str | None
    spec: Any
    metadata: Mapping[str, object] = field(default_factory=dict)

    @property
    def scorer(self) -> Any:
        """The scorer."""
        return get_scorer(self.spec) if isinstance(self.spec, str) else self.spec

    @property
    def is_for_classes(self) -> bool:
        """Whether it is known to make sense only for classification."""
        definition = ScorerDefinition.of(get_scorer(behind_own_score(self.spec)))
        if built_in := definition.built_in():
            return is_for_classes(built_in)
        return definition.is_of_classes or "predict" not in (definition.methods or ["predict"])

    @property
    def pos_label(self) -> object:
        """The class that the scorer takes as positive, if it names one."""
        return ScorerDefinition.of(self.scorer).pos_label

    def resolve(self, targets: Targets, offered: Collection[Response]) -> list[Asked]:
        """Return it as a metric, built in if there is one; several if it returns a dict.

        `offered` are the responses that the model has.
        """
        if (spec := behind_own_score(self.spec)) is not self.spec:
            return replace(self, spec=spec, metadata={}).resolve(targets, offered)
        scorer = self._with_positive(targets)
        definition = ScorerDefinition.of(scorer)
        key = self.spec.removeprefix("neg_") if isinstance(self.spec, str) else definition.name
        key = key if key.isidentifier() else self.name or "score"
        name = self.name or (key if definition.sign > 0 else f"neg_{key}")
        if not self.metadata and (built_in := definition.built_in(targets)) is not None:
            is_error = not built_in.wording_for(targets).higher_is_better
            return [
                Asked(
                    name, built_in, "misdirected" if is_error and definition.sign > 0 else "scorer"
                )
            ]
        if targets.weights is not None and not definition.takes_weights:
            raise UnweightedScorer(
                f"The scorer {name} takes no sample_weight, so it can't be weighted as the other "
                "measures are. Give its function that parameter, or leave out the weights."
            )
        if targets.is_inferred and not self.is_for_classes:
            targets = targets.without_classes()
        if targets.is_classification and definition.takes_predictions_for_scores:
            raise labels_for_scores(definition)
        responses = tuple(each for each in RESPONSES if each in offered)
        trial = Trial(name, scorer, targets, self.metadata, responses)
        responses, score = trial.first_call()
        trial = replace(trial, responses=responses)
        if isinstance(score, Mapping):
            return [_resampled(replace(trial, name=str(k), item=k), str(k)) for k in score]
        words = None
        if self.name not in (None, "score") and not definition.is_stock:
            # The user's key names it. Sentences speak of an error itself, and not of its negative.
            words = name if definition.sign > 0 else name.removeprefix("neg_")
        return [_resampled(trial, key, words)]

    def _with_positive(self, targets: Targets) -> Any:
        """Return the scorer, for the result's positive class."""
        scorer = self.scorer
        definition = ScorerDefinition.of(scorer)
        if targets.classes is None or not targets.is_binary:
            return scorer
        own = definition.pos_label
        if definition.takes_last_class:
            own = targets.classes.tolist()[-1]
        elif isinstance(self.spec, str) and own is not None:
            return definition.assembled(pos_label=targets.pos_label)
        if own is None or find_class(own, targets.classes) == targets.positive:
            return scorer
        remedy = "give them all the same pos_label, or make one result for each"
        if definition.takes_last_class:
            remedy = (
                f"as this scorer has no pos_label, pass y == {targets.pos_label!r} as y, or "
                f"pass pos_label={own!r}"
            )
        raise UnusableScorer(
            f"The scorer {self.name or definition.name} takes {own!r} as the positive class, "
            f"and the result takes {targets.pos_label!r}. A result has one positive class: "
            f"{remedy}."
        )


def labels_for_scores(definition: ScorerDefinition) -> UnusableScorer:
    """Return the refusal of a scorer that would take labels for scores or probabilities."""
    method = "decision_function" if definition.name == "hinge_loss" else "predict_proba"
    return UnusableScorer(
        f"{definition.name} needs probabilities or scores, and this scorer gives it labels, which "
        f'describe one threshold only. Pass response_method="{method}" to make_scorer; for '
        f"predictions made elsewhere, y_pred must then be the output of {method}."
    )


def _resampled(trial: Trial, key: str, words: str | None = None) -> Asked:
    """Return a scorer that has no built-in metric, as what its trial shows it to be."""
    trial.check()
    definition, targets, is_upside_down = (
        ScorerDefinition.of(trial.scorer),
        trial.targets,
        trial.is_upside_down(),
    )
    # Each fit has its own scale of decision values, and its own numbers for clusters.
    within_folds = (
        targets.is_clustered
        or definition.is_auc
        or "decision_function" in (*trial.responses, *definition.methods)
    )
    wording = wording_of(definition, key, is_upside_down=is_upside_down)
    loss = ScorerLoss(
        trial.scorer,
        wording=replace(wording, words=words or wording.words),
        responses=trial.responses,
        within_folds=within_folds,
        is_binary=targets.is_binary
        and (definition.pos_label is not None or definition.takes_last_class),
        item=trial.item,
        is_upside_down=is_upside_down,
        is_maximum=trial.is_maximum(rises=is_upside_down),
        reads_ranks=not within_folds and trial.reads_ranks_only(),
        reads_counts=trial.reads_counts_only(),
        reads_labels=targets.is_classification and trial.responses == ("predict",),
        metadata=dict(trial.metadata) or None,
    )
    return Asked(trial.name, loss, "misdirected" if is_upside_down else "scorer")


def read_metrics(specs: object) -> list[Asked | AskedScorer]:
    """Return the checked `metrics`. The library's own names come before scikit-learn's."""
    return [_metric(name, spec) for name, spec in _named(specs, "metrics")]


def read_scoring(scoring: object) -> list[Asked | AskedScorer]:
    """Return the checked `scoring`. A name means what it does in scikit-learn, if anything."""
    if callable(scoring):
        scoring = scorers_inside(scoring) or {"score": scoring}
    found: list[Asked | AskedScorer] = []
    for name, spec in _named(scoring, "scoring"):
        if isinstance(spec, str) and spec in get_scorer_names():
            found.append(AskedScorer(name or spec, spec))
        elif isinstance(spec, str | Loss):
            found.append(_metric(name, spec, "scoring"))
        elif can_score(spec):
            found.append(AskedScorer(name, spec))
        else:
            raise TypeError(
                f"scoring takes names and scorers; got {spec!r}. For a function of y_true and "
                "y_pred, pass sklearn.metrics.make_scorer(function)."
            )
    if not found:
        raise ValueError("scoring is empty.")
    return found


def _named(specs: object, parameter: str) -> list[tuple[str | None, Any]]:
    if isinstance(specs, Mapping):
        if wrong := [name for name in specs if not isinstance(name, str) or not name]:
            raise TypeError(f"The keys of {parameter} must be names; got {wrong[0]!r}.")
        return [(str(name), spec) for name, spec in specs.items()]
    if isinstance(specs, set | frozenset):
        specs = sorted(specs, key=str)
    elif isinstance(specs, str) or not isinstance(specs, Iterable):
        specs = () if specs is None else [specs]
    return [(None, spec) for spec in specs]


def _metric(name: str | None, spec: Any, parameter: str = "metrics") -> Asked | AskedScorer:
    if not isinstance(spec, str):
        if is_scorer(spec):
            return AskedScorer(name, spec)
        return Asked(name, get_loss(spec, parameter=parameter), "score")
    if spec in SCORES or spec in LOSSES or spec == "auto":
        loss = get_loss(SCORES.get(spec, spec))
        return Asked(name or str(spec), loss, "score" if spec in SCORES else "loss")
    if spec in get_scorer_names():
        return AskedScorer(name or str(spec), spec)
    if f"neg_{spec}" in get_scorer_names():
        raise ValueError(
            f'{parameter}="{spec}" is unknown. scikit-learn negates it, so that higher is better: '
            f'use "neg_{spec}".'
        )
    raise unknown_measure(parameter, spec)
