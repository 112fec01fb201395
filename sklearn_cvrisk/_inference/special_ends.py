"""The ends of an interval, for the measures that a standard error does not describe."""

import math
from dataclasses import replace

from .._core.evidence import Widened
from .._core.formulas import t_quantile
from .._core.interval import Interval, confine
from .._core.sample import LossSample
from ..losses._metric import Metric

_MAXIMUM = "A maximum grows with the number of rows, so new rows may exceed any bound."
_NO_EVENT = "A ratio of 0 rests on no event, so the rows don't bound it."

Found = tuple[Interval, Interval, Widened | None]


def with_special_ends(
    plain: Interval,
    widened: Interval,
    found: Widened | None,
    *,
    sample: LossSample,
    standard_error: float,
    metric: Metric,
) -> Found:
    """Return both intervals and the widening's finding; for most measures, as they came."""
    risk, level = sample.mean, plain.confidence_level
    if metric.traits.is_maximum:
        return _opened(plain, widened, found, sample, _MAXIMUM, keeps_low=not sample.is_difference)
    if found is not None and found.is_open:
        return plain, widened, found
    factor, allowance = _stretch(plain, widened, found)

    if metric.traits.is_ratio and not sample.is_difference:
        if not risk:
            return _opened(plain, widened, found, sample, _NO_EVENT, keeps_low=False)
        # The delta method on the log scale, where a ratio of rates is nearly normal.
        arm = t_quantile(level, sample.degrees_of_freedom) * standard_error / abs(risk)
        ends = [
            sorted(risk * math.exp(side * min(times * arm, 700)) for side in (-1, 1))
            for times in (1, factor)
        ]
        method = "log_ratio"
    elif metric.span and not standard_error:
        # As for no events in Clopper and Pearson's interval: this share of new rows may be of a
        # kind that was not seen, and each could turn from right to wrong or back.
        arm = metric.span * (1 - ((1 - level) / 2) ** (1 / (sample.degrees_of_freedom + 1)))
        ends = [[risk - times * arm, risk + times * arm] for times in (1, factor)]
        method = "unseen_bound"
    else:
        return plain, widened, found

    (low, high), (wide_low, wide_high) = ends
    plain = replace(plain, low=low, high=high, method=method)
    plain = confine(plain, holding=(risk, risk), within=sample.bounds)
    if found is None:
        return plain, plain, None
    raw = replace(widened, low=wide_low - max(allowance, 0), high=wide_high - min(allowance, 0))
    widened = confine(raw, holding=(plain.low, plain.high), within=sample.bounds)
    return plain, widened, replace(found, raw_interval=raw)


def _stretch(plain: Interval, widened: Interval, found: Widened | None) -> tuple[float, float]:
    """Return the factor and the allowance by which an interval was widened."""
    if found is not None and found.factor is not None:
        return found.factor, found.allowance or 0.0
    return widened.width / plain.width if plain.width else 1.0, 0.0


def _opened(
    plain: Interval,
    widened: Interval,
    found: Widened | None,
    sample: LossSample,
    note: str,
    *,
    keeps_low: bool,
) -> Found:
    low, high = sample.bounds
    plain, widened = (
        replace(each, low=each.low if keeps_low else low, high=high) for each in (plain, widened)
    )
    if found is not None:
        found = Widened(raw_interval=widened, raw_estimate=sample.mean, note=note, is_open=True)
    return plain, widened, found
