"""The doubt about a model whose fits differ much from one to the next."""

import math

from .._core.diagnostic import Diagnostic
from .._core.sample import LossSample
from .._inference.estimates import Estimate, Settings
from .._inference.recording import Record
from ..widenings._halves import Halves
from ..widenings._luck import luck_of_refit
from . import remedies

_CHANCE = 1e-4


def unstable_fits(
    sample: LossSample, record: Record, settings: Settings, risk: Estimate
) -> Diagnostic | None:
    """Return a doubt if the refit's luck is clear, and the factor ignores it or rests on it."""
    losses, traits = record.loss, record.loss.metric.traits
    factor = None if risk.widening is None else risk.widening.factor
    if factor is None or record.whole is not None or traits.within_folds or traits.is_resampled:
        return None
    main, layout = losses.fold_losses()["main"], losses.layouts["main"]
    # Folds that are stretches of the table may differ because their rows do.
    if not luck_of_refit(sample, main, _CHANCE) or not layout.is_shuffled:
        return None
    needed = math.sqrt(1 + luck_of_refit(sample, main))
    if isinstance(settings.widening_for(losses)[0], Halves):
        effect = (
            f"The interval allows for that, but from only {layout.n_folds:,} fits, so it may be "
            "too narrow."
        )
        remedy = "Treat it as rough, or steady the model, as by averaging several fits."
    elif needed > factor:
        effect = (
            f"That calls for a factor of about {needed:.1f}, and the interval has {factor:.3g}."
        )
        remedy = remedies.for_fixed_factor(record, settings)
    else:
        return None
    return Diagnostic(
        code="unstable_fits",
        cause="The folds' results differ by far more than their rows explain, so one fit of this "
        f"model is better or worse than the next. {effect}",
        remedy=remedy,
        numbers={"needed_factor": needed},
    )
