"""What an Importance says."""

from collections.abc import Hashable, Sequence

from .._estimation.shuffled_losses import STRONG_CORRELATION
from .._reading.accessors import estimate_of
from .._reading.protocols import ImportanceLike
from .._records.estimate import Estimate, change_for_worse, level
from ..plots._axes import ROW_HEIGHT
from ..plots._forests import ImportanceDisplay, feature_label, worsening
from .document import Document, Picture, Subject, Table
from .measures import bearing_on, measures_by_name
from .phrases import (
    MOST_NAMED,
    SMALLEST_P_SHOWN,
    assumptions,
    conditions,
    counted,
    counts,
    explanation,
    format_of,
    listed,
    positive_class,
    quoted,
    sentence_case,
    why_open,
    with_interval,
)
from .tables import frame_rows
from .widening import for_a_paper, of_many, references

# What a report names and lists, for ease of reading. The attributes have everything.
_MOST_CLUSTERS = 3
_MOST_ROWS = 30
_MEANING = {
    "permutation": "Each figure is the {} when that input is shuffled among the tested cases.",
    "refit": "Each figure is the {} when the model is trained and tested with that input shuffled.",
}
_NO_CAUSE = (
    "That is what the model relies on, and not a cause: changing an input need not change the "
    "outcome."
)
_HOLM = "Holm (1979), Scandinavian Journal of Statistics 6, for testing several features"
_IF_RELATED = {
    "permutation": "Shuffling one alone asks the model about rows that don't exist, so judge "
    "them as a set.",
    "refit": "One can stand in for another, so each alone may seem useless. Judge them as a set.",
}


def one_line(importance: ImportanceLike) -> str:
    """Return the repr."""
    names = [repr(name) for name in importance.important]
    if len(names) > MOST_NAMED:
        names[MOST_NAMED:] = ["..."]
    change = change_for_worse(next(iter(importance._largest_first().values())).measure)
    what = f"{change} in {importance.name} by {importance.method}"
    size = counted(len(importance.p_values), "feature")
    return f"Importance({what}, {size}, important=[{', '.join(names)}])"


def importance_document(importance: ImportanceLike) -> Document:
    """Return the statement, the sorted table, the plot and the method."""
    result, context, ranked = (
        importance.result,
        importance.result.context,
        importance._largest_first(),
    )
    found, shown = list(ranked.values()), dict(list(ranked.items())[:_MOST_ROWS])
    measure, own = found[0].measure, estimate_of(result)
    meaning = _MEANING[importance.method].format(worsening(measure))
    scope = [*positive_class(result.pos_label), *conditions(context)]
    left_out = []
    if len(shown) < len(ranked):
        left_out.append(f"The table shows the {len(shown)} largest of {len(ranked):,}.")
    largest = next(iter(ranked))
    return Document(
        title="Which inputs matter?",
        subject=Subject(context, result.n_samples, result.n_groups, result.pos_label),
        statement=[
            *_verdict(importance, ranked),
            f"With {feature_label(largest)} shuffled, the {worsening(measure)} is "
            f"{with_interval(found[0], is_difference=True)}.",
            f"{meaning} With every input, the {own.measure.words} is {with_interval(own)}.",
            _NO_CAUSE,
            *_related(importance),
            *why_open(found),
            *scope,
            *left_out,
        ],
        tables=[_table(importance, shown, is_for_client=True)],
        brief=[_table(importance, shown, is_for_client=False)],
        details=[_table(importance, shown, is_for_client=False)],
        formatted=lambda: _table(importance, ranked, is_for_client=False),
        pictures=[
            Picture(
                title="How much worse the model is with each input shuffled",
                draw=ImportanceDisplay(shown).plot,
                height=1.1 + ROW_HEIGHT * len(shown),
                is_wide=True,
            )
        ],
        diagnostics=bearing_on([result.loss, own.name], importance.diagnostics),
        measures=measures_by_name(result),
        method=[
            f"The losses with each feature intact and shuffled were paired on the same "
            f"{counts(result.n_samples, result.n_groups)}, over {_shuffles(importance)}.",
            *of_many(found, "intervals"),
            "Each interval is for its own feature. The p-values are one-sided, and a feature "
            "counts as useful if it passes Holm's correction for their number.",
            *_set_to_pass(importance.related),
            *assumptions(context, result.n_groups),
        ],
        references=[*references(found), _HOLM],
        paper=[
            *scope,
            f"Importance was the {worsening(measure)} on held-out cases when a feature was "
            + ("permuted" if importance.method == "permutation" else "permuted before refitting")
            + f", averaged over {_shuffles(importance)}.",
            for_a_paper(found, context),
            "The p-values are one-sided and uncorrected; a feature counted as useful if it "
            "passed Holm's correction for their number.",
            f"The largest importance was that of {feature_label(largest)}: "
            f"{quoted(found[0], is_difference=True)}.",
        ],
        frame=[_frame_row(importance, name, each) for name, each in ranked.items()],
        index=["feature"],
    )


