"""A loss as the user asked for it: under a name, as a loss or as a score."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from .._core.held_out import HeldOut
from .._core.measure import Measure
from .._core.quiet import quietly
from .._core.splits import whole_layout
from .._core.targets import Targets
from .._core.types import Bounds, Response
from ._base import Loss, Traits, is_for_classes, row_values
from ._identity import Identity, identify, probe_rows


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
    # Whether it came from a scorer by which scikit-learn would prefer the worse model.
    is_upside_down: bool = False
    # For a loss of labels whose range is unknown: how much worse always wrong is than always right.
    span: float | None = None

    @property
    def responses(self) -> tuple[Response, ...]:
        """Every response that it needs."""
        return self.response, *self.also_needs

    def reported(self, risk: float) -> float:
        """Return a value of the loss in the metric's own units."""
        return risk if self.top is None else self.top - risk


class Asked(NamedTuple):
    """A metric before y is known. With no name, it takes that of its loss or its measure.

    `shown_as` says how it is reported: as the "loss"; as the "score" itself, if it is one; or
    with a "scorer"'s sign, by which higher is better. A "misdirected" scorer says that higher
    is better though it is not, so its own value is the loss.
    """

    name: str | None
    loss: Loss
    shown_as: Literal["loss", "score", "scorer", "misdirected"] = "loss"

    @property
    def is_upside_down(self) -> bool:
        """Whether it came from a scorer by which scikit-learn would prefer the worse model."""
        return self.shown_as == "misdirected"

    @property
    def is_for_classes(self) -> bool:
        """Whether it makes sense only for classification."""
        return is_for_classes(self.loss)

    def on(self, targets: Targets) -> Metric:
        """Return the metric, having checked it against the true values."""
        loss, targets = self.loss, targets_for(self.loss, targets)
        loss.check_targets(targets)
        measure, name = loss.wording_for(targets), loss.name
        top = 0.0 if self.shown_as == "scorer" else None
        if self.shown_as in ("score", "scorer") and measure.sign < 0:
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
            is_upside_down=self.is_upside_down,
            span=_span(loss, targets),
        )


def _span(loss: Loss, targets: Targets) -> float | None:
    """Return `Metric.span`. Labels can agree on every tested row, and yet differ on new ones."""
    classes, codes = targets.classes, targets.codes
    if classes is None or codes is None or loss.response != "predict":
        return None
    if loss.traits.needs == "numbers" or all(map(math.isfinite, loss.bounds_for(targets))):
        return None
    rows, unweighted = probe_rows(targets), replace(targets, weights=None)
    right = codes[rows].astype(np.intp)
    try:
        with quietly():
            best, worst = (
                row_values(loss, HeldOut(classes[each], unweighted, whole_layout(rows))).mean()
                for each in (right, (right + 1) % len(classes))
            )
    except Exception:  # a user's code may fail in any way on predictions unlike its model's
        return None
    return float(abs(worst - best)) if math.isfinite(worst - best) else None


def targets_for(loss: Loss, targets: Targets) -> Targets:
    """Return the true values as a loss would see them if no other metric had been asked for."""
    return (
        targets.without_classes() if targets.is_inferred and not is_for_classes(loss) else targets
    )
