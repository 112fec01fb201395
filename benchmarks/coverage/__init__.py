"""How often the intervals hold. Run `python -m benchmarks.coverage --help`."""
