"""Wording that the reports share."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

from .._records.context import Context
from .._records.estimate import (
    Estimate,
    Format,
    Measure,
    as_measure,
    direction,
    level,
    subtracted_from,
)

# For ease of reading, a sentence names no more models, features or subgroups than this.
MOST_NAMED = 8
# Below this, a p-value is quoted only as being below it, as most journals ask.
SMALLEST_P_SHOWN = 0.001
_OF_FOLD_MODELS = (
    "These figures are about the models that made the predictions, not about a model refitted "
    "on all the cases."
)
_NO_BOUND = "The tested cases set no bound on it: new ones may be more extreme."
_KEPT_TOGETHER = (
    "Some cases are copies or close neighbours of others, so they were tested together."
)
_WITHIN_GROUPS = "For measures of ranking, such as ROC AUC, rows were compared only within a group."


def as_spoken(found: Estimate) -> Estimate:
    """Return the estimate as a sentence quotes it: of the measure itself, with errors as hits."""
    return subtracted_from(1, as_measure(found)) if _counts_errors(found) else as_measure(found)


def _counts_errors(found: Estimate) -> bool:
    return bool(found.measure.correct) and not found.measure.higher_is_better


def expectation(found: Estimate) -> tuple[str, Callable[[float], str]]:
    """Say what to expect, and return how to put other figures of its kind in the same terms."""
    measure, itself = found.measure, as_spoken(found)
    interval, show = itself.interval, format_of(itself)

    def figure(value: float) -> str:
        value = measure.of(value)
        return show(1 - value if _counts_errors(found) else value)

    value, span = show(itself.value), show.span(interval)
    if is_open(found):
        tested = f"the data can't narrow that down, though the tested cases gave {value}"
        return f"{to_be(measure, span)}: {tested}", figure
    confidence = f"at {level(interval.confidence_level)} confidence"
    return f"{to_be(measure, value)} ({span}, {confidence})", figure


def to_be(measure: Measure, figure: str) -> str:
    """Return what follows "expect"."""
    return (
        f"{figure} {measure.correct}" if measure.correct else f"the {measure.words} to be {figure}"
    )


def is_open(found: Estimate) -> bool:
    """Return whether an interval was left open, because the data set no bound."""
    return found.widening is not None and found.widening.is_open


def why_open(estimates: Iterable[Estimate]) -> list[str]:
    """Say once for each reason which measures have an open interval."""
    by_reason: dict[str, dict[str, None]] = {}
    for found in estimates:
        if found.widening is not None and found.widening.is_open:
            reason = found.widening.note or _NO_BOUND
        elif math.isinf(found.interval.width):
            reason = _NO_BOUND
        else:
            continue
        by_reason.setdefault(reason, {})[found.measure.words] = None
    return [
        f"The interval of the {listed(list(words))} is left open. {reason}"
        for reason, words in by_reason.items()
    ]


def sentence_case(words: str) -> str:
    """Return words with a capital first, unless they are a name from code."""
    return words if "_" in words else words[:1].upper() + words[1:]


def explanation(measure: Measure) -> str:
    """Say what a measure means, and which way is better."""
    better = direction(measure)
    if not better:
        return measure.meaning.strip()
    return f"{measure.meaning} {sentence_case(better)}.".strip()


def format_of(found: Estimate, *, is_difference: bool = False) -> Format:
    """Return the format of the figures that belong to an estimate."""
    value = as_measure(found).value
    return Format.of(found.interval, found.measure, value, is_difference=is_difference)


def with_interval(found: Estimate, *, is_difference: bool = False, more: str = "") -> str:
    """Return the measure itself, then in brackets its interval, its level and any `more`."""
    found = as_measure(found)
    interval, show = found.interval, format_of(found, is_difference=is_difference)
    confidence = f"at {level(interval.confidence_level)} confidence"
    return f"{show.in_full(found.value)} ({show.span(interval)}, {confidence}{more})"


def positive_class(pos_label: object, n_events: int | None = None) -> list[str]:
    """Say which class the measures are about, if they are about one."""
    events = "" if n_events is None else f" ({counted(n_events, 'event')})"
    return [] if pos_label is None else [f"The positive class is {pos_label!r}{events}."]


def quoted(found: Estimate, *, is_difference: bool = False, more: str = "") -> str:
    """Return the measure itself with its interval, as a paper quotes it."""
    found = as_measure(found)
    interval, show = found.interval, format_of(found, is_difference=is_difference)
    confidence = f"{level(interval.confidence_level)} CI"
    return f"{show.in_full(found.value)} ({confidence} {show.span(interval)}{more})"


def counts(n_samples: int, n_groups: int | None) -> str:
    """Return the size of the data."""
    return f"{n_samples:,} rows" + ("" if n_groups is None else f" in {n_groups:,} groups")


def counted(count: int, noun: str) -> str:
    """Return "1 split" or "1,000 splits"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(items: Sequence[str]) -> str:
    """Return "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def interval_meaning(confidence_level: float) -> str:
    """Say what an interval is, for a client."""
    return (
        f"An interval is meant to hold the true figure in {level(confidence_level)} of studies "
        "like this one, provided that new cases are like these."
    )


def done_unasked(context: Context) -> list[str]:
    """Say which rows the library kept together, and which steps lay outside its folds."""
    said = [] if context.inferred_groups is None else [context.inferred_groups]
    if steps := context.steps_outside:
        was, learn = ("were", "they learn") if steps[1:] else ("was", "it learns")
        said.append(
            f"{listed(steps)} {was} fitted on all rows before they were split, so the figures "
            f"leave out what {learn}."
        )
    return said


def design(context: Context) -> str:
    """Return how the cases were tested, as in "cross-validation with 10 splits"."""
    splits = f" with {counted(context.n_folds, 'split')}" if context.n_folds else ""
    if context.is_of_marks:
        return "averaging the values that were given for the cases"
    if context.route == "holdout":
        return "prediction of a test set"
    if context.route == "out_of_bag":
        return "prediction of each case by the trees that had not seen it"
    if context.is_backtest:
        return f"a backtest{splits}, in which earlier cases predict later ones"
    return f"cross-validation{splits}"


def evidence(context: Context) -> str:
    """Return what the figures were computed from."""
    return "given values" if context.is_of_marks else "held-out predictions"


def tested_cases(context: Context) -> str:
    """Return the cases' name in a paper. Marks need not be of anything that was trained."""
    return "cases" if context.is_of_marks else "held-out cases"


