"""Searches that report honestly on their winner."""
