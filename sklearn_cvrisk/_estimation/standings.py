"""The standings of many models: their order, their ties, and the regret of a choice."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from .._data.splits import row_means
from .._records.estimate import Estimate
from ..widenings._halves import factor_of_rivals
from .differences import LOWEST_LEVEL, at_any_level
from .estimates import Settings
from .pairing import shared_settings
from .row_losses import RowLosses
from .selection import Selection

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class _Rival:
    """One model's loss less that of a reference, and two bounds that allow for the many rivals."""

    difference: Estimate
    is_tied: bool
    regret: float


class Standings(Generic[Key]):
    """Models with losses on the same rows. Every figure here is a loss: lower is better.

    Only differences from one model at a time are formed, so time and memory are linear
    in the models and in the rows.
    """

    def __init__(self, losses: Mapping[Key, RowLosses], settings: Mapping[Key, Settings]) -> None:
        self.losses, self.settings = losses, settings
        self.estimates = {
            key: at_any_level(each, settings[key])(settings[key].confidence_level)
            for key, each in losses.items()
        }
        self.order = sorted(losses, key=lambda key: self.estimates[key].value)
        self.best = self.order[0]
        self._rivals: dict[Key, dict[Key, _Rival]] = {}

    @property
    def tied(self) -> list[Key]:
        """The models that can't be told from the best one, which comes first."""
        rivals = self._against(self.best)
        return [key for key in self.order if key == self.best or rivals[key].is_tied]

    def differences(self, reference: Key) -> dict[Key, Estimate]:
        """Return each other model's loss less that of the reference."""
        return {key: rival.difference for key, rival in self._against(reference).items()}

    def max_regret(self, chosen: Key) -> float:
        """Return a bound on how much worse the chosen model is than the truly best one."""
        return max([0.0, *(rival.regret for rival in self._against(chosen).values())])

    def as_chosen(self, chosen: Key) -> RowLosses:
        """Return a model's losses, with the bootstrap that corrects for its having been chosen."""
        own = self.losses[chosen]
        if len(self.losses) == 1:
            return own
        # A model that is itself a search's choice competes with its corrected risk.
        optimism = {
            key: each.selection.optimism if each.selection else 0.0
            for key, each in self.losses.items()
        }
        means = np.array(
            [
                row_means(each.values, each.layouts["main"].repeats) + optimism[key]
                for key, each in self.losses.items()
            ]
        )
        run_errors = np.sqrt([each.run_variance for each in self.losses.values()])
        found = Selection.among(means, own.sample, list(self.losses).index(self.best), run_errors)
        earlier = own.selection.rivals_factor if own.selection else 0.0
        pooled = factor_of_rivals(self.estimates[chosen], list(self.estimates.values()))
        found = replace(
            found,
            optimism=found.optimism + optimism[chosen],
            rivals_factor=max(earlier, pooled),
        )
        return replace(own, selection=found)

    def _against(self, reference: Key) -> dict[Key, _Rival]:
        if reference not in self._rivals:
            others = (key for key in self.order if key != reference)
            self._rivals[reference] = {key: self._rival(key, reference) for key in others}
        return self._rivals[reference]

    def _rival(self, key: Key, reference: Key) -> _Rival:
        pair = self.losses[key], self.losses[reference]
        paired, settings, note = pair[0].minus(pair[1]), self.settings[key], None
        if settings is not self.settings[reference]:
            both, names = (settings, self.settings[reference]), (str(key), str(reference))
            settings, note = shared_settings(pair, both, paired, names)
        difference = at_any_level(paired, settings)
        found = difference(settings.confidence_level)
        if note is not None and found.widening is not None:
            found = replace(found, widening=replace(found.widening, note=note))
        # Bonferroni: the chance of a mistake is shared among the rivals.
        chance = (1 - settings.confidence_level) / (len(self.losses) - 1)
        # The interval at that level is wider, so it is needed only if the usual one excludes 0.
        is_tied = found.interval.low <= 0
        is_tied = is_tied or difference(1 - chance).interval.low <= 0
        # Regret has one side, so it takes one end of an interval that may miss twice as often.
        one_sided = difference(max(1 - 2 * chance, LOWEST_LEVEL)).interval
        return _Rival(difference=found, is_tied=is_tied, regret=-one_sided.low)
