"""What to say of how an interval was widened."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from .._records.context import Context
from .._records.estimate import Estimate, Format, Widened, as_measure, level
from ..widenings._halves import MIN_FACTOR
from .phrases import evidence, format_of, is_open, listed

_WHY_FIXED = "It is fixed because two more fits, on halves of the rows, could not be used. "
_BACKTEST = "the wider of 1.5 times Newey–West's and Student's t on the periods' means"
_WIDENINGS = {
    "backtest": f"to {_BACKTEST}",
    "nested_cv": "by nested cross-validation",
    "corrected_t": "by the corrected t method",
    "conservative_z": "by the conservative Z method",
}
_MEASURED_FROM = {
    "halves": "two further fits on halves of the data",
    "measured": "a further fit for each pair of folds",
}
_INTERVALS = {
    "clopper_pearson": "Clopper–Pearson",
    "wilson": "Wilson",
    "student": "Student's t",
    "normal": "normal approximation",
    "skew": "Hall's transformation",
    "hac": "Newey–West",
    # A test set in time has a backtest's interval, without the factor.
    "backtest": "the wider of Newey–West's and Student's t on the means of consecutive periods",
    "bootstrap": "percentile bootstrap",
    "bonett_price": "Bonett–Price",
    "paired_t": "paired t on influence values, which for AUC is DeLong's method",
    "skew_adjusted": "Student's t, extended for skewness",
    "row_order": "widened by batch means, for related errors in neighbouring rows",
    "log_ratio": "delta method on the log scale",
    "unseen_bound": "exact bound for a constant loss",
}
# By the name of an interval's method.
_REFERENCES = {
    "clopper_pearson": "Clopper and Pearson (1934), Biometrika 26, for the exact interval",
    "wilson": "Wilson (1927), Journal of the American Statistical Association 22, for its interval",
    "skew": "Hall (1992), Journal of the Royal Statistical Society B 54, for the transformation",
    "hac": "Newey and West (1987), Econometrica 55, for errors in time",
    "nested_cv": "Bates, Hastie and Tibshirani (2024), Journal of the American Statistical "
    "Association 119, for nested cross-validation",
    "corrected_t": "Nadeau and Bengio (2003), Machine Learning 52, for the corrected t",
    "conservative_z": "Nadeau and Bengio (2003), Machine Learning 52, for the conservative Z",
}
_CROSS_VALIDATION = (
    "Bayle, Bayle, Janson and Mackey (2020), Advances in Neural Information Processing Systems 33, "
    "for the interval before widening"
)
CHOICE_REFERENCE = (
    "Tsamardinos, Greasidou and Borboudakis (2018), Machine Learning 107, for the correction of "
    "a choice"
)
COMBINATION_REFERENCE = (
    "Zou and Donner (2008), Statistics in Medicine 27, for combining two intervals"
)


def is_of_backtest(found: Estimate) -> bool:
    """Return whether the interval is a backtest's, which rests on its own periods alone."""
    return found.interval.method == "backtest"


def is_borrowed(found: Estimate) -> bool:
    """Return whether a subgroup's interval would take its factor from all rows."""
    detail = found.widening
    return not (detail is None or detail.is_fixed or detail.is_open or is_of_backtest(found))


def _reason(estimates: Iterable[Estimate]) -> str:
    lasting = any(map(is_of_backtest, estimates))
    return "errors that last over time" if lasting else "overlapping training sets"


def widening_sentences(found: Estimate, *, is_difference: bool = False) -> list[str]:
    """Say how the interval was widened and what was found."""
    found = as_measure(found)
    if (detail := found.widening) is None:
        if tuple(found.interval) != tuple(found.plain_interval):
            if found.interval.method == "row_order":
                return ["The interval allows for related errors in neighbouring rows."]
            in_time = is_of_backtest(found)
            return [f"The interval allows for {'shocks that last' if in_time else 'skew'}."]
        return [f"The interval ({found.interval.method}) needs no widening."]
    if detail.is_open:  # the statement says why
        return []
    show = format_of(found, is_difference=is_difference)
    plain = f"{show.span(found.plain_interval)} ({found.plain_interval.method})"
    return [
        f"A test set of that size would give {plain}.",
        _outcome(found, detail, show),
        *_findings(detail, replace(show, is_difference=True)),
        *_note(detail),
    ]


def _note(detail: Widened) -> list[str]:
    if detail.note is None:
        return []
    return [_WHY_FIXED + detail.note if detail.is_fixed else detail.note]


