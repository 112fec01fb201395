"""From the draws of a coverage study to its figures."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._core.types import Array

Columns = dict[str, Array]


def as_columns(rows: Sequence[Mapping[str, Any]]) -> Columns:
    """Return rows as a dict of columns."""
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def summarise(draws: Columns, confidence_level: float) -> Columns:
    """Return one row for each metric and widening."""
    rows = []
    for metric, widening in dict.fromkeys(zip(draws["metric"], draws["widening"], strict=True)):
        chosen = (draws["metric"] == metric) & (draws["widening"] == widening)
        figures = _figures(
            {name: column[chosen] for name, column in draws.items()}, confidence_level
        )
        rows.append({"metric": metric, "widening": widening} | figures)
    return as_columns(rows)


def _figures(draws: Columns, confidence_level: float) -> dict[str, float]:
    truth, estimate = draws["truth"], draws["estimate"]
    covered, widths = {}, {}
    for kind in ("", "plain_", "raw_"):
        low, high = draws[f"{kind}low"], draws[f"{kind}high"]
        covered[kind], widths[kind] = (low <= truth) & (truth <= high), high - low
    coverage, plain_width = float(covered[""].mean()), np.median(widths["plain_"])
    arms = np.where(truth < estimate, draws["plain_low"], draws["plain_high"]) - estimate
    fixed, across = draws["fixed_model_variance"].mean(), truth.var(ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        needed = np.where(truth == estimate, 0, np.abs((truth - estimate) / arms))
        return {
            "coverage": coverage,
            "coverage_error": math.sqrt(coverage * (1 - coverage) / len(truth)),
            "truth_below": (truth < draws["low"]).mean(),
            "truth_above": (truth > draws["high"]).mean(),
            "width": np.median(widths[""]),
            "relative_width": np.median(widths[""]) / plain_width,
            "plain_coverage": covered["plain_"].mean(),
            "raw_coverage": covered["raw_"].mean(),
            "raw_relative_width": np.median(widths["raw_"]) / plain_width,
            "warned": draws["warned"].mean(),
            "covered_or_warned": (covered[""] | draws["warned"]).mean(),
            "sufficient_factor": np.quantile(needed, confidence_level, method="higher"),
            "bias": (estimate - truth).mean(),
            "fixed_model_variance": fixed,
            "across_models_variance": across,
            "remaining_variance": estimate.var(ddof=1) - fixed - across,
            "n_fits": draws["n_fits"].mean(),
        }
