"""Drawing that the displays share."""

from __future__ import annotations

import math
import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._records.estimate import Measure
from .._support.checks import import_extra
from .._support.types import Floats

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure
    from matplotlib.typing import ColorType

BLUE, GREEN, GREY, ORANGE = "#1f5fa8", "#2b7a4b", "#8a939d", "#c55a11"
# For the results on one axis. Grey and orange are kept for reference lines.
_COLORS = (BLUE, "#c2185b", GREEN, "#b8860b", "#6a3d9a", "#0097a7", "#6d4c41", "#263238")
# Each result's artists have this id and a number, so the axes themselves say how many they hold.
_RESULT = "sklearn_cvrisk_result"
# Users' text must stay text: a label such as "$5 to $10" is not mathematics.
LITERAL: Mapping[str, Any] = {"parse_math": False, "usetex": False}
ROW_HEIGHT = 0.36  # inches, enough for a label of two lines
# Layout, set by eye: about how many characters of a label fit in an inch, the most that a tick
# may have, and those of a tick that matplotlib writes with a common multiplier.
_CHARACTERS_PER_INCH = 12
_LONGEST_TICK = 11
_SCALED_TICK = 6
_FEWEST_TICKS, _MOST_TICKS = 2, 8
# The shares of a figure's width that the rows' labels and the x axis get, beside them or alone.
_LABELS_SHARE, _AXIS_SHARE, _LONE_AXIS_SHARE = 0.42, 0.55, 0.9
# The room, in characters, of a legend entry's marker and gap.
_LEGEND_MARKER = 4
# Axes keep the name of the measure that they show in this attribute.
_SCALE = "_sklearn_cvrisk_scale"


class Display(ABC):
    """What every display does: draw on given axes or new ones, and keep them."""

    ax_: Axes
    # It is a SubFigure only for axes that the user made in one, so callers need not rule that out.
    figure_: Figure | Any

    def plot(self, ax: Axes | None = None, *, name: str | None = None, **kwargs: Any) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            The axes to draw on; by default, those of a new figure.
        name : str, optional
            What to call this result. On axes that hold others it takes a colour of its own, and
            any rows go below theirs.
        **kwargs : dict
            Keywords for matplotlib, such as `color`, for the dots, the bars or the curve. They
            may also come in one dict, as `curve_kwargs`.

        Returns
        -------
        object
            This display, with `ax_` and `figure_`.
        """
        if ax is None:
            pyplot = import_extra("matplotlib.pyplot", "plot", "Plotting")
            ax = pyplot.subplots(figsize=self._size(), layout="constrained")[1]
        self.ax_, self.figure_ = ax, ax.figure
        self._draw(ax, name, kwargs)
        return self

    @abstractmethod
    def _size(self) -> tuple[float, float]:
        """Return the width and the height of a new figure, in inches."""

    @abstractmethod
    def _draw(self, ax: Axes, name: str | None, keywords: Mapping[str, object]) -> None: ...


def count_results(ax: Axes) -> int:
    """Return how many results the displays have drawn on these axes."""
    return len({artist.get_gid() for artist in (*ax.lines, *ax.patches) if _is_result(artist)})


def _is_result(artist: object) -> bool:
    return hasattr(artist, "get_gid") and str(artist.get_gid()).startswith(_RESULT)


def style_for(ax: Axes, keywords: Mapping[str, object]) -> dict[str, Any]:
    """Return the style of one more result: a user's keywords, over a colour of its own."""
    from matplotlib import cbook, lines

    given: dict[str, Any] = dict(keywords)
    given |= given.pop("curve_kwargs", None) or {}
    count = count_results(ax)
    own = {"color": _COLORS[count % len(_COLORS)], "gid": f"{_RESULT}_{count}"}
    return own | cbook.normalize_kwargs(given, lines.Line2D)


def claim_scale(ax: Axes, words: str) -> None:
    """Refuse axes that hold another measure, since the one label would be wrong for it."""
    shown = getattr(ax, _SCALE, words)
    if count_results(ax) and shown != words:
        raise ValueError(
            f"These axes show the {shown}, and this result has the {words}. Use other axes, "
            "or make both results with the same measure."
        )
    setattr(ax, _SCALE, words)


def unit_of(measure: Measure, *, is_difference: bool = False) -> str:
    """Return what follows a tick: nothing, unless the measure is a percentage."""
    if not measure.is_percentage:
        return ""
    return " pt" if is_difference else "%"


def rows_taken(ax: Axes) -> list[str]:
    """Return the labels of the rows that earlier results take up. The next goes below them."""
    return [label.get_text() for label in ax.get_yticklabels()] if count_results(ax) else []


def label_rows(
    ax: Axes, labels: Sequence[str], xlabel: str, *, above: Sequence[str] = (), unit: str = ""
) -> None:
    """Put one label on each row, below those `above`. With a `unit`, the figures are shares."""
    if above and not isinstance(getattr(ax.xaxis.get_major_formatter(), "func", None), _Percent):
        unit = ""
    labels = [*above, *_shortened(labels, _characters(ax, share=_LABELS_SHARE))]
    ax.set_yticks(range(len(labels)), labels, **LITERAL)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    label_x(ax, xlabel, share=0.6)
    ax.tick_params(axis="y", length=0, labelsize=9)
    _space_ticks(ax, _characters(ax, share=_AXIS_SHARE if any(labels) else _LONE_AXIS_SHARE))
    if unit:
        show_percentages(ax.xaxis, unit)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.grid(axis="x", color="#e5e8ec")
    ax.set_axisbelow(True)


