"""Differences between models: which can be paired, their p-values, and the standings of many."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Generic, TypeVar

import numpy as np
from scipy import optimize, special

from .._data.sample import z_quantile
from .._data.splits import has_same_folds, row_means
from .._records.estimate import Estimate, Interval, Widened
from .._support.strategies import settings_text
from .._support.types import Array, Bounds
from ..intervals._means import Bootstrap
from ..losses._metric import Metric, identify, targets_for
from ..widenings._base import FixedFactor
from ..widenings._halves import Halves, factor_of_rivals
from ..widenings._table import is_auto
from .estimates import Settings, estimate
from .recording import Record
from .row_losses import RowLosses
from .selection import Selection

Names = tuple[str, str]

# From a confidence level to the estimate of a's loss less b's.
Difference = Callable[[float], Estimate]

# A confidence level can't come much closer to 1 in floating point.
_SMALLEST_P = 1e-15
_LOWEST_LEVEL = 1e-9

Key = TypeVar("Key", bound=Hashable)


def check_same_rows(first: Record, second: Record, metric: str | None, names: Names) -> None:
    """Refuse records that can't be paired row by row, saying what differs."""
    a, b = (each.losses_of(metric) or each.loss for each in (first, second))
    if a.n_rows != b.n_rows:
        raise _other_rows(names, f"{names[0]} has {a.n_rows:,} and {names[1]} has {b.n_rows:,}")
    if first.targets_digest != second.targets_digest:
        raise _other_rows(names, "y has other values, or another order")
    if not _same(first.members, second.members):
        raise _other_rows(names, "they are not of the same subgroup")
    if (a.weights is not None or b.weights is not None) and (
        a.weights is None or b.weights is None or not np.allclose(a.weights, b.weights, 1e-9, 0)
    ):
        raise _differ(names, "weights", "pass the same sample_weight to both")
    is_inferred = first.context.inferred_groups or second.context.inferred_groups
    if not is_inferred and not _same(a.groups, b.groups):
        raise _differ(names, "groups", "pass the same groups to both")
    if first.is_holdout != second.is_holdout:
        raise _differ(names, "splits", "one is a holdout and the other is cross-validated")
    if a.is_backtest != b.is_backtest and not _has_same_splits(first, second):
        raise _differ(names, "splits", "only one is a backtest; give both the same cv and time")
    if not np.array_equal(_tested(a), _tested(b)):
        raise _differ(names, "splits", "they test different rows; give both the same cv")
    if not (a.is_backtest or b.is_backtest) and not _same(a.time, b.time):
        raise _differ(names, "stamps", "pass the same time to both")


def with_coarsest_units(everyone: Sequence[RowLosses]) -> list[RowLosses]:
    """Give all the losses one set of groups and of stamps, which differ only if inferred."""
    shared: dict[str, Any] = {}
    for name in ("groups", "time"):
        found = [units for each in everyone if (units := getattr(each, name)) is not None]
        shared[name] = min(found, key=np.max, default=None)
    return [replace(each, **shared) for each in everyone]


def find_pair(
    a: Record, b: Record, metric: str | None, names: Names, *, same_rows: bool = True
) -> tuple[RowLosses, RowLosses]:
    """Return both models' values of the loss, or of a metric."""
    pair = []
    for name, record in zip(names, (a, b), strict=True):
        if (losses := record.losses_of(metric)) is None:
            known = list(dict.fromkeys([record.loss.metric.name, *record.metrics]))
            remedy = f"Fit it with metrics=[{metric!r}], or with that name in scoring=."
            if record.predictions is not None:
                remedy = f"Add it with result.reevaluate(metrics=[{metric!r}])."
            if record.context.route == "search":
                remedy = "A search keeps only its report's measure: name it with loss= or refit=."
            elif record.context.route == "out_of_bag":
                remedy += ' Few measures work with cv="oob"; the others need cv=10.'
            raise ValueError(
                f"metric={metric!r} was not computed for {name}, which has {known}. {remedy}"
            )
        pair.append(losses)
    first, second = (losses.metric for losses in pair)
    is_same = first.score_offset == second.score_offset and first.identity.matches(
        second.identity, same_rows=same_rows
    )
    if is_same and not same_rows:
        is_same = _same_on_other_rows(a, b, first, second)
    if is_same and same_rows and metric is None:
        is_same = _score_constants_alike(a, b)
    if is_same:
        return pair[0], pair[1]
    if first.name != second.name:
        raise _differ(
            names, "losses", f"{names[0]} has {first.name} and {names[1]} has {second.name}"
        )
    raise _differ(
        names,
        "losses",
        f"both are called {first.name}, but pos_label, a setting or the code differs",
    )


def _score_constants_alike(a: Record, b: Record) -> bool:
    """Try two losses on their baselines, where their identities leave room for a difference."""
    first, second = a.loss.metric, b.loss.metric
    is_unprobed = first.traits.needs is None and first.identity.probe is None
    if (first.identity == second.identity and not is_unprobed) or not (a.baseline and b.baseline):
        return True
    if a.context.baseline_is_given or b.context.baseline_is_given or not _has_same_splits(a, b):
        return True
    return bool(np.allclose(a.baseline.values, b.baseline.values))


