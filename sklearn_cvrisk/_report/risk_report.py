"""What a RiskResult says."""

from typing import TYPE_CHECKING

from .._reading import estimate_of
from ..plots._intervals import IntervalDisplay
from .document import Document
from .numbers import compact
from .phrases import HEADER, assumption, counts, expectation, table_row, widening_sentences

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
    table = [
        table_row(risk),
        *(table_row(m) for m in result.metrics.values() if m.name != risk.name),
    ]
    statement = _statement(result)
    if result.pos_label is not None:
        statement.append(f"The positive class is {result.pos_label!r}.")
    size = counts(result.n_samples, result.n_groups)
    if result.context.is_weighted:
        size += ", weighted"
    if result.route == "holdout":
        source, columns = f"Measured on a test set of {size}.", 3
    else:
        fits = f" with {result.n_fits:,} fits" if result.n_fits else ""
        exact = ", computed in closed form" if result.route == "closed_form" else ""
        source, columns = (
            f"The {risk.measure.words} was cross-validated on {size}{fits}{exact}.",
            4,
        )
    in_time_order = result.context.in_time_order
    shown = list(dict.fromkeys([risk.name, *result.metrics]))
    return Document(
        title="How accurate is this model?",
        statement=statement,
        header=HEADER[:columns],
        table=[row[:columns] for row in table],
        method=[source, *widening_sentences(risk), assumption(result.n_groups, in_time_order)],
        diagnostics=result.diagnostics,
        draw=lambda ax: IntervalDisplay.from_results(result, metrics=shown, ax=ax),
        plot_rows=2 * len(shown) - 1,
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
