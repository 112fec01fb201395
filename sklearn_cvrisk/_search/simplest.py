"""A refit rule that prefers simple models."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class SimplestTied:
    """As `refit=` of a risk search: choose the simplest candidate that ties with the best.

    Parameters
    ----------
    complexity : str or callable
        The name of a parameter that rises with complexity (None counts as unlimited),
        or a function from a candidate's parameters to a number. Among equally simple
        candidates, the lowest risk wins.

    Examples
    --------
    >>> by_depth = SimplestTied("max_depth")
    >>> by_penalty = SimplestTied(lambda params: -params["alpha"])
    """

    complexity: str | Callable[[Mapping[str, Any]], Any]

    def _measure(self, params: Mapping[str, Any]) -> Any:
        if callable(self.complexity):
            return self.complexity(params)
        if self.complexity not in params:
            raise ValueError(
                f"complexity={self.complexity!r} is not among a candidate's parameters, "
                f"{list(params)}."
            )
        return float("inf") if params[self.complexity] is None else params[self.complexity]

    def _choose(self, params: Sequence[Mapping[str, Any]], risks: Mapping[int, float]) -> int:
        return min(risks, key=lambda index: (self._measure(params[index]), risks[index]))
