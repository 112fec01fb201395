"""The library against plain loops and against itself. benchmarks/differential.py runs more."""