def _outcome(found: Estimate, detail: Widened, show: Format) -> str:
    name, factor = found.interval.method, detail.factor
    how = _WIDENINGS.get(name, f"by {name}")
    if is_of_backtest(found):
        return f"But errors can stay high or low for a long time, so the interval is {_BACKTEST}."
    if factor is None:
        own = f"{show(detail.raw_estimate)} ({show.span(detail.raw_interval)})"
        outcome = f"so it was widened {how}, whose own estimate is {own}"
    elif detail.is_fixed and factor == 1:
        outcome = "but it was not widened: the factor is 1"
    elif detail.is_fixed:
        outcome = f"so it was widened by a fixed factor of {factor:g}, a rule of thumb"
    elif name not in _MEASURED_FROM:
        outcome = f"so it was widened {how}, with a factor of {factor:.2f}"
    elif factor > MIN_FACTOR:
        outcome = f"so it was widened by a measured factor of {factor:.2f}"
    else:
        return (
            f"The folds share training rows, but {_MEASURED_FROM[name]} found nothing to add for "
            f"that, so the factor is at its floor of {factor:.2f}."
        )
    return f"That is too narrow, because the fits share training rows, {outcome}."


def _findings(detail: Widened, show: Format) -> Iterable[str]:
    between, within = detail.between_fold_variance, detail.fixed_model_variance
    if between is not None and within is not None and between + within > 0:
        share = between / (between + within)
        yield (
            f"Of the variance, {1 - share:.0%} is that of the loss under a fixed model and "
            f"{share:.0%} is covariance between folds."
        )
    if detail.allowance:
        size = show(abs(detail.allowance))
        yield f"The allowance for the folds' smaller training sets is {size}."


def other_notes(estimates: Sequence[Estimate]) -> list[str]:
    """Say why any later measure was widened otherwise than the first."""
    said = estimates[0].widening and estimates[0].widening.note
    by_reason: dict[str, list[str]] = {}
    for found in estimates[1:]:
        if found.widening is not None and _way(found) and found.widening.note not in (None, said):
            reason = f"the interval was widened {_way(found)}. {found.widening.note}"
            by_reason.setdefault(reason, []).append(found.measure.words)
    return [f"For the {listed(words)}, {reason}" for reason, words in by_reason.items()]


def for_a_paper(estimates: Sequence[Estimate], context: Context) -> str:
    """Say in a paper's words how the intervals were made."""
    confidence = level(estimates[0].interval.confidence_level)
    names = ((e.plain_interval if e.widening else e.interval).method for e in estimates)
    methods = (_INTERVALS.get(name, name) for name in names)
    said = (
        f"Two-sided {confidence} confidence intervals (CI) were computed from the "
        f"{evidence(context)} ({'; '.join(dict.fromkeys(methods))})"
    )
    ways = dict.fromkeys(way for found in estimates if (way := _way(found)))
    if ways:
        said += f", and widened to allow for {_reason(estimates)}, {' or '.join(ways)}"
    if any(map(is_open, estimates)):
        return f"{said}. Where the data set no bound, an interval was left open."
    return f"{said}."


def references(estimates: Iterable[Estimate]) -> list[str]:
    """Return the sources of the published methods behind some intervals."""
    sources = []
    for found in estimates:
        methods = found.plain_interval.method, found.interval.method
        sources += [_REFERENCES[name] for name in methods if name in _REFERENCES]
        if found.widening is not None and not is_of_backtest(found):
            sources.append(_CROSS_VALIDATION)
    return sources


def _way(found: Estimate) -> str | None:
    name, detail = found.interval.method, found.widening
    if detail is None or detail.is_open or (detail.is_fixed and detail.factor == 1):
        return None
    if detail.is_fixed:
        return f"by a fixed factor of {detail.factor:g}"
    if name in _MEASURED_FROM:
        return f"by an amount estimated from {_MEASURED_FROM[name]}"
    return _WIDENINGS.get(name, f"by {name}")


def of_many(estimates: Sequence[Estimate], what: str) -> list[str]:
    """Say how the figures of several models were widened, and why if that is not as asked."""
    widened = [(each, each.widening) for each in estimates if each.widening is not None]
    ways = dict.fromkeys(way for each, _ in widened if (way := _way(each)))
    said = f"To allow for {_reason(estimates)}, the {what} were widened {' or '.join(ways)}."
    notes = dict.fromkeys(
        detail.note for _, detail in widened if detail.note and not detail.is_open
    )
    return [said, *notes] if ways else list(notes)
