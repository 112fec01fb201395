"""What a Ranking says."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .._core.context import Context
from ..plots._search import columns_of
from .choosing import Choice
from .document import Document, Subject
from .parts import frame_rows
from .phrases import assumption, counts, expectation
from .scope import scope_sentences

if TYPE_CHECKING:
    from .._ranking import Ranking

_MOST_NAMED = 8


def describe(ranking: "Ranking", contexts: Sequence[Context]) -> Document:
    """Return the statement, the table and the method, given each model's context in order."""
    table, measure = columns_of(ranking)
    choice = Choice(table, measure, 0, ranking.selected, ranking.max_regret, "model", "best")
    statement = [
        f"Best in {measure.words}: {ranking.best}.",
        f"On new cases, expect {expectation(ranking.selected)[0]}.",
        *choice.optimism(ranking.estimates[ranking.best].value),
        *choice.standing(),
    ]
    if ranking.pos_label is not None:
        statement.append(f"The positive class is {ranking.pos_label!r}.")
    names = [str(name) for name in ranking.order]
    scope = scope_sentences(dict(zip(names, contexts, strict=False)))
    return Document(
        title="Which model is best?",
        subject=Subject(
            ranking.context,
            ranking.n_samples,
            ranking.n_groups,
            ranking.pos_label,
            models=names if len(names) <= _MOST_NAMED else [f"the best of {len(names):,}"],
        ),
        statement=[*statement, *scope],
        diagnostics=ranking.diagnostics,
        words={ranking.name: measure.words},
        tables=[choice.as_table(is_numbered=False)],
        pictures=[choice.picture()],
        method=[
            *choice.footnotes(),
            f"Every model was tested on the same {counts(ranking.n_samples, ranking.n_groups)}.",
            *_widening(ranking),
            *choice.method(),
            assumption(ranking.n_groups, ranking.context.in_time_order, after_choice=True),
        ],
        paper=[*scope, *choice.paper()],
        frame=_frame(ranking),
        index=["model"],
        figures={"n_models": len(names), "n_tied": len(ranking.tied)},
    )


def _widening(ranking: "Ranking") -> list[str]:
    """Say how the differences were widened, and why if that is not as asked."""
    gaps = [gap for gap in ranking.differences.values() if gap.widening is not None]
    if not gaps:
        return []
    methods = ", ".join(dict.fromkeys(gap.widened_interval.method for gap in gaps))
    notes = (gap.widening.note for gap in gaps if gap.widening and gap.widening.note)
    return [
        f"The differences are widened ({methods}), because folds share training rows.",
        *dict.fromkeys(notes),
    ]


def _frame(ranking: "Ranking") -> list[dict[str, Any]]:
    rows, tied = [], set(ranking.tied)
    for name, own in ranking.estimates.items():
        gap = ranking.differences.get(name)
        value, low, high = (0.0, 0.0, 0.0) if gap is None else (gap.value, *gap.widened_interval)
        [row] = frame_rows([own], model=name)
        gaps = {"difference": value, "difference_low": low, "difference_high": high}
        rows.append(row | gaps | {"tied": name in tied})
    return rows
