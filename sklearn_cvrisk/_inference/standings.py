"""Which of many models can be told apart, and what choosing one of them may cost."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from .._core.splits import row_means
from .differences import at_any_level
from .estimates import Estimate, Settings
from .pairing import shared_settings
from .row_losses import RowLosses
from .selection import Selection

Key = TypeVar("Key", bound=Hashable)

# With one rival and a level of a half or less, a one-sided bound is the estimate itself.
_LOWEST_LEVEL = 1e-9


@dataclass(frozen=True)
class _Gap:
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
        self.top = self.order[0]
        self._gaps: dict[Key, dict[Key, _Gap]] = {}

    @property
    def tied(self) -> list[Key]:
        """The models that can't be told from the top one, which comes first."""
        gaps = self._against(self.top)
        return [key for key in self.order if key == self.top or gaps[key].is_tied]

    def differences(self, reference: Key) -> dict[Key, Estimate]:
        """Return each other model's loss less that of the reference."""
        return {key: gap.difference for key, gap in self._against(reference).items()}

    def max_regret(self, chosen: Key) -> float:
        """Return a bound on how much worse the chosen model is than the truly best one."""
        return max([0.0, *(gap.regret for gap in self._against(chosen).values())])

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
        found = Selection.among(means, own.sample(), list(self.losses).index(self.top))
        return replace(own, selection=replace(found, optimism=found.optimism + optimism[chosen]))

    def _against(self, reference: Key) -> dict[Key, _Gap]:
        if reference not in self._gaps:
            rivals = (key for key in self.order if key != reference)
            self._gaps[reference] = {key: self._gap(key, reference) for key in rivals}
        return self._gaps[reference]

    def _gap(self, key: Key, reference: Key) -> _Gap:
        pair = self.losses[key], self.losses[reference]
        paired, settings, note = pair[0].minus(pair[1]), self.settings[key], None
        if settings is not self.settings[reference]:
            both, names = (settings, self.settings[reference]), (str(key), str(reference))
            settings, note = shared_settings(pair, both, paired, names)
        difference = at_any_level(paired, settings)
        found = difference(settings.confidence_level)
        if note is not None and found.widening is not None:
            found = replace(found, widening=replace(found.widening, note=note))
        # Bonferroni: the chance of a mistake is shared among the rivals. Regret has one side,
        # so it takes one end of an interval that may miss twice as often.
        chance = (1 - settings.confidence_level) / (len(self.losses) - 1)
        return _Gap(
            difference=found,
            is_tied=found.widened_interval.low <= 0
            or difference(1 - chance).widened_interval.low <= 0,
            regret=-difference(max(1 - 2 * chance, _LOWEST_LEVEL)).widened_interval.low,
        )