def _has_same_splits(a: Record, b: Record) -> bool:
    return a.context.training_digest == b.context.training_digest and has_same_folds(
        a.loss.layouts["main"], b.loss.layouts["main"]
    )


def _same_on_other_rows(a: Record, b: Record, first: Metric, second: Metric) -> bool:
    """Look for differences that equal settings hide when the true values are not the same."""
    if first.traits.needs == "binary" and a.pos_label != b.pos_label:
        return False
    if a.targets_digest == b.targets_digest:
        return first.identity.matches(second.identity)
    # Two functions may share a name. Stored predictions let both be tried on the same rows.
    if a.predictions is None or first.loss is None or second.loss is None:
        return True
    targets = targets_for(first.loss, a.predictions.targets)
    if first.identity.probe is None:
        return True
    return identify(first.loss, targets).matches(identify(second.loss, targets))


def count_shared(a: Record, b: Record) -> tuple[int, int]:
    """Return how many tested rows, and how many groups, two records are known to share."""
    if a.targets_digest != b.targets_digest or a.loss.n_rows != b.loss.n_rows:
        return 0, 0
    if a.whole is None and b.whole is None and (a.is_holdout or b.is_holdout):
        return 0, 0  # two test sets of one design may well have the same y
    rows_a, rows_b = _tested(a.loss), _tested(b.loss)
    n_groups, groups = 0, a.loss.groups
    if groups is not None and _same(groups, b.loss.groups):
        n_groups = len(np.intersect1d(groups[rows_a], groups[rows_b]))
    return len(np.intersect1d(rows_a, rows_b, assume_unique=True)), n_groups


def check_same_level(settings: tuple[Settings, Settings], names: Names) -> None:
    """Refuse two confidence levels, since neither can be preferred."""
    if settings[0].confidence_level != settings[1].confidence_level:
        raise _differ(
            names, "confidence levels", "use result.reevaluate(confidence_level=...) on one"
        )


def shared_settings(
    pair: tuple[RowLosses, RowLosses],
    settings: tuple[Settings, Settings],
    difference: RowLosses,
    names: Names,
) -> tuple[Settings, str | None]:
    """Return the settings for a difference, and why if the widening is not that of both.

    It is the larger of two fixed factors, and at least 1.5 where one result lacks the
    other's extra fits.
    """
    first, second = settings
    check_same_level(settings, names)
    method = first.interval_for(difference)
    if settings_text(method) != settings_text(second.interval_for(difference)):
        raise _differ(names, "intervals", "use result.reevaluate(interval=...) on one")
    shared = replace(first, interval=method)
    (one, why), (other, why_other) = map(Settings.widening_for, settings, pair)
    if one is None or other is None:
        return shared, None
    # "auto" then looks at the difference itself, as it does at any other losses.
    for own, losses, theirs in ((first, pair[0], second), (second, pair[1], first)):
        must_stay_auto = losses.is_backtest or own.opens_without_halves(losses)
        if is_auto(own.widening) and (is_auto(theirs.widening) or must_stay_auto):
            return replace(shared, widening=own.widening), None
    if settings_text(one) == settings_text(other):
        if one.needs_fits and not isinstance(one, Halves) and not difference.shares_splits:
            raise _differ(
                names,
                "splits",
                f'widening="{one.name}" needs the same for both; give both the same cv and integer '
                "random_state",
            )
        return replace(shared, widening=one), why or why_other
    factors = [
        each.factor if type(each) is FixedFactor else FixedFactor().factor for each in (one, other)
    ]
    note = f"The two results have different widenings ({one.name} and {other.name})."
    return replace(shared, widening=FixedFactor(max(factors))), note


def _other_rows(names: Names, detail: str) -> ValueError:
    return _differ(
        names, "rows", f"{detail}. For results on different rows, use compare(..., paired=False)"
    )


def _differ(names: Names, what: str, detail: str) -> ValueError:
    return ValueError(
        f"The results {names[0]!r} and {names[1]!r} can't be compared, because their {what} "
        f"differ: {detail}."
    )


def _tested(losses: RowLosses) -> Array:
    return np.arange(losses.n_rows)[losses.layouts["main"].tested]


def _same(first: Array | None, second: Array | None) -> bool:
    return first is second if first is None or second is None else np.array_equal(first, second)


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
        self.best = self.order[0]
        self._gaps: dict[Key, dict[Key, _Gap]] = {}

    @property
    def tied(self) -> list[Key]:
        """The models that can't be told from the best one, which comes first."""
        gaps = self._against(self.best)
        return [key for key in self.order if key == self.best or gaps[key].is_tied]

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
        found = Selection.among(means, own.sample, list(self.losses).index(self.best))
        earlier = own.selection.rivals_factor if own.selection else 0.0
        pooled = factor_of_rivals(self.estimates[chosen], list(self.estimates.values()))
        found = replace(
            found,
            optimism=found.optimism + optimism[chosen],
            rivals_factor=max(earlier, pooled),
        )
        return replace(own, selection=found)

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
