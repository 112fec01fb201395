"""Differences between models: at any level, their p-values, and the standings of many."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Generic, TypeVar

import numpy as np
from scipy import optimize, special

from .._data.sample import z_quantile
from .._data.splits import row_means
from .._records.estimate import Estimate, Interval, Widened
from .._support.types import Bounds
from ..intervals._means import Bootstrap
from .estimates import Settings, estimate
from .pairing import shared_settings
from .row_losses import RowLosses, Selection

# From a confidence level to the estimate of a's loss less b's.
Difference = Callable[[float], Estimate]

# A confidence level can't come much closer to 1 in floating point.
_SMALLEST_P = 1e-15
_LOWEST_LEVEL = 1e-9

Key = TypeVar("Key", bound=Hashable)


def at_any_level(losses: RowLosses, settings: Settings) -> Callable[[float], Estimate]:
    """Return a function from a confidence level to the estimate, as a loss even for a score."""
    losses = losses.as_loss()
    return cache(lambda level: estimate(losses, replace(settings, confidence_level=level)))


def unpaired(a: Estimate, b: Estimate) -> Estimate:
    """Return the difference between two independent estimates of a loss.

    Each end comes from the two arms that push it that way (Zou and Donner 2008), so any
    two intervals combine, however lopsided and however they were widened.
    """
    value = a.value - b.value

    def combined(first: Interval, second: Interval, gains: Bounds) -> Interval:
        below = _joint_arm((a.value - first.low, second.high - b.value), (gains[0], -gains[1]))
        above = _joint_arm((first.high - a.value, b.value - second.low), (-gains[0], gains[1]))
        method = " and ".join(dict.fromkeys([first.method, second.method]))
        return replace(first, low=value - below, high=value + above, method=method)

    widened = combined(a.widened_interval, b.widened_interval, (_allowance(a), _allowance(b)))
    details = [each.widening for each in (a, b) if each.widening is not None]
    note = next((each.note for each in details if each.is_open), None)
    found = Widened(raw_interval=widened, raw_estimate=value, is_open=note is not None, note=note)
    return Estimate(
        name=a.name,
        value=value,
        standard_error=math.hypot(a.standard_error, b.standard_error),
        interval=combined(a.interval, b.interval, (0, 0)),
        widened_interval=widened,
        widening=found if details else None,
        measure=replace(a.measure, offset=0.0),
    )


def _allowance(found: Estimate) -> float:
    return 0.0 if found.widening is None else found.widening.allowance or 0.0


def _joint_arm(arms: Bounds, allowances: Bounds) -> float:
    """Add the arms' noise in quadrature. An allowance is a bias, so it is added in full."""
    biases = [min(max(each, 0.0), arm) for arm, each in zip(arms, allowances, strict=True)]
    return sum(biases) + math.hypot(arms[0] - biases[0], arms[1] - biases[1])


def p_value(difference: Difference, *settings: Settings) -> float:
    """Return one less the level at which the widened interval just reaches 0.

    The search starts at the settings' own level and keeps to one side of it, so the answer
    agrees with the interval that is shown, whatever made that interval.
    """
    level = settings[0].confidence_level
    smallest = max(map(_resolution, settings))

    def clearance(at: float) -> float:
        """Return how far the interval stays from 0: positive if it excludes 0."""
        low, high = difference(at).widened_interval
        return max(low, -high)

    if clearance(level) > 0:
        is_beyond = smallest >= 1 - level or clearance(1 - smallest) > 0
        found = smallest if is_beyond else _crossing(clearance, level, 1 - smallest)
        return min(found, math.nextafter(1 - level, 0))
    if level <= _LOWEST_LEVEL or clearance(_LOWEST_LEVEL) <= 0:
        return 1.0
    return max(_crossing(clearance, _LOWEST_LEVEL, level), 1 - level)


def _crossing(clearance: Callable[[float], float], lowest: float, highest: float) -> float:
    """Return one less the level of no clearance. An arm is nearly linear in the normal quantile."""
    levels = {z_quantile(level): level for level in (lowest, highest)}

    def tails(z: float) -> float:
        return 2 * float(special.ndtr(-z))

    return tails(
        optimize.brentq(lambda z: clearance(levels.get(z, 1 - tails(z))), *levels, xtol=1e-9)
    )


def _resolution(settings: Settings) -> float:
    """Return the smallest p-value that an interval can show."""
    if isinstance(settings.interval, Bootstrap):
        return 2 / (settings.interval.n_resamples + 1)
    return _SMALLEST_P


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
        found = Selection.among(means, own.sample, list(self.losses).index(self.top))
        found = replace(
            found,
            optimism=found.optimism + optimism[chosen],
            least_factor=self._pooled_factor(chosen),
        )
        return replace(own, selection=found)

    def _pooled_factor(self, chosen: Key) -> float:
        """Return the root mean square of the measured factors of a model and its close rivals.

        A model wins partly because none of its few fits went badly, so its own folds understate
        the variance between fits. Rivals with a risk inside its interval might as well have won.
        """
        factors = [
            each.widening.factor
            for each in self.estimates.values()
            if each.value in self.estimates[chosen].widened_interval
            and each.widening is not None
            and each.widening.factor is not None
            and not each.widening.is_fixed
        ]
        return math.sqrt(np.mean(np.square(factors))) if factors else 0.0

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
