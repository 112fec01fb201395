"""Results as strict JSON data."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from .._core.diagnostic import Diagnostic

FORMAT_VERSION = 1


def as_dict(result: Any) -> dict[str, Any]:
    """Return a result's public fields, under its kind and the format's version."""
    return {"format_version": FORMAT_VERSION, "kind": type(result).__name__, **_fields(result)}


def public_fields(record: Any) -> dict[str, Any]:
    """Return a dataclass's fields, less the private ones."""
    names = [field.name for field in fields(record) if not field.name.startswith("_")]
    if isinstance(record, Diagnostic):
        names.append("message")
    return {name: getattr(record, name) for name in names}


def _fields(record: Any) -> dict[str, Any]:
    return {name: _plain(value) for name, value in public_fields(record).items()}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if is_dataclass(value) and type(value).__module__.startswith("sklearn_cvrisk"):
        return _fields(value)
    return repr(value)
