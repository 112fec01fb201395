"""The record of a doubt about an interval, and the warning that announces it."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field


class CVRiskWarning(UserWarning):
    """An interval may not hold. The message names the cause and the remedy."""


@dataclass(frozen=True, kw_only=True)
class Diagnostic:
    """One reason to doubt an interval.

    Attributes
    ----------
    code : str
        A stable name for the kind of doubt, such as ``"few_groups"``.
    cause : str
        What was seen.
    remedy : str
        What to do about it.
    numbers : dict of str to float
        The figures that raised the doubt.
    metrics : tuple of str
        The names of the loss or the metrics that it is about; empty if it is about all.
    """

    code: str
    cause: str
    remedy: str
    numbers: dict[str, float] = field(default_factory=dict)
    metrics: tuple[str, ...] = ()

    @property
    def message(self) -> str:
        """The cause, then the remedy."""
        return f"{self.cause} {self.remedy}"


def announce(diagnostics: Iterable[Diagnostic]) -> None:
    """Warn once for each diagnostic, at the line that called the public function."""
    for diagnostic in diagnostics:
        warnings.warn(f"[{diagnostic.code}] {diagnostic.message}", CVRiskWarning, stacklevel=3)
