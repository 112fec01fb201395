"""Measure time and memory, on one thread, and name the ratios that miss their targets."""

import argparse
import time
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from sklearn_cvrisk import CVRiskWarning

from ..pages import markdown, publish
from .cases import RACES
from .extremes import REFUSALS, SIZES, compare_sizes, refusal
from .folds import FOLDS_HEADER, compare_folds
from .inputs import INPUTS, compare_memory, refuse_wide_importance
from .measure import race
from .scale import GROWTH, grow, many_classes

PARTS = [*RACES, "folds", "classes", "inputs", "extremes", "growth"]
PUBLISHED = ["cross_validate", "folds", "searches", "learning_curve"]

parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
parser.add_argument(
    "--parts", nargs="+", choices=PARTS, default=PUBLISHED, help="growth is slowest"
)
mode = parser.add_mutually_exclusive_group()
mode.add_argument("--only", default="", help="only the rows whose name has this text")
mode.add_argument("--write", action="store_true", help="put the tables into docs/speed.md")
options = parser.parse_args()
warnings.simplefilter("ignore", CVRiskWarning)


def run(part, name, target, rounds, build):
    # Other processes' time shows only on the wall clock.
    times = race(*build(), rounds, time.perf_counter if part == "workers" else time.process_time)
    ours, theirs = np.median(times, axis=0)
    low, middle, high = np.percentile(times[:, 0] / times[:, 1], [25, 50, 75])
    missed = f", which misses {target:.3g}" if target is not None and middle > target else ""
    print(f"{name}: {middle:.3f}{missed}", flush=True)
    return [name, f"{middle:.2f} ({low:.2f} to {high:.2f})", f"{ours:.2f}/{theirs:.2f}"]


tables = {}
with threadpool_limits(1):
    for part, cases in RACES.items():
        if part in options.parts:
            rows = [run(part, *case) for case in cases if options.only in case[0]]
            tables[part] = markdown(["Work", "Ratio (quartiles)", "Seconds, ours/theirs"], rows)
    if "folds" in options.parts and not options.only:
        tables["folds"] = markdown(FOLDS_HEADER, compare_folds())
    if "classes" in options.parts and not options.only:
        tables["classes"] = markdown(["Rows × classes", "Peak memory", "Pickle"], [many_classes()])
    if "inputs" in options.parts:
        rows = [row for case in INPUTS if options.only in case[0] for row in compare_memory(*case)]
        header = ["Input", "Number", "Peak MB", "`cross_validate`'s"]
        tables["inputs"] = markdown(header, [*rows, *refuse_wide_importance()])
    if "extremes" in options.parts:
        header = ["Work", "From, to", "Time grows", "Memory grows", "Aim"]
        tables["sizes"] = markdown(
            header, [compare_sizes(*case) for case in SIZES if options.only in case[0]]
        )
        tables["refusals"] = markdown(
            ["Request", "Outcome", "Seconds"],
            [refusal(*case) for case in REFUSALS if options.only in case[0]],
        )
    if "growth" in options.parts:
        header = ["Work", "Rows", "Time grows", "Stock's time grows", "Memory grows", "Peak memory"]
        tables["growth"] = markdown(
            header, [grow(*case) for case in GROWTH if options.only in case[0]]
        )
for part, text in tables.items():
    publish({part: text}, "speed.md" if options.write and part in PUBLISHED else None)
