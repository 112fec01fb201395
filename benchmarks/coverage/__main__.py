"""Measure how often the intervals hold. An interrupted run goes on where it stopped."""

import argparse
from pathlib import Path

from ..pages import DOCS
from . import (
    backtests,
    choosing,
    defaults,
    dependence,
    gaps,
    halves,
    jobs,
    next_one,
    published,
    ranking,
    report,
    scorers,
    sites,
    studies,
    unshared,
    views,
)

# A module may bring JOBS, a list of Job, and TABLES, a dict from a function to the set of parts
# that it needs. The function takes {part: {job's name: draws}} and returns a frame or a Markdown
# table, which is written to docs/data/coverage under the function's name.
MODULES = [
    defaults,
    backtests,
    halves,
    studies,
    dependence,
    sites,
    choosing,
    unshared,
    ranking,
    scorers,
    views,
    gaps,
    next_one,
    published,
    report,
]
JOBS = [job for module in MODULES for job in getattr(module, "JOBS", [])]
TABLES = [entry for module in MODULES for entry in getattr(module, "TABLES", {}).items()]
PARTS = list(dict.fromkeys(job.part for job in JOBS))

parser = argparse.ArgumentParser(prog="python -m benchmarks.coverage", description=__doc__)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument("--n-jobs", type=int, default=-1)
parser.add_argument(
    "--cache",
    type=Path,
    default=Path(__file__).parents[1] / ".cache",
    help="where draws are kept; empty it after changing the library",
)
mode = parser.add_mutually_exclusive_group()
mode.add_argument("--quick", action="store_true", help=f"only {jobs.QUICK_DRAWS} draws a scenario")
mode.add_argument("--write", action="store_true", help="write docs/data/coverage and the picture")
parser.add_argument("--no-run", action="store_true", help="use the draws that are already kept")
options = parser.parse_args()

folder = options.cache / ("quick" if options.quick else "full")
chosen = [job for job in JOBS if job.part in options.parts]
if not options.no_run:
    jobs.run(chosen, folder, options.quick, options.n_jobs)
data = {
    part: {job.name: job.load(folder) for job in chosen if job.part == part}
    for part in options.parts
}
for table, parts in TABLES:
    if parts <= set(data):
        frame = report.as_frame(table(data))
        print(f"\n{table.__name__}\n\n{frame.to_string(index=False)}")
        if options.write:
            frame.to_csv(DOCS / "data" / "coverage" / f"{table.__name__}.csv", index=False)
if options.write and {"defaults", "winners"} <= set(data):
    defaults.plot(data).savefig(DOCS / "images" / "coverage.png", dpi=100)
