"""What a result says, apart from how it is laid out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .._core.diagnostic import Diagnostic


@dataclass(frozen=True, kw_only=True)
class Document:
    """Plain text only: the renderers do all escaping. `draw` plots on matplotlib axes."""

    title: str
    statement: Sequence[str]
    header: Sequence[str]
    table: Sequence[Sequence[str]]
    method: Sequence[str]
    diagnostics: Sequence[Diagnostic]
    draw: Callable[[Any], object]
    plot_rows: int
