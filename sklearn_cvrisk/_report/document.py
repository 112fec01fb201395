"""What a result says, and its layout as plain text and as HTML.

A result subclasses `Reportable` and returns a `Document` from `_document`. That gives
it every way of being read, each of which shows these fields, in this order:

summary(), notebooks
    statement; brief; diagnostics. With ``details=True``: statement; details, or else brief;
    diagnostics; method.
methods()
    subject, paper, references.
to_html()
    title, subject, statement, the diagnostics' causes, tables, pictures. All that is for a
    client: it holds no name from code, and one interval for each figure. Then a technical
    section: the model, method, details, the diagnostics' remedies, paper, versions.
to_frame()
    frame, index; or formatted.
to_dict(flat=True)
    The result's public fields, and figures.

Sentences and a client's figures speak of a measure itself, as in "the log loss is 0.24". All
else has the sign of the result's attributes, under words that fit it: "negative log loss, -0.24".

`tables` builds the usual tables, pictures and frames from Estimates, and `measures` names a
result's measures. `phrases` and `widening` have the usual sentences. All text is plain:
the renderers escape it, and fetch nothing. Nothing may hold rows of data.
"""

from __future__ import annotations

import base64
import html
import io
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.resources import files
from itertools import groupby
from typing import TYPE_CHECKING

from .._records.context import Context, Diagnostic
from .._records.estimate import Measure
from .._support.checks import import_extra
from .phrases import MOST_NAMED, design, done_unasked, evaluated

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDTH = 92  # characters in a line of the summary
_NARROW, _WIDE = 4.1, 8.4  # inches, at which a plot's text is about the size of the page's
_TALL = 3  # inches, above which a picture is a curve and not a row of intervals
_SCIKIT_LEARN = "Pedregosa et al. (2011), Journal of Machine Learning Research 12, for scikit-learn"
_SATTERTHWAITE = "Satterthwaite (1946), Biometrics Bulletin 2, for adding the variance between runs"
_SHORT_NAME, _SHORT_CELL = 12, 26  # characters that stay on one line


@dataclass(frozen=True)
class Table:
    """Rows of cells under a header. The first cell names its row.

    `title` stands above it. Only a page shows `caption`, which stands below it, and
    `notes`, which is empty or has a line of small print for each row's first cell. Only the summary
    shows `footnotes`.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    caption: str = ""
    notes: Sequence[str] = ()
    footnotes: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Picture:
    """A plot, which `draw` makes on the matplotlib axes that it is given, only for a page.

    It is about 4 inches wide and `height` inches high, and two stand side by side. If
    `is_wide` it is 8 inches wide, and is drawn a second time at 4 for phones. If
    `may_fail`, a ValueError from `draw` says why the data allow no plot, and stands in its place.
    """

    title: str
    draw: Callable[[Axes], object]
    height: float = 3.6
    caption: str = ""
    is_wide: bool = False
    may_fail: bool = False


@dataclass(frozen=True)
class Subject:
    """What was evaluated: the page's opening facts, and the first sentence for a paper.

    The context gives the target, the events, and for an analyst the model and the versions.
    Name several models in `models`. `facts` adds lines, such as ``{"Threshold": "0.2"}``.
    `contexts` has each of several results' own, by name.
    """

    context: Context
    n_samples: int
    n_groups: int | None = None
    pos_label: object = None
    models: Sequence[str] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    contexts: Mapping[str, Context] = field(default_factory=dict)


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
    printed_statement : sequence of str
        The same for the summary and notebooks, if it has a difference whose sign would otherwise
        be the opposite of the attribute's.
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
    brief : sequence of Table
        The summary's figures, with one interval each; none if the statement has said them all.
    details : sequence of Table
        The figures for an analyst, with plain intervals.
    paper : sequence of str
        Sentences in the past tense for a paper, to follow those that are made of the subject.
    references : sequence of str
        The sources of the methods that were used.
    formatted : callable
        It returns the table for a paper, with every row.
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
    printed_statement: Sequence[str] = ()
    diagnostics: Sequence[Diagnostic]
    footnotes: Sequence[Diagnostic] = ()
    measures: Mapping[str, Measure] = field(default_factory=dict)
    tables: Sequence[Table]
    pictures: Sequence[Picture] = ()
    method: Sequence[str]
    brief: Sequence[Table]
    details: Sequence[Table] = ()
    paper: Sequence[str]
    references: Sequence[str] = ()
    formatted: Callable[[], Table]
    frame: Sequence[Mapping[str, object]] | Mapping[str, object]
    index: Sequence[str] = ()
    figures: Mapping[str, object] = field(default_factory=dict)


def as_text(document: Document, *, details: bool) -> str:
    """Return the statement, the tables and the warnings; with `details`, the method too."""
    statement, tables = list(document.printed_statement or document.statement), document.brief
    if details:
        tables = document.details or tables
    else:  # the method would say this, and it changes what the figures mean
        statement += done_unasked(document.subject.context)
    paragraphs = ["\n".join(statement), *map(_text_table, tables)]
    paragraphs += [_fill(" ".join(table.footnotes)) for table in tables if table.footnotes]
    paragraphs += [_fill(f"Warning ({each.code}): {each.message}") for each in _warnings(document)]
    if details:
        paragraphs.append(_fill(" ".join(document.method)))
    return "\n\n".join(paragraphs)


def as_methods(document: Document) -> str:
    """Return the paragraph for a paper."""
    subject = document.subject
    sentences = [_opening(subject), *_setup(subject), *document.paper]
    if releases := _software(subject):
        sentences.append(f"The analysis used {releases}.")
    has_runs = any(each.n_runs for each in (subject.context, *subject.contexts.values()))
    of_runs = [_SATTERTHWAITE] if has_runs else []
    references = dict.fromkeys([*document.references, *of_runs, _SCIKIT_LEARN])
    sentences.append(f"References: {'; '.join(references)}.")
    return " ".join(sentences)


def _text_table(table: Table) -> str:
    rows = [table.header, *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join([table.title, *lines] if table.title else lines)


def _fill(paragraph: str) -> str:
    return textwrap.fill(paragraph, _WIDTH, break_on_hyphens=False, break_long_words=False)


def as_fragment(document: Document) -> str:
    """Return the statement, the warnings and the tables, as a notebook shows them."""
    return "\n".join(
        [
            # The classes stop notebooks from reading dollar signs in labels as mathematics.
            '<div class="tex2jax_ignore mathjax_ignore">',
            *_statement(document.printed_statement or document.statement),
            *(_warning(each.message) for each in _warnings(document)),
            *map(_table, document.brief),
            "</div>",
        ]
    )


def as_page(document: Document) -> str:
    """Return a whole page."""
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    body = "\n".join([*_for_the_client(document), *_for_the_analyst(document)])
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
{_tag("title", document.title)}
<style>
{style}</style>
</head>
<body>
{body}
</body>
</html>
"""


