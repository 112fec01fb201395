"""Measure how often the intervals hold. An interrupted run goes on where it stopped."""

import argparse
import importlib
from pathlib import Path

import pandas as pd

from ..pages import DOCS
from . import jobs

# Each part is a module with JOBS, a list of `Job`, and TABLES, a list of functions. A function
# takes the rows of all the part's draws as one frame, and returns the frame that is written to
# docs/data/coverage under its name.
PARTS = [
    "labels",
    "risks",
    "race",
    "outside",
    "winners",
    "backtests",
    "out_of_bag",
    "importance",
    "learning_curves",
    "runs",
    "special_measures",
]

parser = argparse.ArgumentParser(prog="python -m benchmarks.coverage", description=__doc__)
parser.add_argument("parts", nargs="+", choices=PARTS)
parser.add_argument("--only", default="", help="only the scenarios whose names contain this")
parser.add_argument("--n-jobs", type=int, default=-1)
parser.add_argument(
    "--cache", type=Path, default=Path(__file__).parents[1] / ".cache", help="where draws are kept"
)
mode = parser.add_mutually_exclusive_group()
mode.add_argument("--fit-only", action="store_true", help="make the draws, and score nothing")
mode.add_argument("--write", action="store_true", help="write the tables to docs/data/coverage")
options = parser.parse_args()
if options.only and options.write:
    parser.error("a table is written whole, so --write can't go with --only")

for part in options.parts:
    module = importlib.import_module(f".{part}", __package__)
    chosen = [job for job in module.JOBS if options.only in job.name]
    if not chosen:
        parser.error(f"no scenario of {part} has {options.only!r} in its name")
    jobs.run(chosen, options.cache, options.n_jobs)
    if options.fit_only:
        continue
    rows = pd.concat([job.scored(options.cache) for job in chosen], ignore_index=True)
    for table in module.TABLES:
        frame = table(rows)
        print(f"\n{table.__name__}\n\n{frame.to_string(index=False)}")
        if options.write:
            frame.to_csv(DOCS / "data" / "coverage" / f"{table.__name__}.csv", index=False)
