"""What a CoverageStudy says."""

from collections.abc import Mapping
from typing import Any

from .._reading.accessors import study_rows
from .._reading.protocols import StudyLike
from .._records.estimate import level
from ..plots._forests import CoverageDisplay
from .document import Document, Picture, Subject, Table

_HEADER = ("Measure", "Widening", "Coverage", "Truth below", "Truth above", "Width / plain")
_WIDENINGS = {
    "auto": "the default",
    "nested_cv": "nested cross-validation",
    "corrected_t": "corrected t",
    "conservative_z": "conservative Z",
}
_DESIGN = (
    "Each sample was drawn at random from the table, and the truth is the figure of its refitted "
    "model on all the other rows. The figure after ± is one Monte Carlo standard error."
)
_CAPTION = (
    "Coverage is the share of samples in which the interval held the true figure. The width is "
    "compared with that of the plain interval, which a test set of the same size would give."
)


def study_document(study: StudyLike) -> Document:
    """Return the statement, the table and the method."""
    rows = study_rows(study, in_words=True)
    first = rows[0]
    variances = [
        first["fixed_model_variance"],
        first["across_models_variance"],
        first["remaining_variance"],
    ]
    total = sum(variances) or 1
    fixed, across, remaining = (variance / total for variance in variances)
    samples = f"{study.n_samples:,} in each of {study.n_draws:,} samples"
    figures: dict[str, dict[str, object]] = {}
    for row in study_rows(study):
        figures.setdefault(str(row["metric"]), {})[str(row["widening"])] = row
    table = Table(_HEADER, [_cells(row) for row in rows], caption=_CAPTION)
    answer = (
        f"The {level(study.confidence_level)} interval held the true "
        f"{first['metric']} in {study.coverage:.1%} (± {study.coverage_error:.1%}) of "
        f"{study.n_draws:,} samples of {study.n_samples:,}."
    )
    return Document(
        title="How often does the interval hold?",
        statement=[
            answer,
            f"The truth was below it in {first['truth_below']:.1%} and above it in "
            f"{first['truth_above']:.1%}. Its median width was {first['width']:.3g}.",
            f"The plain interval held it in {first['plain_coverage']:.1%}; a factor of "
            f"{first['sufficient_factor']:.2f} would have sufficed.",
        ],
        subject=Subject(study._context, study.n_samples, facts={"Cases": samples}),
        tables=[table],
        brief=[table] if len(rows) > 1 else [],
        formatted=lambda: table,
        paper=[_DESIGN, answer],
        method=[
            f"The answer is for the first widening, {first['widening']}.",
            _DESIGN,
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
        frame=study_rows(study),
        index=["metric", "widening"],
        figures={"table": figures},
    )


def _cells(row: Mapping[str, Any]) -> list[str]:
    return [
        str(row["metric"]),
        _WIDENINGS.get(row["widening"], str(row["widening"])),
        f"{row['coverage']:.1%} ± {row['coverage_error']:.1%}",
        f"{row['truth_below']:.1%}",
        f"{row['truth_above']:.1%}",
        f"{row['relative_width']:.2f}",
    ]
