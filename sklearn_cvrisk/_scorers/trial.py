"""Learn what a scorer needs and how it behaves, by calling it on made-up predictions.

Each test is a heuristic: it finds a kind of scorer by what it does, and not by its name.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._data.columns import any_in_row
from .._data.targets import Targets
from .._support.quiet import quietly
from .._support.types import Array, Floats, Ints, Response
from ..losses._metric import made_up, probe_rows
from .inspection import ScorerDefinition
from .scorer_loss import NeedsMore, StandIn, call_scorer, outside_domain

RESPONSES: tuple[Response, ...] = ("predict", "predict_proba", "decision_function")

# The scorer is tried on this many made-up test sets, of so many rows, or so many for each class.
_N_DRAWS = 8
_ROWS_A_DRAW = 100
_ROWS_A_CLASS = 10
# No call of it gets many more rows than this.
_MOST_ROWS = 20_000
# A maximum is the same on all rows as on one in so many.
_THINNING = 40
# A change of under half the spread between draws is put down to rounding or to ties.
_TOLERATED = 0.5

Answers = dict[Response, Array]


class UnusableScorer(ValueError):
    """A scorer has no honest interval. The message says why, and what to do."""


class UnweightedScorer(UnusableScorer, TypeError):
    """There are weights, and a scorer takes none or ignores them."""


@dataclass(frozen=True)
class Trial:
    """A scorer, with the `responses` that it is offered and an `item` of the dict it returns."""

    name: str
    scorer: Any
    targets: Targets
    metadata: Mapping[str, object]
    responses: tuple[Response, ...]
    item: str | None = None

    @cached_property
    def rows(self) -> Ints:
        """Rows from all over the table. A y that the scorer refuses may be one that only trains."""
        rows = probe_rows(self.targets)
        if outside_domain(self.scorer, self.targets, rows, self.metadata) is None:
            return rows
        positive = rows[~any_in_row(self.targets.y[rows] <= 0)]
        return positive if positive.size else rows

    def first_call(self) -> tuple[tuple[Response, ...], Any]:
        """Return the responses that the scorer asks for and what it gives, or refuse it."""
        answers = self._made_up(self.rows, np.random.default_rng(0))
        called, score = self._call(self.rows, answers)
        for other in self._other_predictions() if isinstance(score, Exception) else ():
            outcome = self._call(self.rows, answers | {"predict": other})
            if not isinstance(outcome[1], Exception):
                called, score = outcome
                break
        definition = ScorerDefinition.of(self.scorer)
        if isinstance(score, NeedsMore) or not (called or isinstance(score, Exception)):
            needs = score if isinstance(score, NeedsMore) else "none of the model's predictions"
            raise self._refusal(
                f"uses {needs}. An interval comes from resampling the held-out predictions, so a "
                "scorer may use only those and y. Write it with "
                "sklearn.metrics.make_scorer(function), where the function takes y_true and y_pred."
            )
        if not called and definition.methods and not set(definition.methods) & set(self.responses):
            raise self._refusal(
                f"needs {' or '.join(definition.methods)}, which the model does not have. "
                "Wrap it in CalibratedClassifierCV, or choose another scorer."
            )
        # A user's function may fail only because these predictions are unlike the model's.
        if isinstance(score, Exception) and (definition.is_stock or not called):
            raise self._refusal(f"can't be used here: {score}") from score
        if isinstance(score, TypeError) and definition.methods:
            # A scorer multiplies its function's answer by a sign, which hides what that was.
            def checked(*arguments: object, **keywords: object) -> None:
                self._check_number(definition.function(*arguments, **keywords))

            again = replace(self, scorer=replace(definition, function=checked).assembled())
            if isinstance(error := again._call(self.rows, answers)[1], UnusableScorer):
                raise error from None
        if not isinstance(score, Exception):
            for each in score.values() if isinstance(score, Mapping) else [score]:
                self._check_number(each)
        return tuple(dict.fromkeys(called)), score

    def check(self) -> None:
        """Refuse a scorer whose value on all folds together would not be that on a test set."""
        if self._is_total():
            raise self._refusal(
                "is a total, which grows with the number of rows, so it has no value on new "
                "rows. Divide it by len(y_true), inside any square root."
            )
        if ScorerDefinition.of(self.scorer).is_stock:
            return
        if self.targets.weights is not None and self._ignores_weights():
            raise UnweightedScorer(
                f"The scorer {self.name} accepts sample_weight and ignores it, so it can't be "
                "weighted as the other measures are. Make its function use the weights, or "
                "leave them out."
            )
        # A score of whole groups, such as the top five of each query, is resampled by group.
        if self.targets.groups is not None and self._knows_the_rows():
            return
        if self._depends_on_order():
            raise self._refusal(
                "depends on the order of the rows, which pooling the folds and resampling them "
                "would break. If it divides by a scale, as MASE does, compute that once and "
                "divide by the constant; or use a mean of each row's own error."
            )
        if self._depends_on_size():
            raise self._refusal(
                "changes with the number of rows, as a top 20 or a fixed cost does, so its value "
                "on all folds together is not that on one. Write it for a share of the rows, "
                "such as the top 10%, or as a mean per row."
            )

    def is_upside_down(self) -> bool:
        """Return whether it gives perfect predictions a lower score than any others."""
        y, rows, rng = self.targets.y, self.rows, np.random.default_rng(0)
        if not self.targets.is_classification and y.dtype.kind not in "biuf":
            return False
        perfect = self.score(rows, self._perfect(rows))
        if not self.score(rows, self._perfect(rng.choice(rows, len(rows)))) > perfect:
            return False
        # A measure with no direction, such as a bias, is lower for a constant or a shift.
        if self.targets.codes is not None:
            firsts = np.unique(self.targets.codes, return_index=True)[1][:_N_DRAWS]
            others = [self._perfect(np.full_like(rows, first)) for first in firsts]
        else:
            values = y[rows].astype(float)
            shifted = (values + side * values.std() for side in (-1, 1))
            others = [{"predict": each} for each in shifted]
        return not any(self.score(rows, answers) < perfect for answers in others)

    def is_maximum(self, *, rises: bool) -> bool:
        """Return whether one miss costs as much among many perfect predictions as among a few.

        `rises` says whether a worse score is a higher one.
        """
        if self.targets.is_classification or self.targets.y.dtype.kind not in "biuf":
            return False
        y = self.targets.y[self.rows].astype(float)
        perfect = self.score(self.rows, {"predict": y})
        for side in (-1, 1):
            missed = y.copy()
            missed[0] += side * y.std()
            many = self.score(self.rows, {"predict": missed})
            few = self.score(self.rows[::_THINNING], {"predict": missed[::_THINNING]})
            if _same(many, few) and not _same(many, perfect) and (many > perfect) == rises:
                return True
        return False

    def reads_ranks_only(self) -> bool:
        """Return whether it takes two classes' probabilities, and only their order matters."""
        if self.responses != ("predict_proba",) or not self.targets.is_binary:
            return False
        chances = np.random.default_rng(0).random(len(self.rows))
        plain, low, high, turned = (
            self.score(self.rows, {"predict_proba": np.column_stack([1 - each, each])})
            for each in (chances, chances**2 / 10, 1 - (1 - chances) / 10, 1 - chances)
        )
        return _same(plain, low) and _same(plain, high) and not _same(plain, turned)

    def reads_counts_only(self) -> bool:
        """Return whether it takes labels, and one weighted row can stand for all like it."""
        codes, classes = self.targets.codes, self.targets.classes
        if codes is None or classes is None or self.targets.is_clustered or self.metadata:
            return False
        if self.responses != ("predict",) or not ScorerDefinition.of(self.scorer).takes_weights:
            return False
        rows, given = self.rows, self.targets.weights
        predicted = np.random.default_rng(0).integers(len(classes), size=len(rows))
        pairs = codes[rows].astype(np.intp) * len(classes) + predicted
        _, firsts, cells = np.unique(pairs, return_index=True, return_inverse=True)
        counts = np.bincount(cells, None if given is None else given[rows]).astype(float)
        return _same(
            self.score(rows, {"predict": classes[predicted]}),
            self.score(rows[firsts], {"predict": classes[predicted[firsts]]}, counts),
        )

    def score(self, rows: Ints, answers: Answers, weights: Floats | None = None) -> float:
        """Return the score of some rows, or NaN if there is none."""
        score = self._call(rows, answers, weights)[1]
        try:
            return float(score if self.item is None else score[self.item])
        except (TypeError, ValueError, KeyError):
            return math.nan

    def _call(
        self, rows: Ints, answers: Answers, weights: Floats | None = None
    ) -> tuple[list[Response], Any]:
        """Return the responses that were asked for, and the score or the error."""
        model = StandIn(answers, self.targets)
        try:
            with quietly():
                return model.called, call_scorer(self.scorer, model, rows, self.metadata, weights)
        except Exception as error:
            return model.called, error

    def _refusal(self, reason: str) -> UnusableScorer:
        return UnusableScorer(f"The scorer {self.name} {reason}")

    def _check_number(self, score: Any) -> None:
        if np.ndim(score):
            raise self._refusal(f"must return one number; got shape {np.shape(score)}.")
        if not hasattr(score, "__float__") or isinstance(score, str):
            hint = " Does its function lack a return statement?" if score is None else ""
            raise self._refusal(f"must return one number; got {score!r}.{hint}")

    def _made_up(self, rows: Ints, rng: np.random.Generator) -> Answers:
        return {each: made_up(each, self.targets, rows, rng) for each in self.responses}

    def _perfect(self, rows: Ints) -> Answers:
        """Return the responses of a model that is right and nearly sure on these rows."""
        y, codes, classes = self.targets.y[rows], self.targets.codes, self.targets.classes
        found: Answers = {"predict": y}
        if self.responses != ("predict",) and self.targets.is_classification:
            if codes is None or classes is None:
                is_true, n_choices = y == 1, 2
            else:
                is_true, n_choices = codes[rows, None] == np.arange(len(classes)), len(classes)
            margins = np.where(is_true, 3.0, -3.0)
            found["predict_proba"] = 0.98 * is_true + 0.02 / n_choices
            found["decision_function"] = margins[:, 1] if self.targets.is_binary else margins
        return {name: each for name, each in found.items() if name in self.responses}

    def _other_predictions(self) -> list[Array]:
        """Return predictions for a scorer that takes only y's own values, or only positive ones."""
        y = self.targets.y[self.rows]
        if self.targets.is_classification or y.dtype.kind not in "biuf":
            return []
        shuffled = np.random.default_rng(0).permutation(y)
        return [shuffled, (shuffled + y.mean(axis=0)) / 2]

    @cached_property
    def _draws(self) -> list[tuple[Ints, Answers]]:
        """Small test sets in random order, with as many rows of each class."""
        rng, codes = np.random.default_rng(0), self.targets.codes
        chances, size = None, _ROWS_A_DRAW
        if codes is not None:
            counts = np.bincount(codes)
            chances = 1 / counts[codes] / np.count_nonzero(counts)
            size = max(size, min(_ROWS_A_CLASS * len(counts), _MOST_ROWS // 10))
        drawn = rng.choice(len(self.targets), (_N_DRAWS, size), p=chances)
        return [(rows, self._made_up(rows, rng)) for rows in drawn]

    def _rearranged(self, draw: tuple[Ints, Answers], picks: Ints) -> float:
        rows, answers = draw
        return self.score(rows[picks], {name: each[picks] for name, each in answers.items()})

    def _repeated(self, draw: tuple[Ints, Answers], times: int) -> float:
        return self._rearranged(draw, np.tile(np.arange(len(draw[0])), times))

    def _is_total(self) -> bool:
        """Return whether twice the rows give what a sum would, or its root, or a sum over pairs."""
        draw = self.rows, self._made_up(self.rows, np.random.default_rng(0))
        once, twice = self._repeated(draw, 1), self._repeated(draw, 2)
        return 1e-9 < abs(once) < math.inf and any(
            math.isclose(twice, ratio * once, rel_tol=1e-6) for ratio in (2, math.sqrt(2), 4)
        )

    def _depends_on_size(self) -> bool:
        # Sizes like those of one fold and of all. Even the small one has each row twice, so
        # that interpolated quantiles and divisors of n - 1 hardly differ between the two.
        large = max(8, min(len(self.targets), _MOST_ROWS) // len(self._draws[0][0]))
        sizes = max(2, large // 10), large
        return _differ([[self._repeated(draw, times) for times in sizes] for draw in self._draws])

    def _depends_on_order(self) -> bool:
        pairs = []
        for rows, answers in self._draws:
            first_output = self.targets.y[rows].reshape(len(rows), -1)[:, 0]
            order = np.argsort(first_output, kind="stable")
            pairs.append([self.score(rows, answers), self._rearranged((rows, answers), order)])
        return _differ(pairs)

    def _ignores_weights(self) -> bool:
        """Return whether it tells test sets apart, and no weights change its score of any."""
        rng, scores = np.random.default_rng(0), []
        for rows, answers in self._draws:
            plain, weighted = (
                self.score(rows, answers, weights)
                for weights in (np.ones(len(rows)), rng.lognormal(0, 2, len(rows)))
            )
            if not math.isnan(plain):
                if not _same(plain, weighted):
                    return False
                scores.append(plain)
        return len(set(scores)) > 1

    def _knows_the_rows(self) -> bool:
        """Return whether it can tell a row's group, from metadata or by y's index."""
        frame = self.targets.frame
        if self.metadata or not hasattr(frame, "iloc"):
            return bool(self.metadata)
        index = frame.index[np.random.default_rng(0).permutation(len(frame))]
        other = replace(self, targets=replace(self.targets, frame=frame.set_axis(index)))
        return not all(_same(self.score(*draw), other.score(*draw)) for draw in self._draws)


def _same(first: float, second: float) -> bool:
    return math.isfinite(first) and math.isclose(first, second, rel_tol=1e-9, abs_tol=1e-14)


def _differ(pairs: list[list[float]]) -> bool:
    """Return whether the second scores differ from the first, beside the spread of the first."""
    table = np.array(pairs)
    first, second = table[np.isfinite(table).all(axis=1)].T
    if len(first) < _N_DRAWS // 2 or all(map(_same, first, second)):
        return False
    return bool(np.sqrt(np.mean((second - first) ** 2)) > _TOLERATED * first.std(ddof=1))
