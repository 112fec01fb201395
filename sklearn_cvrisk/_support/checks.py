"""Checks of parameters, with messages that say what was given and what is needed."""

import difflib
import importlib
import math
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from types import ModuleType
from typing import TypeVar

import numpy as np
from sklearn.base import clone

from .types import Ints

# Far past real use, so that a mistake is refused at once; docs/limits.md lists it.
MAX_FITS = 100_000

T = TypeVar("T")


def check_number(
    value: object, name: str, low: float, high: float = math.inf, *, strict: bool = False
) -> float:
    """Return a finite number between low and high, the ends excluded if strict."""
    if high < math.inf:
        needed = f"a number between {low:g} and {high:g}"
    else:
        needed = f"a finite number {'above' if strict else 'of at least'} {low:g}"
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be {needed}; got {value!r}.")
    number = float(value)
    is_within = low < number < high if strict else low <= number <= high
    if not (math.isfinite(number) and is_within):
        raise ValueError(f"{name} must be {needed}; got {value!r}.")
    return number


def check_count(value: object, name: str, low: int, high: float = math.inf) -> int:
    """Return an integer from low to high."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer; got {value!r}.")
    count = int(value)
    if not low <= count <= high:
        needed = f"at least {low}" if count < low else f"at most {high:,}"
        raise ValueError(f"{name} must be {needed}; got {count:,}.")
    return count


def check_flag(value: object, name: str) -> bool:
    """Return True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_level(value: object) -> float:
    """Return a confidence level."""
    return check_number(value, "confidence_level", 0, 1, strict=True)


def check_budget(n_fits: int, limit: int = MAX_FITS) -> None:
    """Refuse a request that would run for ever."""
    if n_fits > limit:
        raise ValueError(
            f"This request plans {n_fits:,} fits or more, and the limit is {limit:,}. "
            "Use fewer folds, repeats or draws: more of them barely change the interval."
        )


def unknown_name(parameter: str, name: str, names: Iterable[str]) -> ValueError:
    """Build the error for a name that is in no table."""
    known = sorted(names)
    close = difflib.get_close_matches(name, known, n=1)
    hint = f' Did you mean "{close[0]}"?' if close else ""
    return ValueError(f'{parameter}="{name}" is unknown.{hint} The names are: {", ".join(known)}.')


def unknown_measure(parameter: str, name: str) -> ValueError:
    """Build the error for an unknown measure. One with a like name measures something else."""
    own = "a function of y_true and y_pred that returns each row's loss"
    if parameter != "loss":
        own = "sklearn.metrics.make_scorer(function)"
    return ValueError(
        f'{parameter}="{name}" is unknown. The manual lists the names, under losses and metrics. '
        f"For a measure of your own, pass {own}."
    )


def resolve(spec: object, parameter: str, base: type, table: Mapping[str, Callable[[], T]]) -> T:
    """Return a fresh strategy, given its name or an instance."""
    if isinstance(spec, str):
        if spec not in table:
            raise unknown_name(parameter, spec, table)
        return table[spec]()
    if isinstance(spec, base):
        strategy: T = clone(spec)
        return strategy
    raise TypeError(f"{parameter} must be a name or an instance of {base.__name__}; got {spec!r}.")


def name_rows(rows: Ints) -> str:
    """Name a few rows, by position, for a message."""
    shown = ", ".join(str(row) for row in rows[:5])
    more = f" and {len(rows) - 5:,} more" if len(rows) > 5 else ""
    return f"{'row' if len(rows) == 1 else 'rows'} {shown}{more} (counted from 0)"


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f"{purpose} needs {package}. Run `pip install {package}`, or install this "
            f"library with its extra: sklearn-cvrisk[{extra}]."
        ) from error
