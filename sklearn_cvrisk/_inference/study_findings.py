"""The fields of a coverage study, as a plain record that words and plots can read."""

from dataclasses import dataclass, field
from typing import Any

from .._core.diagnostic import Diagnostic
from .._core.measure import Measure
from .._core.rounding import stands_for_score
from .._core.types import Array

# For a score, these columns of its loss swap places.
_MIRRORED = {"truth_below": "truth_above", "truth_above": "truth_below"}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StudyFindings:
    """What was found of the intervals' coverage."""

    coverage: float
    coverage_error: float
    table: dict[str, Array]
    draws: dict[str, Array]
    n_samples: int
    n_draws: int
    n_failed: int
    confidence_level: float
    diagnostics: tuple[Diagnostic, ...]
    # For the words only: the measure of each name in the table.
    _measures: dict[str, Measure] = field(default_factory=dict)


def named_rows(study: StudyFindings, *, in_words: bool = False) -> list[dict[str, Any]]:
    """Return the table's rows with each measure once, and a score in place of its loss."""
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for values in zip(*study.table.values(), strict=True):
        row = dict(zip(study.table, values, strict=True))
        name = str(row["metric"])
        measure = study._measures.get(name, Measure(name, name))
        if stands_for_score(measure) or (in_words and measure.sign < 0):
            row = {key: row[_MIRRORED.get(key, key)] for key in row} | {"bias": -row["bias"]}
            name = measure.key
        label = measure.words if in_words else name
        rows.setdefault((name, row["widening"]), row | {"metric": label})
    return list(rows.values())
