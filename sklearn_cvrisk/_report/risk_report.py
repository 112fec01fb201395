"""What a RiskResult says."""

from dataclasses import replace
from typing import TYPE_CHECKING

from .._inference.estimates import Estimate, as_measure
from .._reading import estimate_of, measures_of
from ..plots._calibration import CalibrationBandDisplay
from ..plots._roc import RocBandDisplay
from . import ranges, widening
from .document import Document, Picture, Subject, Table
from .labels import for_a_client, in_words, sign_sentences, with_keys
from .numbers import Format, compact
from .parts import client_table, detail_table, frame_rows, panel
from .phrases import assumption, conditions, counts, interval_meaning, listed, quoted
from .risk_statement import baseline_note, baseline_rule, statement

if TYPE_CHECKING:
    from .._result import RiskResult

_WHY_FIXED = "It is fixed because two more fits, on halves of the rows, could not be used. "
_POINTWISE = "The band holds at each point, not for the whole curve at once."
_ROUTES = {
    "closed_form": ", computed in closed form",
    "newton": ", computed by Newton steps, which match real fits to the solver's tolerance",
}


def one_line(result: "RiskResult") -> str:
    """Return the repr."""
    codes = [doubt.code for doubt in result.diagnostics]
    return (
        f"RiskResult({result.loss}={compact(result.risk, result.widened_interval)}, "
        f"n_samples={result.n_samples}{f', warnings={codes}' if codes else ''})"
    )


def describe(result: "RiskResult") -> Document:
    """Return all that the result says."""
    shown = in_words(for_a_client(result))
    every = {result.loss: estimate_of(result)} | result.metrics
    units = filter(None, [ranges.next_period(result), ranges.new_group(result)])
    facts = {"Subgroup": result.context.subgroup or "", "Tested by": _design(result)}
    return Document(
        title="How accurate is this model?",
        subject=Subject(
            result.context, result.n_samples, result.n_groups, result.pos_label, facts=facts
        ),
        statement=statement(result),
        diagnostics=result.diagnostics,
        words={name: found.measure.words for name, found in every.items()},
        tables=[_table(result, shown), *(t for unit in units for t in unit.tables(shown))],
        pictures=[*(panel({"": e}, title=label) for label, e in shown.items()), *_curves(result)],
        method=_method(result),
        details=[detail_table(with_keys(result), with_factors=True)],
        paper=paper(result),
        frame=frame_rows(every.values()),
        index=["name"],
    )


def _table(result: "RiskResult", shown: dict[str, Estimate]) -> Table:
    caption = interval_meaning(result.widened_interval.confidence_level)
    if any(found.baseline is not None for found in shown.values()):
        caption += f" {baseline_note(result)}"
    return replace(client_table(shown), caption=caption)


def _curves(result: "RiskResult") -> list[Picture]:
    """Return the curves that the stored predictions of two classes can give."""
    n_events = result.context.n_events
    if n_events in (None, 0, result.n_samples) or (stored := result.predictions) is None:
        return []
    roc = Picture(
        title="ROC curve",
        draw=lambda ax: RocBandDisplay.from_result(result, ax=ax),
        caption="As the threshold falls, the model finds more of the positive cases (up) and "
        f"raises more false alarms (right). Nearer the top left is better. {_POINTWISE}",
        may_fail=True,
    )
    calibration = Picture(
        title="Calibration",
        draw=lambda ax: CalibrationBandDisplay.from_result(result, ax=ax),
        caption="How often the outcome happened among cases with a similar predicted probability. "
        f"On the dashed line, the probabilities can be taken at face value. {_POINTWISE}",
        may_fail=True,
    )
    if "y_proba" in stored:
        return [roc, calibration]
    return [roc] if "y_score" in stored else []


def _method(result: "RiskResult") -> list[str]:
    risk, context = estimate_of(result), result.context
    size = counts(result.n_samples, result.n_groups) + " (weighted)" * context.is_weighted
    if result.route == "holdout":
        source = f"Measured on a test set of {size}."
    else:
        fits = f" with {result.n_fits:,} fits" if result.n_fits else ""
        route = _ROUTES.get(result.route, "")
        source = f"The {risk.measure.words} was cross-validated on {size}{fits}{route}."
    sentences = [source, *widening.widening_sentences(risk, before_note=_WHY_FIXED)]
    if context.subgroup is not None and risk.widening and not widening.is_fixed(risk):
        sentences.append("The factor was measured on all rows, not on the subgroup alone.")
    sentences += widening.other_notes(measures_of(result))
    sentences.append(assumption(result.n_groups, context.in_time_order))
    can_halve = context.can_halve and not context.in_time_order
    if can_halve and widening.may_be_pessimistic(risk, result.n_samples):
        sentences.append(
            "With so many rows the interval may be pessimistic, if the model still gains from "
            'more. widening="auto" allows for that, at the cost of two more fits.'
        )
    return [*sentences, *_within_units(result), *sign_sentences(result)]


def _within_units(result: "RiskResult") -> list[str]:
    """Say that a regression's score in one period or group has that unit's own scale."""
    unit = ranges.next_period(result) or ranges.new_group(result)
    has_score = any(found.measure.higher_is_better for found in measures_of(result))
    if unit is None or result.context.is_classification or not has_score:
        return []
    return [
        f"In a single {unit.noun}, a score such as R² is against that {unit.noun}'s own mean, so "
        "it can lie far below the overall figure."
    ]


def _design(result: "RiskResult") -> str:
    n_folds = result.context.n_folds
    splits = f" with {n_folds:,} split{'s' * (n_folds != 1)}" if n_folds else ""
    if result.route == "holdout":
        return "prediction of a test set"
    if result.context.is_backtest:
        return f"a backtest{splits}, in which earlier cases predict later ones"
    return f"cross-validation{splits}"


def paper(result: "RiskResult") -> list[str]:
    """Return the design, the method and the figures, in a paper's words."""
    context, measures = result.context, for_a_client(result)
    sentences = [f"Performance was estimated by {_design(result)}."]
    if context.subgroup is not None:
        sentences.append(f"The figures are those of the subgroup {context.subgroup}.")
    sentences += [*conditions(context), widening.for_a_paper(measures)]
    if result.n_groups is not None:
        sentences.append("Groups, not cases, were taken to be independent.")
    figures = [f"the {found.measure.words} was {quoted(found)}" for found in measures]
    sentences.append(f"On the held-out cases, {listed(figures)}.")
    first = as_measure(measures[0])
    if first.baseline is not None:
        figure = Format.of(first.widened_interval, first.measure)(first.baseline)
        sentences.append(f"For {baseline_rule(context)}, the {first.measure.words} was {figure}.")
    return sentences
