"""What a Ranking says, and a SearchReport, which is a ranking with parameters."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._reading.protocols import ChoiceLike, RankingLike, SearchLike
from .._records.context import Context
from .._records.estimate import Format, Interval, Measure, level, named_figure, printed_measure
from .._support.types import Ints
from ..plots._axes import ROW_HEIGHT
from ..plots._search import (
    Columns,
    candidate_label,
    columns_of,
    differs,
    draw_candidates,
    leading,
    status_of,
)
from . import widening
from .document import Document, Picture, Subject, Table
from .measures import bearing_on
from .phrases import (
    MOST_NAMED,
    assumptions,
    conditions,
    counts,
    expectation,
    explanation,
    format_of,
    is_open,
    positive_class,
    quoted,
    scope_sentences,
    sentence_case,
    tested_cases,
    why_open,
)
from .tables import frame_rows

_SHOWN = 15  # candidates in a table or a picture, for ease of reading


def one_line(ranking: RankingLike) -> str:
    """Return a ranking's repr."""
    tied = f"{len(ranking.tied)} of {len(ranking.order)} tied"
    return f"Ranking({named_figure(ranking.selected)}, best={ranking.best!r}, {tied})"


def search_line(report: SearchLike) -> str:
    """Return a search report's repr."""
    tied = f"{len(report.tied)} of {len(report.candidates['risk'])} tied"
    return f"SearchReport({named_figure(report.selected)}, best_index={report.best_index}, {tied})"


def ranking_document(ranking: RankingLike, contexts: Sequence[Context]) -> Document:
    """Return what a ranking says, given each model's context in order."""
    measure = ranking.selected.measure
    choice = Choice(ranking, columns_of(ranking), measure, ranking._loss, 0, "model", "best")
    names = [str(name) for name in ranking.order]
    tuned = [name for name, each in zip(names, contexts, strict=False) if each.route == "search"]
    corrected = (
        "The figure for {} is already corrected for its search's choice; “raw” means before the "
        "choice among these models."
    )
    return choice.document(
        title="Which model is best?",
        opening=[
            f"Best in {measure.words}: {ranking.best}.",
            f"On new cases, expect {expectation(ranking.selected)[0]}.",
            *choice.optimism(ranking.estimates[ranking.best].value),
        ],
        scope=[
            *scope_sentences(dict(zip(names, contexts, strict=False))),
            *map(corrected.format, tuned[:MOST_NAMED]),
        ],
        method=[
            *widening.of_many(list(ranking.differences.values()), "differences"),
            *([] if is_open(ranking.selected) else why_open(ranking.differences.values())),
        ],
        models=names if len(names) <= MOST_NAMED else [f"the best of {len(names):,}"],
        contexts=dict(zip(names, contexts, strict=False)),
        frame=_frame(ranking),
        index=["model"],
    )


def search_document(report: SearchLike) -> Document:
    """Return what a search's report says."""
    table, best, selected = report.candidates, report.best_index, report.selected
    choice = Choice(report, table, selected.measure, report.loss, best, "candidate", "chosen")
    refits = f"This report took {report.n_refits:,} fits beyond the search's own."
    return choice.document(
        title="What did the search find?",
        opening=[
            f"On new cases, with the chosen model, expect {expectation(selected)[0]}.",
            *choice.optimism(table["value"][best]),
            f"Chosen: {candidate_label(table, best)}.",
        ],
        scope=conditions(report.context),
        method=[
            # A halving search's best_score_ is another figure, from only some of the rows.
            f"Over this report's folds, the chosen candidate's mean score is "
            f"{table['mean_test_score'][best]:.4g}, uncorrected.",
            *([refits] if report.n_refits else []),
            *widening.of_many([selected], "intervals"),
        ],
        contexts={},
        frame=dict(table),
    )


def _frame(ranking: RankingLike) -> list[dict[str, object]]:
    rows, tied = [], set(ranking.tied)
    for name, own in ranking.estimates.items():
        gap = ranking.differences.get(name)
        value, low, high = (0.0, 0.0, 0.0) if gap is None else (gap.value, *gap.interval)
        [row] = frame_rows([own], model=name)
        columns = {"difference": value, "difference_low": low, "difference_high": high}
        rows.append(row | columns | {"tied": name in tied})
    return rows


