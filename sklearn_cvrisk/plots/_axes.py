"""Drawing that the displays share."""

from collections.abc import Sequence
from typing import Any

from .._core.checks import import_extra

BLUE, GREY, ORANGE = "#1f5fa8", "#8a939d", "#c55a11"
# Users' text must stay text: a label such as "$5 to $10" is not mathematics.
LITERAL = {"parse_math": False, "usetex": False}


def get_axes(ax: Any, height: float) -> Any:
    """Return the given axes, or those of a new figure."""
    if ax is not None:
        return ax
    pyplot = import_extra("matplotlib.pyplot", "plot", "Plotting")
    return pyplot.subplots(figsize=(8, height), layout="constrained")[1]


def label_rows(ax: Any, labels: Sequence[str], xlabel: str) -> None:
    """Put one label on each row, the first at the top."""
    short = [label if len(label) <= 48 else f"{label[:22]}...{label[-23:]}" for label in labels]
    ax.set_yticks(range(len(labels)), short, **LITERAL)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.set_xlabel(xlabel, **LITERAL)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.grid(axis="x", color="#e5e8ec")
    ax.set_axisbelow(True)


def draw_intervals(ax: Any, rows: Any, values: Any, plain: Any, widened: Any, color: str) -> None:
    """Draw each estimate as a dot, on a thick plain interval and a thin widened one."""
    ax.hlines(
        rows, widened[:, 0], widened[:, 1], color=color, linewidth=1.5, label="widened interval"
    )
    ax.plot(widened.ravel(), [row for row in rows for _ in "lh"], "|", color=color, markersize=8)
    ax.hlines(
        rows,
        plain[:, 0],
        plain[:, 1],
        color=color,
        linewidth=7,
        alpha=0.35,
        label="before widening",
    )
    ax.plot(values, rows, "o", color=color, markersize=6)


def legend_above(ax: Any, *handles_and_labels: Any) -> None:
    """Put the legend where it covers nothing."""
    ax.legend(*handles_and_labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
