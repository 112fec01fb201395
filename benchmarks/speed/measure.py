"""Time and peak memory of a call."""

import gc
import time
import tracemalloc

import numpy as np


def seconds(call, clock=time.process_time):
    """Return the processor's time by default, which other programs disturb least."""
    gc.collect()
    start = clock()
    call()
    return clock() - start


def race(ours, peer, rounds, clock):
    """Return the times, a row for each round, of two calls that take turns after a warm-up."""
    ours(), peer()
    return np.array([(seconds(ours, clock), seconds(peer, clock)) for _ in range(rounds)])


def traced(call):
    """Return the seconds, and the most megabytes that Python and NumPy held beyond the inputs."""
    tracemalloc.start()
    elapsed = seconds(call)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return elapsed, peak / 1e6
