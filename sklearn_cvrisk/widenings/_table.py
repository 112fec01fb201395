"""Widenings by name."""

from collections.abc import Callable
from numbers import Real

from .._support.checks import resolve
from .._support.strategies import settings_text
from ._base import FixedFactor, Widening
from ._halves import AutoWidening, Halves
from ._measured import Measured
from ._published import ConservativeZ, CorrectedT, NestedCV

WIDENINGS: dict[str, Callable[[], Widening]] = {
    method.name: method
    for method in (AutoWidening, Halves, Measured, NestedCV, CorrectedT, ConservativeZ)
}

HALVES = settings_text(Halves())


def get_widening(spec: object) -> Widening:
    """Return a checked widening, given a factor, a name or an instance."""
    if isinstance(spec, Real):
        widening: Widening = FixedFactor(spec)  # type: ignore[arg-type]
    else:
        widening = resolve(spec, "widening", Widening, WIDENINGS)
    widening.check()
    return widening


def get_free_widening(spec: object, where: str) -> Widening:
    """Return a widening, refusing one that needs fits where none can be made."""
    widening = get_widening(spec)
    if widening.needs_fits and not is_auto(widening):
        raise ValueError(
            f'widening="{widening.name}" needs extra fits, and {where} makes none. Use a fixed '
            "factor such as 1.5. If the rows are in no time order, you can also fit "
            f'CVRiskEstimator(model, widening="{widening.name}").'
        )
    return widening


def is_auto(widening: Widening | None) -> bool:
    """Return whether the widening is chosen for each metric, by what could be fitted."""
    return isinstance(widening, AutoWidening)


def plan_of(widening: Widening) -> str:
    """Return a text that is equal for widenings that can use each other's extra fits."""
    return HALVES if is_auto(widening) else settings_text(widening)
