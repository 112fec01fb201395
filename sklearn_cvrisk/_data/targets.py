"""What is known of the rows before any model is fitted."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._support.checks import name_rows
from .._support.strategies import digest
from .._support.types import Array, Floats, Ints, Rows
from .columns import (
    as_array,
    as_codes,
    as_complete,
    as_label,
    as_weights,
    find_labels,
    index_digests,
    is_frame,
    read_only,
)
from .splits import as_small_ints, distinct_stamps, read_time


@dataclass(frozen=True, kw_only=True, eq=False)
class Targets:
    """The true values, with their classes, weights and groups.

    `classes` (sorted), `codes` (each row's position in them) and `positive` (that of
    the positive class) are set for classification with one output. `is_inferred` says
    that y is taken for classes only because a metric, other than the loss, needs them.
    `y` is a read-only copy, since a model may change the user's own in place.
    """

    y: Array
    is_classification: bool
    classes: Array | None = None
    codes: Ints | None = None
    positive: int | None = None
    weights: Floats | None = None
    groups: Ints | None = None
    is_inferred: bool = False
    name: str | None = None
    # For a user's scorer: y itself if it came from pandas or polars, and the largest weight given.
    frame: Any = None
    weight_scale: float | None = None
    # Whether the model predicts clusters, which each fit numbers in its own way.
    is_clustered: bool = False
    # Whether the user named the positive class. If not, a lone column of scores is the last's.
    is_positive_named: bool = True
    # For a semi-supervised model, the rows that have a label. The others show the first class.
    labelled: Array | None = None
    # Each row's place in time, numbered from 0; rows of one moment share a number.
    time: Ints | None = None
    # The user's own stamp of each of those numbers, if time was given.
    stamps: Array | None = None
    # Stand in for the labels of y's index, which a result must not hold.
    index_digests: tuple[str, str] | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def pos_label(self) -> object:
        """The positive class, if there are classes."""
        return None if self.classes is None else as_label(self.classes[self.positive])

    @property
    def is_binary(self) -> bool:
        """Whether there is one output, with two classes."""
        return self.classes is not None and len(self.classes) == 2

    def without_classes(self) -> "Targets":
        """Return the same values, taken as plain numbers."""
        return replace(self, is_classification=False, classes=None, codes=None, positive=None)

    def coded(self) -> "Targets":
        """Return the same rows, with each class named by its position."""
        assert self.classes is not None and self.codes is not None
        return replace(self, y=self.codes, classes=np.arange(len(self.classes)))

    def without_absent_classes(self) -> "Targets":
        """Return the same rows, with only the classes that they hold."""
        if self.classes is None or self.codes is None:
            return self
        present = np.bincount(self.codes, minlength=len(self.classes)) > 0
        if present.all():
            return self
        codes = as_small_ints((np.cumsum(present) - 1)[self.codes])
        return replace(self, classes=self.classes[present], codes=codes, positive=None)

    def without_unlabelled(self) -> "Targets":
        """Return the same rows, with no weight on those that have no label."""
        if self.labelled is None:
            return self
        return replace(
            self, weights=self.labelled * (1.0 if self.weights is None else self.weights)
        )

    def class_counts(self) -> Ints | None:
        """Return the number of rows of positive weight in each class."""
        if self.codes is None or self.classes is None:
            return None
        weights = self.without_unlabelled().weights
        codes = self.codes if weights is None else self.codes[weights > 0]
        return np.bincount(codes, minlength=len(self.classes))

    def fingerprint(self) -> str:
        """Return a digest of the true values that ignores how they are stored."""
        if self.y.dtype.kind in "biuf":
            return digest(self.y.astype(float, copy=False))
        if self.classes is None or self.codes is None:
            return digest(np.array(self.y.tolist(), dtype=str))
        return digest(np.array(self.classes.tolist(), dtype=str), self.codes)


def read_targets(
    y: Rows,
    *,
    is_classification: bool,
    pos_label: object = None,
    classes: Rows | None = None,
    sample_weight: Rows | None = None,
    groups: Rows | None = None,
    time: Rows | None = None,
    is_semi_supervised: bool = False,
) -> Targets:
    """Check the user's columns and gather them."""
    name, digests, labelled = getattr(y, "name", None), index_digests(y), None
    if is_semi_supervised:
        y, labelled = _with_labels(y)
    frame = _copy_of_frame(y)
    y = read_only(as_complete(y, "y").copy())
    n_rows = len(y)
    weights = None if sample_weight is None or not n_rows else as_weights(sample_weight, n_rows)
    counted = n_rows if weights is None else np.count_nonzero(weights)
    if counted < 2:
        raise ValueError(f"An interval needs two rows or more; got n_samples={counted}.")
    if is_classification and y.dtype.kind == "f" and (y != np.round(y)).any():
        raise ValueError(
            "Unknown label type: y is continuous, and classification needs classes. "
            "Use a regressor, and a loss such as squared_error."
        )
    labels = _read_classes(y, classes, pos_label) if is_classification and y.ndim == 1 else {}
    if pos_label is not None and not labels:
        raise ValueError(f"pos_label={pos_label!r} needs classification with one output.")
    places = None if time is None else read_only(read_time(time, n_rows))
    return Targets(
        y=y,
        frame=frame,
        index_digests=digests,
        labelled=labelled,
        is_positive_named=pos_label is not None,
        time=places,
        stamps=None if places is None else distinct_stamps(time, places),
        weight_scale=None if weights is None else float(as_array(sample_weight, "").max()),
        name=name if isinstance(name, str) and name else None,
        is_classification=is_classification,
        weights=None if weights is None or weights.min() == 1 else read_only(weights),
        groups=None if groups is None else read_only(as_codes(groups, "groups", n_rows)),
        **labels,
    )


