"""From a scorer or its name to metrics, having tried it out before any fit."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

from .._core.quiet import quietly
from .._core.targets import Targets, find_class
from .._core.types import Array, Response
from ..losses._base import is_for_classes
from ..losses._identity import made_up, probe_rows
from ..losses._metric import Asked
from .loss import ScorerLoss, call_scorer
from .parts import Parts
from .stand_in import NeedsMore, StandIn
from .wording import wording_of

RESPONSES: tuple[Response, ...] = ("predict", "predict_proba", "decision_function")
# These take the last class as positive, and have no argument for another.
_POSITIVE_IS_LAST = ("positive_likelihood_ratio", "negative_likelihood_ratio")


@dataclass(frozen=True)
class AskedScorer:
    """A scorer before y is known. `spec` is the scorer, or scikit-learn's name for it.

    A scorer's name follows the result's positive class, and if `sets_positive`, also
    proposes scikit-learn's. An object always holds to its own.
    """

    name: str | None
    spec: Any
    sets_positive: bool = True
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def scorer(self) -> Any:
        """The scorer."""
        return get_scorer(self.spec) if isinstance(self.spec, str) else self.spec

    @property
    def is_for_classes(self) -> bool:
        """Whether it is known to make sense only for classification."""
        parts = Parts.of(self.scorer)
        if twin := parts.twin():
            return is_for_classes(twin)
        return parts.is_of_classes or "predict" not in (parts.methods or ["predict"])

    @property
    def pos_label(self) -> Any:
        """The positive class that it proposes for two classes, if any."""
        return Parts.of(self.scorer).pos_label if self.sets_positive else None

    def resolve(self, targets: Targets, offered: Collection[Response]) -> list[Asked]:
        """Return its twin or itself as a metric; several if it returns a dict.

        `offered` are the responses that the model has.
        """
        scorer = self._with_positive(targets)
        parts = Parts.of(scorer)
        key = self.spec.removeprefix("neg_") if isinstance(self.spec, str) else parts.name
        key = key if key.isidentifier() else self.name or "score"
        name = self.name or (key if parts.sign > 0 else f"neg_{key}")
        if not self.metadata and (twin := parts.twin(targets)) is not None:
            return [Asked(name, twin, as_score=True, is_negated=True)]
        if targets.weights is not None and not parts.takes_weights:
            raise TypeError(
                f"The scorer {name} takes no sample_weight, so it can't be weighted as the other "
                "measures are. Give its function that parameter, or leave out the weights."
            )
        if targets.is_inferred and not self.is_for_classes:
            targets = targets.without_classes()
        trial = _Trial(name, scorer, targets, self.metadata)
        responses, score = trial.run(offered)
        trial.refuse_a_total(responses, score)

        def asked(name: str, key: str, item: str | None) -> Asked:
            loss = ScorerLoss(
                scorer,
                wording=wording_of(parts, key),
                responses=responses,
                within_folds=targets.is_clustered or trial.accepts_decisions(responses),
                is_binary=targets.is_binary
                and (parts.pos_label is not None or key in _POSITIVE_IS_LAST),
                item=item,
                is_upside_down=trial.prefers_errors(responses, score, item),
                metadata=dict(self.metadata) or None,
            )
            return Asked(name, loss, as_score=True, is_negated=True)

        if isinstance(score, Mapping):
            return [asked(str(item), str(item), item) for item in score]
        return [asked(name, key, None)]

    def _with_positive(self, targets: Targets) -> Any:
        """Return the scorer, for the result's positive class."""
        scorer = self.scorer
        parts = Parts.of(scorer)
        if targets.classes is None or not targets.is_binary:
            return scorer
        own = parts.pos_label
        if is_always_last := parts.is_stock and parts.name in _POSITIVE_IS_LAST:
            own = targets.classes.tolist()[-1]
        elif isinstance(self.spec, str) and own is not None:
            return parts.with_pos_label(targets.pos_label)
        if own is None or find_class(own, targets.classes) == targets.positive:
            return scorer
        remedy = "give them all the same pos_label, or make one result for each"
        if is_always_last:
            remedy = f"as this scorer has no pos_label, pass y == {targets.pos_label!r} as y"
        raise ValueError(
            f"The scorer {self.name or parts.name} takes {own!r} as the positive class, and the "
            f"result takes {targets.pos_label!r}. A result has one positive class: {remedy}."
        )


