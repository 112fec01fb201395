"""A document as plain text."""

import textwrap

from .document import Document

_WIDTH = 92


def as_text(document: Document) -> str:
    """Return the statement, the table, the method and the warnings."""
    parts = ["\n".join(document.statement)]
    if len(document.table) > 1:
        rows = [document.header, *document.table]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        parts.append("\n".join(lines))
    parts += [_fill(f"Warning ({doubt.code}): {doubt.message}") for doubt in document.diagnostics]
    parts.append(_fill(" ".join(document.method)))
    return "\n\n".join(parts)


def _fill(paragraph: str) -> str:
    return textwrap.fill(paragraph, _WIDTH, break_on_hyphens=False, break_long_words=False)
