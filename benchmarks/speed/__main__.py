"""Measure time and memory, on one thread. Run it on an otherwise idle machine."""

import argparse
import warnings

from threadpoolctl import threadpool_limits

from sklearn_cvrisk import CVRiskWarning

from ..pages import markdown, publish
from .cases import RACES
from .measure import race, traced
from .scale import GROWTH, grow

parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
parser.add_argument("--parts", nargs="+", choices=["races", "growth"], default=["races", "growth"])
mode = parser.add_mutually_exclusive_group()
mode.add_argument("--only", default="", help="only the rows whose name has this text")
mode.add_argument("--write", action="store_true", help="put the tables into docs/speed.md")
options = parser.parse_args()
warnings.simplefilter("ignore", CVRiskWarning)


def ratio(value):
    return f"{1 / value:.1f}× faster" if value < 0.7 else f"{value:.2f}× the time"


def run(name, peer, target, rounds, build):
    calls = build()
    ours, theirs = race(*calls, rounds)
    goal = (
        "" if target is None else ratio(target) + ("" if ours / theirs <= target else " (missed)")
    )
    memory = (
        ""
        if "workers" in name
        else "{:,.0f} / {:,.0f}".format(*(traced(call)[1] for call in calls))
    )
    return [name, peer, ratio(ours / theirs), goal, f"{ours:.3f} / {theirs:.3f}", memory]


tables = {}
with threadpool_limits(1):
    if "races" in options.parts:
        header = [
            "Work",
            "Peer",
            "Result",
            "Target",
            "Seconds, ours / peer",
            "Peak MB, ours / peer",
        ]
        tables["races"] = markdown(
            header, [run(*case) for case in RACES if options.only in case[0]]
        )
    if "growth" in options.parts:
        header = ["Work", "Rows", "Time grows", "Stock's time grows", "Memory grows", "Peak memory"]
        tables["growth"] = markdown(
            header, [grow(*case) for case in GROWTH if options.only in case[0]]
        )
publish(tables, "speed.md" if options.write else None)
