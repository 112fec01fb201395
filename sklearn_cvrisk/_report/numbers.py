"""A value with its interval, for a repr."""

from .._core.rounding import compact

__all__ = ["compact"]
