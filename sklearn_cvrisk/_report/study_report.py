"""What a CoverageStudy says."""

from typing import TYPE_CHECKING

from .._core.context import Context
from ..plots._coverage import CoverageDisplay
from .document import Document, Picture, Subject, Table
from .numbers import level

if TYPE_CHECKING:
    from .._study.result import CoverageStudy


def describe(study: "CoverageStudy") -> Document:
    """Return the statement, the table and the method."""
    rows = [
        dict(zip(study.table, row, strict=True)) for row in zip(*study.table.values(), strict=True)
    ]
    first = rows[0]
    parts = [first[f"{part}_variance"] for part in ("fixed_model", "across_models", "remaining")]
    fixed, across, remaining = (part / (sum(parts) or 1) for part in parts)
    return Document(
        title="How often does the interval hold?",
        statement=[
            f"The {level(study.confidence_level)} interval ({first['widening']}) held the true "
            f"{first['metric']} in {study.coverage:.1%} (± {study.coverage_error:.1%}) of "
            f"{study.n_draws:,} samples of {study.n_samples:,}.",
            f"The truth was below it in {first['truth_below']:.1%} and above it in "
            f"{first['truth_above']:.1%}. Its median width was {first['width']:.3g}.",
            f"The plain interval held it in {first['plain_coverage']:.1%}; a factor of "
            f"{first['sufficient_factor']:.2f} would have sufficed.",
        ],
        subject=Subject(Context(), study.n_samples),
        tables=[
            Table(
                ("Measure", "Widening", "Coverage", "Truth below", "Truth above", "Width / plain"),
                [
                    [
                        str(row["metric"]),
                        str(row["widening"]),
                        f"{row['coverage']:.1%} ± {row['coverage_error']:.1%}",
                        f"{row['truth_below']:.1%}",
                        f"{row['truth_above']:.1%}",
                        f"{row['relative_width']:.2f}",
                    ]
                    for row in rows
                ],
            )
        ],
        method=[
            "Each sample was drawn at random from the table, and the truth is the loss of its "
            "refitted model on all the other rows. The figure after ± is one Monte Carlo "
            "standard error.",
            f"Of the variance of the estimate, {fixed:.0%} is that of the loss under a fixed "
            f"model, {across:.0%} is that of the risk across models, and {remaining:.0%} is the "
            "rest.",
        ],
        diagnostics=study.diagnostics,
        pictures=[
            Picture(
                title="Coverage",
                draw=lambda ax: CoverageDisplay.from_study(study, ax=ax),
                height=1.5 + 0.4 * len(rows),
                is_wide=True,
            )
        ],
        frame=study.table,
    )
