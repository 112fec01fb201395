"""What a RiskResult says."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from .._reading.accessors import estimate_of, measures_of, range_of
from .._reading.protocols import RiskLike
from .._records.context import Context
from .._records.estimate import Estimate, Interval, as_measure, as_printed, level, named_figure
from ..losses._probabilities import NetBenefit
from ..plots._bands import (
    CalibrationBandDisplay,
    NetBenefitDisplay,
    PrecisionRecallBandDisplay,
    RocBandDisplay,
)
from . import widening
from .document import Document, Picture, Subject, Table
from .measures import (
    in_words,
    measures_by_name,
    with_keys,
)
from .phrases import (
    as_spoken,
    assumptions,
    conditions,
    counts,
    design,
    evaluated,
    expectation,
    format_of,
    interval_meaning,
    is_open,
    listed,
    positive_class,
    quoted,
    subgroup_sentences,
    tested_cases,
    to_be,
    why_open,
)
from .tables import client_table, detail_table, frame_rows, panel

_ROUTES = {
    "closed_form": ", computed in closed form",
    "newton": ", computed by Newton steps, which match real fits to the solver's tolerance",
}
# More dates than these would bury the answer.
_MOST_PERIODS_LISTED = 6
# Each measure is computed anew in every period or group, so with more only the risk is stated.
_MOST_FOR_A_TABLE = 100


def one_line(result: RiskLike) -> str:
    """Return the repr."""
    codes = [each.code for each in result.diagnostics]
    warnings = f", warnings={codes}" if codes else ""
    return (
        f"RiskResult({named_figure(estimate_of(result))}, n_samples={result.n_samples}{warnings})"
    )


def risk_document(result: RiskLike) -> Document:
    """Return all that the result says."""
    shown = in_words(measures_of(result))
    units = filter(None, [next_period(result), new_group(result)])
    facts = {"Subgroup": result.context.subgroup or "", "Tested by": design(result.context)}
    return Document(
        title=f"{question(result)}?",
        subject=Subject(
            result.context, result.n_samples, result.n_groups, result.pos_label, facts=facts
        ),
        statement=statement(result),
        diagnostics=result.diagnostics,
        measures=measures_by_name(result),
        tables=[_table(result, shown), *(t for unit in units for t in unit.tables(shown))],
        pictures=[*(panel({"": e}, title=label) for label, e in shown.items()), *_curves(result)],
        method=_method(result),
        brief=_brief(result),
        details=[detail_table(with_keys(result), with_factors=True)],
        paper=paper(result),
        references=widening.references(measures_of(result)),
        formatted=lambda: client_table(in_words(list(map(as_printed, measures_of(result))))),
        frame=frame_rows(measures_of(result)),
        index=["name"],
    )


def question(result: RiskLike) -> str:
    """Return what the result answers, without its question mark."""
    if result.context.is_of_marks:
        return f"What is the {estimate_of(result).measure.words}"
    return f"How accurate is this {evaluated(result.context)}"


def _brief(result: RiskLike) -> list[Table]:
    """Return the summary's table, unless the statement has said its only figure."""
    first, *others = measures_of(result)
    if not others and as_spoken(first) is first:
        return []
    return [client_table(with_keys(result))]


def _table(result: RiskLike, shown: dict[str, Estimate]) -> Table:
    caption = interval_meaning(estimate_of(result).interval.confidence_level)
    if any(found.baseline is not None for found in shown.values()):
        caption += f" The baseline is {baseline_rule(result.context)}."
    return replace(client_table(shown), caption=caption)


def _curves(result: RiskLike) -> list[Picture]:
    """Return the usual curves that stored predictions of two classes give, and those asked for."""
    record = result._record
    if record is None or record.predictions is None:
        return []
    if result.context.n_events in (None, 0, result.n_samples):
        return []
    if result.route == "out_of_bag":  # a curve can't be corrected for the lack of trees
        return []
    metrics = [losses.metric for losses in record.scored]
    responses = record.predictions.responses["main"]
    has_probabilities = "predict_proba" in responses
    has_scores = has_probabilities or "decision_function" in responses

    def curve(draw: Callable[..., object], title: str, caption: str) -> Picture:
        return Picture(
            title=title,
            draw=lambda ax: draw(result, ax=ax),
            caption=f"{caption} The band holds at each point, not for the whole curve at once.",
            may_fail=True,
        )

    roc = curve(
        RocBandDisplay.from_result,
        "ROC curve",
        "As the threshold falls, the model finds more of the positive cases (up) and raises more "
        "false alarms (right). Nearer the top left is better.",
    )
    precision = curve(
        PrecisionRecallBandDisplay.from_result,
        "Precision and recall",
        "As the model finds more positive cases (right), fewer of its alarms are true (down).",
    )
    calibration = curve(
        CalibrationBandDisplay.from_result,
        "Calibration",
        "How often the outcome happened among cases with a similar predicted probability. On the "
        "dashed line, the probabilities can be taken at face value.",
    )
    decision = curve(
        NetBenefitDisplay.from_result,
        "Decision curve",
        "The model is of use at the thresholds where it lies above both treating everyone and "
        "treating no one.",
    )
    pictures = []
    if has_scores:
        pictures.append(roc)
    if any(metric.measure.key == "average_precision" for metric in metrics):
        pictures.append(precision)
    if has_probabilities:
        pictures.append(calibration)
    if any(isinstance(metric.loss, NetBenefit) for metric in metrics):
        pictures.append(decision)
    return pictures


