"""Make each draw once, keep it as plain arrays, and score it as often as the formulas change."""

import re
import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import sklearn
from joblib import Parallel, delayed

# The number of draws is one of these two, and is fixed before any coverage is seen.
DRAWS, DRAWS_IF_COSTLY = 400, 150
# The draws in one file. An interrupted run loses at most so many.
CHUNK = 25


@dataclass(frozen=True)
class Job:
    """One scenario of a part of the benchmark.

    `draw(rng)` makes one sample and its fits, and returns a dict of arrays, which is stored.
    `score(arrays)` returns rows for a table, as a list of dicts; it fits nothing.

    Without `score`, `draw` itself returns such rows. Those are the library's answers at that
    time, so delete the part's folder after changing the library.
    """

    part: str
    name: str
    draw: Callable
    n_draws: int = DRAWS
    score: Callable | None = None

    def path(self, cache, chunk):
        return cache / self.part / f"{re.sub(r'[^A-Za-z0-9.]+', '_', self.name)}-{chunk}.npz"

    def missing_chunks(self, cache):
        chunks = range(self.n_draws // CHUNK)
        return [chunk for chunk in chunks if not self.path(cache, chunk).exists()]

    def make(self, number):
        """Return one draw's arrays. Its seed depends on the job's name and on nothing else."""
        rng = np.random.default_rng([zlib.crc32(self.name.encode()), number])
        with (
            warnings.catch_warnings(action="ignore"),
            sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        ):
            found = self.draw(rng)
        if self.score is not None:
            return found
        return {column: [row[column] for row in found] for column in found[0]}

    def run_chunk(self, cache, chunk):
        numbers = range(chunk * CHUNK, (chunk + 1) * CHUNK)
        save(self.path(cache, chunk), [self.make(number) for number in numbers])

    def stored_draws(self, cache):
        for chunk in range(self.n_draws // CHUNK):
            yield from load(self.path(cache, chunk))

    def scored(self, cache):
        """Return the rows of all draws, with the scenario's name and each draw's number."""
        rows = []
        with warnings.catch_warnings(action="ignore"):
            for number, arrays in enumerate(self.stored_draws(cache)):
                own = (self.score or _as_rows)(arrays)
                rows += [{"scenario": self.name, "draw": number} | row for row in own]
        return pd.DataFrame(rows)


def _as_rows(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def save(path, draws):
    """Write each array's draws end to end, beside their lengths. A number has a length of 1."""
    arrays = {}
    for name in draws[0]:
        pieces = [np.atleast_1d(draw[name]) for draw in draws]
        arrays[name] = np.concatenate(pieces)
        arrays[f"lengths of {name}"] = [len(piece) for piece in pieces]
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial.npz")
    np.savez(partial, **arrays)
    partial.rename(path)


def load(path):
    """Return the draws that `save` wrote."""
    with np.load(path) as arrays:
        pieces = {
            name: np.split(arrays[name], np.cumsum(arrays[f"lengths of {name}"])[:-1])
            for name in arrays
            if not name.startswith("lengths of ")
        }
    return _as_rows(pieces)


def run(jobs, cache, n_jobs):
    """Make the draws that the cache lacks."""
    Parallel(n_jobs=n_jobs, batch_size=1)(
        delayed(job.run_chunk)(cache, chunk) for job in jobs for chunk in job.missing_chunks(cache)
    )
