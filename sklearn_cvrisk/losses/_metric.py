"""A loss as the user asked for it, and how two results are known to have measured the same."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from .._data.predictions import HeldOut
from .._data.splits import whole_layout
from .._data.targets import Targets
from .._records.estimate import Estimate, Measure, in_own_units
from .._support.quiet import quietly
from .._support.strategies import fingerprint, is_built_in, settings_text, stored_text
from .._support.types import Array, Bounds, Floats, Ints, Response
from ._base import Loss, Traits, is_for_classes, row_values
from ._labels import CostMatrix, sorted_costs

# Heuristics: a user's loss is tried on this many rows, and on these more for each class.
_PROBE_ROWS = 400
_PROBE_ROWS_A_CLASS = 10
# Made-up probabilities spread this share over all classes, so that their logarithms are finite.
_DOUBT = 0.02
# A loss of perfect predictions may miss 0 by this much.
_ROUNDING = 1e-12


Figure = TypeVar("Figure", float, Floats)


@dataclass(frozen=True, kw_only=True)
class Identity:
    """A loss's settings, and for a user's code, what it gave on made-up predictions.

    `settings` go from the most telling on, and a stored result may know only the first.
    Each is a text, or its fingerprint.
    """

    settings: tuple[str, ...]
    probe: tuple[float, ...] | None = None

    def matches(self, other: "Identity", *, same_rows: bool = True) -> bool:
        """Return whether two losses agree in all that is known. A probe depends on the rows."""
        pairs = zip(self.settings, other.settings, strict=False)
        if any(fingerprint(mine) != fingerprint(theirs) for mine, theirs in pairs):
            return False
        if not same_rows or self.probe is None or other.probe is None:
            return True
        return np.allclose(self.probe, other.probe, rtol=1e-6, atol=0, equal_nan=True)


def identify(loss: Loss, targets: Targets) -> Identity:
    """Return the identity of a loss on these true values."""
    positive = targets.positive if loss.traits.needs == "binary" else None
    settings = stored_text(loss) if loss.get_params() else loss.name
    if type(loss) is CostMatrix:  # the same costs may be given in any form, and in any order
        settings = settings_text(["cost", sorted_costs(loss, targets.classes)])
    return Identity(
        settings=(f"{loss.name} {positive}", settings),
        probe=_probe(loss, targets) if is_users_code(loss) else None,
    )


def is_users_code(loss: Loss) -> bool:
    """Return whether evaluating a loss runs code that is not the library's."""
    return loss.traits.needs is None or loss.traits.is_resampled or not is_built_in(loss)


def _probe(loss: Loss, targets: Targets) -> tuple[float, ...] | None:
    """Return two sums of a loss on made-up predictions; None if it can't take them.

    A name says little of a function, which may be a lambda or read a variable outside it.
    """
    rng = np.random.default_rng(0)
    rows = probe_rows(targets)
    held_out = HeldOut(
        made_up(loss.response, targets, rows, rng),
        replace(targets, weights=None),
        whole_layout(rows),
    )
    try:
        with quietly():
            values = row_values(loss, held_out)
    except Exception:
        return None
    values = np.where(np.isfinite(values), values, 0)
    return float(values.sum()), float(np.sqrt(np.abs(values)) @ rng.random(len(values)))


def _reads_other_rows(loss: Loss, targets: Targets) -> bool:
    """Return whether a user's subclass gives a row another value when other rows are left out."""
    if is_built_in(loss):
        return False
    rows, unweighted = probe_rows(targets), replace(targets, weights=None)
    try:
        y_pred = made_up(loss.response, targets, rows, np.random.default_rng(0))
        with quietly():
            whole, half = (
                row_values(loss, HeldOut(y_pred[::step], unweighted, whole_layout(rows[::step])))
                for step in (1, 2)
            )
    except Exception:  # a user's code may fail in any way on predictions unlike its model's
        return False
    return not np.allclose(whole[::2], half, rtol=1e-9, atol=0, equal_nan=True)


def probe_rows(targets: Targets) -> Ints:
    """Return rows from all over the table, with some of every class."""
    rows = np.linspace(0, len(targets) - 1, _PROBE_ROWS).astype(np.intp)
    if targets.codes is None:
        return rows
    firsts = np.unique(targets.codes, return_index=True)[1]
    return np.concatenate([rows, np.repeat(firsts, _PROBE_ROWS_A_CLASS)])