def label_x(ax: Axes, label: str, share: float = _LONE_AXIS_SHARE) -> None:
    """Label the x axis, on as many lines as it takes."""
    ax.set_xlabel(textwrap.fill(label, _characters(ax, share)), **LITERAL)


def named(name: str | None, label: str) -> str:
    """Return a row's label, after the name of its result if that has one."""
    return label if name is None else f"{name}: {label}"


@dataclass(frozen=True)
class _Percent:
    unit: str

    def __call__(self, share: float, _: float | None) -> str:
        return f"{round(100 * share, 10):z.10g}{self.unit}"


def show_percentages(axis: Axis, unit: str = "%") -> None:
    """Label an axis of shares in hundredths."""
    axis.set_major_formatter(_Percent(unit))


def within_view(ends: Floats, *others: ArrayLike) -> Floats:
    """Return the ends, with an infinite one put beyond all that is finite, to be drawn."""
    every = np.concatenate([np.ravel(each) for each in (ends, *others)])
    finite = every[np.isfinite(every)]
    reach = np.ptp(finite) or abs(finite[0]) or 1
    return np.asarray(np.clip(ends, finite.min() - reach, finite.max() + reach))


def draw_intervals(
    ax: Axes,
    rows: ArrayLike,
    values: ArrayLike,
    plain: Floats | None,
    widened: Floats,
    style: Mapping[str, Any],
    label: str = "widened interval",
) -> None:
    """Draw each estimate as a dot, on a thin widened interval and any thick plain one.

    An end without a limit is an arrow.
    """
    color, ends, places = style["color"], within_view(widened, values), np.repeat(rows, 2)
    ax.hlines(rows, *ends.T, color=color, linewidth=1.5, label=label)
    for marker, has in ("|", np.isfinite), ("<", np.isneginf), (">", np.isposinf):
        chosen = has(widened.ravel())
        if chosen.any():
            ax.plot(ends.ravel()[chosen], places[chosen], marker, color=color, markersize=8)
    if plain is not None:
        thick = np.clip(plain, ends[:, :1], ends[:, 1:]).T
        ax.hlines(rows, *thick, color=color, linewidth=7, alpha=0.35, label="before widening")
    ax.plot(values, rows, **{"marker": "o", "markersize": 6, "linestyle": "", **style})


def legend_above(ax: Axes, entries: Mapping[str, Artist] | None = None) -> None:
    """Put the legend where it covers nothing, with each label once and the results first."""
    if entries is None:
        handles, labels = ax.get_legend_handles_labels()
        entries = {label: handles[labels.index(label)] for label in labels}
        entries = dict(sorted(entries.items(), key=lambda entry: not _is_result(entry[1])))
    if not entries:
        return
    handles, labels = list(entries.values()), list(entries)
    widths, room = [len(label) + _LEGEND_MARKER for label in labels], _characters(ax, share=1)
    fitting = (
        count
        for count in range(len(labels), 1, -1)
        if sum(map(max, np.array_split(widths, count))) <= room
    )
    legend = ax.legend(
        handles,
        labels,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=next(fitting, 1),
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


def _space_ticks(ax: Axes, room: int) -> None:
    """Write the numbers out in full, as the tables do, and only as many as fit."""
    low, high = ax.get_xlim()
    largest, step = max(abs(low), abs(high)), abs(high - low) / 10
    decimals = max(0, math.ceil(-math.log10(step)))
    length = len(f"{-largest:,.{decimals}f}")
    if length > min(room // 2, _LONGEST_TICK):
        length = _SCALED_TICK  # matplotlib's common multiplier is then easier to read
    else:
        ax.xaxis.set_major_formatter(partial(_in_full, ax.xaxis))
    n_fitting = room // (length + 2)  # with a space on each side
    ax.locator_params(
        axis="x", nbins=min(max(n_fitting, _FEWEST_TICKS), _MOST_TICKS), steps=[1, 2, 5, 10]
    )


def _in_full(axis: Axis, value: float, _: float | None) -> str:
    """Return a tick with as many decimals as the finest of its axis."""
    ticks = (np.format_float_positional(tick, 9, trim="-") for tick in axis.get_majorticklocs())
    decimals = max((len(tick.partition(".")[2]) for tick in ticks), default=0)
    return f"{value:z,.{decimals}f}"


def _characters(ax: Axes, share: float) -> int:
    """Return about how many characters fit in a share of the axes' column of the figure."""
    inches = ax.figure.bbox.width / ax.figure.dpi
    if (place := ax.get_subplotspec()) is not None:
        inches *= len(place.colspan) / place.get_gridspec().ncols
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


def first_color(ax: Axes) -> ColorType:
    """Return the colour of the first result's line."""
    return next(filter(_is_result, ax.lines)).get_color()
