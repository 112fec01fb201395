"""From an interval and its truth to a row, and from many draws' rows to a table."""

import numpy as np
import pandas as pd

# A scenario counts as covered from this many percent: two standard errors under 95, at 400 draws.
ENOUGH = 93


def judged(interval, plain, truth):
    """Return one draw's figures, given the interval to report and a test set's."""
    return {
        "covered": truth in interval,
        "plain": truth in plain,
        "width": interval.width / (plain.width or np.nan),
    }


def percent(flags):
    return round(100 * flags.astype(float).mean(), 1)


def coverage_by(rows, keys, **more):
    """Return a line for each value of the keys. Widths are over the plain interval's."""
    grouped = rows.groupby(keys, sort=False)
    return grouped.agg(
        draws=("draw", "nunique"),
        coverage=("covered", percent),
        plain_coverage=("plain", percent),
        median_width=("width", lambda widths: round(widths.median(), 2)),
        mean_width=("width", lambda widths: round(widths.mean(), 2)),
        **more,
    ).reset_index()


def overview(table, keys):
    """Sum up the lines of `coverage_by`."""
    return pd.DataFrame(
        dict(zip(keys, values, strict=True))
        | {
            "cases": len(lines),
            "mean_coverage": round(lines["coverage"].mean(), 1),
            "lowest": lines["coverage"].min(),
            f"at_{ENOUGH}": (lines["coverage"] >= ENOUGH).sum(),
            "mean_width": round(lines["mean_width"].mean(), 2),
        }
        for values, lines in table.groupby(keys, sort=False)
    )
