"""Wording that the reports share."""

from collections.abc import Callable

from .._core.evidence import Widened
from .._core.measure import Measure
from .._inference.estimates import Estimate, as_measure, subtracted_from
from .numbers import Format, level

_WIDENINGS = {
    "nested_cv": "by nested cross-validation",
    "corrected_t": "by the corrected t method",
    "conservative_z": "by the conservative Z method",
}


def expectation(found: Estimate) -> tuple[str, Callable[[float], str]]:
    """Say what to expect, and return how to put other figures of its kind in the same terms."""
    measure = found.measure
    itself = as_measure(found)
    flips = bool(measure.correct) and not measure.higher_is_better  # errors are put as hits
    if flips:
        itself = subtracted_from(1, itself)
    interval = itself.widened_interval
    show = Format.of(interval, measure)

    def figure(value: float) -> str:
        value = measure.offset + measure.sign * value
        return show(1 - value if flips else value)

    value = show(itself.value)
    what = f"{value} {measure.correct}" if measure.correct else f"the {measure.words} to be {value}"
    return (
        f"{what} ({show.span(interval)}, at {level(interval.confidence_level)} confidence)",
        figure,
    )


def sentence_case(words: str) -> str:
    """Return words with a capital first, unless they are a name from code."""
    return words if "_" in words else words[:1].upper() + words[1:]


def direction(measure: Measure) -> str:
    """Say which way is better; nothing if neither is."""
    return {True: "Higher is better.", False: "Lower is better.", None: ""}[
        measure.higher_is_better
    ]


def quoted(found: Estimate) -> str:
    """Return the measure itself with its interval, as a paper quotes it."""
    found = as_measure(found)
    interval = found.widened_interval
    show = Format.of(interval, found.measure)
    return f"{show(found.value)} ({level(interval.confidence_level)} CI {show.span(interval)})"


def counts(n_samples: int, n_groups: int | None) -> str:
    """Return the size of the data."""
    return f"{n_samples:,} rows" + ("" if n_groups is None else f" in {n_groups:,} groups")


def widening_sentences(found: "Estimate") -> list[str]:
    """Say how the interval was widened, and what the widening found."""
    found = as_measure(found)
    detail, name = found.widening, found.widened_interval.method
    if detail is None:
        return [f"The interval ({found.interval.method}) needs no widening."]
    show = Format.of(found.widened_interval, found.measure)
    start = (
        f"A test set of that size would give {show.span(found.interval)} "
        f"({found.interval.method}). That is too narrow, because the folds share training rows, "
        "so it was widened"
    )
    if detail.factor is not None and detail.between_fold_variance is not None:
        return [f"{start} by a measured factor of {detail.factor:.2f}.", *_measured(detail, show)]
    if detail.factor is not None and detail.allowance is not None:
        return [
            f"{start} by a measured factor of {detail.factor:.2f}.",
            f"The allowance for the folds' smaller training sets is {show(abs(detail.allowance))}.",
        ]
    if detail.factor is not None:
        fixed = f"{start} by a fixed factor of {detail.factor:g}, a rule of thumb."
        return [fixed] if detail.note is None else [fixed, detail.note]
    return [
        f"{start} {_WIDENINGS.get(name, f'by {name}')}, whose own estimate is "
        f"{show(detail.raw_estimate)} ({show.span(detail.raw_interval)})."
    ]


def _measured(detail: Widened, show: Format) -> list[str]:
    between, within = detail.between_fold_variance or 0, detail.fixed_model_variance or 0
    share = between / (between + within) if between else 0
    return [
        f"Of the variance, {1 - share:.0%} is that of the loss under a fixed model and "
        f"{share:.0%} is covariance between folds.",
        "The allowance for the folds' smaller training sets is "
        f"{show(abs(detail.allowance or 0))}.",
    ]


def assumption(n_groups: int | None, in_time_order: bool, *, after_choice: bool = False) -> str:
    """Say what must be true for the interval to hold."""
    if in_time_order:
        return (
            "The interval describes the period that was tested; it can't allow for drift after it."
        )
    units = "rows" if n_groups is None else "groups"
    unseen = "nothing else was" if after_choice else "the model was not"
    return (
        f"It assumes that the {units} are independent, that new {units} will be like them, and "
        f"that {unseen} chosen by looking at these results."
    )