class _Trial:
    """Calls a scorer on made-up predictions, to learn what it needs."""

    def __init__(
        self, name: str, scorer: Any, targets: Targets, metadata: Mapping[str, Any]
    ) -> None:
        self.name, self.scorer, self.targets, self.metadata = name, scorer, targets, metadata
        self.rows, rng = probe_rows(targets), np.random.default_rng(0)
        self.responses: dict[Response, Array] = {
            response: made_up(response, targets, self.rows, rng) for response in RESPONSES
        }

    def call(self, offered: Collection[Response], times: int = 1) -> tuple[list[Response], Any]:
        """Return the responses that were asked for, and the score or the error."""
        picks = np.tile(np.arange(len(self.rows)), times)
        model = StandIn(
            {name: self.responses[name][picks] for name in RESPONSES if name in offered},
            self.targets,
        )
        try:
            with quietly():
                return model.called, call_scorer(
                    self.scorer, model, self.rows[picks], self.metadata
                )
        except Exception as error:
            return model.called, error

    def run(self, offered: Collection[Response]) -> tuple[tuple[Response, ...], Any]:
        """Return the responses that the scorer needs and its score, or refuse it."""
        called, score = self.call(offered)
        for other in self._other_predictions() if isinstance(score, Exception) else ():
            self.responses["predict"] = other
            if not isinstance((again := self.call(offered))[1], Exception):
                called, score = again
                break
        parts = Parts.of(self.scorer)
        if isinstance(score, NeedsMore) or not (called or isinstance(score, Exception)):
            needs = score if isinstance(score, NeedsMore) else "none of the model's predictions"
            raise ValueError(
                f"The scorer {self.name} uses {needs}. An interval comes from resampling the "
                "held-out predictions, so a scorer may use only those and y. Write it with "
                "sklearn.metrics.make_scorer(function), where the function takes y_true and y_pred."
            )
        if not called and parts.methods and not set(parts.methods) & set(offered):
            raise ValueError(
                f"The scorer {self.name} needs {' or '.join(parts.methods)}, which the model does "
                "not have. Wrap it in CalibratedClassifierCV, or choose another scorer."
            )
        # A user's function may fail only because these predictions are unlike the model's.
        if isinstance(score, Exception) and (parts.is_stock or not called):
            raise ValueError(f"The scorer {self.name} can't be used here: {score}") from score
        if not isinstance(score, Exception | Mapping) and np.ndim(score):
            raise ValueError(
                f"The scorer {self.name} must return one number; got shape {np.shape(score)}."
            )
        return tuple(dict.fromkeys(called)), score

    def _other_predictions(self) -> list[Array]:
        """Return predictions for a scorer that takes only y's own values, or only positive ones."""
        y = self.targets.y[self.rows]
        if self.targets.is_classification or y.dtype.kind not in "biuf":
            return []
        shuffled = np.random.default_rng(0).permutation(y)
        return [shuffled, (shuffled + y.mean(axis=0)) / 2]

    def prefers_errors(self, responses: Collection[Response], score: Any, item: str | None) -> bool:
        """Return whether it takes an error, which is 0 for perfect predictions, for a merit."""
        parts = Parts.of(self.scorer)
        if parts.is_stock:
            return parts.sign > 0 and parts.name.endswith(("_error", "_loss", "_deviance"))
        if tuple(responses) != ("predict",) or isinstance(score, Exception):
            return False
        ideal = _Trial(self.name, self.scorer, self.targets, self.metadata)
        ideal.responses["predict"] = self.targets.y[self.rows]
        best = ideal.call(responses)[1]
        if isinstance(best, Exception):
            return False
        best, score = (best, score) if item is None else (best[item], score[item])
        return isinstance(score, Real) and bool(best == 0) and float(score) > 0

    def accepts_decisions(self, responses: Collection[Response]) -> bool:
        """Return whether it would take decision values, whose scale differs from model to model."""
        return "decision_function" in (*responses, *Parts.of(self.scorer).methods)

    def refuse_a_total(self, responses: Collection[Response], score: Any) -> None:
        """Refuse a score that grows with the rows: pooled, it would be that of no test set."""
        twice = self.call(responses, 2)[1]
        if isinstance(score, Mapping) and isinstance(twice, Mapping):
            grows = any(_grows(twice[item], score[item]) for item in score)
        else:
            grows = _grows(twice, score)
        if grows:
            raise ValueError(
                f"The scorer {self.name} is a total, which grows with the number of rows, so it "
                "has no value on new rows. Divide it by len(y_true), inside any square root."
            )


def _grows(twice: Any, once: Any) -> bool:
    """Return whether twice the rows give what a sum would, or its root, or a sum over pairs."""
    if not isinstance(twice, Real) or not isinstance(once, Real):
        return False
    return 1e-9 < abs(float(once)) < math.inf and any(
        math.isclose(twice, ratio * float(once), rel_tol=1e-6) for ratio in (2, math.sqrt(2), 4)
    )
