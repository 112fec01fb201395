"""Read a search's `scoring`, and what its `fit` sends to the model, the splitter and the scorer."""

import copy
import inspect
import warnings
from dataclasses import dataclass, field
from typing import Any

from sklearn.metrics import check_scoring
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

from .._core.columns import flattened
from .._engine.routing import is_routing
from .._scorers.parts import Parts, members


@dataclass(frozen=True)
class Scoring:
    """A search's scorers, and the one that ranks the candidates.

    `given` is that one as the user gave it, and `scorer` as scikit-learn calls it. If
    there are several, `several` has them by name, and `key` is the name of that one.
    `refit` is the name that the search refits by, which may be an item of a scorer's dict.
    """

    given: Any
    scorer: Any
    refit: str | None
    key: str | None = None
    several: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, estimator: Any, scoring: Any, refit: Any) -> "Scoring":
        """Return the scorers of a search with these parameters."""
        refit = refit if isinstance(refit, str) else None
        scoring = members(scoring) or scoring
        if not isinstance(scoring, dict | list | tuple | set):
            return cls(scoring, check_scoring(estimator, scoring), refit)
        if not scoring:
            raise ValueError("scoring is empty.")
        check_scoring(estimator, scoring)
        given = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
        several = {name: check_scoring(estimator, each) for name, each in given.items()}
        first = min(given) if isinstance(scoring, set) else next(iter(given))
        key = refit if refit in given else first
        return cls(given[key], several[key], refit, key, several)

    @property
    def is_unclear(self) -> bool:
        """Whether there are several scorers, and nothing says which one matters."""
        return len(self.several) > 1 and self.key != self.refit

    @property
    def pos_label(self) -> Any:
        """The positive class of the ranking scorer, or else of another; None if none has one."""
        labels = (Parts.of(each).pos_label for each in (self.scorer, *self.several.values()))
        return next((label for label in labels if label is not None), None)


@dataclass(frozen=True)
class Routed:
    """The arguments of a search's `fit`, by where they go.

    `weights` and `score` are what the ranking scorer gets. `unused_weights` are weights
    that only the fits get, though no routing asked for that.
    """

    fit: dict[str, Any]
    split: dict[str, Any]
    score: dict[str, Any]
    weights: Any
    unused_weights: Any = None

    @classmethod
    def read(cls, search: Any, scoring: Scoring, params: dict[str, Any]) -> "Routed":
        """Ask the search itself, since the rules differ between releases of scikit-learn."""
        with warnings.catch_warnings(action="ignore"):  # it will warn when it runs
            routed = search._get_routed_params_for_fit(params)
        fit, split = dict(routed.estimator.fit), {"groups": None, **routed.splitter.split}
        if not is_routing():
            weights = params.get("sample_weight")
            if "sample_weight" in routed.scorer.score and _takes_weights(search, scoring):
                return cls(fit, split, {}, weights)
            return cls(fit, split, {}, None, weights)
        mapping = MethodMapping().add(caller="fit", callee="score")
        router = MetadataRouter(owner="the search").add(own=scoring.scorer, method_mapping=mapping)
        given = dict(router.route_params(caller="fit", params=params).own.score)
        weights = flattened(given.pop("sample_weight", None))
        return cls(fit, split, copy.deepcopy(given), weights)


def _takes_weights(search: Any, scoring: Scoring) -> bool:
    """Return whether weights that are sent to the scorers reach the one that ranks."""
    if not scoring.several:
        return True
    function = (
        search.estimator.score if scoring.given is None else Parts.of(scoring.scorer).function
    )
    return "sample_weight" in inspect.signature(function).parameters
