"""The facts behind a result that its figures don't show."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Context:
    """What was evaluated, and how. It holds no rows. What is unknown is None.

    Attributes
    ----------
    model : str or None
        The model's class, or the classes of a Pipeline's steps.
    target : str or None
        The name of y.
    is_classification : bool
        Whether y holds classes.
    n_events : int or None
        With two classes, the tested rows of the positive one.
    event : str or None
        That class's label, as text.
    errors_by_class : dict of str to (int, float), or None
        If the risk is an error rate of at most 100 classes: by label, the tested rows of
        each class and their error rate.
    is_weighted : bool
        Whether the rows have unequal weights.
    n_folds : int or None
        The number of main splits.
    is_backtest : bool
        Whether every split trains only on rows that come before its test rows.
    in_time_order : bool
        Whether the interval allows for rows in time order.
    within_groups : bool
        Whether a measure compared rows only within a group, each fold being one group.
    can_halve : bool
        Whether ``widening="auto"`` could have fitted the model on halves of the rows.
    versions : dict of str to str
        The releases of this library and of scikit-learn.
    """

    model: str | None = None
    target: str | None = None
    is_classification: bool = False
    n_events: int | None = None
    event: str | None = None
    errors_by_class: dict[str, tuple[int, float]] | None = None
    is_weighted: bool = False
    n_folds: int | None = None
    is_backtest: bool = False
    in_time_order: bool = False
    within_groups: bool = False
    can_halve: bool = False
    versions: dict[str, str] = field(default_factory=dict)
