"""The methods that every result has."""

from abc import ABC, abstractmethod
from copy import deepcopy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from .document import Document
from .html import as_fragment, as_page
from .serialise import as_dict
from .text import as_text


class Reportable(ABC):
    """A result that can be read, shown and stored."""

    @abstractmethod
    def _document(self) -> Document: ...

    def summary(self) -> str:
        """Return the result in plain words, with its assumptions and any warning."""
        return as_text(self._document())

    def to_html(self, path: str | PathLike[str] | None = None, *, title: str | None = None) -> str:
        """Return one self-contained page for a client. It holds no rows of the data.

        Its plot needs matplotlib.

        Parameters
        ----------
        path : str or path, optional
            A file to write the page to.
        title : str, optional
            The heading, in place of the default.
        """
        page = as_page(self._document(), title)
        if path is not None:
            Path(path).write_text(page, encoding="utf-8")
        return page

    def to_dict(self) -> dict[str, Any]:
        """Return the public attributes as strict JSON data, with a `format_version`.

        It holds no rows of the data. NaN and infinity become None.
        """
        return as_dict(self)

    def __copy__(self) -> Self:
        # A copy need not go through storage, which leaves out what can't be pickled.
        return replace(self)  # type: ignore[type-var]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return replace(self, **deepcopy(vars(self), memo))  # type: ignore[type-var]

    def _repr_html_(self) -> str:
        return as_fragment(self._document())
