"""The held-out responses, with their rows, folds and roles."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from .columns import read_only
from .held_out import HeldOut
from .splits import Layout
from .targets import Targets
from .types import Array, Floats, Ints, Response, Responses


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictions:
    """What the engine, a search and the functions for given predictions all produce.

    `layouts` and `responses` are by role: "main", sorted by row, and each family of
    splits that the widening `planned`. If it planned none that could be fitted,
    `fallback_reason` may say why.

    `baseline` holds the responses of a rule with no skill, and `baseline_index` the
    entry that answers each main prediction; None means that one entry answers all.
    """

    targets: Targets
    layouts: dict[str, Layout]
    responses: dict[str, Responses]
    baseline: Responses = field(default_factory=dict)
    baseline_index: Ints | None = None
    training_share: float | None = None
    planned: str | None = None
    fallback_reason: str | None = None

    def __post_init__(self) -> None:
        for responses in self.responses.values():
            for name, values in responses.items():
                responses[name] = read_only(values)

    def held_out(self, role: str, response: Response, targets: Targets | None = None) -> HeldOut:
        """Return one response of one family of splits, beside the truth."""
        return HeldOut(
            self.responses[role][response],
            self.targets if targets is None else targets,
            self.layouts[role],
            self._share if role == "main" else None,
        )

    def of_baseline(self) -> "Predictions":
        """Return the baseline's answers for the main splits, in place of the model's."""
        main = self.responses["main"]
        n_predictions = len(next(iter(main.values())))
        answers = {
            name: np.broadcast_to(values, (n_predictions, *values.shape[1:]))
            if self.baseline_index is None
            else values[self.baseline_index]
            for name, values in self.baseline.items()
            # A model's predictions need not look like y, from which constants are made.
            if name in main and values.shape[1:] == main[name].shape[1:]
        }
        return replace(
            self, layouts={"main": self.layouts["main"]}, responses={"main": answers}, planned=None
        )

    @cached_property
    def counted(self) -> dict[str, Array | slice]:
        """By role, which predictions are of rows of positive weight."""
        weights = self.targets.weights
        return {
            role: slice(None) if weights is None or weights.all() else weights[layout.rows] > 0
            for role, layout in self.layouts.items()
        }

    @cached_property
    def counted_layouts(self) -> dict[str, Layout]:
        """By role, the layout of the predictions that count."""
        return {
            role: self.layouts[role] if isinstance(mask, slice) else self.layouts[role].select(mask)
            for role, mask in self.counted.items()
        }

    @cached_property
    def _share(self) -> Floats | None:
        repeats = self.layouts["main"].repeats
        return None if repeats is None else np.repeat(1 / repeats, repeats)
