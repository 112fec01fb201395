"""What a result says, apart from how it is laid out.

A result subclasses `base.Reportable` and returns a `Document` from `_document`. That gives
it every way of being read, each of which shows these fields, in this order:

summary(), notebooks
    statement; details, or else tables; diagnostics; and in the summary, method.
to_html()
    title, subject, statement, the diagnostics' causes, tables, pictures. All that is for a
    client: it holds no name from code, and one interval for each figure. Then a technical
    section: the model, method, details, the diagnostics' remedies, paper, versions.
to_frame()
    frame, index.
to_dict(flat=True)
    The result's public fields, and figures.

`parts` builds the usual tables, pictures and frames from Estimates, and names a result's
measures. `phrases` and `widening` have the usual sentences. All text is plain: the
renderers escape it. Nothing may hold rows of data.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._records.context import Context, Diagnostic
from .._records.estimate import Measure


@dataclass(frozen=True)
class Table:
    """Rows of cells under a header. The first cell names its row.

    `title` stands above it. Only a page shows `caption`, which stands below it, and
    `notes`, which is empty or has a line of small print for each row's first cell.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    caption: str = ""
    notes: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Picture:
    """A plot, which `draw` makes on the matplotlib axes that it is given, only for a page.

    It is about 4 inches wide and `height` inches high, and two stand side by side. If
    `is_wide` it is 8 inches wide, and is drawn a second time at 4 for phones. If
    `may_fail`, a ValueError from `draw` says why the data allow no plot, and stands in its place.
    """

    title: str
    draw: Callable[[Any], object]
    height: float = 3.6
    caption: str = ""
    is_wide: bool = False
    may_fail: bool = False


@dataclass(frozen=True)
class Subject:
    """What was evaluated: the page's opening facts, and the first sentence for a paper.

    The context gives the target, the events, and for an analyst the model and the versions.
    Name several models in `models`. `facts` adds lines, such as ``{"Threshold": "0.2"}``.
    """

    context: Context
    n_samples: int
    n_groups: int | None = None
    pos_label: Any = None
    models: Sequence[str] = ()
    facts: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Document:
    """All that a result says.

    Attributes
    ----------
    title : str
        The question that the result answers.
    subject : Subject
        What was evaluated.
    statement : sequence of str
        The answer, then what qualifies it. The summary gives each a line.
    diagnostics : sequence of Diagnostic
        The warnings.
    footnotes : sequence of Diagnostic
        Warnings about single rows of the tables, which a page puts below the figures.
    measures : mapping of str to Measure
        The measures that are shown, by their names in code. A client reads their words
        where a warning names one.
    tables : sequence of Table
        The figures for a client.
    pictures : sequence of Picture
        The plots.
    method : sequence of str
        Sentences for an analyst on how the figures were found, and what they assume.
    details : sequence of Table
        The figures for an analyst, with keys and plain intervals. The summary leaves out
        a lone table of one row, which the statement has said.
    paper : sequence of str
        Sentences in the past tense for a paper, to follow one that is made of the subject.
    frame : sequence of mappings, or mapping of columns
        The unrounded figures, as `pandas.DataFrame` takes them.
    index : sequence of str
        The frame's columns that name its rows, if any.
    figures : mapping
        Nested mappings of numbers, Estimates or results, to flatten beside the public
        fields. Lists and arrays among those fields are left out, so name here what matters.
    """

    title: str
    subject: Subject
    statement: Sequence[str]
    diagnostics: Sequence[Diagnostic]
    footnotes: Sequence[Diagnostic] = ()
    measures: Mapping[str, Measure] = field(default_factory=dict)
    tables: Sequence[Table]
    pictures: Sequence[Picture] = ()
    method: Sequence[str]
    details: Sequence[Table] = ()
    paper: Sequence[str] = ()
    frame: Sequence[Mapping[str, Any]] | Mapping[str, Any]
    index: Sequence[str] = ()
    figures: Mapping[Any, Any] = field(default_factory=dict)