def _method(result: RiskLike) -> list[str]:
    risk, context = measures_of(result)[0], result.context
    size = counts(result.n_samples, result.n_groups)
    if context.is_weighted:
        size += " (weighted)"
    if result.route == "holdout":
        source = f"Measured on a test set of {size}."
    elif result.route == "out_of_bag":
        source = (
            f"The {risk.measure.words} was measured on {size}, each by the trees that had not "
            "seen it, and corrected for their being fewer than the whole forest's."
        )
    else:
        fits = f" with {result.n_fits:,} fits" if result.n_fits else ""
        route = _ROUTES.get(result.route, "")
        source = f"The {risk.measure.words} was cross-validated on {size}{fits}{route}."
    sentences = [source, *widening.widening_sentences(risk)]
    if context.subgroup is not None and widening.is_borrowed(risk):
        sentences.append("The factor was measured on all rows, not on the subgroup alone.")
    sentences += widening.other_notes(measures_of(result))
    sentences += assumptions(context, result.n_groups)
    if context.is_slow_forest:
        sentences.append(
            'For a forest, cv="oob" gives an interval from one fit and two small ones.'
        )
    return [*sentences, *_within_units(result)]


def _within_units(result: RiskLike) -> list[str]:
    """Say that a regression's score in one period or group has that unit's own scale."""
    unit = next_period(result) or new_group(result)
    has_score = any(found.measure.higher_is_better for found in measures_of(result))
    is_regression = not (result.context.is_classification or result.context.is_of_marks)
    if unit is None or not is_regression or not has_score:
        return []
    return [
        f"In a single {unit.noun}, a score such as R² is against that {unit.noun}'s own mean, so "
        "it can lie far below the overall figure."
    ]


def paper(result: RiskLike) -> list[str]:
    """Return the design, the method and the figures, in a paper's words."""
    context, measures = result.context, measures_of(result)
    sentences = []
    if context.subgroup is not None:
        sentences.append(f"The figures are those of the subgroup {context.subgroup}.")
    sentences += [*conditions(context), widening.for_a_paper(measures, context)]
    if result.n_groups is not None:
        sentences.append("Groups, not cases, were taken to be independent.")
    figures = [f"the {found.measure.words} was {quoted(found)}" for found in measures]
    sentences.append(f"On the {tested_cases(context)}, {listed(figures)}.")
    first = as_measure(measures[0])
    if first.baseline is not None:
        figure = format_of(first)(first.baseline)
        sentences.append(f"For {baseline_rule(context)}, the {first.measure.words} was {figure}.")
    return sentences


def statement(result: RiskLike) -> list[str]:
    """Lead with what to expect, then the baseline, then what qualifies them."""
    return [
        *_expected(result),
        *why_open(measures_of(result)),
        *_baseline(result),
        *_remarks(result),
    ]


def baseline_rule(context: Context) -> str:
    """Return what the baseline is."""
    if context.baseline_is_given:
        return "a rule that was given for comparison"
    return "a rule that ignores the inputs and makes a constant prediction"


def _expected(result: RiskLike) -> Iterator[str]:
    risk = estimate_of(result)
    expected, _ = expectation(risk)
    period = next_period(result)
    if period is not None and (lead := period.sentence(risk)) is not None:
        yield lead
        many = f"Over many periods like the {period.count:,} tested, taken together"
        yield f"{many}, expect {expected}."
    elif result.context.in_time_order:
        tested = f"the one tested ({result.n_samples:,} rows)"
        yield f"In periods just like {tested}, expect {expected}."
    elif result.n_groups is not None and result.context.inferred_groups is None:
        yield f"On new groups like these {result.n_groups:,}, expect {expected}."
    else:
        yield f"On new cases like these {result.n_samples:,}, expect {expected}."
    if result.context.periods:
        yield _tested_periods(result.context.periods)


