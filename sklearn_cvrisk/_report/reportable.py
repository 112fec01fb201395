"""The methods that every result has, and its JSON: strict, or flat for experiment trackers."""

import math
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from .._records.context import Context
from .._records.estimate import Measure
from .._support.checks import check_flag, import_extra
from .document import Document, as_fragment, as_methods, as_page, as_text

if TYPE_CHECKING:
    import pandas

FORMAT_VERSION = 2
# MLflow takes keys of up to 250 letters, digits, and the characters _ - . / and space.
_LONGEST_SEGMENT = 80
_SIGNS = {"<=": "_le_", ">=": "_ge_", "<": "_lt_", ">": "_gt_", "+": "_plus_"}
_LABELS = ("pos_label", "constant")  # they may be numbers, but measure nothing


class Reportable(ABC):
    """A result that can be read, shown and stored."""

    @abstractmethod
    def _document(self) -> Document: ...

    def summary(self, *, details: bool = False) -> str:
        """Return the result in plain words.

        Parameters
        ----------
        details : bool, default=False
            Add the plain intervals, the factors, the method and its assumptions.

        Returns
        -------
        str
            The answer, the baseline, one interval for each measure, and any warning.
        """
        return as_text(self._document(), details=check_flag(details, "details"))

    def methods(self) -> str:
        """Return the paragraph for a paper's methods and results.

        Parameters under names such as ``api_key`` are masked, and arrays are only described.

        Returns
        -------
        str
            The model with its non-default parameters, the splitter, any stratification, the seed,
            the intervals, the figures, and what to cite. It says only what the result recorded.
        """
        return as_methods(self._document())

    def to_html(
        self,
        path: str | PathLike[str] | None = None,
        *,
        title: str | None = None,
        target: str | None = None,
    ) -> str:
        """Return one self-contained page for a client. It holds no rows of the data.

        Its plots need matplotlib.

        Parameters
        ----------
        path : str or path, optional
            A file to write the page to. If that fails, an existing file is left as it was.
        title : str, optional
            The heading, in place of the default.
        target : str, optional
            What the model predicts, such as ``"readmission within 30 days"``. By default,
            the name of y, if it has one.

        Returns
        -------
        str
            The page.
        """
        document = self._document()
        if title is not None:
            document = replace(document, title=str(title))
        if target is not None:
            context = replace(document.subject.context, target=str(target))
            document = replace(document, subject=replace(document.subject, context=context))
        page = as_page(document)
        if path is not None:
            _write(Path(path), page)
        return page

    def to_frame(self, *, formatted: bool = False) -> "pandas.DataFrame":
        """Return the figures as a table, under the names and signs that the result prints.

        It needs pandas.

        Parameters
        ----------
        formatted : bool, default=False
            Return a paper's table instead: rounded text under headings in words, for pandas'
            `to_latex`, `to_markdown` or `to_excel`.

        Returns
        -------
        pandas.DataFrame
            A row for each measure, model or candidate. `value` is the estimate, `low` and `high`
            are the interval to report, and `plain_low` and `plain_high` are a test set's.
        """
        document, pd = self._document(), import_extra("pandas", "frames", "to_frame")
        if check_flag(formatted, "formatted"):
            table = document.formatted()
            return pd.DataFrame(table.rows, columns=table.header).set_index(table.header[0])
        frame = pd.DataFrame(document.frame, copy=True)
        return frame.set_index(list(document.index)) if document.index else frame

    def to_dict(self, *, flat: bool = False) -> dict[str, Any]:
        """Return the public attributes as strict JSON data. It holds no rows of the data.

        Parameters
        ----------
        flat : bool, default=False
            Return only the finite numbers, on one level, as experiment trackers take them.
            A key is the path of attributes, such as ``"metrics.roc_auc.interval.low"``.
            In your own names, what is not a letter, a digit, ``_``, ``-`` or ``.`` is
            replaced, and names that would then be the same are numbered.

        Returns
        -------
        dict
            Unless it is flat, it has a `format_version`, and None for NaN and infinity.
        """
        return as_flat(self, self._document().figures) if flat else as_dict(self)

    def _for_json(self) -> "Reportable":
        """Return the result without what JSON must not hold, wherever in it the result stands."""
        return self

    def _repr_html_(self) -> str:
        return as_fragment(self._document())


