"""What a RiskResult says."""

from typing import TYPE_CHECKING

from .._reading import estimate_of
from .document import Document, Subject
from .numbers import compact
from .parts import client_table, detail_table, frame_rows, panel
from .phrases import assumption, counts, expectation, sentence_case, widening_sentences

if TYPE_CHECKING:
    from .._result import RiskResult


def one_line(result: "RiskResult") -> str:
    """Return the repr."""
    codes = [doubt.code for doubt in result.diagnostics]
    return (
        f"RiskResult({result.loss}={compact(result.risk, result.widened_interval)}, "
        f"n_samples={result.n_samples}{f', warnings={codes}' if codes else ''})"
    )


def describe(result: "RiskResult") -> Document:
    """Return the statement, the table and the method."""
    risk = estimate_of(result)
    every = {risk.name: risk} | result.metrics
    labels = {}
    for found in every.values():
        key = found.measure.key if found.measure.sign < 0 else found.name
        words = found.measure.words
        labels[words if words == key else f"{words} ({key})"] = found
    statement = _statement(result)
    if result.pos_label is not None:
        statement.append(f"The positive class is {result.pos_label!r}.")
    size = counts(result.n_samples, result.n_groups)
    if result.context.is_weighted:
        size += ", weighted"
    if result.route == "holdout":
        source = f"Measured on a test set of {size}."
    else:
        fits = f" with {result.n_fits:,} fits" if result.n_fits else ""
        exact = ", computed in closed form" if result.route == "closed_form" else ""
        source = f"The {risk.measure.words} was cross-validated on {size}{fits}{exact}."
    in_time_order = result.context.in_time_order
    return Document(
        title="How accurate is this model?",
        statement=statement,
        subject=Subject(result.context, result.n_samples, result.n_groups, result.pos_label),
        tables=[client_table({sentence_case(e.measure.words): e for e in labels.values()})],
        details=[detail_table(labels)],
        method=[source, *widening_sentences(risk), assumption(result.n_groups, in_time_order)],
        diagnostics=result.diagnostics,
        pictures=[panel({"": found}) for found in labels.values()],
        frame=frame_rows(every.values()),
        index=["name"],
    )


def _statement(result: "RiskResult") -> list[str]:
    """Lead with what to expect, then the baseline."""
    expected, figure = expectation(estimate_of(result))
    cases = f"cases like these {result.n_samples:,}"
    if result.n_groups is not None:
        cases = f"groups like these {result.n_groups:,}"
    opening = f"On new {cases}, expect"
    if result.context.in_time_order:
        opening = f"In periods just like the one tested ({result.n_samples:,} rows), expect"
    lines = [f"{opening} {expected}."]
    if (baseline := result.baseline) is not None:
        constant = baseline.constant
        if constant is None:
            always = "The best constant prediction"
        elif isinstance(constant, float) and not result.context.is_classification:
            always = f"Always answering {float(f'{constant:.4g}'):,.10g}"
        else:
            always = f"Always answering {constant!r}"
        verdict = (
            "The model is shown to beat that."
            if baseline.beaten
            else "The model is not shown to beat that."
        )
        lines.append(f"{always} gets {figure(baseline.risk)}. {verdict}")
    return lines
