"""A document as plain text."""

import textwrap

from .document import Document, Table

_WIDTH = 92


def as_text(document: Document) -> str:
    """Return the statement, the tables, the warnings and the method."""
    parts = ["\n".join(document.statement)]
    tables = document.details or document.tables
    if sum(len(table.rows) for table in tables) > 1:
        parts += map(_table, tables)
    parts += [_fill(f"Warning ({doubt.code}): {doubt.message}") for doubt in document.diagnostics]
    parts.append(_fill(" ".join(document.method)))
    return "\n\n".join(parts)


def _table(table: Table) -> str:
    rows = [table.header, *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join([table.title, *lines] if table.title else lines)


def _fill(paragraph: str) -> str:
    return textwrap.fill(paragraph, _WIDTH, break_on_hyphens=False, break_long_words=False)
