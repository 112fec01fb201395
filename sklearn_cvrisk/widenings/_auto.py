"""The recommended widening."""

from ._halves import Halves


class AutoWidening(Halves):
    """The halves where they can be planned, fitted and scored, and otherwise a factor of 1.5.

    The caller catches the failure and keeps its reason, and `Settings.widening_for` then
    says which of the two runs.
    """

    name = "auto"