@dataclass(frozen=True)
class Choice:
    """One of several candidates, with their table, whose figures `measure` describes.

    `loss` is the name by which diagnostics know its loss. `noun` is what a candidate is called,
    and `role` what the chosen one is.
    """

    found: ChoiceLike
    table: Columns
    measure: Measure
    loss: str
    index: int
    noun: str
    role: str

    def document(
        self,
        *,
        title: str,
        opening: Sequence[str],
        scope: Sequence[str],
        method: Sequence[str],
        contexts: Mapping[str, Context],
        frame: Sequence[Mapping[str, object]] | Mapping[str, object],
        index: Sequence[str] = (),
        models: Sequence[str] = (),
    ) -> Document:
        """Return all that is said of the choice, around the sentences of its own kind."""
        found = self.found
        size = found.n_samples, found.n_groups
        printed = replace(self, measure=printed_measure(self.measure))
        sources = widening.references([found.selected])
        if self.n_scored > 1:
            sources.append(widening.CHOICE_REFERENCE)
        return Document(
            title=title,
            subject=Subject(found.context, *size, found.pos_label, models, contexts=contexts),
            statement=[
                *opening,
                *why_open([found.selected]),
                *self.standing(),
                *positive_class(found.pos_label),
                *scope,
            ],
            diagnostics=bearing_on([found.selected.name, self.loss], found.diagnostics),
            measures=dict.fromkeys([found.selected.name, self.loss], self.measure),
            tables=[self.as_table(self.shown)],
            brief=[printed.as_table(self.shown)],
            formatted=lambda: printed.as_table(np.argsort(self.table["risk"], kind="stable")),
            pictures=[self.picture()],
            method=[
                f"Every {self.noun} was tested on the same {counts(*size)}.",
                *method,
                *self.method(),
                *assumptions(found.context, found.n_groups, after_choice=True),
            ],
            paper=[*scope, *self.paper()],
            references=sources,
            figures={f"n_{self.noun}s": len(self.table["risk"]), "n_tied": len(found.tied)},
            frame=frame,
            index=index,
        )

    @property
    def shown(self) -> Ints:
        """The candidates that the table lists."""
        return leading(self.table["risk"], self.index, _SHOWN)

    @property
    def n_scored(self) -> int:
        """The number of candidates that did not fail."""
        return int(np.count_nonzero(~self.table["failed"]))

    def optimism(self, raw: float) -> list[str]:
        """Say what the choice did to the raw figure, which is in the units of `selected`."""
        figure = expectation(self.found.selected)[1]
        if self.n_scored == 1:
            return []
        if figure(raw) == figure(self.found.selected.value):
            return ["The raw figure is the same: choosing on these rows hardly flattered it."]
        return [
            f"The raw figure of {figure(raw)} is optimistic, because the same rows made the choice."
        ]

    def standing(self) -> list[str]:
        """Say how many candidates tie, and what the choice may cost."""
        if self.n_scored == 1:
            return []
        n_tied, total = np.count_nonzero(self.table["tied"]), len(self.table["risk"])
        said = [
            f"{n_tied:,} of {total:,} {self.noun}s can't be told from the best, itself included."
            if n_tied > 1
            else f"The best is clearly ahead of every other {self.noun}."
        ]
        if not self.table["tied"][self.index]:
            said.append(
                f"The {self.role} one is clearly behind the best in {self.measure.words}, which is "
                f"{candidate_label(self.table, self._lowest_risk)}."
            )
        if self.found.max_regret is not None:
            sure = f"At {self._level} confidence,"
            if math.isinf(self.found.max_regret):
                said.append("The data set no bound on what choosing it may cost.")
            elif self.found.max_regret:
                said.append(
                    f"{sure} choosing it costs at most {self._regret()} in {self.measure.words}, "
                    f"against whichever {self.noun} is truly best."
                )
            else:
                said.append(f"{sure} choosing it costs nothing: no other {self.noun} is better.")
                if n_tied > 1:
                    said.append(
                        "That bound looks one way only, so it can rule out what a tie can't."
                    )
        return said

    def as_table(self, shown: Ints) -> Table:
        """Return some candidates, in the measure's own units."""
        header = [
            sentence_case(self.noun),
            "Status",
            f"Raw {self.measure.words} ({self._level} interval)",
            f"Difference from {self.role}",
        ]
        rows = [self._cells(index) for index in shown]
        if "params" in self.table:
            header = ["#", *header]
            rows = [[str(index), *row] for index, row in zip(shown, rows, strict=True)]
        caption = [explanation(self.measure), *self.footnotes()]
        return Table(
            header, rows, caption=" ".join(filter(None, caption)), footnotes=self.footnotes()
        )

    def footnotes(self) -> list[str]:
        """Say what the table leaves out, and why a status may not follow from its interval."""
        notes, total = [], len(self.table["risk"])
        if any(map(self._is_marked, self.shown)):
            reason = (
                f"among {self.n_scored:,} {self.noun}s a gap of that size can still be chance"
                if self.n_scored > 2
                else f"it is the difference from the {self.role} one"
            )
            notes.append(f"* Its own interval excludes 0, but {reason}.")
        if self.table["risk"][self._lowest_risk] < self.table["risk"][self.index]:
            best = candidate_label(self.table, self._lowest_risk)
            notes.append(
                f'"Tied" and "worse" are judged against the best, {best}, and "better" against '
                f"the {self.role} one."
            )
        if total > len(self.shown):
            notes.append(f"The table shows {len(self.shown)} of the {total:,} {self.noun}s.")
        return notes

    def picture(self) -> Picture:
        """Return the plot of the table."""
        return Picture(
            title=f"The {self.noun}s",
            draw=lambda ax: draw_candidates(
                ax, self.table, self.index, self.measure, _SHOWN, has_plain=False
            ),
            height=1.3 + ROW_HEIGHT * len(self.shown),
            caption="Each is shown with its raw figure. Intervals that overlap may still differ, "
            f"because the {self.noun}s were compared case by case.",
            is_wide=True,
        )

    def method(self) -> list[str]:
        """Say how ties, the regret and the correction were found."""
        if self.n_scored == 1:
            return []
        return [
            f"A {self.noun} is tied unless its row-paired difference from the best is clear even "
            f"after allowing for the number of {self.noun}s; the bound on the cost allows for it "
            f"too. The {self.role} model's figure is corrected by a bootstrap that repeats the "
            "choice."
        ]

    def paper(self) -> list[str]:
        """Return the sentences for a paper."""
        result = f"{self.measure.words} of the {self.role} model was {quoted(self.found.selected)}."
        if self.n_scored == 1:
            return [
                widening.for_a_paper([self.found.selected], self.found.context),
                f"The {result}",
            ]
        return [
            f"We compared {self.n_scored:,} {self.noun}s by their paired losses on the same "
            f"{tested_cases(self.found.context)}, with a Bonferroni correction; "
            f"{np.count_nonzero(self.table['tied']) - 1:,} could not be told from the best.",
            f"After a bootstrap correction for the selection, the {result}",
        ]

    @property
    def _lowest_risk(self) -> int:
        return int(np.nanargmin(self.table["risk"]))

    @property
    def _level(self) -> str:
        return level(self.found.selected.interval.confidence_level)

    def _regret(self) -> str:
        """Return the bound to two digits, rounded up so that it stays a bound."""
        assert self.found.max_regret
        bound = self.found.max_regret * (100 if self.measure.is_percentage else 1)
        decimals = 1 - math.floor(math.log10(bound))
        steps = round(bound * 10.0**decimals, 9)  # so that rounding error adds no whole step
        text = Format(decimals)(math.ceil(steps) / 10.0**decimals)
        return f"{text} percentage points" if self.measure.is_percentage else text

    def _is_marked(self, index: int) -> bool:
        is_tied = status_of(self.table, index, self.index) == "tied"
        return is_tied and differs(self.table, index)

    def _cells(self, index: int) -> list[str]:
        label, status = candidate_label(self.table, index), status_of(self.table, index, self.index)
        if status == "failed":
            return [label, status, "", ""]
        table = self.table
        own = self._figures(table["value"][index], table["low"][index], table["high"][index])
        if status == "chosen":
            return [label, self.role, own, ""]
        gap = self._figures(
            table["difference"][index],
            table["difference_low"][index],
            table["difference_high"][index],
            is_difference=True,
        )
        return [label, f"{status}*" if self._is_marked(index) else status, own, gap]

    def _figures(
        self, value: float, low: float, high: float, *, is_difference: bool = False
    ) -> str:
        """Return a value and its ends as the measure itself."""
        value = self.measure.of(value, is_difference=is_difference)
        both = [self.measure.of(end, is_difference=is_difference) for end in (low, high)]
        # Only its ends are shown, so the level is arbitrary.
        interval = Interval(low=min(both), high=max(both), confidence_level=0.5, method="")
        show = format_of(self.found.selected, is_difference=is_difference)
        # Models that are much alike differ by far less than either's own uncertainty.
        own = Format.of(interval, self.measure, value)
        if interval.width and own.decimals > show.decimals + 1:
            show = replace(show, decimals=own.decimals - 1)
        return f"{show(value)} ({show.span(interval)})"
