"""Which rows several results are of, and at which thresholds."""

from collections.abc import Callable, Mapping

from .._core.context import Context
from .phrases import conditions
from .risk_statement import subgroup_sentences

_MOST_NAMED = 8


def scope_sentences(contexts: Mapping[str, Context]) -> list[str]:
    """Say once what holds for every result, and otherwise say it by name."""
    return [*_said(contexts, subgroup_sentences), *_said(contexts, conditions)]


def _said(contexts: Mapping[str, Context], say: Callable[[Context], list[str]]) -> list[str]:
    each = {name: " ".join(say(context)) for name, context in contexts.items()}
    if len(distinct := set(each.values())) == 1:
        return list(filter(None, distinct))
    named = [f"For {name}: {words}" for name, words in each.items() if words]
    if len(named) > _MOST_NAMED:
        named[_MOST_NAMED:] = [f"For the other {len(named) - _MOST_NAMED:,}, see their summaries."]
    return named
