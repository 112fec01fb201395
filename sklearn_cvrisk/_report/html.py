"""A document as HTML. All text is escaped here, and nothing is fetched."""

import base64
import io
from html import escape

from .._core.checks import import_extra
from .document import Document

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2530; background: #fff;
       max-width: 54rem; margin: 2.5rem auto; padding: 0 1.25rem; overflow-wrap: break-word; }
h1 { font-size: 1.6rem; margin-bottom: .6rem; }
h2 { font-size: 1.05rem; margin: 1.8rem 0 .4rem; }
p { margin: .4rem 0; }
.lead { font-size: 1.25rem; font-weight: 600; }
.table { overflow-x: auto; }
table { border-collapse: collapse; margin: 1.2rem 0; width: 100%;
        font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: .4rem .7rem; border-bottom: 1px solid #d9dee4; }
.warning { background: #fff6e0; border-left: 4px solid #c77c00;
           padding: .6rem .9rem; margin: .6rem 0; }
img { max-width: 100%; }
"""


def as_fragment(document: Document) -> str:
    """Return the statement, the table and the warnings, as a notebook shows them."""
    lead, *rest = map(escape, document.statement)
    head = "".join(f"<th>{escape(cell)}</th>" for cell in document.header)
    rows = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in document.table)
    return "\n".join(
        [
            # The classes stop notebooks from reading dollar signs in labels as mathematics.
            '<div class="tex2jax_ignore mathjax_ignore">',
            f'<p class="lead">{lead}</p>',
            *(f"<p>{sentence}</p>" for sentence in rest),
            *(
                f'<p class="warning"><strong>Warning.</strong> {escape(doubt.message)}</p>'
                for doubt in document.diagnostics
            ),
            f'<div class="table"><table><thead><tr>{head}</tr></thead><tbody>',
            *(f"<tr>{row}</tr>" for row in rows),
            "</tbody></table></div></div>",
        ]
    )


def as_page(document: Document, title: str | None) -> str:
    """Return a whole page."""
    heading = escape(document.title if title is None else str(title))
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{heading}</title>
<style>{_STYLE}</style>
</head>
<body>
<h1>{heading}</h1>
{as_fragment(document)}
{_picture(document)}
<h2>Method</h2>
<p>{escape(" ".join(document.method))}</p>
</body>
</html>
"""


def _picture(document: Document) -> str:
    figures = import_extra("matplotlib.figure", "plot", "The plot on the page")
    figure = figures.Figure(figsize=(8, 1.3 + 0.3 * document.plot_rows), layout="constrained")
    document.draw(figure.add_subplot())
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=160, metadata={"Software": None})
    data = base64.b64encode(buffer.getvalue()).decode()
    return f'<img alt="A plot of the figures in the table" src="data:image/png;base64,{data}">'
