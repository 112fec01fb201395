"""What a LearningCurve says."""

import math
from dataclasses import replace

from .._estimation.learning_curve import GAIN_FACTOR, POINT_FACTOR
from .._reading.protocols import LearningCurveLike
from .._records.estimate import as_measure, as_printed, named_figure, printed_name
from ..plots._bands import LearningCurveBandDisplay
from .document import Document, Picture, Subject
from .phrases import (
    assumptions,
    conditions,
    interval_meaning,
    listed,
    positive_class,
    quoted,
    sentence_case,
    why_open,
    with_interval,
)
from .tables import client_table, detail_table, frame_rows
from .widening import references

# Rounding, or whole groups, may leave a doubling this far from an exact one.
_DOUBLING_TOLERANCE = 0.02
_SIZE = "Training rows"
_WIDENED = (
    "The intervals were computed from the held-out predictions, paired by case for the gain. They "
    "were widened for the overlap of the training sets and the variance between fits, by a factor "
    f"of at least {POINT_FACTOR} for a size and {GAIN_FACTOR} for the gain. Each is for its own "
    "figure, not for all at once."
)


def one_line(curve: LearningCurveLike) -> str:
    """Return the repr."""
    *_, fewer, most = curve.estimates
    codes = [each.code for each in curve.diagnostics]
    warnings = f", warnings={codes}" if codes else ""
    step = f"from {fewer} to {most} rows"
    name = printed_name(next(iter(curve.estimates.values())))
    return f"LearningCurve({name}, {named_figure(curve.gain)} {step}{warnings})"


def curve_document(curve: LearningCurveLike) -> Document:
    """Return the answer, the table of sizes, the plot and the method."""
    *_, fewer, most = curve.estimates
    gain, last, context = curve.gain, curve.estimates[most], curve.context
    by_size = {f"{size:,}": replace(each, baseline=None) for size, each in curve.estimates.items()}
    printed = {label: as_printed(each) for label, each in by_size.items()}
    gain_label = f"Gain, {fewer:,} to {most:,}"
    with_gain = printed | {gain_label: gain}

    brief = client_table(with_gain, _SIZE, differences=[gain_label])
    heading = sentence_case(as_printed(last).measure.words)
    brief = replace(brief, header=[_SIZE, heading, *brief.header[2:]], caption="", notes=())
    details = detail_table(with_gain, differences=[gain_label])
    for_client = client_table(by_size, _SIZE)
    measure_itself = {size: as_measure(each) for size, each in curve.estimates.items()}
    meaning = interval_meaning(gain.interval.confidence_level)
    scope = [*positive_class(curve.pos_label), *conditions(context)]
    return Document(
        title="Would more data help?",
        subject=Subject(context, curve.n_samples, curve.n_groups, curve.pos_label),
        statement=[
            *_answer(curve),
            f"With {most:,} training rows, the {last.measure.words} is {with_interval(last)}.",
            *_open_sizes(curve),
            *scope,
        ],
        diagnostics=curve.diagnostics,
        measures={name: last.measure for each in curve.diagnostics for name in each.metrics},
        tables=[
            replace(
                for_client,
                header=[_SIZE, sentence_case(last.measure.words), *for_client.header[2:]],
                caption=f"{for_client.caption} {meaning}",
            )
        ],
        pictures=[
            Picture(
                title="How the model does with more training rows",
                draw=LearningCurveBandDisplay._of(measure_itself).plot,
                is_wide=True,
            )
        ],
        method=[*_design(curve), *assumptions(context, curve.n_groups)],
        brief=[brief],
        details=[replace(details, header=[_SIZE, heading, *details.header[2:]])],
        paper=[
            *scope,
            *_design(curve),
            f"From {fewer:,} to {most:,} training cases, the {_improvement(curve)} was "
            f"{quoted(gain, is_difference=True)}.",
        ],
        references=references([last]),
        formatted=lambda: brief,
        frame=_frame(curve),
        index=["train_size"],
    )


def _improvement(curve: LearningCurveLike) -> str:
    measure = curve.gain.measure
    return f"{'rise' if measure.higher_is_better else 'fall'} in {measure.words}"


def _answer(curve: LearningCurveLike) -> list[str]:
    """Say what the last step bought, whether that is shown, and no figure for the next."""
    *_, fewer, most = curve.estimates
    step, next_step = "Raising", "Another step of the same ratio"
    if math.isclose(most, 2 * fewer, rel_tol=_DOUBLING_TOLERANCE):
        step, next_step = "Doubling", "Another doubling"
    bought = (
        f"{step} the training rows from {fewer:,} to {most:,} gave a gain of "
        f"{with_interval(curve.gain, is_difference=True)}, counted as the {_improvement(curve)}."
    )
    low, high = curve.gain.interval
    if high < 0:
        return [f"More than {fewer:,} rows made the model worse.", bought]
    verdict = "More rows helped."
    if low <= 0:
        # The earlier steps may well have helped, and the plot often shows that they did.
        verdict = f"The data don't show that more than {fewer:,} rows helped."
    return [verdict, bought, f"{next_step} usually buys less than the last."]


def _open_sizes(curve: LearningCurveLike) -> list[str]:
    """Say at which sizes the interval is open, and why."""
    sizes = {size: said for size, each in curve.estimates.items() if (said := why_open([each]))}
    if not sizes:
        return []
    return [f"With {listed([f'{size:,}' for size in sizes])} rows: {sizes[max(sizes)][0]}"]


def _design(curve: LearningCurveLike) -> list[str]:
    sizes = listed([f"{size:,}" for size in curve.estimates])
    kept = "" if curve.n_groups is None else " on average, in whole groups"
    return [
        f"In each split the model was trained on nested sets of {sizes} cases{kept}, taken from "
        "the next fold onwards, and tested on the same cases.",
        "Each figure estimates the mean of models trained on that many cases.",
        _WIDENED,
    ]


def _frame(curve: LearningCurveLike) -> list[dict[str, object]]:
    """Return a row for each size. The last also has the gain."""
    rows = [frame_rows([each], train_size=size)[0] for size, each in curve.estimates.items()]
    low, high = curve.gain.interval
    rows[-1] |= {"gain": curve.gain.value, "gain_low": low, "gain_high": high}
    return rows
