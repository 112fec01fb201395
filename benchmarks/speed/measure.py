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
    """Return the median times of two calls that take turns, after one warm-up each."""
    ours(), peer()
    return np.median([(seconds(ours), seconds(peer)) for _ in range(rounds)], axis=0)


def peak_megabytes(call):
    """The most that Python and NumPy held at once in this process, beyond the inputs."""
    gc.collect()
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6
