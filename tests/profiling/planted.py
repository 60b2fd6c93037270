"""Right but slow plugins. In each, the line marked `planted` is the one that takes the time."""

from typing import NamedTuple


class Planted(NamedTuple):
    cause: str
    source: str
    """Replaces functions of the right test plugin."""
    settings: dict


PLANTED = {
    "a loop over rows": Planted(
        "Python loop",
        """
def affine(a, W, b):
    z = np.empty((len(a), len(b)), a.dtype)
    for i in range(len(a)):
        z[i] = a[i] @ W + b  # planted
    return z
""",
        {"rows": 1000},
    ),
    "a loop in an inner function, behind a thin wrapper": Planted(
        "Python loop",
        """
import functools

def logged(function):
    @functools.wraps(function)
    def wrapper(z):
        return function(z)
    return wrapper

@logged
def activate(z):
    def one(x):
        return float(np.tanh(np.clip(x, -30, 30)))  # planted
    return np.array([one(x) for x in z.flat], z.dtype).reshape(z.shape)
""",
        {"rows": 300},
    ),
    "a comprehension, at the bottom of a recursion": Planted(
        "Python loop",
        """
import math

def activate(z, depth=10):
    if depth:
        return activate(z, depth - 1)
    values = [math.tanh(x) for x in z.flat]  # planted
    return np.array(values, z.dtype).reshape(z.shape)
""",
        {"rows": 500, "layers": (2, 32, 2)},
    ),
    "broadcasting in place of a product": Planted(
        "large temporary",
        """
def affine(a, W, b):
    return (a[:, :, None] * W).sum(axis=1) + b  # planted
""",
        {"rows": 500, "layers": (64, 64, 2)},
    ),
    "a heavy line beside a cheap loop that runs far more often": Planted(
        "large temporary",
        """
def affine(a, W, b):
    count = 0
    for _ in range(4000):
        count += 1
    return (a[:, :, None] * W).sum(axis=1) + b  # planted
""",
        {"rows": 400, "layers": (64, 64, 2)},
    ),
    "float64 from np.zeros": Planted(
        "float64",
        """
def activate(z):
    wide = np.zeros(z.shape)
    wide += z
    wide = 1 - 2 / (1 + np.power(np.e, np.minimum(2 * wide, 80)))  # planted
    return wide.astype(z.dtype)
""",
        {"rows": 1000, "layers": (2, 64, 2)},
    ),
    "checks on tiny arrays": Planted(
        "small arrays",
        """
def activate(z):
    for _ in range(30):
        assert np.isfinite(z).all()  # planted
    return np.tanh(z)
""",
        {"rows": 8},
    ),
    "object mode": Planted(
        "object mode",
        """
import numba

@numba.jit(forceobj=True, looplift=False)
def squash(z):
    out = np.empty_like(z)
    for index in np.ndindex(z.shape):
        out[index] = np.tanh(z[index])
    return out

def activate(z):
    return squash(z)  # planted
""",
        {"rows": 1000},
    ),
    "njit inside a function": Planted(
        "compiled again",
        """
import numba

def activate(z):
    @numba.njit
    def one():
        return 1
    return np.tanh(z) * one()  # planted
""",
        {"rows": 100, "steps": 1},
    ),
    "every thread doing all the work": Planted(
        "threads",
        """
import os
from concurrent.futures import ThreadPoolExecutor

def work(z):
    sum(range(100_000))
    return np.tanh(z)

POOL_SIZE = int(os.environ.get("OMP_NUM_THREADS") == "1" or 8)
POOL = ThreadPoolExecutor(POOL_SIZE)

def activate(z):
    return list(POOL.map(work, [z] * POOL_SIZE))[0]  # planted
""",
        {"rows": 100, "steps": 1, "threads": 8},
    ),
}