def _shuffles(importance: ImportanceLike) -> str:
    return counted(importance.n_repeats, "shuffle")


def _some(names: Sequence[Hashable]) -> str:
    labels = [feature_label(name) for name in names]
    if len(labels) > MOST_NAMED:
        labels[MOST_NAMED - 1 :] = [f"{len(labels) - MOST_NAMED + 1:,} more"]
    return listed(labels)


def _verdict(importance: ImportanceLike, ranked: dict[Hashable, Estimate]) -> list[str]:
    """Name the inputs that are shown to help. Not being shown to is no proof of the opposite."""
    useful = [name for name in ranked if name in importance.important]
    rest = [name for name in ranked if name not in useful]
    verb = "relies on" if importance.method == "permutation" else "is worse without"
    any_of = "any one of " if importance.method == "refit" and len(useful) > 1 else ""
    said = [f"The model {verb} {any_of}{_some(useful)}."] if useful else []
    if rest:
        limit = "interval says how much it" if len(rest) == 1 else "intervals say how much they"
        who = "it" if useful else "the model"
        said.append(f"The data don't show that {who} {verb} {_some(rest)}; the {limit} may matter.")
    return said


def _related(importance: ImportanceLike) -> list[str]:
    if not (clusters := importance.related):
        return []
    named = "; ".join(_some(cluster) for cluster in clusters[:_MOST_CLUSTERS])
    if len(clusters) > _MOST_CLUSTERS:
        named += f"; and {counted(len(clusters) - _MOST_CLUSTERS, 'more such set')}"
    return [f"Some inputs are strongly related: {named}. {_IF_RELATED[importance.method]}"]


def _set_to_pass(clusters: Sequence[Sequence[Hashable]]) -> list[str]:
    if not clusters:
        return []
    sets = ", ".join(
        f"'set {place + 1}': "
        + (repr(cluster) if len(cluster) <= MOST_NAMED else f"importance.related[{place}]")
        for place, cluster in enumerate(clusters[:_MOST_CLUSTERS])
    )
    rest = " The attribute related lists them all." if len(clusters) > _MOST_CLUSTERS else ""
    return [
        f"To shuffle the related columns (rank correlation of {STRONG_CORRELATION} or more) "
        f"together, pass features={{{sets}}}.{rest}"
    ]


def _table(
    importance: ImportanceLike, shown: dict[Hashable, Estimate], *, is_for_client: bool
) -> Table:
    first, rows = next(iter(shown.values())), []
    for name, found in shown.items():
        show, p = format_of(found, is_difference=True), importance.p_values[name]
        p_text = f"< {SMALLEST_P_SHOWN}" if p < SMALLEST_P_SHOWN else f"{p:.2g}"
        rows.append(
            [
                feature_label(name),
                show(found.value),
                show.span(found.interval),
                *([] if is_for_client else [p_text]),
                "yes" if name in importance.important else "not shown",
            ]
        )
    header = [
        "Input" if is_for_client else "Feature",
        sentence_case(worsening(first.measure)),
        f"{level(first.interval.confidence_level)} interval",
        *([] if is_for_client else ["p-value"]),
        "Useful",
    ]
    caption = (
        f"{explanation(first.measure)} Calling an input useful allows for how many were tried, "
        "so an interval just above 0 may not be enough."
    )
    return Table(header, rows, caption=caption if is_for_client else "")


def _frame_row(importance: ImportanceLike, name: Hashable, found: Estimate) -> dict[str, object]:
    [row] = frame_rows([found], feature=name)
    del row["baseline"]
    return row | {"p_value": importance.p_values[name], "important": name in importance.important}
