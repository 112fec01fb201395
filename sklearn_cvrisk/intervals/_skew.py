"""The interval that allows for skewed losses."""

from .._core.formulas import hall_ends, t_quantile
from .._core.sample import LossSample
from ._base import IntervalMethod


class Skew(IntervalMethod):
    """Hall's (1992) transformation of the t interval: the arm towards the long tail is longer.

    It can't allow for a tail that the sample does not show.

    Notes
    -----
    A cubic transformation removes the skewness of the t statistic [1]_. For a very skewed
    mean, its inverse is continued along a tangent.

    References
    ----------
    .. [1] Hall, "On the removal of skewness by transformation", Journal of the Royal
       Statistical Society B 54 (1992).
    """

    name = "skew"

    def ends(self, sample: LossSample, confidence_level: float) -> tuple[float, float]:
        quantile = t_quantile(confidence_level, sample.degrees_of_freedom)
        return hall_ends(sample.mean, sample.standard_error, sample.skewness, quantile)
