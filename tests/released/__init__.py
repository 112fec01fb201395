"""What each release made, to be opened by all later code.

To store a release, run `python -m tests.released` with its code. That writes a folder named after
its version. A stored file is never changed, and a recipe only to keep its meaning.
"""
