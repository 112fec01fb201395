"""Time and peak memory of a call."""

import gc
import time
import tracemalloc

import numpy as np


def seconds(call):
    gc.collect()
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def race(ours, peer, rounds):
    """Return the times, a row for each round, of two calls that take turns after a warm-up."""
    ours(), peer()
    return np.array([(seconds(ours), seconds(peer)) for _ in range(rounds)])


def traced(call):
    """Return the seconds, and the most megabytes that Python and NumPy held beyond the inputs."""
    tracemalloc.start()
    elapsed = seconds(call)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return elapsed, peak / 1e6
