"""From a scorer or its name to metrics, having tried it out before any fit."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sklearn.metrics import get_scorer

from .._core.targets import Targets, find_class
from .._core.types import Response
from ..losses._base import is_for_classes
from ..losses._metric import Asked
from .default import behind_own_score
from .loss import ScorerLoss
from .parts import Parts
from .trial import RESPONSES, Trial, UnusableScorer, UnweightedScorer
from .wording import wording_of

__all__ = ["RESPONSES", "AskedScorer", "UnusableScorer", "UnweightedScorer"]


@dataclass(frozen=True)
class AskedScorer:
    """A scorer before y is known. `spec` is the scorer, or scikit-learn's name for it.

    A scorer's name follows the result's positive class. An object holds to its own.
    """

    name: str | None
    spec: Any
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def scorer(self) -> Any:
        """The scorer."""
        return get_scorer(self.spec) if isinstance(self.spec, str) else self.spec

    @property
    def is_for_classes(self) -> bool:
        """Whether it is known to make sense only for classification."""
        parts = Parts.of(get_scorer(behind_own_score(self.spec)))
        if built_in := parts.built_in():
            return is_for_classes(built_in)
        return parts.is_of_classes or "predict" not in (parts.methods or ["predict"])

    @property
    def pos_label(self) -> Any:
        """The class that the scorer takes as positive, if it names one."""
        return Parts.of(self.scorer).pos_label

    def resolve(self, targets: Targets, offered: Collection[Response]) -> list[Asked]:
        """Return it as a metric, built in if there is one; several if it returns a dict.

        `offered` are the responses that the model has.
        """
        if (spec := behind_own_score(self.spec)) is not self.spec:
            return replace(self, spec=spec, metadata={}).resolve(targets, offered)
        scorer = self._with_positive(targets)
        parts = Parts.of(scorer)
        key = self.spec.removeprefix("neg_") if isinstance(self.spec, str) else parts.name
        key = key if key.isidentifier() else self.name or "score"
        name = self.name or (key if parts.sign > 0 else f"neg_{key}")
        if not self.metadata and (built_in := parts.built_in(targets)) is not None:
            is_error = not built_in.wording_for(targets).higher_is_better
            return [
                Asked(name, built_in, "misdirected" if is_error and parts.sign > 0 else "scorer")
            ]
        if targets.weights is not None and not parts.takes_weights:
            raise UnweightedScorer(
                f"The scorer {name} takes no sample_weight, so it can't be weighted as the other "
                "measures are. Give its function that parameter, or leave out the weights."
            )
        if targets.is_inferred and not self.is_for_classes:
            targets = targets.without_classes()
        responses = tuple(each for each in RESPONSES if each in offered)
        trial = Trial(name, scorer, targets, self.metadata, responses)
        responses, score = trial.first_call()
        trial = replace(trial, responses=responses)
        if isinstance(score, Mapping):
            return [_resampled(replace(trial, name=str(k), item=k), str(k)) for k in score]
        return [_resampled(trial, key)]

    def _with_positive(self, targets: Targets) -> Any:
        """Return the scorer, for the result's positive class."""
        scorer = self.scorer
        parts = Parts.of(scorer)
        if targets.classes is None or not targets.is_binary:
            return scorer
        own = parts.pos_label
        if parts.takes_last_class:
            own = targets.classes.tolist()[-1]
        elif isinstance(self.spec, str) and own is not None:
            return parts.assembled(pos_label=targets.pos_label)
        if own is None or find_class(own, targets.classes) == targets.positive:
            return scorer
        remedy = "give them all the same pos_label, or make one result for each"
        if parts.takes_last_class:
            remedy = (
                f"as this scorer has no pos_label, pass y == {targets.pos_label!r} as y, or "
                f"pass pos_label={own!r}"
            )
        raise UnusableScorer(
            f"The scorer {self.name or parts.name} takes {own!r} as the positive class, and the "
            f"result takes {targets.pos_label!r}. A result has one positive class: {remedy}."
        )


def _resampled(trial: Trial, key: str) -> Asked:
    """Return a scorer that has no built-in metric, as what its trial shows it to be."""
    trial.check()
    parts, targets, is_upside_down = Parts.of(trial.scorer), trial.targets, trial.is_upside_down()
    # Each fit has its own scale of decision values, and its own numbers for clusters.
    within_folds = (
        targets.is_clustered
        or parts.is_auc
        or "decision_function" in (*trial.responses, *parts.methods)
    )
    loss = ScorerLoss(
        trial.scorer,
        wording=wording_of(parts, key, is_upside_down=is_upside_down),
        responses=trial.responses,
        within_folds=within_folds,
        is_binary=targets.is_binary and (parts.pos_label is not None or parts.takes_last_class),
        item=trial.item,
        is_upside_down=is_upside_down,
        is_maximum=trial.is_maximum(rises=is_upside_down),
        reads_ranks=not within_folds and trial.reads_ranks_only(),
        reads_counts=trial.reads_counts_only(),
        metadata=dict(trial.metadata) or None,
    )
    return Asked(trial.name, loss, "misdirected" if is_upside_down else "scorer")
