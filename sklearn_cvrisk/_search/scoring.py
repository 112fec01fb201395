"""Read a search's `scoring`, and what its `fit` sends to the model, the splitter and the scorer."""

import copy
import inspect
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

from .._core.columns import flattened
from .._core.quiet import quietly
from .._engine.routing import Metadata, is_routing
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


@dataclass(frozen=True)
class Routed:
    """The arguments of a search's `fit`, by where they go.

    `metadata` has the report's groups and weights, and what the model and the splitter get.
    `score` is what else the ranking scorer gets, and `rest` what the stock search is given.
    """

    metadata: Metadata
    time: Any
    score: dict[str, Any]
    rest: dict[str, Any]

    @classmethod
    def read(cls, search: Any, scoring: Scoring, params: dict[str, Any]) -> "Routed":
        """Ask the search itself, since the rules differ between releases of scikit-learn."""
        rest = params if is_routing() else {k: v for k, v in params.items() if k != "time"}
        with quietly():  # it will warn when it runs
            routed = search._get_routed_params_for_fit(rest)
        split = {"groups": None, **routed.splitter.split}
        groups = flattened(params.get("groups") if split["groups"] is None else split["groups"])
        if is_routing():
            mapping = MethodMapping().add(caller="fit", callee="score")
            router = MetadataRouter(owner="the search")
            router.add(own=scoring.scorer, method_mapping=mapping)
            given = dict(router.route_params(caller="fit", params=params).own.score)
            weights = flattened(given.pop("sample_weight", None))
        else:
            given, weights = {}, params.get("sample_weight")
            is_weighed = "sample_weight" in routed.scorer.score and _takes_weights(search, scoring)
            if weights is not None and not is_weighed and np.ptp(np.asarray(weights)):
                raise ValueError(
                    "sample_weight would reach the fits but not the scorer, so the search would "
                    "rank the candidates with every row counting alike. Use a scorer that takes "
                    "sample_weight; under scikit-learn 1.6, also enable metadata routing. With "
                    "routing, the scorer's set_score_request says whether it is weighted."
                )
        metadata = Metadata(
            groups=groups, sample_weight=weights, fit=dict(routed.estimator.fit), split=split
        )
        return cls(metadata, params.get("time"), copy.deepcopy(given), rest)


def _takes_weights(search: Any, scoring: Scoring) -> bool:
    """Return whether weights that are sent to the scorers reach the one that ranks."""
    if not scoring.several:
        return True
    function = (
        search.estimator.score if scoring.given is None else Parts.of(scoring.scorer).function
    )
    return "sample_weight" in inspect.signature(function).parameters
