"""Notes on errors of a fit whose own words don't show the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.utils.metadata_routing import get_routing_for_object

from .data import Data
from .models import parts_of
from .routing import is_routing

_TURN_ON = "Turn on metadata routing, with sklearn.set_config(enable_metadata_routing=True)"


@contextmanager
def pointing_to_routing(estimator: Any, data: Data) -> Iterator[None]:
    """Add a note to an error that weights or groups may have caused deep inside a model."""
    try:
        yield
    except Exception as error:
        parts = parts_of(estimator)
        for note in (_resampled_weights(parts, data), _inner_groups(parts, error)):
            if note is not None:
                error.add_note(note)
        raise


def _resampled_weights(parts: list[Any], data: Data) -> str | None:
    samplers = [
        type(part).__name__
        for part in parts
        if hasattr(part, "fit_resample") and not hasattr(part, "steps")
    ]
    if not samplers or not any(name.endswith("sample_weight") for name in data.fit_params):
        return None
    start = "With metadata routing on" if is_routing() else _TURN_ON
    return (
        f"{samplers[0]} changes the number of rows, so sample_weight no longer fits the steps "
        f"after it. {start}, and call set_fit_request(sample_weight=False) on those steps: the "
        "weights then apply to the risk alone."
    )


def _inner_groups(parts: list[Any], error: Exception) -> str | None:
    if is_routing() or "groups" not in str(error):
        return None
    for part in parts:
        if get_routing_for_object(getattr(part, "cv", None)).consumes("split", ["groups"]):
            return (
                f"The {type(part).__name__} inside the model splits by group, and got no groups. "
                f"{_TURN_ON}, and pass groups=: they then reach every splitter that needs them."
            )
    return None
