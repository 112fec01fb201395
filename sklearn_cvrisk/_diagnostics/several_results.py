"""Diagnostics of comparisons, rankings, searches, breakdowns and studies."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from .._data.columns import label_in_words
from .._data.predictions import Predictions
from .._engine.fitting import own_notes
from .._estimation.scoring import value_on_rows
from .._estimation.validity import why_failed
from .._records.context import Diagnostic
from .._records.estimate import Interval
from .._support.types import Ints, Responses
from ..losses._metric import Metric

# Enough to notice another measure, while leave-one-out stays cheap.
_SPLITS_CHECKED = 20
# Models and scorers may work in single precision.
_TOLERANCE = 1e-4
_NAMED = 5
_PAIRED_ERROR_RATIO = 0.5


def inherited_diagnostics(by_model: Mapping[str, Iterable[Diagnostic]]) -> tuple[Diagnostic, ...]:
    """Return each kind of diagnostic once, under the name of the first model that has it."""
    found: dict[str, Diagnostic] = {}
    for name, diagnostics in by_model.items():
        for diagnostic in diagnostics:
            found.setdefault(
                diagnostic.code, replace(diagnostic, cause=f"For {name}: {diagnostic.cause}")
            )
    return tuple(found.values())


def other_scores(
    metric: Metric,
    score_offset: float,
    empty: Predictions,
    splits: Sequence[tuple[Ints, Responses, float]],
) -> Diagnostic | None:
    """Check that `score_offset` less the loss is the score, on some (rows, responses, score)."""
    compared, counts = 0, empty.targets.class_counts()
    for rows, responses, score in splits:
        # scikit-learn averages some scores over the classes that a fold happens to hold.
        if counts is not None and not metric.traits.is_row_mean:
            codes, weights = empty.targets.codes, empty.targets.weights
            assert codes is not None
            held = np.bincount(codes[rows], None if weights is None else weights[rows], len(counts))
            if not held.all():
                continue
        loss = value_on_rows(metric, empty, rows, responses)
        if not (math.isfinite(loss) and math.isfinite(score)):
            continue
        if not math.isclose(
            loss, score_offset - score, rel_tol=_TOLERANCE, abs_tol=1e-6 * abs(score_offset)
        ):
            return Diagnostic(
                code="other_measure",
                cause=f"The report's {metric.measure.words} is not what the search ranked by. On "
                f"one split it amounts to a score of {score_offset - loss:.6g}, and the search's "
                f"scorer gave {score:.6g}.",
                remedy="Name the measure with scoring=, and give a positive class there and not "
                "in pos_label=. To report on another measure on purpose, name it with loss=.",
                numbers={"report_score": score_offset - loss, "search_score": float(score)},
            )
        if (compared := compared + 1) == _SPLITS_CHECKED:
            break
    return None


def uneven_folds(
    metric: Metric, score_offset: float, score: float, risk: Interval
) -> Diagnostic | None:
    """Check that the mean of the split scores lies in the interval of the pooled one."""
    slack = _TOLERANCE * max(abs(score_offset), abs(score))
    if metric.traits.is_maximum:
        return None
    if not math.isfinite(score) or risk.low - slack <= score_offset - score <= risk.high + slack:
        return None
    return Diagnostic(
        code="uneven_folds",
        cause=f"The search ranks by the mean of the folds' scores, here {score:.4g} for its "
        f"choice, but on all rows together the score is {score_offset - risk.high:.4g} to "
        f"{score_offset - risk.low:.4g}. The folds are too small or too unlike for a mean of "
        f"their {metric.measure.words}, as when the rows are sorted.",
        remedy="If the rows may be shuffled, pass a number as cv. "
        "Otherwise use fewer, larger folds of equal size.",
        numbers={"search_score": float(score)},
    )


def similar_models(paired_error: float, unpaired_error: float, can_halve: bool) -> list[Diagnostic]:
    """Return a diagnostic about a fixed factor on the difference of nearly equal models."""
    if not 0 < paired_error < _PAIRED_ERROR_RATIO * unpaired_error:
        return []
    return [
        Diagnostic(
            code="similar_models",
            cause="The two models make much the same errors, so their difference depends mostly on "
            "the training rows, and a fixed factor may widen too little.",
            remedy='Fit both with widening="auto".'
            if can_halve
            else "Treat a narrow verdict with caution, or use a larger fixed factor.",
            numbers={"standard_error_ratio": paired_error / unpaired_error},
        )
    ]


def shared_rows(n_rows: int, n_groups: int) -> list[Diagnostic]:
    if not n_rows and not n_groups:
        return []
    shared = f"{n_rows:,} of their rows" if n_rows else f"{n_groups:,} of their groups"
    return [
        Diagnostic(
            code="shared_rows",
            cause=f"The two results share {shared}, so they are not independent, and the interval "
            "is probably too wide.",
            remedy="Pair two models on the same rows, and compare a subgroup with the other rows."
            if n_rows
            else "Trust a difference that it shows, but don't read a lack of one as likeness.",
            numbers={"n_samples": n_rows, "n_groups": n_groups},
        )
    ]


def undefined_risk(reason: str, n_samples: int) -> Diagnostic:
    """Return why a subgroup has no result."""
    other_way = ", or put first a measure of single rows, such as brier or absolute_error"
    remedy = f"Merge it with another subgroup{other_way if n_samples > 1 else ''}."
    return Diagnostic(code="undefined_risk", cause=reason, remedy=remedy)


def gathered(
    by_label: Iterable[tuple[object, Iterable[Diagnostic]]], known: Iterable[Diagnostic]
) -> Iterator[Diagnostic]:
    """Yield one diagnostic of each kind that is not yet known, naming its subgroups."""
    codes = {each.code for each in known}
    by_code: dict[str, list[tuple[str, Diagnostic]]] = {}
    for label, diagnostics in by_label:
        for code, each in {each.code: each for each in diagnostics}.items():
            if code not in codes:
                by_code.setdefault(code, []).append((f"“{label_in_words(label)}”", each))
    for (first, each), *others in by_code.values():
        cause = f"In the subgroup {first}: {each.cause}"
        if len(others) > _NAMED:
            cause += f" Likewise in {len(others)} others."
        elif others:
            cause += f" Likewise in {', '.join(words for words, _ in others)}."
        yield replace(each, cause=cause, numbers={"n_subgroups": 1 + len(others)})


def scores_changed(n_candidates: int) -> Diagnostic:
    return Diagnostic(
        code="scores_changed",
        cause="The refits gave other results than the search did, because the splits or "
        "the models' random numbers differ from run to run.",
        remedy="Seed its splitter and its model.",
        numbers={"n_candidates": n_candidates},
    )


def failed_draws(failures: list[ValueError], n_draws: int) -> list[Diagnostic]:
    if not failures:
        return []
    why = " ".join([why_failed(failures[0], "It"), *own_notes(failures[0])])
    return [
        Diagnostic(
            code="failed_draws",
            cause=f"{len(failures)} of {n_draws} draws gave no interval and are not counted. "
            f"As for the first: {why}",
            remedy="Raise n_samples, or read the coverage as that of the samples that fit.",
            numbers={"n_failed": len(failures)},
        )
    ]


def check_table_size(n_samples: int, available: int) -> list[Diagnostic]:
    if available < 2 * n_samples:
        raise ValueError(
            f"n_samples={n_samples:,} is too large for a table of {available:,} rows or groups. "
            "The truth comes from those left over, so the table must be at least twice as large."
        )
    if available >= 10 * n_samples:
        return []
    return [
        Diagnostic(
            code="small_table",
            cause=f"The table is only {available / n_samples:.1f} times the sample, so the truth "
            "is itself noisy and the coverage is understated.",
            remedy="Use a smaller n_samples or a larger table.",
            numbers={"ratio": available / n_samples},
        )
    ]


def failed_candidates(
    failures: Mapping[int, str], n_candidates: int, best: int | None
) -> list[Diagnostic]:
    """Return a note on the candidates of a search that have no losses, given each one's reason."""
    if not failures:
        return []
    lost = " The search chose one of them." if best in failures else ""
    return [
        Diagnostic(
            code="failed_candidates",
            cause=f"{len(failures)} of {n_candidates} candidates failed, and are left out of "
            f"the report.{lost} {next(iter(failures.values()))}",
            remedy='If a fit failed, pass error_score="raise" to see why.',
            numbers={"n_failed": len(failures)},
        )
    ]