def _write(path: Path, text: str) -> None:
    """Write a whole file or none: a new one takes the place of the old only when it is complete."""
    data = text.encode("utf-8")
    if not path.is_file():  # nothing to lose, or a pipe or a device, which can't be replaced
        path.write_bytes(data)
        return
    path = path.resolve()  # a link goes on pointing to the page
    path.open("ab").close()  # a file that may not be written is not replaced either
    try:
        folder = TemporaryDirectory(dir=path.parent)
    except PermissionError:
        path.write_bytes(data)
        return
    with folder:
        draft = Path(folder.name, path.name)
        draft.write_bytes(data)
        shutil.copymode(path, draft)
        draft.replace(path)


def as_dict(result: Reportable) -> dict[str, Any]:
    """Return a result's public fields, under its kind and the format's version."""
    return {"format_version": FORMAT_VERSION, "kind": type(result).__name__, **_fields(result)}


def public_fields(record: object) -> dict[str, object]:
    """Return a dataclass's fields and derived attributes, less the private and internal ones."""
    if isinstance(record, Reportable):
        record = record._for_json()
    assert is_dataclass(record)
    names = [
        field.name
        for field in fields(record)
        if not (field.name.startswith("_") or field.metadata.get("is_internal"))
    ]
    names += getattr(record, "_derived", ())
    return {name: getattr(record, name) for name in names}


def _fields(record: object) -> dict[str, object]:
    return {name: _plain(value) for name, value in public_fields(record).items()}


def _plain(value: object) -> object:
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


def as_flat(result: Reportable, figures: Mapping[str, object]) -> dict[str, float]:
    """Return each number under its path in the nested form, joined by full stops."""
    found = list(_numbers({**_children(result), **figures}))
    keys = _distinct([".".join(path) for path, _ in found])
    return {key: number for key, (_, number) in zip(keys, found, strict=True)}


def _children(record: object) -> dict[str, object]:
    if not is_dataclass(record):
        return dict(record) if isinstance(record, Mapping) else {}
    fields = {name: value for name, value in public_fields(record).items() if name not in _LABELS}
    if hasattr(record, "diagnostics"):
        fields["n_diagnostics"] = len(record.diagnostics)
    return fields


def _numbers(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], float]]:
    if isinstance(value, Integral | np.bool_):
        yield path, int(value)
    elif isinstance(value, Real):
        if math.isfinite(value):
            yield path, float(value)
    elif not isinstance(value, Context | Measure):
        children = _children(value)
        for segment, child in zip(_segments(list(children)), children.values(), strict=True):
            yield from _numbers(child, (*path, segment))


def _segments(names: Sequence[object]) -> list[str]:
    """Return the names of siblings as segments of keys. Those that need no change keep theirs."""
    clean = [_clean(name) for name in names]
    # Unchanged names come first, so that they are never the ones to be numbered.
    order = sorted(range(len(names)), key=lambda i: clean[i] != str(names[i]))
    segments = dict(zip(order, _distinct([clean[i] for i in order]), strict=True))
    return [segments[i] for i in range(len(names))]


def _clean(name: object) -> str:
    text = "_".join(map(str, name)) if isinstance(name, tuple) else str(name)
    text = re.sub(r"\s*(<=|>=|<|>|\+)\s*", lambda sign: _SIGNS[sign[1]], text)
    text = re.sub(r"[^\w.-]+|\.{2,}", "_", text)[:_LONGEST_SEGMENT].strip(".")
    if text != name:
        text = text.strip("_.")
    return text or "_"


def _distinct(names: Sequence[str]) -> list[str]:
    """Number each name that was seen before, in any case: some trackers store keys as files."""
    taken, found = {name.casefold() for name in names}, []
    seen: set[str] = set()
    for name in names:
        new, number = name, 1
        # A name gives way only to an earlier one, and a numbered name to later ones too.
        while new.casefold() in (seen if new == name else taken):
            number += 1
            new = f"{name}_{number}"
        taken.add(new.casefold())
        seen.add(new.casefold())
        found.append(new)
    return found