def _tested_periods(periods: tuple[tuple[str, str], ...]) -> str:
    spans = [first if first == last else f"{first} to {last}" for first, last in periods]
    if len(spans) == 1:
        return f"The tested period is {spans[0]}."
    if len(spans) > _MOST_PERIODS_LISTED:
        return f"The first tested period is {spans[0]}, and the last {spans[-1]}."
    return f"The tested periods are {', '.join(spans)}."


def _baseline(result: RiskLike) -> Iterator[str]:
    if (baseline := result.baseline) is None:
        return
    constant = baseline.constant
    if result.context.baseline_is_given:
        rule = "The given baseline"
    elif result.context.is_backtest:
        rule = "The best constant prediction from earlier cases"
    elif constant is None:
        rule = "The best constant prediction"
    elif isinstance(constant, float) and not result.context.is_classification:
        rounded = float(f"{constant:.4g}")
        rule = f"Always answering {rounded:,.10g}"  # written out, with no exponent
    else:
        rule = f"Always answering {constant!r}"
    _, figure = expectation(estimate_of(result))
    shown = "shown" if baseline.beaten else "not shown"
    what = evaluated(result.context)
    yield f"{rule} gets {figure(baseline.value)}. The {what} is {shown} to beat that."


def _remarks(result: RiskLike) -> Iterator[str]:
    risk, context = estimate_of(result), result.context
    group = new_group(result)
    if group is not None and (sentence := group.sentence(risk)) is not None:
        yield sentence
    yield from subgroup_sentences(context)
    yield from positive_class(result.pos_label, context.n_events)
    yield from conditions(context)


@dataclass(frozen=True)
class Unit:
    """One period or one group: where it is, its rows, and how many the result tested."""

    noun: Literal["period", "group"]
    place: str
    size: int
    count: int
    result: RiskLike

    def sentence(self, found: Estimate) -> str | None:
        """Say what to expect there; None if that can't be told."""
        if (ranged := self.ranged(found)) is None:
            return None
        what = to_be(found.measure, _span(as_spoken(found), as_spoken(ranged)))
        chance = level(ranged.interval.confidence_level)
        size = "one row" if self.size == 1 else f"about {self.size:,} rows"
        return f"{self.place} of {size}, expect {what} (a {chance} range)."

    def tables(self, estimates: Mapping[str, Estimate]) -> list[Table]:
        """Return the range of each labelled measure that has one, if there are several."""
        if len(estimates) < 2 or self.count > _MOST_FOR_A_TABLE:
            return []
        rows = [
            [label, _span(as_measure(found), as_measure(ranged))]
            for label, found in estimates.items()
            if (ranged := self.ranged(found)) is not None
        ]
        chance = level(next(iter(estimates.values())).plain_interval.confidence_level)
        caption = (
            f"The first table is about the long run. These ranges are for {self.size:,} cases or "
            f"so, and come from the spread of the {self.count:,} {self.noun}s that were tested."
        )
        return [Table(["Measure", f"{chance} range"], rows, self.place, caption)] if rows else []

    def ranged(self, found: Estimate) -> Estimate | None:
        """Return an estimate with this unit's range as its interval; None if it has none."""
        if is_open(found):  # one unit's figure has no bound if their mean has none
            return None
        try:
            return replace(found, interval=range_of(self.result, self.noun, found.name))
        except ValueError:  # too few have a figure, or it needs predictions that were not kept
            return None


def next_period(result: RiskLike) -> Unit | None:
    """Return the next period, if the result is a backtest."""
    context = result.context
    if not (context.is_backtest or context.in_time_order):
        return None
    if context.n_periods is None or context.period_size is None:
        return None
    return Unit(
        "period",
        "In the next period",
        context.period_size,
        context.n_periods,
        result,
    )


def new_group(result: RiskLike) -> Unit | None:
    """Return a new group, if the groups are large enough to have figures of their own."""
    size = result.context.group_size
    if not result.context.has_large_groups or size is None or result.n_groups is None:
        return None
    if result.context.inferred_groups is not None:  # a stretch of the table is no site
        return None
    return Unit(
        "group",
        "In a single new group",
        size,
        result.n_groups,
        result,
    )


def _span(found: Estimate, ranged: Estimate) -> str:
    """Return a range with the digits of the estimate, so that a small lower end does not read 0."""
    return format_of(found).span(ranged.interval)


def ranges(result: RiskLike) -> dict[tuple[str, str], Interval]:
    """Return every range that the summary or the page may state, by unit and measure."""
    return {
        (unit.noun, found.name): ranged.interval
        for unit in filter(None, [next_period(result), new_group(result)])
        for found in measures_of(result)
        if (ranged := unit.ranged(found)) is not None
    }
