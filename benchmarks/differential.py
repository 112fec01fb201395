"""Search for wrong numbers: the checks of tests/differential, on every model and many cases."""

import argparse
import contextlib
import io
import itertools
import sys
import traceback
import warnings
from collections import Counter

import hypothesis
from hypothesis import strategies as st

from tests.differential import estimators, invariants


def every_model(seeds, names):
    """Return how many cases agreed, failed, or could not be run by scikit-learn either."""
    counts = Counter()
    for seed, name, form in itertools.product(seeds, names, estimators.FORMS):
        try:
            outcome = "agreed" if estimators.check_model(name, form, seed) else "not run"
        except Exception:
            outcome = "failed"
            traceback.print_exc(limit=-2, file=sys.stdout)
        if outcome != "agreed":
            print(f"{outcome}: {name}, {form}, seed {seed}", flush=True)
        counts[outcome] += 1
    return counts


def many_cases(seed, n_cases):
    """Raise for the first case that breaks an invariant."""

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=n_cases,
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(invariants.cases(), st.sampled_from(invariants.NAMES))
    def check(case, names):
        with contextlib.redirect_stderr(io.StringIO()):  # the progress bars
            invariants.check_invariants(case, names)

    check()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.differential", description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--models", nargs="*", default=list(estimators.MODELS))
    parser.add_argument("--cases", type=int, default=200, help="Hypothesis cases for each seed")
    options = parser.parse_args()
    warnings.simplefilter("ignore", FutureWarning)
    found = every_model(options.seeds, options.models)
    print(dict(found))
    for each in options.seeds if options.cases else ():
        many_cases(each, options.cases)
        print(f"seed {each}: the invariants held in {options.cases} cases", flush=True)
    sys.exit(bool(found["failed"]))
