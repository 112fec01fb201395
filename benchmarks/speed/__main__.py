"""Measure time and memory, on one thread. Run it on an otherwise idle machine."""

import argparse
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from sklearn_cvrisk import CVRiskWarning

from ..pages import markdown, publish
from .cases import RACES
from .extremes import REFUSALS, SIZES, compare_sizes, refusal
from .measure import race, traced
from .scale import GROWTH, grow

# A ratio of times below this is shown as a speed-up.
FASTER = 0.7
PARTS = ["races", "extremes", "growth"]

parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="growth is slowest")
mode = parser.add_mutually_exclusive_group()
mode.add_argument("--only", default="", help="only the rows whose name has this text")
mode.add_argument("--write", action="store_true", help="put the tables into docs/speed.md")
options = parser.parse_args()
warnings.simplefilter("ignore", CVRiskWarning)


def ratio(value):
    return f"{1 / value:.1f}× faster" if value < FASTER else f"{value:.2f}× the time"


def run(name, peer, target, rounds, build):
    calls = build()
    times = race(*calls, rounds)
    ours, theirs = np.median(times, axis=0)
    low, middle, high = np.percentile(times[:, 0] / times[:, 1], [25, 50, 75])
    spread = f"{1 / high:.1f} to {1 / low:.1f}" if middle < FASTER else f"{low:.2f} to {high:.2f}"
    goal = "" if target is None else ratio(target) + ("" if middle <= target else " (missed)")
    memory = (
        ""
        if "workers" in name
        else "{:,.0f} / {:,.0f}".format(*(traced(call)[1] for call in calls))
    )
    return [name, peer, f"{ratio(middle)} ({spread})", goal, f"{ours:.3f} / {theirs:.3f}", memory]


tables = {}
with threadpool_limits(1):
    if "races" in options.parts:
        header = [
            "Work",
            "Peer",
            "Result (quartiles)",
            "Target",
            "Seconds, ours / peer",
            "Peak MB, ours / peer",
        ]
        tables["races"] = markdown(
            header, [run(*case) for case in RACES if options.only in case[0]]
        )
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
publish(tables, "speed.md" if options.write else None)
