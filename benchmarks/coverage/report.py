"""From the stored draws to the tables of the documentation."""

import numpy as np
import pandas as pd
from scipy.stats import gmean

from sklearn_cvrisk._study import summarise

from ..pages import markdown

PUBLISHED = ("corrected_t", "conservative_z", "nested_cv")


def figures(draws):
    """Return a coverage study's table, indexed by widening."""
    columns = {name: column.to_numpy() for name, column in draws.items()}
    return pd.DataFrame(summarise(columns, 0.95)).set_index("widening")


def as_frame(table):
    """Return a frame, given one or a Markdown table."""
    if isinstance(table, pd.DataFrame):
        return table
    plain = table.replace("**", "").replace("`", "").splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in plain)
    return pd.DataFrame(rows, columns=header)


def percent(share):
    return f"{100 * share:.1f}"


def cell(coverage, width=None):
    """Coverage in percent, bold when below 93, with the relative width."""
    if np.isnan(coverage):
        return "not run"
    text = percent(coverage) if coverage >= 0.93 else f"**{percent(coverage)}**"
    return text if width is None else f"{text} ({width:.2f})"


def methods(data):
    rows = {}
    for name, draws in data["standard"].items():
        ours = figures(draws)
        row = {
            "fold spread": ours.loc["fold_spread_z", ["raw_coverage", "raw_relative_width"]],
            "plain": (ours.loc["x1.5", "plain_coverage"], 1.0),
            **{
                m: ours.loc[m, ["coverage", "relative_width"]]
                for m in ("x1.25", "x1.5", "measured")
            },
        }
        theirs = figures(data["published"][name]).reindex(PUBLISHED)
        row |= {m: theirs.loc[m, ["raw_coverage", "raw_relative_width"]] for m in PUBLISHED}
        rows[name] = {method: tuple(pair) for method, pair in row.items()}
    names = list(row)
    columns = {m: np.array([r[m] for r in rows.values() if not np.isnan(r[m][0])]) for m in names}
    lines = [
        [
            name,
            f"{data['standard'][name]['draw'].nunique()}",
            *(cell(c, w if number > 3 else None) for number, (c, w) in enumerate(row.values())),
        ]
        for name, row in rows.items()
    ]
    lines += [
        [
            "At 93% or more",
            "",
            *(f"{(c[:, 0] >= 0.93).sum()} of {len(c)}" for c in columns.values()),
        ],
        ["Width, geometric mean", "", *(f"{gmean(c[:, 1]):.2f}" for c in columns.values())],
        ["Fits", "", 10, 10, 10, 10, 55, 25, 315, 375],
    ]
    return markdown(["Scenario", "Draws", *names], lines)


def real(data):
    lines = []
    for name, draws in data["real"].items():
        for metric, table in figures(draws).groupby("metric", sort=False):
            fixed, measured = table.loc["x1.5"], table.loc["measured"]
            cells = (
                cell(fixed.plain_coverage),
                cell(fixed.coverage),
                cell(measured.coverage, measured.relative_width),
            )
            lines.append([name, metric, *cells])
    return markdown(["Scenario", "Metric", "plain", "x1.5", "measured"], lines)


def calm(data):
    lines = [[name, percent(draws["warned"].mean())] for name, draws in data["calm"].items()]
    return markdown(["Scenario", "Warns"], lines)


def error_ratio(draws):
    """The root mean squared error of the estimate, over that of a test set of as many rows."""
    return np.sqrt(
        ((draws["estimate"] - draws["truth"]) ** 2).mean() / draws["fixed_model_variance"].mean()
    )


def components(data):
    lines = []
    for name, draws in data["standard"].items():
        row = figures(draws).loc["x1.5"]
        parts = row[["fixed_model_variance", "across_models_variance", "remaining_variance"]]
        shares = (f"{100 * part / parts.sum():z.0f}" for part in parts)
        lines.append([name, f"{error_ratio(draws):.2f}", *shares, f"{row.sufficient_factor:.2f}"])
    header = [
        "Scenario",
        "Error over a test set's",
        "Fixed model %",
        "Across models %",
        "Rest %",
        "Factor needed",
    ]
    return markdown(header, lines)


def schemes(data):
    table = {}
    for name, draws in data["schemes"].items():
        scenario, scheme = name.split(" | ")
        table.setdefault(scenario, {})[scheme] = f"{error_ratio(draws):.2f}"
    return markdown(
        ["Scenario", *table[scenario]], [[name, *row.values()] for name, row in table.items()]
    )


def spread(data):
    def line(name, folds, draws):
        z = draws[draws["widening"] == "fold_spread_z"]
        widths = z["raw_high"] - z["raw_low"], z["plain_high"] - z["plain_low"]
        coverages = figures(draws).loc[["fold_spread_z", "fold_spread_t"], "raw_coverage"]
        return [name, folds, *map(cell, coverages), *(f"{w.std() / w.mean():.0%}" for w in widths)]

    lines = [
        line(name, "shuffled", data["standard"][name]) for name in ("OLS 100×5", "OLS 1000×20")
    ]
    for name, draws in data["unstratified"].items():
        lines += [
            line(name, "stratified", data["standard"][name]),
            line(name, "not stratified", draws),
        ]
    return markdown(
        [
            "Scenario",
            "Folds",
            "With z",
            "With t",
            "Scatter of its width",
            "Scatter of the plain width",
        ],
        lines,
    )


def pairs(data):
    lines = [
        [
            name,
            cell(d["plain"].mean()),
            cell(d["covered"].mean()),
            percent(d["warned"].mean()),
            cell(d["widened"].mean(), d["width"].median()),
            percent((d["widened"] | d["widened_warned"]).mean()),
        ]
        for name, d in data["pairs"].items()
    ]
    header = ["Models", "plain", "x1.5", "Warns: similar_models", "measured", "Covers or warns"]
    return markdown(header, lines)


def searches(data):
    lines = [
        [
            name,
            len(d),
            *(f"{100 * d[column].mean():+.1f}" for column in ("raw_bias", "bias")),
            *(cell(d[column].mean()) for column in ("raw_covered", "covered", "best_is_tied")),
            f"{d['tied'].median():.0f}",
        ]
        for name, d in data["searches"].items()
    ]
    header = [
        "Search",
        "Draws",
        "Raw bias",
        "Corrected bias",
        "Raw plain interval",
        "Corrected interval",
        "Best is tied",
        "Median tied",
    ]
    return markdown(header, lines)


# Each table, with the parts that it is made from.
TABLES = {
    methods: {"standard", "published"},
    real: {"real"},
    calm: {"calm"},
    components: {"standard"},
    schemes: {"schemes"},
    spread: {"standard", "unstratified"},
    pairs: {"pairs"},
    searches: {"searches"},
}
