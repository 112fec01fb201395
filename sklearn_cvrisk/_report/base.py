"""The methods that every result has."""

import shutil
from abc import ABC, abstractmethod
from copy import deepcopy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

from .._support.checks import import_extra
from .document import Document
from .rendering import as_fragment, as_page, as_text
from .serialise import as_dict, as_flat

if TYPE_CHECKING:
    import pandas


class Reportable(ABC):
    """A result that can be read, shown and stored."""

    @abstractmethod
    def _document(self) -> Document: ...

    def summary(self) -> str:
        """Return the result in plain words, with its assumptions and any warning.

        Returns
        -------
        str
            The answer, a table, the warnings and the method.
        """
        return as_text(self._document())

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

    def to_frame(self) -> "pandas.DataFrame":
        """Return the figures as a table, unrounded, with each measure once and as it was named.

        A risk that was made of a score, such as one minus ROC AUC, is shown as that score.
        It needs pandas.

        Returns
        -------
        pandas.DataFrame
            A row for each measure, model or candidate. The interval to report runs from
            `widened_low` to `widened_high`.
        """
        document = self._document()
        frame = import_extra("pandas", "frames", "to_frame").DataFrame(document.frame, copy=True)
        return frame.set_index(list(document.index)) if document.index else frame

    def to_dict(self, *, flat: bool = False) -> dict[str, Any]:
        """Return the public attributes as strict JSON data. It holds no rows of the data.

        Parameters
        ----------
        flat : bool, default=False
            Return only the finite numbers, on one level, as experiment trackers take them.
            A key is the path of attributes, such as ``"metrics.roc_auc.widened_interval.low"``.
            In your own names, what is not a letter, a digit, ``_``, ``-`` or ``.`` is
            replaced, and names that would then be the same are numbered.

        Returns
        -------
        dict
            Unless it is flat, it has a `format_version`, and None for NaN and infinity.
        """
        return as_flat(self, self._document().figures) if flat else as_dict(self)

    def __copy__(self) -> Self:
        # A copy need not go through storage, which leaves out what can't be pickled.
        return replace(self)  # type: ignore[type-var]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return replace(self, **deepcopy(vars(self), memo))  # type: ignore[type-var]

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