def made_up(response: Response, targets: Targets, rows: Ints, rng: np.random.Generator) -> Array:
    """Return responses that are wrong in many ways."""
    y, classes = targets.y[rows], targets.classes
    if classes is not None and response == "predict":
        return classes[rng.integers(len(classes), size=len(rows))]
    if classes is not None:
        chances = rng.dirichlet(np.ones(len(classes)), len(rows))
        return chances[:, 1] if len(classes) == 2 and response != "predict_proba" else chances
    if response != "predict" or y.dtype.kind == "V":
        return rng.random(y.shape)
    others = rng.permutation(y)
    if targets.is_classification or y.dtype.kind not in "iuf":
        return others
    # Misses of every size, down to a ten-thousandth of the usual one.
    return np.asarray(y + (others.astype(float) - y) * 10 ** rng.uniform(-4, 0, y.shape))


@dataclass(frozen=True, kw_only=True, eq=False)
class Metric:
    """All that the library knows of a metric. No code looks at its name.

    It is always computed as a loss, of which `measure`, `traits` and `bounds` speak. It
    is reported as `score_offset` less that loss, or if that is None, as the loss. `loss` does
    the computing; a result keeps it only beside stored predictions.
    """

    name: str
    score_offset: float | None
    measure: Measure
    traits: Traits
    bounds: Bounds
    response: Response
    # Further responses, for a scorer that asks for several.
    also_needs: tuple[Response, ...] = ()
    identity: Identity
    loss: Loss | None = None
    # Whether it came from a scorer by which scikit-learn would prefer the worse model.
    is_upside_down: bool = False
    # For a loss of labels whose range is unknown: how much worse always wrong is than always right.
    span: float | None = None
    # For a loss whose range is unknown: whether a trial found it positive for misses of each kind.
    is_size_of_error: bool = False

    @property
    def responses(self) -> tuple[Response, ...]:
        """Every response that it needs."""
        return self.response, *self.also_needs

    @property
    def needs_labels(self) -> bool:
        """Whether it holds predicted labels against those of y."""
        return self.response == "predict" and self.traits.needs in ("labels", "classes", "binary")

    @property
    def may_reach_bounds(self) -> bool:
        """Whether a shift can take it to an end of its range, by giving every row one answer."""
        return self.traits.may_shift and self.response == "predict"

    @property
    def reported_measure(self) -> Measure:
        """How to speak of a figure in the metric's own units."""
        return (
            self.measure
            if self.score_offset is None
            else self.measure.subtracted_from(self.score_offset)
        )

    def reported(self, risk: Figure) -> Figure:
        """Return a value of the loss in the metric's own units."""
        return risk if self.score_offset is None else self.score_offset - risk

    def reported_estimate(self, loss: Estimate, *, is_difference: bool = False) -> Estimate:
        """Return an estimate of the loss under the metric's own name and sign."""
        measure = self.reported_measure
        return replace(
            in_own_units(loss, self.score_offset, is_difference=is_difference),
            name=self.name,
            measure=replace(measure, offset=0.0) if is_difference else measure,
        )


class Asked(NamedTuple):
    """A metric before y is known. With no name, it takes that of its loss or its measure.

    `shown_as` says how it is reported: as the "loss"; as the "score" itself, if it is one; or
    with a "scorer"'s sign, by which higher is better. A "misdirected" scorer says that higher
    is better though it is not, so its own value is the loss.
    """

    name: str | None
    loss: Loss
    shown_as: Literal["loss", "score", "scorer", "misdirected"] = "loss"

    @property
    def is_upside_down(self) -> bool:
        """Whether it came from a scorer by which scikit-learn would prefer the worse model."""
        return self.shown_as == "misdirected"

    @property
    def is_for_classes(self) -> bool:
        """Whether it makes sense only for classification."""
        return is_for_classes(self.loss)

    def on(self, targets: Targets) -> Metric:
        """Return the metric, having checked it against the true values."""
        loss, targets = self.loss, targets_for(self.loss, targets)
        loss.check_targets(targets)
        measure, name = loss.wording_for(targets), loss.name
        if self.name is not None and loss.wording is None and measure.words == name:
            measure = replace(measure, words=self.name)  # a user's own goes by its key in a dict
        score_offset = 0.0 if self.shown_as == "scorer" else None
        if self.shown_as in ("score", "scorer") and measure.sign < 0:
            score_offset, name = measure.offset, measure.key
        traits = replace(
            loss.traits,
            is_error_rate=loss.traits.is_error_rate and targets.y.ndim == 1,
            is_row_mean=loss.traits.is_row_mean and not _reads_other_rows(loss, targets),
        )
        return Metric(
            name=name if self.name is None else self.name,
            score_offset=score_offset,
            measure=measure,
            traits=traits,
            bounds=loss.bounds_for(targets),
            response=loss._response_for(targets),
            identity=identify(loss, targets),
            loss=loss,
            is_upside_down=self.is_upside_down,
            span=_span(loss, targets),
            is_size_of_error=_is_size_of_error(loss, targets),
        )


