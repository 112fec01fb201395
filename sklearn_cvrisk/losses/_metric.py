"""A loss as the user asked for it: under a name, as a loss or as a score."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from .._core.measure import Measure
from .._core.targets import Targets
from .._core.types import Bounds, Response
from ._base import Loss, Traits, is_for_classes
from ._identity import Identity, identify


@dataclass(frozen=True, kw_only=True, eq=False)
class Metric:
    """All that the library knows of a metric. No code looks at its name.

    It is always computed as a loss, of which `measure`, `traits` and `bounds` speak. It
    is reported as `top` less that loss, or if `top` is None, as the loss. `loss` does the
    computing; a result keeps it only beside stored predictions.
    """

    name: str
    top: float | None
    measure: Measure
    traits: Traits
    bounds: Bounds
    response: Response
    # Further responses, for a scorer that asks for several.
    also_needs: tuple[Response, ...] = ()
    identity: Identity
    loss: Loss | None = None

    @property
    def responses(self) -> tuple[Response, ...]:
        """Every response that it needs."""
        return self.response, *self.also_needs

    def reported(self, risk: float) -> float:
        """Return a value of the loss in the metric's own units."""
        return risk if self.top is None else self.top - risk


class Asked(NamedTuple):
    """A metric before y is known. With no name, it takes that of its loss or its measure.

    `as_score` reports a score as itself and not as its loss; `is_negated` reports
    a loss as its negative, as scikit-learn's scorers do.
    """

    name: str | None
    loss: Loss
    as_score: bool = False
    is_negated: bool = False

    @property
    def is_for_classes(self) -> bool:
        """Whether it makes sense only for classification."""
        return is_for_classes(self.loss)

    def on(self, targets: Targets) -> Metric:
        """Return the metric, having checked it against the true values."""
        loss, targets = self.loss, targets_for(self.loss, targets)
        loss.check_targets(targets)
        measure, name = loss.wording_for(targets), loss.name
        top = 0.0 if self.is_negated else None
        if self.as_score and measure.sign < 0:
            top, name = measure.offset, measure.key
        traits = loss.traits
        return Metric(
            name=name if self.name is None else self.name,
            top=top,
            measure=measure,
            traits=replace(traits, is_error_rate=traits.is_error_rate and targets.y.ndim == 1),
            bounds=loss.bounds_for(targets),
            response=loss.response,
            identity=identify(loss, targets),
            loss=loss,
        )


def targets_for(loss: Loss, targets: Targets) -> Targets:
    """Return the true values as a loss would see them if no other metric had been asked for."""
    return (
        targets.without_classes() if targets.is_inferred and not is_for_classes(loss) else targets
    )
