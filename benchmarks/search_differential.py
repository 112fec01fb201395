"""Run many random searches against scikit-learn's, and print every disagreement."""

import argparse
import sys

import sklearn

from tests.random_searches import disagreement

parser = argparse.ArgumentParser(
    prog="python -m benchmarks.search_differential", description=__doc__
)
parser.add_argument("--seeds", nargs=2, type=int, default=(0, 500), metavar=("START", "STOP"))
seeds = range(*parser.parse_args().seeds)

n_refused = n_wrong = 0
for seed in seeds:
    found = disagreement(seed)
    n_refused += found is None
    if found:
        n_wrong += 1
        print(f"seed {seed}: {found}", flush=True)
print(
    f"scikit-learn {sklearn.__version__}: {len(seeds)} searches, {n_refused} refused by both, "
    f"{n_wrong} with a disagreement."
)
sys.exit(bool(n_wrong))
