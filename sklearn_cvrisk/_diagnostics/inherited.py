"""The doubts that a comparison or a ranking takes over from its models."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from .._core.diagnostic import Diagnostic


def inherited_doubts(by_model: Mapping[str, Iterable[Diagnostic]]) -> tuple[Diagnostic, ...]:
    """Return each kind of doubt once, under the name of the first model that has it."""
    found: dict[str, Diagnostic] = {}
    for name, doubts in by_model.items():
        for doubt in doubts:
            found.setdefault(doubt.code, replace(doubt, cause=f"For {name}: {doubt.cause}"))
    return tuple(found.values())
