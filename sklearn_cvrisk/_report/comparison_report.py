"""What a Comparison says."""

from dataclasses import replace
from typing import TYPE_CHECKING

from .._inference.estimates import Estimate, as_measure
from .document import Document, Subject
from .numbers import Format, level
from .parts import client_table, detail_table, frame_rows, panel
from .phrases import assumption, counts
from .widening import widening_sentences

if TYPE_CHECKING:
    from .._compare import Comparison


def describe(comparison: "Comparison") -> Document:
    """Return the statement, the table and the method."""
    measure = comparison.a.measure
    found = as_measure(
        Estimate(
            name=comparison.name,
            value=comparison.difference,
            standard_error=comparison.standard_error,
            interval=comparison.interval,
            widened_interval=comparison.widened_interval,
            widening=comparison.widening,
            measure=replace(measure, offset=0.0),
        )
    )
    interval, name = found.widened_interval, measure.words
    show = Format.of(interval, measure)
    margin = f"{100 * comparison.margin:g}%" if show.is_percentage else f"{comparison.margin:g}"
    by = f", by more than the margin of {margin}" if comparison.margin else ""
    verdict = {
        "a_better": f"Model a is better{by}.",
        "b_better": f"Model b is better{by}.",
        "equivalent": f"The models are practically equal: they differ by {margin} at most.",
        "undecided": "Undecided: the data can't show which model is better.",
    }[comparison.verdict]
    if comparison.verdict == "undecided" and 0 not in interval:
        ahead = "a" if (interval.low > 0) == measure.higher_is_better else "b"
        verdict = (
            f"Undecided: model {ahead} is ahead, but perhaps by less than the margin of {margin}."
        )
    method = [
        f"The losses were paired on the same {counts(comparison.n_samples, comparison.n_groups)}.",
        *widening_sentences(found),
    ]
    detail = comparison.widening
    if (
        detail is not None
        and detail.factor is not None
        and detail.allowance is None
        and comparison.context.can_halve
    ):
        method.append('For models that are much alike, widening="auto" is called for.')
    each = {"a": comparison.a, "b": comparison.b}
    rows = {f"{name}: {side}": estimate for side, estimate in each.items()}
    difference = {"a - b": found}
    return Document(
        title="Which model is better?",
        statement=[
            verdict,
            f"The difference in {name}, a minus b, is {show(found.value)} "
            f"({show.span(interval)}, at {level(interval.confidence_level)} confidence); "
            f"{'higher' if measure.higher_is_better else 'lower'} is better.",
        ],
        subject=Subject(comparison.context, comparison.n_samples, comparison.n_groups, models="ab"),
        tables=[client_table(each, "Model")],
        details=[detail_table({**rows, "difference: a - b": found})],
        method=[*method, assumption(comparison.n_groups, comparison.context.in_time_order)],
        diagnostics=comparison.diagnostics,
        pictures=[panel(each), panel(difference, title="Difference", reference=("none", 0))],
        frame=[
            row for side, e in (each | difference).items() for row in frame_rows([e], model=side)
        ],
        index=["model"],
    )
