"""Measure how often the intervals hold. An interrupted run goes on where it stopped."""

import argparse
from pathlib import Path

from ..pages import DOCS, publish
from . import (
    choosing,
    dependence,
    halves,
    jobs,
    next_one,
    published,
    ranking,
    report,
    rivals,
    scorers,
    sites,
    studies,
    views,
)

# A module may bring JOBS, a list of Job, and TABLES, a dict from a function to the set of parts
# that it needs. The function takes {part: {job's name: draws}} and returns Markdown, which goes
# between <!-- its name --> and <!-- end its name --> in the page.
MODULES = [
    halves,
    rivals,
    studies,
    dependence,
    sites,
    choosing,
    ranking,
    scorers,
    views,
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
mode.add_argument("--write", action="store_true", help="put the tables into docs/coverage.md")
options = parser.parse_args()

folder = options.cache / ("quick" if options.quick else "full")
chosen = [job for job in JOBS if job.part in options.parts]
jobs.run(chosen, folder, options.quick, options.n_jobs)
data = {
    part: {job.name: job.load(folder) for job in chosen if job.part == part}
    for part in options.parts
}
tables = {table.__name__: table(data) for table, parts in TABLES if parts <= set(data)}
publish(tables, "coverage.md" if options.write else None)
if options.write and "overview" in tables:
    halves.plot_overview(data).savefig(DOCS / "images" / "coverage.png", dpi=100)