def _for_the_client(document: Document) -> Iterator[str]:
    yield _tag("h1", document.title)
    yield "<dl>"
    yield from (_tag("dt", name) + _tag("dd", x) for name, x in _facts(document.subject).items())
    yield '</dl>\n<div class="answer">'
    yield from _statement(document.statement)
    yield "</div>"
    causes = [each.cause for each in _warnings(document, for_a_client=True)]
    yield from map(_warning, causes[: len(document.diagnostics)])
    yield "<h2>The figures</h2>"
    yield from map(_table, document.tables)
    # A row holds pictures of one height, so that the two curves stand side by side.
    for _, alike in groupby(document.pictures, lambda picture: picture.height > _TALL):
        yield '<div class="pictures">'
        yield from map(_figure, alike)
        yield "</div>"
    if document.footnotes:
        yield "<h3>Take care with these figures</h3>"
        yield from (_tag("p", cause, "warning") for cause in causes[len(document.diagnostics) :])


def _for_the_analyst(document: Document) -> Iterator[str]:
    yield '<section class="technical">\n<h2>Technical details</h2>'
    if document.subject.context.model and not document.subject.models:
        yield "<h3>Model</h3>"
        yield _tag("p", document.subject.context.model)
    yield "<h3>Method</h3>"
    yield _tag("p", " ".join(document.method))
    yield from map(_table, document.details)
    if warnings := _warnings(document):
        yield "<h3>What to do about the warnings</h3>"
        yield from (_tag("p", f"{each.code}: {each.remedy}") for each in warnings)
    yield "<h3>For a paper</h3>"
    yield _tag("blockquote", as_methods(document))
    if releases := _software(document.subject):
        yield "<h3>Versions</h3>"
        yield _tag("p", f"Computed with {releases}.")
    yield "</section>"


def _warnings(document: Document, *, for_a_client: bool = False) -> list[Diagnostic]:
    """Return the warnings, with words for a measure's key; for an analyst, only for a loss's."""
    words = {
        name: measure.words
        for name, measure in document.measures.items()
        # A key without an underscore, such as "score", may be an ordinary word.
        if "_" in name and (for_a_client or (measure.higher_is_better and name != measure.key))
    }

    def in_words(found: re.Match[str]) -> str:
        article = "the" if found.start() else "The"
        return f"{article} {words[found[0]]}" if found[0] in words else found[0]

    return [
        replace(each, cause=re.sub(r"\w+(\.\d+)?", in_words, each.cause))
        for each in (*document.diagnostics, *document.footnotes)
    ]


def _tag(name: str, text: str, style: str = "") -> str:
    """Return an element that holds text."""
    attribute = f' class="{style}"' if style else ""
    return f"<{name}{attribute}>{html.escape(text)}</{name}>"


def _statement(sentences: Sequence[str]) -> list[str]:
    lead, *rest = sentences
    return [_tag("p", lead, "lead"), *(_tag("p", sentence) for sentence in rest)]


def _warning(text: str) -> str:
    return f'<p class="warning"><strong>Warning.</strong> {html.escape(text)}</p>'


