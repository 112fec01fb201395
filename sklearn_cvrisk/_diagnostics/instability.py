"""The diagnostic for a model whose fits differ much from one to the next."""

import math

from .._core.diagnostic import Diagnostic
from .._core.sample import LossSample
from .._inference.estimates import Estimate, Settings
from .._inference.recording import Record
from ..widenings._between_fits import FoldScatter
from ..widenings._halves import Halves
from . import remedies

_CHANCE = 1e-4


def unstable_fits(
    sample: LossSample, record: Record, settings: Settings, risk: Estimate
) -> Diagnostic | None:
    """Return a diagnostic if the between-fit variance is clear, and the factor ignores it."""
    losses, traits = record.loss, record.loss.metric.traits
    factor = None if risk.widening is None else risk.widening.factor
    if factor is None or record.whole is not None or traits.within_folds or traits.is_resampled:
        return None
    if isinstance(settings.widening_for(losses)[0], Halves):
        return None
    scatter = FoldScatter.of_losses(sample, losses.fold_losses()["main"])
    needed = math.sqrt(1 + scatter.between_fits())
    # Folds that are stretches of the table may differ because their rows do.
    if (
        needed <= factor
        or not scatter.between_fits(_CHANCE)
        or not losses.layouts["main"].is_shuffled
    ):
        return None
    return Diagnostic(
        code="unstable_fits",
        cause="The folds' results differ by far more than their rows explain, so one fit of this "
        "model is better or worse than the next. That calls for a factor of about "
        f"{needed:.1f}, and the interval has {factor:.3g}.",
        remedy=remedies.for_fixed_factor(record, settings),
        numbers={"needed_factor": needed},
    )
