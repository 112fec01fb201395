"""Tell whether two results measured the same thing."""

from dataclasses import dataclass, replace

import numpy as np

from .._core.held_out import HeldOut
from .._core.identity import describe, is_built_in
from .._core.quiet import quietly
from .._core.splits import whole_layout
from .._core.targets import Targets
from .._core.types import Array, Ints, Response
from ._base import Loss, row_values
from ._cost_matrix import CostMatrix, sorted_costs

_PROBE_ROWS = 400
_PROBE_ROWS_A_CLASS = 10


@dataclass(frozen=True, kw_only=True)
class Identity:
    """A loss's settings, and for a user's code, what it gave on made-up predictions.

    `settings` go from the most telling on, and a stored result may know only the first.
    """

    settings: tuple[str, ...]
    probe: tuple[float, ...] | None = None

    def matches(self, other: "Identity", *, same_rows: bool = True) -> bool:
        """Return whether two losses agree in all that is known. A probe depends on the rows."""
        if any(mine != theirs for mine, theirs in zip(self.settings, other.settings, strict=False)):
            return False
        if not same_rows or self.probe is None or other.probe is None:
            return True
        return np.allclose(self.probe, other.probe, rtol=1e-6, atol=0, equal_nan=True)


def identify(loss: Loss, targets: Targets) -> Identity:
    """Return the identity of a loss on these true values."""
    positive = targets.positive if loss.traits.needs == "binary" else None
    settings = describe(loss) if loss.get_params() else loss.name
    if type(loss) is CostMatrix:  # the same costs may be given in any form, and in any order
        settings = describe(["cost", sorted_costs(loss, targets.classes)])
    return Identity(
        settings=(f"{loss.name} {positive}", settings),
        probe=_probe(loss, targets) if is_users_code(loss) else None,
    )


def is_users_code(loss: Loss) -> bool:
    """Return whether evaluating a loss runs code that is not the library's."""
    return loss.traits.needs is None or loss.traits.is_resampled or not is_built_in(loss)


def _probe(loss: Loss, targets: Targets) -> tuple[float, ...] | None:
    """Return two sums of a loss on made-up predictions; None if it can't take them.

    A name says little of a function, which may be a lambda or read a variable outside it.
    """
    rng = np.random.default_rng(0)
    rows = probe_rows(targets)
    held_out = HeldOut(
        made_up(loss.response, targets, rows, rng),
        replace(targets, weights=None),
        whole_layout(rows),
    )
    try:
        with quietly():
            values = row_values(loss, held_out)
    except Exception:
        return None
    values = np.where(np.isfinite(values), values, 0)
    return float(values.sum()), float(np.sqrt(np.abs(values)) @ rng.random(len(values)))


def probe_rows(targets: Targets) -> Ints:
    """Return rows from all over the table, with some of every class."""
    rows = np.linspace(0, len(targets) - 1, _PROBE_ROWS).astype(np.intp)
    if targets.codes is None:
        return rows
    firsts = np.unique(targets.codes, return_index=True)[1]
    return np.concatenate([rows, np.repeat(firsts, _PROBE_ROWS_A_CLASS)])


def made_up(response: Response, targets: Targets, rows: Ints, rng: np.random.Generator) -> Array:
    """Return responses that are wrong in many ways."""
    y, classes = targets.y[rows], targets.classes
    if classes is not None and response == "predict":
        return classes[rng.integers(len(classes), size=len(rows))]
    if classes is not None:
        chances = rng.dirichlet(np.ones(len(classes)), len(rows))
        return chances[:, 1] if len(classes) == 2 and response != "predict_proba" else chances
    if response != "predict" or y.dtype.kind == "V":
        return rng.random(y.shape)
    others = rng.permutation(y)
    if targets.is_classification or y.dtype.kind not in "iuf":
        return others
    # Misses of every size, down to a ten-thousandth of the usual one.
    return np.asarray(y + (others.astype(float) - y) * 10 ** rng.uniform(-4, 0, y.shape))
