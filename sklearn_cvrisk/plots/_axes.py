"""Drawing that the displays share."""

import math
import re
import textwrap
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from .._core.checks import import_extra

BLUE, GREY, ORANGE = "#1f5fa8", "#8a939d", "#c55a11"
# Users' text must stay text: a label such as "$5 to $10" is not mathematics.
LITERAL = {"parse_math": False, "usetex": False}
_CHARACTERS_PER_INCH = 12
_LONGEST_TICK = 11


def get_axes(ax: Any, height: float, width: float = 8) -> Any:
    """Return the given axes, or those of a new figure."""
    if ax is not None:
        return ax
    pyplot = import_extra("matplotlib.pyplot", "plot", "Plotting")
    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def label_rows(ax: Any, labels: Sequence[str], xlabel: str) -> None:
    """Put one label on each row, the first at the top."""
    width = _characters(ax, share=0.42)
    ax.set_yticks(range(len(labels)), _shortened(labels, width), **LITERAL)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.set_xlabel(textwrap.fill(xlabel, _characters(ax, share=0.6)), **LITERAL)
    ax.tick_params(axis="y", length=0, labelsize=9)
    _space_ticks(ax, _characters(ax, share=0.55 if any(labels) else 0.9))
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.grid(axis="x", color="#e5e8ec")
    ax.set_axisbelow(True)


def show_percentages(axis: Any, *, in_points: bool = False) -> None:
    """Label an axis of shares in percent, or one of their differences in points."""
    unit = " pt" if in_points else "%"
    axis.set_major_formatter(lambda share, _: f"{round(100 * share, 10):z.10g}{unit}")


def draw_intervals(
    ax: Any,
    rows: Any,
    values: Any,
    plain: Any,
    widened: Any,
    color: str,
    label: str = "widened interval",
) -> None:
    """Draw each estimate as a dot, on a thin widened interval and any thick plain one."""
    ax.hlines(rows, widened[:, 0], widened[:, 1], color=color, linewidth=1.5, label=label)
    ax.plot(widened.ravel(), np.repeat(rows, 2), "|", color=color, markersize=8)
    if plain is not None:
        ax.hlines(rows, *plain.T, color=color, linewidth=7, alpha=0.35, label="before widening")
    ax.plot(values, rows, "o", color=color, markersize=6)


def legend_above(ax: Any, *handles_and_labels: Any) -> None:
    """Put the legend where it covers nothing."""
    handles, labels = map(list, handles_and_labels or ax.get_legend_handles_labels())
    if not handles:
        return
    room = _characters(ax, share=1)
    fits = sum(len(label) + 4 for label in labels) <= room
    legend = ax.legend(
        handles,
        labels,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=len(labels) if fits else max(1, room // (max(map(len, labels)) + 4)),
        frameon=False,
        fontsize=9,
        borderpad=0,
        borderaxespad=0.3,
        columnspacing=1.2,
        handlelength=1.4,
        handletextpad=0.5,
    )
    for text in legend.texts:
        text.set(**LITERAL)


def _space_ticks(ax: Any, room: int) -> None:
    """Write the numbers out in full, as the tables do, and only as many as fit."""
    low, high = ax.get_xlim()
    largest, step = max(abs(low), abs(high)), abs(high - low) / 10
    decimals = max(0, math.ceil(-math.log10(step)))
    length = len(f"{-largest:,.{decimals}f}")
    if length > min(room // 2, _LONGEST_TICK):
        length = 6  # matplotlib's common multiplier is then easier to read
    else:
        ax.xaxis.set_major_formatter(partial(_in_full, ax.xaxis))
    ax.locator_params(axis="x", nbins=min(max(room // (length + 2), 2), 8), steps=[1, 2, 5, 10])


def _in_full(axis: Any, value: float, _: int | None) -> str:
    """Return a tick with as many decimals as the finest of its axis."""
    ticks = (np.format_float_positional(tick, 9, trim="-") for tick in axis.get_majorticklocs())
    decimals = max((len(tick.partition(".")[2]) for tick in ticks), default=0)
    return f"{value:z,.{decimals}f}"


def _characters(ax: Any, share: float) -> int:
    """Return about how many characters fit in a share of the figure's width."""
    inches = ax.figure.bbox.width / ax.figure.dpi
    return max(4, int(_CHARACTERS_PER_INCH * inches * share))


def _shortened(labels: Sequence[str], width: int) -> list[str]:
    """Fit the labels. If that would make some alike, first drop the words that they all share."""
    short = [_two_lines(label, width) for label in labels]
    if len(set(short)) == len(set(labels)):
        return short
    words = [re.findall(r"[^\s=]*=|\S+\s*", label) for label in labels]
    shared = set.intersection(*map(set, words))
    return [_two_lines("".join(w for w in each if w not in shared), width) for each in words]


def _two_lines(label: str, width: int) -> str:
    """Wrap a label. If it is too long keep both ends, since like names often differ at the end."""
    lines = textwrap.wrap(label, width)
    if len(lines) <= 2:
        return "\n".join(lines)
    label = " ".join(label.split())
    rest = label[width:] if len(label) <= 2 * width else f"…{label[1 - width :]}"
    return f"{label[:width]}\n{rest}"
