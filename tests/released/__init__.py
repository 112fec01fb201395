"""What each release made, to be opened and made again by all later code.

To store a release, run `python -m tests.released` with its code. That writes a folder named after
its version. A stored file is never changed, and nor is a recipe once a release has stored it.
"""
