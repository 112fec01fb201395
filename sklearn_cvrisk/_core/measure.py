"""What a figure measures, for words, pages and plots."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Measure:
    """How to speak of a figure.

    People speak of a measure itself, such as ROC AUC or the log loss, while a figure
    may be one minus it or its negative. The measure is ``offset + sign * figure``.

    Attributes
    ----------
    key : str
        The measure's name in code, such as ``"roc_auc"``.
    words : str
        Its name in a sentence.
    meaning : str
        One line on what it says; empty if unknown.
    higher_is_better : bool or None
        Of the measure itself; None if neither direction is better.
    is_percentage : bool
        Whether it is quoted as a percentage.
    correct : str
        If it counts right or wrong answers, the words after the share that is right.
    offset, sign : float
        The map from the figure to the measure.
    """

    key: str
    words: str
    meaning: str = ""
    higher_is_better: bool | None = False
    is_percentage: bool = False
    correct: str = ""
    offset: float = 0.0
    sign: float = 1.0

    def subtracted_from(self, top: float) -> "Measure":
        """Return the same measure, for a figure that is `top` less the present one.

        Parameters
        ----------
        top : float
            1 for a complement, and 0 for a negative.

        Returns
        -------
        Measure
            With the new map.
        """
        return replace(self, offset=self.offset + self.sign * top, sign=-self.sign)


def complement(
    key: str, words: str, meaning: str, *, is_percentage: bool = False, correct: str = ""
) -> Measure:
    """Return the measure of a score whose loss is one minus it."""
    return Measure(key, words, meaning, True, is_percentage, correct).subtracted_from(1)