def event_and_time(y: Array) -> tuple[Array, Array] | None:
    """Return the two fields of a survival target, and None for any other y."""
    fields = [y[name] for name in y.dtype.names or ()]
    events = [each for each in fields if each.dtype.kind == "b"]
    times = [each for each in fields if each.dtype.kind in "iuf"]
    return (events[0], times[0]) if len(fields) == 2 and events and times else None


def _with_labels(y: Rows) -> tuple[Rows, Array | None]:
    """Return y with a class in place of each -1, which marks a row with no label, and a mask."""
    labels = np.asarray(y, dtype=object).ravel()
    labelled = labels != -1
    if labelled.all() or not labelled.any():
        return y, None
    return np.where(labelled, labels, min(labels[labelled])), read_only(labelled)


def _copy_of_frame(y: Any) -> Any:
    """Return a copy of a series or a frame, with a lone column as a series; otherwise None."""
    if not is_frame(y):
        return None
    is_column = y.shape[1:] == (1,)
    if hasattr(y, "iloc"):
        return (y.iloc[:, 0] if is_column else y).copy()
    return (y.to_series() if is_column else y).clone()


def _read_classes(y: Array, given: Rows | None, pos_label: object) -> dict[str, Any]:
    classes = np.unique(y if given is None else as_complete(given, "classes"))
    codes = find_labels(y, classes)
    if (absent := np.flatnonzero(codes == len(classes))).size:
        raise ValueError(f"y has labels that are not in classes, in {name_rows(absent)}.")
    is_one_first = len(classes) == 2 and classes.dtype.kind in "iuf" and classes[0] == 1
    positive: int | None = 0 if is_one_first else len(classes) - 1
    if pos_label is not None:
        positive = find_class(pos_label, classes)
    if positive is None:
        names = (classes.astype(str) if classes.dtype.kind in "mM" else classes).tolist()
        raise ValueError(f"pos_label={pos_label!r} is not one of the classes, {names[:20]}.")
    return {
        "classes": read_only(classes),
        "codes": read_only(as_small_ints(codes)),
        "positive": positive,
    }


def find_class(label: object, classes: Array) -> int | None:
    """Return a label's position among the classes, if it is one."""
    if classes.dtype.kind in "mM":
        found = np.flatnonzero(classes == np.asarray(label).astype(classes.dtype))
        return int(found[0]) if found.size else None
    names = classes.tolist()
    return names.index(label) if label in names else None
