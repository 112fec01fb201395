"""What a SearchReport says."""

from .ranking_report import describe_search as describe

__all__ = ["describe"]