def _span(loss: Loss, targets: Targets) -> float | None:
    """Return `Metric.span`. Labels can agree on every tested row, and yet differ on new ones."""
    if targets.y.ndim > 1 or loss.response != "predict":
        return None
    if loss.traits.needs == "numbers" or all(map(math.isfinite, loss.bounds_for(targets))):
        return None
    rows, unweighted = probe_rows(targets), replace(targets, weights=None)
    if targets.classes is not None and targets.codes is not None:
        classes, right = targets.classes, targets.codes[rows].astype(np.intp)
    else:  # without a model, nothing says whether numbers are labels
        classes, right = np.unique(targets.y[rows], return_inverse=True)
    try:
        with quietly():
            best, worst = (
                row_values(loss, HeldOut(classes[each], unweighted, whole_layout(rows))).mean()
                for each in (right, (right + 1) % len(classes))
            )
    except Exception:  # a user's code may fail in any way on predictions unlike its model's
        return None
    span = abs(float(worst) - float(best))
    return span if math.isfinite(span) else None


def _is_size_of_error(loss: Loss, targets: Targets) -> bool:
    """Return whether a user's loss is 0 or more when all is right, and no less for any miss.

    A signed error, such as a bias, is lower for the misses on one side.
    """
    if math.isfinite(loss.bounds_for(targets)[0]) or not is_users_code(loss):
        return False
    if targets.classes is None and targets.y.dtype.kind not in "biuf":
        return False
    rows, unweighted = probe_rows(targets), replace(targets, weights=None)

    def risk(y_pred: Array) -> float:
        try:
            with quietly():
                values = row_values(loss, HeldOut(y_pred, unweighted, whole_layout(rows)))
                return float(values.mean())
        except Exception:  # a user's code may fail in any way on predictions unlike its model's
            return math.nan

    perfect, *of_misses = map(risk, _right_then_wrong(loss.response, targets, rows))
    # A deviance may have no value where a prediction is exactly 0.
    least = perfect if math.isfinite(perfect) else 0.0
    known = [each for each in of_misses if math.isfinite(each)]
    return least >= -_ROUNDING and bool(known) and least <= min(known) and least < max(known)


def _right_then_wrong(response: Response, targets: Targets, rows: Ints) -> list[Array]:
    """Return the right responses for some rows, and then some that are each wrong on one side."""
    if targets.classes is None or targets.codes is None:
        y = targets.y[rows].astype(float)
        if targets.is_classification:  # several labels a row
            return [y, np.zeros_like(y), np.ones_like(y)]
        # The ratios serve a loss that takes only positive predictions.
        return [y, y + y.std(), y - y.std(), y * 2, y / 2]
    classes, right = targets.classes, targets.codes[rows]
    answers = [right, np.zeros_like(right), np.full_like(right, len(classes) - 1)]
    if response == "predict":
        return [classes[codes] for codes in answers]
    chances = [(codes[:, None] == np.arange(len(classes))).astype(float) for codes in answers]
    chances = [(1 - _DOUBT) * each + _DOUBT / len(classes) for each in chances]
    if len(classes) == 2 and response != "predict_proba":
        return [each[:, 1] for each in chances]
    return chances


def targets_for(loss: Loss, targets: Targets) -> Targets:
    """Return the true values as a loss would see them if no other metric had been asked for."""
    return (
        targets.without_classes() if targets.is_inferred and not is_for_classes(loss) else targets
    )
