"""Measure an interval's coverage on a large table."""