def _table(table: Table) -> str:
    def cell(column: str, text: str) -> str:
        style = ' class="short"' if len(text) <= _SHORT_CELL else ""
        return f'<td{style} data-column="{html.escape(column)}">{html.escape(text)}</td>'

    lines = [_tag("h3", table.title)] if table.title else []
    head = "".join(_tag("th", column) for column in table.header)
    lines.append(f"<table><thead><tr>{head}</tr></thead><tbody>")
    notes = table.notes or [""] * len(table.rows)
    for (name, *texts), note in zip(table.rows, notes, strict=True):
        label = html.escape(name) + (f" {_tag('small', note)}" if note else "")
        cells = "".join(map(cell, table.header[1:], texts))
        style = ' class="short"' if len(label) <= _SHORT_NAME else ""
        lines.append(f'<tr><th scope="row"{style}>{label}</th>{cells}</tr>')
    lines.append("</tbody></table>")
    if table.caption:
        lines.append(_tag("p", table.caption, "caption"))
    return "\n".join(lines)


def _figure(picture: Picture) -> str:
    title = _tag("strong", picture.title)
    try:
        source = _png(picture, _WIDE if picture.is_wide else _NARROW, picture.height)
    except ValueError as error:
        if not picture.may_fail:
            raise
        return f"<figure>{title}{_tag('p', f'It could not be drawn. {error}', 'caption')}</figure>"
    image = f'<img alt="{html.escape(f"A plot: {picture.title}")}" src="{source}">'
    if picture.is_wide:
        # Taller, for the labels and the legend that wrap.
        narrow = _png(picture, _NARROW, 1.15 * picture.height + 0.3)
        phone = f'<source media="screen and (max-width: 40rem)" srcset="{narrow}">'
        image = f"<picture>{phone}{image}</picture>"
    caption = _tag("figcaption", picture.caption, "caption") if picture.caption else ""
    start = '<figure class="wide">' if picture.is_wide else "<figure>"
    return f"{start}{title}{image}{caption}</figure>"


def _png(picture: Picture, width: float, height: float) -> str:
    figures = import_extra("matplotlib.figure", "plot", "The plot on the page")
    figure = figures.Figure(figsize=(width, height), layout="constrained")
    picture.draw(figure.add_subplot())
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=180, metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _facts(subject: Subject) -> dict[str, str]:
    """Return the models' own names, the target, the cases and the events, as far as known."""
    context, models = subject.context, subject.models
    found = {
        "Models" if len(models) > 1 else "Model": "; ".join(models),
        "Predicts": context.target or "",
        "Cases": f"{subject.n_samples:,}{_groups(subject)}",
    }
    if context.is_weighted:
        found["Cases"] += ", weighted"
    if context.n_events is not None:
        share = 100 * context.n_events / subject.n_samples
        found["Events"] = f"{context.n_events:,} with {_event(subject)} ({share:.3g}% of the cases)"
    return {name: text for name, text in {**found, **subject.facts}.items() if text}


def _opening(subject: Subject) -> str:
    """Return the first sentence of a paragraph for a paper."""
    context = subject.context
    models = subject.models or ([context.model] if context.model else [])
    what = f"{len(models)} models" if len(models) > 1 else f"a {evaluated(context)}"
    if context.is_of_marks and not models:
        what = "one given measure"
    what += f" ({'; '.join(models)})" if models else ""
    what += f" for predicting {context.target}" if context.target else ""
    noun = "weighted cases" if context.is_weighted else "cases"
    cases = f"{subject.n_samples:,} {noun}{_groups(subject)}"
    events = ""
    if context.n_events is not None:
        events = f"; {context.n_events:,} cases had {_event(subject)}"
    return f"We evaluated {what} on {cases}{events}."


def _setup(subject: Subject) -> Iterator[str]:
    """Say which parameters the models had and how the cases were split, as far as is known."""
    contexts = dict(list(subject.contexts.items())[:MOST_NAMED]) or {"": subject.context}
    for name, context in contexts.items():
        if context.model_as_written is not None:
            model = f"model “{name}”" if name else "model"
            chosen = "chosen " if context.route == "search" else ""
            yield f"The {chosen}{model} was {context.model_as_written}, otherwise at its defaults."
    everyone = subject.contexts.values() or [subject.context]
    if designs := dict.fromkeys(design(context) for context in everyone if context.route):
        yield f"Performance was estimated by {' and by '.join(designs)}."
    splits = {context.splits_in_words for context in everyone}
    if len(splits) == 1:
        yield from filter(None, splits)
        return
    for name, context in contexts.items():
        if context.splits_in_words is not None:
            yield f"For {name}: {context.splits_in_words}"


def _software(subject: Subject) -> str:
    """Return the releases that computed the result; empty if it did not record them."""
    return " and ".join(f"{name} {number}" for name, number in subject.context.versions.items())


def _event(subject: Subject) -> str:
    label = subject.context.event if subject.pos_label is None else subject.pos_label
    return "the event" if label is None else f"the outcome “{label}”"


def _groups(subject: Subject) -> str:
    return "" if subject.n_groups is None else f" in {subject.n_groups:,} groups"
