"""Results as strict JSON data, and as one level of numbers for experiment trackers."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._records.context import Context, Diagnostic
from .._records.estimate import Measure

FORMAT_VERSION = 1
# MLflow takes keys of up to 250 letters, digits, and the characters _ - . / and space.
_LONGEST_PART = 80
_SIGNS = {"<=": "_le_", ">=": "_ge_", "<": "_lt_", ">": "_gt_", "+": "_plus_"}
_LABELS = ("pos_label", "constant")  # they may be numbers, but measure nothing


def as_dict(result: Any) -> dict[str, Any]:
    """Return a result's public fields, under its kind and the format's version."""
    return {"format_version": FORMAT_VERSION, "kind": type(result).__name__, **_fields(result)}


def public_fields(record: Any) -> dict[str, Any]:
    """Return a dataclass's fields, less the private and the internal ones."""
    names = [
        field.name
        for field in fields(record)
        if not (field.name.startswith("_") or field.metadata.get("is_internal"))
    ]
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


def as_flat(result: Any, figures: Mapping[Any, Any]) -> dict[str, float]:
    """Return each number under its path in the nested form, joined by full stops."""
    found = list(_numbers({**_children(result), **figures}))
    keys = _distinct([".".join(path) for path, _ in found])
    return {key: number for key, (_, number) in zip(keys, found, strict=True)}


def _children(record: Any) -> dict[Any, Any]:
    if not is_dataclass(record):
        return dict(record) if isinstance(record, Mapping) else {}
    fields = {name: value for name, value in public_fields(record).items() if name not in _LABELS}
    if "diagnostics" in fields:
        fields["n_diagnostics"] = len(fields["diagnostics"])
    return fields


def _numbers(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], float]]:
    if isinstance(value, Integral | np.bool_):
        yield path, int(value)
    elif isinstance(value, Real):
        if math.isfinite(value):
            yield path, float(value)
    elif not isinstance(value, Context | Measure):
        children = _children(value)
        for part, child in zip(_parts(list(children)), children.values(), strict=True):
            yield from _numbers(child, (*path, part))


def _parts(names: Sequence[Any]) -> list[str]:
    """Return the names of siblings as parts of keys. Those that need no change keep theirs."""
    clean = [_clean(name) for name in names]
    order = sorted(range(len(names)), key=lambda i: clean[i] != str(names[i]))
    parts = dict(zip(order, _distinct([clean[i] for i in order]), strict=True))
    return [parts[i] for i in range(len(names))]


def _clean(name: Any) -> str:
    text = "_".join(map(str, name)) if isinstance(name, tuple) else str(name)
    text = re.sub(r"\s*(<=|>=|<|>|\+)\s*", lambda sign: _SIGNS[sign[1]], text)
    text = re.sub(r"[^\w.-]+|\.{2,}", "_", text)[:_LONGEST_PART].strip(".")
    return (text if text == name else text.strip("_.")) or "_"


def _distinct(names: Sequence[str]) -> list[str]:
    """Number each name that was seen before, in any case: some trackers store keys as files."""
    taken, found = {name.casefold() for name in names}, []
    seen: set[str] = set()
    for name in names:
        new, number = name, 1
        while new.casefold() in (seen if new == name else taken):
            number += 1
            new = f"{name}_{number}"
        taken.add(new.casefold())
        seen.add(new.casefold())
        found.append(new)
    return found