def evaluated(context: Context) -> str:
    """Return what a result is about."""
    return "model" if context.n_runs is None else "method"


def assumptions(context: Context, n_groups: int | None, *, after_choice: bool = False) -> list[str]:
    """Say what the library did unasked, and what must be true for the interval to hold."""
    said = done_unasked(context)
    if context.in_time_order:
        drift = "it can't allow for drift after it"
        return [*said, f"The interval describes the period that was tested; {drift}."]
    units = "rows" if n_groups is None else "groups"
    unseen = "nothing else was" if after_choice else "the model was not"
    if context.is_of_marks and not after_choice:
        unseen = "nothing was"
    return [
        *said,
        f"It assumes that the {units} are independent, that new {units} will be like "
        f"them, and that {unseen} chosen by looking at these results.",
    ]


def conditions(context: Context) -> list[str]:
    """Say for a client what changes the meaning of a figure, such as weights or a threshold."""
    said = []
    if context.n_runs is not None:
        said.append(
            f"These figures are the mean of {context.n_runs:,} runs with different seeds, so they "
            "are about the method. The intervals allow for the variance between runs."
        )
    if context.is_out_of_fold:
        said.append(_OF_FOLD_MODELS)
    if context.inferred_groups is not None:
        said.append(_KEPT_TOGETHER)
    if context.is_weighted:
        said.append("Cases count by their weights.")
    said += _threshold(context)
    if context.within_groups:
        said.append(_WITHIN_GROUPS)
    return said


def _threshold(context: Context) -> list[str]:
    """Say from which value a case is called positive, if that was set or tuned."""
    if context.threshold_source is None:
        return []
    tuned = "The threshold was tuned anew in each fold"
    if context.threshold is None:
        return [f"{tuned}."]
    scale = "probability" if context.threshold_is_probability else "score"
    if context.threshold_source == "tuned":
        return [f"{tuned}; the final model's is a {scale} of {context.threshold:.4g}."]
    return [f"The threshold for a positive answer is a {scale} of {context.threshold:.10g}."]


def subgroup_sentences(context: Context) -> list[str]:
    """Say which rows a result is of, unless it is of all."""
    if context.subgroup is None:
        return []
    return [f"These figures are for the subgroup {context.subgroup}."]


def scope_sentences(contexts: Mapping[str, Context]) -> list[str]:
    """Say once what holds for every result, and otherwise say it by name."""
    subgroups = {name: context.subgroup for name, context in contexts.items()}
    if len(set(subgroups.values())) < 2:
        return [*_said(contexts, subgroup_sentences), *_said(contexts, conditions)]
    each = [f"{name} is “{words}”" for name, words in subgroups.items() if words is not None]
    return [f"Of the subgroups, {listed(each)}.", *_said(contexts, conditions)]


def _said(contexts: Mapping[str, Context], say: Callable[[Context], list[str]]) -> list[str]:
    each = {name: " ".join(say(context)) for name, context in contexts.items()}
    distinct = set(each.values())
    if len(distinct) == 1:
        return list(filter(None, distinct))
    named = [f"For {name}: {words}" for name, words in each.items() if words]
    if len(named) > MOST_NAMED:
        named[MOST_NAMED:] = [f"For the other {len(named) - MOST_NAMED:,}, see their summaries."]
    return named
