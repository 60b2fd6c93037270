"""A slow function and two rewrites of it.

harness compare --workload examples/moving_mean.py
harness sweep --workload examples/moving_mean.py --vary window
"""

import numpy as np
from numba import njit


def inputs(n, rng, window=20):
    return rng.normal(size=n + window), window


def moving_mean(x, window):
    return np.lib.stride_tricks.sliding_window_view(x, window).mean(axis=1)


def by_cumsum(x, window):
    sums = np.cumsum(np.concatenate([[0.0], x]))
    return (sums[window:] - sums[:-window]) / window


@njit
def by_numba(x, window):
    means = np.empty(len(x) - window + 1)
    for start in range(len(means)):
        total = 0.0
        for offset in range(window):
            total += x[start + offset]
        means[start] = total / window
    return means


reference = moving_mean
candidates = [by_cumsum, by_numba]
